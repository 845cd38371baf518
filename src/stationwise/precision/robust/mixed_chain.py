"""The Markov chain in which mixtures compete with the single protocols of a fit."""

import math
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from stationwise.model.arrays import Floats, Int32s, Integers, Mask, Singles
from stationwise.precision.robust import _chain, _emissions
from stationwise.precision.robust.cues import NO_CUE, distinct_pairs
from stationwise.precision.robust.fit import Fit, change_penalty
from stationwise.precision.robust.mixtures import Mixture, candidates_for
from stationwise.precision.robust.states import as_scores

# The prior weight of a mixture that was found, against the archive's own step.
MIXTURE_WEIGHT = 0.1
# With a cue, a mixture fits a single protocol as well as that protocol does. This cost for each
# value, in log-likelihood, confines it to where the protocols do interleave.
CUE_HANDICAP = 0.005


class Runs(NamedTuple):
    """A path through a series' values, as runs of one state."""

    states: Integers
    bounds: Integers
    """The first value of each run, and then the number of values."""

    @classmethod
    def of(cls, states: Integers, ends: Int32s, steps: Int32s) -> Self:
        """The runs that end at the steps `ends`, but for those with none of the series' `steps`."""
        stops = steps.searchsorted(ends, side="right")
        filled = stops > np.append(0, stops[:-1])
        return cls(states[filled], np.append(0, stops[filled]))

    def marking(self, state: int) -> Mask:
        """Marks the values of one state."""
        marks = np.zeros(self.bounds[-1], bool)
        for run in np.flatnonzero(self.states == state):
            marks[self.bounds[run] : self.bounds[run + 1]] = True
        return marks


class MixedChain:
    """A chain whose columns are the `single` states of a fit, and then the `mixtures`.

    `steps` and `rows` are the places of the series' values in the fit's chain and tables.
    """

    def __init__(self, fit: Fit, steps: Int32s, rows: Int32s, mixtures: list[Mixture]) -> None:
        self.fit, self.steps, self.rows, self.mixtures = fit, steps, rows, mixtures
        followed = [mixture.protocols[mixture.followed] for mixture in mixtures]
        plain = candidates_for(fit.states).state[np.concatenate(followed)]
        self.single = np.array(sorted({*fit.active.tolist(), *plain.tolist()}))
        self.kinds = [
            *(frozenset([number]) for number in fit.states.protocol[self.single].tolist()),
            *(frozenset(numbers.tolist()) for numbers in followed),
        ]
        """The protocols of each column, as positions in the catalogue."""
        entering = [MIXTURE_WEIGHT * fit.states.prior[0]] * len(mixtures)
        self.prior = np.append(fit.states.prior[self.single], entering).astype(np.float32)

        # Values share a symbol only if they are also in the same classes.
        symbols, everywhere = fit.symbols.take(steps), np.arange(len(steps))
        for cue in dict.fromkeys(mixture.cue for mixture in mixtures):
            symbols, first, _ = distinct_pairs(symbols, cue.classify(everywhere))
        self.examples: Integers = first
        """A value that has each symbol, from symbol 1 on."""
        self.symbols = np.full(len(fit.symbols), _chain.NO_EVIDENCE, np.int32)
        self.symbols[steps] = symbols
        original = fit.symbols[steps[first]]
        self.emissions = np.ones((len(first) + 1, len(self.prior)), np.float32)
        self.emissions[1:, : len(self.single)] = fit.emissions(self.single)[original]
        for column, mixture in enumerate(mixtures, len(self.single)):
            self.emissions[1:, column] = _emitted(mixture, rows, first, original)
        self.runs = self._likeliest_runs()

    def _likeliest_runs(self) -> Runs:
        entry = as_scores(self.prior) | np.arange(len(self.prior), dtype=np.int32)
        scores = as_scores(self.emissions)
        winner, began = _chain.viterbi(self.symbols, self.fit.hazard, scores, entry, 0.0)
        ends = _chain.trace_back(self.symbols, winner, began, scores, entry, 0.0)[0][::-1]
        return Runs.of(winner[ends].astype(np.int64), ends, self.steps)

    def stretches(self) -> list[Mask]:
        """Marks the values of each mixture."""
        return [self.runs.marking(column) for column in range(len(self.single), len(self.prior))]

    def posterior(self) -> Singles:
        """The probability of each column at each step."""
        eras = len(list(groupby(self.kinds[column] for column in self.runs.states)))
        hazard = self.fit.hazard * np.float32(math.exp(-change_penalty(eras - 1)))
        return _chain.forward_backward((self.symbols, self.emissions), None, hazard, self.prior)


def _emitted(mixture: Mixture, rows: Int32s, where: Integers, symbols: Int32s) -> Floats:
    """A mixture's likelihood of the values at `where`. Repeats count as in `_emissions.emit`."""
    terms = mixture.terms(rows, where)
    possible = terms[:, mixture.followed].any(axis=1)
    repeated = np.where(possible, 1, _emissions.REPEATED_OFF_LATTICE)
    fresh = np.maximum(terms.sum(axis=1), _emissions.LEAST_RATE)
    fresh *= math.exp(-CUE_HANDICAP * (mixture.cue is not NO_CUE))
    return np.select([symbols == _chain.NO_EVIDENCE, symbols % 2 == 1], [1, repeated], fresh)
