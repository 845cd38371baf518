"""Polygons in longitude and latitude: the land, users' shapes, and the cells they cover."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from stationwise.geo.geography import VERTEX_STEP, Cells, cell_area_km2, stored, stored_vertices
from stationwise.model.arrays import Floats, Mask
from stationwise.model.errors import StationwiseError

Polygons = NDArray[np.object_]

_LONGEST_CLOSING_EDGE = 45.0
"""Degrees of longitude. An edge this short across the date line is surely meant to cross it."""
_WHOLE_WORLD_STEP = 512.0
"""The smallest power of two, in degrees, for which one cell holds the globe."""
_OFFSHORE = 0.25
"""Degrees. Simplified coasts, lighthouses and rounded positions put stations this far at sea."""


@cache
def stored_polygons(name: str) -> Polygons:
    """One set of polygons of the bundled table."""
    offsets = stored(f"{name}_rings"), stored(f"{name}_polygons")
    vertices = stored_vertices(f"{name}_vertices")
    return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, vertices, offsets))


def land_polygons() -> Polygons:
    """All land, as the separate pieces of every country."""
    return stored_polygons("land")


def inside(outline: Polygons, latitude: Floats, longitude: Floats) -> Mask:
    """Whether positions lie in an outline. One just offshore belongs to the nearest land."""
    positions = np.column_stack([(longitude + 180) % 360 - 180, latitude])
    low, high = shapely.total_bounds(outline).reshape(2, 2)
    found = ((positions >= low - _OFFSHORE) & (positions <= high + _OFFSHORE)).all(axis=1)
    points = np.asarray(shapely.points(positions[found]))
    held = _held(outline, points)
    near = np.flatnonzero(~held & _held(surroundings(outline, _OFFSHORE), points))
    at_sea = near[~_held(land_polygons(), points[near])]
    to_outline = _offshore(outline, points[at_sea])
    close = np.isfinite(to_outline)
    to_land = _offshore(land_polygons(), points[at_sea[close]])
    held[at_sea[close]] = to_outline[close] <= to_land + VERTEX_STEP
    found[found] = held
    return np.asarray(found)


def surroundings(polygons: Polygons, degrees: float) -> Polygons:
    """A box around each polygon, with a margin."""
    return np.asarray(
        shapely.box(*(shapely.bounds(polygons) + np.repeat([-degrees, degrees], 2)).T)
    )


def to_bytes(outline: Polygons) -> bytes:
    """An outline as well-known binary."""
    return bytes(shapely.to_wkb(shapely.geometrycollections(outline)))


def from_bytes(binary: bytes) -> Polygons:
    """The inverse of `to_bytes`."""
    return np.asarray(shapely.get_parts(shapely.from_wkb(binary)))


def _held(polygons: Polygons, points: Polygons) -> Mask:
    found = shapely.STRtree(points).query(polygons, "intersects")[1]
    return np.isin(np.arange(len(points)), found)


def _offshore(polygons: Polygons, points: Polygons) -> Floats:
    """Degrees from each point to the nearest polygon, or infinity beyond `_OFFSHORE`."""
    distance = np.full(len(points), np.inf)
    (near, _), found = shapely.STRtree(polygons).query_nearest(points, _OFFSHORE, True)
    distance[near] = found
    return distance


def geojson_polygons(geojson: Mapping[str, Any]) -> Polygons:
    """The polygons of a GeoJSON object, mended where they cross themselves or the date line.

    A ring around a pole encloses the cap up to that pole.
    """
    try:
        shapes = [shapely.geometry.shape(geometry) for geometry in _geometries(geojson)]
    except (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError) as bad:
        raise StationwiseError(f"The region is not valid GeoJSON: {bad}") from bad
    polygons = shapely.get_parts(shapely.force_2d(shapes)) if shapes else np.empty(0, object)
    polygons = polygons[~shapely.is_empty(polygons)]
    if not len(polygons):
        raise StationwiseError("The region's GeoJSON holds no Polygon or MultiPolygon.")
    west, south, east, north = shapely.total_bounds(polygons)
    if not (west >= -360 and east <= 360.001 and south >= -90.001 and north <= 90.001):
        raise StationwiseError(
            f"The region's coordinates run from ({west:g}, {south:g}) to ({east:g}, {north:g}). "
            "GeoJSON needs longitude, then latitude, in degrees (EPSG:4326)."
        )
    return np.array([_enclosed(polygon) for polygon in polygons])


def land_within(polygons: Polygons, land: Polygons | None = None) -> Polygons:
    """The `land`, by default all, inside polygons whose longitudes may pass the date line."""
    shape = shapely.union_all(on_the_map(polygons))
    shapely.prepare(shape)
    land = land_polygons() if land is None else land
    land = land[shapely.intersects(shape, land)]
    cut = ~shapely.contains(shape, land)
    land[cut] = shapely.intersection(land[cut], shape)
    return _with_area(land)


def on_the_map(polygons: Polygons) -> Polygons:
    """Cut polygons at the date line, and move every piece between 180 W and 180 E."""
    turns = [
        shapely.transform(polygons, lambda xy, by=by: np.add(xy, (by, 0))) for by in (-360, 0, 360)
    ]
    return _with_area(shapely.intersection(np.concatenate(turns), shapely.box(-180, -90, 180, 90)))


def finer_cells(
    polygons: Polygons, wanted: Callable[[Floats, Floats, float], Mask] | None = None
) -> Iterator[Cells]:
    """Cut polygons along ever finer grids, halving the step each time.

    Only the cells for which `wanted(latitude, longitude, step)` holds at the centre are kept.
    """
    pieces, step = polygons, _WHOLE_WORLD_STEP
    corners = np.tile([-180.0, -90.0], (len(pieces), 1))
    while True:
        step /= 2
        quarters = step * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
        corners = (corners[:, None] + quarters).reshape(-1, 2)
        pieces = np.repeat(pieces, len(quarters))
        if wanted:
            keep = wanted(corners[:, 1] + step / 2, corners[:, 0] + step / 2, step)
            pieces, corners = pieces[keep], corners[keep]
        pieces, corners = _clip(pieces, corners, step)
        yield _measure(pieces, corners, step)


def _clip(pieces: Polygons, corners: Floats, step: float) -> tuple[Polygons, Floats]:
    # Intersections are the whole cost, so pieces that are wholly in or out never meet one.
    bounds = shapely.bounds(pieces)
    low, high = bounds[:, :2] - corners, bounds[:, 2:] - corners
    touching = ((low < step) & (high > 0)).all(axis=1)
    crossing = touching & ((low < 0) | (high > step)).any(axis=1)
    filled = crossing & (shapely.area(pieces) >= (2 * step) ** 2 * (1 - 1e-12))
    crossing &= ~filled
    pieces[filled] = shapely.box(*corners[filled].T, *(corners[filled] + step).T)
    boxes = shapely.box(*corners[crossing].T, *(corners[crossing] + step).T)
    pieces[crossing] = shapely.intersection(pieces[crossing], boxes)
    parts, whole = shapely.get_parts(pieces[touching], return_index=True)
    solid = shapely.area(parts) > 0
    return parts[solid], corners[touching][whole[solid]]


def _measure(pieces: Polygons, corners: Floats, step: float) -> Cells:
    longitude, latitude = shapely.get_coordinates(shapely.centroid(pieces)).T
    area = shapely.area(pieces) / step**2 * cell_area_km2(latitude, step)
    cell = np.unique(corners[:, 1] + 1j * corners[:, 0], return_inverse=True)[1]
    total = np.bincount(cell, area).astype(np.float64)
    centroid = (np.bincount(cell, area * angle) / total for angle in (latitude, longitude))
    return Cells(step, next(centroid), next(centroid), total)


def _with_area(shapes: Polygons) -> Polygons:
    parts = shapely.get_parts(shapes)
    return np.asarray(parts[shapely.area(parts) > 0])


def _geometries(node: Mapping[str, Any] | None) -> Iterator[Mapping[str, Any]]:
    if node is None:
        return
    if node["type"] in ("Polygon", "MultiPolygon"):
        yield node
    for child in (node.get("geometry"), *node.get("features", ()), *node.get("geometries", ())):
        yield from _geometries(child)


def _enclosed(polygon: "shapely.Polygon") -> "shapely.Geometry":
    """The area inside a polygon's outer ring and outside its holes, on the map."""
    shell, *holes = (
        shapely.union_all(on_the_map(shapely.make_valid([shapely.Polygon(_unwrapped(ring))])))
        for ring in map(shapely.get_coordinates, shapely.get_rings(polygon))
    )
    return shell.difference(shapely.union_all(holes)) if holes else shell


def _unwrapped(ring: Floats) -> Floats:
    """Read an edge from 170 to -170 as the short one, and close a ring around a pole there."""
    longitude, latitude = ring.T
    edges, east = np.abs(np.diff(longitude)), np.unwrap(longitude, period=360)
    # An edge of a full turn is a parallel, as along a band of latitude, unless it only closes a
    # ring that meets the date line at a single point.
    on_date_line = np.isin(longitude, longitude[:-1][edges > 359] + [[0], [360], [-360]])
    if len(np.unique(latitude[on_date_line])) > 1:
        return ring
    if abs(east[-1] - east[0]) < 180:
        return np.column_stack([east, latitude])
    # A wide shape with one long, straight side also seems to go all the way round.
    closing = (360 - edges[edges > 180]).max()
    if closing > max(_LONGEST_CLOSING_EDGE, edges[edges <= 180].max(initial=0)):
        return ring
    # The cut to the pole starts from the nearest vertex, so that it crosses no other edge.
    pole = np.copysign(90, latitude.mean())
    start = np.argmax(pole * latitude)
    longitude, latitude = np.vstack([ring[start:-1], ring[: start + 1]]).T
    east = np.unwrap(longitude, period=360)
    east -= 360 * (east.mean() // 360)
    return np.column_stack([[*east, east[-1], east[0]], [*latitude, pole, pole]])
