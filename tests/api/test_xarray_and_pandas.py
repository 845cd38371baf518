"""Results as CF Datasets, and restored values on the index of their input."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stationwise as sw
from stationwise.simulate.records import daily_temperatures, observe
from tests.daily_files import simulated_station

DAYS = pd.date_range("1991-01-01", "2010-12-31", name="time")


@pytest.fixture(scope="module")
def minima():
    """Two simulated stations read in whole F, with a gap; and the true values."""
    rng = np.random.default_rng(0)
    true = np.stack([daily_temperatures(len(DAYS), rng, mean=3) for _ in range(2)], axis=1)
    archived = np.stack([observe(one, [(0, "1F")], rng).series.values for one in true.T], axis=1)
    true[100:103, 0] = archived[100:103, 0] = np.nan
    attributes = {
        "units": "degC",
        "standard_name": "air_temperature",
        "cell_methods": "time: minimum",
    }
    coordinates = {"time": DAYS, "site": [20, 3], "lat": ("site", [50.0, 51.0])}
    return xr.DataArray(archived, coordinates, ("time", "site"), "tasmin", attributes), true


def test_what_other_tools_pick_up_is_free_of_rounding_bias(minima, tmp_path):
    archived, true = minima
    restored = sw.restore(archived.to_dataset(), out=tmp_path / "restored.nc")
    bias = (true < 0).sum() - (archived < 0).sum()
    # Each reading of 32 F is a toss of a coin, in the truth and again in the draw.
    noise = np.sqrt((archived == 0).sum() / 2)
    assert bias > 6 * noise
    with xr.open_dataset(tmp_path / "restored.nc") as file:
        for dataset in (restored, file, sw.decode(archived).to_xarray()):
            assert abs((true < 0).sum() - (dataset["tasmin"] < 0).sum()) < 3 * noise
            assert (dataset["tasmin_corrected"] < -1e-9).sum() == (archived < 0).sum()


def test_xarray_comes_back_on_its_own_coordinates(minima):
    archived = minima[0].assign_coords(time=DAYS + pd.Timedelta(hours=9))[::-1]
    xr.testing.assert_allclose(sw.restore(archived.to_dataset())["tasmin_archived"], archived)
    for given in (archived, archived.T, archived.isel(site=0), archived.isel(site=[1])):
        restored = sw.restore(given)
        xr.testing.assert_allclose(restored, given, atol=0.34)
        assert (restored.name, restored.units) == ("tasmin", "degC")
    assert sw.restore(archived, draws=3).dims == ("realization", "time", "site")


@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS.to_period(),
        DAYS[::-1],
        pd.RangeIndex(5, 5 + len(DAYS)),
    ],
    ids=["dates", "zone", "periods", "backwards", "undated"],
)
def test_a_pandas_series_comes_back_on_its_index(minima, index):
    given = pd.Series(minima[0].values[:, 0], index, name="tmin")
    restored = sw.restore(given, unit="C")
    assert restored.index.equals(given.index)
    np.testing.assert_array_equal(restored["archived"], given)
    assert restored.groupby("time").size().max() == 1
    assert restored.to_xarray()["tasmin"].count() == given.count()


def test_a_long_table_comes_back_row_for_row(minima):
    long = minima[0].rename(site="station").to_series().rename("tmin")
    for given in (long.to_frame(), long.reset_index().sample(frac=1, random_state=0)):
        restored = sw.restore(given, unit="C")
        assert restored.index.equals(given.index)
        np.testing.assert_array_equal(restored["archived"], given["tmin"])


def test_a_table_of_several_elements_keeps_its_labels(minima):
    given = pd.DataFrame(minima[0].values, DAYS, ["tmin", "tmax"])
    maxima = sw.restore(given, unit="C").query("element == 'TMAX'")
    assert (maxima["archived"] == given["tmax"]).all()


@pytest.mark.parametrize("stations", [1, 2])
def test_a_dataset_of_ours_is_input_again(stations, tmp_path):
    decoding = sw.decode([one for n in range(stations) for one in simulated_station(n)])
    restored = sw.restore(decoding, draws=2, out=tmp_path / "restored.nc")
    read = sw.read_series(tmp_path / "restored.nc")
    for again in (decoding.to_xarray(), restored.to_xarray(), read.to_xarray(), read):
        pd.testing.assert_frame_equal(sw.decode(again).values, decoding.values)
    assert ("station" in restored.to_xarray().dims) == (stations > 1)
    xr.testing.assert_equal(decoding.to_xarray()["tasmax"], restored.to_xarray()["tasmax"])


def test_the_analyses_as_datasets(tmp_path):
    decoding = sw.decode([*simulated_station(0), *simulated_station(1)])
    counts = sw.count_days(decoding, element="TMAX", above="20C", year_starts=7)
    trends, records = sw.quantile_trend(decoding, draws=1), sw.records(decoding)
    by_year = counts.to_xarray()
    assert by_year["expected"].dims == ("station", "time")
    np.testing.assert_array_equal(by_year["expected"].values.ravel(), counts["expected"])
    assert by_year["time_bnds"][0].dt.strftime("%Y-%m").values.tolist() == ["1949-07", "1950-07"]
    np.testing.assert_array_equal(trends.to_xarray()["trend"].values.ravel(), trends["trend"])
    chances = records.to_xarray()["probability"].sel(record="all-time").sum("time")
    np.testing.assert_allclose(chances, np.ones((2, 2)))
    for table in (counts, trends, records):
        table.to_xarray().to_netcdf(tmp_path / "table.nc")


@pytest.mark.parametrize("kind", [float, "uint16", "Int64", "category", str])
def test_rows_are_traced_whatever_the_type_of_the_station_column(minima, kind):
    given = minima[0].rename(site="station").to_series().rename("tmin").dropna().reset_index()
    restored = sw.restore(given.astype({"station": kind}), unit="C")
    np.testing.assert_array_equal(restored["archived"], given["tmin"])


def test_a_dataset_keeps_its_positions_and_time_bounds(minima):
    ends = DAYS + pd.Timedelta(days=1)
    given = minima[0].to_dataset().reset_coords().assign(lon=("site", [7.0, 8.0]))
    given = given.assign_coords(time=("time", ends, {"bounds": "spans"}))
    given["spans"] = ("time", "end"), np.stack([DAYS, ends], axis=1)
    first, again = sw.decode(given), sw.decode(sw.restore(given))
    pd.testing.assert_frame_equal(again.values, first.values)
    pd.testing.assert_frame_equal(again.stations, first.stations)


def test_a_member_of_an_ensemble_is_restored(minima):
    member = minima[0].assign_coords(realization=7)
    assert list(sw.restore(member, draws=2)["realization"]) == [1, 2]


@pytest.mark.parametrize("draws", [0, 1, 3])
def test_a_restored_dataset_can_be_restored_again(minima, draws):
    given = minima[0].to_dataset()
    again = sw.restore(sw.restore(given, draws=2), draws=draws)
    xr.testing.assert_allclose(again, sw.restore(given, draws=draws))
