"""One element's stations, each fitted in turn against its neighbours as they stand."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from stationwise.homogenising.daily import steps
from stationwise.homogenising.daily.moments import Moments
from stationwise.homogenising.daily.neighbours import Neighbours
from stationwise.homogenising.daily.steps import Proposal, Steps, Sums
from stationwise.model.arrays import Floats, Integers, Singles

PERSISTENCE = 2.0
"""The differences of successive months are alike, so this many count as one."""
OUTLYING = 3.0
"""A month's difference beyond so many standard deviations loses weight, as in Huber's estimator."""
_LEAST_NOISE = 1e-6


class Difference(NamedTuple):
    """One station's monthly moments less those of its adjusted neighbours."""

    observed: Singles
    residual: Singles
    """What the station's present fit leaves of that."""
    weight: Floats
    response: Singles
    season: Integers

    def equations(self) -> Floats:
        """Those that the steps are fitted to."""
        return steps.equations(self.response, self.observed, self.weight, self.season)

    def date_chances(self, fit: Steps, proposal: Proposal) -> Iterator[Floats]:
        """For each break, the likelihood of every month as its date, by all four moments."""
        ends = fit.ends
        # Breaks that move at once must not pass each other.
        limits = [1, *(ends[:-2] + ends[1:-1]) // 2 + 1, ends[-1]]
        for k, cycle in enumerate(fit.step_cycles()):
            earliest, latest = proposal.ranges[fit.proposed[k]]
            months = np.arange(max(earliest, limits[k]), min(latest + 1, limits[k + 1]))
            effect = np.einsum("mrs,sm->mr", self.response[months], cycle[:, self.season[months]])
            unexplained = self.residual[months] + effect * (months < ends[k])[:, None]
            gain = np.sum(self.weight[months] * effect * (unexplained - effect / 2), axis=1)
            log_chance = gain.cumsum() - gain
            log_chance[(self.weight[months, 0] == 0) & (months != ends[k])] = -np.inf
            chance = np.zeros(ends[-1])
            chance[months] = np.exp(log_chance - log_chance.max())
            yield chance / chance.sum()


class Comparison:
    """The fits of one element's stations, which each `sweep` improves."""

    def __init__(
        self,
        moments: Moments,
        neighbours: Sequence[Neighbours],
        season: Integers,
        adjustments: Floats,
    ) -> None:
        """`adjustments` are the break model's, by station and month."""
        self._moments, self._neighbours, self._season = moments, neighbours, season
        self._adjustments = adjustments
        # Regressed on either side alone, a difference would take that side's noise for a slope.
        sides = zip(moments.response, neighbours, strict=True)
        self._responses = [(own + near.mean(moments.response)) / 2 for own, near in sides]
        self._effects, self._cleared = np.empty((2, *moments.values.shape), np.float32)
        self.proposals: Sequence[Proposal] = ()
        self.fits: list[Steps] = []

    def start(self, proposals: Sequence[Proposal]) -> None:
        """Fit a step at each proposed date. Any earlier fits clear the neighbours meanwhile."""
        starts = [Steps.starting(proposal, len(self._season)) for proposal in proposals]
        first, self.proposals = not self.fits, proposals
        if first:
            self.fits = starts
            self._centre()
        for row, fit in enumerate(starts):
            sums = Sums(self.difference(row, robust=not first).equations(), fit)
            self._set(row, sums.solve(fit.proposed))

    def sweep(self) -> None:
        """Date each station's steps, refit them and drop the weak."""
        self._centre()
        for row, proposal in enumerate(self.proposals):
            fit, difference = self.fits[row], self.difference(row)
            fit = dated(fit, list(difference.date_chances(fit, proposal)))
            sums = Sums(difference.equations(), fit)
            self._set(row, steps.pruned(sums.solve(fit.proposed), sums, proposal.certain))

    def finish(self, proposals: Sequence[Proposal]) -> None:
        """Fit the steps at their final dates, each as simply as the evidence allows."""
        self._centre()
        for row, proposal in enumerate(proposals):
            fit = Steps.starting(proposal, len(self._season))
            sums = Sums(self.difference(row).equations(), fit)
            fit = steps.pruned(sums.solve(fit.proposed), sums, proposal.certain)
            self._set(row, steps.simplified(fit, sums))

    def difference(self, row: int, *, robust: bool = True) -> Difference:
        """The station against its neighbours. Until it is fitted, no month can be an outlier."""
        near = self._neighbours[row]
        observed = self._moments.values[row] - near.mean(self._cleared)
        residual = observed - self._effects[row]
        weight = _weights(residual, near.precision, robust=robust)
        return Difference(observed, residual, weight, self._responses[row], self._season)

    def _centre(self) -> None:
        steps.centre_shapes(self.fits)
        for row, fit in enumerate(self.fits):
            self._set(row, fit)

    def _set(self, row: int, fit: Steps) -> None:
        """Record a fit, and clear the station of its steps for use as a neighbour.

        Its annual means are cleared by the break model's adjustments. Turns see only differences,
        so with their own sizes the trend of the whole network would drift from round to round.
        """
        self.fits[row], self._effects[row] = fit, fit.effect(self._responses[row], self._season)
        self._cleared[row] = self._moments.values[row] - self._effects[row]
        if (present := self._moments.present[row]).any():
            correction = uniform_filter1d(self._adjustments[row] + fit.levels(), 12)
            self._cleared[row, :, 0] += correction - correction[present].mean()


def dated(fit: Steps, chances: Sequence[Floats]) -> Steps:
    """The fit with each break in its likeliest month, and with that month's 95% interval."""
    ends, ranges = fit.ends.copy(), fit.ranges.copy()
    for k, chance in enumerate(chances):
        below, ends[k] = chance.cumsum(), chance.argmax()
        low, high = below.searchsorted(below[-1] * np.array([0.025, 0.975]))
        ranges[k] = min(low, ends[k]), max(high, ends[k])
    return replace(fit, ends=ends, ranges=ranges)


def _weights(residual: Singles, precision: Floats, *, robust: bool) -> Floats:
    """(months, moments): the inverse variance of each difference, from the last fit's residuals."""
    used = precision > 0
    if not used.any():
        return np.zeros(residual.shape)
    standard = abs(residual) * np.sqrt(precision)[:, None]
    deviation = np.sqrt(np.pi / 2) * standard[used].mean(axis=0) + _LEAST_NOISE
    trust = 1 / np.maximum(standard / (OUTLYING * deviation), 1) if robust else 1.0
    return np.asarray(trust * precision[:, None] / (PERSISTENCE * deviation**2))
