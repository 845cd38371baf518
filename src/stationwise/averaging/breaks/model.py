"""The break model: what is assumed of steps, and what a fit shows of them."""

from itertools import pairwise

import numpy as np

from stationwise._runtime import thread_map
from stationwise.averaging.breaks._kernels import Evidence, Prior, Steps, find_steps
from stationwise.averaging.breaks.cuts import PriorDates
from stationwise.averaging.breaks.habits import USUAL, USUAL_LASTING, lasting_share
from stationwise.averaging.breaks.noise import ResidualNoise
from stationwise.averaging.breaks.walk import AnnualNetwork
from stationwise.averaging.fit import Fit
from stationwise.averaging.panel import Segments
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.model.arrays import Floats, Singles

SEASONAL_DEVIATIONS = (0.4, 0.2, 0.1)
"""The prior on the first three annual harmonics of a step's size, as shares of the usual size."""
STIFFNESS = 12.0
"""The joint fit takes weather and noise to be independent from year to year. They are not, so its
levels are held this much more firmly, or they would follow both. It is an empirical choice."""
TOLERANCE = 2e-3
"""Degrees, in the joint solve for the steps' sizes."""
STATIONS_AT_ONCE = 1000
"""One thread's share of the work at a time. It does not affect the result."""


class BreakModel:
    """The posterior of a panel's steps, renewed from each fit."""

    def __init__(self, solver: MeshSolver, dates: PriorDates, jobs: int | None) -> None:
        self._solver, self.dates, self._jobs = solver, dates, jobs
        rows, shape = solver.panel.rows[-1], solver.panel.values.shape
        self.steps = Steps(*np.zeros((3, rows)), *np.zeros((3, *shape), np.float32))
        self.habits = USUAL
        self.lasting = USUAL_LASTING
        """The share of the steps' variance that is not soon undone."""
        self.doubt: Floats = np.zeros(rows)
        """The variance that each row's step gains because it may be a neighbour's."""
        self._field = solver.design.zeros()[:1].copy()

    @property
    def count(self) -> int:
        """About how many steps stand out from their errors."""
        steps = self.steps
        return round(float(steps.probability[steps.size**2 > 4 * steps.variance].sum()))

    @property
    def adjustment(self) -> Singles:
        """(12, rows): what brings each value to its station's latest level."""
        return -(self.steps.annual + self.steps.seasonal)

    @property
    def freedom(self) -> Floats:
        """How far the data ask each station's level to move into each row, as a variance."""
        return self._by_boundary(self.steps.probability * self.steps.size**2) + self.doubt

    @property
    def mean_square(self) -> Floats:
        """The expected square of that move, which includes the steps that the data cannot show."""
        unseen = self._by_boundary(self.steps.probability * self.steps.variance)
        # Bessel's correction: the neighbours take this share of each step, so it looks smaller.
        shared = min(self.doubt.sum() / max(self.freedom.sum(), 1e-12), 0.5)
        return self.freedom + unseen / (1 - shared)

    def update(self, fit: Fit, segments: Segments, noise: ResidualNoise, *, jointly: bool) -> None:
        """Judge each station against the others, as they were adjusted in the solver's `fit`."""
        means = self._annual_means(fit, segments) if jointly else None
        self._judge(fit, noise)
        if means is not None:
            self._share_out(means, noise)

    def _annual_means(self, fit: Fit, segments: Segments) -> Singles:
        """Each row's mean with its steps left in, and with the field in its missing months."""
        solver, panel = self._solver, self._solver.panel
        assert solver.posterior is not None
        total, field, work = np.zeros((3, panel.rows[-1]), np.float32)
        for m, weight in enumerate(solver.posterior.weight):
            field += solver.design.read(solver.field[m], work) / 12
            level = (fit.offset + fit.season[segments.station, m]).astype(np.float32)
            work += np.repeat(level, np.diff(segments.rows(m)))
            total += weight * (
                panel.values[m] - self.steps.annual[m] - self.steps.seasonal[m] - work
            )
        residual = total / np.maximum(solver.posterior.weight.sum(axis=0), 1e-30)
        return np.asarray(field + residual + self.steps.annual.mean(axis=0))

    def _judge(self, fit: Fit, noise: ResidualNoise) -> None:
        panel, steps = self._solver.panel, self.steps
        departure = fit.loo_residual + steps.annual
        evidence = Evidence(
            departure,
            fit.precision,
            panel.present,
            self._solver.noise,
            noise.spread,
            noise.long_run_variance,
        )
        self.habits = self.habits.refitted(panel, evidence)
        self.lasting = lasting_share(panel, evidence, self.habits)
        rate, size_variance, slow_share = self.habits
        seasonal = size_variance * np.repeat(SEASONAL_DEVIATIONS, 2) ** 2
        odds = rate / 12
        prior = Prior(odds, *self.dates.odds(odds), size_variance, seasonal, slow_share)

        def judge(span: tuple[int, int]) -> None:
            low, high = span
            own = (
                self._solver.noise[low:high],
                noise.spread[low:high],
                noise.long_run_variance[low:high],
            )
            evidence = Evidence(departure, fit.precision, panel.present, *own)
            find_steps(panel.rows[low : high + 1], evidence, prior, steps)

        spans = pairwise([*range(0, len(panel), STATIONS_AT_ONCE), len(panel)])
        thread_map(judge, spans, self._jobs)

    def _share_out(self, means: Singles, noise: ResidualNoise) -> None:
        """Refit the sizes of all stations' steps together, to the annual `means`.

        A step at one station also shows, reversed and smaller, at its neighbours. The joint fit
        gives it to the station that needs it most, and frees the field from the steps' bias.
        """
        annual, panel = AnnualNetwork(self._solver, noise.long_run_variance), self._solver.panel
        self.doubt = annual.doubt(self.freedom)
        system = annual.system(self.freedom / STIFFNESS)
        system.solve(means[None], self._field, TOLERANCE)
        level = system.levels(means[None], self._field, np.empty_like(means[None]))[1]
        change = level - self.steps.annual.mean(axis=0)
        change -= change[panel.rows[1:] - 1][panel.row_station]
        self.steps.annual[:] += change.astype(np.float32)

    def _by_boundary(self, variance: Floats) -> Floats:
        """A step within a year shows partly in that year's mean, and fully in the next."""
        later = np.arange(12, dtype=np.float32) / 12 @ self.steps.month_share
        later[self._solver.panel.rows[1:] - 1] = 0
        return np.asarray(variance * (1 - later) + np.roll(variance * later, 1))
