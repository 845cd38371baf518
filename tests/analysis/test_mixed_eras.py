"""The analyses where protocols interleave."""

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.analysis.summary import Summary
from stationwise.simulate.records import daily_temperatures, observe


@pytest.fixture(scope="module")
def record():
    rng = np.random.default_rng(0)
    celsius = (np.arange(14610) >= 3652) & (rng.random(14610) < 0.4)
    return observe(daily_temperatures(14610, rng), [(0, "1F")], rng, interleaved={"1C": celsius})


@pytest.fixture(scope="module")
def decoding(record):
    table = pd.DataFrame({"date": record.series.time, "TMAX": record.series.values})
    return sw.decode(table, unit="C")


def test_the_summary_counts_each_value_under_its_own_protocol(decoding):
    values = decoding.values
    counted = values.groupby(["element", "protocol", values.time.dt.year], observed=True).size()
    assert Summary.of(decoding).protocols == counted.to_dict()
