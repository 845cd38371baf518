import numpy as np
import pytest

from stationwise.api.region import make_region
from stationwise.geo import geography
from stationwise.geo.region import all_land, box, country, default_region, from_geojson
from stationwise.model.errors import StationwiseError


def rectangle(west, south, east, north):
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "coordinates": [ring]}


def test_all_land_has_the_known_area_and_height():
    land = all_land()
    assert land.area_km2 == pytest.approx(147e6, rel=0.01)
    assert land.weight.sum() == pytest.approx(1)
    assert land.weight @ land.elevation == pytest.approx(800, abs=50)
    assert land.weight[land.latitude > 0].sum() == pytest.approx(0.68, abs=0.01)


@pytest.mark.parametrize(
    ("name", "km2"),
    [("Germany", 357_000), ("France", 549_000), ("Fiji", 18_300), ("Malta", 316), ("Tuvalu", 25)],
)
def test_countries_have_their_areas(name, km2):
    assert country(name).area_km2 == pytest.approx(km2, rel=0.1 if km2 < 1000 else 0.05)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *[("de", "Germany"), ("DEU", "Germany"), (" deutschland", "Germany")],
        *[("UK", "United Kingdom"), ("U.S.A.", "United States of America"), ("NA", "Namibia")],
        *[("Cote d'Ivoire", "Ivory Coast"), ("the Netherlands", "Netherlands"), ("NO", "Norway")],
        *[("Georgia", "Georgia"), ("Georgia, USA", "Georgia, United States of America")],
        *[("us-ak", "Alaska, United States of America"), ("Bavaria", "Bayern, Germany")],
        *[("north america", "North America"), ("TK", "Tokelau")],
    ],
)
def test_countries_answer_to_their_usual_names(typed, name):
    assert country(typed).name == name


@pytest.mark.parametrize(
    ("name", "km2"),
    [("Texas", 695e3), ("AU-TAS", 68e3), ("Africa", 30.1e6), ("Europe", 10e6), ("Asia", 44.6e6)],
)
def test_states_and_continents_have_their_areas(name, km2):
    assert make_region(name).area_km2 == pytest.approx(km2, rel=0.03)


@pytest.mark.parametrize(
    ("name", "south", "north"),
    [("New Zealand", -53, -29), ("France", 41, 52), ("Netherlands", 50, 54), ("Norway", 57, 72)],
)
def test_a_country_leaves_out_territories_that_have_their_own_codes(name, south, north):
    assert south < country(name).latitude.min() < country(name).latitude.max() < north


def test_a_name_that_several_states_share_is_refused_with_advice_that_works():
    with pytest.raises(StationwiseError, match="region='Punjab, India' or region='Punjab, Pak"):
        make_region("Punjab")
    assert make_region("Punjab, India").area_km2 == pytest.approx(50_400, rel=0.03)


def test_a_station_just_offshore_belongs_to_the_nearest_land():
    places = {"Nice": (43.7, 7.25), "off Nice": (43.6, 7.25), "off Sanremo": (43.75, 7.78)}
    places |= {"Geneva": (46.2, 6.15), "open sea": (42.5, 6), "Brest, by 360": (48.45, 355.6)}
    found = country("France").holds(*np.transpose(list(places.values())))
    assert found.tolist() == [True, True, False, False, False, True]


def test_a_misspelt_country_gets_near_matches():
    with pytest.raises(StationwiseError, match=r"'Germny'.*Did you mean Germany"):
        country("Germny")


@pytest.mark.parametrize(
    ("typed", "advice", "followed"),
    [
        ("Germny", "region= takes land, a name or ISO code", "DEU"),
        ("5,47,15", "such as -10,35,30,60", "-10,35,30,60"),
        ("5,55,15,47", "such as 5,47,15,55", "5,47,15,55"),
        ("-35,135,-30,140", "west,south,east,north", "135,-35,140,-30"),
        ("-30,20,-25,25", "holds no land. Its order is W,S,E,N", "20,-30,25,-25"),
    ],
)
def test_the_advice_on_a_bad_region_works(typed, advice, followed):
    with pytest.raises(StationwiseError, match=advice):
        make_region(typed)
    assert make_region(followed).area_km2 > 1e5


def test_an_inland_box_has_the_area_of_its_piece_of_the_sphere():
    exact = geography.EARTH_RADIUS_KM**2 * np.radians(7.3) * np.diff(np.sin(np.radians([15, 25])))
    assert box(1.1, 15, 8.4, 25).area_km2 == pytest.approx(exact[0], rel=0.002)


def test_the_date_line_is_no_edge():
    halves = box(170, -50, 180, -10).area_km2 + box(-180, -50, -170, -10).area_km2
    for region in (
        box(170, -50, -170, -10),
        box(170, -50, 190, -10),
        from_geojson(rectangle(170, -50, -170, -10)),
        from_geojson(rectangle(170, -50, 190, -10)),
    ):
        assert region.area_km2 == pytest.approx(halves, rel=1e-3)
        assert (np.abs(region.longitude) >= 170).all()


def circle(latitude, longitudes):
    ring = [[float(longitude), latitude] for longitude in longitudes]
    return [*ring, ring[0]]


@pytest.mark.parametrize("latitude", [-75, 70])
@pytest.mark.parametrize(
    "longitudes",
    [
        range(-175, 180, 10),
        range(175, -180, -10),
        range(-180, 181, 10),
        range(0, 360, 10),
        range(0, 361, 10),
        [0, 90, 180, -90],
        [-120, 0, 120],
    ],
)
def test_a_ring_around_a_pole_is_the_cap(latitude, longitudes):
    cap = box(-180, -90, 180, latitude) if latitude < 0 else box(-180, latitude, 180, 90)
    ring = from_geojson({"type": "Polygon", "coordinates": [circle(latitude, longitudes)]})
    assert ring.area_km2 == pytest.approx(cap.area_km2, rel=2e-3)


def test_an_off_centre_ring_holds_the_pole():
    ring = [[east, -75 - 2 * np.cos(np.radians(east))] for east in range(-175, 186, 10)]
    ring[-1] = ring[0]
    region = from_geojson({"type": "Polygon", "coordinates": [ring]})
    assert region.distance_km(geography.unit_vectors([-90, -80], [0, 100])) == pytest.approx(
        0, abs=5
    )
    assert box(-180, -90, 180, -77).area_km2 < region.area_km2 < box(-180, -90, 180, -73).area_km2


@pytest.mark.parametrize(
    ("rings", "edges"),
    [
        (
            [circle(-70, range(-175, 180, 10)), circle(-80, range(0, 360, 10))],
            (-180, -80, 180, -70),
        ),
        (rectangle(-180, -80, 180, -70)["coordinates"], (-180, -80, 180, -70)),
        ([[*circle(60, range(-180, 181, 10))[:-1], [180, 70], [-180, 70]]], (-180, 60, 180, 70)),
        ([[*circle(40, range(-100, 101, 10))[:-1], [100, 50], [-100, 50]]], (-100, 40, 100, 50)),
    ],
)
def test_a_band_of_latitude_does_not_reach_the_pole(rings, edges):
    band = from_geojson({"type": "Polygon", "coordinates": rings})
    assert band.area_km2 == pytest.approx(box(*edges).area_km2, rel=2e-3)


def test_overlapping_features_count_once():
    features = [
        {"type": "Feature", "geometry": geometry}
        for geometry in (rectangle(0, 15, 6, 25), rectangle(4, 15, 10, 25), None)
    ]
    region = from_geojson({"type": "FeatureCollection", "features": features})
    assert region.area_km2 == pytest.approx(box(0, 15, 10, 25).area_km2)


def test_an_islet_that_the_table_lacks_is_taken_as_drawn():
    assert from_geojson(rectangle(-30, 0, -29.98, 0.02)).area_km2 == pytest.approx(4.95, rel=0.01)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: box(5, 55, 15, 47), "south below north"),
        (lambda: box(5, 47, float("nan"), 55), "not a box"),
        (lambda: box(-140, -50, -130, -40), "no land"),
        (lambda: from_geojson(rectangle(-140, -50, -130, -40)), "no land"),
        (lambda: from_geojson(rectangle(4e5, 5e6, 5e5, 6e6)), "in degrees"),
        (lambda: from_geojson({"type": "Point", "coordinates": [0, 0]}), "no Polygon"),
        (lambda: from_geojson({"type": "Polygon", "coordinates": [[1]]}), "not valid GeoJSON"),
        (lambda: from_geojson({"name": "x"}), "not valid GeoJSON"),
    ],
)
def test_bad_regions_are_refused(make, message):
    with pytest.raises(StationwiseError, match=message):
        make()


def test_distance_is_zero_inside_and_grows_outside():
    berlin_and_paris = geography.unit_vectors([52.5, 48.86], [13.4, 2.35])
    assert country("Germany").distance_km(berlin_and_paris) == pytest.approx([0, 295], abs=15)


def test_only_a_network_that_spans_the_globe_defaults_to_all_land():
    land = all_land()
    chosen = np.random.default_rng(0).choice(len(land.area), 80, p=land.weight)
    latitude, longitude = land.latitude[chosen], land.longitude[chosen]
    assert default_region(latitude, longitude) is land
    assert "within" in default_region(latitude[latitude > 0], longitude[latitude > 0]).name

    german = default_region([52.5, 53.6, 48.1, 50.9, 50.1], [13.4, 10.0, 11.6, 7.0, 8.7])
    assert german.area_km2 < 1e6
    assert german.weight @ german.latitude == pytest.approx(50.5, abs=1)


def test_map_lines_are_separated_by_gaps():
    for lines in (geography.map_lines("coast"), geography.map_lines("border")):
        assert np.isnan(lines).any()
        assert np.nanmax(np.abs(np.diff(lines[:, 1]))) < 20
