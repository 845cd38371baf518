"""The Station Exchange Format of data rescue. The observers' originals in `Meta` are never read."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from stationwise.io.elements import MONTHLY_EXTREMES
from stationwise.io.options import ReadOptions, note_unwanted, parse_scale
from stationwise.io.periods import DAY, HOUR, SECOND, day_covered, midnight
from stationwise.io.piece import FAILED_CONTROL, MONTHS, SECONDS, Piece
from stationwise.io.sources import Source
from stationwise.io.tables import names
from stationwise.io.tables.dates import from_parts
from stationwise.io.tables.delimited import split_text
from stationwise.io.tables.rows import checked_numbers, table_rows
from stationwise.io.tables.table import Table
from stationwise.io.values import Measure, Rows, build_piece, given_scale
from stationwise.model.arrays import Floats, Mask
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog
from stationwise.model.series import Site

_ELEMENTS = {
    "tx": "TMAX",
    "tn": "TMIN",
    "ta": "TOBS",
    "tb": "AWBT",
    "td": "DEWP",
    "p": "PRES",
    "mslp": "ASLP",
    "rr": "PRCP",
    "rh": "RHAV",
    "w": "AWND",
    "dd": "AWDR",
    "sd": "SNWD",
}
_AIR_TEMPERATURES = {"mean": "TAVG", "maximum": "TMAX", "minimum": "TMIN"}
_HEADER_LINE = re.compile(r'(?m)^"?(\w+)"?[\t,; ]+"?(.*?)["\t,; ]*$')
_HIGHEST_HPA = 1100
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
    chosen = options.choose([element])
    note_unwanted(source, [element], chosen, options, log)
    if chosen:
        numbers = checked_numbers(table, rows, at, element, log)
        scale = given_scale(options, element) or _scale(header, numbers.values, source, log)
        if rows.time.dtype == SECONDS and (hour := table.with_role("time")) is not None:
            hours = table.numbers(hour).values
            if header.get("stat") != "point":
                rows = _on_days_covered(rows, table, hours, element)
            unknown = np.isnan(hours) & ~np.isnan(numbers.values)
            rows = _in_order_within_days(rows, np.flatnonzero(unknown), log)
        measure, faults = Measure(element, scale), {FAILED_CONTROL: _failed(table)}
        yield build_piece(
            rows, measure, numbers.values, options, log, faults=faults, trace=numbers.trace
        )


def _element(variable: str, statistic: str, monthly: bool) -> str:
    element = _ELEMENTS.get(variable.lower()) or variable.upper()
    if element == "TOBS":
        element = _AIR_TEMPERATURES.get(statistic, element)
    extreme = monthly and statistic in ("maximum", "minimum")
    return MONTHLY_EXTREMES.get(element, element) if extreme else element


def _with_period(table: Table, *periods: str) -> Mask:
    at = table.find("period")
    return np.zeros(len(table), np.bool_) if at is None else table.among(at, periods)


def _on_days_covered(rows: Rows, table: Table, hours: Floats, element: str) -> Rows:
    """SEF gives the time at which a period ends, which may lie outside the day that it covers."""
    end = rows.time
    whole_day = _with_period(table, "day", "p1day", "24")
    # Hour 24 of a date would otherwise be the next day's first second.
    within_date = np.where(whole_day, midnight(end - HOUR), end - SECOND)
    time = np.where((hours == 24) & ~_with_period(table, "0"), within_date, end)
    # "day" is the date given, whenever it was read, but 24 hours run up to the reading.
    earlier = _with_period(table, "24") & (hours < 24) & (day_covered(end, element) < midnight(end))
    return replace(rows, time=np.where(earlier, end - DAY, time))


def _failed(table: Table) -> Mask:
    if (at := table.find("meta")) is None:
        return np.zeros(len(table), np.bool_)
    texts, index = table.distinct(at)
    flagged, passed = (
        np.asarray(pc.match_substring_regex(texts, pattern)) for pattern in (_QUALITY_FLAG, _PASSED)
    )
    return np.asarray(flagged & ~passed)[index]


def _rows(table: Table, header: dict[str, str], options: ReadOptions) -> Rows:
    rows = table_rows(table, options)
    if _with_period(table, "month").all():
        year, month = (table.numbers(table.find(key) or 0).values for key in ("year", "month"))
        rows = replace(rows, time=from_parts(year, month, None))
    station = header.get("id") or table.source.stem
    site = replace(next(iter(rows.sites.values()), Site()), name=header.get("name", ""))
    return replace(
        rows, stations=[station], owner=np.zeros(len(table), np.int32), sites={station: site}
    )


def _scale(header: dict[str, str], values: Floats, source: Source, log: ReadLog) -> Grid | None:
    scale = names.scale_in(f"({header.get('units', '')})")
    if (
        scale == parse_scale("Pa")
        and (values < _HIGHEST_HPA).sum() > (values >= _HIGHEST_HPA).sum()
    ):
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
