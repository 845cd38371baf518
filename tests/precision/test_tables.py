import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy_robust import realistic_station
from stationwise import Decoding
from stationwise.model.series import Series
from stationwise.precision.decoder import Settings, decode_station
from stationwise.precision.protocol import Protocol
from stationwise.precision.result import PER_VALUE_ARRAYS, DecodedSeries

DAYS = np.datetime64("2000-01-01") + np.array([0, 1, 2, 3, 40, 41, 42, 43])


@pytest.fixture
def decoded():
    series = Series("S", "TMAX", DAYS, np.array([322, 0, 325, -49, 10, 20, 30, 40], np.int32))
    protocols = [Protocol(name) for name in ("1F", "1F-trunc", "1C")]
    path = np.array([0, 0, 0, 1, 2, 2, 2, 2])
    return DecodedSeries.from_path(series, protocols, path, intervals=[(1, 3), (4, 5)])


def test_segments_date_a_change_within_the_gap_before_it(decoded):
    row = Decoding((decoded,)).segments.iloc[2]
    assert row[["protocol", "n", "unit", "step"]].tolist() == ["1C", 4, "C", 1]
    dates = row[["start", "end", "start_earliest", "start_latest"]]
    assert [f"{day:%m-%d}" for day in dates] == ["02-10", "02-13", "01-05", "02-11"]


def test_the_summary_of_a_series(decoded):
    (row,) = Decoding((decoded,)).series.itertuples()
    assert (row.n, row.main_protocol, row.misaligned, row.unexplained) == (8, "1C", 2 / 8, 1 / 8)
    assert row.diversity == 0.5  # 1F and 1F-trunc are one practice
    assert row.mean_precision == pytest.approx((3 * 5 / 9 + 0.1 + 4) / 8)


def test_values_carry_their_reading_and_off_lattice_values_are_named(decoded):
    other = replace(decoded, series=replace(decoded.series, station="T"))
    values = Decoding((decoded, other)).values
    assert values.station.tolist() == ["S"] * 8 + ["T"] * 8
    assert values.protocol[8:13].tolist() == ["1F", "1F", "unexplained", "1F-trunc", "1C"]
    np.testing.assert_array_equal(values.reading[8:13], [90, 32, np.nan, 23, 1])
    assert values.archived[8:13].tolist() == [32.2, 0, 32.5, -4.9, 1]
    assert values.corrected[8:13].tolist() == [290 / 9, 0, 32.5, -5, 1]


def test_a_plain_array_is_labelled_by_position(decoded):
    series = replace(decoded.series, time=np.arange(8).astype("M8[D]"), dated=False)
    decoding = Decoding((replace(decoded, series=series),))
    assert decoding.segments.start.tolist() == [0, 3, 4]
    assert decoding.values.time.tolist() == list(range(8))


def test_no_series_give_empty_tables_with_all_their_columns(decoded):
    for table in ("segments", "series", "values"):
        empty, full = getattr(Decoding(()), table), getattr(Decoding((decoded,)), table)
        assert (len(empty), list(empty)) == (0, list(full))


@pytest.mark.parametrize("method", ["robust", "paper"])
def test_a_result_is_rebuilt_whole_from_plain_data(method):
    (decoded,) = decode_station([realistic_station(11)[0].series], Settings(method))
    stored = json.loads(json.dumps(decoded.to_json()))
    arrays = [getattr(decoded, name) for name in PER_VALUE_ARRAYS]
    rebuilt = DecodedSeries.from_json(stored, decoded.series, *arrays)
    assert (rebuilt.states, rebuilt.eras, rebuilt.selection) == (
        decoded.states,
        decoded.eras,
        decoded.selection,
    )
    pd.testing.assert_frame_equal(Decoding((rebuilt,)).values, Decoding((decoded,)).values)
    np.testing.assert_array_equal(rebuilt.posterior().weight, decoded.posterior().weight)
