"""The nodes that carry the field, and the interpolation from them to stations and region."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stationwise._runtime import thread_map, vector_kernel
from stationwise.averaging.correlation import HEIGHT, POINT, stretched
from stationwise.averaging.covariance import Covariance
from stationwise.averaging.kriging import krige, nearest_sites, unexplained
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
LAND_NODES = ((5, 120), (25, 450))
"""Numbers of stations, and about the least number of nodes on land, however small the region.
Few stations show only a smooth field."""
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

    places: Floats
    """(12, nodes, 6): the nodes as `Correlation.between` takes them, in each calendar month."""
    coordinates: Floats
    """(nodes, 4): near nodes in these have similar weather."""
    scale: Floats
    """(12, nodes): the weather's standard deviation."""
    station_nodes: Integers
    station_weights: Floats
    """(stations, 3), like `station_nodes`: the h_i that interpolate from nodes to stations."""
    unresolved: Floats
    """(stations, 12): the variance of each station's weather that its nodes leave unexplained."""
    to_points: csr_array
    """(the region's points, nodes): the mean over the heights of each point's cell."""
    area_weights: Floats
    """Eq. 1 on the mesh: the field's area mean is `area_weights @ field`."""
    area_shares: Floats
    """The share of the region that lies nearest to each node, for means of squares."""

    def __len__(self) -> int:
        return len(self.coordinates)


def most_nodes(region: Region) -> int:
    """The size of the largest mesh that a region can get."""
    return int(np.interp(region.area_km2, [0, ALL_LAND_KM2], MOST_NODES))


def build_mesh(covariance: Covariance, region: Region, jobs: int | None = None) -> Mesh:
    """Choose nodes among the stations and the low and the high land of the region's cells."""
    stations, between = covariance.stations, covariance.correlation.between
    land = np.column_stack([np.tile(region.points, (2, 1)), region.levels.ravel() / 1000])
    candidates, counts = np.vstack([stations, land]), [len(stations), len(land)]
    coordinates = stretched(candidates[:, POINT], candidates[:, HEIGHT], covariance.stretch)
    outside = region.distance_km(stations[:, POINT]) / HALF_PRIORITY_KM
    priority = np.concatenate([1 / (1 + outside), np.full(len(land), LAND_PRIORITY)])
    spacing = np.repeat([STATION_SPACING_KM, _land_spacing(region, covariance)], counts)
    chosen = _farthest_first(coordinates, priority, spacing, most_nodes(region))
    chosen = chosen[_cache_order(coordinates[chosen])]
    nodes = candidates[chosen, :3], candidates[chosen, HEIGHT]
    places, scale = covariance.places(*nodes), covariance.scale(*nodes).T

    # One set of weights serves all months. A target takes its nearest node's kind of weather.
    annual = places.mean(axis=0)
    near_stations, near_land = (
        nearest_sites(coordinates[chosen], targets, count)
        for targets, count in zip(
            np.split(coordinates, counts[:1]), (NODES_PER_STATION, NODES_PER_POINT), strict=True
        )
    )
    to_stations, to_land = (
        krige(annual, _beside(annual, near, targets), near, between, ordinary=True, jobs=jobs)
        for targets, near in ((stations, near_stations), (land, near_land))
    )

    def unresolved(month: int) -> Floats:
        own = _beside(places[month], near_stations, stations)
        around = places[month][to_stations.sites]
        towards = between(around, own[:, None])[..., 0]
        share = unexplained(to_stations.weights, between(around, around), towards)
        return np.asarray(share * scale[month, near_stations[:, 0]] ** 2)

    by_level, cells = to_land.matrix(len(chosen)), len(region.area)
    to_points = (by_level[:cells] + by_level[cells:]) / 2
    area_shares = np.bincount(near_land[:, 0], np.tile(region.weight / 2, 2), len(chosen))
    return Mesh(
        places,
        coordinates[chosen],
        scale,
        to_stations.sites,
        to_stations.weights,
        np.column_stack(thread_map(unresolved, range(12), jobs)),
        to_points,
        region.weight @ to_points,
        area_shares.astype(np.float64),
    )


def _beside(nodes: Floats, nearest: Integers, targets: Floats) -> Floats:
    """Targets as places, with the range and the layering of their nearest nodes."""
    return np.column_stack([targets, nodes[nearest[:, 0], HEIGHT + 1 :]])


def _land_spacing(region: Region, covariance: Covariance) -> float:
    """In km. Mountains fill a volume, and need a wider spacing for the same number of nodes."""
    depth = covariance.stretch * (region.weight @ np.ptp(region.levels, axis=0)) / 1000
    area = region.area_km2 / np.interp(len(covariance.stations), *np.transpose(LAND_NODES))
    return float(min(LAND_SPACING_KM, max(np.sqrt(area), np.cbrt(area * depth))))


def _farthest_first(candidates: Floats, priority: Floats, spacing: Floats, most: int) -> Integers:
    """Farthest-point sampling: keep taking the candidate that is farthest from those taken."""
    axes = (EARTH_RADIUS_KM * (candidates - candidates.mean(0))).T.astype(np.float32, order="C")
    worth, least = (np.square(array, dtype=np.float32) for array in (priority, spacing))
    chosen = [int(np.argmin(np.sum(axes**2, axis=0)))]
    score = np.full(len(candidates), np.inf, np.float32)
    while len(chosen) < most:
        _approach(axes, worth, least, chosen[-1], score)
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
def _approach(axes: Singles, worth: Singles, least: Singles, node: int, score: Singles) -> None:
    x, y, z, h = axes[0], axes[1], axes[2], axes[3]
    x0, y0, z0, h0 = x[node], y[node], z[node], h[node]
    for k in range(len(x)):
        square = (x[k] - x0) ** 2 + (y[k] - y0) ** 2 + (z[k] - z0) ** 2 + (h[k] - h0) ** 2
        value = square * worth[k] if square > least[k] else np.float32(0)
        score[k] = value if value < score[k] else score[k]
