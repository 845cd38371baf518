from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy_homogenisation import centred_errors, networks
from stationwise.api.average import average
from stationwise.averaging.average import average_network
from stationwise.averaging.settings import Settings
from stationwise.geo.region import country
from stationwise.simulate.worlds import Faults, World, invented_layout

YEARS = 1921, 2000


def observed(seed, stations, faults=None):
    layout = invented_layout(stations, region=country("Germany"), start=1850, end=2000, seed=seed)
    return World(seed, *YEARS).observe(layout, faults)


def solved(network):
    settings = Settings(region=country("Germany"), uncertainty=False, field=False)
    return average_network(network, settings)


def test_clean_stations_are_left_whole():
    assert len(solved(observed(0, 8).network).breaks) == 0


def test_two_stations_that_step_together_do_not_drag_the_others():
    network = observed(1, 6).network
    station = np.repeat(np.arange(len(network)), np.diff(network.offsets))
    step = np.float32(3) * ((station < 2) & (network.month >= 12 * 1960 + 4))
    found = solved(replace(network, value=network.value + step)).breaks
    assert found["station"].tolist() == network.stations["station"][:2].tolist()
    assert (12 * found["year"] + found["month"]).to_numpy() == pytest.approx(12 * 1960 + 5, abs=1)
    assert found["size"].to_numpy() == pytest.approx(3, abs=0.15)


def test_most_of_the_error_that_steps_cause_is_removed():
    sample = observed(0, 10, Faults(years_between_steps=17))
    table = solved(sample.network).adjusted
    errors = table[["observed", "adjusted"]].sub(sample.clean, axis=0)
    before, after = errors.groupby(table["station"]).var().mean()
    assert after < 0.25 * before


@pytest.mark.realdata
def test_cost_home_is_homogenised():
    errors = pd.concat(
        centred_errors(average(faulty, uncertainty=False, field=False).adjusted, true)
        for _, faulty, true in networks()
        if len(faulty) == 5
    )
    assert errors["adjusted"].std() < 0.36 * errors["observed"].std()
