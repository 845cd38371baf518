"""A Dataset that is given back to stationwise loses nothing, and gains no observations."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stationwise as sw
from stationwise.io.piece import ESTIMATED
from stationwise.results.datasets import with_time_bounds

DAYS = pd.date_range("2001-01-01", periods=40, name="time")


@pytest.fixture
def dataset():
    steps = np.arange(len(DAYS)) % 7
    variables = {
        "tmax": ("time", 20.0 + steps, {"units": "degC"}),
        "pr": ("time", 1.0 * steps, {"units": "mm"}),
        "hurs": ("time", 60.0 + steps, {"units": "%"}),
        "cloud": ("time", steps),
    }
    return xr.Dataset(variables, {"time": DAYS})


def test_restoring_keeps_every_variable(dataset):
    restored = sw.restore(dataset)
    np.testing.assert_array_equal(restored["pr_archived"], dataset["pr"])
    np.testing.assert_array_equal(restored["tasmax_archived"], dataset["tmax"])
    assert restored.attrs["not_restored"] == "hurs cloud"
    xr.testing.assert_equal(restored[["hurs", "cloud"]], dataset[["hurs", "cloud"]])


def test_rain_that_is_not_asked_for_or_has_no_unit_is_passed_on(dataset):
    bare = dataset.assign(pr=dataset["pr"].drop_attrs())
    for restored in (sw.restore(dataset, element="TMAX"), sw.restore(bare)):
        assert restored.attrs["not_restored"] == "pr hurs cloud"
        xr.testing.assert_equal(restored["pr"], dataset["pr"])


def test_restoring_leaves_the_bounds_of_time_as_they_were(dataset):
    months = dataset.assign_coords(time=pd.date_range("2001", periods=len(DAYS), freq="MS"))
    assert sw.restore(with_time_bounds(months, 1))["time_bnds"].dims == ("time", "bnds")


def test_the_days_that_homogenising_filled_are_not_counted():
    rng, days = np.random.default_rng(0), pd.date_range("2001-01-01", "2004-12-31")
    weather = rng.normal(20, 4, len(days))
    maxima = pd.DataFrame({s: weather + rng.normal(0, 0.5, len(days)) for s in "ABCD"}, days)
    maxima.loc["2002-03":"2002-05", "A"] = np.nan
    places = pd.DataFrame({"station": list("ABCD"), "lat": [50, 50.1, 50.2, 50.3], "lon": 8})
    rows = maxima.round(1).rename_axis(index="date", columns="station").stack().dropna()
    result = sw.homogenise(rows.rename("tmax (C)").reset_index(), stations=places)
    assert (result.values["status"] == "filled").sum() == 92
    direct, by_dataset = (sw.count_days(x, above="25C") for x in (result, result.to_xarray()))
    pd.testing.assert_frame_equal(by_dataset[["days", "complete"]], direct[["days", "complete"]])
    assert by_dataset.attrs["log"]["left_out"][ESTIMATED] >= 92
