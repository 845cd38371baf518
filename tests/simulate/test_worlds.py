import numpy as np
import pandas as pd
import pytest

from stationwise.geo.geography import EARTH_RADIUS_KM, unit_vectors
from stationwise.geo.region import box
from stationwise.model.network import Network
from stationwise.simulate.worlds import Faults, World, invented_layout

YEARS = 1951, 2000
MONTHS = np.arange(12 * YEARS[0], 12 * YEARS[1] + 12, dtype=np.int32)


@pytest.fixture(scope="module")
def world():
    return World(0, *YEARS)


def complete_records(world, latitude, longitude, elevation=0.0):
    count = len(latitude)
    stations = pd.DataFrame(
        {"latitude": latitude, "longitude": longitude, "elevation": elevation}
    ).assign(station=np.arange(count).astype(str))
    month = np.tile(MONTHS, count)
    layout = Network(stations, np.arange(count + 1) * len(MONTHS), month, np.zeros(len(month)))
    return world.observe(layout).network.value.reshape(count, -1, 12)


def test_the_truth_is_the_mean_of_stations_that_cover_the_region(world):
    region = box(20, 45, 40, 55)
    values = complete_records(world, region.latitude, region.longitude, region.elevation)
    mean = region.weight @ values.reshape(len(values), -1)
    assert mean == pytest.approx(world.truth(region).temperature.to_numpy(), abs=0.1)


def test_weather_is_correlated_like_the_real_one_and_strongest_in_northern_winters(world):
    latitude, longitude = np.full(360, 50.0), np.arange(-180.0, 180)
    values = complete_records(world, latitude, longitude)
    weather = values - values.mean(axis=1, keepdims=True)
    assert weather[..., 0].std() > 1.8 * weather[..., 6].std()

    points = unit_vectors(latitude, longitude)
    distance = np.linalg.norm(points[:, None] - points, axis=-1) * EARTH_RADIUS_KM
    correlation = np.corrcoef(weather.reshape(360, -1))
    for km, real in [(500, 0.72), (1000, 0.51), (2000, 0.19)]:
        assert correlation[np.abs(distance - km) < 40].mean() == pytest.approx(real, abs=0.08)


def test_faults_are_the_only_difference_between_two_samples(world):
    layout = invented_layout(60, start=1940, end=2000)
    clean = world.observe(layout).network
    stepped = world.observe(layout, Faults(years_between_steps=17, step_mean=-0.08))
    assert np.array_equal(stepped.clean, clean.value)
    assert len(stepped.steps) == pytest.approx(len(clean.value) / (12 * 17), rel=0.25)

    jumps = np.diff(stepped.network.value - clean.value, prepend=0)
    jumps[clean.offsets[:-1]] = 0
    assert jumps[np.abs(jumps) > 1e-4] == pytest.approx(stepped.steps["size"].to_numpy(), abs=1e-4)

    faulty = world.observe(layout, Faults(spike_share=0.01, bad_station_share=0.1))
    bad = np.repeat(faulty.bad_stations, np.diff(clean.offsets))
    assert bad.any()
    assert np.array_equal(faulty.network.value != clean.value, faulty.spikes | bad)
