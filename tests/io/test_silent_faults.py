"""Tables whose faults could pass unseen: each is read rightly, or its cause is named."""

import numpy as np
import pytest
import xarray as xr

import stationwise as sw
from stationwise.api import inspect as inspecting
from stationwise.io.memory import series_from
from stationwise.io.missing import CODED
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL
from stationwise.io.series import read_series
from stationwise.io.stations import read_stations
from stationwise.model.errors import InputError
from tests.io import writers
from tests.io.test_table_shapes import DATES, DAYS, VALUES, lines


def with_rows(text, every, row):
    """The table with every so many rows written otherwise, from the first on."""
    header, *rows = text.splitlines()
    rows[::every] = lines("", row, DAYS[::every]).splitlines()
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    "text",
    [
        lines("date,tmax,flag", "{t:%F},{c}"),
        lines("date,tmax,", "{t:%F},{c}"),
        lines("date,tmax,tmin,flag,notes", "{t:%F},{c},{c}"),
        with_rows(lines("date,tmax,tmin,notes", "{t:%F},{v},{low},"), 500, "{t:%F},{c},{low},"),
        with_rows(lines("date,tmax,tmin,site", "{t:%F},{v},{low},A"), 9, "{t:%F},{c},{low},A"),
    ],
    ids=["flag", "unnamed", "two columns", "empty last cell", "text last"],
)
def test_decimal_commas_without_quotes_are_refused(text, saved):
    with pytest.raises(InputError, match="line 2: A decimal comma"):
        read_series(saved(text), unit="C")


def test_whole_degrees_with_numbered_flags_are_no_split_numbers(saved):
    days = DAYS.assign(flag=np.where(DAYS["d"] < 10, DAYS["d"], 0))
    (series,) = read_series(saved(lines("date,tmax (F),flag", "{t:%F},{v:.0f},{flag}", days)))
    assert len(series) == len(DAYS)


@pytest.mark.parametrize(("form", "first"), [("excel", "2020-01-01"), ("excel1904", "2024-01-02")])
def test_the_advice_on_a_spreadsheets_count_of_days_works(form, first, saved):
    table = saved("date;tmax (C)\n43831;1,5\n43832,375;2\n")
    with pytest.raises(InputError, match=f"date_format=.{form}., by which [^,]* is {first}"):
        read_series(table)
    (series,) = read_series(table, date_format=form)
    assert ((series.time - np.datetime64(first)) / np.timedelta64(1, "h")).tolist() == [0, 33]


@pytest.mark.parametrize(
    ("name", "good", "bad", "reason"),
    [
        ("Calidad", "Válido", "No válido", FAILED_CONTROL),
        ("qc_result", "Passed", "Failed range check", FAILED_CONTROL),
        ("tmax_valid", "True", "False", FAILED_CONTROL),
        ("qc_ok", "1", "0", FAILED_CONTROL),
        ("check", "ok", "rejected", FAILED_CONTROL),
        ("quality", "", "estimated from neighbours", ESTIMATED),
    ],
)
def test_flags_in_phrases(name, good, bad, reason, saved):
    days = DAYS.assign(flag=np.where(DAYS["d"] == 1, bad, good))
    found = read_series(saved(lines(f"date,tmax (C),{name}", "{t:%F},{v},{flag}", days)))
    assert found[0].values.tolist() == VALUES[DATES.day > 1].tolist()
    assert found.log.left_out == {reason: 36}


@pytest.mark.parametrize(
    ("name", "code"), [("tmax (C)", -88.8), ("tmax (C)", -60), ("prcp (mm)", 8888)]
)
def test_a_number_that_recurs_far_from_the_others_is_a_code(name, code, saved):
    days = DAYS.assign(v=np.where(DAYS["d"] == 1, code, VALUES))
    found = read_series(saved(lines(f"date,{name}", "{t:%F},{v}", days)))
    assert found[0].values.tolist() == VALUES[DATES.day > 1].tolist()
    assert found.log.left_out == {CODED: 36}


@pytest.mark.parametrize(
    ("title", "unit"),
    [
        ("Temperatures in degrees Fahrenheit", "F"),
        ("Units: F", "F"),
        ("Originally in Fahrenheit", "C"),
        ("Temperatures in tenths of a degree Celsius", "C"),
    ],
)
def test_a_unit_in_the_title(title, unit, saved):
    (series,) = read_series(saved(lines(f"{title}\ndate,tmax", "{t:%F},{v}")))
    assert (series.grid.unit.name, series.values.tolist()) == (unit, VALUES.tolist())


@pytest.mark.parametrize(("dry", "status"), [("", 1), ("-", 1), ("0", 0)])
def test_dry_days_left_blank_are_reported(dry, status, saved, cli):
    days = DAYS.assign(rain=np.where(VALUES > 22, VALUES.astype(str), dry))
    run = cli("inspect", saved(lines("date,rain (mm)", "{t:%F},{rain}", days)))
    assert (run.status, "only wet days" in run.err) == (status, bool(status))


def test_inspect_joins_files_as_decode_does(saved, tmp_path, cli):
    for name in ("screen.csv", "copy.csv"):
        saved(lines("station,date,tmax (C)", "X,{t:%F},{v}"), name)
    assert inspecting.inspect(tmp_path).series["n"].tolist() == [len(DAYS)]
    saved(lines("station,date,tmax (C)", "X,{t:%F},{low}"), "copy.csv")
    run = cli("inspect", tmp_path)
    assert (run.status, "screen.csv" in run.err, "copy.csv" in run.err) == (2, True, True)


def test_inspect_summarises_a_large_input_in_parts(saved, tmp_path, monkeypatch):
    for year, days in DAYS.groupby("y"):
        saved(lines("station,date,tmax (C)", "X,{t:%F},{v}", days), f"{year}.csv")
    at_once = inspecting.inspect(tmp_path).series
    monkeypatch.setattr(inspecting, "VALUES_JOINED_AT_ONCE", 100)
    assert inspecting.inspect(tmp_path).series.equals(at_once)


@pytest.mark.parametrize(("name", "east"), [("Longitud (O)", -58.4), ("Länge (O)", 58.4)])
def test_o_in_the_name_of_a_longitude(name, east, saved):
    listed = read_stations(saved(f"id;Latitud (S);{name};Altura (m)\nA;34,5;58,4;25\n"))
    assert listed.iloc[0, 1:4].tolist() == [-34.5, east, 25]
    with pytest.raises(InputError, match=r"west .* or east"):
        read_stations(saved("id,lat,lon (O)\nA,34.5,58.4\n"))


@pytest.mark.parametrize(
    ("name", "failed"), [("qc_tmax", 36), ("quality_flag", 36), ("qc_rain", 0)]
)
def test_netcdf_flags_that_are_not_linked(name, failed):
    meanings = {"flag_values": [0, 1], "flag_meanings": "good bad"}
    flags = ("time", (DATES.day == 1).astype("i1"), meanings)
    dataset = xr.Dataset(
        {"tmax": ("time", VALUES, {"units": "degC"}), name: flags}, {"time": DATES}
    )
    assert series_from(dataset).log.left_out[FAILED_CONTROL] == failed


def test_zero_for_a_missing_temperature_in_the_tropics(saved):
    days = DAYS.assign(v=np.where(DAYS["d"] == 1, 0, 27 + VALUES / 5))
    found = read_series(saved(lines("date,tmax (C)", "{t:%F},{v:.1f}", days)))
    assert found.log.left_out == {CODED: 36}


def test_a_given_unit_tells_what_a_comma_in_a_pressure_means(saved):
    table = saved("date;pressure\n2020-01-01;101,325\n2020-01-02;100,875\n")
    assert read_series(table, unit="kPa")[0].values.tolist() == [101.325, 100.875]
    assert read_series(table, unit="Pa")[0].values.tolist() == [101325, 100875]


@pytest.mark.parametrize(("name", "unit"), [("tmax (Fahr.)", "F"), ("tmax (°R)", "Re")])
def test_celsius_is_not_assumed_against_a_columns_name(name, unit, saved):
    table = saved(lines(f"date,{name}", "{t:%F},{v}"))
    with pytest.raises(InputError, match="is unclear"):
        read_series(table)
    assert read_series(table, unit=unit)[0].grid.unit.name == unit


def test_a_ditto_mark_repeats_the_station(saved):
    table = saved("station,date,tmax (C)\nKew,1880-01-01,1\ndo.,1880-01-02,2\nditto,1880-01-03,3\n")
    assert [(one.station, len(one)) for one in read_series(table)] == [("Kew", 3)]


def test_a_step_can_be_given_for_files(saved):
    table = saved("date,tmax (C)\n2020-01-01,1\n2020-01-02,2.5\n")
    assert sw.read_series(table, step=0.5)[0].counts.tolist() == [2, 5]
    with pytest.raises(sw.StationwiseError, match="does not apply"):
        sw.read_series(saved(writers.dly(writers.simulated_days(0, 40))), step=0.5)
