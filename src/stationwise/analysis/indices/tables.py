"""The indices of some stations as rows, and their trends."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from stationwise.analysis import calendar
from stationwise.analysis.indices.definitions import INDICES, OF_PERCENTILES, Index
from stationwise.analysis.indices.station import Choices, Station
from stationwise.analysis.persistence import linear_trend
from stationwise.analysis.rows import require_dates
from stationwise.analysis.trends import YEARS_PER_DECADE
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.log import ReadLog
from stationwise.model.months import year_and_month
from stationwise.precision.result import PER_VALUE_ARRAYS, DecodedSeries

INDEX_COLUMNS = pa.schema(
    {"station": pa.string(), "index": pa.string(), "year": pa.int64(), "month": pa.int64()}
    | {"naive": pa.float64(), "expected": pa.float64(), "complete": pa.bool_(), "unit": pa.string()}
)
TREND_COLUMNS = pa.schema(
    {
        "station": pa.string(),
        "index": pa.string(),
        "first_year": pa.int64(),
        "last_year": pa.int64(),
    }
    | dict.fromkeys(("naive", "trend", "lower", "upper"), pa.float64())
    | {"unit": pa.string(), "years": pa.int64(), "base_share": pa.float64()}
)
FEWEST_YEARS = 5
"""A trend needs so many complete years. Fewer say next to nothing about their own scatter."""
FULL_ENOUGH = 0.8
"""A base period with a smaller share of its days is noted."""
LEEWAY = 0.2
"""A trend may begin after `start`, or stop before `end`, by this share of the period."""
ADJUSTED = "the values are homogenised, so naive is of the archived values plus their adjustments"
NOT_DAILY = "series that are not daily"
# Far finer than any instrument, and short enough to keep a CSV file readable.
_DECIMALS = 9
_NO_BASE = "indices that need more data in the base period {}-{}, which `--baseline` sets"
_THIN_BASE = (
    "Percentiles are uncertain where the base period {}-{}, which `--baseline` sets, is under four "
    "fifths complete"
)
_OTHER_PERIOD = "trends whose complete years do not span the period of `--start` and `--end`"
_NO_YEAR = "annual indices of stations that have no complete year of daily values"


class _Values(NamedTuple):
    """One index of one station, for its years or its months. The month of a year is 0."""

    year: Integers
    month: Integers
    naive: Floats
    expected: Floats
    complete: Mask


def index_tables(
    decoded: Iterable[DecodedSeries],
    names: Sequence[str],
    choices: Choices,
    monthly: bool,
    log: ReadLog,
) -> tuple[pa.Table, pa.Table]:
    """A row for each station, index and period that has data, and one for each trend."""
    labels, found, trends = [], [], []
    for name, station in _stations(decoded, choices, log):
        periods = _Periods(station)
        wanting_base, wanting_year, too_short, shares = [], [], [], {}
        for index in (INDICES[one] for one in names):
            if not set(index.elements) <= station.records.keys():
                continue
            annual = periods.values(index, by_month=False)
            months = [periods.values(index, by_month=True)] if monthly and index.monthly else []
            for values in (annual, *months):
                labels.append((name, index.name, index.unit))
                found.append(values)
            known = ~np.isnan(annual.naive + annual.expected)
            if not annual.complete.any():
                wanting_year.append(index.name)
            elif not known.any():
                wanting_base.append(index.name)
            share = None
            if index.name in OF_PERCENTILES and known.any():
                share = shares[index.elements[0]] = station.share_of_base(index.elements[0])
            if known.sum() < FEWEST_YEARS:
                continue
            if _spans(annual.year[known], choices):
                trend = _trend(annual, known)
                trends.append((name, index.name, *trend, index.unit, known.sum(), share))
            else:
                too_short.append(index.name)
        _note_thin_base(name, shares, choices, log)
        for reason, wanting in (
            (_NO_BASE.format(*choices.baseline), wanting_base),
            (_NO_YEAR, wanting_year),
            (_OTHER_PERIOD, too_short),
        ):
            log.leave_out(reason, len(wanting), f"{name}: {', '.join(wanting)}")
    rows = _index_table(labels, found)
    by_column = list(zip(*trends, strict=True)) or [[]] * len(TREND_COLUMNS)
    slopes = pa.table(by_column, schema=TREND_COLUMNS)
    return rows if monthly else rows.drop_columns("month"), slopes


def _spans(years: Integers, choices: Choices) -> bool:
    """Whether some years reach near enough to both ends of the period that was asked for."""
    start = years[0] if choices.start is None else choices.start
    end = years[-1] if choices.end is None else choices.end
    return bool(max(years[0] - start, end - years[-1]) <= LEEWAY * (end - start + 1))


def _note_thin_base(
    station: str, shares: Mapping[str, float], choices: Choices, log: ReadLog
) -> None:
    # Rounded down, lest a share just under the limit seem to meet it.
    thin = [f"{one} {int(100 * share)}%" for one, share in shares.items() if share < FULL_ENOUGH]
    log.note(_THIN_BASE.format(*choices.baseline), bool(thin), f"{station} ({', '.join(thin)})")


def _stations(
    decoded: Iterable[DecodedSeries], choices: Choices, log: ReadLog
) -> Iterator[tuple[str, Station]]:
    records: dict[str, dict[str, DecodedSeries]] = {}
    for one in filter(len, decoded):
        series = one.series
        require_dates(series, "Indices")
        if series.shift is not None:
            log.assume(ADJUSTED)
        days = calendar.day_of(series.time)
        readings = np.diff(calendar.run_starts(days), append=len(days))
        if series.level is None and np.median(readings) == 1:
            records.setdefault(series.station, {})[series.element] = _one_a_day(one, readings, log)
        else:
            log.leave_out(NOT_DAILY, 1, f"{series.station} {series.element}")
    return ((name, Station(its, choices)) for name, its in records.items())


def _one_a_day(one: DecodedSeries, readings: Integers, log: ReadLog) -> DecodedSeries:
    """Keep each day's highest TMAX or lowest TMIN, given how many `readings` each day has.

    Several amounts of rain may be parts of the day's total or repeat it, so that day is missing.
    """
    series = one.series
    if len(readings) == len(series):
        return one
    firsts = readings.cumsum() - readings
    if series.element in ("TMAX", "TMIN"):
        mildness = series.values if series.element == "TMIN" else -series.values
        kept = np.lexsort((mildness, calendar.day_of(series.time)))[firsts]
        reason = "further readings of a day, beside its highest TMAX or lowest TMIN"
    else:
        kept, reason = firsts[readings == 1], "amounts on days that have several"
    log.leave_out(reason, len(series) - len(kept), f"{series.station} {series.element}")
    arrays = {name: getattr(one, name)[kept] for name in PER_VALUE_ARRAYS}
    eras = []
    for era in one.eras:
        places = kept.searchsorted([era.start, era.stop, era.earliest, era.latest])
        start, stop, earliest, latest = places.tolist()
        eras.append(era._replace(start=start, stop=stop, earliest=earliest, latest=latest))
    return replace(one, series=series.select(kept), eras=tuple(eras), **arrays)


class _Periods:
    """A station's years and months: which have data, and which are complete."""

    def __init__(self, station: Station) -> None:
        self.station = station
        self._months: dict[tuple[str, ...], calendar.Months] = {}

    def values(self, index: Index, *, by_month: bool) -> _Values:
        """An index in the periods that have data. It is NaN in those that are incomplete."""
        station, on = self.station, self.station.calendar
        if index.elements not in self._months:
            present = np.logical_and.reduce([station.days[one].present for one in index.elements])
            self._months[index.elements] = calendar.Months.of(np.flatnonzero(present) + on.origin)
        months = self._months[index.elements]
        if by_month:
            year, month = year_and_month(months.month)
            places, complete = months.month - on.months[0], months.meet_etccdi_rule
        else:
            year, complete = months.complete_years(1)
            if index.name == "GSL" and (july := station.year_starts_growing) > 1:
                # For the southern season, climdex.pcic has no stricter rule for single months.
                year, complete = months.complete_years(july, 12, calendar.MOST_MISSING_IN_YEAR)
            year, complete = year[year >= on.first], complete[year >= on.first]
            places, month = year - on.first, np.zeros_like(year)
        rows = index.compute(station, on.month_edges if by_month else on.year_edges)[:, places]
        both = np.where(complete, [rows[0], _mean_of_draws(rows[1:])], np.nan)
        naive, expected = both.round(_DECIMALS)
        values, choices = _Values(year, month, naive, expected, complete), station.choices
        if choices.start is None and choices.end is None:
            return values
        wanted = (year >= (choices.start or on.first)) & (year <= (choices.end or on.last))
        return _Values._make(column[wanted] for column in (year, month, naive, expected, complete))


def _mean_of_draws(rows: Floats) -> Floats:
    """A dry spell may outlast a year in some draws and not in others."""
    known = np.count_nonzero(~np.isnan(rows), axis=0)
    return np.asarray(np.nansum(rows, axis=0) / np.where(known, known, np.nan))


def _trend(annual: _Values, known: Mask) -> tuple[Any, ...]:
    years = annual.year[known]
    centred = years - years.mean()
    naive = np.sum(centred * annual.naive[known]) / np.sum(centred**2)
    slope, margin = linear_trend(years, annual.expected[known])
    slopes = YEARS_PER_DECADE * np.array([naive, slope, slope - margin, slope + margin])
    return years[0], years[-1], *(slopes.round(_DECIMALS) + 0.0)


def _index_table(labels: list[tuple[str, str, str]], found: list[_Values]) -> pa.Table:
    if not found:
        return INDEX_COLUMNS.empty_table()
    owner = np.arange(len(found)).repeat([len(values.year) for values in found])
    station, index, unit = (pa.array(texts).take(owner) for texts in zip(*labels, strict=True))
    year, month, *numbers = map(np.concatenate, zip(*found, strict=True))
    columns = [pa.array(column, from_pandas=True) for column in numbers]
    months = pa.array(month, mask=month == 0)
    return pa.table([station, index, year, months, *columns, unit], schema=INDEX_COLUMNS)
