"""The files beside a run's data: lists of stations and of breaks, and published series.

A run has one set of table options, and its files may have been saved in different ways. So each
file takes those of the shared options that fit it.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, product
from os import PathLike
from typing import TypeAlias, TypeVar

import pandas as pd

from stationwise.io.formats.headerless import with_header
from stationwise.io.formats.registry import has_dates
from stationwise.io.options import ReadOptions, flag_of
from stationwise.io.series import nothing_read, sources
from stationwise.io.sources import IN_MEMORY, Source
from stationwise.io.tables.containers import decoded, frame_table, open_table
from stationwise.io.tables.table import Table
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog

SHARED_OPTIONS = ("encoding", "separator", "date_format", "century")
SideFile: TypeAlias = str | PathLike[str] | pd.DataFrame
Result = TypeVar("Result")


def with_fitting_options(
    read: Callable[[ReadOptions], Result], options: ReadOptions, *, side_file: bool = True
) -> Result:
    """Read with the shared options that were given, or failing that with fewer of them."""
    errors = []
    for attempt in dict.fromkeys(_attempts(options, side_file)):
        try:
            return read(attempt)
        except StationwiseError as error:
            errors.append(error)
    given = [f"`{flag_of(name)}" for name in SHARED_OPTIONS if getattr(options, name)]

    def telling(error: StationwiseError) -> tuple[bool, bool]:
        """The best error asks for no option that was given, and comes from reading the rows."""
        has_line = isinstance(error, InputError) and error.line is not None
        return not any(flag in error.message for flag in given), has_line

    best = max(reversed(errors), key=telling)
    raise best if telling(best)[0] else errors[0]


def read_dated_table(
    data: SideFile,
    interpret: Callable[[Table, ReadOptions], Result],
    options: ReadOptions | None,
) -> Result:
    """Interpret the table of dates in a DataFrame or in one file."""
    if isinstance(data, pd.DataFrame):
        table = frame_table(data, IN_MEMORY)
        return with_fitting_options(lambda fit: interpret(table, fit), options or ReadOptions())
    log = ReadLog()
    found = list(islice(sources(data, log), 2))
    if log.problems:
        raise nothing_read(log, ReadOptions())
    if len(found) != 1:
        raise InputError("Expected one file with one table.", str(data))
    return with_fitting_options(
        lambda fit: interpret(_dated_table(found[0], fit), fit), options or ReadOptions()
    )


def _attempts(options: ReadOptions, side_file: bool) -> Iterator[ReadOptions]:
    # Text in another encoding is hardly ever valid UTF-8, whereas any bytes pass for cp1251.
    encodings = ["utf-8", options.encoding, None] if options.encoding else [None]
    # The data's sheet could pass for a list of breaks, so a side file takes it last.
    sheets = [None, options.sheet] if side_file else [options.sheet, None]
    optional = ([getattr(options, name), None] for name in SHARED_OPTIONS[1:])
    for sheet, encoding, separator, form, century in product(sheets, encodings, *optional):
        yield replace(
            options.for_lists if side_file else options,
            sheet=sheet,
            encoding=encoding,
            separator=separator,
            date_format=form,
            century=century,
        )


def _dated_table(source: Source, options: ReadOptions) -> Table:
    source = decoded(source, options.encoding)
    if source.content.startswith(b"%"):  # Berkeley Earth's notes hold tables of their own.
        source = replace(source, content=re.sub(b"(?m)^%.*", b"", source.content))
    return with_header(open_table(source, options, lambda one: has_dates(one, options)), options)
