"""Exact quantile regression on one covariate.

With x and y centred, and the intercept at its best, the check loss of a slope b is the sum of the
largest n(1 - quantile) residuals y - bx: the dual of Koenker and Bassett's (1978) linear program.
That sum is convex and piecewise linear in b, and the sums of y and x over those points are its
tangent at b. Intersecting a falling tangent with a rising one therefore reaches the lowest corner
in finitely many steps. Ties need no care, as any way of sharing them gives a tangent.
"""

import numpy as np

from stationwise._runtime import kernel, vector_kernel
from stationwise.model.arrays import Floats

# A bracket that misses the slope is widened by this factor, which affects only the speed.
_GROWTH = 4.0
# Enough to widen any sensible first bracket past every slope that two points can have.
_MOST_WIDENINGS = 30
# A few rounding errors, relative to the magnitude of the sums.
_TOLERANCE = 1e-15


@kernel
def _select(values: Floats, size: int, rank: int) -> float:
    """Quickselect: the value of a given rank among the first `size`, which are reordered."""
    start, stop, state = 0, size, 1
    while True:
        # Pivots are random (Park-Miller), since fixed ones could fall in step with the seasons.
        state = (state * 48271) % 2147483647
        pivot = values[start + state % (stop - start)]
        split = start
        for i in range(start, stop):
            value = values[i]
            values[i], values[split] = values[split], value
            split += value < pivot
        if rank < split:
            stop = split
            continue
        if split == start:
            for i in range(start, stop):
                value = values[i]
                values[i], values[split] = values[split], value
                split += not value > pivot
            if rank < split:
                return float(pivot)
        start = split


@kernel
def _level(x: Floats, y: Floats, size: int, above: float, slope: float, residual: Floats) -> float:
    """The best intercept for a slope. Leaves the residuals in the first half of `residual`."""
    scratch = residual[len(residual) // 2 :]
    for i in range(size):
        residual[i] = scratch[i] = y[i] - slope * x[i]
    return _select(scratch, size, min(max(int(size - above), 0), size - 1))


@vector_kernel
def _upper_sums(
    x: Floats, y: Floats, size: int, above: float, level: float, residual: Floats
) -> tuple[float, float]:
    """The sums of x and y over the `above` highest residuals. Those at `level` share the rest."""
    over = over_x = over_y = tied = tied_x = tied_y = 0.0
    for i in range(size):
        is_over, is_tied = 1.0 * (residual[i] > level), 1.0 * (residual[i] == level)
        over, over_x, over_y = over + is_over, over_x + is_over * x[i], over_y + is_over * y[i]
        tied, tied_x, tied_y = tied + is_tied, tied_x + is_tied * x[i], tied_y + is_tied * y[i]
    share = (above - over) / tied
    return over_x + share * tied_x, over_y + share * tied_y


@kernel
def _drop_settled(
    x: Floats, y: Floats, size: int, level: float, margin: float, residual: Floats
) -> tuple[int, int, float, float]:
    """Keep the points within `margin` of the line. Count and sum those dropped above it."""
    kept, over, over_x, over_y = 0, 0, 0.0, 0.0
    for i in range(size):
        is_over = residual[i] - level > margin
        over, over_x, over_y = over + is_over, over_x + is_over * x[i], over_y + is_over * y[i]
        x[kept], y[kept] = x[i], y[i]
        kept += abs(residual[i] - level) <= margin
    return kept, over, over_x, over_y


@kernel
def solve(
    all_x: Floats, all_y: Floats, quantile: float, score: float, slope: float, radius: float
) -> tuple[float, float]:
    """The slope at which the rank score crosses `score`, and its intercept. x must be centred.

    The rank score is the sum of x over the points above the line; it is zero at the best fit. The
    search starts within `radius` of `slope`. A score that no slope reaches gives an infinite one.
    """
    count, reach, magnitude = len(all_x), 0.0, 0.0
    for i in range(count):
        reach, magnitude = max(reach, abs(all_x[i])), magnitude + abs(all_y[i])
    x, y, residual = np.empty(count), np.empty(count), np.empty(2 * count)
    widenings = 0
    while True:
        size, above = count, count * (1 - quantile)
        for i in range(size):
            x[i], y[i] = all_x[i], all_y[i]
        level = _level(x, y, size, above, slope, residual)
        # No residual, and so no intercept either, moves by more than reach * radius.
        size, over, over_x, _ = _drop_settled(x, y, size, level, 2 * reach * radius, residual)
        above, wanted = above - over, score - over_x
        low, high = slope - radius, slope + radius
        level = _level(x, y, size, above, low, residual)
        low_x, low_y = _upper_sums(x, y, size, above, level, residual)
        level = _level(x, y, size, above, high, residual)
        high_x, high_y = _upper_sums(x, y, size, above, level, residual)
        if low_x >= wanted >= high_x:
            break
        direction = -1.0 if low_x < wanted else 1.0
        if widenings == _MOST_WIDENINGS:
            return direction * np.inf, np.nan
        slope, radius = slope + direction * _GROWTH * radius, _GROWTH * radius
        widenings += 1

    slope = high
    while low_x > high_x:
        slope = min(max((low_y - high_y) / (low_x - high_x), low), high)
        level = _level(x, y, size, above, slope, residual)
        sum_x, sum_y = _upper_sums(x, y, size, above, level, residual)
        gap = (sum_y - low_y) - slope * (sum_x - low_x)
        if gap <= _TOLERANCE * magnitude or not low < slope < high:
            break
        if sum_x > wanted:
            low, low_x, low_y = slope, sum_x, sum_y
        else:
            high, high_x, high_y = slope, sum_x, sum_y
        margin = 2 * reach * (high - low)
        size, over, over_x, over_y = _drop_settled(x, y, size, level, margin, residual)
        above, wanted = above - over, wanted - over_x
        low_x, low_y = low_x - over_x, low_y - over_y
        high_x, high_y = high_x - over_x, high_y - over_y
    return slope, level
