"""The appendix's item 5: solve, reweigh, and solve again until nothing changes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stationwise.averaging.breaks.cuts import cells
from stationwise.averaging.breaks.search import BreakFinder, misfit_noise
from stationwise.averaging.fit import Fit, Solver
from stationwise.averaging.panel import Panel, Segments
from stationwise.averaging.selection.duplicates import Duplicates
from stationwise.averaging.settings import Settings
from stationwise.averaging.weights import Weights, equal_weights, robust_weights, typical_misfit
from stationwise.model.arrays import Floats, Mask
from stationwise.model.progress import Progress

STAGE = "Solving"
TOLERANCE = 5e-4
LOOSE_TOLERANCE = 4e-3
"""Degrees in Tavg: for the last solve, and for those that only serve to find breaks and weights."""
BREAK_PASSES = 8
"""Breaks at the edge of significance come and go for ever, so the search has to be stopped."""
SETTLED_BREAKS = 0.01
SETTLED_WEIGHTS = 0.005
"""The RMS change in the stations' weights, which run up to 1."""
SETTLED_SERIES = 0.003
MOST_PASSES = 30


@dataclass(frozen=True, eq=False)
class Outcome:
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
        segment = np.searchsorted(self.segments.bounds, cells(self.breaks))
        return np.asarray(self.fit.offset[segment] - self.fit.offset[segment - 1])


def iterate(
    solver: Solver,
    panel: Panel,
    noise: Floats,
    duplicates: Duplicates,
    listed: pd.Series,
    finder: BreakFinder | None,
    settings: Settings,
    progress: Progress,
) -> Outcome:
    """Alternate between the solver on the one hand, and weights and breaks on the other."""
    weights, solved = equal_weights(panel), panel.reporting > 0
    duplicates.share(weights.trust)
    history: list[dict[str, float]] = []
    searching, previous_mean, weight_change = finder is not None, None, np.nan
    converged = not (settings.weights or searching)
    while True:
        last = converged or len(history) + 1 == MOST_PASSES
        expected = max(len(history) + 2, BREAK_PASSES + 2 if searching else 0)
        progress(STAGE, len(history), len(history) + 1 if last else expected)
        breaks = finder.breaks if finder else listed
        segments = Segments.of(panel.rows, cells(breaks))
        fit = solver.solve(weights.trust, segments, TOLERANCE if last else LOOSE_TOLERANCE)
        duplicates.leave_out_together(fit, weights.trust, noise, panel)
        sigma = typical_misfit(fit)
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
            return Outcome(fit, weights, segments, breaks, table, converged and fit.settled)

        previous_mean, weight_change = fit.mean, 0.0
        if settings.weights:
            earlier, weights = weights.station, robust_weights(panel, fit, sigma, settings.jobs)
            duplicates.share(weights.trust)
            weight_change = float(np.sqrt(np.mean((weights.station - earlier) ** 2)))
        steady = weight_change < SETTLED_WEIGHTS and (
            not settings.weights or series_change < SETTLED_SERIES
        )
        converged = steady and not searching
        if finder and searching:
            misfits = misfit_noise(panel, fit, sigma)
            changed = finder.update(fit, segments, misfits)
            settled = len(history) > 1 and changed <= SETTLED_BREAKS * len(finder.breaks)
            searching = not settled and len(history) < BREAK_PASSES
            if not searching:
                finder.finish(fit, weights.trust, misfits)
        del fit


def _rms_change(change: Floats, solved: Mask) -> float:
    """Each calendar month's constant is arbitrary, so it is no change."""
    mean = (change * solved).sum(axis=1) / np.maximum(solved.sum(axis=1), 1)
    return float(np.sqrt(np.mean((change - mean[:, None])[solved] ** 2)))
