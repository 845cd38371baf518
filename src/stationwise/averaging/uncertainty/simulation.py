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
from stationwise.averaging.solver.posterior import Design, Posterior
from stationwise.averaging.targets import Targets
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble, PackedErrors
from stationwise.averaging.uncertainty.stations import StationErrors
from stationwise.averaging.weights import residual_scale
from stationwise.model.arrays import Floats, Integers, Singles
from stationwise.model.progress import Progress

STAGE = "Simulating errors"
SOLVES = 24
"""Simulated worlds for each of the two parts. One period's width is then good to about 14%."""
OUTLIER_SIGMAS = 5.0
"""A larger residual is a wrong value, and says nothing of the local weather."""
WELL_OBSERVED_YEARS = 60
"""The span that stands in for the true field: long enough to show variation over decades."""
SAMPLED_YEARS = 24
"""Years whose station networks are tried on that field, evenly spread over the run."""
SMOOTHING_YEARS = 3.0
"""The width of the running mean that removes sampling noise from the ensemble's spread."""
WARMING_YEARS = 8.0
"""The width of the running mean that separates long-term warming from weather."""
LEAST_WARMING = 0.1
"""Degrees. Where the mean moves less than this, the pattern that goes with it is just weather."""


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
        persistence = _persistence(panel, error_weights, solver.field)
        stations = StationErrors(solver, solution)
        weather = _Weather(solver, stations.design, persistence)
        finished = iter(range(1, 2 * SOLVES + 1))

        def member(number: int) -> Singles:
            random = np.random.default_rng([settings.seed, number])
            error = (
                stations.draw(random) if number < SOLVES else stations.error(*weather.draw(random))
            )
            progress(STAGE, next(finished), 2 * SOLVES)
            own = stations.design.area_weights @ error
            return np.vstack([own, targets.weights @ error[1:]]) if targets else own[None]

        annual = np.array(thread_map(member, range(2 * SOLVES), settings.jobs))
        self._annual = annual.reshape(2, SOLVES, -1, panel.years).transpose(2, 0, 1, 3)
        self._random = np.random.default_rng([settings.seed, 2 * SOLVES])
        in_year = np.linalg.cholesky(toeplitz(persistence[:12]), upper=True)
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
        size = (changes / expected) @ _window(pairs, SMOOTHING_YEARS)[:, 1:].T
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
        ratio = (spread / kriging) @ _window(self._counted, SMOOTHING_YEARS).T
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


def _persistence(panel: Panel, error_weights: Singles, field: Singles) -> Floats:
    """The autocorrelation of the spatial error, by lag in months.

    It is measured by sampling the field of the best-observed decades with other years' stations.
    """
    errors = error_weights.mT @ field[:, :, _best_observed(panel)]
    series = (
        (errors - errors.mean(axis=2, keepdims=True)).transpose(1, 2, 0).reshape(SAMPLED_YEARS, -1)
    )
    spectra = np.abs(np.fft.rfft(series, 24 * panel.years)) ** 2
    power = np.asarray(spectra.sum(axis=0, dtype=np.float64))
    # Removing those decades' mean also removed all slower variation, on which long trends depend.
    slowest = 24 * panel.years // series.shape[1]
    power[:slowest] = np.maximum(power[:slowest], power[slowest : 2 * slowest].mean())
    covariance = np.fft.irfft(power + 1e-6 * power.mean() + 1e-30)[: 12 * panel.years]
    return np.asarray(covariance / covariance[0])


def _best_observed(panel: Panel) -> slice:
    length = min(WELL_OBSERVED_YEARS, panel.years)
    first = int(np.convolve(panel.reporting.sum(axis=0), np.ones(length), "valid").argmax())
    return slice(first, first + length)


def _uneven_warming(panel: Panel, field: Singles, mean: Singles) -> Singles:
    """(unknowns, years): the field if each place had always warmed as in the best-observed years.

    Kriging gives unobserved places the mean's warming, and so misses the faster warming of poles.
    """
    solved, best = panel.reporting > 0, _best_observed(panel)
    window = _window(solved.sum(axis=0), WARMING_YEARS)
    warming = window @ (np.sum(mean * solved, axis=0) / np.maximum(solved.sum(axis=0), 1))
    warming -= warming[best].mean()
    seen = warming[best] * solved[:, best]
    excess = np.einsum("mny,my->n", field[:, :, best] - mean[:, None, best], seen)
    pattern = excess / (np.sum(seen**2) + LEAST_WARMING**2 * seen.size)
    return np.outer(pattern, warming).astype(np.float32)


def _window(weight: Integers, width: float) -> Floats:
    """(years, years): a Gaussian running mean of years that have the given weights."""
    years = np.arange(len(weight))
    window = np.exp(-0.5 * ((years[:, None] - years) / width) ** 2) * weight + 1e-300
    return np.asarray(window / window.sum(axis=1, keepdims=True))


class _Weather:
    """Annual fields with the run's own covariance, persistence and pattern of warming."""

    def __init__(self, solver: MeshSolver, design: Design, persistence: Floats) -> None:
        panel, self._design = solver.panel, design
        self._prior = Posterior.of(design, np.zeros((1, panel.rows[-1]), np.float32)).factor[0]
        self._innovation = np.sqrt(self._prior[design.prior.pattern.row_start[1:] - 1])
        self._warming = _uneven_warming(panel, solver.field, design.area_weights @ solver.field)
        lags = np.abs(12 * np.arange(panel.years)[:, None] + np.arange(-11, 12))
        self.between_years = np.append(persistence, np.zeros(12))[lags] @ np.bartlett(25)[1:-1] / 12
        self.in_time = np.linalg.cholesky(toeplitz(self.between_years), upper=True).astype(
            np.float32
        )

    def draw(self, random: np.random.Generator) -> tuple[Singles, Singles]:
        """What perfect stations observe of a field, and the field."""
        design = self._design
        truth = random.standard_normal(self._innovation.shape, np.float32) @ self.in_time
        truth *= self._innovation
        kernels.from_parents(design.prior.pattern, self._prior, truth)
        truth += self._warming * np.float32(random.choice([-1, 1]))
        truth -= truth.mean(axis=1, keepdims=True)
        return design.read(truth, np.empty(design.panel.rows[-1], np.float32)), truth
