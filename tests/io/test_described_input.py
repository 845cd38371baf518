"""What a user may say of an input: its columns, its units, and that its flags are not to count."""

import shlex

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.io.piece import FAILED_CONTROL, FLAGGED_EXTREMES, KEPT_FLAGGED
from stationwise.io.tables.names import element_of
from stationwise.model.errors import with_flags

DAYS = pd.date_range("2001-01-01", periods=6)
TENTHS, FLAGS = [301, 458, 312, 305, 9000, 298], ["", "O", "", "I", "X", ""]


def by_station(saved):
    rows = zip(DAYS, TENTHS, FLAGS, strict=True)
    return saved("".join(f"ASN00000001,{d:%Y%m%d},TMAX,{x},,{q},a,\n" for d, x, q in rows))


def table(saved):
    rows = zip(DAYS, TENTHS, FLAGS, strict=True)
    lines = (f"{d:%Y-%m-%d},{x / 10},{'suspect' * bool(q)}\n" for d, x, q in rows)
    return saved("date,tmax (C),flag\n" + "".join(lines))


def netcdf(saved):
    frame = pd.DataFrame({"tasmax": np.divide(TENTHS, 10), "qc": np.not_equal(FLAGS, "") * 1}, DAYS)
    dataset = frame.rename_axis("time").to_xarray()
    dataset["tasmax"].attrs = {"units": "degC", "ancillary_variables": "qc"}
    dataset["qc"].attrs = {"flag_values": [0, 1], "flag_meanings": "good suspect"}
    dataset.to_netcdf(path := saved("", "record.nc"))
    return path


@pytest.mark.parametrize("write", [by_station, table, netcdf])
def test_a_flagged_record_is_named_and_can_be_kept(saved, write):
    usual, kept = (sw.read_series(write(saved), keep_flagged=keep) for keep in (None, True))
    assert usual[0].values.tolist() == [30.1, 31.2, 29.8]
    assert usual.log.left_out == {FAILED_CONTROL: 3}
    assert usual.log.noted == {FLAGGED_EXTREMES: 1}
    assert usual.log.notes[0].endswith("TMAX 2001-01-02: 45.8 C.")
    assert kept[0].values.tolist() == [30.1, 45.8, 31.2, 30.5, 29.8]
    assert (kept.log.kept, kept.log.noted) == ({KEPT_FLAGGED: 2}, {})


def test_a_flagged_value_is_compared_with_its_own_station(saved):
    rows = [(1, 1, 100, ""), (1, 2, 250, "O"), (2, 1, 200, ""), (2, 2, 250, "O"), (2, 3, 300, "")]
    path = saved("".join(f"ASN0000000{n},2001010{d},TMAX,{x},,{q},a,\n" for n, d, x, q in rows))
    assert sw.read_series(path).log.examples[FLAGGED_EXTREMES] == [
        "ASN00000001 TMAX 2001-01-02: 25 C"
    ]


def test_the_advice_on_a_flagged_record_works(cli, saved, tmp_path):
    path, out = by_station(saved), tmp_path / "records.csv"
    later = pd.date_range(DAYS[-1], periods=400)[1:]
    rows = (f"ASN00000001,{day:%Y%m%d},TMAX,{280 + day.day},,,a,\n" for day in later)
    path.write_text(path.read_text() + "".join(rows))
    printed = cli("records", path, "--out", out).err
    assert f"Left out: 3 {with_flags(FAILED_CONTROL)}" in printed
    assert "Note: " in printed
    for folder, option in (("usual", []), ("kept", ["--keep-flagged"])):
        cli("check", path, *option, "--no-report", "--out", tmp_path / folder)
        with (tmp_path / folder / "flags.csv").open("a") as flags:
            flags.write("ASN00000001,TMAX,2001-01-02,45.8,,right,,,C\n")
    assert sw.records(tmp_path / "kept")["archived"].max() == 45.8
    with pytest.raises(sw.StationwiseError, match=r"has no TMAX at .* keep_flagged=True"):
        sw.records(tmp_path / "usual")
    with pytest.raises(sw.StationwiseError, match=r"keep_flagged=True cannot .* original files"):
        sw.records(tmp_path / "usual", keep_flagged=True)


@pytest.mark.parametrize(
    ("name", "element"),
    [
        *[(name, "TMAX") for name in ("High (°F)", "Hi Temp", "max_c", "Temperature (high)")],
        *[(name, "TMIN") for name in ("Low (°F)", "Temp Low", "Minimum [C]", "Lo °F")],
        ("Avg (°F)", "TAVG"),
        *[(name, None) for name in ("High", "Max (mph)", "Low (%)", "THI", "Lot", "Hit")],
    ],
)
def test_a_bare_statistic_is_a_temperature_only_by_its_unit(name, element):
    assert element_of(name) == element


@pytest.fixture
def ledger(saved):
    return saved("Date,Warm,Cool,Precip\n2001-01-01,50,32,0.25\n2001-01-02,59,41,0.00\n")


@pytest.mark.parametrize("units", ["--unit F,in", "--unit in --unit F"])
def test_several_columns_and_units_can_be_named(cli, ledger, tmp_path, units):
    options = f"--column Warm=TMAX --column 3=tmin {units} --element TMAX,TMIN,PRCP"
    assert cli("restore", ledger, *options.split(), "--out", tmp_path / "r.csv").status == 0
    first = pd.read_csv(tmp_path / "r.csv").groupby(["element", "unit"])["archived"].first()
    assert first.to_dict() == {("PRCP", "in"): 0.25, ("TMAX", "F"): 50, ("TMIN", "F"): 32}


def test_columns_are_named_alike_in_a_frame_and_a_dataset(ledger):
    frame = pd.read_csv(ledger, index_col=0, parse_dates=True)
    for data in (frame, frame.to_xarray()):
        found = sw.inspect(data, column={"Warm": "TMAX", "Cool": "TMIN"}, unit=["F", "in"]).series
        assert found["highest"].tolist() == [0.25, 59, 41]


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ("--column Warm --column Cool", "--column High=TMAX"),
        ("--column Warm=TMAX --column Cool=TMAX", "an element of its own"),
        ("--unit F --unit C", "several units of one quantity"),
    ],
)
def test_a_repeated_option_never_replaces_the_first(cli, ledger, options, refusal):
    run = cli("inspect", ledger, *options.split())
    assert (run.status, refusal in run.err) == (2, True)


def test_indices_name_the_columns_that_they_could_not_read(cli, ledger, tmp_path):
    command = ["indices", ledger, "--unit", "F,in", "--no-report", "--out", tmp_path / "out"]
    (said,) = (line for line in cli(*command).err.splitlines() if "not recognised" in line)
    assert "'Warm', 'Cool'" in said
    cli(*command, *shlex.split(said[said.index("--column") :]))
    assert "TXx" in sw.load(tmp_path / "out").indices["index"].tolist()


def test_a_missing_unit_is_asked_for_with_the_true_range():
    values = pd.Series([-40, *[50] * 2000, 120], pd.date_range("2001", periods=2002), name="tmax")
    with pytest.raises(sw.StationwiseError, match="from -40 to 120"):
        sw.decode(values)


def test_an_element_that_the_default_passes_over_is_named(saved):
    path = saved("date,tmax (C),rain (mm)\n2001-01-01,5.1,0.2\n2001-01-02,5.3,0\n")
    usual, named = sw.read_series(path), sw.read_series(path, element=["TMAX", "PRCP"])
    assert "not PRCP; element=" in repr(usual)
    assert "not PRCP" in usual.to_xarray().attrs["comment"]
    assert "pr" in named.to_xarray()
    assert "PRCP" not in repr(named)
