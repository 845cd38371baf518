"""Choose the subset of the candidates by the BIC, or by the mBIC (section 2.4)."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask
from stationwise.precision.paper import _paths
from stationwise.precision.paper._phrases import phrases_of
from stationwise.precision.paper.baum_welch import Model, Subset, first_guess, fit, seeded_noise

# From section 2.4: if the BIC's choice has more transitions than this, the mBIC decides instead.
MOST_TRANSITIONS = 10


class Choice(NamedTuple):
    """A fitted model with its Viterbi path, scored by one criterion."""

    model: Model
    path: Bytes
    """For each value, a position in the model's subset."""
    criterion: str
    score: float


def free_parameters(states: int) -> int:
    """Eq. 10: D = (R - 1) + R (R - 1), for the initial state and the transitions of R states."""
    return (states - 1) + states * (states - 1)


def bic(log_likelihood: float, states: int, values: int) -> float:
    """Eq. 9: BIC = -2 L + D log N, for N values."""
    return -2 * log_likelihood + free_parameters(states) * math.log(values)


def modified_bic(log_likelihood: float, states: int, values: int, transitions: int) -> float:
    """Eq. 11: mBIC = -2 L + (D + W) log N, for W transitions in the Viterbi path."""
    return bic(log_likelihood, states, values) + transitions * math.log(values)


def select(symbols: Int32s, emission: Floats, allowed: Mask, seed: int) -> Choice:
    """Section 2.4: the subset with the least BIC or, if its path flickers, the least mBIC.

    Some candidate must be able to emit every symbol. `allowed` marks the pairs of candidates
    between which a direct transition is possible.
    """
    histogram = np.bincount(symbols, minlength=len(emission))
    useful, noise = _undominated(emission[histogram > 0], allowed), seeded_noise(len(allowed), seed)
    alone = {state: _likelihood_ceiling(histogram, emission[:, [state]]) for state in useful}
    state = max(alone, key=alone.__getitem__)
    single = Model((state,), np.ones(1), np.ones((1, 1)), alone[state])
    by_bic, by_mbic = _scored(single, np.zeros(len(symbols), dtype=np.uint8))

    phrases = None
    for size in range(2, len(useful) + 1):
        for subset in combinations(useful, size):
            # No mBIC is below its BIC, so a BIC above the best mBIC cannot win by either criterion.
            needed = (bic(0, size, len(symbols)) - by_mbic.score) / 2
            ceiling = _likelihood_ceiling(histogram, emission[:, subset])
            if ceiling <= needed or not _connected(subset, allowed):
                continue
            phrases = phrases or phrases_of(symbols, emission[:, useful] > 0)
            model = fit(phrases, emission, first_guess(subset, noise, allowed), needed)
            if model.log_likelihood > needed:
                plain, modified = _scored(model, viterbi(symbols, emission, model))
                by_bic = plain if plain.score < by_bic.score else by_bic
                by_mbic = modified if modified.score < by_mbic.score else by_mbic
    return by_mbic if _transitions(by_bic.path) > MOST_TRANSITIONS else by_bic


def viterbi(symbols: Int32s, emission: Floats, model: Model) -> Bytes:
    """The model's most likely path, as positions in its subset (section 2)."""
    tables = model.initial, model.transitions, emission.take(model.subset, axis=1)
    with np.errstate(divide="ignore"):
        return _paths.viterbi(symbols, *(np.log(table, order="C") for table in tables))


def _scored(model: Model, path: Bytes) -> tuple[Choice, Choice]:
    measures = model.log_likelihood, len(model.subset), len(path)
    return (
        Choice(model, path, "BIC", bic(*measures)),
        Choice(model, path, "mBIC", modified_bic(*measures, _transitions(path))),
    )


def _transitions(path: Bytes) -> int:
    return int(np.count_nonzero(path[1:] != path[:-1]))


def _likelihood_ceiling(histogram: Integers, emission: Floats) -> float:
    """No model beats one that is always in the best state. For one state, this is exact."""
    best = emission[histogram > 0].max(axis=1)
    return float((histogram[histogram > 0] * np.log(best)).sum()) if best.all() else -np.inf


def _connected(subset: Subset, allowed: Mask) -> bool:
    """Whether each state can reach the others. If not, one part fits as well by itself."""
    return bool(np.linalg.matrix_power(allowed[np.ix_(subset, subset)], len(subset)).all())


def _undominated(observed: Floats, allowed: Mask) -> Subset:
    """The candidates for which no other can stand in, explaining every observed symbol as well.

    In a record of whole degrees F, for instance, 1F beats 0.1C on every single value.
    """
    neighbours = allowed & ~np.eye(len(allowed), dtype=bool)
    as_likely = (observed[:, :, None] >= observed[:, None, :]).all(axis=0)
    replaces = as_likely & (allowed[:, None, :] >= neighbours[None, :, :]).all(axis=2)
    # Of two that can replace each other, the first stays.
    replaces &= ~replaces.T | ~np.tri(len(allowed), dtype=bool)
    return tuple(np.flatnonzero(~replaces.any(axis=0)).tolist())
