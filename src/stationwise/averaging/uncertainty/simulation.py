"""The errors that an average might have, by averaging simulated data whose truth is known.

Errors in the stations' offsets last for decades, so they need the whole joint solve; but they are
slow, so it can run on annual means at a twelfth of the cost. What varies within a year is plain
kriging error, whose variance is known for each month.
"""

import numpy as np
from scipy.linalg import toeplitz

from stationwise._runtime import thread_map
from stationwise.averaging.breaks.noise import ResidualNoise, residual_noise
from stationwise.averaging.iteration import Solution
from stationwise.averaging.panel import Panel
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver import _kernels as kernels
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.solver.posterior import Posterior
from stationwise.averaging.targets import Targets
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble, PackedErrors
from stationwise.averaging.uncertainty.stations import StationErrors
from stationwise.averaging.uncertainty.weather import Weather, running_mean
from stationwise.averaging.weights import residual_scale
from stationwise.model.arrays import Floats, Singles
from stationwise.model.progress import Progress

STAGE = "Simulating errors"
SOLVES = 24
"""Simulated worlds for each of the two parts. One period's width is then good to about 14%."""
OUTLIER_SIGMAS = 5.0
"""A larger residual is a wrong value, and says nothing of the local weather."""
SAMPLED_YEARS = 24
"""Years whose station networks are tried on the best-observed field, evenly spread over the run."""
SMOOTHING_YEARS = 3.0
"""The width of the running mean that removes sampling noise from the ensemble's spread."""


class Simulation:
    """The errors of a solver's latest fit, in its own region and in any `targets`."""

    def __init__(
        self,
        solver: MeshSolver,
        solution: Solution,
        targets: Targets | None,
        settings: Settings,
        progress: Progress,
    ) -> None:
        progress(STAGE, 0, 2 * SOLVES)
        panel, posterior = solver.panel, solver.posterior
        assert posterior is not None
        *self._variances, error_weights = _kriging_errors(panel, posterior)
        stations = StationErrors(solver, solution)
        weather = Weather(stations.design, solver.field, error_weights)
        of_warming = stations.missed(weather.uneven_warming, slow=True)
        finished = iter(range(1, 2 * SOLVES + 1))

        def member(number: int) -> Singles:
            random = np.random.default_rng([settings.seed, number])
            if number < SOLVES:
                error = stations.draw(random)
            else:
                error = stations.missed(weather.draw(random)) + (-1) ** number * of_warming
            progress(STAGE, next(finished), 2 * SOLVES)
            own = stations.design.area_weights @ error
            return np.vstack([own, targets.weights @ error[1:]]) if targets else own[None]

        annual = np.array(thread_map(member, range(2 * SOLVES), settings.jobs))
        self._annual = annual.reshape(2, SOLVES, -1, panel.years).transpose(2, 0, 1, 3)
        self._random = np.random.default_rng([settings.seed, 2 * SOLVES])
        in_year = np.linalg.cholesky(toeplitz(weather.between_months[:12]), upper=True)
        within = self._random.standard_normal((2, SOLVES, panel.years, 12)) @ in_year
        self._within = (within / np.sqrt(np.mean(within**2, axis=1, keepdims=True))).astype("f4")
        self._panel, self._fit, self._weather = panel, solution.fit, weather
        self._solved = panel.reporting.T > 0
        self._counted = self._solved.sum(axis=1)

    def of_region(self, baseline: Floats) -> ErrorEnsemble:
        """The errors of the run's own series."""
        variance = np.array(self._variances).mT[None] + 1e-12
        annual = self._smoothed(self._annual[:1], variance, baseline)
        return self._packed(annual, variance, baseline).unpack(0)

    def of_targets(self, targets: Targets, unexplained: Singles, baseline: Floats) -> PackedErrors:
        """The errors of the regions and places.

        Their exact monthly variances would each cost a solve. So the simulated errors' changes
        from year to year give their size, and `unexplained` (targets, years, 12), the variance
        at a target's nodes, shares that out among the months.
        """
        panel, weather = self._panel, self._weather
        noise, months = residual_noise(panel, self._fit, residual_scale(self._fit)), self._counted
        of_noise = np.minimum(noise.persistence / np.maximum(months, 1), 1)
        same_year, next_year = weather.between_years[:2]
        # Half the variance of an annual error's change, for each unit of a month's variance.
        expected = np.array([of_noise, np.full(panel.years, same_year - next_year)])[:, 1:]
        shape = unexplained[:, None].astype(np.float64) + 1e-12
        mean = self._by_year(shape)
        changes = np.mean(np.diff(self._annual[1:]) ** 2, axis=2) / (mean[..., 1:] + mean[..., :-1])
        pairs = np.append(0, np.minimum(self._counted[1:], self._counted[:-1]))
        size = (changes / expected) @ running_mean(pairs, SMOOTHING_YEARS)[:, 1:].T
        variance = shape * size[..., None] + 1e-12
        annual = self._smoothed(self._annual[1:], variance, baseline)

        # The mesh holds neither a place's own noise nor the weather between its nodes.
        site, lasting = self._site_noise(targets, noise)
        beyond = np.stack([site, targets.unresolved], axis=1)
        in_year = np.full(self._annual[1:, :, 0].shape, same_year)
        in_year[:, 0] = np.minimum(lasting[:, None] / np.maximum(months, 1), 1)
        draws = self._random.standard_normal((2, SOLVES, panel.years))
        draws[1] = draws[1] @ weather.in_time
        draws /= np.sqrt(np.mean(draws**2, axis=1, keepdims=True))
        annual += np.sqrt(beyond.mean(axis=2, keepdims=True) * in_year)[:, :, None] * draws
        return self._packed(annual, variance + beyond[:, :, None], baseline)

    def _site_noise(self, targets: Targets, noise: ResidualNoise) -> tuple[Floats, Floats]:
        """Each place's own variance in each calendar month, and its ratio of long-run variance.

        Both are those of the stations around it, as their leave-one-out residuals show them. The
        covariance describes a typical station, which is quieter than the average one.
        """
        panel, fit, around = self._panel, self._fit, targets.neighbours
        judged = fit.precision > 0
        squares = np.minimum(fit.loo_residual**2 * fit.precision, OUTLIER_SIGMAS**2)
        excess = panel.by_station((squares - 1) / np.where(judged, fit.precision, np.inf))
        counts = panel.by_station(judged) + 1
        typical = around @ (targets.station_noise * counts)
        site = np.maximum(typical + around @ excess, typical) / np.maximum(around @ counts, 1)
        lasting = (around @ noise.long_run_variance) / np.maximum(around @ noise.spread**2, 1e-12)
        return site, lasting

    def _by_year(self, variance: Floats) -> Floats:
        total = np.sum(variance * self._solved, axis=-1) + 1e-12
        return np.asarray(total / np.maximum(self._counted, 1))

    def _smoothed(self, annual: Singles, variance: Floats, baseline: Floats) -> Floats:
        """Few members give a ragged spread, but its ratio to the kriging variance is smooth."""
        centred = annual - annual @ baseline.sum(axis=0)[:, None] / baseline.sum()
        kriging, spread = self._by_year(variance), np.mean(centred**2, axis=2) + 1e-24
        ratio = (spread / kriging) @ running_mean(self._counted, SMOOTHING_YEARS).T
        return np.asarray(centred * np.sqrt(kriging * ratio / spread)[:, :, None])

    def _packed(self, annual: Floats, variance: Floats, baseline: Floats) -> PackedErrors:
        singles = annual.astype(np.float32), np.sqrt(variance).astype(np.float32)
        return PackedErrors(*singles, self._within, baseline, self._solved)


def _kriging_errors(panel: Panel, posterior: Posterior) -> tuple[Floats, Floats, Singles]:
    """(12, years): the variance of Tavg from noise and from weather, if the levels were known.

    Also (12, unknowns, some years): the weights that turn any field into the error which those
    years' stations would make in its area mean.
    """
    design, solved = posterior.design, panel.reporting > 0
    wanted = design.area_weights[:, None] * solved[:, None].astype(np.float32)
    influence = posterior.solve(wanted, 1e-3 * float(np.mean(design.scale**2)))
    sampled = np.linspace(0, panel.years - 1, SAMPLED_YEARS).astype(int)
    error_weights = np.empty((*influence.shape[:2], SAMPLED_YEARS), np.float32)

    def from_noise(m: int) -> Floats:
        some = np.ascontiguousarray(influence[m][:, sampled])
        kernels.apply_prior(design.prior.pattern, design.factors[m], some, error_weights[m])
        squares = design.read(influence[m], np.empty_like(posterior.weight[m])) ** 2
        return np.bincount(panel.row_year, squares * posterior.weight[m], panel.years).astype(float)

    noise = np.array(design.each_month(from_noise))
    return noise, np.maximum(design.area_weights @ influence - noise, 0), error_weights
