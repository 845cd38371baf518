"""The loops over all of a record's days."""

import numpy as np

from stationwise._runtime import inlined, kernel, vector_kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers
from stationwise.quality.record import Daily

BIN, BINS = 0.25, 640
"""Histograms span 80 C on either side of their centre."""
YEAR = 365
# A copy is found by a window of values. Only every few are indexed, which still finds any copy
# of _WINDOW + _STRIDE - 1 days.
_WINDOW, _STRIDE, _FEWEST_CHANGES = 10, 5, 2
# Dry spells with a shower or two recur by chance.
_CHANGES_OF_A_COPY = 5
_HASH = np.uint64(0x9E3779B97F4A7C15)
# A fit to a neighbour needs so many common days. No neighbour is trusted to be closer than this
# share of the variance, or a second copy of the station would silence all others.
_FEWEST_COMMON, _LEAST_UNEXPLAINED = 45, 0.02


@kernel
def histograms(values: Daily, group: Bytes, groups: int, centre: float) -> Int32s:
    """Count the values of each group of days in `BINS` bins around `centre`."""
    counts = np.zeros((groups, BINS), np.int32)
    for day in range(len(values)):
        place = (values[day] - centre) * (1 / BIN) + BINS // 2
        if 0 <= place < BINS:
            counts[group[day], int(place)] += 1
    return counts


@kernel
def quantiles(counts: Int32s, shares: Floats) -> Floats:
    """Rising quantiles of each histogram, from its centre. NaN if it is empty."""
    found = np.full((len(shares), len(counts)), np.nan)
    for group in range(len(counts)):
        total, below, share = counts[group].sum(), 0, 0
        for place in range(BINS):
            count = counts[group, place]
            while count and share < len(shares) and below + count >= shares[share] * total:
                within = (shares[share] * total - below) / count
                found[share, group] = (place + within - BINS // 2) * BIN
                share += 1
            below += count
    return found


@kernel
def reaches(counts: Int32s, start: Floats, gap: Floats, direction: int) -> Floats:
    """How far each histogram goes on from `start`, before it is first empty for `gap`."""
    found = start.copy()
    for group in range(len(counts)):
        place = last = int(start[group] / BIN + BINS // 2)
        while 0 <= place < BINS and abs(place - last) * BIN <= gap[group]:
            if counts[group, place]:
                last = place
            place += direction
        found[group] = (last + 0.5 - BINS // 2) * BIN
    return found


@kernel
def spells(score: Daily, least: float) -> Integers:
    """The starts and stops of the stretches whose scores add up to `least` or more.

    A stretch ends at its peak, once the sum has fallen from there by `least` or to zero.
    """
    found = [(0, 0)]  # This first row gives the list its type.
    day = 0
    while day < len(score):
        if not score[day] > 0:
            day += 1
            continue
        start, stop, total, peak = day, day, 0.0, 0.0
        while day < len(score) and total >= max(0.0, peak - least):
            if not np.isnan(score[day]):
                total += score[day]
            day += 1
            if total > peak:
                stop, peak = day, total
        if peak >= least:
            found.append((start, stop))
        day = stop
    return np.array(found, np.int64)[1:]


@kernel
def streaks(values: Daily, shortest: int) -> Integers:
    """The start, stop and size of each run of equal values. A gap of a few days ends none."""
    found = [(0, 0, 0)]  # This first row gives the list its type.
    start, last, size = 0, 0, 0
    for day in range(len(values) + 1):
        if day < len(values) and np.isnan(values[day]):
            continue
        if day == len(values) or values[day] != values[last] or day - last > 3:
            if size >= shortest:
                found.append((start, last + 1, size))
            start, size = day, 0
        last, size = day, size + 1
    return np.array(found, np.int64)[1:]


@kernel
def copies(values: Daily, shortest: int) -> Integers:
    """Stretches that recur later: the start of the first, that of the second, and their length."""
    found = [(0, 0, 0)]  # This first row gives the list its type.
    bits = values.view(np.uint32)
    width = max(int(np.log2(len(values) + 1)) + 2, 4)
    latest = np.full(1 << width, -1, np.int32)
    leaving = np.uint64(1)
    for _ in range(_WINDOW):
        leaving *= _HASH
    key, changes, done = np.uint64(0), 0, 0
    for day in range(len(values)):
        key = key * _HASH + np.uint64(bits[day])
        changes += day > 0 and abs(values[day] - values[day - 1]) > 0
        if day < _WINDOW:
            continue
        start = day - _WINDOW + 1
        key -= leaving * np.uint64(bits[start - 1])
        changes -= abs(values[start] - values[start - 1]) > 0
        if changes < _FEWEST_CHANGES:
            continue
        slot = (key * _HASH) >> np.uint64(64 - width)
        earlier = latest[slot]
        if earlier >= 0 and bits[earlier] == bits[start] and start >= done:
            before = _agreement(values, earlier - 1, start - 1, -1)
            length = before + _agreement(values, earlier, start, 1)
            copy = values[start - before : start - before + length]
            if min(length, start - earlier) >= shortest and _changes(copy) >= _CHANGES_OF_A_COPY:
                found.append((earlier - before, start - before, length))
                done = start - before + length
        if start % _STRIDE == 0:
            latest[slot] = start
    return np.array(found, np.int64)[1:]


@inlined
def _changes(values: Daily) -> int:
    count = 0
    for day in range(1, len(values)):
        count += abs(values[day] - values[day - 1]) > 0
    return count


@inlined
def _agreement(values: Daily, first: int, second: int, step: int) -> int:
    """For how many days two stretches agree, passing over short gaps in either."""
    agreed = tried = 0
    while first >= 0 and second < len(values) and tried - agreed <= _WINDOW:
        tried += 1
        if values[first] == values[second]:
            agreed = tried
        elif not np.isnan(values[first] - values[second]):
            break
        first, second = first + step, second + step
    return agreed


@kernel
def share_on(values: Daily, spacing: float, step: float) -> float:
    """The share of the values that are multiples of `spacing`, once those are rounded to `step`."""
    on = held = 0
    for value in values:
        held += not np.isnan(value)
        on += abs(value - spacing * np.rint(value / spacing)) <= 0.51 * step
    return on / max(held, 1)


@kernel
def gain(before: Daily, after: Daily, bounds: Integers, persistence: float, each: float) -> Floats:
    """For each stretch, the log-likelihood that standard scores gain if `after` replaces `before`.

    The scores follow an autoregression with Student's t noise, so that a spell which begins and
    ends with a jump gains more than a heat wave of the same size. `each` value adds to it.
    """
    gains = np.zeros(len(bounds))
    for spell, (start, stop) in enumerate(bounds):
        old = new = before[start - 1] if start else np.nan
        for day in range(start, min(stop + 1, len(before))):
            mended = after[day] if day < stop else before[day]
            if not np.isnan(before[day]):
                gains[spell] += _surprise(before[day], old, persistence)
                gains[spell] -= _surprise(mended, new, persistence) - each * (day < stop)
            old, new = before[day], mended
    return gains


@inlined
def _surprise(score: float, previous: float, persistence: float) -> float:
    square = score**2
    if not np.isnan(previous):
        square = (score - persistence * previous) ** 2 / (1 - persistence**2)
    return float(4.5 * np.log1p(square / 8))


@vector_kernel
def estimate_from(own: Daily, other: Daily, limit: float, estimate: Daily, weight: Daily) -> None:
    """Regress a record on one neighbour's day before, same day and day after.

    `other` has one more day at either end. The fit is renewed each year, from three years, since
    it changes with the observers' hours. It passes over days that differ by `limit` throughout.
    """
    years = (len(own) + YEAR - 1) // YEAR
    sums = np.zeros((years + 2, 5, 5))
    rows = np.empty((5, YEAR), np.float32)
    for year in range(years):
        start = year * YEAR
        size = min(YEAR, len(own) - start)
        mine, theirs = own[start : start + size], other[start : start + size + 2]
        for day in range(size):
            x0, x1, x2, y = theirs[day], theirs[day + 1], theirs[day + 2], mine[day]
            total = x0 + x1 + x2 + y
            use = (total == total) & (min(abs(y - x0), abs(y - x1)) < limit)
            rows[0, day], rows[1, day] = (x0 if use else 0), (x1 if use else 0)
            rows[2, day], rows[3, day], rows[4, day] = (x2 if use else 0), use, (y if use else 0)
        for i in range(5):
            for j in range(i + 1):
                product = np.float32(0)
                for day in range(size):
                    product += rows[i, day] * rows[j, day]
                sums[year + 1, i, j] = sums[year + 1, j, i] = product
    for year in range(years):
        moments = sums[year] + sums[year + 1] + sums[year + 2]
        common, variance = moments[3, 3], moments[4, 4]
        if common < _FEWEST_COMMON or variance == 0:
            continue
        _eliminate(moments)
        unexplained = max(moments[4, 4], _LEAST_UNEXPLAINED * variance) / (common - 4)
        b0, b1, b2, level = moments[:4, 4].astype(np.float32)
        start = year * YEAR
        theirs, guess = other[start : start + YEAR + 2], estimate[start : start + YEAR]
        trust, full = weight[start : start + YEAR], np.float32(unexplained**-2)
        for day in range(len(guess)):
            x0, x1, x2 = theirs[day], theirs[day + 1], theirs[day + 2]
            value = level + b0 * (x0 if x0 == x0 else x1) + b1 * x1 + b2 * (x2 if x2 == x2 else x1)
            guess[day], trust[day] = (value if x1 == x1 else 0), (full if x1 == x1 else 0)


@inlined
def _eliminate(moments: Floats) -> None:
    """Gauss-Jordan: the last column becomes the coefficients, over the residual sum of squares."""
    for pivot in range(4):
        ridged = moments[pivot, pivot] + 1e-3
        for j in range(5):
            moments[pivot, j] /= ridged
        for i in range(5):
            if i != pivot:
                factor = moments[i, pivot]
                for j in range(5):
                    moments[i, j] -= factor * moments[pivot, j]


@vector_kernel
def consensus(estimates: Daily, weights: Daily, width: float) -> tuple[Daily, Daily, Daily]:
    """Each day's weighted mean of the neighbours' estimates, their scatter, and how many count.

    An estimate loses weight once it is `width` from the mean, as that neighbour may be in error.
    """
    days = estimates.shape[1]
    mean, tiny = np.zeros(days, np.float32), np.float32(1e-12)
    for attempt in range(3):
        sharpness = np.float32(attempt and width**-2)
        total, first, second, squares = np.zeros((4, days), np.float32)
        for other in range(len(estimates)):
            guess, trust = estimates[other], weights[other]
            for day in range(days):
                miss = guess[day] - mean[day]
                weight = trust[day] / (np.float32(1) + sharpness * miss * miss)
                total[day] += weight
                first[day] += weight * miss
                second[day] += weight * miss * miss
                squares[day] += weight * weight
        mean += first / (total + tiny)
    return mean, np.sqrt(second / total), total * total / squares
