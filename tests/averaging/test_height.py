"""Weather that differs between summits and valleys in winter, in simulated Alpine networks."""

from functools import cache

import numpy as np
import pytest

from stationwise.averaging.correlation import Correlation
from stationwise.averaging.covariance import fit_covariance
from stationwise.averaging.panel import Segments, build_panel
from stationwise.averaging.solver import mesh
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.geo.geography import unit_vectors
from stationwise.geo.region import box, country
from tests.averaging.small_networks import FIRST_YEAR, LAST_YEAR, region, rms, run, simulated
from tests.averaging.test_joint_solver import centred, exact

COUNT, SUMMITS = 48, slice(0, 6)
WINTER = np.isin(np.arange(480) % 12, (11, 0, 1))


@cache
def alps():
    return country("Switzerland")


def above_inversion(metres):
    return 1 / (1 + np.exp((1300 - metres) / 250))


def alpine(inversions=2.0):
    """The records, and the true area mean. The layering has another form than the model's."""
    records, random = simulated(COUNT, complete=True), np.random.default_rng(0)
    cells = random.choice(len(alps().area), COUNT, replace=False)
    height = random.uniform(200, 700, COUNT)
    height[SUMMITS], height[6:10] = np.linspace(1800, 3000, 6), (900, 1100, 1400, 1600)
    records.stations["latitude"] = alps().latitude[cells]
    records.stations["longitude"] = alps().longitude[cells]
    records.stations["elevation"] = height
    shared, aloft = random.normal(size=(2, 480)) * [[2], [inversions]]
    aloft *= WINTER
    records.values = 12 - 0.006 * height[:, None] + random.normal(0, 0.25, (COUNT, 480))
    records.values += shared + np.outer(above_inversion(height), aloft)
    return records, shared + above_inversion(alps().levels).mean(axis=0) @ alps().weight * aloft


def panel_of(records):
    return build_panel(records.network(), np.arange(len(records.values)), FIRST_YEAR, LAST_YEAR)


def winter_error(result, truth):
    error = (result.monthly["anomaly"].to_numpy() - truth).reshape(-1, 12)
    return rms((error - error.mean(axis=0)).ravel()[WINTER])


@pytest.fixture(scope="module")
def result():
    return run(alpine()[0], region=alps(), breaks=False, field=True)


def test_layering_is_found_in_its_season_and_only_where_there_is_some():
    layered = fit_covariance(panel_of(alpine()[0])).local.layered.mean(axis=0)
    assert layered[0] > 4 * layered[6]
    assert fit_covariance(panel_of(alpine(inversions=0)[0])).local.layered.max() < 0.001


def test_the_mean_counts_high_land_by_its_area_and_not_by_its_stations(result):
    records, truth = alpine()
    plain_mean = (records.values.mean(axis=0) - truth).reshape(-1, 12)[:, 0].std()
    assert winter_error(result, truth) < plain_mean / 3


def test_summits_keep_their_weight_and_are_predicted_from_other_summits(result):
    assert result.stations["weight"][SUMMITS].min() > 0.35
    values = result.adjusted[result.adjusted["station"].isin(result.stations["station"][SUMMITS])]
    assert rms((values["adjusted"] - values["expected"])[values["month"] == 1]) < 0.5


def test_the_gridded_field_has_the_summits_weather_in_the_high_cells(result):
    records, _ = alpine()
    aloft = (records.values[SUMMITS].mean(axis=0) - records.values[10:].mean(axis=0))[::12]
    cells = {"longitude": 7.7, "method": "nearest"}
    high, low = (result.field["anomaly"].sel(latitude=north, **cells) for north in (46.1, 47.4))
    assert np.polyfit(aloft, (high - low)[::12], 1)[0] > 0.6


def test_valleys_alone_cover_less_of_the_mountains_and_leave_wider_intervals_in_winter():
    records, _ = alpine()
    records.values[:10, 240:] = np.nan
    monthly = run(records, region=alps(), breaks=False, uncertainty=True).monthly
    january = monthly[monthly["month"] == 1]
    before, after = january[january["year"] <= 1970].mean(), january[january["year"] > 1970].mean()
    assert after["coverage"] < before["coverage"] - 0.05
    assert after["spatial"] > 1.5 * before["spatial"]


def test_stations_without_a_height_take_the_terrains(result):
    records, truth = alpine()
    records.stations.loc[40:, "elevation"] = np.nan
    assert winter_error(run(records, region=alps(), breaks=False), truth) < 0.25
    records.stations["elevation"] = np.nan
    assert np.isfinite(run(records, region=alps(), breaks=False).monthly["temperature"]).all()


def test_thermometers_up_one_slope_do_not_upset_the_solver():
    records, truth = alpine()
    records.stations.loc[10:25, ["latitude", "longitude"]] = 47.0, 8.0
    result = run(records, region=alps(), breaks=False)
    assert result.converged
    assert winter_error(result, truth) < 0.25


def test_a_coarse_mesh_spends_nodes_on_summits(monkeypatch):
    monkeypatch.setattr(mesh, "MOST_NODES", (20, 20))
    panel = panel_of(alpine()[0])
    solver = MeshSolver(panel, fit_covariance(panel), alps())
    fit = solver.solve(panel.present.astype("f4"), Segments.of(panel.rows), 1e-3)
    assert rms(fit.loo_residual[0, panel.row_station < 6]) < 0.6


def test_any_places_have_a_valid_matrix_of_correlations():
    random = np.random.default_rng(0)
    points = unit_vectors(*random.uniform(40, 50, (2, 300)))
    places = np.column_stack([points, random.uniform([0, 0.3, 0], [4, 3, 1], (300, 3))])
    among = Correlation(0.2, 500, 900).between(places, places)
    np.testing.assert_allclose(among, among.T)
    np.testing.assert_allclose(among.diagonal(), 1, atol=1e-5)
    assert np.linalg.eigvalsh(among).min() > 0


def test_a_cells_two_levels_hold_the_spread_of_its_heights():
    def spread(region):
        return np.sqrt(np.cov(region.levels.ravel(), aweights=np.tile(region.weight, 2)))

    assert 650 < spread(alps()) < 900
    assert spread(country("Netherlands")) < 50


def test_a_town_in_a_valley_has_its_stations_climate_but_a_country_keeps_its_height():
    records, _ = alpine()
    records.stations.loc[20, ["latitude", "longitude"]] = 46.22, 7.33
    town = run(records, region=box(7.31, 46.21, 7.35, 46.23), breaks=False)
    assert town.monthly["temperature"].mean() == pytest.approx(records.values[20].mean(), abs=1)
    panel = panel_of(records)
    refined = alps().with_spot_heights(panel.points, 1000 * panel.height)
    assert alps().weight @ (refined.elevation - alps().elevation) == pytest.approx(0, abs=25)


def test_the_mesh_stays_close_to_the_exact_solution_of_layered_weather():
    records, random = simulated(40), np.random.default_rng(0)
    records.stations.loc[:7, "elevation"] = np.linspace(900, 2500, 8)
    height = records.stations["elevation"].to_numpy()
    records.values += np.outer(above_inversion(height), 2 * WINTER * random.normal(size=480))
    panel = panel_of(records)
    covariance, weight = fit_covariance(panel), panel.present.astype("f4")
    assert covariance.local.layered[:, 0].mean() > 0.1
    fit = MeshSolver(panel, covariance, region()).solve(weight, Segments.of(panel.rows), 5e-4)
    assert (
        rms(centred(fit.mean - exact(panel, covariance, weight, Segments.of(panel.rows)).mean))
        < 0.01
    )
