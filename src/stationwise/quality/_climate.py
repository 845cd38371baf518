"""The compiled fit of a climate, from histograms of each half month."""

import numpy as np
from numpy.typing import NDArray

from stationwise._runtime import kernel, vector_kernel
from stationwise.model.arrays import Bytes, Floats, Int32s
from stationwise.quality._regressions import eliminate
from stationwise.quality._scans import Daily

SEASONS = 24
FEWEST_VALUES = 25
"""Fewer show no climate, and get only the checks that need none."""
LEAST_SCALE = 0.8
"""In C. However little a tropical station varies, a shower can cool it by several degrees."""
# Histograms span 80 C on either side of their centre, which for temperatures is -15 C.
_BIN, _BINS, _CENTRE = 0.25, 640, -15.0
_DECILE, _FEW = 1.2816, 50
# The higher harmonics are held back until there are years enough to tell them from weather.
_RIDGE = np.array([0.0, *([0.5, 60.0, 400.0] * 2)])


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
        eliminate(moments, 0.0)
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
