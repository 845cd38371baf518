"""Compiled regressions of a record on its neighbours, and on its own days around."""

import numpy as np
from numpy.typing import NDArray

from stationwise._runtime import inlined, kernel, vector_kernel
from stationwise.model.arrays import Floats
from stationwise.quality._scans import Daily

Packed = NDArray[np.int16]
"""Departures in units of `STEP`, and `MISSING` where there is none."""
STEP, MISSING = 0.02, -(2**15)
YEAR = 365
# A fit to a neighbour needs so many common days. No neighbour is trusted to be closer than this
# share of the variance, or a second copy of the station would silence all others.
_FEWEST_COMMON, _LEAST_UNEXPLAINED = 45, 0.02


@kernel
def consensus(own: Daily, packed: Packed, limit: float, width: float) -> Daily:
    """The five rows of a `Consensus`, from the neighbours' departures.

    Those have one more day at either end. The work goes year by year, to stay in the cache.
    """
    sums = np.zeros((len(packed), (len(own) + YEAR - 1) // YEAR + 2, 5, 5))
    theirs = np.empty(YEAR + 2, np.float32)
    for other in range(len(packed)):
        for start in range(0, len(own), YEAR):
            if _unpack(packed[other, start : start + YEAR + 2], theirs):
                _moments(own[start : start + YEAR], theirs, limit, sums[other, start // YEAR + 1])
    found = np.full((5, len(own)), np.nan, np.float32)
    estimates = np.empty((len(packed), YEAR), np.float32)
    weights, moments = np.empty_like(estimates), np.empty((5, 5))
    for year, start in enumerate(range(0, len(own), YEAR)):
        stop, used = start + YEAR, 0
        for other in range(len(packed)):
            if _unpack(packed[other, start : stop + 2], theirs):
                _widen(found[3, start:stop], found[4, start:stop], theirs)
                # The fit is renewed each year, from three, since observers change their hours.
                for i in range(5):
                    for j in range(i + 1):
                        total = sums[other, year, i, j] + sums[other, year + 1, i, j]
                        moments[i, j] = moments[j, i] = total + sums[other, year + 2, i, j]
                used += _estimate(moments, theirs, estimates[used], weights[used])
        if used:
            _average(estimates[:used], weights[:used], width, found[:3, start:stop])
    return found


@vector_kernel
def _unpack(packed: Packed, values: Daily) -> int:
    """Returns how many days have a value."""
    held = 0
    for day in range(len(packed)):
        known = packed[day] != MISSING
        values[day] = np.float32(packed[day]) * np.float32(STEP) if known else np.float32(np.nan)
        held += known
    for day in range(len(packed), len(values)):
        values[day] = np.nan
    return held


@vector_kernel
def _moments(own: Daily, theirs: Daily, limit: float, sums: Floats) -> None:
    """The lower triangle of the regression on a neighbour's day before, same day and day after.

    It passes over days that differ by `limit` throughout.
    """
    rows, zero, gross = np.empty((5, len(own)), np.float32), np.float32(0), np.float32(limit)
    for day in range(len(own)):
        x0, x1, x2, y = theirs[day], theirs[day + 1], theirs[day + 2], own[day]
        total = x0 + x1 + x2 + y
        use = (total == total) & (min(abs(y - x0), abs(y - x1)) < gross)
        rows[0, day], rows[1, day] = (x0 if use else zero), (x1 if use else zero)
        rows[2, day], rows[3, day], rows[4, day] = (x2 if use else zero), use, (y if use else zero)
    for i in range(5):
        for j in range(i + 1):
            product = zero
            for day in range(len(own)):
                product += rows[i, day] * rows[j, day]
            sums[i, j] = product


@vector_kernel
def _widen(lowest: Daily, highest: Daily, theirs: Daily) -> None:
    for lag in range(3):
        values = theirs[lag:]
        for day in range(len(lowest)):
            value, low, high = values[day], lowest[day], highest[day]
            lowest[day] = value if (value < low) | (low != low) else low
            highest[day] = value if (value > high) | (high != high) else high


@vector_kernel
def _estimate(moments: Floats, theirs: Daily, estimate: Daily, weight: Daily) -> bool:
    """One neighbour's estimates and their weights, if it has days enough in common."""
    common, variance = moments[3, 3], moments[4, 4]
    if common < _FEWEST_COMMON or variance == 0:
        return False
    eliminate(moments, 1e-3)
    unexplained = max(moments[4, 4], _LEAST_UNEXPLAINED * variance) / (common - 4)
    b0, b1 = np.float32(moments[0, 4]), np.float32(moments[1, 4])
    b2, level = np.float32(moments[2, 4]), np.float32(moments[3, 4])
    full, zero = np.float32(unexplained**-2), np.float32(0)
    for day in range(len(estimate)):
        x0, x1, x2 = theirs[day], theirs[day + 1], theirs[day + 2]
        value = level + b0 * (x0 if x0 == x0 else x1) + b1 * x1 + b2 * (x2 if x2 == x2 else x1)
        estimate[day], weight[day] = (value if x1 == x1 else zero), (full if x1 == x1 else zero)
    return True


@kernel
def eliminate(moments: Floats, ridge: float) -> None:
    """Gauss-Jordan: the last column becomes the coefficients, over the residual sum of squares."""
    size = len(moments)
    for pivot in range(size - 1):
        ridged = moments[pivot, pivot] + ridge
        for j in range(pivot, size):
            moments[pivot, j] /= ridged
        for i in range(size):
            if i != pivot:
                factor = moments[i, pivot]
                for j in range(pivot, size):
                    moments[i, j] -= factor * moments[pivot, j]


@vector_kernel
def _average(estimates: Daily, weights: Daily, width: float, found: Daily) -> None:
    """Each day's weighted mean of the neighbours' estimates, their scatter, and how many count.

    An estimate loses weight once it is `width` from the mean, as that neighbour may be in error.
    """
    mean = np.zeros(YEAR, np.float32)
    for attempt in range(3):
        sharpness = np.float32(attempt and width**-2)
        sums = np.zeros((4, YEAR), np.float32)
        for other in range(len(estimates)):
            for day in range(YEAR):
                miss = estimates[other, day] - mean[day]
                weight = weights[other, day] / (np.float32(1) + sharpness * miss * miss)
                sums[0, day] += weight
                sums[1, day] += weight * miss
                sums[2, day] += weight * miss * miss
                sums[3, day] += weight * weight
        for day in range(YEAR):
            mean[day] += sums[1, day] / sums[0, day]
    for day in range(found.shape[1]):
        found[0, day], found[1, day] = mean[day], np.sqrt(sums[2, day] / sums[0, day])
        found[2, day] = sums[0, day] * sums[0, day] / sums[3, day]


@vector_kernel
def shift_ratios(own: Daily, expected: Daily) -> Daily:
    """How much better each day fits what was expected the day before (first row), or after."""
    total, held = np.float32(0), 0
    for day in range(len(own)):
        square = (own[day] - expected[day]) ** 2
        total += min(square, np.float32(16)) if square == square else np.float32(0)
        held += square == square
    width = np.float32(max(8 * float(total) / max(held, 1), 1.0))
    ratios = np.empty((2, len(own)), np.float32)
    for day in range(len(own) - 1):
        ratios[0, day + 1] = _ratio(own[day + 1], expected[day + 1], expected[day], width)
        ratios[1, day] = _ratio(own[day], expected[day], expected[day + 1], width)
    ratios[0, 0] = ratios[1, -1] = np.nan
    return ratios


@inlined
def _ratio(value: float, on_its_day: float, on_another: float, width: np.float32) -> float:
    return float((width + (value - on_its_day) ** 2) / (width + (value - on_another) ** 2))


@vector_kernel
def from_days_around(own: Daily, partner: Daily, limit: float) -> tuple[Daily, Daily]:
    """Regress standard scores on those of the days beside, and on the partner's three days.

    Returns the estimates, and the variance that each loses where some of those are absent. Scores
    beyond `limit` count as absent, so that an error casts no doubt on the values around it.
    """
    days = len(own)
    padded, absent = np.zeros((2, days + 2), np.float32), np.ones((2, days + 2), np.float32)
    for row, scores in enumerate((own, partner)):
        for day in range(len(scores)):
            known = abs(scores[day]) < np.float32(limit)
            padded[row, day + 1] = scores[day] if known else np.float32(0)
            absent[row, day + 1] = not known
    # Five predictors, and then the score itself.
    rows, lags, moments = (0, 0, 1, 1, 1, 0), (0, 2, 0, 1, 2, 1), np.empty((6, 6))
    for i in range(6):
        for j in range(i + 1):
            first, second = padded[rows[i], lags[i] :], padded[rows[j], lags[j] :]
            product = np.float32(0)
            for day in range(days):
                product += first[day] * second[day]
            moments[i, j] = moments[j, i] = product
    # The ridge keeps a short record from fitting its noise.
    eliminate(moments, 30.0)
    foretold, lost = np.zeros(days, np.float32), np.zeros(days, np.float32)
    for i in range(5):
        slope = np.float32(moments[i, 5])
        column, gaps = padded[rows[i], lags[i] :], absent[rows[i], lags[i] :]
        for day in range(days):
            foretold[day] += slope * column[day]
            lost[day] += slope * slope * gaps[day]
    return foretold, lost
