"""The joint problem on annual means, with a level at each station that may move in any year.

Steps last for decades, so annual means hold nearly all that is known of their sizes, at a twelfth
of the cost. A level is free to move as far as a step there is expected to take it.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.ndimage import convolve1d

from stationwise._runtime import thread_map
from stationwise.averaging.panel import Segments
from stationwise.averaging.solver.levels import Walk
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.solver.posterior import Posterior
from stationwise.averaging.solver.system import System
from stationwise.model.arrays import Floats, Singles

LOOSE = 0.3
"""The preconditioner takes a level for free where its freedom is this share of a year's noise."""
YEARS_OF_A_STEP = 5.0
"""A step is told from the weather much as if this many years' mean were one value."""


class AnnualNetwork:
    """A solver's stations and latest weights, observing annual means."""

    def __init__(self, solver: MeshSolver, long_run_variance: Floats) -> None:
        panel, monthly = solver.panel, solver.posterior
        assert monthly is not None
        scale = np.sqrt(np.mean(monthly.design.scale**2, axis=0, keepdims=True))
        self.design = replace(monthly.design, scale=scale)
        # Each month's kriging depends only on its ratio of noise to weather.
        season = (monthly.design.scale / scale).T[solver.mesh.station_nodes[:, 0]] ** 2
        months = np.maximum(np.count_nonzero(panel.reporting, axis=0), 1)[panel.row_year]
        by_month = zip(monthly.weight, season.T.astype(np.float32), strict=True)
        total = sum(weight * np.repeat(factor, np.diff(panel.rows)) for weight, factor in by_month)
        self.weight = (total / months).astype(np.float32)
        # The weights are those of one month of independent noise, and not of a year's mean.
        self._per_square_degree = 12 / long_run_variance[panel.row_station]

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior.of(self.design, self.weight[None])

    def system(self, freedom: Floats) -> System:
        """The problem in which each level moves into each row with the variance `freedom`."""
        rows, freedom = self.design.panel.rows, freedom * self._per_square_degree
        loose = Segments.of(rows, np.flatnonzero(freedom * self.weight > LOOSE), period=1)
        return System(self._posterior, loose, Walk(rows, self.weight, freedom))

    def doubt(self, freedom: Floats) -> Floats:
        """The variance that each step gains because the neighbours may have stepped then too.

        It is how much less is known of the field at the station, once steps count as noise.
        """
        nearby = convolve1d(freedom, np.ones(3), mode="constant")
        to_noise = YEARS_OF_A_STEP * self._per_square_degree
        weight = self.weight / (1 + self.weight * nearby * to_noise)

        def variance(with_steps: bool) -> Singles:
            if with_steps:
                return Posterior.of(self.design, weight[None].astype("f4")).station_variance(0)
            return self._posterior.station_variance(0)

        blurred, sharp = thread_map(variance, (True, False), self.design.jobs)
        lost = blurred - sharp
        return np.asarray(np.clip(lost / (to_noise * nearby + 1e-12), 0, 1) * freedom)
