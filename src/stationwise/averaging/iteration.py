"""The appendix's item 5: solve, reweight, and solve again until nothing changes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stationwise.averaging.breaks.cuts import station_months
from stationwise.averaging.breaks.model import PASSES, BreakModel
from stationwise.averaging.breaks.noise import residual_noise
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
UNBROKEN_PASSES = 3
"""The first passes leave the records whole, and the last of them gives the unadjusted series."""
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
    model: BreakModel | None
    unadjusted: Floats
    """(12, years): Tavg(t) without any breaks."""
    history: pd.DataFrame
    converged: bool


def iterate(
    solver: Solver,
    scope: Scope,
    model: BreakModel | None,
    settings: Settings,
    progress: Progress,
    on_unadjusted: Callable[[], None] = lambda: None,
) -> Solution:
    """The appendix's item 5: solve, update the weights and the breaks, and repeat.

    `on_unadjusted` is called after each solve that has no breaks.
    """
    panel, duplicates = scope.panel, scope.duplicates
    weights, solved, values = equal_weights(panel), panel.reporting > 0, panel.values
    duplicates.share(weights.relative)
    cuts = station_months(model.dates.cuts if model else scope.listed_breaks)
    unbroken = (UNBROKEN_PASSES if settings.weights else 1) if model or len(cuts) else 0
    # Steps are judged only once the listed cuts are in place.
    first_judged = unbroken + (len(cuts) > 0)
    passes = first_judged + PASSES - 1 if model else unbroken
    history: list[dict[str, float]] = []
    previous_mean, weight_change, converged = None, np.nan, not (settings.weights or passes)
    while True:
        last = converged or len(history) + 1 == MOST_ITERATIONS
        progress(STAGE, len(history), len(history) + 1 if last else max(len(history), passes) + 2)
        tolerance = TOLERANCE if last else LOOSE_TOLERANCE
        segments = Segments.of(panel.rows, cuts if len(history) >= unbroken else None)
        fit = solver.solve(weights.relative, segments, tolerance, values)
        duplicates.leave_out_together(fit, weights.relative, solver.noise, panel)
        sigma = residual_scale(fit)
        series_change = (
            np.nan if previous_mean is None else _rms_change(fit.mean - previous_mean, solved)
        )
        history.append(
            {
                "iteration": len(history) + 1,
                "breaks": len(segments) - len(panel) + (model.count if model else 0),
                "outliers": weights.outliers,
                "typical_misfit": sigma,
                "weight_change": weight_change,
                "series_change": series_change,
                "weather_variance": fit.weather_variance[solved].mean(),
            }
        )
        if len(history) <= unbroken or not unbroken:
            unadjusted = fit.mean
            on_unadjusted()
        if last:
            progress(STAGE, len(history), len(history))
            table = pd.DataFrame(history)
            return Solution(
                fit, weights, segments, model, unadjusted, table, converged and fit.settled
            )

        if model and first_judged <= len(history) <= passes:
            del values  # As large as the panel, and not needed while the steps are judged.
            model.update(fit, segments, residual_noise(panel, fit, sigma))
            values = model.adjusted()
        previous_mean, weight_change = fit.mean, 0.0
        if settings.weights:
            earlier, weights = weights.station, robust_weights(panel, fit, sigma, settings.jobs)
            duplicates.share(weights.relative)
            weight_change = float(np.sqrt(np.mean((weights.station - earlier) ** 2)))
        steady = weight_change < CONVERGED_WEIGHTS and (
            not settings.weights or series_change < CONVERGED_SERIES
        )
        converged = steady and len(history) >= passes
        del fit


def _rms_change(change: Floats, solved: Mask) -> float:
    """Each calendar month's constant is arbitrary, so it is no change."""
    mean = (change * solved).sum(axis=1) / np.maximum(solved.sum(axis=1), 1)
    return float(np.sqrt(np.mean((change - mean[:, None])[solved] ** 2)))
