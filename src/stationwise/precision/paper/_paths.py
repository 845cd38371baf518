"""The state sequence of one fitted model: Viterbi's path and the posterior."""

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers

_TINY = float(np.finfo(np.float64).tiny)


@kernel
def viterbi(
    symbols: Int32s, log_initial: Floats, log_transitions: Floats, log_emission: Floats
) -> Bytes:
    """The most likely sequence of states (Forney 1973)."""
    length, states = len(symbols), len(log_initial)
    origins = np.empty((length, states), dtype=np.uint8)
    best, following = log_initial + log_emission[symbols[0]], np.empty(states)
    for t in range(1, length):
        for j in range(states):
            origin, top = 0, best[0] + log_transitions[0, j]
            for i in range(1, states):
                score = best[i] + log_transitions[i, j]
                if score > top:
                    origin, top = i, score
            origins[t, j], following[j] = origin, top + log_emission[symbols[t], j]
        for j in range(states):
            best[j] = following[j]

    path, state = np.empty(length, dtype=np.uint8), np.argmax(best)
    for t in range(length - 1, -1, -1):
        path[t] = state
        state = origins[t, state]
    return path


@kernel
def posterior(symbols: Int32s, initial: Floats, transitions: Floats, emission: Floats) -> Floats:
    """The probability of each state at each value, given them all (Durbin et al. 1998)."""
    length, states = len(symbols), len(initial)
    chances = np.empty((length, states))
    for t in range(length):
        total = 0.0
        for j in range(states):
            reached = 0.0 if t else initial[j]
            for i in range(states if t else 0):
                reached += chances[t - 1, i] * transitions[i, j]
            chances[t, j] = reached * emission[symbols[t], j]
            total += chances[t, j]
        for j in range(states):
            chances[t, j] /= total

    # Smoothing the forward probabilities avoids the backward ones, which can overflow.
    ratios = np.empty(states)
    for t in range(length - 2, -1, -1):
        for j in range(states):
            reached = 0.0
            for i in range(states):
                reached += chances[t, i] * transitions[i, j]
            ratios[j] = chances[t + 1, j] / max(reached, _TINY)
        for i in range(states):
            support = 0.0
            for j in range(states):
                support += transitions[i, j] * ratios[j]
            chances[t, i] *= support
    return chances


@kernel
def change_intervals(path: Bytes, chances: Floats, changes: Integers, tail: float) -> Integers:
    """The earliest and latest start of each new era.

    These are the first value at which the new state's probability exceeds `tail`, and the first at
    which the old state's no longer does.
    """
    intervals = np.empty((len(changes), 2), dtype=np.intp)
    for number in range(len(changes)):
        earliest = latest = changes[number]
        old, new = path[earliest - 1], path[earliest]
        while earliest > 1 and path[earliest - 2] == old and chances[earliest - 1, new] > tail:
            earliest -= 1
        while latest + 1 < len(path) and path[latest + 1] == new and chances[latest, old] > tail:
            latest += 1
        intervals[number, 0], intervals[number, 1] = earliest, latest
    return intervals
