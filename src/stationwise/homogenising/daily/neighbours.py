"""The neighbours against which a station's months are compared, and how closely they follow it."""

from dataclasses import dataclass

import numpy as np

from stationwise.homogenising.daily.moments import Moments
from stationwise.model.arrays import Floats, Integers, Mask, Singles

NEAREST = 16
"""Enough that a dense network has some of them in every month."""
FEWEST_MONTHS = 12
"""Two records with less in common say nothing of how they differ."""
RESERVE = 0.05
"""This share of the weight goes to all by their variance, for months that the chosen ones lack."""
SHARPNESS = 3
"""That weight falls with this power of the variance, as the worse neighbours share their errors."""
OWN_NOISE = 0.05
"""The least share of a difference's variance that no mix of other neighbours can cancel."""
FARTHEST_CHANGE = 4.0
"""A blunder counts as no more than this many mean changes."""
MISSING_DAY = 0.15
"""Each missing day adds about this share to the variance of a month's difference."""
COPY_VARIANCE = 0.01**2
"""Not even two thermometers in one screen agree so well from month to month."""
_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Neighbours:
    """One station's neighbours, the best first."""

    rows: Integers
    share: Singles
    """(neighbours, months): their weights, which sum to one where any has the month."""
    precision: Floats
    """(months): how well the station's month is known against theirs, relatively, or zero."""

    def mean(self, monthly: Singles) -> Singles:
        """Their weighted mean of an array by station and month."""
        return np.asarray(np.einsum("nm,nm...->m...", self.share, monthly[self.rows]))


def find_neighbours(points: Floats, moments: Moments) -> list[Neighbours]:
    """Weigh each station's nearest so that its monthly difference from them is steadiest."""
    from scipy.spatial import KDTree

    nearest = KDTree(points).query(points, range(1, min(NEAREST + 1, len(points)) + 1))[1]
    return [_weighed(row, others[others != row], moments) for row, others in enumerate(nearest)]


def _weighed(row: int, others: Integers, moments: Moments) -> Neighbours:
    shared = moments.present[others] & moments.present[row]
    # Changes from one month to the next are hardly touched by the breaks.
    change = np.diff(moments.values[others, :, 0] - moments.values[row, :, 0])
    pairs = shared[:, 1:] & shared[:, :-1]
    count = pairs.sum(axis=1)
    variance = (np.sum(abs(change) * pairs, axis=1) / np.maximum(count, 1)) ** 2 + _LEAST_VARIANCE
    order = np.argsort(variance, kind="stable")
    order = order[count[order] >= FEWEST_MONTHS]
    # A copy of the record has the same breaks, and would outweigh all who can show them.
    if (distinct := variance[order] > COPY_VARIANCE).any():
        order = order[distinct]
    rows, variance = others[order], variance[order, None]
    if not len(rows):
        return Neighbours(rows, np.empty(shared[order].shape, np.float32), np.zeros(len(shared.T)))

    standard = np.clip(change[order] / np.sqrt(variance), -FARTHEST_CHANGE, FARTHEST_CHANGE)
    covariance = _correlation(standard, pairs[order]) * np.sqrt(variance * variance.T)
    lacking = MISSING_DAY * moments.missing[rows]
    usable = shared[order] / (1 + lacking) ** SHARPNESS
    reserve = _shares(usable / variance**SHARPNESS)
    share = _shares(usable * _steadiest(covariance)[:, None] + RESERVE * reserve)
    noise = np.sum(share * (covariance @ share + share * variance * lacking), axis=0)
    noise *= 1 + 2 * MISSING_DAY * moments.missing[row]
    precision = np.divide(1, noise, out=np.zeros(len(noise)), where=noise > 0)
    return Neighbours(rows, share.astype(np.float32), precision)


def _correlation(values: Floats, known: Mask) -> Floats:
    """Between rows, each pair over the months that both have, and made positive definite."""
    values = values * known
    squares = values**2 @ known.T
    correlation = values @ values.T / np.sqrt(np.maximum(squares * squares.T, _LEAST_VARIANCE))
    eigenvalues, vectors = np.linalg.eigh(correlation)
    return np.asarray(vectors * (np.maximum(eigenvalues, 0) + OWN_NOISE) @ vectors.T)


def _steadiest(covariance: Floats) -> Floats:
    """The mix of least variance without negative weights. It prefers neighbours on all sides."""
    from scipy.optimize import nnls

    root = np.linalg.cholesky(covariance / covariance.diagonal().min())
    return _shares(nnls(root.T, np.linalg.solve(root, np.ones(len(root))))[0])


def _shares(weights: Floats) -> Floats:
    total = weights.sum(axis=0)
    return np.asarray(weights / np.where(total > 0, total, 1))
