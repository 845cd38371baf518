"""Names for the columns of a table that has no header, as far as its numbers show them."""

from dataclasses import replace

import numpy as np

from stationwise.io.elements import AIR_TEMPERATURE
from stationwise.io.formats import rhtests
from stationwise.io.formats.isd import ISD_LITE_HEADER
from stationwise.io.formats.services import RCLIMDEX_HEADER
from stationwise.io.options import ReadOptions, parse_scales
from stationwise.io.periods import from_parts
from stationwise.io.tables import names
from stationwise.io.tables.table import Table
from stationwise.model.arrays import Floats, Mask

_WIDEST = 16
"""A station, a year, a day, twelve months and their mean."""
_MOST = 0.9
"""The share of rows that must fit, which leaves room for totals and typing errors."""
_YEAR_AND_MONTH = r"^(1[6-9]|20)\d\d([-/]\d\d?|0[1-9]|1[0-2])$"
_DAYS = [f"d{day}" for day in range(1, 32)]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def with_header(table: Table, options: ReadOptions) -> Table:
    """The table with names for its dates, for a station before them, and for known formats."""
    if not table.names or any(name != str(at + 1) for at, name in enumerate(table.names)):
        return table
    if header := _days_across(table):
        return replace(table, names=header)
    columns = [table.sample.numbers(at).values for at in range(min(len(table.names), _WIDEST + 1))]
    while columns and np.isnan(columns[-1]).all():
        columns.pop()
    header = _date_header(columns)
    if len(columns) == rhtests.COLUMNS and header[:2] == ["year", "month"]:
        monthly = _mostly(columns[2] == 0, columns)
        if monthly or "day" in header:
            return rhtests.rhtests_table(table, monthly=monthly)
    if header == ["year", "month", "day"]:
        header = _network_header(table, columns, options) or header
    if not header and (dates := _date_header(columns[1:])):
        header = ["station", *dates]
    return replace(table, names=[*header, *table.names[len(header) :]])


def _days_across(table: Table) -> list[str]:
    """A month a row: its date, then 31 values, each perhaps with a flag, as CLICOM writes them."""
    for start in range(1, _WIDEST if len(table.names) > len(_DAYS) else 0):
        after = len(table.names) - start
        days = [name for day in _DAYS for name in (day, "flag")] if after > 60 else _DAYS
        # The last flag may be left off, and a total or a separator may end the row.
        fits = abs(after - len(days)) <= 1 and after >= len(_DAYS)
        if fits and (month := _month_header(table, start)):
            header = [*_leading_header(table, start - len(month)), *month, *days, ""]
            return header[: len(table.names)]
    return []


def _month_header(table: Table, end: int) -> list[str]:
    """The names of the one or two columns before `end`, if they tell a month."""
    if table.mostly(end - 1, _YEAR_AND_MONTH):
        return ["date"]
    parts = [table.sample.numbers(at).values for at in range(max(end - 2, 0), end)]
    return ["year", "month"] if _date_header(parts) == ["year", "month"] else []


def _leading_header(table: Table, count: int) -> list[str]:
    """The names of the columns before a row's date, where their number or their words tell."""
    header = [f"column {at + 1}" for at in range(count)]
    if count == 4:  # CLICOM's data set, station, element and level.
        codes = np.unique(table.numbers(2).values)
        header[1:3] = ["station", "element" if len(codes[~np.isnan(codes)]) > 1 else header[2]]
    elif count == 2 and any(map(names.element_of, table.sample.labels(1)[0])):
        header = ["station", "element"]
    return ["station"] if count == 1 else header


def _network_header(table: Table, columns: list[Floats], options: ReadOptions) -> list[str]:
    if len(columns) == len(ISD_LITE_HEADER.split()):
        whole = np.all([cells == np.rint(cells) for cells in columns], axis=0)
        if _mostly(whole & (columns[3] <= 24), columns) and (np.array(columns) == -9999).any():
            return ISD_LITE_HEADER.split()
    metric = set(options.scales) <= set(parse_scales("C,mm"))
    if len(columns) == len(RCLIMDEX_HEADER.split()) and metric:
        rain, tmax, tmin = (np.where(cells <= -99, np.nan, cells) for cells in columns[3:])
        # Other orders of the columns are common, as are hours in the fourth, and must not pass.
        wrong = (rain < 0) | (tmax < tmin) | (tmax > AIR_TEMPERATURE.highest)
        has_dry_days = not _mostly(rain > 0, columns)
        daily = (np.diff(table.numbers(2).values) != 0).sum() >= _MOST * (len(table) - 1)
        if _mostly(~wrong, columns) and has_dry_days and daily:
            return RCLIMDEX_HEADER.split()
    return []


def _date_header(columns: list[Floats]) -> list[str]:
    def are_dates(month: Floats, day: Floats | None = None) -> bool:
        return _mostly(~np.isnat(from_parts(columns[0], month, day)), columns)

    if len(columns) in (14, 15) and np.nanmax(columns[1], initial=0) > 12:
        # A day a row and a month a column, as the Central England series has them.
        years_repeat = len(np.unique(columns[0])) <= len(columns[0]) / 2
        if are_dates(np.ones(len(columns[0])), columns[1]) and years_repeat:
            return ["year", "day", *_MONTHS]
    if len(columns) > 3 and are_dates(*columns[1:3]):
        return ["year", "month", "day"]
    if len(columns) > 1 and are_dates(columns[1]):
        return ["year", "month"]
    if len(columns) in (13, 14) and are_dates(np.ones(len(columns[0]))):
        return ["year", *_MONTHS]
    if 2 < len(columns) < 12 and are_dates(np.ones(len(columns[0]))):
        days = columns[1]
        reach_december = 365 - 31 < np.nanmax(days, initial=0) <= 366
        if reach_december and _mostly(np.diff(days, prepend=0) > 0, columns):
            return ["year", "doy"]
    return []


def _mostly(holds: Mask, columns: list[Floats]) -> bool:
    filled = ~np.isnan(columns[0])
    return bool(holds[filled].sum() > _MOST * filled.sum())
