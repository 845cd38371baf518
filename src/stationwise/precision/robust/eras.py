"""From the posterior to eras: label each value, drop doubtful spells, date the changes."""

import numpy as np

from stationwise._runtime import inlined, kernel
from stationwise.model.arrays import Bytes, Int32s, Mask, Singles
from stationwise.precision.result import CERTAIN, Era, State

# A short spell that could also belong to a neighbouring era is reported only if its probability
# reaches this somewhere. Otherwise a spell at even odds would split a real era in three.
CONVINCING_SPELL = 0.9
# The interval of a change holds this much of its posterior, as in the paper's section 3.
COVERAGE = 0.95
# A probability this small is lost when it is stored in one byte.
NEGLIGIBLE = 5e-4
# The median date of a change mislabels the fewest values. Any date between these quantiles does
# nearly as well, so the likeliest of them is taken.
CENTRAL = 0.45, 0.55


def label_eras(
    posterior: Singles, steps: Int32s, own_state: Bytes, states: tuple[State, ...], labels: Bytes
) -> list[Era]:
    """Fill `labels` (state, rival and confidence, by values), and return the eras.

    `steps` are the series' rows of `posterior`, and `own_state` its state in each column.
    """
    protocol_of = np.array([state.protocol for state in states], np.uint8)
    protocol, state = protocol_of[own_state], labels[0]
    starts = _label_values(posterior, steps, protocol, own_state, labels)
    bounds = _without_doubtful_spells([*starts.tolist(), len(steps)], protocol_of, labels)
    followed = protocol_of[state[bounds[:-1]]].tolist()
    intervals = [(0, 0)]
    for era in range(1, len(followed)):
        after, crossing, before = bounds[era - 1 : era + 2]
        is_old, is_new = protocol == followed[era - 1], protocol == followed[era]
        dates = date_change(posterior, steps[after:before], is_old, is_new, crossing - after)
        start, earliest, latest = (after + position for position in dates)
        if start < crossing:
            _overrule(labels, slice(start, crossing), state[crossing])
        elif start > crossing:
            _overrule(labels, slice(crossing, start), state[crossing - 1])
        bounds[era] = start
        intervals.append((earliest, latest))
    return [Era(p, bounds[i], bounds[i + 1], *intervals[i]) for i, p in enumerate(followed)]


def _without_doubtful_spells(bounds: list[int], protocol_of: Bytes, labels: Bytes) -> list[int]:
    """The bounds of the eras, after doubtful ones have joined their neighbours."""
    state, rival, confidence = labels
    era = 1
    while era < len(bounds) - 2:
        spell = slice(bounds[era], bounds[era + 1])
        peak = spell.start + int(confidence[spell].argmax())
        neighbours = state[[spell.start - 1, spell.stop]]
        before, after = protocol_of[neighbours] == protocol_of[rival[peak]]
        if confidence[peak] < CONVINCING_SPELL * CERTAIN and (before or after):
            _overrule(labels, spell, rival[peak])
            del bounds[era + (not before) : era + 1 + bool(after)]
        else:
            era += 1
    return bounds


def _overrule(labels: Bytes, values: slice, by: Bytes) -> None:
    """Give values to the state `by`, which is their next likeliest."""
    state, rival, confidence = labels
    rival[values], state[values] = state[values], by
    confidence[values] = CERTAIN - confidence[values]


@inlined
def _protocol_chance(
    posterior: Singles, t: np.uint32, protocol: Bytes, column: int
) -> tuple[float, int]:
    """The probability of a column's protocol at step `t`, and that protocol's likeliest column."""
    chance, own, greatest = 0.0, protocol[column], posterior[t, column]
    for k in range(len(protocol)):
        if protocol[k] == own:
            chance += posterior[t, k]
            if posterior[t, k] > greatest:
                column, greatest = k, posterior[t, k]
    return chance, column


@kernel
def _label_values(
    posterior: Singles, steps: Int32s, protocol: Bytes, own_state: Bytes, labels: Bytes
) -> Int32s:
    """Fill `labels` with each value's state, rival and confidence. Returns where each era starts.

    `protocol` and `own_state` say what each column of `posterior` means for this series.
    """
    starts = np.empty(len(steps), np.int32)
    top = eras = 0
    current = -1
    for i in range(len(steps)):
        t = np.uint32(steps[i])
        rival, confidence = top, CERTAIN
        if posterior[t, top] < 1 - NEGLIGIBLE:
            chance, top = _protocol_chance(posterior, t, protocol, top)
            # A protocol that has the majority cannot be beaten.
            for k in range(len(protocol) if chance <= 0.5 else 0):
                other, column = _protocol_chance(posterior, t, protocol, k)
                if (other, posterior[t, column]) > (chance, posterior[t, top]):
                    chance, top = other, column
            rival, confidence = top, int(chance * CERTAIN + 0.5)
            strongest = -1.0
            for k in range(len(protocol) if confidence < CERTAIN else 0):
                if protocol[k] != protocol[top] and posterior[t, k] > strongest:
                    rival, strongest = k, posterior[t, k]
        labels[0, i], labels[1, i], labels[2, i] = own_state[top], own_state[rival], confidence
        if protocol[top] != current:
            starts[eras], current = i, protocol[top]
            eras += 1
    return starts[:eras]


@kernel
def date_change(
    posterior: Singles, steps: Int32s, is_old: Mask, is_new: Mask, start: int
) -> tuple[int, int, int]:
    """The first value of an era, and the shortest interval that holds 95% of its posterior.

    `steps` are those of the values in the two eras. The probability of the new protocol, against
    the old, crosses a half near the value `start`. Forced to rise steadily, it gives the chance
    that the change has `arrived` by each value.
    """
    arrived = np.empty(len(steps))
    low = high = start
    for direction in (1, -1):
        i, level = start, 0.0 if direction > 0 else 1.0
        while 0 <= i < len(steps) and (1 - level if direction > 0 else level) > NEGLIGIBLE:
            old = new = 1e-30
            for k in range(len(is_new)):
                old += posterior[steps[i], k] * is_old[k]
                new += posterior[steps[i], k] * is_new[k]
            chance = new / (old + new)
            arrived[i] = level = max(level, chance) if direction > 0 else min(level, chance)
            low, high = min(low, i), max(high, i)
            i += direction
    floor, whole = arrived[low], arrived[high] - arrived[low]
    earliest, latest, held, left = low + 1, high, whole, low
    first, peak = start, 0.0
    for i in range(low + 1, high + 1):
        while left + 1 < i and arrived[i] - arrived[left + 1] >= COVERAGE * whole:
            left += 1
        mass, saving = arrived[i] - arrived[left], latest - earliest - (i - left - 1)
        if mass >= COVERAGE * whole and (saving > 0 or (saving == 0 and mass > held)):
            earliest, latest, held = left + 1, i, mass
        lower, upper, rise = arrived[i - 1] - floor, arrived[i] - floor, arrived[i] - arrived[i - 1]
        if upper >= CENTRAL[0] * whole >= 0 and lower <= CENTRAL[1] * whole and rise > peak:
            first, peak = i, rise
    return first, min(earliest, first), max(latest, first)
