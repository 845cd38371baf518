"""The mesh solver against the same model, solved exactly with dense matrices."""

from types import SimpleNamespace

import numpy as np
import pytest

from stationwise.averaging.covariance import fit_covariance
from stationwise.averaging.iteration import TOLERANCE
from stationwise.averaging.panel import Segments, build_panel
from stationwise.averaging.solver import mesh
from stationwise.averaging.solver.mesh_solver import MeshSolver
from tests.averaging.small_networks import FIRST_YEAR, LAST_YEAR, PLAIN, region, rms, run, simulated


def problem(count, cuts_per_station=0):
    network = simulated(count).network()
    panel = build_panel(network, np.arange(count), FIRST_YEAR, LAST_YEAR)
    random = np.random.default_rng(0)
    cuts = random.integers(12 * panel.rows[1], 12 * panel.rows[-1], count * cuts_per_station)
    relative_weight = (panel.present * random.uniform(0.3, 1.7, panel.present.shape)).astype(
        np.float32
    )
    return panel, fit_covariance(panel), relative_weight, Segments.of(panel.rows, cuts)


def exact(panel, covariance, relative_weight, segments):
    """Generalised least squares for the levels, then ordinary kriging of each month."""
    land = region()
    stations = panel.points, panel.height
    cells = np.tile(land.points, (2, 1)), land.levels.ravel() / 1000
    among, scale = covariance.among_stations(), covariance.scale(*stations)
    towards = covariance.correlation.between(
        covariance.places(*stations), covariance.places(*cells)
    )
    land_scale, area = covariance.scale(*cells), np.tile(land.weight / 2, 2)
    size = 12 * len(panel) + len(segments)
    normal, right, months = 1e-8 * np.eye(size), np.zeros(size), {}
    for m, year in np.ndindex(12, panel.years):
        rows = np.flatnonzero(panel.present[m] & (panel.row_year == year))
        i = panel.row_station[rows]
        noise = np.diag(covariance.noise[i, m] / relative_weight[m, rows])
        inverse = np.linalg.inv(among[m][np.ix_(i, i)] + noise)
        to_mean = inverse.sum(axis=0) / inverse.sum()
        contrast = inverse - np.outer(inverse.sum(axis=0), to_mean)
        segment = np.searchsorted(segments.bounds, 12 * rows + m, side="right") - 1
        levels = np.concatenate([12 * i + m, 12 * len(panel) + segment])
        normal[np.ix_(levels, levels)] += np.tile(contrast, (2, 2))
        right[levels] += np.tile(contrast @ panel.values[m, rows], 2)
        to_area = scale[i, m] * (towards[m, i] @ (area * land_scale[:, m]))
        months[m, year] = rows, levels.reshape(2, -1), to_mean + contrast @ to_area
    fitted = np.linalg.solve(normal, right)
    mean = np.zeros((12, panel.years))
    for (m, year), (rows, levels, weights) in months.items():
        mean[m, year] = weights @ (panel.values[m, rows] - fitted[levels].sum(axis=0))
    return SimpleNamespace(mean=mean, offset=fitted[12 * len(panel) :])


def centred(mean):
    return mean - mean.mean(axis=1, keepdims=True)


@pytest.mark.parametrize(("count", "cuts"), [(5, 0), (40, 0), (40, 2)])
def test_the_area_mean_matches_the_exact_solution(count, cuts):
    panel, covariance, relative_weight, segments = problem(count, cuts)
    fit = MeshSolver(panel, covariance, region()).solve(relative_weight, segments, TOLERANCE)
    error = centred(fit.mean - exact(panel, covariance, relative_weight, segments).mean)
    assert np.abs(error).max() < 0.005


def test_a_mesh_with_fewer_nodes_than_stations_stays_close(monkeypatch):
    monkeypatch.setattr(mesh, "MOST_NODES", (80, 80))
    panel, covariance, relative_weight, segments = problem(120)
    fit = MeshSolver(panel, covariance, region()).solve(relative_weight, segments, TOLERANCE)
    assert rms(centred(fit.mean - exact(panel, covariance, relative_weight, segments).mean)) < 0.02


def test_the_weather_has_no_time_mean_anywhere():
    """Eq. 2, which the exact minimum meets by itself: the prior's pull sums to zero over time."""
    panel, covariance, relative_weight, segments = problem(30, 1)
    solver = MeshSolver(panel, covariance, region())
    fit = solver.solve(relative_weight, segments, TOLERANCE)
    weather = solver.field[:, 1:] - fit.mean[:, None]
    assert weather.std() > 0.3
    assert np.abs(weather.mean(axis=2)).max() < 1e-4

    # It is the minimum, too, so nothing was forced: data and prior balance in every month.
    rows = panel.row_station
    at_stations = np.einsum(
        "mrk,rk->mr",
        solver.field[:, 1 + solver.mesh.station_nodes[rows], panel.row_year[:, None]],
        solver.mesh.station_weights[rows],
    )
    at = 12 * np.arange(len(rows)) + np.arange(12)[:, None]
    offset = fit.offset[np.searchsorted(segments.bounds, at, side="right") - 1]
    residual = panel.values - panel.by_row(fit.season) - offset - at_stations
    for m in range(12):
        gradient = np.zeros_like(solver.field[m])
        solver.posterior.gradient(m, solver.field[m], -residual[m].astype(np.float32), gradient)
        assert np.abs(gradient).max() < 0.01 * np.abs(residual * solver.posterior.weight).max()


def test_residuals_match_really_deleting_the_station():
    panel, covariance, relative_weight, segments = problem(15)
    solver = MeshSolver(panel, covariance, region())
    fit = solver.solve(relative_weight, segments, TOLERANCE)
    ours, deleted = [], []
    for station in range(1, len(panel)):
        own = panel.row_station == station
        # With next to no weight the station does not touch the field, but still gets its levels.
        without = solver.solve(
            relative_weight * np.where(own, 1e-6, 1).astype("f4"), segments, TOLERANCE
        )
        ours.append(fit.loo_residual[panel.present & own])
        deleted.append(without.loo_residual[panel.present & own])
    ours, deleted = np.concatenate(ours), np.concatenate(deleted)
    assert rms(ours - deleted) < 0.1 * rms(deleted)


def test_residuals_are_standardised():
    panel, covariance, _, segments = problem(60)
    fit = MeshSolver(panel, covariance, region()).solve(panel.present.astype("f4"), segments, 1e-3)
    assert rms((fit.loo_residual * np.sqrt(fit.precision))[panel.present]) == pytest.approx(
        1, abs=0.15
    )


def test_planted_baselines_are_recovered_from_records_that_barely_overlap():
    records, random = simulated(12, complete=True), np.random.default_rng(1)
    records.stations[["latitude", "longitude", "elevation"]] = 51.0, 20.0, 100.0
    months = np.arange(records.values.shape[1])
    truth = months / 200 + random.normal(0, 1.5, len(months)) - 8 * np.cos(months * np.pi / 6)
    planted = random.normal(0, 0.7, 12)
    records.values = truth + planted[:, None] + random.normal(0, 0.08, records.values.shape)
    for station, record in enumerate(records.values):
        start = 40 * (station - 2)
        record[(months < start) | (months >= start + 200) | (random.random(480) < 0.1)] = np.nan

    result = run(records, **PLAIN)
    found = result.stations["baseline"].to_numpy()
    np.testing.assert_allclose(found - found.mean(), planted - planted.mean(), atol=0.05)
    solved = 12 * (result.monthly["year"] - FIRST_YEAR) + result.monthly["month"] - 1
    error = result.monthly["anomaly"] - truth[solved]
    assert error.groupby(result.monthly["month"]).std().max() < 0.1
