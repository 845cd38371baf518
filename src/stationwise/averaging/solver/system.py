"""The joint least-squares problem for the field in all months, and its iterative solution.

    minimise  sum_it w_it (d_it - offset_segment - season_i - h_i.u_t)^2 + sum_t u_t' P u_t

The unknowns u_t are a free mean and the field on the mesh. Arrays over them have the shape
(period, unknowns, years), where the period is 12 for monthly data and 1 for annual.
"""

from collections.abc import Callable

import numpy as np

from stationwise._runtime import vector_kernel
from stationwise.averaging.panel import Segments
from stationwise.averaging.solver.levels import Levels
from stationwise.averaging.solver.posterior import (
    Posterior,
    conjugate_gradients,
    factorise,
    solve_with,
)
from stationwise.model.arrays import Floats, Integers, Singles

KNOT_YEARS = 48
"""Years between the knots of the coarse correction. It affects only the speed of convergence."""
COARSE_DAMPING = np.float32(0.5)
"""The coarse correction partly repeats the monthly one, so at full strength it overshoots."""
LEAST_SHARE_SEEN = 2e-3
"""Limits the correction of a mode that the segments' offsets absorb almost entirely."""


class System:
    """The whole problem for given weights and segments, with the stations' levels eliminated."""

    def __init__(
        self, posterior: Posterior, segments: Segments, levels: Levels | None = None
    ) -> None:
        self._posterior, self._design = posterior, posterior.design
        jobs = posterior.design.jobs
        self._levels = Levels(segments, posterior.weight, jobs) if levels is None else levels
        self._slow = SlowModes(posterior, segments)

    def solve(
        self, values: Singles, field: Singles, tolerance: float, work: Singles | None = None
    ) -> bool:
        """Minimise the module's objective, starting from `field` and in place.

        The result meets the appendix's Eq. 2. Returns whether Tavg converged to `tolerance`.
        `work` is like `values`, and is overwritten.
        """
        design, excess = self._design, np.empty_like(values) if work is None else work

        def multiply(field: Singles, out: Singles, values: Singles | None = None) -> None:
            def gradient(m: int) -> None:
                self._posterior.gradient(m, field[m], excess[m], out[m])

            self._excess(field, values, excess, gradient)

        residual = design.zeros()
        multiply(field, residual, values)
        residual *= -1
        return conjugate_gradients(design, multiply, self._precondition, field, residual, tolerance)

    def levels(self, values: Singles, field: Singles, out: Singles) -> tuple[Floats, Floats]:
        """The cycles and offsets that go with `field`. Sets `out` to minus the residuals."""
        season, offset = self._excess(field, values, out, lambda month: None)
        return -season, -offset

    def _excess(
        self, field: Singles, values: Singles | None, out: Singles, then: Callable[[int], None]
    ) -> tuple[Floats, Floats]:
        """Set `out` to the field less the values, less that difference's own levels."""
        design, sums = self._design, self._levels.empty_sums()

        def add_up(m: int) -> None:
            design.read(field[m], out[m])
            if values is not None:
                out[m] -= values[m]
            self._levels.add_up(m, out[m], sums)

        def remove(m: int) -> None:
            self._levels.remove(m, out[m], *fitted)
            then(m)

        design.each_month(add_up)
        fitted = self._levels.fit(sums)
        design.each_month(remove)
        return fitted

    def _precondition(self, residual: Singles, out: Singles) -> None:
        design, slow = self._design, self._slow.correction(residual)
        over_years = np.full((design.panel.years, 1), 1 / design.panel.years, np.float32)

        def month(m: int) -> None:
            solve_with(design.prior, self._posterior.factor[m], residual[m], out[m])
            out[m] += slow
            # Eq. 2: the weather has no time mean anywhere, because the stations' levels can take
            # it up. Removing it from each step also removes the modes that converge most slowly.
            out[m] -= out[m] @ over_years

        design.each_month(month)


class SlowModes:
    """A coarse correction for fields that change slowly in time.

    Short segments constrain such a field weakly, because their offsets absorb it. The monthly
    preconditioner ignores the offsets, and alone would converge very slowly.
    """

    def __init__(self, posterior: Posterior, segments: Segments) -> None:
        design, period = posterior.design, len(posterior.weight)
        self._design, self._time_basis = design, _time_basis(design.panel.years, period)
        bounds, annual = (segments.bounds + period // 2) // period, posterior.weight.sum(axis=0)
        seen, absorbed = _seen_and_absorbed(bounds, design.panel.row_year, annual, self._time_basis)

        # Any field in space, times one basis function in time.
        weight = np.add.reduceat(seen, segments.first[:-1]).ravel()
        count = self._time_basis.shape[1]
        self._factor = np.empty((len(design.prior.row), count), np.float32)
        rows, starts = count * np.arange(len(segments.first)), np.zeros_like(design.panel.starts)
        factorise(design.prior, design.mean_factor, rows, starts, weight, self._factor)

        # A constant in space, times any series: how much of each such mode the offsets leave.
        by_year = absorbed.sum(axis=1)
        scale = (by_year > 0) / np.sqrt(np.maximum(by_year, 1e-30))
        share, modes = np.linalg.eigh(absorbed * scale * scale[:, None])
        modes, gain = modes * scale[:, None], share / np.maximum(1 - share, LEAST_SHARE_SEEN)
        self._mean_gain = ((modes * gain)[:, :-1] @ modes[:, :-1].T).astype(np.float32)

    def correction(self, residual: Singles) -> Singles:
        """(unknowns, years): what to add in every calendar month."""
        annual = np.ones(len(residual), np.float32) @ residual.reshape(len(residual), -1)
        annual = annual.reshape(residual.shape[1:])
        coarse = annual @ self._time_basis
        solve_with(self._design.prior, self._factor, coarse, coarse)
        correction: Singles = (COARSE_DAMPING * coarse) @ self._time_basis.T
        correction += self._mean_gain @ annual.sum(axis=0)
        return correction


@vector_kernel
def _seen_and_absorbed(
    bounds: Integers, row_year: Integers, weight: Singles, basis: Singles
) -> tuple[Singles, Floats]:
    """What the segments' offsets leave of the rows' `weight`, and what they take.

    The first is (segments, knots), for each function of the `basis`. The second is (years, years).
    """
    years, knots = basis.shape
    seen, absorbed = np.zeros((len(bounds) - 1, knots), np.float32), np.zeros((years, years))
    by_knot = basis.T.copy()
    for segment in range(len(seen)):
        own = weight[bounds[segment] : bounds[segment + 1]]
        total = own.sum()
        if total <= 0:
            continue
        start = row_year[bounds[segment]]
        for knot in range(knots):
            shape, first, second = by_knot[knot, start:], 0.0, 0.0
            for k in range(len(own)):
                first += own[k] * shape[k]
                second += own[k] * shape[k] ** 2
            seen[segment, knot] = max(second - first**2 / total, 0)
        for j in range(len(own)):
            line, share = absorbed[start + j, start:], own[j] / total
            for k in range(len(own)):
                line[k] += share * own[k]
    return seen, absorbed


def _time_basis(years: int, period: int) -> Singles:
    """(years, knots): piecewise-linear functions of time, each of unit norm over its months."""
    knots, step = np.linspace(0, years - 1, max(round(years / KNOT_YEARS), 1) + 1, retstep=True)
    basis = np.maximum(1 - np.abs(np.arange(years)[:, None] - knots) / step, 0)
    return np.asarray(basis / np.sqrt(period * np.sum(basis**2, axis=0)), np.float32)
