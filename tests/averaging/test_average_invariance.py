"""What must not change an average."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stationwise.simulate.worlds import Faults
from tests.averaging.small_networks import PLAIN, region, run, simulated

FAULTS = Faults(years_between_steps=20, spike_share=0.002)


@pytest.fixture(scope="module")
def records():
    return simulated(90, faults=FAULTS)


@pytest.fixture(scope="module")
def usual(records):
    return run(records, uncertainty=True)


def assert_same_series(first, second):
    np.testing.assert_allclose(first.monthly["anomaly"], second.monthly["anomaly"], atol=2e-3)


def test_the_order_of_the_stations(records, usual):
    order = np.random.default_rng(0).permutation(len(records.values))
    shuffled = run(records.take(order), uncertainty=True)
    pd.testing.assert_frame_equal(shuffled.monthly, usual.monthly)
    pd.testing.assert_frame_equal(
        shuffled.stations, usual.stations.iloc[order].reset_index(drop=True)
    )
    assert list(shuffled.adjusted["station"].unique()) == list(shuffled.stations["station"])


def test_the_number_of_threads(records, usual):
    for jobs in (1, 3):
        again = run(records, uncertainty=True, jobs=jobs)
        for table in ("monthly", "stations", "breaks", "adjusted"):
            pd.testing.assert_frame_equal(
                getattr(again, table), getattr(usual, table), check_exact=True
            )


def test_a_constant_added_to_one_station(records, usual):
    moved = records.take(np.arange(len(records.values)))
    moved.values[7] += 5
    result = run(moved)
    assert_same_series(result, usual)
    assert result.stations["baseline"][7] - usual.stations["baseline"][7] > 2.5


def test_the_origin_of_longitude(records, usual):
    turned = records.take(np.arange(len(records.values)))
    turned.stations["longitude"] = (turned.stations["longitude"] + 160 + 180) % 360 - 180
    assert turned.stations["longitude"].min() < 0 < turned.stations["longitude"].max()
    land = replace(region(), longitude=region().longitude + 160, known_levels=region().levels)
    assert_same_series(run(turned, region=land), usual)


def test_a_warming_that_all_stations_share_passes_into_the_series(records):
    warmer = records.take(np.arange(len(records.values)))
    warmer.values += np.arange(warmer.values.shape[1]) / 240
    change = (
        run(warmer, **PLAIN).trend(1951, 1990).value - run(records, **PLAIN).trend(1951, 1990).value
    )
    assert change == pytest.approx(0.5, abs=1e-3)


def test_the_baseline_only_shifts_each_calendar_month(records, usual):
    other = run(records, baseline=(1971, 1990)).monthly
    assert (other["anomaly"] - usual.monthly["anomaly"]).groupby(other["month"]).std().max() < 1e-9
    assert other[other["year"] > 1970].groupby("month")["anomaly"].mean().abs().max() < 1e-9
