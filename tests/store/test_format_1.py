"""Results that release 0.1.0 stored still open, whole. Never regenerate these simulated files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stationwise as sw

STORED = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["decode", "decode_paper"])
def test_a_decoding(name):
    decoding = sw.load(STORED / name)
    values = pd.read_parquet(STORED / name / "values.parquet")
    pd.testing.assert_frame_equal(
        decoding.values[values.columns], values, check_dtype=False, check_categorical=False
    )
    segments = pd.read_csv(STORED / name / "segments.csv", parse_dates=["start"])
    assert list(decoding.segments["start"]) == list(segments["start"])
    assert len(sw.restore(decoding)) == len(values)


def test_monthly_means():
    network, means = sw.load(STORED / "monthly"), pd.read_csv(STORED / "monthly" / "means.csv")
    np.testing.assert_allclose(network.value, means["TAVG"], atol=1e-5)
    assert list(network.candidate_breaks["cause"]) == ["precision"] * 3


def test_an_average():
    average, annual = sw.load(STORED / "average"), pd.read_csv(STORED / "average" / "annual.csv")
    pd.testing.assert_frame_equal(average.annual[annual.columns], annual, check_dtype=False)
    year = average.mean(2001, 2001)
    assert (year.value, year.uncertainty) == pytest.approx(
        tuple(annual.loc[1, ["anomaly", "uncertainty"]]), rel=1e-4
    )
    assert average.field["anomaly"].sizes["time"] == len(average.monthly) == 48
    assert len(average.adjusted) == 3 * 48


def test_a_rerun_keeps_whatever_may_be_the_users(tmp_path):
    out = shutil.copytree(STORED / "decode", tmp_path / "out")
    (out / "review.csv").write_text("checked")
    (out / "decoded" / "notes.txt").write_text("mine")
    (out / "decoded" / "part-000007.arrows").write_text("from another run")
    sw.decode(sw.load(out), out=out, values=False, report=False)
    assert (out / "review.kept.csv").read_text() == "checked"
    assert sorted(path.name for path in (out / "decoded").iterdir()) == [
        "notes.txt",
        "part-000000.arrows",
        "part-000007.arrows",
    ]
    assert not (out / "values.parquet").exists()
    pd.testing.assert_frame_equal(sw.load(out).values, sw.load(STORED / "decode").values)
