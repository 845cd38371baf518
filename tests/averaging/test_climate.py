import numpy as np
import pytest

from stationwise.averaging.climate import climate_terms, fit_climate
from stationwise.geo.region import all_land, country
from stationwise.simulate.worlds import invented_layout

SEASON = np.sin(2 * np.pi * np.arange(12) / 12)


def planted_climate(latitude, longitude, elevation):
    """Unlike the prior in its lapse rate, its shape and the phase of its seasons."""
    latitude, longitude = np.radians(latitude), np.radians(longitude)
    annual = -20 + 46 * np.cos(latitude) + 3 * np.cos(latitude) * np.sin(2 * longitude)
    return (annual - 4.5e-3 * elevation)[:, None] + 12 * np.sin(latitude)[:, None] * SEASON


def network(count, region):
    stations = invented_layout(count, region=region, start=2000, end=2000).stations
    offsets = np.random.default_rng(0).normal(0, 0.7, count)
    places = (stations[name].to_numpy() for name in ("latitude", "longitude", "elevation"))
    return stations, planted_climate(*places) + offsets[:, None], offsets


def true_normal(region):
    return region.weight @ planted_climate(region.latitude, region.longitude, region.elevation)


def test_there_are_sixteen_latitude_terms_that_sum_to_one_and_two_of_elevation():
    terms = climate_terms(np.linspace(-90, 90, 50), np.full(50, 2000.0))
    assert terms[:, :16].sum(axis=1) == pytest.approx(1)
    assert (terms[:, 16:] == [2, 4]).all()


def test_a_global_network_gives_the_planted_climate_and_baselines():
    stations, normals, offsets = network(3000, all_land())
    climate = fit_climate(stations, normals, np.ones(3000), all_land())
    assert climate.normal == pytest.approx(true_normal(all_land()), abs=0.15)
    assert climate.parameters[16] == pytest.approx(-4.5, abs=0.3)
    assert np.corrcoef(climate.baselines, offsets)[0, 1] > 0.8


@pytest.mark.parametrize("count", [1, 5])
def test_a_few_stations_give_a_sound_level(count):
    germany = country("Germany")
    stations, normals, _ = network(count, germany)
    climate = fit_climate(stations, normals, np.ones(count), germany)
    assert climate.normal == pytest.approx(true_normal(germany), abs=1.0)


def test_gaps_unknown_elevations_and_a_wrong_position_barely_move_the_level():
    spain = country("Spain")
    stations, normals, _ = network(40, spain)
    clean = fit_climate(stations, normals, np.ones(40), spain)
    stations.loc[:5, "elevation"] = np.nan
    normals[6:12, :4] = np.nan
    normals[20] += 25
    climate = fit_climate(stations, normals, np.ones(40), spain)
    assert climate.normal == pytest.approx(clean.normal, abs=0.25)
    assert climate.baselines[20] == pytest.approx(25, abs=2)


def test_a_month_that_no_station_has_stays_unknown():
    germany = country("Germany")
    stations, normals, _ = network(5, germany)
    normals[:, 0] = np.nan
    climate = fit_climate(stations, normals, np.ones(5), germany)
    assert np.isnan(climate.normal).tolist() == [True] + [False] * 11
    assert np.isfinite(climate.baselines).all()


def test_high_stations_are_predicted_from_others_above_an_inversion(monkeypatch):
    stations, normals, offsets = network(80, country("Switzerland"))
    height = stations["elevation"].to_numpy()
    normals += 3 * np.tanh((height - 1200) / 300)[:, None] - offsets[:, None]
    arguments = stations, normals, np.ones(80), country("Switzerland")
    layered = fit_climate(*arguments).loo_residual.std()
    monkeypatch.setattr("stationwise.averaging.climate.LAYERED_DEVIATION", 0)
    assert layered < 0.7 * fit_climate(*arguments).loo_residual.std()


def test_scattered_levels_do_not_pass_for_a_lapse_rate():
    stations, normals, _ = network(30, spain := country("Spain"))
    clean = fit_climate(stations, normals, np.ones(30), spain).parameters[-2, 0]
    scatter = np.random.default_rng(0).normal(0, 3, (20, 30, 1))
    lapses = [
        fit_climate(stations, normals + x, np.ones(30), spain).parameters[-2, 0] for x in scatter
    ]
    assert np.std(lapses) < 0.6
    assert abs(np.mean(lapses) - clean) < 0.5
