"""Local kriging: each place is predicted from a few sites near it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stationwise._runtime import thread_map
from stationwise.model.arrays import Floats, Integers

ENTRIES_AT_ONCE = 30_000
"""So many correlations stay in the processor's cache. It does not affect the result."""


class Kriging(NamedTuple):
    """How each target is predicted from its own sites."""

    sites: Integers
    """(targets, k). A place that is not used holds some valid site, with the weight zero."""
    weights: Floats
    variance: Floats
    """The share of each target's variance that its sites leave unexplained."""

    def matrix(self, sites: int) -> csr_array:
        """The weights as a sparse (targets, sites) matrix."""
        return sparse_rows(self.sites, self.weights, sites)


def sparse_rows(columns: Integers, values: Floats, width: int) -> csr_array:
    """A matrix with the same number of entries in every row."""
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    return csr_array((values.ravel(), columns.ravel(), starts), (len(columns), width))


def nearest_sites(sites: Floats, targets: Floats, count: int) -> Integers:
    """(targets, count): the nearest sites first, and -1 where there are too few."""
    nearest = KDTree(sites).query(targets, k=range(1, count + 1))[1]
    return np.where(nearest < len(sites), nearest, -1)


def krige(
    sites: Floats,
    targets: Floats,
    chosen: Integers,
    correlation: Callable[[Floats, Floats], Floats],
    noise: Floats | None = None,
    *,
    ordinary: bool = False,
    jobs: int | None = 1,
) -> Kriging:
    """Predict a field of unit variance at each target from its `chosen` sites, where -1 is none.

    `correlation` takes two sets of places, and `noise` is each site's error variance.
    Simple kriging takes the field's mean to be zero. With `ordinary` the weights sum to one.
    """
    count = max(ENTRIES_AT_ONCE // chosen.shape[1] ** 2, 1)

    def some(start: int) -> Kriging:
        part = slice(start, start + count)
        return _krige(sites, targets[part], chosen[part], correlation, noise, ordinary)

    parts = thread_map(some, range(0, max(len(targets), 1), count), jobs)
    return Kriging(*map(np.concatenate, zip(*parts, strict=True)))


def _krige(
    sites: Floats,
    targets: Floats,
    chosen: Integers,
    correlation: Callable[[Floats, Floats], Floats],
    noise: Floats | None,
    ordinary: bool,
) -> Kriging:
    used = chosen >= 0
    chosen = np.where(used, chosen, np.maximum(chosen[:, :1], 0))
    places = sites[chosen]
    among = correlation(places, places)
    among *= used[:, :, None] & used[:, None, :]
    np.einsum("tkk->tk", among)[:] = 1 if noise is None else 1 + noise[chosen]
    towards = correlation(places, targets[:, None])[..., 0] * used
    weights, to_mean = np.linalg.solve(among, np.stack([towards, used], -1)).transpose(2, 0, 1)
    if ordinary:
        weights = weights + to_mean * ((1 - weights.sum(1)) / to_mean.sum(1))[:, None]
    return Kriging(chosen, weights, unexplained(weights, among, towards))


def unexplained(weights: Floats, among: Floats, towards: Floats) -> Floats:
    """The share of each target's variance that any weights on its sites leave unexplained."""
    explained = np.einsum("tk,tk->t", weights, 2 * towards - (among @ weights[..., None])[..., 0])
    return np.asarray(np.maximum(1 - explained, 0))
