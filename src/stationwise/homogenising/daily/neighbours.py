"""The neighbours against which a station's months are compared, and how closely they follow it."""

from dataclasses import dataclass

import numpy as np

from stationwise.homogenising.daily.moments import Moments
from stationwise.model.arrays import Floats, Integers, Singles

NEAREST = 16
"""Enough that a dense network has some of them in every month."""
FEWEST_MONTHS = 12
"""Two records with less in common say nothing of how they differ."""
SHARPNESS = 3
"""Weights fall with this power of the variance, as the worse neighbours share their errors."""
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
    """Weigh each station's nearest by how steady their monthly differences from it are."""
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

    variance = variance * (1 + MISSING_DAY * moments.missing[rows])
    weight = shared[order] / variance**SHARPNESS
    total = weight.sum(axis=0)
    share = weight / np.where(total > 0, total, 1)
    # About half of a difference's variance is the neighbour's own, and averages out.
    noise = np.sum(share * variance, axis=0) * (1 + np.sum(share**2, axis=0))
    noise *= 1 + 2 * MISSING_DAY * moments.missing[row]
    precision = np.divide(1, noise, out=np.zeros(len(noise)), where=total > 0)
    return Neighbours(rows, share.astype(np.float32), precision)
