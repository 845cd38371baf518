"""Regions and places from one run, on simulated networks."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stationwise as sw
from stationwise.geo.region import country
from stationwise.io.places import read_places
from tests.averaging.small_networks import region, rms, simulated
from tests.averaging.test_regions import rectangle

QUICK = {"breaks": False, "weights": False, "uncertainty": False, "field": False, "jobs": 1}
PLACES = pd.DataFrame(
    {
        "name": ["Kraków", "Valley", "Summit"],
        "latitude": [50.06, 49.2, 49.2],
        "longitude": [19.94, 20.1, 20.1],
        "elevation": [np.nan, 600, 2600],
    }
)


def features(field="name", **boxes):
    each = [
        {"type": "Feature", "properties": {field: name.rstrip("_")}, "geometry": rectangle(*edges)}
        for name, edges in boxes.items()
    ]
    return {"type": "FeatureCollection", "features": each}


@pytest.fixture(scope="module")
def network():
    return simulated(30).network()


@pytest.fixture(scope="module")
def saved(network, tmp_path_factory):
    out = tmp_path_factory.mktemp("parts") / "out"
    options = {"split": "countries", "places": PLACES, "out": out, "report": False}
    return sw.average(network, region=region(), jobs=1, **options), out


def test_the_countries_are_those_mostly_in_the_region(saved):
    regions = saved[0].regions
    assert {"Poland", "Czechia", "Slovakia", "Austria", "Belarus"} <= set(regions)
    assert not {"Russia", "Italy", "Sweden"} & set(regions)
    assert "Ukraine" in saved[0].notes[-2]
    assert regions["pl"].region == regions["Polen"].region == "Poland"
    assert regions.get("Kenya") is None
    with pytest.raises(sw.StationwiseError, match="Did you mean 'Poland'"):
        regions["Polnad"]


def test_a_country_is_close_to_its_own_run_and_so_are_its_intervals(network, saved):
    part, own = saved[0].regions["Poland"], sw.average(network, region="Poland", jobs=1)
    assert type(part) is type(own)
    for name in ("anomaly", "unadjusted"):
        assert rms(part.annual[name] - own.annual[name]) < 0.05
    for name in ("monthly", "seasons", "annual"):
        ours, theirs = getattr(part, name), getattr(own, name)
        assert list(ours) == list(theirs)
        assert ours["uncertainty"].mean() == pytest.approx(theirs["uncertainty"].mean(), rel=0.25)
    np.testing.assert_allclose(part.normals["normal"], own.normals["normal"], atol=0.2)
    assert part.stations["inside"].equals(own.stations["inside"])
    assert 0 < part.monthly["stations"].max() <= part.stations["inside"].sum()


def test_a_regions_field_is_cut_to_its_land(saved):
    part = saved[0].regions["Poland"]
    field = part.field
    assert field["land_area"].sum() / 1e6 == pytest.approx(country("Poland").area_km2, rel=0.01)
    mean = field["anomaly"].weighted(field["land_area"]).mean(["latitude", "longitude"])
    assert rms(mean.dropna("time").values - part.monthly["anomaly"]) < 0.05
    with pytest.raises(sw.StationwiseError, match="no field of its own"):
        _ = saved[0].places["Summit"].field


def test_parts_change_nothing_of_the_whole(network, saved):
    plain = sw.average(network, region=region(), jobs=1)
    pd.testing.assert_frame_equal(plain.annual, saved[0].annual)
    assert not plain.regions
    with pytest.raises(sw.StationwiseError, match="Make it with split='countries'"):
        plain.regions["Poland"]


def test_a_place_has_its_height_and_is_less_certain_than_its_country(saved):
    result = saved[0]
    normal = result.places.normals.groupby("place")["normal"].mean()
    assert normal["Valley"] - normal["Summit"] == pytest.approx(12, abs=2)
    assert 150 < result.places.table["elevation"][0] < 300
    assert "Kraków" in result.notes[-1]
    width = [
        x.annual["uncertainty"].mean() for x in (result.places["krakow"], result.regions["PL"])
    ]
    assert width[0] > width[1]


def test_a_place_without_an_elevation_takes_that_of_a_station_beside_it():
    records = simulated(3)
    first = records.stations.iloc[[0]]
    places = first[["station", "latitude"]].assign(longitude=first["longitude"] + 0.03)
    for height in (1234.0, np.nan):
        records.stations["elevation"] = height
        found = sw.average(records.network(), region=region(), places=places, **QUICK).places
        assert (found.table["elevation"][0] == 1234) == (height == 1234)
        assert np.isfinite(found.normals["normal"]).all()


def test_parts_are_written_and_load_again(saved):
    result, out = saved
    loaded = sw.load(out)
    for kind, name in (("regions", "Poland"), ("places", "Summit")):
        before, after = getattr(result, kind), getattr(loaded, kind)
        assert list(after) == list(before)
        for table in ("monthly", "annual", "seasons", "normals"):
            pd.testing.assert_frame_equal(getattr(after[name], table), getattr(before[name], table))
        assert after[name].rank(months="DJF") == before[name].rank(months="DJF")
        assert after[name].stations["inside"].equals(before[name].stations["inside"])
        written = pd.read_csv(out / kind / "annual.csv")
        assert list(written) == [kind[:-1], *result.annual]
        pd.testing.assert_frame_equal(written, before.annual, check_dtype=False, atol=1e-5)
        pd.testing.assert_frame_equal(
            pd.read_parquet(out / kind / "monthly.parquet"), after.monthly
        )
    xr.testing.assert_identical(loaded.regions["Poland"].field, result.regions["Poland"].field)
    assert len(loaded.outline) == len(result.outline)


def test_the_dataset_of_a_split_is_by_region(saved, tmp_path):
    result = saved[0]
    dataset = result.to_xarray()
    assert dataset["anomaly"].dims == ("region", "time")
    poland = dataset["anomaly"].sel(region="Poland").dropna("time")
    np.testing.assert_array_equal(poland, result.regions["Poland"].monthly["anomaly"])
    np.testing.assert_array_equal(
        dataset["whole_anomaly"].dropna("time"), result.monthly["anomaly"]
    )
    assert result.places.to_xarray()["latitude"].sel(place="Valley") == pytest.approx(49.2)
    dataset.to_netcdf(tmp_path / "regions.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "regions.nc"), dataset)


def test_features_that_fill_the_region_add_up_to_it(network, tmp_path):
    shapes = features(
        "BASIN", west=(0, 40, 15, 60), east=(15, 46, 22, 56), east_=(22, 46, 30, 56),
        sea=(-30, 40, -20, 50), far=(-5, 38, 0, 42),
    )  # fmt: skip
    (path := tmp_path / "basins.geojson").write_text(json.dumps(shapes))
    with pytest.raises(sw.InputError, match="as in split_by='BASIN'"):
        sw.average(network, split=path)
    result = sw.average(network, region=region(), split=path, split_by="basin", **QUICK)
    assert list(result.regions) == ["west", "east"]
    assert "left out: sea, far" in result.notes[-1]
    anomalies = [part.monthly["anomaly"] for part in result.regions.values()]
    together = np.average(anomalies, axis=0, weights=result.regions.table["area_km2"])
    assert rms(together - result.monthly["anomaly"]) < 0.01
    assert result.regions.table["stations"].sum() == result.stations["inside"].sum()


def test_states_go_by_their_own_names(network):
    states = sw.average(network, region="Germany", split="States", **QUICK).regions
    assert len(states) == 16
    assert "Bayern, Germany" in states
    assert states["Bavaria"].region == states["DE-BY"].region == "Bayern"
    assert states.table["area_km2"].sum() == pytest.approx(country("DE").area_km2, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message", "followed"),
    [
        ({"split": "provinces"}, "is not continents, countries, states", {"split": "countries"}),
        ({"split_by": "name"}, "Leave it out", {}),
        ({"split": "countries", "method": "paper"}, "method='robust'", {"split": "countries"}),
        ({"split": "states"}, "give GeoJSON", {"split": features(north=(14, 52, 24, 55))}),
        ({"split": rectangle(14, 52, 24, 55)}, "FeatureCollection", {}),
        (
            {"places": PLACES.assign(longitude=40)},
            "Valley, at latitude 49.2 and longitude 40, is 1,135 km from Poland.* give a region=",
            {"places": PLACES.assign(longitude=40), "region": (20, 45, 42, 55)},
        ),
    ],
)
def test_what_cannot_be_done_is_refused_with_advice_that_works(options, message, followed):
    few = simulated(3).network()
    with pytest.raises(sw.StationwiseError, match=message):
        sw.average(few, **{"region": "Poland", **QUICK, **options})
    assert len(sw.average(few, **{"region": "Poland", **QUICK, **followed}).monthly)


@pytest.mark.parametrize(
    "text",
    [
        "name,latitude,longitude,elevation\nSion,46.23,7.36,500\nSt. Gallen,47.42,9.37,\n",
        "Place;Lat;Lon;Altitude (m)\nSion;46,23;7,36;500\nSt. Gallen;47,42;9,37;\n",
        "id,name,lat,lon,height\n1,Sion,46.23N,7.36E,500 m\n2,St. Gallen,47.42N,9.37E,-999\n",
        "lat,lon,elevation,city\n46.23,7.36,500,Sion\n47.42,9.37,,St. Gallen\n",
    ],
)
def test_places_are_read_as_people_type_them(tmp_path, text):
    (tmp_path / "places.csv").write_text(text)
    expected = [["Sion", 46.23, 7.36, 500], ["St. Gallen", 47.42, 9.37, -1]]
    assert read_places(tmp_path / "places.csv").fillna(-1).to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": ["A", "B", "B"]}, "'B' is listed twice"),
        ({"latitude": [50, np.nan, 49]}, "'Valley' has no possible position"),
        ({"elevation": [0, 600, 12_000]}, "'Summit' has an impossible elevation"),
    ],
)
def test_a_faulty_place_is_named(change, message):
    with pytest.raises(sw.InputError, match=message):
        read_places(PLACES.assign(**change))
