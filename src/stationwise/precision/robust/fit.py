"""Fit one series: the states that it needs, its density, digit preferences and error rates."""

import math
from functools import cached_property
from itertools import groupby

import numpy as np

from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask, Singles
from stationwise.precision.density import smoothed_density
from stationwise.precision.posterior import DIGITS
from stationwise.precision.robust import _chain, _emissions
from stationwise.precision.robust.states import States, Tables, as_scores

# While states are being selected, a change costs this much less log-likelihood than it should, so
# that the states of doubtful spells remain for the forward-backward pass to judge.
CHANGE_DISCOUNT = 3.0
# A state remains if its log-likelihood on some run is this close to the best: odds of 1 to 150.
RIVAL_MARGIN = 5.0
# A limit on the time that a record can take whose path does not settle.
MOST_REFITS = 3
# Chi-square at 0.1%, with 7 degrees of freedom.
UNEVEN_DIGITS = 24.3
# In a long record any unevenness is significant, so it must also add this much chi-square for each
# value. Real observers who avoid 0 and 5 add 0.01 or more.
UNEVENNESS_PER_VALUE = 0.005
# As with the paper's mBIC (section 2.4), changes cost more in a record that has over ten: each
# further one adds 1 to the cost of all, in log-likelihood. This keeps a pattern that recurs every
# winter from becoming eras. The limit lets a well-supported change through in any record.
USUAL_CHANGES, GREATEST_PENALTY = 10, 25


def change_penalty(changes: int) -> int:
    """What each change costs in a record with so many, in log-likelihood, beyond its hazard."""
    return min(max(0, changes - USUAL_CHANGES), GREATEST_PENALTY)


class Fit:
    """Viterbi training that drops the states which cannot matter.

    The first pass tries every template under a flat prior. Later passes use what was learned.
    """

    def __init__(self, states: States, tables: Tables, symbols: Int32s, hazard: Singles) -> None:
        self.states, self.tables, self.symbols, self.hazard = states, tables, symbols, hazard
        self.active: Integers = np.arange(len(states.prior))
        self.preference = states.template.copy()
        self.off_lattice_rate = np.full(len(states.prior), _emissions.OFF_LATTICE_RATE)
        self.change_penalty = 0

        tally, plausible = self._find_path(tables.scores)
        history = self._history()
        self.change_penalty = change_penalty(len(history) - 1)
        self.density = np.ones(tally.shape[1])
        if tables.consecutive:
            self.density = smoothed_density(tally.sum(axis=0, dtype=float), states.coarsest)
        if tally[states.mimicked].any():
            tally[states.mimic] += tally[states.mimicked].sum(axis=0, dtype=np.int32)
            plausible |= states.mimic
        self._learn(tally, plausible, unevenness=0)

        for _ in range(MOST_REFITS if self._may_move() else 0):
            tally, plausible = self._find_path(as_scores(self.emissions(self.active)))
            self._learn(tally, plausible, UNEVENNESS_PER_VALUE)
            before, history = history, self._history()
            if before == history and set(self.run_states) <= set(self.active):
                break

    @cached_property
    def deviation(self) -> float:
        """The standard deviation of `density`, in counts. Each cell adds a variance of 1/12."""
        counts = np.arange(len(self.density), dtype=float)
        moment, total = self.density * counts, float(self.density.sum())
        mean = float(moment.sum()) / total
        return math.sqrt(float(moment.dot(counts)) / total - mean**2 + 1 / 12)

    def emissions(self, chosen: Integers) -> Singles:
        """The likelihood of each symbol (rows) in the `chosen` states (columns)."""
        learned = self.preference[chosen], self.off_lattice_rate[chosen]
        return _emissions.emit(*self.evidence(chosen), *learned)

    def evidence(self, chosen: Integers) -> tuple[Floats, Floats, Bytes]:
        """The preimages' widths weighed by the density, the density, and the readings' digits."""
        protocols = self.states.protocol[chosen]
        if self.tables.consecutive:
            widths = _emissions.weigh_preimages(self.tables.preimages, protocols, self.density)
        else:
            widths = self.tables.preimages[protocols, _emissions.WIDTH]
        return widths, self.density, self.tables.digits[protocols]

    def _history(self) -> list[int]:
        """The protocols that the path goes through."""
        return [protocol for protocol, _ in groupby(self.states.protocol[self.run_states].tolist())]

    def _may_move(self) -> bool:
        """Whether what was learned could change the path."""
        active, template = self.active, self.states.template
        if len(self.run_states) > 1:
            return True
        return len(active) > 1 and bool((self.preference[active] != template[active]).any())

    def _find_path(self, scores: Int32s) -> tuple[Int32s, Mask]:
        """Run Viterbi. For each active state: its values in each row, and if it is plausible."""
        entry = self.states.entry[self.active] | np.arange(len(self.active), dtype=np.int32)
        discount = CHANGE_DISCOUNT - self.change_penalty
        winner, began = _chain.viterbi(self.symbols, self.hazard, scores, entry, discount)
        ends, tally, plausible = _chain.trace_back(
            self.symbols, winner, began, scores, entry, RIVAL_MARGIN
        )
        self.run_ends = ends[::-1].copy()
        self.run_states = self.active[winner[self.run_ends]]
        return tally[:, 2::2], plausible

    def _learn(self, tally: Int32s, plausible: Mask, unevenness: float) -> None:
        """Keep the plausible states, and fit their digit preferences and off-lattice rates."""
        states = self.states
        for mimic in (plausible & states.mimic[self.active]).nonzero()[0]:
            plausible[mimic] = _is_uneven(tally[mimic], self.tables.digits[0, 0], unevenness)
            if states.mimic[self.run_states].any():
                # If the mimic is dropped, its values go back to 0.1F.
                plausible |= states.mimicked[self.active]
        self.active = active = self.active[plausible]
        self.tally, group = np.ascontiguousarray(tally[plausible]), states.group[active]
        preference, rates = _emissions.learn(
            self.tally, *self.evidence(active), group, states.template[active]
        )
        learner, member = np.nonzero(group[:, None] == states.group)
        self.preference[member], self.off_lattice_rate[member] = preference[learner], rates[learner]


def _is_uneven(tally: Int32s, digit: Bytes, unevenness: float) -> bool:
    """Whether the tenths of C other than 0 and 5 are uneven, which readings in 0.1F never are."""
    others = np.bincount(digit, tally, DIGITS).reshape(2, -1)[:, 1:]
    threshold = UNEVEN_DIGITS + unevenness * tally.sum()
    return bool(others.size * others.var() > threshold * others.mean())
