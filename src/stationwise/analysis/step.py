"""A warning that one series, taken alone, shows a step which would pass for a trend.

Yearly means are a line, a smooth bend and AR(1) noise, with or without one step. The two models
are compared over all the dates, correlations and bends that are thought possible. Without
neighbours only a large step shows, and it may still be the climate's.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from stationwise.analysis import calendar
from stationwise.model.arrays import Floats, Integers
from stationwise.model.series import Series
from stationwise.model.units import UNITS, Unit

FEWEST_YEARS = 10
SHORTEST_SIDE = 2
"""Years. One odd year at an end of the record is no step."""
LEAST_ODDS = 2.5
"""The Bayes factor that a step needs."""
LARGE_STEP = 1.2
"""Celsius. The climate seldom shifts so far at once, so a step this large needs only even odds."""
STEP_DEVIATION = 3.0
"""Of the steps that are looked for, in standard deviations of the years' noise."""
# The correlations from year to year, with their prior odds.
_CORRELATIONS = {0.0: 4, 0.2: 3, 0.4: 2, 0.6: 1, 0.8: 1}
# The trend's rise over the record and how far its slope wanders, in the noise's deviations, with
# their prior odds. The last allows for any trend, however steep.
_TRENDS = {(3.0, 0.0): 2, (4.0, 15.0): 1.5, (50.0, 25.0): 0.25}


class Step(NamedTuple):
    """The first year of the new level, and the new level less the old."""

    year: int
    size: float


def find_step(series: Series, years: Integers) -> Step | None:
    """The likeliest step within the calendar `years`, if the evidence suffices."""
    if len(years) < FEWEST_YEARS:
        return None
    years, means = _yearly_means(series, years)
    if not np.ptp(means):
        return None
    time = (years - years[0]) / (years[-1] - years[0])
    dates = years[SHORTEST_SIDE : 1 - SHORTEST_SIDE]
    columns = np.column_stack([np.ones(len(years)), means - means.mean(), years[:, None] >= dates])
    lag, sooner = abs(years[:, None] - years), np.minimum.outer(time, time)
    rising = np.outer(time, time)
    # The covariance of an integrated random walk, whose paths are smooth.
    bending = sooner**2 * (3 * np.maximum.outer(time, time) - sooner) / 6
    fits = [
        _fit(link**lag + rise**2 * rising + bend**2 * bending, columns, np.log(odds * its_odds))
        for (link, odds), ((rise, bend), its_odds) in product(
            _CORRELATIONS.items(), _TRENDS.items()
        )
    ]
    without, with_step, sizes = map(np.array, zip(*fits, strict=True))
    by_date = np.logaddexp.reduce(with_step, axis=0)
    log_odds = np.logaddexp.reduce(by_date) - np.logaddexp.reduce(without) - np.log(len(dates))
    best = by_date.argmax()
    size = float(np.exp(with_step[:, best] - by_date[best]) @ sizes[:, best])
    needed = 0 if _is_large(size, series.grid.unit) else np.log(LEAST_ODDS)
    return Step(int(dates[best]), size) if log_odds >= needed else None


def _is_large(size: float, unit: Unit) -> bool:
    celsius = UNITS["C"]
    return (
        unit.dimension == celsius.dimension
        and abs(size * unit.conversion(celsius)[0]) >= LARGE_STEP
    )


def _yearly_means(series: Series, years: Integers) -> tuple[Integers, Floats]:
    """Mean anomalies from all months of the year, in which the steadier months count for more."""
    months = calendar.month_of(calendar.day_of(series.time))
    starts = calendar.run_starts(months)
    counts, months = np.diff(starts, append=len(months)), months[starts]
    means, year = (
        np.add.reduceat(series.values, starts) / counts,
        calendar.year_of(months),
    )
    kept = np.isin(year, years)
    means, counts, month = means[kept], counts[kept], months[kept] % 12
    month = np.unique(month, return_inverse=True)[1]
    years, year = np.unique(year[kept], return_inverse=True)

    def mean_by(group: Integers, values: Floats, weights: Floats) -> Floats:
        return np.bincount(group, values * weights) / np.bincount(group, weights)

    anomalies = means - mean_by(month, means, counts)[month]
    variance = mean_by(month, anomalies**2, counts)
    # A month of few years, or without any rain, must not seem steadier than it is.
    weights = counts / (variance + np.mean(variance) / 4 + np.finfo(float).eps)[month]
    return years, mean_by(year, anomalies, weights)


def _fit(covariance: Floats, columns: Floats, prior: float) -> tuple[float, Floats, Floats]:
    """The log posterior without a step, that with a step at each date, and the step's size there.

    `columns` are a constant, the values, and a step at each date.
    """
    from scipy.linalg import solve_triangular

    root = np.linalg.cholesky(covariance)
    white = solve_triangular(root, columns, lower=True, check_finite=False)
    level, scale = white[:, 0], white[:, 0] @ white[:, 0]
    rest = white[:, 1:] - np.outer(level, level @ white[:, 1:] / scale)
    values, steps, freedom = rest[:, 0], rest[:, 1:], len(columns) - 1
    total = values @ values
    without = prior - np.log(np.diag(root)).sum() - (np.log(scale) + freedom * np.log(total)) / 2
    information, score = np.sum(steps**2, axis=0), values @ steps
    precision = information + STEP_DEVIATION**-2
    gain = -freedom * np.log1p(-(score**2) / precision / total)
    return (
        without,
        without + (gain - np.log(precision * STEP_DEVIATION**2)) / 2,
        score / information,
    )
