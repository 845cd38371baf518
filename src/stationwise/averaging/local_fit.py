"""The noise, the range and the layered share of the weather, by place and calendar month.

They are fitted to the correlations of pairs of stations in stages, each of which leans on the one
before: for the whole network, then for its seasons, and then ever closer to each place.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import circulant
from scipy.special import expit, logit

from stationwise._runtime import vector_kernel
from stationwise.averaging.correlation import Correlation, chords_between_km, same_layer
from stationwise.model.arrays import Floats, Integers, Mask

DEFAULTS = np.array([0, 0, logit(0.1)])
"""The parameters before the fit. A layered share of 0.1 is a round figure for a year's mean."""
LEAST_LAYERED = 0.025
"""Less than this counts as no layering: a trace of it would only add error."""
CLEAR_ERRORS = 3.0
"""A month's layering is beyond doubt if it is this many times its standard error."""
NETWORK_DEVIATION = np.array([0.5, 0.15, 3.0])
"""How far a network's three parameters may lie from the defaults."""
SEASON_DEVIATION = np.array([0.4, 0.08, 0.8])
"""Likewise, how far a calendar month's may lie from the year's."""
WINDOWS = ((1200.0, np.array([1.0, 0.12, 0.8])), (350.0, np.array([0.7, 0.12, 0.8])))
"""The widths in km of the Gaussian windows within which pairs count for a place, first for its
climate zone and then for its surroundings, and how far each may lie from the stage before."""
PAIR_DEVIATION = 0.2
"""The scatter of Fisher's z among long pairs. At twice this, a pair has half the weight."""
PAIRS_PER_STATION = 2.0
"""A station's pairs all share its faults, so together they count as only this many."""
ENOUGH_YEARS = 20
"""A pair with this many years of a calendar month has half the weight of a long one."""
STEPS = 3
"""Gauss-Newton steps at each stage. More do not improve the fit."""
SEASON = circulant([1, 0.5, *[0] * 9, 0.5]) + 0.1 / 12
"""Pools each calendar month with the two beside it, and slightly with the whole year."""
LONGEST_STEP = 1.5
"""The model is close to linear in its parameters only this far."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of stations. The first of each is its *anchor*."""

    first: Integers
    second: Integers
    distance_km: Floats
    rise_km: Floats
    fisher_z: Floats
    """(pairs, 12): the inverse hyperbolic tangent of their correlation in each calendar month."""
    years: Floats
    """(pairs, 12): how many values each z rests on, less the three that it uses up."""

    def __getitem__(self, chosen: Mask) -> "Pairs":
        return Pairs(*(array[chosen] for array in vars(self).values()))

    @property
    def annual(self) -> Floats:
        """Their correlation over all months."""
        return np.tanh(np.average(self.fisher_z, axis=1, weights=self.years))


@dataclass(frozen=True, eq=False)
class LocalFit:
    """Three parameters, each on a scale without bounds."""

    parameters: Floats
    """(..., 3): the change in the log odds of noise, log range factor, log odds of layering."""

    def noise_share(self, usual: Floats) -> Floats:
        """The share of a station's variance that is noise."""
        return np.asarray(expit(logit(usual) + self.parameters[..., 0]))

    @property
    def range_factor(self) -> Floats:
        """The factor on the ranges of the network's correlation."""
        return np.exp(self.parameters[..., 1])

    @property
    def layered(self) -> Floats:
        """The share of the weather's variance that differs from one height to another."""
        return np.asarray(expit(self.parameters[..., 2]))


def fit_locally(pairs: Pairs, curve: Correlation, usual_noise: Floats, points: Floats) -> LocalFit:
    """(anchors, 12): a fit around each anchor, in the stations' order.

    `usual_noise` is each station's share of noise before the fit, and `points` its unit vector.
    """
    problem, anchors = _Problem(pairs, curve, usual_noise), points[np.unique(pairs.first)]
    everywhere, fit = np.ones((1, len(anchors))), np.tile(DEFAULTS, (len(anchors), 12, 1))
    by_month, errors = problem.solve(fit, fit, NETWORK_DEVIATION, everywhere)
    at_once, _ = problem.solve(fit, fit, NETWORK_DEVIATION, everywhere, np.ones((12, 12)))

    # One season may have all the layering, which a robust fit of all months at once overlooks.
    year, layered = by_month.mean(axis=1, keepdims=True), LocalFit(by_month[0]).layered
    year[..., 2] = logit(layered.mean())
    clear = (CLEAR_ERRORS * errors[0, :, 2] * (1 - layered) < 1) & (layered > 2 * LEAST_LAYERED)
    if LocalFit(at_once).layered.max() < LEAST_LAYERED and not clear.any():
        year[..., 2] = by_month[..., 2] = logit(1e-6)
    fit, _ = problem.solve(by_month, year, SEASON_DEVIATION, everywhere)

    apart = chords_between_km(anchors, anchors)
    for width, deviation in WINDOWS:
        fit, _ = problem.solve(fit, fit, deviation, np.exp(-0.5 * (apart / width) ** 2))
    return LocalFit(fit)


class _Problem:
    """Robust least squares in the pairs' Fisher's z, in single precision for speed."""

    def __init__(self, pairs: Pairs, curve: Correlation, usual_noise: Floats) -> None:
        self._curve = curve
        self._anchor = anchor = np.unique(pairs.first, return_inverse=True)[1]
        share = np.minimum(PAIRS_PER_STATION / np.bincount(anchor)[anchor], 1)[:, None]
        self._z, self._evidence, self._distance, self._unshared, self._noise_odds = (
            np.broadcast_to(array, pairs.years.shape).astype(np.float32, order="C")
            for array in (
                pairs.fisher_z,
                share * pairs.years / (pairs.years + ENOUGH_YEARS) / PAIR_DEVIATION**2,
                pairs.distance_km[:, None],
                1 - same_layer(pairs.rise_km)[:, None],
                np.exp(logit((usual_noise[pairs.first] + usual_noise[pairs.second]) / 2)),
            )
        )

    def solve(
        self,
        start: Floats,
        prior: Floats,
        deviation: Floats,
        window: Floats,
        season: Floats = SEASON,
    ) -> tuple[Floats, Floats]:
        """The anchors' parameters and their standard errors.

        `window` pools the anchors, and `season` the calendar months.
        """
        parameters = start
        for _ in range(STEPS):
            expected, *slopes = self._expected(parameters)
            misfit = self._z - expected
            weight = self._evidence / (1 + (misfit / (2 * PAIR_DEVIATION)) ** 2)
            sums = _normal_equations(self._anchor, parameters, tuple(slopes), misfit, weight)
            sums = (window @ sums.reshape(len(sums), -1)).reshape(-1, 12, 12)
            sums = (season @ sums).reshape(-1, 12, 3, 4)
            inverse = np.linalg.inv(sums[..., :3] + np.diag(deviation**-2))
            right = sums[..., 3] + prior / deviation**2
            step = np.einsum("...jk,...k->...j", inverse, right) - parameters
            parameters = parameters + np.clip(step, -LONGEST_STEP, LONGEST_STEP)
        return parameters, np.sqrt(np.einsum("amkk->amk", inverse))

    def _expected(self, parameters: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The model's z of each pair and month, and its three derivatives."""
        fit = LocalFit(parameters)
        noise_factor, range_factor, layered = (
            array.astype(np.float32).take(self._anchor, axis=0)
            for array in (np.exp(parameters[..., 0]), fit.range_factor, fit.layered)
        )
        weather = 1 / (1 + self._noise_odds * noise_factor)
        distance: NDArray[Any] = self._distance / range_factor
        level, lost = self._curve(distance), layered * self._unshared
        expected = weather * level * (1 - lost)
        per_z = weather / (1 - expected**2)
        return (
            np.arctanh(expected),
            per_z * (1 - lost) * level * (weather - 1),
            per_z * (1 - lost) * (level - self._curve(1.01 * distance)) / 0.01,
            per_z * level * lost * (layered - 1),
        )


@vector_kernel
def _normal_equations(
    anchor: Integers, parameters: Floats, slopes: tuple[Floats, ...], misfit: Floats, weight: Floats
) -> Floats:
    """(anchors, 12, 3, 4): those of each anchor's own pairs, with the right side last."""
    sums = np.zeros((len(parameters), 12, 3, 4))
    for pair, a in enumerate(anchor):
        for m in range(12):
            x, y, z = slopes[0][pair, m], slopes[1][pair, m], slopes[2][pair, m]
            fitted = x * parameters[a, m, 0] + y * parameters[a, m, 1] + z * parameters[a, m, 2]
            for j, slope in enumerate((x, y, z)):
                weighted = slope * weight[pair, m]
                sums[a, m, j, 0] += weighted * x
                sums[a, m, j, 1] += weighted * y
                sums[a, m, j, 2] += weighted * z
                sums[a, m, j, 3] += weighted * (misfit[pair, m] + fitted)
    return sums
