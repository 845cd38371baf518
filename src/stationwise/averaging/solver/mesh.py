"""The nodes that carry the field, and the interpolation from them to stations and region."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stationwise._runtime import vector_kernel
from stationwise.averaging.covariance import Correlation
from stationwise.averaging.kriging import krige, nearest_sites
from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats, Integers, Singles

MOST_NODES = (1400, 5000)
"""For a small region and for all land. Time and memory grow in step with the nodes."""
ALL_LAND_KM2 = 1.4e8
"""The area at which a region gets the larger number: slightly less than all land."""
STATION_SPACING_KM = 3.0
"""Stations closer than this share a node, since their weather is all but the same."""
LAND_SPACING_KM = 220.0
"""The widest spacing wanted on empty land: 2 degrees, well within the weather's range."""
LAND_NODES = 450
"""Land without stations gets at least about this many nodes, however small the region."""
LAND_PRIORITY = 0.5
"""Nodes are worth more at stations, so empty land gets them twice as far apart."""
HALF_PRIORITY_KM = 300.0
"""Stations this far outside the region get nodes twice as far apart."""
IN_CACHE = 200
"""A mesh's first nodes are few enough to stay in the processor's cache in any order."""
NODES_PER_STATION = 3
"""The fewest that surround a station. Each solve's cost grows with this number."""
NODES_PER_POINT = 8
"""The region's points are interpolated only once, so they can afford more."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Nodes in coarse-to-fine order. A small network has a node at each station."""

    points: Floats
    station_nodes: Integers
    station_weights: Floats
    """(stations, 3), like `station_nodes`: the h_i that interpolate from nodes to stations."""
    unresolved: Floats
    """The share of each station's weather variance that its nodes leave unexplained."""
    to_points: csr_array
    """(the region's points, nodes)."""
    area_weights: Floats
    """Eq. 1 on the mesh: the field's area mean is `area_weights @ field`."""
    area_shares: Floats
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

    to_stations, to_region = (
        krige(points, targets, nearest_sites(points, targets, count), correlation, ordinary=True)
        for targets, count in ((stations, NODES_PER_STATION), (region.points, NODES_PER_POINT))
    )
    to_points = to_region.matrix(len(points))
    area_shares = np.bincount(to_region.sites[:, 0], region.weight, len(points)).astype(np.float64)
    return Mesh(points, *to_stations, to_points, region.weight @ to_points, area_shares)


def _farthest_first(candidates: Floats, priority: Floats, spacing: Floats, most: int) -> Integers:
    """Farthest-point sampling: keep taking the candidate that is farthest from those taken."""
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
    """Within each level of refinement, put near nodes next to each other in memory."""
    rank = np.arange(len(points))
    level = np.log2(np.maximum(rank, IN_CACHE) / IN_CACHE) // 0.5 + (rank >= IN_CACHE)
    place = np.argsort(KDTree(points, leafsize=1).indices)
    return np.lexsort((np.where(level > 0, place, rank), level))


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
