"""Compiled fits of what each day should bring, by the station's climate and its neighbours."""

import numpy as np
from numpy.typing import NDArray

from stationwise._runtime import kernel, vector_kernel
from stationwise.model.arrays import Bytes, Floats, Int32s
from stationwise.quality._scans import Daily

Packed = NDArray[np.int16]
"""Departures in units of `STEP`, and `MISSING` where there is none."""
STEP, MISSING = 0.02, -(2**15)
YEAR, SEASONS = 365, 24
FEWEST_VALUES = 25
"""Fewer show no climate, and get only the checks that need none."""
LEAST_SCALE = 0.8
"""In C. However little a tropical station varies, a shower can cool it by several degrees."""
# Histograms span 80 C on either side of their centre, which for temperatures is -15 C.
_BIN, _BINS, _CENTRE = 0.25, 640, -15.0
_DECILE, _FEW = 1.2816, 50
# The higher harmonics are held back until there are years enough to tell them from weather.
_RIDGE = np.array([0.0, *([0.5, 60.0, 400.0] * 2)])
# A fit to a neighbour needs so many common days. No neighbour is trusted to be closer than this
# share of the variance, or a second copy of the station would silence all others.
_FEWEST_COMMON, _LEAST_UNEXPLAINED = 45, 0.02


@kernel
def climate(
    values: Daily, place: NDArray[np.uint16], season: Bytes, by_season: Floats, by_day: Floats
) -> tuple[Daily, Daily, Floats]:
    """Each day's normal and scale, and the rows of `Climate.spreads`. Empty for a short record.

    `place` is each day's in the year. The harmonics are given `by_season` and `by_day`.
    """
    counts, edge = _histograms(values, season, _CENTRE)
    sizes, spreads = _sizes(counts), np.empty((5, SEASONS))
    if sizes.sum() < FEWEST_VALUES:
        return values[:0], values[:0], spreads
    cycle = _smooth_cycle(_quantiles(counts, edge, 0.5), sizes, by_season, by_day)
    normal, scale = np.empty_like(values), np.empty_like(values)
    for day in range(len(values)):
        normal[day] = cycle[place[day]]
        scale[day] = values[day] - normal[day]
    counts, edge = _histograms(scale, season, 0.0)
    counts = _pooled(counts)
    low, middle = _quantiles(counts, edge, 0.1), _quantiles(counts, edge, 0.5)
    high, sizes = _quantiles(counts, edge, 0.9), _sizes(counts)
    both = np.empty(SEASONS, np.float32)
    for one in range(SEASONS):
        down, up = (middle[one] - low[one]) / _DECILE, (high[one] - middle[one]) / _DECILE
        # A long spell of errors would widen one side far beyond any real skew.
        below, above = max(min(down, 2.5 * up), LEAST_SCALE), max(min(up, 2.5 * down), LEAST_SCALE)
        start = int((middle[one] - edge) / _BIN)
        spreads[0, one], spreads[1, one], both[one] = below, above, (below + above) / 2
        spreads[2, one] = edge + _reach(counts[:, one], start, max(0.75 * below, 2), -1)
        spreads[3, one] = edge + _reach(counts[:, one], start, max(0.75 * above, 2), 1)
        spreads[4, one] = 1 + _FEW / sizes[one]
    for day in range(len(values)):
        scale[day] = both[season[day]]
    return normal, scale, spreads


@kernel
def seasonal_scale(residuals: Daily, season: Bytes) -> Daily:
    """For each day, a robust standard deviation of the residuals of its ten weeks of the year."""
    scale = np.empty_like(residuals)
    for day in range(len(scale)):
        scale[day] = 4 * residuals[day]  # Stretched, for finer bins.
    counts, edge = _histograms(scale, season, 0.0)
    counts = _pooled(counts)
    low, high = _quantiles(counts, edge, 0.16), _quantiles(counts, edge, 0.84)
    for day in range(len(scale)):
        scale[day] = max((high[season[day]] - low[season[day]]) / 8, 0.1)
    return scale


@kernel
def _histograms(values: Daily, season: Bytes, centre: float) -> tuple[Int32s, float]:
    """A column of counts for each season, over the bins in use, and where the first bin starts."""
    counts = np.zeros((_BINS, SEASONS), np.int32)
    first, last = _BINS, -1
    for day in range(len(values)):
        place = (values[day] - centre) * (1 / _BIN) + _BINS // 2
        if place >= 0 and place < _BINS:
            row = np.uint32(place)
            counts[row, season[day]] += 1
            first, last = min(first, int(row)), max(last, int(row))
    return counts[first : last + 1], centre + (first - _BINS // 2) * _BIN


@kernel
def _sizes(counts: Int32s) -> Int32s:
    sizes = np.zeros(SEASONS, np.int32)
    for row in range(len(counts)):
        for one in range(SEASONS):
            sizes[one] += counts[row, one]
    return sizes


@kernel
def _pooled(counts: Int32s) -> Int32s:
    """For each season, the histogram of the ten weeks around it; of all days, if those are few."""
    pooled = np.empty_like(counts)
    for row in range(len(counts)):
        for one in range(SEASONS):
            total = 0
            for near in range(-2, 3):
                total += counts[row, (one + near) % SEASONS]
            pooled[row, one] = total
    for one, size in enumerate(_sizes(pooled)):
        if size < FEWEST_VALUES:
            for row in range(len(counts)):
                pooled[row, one] = counts[row].sum()
    return pooled


@kernel
def _quantiles(counts: Int32s, edge: float, share: float) -> Floats:
    """One quantile of each season's histogram, or zero if that is empty."""
    found = np.zeros(SEASONS)
    for one, size in enumerate(_sizes(counts)):
        if size:
            row, lacking = 0, share * size
            while counts[row, one] < lacking:
                row, lacking = row + 1, lacking - counts[row, one]
            found[one] = edge + (row + lacking / counts[row, one]) * _BIN
    return found


@kernel
def _reach(counts: Int32s, start: int, gap: float, direction: int) -> float:
    """How far a histogram goes on from the bin `start`, before it is first empty for `gap`."""
    row = last = start
    while 0 <= row < len(counts) and abs(row - last) * _BIN <= gap:
        last = row if counts[row] else last
        row += direction
    return (last + 0.5) * _BIN


@vector_kernel
def _smooth_cycle(medians: Floats, sizes: Int32s, by_season: Floats, by_day: Floats) -> Daily:
    """Fit harmonics to the seasons' medians, with little weight for any that stands apart."""
    terms = len(_RIDGE)
    moments, weights = np.zeros((terms + 1, terms + 1)), sizes.astype(np.float64)
    for _ in range(4):
        for i in range(terms):
            for j in range(i, terms + 1):
                total = _RIDGE[i] * (i == j)
                for one in range(SEASONS):
                    other = medians[one] if j == terms else by_season[j, one]
                    total += weights[one] * by_season[i, one] * other
                moments[i, j] = moments[j, i] = total
        _eliminate(moments, 0.0)
        for one in range(SEASONS):
            miss = medians[one]
            for i in range(terms):
                miss -= by_season[i, one] * moments[i, terms]
            weights[one] = sizes[one] / (1 + (miss / 4) ** 2)
    cycle = np.zeros(by_day.shape[1])
    for i in range(terms):
        for day in range(len(cycle)):
            cycle[day] += by_day[i, day] * moments[i, terms]
    return cycle.astype(np.float32)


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
                        moments[i, j] = moments[j, i] = sums[other, year : year + 3, i, j].sum()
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
    _eliminate(moments, 1e-3)
    unexplained = max(moments[4, 4], _LEAST_UNEXPLAINED * variance) / (common - 4)
    b0, b1, b2, level = moments[:4, 4].astype(np.float32)
    full, zero = np.float32(unexplained**-2), np.float32(0)
    for day in range(len(estimate)):
        x0, x1, x2 = theirs[day], theirs[day + 1], theirs[day + 2]
        value = level + b0 * (x0 if x0 == x0 else x1) + b1 * x1 + b2 * (x2 if x2 == x2 else x1)
        estimate[day], weight[day] = (value if x1 == x1 else zero), (full if x1 == x1 else zero)
    return True


@kernel
def _eliminate(moments: Floats, ridge: float) -> None:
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
