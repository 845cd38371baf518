"""How each break changed the distribution of a station's days, season by season.

A station differs from its neighbours by a sum of `shapes` of the anomaly midway between them, whose
coefficients follow annual harmonics. At each break the coefficients step. The steps are fitted to
the monthly moments under a normal prior, which shrinks each coefficient to what the data support.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np

from stationwise.homogenising.daily.anomalies import DAILY_HARMONICS
from stationwise.homogenising.daily.moments import SHAPES
from stationwise.model.arrays import Floats, Integers, Mask, Singles

STEP_DEVIATIONS = np.array(
    [
        [0.70, 0.30, 0.30, 0.12, 0.12, 0.06, 0.06],
        [0.30, 0.15, 0.15, 0.08, 0.08, 0, 0],
        [0.20, 0.10, 0.10, 0, 0, 0, 0],
        [0.20, 0, 0, 0, 0, 0, 0],
        [0.30, 0, 0, 0, 0, 0, 0],
    ]
)
"""(shapes, harmonics): the prior standard deviation of a break's coefficients, in degrees."""
SIMPLER = (0.1, 0.4, 1.0)
"""The shares of those deviations that a break's seasonal terms, and its shapes, may be held to."""
STATION_SCALE = 5.0
"""A station's lasting difference from its neighbours may be this many times a break's."""
LEAST_EVIDENCE = 3.0
"""The logarithm of the Bayes factor that a step needs: odds of 20 to 1."""

_SHAPE, _HARMONIC = np.nonzero(STEP_DEVIATIONS)
_VARIANCE = STEP_DEVIATIONS[_SHAPE, _HARMONIC] ** 2
_TERMS = len(_VARIANCE)


def _priors(shares: Iterable[Sequence[float]]) -> Floats:
    """The coefficients' variances, for each pair of shares: the shapes' and the seasons'."""
    kinds = [_SHAPE > 0, _HARMONIC > 0]
    return np.array([_VARIANCE * np.select(kinds, pair, 1) ** 2 for pair in shares])


_PRIORS = _priors(product(SIMPLER, repeat=2))
# A step in the seasonal cycle, a moderate one in everything, and a large one.
_SOUGHT = _priors([(0.1, 1.5), (0.4, 0.4), (1.0, 1.0)])


@dataclass(frozen=True, eq=False)
class Proposal:
    """The dates at which one series may be cut."""

    months: Integers
    """The first month after each, in order."""
    sizes: Floats
    """The change of the mean that the break model found, from which the fit starts."""
    certain: Mask
    ranges: Integers
    """(breaks, 2): the earliest and the latest month to which each may move."""


@dataclass(frozen=True, eq=False)
class Steps:
    """One series' fit. Term `k` is what the months before `ends[k]` have, and the later ones lack.

    The last term ends with the timeline, and is the station's lasting difference from the others.
    """

    proposed: Integers
    """The position of each break in the proposal."""
    ends: Integers
    ranges: Integers
    """(breaks, 2): the 95% interval of each break's month."""
    terms: Floats
    """(breaks + 1, coefficients)."""
    covariance: Floats
    """(breaks + 1, coefficients, breaks + 1, coefficients)."""

    @classmethod
    def starting(cls, proposal: Proposal, months: int) -> Self:
        """The break model's sizes, as a first guess."""
        ends = np.append(proposal.months, months)
        terms = np.zeros((len(ends), _TERMS))
        terms[:-1, 0] = -proposal.sizes
        # Anomalies are centred on the whole record.
        terms[-1, 0] = proposal.sizes @ proposal.months / months
        return cls(np.arange(len(proposal.months)), ends, proposal.ranges, terms, np.empty(0))

    def without(self, breaks: Mask) -> Self:
        """The fit with some breaks left in the record. The others keep their sizes."""
        kept = np.append(~breaks, True)
        covariance = self.covariance[kept][:, :, kept]
        own = self.proposed[~breaks], self.ends[kept], self.ranges[~breaks], self.terms[kept]
        return type(self)(*own, covariance)

    @property
    def segment(self) -> Integers:
        """The segment in which each month lies."""
        return np.repeat(np.arange(len(self.ends)), np.diff(self.ends, prepend=0))

    def effect(self, response: Singles, season: Integers) -> Singles:
        """(months, moments): what the fit makes of the station's difference from its neighbours."""
        coefficients = self.cycles()[self.segment, :, season].astype(np.float32)
        return np.asarray(np.einsum("mrs,ms->mr", response, coefficients))

    def levels(self) -> Floats:
        """(months): that difference in the annual mean."""
        return self.terms[::-1, 0].cumsum()[::-1][self.segment]

    def step_cycles(self) -> Floats:
        """(breaks, shapes, days of the year): what the days before each break have."""
        return _cycles(self.terms[:-1])

    def cycles(self) -> Floats:
        """(segments, shapes, days of the year): each segment's difference from the neighbours."""
        return _cycles(self.terms[::-1].cumsum(axis=0)[::-1])

    def variances(self) -> Floats:
        """The same for the variance of the adjustment to the latest segment."""
        breaks = len(self.proposed)
        later = np.triu(np.ones((breaks + 1, breaks + 1)))[:, :breaks]
        sums = np.tensordot(later, self.covariance[:breaks, :, :breaks], 1)
        sums = np.einsum("kpjq,kj->kpq", sums, later)
        waves = DAILY_HARMONICS[:, _HARMONIC] * (np.arange(SHAPES)[:, None, None] == _SHAPE)
        return np.asarray(np.sum(waves @ sums[:, None] * waves, axis=-1))

    def change(self, shape: int) -> tuple[Floats, Floats]:
        """Each break's step in the annual mean of a shape's coefficient, and its variance."""
        at, breaks = _SHAPE.searchsorted(shape), np.arange(len(self.proposed))
        return -self.terms[:-1, at], self.covariance[breaks, at, breaks, at]

    def evidence(self) -> Floats:
        """(priors, breaks): the log Bayes factor of each break against no step there.

        The fit must have been made with the widest prior, whose part is taken out again.
        """
        breaks = np.arange(len(self.proposed))
        precision = np.linalg.inv(self.covariance[breaks, :, breaks])
        score = (precision @ self.terms[:-1, :, None])[None]
        precision = precision + np.eye(_TERMS) * (1 / _PRIORS - 1 / _VARIANCE)[:, None, None]
        distance = np.sum(score * np.linalg.solve(precision, score), axis=(2, 3))
        volume = np.linalg.slogdet(precision)[1] + np.log(_PRIORS).sum(axis=1, keepdims=True)
        return np.asarray((distance - volume) / 2)


def _cycles(coefficients: Floats) -> Floats:
    """(rows, shapes, days of the year), from rows of coefficients."""
    table = np.zeros((len(coefficients), *STEP_DEVIATIONS.shape))
    table[:, _SHAPE, _HARMONIC] = coefficients
    return np.asarray(table @ DAILY_HARMONICS.T)


def centre_shapes(fits: Sequence[Steps]) -> None:
    """Only differences between stations show, so a shape that all share would drift and grow."""
    shared = np.mean([fit.terms[-1] for fit in fits], axis=0) * (_SHAPE > 0)
    for fit in fits:
        fit.terms[-1] -= shared


def equations(response: Singles, difference: Singles, weight: Floats, season: Integers) -> Floats:
    """(months, moments, coefficients + 1): the weighted design, and last the difference to fit."""
    root, waves = np.sqrt(weight), DAILY_HARMONICS[:, _HARMONIC][season]
    columns = np.empty((*difference.shape, _TERMS + 1))
    columns[..., :-1] = (response * root[..., None])[..., _SHAPE] * waves[:, None]
    columns[..., -1] = difference * root
    return columns


def shape_evidence(before: Floats, whole: Floats) -> Floats:
    """The log Bayes factor of a step in the seasons or the shape, against one in the mean alone.

    The products of the `equations` are summed over a `whole` segment, and `before` each date.
    """
    lasting = np.linalg.inv(whole[:-1, :-1] + np.diag(1 / (_VARIANCE * STATION_SCALE**2)))
    share = before[:, :-1, :-1] @ lasting
    precision = before[:, :-1, :-1] - share @ before[:, :-1, :-1]
    # Bordered by the scores, the Cholesky factor holds them whitened, with the mean's part first.
    bordered = np.zeros((len(_SOUGHT), *before.shape))
    bordered[..., :-1, :-1] = precision + np.eye(_TERMS) / _SOUGHT[:, None, None]
    bordered[..., -1, :-1] = before[:, :-1, -1] - share @ whole[:-1, -1]
    bordered[..., -1, -1] = 2 * whole[-1, -1] + 1
    root = np.linalg.cholesky(bordered)
    volume = np.log(np.diagonal(root, axis1=2, axis2=3)[..., :-1] ** 2 * _SOUGHT[:, None])
    evidence = np.sum((root[..., -1, :-1] ** 2 - volume)[..., 1:], axis=-1) / 2
    return np.asarray(np.logaddexp.reduce(evidence) - np.log(len(_SOUGHT)))


class Sums:
    """One station's normal equations, summed from the start to the end of each segment."""

    def __init__(self, columns: Floats, fit: Steps) -> None:
        parts = (columns[a:b].reshape(-1, _TERMS + 1) for a, b in pairwise([0, *fit.ends]))
        self._sums, self._fit = np.cumsum([part.T @ part for part in parts], axis=0), fit

    def solve(self, proposed: Integers, variances: Floats = _VARIANCE) -> Steps:
        """The posterior, with only these of the breaks and with their prior `variances`."""
        kept = np.append(self._fit.proposed.searchsorted(proposed), len(self._sums) - 1)
        shape = len(kept), _TERMS
        gram = self._sums[np.minimum.outer(kept, kept), :-1, :-1].transpose(0, 2, 1, 3)
        prior = np.empty(shape)
        prior[:-1], prior[-1] = variances, _VARIANCE * STATION_SCALE**2
        covariance = np.linalg.inv(gram.reshape(prior.size, -1) + np.diag(1 / prior.ravel()))
        terms = (covariance @ self._sums[kept, -1, :-1].ravel()).reshape(shape)
        ends, ranges = self._fit.ends[kept], self._fit.ranges[kept[:-1]]
        return Steps(proposed, ends, ranges, terms, covariance.reshape(shape * 2))


def pruned(fit: Steps, sums: Sums, certain: Mask) -> Steps:
    """Drop the weakest step and refit, until all have evidence enough."""
    while len(fit.proposed):
        evidence = np.logaddexp.reduce(fit.evidence()) - np.log(len(_PRIORS))
        evidence[certain[fit.proposed]] = np.inf
        if evidence.min() >= LEAST_EVIDENCE:
            break
        fit = sums.solve(np.delete(fit.proposed, evidence.argmin()))
    return fit


def simplified(fit: Steps, sums: Sums) -> Steps:
    """Refit with each break's priors weighed by their evidence, so a plain shift stays plain."""
    evidence = fit.evidence().T
    odds = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    return sums.solve(fit.proposed, odds @ _PRIORS / odds.sum(axis=1, keepdims=True))
