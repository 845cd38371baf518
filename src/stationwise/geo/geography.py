"""The sphere, and the bundled table of land, elevation and outlines.

`scripts/build_land_table.py` builds the table from Natural Earth and ETOPO5.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stationwise.model.arrays import Floats, Integers

EARTH_RADIUS_KM = 6371.0
"""The mean radius."""
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180
TROPICS = 23.4
"""Their limit, in degrees of latitude."""
TABLE_STEP = 0.25
"""Degrees between the cells of the land table, whose first cell touches 90 S and 180 W."""
FULL_CELL = 10_000
"""The stored land fraction of a cell with no sea."""
RELIEF_STEP = 25.0
"""Metres: the unit of the stored standard deviation of the heights within a cell."""
VERTEX_STEP = 1e-4
"""Outlines are stored as whole multiples of this many degrees, about 11 m."""


@dataclass(frozen=True, eq=False, repr=False)
class Cells:
    """A shape cut along a latitude-longitude grid: the centroid and area of each cell's part."""

    step: float
    """The grid's step in degrees."""
    latitude: Floats
    longitude: Floats
    area: Floats
    """Square kilometres."""


def unit_vectors(latitude: ArrayLike, longitude: ArrayLike) -> Floats:
    """Positions in degrees as points on the unit sphere, one per row."""
    phi, lam = (np.radians(np.asarray(angle, np.float64)) for angle in (latitude, longitude))
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def chord_km(first: Floats, second: Floats) -> Floats:
    """The straight distance between unit vectors, which broadcast against each other."""
    apart = first - second
    return np.asarray(EARTH_RADIUS_KM * np.sqrt(np.einsum("...i,...i", apart, apart)))


def nearest_km(points: Floats, targets: Floats) -> Floats:
    """The chord distance from each of `points` to the nearest of `targets` (unit vectors)."""
    from scipy.spatial import KDTree

    # Without these options a query from far away visits most of the tree.
    tree = KDTree(targets, compact_nodes=False, balanced_tree=False)
    return np.asarray(tree.query(points)[0] * EARTH_RADIUS_KM)


def cell_area_km2(latitude: ArrayLike, step: float) -> Floats:
    """The area of square cells of `step` degrees, centred on `latitude`."""
    height = 2 * np.sin(np.radians(step / 2)) * np.cos(np.radians(latitude))
    return np.asarray(EARTH_RADIUS_KM**2 * np.radians(step) * height)


def cell_of(latitude: ArrayLike, longitude: ArrayLike, step: float) -> tuple[Integers, Integers]:
    """The row and column of positions, in a grid that starts at 90 S and 180 W."""
    row = np.minimum((np.asarray(latitude) + 90) // step, round(180 / step) - 1)
    column = (np.asarray(longitude) + 180) // step % round(360 / step)
    return row.astype(np.int64), column.astype(np.int64)


@cache
def stored(name: str) -> NDArray[Any]:
    """One array of the bundled table."""
    with (files(__package__) / "data" / "land.npz").open("rb") as file:
        return np.asarray(np.load(file)[name])


def stored_vertices(name: str) -> Floats:
    """Longitude and latitude of outlines, which are stored as differences to compress well."""
    return np.ascontiguousarray(np.cumsum(stored(name), axis=1).T * VERTEX_STEP)


def land_fraction() -> Floats:
    """The share of land in each cell of the table, by latitude and longitude."""
    return np.asarray(stored("land_fraction") / FULL_CELL)


def elevation_at(latitude: ArrayLike, longitude: ArrayLike, step: float = TABLE_STEP) -> Floats:
    """The mean elevation (m) of the land in the cells of `step` degrees that hold positions."""
    return terrain_at(latitude, longitude, step)[0]


def terrain_at(
    latitude: ArrayLike, longitude: ArrayLike, step: float = TABLE_STEP
) -> tuple[Floats, Floats]:
    """The mean and the standard deviation (m) of the land's height in those cells."""
    block = max(1, round(step / TABLE_STEP))
    row, column = cell_of(latitude, longitude, block * TABLE_STEP)
    within = np.arange(block)
    cells = (
        (block * row)[..., None, None] + within[:, None],
        (block * column)[..., None, None] + within,
    )
    land = stored("land_fraction")[cells].astype(np.float64)
    share = land / np.maximum(land.sum(axis=(-2, -1), keepdims=True), 1)
    height, relief = stored("elevation")[cells], RELIEF_STEP * stored("relief")[cells]
    mean = (share * height).sum(axis=(-2, -1))
    variance = (share * ((height - mean[..., None, None]) ** 2 + relief**2)).sum(axis=(-2, -1))
    return np.asarray(mean), np.sqrt(variance)


def valley_height(latitude: ArrayLike, longitude: ArrayLike) -> Floats:
    """Metres. Towns and stations mostly lie about one deviation below their cell's mean height."""
    mean, relief = terrain_at(latitude, longitude)
    return np.maximum(mean - relief, 0)


def terrain_range(latitude: ArrayLike, longitude: ArrayLike) -> tuple[Floats, Floats]:
    """The lowest and highest land (m) in the table's 3 x 3 cells around positions. NaN at sea."""
    row, column = cell_of(latitude, longitude, TABLE_STEP)
    land, around = stored("land_fraction"), np.arange(-1, 2)
    rows = np.clip(row[..., None, None] + around[:, None], 0, land.shape[0] - 1)
    columns = (column[..., None, None] + around) % land.shape[1]
    heights = np.where(land[rows, columns] > 0, stored("elevation")[rows, columns], np.nan)
    return np.fmin.reduce(heights, axis=(-2, -1)), np.fmax.reduce(heights, axis=(-2, -1))


def map_lines(kind: Literal["coast", "border"]) -> Floats:
    """Longitude and latitude along coasts or land borders. A row of NaN separates two lines."""
    return np.insert(stored_vertices(f"{kind}_vertices"), stored(f"{kind}_starts"), np.nan, axis=0)
