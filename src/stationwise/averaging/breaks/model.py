"""The break model: the posterior of every station's steps, renewed from each fit."""

from itertools import pairwise

import numpy as np

from stationwise._runtime import thread_map
from stationwise.averaging.breaks.cuts import PriorDates
from stationwise.averaging.breaks.habits import USUAL, USUAL_LASTING, lasting_share
from stationwise.averaging.breaks.noise import ResidualNoise
from stationwise.averaging.breaks.steps import Evidence, Prior, Steps, find_steps
from stationwise.averaging.breaks.walk import AnnualNetwork
from stationwise.averaging.fit import Fit
from stationwise.averaging.panel import Segments
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.model.arrays import Floats, Singles

PASSES = 8
"""The steps are judged this many times. A test for stopping would make the result jump."""
SEASONAL_PASSES = 4
"""Only the last passes fit the steps' seasons, which are costly and hardly affect their dates."""
SEASONAL_DEVIATIONS = (0.4, 0.2, 0.1)
"""The prior on the first three annual harmonics of a step's size, as shares of the usual size."""
MEAN_DEVIATION = 0.025
"""Degrees: the prior on a network's mean step. Only hundreds of steps can show that mean."""
FIRM = 1 / 20
"""An empirical factor on a step's freedom in the joint fit. That fit takes weather and noise to be
independent from year to year, and the levels would follow both unless they were held firmly."""
MANY_STATIONS, CLEAR_SIGMAS, LITTLE_SLOW_SHARE = 50, 2.5, 0.01
"""That would keep part of the steps' bias, so a step is left free as far as that is safe: among so
many stations, if it stands out so clearly, and where there is so little slow variation."""
TOLERANCE = 2e-3
"""Degrees, in the joint fit."""
STATIONS_AT_ONCE = 128
"""So many records stay in the processor's cache. It does not affect the result."""


class BreakModel:
    """Judges each station against the others, and then refits all their steps together."""

    def __init__(self, solver: MeshSolver, dates: PriorDates, jobs: int | None) -> None:
        self._solver, self.dates, self._jobs = solver, dates, jobs
        self._panel = solver.panel
        rows, shape = solver.panel.rows[-1], solver.panel.values.shape
        self.steps = Steps(*np.zeros((3, rows)), *np.zeros((3, *shape), np.float32))
        self.habits, self.passes_left = USUAL, PASSES
        self.lasting = USUAL_LASTING
        """How far levels move in decades, as a share of the steps' variance."""
        self.doubt: Floats = np.zeros(rows)
        """The variance that each row's step gains because it may be a neighbour's."""
        self._next_year = np.zeros(rows, np.float32)
        self._field = solver.design.zeros()[:1].copy()

    @property
    def count(self) -> int:
        """About how many steps stand out from their errors."""
        steps = self.steps
        return round(float(steps.probability[steps.size**2 > 4 * steps.variance].sum()))

    @property
    def adjustment(self) -> Singles:
        """(12, rows): what brings each value to its station's latest level."""
        total: Singles = self.steps.annual + self.steps.seasonal
        total *= -1
        return total

    def adjusted(self) -> Singles:
        """(12, rows): the panel's values with that adjustment."""
        values, steps = np.empty_like(self._panel.values), self.steps

        def adjust(m: int) -> None:
            np.subtract(self._panel.values[m], steps.annual[m], out=values[m])
            values[m] -= steps.seasonal[m]

        thread_map(adjust, range(12), self._jobs)
        return values

    @property
    def seen(self) -> Floats:
        """How far the data ask each station's level to move into each row, as a variance."""
        return self._by_boundary(self.steps.probability * self.steps.size**2) + self.doubt

    @property
    def own_share(self) -> float:
        """How much of a departure is the station's own: a half of two, and nearly all of many."""
        return max(1 - float(self.doubt.sum() / max(self.seen.sum(), 1e-12)), 0.5)

    @property
    def unseen(self) -> Floats:
        """The further variance of that move, from the steps that the data cannot show."""
        # The neighbours take a share of each step, so it looks smaller: Bessel's correction.
        return self._by_boundary(self.steps.probability * self.steps.variance / self.own_share)

    @property
    def freedom(self) -> Floats:
        """The variance that the joint fit allows that move."""
        panel, square = self._panel, self.steps.size**2
        clear = (square / (square + CLEAR_SIGMAS**2 * self.steps.variance + 1e-30)) ** 2
        reporting = panel.reporting.mean(axis=0)
        many = (reporting**2 / (reporting**2 + MANY_STATIONS**2))[panel.row_year]
        loose = self._by_boundary(self.steps.probability * square * clear * many)
        return FIRM * self.seen + loose * min(LITTLE_SLOW_SHARE / self.habits.slow_share, 10)

    @property
    def slow_freedom(self) -> Floats:
        """The least freedom for a slow change, which pass after pass takes for steps.

        That happens only where the stations show little slow variation to explain it by.
        """
        share = 1 / (1 + (self.habits.slow_share / LITTLE_SLOW_SHARE) ** 2)
        return share * (self.seen + self.unseen)

    def update(self, fit: Fit, segments: Segments, noise: ResidualNoise) -> None:
        """Make one pass, from the solver's `fit` of the adjusted values."""
        self.passes_left -= 1
        # The last word is each station's own, since the joint fit knows no months.
        means = self._annual_means(fit, segments) if self.passes_left else None
        self._judge(fit, noise)
        if means is None:
            del self._solver  # The model outlives the solver, whose factors are large.
        else:
            self._share_out(means, noise)

    def _judge(self, fit: Fit, noise: ResidualNoise) -> None:
        panel, steps = self._panel, self.steps
        monthly = fit.loo_residual, steps.annual, fit.precision, panel.present
        by_station = self._solver.noise, noise.spread, noise.long_run_variance
        evidence = Evidence(panel.rows, *monthly, *by_station)
        self.habits = self.habits.refitted(panel, evidence, self._jobs)
        rate, size_variance, slow_share = self.habits
        if not self.passes_left:
            self.lasting = lasting_share(panel, evidence, self.habits, self.own_share)
        found = steps.probability.sum() + size_variance / MEAN_DEVIATION**2
        harmonics = SEASONAL_DEVIATIONS if self.passes_left < SEASONAL_PASSES else ()
        prior = Prior(
            rate / 12,
            *self.dates.odds(rate / 12),
            self.dates.allowed,
            not self.passes_left,
            float(steps.probability @ steps.size / found),
            size_variance,
            # A network's many tiny steps say little of the size of a move or a new instrument.
            max(size_variance, USUAL.size_variance),
            slow_share,
            size_variance * np.repeat(harmonics, 2) ** 2,
        )
        spans = pairwise([*range(0, len(panel), STATIONS_AT_ONCE), len(panel)])
        thread_map(lambda span: find_steps(*span, evidence, prior, steps), spans, self._jobs)
        self._next_year = np.arange(12, dtype=np.float32) / 12 @ steps.month_share
        self._next_year[panel.rows[1:] - 1] = 0

    def _annual_means(self, fit: Fit, segments: Segments) -> Singles:
        """Each row's mean with its steps left in, and with the field in its missing months."""
        solver, panel, steps = self._solver, self._panel, self.steps
        assert solver.posterior is not None
        total, field, work = np.zeros((3, panel.rows[-1]), np.float32)
        for m, weight in enumerate(solver.posterior.weight):
            field += solver.design.read(solver.field[m], work) / 12
            level = (fit.offset + fit.season[segments.station, m]).astype(np.float32)
            work += np.repeat(level, np.diff(segments.rows(m)))
            total += weight * (panel.values[m] - steps.annual[m] - steps.seasonal[m] - work)
        residual = total / np.maximum(solver.posterior.weight.sum(axis=0), 1e-30)
        return np.asarray(field + residual + steps.annual.mean(axis=0))

    def _share_out(self, means: Singles, noise: ResidualNoise) -> None:
        """Refit the sizes of all stations' steps together, to the annual `means`.

        A step at one station also shows, reversed and smaller, at its neighbours. The joint fit
        gives it to the station that needs it most, and frees the field from the steps' bias.
        """
        annual, panel = AnnualNetwork(self._solver, noise.long_run_variance), self._panel
        self.doubt = annual.doubt(self.seen)
        system = annual.system(self.freedom)
        system.solve(means[None], self._field, TOLERANCE)
        level = system.levels(means[None], self._field, np.empty_like(means[None]))[1]
        change = level - self.steps.annual.mean(axis=0)
        change -= change[panel.rows[1:] - 1][panel.row_station]
        self.steps.annual[:] += change.astype(np.float32)

    def _by_boundary(self, variance: Floats) -> Floats:
        """A step within a year shows partly in that year's mean, and fully in the next."""
        later = variance * self._next_year
        return np.asarray(variance - later + np.roll(later, 1))
