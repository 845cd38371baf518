"""A first look at an input: whether it is daily or monthly, and which elements it holds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.memory import Labelled, read_in_memory
from stationwise.io.monthly import is_submonthly
from stationwise.io.options import ReadOptions
from stationwise.io.piece import Piece
from stationwise.io.series import nothing_read, read_source, sources
from stationwise.io.side_files import with_fitting_options
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog


class Survey(NamedTuple):
    """What an input holds. A daily one is read only as far as its first temperatures."""

    daily: bool
    elements: set[str]


def survey(data: list[Path] | Labelled, options: ReadOptions) -> Survey:
    """Look at files or at data in memory. Values without a name are TAVG, unless `options` say."""
    options = replace(options, averaging=True)
    look = partial(with_fitting_options, partial(_look, data), side_file=False)
    if not options.column:
        with suppress(StationwiseError):
            return look(replace(options, elements=(), everything=True))
    elif not options.elements:
        with suppress(StationwiseError):
            return look(options)
    try:
        return look(replace(options, elements=options.elements or ("TAVG",)))
    except StationwiseError:
        if not (options.column or options.elements):
            # Rain without a unit cannot be read, but it can be recognised.
            with suppress(StationwiseError):
                found = look(replace(options, everything=True, unit="mm"))
                if found.elements == {"PRCP"}:
                    return found
        raise


def _look(data: list[Path] | Labelled, options: ReadOptions) -> Survey:
    log, held = ReadLog(), set()
    for pieces in _pieces(data, options, log):
        held |= {piece.element for piece in pieces}
        temperatures = (one for one in pieces if quantity_of(one.element) == AIR_TEMPERATURE)
        if any(map(is_submonthly, temperatures)):
            return Survey(True, held)
    if not held:
        raise nothing_read(log, options)
    return Survey(False, held)


def _pieces(
    data: list[Path] | Labelled, options: ReadOptions, log: ReadLog
) -> Iterator[list[Piece]]:
    if not isinstance(data, list):
        yield read_in_memory(data, options)[0]
        return
    for source in sources(data, log):
        pieces, its_log = read_source(source, options)
        log.merge(its_log)
        yield pieces
