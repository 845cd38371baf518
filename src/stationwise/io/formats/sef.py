"""The Station Exchange Format of data rescue. The observers' originals in `Meta` are never read."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stationwise.io.elements import MONTHLY_EXTREMES, PRESSURE, TEMPERATURE_STATISTICS
from stationwise.io.options import ReadOptions, parse_scale
from stationwise.io.periods import DAY, HOUR, SECOND, day_covered, from_parts, midnight
from stationwise.io.piece import FAILED_CONTROL, MONTHS, SECONDS, Piece
from stationwise.io.sources import Source
from stationwise.io.tables import names
from stationwise.io.tables.column import Column
from stationwise.io.tables.delimited import split_text
from stationwise.io.tables.rows import table_rows
from stationwise.io.tables.table import Table
from stationwise.io.values import Measure, Rows, given_scale
from stationwise.model.arrays import Floats
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog
from stationwise.model.series import Site

_ELEMENTS = {
    "tx": "TMAX",
    "tn": "TMIN",
    "ta": "TOBS",
    "td": "DEWP",
    "mslp": "ASLP",
    "rr": "PRCP",
    "tb": "AWBT",
    "p": "PRES",
    "rh": "RHAV",
    "w": "AWND",
    "dd": "AWDR",
    "sd": "SNWD",
}
_HEADER_LINE = re.compile(r'(?m)^"?(\w+)"?[\t,; ]+"?(.*?)["\t,; ]*$')
_QUALITY_FLAG = r"(?i)\bqc *= *[^|\s]"
_PASSED = r"(?i)\bqc *= *(ok|good|pass|passed|none|na|0) *($|\|)"
"""dataresqc writes `qc=` and the tests that a value failed. Other tools also mark a pass."""


def read_sef(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """One variable at one station, described by twelve lines above its table."""
    # Its Meta column is full of other separators.
    table = split_text(source, source.content[:40].decode("latin-1").lstrip('\n"SEF')[0])
    header = {key.lower(): value for key, value in _HEADER_LINE.findall(table.title)}
    variable, at = header.get("vbl", ""), table.with_role("value")
    if not variable or at is None:
        raise source.error("A SEF file needs a line `Vbl` and a column `Value`.")
    rows = _rows(table, header, options)
    element = _element(variable, header.get("stat", "").lower(), rows.time.dtype == MONTHS)
    if not options.pick([element], source, log):
        return
    column = Column.read(table, rows, at, element, log)
    scale = given_scale(options, element) or _scale(header, column.values, source, log)
    if rows.time.dtype == SECONDS and table.has("hour"):
        if header.get("stat") != "point":
            rows = _on_days_covered(column)
        untimed = np.isnan(column.numbers("hour")) & column.usable
        column = replace(column, rows=_in_order_within_days(rows, np.flatnonzero(untimed), log))
    failed = column.matching("meta", _QUALITY_FLAG) & ~column.matching("meta", _PASSED)
    yield column.with_faults({FAILED_CONTROL: failed}).piece(Measure(element, scale), options, log)


def _element(variable: str, statistic: str, monthly: bool) -> str:
    element = _ELEMENTS.get(variable.lower()) or variable.upper()
    if element == "TOBS":
        element = TEMPERATURE_STATISTICS.get(statistic, element)
    extreme = monthly and statistic in ("maximum", "minimum")
    return MONTHLY_EXTREMES.get(element, element) if extreme else element


def _on_days_covered(column: Column) -> Rows:
    """SEF gives the time at which a period ends, which may lie outside the day that it covers."""
    end, hours = column.rows.time, column.numbers("hour")
    whole_day = column.flagged("period", ["day", "p1day", "24"])
    # Hour 24 of a date would otherwise be the next day's first second.
    within_date = np.where(whole_day, midnight(end - HOUR), end - SECOND)
    time = np.where((hours == 24) & ~column.flagged("period", ["0"]), within_date, end)
    # "day" is the date given, whenever it was read, but 24 hours run up to the reading.
    earlier = (hours < 24) & (day_covered(end, column.element) < midnight(end))
    time = np.where(earlier & column.flagged("period", ["24"]), end - DAY, time)
    return replace(column.rows, time=time)


def _rows(table: Table, header: dict[str, str], options: ReadOptions) -> Rows:
    rows = table_rows(table, options)
    if (at := table.find("period")) is not None and table.among(at, ["month"]).all():
        year, month = (table.numbers(table.find(key) or 0).values for key in ("year", "month"))
        rows = replace(rows, time=from_parts(year, month, None))
    station = header.get("id") or table.source.stem
    site = replace(next(iter(rows.sites.values()), Site()), name=header.get("name", ""))
    return replace(
        rows, stations=[station], owner=np.zeros(len(table), np.int32), sites={station: site}
    )


def _scale(header: dict[str, str], values: Floats, source: Source, log: ReadLog) -> Grid | None:
    scale = names.scale_of(header.get("units", ""))
    low = values[~np.isnan(values)] < PRESSURE.highest
    if scale == parse_scale("Pa") and 2 * low.sum() > len(low):
        log.assume(f"{source.name} says Pa, but its pressures can only be hPa")
        return parse_scale("hPa")
    return scale


def _in_order_within_days(rows: Rows, unknown: NDArray[np.intp], log: ReadLog) -> Rows:
    """Readings of one day whose hours were not noted, such as "AM" and "PM", are no duplicates."""
    order = unknown[np.argsort(rows.time[unknown], kind="stable")]
    days, time = rows.time[order], rows.time.copy()
    earlier = np.arange(len(days)) - np.searchsorted(days, days)
    if earlier.any():
        log.assume("readings on one day with no hour are a second apart, in the file's order")
    time[order] += earlier
    return replace(rows, time=time)
