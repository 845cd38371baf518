"""Each row's station and time, and the account of rows and cells that cannot be read."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stationwise.io.elements import quantity_of
from stationwise.io.missing import is_usual_code
from stationwise.io.options import ReadOptions
from stationwise.io.periods import days_from_1970
from stationwise.io.piece import IMPOSSIBLE_DATES
from stationwise.io.tables import names
from stationwise.io.tables.date_texts import format_advice
from stationwise.io.tables.dates import date_columns, read_times
from stationwise.io.tables.numbers import Numbers
from stationwise.io.tables.positions import sites_of
from stationwise.io.tables.table import USE_A_DATAFRAME, Table, carried_down
from stationwise.io.values import TOLERATED_SHARE, Rows
from stationwise.model.arrays import Mask
from stationwise.model.errors import InputError
from stationwise.model.grid import Grid
from stationwise.model.log import EXAMPLES_PER_REASON, ReadLog

UNREADABLE = "cells that are not numbers"
UNDATED = "numbers in rows without a date, such as totals"
_ID_IN_TITLE = re.compile(
    r"(?i)\b(?:staid|(?:station|climate)[ _](?:id|identifier|number)|codigo (?:estacao|\(wmo\)))"
    r'[":=,;\t ]+(\w*\d\w*)'
)
_NAME_IN_TITLE = re.compile(
    r"(?i)\b((?:station|estaci[oó]n|esta[cç][aã]o|site|climate|staid)(?:[ _]\w+)?) *[:=,;\t]"
    r'[":=,;\t ]*(\w+)'
)
_AS_ABOVE = {"", '"', "''", "〃", "do.", "ditto", "idem"}
_MISSING_WORDS = 3
"""A service has one or two words for a missing value. More mean a column of text."""
_NOTES_SEARCHED = 5000
"""Rows without a date that are searched for a second title, one at a time."""
_TOLERATED_UNDATED = 0.1
"""Sheets that give every month 31 days and a total have five such rows in a hundred."""


def table_rows(
    table: Table, options: ReadOptions, station: Sequence[int] = (), *, needs_dates: bool = True
) -> Rows:
    """Each row's time and station. Rows that need no dates and have none count as days."""
    if columns := date_columns(table, options):
        time = read_times(table, columns, options)
    elif needs_dates:
        raise no_dates(table)
    else:
        time = days_from_1970(len(table))
    if options.station_column is not None:
        station = [table.named(options.station_column, "--station-column")]
    stations, owner = station_ids(table, station or station_column(table), ~np.isnat(time))
    sites = sites_of(table, stations, owner)
    return Rows(time, stations, owner, table.source, sites, list(columns.values()), table.lines)


def no_dates(table: Table) -> InputError:
    """The error for a table in which no dates were found."""
    return table.error(
        f"No column of dates was recognised. {table.listing()} Add `--date-column NAME`, or "
        f"`--date-column YEAR,MONTH,DAY` for dates in three columns. {USE_A_DATAFRAME}"
    )


def station_column(table: Table) -> list[int]:
    """The column that names the stations, if there is one."""
    at = table.with_role("station", "name")
    # An "id" that differs in every row numbers the rows.
    if at is not None and at == table.find("id") and 1 < len(table) == len(table.distinct(at)[0]):
        at = table.with_role("name")
    return [] if at is None else [at]


def checked_numbers(
    table: Table, rows: Rows, at: int, element: str, log: ReadLog, scale: Grid | None
) -> Numbers:
    """A column's numbers in the rows that have a date. A few faults are counted; many, refused."""
    quantity = quantity_of(element)
    dimension = quantity.unit.dimension if quantity else "length"
    labelled = scale or names.scale_in(table.names[at])
    small_unit = labelled is None or labelled.unit.name in ("hPa", "Pa")
    numbers = table.numbers(at, thousands=dimension == "pressure" and small_unit)
    if dimension != "length" and numbers.trace.any():
        values = np.where(numbers.trace, np.nan, numbers.values)
        numbers = replace(numbers, values=values, unreadable=numbers.unreadable | numbers.trace)
    undated = np.isnat(rows.time)
    if not np.count_nonzero(undated | numbers.unreadable):
        return numbers
    filled = ~np.isnan(numbers.values)
    if undated.any() and not undated.all():
        above_data = np.flatnonzero(undated[: np.flatnonzero(~undated)[-1]])
        _refuse_second_table(table.take(above_data), [at, *rows.date_columns])
    unreadable = np.flatnonzero(numbers.unreadable & ~undated)
    many = len(unreadable) > max(TOLERATED_SHARE * filled.sum(), filled.any())
    # A word that recurs marks missing values. Among rain, it could as well mean a dry day.
    may_be_missing = dimension != "length" and filled.any()
    if many and not (may_be_missing and _few_words(table.take(unreadable), at)):
        raise table.error(
            f"{table.cell(at, unreadable[0])!r} in column {table.names[at]!r} is not a number. "
            f"Mend it and any like it ({len(unreadable):,} in all), or choose another `--column`.",
            unreadable[0],
        )
    log.leave_out(UNREADABLE, len(unreadable), *_examples(table, [at], unreadable))
    # Sheets that give every month 31 days write a missing-value code on 30 February.
    lost = np.flatnonzero(undated & filled)
    if lost.size and (lost := lost[~is_usual_code(numbers.values[lost])]).size:
        _account_for_undated(table.take(lost), rows.date_columns, at, int(filled.sum()), log)
    numbers.values[undated] = np.nan
    return numbers


def _few_words(table: Table, at: int) -> bool:
    words = {names.words(label) for label in table.labels(at)[0]}
    return len(words) <= _MISSING_WORDS and all(re.fullmatch(r"\D+", word) for word in words)


def _refuse_second_table(undated: Table, columns: Sequence[int]) -> None:
    """Files that were pasted together may differ in their columns, units or stations."""
    own_title = {names.key(label): name for label, name in _NAME_IN_TITLE.findall(undated.title)}
    for at in columns:
        labels, index = undated.labels(at)
        for number, label in enumerate(labels):
            if not label[:1].isdigit() and label and _names_another(label, undated, at, columns[0]):
                raise undated.error(
                    f"Another table starts here, with {label!r} below {undated.names[at]!r}. "
                    "Give each table a file of its own.",
                    np.argmax(index == number),
                )
    for row in range(min(len(undated), _NOTES_SEARCHED) if own_title else 0):
        line = ",".join(undated.cell(at, row) for at in range(min(len(undated.names), 3)))
        for label, name in _NAME_IN_TITLE.findall(line):
            if own_title.get(names.key(label), name) != name:
                raise undated.error(
                    f"Another station, {name}, starts here. Give each a file of its own.", row
                )


def _names_another(label: str, table: Table, at: int, values: int) -> bool:
    """Whether a cell in column `at` reads like a header with another meaning or unit."""
    name = table.names[at]
    scale = names.scale_in(label) or names.scale_of(label)
    # By itself, M marks a missing value far more often than metres.
    if scale and label.upper() != "M" and scale != names.scale_in(table.names[values]):
        return at == values or scale.unit.dimension == "temperature"
    meaning, own = names.meaning_of(label), names.meaning_of(name)
    if meaning and own:
        # In a column of dates, a word such as "rain" starts a note and not a header.
        return meaning != own and len(label) > 1 and (at == values or bool(names.role_of(label)))
    return table.find(names.key(label)) not in (None, at) and names.key(label) != names.key(name)


def _account_for_undated(
    undated: Table, columns: Sequence[int], at: int, values: int, log: ReadLog
) -> None:
    totals = undated.totals()
    # Five digits or more were meant as a date. With fewer, the row is a subtotal or a note.
    wrong = (undated.digits(columns) >= len("YYYYM")) & ~totals
    tolerated = max(_TOLERATED_UNDATED * values, EXAMPLES_PER_REASON)
    if (~totals).sum() > tolerated or len(undated) == values:
        row = wrong.argmax()
        found = " ".join(undated.cell(column, row) for column in columns)
        advice = f"Choose other columns with `--date-column`. {USE_A_DATAFRAME}"
        if len(columns) < 3:
            advice = format_advice(undated, undated.distinct(columns[0])[0])
        raise undated.error(
            f"Cannot read the date {found!r} ({len(undated):,} in all). {advice}", row
        )
    impossible, notes = np.flatnonzero(wrong), np.flatnonzero(~wrong)
    log.leave_out(IMPOSSIBLE_DATES, len(impossible), *_examples(undated, columns, impossible))
    log.leave_out(UNDATED, len(notes), *_examples(undated, [*columns, at], notes))


def _examples(table: Table, columns: Sequence[int], rows: NDArray[np.intp]) -> list[str]:
    return [
        str(table.error(repr(" ".join(table.cell(at, row) for at in columns)), row))
        for row in rows[:EXAMPLES_PER_REASON]
    ]


def station_ids(
    table: Table, columns: Sequence[int], dated: Mask
) -> tuple[list[str], NDArray[np.integer]]:
    """The ids that `columns` spell, or else the title or file's name, and each row's index."""
    if not columns:
        in_title = _ID_IN_TITLE.search(table.title)
        return [in_title[1] if in_title else table.source.stem], np.zeros(len(table), np.int32)
    owner: NDArray[np.integer]
    stations, owner = table.labels(columns[0])
    for more, index in map(table.labels, columns[1:]):
        pairs, owner = np.unique(owner.astype(np.int64) * len(more) + index, return_inverse=True)
        stations = [f"{stations[pair // len(more)]}-{more[pair % len(more)]}" for pair in pairs]
    if _AS_ABOVE.isdisjoint(map(str.lower, stations)):
        return stations, owner
    named = np.array([label.lower() not in _AS_ABOVE for label in stations], np.bool_)[owner]
    if (dated & ~named).any():
        if not named[dated].any():
            # The name may stand in a row of its own, as long as that repeats no header or total.
            headers = np.array([label == table.names[columns[0]] for label in stations])
            named &= ~headers[owner] & ~table.totals()
            if not named[: dated.argmax()].any():
                return station_ids(table, (), dated)
        elif not named[dated][0]:
            raise table.error("This row names no station.", np.argmax(dated & ~named))
        else:
            named &= dated
        # People write a station's name once, above its rows.
        owner = carried_down(owner, named)
    return stations, owner
