"""The line through a quantile, and the interval of its slope when days are not independent."""

from typing import NamedTuple

import numpy as np

from stationwise.analysis import _regression
from stationwise.analysis.persistence import margin_of_sum
from stationwise.model.arrays import Floats

# A line that rises by less than this share of the values' size is level but for rounding error.
_LEVEL = 1e-11
# The first bracket, in standard errors of a least-squares slope. It only affects the speed.
_FIRST_RADIUS = 4.0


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
    first = np.flatnonzero(np.diff(years, prepend=-np.inf))
    if len(first) < 3:
        return -np.inf, np.inf
    x = years - years.mean()
    residual = y - line.intercept - line.slope * years
    above = _rank_scores(residual, quantile, _LEVEL * np.abs(y).max())
    days, scores = np.diff(first, append=len(x)), np.add.reduceat(above, first)
    # Summing over a year takes in any dependence between its days.
    critical = margin_of_sum(
        years[first].astype(np.int64), scores / np.sqrt(days), x[first] * np.sqrt(days)
    )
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
