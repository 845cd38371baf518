"""Compiled passes over a record's days, which find the few that the checks must look at."""

import numpy as np
from numpy.typing import NDArray

from stationwise._runtime import inlined, kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers

Daily = NDArray[np.float32]
"""A number for each day of a record, and NaN where there is none."""

SECONDS_PER_DAY = 86_400
# A copy is found by a window of values. Only every few are indexed, which still finds any copy
# of _WINDOW + _STRIDE - 1 days.
_WINDOW, _STRIDE, _FEWEST_CHANGES = 10, 5, 2
# Dry spells with a shower or two recur by chance.
_CHANGES_OF_A_COPY = 4
_HASH = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _day(second: int) -> int:
    # Unlike a division of integers, this vectorises.
    return int(np.floor((second + 0.5) * (1 / SECONDS_PER_DAY)))


@kernel
def steps_of_days(seconds: Integers) -> tuple[int, int]:
    """How many times fall on the same day as the time before, and how many on the next."""
    same = following = 0
    for i in range(len(seconds) - 1):
        step = _day(seconds[i + 1]) - _day(seconds[i])
        same += step == 0
        following += step == 1
    return same, following


@kernel
def by_day(
    seconds: Integers, counts: Int32s, factor: float, shift: float, first: int, days: int
) -> Daily:
    """Convert the counts, and lay them out on so many days from the `first`."""
    values = np.full(days, np.nan, np.float32)
    for i in range(len(seconds)):
        values[np.uint32(_day(seconds[i]) - first)] = counts[i] * factor + shift
    return values


@kernel
def outside(values: Daily, least: float, most: float) -> Integers:
    """The days whose values lie beyond these limits."""
    marked, low, high = np.empty(len(values), np.bool_), np.float32(least), np.float32(most)
    for day in range(len(values)):
        marked[day] = (values[day] < low) | (values[day] > high)
    return _marked_days(marked)


@kernel
def rarity(anomalies: Daily, season: Bytes, spreads: Floats) -> Floats:
    """The two rows of `Climate.rarity`."""
    found = np.empty((2, len(anomalies)))
    for i in range(len(anomalies)):
        found[0, i], found[1, i] = _rarity(anomalies[i], season[i], spreads)
    return found


@kernel
def rare_days(
    values: Daily, normal: Daily, season: Bytes, spreads: Floats, least: float, gap: float
) -> Integers:
    """The days whose `rarity` reaches at `least` so many scales, and the `gap`."""
    marked, nearest = np.empty(len(values), np.bool_), np.float32(least * spreads[:2].min())
    for day in range(len(values)):
        marked[day] = abs(values[day] - normal[day]) >= nearest
    days, size = _marked_days(marked), 0
    for day in days:
        anomaly = values[day] - normal[day]
        scales, beyond = _rarity(anomaly, season[day], spreads)
        days[size] = day
        # A short record may show a skew by chance, so the other side's scale counts a little.
        both = spreads[:2, season[day]].mean()
        size += scales >= least and beyond >= gap and abs(anomaly) >= (least - 1) * both
    return days[:size]


@inlined
def _rarity(anomaly: float, season: int, spreads: Floats) -> tuple[float, float]:
    below, above, lowest, highest, caution = spreads[:, season]
    beyond = max(anomaly - highest, lowest - anomaly)
    return max(anomaly / above, -anomaly / below), beyond / caution


@kernel
def _marked_days(marked: NDArray[np.bool_]) -> Integers:
    size = 0
    for day in range(len(marked)):
        size += marked[day]
    days, found, day = np.empty(size, np.int64), 0, 0
    while found < size:
        days[found] = day
        found, day = found + marked[day], day + 1
    return days


@kernel
def spells(score: Daily, least: float) -> Integers:
    """The starts and stops of the stretches whose scores add up to `least` or more.

    A stretch ends at its peak, once the sum has fallen from there by `least` or to zero.
    """
    found = [(0, 0)]  # This first row gives the list its type.
    day = 0
    while day < len(score):
        if not score[np.uint32(day)] > 0:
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
def streaks(values: Daily, shortest: int, passed_over: float) -> Integers:
    """The start, stop and size of each run of equal values, other than those `passed_over`.

    A gap of a few days ends none.
    """
    found = [(0, 0, 0)]  # This first row gives the list its type.
    start, last, size, previous = 0, 0, 0, np.float32(np.nan)
    for day in range(len(values)):
        value = values[day]
        if np.isnan(value):
            continue
        # Without branches, since whether a value repeats cannot be foreseen.
        goes_on = (value == previous) & (day - last <= 3) & (value != passed_over)
        if size * (1 - goes_on) >= shortest:
            found.append((start, last + 1, size))
        start, size = day + (start - day) * goes_on, size * goes_on + 1
        last, previous = day, value
    if size >= shortest:
        found.append((start, last + 1, size))
    return np.array(found, np.int64)[1:]


@kernel
def chance_of_repeat(values: Daily, start: int, stop: int, passed_over: float) -> float:
    """The share of days that equal the day before, in the months or the year around a run."""
    chance = 0.0
    for reach in (45, 365):
        repeats = pairs = 1
        for side in (values[max(start - reach, 0) : start], values[stop : stop + reach]):
            for day in range(len(side) - 1):
                repeats += (side[day] == side[day + 1]) & (side[day] != passed_over)
                pairs += not np.isnan(side[day] - side[day + 1])
        chance = max(chance, repeats / pairs)
    return chance


@kernel
def copies(values: Daily, shortest: int) -> Integers:
    """Stretches that recur later: the start of the first, that of the second, and their length."""
    found = [(0, 0, 0)]  # This first row gives the list its type.
    bits = values.view(np.uint32)
    width = max(int(np.log2(len(values) + 1)) + 2, 4)
    latest, leaving = np.zeros(1 << width, np.uint32), np.uint64(1)
    for _ in range(_WINDOW):
        leaving *= _HASH
    # The slots come first, since a loop without branches runs several times faster.
    slots, key, changes = np.zeros(len(values), np.uint32), np.uint64(0), 0
    for day in range(min(_WINDOW, len(values))):
        key = key * _HASH + np.uint64(bits[day])
        changes += day > 0 and abs(values[day] - values[day - 1]) > 0
    for old in range(len(values) - _WINDOW):
        new = old + _WINDOW
        key = key * _HASH + (np.uint64(bits[new]) - leaving * np.uint64(bits[old]))
        changes += abs(values[new] - values[new - 1]) > 0
        changes -= abs(values[old + 1] - values[old]) > 0
        slots[old + 1] = ((key * _HASH) >> np.uint64(64 - width)) * (changes >= _FEWEST_CHANGES)
    done = 0
    for indexed in range(0, len(values) - _WINDOW + 1, _STRIDE):
        for start in range(indexed, indexed + _STRIDE):
            earlier = latest[slots[np.uint32(start)]]
            if (earlier > 0) & (bits[earlier] == bits[np.uint32(start)]) & (start >= done):
                first, length = _recurrence(values, int(earlier), start)
                if min(length, start - earlier) >= shortest:
                    found.append((first, first + start - earlier, length))
                    done = first + start - earlier + length
        latest[slots[indexed]], latest[0] = indexed, 0
    return np.array(found, np.int64)[1:]


@kernel
def _recurrence(values: Daily, earlier: int, later: int) -> tuple[int, int]:
    """The start and length of the varied stretch around one day that recurs around another."""
    before = _agreement(values, earlier - 1, later - 1, -1)
    length, changes = before + _agreement(values, earlier, later, 1), 0
    for day in range(later - before + 1, later - before + length):
        changes += abs(values[day] - values[day - 1]) > 0
    return earlier - before, length * (changes >= _CHANGES_OF_A_COPY)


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
def slipped_spells(
    values: Daily,
    mean: Daily,
    scale: Daily,
    slip: tuple[float, float],
    persistence: float,
    least: float,
) -> Integers:
    """The `spells` that lie nearer their mean once a `slip` is undone, and `gain` half as much."""
    score, factor, shift = np.empty_like(values), np.float32(slip[0]), np.float32(slip[1])
    crowding = np.float32(np.log(slip[0]) - 0.5)
    for day in range(len(values)):
        kept, mended = values[day] - mean[day], values[day] * factor + shift - mean[day]
        variance = scale[day] * scale[day]
        gained = min(kept * kept, np.float32(36) * variance) - mended * mended
        score[day] = gained / (variance + variance) + crowding
    found, size = spells(score, least), 0
    for start, stop in found:
        found[size, 0], found[size, 1] = start, stop
        size += gain(values, mean, scale, slip, persistence, start, stop) >= least / 2
    return found[:size]


@kernel
def gain(
    values: Daily,
    mean: Daily,
    scale: Daily,
    slip: tuple[float, float],
    persistence: float,
    start: int,
    stop: int,
) -> float:
    """The log-likelihood that a spell gains if it is multiplied and shifted as `slip` says.

    The standard scores follow an autoregression with Student's t noise, so a spell that begins
    and ends with a jump gains more than a heat wave of the same size.
    """
    total = 0.0
    old = new = (values[start - 1] - mean[start - 1]) / scale[start - 1] if start else np.nan
    for day in range(start, min(stop + 1, len(values))):
        factor, shift = slip if day < stop else (1.0, 0.0)
        kept = (values[day] - mean[day]) / scale[day]
        mended = (values[day] * factor + shift - mean[day]) / scale[day]
        if not np.isnan(kept):
            total += _surprise(kept, old, persistence) - _surprise(mended, new, persistence)
            # A slip that crowds values together makes each of them likelier.
            total += np.log(factor)
        old, new = kept, mended
    return total


@inlined
def _surprise(score: float, previous: float, persistence: float) -> float:
    square = score**2
    if not np.isnan(previous):
        square = (score - persistence * previous) ** 2 / (1 - persistence**2)
    return float(4.5 * np.log1p(square / 8))


@kernel
def odds_against_dry(sample: Daily, group: Bytes, values: Daily) -> Daily:
    """For each day with a value, minus the log of the share of zeros in its group's `sample`."""
    dry, held = np.ones(256, np.int32), np.ones(256, np.int32)
    for day in range(len(sample)):
        dry[group[day]] += sample[day] == 0
        held[group[day]] += not np.isnan(sample[day])
    by_group, odds = np.log(held / dry), np.empty_like(values)
    for day in range(len(values)):
        odds[day] = by_group[group[day]] * (not np.isnan(values[day]))
    return odds
