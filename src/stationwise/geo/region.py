"""The land that is averaged over, as points that each stand for an area."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stationwise.geo.geography import (
    EARTH_RADIUS_KM,
    KM_PER_DEGREE,
    TABLE_STEP,
    Cells,
    cell_area_km2,
    cell_of,
    land_fraction,
    nearest_km,
    terrain_at,
    unit_vectors,
)
from stationwise.model.arrays import Floats, Mask
from stationwise.model.errors import StationwiseError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ALL_LAND = "all land"
COARSEST_STEP = 1.0
"""Degrees: a tenth of the distance over which monthly weather is correlated."""
FINEST_STEP = 1 / 64
"""Degrees, or under 2 km: about the accuracy of the bundled outlines."""
ENOUGH_CELLS = 1000
"""A region's grid is halved until it has this many cells, or reaches the finest step."""
ISLET_KM2 = 500.0
"""A user's outline below this size that meets no land is an island that the table lacks."""
SPOT_HEIGHT_KM = 5.0
"""The width of the Gaussian within which land lies at about a station's height: a broad valley."""
GLOBAL_REACH_KM = 2000.0
"""A network spans the globe if half of each hemisphere's land is this close to a station."""
SURROUNDINGS_KM = (100, 500)
"""The least and the most that "the land around the stations" reaches from a station."""


@dataclass(frozen=True, eq=False, repr=False)
class Region(Cells):
    """Land, cut along a latitude-longitude grid. Each point is the centroid of one cell's part."""

    name: str
    known_levels: Floats | None = None
    """`levels`, where they are known better than from the land table."""
    outline: NDArray[np.object_] | None = None
    """Its polygons. All land, and the land around a network's stations, have none."""
    country: str = ""
    """The country of a state in a split."""

    def __repr__(self) -> str:
        return f"<Region {self.name}: {self.area_km2:,.0f} km2>"

    @cached_property
    def points(self) -> Floats:
        """The points as unit vectors."""
        return unit_vectors(self.latitude, self.longitude)

    @cached_property
    def levels(self) -> Floats:
        """(2, points): two heights in metres, which each stand for half of a cell's land.

        They have the mean and the standard deviation of its heights.
        """
        if self.known_levels is not None:
            return self.known_levels
        mean, relief = terrain_at(self.latitude, self.longitude, self.step)
        return np.asarray(mean + np.outer([-1, 1], np.minimum(relief, mean)))

    @cached_property
    def elevation(self) -> Floats:
        """The mean elevation of each cell's land, in metres."""
        return np.asarray(self.levels.mean(axis=0))

    @property
    def weight(self) -> Floats:
        """The dA / A of Eq. 1: weights of the points that sum to one."""
        return self.area / self.area_km2

    @property
    def area_km2(self) -> float:
        """The region's whole area."""
        return float(self.area.sum())

    @property
    def binary(self) -> bytes | None:
        """The outline as well-known binary."""
        if self.outline is None:
            return None
        from stationwise.geo.outlines import to_bytes

        return to_bytes(self.outline)

    def distance_km(self, points: Floats) -> Floats:
        """The chord distance from unit vectors to the region: zero inside, to within a cell."""
        half_diagonal = self.step * KM_PER_DEGREE / np.sqrt(2)
        return np.asarray(np.maximum(nearest_km(points, self.points) - half_diagonal, 0))

    def holds(self, latitude: ArrayLike, longitude: ArrayLike) -> Mask:
        """Whether stations stand in the region. One without an outline holds them all."""
        if self.outline is None:
            return np.ones(np.shape(latitude), np.bool_)
        from stationwise.geo.outlines import inside

        return inside(self.outline, np.asarray(latitude, float), np.asarray(longitude, float))

    def share_of(self, other: "Region", reach_km: float = 0) -> float:
        """The share of another region inside this one's outline or, lacking one, within reach."""
        if self.name == ALL_LAND:
            return 1.0
        if self.outline is None:
            return float(other.weight @ (self.distance_km(other.points) <= reach_km))
        return float(other.weight @ self.holds(other.latitude, other.longitude))

    def with_spot_heights(self, points: Floats, heights: Floats) -> Self:
        """Refine the heights with those known at some unit vectors, in metres or NaN.

        The table's mean is right for a whole cell, but a town in a valley lies far below it. So
        known heights count in as far as the region covers only a part of the table's cell.
        """
        from scipy.spatial import KDTree

        known = np.isfinite(heights)
        if self.step >= TABLE_STEP or not known.any():
            return self
        row, column = cell_of(self.latitude, self.longitude, TABLE_STEP)
        cell = np.unique([row, column], axis=1, return_inverse=True)[1]
        land = land_fraction()[row, column] * cell_area_km2(self.latitude, TABLE_STEP)
        covered = np.bincount(cell, self.area)[cell] / np.maximum(land, 1e-9)
        distance, nearest = KDTree(points[known]).query(self.points)
        closeness = np.exp(-0.5 * (EARTH_RADIUS_KM * distance / SPOT_HEIGHT_KM) ** 2)
        share = np.maximum(1 - covered, 0) * closeness
        levels = self.levels + share * (heights[known][nearest] - self.levels)
        return replace(self, known_levels=levels)


@cache
def all_land() -> Region:
    """All land, with Antarctica and lakes but without ice shelves."""
    fraction = land_fraction()
    row, column = np.nonzero(fraction)
    latitude, longitude = (row + 0.5) * TABLE_STEP - 90, (column + 0.5) * TABLE_STEP - 180
    area = fraction[row, column] * cell_area_km2(latitude, TABLE_STEP)
    block = round(COARSEST_STEP / TABLE_STEP)
    cell = row // block * fraction.shape[1] + column // block
    sums = np.array([np.bincount(cell, area * x) for x in (1, latitude, longitude)], np.float64)
    total, north, east = sums[:, sums[0] > 0]
    return Region(COARSEST_STEP, north / total, east / total, total, ALL_LAND)


def country(name: str) -> Region:
    """A country, a state or a continent, by one of its usual names or its ISO code."""
    from stationwise.geo.gazetteer import find_territory

    territory = find_territory(name)
    return outlined(territory.full_name, territory.outline())


def outlined(name: str, outline: NDArray[np.object_], enough: int = ENOUGH_CELLS) -> Region:
    """The region within polygons of land, cut into at least `enough` cells if it is not tiny."""
    from stationwise.geo.outlines import finer_cells

    return replace(_fine_enough(name, finer_cells(outline), enough), outline=outline)


def box(west: float, south: float, east: float, north: float) -> Region:
    """The land in a box. It crosses the date line if `west` is greater than `east`."""
    import shapely

    from stationwise.geo.outlines import land_within

    edges = f"{west:g},{south:g},{east:g},{north:g}"
    width = east - west if east > west else (east - west) % 360
    if not (-90 <= south < north <= 90 and max(abs(west), abs(east)) <= 360 and 0 < width <= 360):
        raise StationwiseError(
            f"`--region {edges}` is not a box. Give west,south,east,north in degrees, "
            "with south below north, such as 5,47,15,55."
        )
    land = land_within(np.array([shapely.box(west, south, west + width, north)]))
    if not len(land):
        raise StationwiseError(f"`--region {edges}` holds no land. Its order is W,S,E,N.")
    return outlined(f"the land in {edges} (W,S,E,N)", land)


def from_geojson(geojson: Mapping[str, Any], name: str = "the given outline") -> Region:
    """The land inside the polygons of a GeoJSON geometry, feature or collection."""
    from stationwise.geo import outlines

    polygons = outlines.geojson_polygons(geojson)
    if len(land := outlines.land_within(polygons)):
        return outlined(f"the land in {name}", land)
    if len(islets := outlines.on_the_map(polygons)):
        region = outlined(name, islets)
        if region.area_km2 < ISLET_KM2:
            return region
    raise StationwiseError(
        f"There is no land in {name}. GeoJSON gives longitude first, then latitude."
    )


def default_region(
    latitude: ArrayLike, longitude: ArrayLike, reporting: Mask | None = None
) -> Region:
    """All land if stations at these positions span the globe, or else the land around them.

    That land is drawn around those that are `reporting` in the years to be solved, if any are.
    """
    stations, land = unit_vectors(latitude, longitude), all_land()
    near = nearest_km(land.points, stations) < GLOBAL_REACH_KM
    hemispheres = (land.latitude > 0, land.latitude < 0, land.longitude > 0, land.longitude < 0)
    if all(np.average(near[half], weights=land.area[half]) > 0.5 for half in hemispheres):
        return land
    if reporting is not None and reporting.any():
        stations = stations[reporting]
    return _surroundings(np.unique(stations, axis=0))


def joined(regions: list[Region]) -> tuple[Region, "csr_array"]:
    """The cells of many regions as one, and the (regions, cells) weights of each one's mean."""
    from scipy.sparse import csr_array

    latitude, longitude, area, weight, levels = (
        np.concatenate([getattr(region, name) for region in regions], axis=-1)
        for name in ("latitude", "longitude", "area", "weight", "levels")
    )
    starts = np.cumsum([0, *(len(region.area) for region in regions)])
    step = max(region.step for region in regions)
    cells = Region(step, latitude, longitude, area, "", levels)
    return cells, csr_array((weight, np.arange(len(area)), starts))


def _surroundings(stations: Floats) -> Region:
    import shapely
    from scipy.spatial import KDTree

    from stationwise.geo.outlines import finer_cells, land_polygons

    # Far enough to close the usual gap between neighbouring stations.
    gaps = KDTree(stations).query(stations, k=[2])[0] * EARTH_RADIUS_KM
    reach = 50 * round(np.quantile(np.clip(gaps, *SURROUNDINGS_KM), 0.9) / 50)
    if len(stations) == 1:
        reach = SURROUNDINGS_KM[0]

    def within(latitude: Floats, longitude: Floats, step: float) -> Mask:
        distance = nearest_km(unit_vectors(latitude, longitude), stations)
        return np.asarray(distance <= reach + step * KM_PER_DEGREE)

    def trimmed(polygons: NDArray[np.object_]) -> Iterator[Cells]:
        for cells in finer_cells(polygons, within):
            keep = within(cells.latitude, cells.longitude, 0)
            yield Cells(cells.step, cells.latitude[keep], cells.longitude[keep], cells.area[keep])

    region = _fine_enough(f"the land within {reach} km of the stations", trimmed(land_polygons()))
    if len(region.area):
        return region
    everywhere = np.array([shapely.box(-180, -90, 180, 90)])
    return _fine_enough(f"the sea within {reach} km of the stations", trimmed(everywhere))


def _fine_enough(name: str, grids: Iterator[Cells], enough: int = ENOUGH_CELLS) -> Region:
    cells = next(
        cells
        for cells in grids
        if cells.step <= (COARSEST_STEP if len(cells.area) >= enough else FINEST_STEP)
    )
    return Region(**vars(cells), name=name)
