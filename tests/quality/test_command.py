"""`check` as a command, and what its verdicts do to the other commands."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import stationwise as sw
from stationwise.pipeline import batches
from stationwise.quality.overruling import NOT_APPLIED
from stationwise.quality.verdicts import LEFT_OUT
from tests.daily_files import contents
from tests.quality.network import STATIONS, joined, network

SPELL, SPIKE, OUTLIER = slice("1993-01-01", "1993-03-31"), "1995-02-10", "1997-10-10"
ALONE, WITH_NEIGHBOURS = 91, 92
"""How many values are wrong."""


@pytest.fixture(autouse=True)
def a_batch_for_each_station(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_VALUES", (7_000, 7_000))


@pytest.fixture(scope="module")
def table():
    tables = network()
    own = tables["A"]
    own.loc[SPELL, "tmin"] = (own.loc[SPELL, "tmin"] * 1.8 + 32).round()
    own.loc[SPIKE, "tmax"] = 58.0
    own.loc[OUTLIER, "tmax"] += 15.0
    return joined({name: one.round(1) for name, one in tables.items()})


@pytest.fixture(scope="module")
def file(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "daily.csv"
    table.to_csv(path, index=False)
    STATIONS.to_csv(path.with_name("stations.csv"), index=False)
    return path


@pytest.fixture
def folder(file, tmp_path):
    return sw.check(file, stations=STATIONS, out=tmp_path / "checked", report=False).folder


def highest(data, **options):
    found = sw.records(data, element="TMAX", **options).query("station == 'A'")
    return found["archived"].max()


def test_the_command_writes_what_the_function_returns(cli, table, file, tmp_path):
    out = tmp_path / "out"
    run = cli("check", file, "--stations", file.with_name("stations.csv"), "--out", out)
    assert run.status == 0
    assert f"{WITH_NEIGHBOURS} wrong" in run.out
    header = "station,element,time,value,check,verdict,likely,evidence"
    assert (out / "flags.csv").read_text().startswith(header)
    assert json.loads((out / "run.json").read_text())["command"] == "check"
    assert "Stations worth a look" in (out / "report.html").read_text()
    loaded, held = sw.load(out), sw.check(table, stations=STATIONS)
    for name in ("flags", "series", "review"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(held, name))
    assert loaded.review["station"].tolist() == ["A"]


def test_every_route_leaves_out_the_same_values(table, file, tmp_path):
    saved = sw.decode(file, out=tmp_path / "saved", report=False)
    unchecked = sw.decode(file, out=tmp_path / "all", report=False, check=False)
    routes = [file, table, saved, saved.folder, sw.decode(table), unchecked, unchecked.folder]
    for check, left_out in ((True, ALONE), (False, 0)):
        counts = [sw.count_days(data, at_least="20C", check=check) for data in routes]
        for one in counts:
            pd.testing.assert_frame_equal(one, counts[0])
            assert one.attrs["log"]["left_out"].get(LEFT_OUT, 0) == left_out
    assert "wrong" not in set(sw.load(unchecked.folder).values["protocol"])


def test_no_check_keeps_them_as_the_message_says(cli, file, tmp_path):
    out = tmp_path / "records.csv"
    assert "--no-check keeps them" in cli("records", file, "--out", out).err
    assert pd.read_csv(out)["archived"].max() < 58
    assert "wrong" not in cli("records", file, "--out", out, "--no-check").err
    assert pd.read_csv(out)["archived"].max() == 58


def test_decode_keeps_every_value_and_makes_no_era_of_an_error(file, tmp_path):
    checked, plain = (
        sw.decode(file, out=tmp_path / "out", report=False),
        sw.decode(file, check=False),
    )
    assert len(checked.segments) == len(checked.series) < len(plain.segments)
    for values in (checked.values, pd.read_parquet(checked.folder / "values.parquet")):
        assert values["archived"].tolist() == plain.values["archived"].tolist()
        wrong = values[values["protocol"] == "wrong"]
        assert len(wrong) == ALONE
        assert wrong["corrected"].isna().all()
    assert checked.summaries["review"].iloc[0][["station", "reason"]].tolist() == [
        "A",
        "wrong values",
    ]


def test_the_neighbours_verdicts_reach_later_commands(table, folder, tmp_path):
    decoded = sw.decode(folder, out=tmp_path / "decoded", report=False)
    held = sw.check(table, stations=STATIONS)
    for data in (folder, held, sw.load(folder), decoded, decoded.folder, sw.decode(held)):
        again = sw.decode(data)
        assert again.log.left_out[LEFT_OUT] == WITH_NEIGHBOURS
        assert set(again.series["element"]) == {"TMAX", "TMIN"}
        assert highest(data, check=False) == 58
    assert sw.monthly_means(folder).log.left_out[LEFT_OUT] == WITH_NEIGHBOURS
    assert "Rx1day" in set(sw.indices(folder, index=["Rx1day", "TXx"]).indices["index"])


def test_a_verdict_that_the_user_edits_holds(folder):
    flags = pd.read_csv(folder / "flags.csv")
    flags.loc[flags["value"] == 58, "verdict"] = "right"
    flags.to_csv(folder / "flags.csv", index=False)
    assert highest(folder) == 58
    flags.assign(verdict="maybe").to_csv(folder / "flags.csv", index=False)
    with pytest.raises(sw.InputError, match="'maybe' is not wrong, suspect or right"):
        highest(folder)


@pytest.mark.parametrize("route", ["elsewhere", "in place", "the folder"])
def test_edited_verdicts_are_carried_into_the_next_run(cli, file, folder, route):
    flags = pd.read_csv(folder / "flags.csv")
    flags.loc[flags["value"] == 58, "verdict"] = "right"
    known = {"station": ["B"], "element": "TMAX", "time": "1994-05-06", "verdict": "wrong"}
    pd.concat([flags, pd.DataFrame(known)]).to_csv(folder / "flags.csv", index=False)
    out = folder if route == "in place" else folder.with_name("next")
    given = [file, "--stations", file.with_name("stations.csv"), "--flags", folder / "flags.csv"]
    run = cli("check", *([folder] if route == "the folder" else given), "--out", out)
    assert f"{WITH_NEIGHBOURS} wrong" in run.out
    assert highest(out) == 58
    again = sw.load(out).flags
    assert len(again) == len(flags) + 1
    assert again.query("verdict == 'right'")["value"].tolist() == [58]
    assert again.query("station == 'B' and verdict == 'wrong'")["check"].tolist() == ["listed"]


def test_a_verdict_lapses_once_its_value_is_corrected(table, folder):
    found = sw.check(table.replace(58.0, 5.8), stations=STATIONS, flags=sw.load(folder).flags)
    assert SPIKE not in set(found.flags.query("verdict == 'wrong'")["time"].astype(str))
    assert found.log.left_out[NOT_APPLIED] == 1


@pytest.fixture(scope="module")
def numbered(table, tmp_path_factory):
    """The folder of one station, whose id a spreadsheet takes for a number, and its flags."""
    own, out = table.query("station == 'A'").assign(station="00408"), tmp_path_factory.mktemp("id")
    return out, sw.check(own, out=out, report=False).flags


@pytest.mark.parametrize(
    ("dates", "saving"),
    [
        ("%Y-%m-%d", {"encoding": "utf-8-sig", "lineterminator": "\r\n"}),
        ("%d.%m.%Y", {"sep": ";", "decimal": ",", "encoding": "cp1252"}),
        ("%m/%d/%Y", {}),
        ("%d/%m/%Y %H:%M", {"sep": "\t", "encoding": "utf-16"}),
    ],
)
def test_edits_hold_however_a_spreadsheet_saves_them(numbered, dates, saving):
    folder, flags = numbered
    edited = flags.assign(station="408", time=flags["time"].dt.strftime(dates), remark="geprüft")
    edited.loc[edited["value"] == 58, "verdict"] = "Right "
    edited.loc[len(edited)] = None
    edited.to_csv(folder / "flags.csv", index=False, **saving)
    assert sw.records(folder, element="TMAX")["archived"].max() == 58
    assert_frame_equal(sw.load(folder).flags.drop(columns="verdict"), flags.drop(columns="verdict"))


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("time", "2/10/95", "lost their century"),
        ("time", "1895-02-10", "00408 has no TMAX at 1895-02-10"),
        ("station", "409", "'409 TMAX' is no station"),
    ],
)
def test_an_edit_that_cannot_be_followed_is_named(numbered, column, cell, message):
    folder, flags = numbered
    flags.query("value == 58").head(1).assign(**{column: cell}).to_csv(
        folder / "flags.csv", index=False
    )
    with pytest.raises(sw.InputError, match=f"line 2: .*{message}"):
        highest(folder)


def test_flags_are_never_read_as_observations(folder):
    for read in (sw.read_series, sw.average):
        with pytest.raises(sw.InputError, match="output of check"):
            read(folder)


def test_damage_is_refused(folder):
    next((folder / "checked").iterdir()).write_bytes(b"damaged")
    with pytest.raises(sw.InputError, match="damaged"):
        sw.decode(folder)


def test_a_stopped_run_resumes_and_threads_change_nothing(file, folder, tmp_path):
    stages = []

    def stop_once(stage, done, total):
        stages.append(stage)
        if stage == "Comparing" and done > total / 2:
            raise KeyboardInterrupt

    options = {"stations": STATIONS, "out": tmp_path / "again", "report": False, "jobs": 3}
    with pytest.raises(KeyboardInterrupt):
        sw.check(file, progress=stop_once, **options)
    again = sw.check(file, progress=stop_once, **options)
    assert "Comparing (resumed)" in stages
    assert contents(again.folder) == contents(folder)


def test_advice_to_give_positions(cli, file, tmp_path):
    assert "--stations FILE gives" in cli("check", file, "--out", tmp_path, "--no-report").err
    positions = "--stations", file.with_name("stations.csv")
    assert "alone" not in cli("check", file, *positions, "--out", tmp_path, "--no-report").err


def test_the_dataset_is_valid_input(table):
    checked = sw.check(table, stations=STATIONS)
    dataset = checked.to_xarray()
    assert (dataset["tasmin_verdict"] == 3).sum() == dataset["tasmin"].isnull().sum() == 90
    assert sw.decode(dataset).series["n"].sum() == 2 * len(table) - WITH_NEIGHBOURS
    assert len(checked.plot("A").axes) == 3
    assert len(checked.plot().axes) == 1


def test_other_series_pass_through_untouched():
    values = np.random.default_rng(0).normal(10, 2, 600).round(1)
    values[300] = 58
    hourly = pd.Series(values, pd.date_range("2001-01-01", periods=600, freq="h"), name="tobs")
    humidity = pd.Series(values, pd.date_range("2001-01-01", periods=600))
    for data, options in (
        (values, {"unit": "C"}),
        (hourly, {"unit": "C"}),
        (humidity, {"unit": "%", "element": "RHAV"}),
    ):
        assert sw.decode(data, **options).series["n"].item() == 600
        with pytest.raises(sw.StationwiseError, match="nothing to check"):
            sw.check(data, **options)


def test_an_unchecked_series_does_not_keep_its_impossible_values(table):
    hours = pd.date_range("2001-01-01", periods=100, freq="h")
    hourly = pd.DataFrame({"station": "H", "date": hours, "tmax (C)": [10.5] * 99 + [250.0]})
    checked = sw.check(pd.concat([table.query("station == 'B'"), hourly]))
    assert checked.log.left_out["impossible values"] == 1
    assert sw.decode(checked).values["archived"].max() < 65


def test_a_folder_keeps_its_verdicts_among_other_input(table, folder, tmp_path):
    table.query("station == 'B'").assign(station="G").to_csv(tmp_path / "more.csv", index=False)
    assert sw.decode([folder, tmp_path / "more.csv"]).log.left_out[LEFT_OUT] == WITH_NEIGHBOURS


def test_impossible_values_in_files_are_explained_and_never_kept(table, tmp_path):
    slipped = table.query("station == 'B'").set_index("date")
    true = slipped.loc["1994-06-01":"1994-09-30", "tmax (C)"].copy()
    slipped.loc[true.index, "tmax (C)"] = (true * 1.8 + 32).round()
    slipped.to_csv(tmp_path / "slipped.csv")
    checked = sw.check(tmp_path / "slipped.csv")
    wrong = checked.flags.query("verdict == 'wrong'")
    assert wrong["likely"].tolist() == true.tolist()
    assert sw.decode(checked, check=False).values["archived"].max() <= 65
