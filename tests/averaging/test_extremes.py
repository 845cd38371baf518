"""TMAX and TMIN of one input."""

import numpy as np
import pandas as pd
import pytest

from stationwise.api.average import average
from stationwise.model.errors import StationwiseError
from tests.averaging.small_networks import FIRST_YEAR, at, region, simulated


@pytest.fixture(scope="module")
def table():
    """One station moves in June 1970, which shows plainly in TMIN and faintly in TMAX."""
    high, low = simulated(10, complete=True), simulated(10, seed=1, complete=True)
    high.values[4, at(1970, 6) :] += 0.45
    low.values = high.values - 15 + (low.values - low.values.mean(axis=0)) % 1
    low.values[4, at(1970, 6) :] -= 3.5
    year, month = np.divmod(np.arange(high.values.shape[1]), 12)
    dates = pd.DataFrame({"year": FIRST_YEAR + year, "month": month + 1})
    rows = high.stations[["station", "latitude", "longitude"]].merge(dates, how="cross")
    return rows.assign(tmax=high.values.ravel().round(2), tmin=low.values.ravel().round(2))


def run(table, element, **options):
    usual = {"region": region(), "uncertainty": False, "field": False, "unit": "C"}
    return average(table, element=element, **usual | options)


def test_a_clear_step_in_one_element_dates_a_faint_one_in_the_other(table):
    # The noise of another station has a run with an even chance of being a step, in both elements.
    (alone,), (shared,) = (
        run(data, "TMAX").breaks.query("probability > 2 / 3").itertuples()
        for data in (table.drop(columns="tmin"), table)
    )
    assert (shared.year, shared.month, shared.element) == (1970, 6, "TMAX")
    assert alone.earliest < shared.earliest <= shared.latest < alone.latest


def test_the_range_is_the_difference(table):
    high, low, between = (run(table, name) for name in ("TMAX", "TMIN", "dtr"))
    assert between.element == "DTR"
    assert between.breaks[["station", "year", "month"]].to_numpy().tolist() == [
        ["SIM00004", 1970, 6]
    ]
    difference = high.trend(1951, 1990).value - low.trend(1951, 1990).value
    assert between.trend(1951, 1990).value == pytest.approx(difference, abs=0.03)


@pytest.mark.parametrize("renamed", [{}, {"tmax": "value"}])
def test_a_range_needs_both(table, renamed):
    with pytest.raises(StationwiseError, match="TMIN"):
        run(table.drop(columns="tmin").rename(columns=renamed), "DTR")
