"""Fit a mixture of protocols to values: which protocols, in what shares, and told apart by what."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask
from stationwise.precision.catalogue import EXOTIC, can_give_anything, catalogue
from stationwise.precision.density import smoothed_density
from stationwise.precision.preimage import PAGE, paged_preimages
from stationwise.precision.robust import _emissions
from stationwise.precision.robust.cues import NO_CUE, Cue, distinct_pairs
from stationwise.precision.robust.fit import Fit
from stationwise.precision.robust.states import States

# The archive's own step is in every mixture, where it also stands for the off-lattice values.
OWN_STEP = 0
MOST_COMPONENTS = 5
# A protocol must add this much log-likelihood, besides its prior and the cost of its shares.
COMPONENT_COST = 5.0
# A protocol rules a class of at least so many values if it has this share of them.
FEWEST_RULED, RULING_SHARE = 10, 0.9
# Values that no other protocol gives are no strays if they have this share of a class.
GATHERED_SHARE = 0.25
# The histogram itself may fit better than a mixture by this log-likelihood for each value. Beyond
# that, the values lie on a lattice that is not in the catalogue.
GREATEST_MISFIT = 0.15
# Each class starts from this many values in the shares of the whole, so that no share is zero.
PRIOR_VALUES = 1.0
# Expectation maximisation stops when a round adds less log-likelihood than this.
MOST_ROUNDS, SETTLED = 100, 0.1
# The shares at which a newcomer is tried.
TRIAL_SHARES = (0.02, 0.2, 0.7)


class Candidates(NamedTuple):
    """What the protocols of a catalogue can be to each other in a mixture."""

    state: Integers
    """Each protocol's state without digit preference."""
    step: Floats
    cost: Floats
    """In log-likelihood; infinite for those that are never mixed."""
    kin: Mask
    """Pairs whose mixture looks like a digit preference of the finer one."""
    foreign: Mask
    """For each protocol (rows), the others that may be mixed with it and are not its kin."""


@lru_cache(maxsize=256)
def candidates_for(states: States) -> Candidates:
    """Means and exotic protocols are left out, since they would fit stray values by chance."""
    grid, protocols = states.grid, states.protocols
    state = states.protocol.searchsorted(range(len(protocols)))
    weight = states.prior[state] / states.prior[OWN_STEP]
    usual = catalogue(states.variable, grid)
    mixable = [not p.mean and usual.get(p, 1) > EXOTIC for p in protocols]
    step = np.array([p.step_in(grid.unit) for p in protocols])
    fine = np.array([can_give_anything(p, grid) for p in protocols])
    unit = np.array([p.unit.name for p in protocols])
    gives = np.array([paged_preimages(p, grid, -PAGE, PAGE).likelihood > 0 for p in protocols])
    within = ~(gives[:, None] & ~gives).any(axis=2) & ~fine
    kin = ((unit[:, None] == unit) & (step[:, None] != step)) | (fine[:, None] & fine)
    cost = np.where(mixable, COMPONENT_COST - np.log(weight), np.inf)
    kin |= within | within.T
    return Candidates(state, step, cost, kin, ~kin & mixable)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Protocols that interleave. The archive's own step comes first, even if only for strays."""

    protocols: Integers
    """Positions in the catalogue."""
    cue: Cue
    shares: Floats
    """Classes by protocols."""
    sizes: Floats
    """How many values each class had."""
    emission: Floats
    """Protocols by rows of the span."""
    preference: Floats
    likelihood: float
    score: float
    """The log-likelihood, less the cost of the protocols and their shares."""

    @cached_property
    def overall(self) -> Floats:
        """Each protocol's share of all the values."""
        return self.sizes @ self.shares / float(self.sizes.sum())

    @cached_property
    def ruling(self) -> Mask:
        """Marks the protocols that have a class to themselves."""
        ruled = (self.shares >= RULING_SHARE) & (self.sizes[:, None] >= FEWEST_RULED)
        return np.asarray(ruled.any(axis=0) & (self.cue is not NO_CUE))

    @cached_property
    def followed(self) -> Mask:
        """Marks the protocols, but not the archive's step where it stands only for strays."""
        own = self.shares[:, OWN_STEP]
        gathered = (own >= GATHERED_SHARE) & (own * self.sizes >= FEWEST_RULED)
        needed = self.overall[OWN_STEP] > _emissions.GREATEST_RATE or gathered.any()
        return np.asarray((self.protocols != OWN_STEP) | needed)

    def terms(self, rows: Int32s, where: Integers) -> Floats:
        """The mixture equation of the manual: π(class) e(v), for values by protocols."""
        return np.asarray(self.shares[self.cue.classify(where)] * self.emission.T[rows[where]])


class Tally(NamedTuple):
    """How many values each pair of a class and a row has."""

    cue: Cue
    classes: Bytes
    rows: Int32s
    number: Floats
    sizes: Floats
    """How many values each class has."""


class Mixer:
    """Fits mixtures to chosen values of one series."""

    def __init__(self, fit: Fit, rows: Int32s, cues: list[Cue]) -> None:
        self.rows, self.cues, self.candidates = rows, cues, candidates_for(fit.states)
        self.widths, self.density, self.digits = fit.evidence(self.candidates.state)
        self.coarsest = fit.states.coarsest
        self.plain = fit.states.template[self.candidates.state]

    def best(self, where: Integers) -> Mixture | None:
        """The best mixture for the values at `where`, unless one protocol does as well."""
        rows = self.rows.take(where)
        whole = _tally(NO_CUE, NO_CUE.classify(where), rows)
        mixture, tally = self._grown(whole), whole
        if len(mixture.protocols) == 1:
            return None
        for cue in self.cues:
            classes = cue.classify(where)
            if classes.min() < classes.max():
                divided = _tally(cue, classes, rows)
                cued = self._fit(mixture.protocols, divided)
                if cued.score > mixture.score:
                    mixture, tally = cued, divided
        if self._is_preference(mixture):
            return None
        while mixture.followed.sum() > 1 and (smaller := self._pruned(mixture, tally)):
            mixture = smaller
        if mixture.followed.sum() < 2:
            return None
        mixture = self._with_preference(mixture, tally)
        misfit = self._ceiling(whole) - mixture.likelihood
        return mixture if misfit <= GREATEST_MISFIT * len(where) else None

    def _is_preference(self, mixture: Mixture) -> bool:
        """Whether all the protocols are kin, and no cue sets any apart."""
        followed = mixture.protocols[mixture.followed]
        kin = all(self.candidates.kin[pair] for pair in combinations(followed.tolist(), 2))
        return kin and not mixture.ruling.any()

    def _ceiling(self, tally: Tally) -> float:
        """The log-likelihood of the values under their own histogram, less what chance adds."""
        histogram = np.bincount(tally.rows, tally.number, len(self.density)).astype(float)
        smooth, seen = smoothed_density(histogram, self.coarsest), histogram > 0
        return float(histogram[seen] @ np.log(histogram[seen] / smooth[seen]) - seen.sum())

    def _grown(self, tally: Tally) -> Mixture:
        """Add the most promising protocol for as long as that pays."""
        mixture = self._fit(np.array([OWN_STEP]), tally)
        while len(mixture.protocols) < MOST_COMPONENTS:
            cost = self.candidates.cost.copy()
            cost[mixture.protocols] = np.inf
            present = mixture.shares[0] @ mixture.emission
            newcomer = _most_promising(self.widths, present, tally.rows, tally.number, cost)
            if newcomer == OWN_STEP:
                break
            larger = self._fit(np.append(mixture.protocols, newcomer), tally)
            if larger.score <= mixture.score:
                break
            mixture = larger
        return mixture

    def _pruned(self, mixture: Mixture, tally: Tally) -> Mixture | None:
        """The mixture less a protocol that does not pay, or that is another's digit preference."""
        protocols, followed, share = mixture.protocols, mixture.followed, mixture.overall
        for place in range(len(protocols) - 1, 0, -1):
            smaller = self._fit(np.delete(protocols, place), tally)
            if smaller.score >= mixture.score:
                return smaller
        kin = self.candidates.kin[np.ix_(protocols, protocols)] & followed
        np.fill_diagonal(kin, False)
        step = self.candidates.step[protocols]
        for place in np.argsort(-step).tolist():
            finer = kin[place] & (step <= step[place])
            # Where units are mixed anyway, so heavy a preference is a protocol of its own.
            foreign = followed.sum() > kin[place].sum() + 1 and share[place] > share[finer].sum()
            if followed[place] and finer.any() and not (mixture.ruling[place] or foreign):
                idle = place if place != OWN_STEP else finer.argmax()
                return self._fit(np.delete(protocols, idle), tally)
        return None

    def _with_preference(self, mixture: Mixture, tally: Tally) -> Mixture:
        """Learn each protocol's digit preference from its share of the values."""
        chosen = mixture.protocols
        for _ in range(2):
            terms = mixture.shares[tally.classes] * mixture.emission.T[tally.rows]
            split = terms.T * tally.number / terms.sum(axis=1)
            own = np.array([np.bincount(tally.rows, part, len(self.density)) for part in split])
            evidence = self.widths[chosen], self.density, self.digits[chosen]
            own = np.rint(own * mixture.followed[:, None]).astype(np.int32)
            preference, _ = _emissions.learn(own, *evidence, chosen, self.plain[chosen])
            mixture = self._fit(chosen, tally, preference)
        return mixture

    def _fit(self, protocols: Integers, tally: Tally, preference: Floats | None = None) -> Mixture:
        emission = self.widths[protocols]
        if preference is None:
            preference = self.plain[protocols]
        else:
            evidence = emission, self.density, self.digits[protocols]
            emitted = _emissions.emit(*evidence, preference, np.zeros(len(protocols)))
            emission = np.ascontiguousarray(emitted[2::2].T, dtype=float)
        sizes = tally.sizes
        shares, likelihood = _fit_shares(emission, tally.classes, tally.rows, tally.number, sizes)
        # Each share costs half the logarithm of its class's size, as in the BIC.
        cost = (len(protocols) - 1) * np.log1p(sizes).sum() / 2
        score = float(likelihood - cost - self.candidates.cost[protocols[1:]].sum())
        return Mixture(protocols, tally.cue, shares, sizes, emission, preference, likelihood, score)


def _tally(cue: Cue, classes: Bytes, rows: Int32s) -> Tally:
    _, first, number = distinct_pairs(rows, classes)
    sizes = np.bincount(classes[first], number, cue.size).astype(float)
    return Tally(cue, classes[first], rows[first], number, sizes)


@kernel
def _most_promising(
    widths: Floats, present: Floats, rows: Int32s, number: Floats, cost: Floats
) -> int:
    """The protocol that gains most, less its `cost`, on joining a mixture at a trial share.

    `present` is the mixture's likelihood of each row. If no protocol can repay its cost, the answer
    is the archive's own step, which has joined already.
    """
    best, promise, values = OWN_STEP, -np.inf, number.sum()
    for protocol in range(len(cost)):
        if cost[protocol] == np.inf:
            continue
        slope, impossible = -values, 0.0
        for cell, row in enumerate(rows):
            slope += number[cell] * widths[protocol, row] / present[row]
            impossible += number[cell] * (widths[protocol, row] == 0)
        # By Jensen's inequality, a share s gains at most `values * log(1 + s * slope / values)`.
        if values * np.log1p(slope / values) <= cost[protocol]:
            continue
        for share in TRIAL_SHARES:
            gain = impossible * np.log1p(-share) - cost[protocol]
            for cell, row in enumerate(rows):
                if widths[protocol, row]:
                    ratio = widths[protocol, row] / present[row]
                    gain += number[cell] * np.log(1 - share + share * ratio)
            if gain > promise:
                best, promise = protocol, gain
    return best


@kernel
def _fit_shares(
    emission: Floats, classes: Bytes, rows: Int32s, number: Floats, sizes: Floats
) -> tuple[Floats, float]:
    """The shares (classes by protocols) by expectation maximisation, and their log-likelihood."""
    size, protocols, values = len(sizes), len(emission), sizes.sum()
    shares, held = np.full((size, protocols), 1 / protocols), np.zeros((size, protocols))
    totals = sizes + PRIOR_VALUES * (values + protocols) / values
    before = likelihood = -np.inf
    for _ in range(MOST_ROUNDS):
        before, likelihood, held[:] = likelihood, 0.0, 0
        for cell in range(len(rows)):
            own, row, total = classes[cell], np.uint32(rows[cell]), 1e-300
            for k in range(protocols):
                total += shares[own, k] * emission[k, row]
            weight = number[cell] / total
            for k in range(protocols):
                held[own, k] += weight * shares[own, k] * emission[k, row]
            likelihood += number[cell] * np.log(total)
        if likelihood - before < SETTLED:
            break
        # Every protocol counts one value more in the whole, so that none vanishes from the prior.
        for k in range(protocols):
            prior = PRIOR_VALUES * (held[:, k].sum() + 1) / values
            for own in range(size):
                shares[own, k] = (held[own, k] + prior) / totals[own]
    return shares, likelihood
