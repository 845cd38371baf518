"""The errors that the stations cause: noise, drift, and steps that are unseen or in doubt."""

import numpy as np

from stationwise._runtime import kernel, thread_map
from stationwise.averaging.breaks.noise import residual_noise
from stationwise.averaging.breaks.walk import AnnualNetwork
from stationwise.averaging.iteration import Solution
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.solver.system import System
from stationwise.averaging.weights import residual_scale
from stationwise.model.arrays import Floats, Integers, Singles

TOLERANCE = 2e-3
"""Degrees in a simulated Tavg: small beside the errors that are being measured."""
FREE = 100.0
"""Square degrees: the freedom of a level at a listed break that the solver cuts."""
PASSING_YEARS = 12.0
"""The time in which the steps that do not last fade by a factor of e."""
DRAWS = 24
"""Simulated networks behind an adjustment's error, which is then good to about 14%."""
LEAST_DEPARTURE = 2.0
"""Slow variation is a share of a departure's variance, taken as at least twice the noise's."""


class StationErrors:
    """The network with its weights and breaks, observing the annual means of simulated worlds."""

    def __init__(self, solver: MeshSolver, solution: Solution) -> None:
        panel, fit, self._model = solver.panel, solution.fit, solution.model
        long_run = residual_noise(panel, fit, residual_scale(fit)).long_run_variance
        annual = AnnualNetwork(solver, long_run)
        noise = (long_run * solver.noise.mean(axis=1))[panel.row_station]
        variance = noise / np.maximum(panel.present.sum(axis=0), 1)
        freedom, lasting, passing = np.zeros((3, len(noise)))
        if model := self._model:
            freedom, share = model.freedom, min(model.lasting, 1)
            judged = np.count_nonzero(fit.precision, axis=0) * long_run[panel.row_station]
            departure = model.own_share * judged / np.maximum(fit.precision.sum(axis=0), 1e-30)
            drift = model.habits.slow_share * np.maximum(departure, LEAST_DEPARTURE * noise) / 12
            seen, hidden = model.seen, model.unseen + drift
            # Where levels move farther than the fitted steps explain, more must be hidden.
            lasting, passing = share * seen + model.lasting * hidden, (1 - share) * (seen + hidden)
        cuts = np.setdiff1d(solution.segments.bounds, 12 * panel.rows)
        freedom[np.setdiff1d((cuts + 6) // 12, panel.rows)] = FREE
        self.design, self._system = annual.design, annual.system(freedom)
        self._annual, self._freedom = annual, freedom
        self._deviations = np.sqrt(np.array([lasting, passing, variance], np.float32))

    def missed(self, truth: Singles, *, slow: bool = False) -> Singles:
        """(unknowns, years): the field's error, if perfect stations observe a `truth`.

        A `slow` one passes for steps where a station stands alone, and is partly adjusted away.
        """
        truth = truth - truth.mean(axis=1, keepdims=True)
        values = self.design.read(truth, np.empty(self.design.panel.rows[-1], np.float32))
        system = self._system
        if slow and self._model:
            system = self._annual.system(np.maximum(self._freedom, self._model.slow_freedom))
        return _error(system, values, truth)

    def draw(self, random: np.random.Generator) -> Singles:
        """(unknowns, years): the field's error in a world without weather."""
        return _error(self._system, self._faulty(random)[1], self.design.zeros()[0])

    def adjustment_variance(self, seed: int) -> Floats:
        """(12, rows): the error variance of each adjustment's annual part, its date included."""
        panel, model = self.design.panel, self._model
        assert model is not None
        latest = (panel.rows[1:] - 1)[panel.row_station]

        def squares(number: int) -> Floats:
            level, values = self._faulty(np.random.default_rng([seed, number]))
            field, work = self.design.zeros(), np.empty_like(values[None])
            self._system.solve(values[None], field, TOLERANCE)
            error = self._system.levels(values[None], field, work)[1] - level
            return np.asarray((error - error[latest]) ** 2)

        taken = np.clip(model.steps.month_share.cumsum(axis=0), 0, 1)
        from_date = model.steps.probability * model.steps.size**2 * taken * (1 - taken)
        return np.asarray(
            sum(thread_map(squares, range(DRAWS), self.design.jobs)) / DRAWS + from_date
        )

    def _faulty(self, random: np.random.Generator) -> tuple[Singles, Singles]:
        """Each row's level, and that level with noise."""
        # Only the errors' variances are used, and uniform numbers are far cheaper than normal ones.
        draws = (random.random(self._deviations.shape, np.float32) - 0.5) * 12**0.5
        lasting, passing, noise = draws * self._deviations
        level = _levels(self.design.panel.rows, lasting, passing)
        return level, level + noise


def _error(system: System, values: Singles, truth: Singles) -> Singles:
    field = truth[None].copy()
    system.solve(values[None], field, TOLERANCE)
    return np.asarray(field[0] - truth)


@kernel
def _levels(rows: Integers, lasting: Singles, passing: Singles) -> Singles:
    """Add up each station's moves of both kinds."""
    levels, kept = np.empty_like(lasting), np.exp(-1 / PASSING_YEARS)
    for i in range(len(rows) - 1):
        for_good = for_now = 0.0
        for row in range(rows[i], rows[i + 1]):
            for_good, for_now = for_good + lasting[row], kept * for_now + passing[row]
            levels[row] = for_good + for_now
    return levels
