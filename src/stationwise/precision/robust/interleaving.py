"""Find the eras in which protocols interleave, and give each of their values its own protocol."""

import math
from itertools import groupby

import numpy as np

from stationwise._runtime import vector_kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask, Singles
from stationwise.model.series import Series
from stationwise.precision.result import DecodedSeries
from stationwise.precision.robust import _chain, _emissions
from stationwise.precision.robust.attribution import attribute
from stationwise.precision.robust.cues import cues_of
from stationwise.precision.robust.fit import USUAL_CHANGES, Fit, change_penalty
from stationwise.precision.robust.mixtures import Mixer, Mixture, candidates_for
from stationwise.precision.robust.states import as_scores

# A mixture must beat the single protocols by this log-likelihood, and by so much for each value,
# since in a long record the smallest error in the density is significant.
LEAST_GAIN, GAIN_PER_VALUE = 5.0, 0.0005
# A state's values are searched if it has so many, and if another protocol promises this gain.
FEWEST_VALUES, PROMISING = 60, 6.0
# They are also searched if so many, and such a share, are off its lattice.
FEWEST_STRAYS, MANY_STRAYS = 10, 0.005
# Or if a digit has this weight: the first where there are several sources or values a day.
HEAVY_DIGIT, RULING_DIGIT = 1.5, 4.0
# A digit with this weight takes three readings in four. So odd an observer is no simpler than a
# mixture, which then need only fit better.
SOLE_DIGIT = 7.5
# The prior weight of a mixture that was found, against the archive's own step.
MIXTURE_WEIGHT = 0.1
# With a cue, a mixture fits a single protocol as well as that protocol does. This cost for each
# value, in log-likelihood, confines it to where the protocols do interleave.
CUE_HANDICAP = 0.005
MOST_MIXTURES, MOST_REFITS = 8, 2
DAY = np.timedelta64(1, "D")


def decode_interleaved(
    series: Series, fit: Fit, steps: Int32s, rows: Int32s
) -> DecodedSeries | None:
    """The decoding with mixed eras, or None if single protocols explain the series as well.

    `steps` and `rows` are the places of the series' values in the fit's chain and tables.
    """
    suspects = _suspects(series, fit)
    restless = fit.change_penalty > 0
    if not suspects and not restless:
        return None
    search = _Search(series, fit, steps, rows)
    seeds = [search.path == state for state in suspects]
    mixtures = search.mixtures_of([np.ones(len(series), bool)] * restless + seeds)
    for _ in range(MOST_REFITS):
        if mixtures:
            mixtures = search.mixtures_of(search.chain(mixtures).stretches())
    if not mixtures:
        return None
    chain = search.chain(mixtures)
    return attribute(series, fit, steps, rows, chain.single, mixtures, chain.posterior())


def _suspects(series: Series, fit: Fit) -> list[int]:
    """The states whose values may be a mixture. This is all that an ordinary record pays for."""
    tables, active = fit.tables, fit.active
    widths = tables.preimages[:, _emissions.WIDTH]
    digit = _screen(
        fit.tally, active, fit.states.protocol, fit.preference, np.ascontiguousarray(widths),
        np.ascontiguousarray(tables.digits), fit.density, candidates_for(fit.states).foreign,
    )  # fmt: skip
    if digit.max() <= HEAVY_DIGIT:
        return []
    return list(active[digit > (HEAVY_DIGIT if _has_several_feeds(series) else RULING_DIGIT)])


def _has_several_feeds(series: Series) -> bool:
    if series.time[-1] - series.time[0] < (len(series) - 1) * DAY:
        return True
    source = series.source
    if source is None:
        return False
    return bool(np.count_nonzero(source[1:] != source[:-1]) > USUAL_CHANGES)


@vector_kernel
def _screen(
    tally: Int32s, active: Integers, protocol: Integers, preference: Floats, widths: Floats,
    digits: Bytes, density: Floats, foreign: Mask,
) -> Floats:  # fmt: skip
    """The weight of each active state's favourite digit, or zero if the state has few values.

    It is infinite if the state has many strays, or if a score test favours a `foreign` protocol.
    """
    heaviest, scale = np.zeros(len(active)), np.zeros(len(density))
    for k in range(len(active)):
        own, weights = protocol[active[k]], preference[active[k]]
        size, strays, plain, preferred = 0, 0, 1e-9, 1e-9
        for row in range(len(scale)):
            size += tally[k, row]
            strays += tally[k, row] * (widths[own, row] == 0)
        if size < FEWEST_VALUES:
            continue
        for row in range(len(scale)):
            weight = (weights[digits[own, 0, row]] + weights[digits[own, 1, row]]) / 2
            scale[row] = widths[own, row] * weight
            plain += widths[own, row] * density[row]
            preferred += scale[row] * density[row]
        for row in range(len(scale)):
            scale[row] = 1 / (scale[row] * plain / preferred + _emissions.OFF_LATTICE_RATE)
        promising = strays >= max(FEWEST_STRAYS, MANY_STRAYS * size)
        for other in range(len(widths)):
            slope, curvature = 0.0, 1e-9
            for row in range(len(scale) if foreign[own, other] else 0):
                excess = widths[other, row] * scale[row] - 1
                slope += tally[k, row] * excess
                curvature += tally[k, row] * excess * excess
            promising |= slope * abs(slope) / curvature / 2 > PROMISING + GAIN_PER_VALUE * size
        for weight in weights:
            heaviest[k] = max(heaviest[k], np.inf if promising else weight)
    return heaviest


class _Chain:
    """A Markov chain over the `single` states of a fit, followed by mixtures."""

    def __init__(self, search: "_Search", mixtures: list[Mixture]) -> None:
        fit, self.steps, self.hazard = search.fit, search.steps, search.fit.hazard
        plain = candidates_for(fit.states).state
        members = (plain[mixture.protocols[mixture.followed]] for mixture in mixtures)
        self.single = np.unique(np.concatenate([fit.active, *members]))
        self.kinds = [
            *fit.states.protocol[self.single].tolist(),
            *(frozenset(mixture.protocols[mixture.followed].tolist()) for mixture in mixtures),
        ]
        prior = [
            *fit.states.prior[self.single],
            *[MIXTURE_WEIGHT * fit.states.prior[0]] * len(mixtures),
        ]
        self.prior = np.array(prior, np.float32)

        # Values share a symbol only if they are also in the same classes.
        symbols = fit.symbols[self.steps]
        keys = symbols.astype(np.int64)
        for classes in {each.cue.name: each.cue.classes for each in mixtures}.values():
            keys = keys << 8 | classes
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        self.symbols = np.full(len(self.hazard), _chain.NO_EVIDENCE, np.int32)
        self.symbols[self.steps] = inverse + 1
        self.emissions = np.ones((len(first) + 1, len(self.prior)), np.float32)
        self.emissions[1:] = np.column_stack(
            [
                fit.emissions(self.single)[symbols[first]],
                *(_emitted(mixture, search.rows, first, symbols[first]) for mixture in mixtures),
            ]
        )

    def path(self) -> Integers:
        """The likeliest column at each value."""
        entry = as_scores(self.prior) | np.arange(len(self.prior), dtype=np.int32)
        scores = as_scores(self.emissions)
        winner, began = _chain.viterbi(self.symbols, self.hazard, scores, entry, 0.0)
        ends = _chain.trace_back(self.symbols, winner, began, scores, entry, 0.0)[0][::-1]
        return winner[ends[ends.searchsorted(self.steps)]].astype(np.int64)

    def stretches(self) -> list[Mask]:
        """Marks the values of each mixture."""
        path = self.path()
        return [path == column for column in range(len(self.single), len(self.prior))]

    def posterior(self) -> Singles:
        """The probability of each column at each step."""
        path = self.path()
        runs = path[np.flatnonzero(np.diff(path, prepend=-1))]
        eras = len(list(groupby(self.kinds[column] for column in runs)))
        hazard = self.hazard * np.float32(math.exp(-change_penalty(eras - 1)))
        silent = np.full_like(self.symbols, _chain.NO_EVIDENCE), self.emissions
        return _chain.forward_backward((self.symbols, self.emissions), silent, hazard, self.prior)


def _emitted(mixture: Mixture, rows: Int32s, where: Integers, symbols: Int32s) -> Floats:
    """A mixture's likelihood of the values at `where`. Repeats count as in `_emissions.emit`."""
    terms = mixture.terms(rows, where)
    possible = terms[:, mixture.followed].any(axis=1)
    repeated = np.where(possible, 1, _emissions.REPEATED_OFF_LATTICE)
    fresh = np.maximum(terms.sum(axis=1), _emissions.LEAST_RATE)
    fresh *= math.exp(-CUE_HANDICAP * bool(mixture.cue.name))
    return np.select([symbols == _chain.NO_EVIDENCE, symbols % 2 == 1], [1, repeated], fresh)


class _Search:
    """Mixtures for parts of one series, judged against the path of single protocols."""

    def __init__(self, series: Series, fit: Fit, steps: Int32s, rows: Int32s) -> None:
        self.fit, self.steps, self.rows = fit, steps, rows
        self.mixer = Mixer(fit, rows, cues_of(series))
        symbols, run = fit.symbols[steps], fit.run_ends.searchsorted(steps)
        self.counted = (symbols != _chain.NO_EVIDENCE) & (symbols % 2 == 0)
        self.path = fit.run_states[run]
        taken, column = np.unique(fit.run_states, return_inverse=True)
        self.to_beat = np.log(fit.emissions(taken))[symbols, column[run]] * self.counted
        changes = np.flatnonzero(np.diff(run)) + 1
        self.changes, self.cost = changes, -np.log(fit.hazard[steps[changes]])

    def mixtures_of(self, parts: list[Mask]) -> list[Mixture]:
        """A mixture for each part that has a convincing one."""
        found = []
        for part in parts:
            where = np.flatnonzero(part & self.counted)
            mixture = self.mixer.best(where) if len(where) >= FEWEST_VALUES else None
            if mixture and self._convinces(mixture, part, where):
                found.append(mixture)
        return sorted(found, key=lambda mixture: -mixture.sizes.sum())[:MOST_MIXTURES]

    def _convinces(self, mixture: Mixture, part: Mask, where: Integers) -> bool:
        """Whether the mixture beats the path, which pays for its changes and its states."""
        taken, prior = np.unique(self.path[where]), self.fit.states.prior
        to_beat = self.to_beat[where].sum(dtype=float) + np.log(prior[taken] / prior[0]).sum()
        to_beat -= self.cost @ (part[self.changes] & part[self.changes - 1])
        if (self.fit.preference[taken].max(axis=1) > SOLE_DIGIT).all():
            return bool(mixture.likelihood > to_beat)
        return bool(mixture.score > to_beat + LEAST_GAIN + GAIN_PER_VALUE * len(where))

    def chain(self, mixtures: list[Mixture]) -> _Chain:
        """The chain in which the `mixtures` compete with the single protocols."""
        return _Chain(self, mixtures)
