"""What homogenised values add up to: monthly and annual means, trends and normals."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from stationwise.analysis.calendar import Months, day_of, month_of
from stationwise.homogenising.result import FILLED, OBSERVED, OUTLIER, STATUSES
from stationwise.model.arrays import Floats, Integers
from stationwise.model.errors import StationwiseError

LEAST_MONTHS = 9
"""A year with fewer observed months has no anomaly."""
LEAST_TREND_YEARS = 10
ERROR_MEMORY_YEARS = 4.0
"""The adjustments' errors are taken to lose their correlation over this time. It is calibrated on
surrogate networks, and short because an error that all early years share tilts no trend."""
NORMAL_YEARS = 30
NORMAL_SHARE = 0.8
"""WMO-No. 1203: a normal needs values in this share of its years."""


class Record(NamedTuple):
    """One station's element as monthly means, each a table of (years, 12) with NaN for none."""

    station: str
    element: str
    years: Integers
    observed: Floats
    adjusted: Floats
    """The homogenised means of the same days, or months, as `observed`."""
    uncertainty: Floats
    """Of the adjustments."""
    homogenised: Floats
    """With the filled values."""
    counts: Integers
    """The number of values of each status."""

    def anomalies(self) -> tuple[Floats, Floats]:
        """The annual means before and after, about the same seasonal cycle."""
        cycle = _mean(self.adjusted, axis=0)
        return (
            _mean(self.observed - cycle, axis=1, least=LEAST_MONTHS),
            _mean(self.adjusted - cycle, axis=1, least=LEAST_MONTHS),
        )


def records_of(values: pd.DataFrame, *, daily: bool) -> Iterator[Record]:
    """The series in a table of values. A month of days has a mean if it meets the WMO's rule."""
    time, status = values["time"].to_numpy("datetime64[s]"), values["status"].astype("category")
    codes = status.cat.set_categories(STATUSES).cat.codes.to_numpy()
    observed, homogenised, uncertainty = (
        values[name].to_numpy() for name in ("observed", "homogenised", "uncertainty")
    )
    series = values.groupby(["station", "element"], observed=True, sort=False).indices
    for (station, element), rows in sorted(series.items()):
        days = day_of(time[rows])
        first, last = month_of(days[[0, -1]]) // 12
        years, after = np.arange(first, last + 1), homogenised[rows]
        before = np.where(np.isnan(after), np.nan, observed[rows])
        columns = (
            before,
            np.where(np.isnan(before), np.nan, after),
            np.where(codes[rows] == OBSERVED, uncertainty[rows], np.nan),
            after,
        )
        means = (_by_month(days, column, years, daily) for column in columns)
        counts = np.bincount(codes[rows], minlength=len(STATUSES))
        yield Record(station, element, years, *means, counts)  # type: ignore[call-arg,arg-type]


def station_table(
    records: list[Record], places: pd.DataFrame, breaks: pd.DataFrame
) -> pd.DataFrame:
    """A row for each station and element, with its trends per decade."""
    kept = breaks[breaks["decision"] == "keep"].value_counts(["station", "element"]).to_dict()
    rows = [
        {
            "station": one.station,
            "element": one.element,
            "n": one.counts[OBSERVED] + one.counts[OUTLIER],
            "breaks": kept.get((one.station, one.element), 0),
            **_trends(one),
            "outliers": one.counts[OUTLIER],
            "filled": one.counts[FILLED],
        }
        for one in records
    ]
    named = places[["station", "name", "latitude", "longitude", "elevation"]]
    return named.merge(pd.DataFrame(rows), on="station")


def normal_period(records: list[Record], wanted: tuple[int, int] | None) -> tuple[int, int]:
    """By default the latest standard period that the data cover, wholly or else well enough.

    A period that has not yet ended does not count. Data that cover none have their own span.
    """
    first = int(min(one.years[0] for one in records))
    last = int(max(one.years[-1] for one in records))

    def covered(start: int, end: int) -> float:
        return (min(end, last) - max(start, first) + 1) / (end - start + 1)

    if wanted:
        if covered(*wanted) <= 0:
            raise StationwiseError(
                f"`--baseline {wanted[0]}-{wanted[1]}` lies outside the data, which run from "
                f"{first} to {last}. Choose years within them."
            )
        return wanted
    ended = max(last, min(last + 10, date.today().year - 1))
    periods = [(end - NORMAL_YEARS + 1, end) for end in range(ended // 10 * 10, first, -10)]
    fitting = (one for share in (1, NORMAL_SHARE) for one in periods if covered(*one) >= share)
    return next(fitting, (first, last))


def normal_table(records: list[Record], period: tuple[int, int]) -> pd.DataFrame:
    """Each calendar month's mean over the period, which is NaN if too few years have a value."""
    first, last = period
    means = [one.homogenised[(one.years >= first) & (one.years <= last)] for one in records]
    least = NORMAL_SHARE * (last - first + 1)
    return pd.DataFrame(
        {
            "station": np.repeat([one.station for one in records], 12),
            "element": np.repeat([one.element for one in records], 12),
            "month": np.tile(np.arange(1, 13), len(records)),
            "normal": np.concatenate([_mean(table, axis=0, least=least) for table in means]),
            "years": np.concatenate([np.isfinite(table).sum(axis=0) for table in means]),
        }
    )


def _by_month(days: Integers, values: Floats, years: Integers, daily: bool) -> Floats:
    table, known = np.full(12 * len(years), np.nan), np.isfinite(values)
    if known.any():
        months = Months.of(days[known])
        means = np.add.reduceat(values[known], months.starts, dtype=np.float64) / months.present
        whole = months.meet_wmo_rule | (not daily)
        table[months.month[whole] - 12 * years[0]] = means[whole]
    return table.reshape(-1, 12)


def _trends(record: Record) -> dict[str, float]:
    """Least squares over the same years. The uncertainty is the adjustments', not the weather's."""
    before, after = record.anomalies()
    errors = _mean(record.uncertainty, axis=1)
    known = np.isfinite(before + errors)
    names = "trend_observed", "trend_homogenised", "trend_uncertainty"
    if known.sum() < LEAST_TREND_YEARS:
        return dict.fromkeys(names, np.nan)
    years = record.years[known] - record.years[known].mean()
    weights = 10 * years / (years @ years)
    correlation = np.exp(-np.abs(years[:, None] - years) / ERROR_MEMORY_YEARS)
    spread = weights * errors[known]
    found = weights @ before[known], weights @ after[known], np.sqrt(spread @ correlation @ spread)
    return dict(zip(names, found, strict=True))


def _mean(table: Floats, axis: int, least: float = 1) -> Floats:
    """The mean of the known values, where there are enough of them."""
    count = np.isfinite(table).sum(axis=axis)
    return np.asarray(np.nansum(table, axis=axis) / np.where(count >= least, count, np.nan))
