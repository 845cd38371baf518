"""The appendix's item 5: solve, reweight, and solve again until nothing changes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stationwise.averaging.breaks.cuts import station_months
from stationwise.averaging.breaks.noise import residual_noise
from stationwise.averaging.breaks.search import BreakFinder
from stationwise.averaging.fit import Fit, Solver
from stationwise.averaging.panel import Segments
from stationwise.averaging.selection.scope import Scope
from stationwise.averaging.settings import Settings
from stationwise.averaging.weights import Weights, equal_weights, residual_scale, robust_weights
from stationwise.model.arrays import Floats, Mask
from stationwise.model.progress import Progress

STAGE = "Solving"
TOLERANCE = 5e-4
"""Degrees in Tavg, for the last solve: far below the narrowest interval."""
LOOSE_TOLERANCE = 4e-3
"""The same for the solves that only serve to find breaks and weights."""
BREAK_ITERATIONS = 8
"""Breaks at the edge of significance come and go for ever, so the search has to be stopped."""
CONVERGED_BREAKS = 0.01
"""The search also stops once this share of the breaks, or less, changes in an iteration."""
CONVERGED_WEIGHTS = 0.005
"""An RMS change in the stations' weights that is negligible: 1% of a typical weight."""
CONVERGED_SERIES = 0.003
"""Degrees RMS. The loose solves cannot resolve a much smaller change in the series."""
MOST_ITERATIONS = 30
"""A limit for weights that oscillate. A run that reaches it says so."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The last fit, with the weights and breaks that it was made with."""

    fit: Fit
    weights: Weights
    segments: Segments
    breaks: pd.Series
    history: pd.DataFrame
    converged: bool

    @property
    def break_sizes(self) -> Floats:
        """The new level less the old, at each break."""
        segment = np.searchsorted(self.segments.bounds, station_months(self.breaks))
        return np.asarray(self.fit.offset[segment] - self.fit.offset[segment - 1])


def iterate(
    solver: Solver, scope: Scope, finder: BreakFinder | None, settings: Settings, progress: Progress
) -> Solution:
    """The appendix's item 5: solve, update the weights and the breaks, and repeat."""
    panel, duplicates = scope.panel, scope.duplicates
    weights, solved = equal_weights(panel), panel.reporting > 0
    duplicates.share(weights.relative)
    history: list[dict[str, float]] = []
    searching, previous_mean, weight_change = finder is not None, None, np.nan
    converged = not (settings.weights or searching)
    while True:
        last = converged or len(history) + 1 == MOST_ITERATIONS
        expected = max(len(history) + 2, BREAK_ITERATIONS + 2 if searching else 0)
        progress(STAGE, len(history), len(history) + 1 if last else expected)
        breaks = finder.breaks if finder else scope.listed_breaks
        segments = Segments.of(panel.rows, station_months(breaks))
        fit = solver.solve(weights.relative, segments, TOLERANCE if last else LOOSE_TOLERANCE)
        duplicates.leave_out_together(fit, weights.relative, solver.noise, panel)
        sigma = residual_scale(fit)
        series_change = (
            np.nan if previous_mean is None else _rms_change(fit.mean - previous_mean, solved)
        )
        history.append(
            {
                "iteration": len(history) + 1,
                "breaks": len(breaks),
                "outliers": weights.outliers,
                "typical_misfit": sigma,
                "weight_change": weight_change,
                "series_change": series_change,
                "weather_variance": fit.weather_variance[solved].mean(),
            }
        )
        if last:
            progress(STAGE, len(history), len(history))
            table = pd.DataFrame(history)
            return Solution(fit, weights, segments, breaks, table, converged and fit.settled)

        previous_mean, weight_change = fit.mean, 0.0
        if settings.weights:
            earlier, weights = weights.station, robust_weights(panel, fit, sigma, settings.jobs)
            duplicates.share(weights.relative)
            weight_change = float(np.sqrt(np.mean((weights.station - earlier) ** 2)))
        steady = weight_change < CONVERGED_WEIGHTS and (
            not settings.weights or series_change < CONVERGED_SERIES
        )
        converged = steady and not searching
        if finder and searching:
            noise = residual_noise(panel, fit, sigma)
            changed = finder.update(fit, segments, noise)
            settled = len(history) > 1 and changed <= CONVERGED_BREAKS * len(finder.breaks)
            searching = not settled and len(history) < BREAK_ITERATIONS
            if not searching:
                finder.finish(fit, weights.relative, noise)
        del fit


def _rms_change(change: Floats, solved: Mask) -> float:
    """Each calendar month's constant is arbitrary, so it is no change."""
    mean = (change * solved).sum(axis=1) / np.maximum(solved.sum(axis=1), 1)
    return float(np.sqrt(np.mean((change - mean[:, None])[solved] ** 2)))
