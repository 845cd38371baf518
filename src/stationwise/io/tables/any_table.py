"""The reader of a table in no known format."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from stationwise.io.joining import SHARE_OF_CLASHES, join, many_clashes
from stationwise.io.missing import is_usual_code
from stationwise.io.options import ReadOptions
from stationwise.io.periods import are_months, is_leap, seconds_of_day
from stationwise.io.piece import NEED_OPTIONS, Piece
from stationwise.io.tables import names, units
from stationwise.io.tables.choice import (
    Held,
    columns_of_stations,
    element_in,
    held_elements,
    unexplained,
    unrecognised,
)
from stationwise.io.tables.column import Column
from stationwise.io.tables.dates import date_columns, read_times, read_years
from stationwise.io.tables.flags import flag_faults, is_flag
from stationwise.io.tables.rows import no_dates, table_rows
from stationwise.io.tables.table import Table
from stationwise.io.tables.unfolding import one_value_a_row
from stationwise.io.values import Measure, Rows, given_scale, wrong_unit
from stationwise.model.arrays import Times
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog

_FEWEST_DRY_SPELLS = 10
"""A record has a few long gaps, but dry spells come every week or two."""
_DEGREES = re.compile(r"(?i)(?:[°º]|\bdeg\.?) ?[fr]\b|\bfahr|\br[eé]aum")
"""A hint at another scale than Celsius, which must then not be assumed."""
_LEAP_DAY = 60
"""The number of 29 February."""


def read_any_table(
    table: Table, options: ReadOptions, log: ReadLog, *, needs_dates: bool = True
) -> Iterator[Piece]:
    """The pieces of the columns that `options` choose, or else of those with common names."""
    unfolded = one_value_a_row(table, options)
    if unfolded is not table and str(options.column).isdecimal():
        options.refuse(table.source, "a table with a column for each day, month or year", "column")
    table = _on_the_real_calendar(unfolded, options, log)
    if not any(map(is_flag, table.names)):
        options.refuse(table.source, "a table without a column of flags", "drop_flags")
    if side_by_side := columns_of_stations(table, options):
        rows = table_rows(table, options, needs_dates=needs_dates)
        for at in side_by_side:
            one = replace(rows, stations=[table.names[at]], sites={})
            yield _piece(table, one, at, element_in(table, at, options), options, log)
        return
    if needs_dates and not date_columns(table, options):
        raise no_dates(table)
    held = held_elements(table, options, log)
    if table.source.alone and options.unit and not any(given_scale(options, one) for one in held):
        raise table.error(wrong_unit(" or ".join(held), options.unit))
    unread, usual = unrecognised(table, held, options), options.usual(held)
    rows_of = cache(lambda part: _rows(part, held, options, needs_dates))
    for element, (part, at) in held.items():
        try:
            yield _piece(part, rows_of(part), at, element, options, log)
        except InputError as error:
            if element in usual or not options.reads_more:
                problem = f"{error.problem} Also, {unread}." if unread else error.problem
                raise InputError(problem, error.file, error.line) from None
            log.leave_out(NEED_OPTIONS, 1, str(error))
    if unread:
        log.assume(unread)


def _rows(table: Table, held: Held, options: ReadOptions, needs_dates: bool) -> Rows:
    """The rows' times, without a time of day that only says when an extreme occurred."""
    rows = table_rows(table, options, needs_dates=needs_dates)
    days = date_columns(table, options)
    if (clock := days.pop("time", None)) is None or options.date_column is not None:
        return rows
    extremes = {"TMAX", "TMIN"} & {*held, *map(names.element_of, table.names)}
    follows = any(at < clock for _, at in held.values()) and _varies(rows.time)
    if not (extremes or follows):
        return rows
    time = read_times(table, days, options)
    dated = ~np.isnat(time)
    distinct = len(np.unique(time[dated].view(np.int64) * len(rows.stations) + rows.owner[dated]))
    return replace(rows, time=time) if distinct > (1 - SHARE_OF_CLASHES) * dated.sum() else rows


def _varies(time: Times) -> bool:
    """Whether the time of day does, as that of a regular observation would not."""
    return len(np.unique(seconds_of_day(time))) > 1


def _on_the_real_calendar(table: Table, options: ReadOptions, log: ReadLog) -> Table:
    """Renumber the days of a table that counts from 0, or gives all years the same length."""
    columns = date_columns(table, options)
    if (at := columns.get("day of year")) is None:
        return table
    year, day = read_years(table, columns["year"], options), table.numbers(at).values
    leap = is_leap(year)
    value = table.with_role("value")
    numbers = (
        table.numbers(n).values for n in (unexplained(table, options) if value is None else [value])
    )
    filled = np.any([~np.isnan(one) & ~is_usual_code(one) for one in numbers], axis=0)
    common = {n: (filled & ~leap & (day == n)).sum() for n in (_LEAP_DAY, _LEAP_DAY + 1, 365, 366)}
    if (filled & (day == 0)).any() and not common[365]:
        log.assume("the days of the year are counted from 0 in this table")
        day = day + 1
    elif 2 * common[366] > common[365] or (not common[_LEAP_DAY] and common[_LEAP_DAY + 1] > 1):
        log.assume("every year has 366 days in this table, so day 61 is always 1 March")
        day = np.where(~leap & (day == _LEAP_DAY), 0, day - (~leap & (day > _LEAP_DAY)))
    elif 366 not in day and (leap & (day == 365) & (year < np.nanmax(year, initial=0))).any():
        log.assume("every year has 365 days in this table, so day 60 is always 1 March")
        day = day + (leap & (day >= _LEAP_DAY))
    else:
        return table
    return table.with_cells(at, pa.array(day))


def _piece(
    table: Table, rows: Rows, at: int, element: str, options: ReadOptions, log: ReadLog
) -> Piece:
    given = given_scale(options, element)
    column = Column.read(table, rows, at, element, log, given)
    labelled = units.stated_scale(column)
    scale = given or labelled
    if scale and labelled and scale.unit != labelled.unit:
        log.assume(f"{column.name!r} is labelled {labelled.unit}, and read in {scale.unit}")
    if scale is None and _DEGREES.search(column.name):
        raise table.error(f"The unit in {column.name!r} is unclear. Add `--unit`, such as F or Re.")
    faults = flag_faults(table, at, ~np.isnan(column.values), options, log)
    piece = column.with_faults(faults).piece(Measure(element, scale), options, log)
    if element == "PRCP":
        _report_blank_dry_days(column, log)
    by_unit = not (options.elements or table.with_role("element") is not None)
    if by_unit and names.element_of(column.name) != element:
        log.assume(f"values in {piece.grid.unit} are {element}; `--element` names them otherwise")
    clashes = ReadLog()
    piece = join([piece], clashes)
    if example := many_clashes(piece, clashes):
        raise table.error(
            f"Many dates have several values, such as {example}. "
            f"{table.listing()} If one names the stations, add `--station-column NAME`; if one "
            "holds the day or hour, list the date's columns, as in `--date-column YEAR,MONTH,DAY` "
            "or `--date-column DATE,HOUR`."
        )
    log.merge(clashes)
    return piece


def _report_blank_dry_days(column: Column, log: ReadLog) -> None:
    """Many registers leave a dry day blank. Read as missing, that leaves only the wet days."""
    rain, time = column.values, column.rows.time
    blank = np.isnan(rain[~np.isnat(time)])
    spells = np.count_nonzero(blank[1:] & ~blank[:-1])
    many = spells >= _FEWEST_DRY_SPELLS and 3 * blank.sum() > len(blank)
    if many and 0 not in rain and not are_months(time):
        log.skip(
            column.table.error(
                f"Column {column.name!r} has no 0, and {blank.sum():,} cells without a number, "
                "so only wet days were read. Write 0 for dry days, or delete rows that are missing."
            )
        )
