"""From the posterior to eras: label each value, drop doubtful spells, date the changes."""

import numpy as np

from stationwise.model.arrays import Bytes, Int32s, Singles
from stationwise.precision.result import CERTAIN, Era, State
from stationwise.precision.robust import _changes

# A short spell that could also belong to a neighbouring era is reported only if its probability
# reaches this somewhere. Otherwise a spell at even odds would split a real era in three.
CONVINCING_SPELL = 0.9


def label_eras(
    posterior: Singles, steps: Int32s, own_state: Bytes, states: tuple[State, ...], labels: Bytes
) -> list[Era]:
    """Fill `labels` (state, rival and confidence, by values), and return the eras.

    `steps` are the series' rows of `posterior`, and `own_state` its state in each column.
    """
    protocol_of = np.array([state.protocol for state in states], np.uint8)
    protocol, state = protocol_of[own_state], labels[0]
    starts = _changes.label_values(posterior, steps, protocol, own_state, labels)
    bounds = _without_doubtful_spells([*starts.tolist(), len(steps)], protocol_of, labels)
    followed = protocol_of[state[bounds[:-1]]].tolist()
    intervals = [(0, 0)]
    for era in range(1, len(followed)):
        after, crossing, before = bounds[era - 1 : era + 2]
        is_old, is_new = protocol == followed[era - 1], protocol == followed[era]
        dates = _changes.date_change(
            posterior, steps[after:before], is_old, is_new, crossing - after
        )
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
    """Give values to the state `by`, which is next in probability."""
    state, rival, confidence = labels
    rival[values], state[values] = state[values], by
    confidence[values] = CERTAIN - confidence[values]
