"""The weather's inverse covariance on the mesh, as a sparse Vecchia factor.

Unknown 0 is the free mean, and unknown `n + 1` is node `n`. Each node is predicted from the mean
and from its nearest earlier nodes, its *parents*. With U the matrix whose rows give those
predictions' standardised errors, the prior's precision is P = U'U.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from stationwise._runtime import thread_map
from stationwise.averaging.correlation import Correlation
from stationwise.averaging.kriging import krige
from stationwise.averaging.solver.mesh import Mesh
from stationwise.model.arrays import Floats, Integers, Singles

WHOLE_YEAR = 12
"""The season that follows the calendar months."""
PARENTS = ((700, 20), (1400, 10))
"""Mesh sizes and their number of parents: a small mesh can afford to be nearly exact."""


class Pattern(NamedTuple):
    """Where U, and the incomplete factors made from it, have entries."""

    row_start: Integers
    """Row `n` has the entries `row_start[n]:row_start[n + 1]`, and the last is its diagonal."""
    column: Integers
    pair_start: Integers
    pairs: Integers
    """(pairs, 3): two off-diagonal entries of a row, and the entry that joins their columns, or
    -1 if there is none."""


class RowSums(NamedTuple):
    """For each station, a weighted sum of some rows of an array."""

    rows: Integers
    weights: Singles


@dataclass(frozen=True, eq=False)
class Prior:
    """The prior of weather with unit variance, which can be scaled to any place and season."""

    pattern: Pattern
    to_stations: RowSums
    """H, which interpolates the unknowns to the stations."""
    to_station_variance: RowSums
    """Gives each station's h'Sh from the entries of a symmetric matrix S."""
    station_precision: RowSums
    """Its transpose adds each station's hh' to the entries."""
    row: Integers
    unit_factor: Floats
    """(13, entries): for each calendar month, and then for the whole year."""
    pair_correlation: Singles
    """(13, pairs), likewise."""

    def factor(self, scale: Floats, season: int) -> Singles:
        """The entries of U for weather whose standard deviation at the nodes is `scale`."""
        column = self.pattern.column
        entries = self.unit_factor[season] / np.append(1.0, scale)[column]
        # The mean's column makes each row sum to zero: a constant field costs nothing.
        entries[column == 0] = -np.bincount(self.row, entries)
        return np.asarray(entries, np.float32)


def build_prior(mesh: Mesh, correlation: Correlation, jobs: int | None) -> Prior:
    """Find the parents, and widen the pattern until it also holds what the stations join."""
    size = len(mesh) + 1
    seasons = [*mesh.places, mesh.places.mean(axis=0)]
    parents = _parents(mesh.coordinates, round(np.interp(len(mesh), *np.transpose(PARENTS))))
    usable = parents >= 0
    unknowns, nodes = np.arange(size), mesh.station_nodes + 1

    def key(first: Integers, second: Integers) -> Integers:
        return np.asarray(np.maximum(first, second) * size + np.minimum(first, second))

    parent_keys = key(unknowns[1:, None], parents + 1)[usable]
    i, j = np.triu_indices(nodes.shape[1])
    station_keys = key(nodes.take(i, 1), nodes.take(j, 1))
    own_keys = key(unknowns, unknowns)
    keys = np.unique(np.concatenate([unknowns * size, own_keys, parent_keys, station_keys.ravel()]))
    row, column = np.divmod(keys, size)
    row_start = np.searchsorted(row, np.arange(size + 1))
    unit_factor = np.zeros((len(seasons), len(keys)))
    diagonal, of_parents = np.searchsorted(keys, own_keys[1:]), np.searchsorted(keys, parent_keys)
    krigings = thread_map(lambda at: krige(at, at, parents, correlation.between), seasons, jobs)
    for factor, (_, weights, variance) in zip(unit_factor, krigings, strict=True):
        factor[diagonal] = variance**-0.5
        factor[of_parents] = (-weights / np.sqrt(variance)[:, None])[usable]

    partners = np.where(row > column, np.arange(len(keys)) - row_start[row] + 1, 0)
    later = np.repeat(np.arange(len(keys)), partners)
    earlier = later - (np.repeat(np.cumsum(partners), partners) - 1 - np.arange(len(later)))
    wanted = key(column[later], column[earlier])
    joining = np.searchsorted(keys, wanted)
    pattern = Pattern(
        row_start,
        column,
        np.searchsorted(later, row_start),
        np.stack([later, earlier, np.where(keys[joining] == wanted, joining, -1)], axis=1),
    )
    h = mesh.station_weights.astype(np.float32, order="C")
    entries, products = np.searchsorted(keys, station_keys), h.take(i, 1) * h.take(j, 1)
    sums = (
        RowSums(nodes, h),
        RowSums(entries, products * np.where(i == j, 1, 2).astype(np.float32)),
        RowSums(entries, products),
    )
    joined, pair = np.unique(wanted, return_inverse=True)
    first, second = np.array(np.divmod(joined, size))[..., None] - 1
    shared = thread_map(
        lambda at: correlation.between(at[first], at[second]).ravel(), seasons, jobs
    )
    return Prior(pattern, *sums, row, unit_factor, np.array(shared, np.float32)[:, pair])


def _parents(points: Floats, count: int) -> Integers:
    """Each node's nearest earlier nodes, padded with -1."""
    parents = np.full((len(points), count), -1)
    start = 0
    while start < len(points):
        stop = min(max(3 * start // 2, 4 * count), len(points))
        near = KDTree(points[:stop]).query(points[start:stop], k=4 * count)[1]
        near[near >= np.arange(start, stop)[:, None]] = -1
        earlier_first = np.argsort(near < 0, axis=1, kind="stable")[:, :count]
        parents[start:stop] = np.take_along_axis(near, earlier_first, axis=1)
        start = stop
    return parents
