"""What a NetCDF file says of itself is honoured, and its variable is never guessed."""

import tracemalloc

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from stationwise.io.formats import netcdf
from stationwise.io.memory import series_from
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL
from stationwise.io.series import read_series
from stationwise.model.errors import InputError
from tests.io import writers

MAXIMUM = {"standard_name": "air_temperature", "units": "degC", "cell_methods": "time: maximum"}
DAYS = pd.date_range("2000", periods=4)


def station(time=DAYS, **variables):
    return xr.Dataset({name: ("time", *made) for name, made in variables.items()}, {"time": time})


def bounded(dataset, start, end):
    dataset["time_bnds"] = ("time", "nv"), np.stack([start, end], axis=1)
    dataset.time.attrs["bounds"] = "time_bnds"
    dataset.time.encoding["units"] = "hours since 1950-01-01"
    return dataset


@pytest.fixture(params=["file", "Dataset"])
def read(request, saved):
    if request.param == "Dataset":
        return series_from
    return lambda dataset, **options: read_series(saved(writers.netcdf_bytes(dataset)), **options)


def dates(series):
    return [str(time).removesuffix("T00:00:00") for time in series.time]


def test_two_variables_of_one_element_need_a_column(read):
    dataset = station(tasmax=([1.5] * 4, MAXIMUM), tasmax_adjusted=([2.5] * 4, MAXIMUM))
    with pytest.raises(InputError, match="column='tasmax' or column='tasmax_adjusted'"):
        read(dataset)
    assert read(dataset, column="tasmax_adjusted")[0].values[0] == 2.5


def test_advice_for_unknown_variables_works(read):
    dataset = station(a=([1.5] * 4,), b=([2.5] * 4,))
    for options, advice in (({}, "Add column="), ({"column": "b"}, "element='TMAX'")):
        with pytest.raises(InputError, match=advice):
            read(dataset, **options)
    with pytest.raises(InputError, match=r"names no variable\. The variables are 'a', 'b'"):
        read(dataset, column="c")
    assert read(dataset, column="b", element="TMAX", unit="C")[0].values[0] == 2.5


def test_normals_errors_and_spreads_are_no_rivals(read):
    mean = MAXIMUM | {"cell_methods": "time: mean"}
    dataset = station(
        tas=([1.5] * 4, mean),
        error=([0.1] * 4, mean | {"standard_name": "air_temperature standard_error"}),
        spread=([0.2] * 4, mean | {"cell_methods": "time: standard_deviation"}),
    )
    dataset.coords["normal_time"] = pd.date_range("1961", periods=12, freq="MS")
    dataset["normal"] = "normal_time", np.arange(12.0), mean
    (series,) = read(dataset)
    assert (series.element, series.values.tolist()) == ("TAVG", [1.5] * 4)


def test_restored_files_give_their_archived_values(read):
    own = MAXIMUM | {"element": "TMAX"}
    dataset = station(tasmax=([1.1] * 4, own))
    dataset["tasmax_draws"] = ("realization", "time"), [[1.13] * 4], own
    assert read(dataset)[0].values[0] == 1.1
    for name, value in (("archived", 1.2), ("corrected", 1.17), ("lower", 1.0)):
        dataset[f"tasmax_{name}"] = "time", [value] * 4, own
    dataset.tasmax.attrs["archived_variable"] = "tasmax_archived"
    assert [one.values[0] for one in read(dataset)] == [1.2]
    assert read(dataset, column="tasmax_lower")[0].values[0] == 1.0


def test_restored_soundings_keep_their_levels(read):
    own = {"element": "TOBS", "units": "degC"}
    found = read(station(tobs_850hPa=([1.5] * 4, own), tobs_500hPa=([-20.5] * 4, own)))
    assert [(one.level, one.values[0]) for one in found] == [(850, 1.5), (500, -20.5)]


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        (pd.date_range("1960-12", periods=3, freq="MS"), ["1960-12-01", "1961-01-01"]),
        (pd.date_range("1960-12-31", periods=3), ["1960-12-31", "1961-01-01"]),
        (pd.date_range("1960-12-31 09:00", periods=3), ["1960-12-31", "1961-01-01"]),
        (
            pd.date_range("1960-12-31 23:00", periods=3, freq="h"),
            ["1960-12-31T23:00:00", "1961-01-01"],
        ),
    ],
)
def test_bounds_decide_the_period_of_a_value_stamped_at_its_end(edges, expected, read):
    dataset = station(edges[1:], tas=([1.5, 2.5], {"units": "degC", "cell_methods": "time: mean"}))
    assert dates(read(bounded(dataset, edges[:-1], edges[1:]))[0]) == expected


@pytest.mark.parametrize(
    ("methods", "element"),
    [
        ("time: maximum", "EMXT"),
        ("time: maximum within days time: maximum over days", "EMXT"),
        ("area: mean time: maximum within days time: mean over days", "TMAX"),
    ],
)
def test_a_months_highest_value_is_not_its_mean_maximum(methods, element, read):
    edges = pd.date_range("2000", periods=3, freq="MS")
    dataset = station(edges[:-1], tasmax=([1.5, 2.5], MAXIMUM | {"cell_methods": methods}))
    assert read(bounded(dataset, edges[:-1], edges[1:]))[0].element == element


@pytest.mark.parametrize(
    "flags",
    [
        ([0, 1, 2, 3], {"flag_values": [0, 1, 2, 3]}),
        ([1, 3, 4, 8], {"flag_masks": [1, 2, 4, 8]}),
        (["G", "F", "E", "N"], {"flag_values": "G F E N"}),
    ],
)
def test_flags_are_read_by_their_meanings(flags, read):
    meanings = {"flag_meanings": "good failed_qc estimated not_suspect"}
    dataset = station(
        tasmax=([1.5, 55, 3.5, 4.5], MAXIMUM | {"ancillary_variables": "check"}),
        check=(flags[0], flags[1] | meanings),
    )
    found = read(dataset)
    assert found[0].values.tolist() == [1.5, 4.5]
    assert found.log.left_out == {FAILED_CONTROL: 1, ESTIMATED: 1}


@pytest.mark.parametrize(
    ("limits", "encoding"),
    [
        ({"valid_range": [-50.0, 50.0]}, {}),
        ({"valid_max": 50}, {}),
        (
            {"valid_range": np.int16([-500, 500])},
            {"dtype": "i2", "scale_factor": 0.1, "_FillValue": -9},
        ),
    ],
)
def test_values_outside_the_valid_range_are_left_out(limits, encoding, read):
    dataset = station(tasmax=([1.5, 55, 50, 4.5], MAXIMUM | limits))
    dataset.tasmax.encoding = encoding
    found = read(dataset)
    assert found[0].values.tolist() == [1.5, 50, 4.5]
    assert found.log.left_out == {netcdf.OUTSIDE_VALID_RANGE: 1}


@pytest.mark.parametrize(
    ("units", "step", "rates"),
    [
        ("kg m-2 s-1", "h", [1 / 3600, 2.5 / 3600]),
        ("kg/m2/s", "D", [1 / 86400, 2.5 / 86400]),
        ("mm/hr", "30min", [2, 5]),
        ("mm day-1", "D", [1, 2.5]),
        ("kg m-2 d-1", "6h", [4, 10]),
        ("mm/day", "MS", [1 / 31, 2.5 / 29]),
    ],
)
def test_a_rate_becomes_the_amount_in_its_time_step(units, step, rates, read):
    time = pd.date_range("2000", periods=2, freq=step)
    (rain,) = read(station(time, pr=(np.float32(rates), {"units": units})))
    assert (rain.values.tolist(), str(rain.grid)) == ([1, 2.5], "0.1 mm")


def test_a_speed_is_no_rate_of_rain(read):
    assert str(read(station(sfcWind=([1.5] * 4, {"units": "m s-1"})))[0].grid) == "0.1 m/s"


def nearly_empty(path, stations):
    with netCDF4.Dataset(path, "w") as dataset:
        dataset.createDimension("station", stations)
        dataset.createDimension("time", 10_000)
        dataset.createVariable("time", "i4", "time").units = "days since 1900-01-01"
        dataset["time"][:] = np.arange(10_000)
        dataset.createVariable(
            "tasmax", "f4", ("station", "time"), chunksizes=(1, 10_000)
        ).units = "degC"
        dataset["tasmax"][2500, 5:8] = [1.5, 2.5, 3.5]
    return path


def test_a_nearly_empty_file_is_read_in_little_memory(tmp_path):
    path = nearly_empty(tmp_path / "empty.nc", 4000)
    tracemalloc.start()
    (series,) = read_series(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (series.station, dates(series)[0], len(series)) == ("empty-2501", "1900-01-06", 3)
    assert peak < 100e6  # The whole array takes 160 MB.


@pytest.mark.parametrize("stations", [1_000_000, 1_000_000_000])
def test_a_file_that_claims_a_vast_size_is_refused(stations, tmp_path):
    with pytest.raises(InputError, match="Split the file"):
        read_series(nearly_empty(tmp_path / "vast.nc", stations))


def test_yearly_files_are_one_station_by_their_global_attribute(saved, tmp_path):
    for year in ("2000", "2001"):
        dataset = station(pd.date_range(year, periods=4), tasmax=([1.5] * 4, MAXIMUM))
        saved(writers.netcdf_bytes(dataset.assign_attrs(station_id="007")), f"{year}.nc")
    assert [(one.station, len(one)) for one in read_series(tmp_path)] == [("007", 8)]


def test_heights_are_not_stations(read):
    dataset = station(tas=([1.5] * 4, {"units": "degC"})).expand_dims(height=[2, 10])
    with pytest.raises(InputError, match="a grid over height"):
        read(dataset)
    assert len(read(dataset.sel(height=2))) == 1


def test_packed_cells_that_were_never_written_are_missing(tmp_path):
    station().to_netcdf(tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc", "a") as dataset:
        dataset.createVariable("tasmax", "i2", "time").setncatts(
            {"units": "C", "scale_factor": 0.1}
        )
        dataset["tasmax"][:2] = [1.5, 2.5]
    found = read_series(tmp_path)
    assert (found[0].values.tolist(), found.log.left_out) == ([1.5, 2.5], {})
