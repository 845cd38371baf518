"""Analyses of series whose values homogenisation has moved."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.precision.protocol import Protocol
from stationwise.simulate.days import red_noise
from stationwise.store.decoded import StoredPart, encode_decoded

DAYS = pd.date_range("1961-01-01", "2020-12-31")
TRUE = 28 + 4 * red_noise(np.random.default_rng(0), DAYS.shape, 0.6)
EARLY = np.asarray(DAYS.year < 1990)


@pytest.fixture
def moved(known):
    """Read in whole degrees at a site that was 1.3 too warm until 1990, and then adjusted."""
    one = known(Protocol("1C").archive(TRUE + 1.3 * EARLY), "1C", DAYS)
    return replace(one, series=replace(one.series, shift=np.float32(-1.3) * EARLY))


def test_counts_stay_free_of_rounding_bias(moved):
    years = sw.count_days(sw.Decoding((moved,)), at_least="32C")
    early, true = years[years.year < 1990].sum(numeric_only=True), np.sum(TRUE[EARLY] >= 32)
    assert early.expected == pytest.approx(true, rel=0.02)
    assert early.naive < 0.95 * true
    assert early.as_read == np.sum(TRUE[EARLY] + 1.3 >= 31.5)
    assert years.naive[years.year >= 1990].sum() == np.sum(TRUE[~EARLY] >= 31.5)


def test_each_preimage_moves_with_its_value(moved):
    table = sw.restore(sw.Decoding((moved,)))
    assert abs(table.corrected - TRUE).max() < 0.501
    assert abs(table.draw_1 - table.corrected).max() < 0.501
    assert np.allclose(table.archived, table.corrected)


def test_records_and_trends_are_those_of_the_moved_values(moved):
    holder = sw.records(sw.Decoding((moved,))).iloc[0]
    assert holder.archived == holder.corrected == pytest.approx(TRUE.max(), abs=0.5)
    (row,) = sw.quantile_trend(sw.Decoding((moved,)), quantile=0.5, draws=2).itertuples()
    assert abs(row.trend) < 0.1
    assert pd.isna(row.step_year)


def test_the_shift_is_stored(moved, tmp_path):
    (again,) = StoredPart(tmp_path, encode_decoded([moved]), None, {}).decoded()
    assert np.array_equal(again.corrected, moved.corrected)
