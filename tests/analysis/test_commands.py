import json

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.simulate.records import daily_temperatures, observe
from stationwise.store.ghcn_text import dly_text

DAYS = pd.date_range("1971-01-01", "1982-12-31")
CHANGE = DAYS.get_loc("1977-01-01")
STATIONS = {f"GM{number:09d}": (48 + number % 3, 8 + number // 3) for number in range(6)}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Simulated stations under the same weather. The first changes its scale, and warms by 1 C."""
    home, rng = tmp_path_factory.mktemp("archive"), np.random.default_rng(0)
    (home / "daily").mkdir()
    weather = daily_temperatures(len(DAYS), rng, amplitude=12)
    for number, station in enumerate(STATIONS):
        eras = [(0, "1F"), (CHANGE, "0.5C")] if number == 0 else [(0, "1F")]
        shift = (np.arange(len(DAYS)) >= CHANGE) * (number == 0)
        pair = []
        for element, offset in (("TMAX", 5), ("TMIN", -5)):
            true = weather + offset + shift + rng.normal(0, 1.5, len(DAYS))
            labels = {"station": station, "element": element, "start": "1971-01-01"}
            pair.append(observe(true, eras, rng, **labels).series)
        (home / "daily" / f"{station}.dly").write_bytes(dly_text(pair))
    (home / "ghcnd-stations.txt").write_text(
        "".join(
            f"{station} {latitude:8.4f} {longitude:9.4f}  100.0    SIMULATED\n"
            for station, (latitude, longitude) in STATIONS.items()
        )
    )
    return home


@pytest.mark.parametrize(
    ("words", "function", "options"),
    [
        (["restore"], sw.restore, {}),
        (["count", "--below", "-5C"], sw.count_days, {"below": "-5C"}),
        (["trend", "--months", "12,1,2"], sw.quantile_trend, {"months": [12, 1, 2]}),
        (["records", "--lowest"], sw.records, {"lowest": True}),
    ],
)
def test_a_command_writes_what_its_function_returns(
    cli, archive, tmp_path, words, function, options
):
    out = tmp_path / "out.csv"
    done = cli(*words, archive / "daily", "--element", "TMIN", "--jobs", 1, "--out", out)
    assert done.status == 0
    assert "for 6 series" in done.out
    returned = function(archive / "daily", element="TMIN", jobs=2, **options)
    written = pd.read_csv(out, parse_dates=["time"] if "time" in returned else False)
    pd.testing.assert_frame_equal(written.astype(returned.dtypes), returned)
    record = json.loads((tmp_path / "out.csv.json").read_text())
    assert (record["command"], record["rows"]) == (words[0], len(returned))


def test_a_decoded_folder_and_a_lone_file_give_the_same_draws(cli, archive, tmp_path):
    assert (
        cli("decode", archive / "daily", "--out", tmp_path / "decoded", "--no-report").status == 0
    )
    whole = sw.restore(tmp_path / "decoded", seed=3)
    alone = sw.restore(archive / "daily/GM000000005.dly", element="TMIN", seed=3)
    pd.testing.assert_frame_equal(whole.tail(len(DAYS)).reset_index(drop=True), alone)


def test_a_bad_file_is_skipped_and_the_rest_are_counted(cli, archive, tmp_path):
    (tmp_path / "broken.dly").write_text("<html><body>Not found</body></html>")
    inputs = archive / "daily", tmp_path / "broken.dly"
    done = cli("count", *inputs, "--above", "30C", "--out", tmp_path / "out.csv")
    assert done.status == 1
    assert "broken.dly" in done.err
    assert "and 6 more series" in done.out
    assert pd.read_csv(tmp_path / "out.csv").station.nunique() == 6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["count", "--out", "x.csv"], "--at-least"),
        (["count", "--above", "90", "--out", "x.csv"], "such as 90F"),
        (["records", "--out", "x.nc"], ".csv or .parquet"),
        (["restore", "--draws", "-1", "--out", "x.csv"], "--draws"),
        (["trend", "--element", "PRCP", "--out", "x.csv"], "No PRCP"),
        (["monthly", "--out", "x"], "--stations"),
    ],
)
def test_a_refusal_names_its_remedy_and_writes_nothing(
    cli, archive, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    done = cli(*words, archive / "daily/GM000000001.dly")
    assert done.status == 2
    assert message in done.err
    assert not list(tmp_path.iterdir())


def test_two_commands_take_daily_files_to_a_regional_series(cli, archive, tmp_path):
    stations, means, out = archive / "ghcnd-stations.txt", tmp_path / "means", tmp_path / "average"
    made = cli("monthly", archive / "daily", "--stations", stations, "--out", means)
    assert "864 months from 6 stations, with 1 candidate" in made.out
    assert cli("average", means, "--out", out, "--no-report", "--no-uncertainty").status == 0
    (found,) = pd.read_csv(out / "breaks.csv").itertuples()
    assert (found.station, found.year, found.month) == ("GM000000000", 1977, 1)
    assert found.cause == "precision"
    assert found.size == pytest.approx(1, abs=0.1)
    assert len(pd.read_csv(out / "annual.csv")) == 12


def test_a_candidate_far_outside_the_region_is_ignored(archive):
    stations = sw.read_stations(archive / "ghcnd-stations.txt")
    stations.loc[0, ["latitude", "longitude"]] = -30.0, 140.0
    network = sw.monthly_means(archive / "daily", stations=stations)
    assert len(network.candidate_breaks) == 1
    assert sw.average(network, region="Germany", uncertainty=False).breaks.empty
