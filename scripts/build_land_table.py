"""Build the bundled table of land fraction, heights, country outlines and coastlines.

Both sources are in the public domain: Natural Earth, and NOAA's ETOPO5. To get them and run this:

    apt-get download ferret-datasets && dpkg -x ferret-datasets_*.deb ferret
    micromamba create -y -p ./cartopy -c conda-forge --no-deps cartopy_offlinedata
    pip install pyshp
    python scripts/build_land_table.py cartopy/share/cartopy/shapefiles/natural_earth \\
        ferret/usr/share/ferret-vis/data/etopo5.cdf
"""

import argparse
import json
from pathlib import Path

import netCDF4
import numpy as np
import shapefile
import shapely

from stationwise.geo import geography
from stationwise.geo.geography import FULL_CELL, RELIEF_STEP, TABLE_STEP, VERTEX_STEP
from stationwise.geo.outlines import finer_cells, name_key

TABLE = Path(geography.__file__).parent / "data" / "land.npz"
TOLERANCE = 0.02
"""Degrees by which an outline may be simplified; less for islands, to keep their area."""
NAME_FIELDS = (
    *("ADMIN", "NAME", "NAME_LONG", "ISO_A2_EH", "ISO_A3_EH", "NAME_EN", "FORMAL_EN"),
    *("NAME_CIAWF", "NAME_ALT", "NAME_DE", "NAME_ES", "NAME_FR", "NAME_PT"),
)
OTHER_NAMES = {
    "United Kingdom": ["UK", "Great Britain", "Britain"],
    "Turkey": ["Türkiye"],
    "Netherlands": ["Holland"],
    "United Arab Emirates": ["UAE"],
    "Democratic Republic of the Congo": ["DRC", "DR Congo", "Congo-Kinshasa"],
    "Republic of the Congo": ["Congo-Brazzaville"],
    "Vietnam": ["Viet Nam"],
}
# Natural Earth draws these as part of another country, but ISO 3166 lists them by themselves.
OVERSEAS = [
    ("France", (-56, 1, -50, 7), ["French Guiana", "GF", "GUF"]),
    ("France", (-62, 15.5, -60.5, 17), ["Guadeloupe", "GP", "GLP"]),
    ("France", (-62, 14, -60.5, 15), ["Martinique", "MQ", "MTQ"]),
    ("France", (54, -22, 57, -20), ["Réunion", "RE", "REU"]),
    ("France", (44, -14, 46, -12), ["Mayotte", "YT", "MYT"]),
    ("Norway", (-10, 70.5, 0, 72), ["Jan Mayen"]),
    ("Norway", (0, 73, 40, 82), ["Svalbard", "SJ", "SJM"]),
    ("Norway", (2, -56, 5, -53), ["Bouvet Island", "BV", "BVT"]),
    ("Netherlands", (-70, 11, -62, 19), ["Caribbean Netherlands", "BQ", "BES"]),
]
CONTIGUOUS_US = (-130, 24, -60, 50), ["Contiguous United States", "Contiguous US", "CONUS"]


def read_countries(folder: Path) -> tuple[np.ndarray, list[dict]]:
    """Every polygon of land, and the countries with their names and polygons."""
    rows = shapefile.Reader(folder / "cultural" / "ne_10m_admin_0_countries.shp").shapeRecords()
    shapes = shapely.make_valid([shapely.geometry.shape(row.shape) for row in rows])
    parts, owner = shapely.get_parts(shapes, return_index=True)
    parts = shapely.simplify(parts, np.minimum(TOLERANCE, np.sqrt(shapely.area(parts)) / 50))
    parts, source = shapely.get_parts(shapely.set_precision(parts, VERTEX_STEP), return_index=True)
    solid = shapely.area(parts) > 0
    polygons, owner = parts[solid], owner[source][solid]

    # Larger countries come first, and so keep a name or code that a dependency shares.
    order = np.argsort(-shapely.area(shapes))
    records = [rows[index].record for index in order]
    names = [[record[field] for field in NAME_FIELDS] for record in records]
    members = {names[rank][0]: owner == index for rank, index in enumerate(order)}
    for parent, bounds, own_names in OVERSEAS:
        members[own_names[0]] = members[parent] & shapely.within(polygons, shapely.box(*bounds))
        members[parent] &= ~members[own_names[0]]
        names.append(own_names)
    bounds, own_names = CONTIGUOUS_US
    inside = shapely.within(polygons, shapely.box(*bounds))
    members[own_names[0]] = members["United States of America"] & inside
    names.append(own_names)

    keys = {name_key(own[0]): own[0] for own in names}
    for rank in range(len(NAME_FIELDS)):
        for own in names:
            if rank < len(own) and own[rank] not in ("", "-99"):
                keys.setdefault(name_key(own[rank]), own[0])
    keys |= {name_key(other): name for name, others in OTHER_NAMES.items() for other in others}
    return polygons, [
        {
            "name": name,
            "keys": [key for key, owner in keys.items() if owner == name],
            "polygons": np.flatnonzero(member).tolist(),
        }
        for name, member in members.items()
    ]


def land_fraction(polygons: np.ndarray) -> np.ndarray:
    """The share of each cell that the polygons cover."""
    cells = next(cells for cells in finer_cells(polygons) if cells.step == TABLE_STEP)
    row, column = geography.cell_of(cells.latitude, cells.longitude, TABLE_STEP)
    share = cells.area / geography.cell_area_km2((row + 0.5) * TABLE_STEP - 90, TABLE_STEP)
    fraction = np.zeros((round(180 / TABLE_STEP), round(360 / TABLE_STEP)), np.uint16)
    fraction[row, column] = np.clip(np.rint(share * FULL_CELL), 1, FULL_CELL)
    return fraction


def land_heights(etopo5: Path, fraction: np.ndarray) -> dict[str, np.ndarray]:
    """The mean height of each cell's land, to 10 m, and the standard deviation about it.

    Lake floors and depressions count as 0.
    """
    with netCDF4.Dataset(etopo5) as source:
        height = np.asarray(source["ROSE"][:], np.float64)
    height = np.maximum(np.roll(height, height.shape[1] // 2, axis=1), 0)

    def cell_sums(nodes: np.ndarray) -> np.ndarray:
        # ETOPO5 gives heights at the corners of its cells.
        nodes = nodes[1:] + nodes[:-1]
        nodes = nodes + np.roll(nodes, -1, axis=1)
        return nodes.reshape(fraction.shape[0], 3, fraction.shape[1], 3).sum(axis=(1, 3))

    count = np.maximum(cell_sums(1.0 * (height > 0)), 1)
    mean, mean_square = (cell_sums(height**power) / count * (fraction > 0) for power in (1, 2))
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
    return {
        "elevation": (np.rint(mean / 10) * 10).astype(np.int16),
        "relief": np.rint(spread / RELIEF_STEP).astype(np.uint8),
    }


def packed(vertices: np.ndarray) -> np.ndarray:
    """The inverse of `geography.stored_vertices`."""
    steps = np.diff(np.rint(vertices / VERTEX_STEP).astype(np.int32), axis=0, prepend=0)
    return np.ascontiguousarray(steps.T, np.int32)


def map_lines(name: str, path: Path) -> dict[str, np.ndarray]:
    """Lines to draw on maps, to a hundredth of a degree."""
    shapes = [shapely.geometry.shape(shape) for shape in shapefile.Reader(path).shapes()]
    lines = shapely.simplify(shapely.get_parts(shapes), TOLERANCE)
    starts = np.cumsum(shapely.get_num_coordinates(lines))[:-1].astype(np.int32)
    vertices = packed(shapely.get_coordinates(lines).round(2))
    return {f"{name}_vertices": vertices, f"{name}_starts": starts}


def main() -> None:
    """Write the table into the package."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("natural_earth", type=Path)
    parser.add_argument("etopo5", type=Path)
    arguments = parser.parse_args()
    folder = arguments.natural_earth
    polygons, countries = read_countries(folder)
    _, vertices, (ring_offsets, polygon_offsets) = shapely.to_ragged_array(polygons)
    fraction = land_fraction(polygons)
    np.savez_compressed(
        TABLE,
        land_fraction=fraction,
        **land_heights(arguments.etopo5, fraction),
        land_vertices=packed(vertices),
        ring_offsets=ring_offsets,
        polygon_offsets=polygon_offsets,
        countries=np.frombuffer(json.dumps(countries).encode(), np.uint8),
        **map_lines("coast", folder / "physical" / "ne_50m_coastline.shp"),
        **map_lines("border", folder / "cultural" / "ne_50m_admin_0_boundary_lines_land.shp"),
    )
    print(f"{TABLE}: {TABLE.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
