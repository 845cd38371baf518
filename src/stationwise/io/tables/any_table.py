"""A table in no known format: which columns hold what, from their names and the user's options."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.joining import SHARE_OF_CLASHES, join, many_clashes
from stationwise.io.missing import is_usual_code
from stationwise.io.options import ReadOptions, note_unwanted, parse_scale
from stationwise.io.periods import are_months
from stationwise.io.piece import ESTIMATED, NEED_OPTIONS, Piece
from stationwise.io.tables import names, units
from stationwise.io.tables.dates import (
    date_columns,
    is_leap,
    read_times,
    read_years,
    seconds_of_day,
)
from stationwise.io.tables.flags import flag_faults, is_flag
from stationwise.io.tables.layout import applicable
from stationwise.io.tables.rows import checked_numbers, no_dates, table_rows
from stationwise.io.tables.table import USE_A_DATAFRAME, Table, quoted
from stationwise.io.tables.unfolding import one_value_a_row
from stationwise.io.values import (
    ELEMENT_OF_DIMENSION,
    Measure,
    Rows,
    build_piece,
    given_scale,
    wrong_unit,
)
from stationwise.model.arrays import Floats, Times
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog

Held = dict[str, tuple[Table, int]]
"""For each element to read, the rows and the column that hold it."""

_FEWEST_DRY_SPELLS = 10
"""A record has a few long gaps, but dry spells come every week or two."""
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
    if side_by_side := _columns_of_stations(table, options):
        rows = table_rows(table, options, needs_dates=needs_dates)
        for at in side_by_side:
            one = replace(rows, stations=[table.names[at]], sites={})
            yield _read_column(table, one, at, _element_in(table, at, options), options, log)
        return
    if needs_dates and not date_columns(table, options):
        raise no_dates(table)
    held = _by_element(table, options) or {
        element: (table, at) for element, at in _value_columns(table, options, log).items()
    }
    if table.source.alone and options.unit and not any(given_scale(options, one) for one in held):
        raise table.error(wrong_unit(" or ".join(held), options.unit))
    unread, usual = _unrecognised(table, held, options), options.usual(held)
    rows_of = cache(lambda part: _rows(part, held, options, needs_dates))
    for element, (part, at) in held.items():
        try:
            yield _read_column(part, rows_of(part), at, element, options, log)
        except InputError as error:
            if element in usual or not options.everything:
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
        table.numbers(n).values
        for n in (_unexplained(table, options) if value is None else [value])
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
    return replace(table, columns=[*table.columns[:at], pa.array(day), *table.columns[at + 1 :]])


def _unexplained(table: Table, options: ReadOptions) -> list[int]:
    """The named columns that hold neither dates nor flags, and have no other known role."""
    dates = date_columns(table, options).values()
    return [
        at
        for at, name in enumerate(table.names)
        if name and not (at in dates or names.role_of(name) or is_flag(name))
    ]


def _unrecognised(table: Table, held: Held, options: ReadOptions) -> str:
    """A sentence on the columns of numbers that may be temperatures, if none was recognised."""
    if options.elements or options.column or AIR_TEMPERATURE in map(quantity_of, held):
        return ""
    others = sorted(set(_unexplained(table, options)) - {at for _, at in held.values()})
    numeric = (table.names[at] for at in others if table.mostly(at, r"^-?[\d.,]+$"))
    if not (unknown := [name for name in numeric if not names.element_of(name)]):
        return ""
    return (
        f"the columns {quoted(unknown)} were not recognised; to read one, add `--column NAME`, "
        "with `--element` and `--unit`"
    )


def _columns_of_stations(table: Table, options: ReadOptions) -> list[int]:
    """The columns, if each is a station's.

    That is a DataFrame's usual shape, and an average checks the names against its list of
    stations. In any other file, unknown names are as likely to be those of elements.
    """
    in_memory = not table.source.content
    if not (in_memory or options.averaging) or options.column or options.station_column:
        return []
    dates = date_columns(table, options).values()
    others = [at for at, name in enumerate(table.names) if name and at not in dates]
    unknown = not any(names.is_known(table.names[at]) for at in others)
    return others if unknown and len(others) > 1 else []


def _by_element(table: Table, options: ReadOptions) -> Held:
    """Each element's rows, if the rows name their element."""
    at, value = table.with_role("element"), table.with_role("value")
    if options.column is not None:
        value = table.named(options.column, "--column")
    if at is None or value is None:
        return {}
    labels, index = table.labels(at)
    elements = np.array([names.element_of(label) or label.upper() for label in labels])
    held = sorted(set(elements.tolist()) - {"", table.names[at].upper()})
    if not (chosen := options.choose(held)):
        raise table.error(f"Holds {quoted(held) or 'no elements'}. Choose with `--element`.")
    return {one: (table.take(np.flatnonzero((elements == one)[index])), value) for one in chosen}


def _value_columns(table: Table, options: ReadOptions, log: ReadLog) -> dict[str, int]:
    if options.column is not None:
        at = table.named(options.column, "--column")
        return {_element_in(table, at, options): at}
    free = _unexplained(table, options)
    held: dict[str, list[int]] = {}
    for at in free:
        if element := names.element_of(table.names[at]):
            held.setdefault(element, []).append(at)
    if options.elements == ("TAVG",) and "TAVG" not in held and names.ANY_TEMPERATURE in held:
        held["TAVG"] = held.pop(names.ANY_TEMPERATURE)
    chosen = options.choose(held)
    if options.everything:
        usual = options.usual(held)
        chosen = [element for element in chosen if element in usual or len(held[element]) == 1]
    if set(chosen).intersection(options.elements or chosen):
        for element in chosen:
            if len(held[element]) > 1:
                rivals = ", ".join(
                    f"`--column {at + 1}` for {table.names[at]!r}" for at in held[element]
                )
                raise table.error(f"Several columns may hold {element}. Give {rivals}.")
        return {element: held[element][0] for element in chosen}
    if (only := _only_value_column(table, free, options)) is not None:
        return {_element_in(table, only, options): only}
    if held and not table.source.alone:
        note_unwanted(table.source, held, chosen, options, log)
        return {}
    raise table.error(
        f"No column of {' or '.join(options.elements) or 'values'} was recognised. "
        f"{table.listing()} Add `--column NAME`, and say what it holds, as in `--element TMAX` "
        f"and `--unit C`. {USE_A_DATAFRAME}"
    )


def _only_value_column(table: Table, free: list[int], options: ReadOptions) -> int | None:
    """The column called "value", or the only one left, unless its name is another element's."""
    value = table.with_role("value")
    at = value if value is not None else free[0] if len(free) == 1 else None
    if at is None or names.element_of(table.names[at]) not in (None, names.ANY_TEMPERATURE):
        return None
    described = options.elements or options.unit or names.scale_in(table.names[at])
    return at if described or at == value else None


def _element_in(table: Table, at: int, options: ReadOptions) -> str:
    named = names.element_of(table.names[at])
    if len(options.elements) == 1:
        return options.elements[0]
    if named in options.elements or (named and not options.elements):
        return str(named)
    scale = parse_scale(options.unit) if options.unit else names.scale_in(table.names[at])
    if options.elements or scale is None:
        raise table.error(
            f"What does column {table.names[at]!r} hold? Add one element and its unit, as in "
            "`--element TMAX` and `--unit C`."
        )
    return ELEMENT_OF_DIMENSION[scale.unit.dimension]


def _read_column(
    table: Table, rows: Rows, at: int, element: str, options: ReadOptions, log: ReadLog
) -> Piece:
    numbers = checked_numbers(table, rows, at, element, log)
    labelled = units.stated_scale(table, at, numbers, element)
    scale = given_scale(options, element) or labelled
    if scale and labelled and scale.unit != labelled.unit:
        log.assume(f"{table.names[at]!r} is labelled {labelled.unit}, and read in {scale.unit}")
    faults = flag_faults(table, at, ~np.isnan(numbers.values), options, log)
    faults = applicable(faults | {ESTIMATED: faults[ESTIMATED] | numbers.estimated}, options)
    piece = build_piece(
        rows,
        Measure(element, scale),
        numbers.values,
        options,
        log,
        faults=faults,
        trace=numbers.trace,
    )
    if element == "PRCP":
        _report_blank_dry_days(table, rows, at, numbers.values, log)
    by_unit = not (options.elements or table.with_role("element") is not None)
    if by_unit and names.element_of(table.names[at]) != element:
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


def _report_blank_dry_days(table: Table, rows: Rows, at: int, rain: Floats, log: ReadLog) -> None:
    """Many registers leave a dry day blank. Read as missing, that leaves only the wet days."""
    blank = np.isnan(rain[~np.isnat(rows.time)])
    spells = np.count_nonzero(blank[1:] & ~blank[:-1])
    many = spells >= _FEWEST_DRY_SPELLS and 3 * blank.sum() > len(blank)
    if many and 0 not in rain and not are_months(rows.time):
        log.skip(
            table.error(
                f"Column {table.names[at]!r} has no 0, and {blank.sum():,} cells without a number, "
                "so only wet days were read. Write 0 for dry days, or delete rows that are missing."
            )
        )
