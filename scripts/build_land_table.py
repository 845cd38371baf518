"""Build the bundled table of land fraction, heights, named outlines and coastlines.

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
from stationwise.geo.gazetteer import name_key
from stationwise.geo.geography import FULL_CELL, RELIEF_STEP, TABLE_STEP, VERTEX_STEP
from stationwise.geo.outlines import finer_cells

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
    ("France", (-56, 1, -50, 7), "South America", ["French Guiana", "GF", "GUF"]),
    ("France", (-62, 15.5, -60.5, 17), "North America", ["Guadeloupe", "GP", "GLP"]),
    ("France", (-62, 14, -60.5, 15), "North America", ["Martinique", "MQ", "MTQ"]),
    ("France", (54, -22, 57, -20), "Africa", ["Réunion", "RE", "REU"]),
    ("France", (44, -14, 46, -12), "Africa", ["Mayotte", "YT", "MYT"]),
    ("Norway", (-10, 70.5, 0, 72), "Europe", ["Jan Mayen"]),
    ("Norway", (0, 73, 40, 82), "Europe", ["Svalbard", "SJ", "SJM"]),
    ("Norway", (2, -56, 5, -53), None, ["Bouvet Island", "BV", "BVT"]),
    ("Netherlands", (-70, 11, -62, 19), "North America", ["Caribbean Netherlands", "BQ", "BES"]),
    ("New Zealand", (-174, -11, -170, -7), "Oceania", ["Tokelau", "TK", "TKL"]),
]
CONTINENTS = ("Africa", "Asia", "Europe", "North America", "South America", "Oceania", "Antarctica")
# Natural Earth leaves these in the open ocean.
ISLAND_STATES = {"Seychelles": "Africa", "Mauritius": "Africa", "Maldives": "Asia"}
# Russia is the one country that two continents share. Its other federal districts are in Europe.
ASIAN_RUSSIA = ("Urals", "Siberian", "Far Eastern")
LARGE_KM2 = 350_000
"""Countries from Germany's size up have their states in the table."""
MARGIN = 0.15
"""Degrees by which a state's shape reaches beyond its country, so that it needs no coastline."""
STATE_STEP = 0.005
"""Degrees to which the states' vertices are rounded, since fewer digits compress better."""
CONTIGUOUS_US = (-130, 24, -60, 50), ["Contiguous United States", "Contiguous US", "CONUS"]


def read_countries(folder: Path) -> tuple[np.ndarray, list[dict], dict[str, str]]:
    """Every polygon of land, the countries as territories, and the continent of each."""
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
    continents = {record["ADMIN"]: record["CONTINENT"] for record in records} | ISLAND_STATES
    for parent, bounds, continent, own_names in OVERSEAS:
        continents[own_names[0]] = continent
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
    countries = [
        {
            "name": name,
            "kind": "other" if name == own_names[0] else "countries",
            "keys": [key for key, owner in keys.items() if owner == name],
            "polygons": np.flatnonzero(member).tolist(),
            "shapes": [],
        }
        for name, member in members.items()
    ]
    return polygons, countries, continents


def read_states(
    folder: Path, land: np.ndarray, countries: list[dict]
) -> tuple[np.ndarray, list[dict], list[str]]:
    """The shapes of large countries' states, those states as territories, and their districts."""
    path = folder / "cultural" / "ne_10m_admin_1_states_provinces_lakes.shp"
    by_code = {key: country for country in countries for key in country["keys"]}
    rows: dict[str, list] = {}
    for row in shapefile.Reader(path).iterShapeRecords():
        if row.record["name"] and row.record["admin"] != "Antarctica":
            rows.setdefault(name_key(row.record["admin"]), []).append(row)
    shapes, states, districts = [], [], []
    for key in sorted(rows.keys() & by_code.keys()):
        country, own = by_code[key], land[by_code[key]["polygons"]]
        latitude = np.radians(shapely.get_y(shapely.centroid(own)))
        if shapely.area(own) @ np.cos(latitude) * geography.KM_PER_DEGREE**2 < LARGE_KM2:
            continue
        drawn = shapely.make_valid([shapely.geometry.shape(row.shape) for row in rows[key]])
        for row, shape in zip(rows[key], with_margins(drawn), strict=True):
            parts = shapely.get_parts(shape)
            parts = parts[shapely.intersects(parts, shapely.multipolygons(own))]
            if not len(parts):
                continue
            names = [row.record[field] for field in ("name", "name_en", "iso_3166_2")]
            numbers = list(range(len(shapes), len(shapes) + len(parts)))
            shapes.extend(parts)
            # A few provinces share their name with a city or a district that was cut from them.
            if same := [
                x for x in states if (x["name"], x["country"]) == (names[0], country["name"])
            ]:
                same[0]["shapes"] += numbers
                continue
            states.append(
                {
                    "name": names[0],
                    "kind": "states",
                    "keys": list(dict.fromkeys(name_key(x) for x in names if x and "~" not in x)),
                    "polygons": [],
                    "shapes": numbers,
                    "country": country["name"],
                }
            )
            districts.append(row.record["region"])
    return np.array(shapes), states, districts


def with_margins(states: np.ndarray) -> np.ndarray:
    """Each state of a country, grown in every direction in which no other state lies."""
    fine = shapely.make_valid(shapely.simplify(states, STATE_STEP))
    grown = shapely.buffer(shapely.simplify(fine, MARGIN / 3), MARGIN, quad_segs=1)
    tree, world = shapely.STRtree(fine), shapely.box(-180, -90, 180, 90)
    for i, shape in enumerate(grown):
        others = fine[np.setdiff1d(tree.query(shape), i)]
        nearby = shapely.union_all(shapely.intersection(others, shape.envelope))
        parts = shapely.get_parts(shape.difference(nearby).intersection(world))
        parts = parts[shapely.intersects(parts, fine[i]) & (shapely.area(parts) > TOLERANCE**2)]
        tolerance = min(TOLERANCE, np.sqrt(fine[i].area) / 50)
        grown[i] = shapely.multipolygons(shapely.simplify(parts, tolerance)) or fine[i]
    return shapely.set_precision(shapely.make_valid(grown), STATE_STEP)


def halves_of_russia(shapes: np.ndarray, states: list[dict], districts: list[str]) -> dict:
    """The polygons of Russia's European and Asian states, without the gaps between them."""
    halves: dict[bool, list[int]] = {False: [], True: []}
    for state, district in zip(states, districts, strict=True):
        if state["country"] == "Russia":
            halves[district in ASIAN_RUSSIA] += state["shapes"]
    europe, asia = (
        shapely.union_all(shapely.buffer(shapes[x], 2 * TOLERANCE, quad_segs=1)).simplify(TOLERANCE)
        for x in halves.values()
    )
    world = shapely.box(-180, -90, 180, 90)
    return {
        name: shapely.get_parts(shapely.set_precision(half.intersection(world), STATE_STEP))
        for name, half in (("Europe", europe), ("Asia", asia.difference(europe)))
    }


def joined_continents(
    countries: list[dict], continents: dict[str, str], russia: dict[str, list[int]]
) -> list[dict]:
    """Each continent as a territory of whole countries, and of its shapes in Russia."""
    others = [country for country in countries if country["name"] != "Russia"]
    return [
        {
            "name": name,
            "kind": "continents",
            "keys": [] if name == "Antarctica" else [name_key(name)],
            "polygons": [
                i for one in others if continents.get(one["name"]) == name for i in one["polygons"]
            ],
            "shapes": russia.get(name, []),
            "country": "Russia" if name in russia else "",
        }
        for name in CONTINENTS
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


def packed_polygons(name: str, polygons: np.ndarray) -> dict[str, np.ndarray]:
    """The inverse of `outlines.stored_polygons`."""
    _, vertices, (rings, owners) = shapely.to_ragged_array(polygons)
    return {
        f"{name}_vertices": packed(vertices),
        f"{name}_rings": rings,
        f"{name}_polygons": owners,
    }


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
    polygons, countries, continents = read_countries(folder)
    shapes, states, districts = read_states(folder, polygons, countries)
    russia = {}
    for name, half in halves_of_russia(shapes, states, districts).items():
        russia[name] = list(range(len(shapes), len(shapes) + len(half)))
        shapes = np.append(shapes, half)
    territories = countries + joined_continents(countries, continents, russia) + states
    fraction = land_fraction(polygons)
    np.savez_compressed(
        TABLE,
        land_fraction=fraction,
        **land_heights(arguments.etopo5, fraction),
        **packed_polygons("land", polygons),
        **packed_polygons("state", shapes),
        territories=np.frombuffer(json.dumps(territories).encode(), np.uint8),
        **map_lines("coast", folder / "physical" / "ne_50m_coastline.shp"),
        **map_lines("border", folder / "cultural" / "ne_50m_admin_0_boundary_lines_land.shp"),
    )
    print(f"{TABLE}: {TABLE.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
