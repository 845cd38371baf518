"""The default method: the joint least-squares problem on a mesh."""

import numpy as np

from stationwise._runtime import thread_map, worker_count
from stationwise.averaging.covariance import Covariance
from stationwise.averaging.fit import LEAST_KEPT, Fit, Surface
from stationwise.averaging.panel import Panel, Segments
from stationwise.averaging.solver.mesh import build_mesh
from stationwise.averaging.solver.posterior import Design, Posterior
from stationwise.averaging.solver.prior import build_prior
from stationwise.averaging.solver.system import System
from stationwise.averaging.weights import SAMPLED_ROWS
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats, Integers, Singles

STALE_PER_DEGREE = 10.0
"""A solve to 0.001 degrees may use the factors of weights that differ by 1% on average."""


class MeshSolver:
    """Solves repeatedly as weights and breaks change, each time from the last field."""

    def __init__(
        self, panel: Panel, covariance: Covariance, region: Region, jobs: int | None = None
    ) -> None:
        self.panel = panel
        self.mesh = mesh = build_mesh(covariance, region, jobs)
        self.design = Design(
            build_prior(mesh, covariance.correlation, jobs),
            mesh.scale,
            np.append(0, mesh.area_weights).astype(np.float32),
            panel,
            jobs,
        )
        self.noise = covariance.noise + mesh.unresolved
        """(stations, 12): the stations' own noise, and the weather that the mesh misses."""
        self.field = self.design.zeros()
        self.posterior: Posterior | None = None
        self._noise_by_row = panel.by_row(self.noise)
        self._factorised_weight = np.zeros_like(self._noise_by_row)
        self._others_variance = np.empty_like(self._noise_by_row)
        self._node_variance = self.design.zeros()
        self._has_others = panel.present & (panel.reporting > 1).take(panel.row_year, axis=1)

    def solve(
        self,
        relative_weight: Singles,
        segments: Segments,
        tolerance: float,
        values: Singles | None = None,
    ) -> Fit:
        """Fit with each value's inverse noise times `relative_weight`, to `tolerance` in Tavg.

        Tavg is the field's area mean (Eq. 1). `values` stand in for the panel's own.
        """
        design, panel = self.design, self.panel
        values = panel.values if values is None else values
        posterior = self._posterior_for(relative_weight, tolerance)
        system = System(posterior, segments)
        loo_residual, precision = np.empty_like(relative_weight), np.empty_like(relative_weight)
        settled = system.solve(values, self.field, tolerance, loo_residual)
        season, offset = system.levels(values, self.field, loo_residual)
        mean = design.area_weights @ self.field

        def finish(m: int) -> Floats:
            # Leaving a value out divides its residual by one less its leverage.
            variance = self._others_variance[m]
            has_others = self._has_others[m]
            loo_residual[m] *= has_others * (-1 - posterior.weight[m] * variance)
            np.divide(has_others, variance + self._noise_by_row[m], out=precision[m])
            return self._weather_variance(self.field[m], mean[m])

        weather_variance = np.array(design.each_month(finish))
        found = weather_variance, season, offset, loo_residual, precision, settled
        return Fit(mean.astype(np.float64), *found, self._factorised_weight)

    def surface(self, baseline: Floats) -> Surface:
        """The latest fit's field. `baseline` (12, years) holds weights whose rows sum to one."""
        mesh, field = self.mesh, self.field[:, 1:]
        unexplained = self._node_variance[:, 1:] / self.design.scale[..., None].astype("f4") ** 2
        coverage = np.clip(1 - unexplained, 0, 1, out=unexplained)
        share = mesh.area_shares * self.design.scale**2
        share /= share.sum(axis=1, keepdims=True)
        explained = (share[:, None].astype(np.float32) @ coverage)[:, 0].astype(np.float64)
        normals = (field @ baseline[..., None].astype(np.float32))[..., 0]
        at_stations = np.einsum("msk,sk->sm", normals[:, mesh.station_nodes], mesh.station_weights)
        return Surface(mesh.to_points, field, coverage, explained, at_stations)

    def _weather_variance(self, field: Singles, mean: Singles) -> Floats:
        """Eq. 4 over the area: the mean square of W = T - Tavg - C (Eq. 3)."""
        weather = field[1:] - mean
        return np.asarray(self.mesh.area_shares.astype(np.float32) @ weather**2, np.float64)

    def _posterior_for(self, relative_weight: Singles, tolerance: float) -> Posterior:
        """Keep the factors and variances of earlier weights for as long as they are close."""
        # Fresh memory costs as much as the arithmetic on it, so the large arrays are reused.
        design, earlier = self.design, self.posterior
        weight = earlier.weight if earlier else np.empty_like(relative_weight)
        design.each_month(lambda m: np.divide(relative_weight[m], self._noise_by_row[m], weight[m]))
        sample = np.s_[:, :: 1 + weight.shape[1] // SAMPLED_ROWS]
        moved = np.abs(relative_weight[sample] - self._factorised_weight[sample]).sum()
        if earlier and moved <= STALE_PER_DEGREE * tolerance * relative_weight[sample].sum():
            return earlier
        self.posterior = posterior = Posterior.of(
            design, weight, earlier.factor if earlier else None
        )
        self._factorised_weight = relative_weight

        def update(months: Integers) -> None:
            covariance = np.empty_like(posterior.factor[0])
            for month in months:
                self._update_variances(posterior, month, posterior.covariance(month, covariance))

        thread_map(
            update, np.array_split(np.arange(12), min(worker_count(design.jobs), 12)), design.jobs
        )
        return posterior

    def _update_variances(self, posterior: Posterior, month: int, covariance: Singles) -> None:
        """The field's variance at each station given the other stations, and at each node."""
        prior, variance = self.design.prior, self._others_variance[month]
        self.design.read_variance(covariance, variance)
        variance /= np.maximum(1 - posterior.weight[month] * variance, LEAST_KEPT)
        self._bound_others_variance(month, covariance[0], posterior.weight[month])

        # Coverage takes the mean as known, so that it is zero far from all stations.
        starts = prior.pattern.row_start
        with_mean = covariance[starts[:-1]] ** 2 / np.maximum(covariance[0], 1e-12)
        self._node_variance[month] = covariance[starts[1:] - 1] - with_mean

    def _bound_others_variance(self, month: int, of_mean: Singles, weight: Singles) -> None:
        """The others cannot leave more unknown than the station's weather and the free mean.

        An isolated station's leverage is near one, where the factor's small errors grow large.
        """
        panel, variance = self.panel, self._others_variance[month]
        weather = self.design.scale[month, self.mesh.station_nodes[:, 0]].astype(np.float32) ** 2
        rows = np.flatnonzero(variance > np.repeat(weather, np.diff(panel.rows)))
        own = weather[panel.row_station[rows]]
        information = 1 / np.maximum(of_mean[panel.row_year[rows]], 1e-12)
        from_others = information - weight[rows] / (1 + weight[rows] * own)
        variance[rows] = np.minimum(variance[rows], own + 1 / np.maximum(from_others, 1e-12))
