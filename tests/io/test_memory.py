from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from stationwise.io.memory import series_from, stations_of, times_of
from stationwise.model.errors import StationwiseError

TENTHS = np.random.default_rng(0).integers(-300, 400, 200)
DAYS = pd.date_range("2020-01-01", periods=len(TENTHS))


@pytest.mark.parametrize(
    ("values", "unit", "grid"),
    [
        (TENTHS / 10, "C", "0.1 C"),
        (TENTHS, "0.1C", "0.1 C"),
        ((TENTHS / 10).astype(np.float32), "degC", "0.1 C"),
        (np.round(TENTHS / 10 - 6.4e-5, 6), "C", "0.1 C"),
        ((TENTHS / 10 + 273.15).astype(np.float32), "K", "0.1 K"),
        ((TENTHS / 10 + 273.15).astype(np.float32) - np.float32(273.15), "C", "0.1 C"),
        (TENTHS / 10 * 1.8 + 32, "F", "0.1 C"),
        ((TENTHS / 10 - 32) / 1.8, "C", "0.1 F"),
        (((TENTHS / 10 - 32) / 1.8 + 273.15).astype(np.float32), "K", "0.1 F"),
        (TENTHS / 100, "C", "0.01 C"),
    ],
)
def test_floats_return_to_their_grid(values, unit, grid):
    (series,) = series_from(values, unit=unit)
    assert str(series.grid) == grid
    assert series.counts.tolist() == TENTHS.tolist()


def test_whole_degrees_celsius_are_no_conversion():
    (series,) = series_from([10, 15, 20, 25], unit="C")
    assert (str(series.grid), series.counts.tolist()) == ("0.1 C", [100, 150, 200, 250])


def test_rain_converted_from_inches():
    (rain,) = series_from(np.abs(TENTHS) * 0.254, unit="mm")
    assert (rain.element, str(rain.grid)) == ("PRCP", "0.01 in")


def test_a_stray_decimal_does_not_hide_the_step():
    found = series_from(np.append(TENTHS / 10, 12.3456), unit="C")
    assert str(found[0].grid) == "0.1 C"
    assert any(sentence.startswith("1 TOBS values") for sentence in found.log.assumptions)


def test_a_short_spell_of_tenths_is_not_rounded_to_whole_degrees():
    (series,) = series_from([*np.abs(TENTHS) // 4, 50.3], unit="F")
    assert (str(series.grid), series.values[-1]) == ("0.1 F", 50.3)


def test_a_given_step():
    assert series_from([1.5, 2.0], unit="C", step=0.5)[0].counts.tolist() == [3, 4]
    with pytest.raises(StationwiseError, match="positive number"):
        series_from([1.5], unit="C", step=0)


def test_an_array_keeps_its_positions():
    values = np.ma.array([1.5, 1e20, np.nan, 7, 2.5], mask=[0, 1, 0, 1, 0])
    (series,) = series_from(values, unit="C", element="tmax", station="Home")
    assert (series.station, series.element, series.dated) == ("Home", "TMAX", False)
    assert series.labels.tolist() == [0, 4]
    assert (times_of(values)[[0, 4]] == series.time).all()


@pytest.mark.parametrize(
    "index",
    [DAYS, DAYS.tz_localize("Australia/Sydney"), DAYS.to_period(), DAYS.date, DAYS.strftime("%F")],
    ids=["naive", "zoned", "periods", "dates", "text"],
)
def test_days_stay_the_same_days(index):
    values = pd.Series(TENTHS / 10, index, dtype="Float64", name="tmin")
    (series,) = series_from(values[::-1], unit="C")
    assert (series.element, series.dated) == ("TMIN", True)
    assert (series.time == DAYS).all() and (series.counts == TENTHS).all()
    assert (times_of(values[::-1]) == DAYS[::-1]).all()


def test_no_hour_is_lost_to_summer_time():
    hours = pd.date_range("2020-10-24", periods=len(TENTHS), freq="h", tz="Europe/Oslo")
    (series,) = series_from(pd.Series(TENTHS / 10, hours), unit="C")
    assert (np.diff(series.time) == np.timedelta64(1, "h")).all()
    assert len(series) == len(TENTHS)


def test_frames():
    days = pd.DataFrame({"TMAX": TENTHS / 10, "TMIN": TENTHS / 10 - 1, "prcp": 0}, DAYS)
    both = pd.concat({"007": days, "008": days}, names=["station"])
    found = series_from(both, unit="C", element="TMAX")
    assert [(one.station, one.element) for one in found] == [("007", "TMAX"), ("008", "TMAX")]
    assert [one.element for one in found.partners] == ["TMIN", "TMIN"]
    side_by_side = pd.DataFrame({"Oslo": TENTHS / 10, "Bergen": TENTHS / 10}, DAYS)
    assert [one.station for one in series_from(side_by_side, unit="C")] == ["Bergen", "Oslo"]


def test_a_frame_of_dates_and_one_other_column():
    (series,) = series_from(pd.DataFrame({"when": DAYS, "reading": TENTHS / 10}), unit="C")
    assert (series.time == DAYS).all() and (series.counts == TENTHS).all()


def test_data_arrays_carry_their_unit_and_stations():
    coordinates = {"site": ["b", "a"], "time": DAYS}
    array = xr.DataArray(
        [TENTHS / 10, -TENTHS / 10], coordinates, name="tasmin", attrs={"units": "degC"}
    )
    first, _ = series_from(array)
    assert (first.station, first.element) == ("a", "TMIN")
    assert first.counts.tolist() == (-TENTHS).tolist()
    assert series_from(array.sel(site="b"))[0].station == "b"
    assert (times_of(array) == DAYS).all()
    assert (stations_of(array), stations_of(array[0])) == (("site", ["b", "a"]), (None, ["b"]))


def test_our_own_series_are_selected_with_their_partners():
    both = series_from(pd.DataFrame({"tmax": [2.5], "tmin": [1.5]}), unit="C")
    assert series_from(both) is both
    minima = series_from(list(both), element="TMIN")
    assert (minima.series, minima.partners) == ((both[1],), (both[0],))
    with pytest.raises(StationwiseError, match="no PRCP here, only TMAX, TMIN"):
        series_from(both[:], element="PRCP")


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ([], "no values"),
        ([np.nan], "missing"),
        (np.ones((2, 2)), "one dimension"),
        ({"a": 1}, "from dict"),
    ],
)
def test_what_is_no_series(data, problem):
    with pytest.raises(StationwiseError, match=problem):
        series_from(data, unit="C")


@pytest.mark.parametrize("axis", [0, 1])
def test_frames_concatenated_by_station(axis):
    one = pd.DataFrame({"tmax": [1.5, 2.5]}, pd.date_range("2020", periods=2))
    found = series_from(pd.concat({"A": one, "B": one + 1}, axis=axis), unit="C")
    assert [(x.station, x.element, x.values[0]) for x in found] == [
        ("A", "TMAX", 1.5),
        ("B", "TMAX", 2.5),
    ]


def test_a_series_made_by_hand_is_checked():
    (sound,) = series_from([1.5, 2.5], unit="C")
    with pytest.raises(StationwiseError, match="whole counts"):
        series_from(replace(sound, counts=sound.values))
    with pytest.raises(StationwiseError, match="times that increase"):
        series_from(replace(sound, time=sound.time[::-1]))
