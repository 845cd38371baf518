"""The nodes that carry the field, and how stations and the region are read off them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stationwise._runtime import vector_kernel
from stationwise.averaging.covariance import Correlation, chord_km
from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats, Integers, Mask, Singles

MOST_NODES = (1400, 5000)
"""For a small region and for all land. Time and memory grow in step with the nodes."""
ALL_LAND_KM2 = 1.4e8
STATION_SPACING_KM = 3.0
"""Stations closer than this share a node."""
LAND_SPACING_KM = 220.0
LAND_NODES = 450
"""Land without stations gets at least about this many nodes, however small the region."""
LAND_PRIORITY = 0.5
"""Nodes are worth more at stations, so empty land gets them twice as far apart."""
HALF_PRIORITY_KM = 300.0
"""Stations this far outside the region get nodes twice as far apart."""
IN_CACHE = 200
NODES_PER_STATION = 3
NODES_PER_POINT = 8


@dataclass(frozen=True, eq=False)
class Mesh:
    """Nodes in coarse-to-fine order. A small network has a node at each station."""

    points: Floats
    station_nodes: Integers
    station_weights: Floats
    """(stations, 3), like `station_nodes`: the h_i that interpolate from nodes to stations."""
    missed: Floats
    """The share of each station's weather variance that its nodes cannot tell."""
    to_points: csr_array
    """(the region's points, nodes)."""
    area_weights: Floats
    """Eq. 1 on the mesh: the field's area mean is `area_weights @ field`."""
    cell_shares: Floats
    """The share of the region that lies nearest to each node, for means of squares."""

    def __len__(self) -> int:
        return len(self.points)


def most_nodes(region: Region) -> int:
    """The size of the largest mesh that a region can get."""
    return int(np.interp(region.area_km2, [0, ALL_LAND_KM2], MOST_NODES))


def build_mesh(stations: Floats, region: Region, correlation: Correlation) -> Mesh:
    """Choose nodes among the stations (unit vectors) and the region's points."""
    land_spacing = min(LAND_SPACING_KM, np.sqrt(region.area_km2 / LAND_NODES))
    candidates = np.vstack([stations, region.points])
    counts = [len(stations), len(region.points)]
    outside = region.distance_km(stations) / HALF_PRIORITY_KM
    priority = np.concatenate([1 / (1 + outside), np.full(counts[1], LAND_PRIORITY)])
    spacing = np.repeat([STATION_SPACING_KM, land_spacing], counts)
    points = candidates[_farthest_first(candidates, priority, spacing, most_nodes(region))]
    points = points[_cache_order(points)]

    nodes, weights, missed = _interpolation(points, stations, NODES_PER_STATION, correlation)
    around, shares, _ = _interpolation(points, region.points, NODES_PER_POINT, correlation)
    starts = np.arange(0, around.size + 1, NODES_PER_POINT)
    to_points = csr_array((shares.ravel(), around.ravel(), starts), (len(around), len(points)))
    cell_shares = np.bincount(around[:, 0], region.weight, len(points)).astype(np.float64)
    return Mesh(points, nodes, weights, missed, to_points, region.weight @ to_points, cell_shares)


def kriging_weights(
    targets: Floats, sources: Floats, usable: Mask, correlation: Correlation, *, sum_to_one: bool
) -> tuple[Floats, Floats]:
    """Krige each target from its own (targets, k, 3) sources. Also gives the variance left."""
    cosine = np.minimum(sources @ sources.transpose(0, 2, 1), 1)
    among = correlation(EARTH_RADIUS_KM * np.sqrt(2 - 2 * cosine))
    among *= usable[:, :, None] & usable[:, None, :]
    np.einsum("tkk->tk", among)[:] = 1
    towards = correlation(chord_km(sources, targets[:, None])) * usable
    weights, to_mean = np.linalg.solve(among, np.stack([towards, usable], -1)).transpose(2, 0, 1)
    if sum_to_one:
        weights = weights + to_mean * ((1 - weights.sum(1)) / to_mean.sum(1))[:, None]
    explained = np.einsum("tk,tk->t", weights, 2 * towards - (among @ weights[..., None])[..., 0])
    return weights, np.maximum(1 - explained, 0)


def _interpolation(
    points: Floats, targets: Floats, count: int, correlation: Correlation
) -> tuple[Integers, Floats, Floats]:
    nodes = KDTree(points).query(targets, k=count)[1]
    usable = nodes < len(points)
    nodes = np.where(usable, nodes, nodes[:, :1])
    return nodes, *kriging_weights(targets, points[nodes], usable, correlation, sum_to_one=True)


def _farthest_first(candidates: Floats, priority: Floats, spacing: Floats, most: int) -> Integers:
    """Again and again, take the candidate that is farthest from those taken so far."""
    x, y, z = (EARTH_RADIUS_KM * (candidates - candidates.mean(0))).T.astype(np.float32, order="C")
    worth, least = (np.square(array, dtype=np.float32) for array in (priority, spacing))
    chosen = [int(np.argmin(x * x + y * y + z * z))]
    score = np.full(len(candidates), np.inf, np.float32)
    while len(chosen) < most:
        _approach(x, y, z, worth, least, chosen[-1], score)
        best = int(score.argmax())
        if score[best] == 0:
            break
        chosen.append(best)
    return np.array(chosen)


def _cache_order(points: Floats) -> Integers:
    """Within each generation of a large mesh, put near nodes next to each other in memory."""
    rank = np.arange(len(points))
    generation = np.log2(np.maximum(rank, IN_CACHE) / IN_CACHE) // 0.5 + (rank >= IN_CACHE)
    place = np.argsort(KDTree(points, leafsize=1).indices)
    return np.lexsort((np.where(generation > 0, place, rank), generation))


@vector_kernel
def _approach(
    x: Singles,
    y: Singles,
    z: Singles,
    worth: Singles,
    least: Singles,
    node: int,
    score: Singles,
) -> None:
    x0, y0, z0 = x[node], y[node], z[node]
    for k in range(len(x)):
        square = (x[k] - x0) ** 2 + (y[k] - y0) ** 2 + (z[k] - z0) ** 2
        value = square * worth[k] if square > least[k] else np.float32(0)
        score[k] = value if value < score[k] else score[k]
