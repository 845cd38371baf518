"""The same monthly data, by file, DataFrame, xarray and `inspect`, with the files beside them."""

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.io.breaks import read_breaks
from stationwise.io.options import ReadOptions
from stationwise.io.published import read_published
from stationwise.model.errors import InputError, StationwiseError

SEASON = -np.cos(np.pi * np.arange(48) / 6)


def means(latitude=65, names=("A", "B"), **columns):
    """Four years at each station."""
    dates = {"year": 1961 + np.arange(48) // 12, "month": np.arange(48) % 12 + 1}
    values = {name: np.round(column, 1) for name, column in columns.items()}
    return pd.concat(
        pd.DataFrame({"station": name, "lat": latitude + n / 2, "lon": -19, **dates, **values})
        for n, name in enumerate(names)
    )


def places(frame):
    return frame[["station", "lat", "lon"]].drop_duplicates()


@pytest.fixture(params=["file", "frame"])
def route(request, saved):
    return lambda frame: frame if request.param == "frame" else saved(frame.to_csv(index=False))


@pytest.mark.parametrize("mean", [38.7, 25.3, 60.1])
def test_fahrenheit_without_a_unit_is_refused_and_read_with_one(route, mean):
    data = route(means(tavg=mean + 14 * SEASON))
    with pytest.raises(InputError, match="unit="):
        sw.read_network(data)
    assert sw.read_network(data, unit="F").value.mean() == pytest.approx((mean - 32) / 1.8, 0.01)


@pytest.mark.parametrize(
    "frame",
    [
        means(tavg=np.rint(5 + 9 * SEASON)),
        means(tavg=5 + SEASON)[:3],
        means(29, tavg=27 + 12.5 * SEASON),
    ],
    ids=["whole degrees", "three months", "a hot desert"],
)
def test_a_frame_is_in_celsius_wherever_that_is_plausible(frame):
    assert sw.Network.from_frame(frame).value.tolist() == pytest.approx(frame["tavg"].tolist())


def test_a_frame_with_a_column_for_each_station_may_have_one():
    frame = pd.DataFrame({"A": SEASON}, pd.period_range("1961-01", periods=48, freq="M"))
    assert sw.Network.from_frame(frame, places(means())).stations["station"].tolist() == ["A"]


def test_a_frame_is_in_the_unit_of_its_unit_column():
    assert sw.Network.from_frame(means(value=23 + 0 * SEASON).assign(Units="F")).value[0] == -5


def test_tavg_is_the_midpoint_where_it_is_missing(route):
    network = sw.read_network(route(means(tmax=10.1 + SEASON, tmin=1.2 + SEASON)))
    assert network.value[:48] == pytest.approx(5.65 + SEASON.round(1), abs=1e-5)
    assert any("midpoint" in sentence for sentence in network.log.assumptions)


def test_the_midpoint_joins_files_and_never_replaces_a_measured_mean(saved, tmp_path):
    saved(means(tmax_f=50 + 0 * SEASON).to_csv(index=False), "high.csv")
    with pytest.raises(StationwiseError, match="element='TMAX'"):
        sw.read_network(tmp_path)
    assert sw.read_network(tmp_path, element="TMAX").value[0] == 10
    saved(means(tmin_c=2 + 0 * SEASON).to_csv(index=False), "low.csv")
    saved(means(names="A", tavg_c=5 + 0 * SEASON)[:12].to_csv(index=False), "mean.csv")
    network = sw.read_network(tmp_path)
    assert network.value.tolist() == 12 * [5] + 48 * [6]
    assert not network.log.problems


@pytest.mark.parametrize("measured", ["", "A"])
def test_an_empty_column_of_tavg_loses_no_station(route, measured):
    frame = means(tmax_c=10 + 0 * SEASON, tmin_c=2 + 0 * SEASON)
    frame["tavg_c"] = np.where(frame["station"] == measured, 5, np.nan)
    assert sw.read_network(route(frame)).value[[0, -1]].tolist() == [5 if measured else 6, 6]


def test_losing_many_months_to_the_midpoint_is_a_problem(route):
    frame = means(tmax_c=10 + SEASON, tmin_c=np.where(SEASON > 0.1, 1, np.nan))
    assert "only one of TMAX" in sw.read_network(route(frame)).log.problems[0].problem


def test_a_bad_column_of_tavg_is_not_passed_over(route):
    frame = means(tmax_c=10 + SEASON, tmin_c=SEASON, tavg_c=500 + 9 * SEASON)
    with pytest.raises(InputError, match="impossible"):
        sw.read_network(route(frame))


def test_the_advice_on_the_element_works(route):
    data = route(means(tmin_c=SEASON))
    with pytest.raises(StationwiseError, match="element='TMIN'"):
        sw.read_network(data, element="PRCP")
    assert sw.read_network(data, element="TMIN").element == "TMIN"


def test_many_values_without_a_position_are_a_problem_until_they_have_one(route):
    frame = means(tavg_c=SEASON)
    data = route(frame.drop(columns=["lat", "lon"]))
    with pytest.raises(StationwiseError, match="Add stations="):
        sw.read_network(data)
    (problem,) = sw.read_network(data, stations=places(frame)[:1]).log.problems
    assert "50% of the values" in problem.problem
    assert not sw.read_network(data, stations=places(frame)).log.problems


@pytest.mark.parametrize("shape", ["long", "a column for each station", "unnamed values"])
def test_inspect_reads_what_average_reads(route, shape):
    frame = means(tavg=5.5 + 9 * SEASON)
    table = {
        "long": frame,
        "unnamed values": frame.rename(columns={"tavg": "value"}),
        "a column for each station": frame.pivot(
            index=["year", "month"], columns="station", values="tavg"
        ).reset_index(),
    }[shape]
    network = sw.read_network(route(table), stations=places(frame))
    series = sw.inspect(route(table)).series
    assert series["station"].tolist() == network.stations["station"].tolist()
    assert series["n"].tolist() == np.diff(network.offsets).tolist()
    assert series["highest"].max() == pytest.approx(network.value.max())


@pytest.mark.parametrize("element", ["TAVG", "TMAX", "TMIN"])
def test_a_network_survives_xarray_and_netcdf(element, tmp_path):
    frame = means(value=5 + SEASON).iloc[::5].assign(elevation=7, name="Höfn")
    network = sw.Network.from_frame(frame, element=element)
    network.to_xarray().to_netcdf(tmp_path / "means.nc")
    for data in (network.to_xarray(), tmp_path / "means.nc"):
        again = sw.read_network(data, element=element)
        pd.testing.assert_frame_equal(again.stations, network.stations)
        assert again.month.tolist() == network.month.tolist()
        assert again.value == pytest.approx(network.value)


@pytest.mark.parametrize(
    "encodings", ["cp1251 cp1251", "cp1251 utf-8", "utf-8 cp1251", "cp1251 utf-16"]
)
@pytest.mark.parametrize("separators", ["!!", "!,", ",!"])
def test_shared_options_reach_the_files_that_need_them_and_spoil_no_other(
    encodings, separators, saved
):
    frame = means(names=["Омск", "Томск"], tavg_c=SEASON)
    data, listed = (
        saved(table.to_csv(index=False, sep=separator).encode(encoding), name)
        for table, separator, encoding, name in zip(
            (frame.drop(columns=["lat", "lon"]), places(frame)),
            separators,
            encodings.split(),
            ("data.csv", "places.csv"),
            strict=True,
        )
    )
    network = sw.read_network(data, stations=listed, encoding="cp1251", separator="!")
    assert network.stations["station"].tolist() == ["Омск", "Томск"]


@pytest.mark.parametrize("date", ["01/03/71", "1971-03-01", "15.03.1971", "1971-03"])
def test_breaks_take_the_date_format_and_century_if_they_need_them(date, saved):
    options = ReadOptions.of(date_format="%d/%m/%y", century=1900, unit="F", column="x")
    listed = read_breaks(saved(f"station,date\nA,{date}\n"), options)
    assert listed[["station", "year", "month"]].to_numpy().tolist() == [["A", 1971, 3]]


def test_a_mistyped_break_is_named_whatever_the_date_format(saved):
    options = ReadOptions.of(date_format="%d/%m/%Y")
    for dates in (("01/03/1971", "01/33/1980"), ("1971-03-01", "1980-33-01")):
        with pytest.raises(InputError, match="line 3"):
            read_breaks(saved("station,date\nA,{}\nB,{}\n".format(*dates)), options)


def test_the_advice_on_sheets_works_for_a_list_of_stations(tmp_path):
    frame = means(tavg_c=SEASON)
    with pd.ExcelWriter(book := tmp_path / "places.xlsx") as writer:
        places(frame).assign(lon=5).to_excel(writer, sheet_name="old", index=False)
        places(frame).to_excel(writer, sheet_name="new", index=False)
    with pytest.raises(InputError, match="sheet="):
        sw.read_network(frame, stations=book)
    assert sw.read_network(frame, stations=book, sheet="new").stations["longitude"][0] == -19


def test_options_for_files_are_refused_for_a_frame():
    with pytest.raises(StationwiseError, match="encoding= is for files"):
        sw.read_network(means(tavg_c=SEASON), encoding="cp1251")


@pytest.mark.parametrize(
    "table",
    [
        "Units: Degrees Fahrenheit\nMissing: -99\nDate,Value,Anomaly\n"
        "189501,26,-1.8\n189502,-99,-99\n189503,60,3.6\n",
        "# Departure in °F\nyear,month,departure\n1895,1,-1.8\n1895,3,3.6\n",
        "year,month,anomaly_f\n1895,1,-1.8\n1895,3,3.6\n",
        "year,month,mean (°F),anomaly\n1895,1,26,-1.8\n1895,3,60,3.6\n",
        "year,month,anomaly,unit\n1895,1,-1.8,degF\n1895,3,3.6,degF\n",
        "Index in 0.01 degrees Celsius\nyear,month,anomaly\n1895,1,-100\n1895,3,200\n",
        "time,jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec,year\n1895,-1,NA,2"
        + ",NA" * 9
        + ",1",
        "year,month,anomaly (K)\n1895,1,-1\n1895,3,2\n",
        "year,month,year_decimal,temperature_C,uncertainty_C\n1895,1,1895,-1,9\n1895,3,1895,2,9\n",
    ],
)
def test_a_published_series_is_read_in_its_own_unit(table, saved):
    series = read_published(saved(table))
    assert series.to_numpy() == pytest.approx(np.array([[1895, 1, -1], [1895, 3, 2]]))


@pytest.mark.parametrize(
    ("column", "values", "unit", "degree"),
    [
        ("value", 60 + 20 * SEASON, "F", 1 / 1.8),
        ("anomaly", np.arange(48) ** 3 % 170, "0.01C", 0.01),
    ],
)
def test_a_series_that_cannot_be_celsius_must_name_its_unit(column, values, unit, degree):
    frame = means(names="A", **{column: values})[["year", "month", column]]
    with pytest.raises(InputError, match="Write the unit"):
        read_published(frame)
    series = read_published(frame.rename(columns={column: f"anomaly ({unit})"}))
    assert series["anomaly"].tolist() == pytest.approx((frame[column] * degree).tolist())


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("Units: Inches\nDate,Anomaly\n189501,0.5\n", "no temperatures"),
        ("region,year,month,anomaly\nN,1895,1,0.5\nS,1895,1,0.7\n", "line 3: 1895-01 has several"),
    ],
)
def test_what_is_no_series_to_compare(table, problem, saved):
    with pytest.raises(InputError, match=problem):
        read_published(saved(table))


@pytest.mark.realdata
def test_noaas_national_series_is_in_fahrenheit(real_data):
    series = read_published(real_data / "reference" / "noaa_conus_monthly.csv")
    written = pd.read_csv(real_data / "reference" / "noaa_conus_monthly.csv", skiprows=4)
    assert series["anomaly"].to_numpy() == pytest.approx(written["Anomaly"].to_numpy() / 1.8)
