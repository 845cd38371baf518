import numpy as np
import pytest

from stationwise.averaging.correlation import Correlation
from stationwise.averaging.covariance import DEFAULT_NUGGET, fit_covariance
from stationwise.averaging.panel import build_panel
from stationwise.geo.geography import chord_km, unit_vectors
from tests.averaging.small_networks import FIRST_YEAR, LAST_YEAR, at, simulated

TRUE = Correlation(rough_share=0.5, rough_km=400, smooth_km=700)
NUGGET = 0.15
DISTANCES = np.array([50.0, 200, 500, 1000])


def fitted(records):
    chosen = np.arange(len(records.values))
    return fit_covariance(build_panel(records.network(), chosen, FIRST_YEAR, LAST_YEAR))


@pytest.fixture
def records():
    """Weather of a known correlation, twice as strong in winter, and stronger to the north."""
    records, random = simulated(200, complete=True), np.random.default_rng(0)
    latitude = records.stations["latitude"].to_numpy()
    points = unit_vectors(latitude, records.stations["longitude"])
    covariance = (1 - NUGGET) * TRUE(chord_km(points[:, None], points)) + NUGGET * np.eye(200)
    season = 2 ** ((1 + np.cos(np.arange(480) * np.pi / 6)) / 2)
    weather = np.linalg.cholesky(covariance) @ random.normal(size=(200, 480))
    records.values = weather * season * (latitude[:, None] - 41) / 10
    return records


def test_the_correlation_and_the_nugget_are_recovered(records):
    found = fitted(records)
    np.testing.assert_allclose(found.correlation(DISTANCES), TRUE(DISTANCES), atol=0.05)
    assert found.nugget == pytest.approx(NUGGET, abs=0.03)
    np.testing.assert_allclose(found.table["fitted"], found.table["empirical"], atol=0.05)


def test_the_variance_follows_place_and_season(records):
    scale = fitted(records).scale(unit_vectors([48, 54], [20, 20]))[:, [0, 6]]
    np.testing.assert_allclose(scale, np.sqrt(1 - NUGGET) * np.outer([0.7, 1.3], [2, 1]), rtol=0.2)


def test_steps_trends_and_spikes_hardly_change_the_fit(records):
    clean, random = fitted(records), np.random.default_rng(1)
    records.values[:, at(1970) :] += random.normal(0, 0.7, (200, 1))
    records.values += np.arange(480) / 200 + 10 * (random.random((200, 480)) < 0.005)
    faulty = fitted(records)
    np.testing.assert_allclose(
        faulty.correlation(DISTANCES), clean.correlation(DISTANCES), atol=0.04
    )
    assert faulty.nugget == pytest.approx(clean.nugget, abs=0.04)


def test_one_station_gets_the_defaults(records):
    found = fitted(records.take([0]))
    np.testing.assert_allclose(found.correlation(DISTANCES), Correlation()(DISTANCES), atol=0.02)
    assert found.nugget == pytest.approx(DEFAULT_NUGGET, abs=0.01)


def test_noise_is_fitted_by_place(records):
    """The eastern stations are noisier, though their weather is no quieter."""
    east = records.stations["longitude"].to_numpy()
    noise = np.random.default_rng(1).normal(size=records.values.shape)
    records.values += (east > 20)[:, None] * noise
    found = fitted(records).noise.mean(axis=1)
    assert found[east > 25].mean() - found[east < 15].mean() == pytest.approx(1, abs=0.35)
