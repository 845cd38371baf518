"""Kriging on the mesh, for every month at once, with the stations' levels taken as known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from stationwise._runtime import thread_map
from stationwise.averaging.panel import Panel
from stationwise.averaging.solver import _kernels as kernels
from stationwise.averaging.solver.prior import WHOLE_YEAR, Prior, RowSums
from stationwise.model.arrays import Floats, Integers, Singles

Result = TypeVar("Result")

MOST_ITERATIONS = 300
"""A limit for a conjugate-gradient solve that stalls, which is then reported."""
FIELD_TOLERANCE = 10
"""The field may still move by this many times the tolerance of its area mean."""


@dataclass(frozen=True, eq=False)
class Design:
    """What stays the same from one solve to the next."""

    prior: Prior
    scale: Floats
    """(period, nodes): the weather's standard deviation."""
    area_weights: Singles
    """One for each unknown."""
    panel: Panel
    jobs: int | None

    @cached_property
    def factors(self) -> list[Singles]:
        """U for each month of the period."""
        return [self.prior.factor(scale, self.season(m)) for m, scale in enumerate(self.scale)]

    @cached_property
    def mean_factor(self) -> Singles:
        """U for the mean precision over the period."""
        return self.prior.factor(np.mean(self.scale**-2, axis=0) ** -0.5, WHOLE_YEAR)

    def season(self, month: int) -> int:
        """Which of the prior's seasons a month of the period has."""
        return month if len(self.scale) > 1 else WHOLE_YEAR

    def zeros(self) -> Singles:
        """An array over the unknowns."""
        return np.zeros((len(self.scale), len(self.area_weights), self.panel.years), np.float32)

    def each_month(self, work: Callable[[int], Result]) -> list[Result]:
        """Work on the months of the period side by side."""
        months = range(len(self.scale))
        return [work(0)] if len(months) == 1 else thread_map(work, months, self.jobs)

    def read(self, field: Singles, out: Singles) -> Singles:
        """One month's field at the stations' rows."""
        kernels.gather(self.prior.to_stations, self.panel.rows, self.panel.starts, field, out)
        return out

    def read_variance(self, covariance: Singles, out: Singles) -> Singles:
        """The variance h'Sh at the stations' rows, of a covariance S on the prior's pattern."""
        sums, panel = self.prior.to_station_variance, self.panel
        kernels.gather(sums, panel.rows, panel.starts, covariance, out)
        return np.abs(out, out=out)


@dataclass(frozen=True, eq=False)
class Posterior:
    """P + H'wH for each month: the problem if the stations' levels were known."""

    design: Design
    weight: Singles
    factor: Singles
    """(period, entries, years): incomplete factors, for these weights or for similar ones."""

    @classmethod
    def of(cls, design: Design, weight: Singles, storage: Singles | None = None) -> Self:
        """Factorise each month. `storage` is the factor of an earlier posterior, to overwrite."""
        prior, rows, starts = design.prior, design.panel.rows, design.panel.starts
        shape = len(weight), len(prior.row), design.panel.years
        factor = np.empty(shape, np.float32) if storage is None else storage
        design.each_month(
            lambda m: factorise(prior, design.factors[m], rows, starts, weight[m], factor[m])
        )
        return cls(design, weight, factor)

    def covariance(self, month: int, out: Singles | None = None) -> Singles:
        """(entries, years): the posterior covariance on the prior's pattern."""
        design, out = self.design, np.empty_like(self.factor[month]) if out is None else out
        correlation = design.prior.pair_correlation[design.season(month)]
        scale = np.append(0.0, design.scale[month])
        kernels.invert(design.prior.pattern, scale, correlation, self.factor[month], out)
        return out

    def station_variance(self, month: int) -> Singles:
        """(rows,): the field's posterior variance at the stations."""
        return self.design.read_variance(self.covariance(month), np.empty_like(self.weight[month]))

    def solve(self, right_side: Singles, tolerance: float) -> Singles:
        """Solve for every month. `right_side` is overwritten."""
        design = self.design

        def multiply(field: Singles, out: Singles) -> None:
            def month(m: int) -> None:
                read = design.read(field[m], np.empty_like(self.weight[m]))
                self.gradient(m, field[m], read, out[m])

            design.each_month(month)

        def precondition(residual: Singles, out: Singles) -> None:
            design.each_month(
                lambda m: solve_with(design.prior, self.factor[m], residual[m], out[m])
            )

        field = design.zeros()
        conjugate_gradients(design, multiply, precondition, field, right_side, tolerance)
        return field

    def gradient(self, month: int, field: Singles, excess: Singles, out: Singles) -> None:
        """Set `out` to P `field` + H'w `excess`. `excess` is overwritten."""
        prior, panel = self.design.prior, self.design.panel
        kernels.apply_prior(prior.pattern, self.design.factors[month], field, out)
        excess *= self.weight[month]
        kernels.scatter(prior.to_stations, panel.rows, panel.starts, excess, out)


def factorise(
    prior: Prior, entries: Singles, rows: Integers, starts: Integers, weight: Singles, out: Singles
) -> None:
    """Set `out` to one month's incomplete factor, where `entries` are those of U."""
    out.fill(0)
    kernels.scatter(prior.station_precision, rows, starts, weight, out)
    kernels.factorise(prior.pattern, entries, out)
    # The mean's pivot is a long sum of rounding errors in a month without data.
    totals = np.zeros((1, out.shape[1]), np.float32)
    everyone = RowSums(np.zeros((len(starts), 1), np.int64), np.ones((len(starts), 1), np.float32))
    kernels.scatter(everyone, rows, starts, weight, totals)
    out[0] *= totals[0] > 0


def solve_with(prior: Prior, factor: Singles, right_side: Singles, out: Singles) -> None:
    """Solve one month with its incomplete factor."""
    out[:] = right_side
    kernels.to_parents(prior.pattern, factor, out)
    kernels.from_parents(prior.pattern, factor, out)


def conjugate_gradients(
    design: Design,
    multiply: Callable[[Singles, Singles], None],
    precondition: Callable[[Singles, Singles], None],
    field: Singles,
    residual: Singles,
    tolerance: float,
) -> bool:
    """Iterate until two steps in a row move the area mean by less than `tolerance`, RMS."""
    direction, work = design.zeros(), design.zeros()

    def dot(first: Singles, second: Singles) -> float:
        return sum(design.each_month(lambda m: float(np.vdot(first[m], second[m]))))

    def turn(m: int) -> None:
        kernels.combine(1.0, work[m], energy / previous_energy, direction[m])

    def advance(m: int) -> float:
        kernels.combine(length, direction[m], 1.0, field[m])
        kernels.combine(-length, work[m], 1.0, residual[m])
        in_mean = np.mean((design.area_weights @ direction[m]) ** 2)
        in_field = np.vdot(direction[m], direction[m]) / direction[m].size
        return float(max(in_mean, in_field / FIELD_TOLERANCE**2))

    previous_energy = previous_step = np.inf
    for _ in range(MOST_ITERATIONS):
        precondition(residual, work)
        if (energy := dot(residual, work)) <= 0:
            return True
        design.each_month(turn)
        multiply(direction, work)
        if (curvature := dot(direction, work)) <= 0:
            return True
        length = energy / curvature
        step = length * np.sqrt(np.mean(design.each_month(advance)))
        if max(step, previous_step) < tolerance:
            return True
        previous_energy, previous_step = energy, step
    return False
