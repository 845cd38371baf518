import json
import tarfile

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from tests.daily_files import simulated_station, write_stations


@pytest.fixture
def daily(tmp_path):
    return write_stations(tmp_path / "daily", 2)


def test_the_command_writes_the_promised_files(cli, daily, tmp_path):
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(daily, "all")
    run = cli("decode", tmp_path / "all.tar.gz", "--out", tmp_path / "out", "--no-report")
    assert run.status == 0
    assert "6,000 values in 4 series from 2 stations" in run.out
    assert "TMAX is in C, archived in steps of 0.1" in run.err
    segments = pd.read_csv(tmp_path / "out" / "segments.csv")
    assert list(segments["protocol"]) == ["1F", "0.5C"] * 4
    assert segments["start"][0] == "1950-01-01"
    assert " ".join(pd.read_parquet(tmp_path / "out" / "values.parquet")) == (
        "station element time unit archived protocol reading corrected lower upper probability"
    )


def test_one_bad_file_is_listed_and_the_rest_finish(cli, daily, tmp_path):
    (daily / "broken.dly").write_text("<html>Not found</html>")
    run = cli("decode", daily, "--out", tmp_path / "out", "--no-report")
    assert run.status == 1
    assert pd.read_csv(tmp_path / "out" / "problems.csv")["file"].item().endswith("broken.dly")
    assert len(pd.read_csv(tmp_path / "out" / "series.csv")) == 4
    assert len(json.loads((tmp_path / "out" / "run.json").read_text())["problems"]) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--element", "SNOW"], "No SNOW values"),
        (["--protocol", "1 furlong"], "furlong"),
        (["--stations", "absent.txt"], "absent.txt"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(cli, daily, tmp_path, options, cause):
    run = cli("decode", daily, "--out", tmp_path / "out", *options)
    assert run.status == 2
    assert cause in run.err
    assert [path.name for path in tmp_path.iterdir()] == ["daily"]


def test_an_unwritable_output_is_refused(cli, daily):
    run = cli("decode", daily, "--out", daily / "SIM00000000.dly" / "out")
    assert run.status == 2
    assert "Cannot write" in run.err


def test_element_only_selects_output(daily):
    both, one = sw.decode(daily).values, sw.decode(daily, element="TMIN").values
    pd.testing.assert_frame_equal(
        both[both["element"] == "TMIN"].reset_index(drop=True), one, check_categorical=False
    )


@pytest.mark.parametrize("method", ["robust", "paper"])
def test_a_saved_result_loads_whole(daily, tmp_path, method):
    decoding = sw.decode(daily, method=method, out=tmp_path / "out", report=False)
    loaded = sw.load(tmp_path / "out")
    for table in ("segments", "series", "values"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(decoding, table))
    assert (loaded.settings, loaded.log) == (decoding.settings, decoding.log)


def test_a_result_without_its_values_table_still_loads(daily, tmp_path):
    sw.decode_archive(daily, out=tmp_path / "out", values=False, report=False)
    assert not (tmp_path / "out" / "values.parquet").exists()
    pd.testing.assert_frame_equal(sw.load(tmp_path / "out").values, sw.decode(daily).values)


def test_a_saved_result_is_decoded_again_by_another_method(daily, tmp_path):
    sw.decode(daily, out=tmp_path / "robust", report=False)
    expected = sw.decode(daily, method="paper").series
    again = sw.decode_archive(tmp_path / "robust", out=tmp_path / "b", method="paper", report=False)
    pd.testing.assert_frame_equal(again.series, expected)
    pd.testing.assert_frame_equal(sw.decode(tmp_path / "robust", method="paper").series, expected)


@pytest.mark.parametrize("kind", ["ours", "series", "frame", "xarray", "array"])
def test_every_container_gives_the_same_corrections(kind):
    series = simulated_station(0)[0]
    column = pd.Series(series.values, pd.DatetimeIndex(series.time, name="time"), name="tmax")
    data = {
        "series": column,
        "frame": column.to_frame(),
        "xarray": column.to_xarray(),
        "array": series.values.astype(np.float32),
    }
    decoding = sw.decode(data[kind], unit="C") if kind in data else sw.decode([series])
    np.testing.assert_array_equal(
        decoding.values["corrected"], sw.decode(series).values["corrected"]
    )
    assert list(decoding.segments["protocol"]) == ["1F", "0.5C"]


def test_what_was_asked_for_in_vain_is_named(cli, daily, tmp_path):
    asked = "--element", "TMAX,TMNI", "--protocol", "0.01F", "--protocol", "0.25F"
    for command in ("decode", "--no-report"), ("records",):
        run = cli(*command, daily, *asked, "--out", tmp_path / f"{command[0]}.csv")
        assert "without any values: TMNI" in run.err
        assert "0.01F is not tried for TMAX" in run.err
        assert "0.25F" not in run.err


def test_decoding_a_result_again_keeps_its_account(daily, tmp_path):
    (daily / "broken.dly").write_text("<html>Not found</html>")
    first = sw.decode_archive(daily, out=tmp_path / "a", report=False)
    assert sw.decode_archive(first, out=tmp_path / "b", report=False).log == first.log


def test_a_result_without_the_element_says_what_it_holds(daily, tmp_path):
    sw.decode(daily, element="TMAX", out=tmp_path / "a", report=False)
    assert json.loads((tmp_path / "a" / "run.json").read_text())["settings"]["element"] == ["TMAX"]
    with pytest.raises(sw.StationwiseError, match="decoded input holds TMAX"):
        sw.decode_archive(tmp_path / "a", element="PRCP", out=tmp_path / "b")


def test_data_beside_a_result_are_not_passed_over_in_silence(daily):
    sw.decode(daily / "SIM00000001.dly", out=daily, report=False)
    assert "SIM00000000.dly, is not read" in " ".join(sw.decode(daily).log.assumptions)
