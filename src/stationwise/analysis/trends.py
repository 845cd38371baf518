"""Trends in quantiles, fitted to restored values (Rhines et al. 2015, section 4.2)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stationwise.analysis import calendar
from stationwise.analysis.regression import CONFIDENCE, fit_quantile, slope_interval
from stationwise.analysis.restore import Drawing
from stationwise.analysis.rows import require_dates, require_order, rows_of
from stationwise.analysis.tilt import true_values
from stationwise.model.arrays import Floats, Integers
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.series import Series
from stationwise.precision.result import DecodedSeries

YEARS_PER_DECADE = 10
# The sampling interval differs little from draw to draw, and costs twice as much as the slope.
DRAWS_WITH_INTERVAL = 8
# A season needs this share of the days that it usually has, so two months of three are too few.
WELL_COVERED = 0.75
_ESTIMATES = ("naive", "trend", "lower", "upper")


@dataclass(frozen=True)
class Season:
    """Some months of each year from `start` to `end`. A season has the year in which it begins."""

    months: tuple[int, ...]
    start: int | None = None
    end: int | None = None

    @classmethod
    def of(
        cls, months: str | int | Iterable[int] | None, start: int | None, end: int | None
    ) -> Self:
        """From month numbers, or a text such as `12,1,2`. None is the whole year."""
        if isinstance(months, str):
            words = months.replace(",", " ").split()
        else:
            words = list(map(str, _flat(range(1, 13) if months is None else months)))
        if not words or not all(word.isdecimal() and 1 <= int(word) <= 12 for word in words):
            raise StationwiseError(
                f"`--months` takes numbers from 1 to 12, such as 12,1,2, but got {months!r}."
            )
        for name, year in (("start", start), ("end", end)):
            if year is not None and not isinstance(year, int | np.integer):
                raise StationwiseError(f"`--{name}` takes a year, such as 1961, but got {year!r}.")
        if start is not None and end is not None and start > end:
            raise StationwiseError(f"`--start {start}` is after `--end {end}`.")
        return cls(tuple(dict.fromkeys(map(int, words))), start, end)

    @property
    def first_month(self) -> int:
        """The month that starts the season: the one after the longest run of months left out."""
        return max(self.months, key=lambda month: min((month - m - 1) % 12 for m in self.months))

    def select(self, series: Series, log: ReadLog) -> tuple[Integers, Floats]:
        """The positions of the values in well-covered seasons, and the year of each."""
        days = calendar.day_of(series.time)
        months = calendar.month_of(days)
        years = calendar.year_of(months, self.first_month)
        wanted = np.isin(months % 12 + 1, self.months)
        if self.start is not None:
            wanted &= years >= self.start
        if self.end is not None:
            wanted &= years <= self.end
        chosen = np.flatnonzero(wanted)
        daily = chosen[calendar.run_starts(days[chosen])]
        patchy = _patchy_years(years[daily], months[daily] % 12)
        kept = chosen[~np.isin(years[chosen], patchy)]
        examples = (f"{series.station} {series.element} {year}" for year in patchy)
        log.leave_out("values in seasons with too many gaps", len(chosen) - len(kept), *examples)
        return kept, years[kept].astype(float)


def _patchy_years(years: Integers, months: Integers) -> Integers:
    """Years that lack many of the usual days. One with only its winter would seem a cold year."""
    distinct, year = np.unique(years, return_inverse=True)
    if not len(distinct):
        return distinct
    present = np.bincount(12 * year + months, minlength=12 * len(distinct)).reshape(-1, 12)
    usual = np.median(present, axis=0)
    return distinct.compress(np.minimum(present, usual).sum(axis=1) < WELL_COVERED * usual.sum())


def _flat(given: float | Iterable[float]) -> NDArray[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str | np.ndarray)
    return np.ravel(list(given) if several else given)  # type: ignore[arg-type]


def as_quantiles(given: float | Iterable[float]) -> tuple[float, ...]:
    """One or more levels strictly between 0 and 1, each once."""
    levels = _flat(given)
    if not len(levels) or levels.dtype.kind not in "fiu" or not ((levels > 0) & (levels < 1)).all():
        raise StationwiseError(
            f"`--quantile` must lie between 0 and 1, such as 0.95, but got {levels.tolist()}."
        )
    return tuple(dict.fromkeys(levels.tolist()))


def quantile_trends(
    one: DecodedSeries,
    log: ReadLog,
    *,
    quantiles: tuple[float, ...],
    season: Season,
    drawing: Drawing,
) -> pa.Table:
    """For each quantile: the naive slope, and that of the restored values with its interval.

    Values are regressed on their season's year. Regressed on their date, they would show the
    seasonal cycle as a trend.
    """
    series = one.series
    require_dates(series, "Trends")
    require_order(one, "Trends")
    chosen, years = season.select(series, log)
    distinct = np.unique(years)

    estimates = np.full((len(quantiles), len(_ESTIMATES)), np.nan)
    if len(distinct) > 1:
        archived, posterior = series.values[chosen], true_values(one, chosen)
        random = drawing.generator(series)
        slopes = np.empty((len(quantiles), drawing.draws))
        bounds = np.empty((len(quantiles), min(drawing.draws, DRAWS_WITH_INTERVAL), 2))
        for draw in range(drawing.draws):
            restored = posterior.draw(random)[0]
            for row, quantile in enumerate(quantiles):
                line = fit_quantile(years, restored, quantile)
                slopes[row, draw] = line.slope
                if draw < DRAWS_WITH_INTERVAL:
                    bounds[row, draw] = slope_interval(years, restored, quantile, line)
        for row, quantile in enumerate(quantiles):
            naive = fit_quantile(years, archived, quantile).slope
            estimates[row] = naive, *_pooled(slopes[row], bounds[row])
    else:
        log.leave_out("series with under two seasons", 1, f"{series.station} {series.element}")
    return rows_of(
        series,
        quantile=quantiles,
        **dict(zip(_ESTIMATES, YEARS_PER_DECADE * estimates.T, strict=True)),
        unit=series.grid.unit.name,
        years=[len(distinct)] * len(quantiles),
        n=[len(years)] * len(quantiles),
    )


def _pooled(slopes: Floats, bounds: Floats) -> tuple[float, float, float]:
    """The mean slope, and each side's sampling error plus the draws' spread (Rubin's rules)."""
    from scipy.special import ndtri

    count = len(slopes)
    between = slopes.var(ddof=1) * (1 + 1 / count) if count > 1 else 0.0
    within = np.mean((bounds - slopes[: len(bounds), None]) ** 2, axis=0)
    below, above = np.sqrt(within + ndtri((1 + CONFIDENCE) / 2) ** 2 * between)
    return slopes.mean(), slopes.mean() - below, slopes.mean() + above
