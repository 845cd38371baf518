"""The paper's method, against Eq. 4 written out month by month."""

from dataclasses import replace

import numpy as np
import pytest

from stationwise.averaging import paper
from stationwise.averaging.average import average_network
from stationwise.averaging.covariance import fit_covariance
from stationwise.averaging.panel import Segments, build_panel
from stationwise.averaging.settings import Settings
from stationwise.geo.geography import chord_km
from stationwise.geo.region import box, country
from stationwise.model.errors import StationwiseError
from stationwise.simulate.worlds import World, invented_layout

YEARS, MONTH = (1961, 1976), 3


class Case:
    def __init__(self, twin=False):
        self.region = country("Australia")
        layout = invented_layout(25, region=self.region, start=YEARS[0], end=YEARS[1])
        if twin:
            layout.stations.loc[1, ["latitude", "longitude"]] = layout.stations.iloc[0, 1:3]
        self.network = network = World(0, *YEARS).observe(layout).network
        self.panel = panel = build_panel(network, np.arange(25), *YEARS)
        self.covariance = fit_covariance(panel)
        random = np.random.default_rng(0)
        relative_weight = (
            np.where(random.random(panel.present.shape) < 0.05, 0.3, 1) * panel.present
        )
        self.relative_weight = (
            relative_weight * random.uniform(0.5, 2, 25)[panel.row_station]
        ).astype(np.float32)
        self.solver = paper.PaperSolver(panel, self.covariance, self.region)
        self.fit = self.solver.solve(self.relative_weight, Segments.of(panel.rows), 0)

    def between(self, first, second):
        return self.covariance.correlation(chord_km(first[:, None], second))

    def system(self, month, year):
        rows = np.flatnonzero((self.panel.row_year == year) & self.panel.present[month])
        stations = self.panel.row_station[rows]
        points = self.panel.points[stations]
        noise = (self.covariance.noise[stations] / self.covariance.scale(points) ** 2)[:, month]
        return (
            rows,
            stations,
            self.between(points, points) + np.diag(noise / self.relative_weight[month, rows]),
        )

    def kriging_weights(self, month, year):
        rows, stations, among = self.system(month, year)
        towards = self.between(self.panel.points[stations], self.solver.nodes)
        return rows, stations, np.linalg.solve(among, towards), towards


@pytest.fixture(scope="module")
def case():
    return Case()


def test_moving_any_parameter_raises_f(case):
    count = len(case.panel)
    moves = 0.001 * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
    total = np.zeros(len(moves))
    for month, year in np.ndindex(case.fit.mean.shape):
        rows, at, weights, _ = case.kriging_weights(month, year)
        residual = case.panel.values[month, rows] - case.fit.season[at, month]
        residual -= case.fit.mean[month, year]
        total += ((residual - moves[:, at]) @ weights) ** 2 @ case.solver.area
        with_tavg_moved = ((residual - [[0], [0.001], [-0.001]]) @ weights) ** 2 @ case.solver.area
        assert with_tavg_moved[0] == pytest.approx(case.fit.weather_variance[month, year])
        assert (with_tavg_moved[1:] > with_tavg_moved[0]).all()
    assert (total[1:] > total[0]).all()


def test_the_field_and_its_coverage_are_those_of_plain_kriging(case):
    surface = case.solver.surface(np.full((12, 16), 1 / 16))
    for year in (0, 8, 15):
        rows, at, weights, towards = case.kriging_weights(MONTH, year)
        tavg = case.fit.mean[MONTH, year]
        weather = (case.panel.values[MONTH, rows] - case.fit.season[at, MONTH] - tavg) @ weights
        assert surface.field[MONTH, :, year] == pytest.approx(tavg + weather, abs=1e-5)
        explained = (weights * towards).sum(axis=0)
        assert surface.coverage[MONTH, :, year] == pytest.approx(explained, abs=1e-5)


def test_a_residual_is_what_deleting_the_station_leaves(case):
    systems = (case.system(MONTH, year) for year in range(case.panel.years))
    # A large constant in the covariance leaves the mean free.
    months = [(rows, stations, among + 1e5) for rows, stations, among in systems]
    normal, right = np.zeros((25, 25)), np.zeros(25)
    for rows, stations, among in months:
        normal[np.ix_(stations, stations)] += np.linalg.inv(among)
        right[stations] += np.linalg.solve(among, case.panel.values[MONTH, rows])
    rows, stations, among = months[10]
    anomaly = case.panel.values[MONTH, rows] - np.linalg.solve(normal, right)[stations]
    for i, row in enumerate(rows):
        rest = np.arange(len(rows)) != i
        expected = among[i, rest] @ np.linalg.solve(among[rest][:, rest], anomaly[rest])
        assert case.fit.loo_residual[MONTH, row] == pytest.approx(anomaly[i] - expected, abs=1e-3)


def test_short_records_in_a_dense_network_keep_sound_weights_and_levels():
    region, world = country("Germany"), World(0, 1990, 1999)
    network = world.observe(invented_layout(60, region=region, start=1900, end=1999)).network
    result = average_network(network, Settings(method="paper", region=region, uncertainty=False))
    assert result.converged
    error = result.monthly["temperature"] - world.truth(region, (1990, 1999))["temperature"]
    assert error.abs().max() < 0.7
    assert result.stations["baseline"].abs().max() < 4


def test_stations_at_one_spot_get_their_own_levels():
    case = Case(twin=True)
    shifted = case.panel.values + 5 * case.panel.present * (case.panel.row_station == 1)
    panel = replace(case.panel, values=shifted)
    solver = paper.PaperSolver(panel, case.covariance, case.region)
    fit = solver.solve(case.relative_weight, Segments.of(panel.rows), 0)
    moved = fit.season - case.fit.season
    assert moved[1] - moved[0] == pytest.approx(np.full(12, 5), abs=0.02)
    assert np.ptp(fit.mean - case.fit.mean, axis=1).max() < 1e-3


def test_a_network_that_is_too_large_is_refused(case, monkeypatch):
    monkeypatch.setattr(paper, "MOST_STATIONS", 24)
    with pytest.raises(StationwiseError, match=r"up to 24 stations.*has 25\. Use method='robust'"):
        average_network(case.network, Settings(method="paper", region=case.region))
    for followed in (
        Settings(method="robust", region=case.region, breaks=False, uncertainty=False),
        Settings(method="paper", region=box(145, -43, 148, -41), weights=False, uncertainty=False),
    ):
        assert average_network(case.network, followed).converged


def test_stations_far_outside_the_region_keep_sound_baselines():
    region, world = box(10, 50, 11, 51), World(0, 1990, 1999)
    layout = invented_layout(50, region=box(-2, 44, 24, 58), start=1985, end=1999)
    network = world.observe(layout).network
    paper_result, robust = (
        average_network(
            network, Settings(method=method, region=region, breaks=False, uncertainty=False)
        )
        for method in ("paper", "robust")
    )
    np.testing.assert_allclose(
        paper_result.stations["baseline"], robust.stations["baseline"], atol=0.3
    )
    normals = [r.monthly["temperature"] - r.monthly["anomaly"] for r in (paper_result, robust)]
    np.testing.assert_allclose(*normals, atol=0.3)
