"""The line through a quantile, and the interval of its slope when days are not independent."""

from typing import NamedTuple

import numpy as np

from stationwise.analysis import _regression
from stationwise.model.arrays import Floats, Integers

# As for every other interval that stationwise reports.
CONFIDENCE = 0.95
# A line that rises by less than this share of the values' size is level but for rounding error.
_LEVEL = 1e-11
# The first bracket, in standard errors of a least-squares slope. It only affects the speed.
_FIRST_RADIUS = 4.0
# Limits on the year-to-year autocorrelation and the degrees of freedom. Beyond them the interval
# would grow without bound, on an estimate that a few years cannot support.
_MOST_PERSISTENCE = 0.8
_LEAST_FREEDOM = 3


class Line(NamedTuple):
    """`intercept + slope * x`."""

    intercept: float
    slope: float


def fit_quantile(x: Floats, y: Floats, quantile: float) -> Line:
    """The line with the least check loss (Koenker and Bassett 1978). x must not be constant."""
    centre = x.mean()
    slope, level = _solve(x - centre, y, quantile, 0.0)
    return Line(level - slope * centre, slope)


def slope_interval(years: Floats, y: Floats, quantile: float, line: Line) -> tuple[float, float]:
    """The slopes that the rank-score test does not reject (Koenker 1994), with years as blocks.

    `years` are whole and sorted. A side that the data do not bound is infinite.
    """
    from scipy.special import stdtrit

    first = np.flatnonzero(np.diff(years, prepend=-np.inf))
    if len(first) < 3:
        return -np.inf, np.inf
    x = years - years.mean()
    residual = y - line.intercept - line.slope * years
    above = _rank_scores(residual, quantile, _LEVEL * np.abs(y).max())
    days, scores = np.diff(first, append=len(x)), np.add.reduceat(above, first)
    variance, freedom = _score_variance(x[first], days, scores)
    critical = stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variance)
    return _solve(x, y, quantile, critical)[0], _solve(x, y, quantile, -critical)[0]


def _solve(x: Floats, y: Floats, quantile: float, score: float) -> tuple[float, float]:
    mean = y.mean()
    y = y - mean
    # einsum, because a threaded BLAS would make the last bit depend on the number of cores.
    xx, xy, yy = (np.einsum("i,i", a, b) for a, b in ((x, x), (x, y), (y, y)))
    spread = np.sqrt(yy / xx)
    radius = _FIRST_RADIUS * spread / np.sqrt(len(x)) or 1.0
    slope, level = _regression.solve(x, y, float(quantile), float(score), xy / xx, radius)
    return (0.0 if abs(slope) < _LEVEL * spread else slope), level + mean


def _rank_scores(residual: Floats, quantile: float, tolerance: float) -> Floats:
    """Each point's score: `quantile` above the line, `quantile - 1` below it.

    Points on the line take the score that makes the sum zero.
    """
    over, tied = residual > tolerance, np.abs(residual) <= tolerance
    share = (len(residual) * (1 - quantile) - over.sum()) / max(tied.sum(), 1)
    return np.asarray(over + share * tied - (1 - quantile))


def _score_variance(x: Floats, days: Integers, scores: Floats) -> tuple[float, float]:
    """The variance of the rank score, and its degrees of freedom, from each year's sum of scores.

    Summing over a year takes in any dependence between its days. What persists from year to year
    is taken as AR(1), and leaves fewer degrees of freedom (Santer et al. 2000).
    """
    count, standard, weights = len(x), scores / np.sqrt(days), x * np.sqrt(days)
    squares = np.sum(standard**2)
    lagged = np.sum((standard[1:] * standard[:-1])[np.rint(np.diff(x)) == 1])
    r = lagged / squares if squares else 0.0
    # Fitting a line lowers the lag-one correlation by about (2 + 4r) / n.
    r = np.clip(r + (2 + 4 * r) / count, 0, _MOST_PERSISTENCE)
    correlation = r ** np.abs(np.rint(x[:, None] - x))
    variance = squares / (count - 2) * np.sum(weights[:, None] * correlation * weights)
    return variance, max((count - 2) * (1 - r) / (1 + r), min(count - 2, _LEAST_FREEDOM))
