"""The noise, the range and the layered share of the weather, by place and calendar month.

They are fitted to the correlations of pairs of stations in three stages, each of which leans on
the one before: for the whole network and year, for each calendar month, and around each station.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from stationwise.averaging.correlation import Correlation, chords_between_km, same_layer
from stationwise.model.arrays import Floats, Integers

DEFAULT_LAYERED = 0.1
"""The layered share of a network whose stations all stand at one height: a round figure."""
NETWORK_DEVIATION = np.array([0.3, 0.1, 2.0])
"""How far a network's three parameters may lie from the defaults."""
SEASON_DEVIATION = np.array([0.4, 0.15, 0.8])
"""Likewise, how far a calendar month's may lie from the year's."""
LOCAL_DEVIATION = np.array([0.5, 0.25, 0.8])
"""Likewise, how far a place's may lie from the network's in that month."""
LOCAL_KM = 400.0
"""The width of the Gaussian window within which pairs count for a place."""
PAIR_DEVIATION = 0.4
"""The scatter of log(1 - correlation) among pairs. At twice this, a pair has half the weight."""
PAIRS_PER_STATION = 2.0
"""A station's pairs all share its faults, so together they count as only this many."""
ENOUGH_YEARS = 20
"""A pair with this many years of a calendar month has half the weight of a long one."""
STEPS = 4
"""Gauss-Newton steps at each stage. The last moves the parameters by a few percent."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of stations. The first of each is its *anchor*."""

    anchor: Integers
    distance_km: Floats
    rise_km: Floats
    correlation: Floats
    """(pairs, 12)."""
    years: Floats
    """(pairs, 12): how many values each correlation rests on."""
    noise_share: Floats
    """(pairs, 12): what is usual in the network for stations of their variance."""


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


def fit_year(pairs: Pairs, correlation: Correlation) -> LocalFit:
    """(1, 12): one fit for all pairs, the same in every month."""
    default = LocalFit(np.tile([0, 0, logit(DEFAULT_LAYERED)], (1, 12, 1)))
    return _fit(pairs, correlation, default, NETWORK_DEVIATION, np.ones((12, 12)))


def fit_around(pairs: Pairs, correlation: Correlation, year: LocalFit, anchors: Floats) -> LocalFit:
    """(anchors, 12): a fit around each of the unit vectors that `pairs.anchor` numbers."""
    season = pooled_with_season(np.eye(12))
    months = _fit(pairs, correlation, year, SEASON_DEVIATION, season)
    window = np.exp(-0.5 * (chords_between_km(anchors, anchors) / LOCAL_KM) ** 2)
    return _fit(pairs, correlation, months, LOCAL_DEVIATION, season, window)


def pooled_with_season(by_month: Floats) -> Floats:
    """Add to each calendar month, on the first axis, the two beside it and a little of the year."""
    beside = np.roll(by_month, 1, 0) + np.roll(by_month, -1, 0)
    return np.asarray(by_month + 0.5 * beside + 0.1 * by_month.mean(axis=0))


def _fit(
    pairs: Pairs,
    correlation: Correlation,
    prior: LocalFit,
    deviation: Floats,
    season: Floats,
    window: Floats | None = None,
) -> LocalFit:
    """Robust least squares in log(1 - correlation).

    `season` pools the calendar months, and `window` the anchors, which otherwise share one fit.
    """
    group = np.zeros_like(pairs.anchor) if window is None else pairs.anchor
    window = np.ones((1, 1)) if window is None else window
    share = np.minimum(PAIRS_PER_STATION / np.bincount(pairs.anchor)[pairs.anchor], 1)
    by_group = csr_array((share, (group, np.arange(len(group)))), (len(window), len(group)))
    evidence = pairs.years / (pairs.years + ENOUGH_YEARS) / PAIR_DEVIATION**2
    observed = np.log(np.maximum(1 - pairs.correlation, 1e-4))

    def pooled(terms: Floats) -> Floats:
        sums = window @ (by_group @ terms.reshape(len(group), 36))
        return np.asarray(season @ sums.reshape(-1, 12, 3))

    parameters = np.repeat(prior.parameters, len(window), axis=0)
    for _ in range(STEPS):
        current = parameters[group]
        expected, slopes = _log_semivariance(pairs, correlation, LocalFit(current))
        misfit = observed - expected
        weighted = slopes * (evidence / (1 + (misfit / (2 * PAIR_DEVIATION)) ** 2))[..., None]
        target = misfit + np.einsum("pmk,pmk->pm", slopes, current)
        normal = np.stack([pooled(weighted * slopes[..., [k]]) for k in range(3)], axis=-1)
        right = pooled(weighted * target[..., None]) + prior.parameters / deviation**2
        best = np.linalg.solve(normal + np.diag(deviation**-2), right[..., None])[..., 0]
        # The linearisation holds only so far.
        parameters = parameters + np.clip(best - parameters, -1.5, 1.5)
    return LocalFit(parameters)


def _log_semivariance(pairs: Pairs, curve: Correlation, fit: LocalFit) -> tuple[Floats, Floats]:
    """The model's log(1 - correlation) of each pair and month, and its three derivatives."""
    noise, layered = fit.noise_share(pairs.noise_share), fit.layered
    distance = pairs.distance_km[:, None] / fit.range_factor
    level, lost = curve(distance), layered * (1 - same_layer(pairs.rise_km))[:, None]
    expected = (1 - noise) * level * (1 - lost)
    slopes = [
        expected * noise,
        (1 - noise) * (1 - lost) * (curve(1.01 * distance) - level) / 0.01,
        (1 - noise) * level * lost * (1 - layered),
    ]
    return np.log1p(-expected), np.stack(slopes, axis=-1) / (1 - expected)[..., None]
