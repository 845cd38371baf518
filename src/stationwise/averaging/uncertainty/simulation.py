"""The errors that an average might have, by averaging simulated data whose truth is known.

Errors in the stations' offsets last for decades, so they need the whole joint solve; but they are
slow, so it can run on annual means at a twelfth of the cost. What varies within a year is plain
kriging error, whose variance is known for each month.
"""

import numpy as np
from scipy.linalg import toeplitz

from stationwise._runtime import thread_map
from stationwise.averaging.iteration import Solution
from stationwise.averaging.panel import Panel
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver import _kernels as kernels
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.solver.posterior import Design, Posterior
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble
from stationwise.averaging.uncertainty.stations import StationErrors
from stationwise.model.arrays import Floats, Integers, Singles
from stationwise.model.progress import Progress

STAGE = "Simulating errors"
SOLVES = 24
"""Simulated worlds for each of the two parts. One period's width is then good to about 14%."""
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


def simulate_errors(
    solver: MeshSolver,
    solution: Solution,
    baseline: Floats,
    settings: Settings,
    progress: Progress,
) -> ErrorEnsemble:
    """Simulate the errors of the solver's latest fit."""
    progress(STAGE, 0, 2 * SOLVES)
    panel, posterior = solver.panel, solver.posterior
    assert posterior is not None
    noise_variance, weather_variance, error_weights = _kriging_errors(panel, posterior)
    persistence = _persistence(panel, error_weights, solver.field)
    stations = StationErrors(solver, solution)
    weather = _Weather(solver, stations.design, persistence)
    finished = iter(range(1, 2 * SOLVES + 1))

    def member(number: int) -> Singles:
        random = np.random.default_rng([settings.seed, number])
        error = stations.draw(random) if number < SOLVES else stations.error(*weather.draw(random))
        progress(STAGE, next(finished), 2 * SOLVES)
        return stations.design.area_weights @ error

    annual = np.array(thread_map(member, range(2 * SOLVES), settings.jobs))
    random = np.random.default_rng([settings.seed, 2 * SOLVES])
    parts = (annual[:SOLVES], noise_variance), (annual[SOLVES:], weather_variance)
    return ErrorEnsemble(*(_monthly(panel, *part, persistence, baseline, random) for part in parts))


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
        between_years = np.append(persistence, np.zeros(12))[lags] @ np.bartlett(25)[1:-1] / 12
        self._in_time = np.linalg.cholesky(toeplitz(between_years), upper=True).astype(np.float32)

    def draw(self, random: np.random.Generator) -> tuple[Singles, Singles]:
        """What perfect stations observe of a field, and the field."""
        design = self._design
        truth = random.standard_normal(self._innovation.shape, np.float32) @ self._in_time
        truth *= self._innovation
        kernels.from_parents(design.prior.pattern, self._prior, truth)
        truth += self._warming * np.float32(random.choice([-1, 1]))
        truth -= truth.mean(axis=1, keepdims=True)
        return design.read(truth, np.empty(design.panel.rows[-1], np.float32)), truth


def _monthly(
    panel: Panel,
    annual: Singles,
    variance: Floats,
    persistence: Floats,
    baseline: Floats,
    random: np.random.Generator,
) -> Singles:
    """(members, solved months): annual errors, each with plus and minus some months' variation."""
    solved = panel.reporting.T > 0
    variance = variance.T + 1e-12
    annual = annual - annual @ baseline.sum(axis=0)[:, None] / baseline.sum()

    # Few members give a ragged spread, but its ratio to the kriging variance is smooth.
    counted = solved.sum(axis=1)
    kriging = (np.sum(variance * solved, axis=1) + 1e-12) / np.maximum(counted, 1)
    spread = np.mean(annual**2, axis=0) + 1e-24
    ratio = _window(counted, SMOOTHING_YEARS) @ (spread / kriging)
    annual = annual * np.sqrt(kriging * ratio / spread)

    in_year = np.linalg.cholesky(toeplitz(persistence[:12]), upper=True)
    within = random.standard_normal((SOLVES, panel.years, 12)) @ in_year
    within *= np.sqrt(variance / np.mean(within**2, axis=0))
    within -= within.mean(axis=2, keepdims=True)
    errors = np.concatenate([annual[..., None] + within, annual[..., None] - within])
    errors -= np.einsum("kym,my->km", errors, baseline)[:, None]
    return np.asarray(errors[:, solved], np.float32)
