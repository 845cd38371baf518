"""Local kriging: each place is predicted from a few sites near it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stationwise.model.arrays import Floats, Integers


class Kriging(NamedTuple):
    """How each target is predicted from its own sites."""

    sites: Integers
    """(targets, k). A place that is not used holds some valid site, with the weight zero."""
    weights: Floats
    variance: Floats
    """The share of each target's variance that its sites leave unexplained."""

    def matrix(self, sites: int) -> csr_array:
        """The weights as a sparse (targets, sites) matrix."""
        starts = np.arange(0, self.sites.size + 1, self.sites.shape[1])
        shape = len(self.sites), sites
        return csr_array((self.weights.ravel(), self.sites.ravel(), starts), shape)


def nearest_sites(sites: Floats, targets: Floats, count: int) -> Integers:
    """(targets, count): the nearest sites first, and -1 where there are too few."""
    nearest = KDTree(sites).query(targets, k=range(1, count + 1))[1]
    return np.where(nearest < len(sites), nearest, -1)


def best_sites(
    sites: Floats,
    targets: Floats,
    candidates: Integers,
    correlation: Callable[[Floats, Floats], Floats],
    count: int,
) -> Integers:
    """(targets, count): the `candidates` that in turn explain most of what is still unknown.

    A summit so gets both the valley below it and another summit, which no distance would pick.
    """
    places, each = sites[candidates], np.arange(len(targets))
    shared = correlation(places, targets[:, None])[..., 0]
    own, usable = np.ones_like(shared), candidates >= 0
    chosen, factor = np.empty((len(targets), count), np.int64), np.zeros((count, *shared.shape))
    for step in range(count):
        best = np.argmax(np.where(usable, shared**2 / own, -1), axis=1)
        chosen[:, step] = np.where(usable[each, best], candidates[each, best], -1)
        # One column of a Cholesky factor takes what that site explains out of all the others.
        column = correlation(places, places[each, best, None])[..., 0]
        column -= np.einsum("stk,st->tk", factor[:step], factor[:step, each, best])
        deviation = np.sqrt(own[each, best, None])
        factor[step] = column * usable / deviation
        shared -= factor[step] * shared[each, best, None] / deviation
        own = np.maximum(own - factor[step] ** 2, 1e-9)
        usable[each, best] = False
    return chosen


def krige(
    sites: Floats,
    targets: Floats,
    chosen: Integers,
    correlation: Callable[[Floats, Floats], Floats],
    noise: Floats | None = None,
    *,
    ordinary: bool = False,
) -> Kriging:
    """Predict a field of unit variance at each target from its `chosen` sites, where -1 is none.

    `correlation` takes two sets of places, and `noise` is each site's error variance.
    Simple kriging takes the field's mean to be zero. With `ordinary` the weights sum to one.
    """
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
