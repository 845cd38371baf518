"""The table of values, which is made and written a few series at a time."""

from dataclasses import replace

import numpy as np
import pandas as pd

import stationwise as sw
from stationwise.precision import tables
from tests.daily_files import simulated_station


def with_a_wrong_value(series, place):
    counts = series.counts.copy()
    counts[place] = 640  # Beyond the world's record.
    return replace(series, counts=counts)


def test_chunks_change_no_row_and_wrong_values_keep_their_place(tmp_path, monkeypatch):
    series = [one for number in range(3) for one in simulated_station(number)]
    series[2] = with_a_wrong_value(series[2], 700)
    whole = sw.decode(series).values
    monkeypatch.setattr(tables, "_CHUNK_ROWS", 1000)
    sw.decode_archive(series, out=tmp_path / "out", report=False)
    stored = pd.read_parquet(tmp_path / "out" / "values.parquet")
    pd.testing.assert_frame_equal(stored, whole, check_dtype=False, check_categorical=False)
    np.testing.assert_array_equal(stored["archived"], np.concatenate([x.values for x in series]))
    np.testing.assert_array_equal(stored["time"], np.concatenate([x.time for x in series]))
    wrong = stored[stored["protocol"] == "wrong"]
    assert wrong.index.tolist() == [len(series[0]) + len(series[1]) + 700]
    assert wrong[["reading", "corrected", "lower", "upper", "probability"]].isna().all(axis=None)
    assert stored["probability"].isna().sum() == 1
