"""Robust weights (the appendix's item 4), from the leave-one-out residuals."""

from dataclasses import dataclass

import numpy as np

from stationwise._runtime import thread_map, vector_kernel
from stationwise.averaging.fit import Fit
from stationwise.averaging.panel import Panel
from stationwise.model.arrays import Floats, Integers, Mask, Singles

OUTLIER_SIGMAS = 2.5
"""Huber's threshold: about 1% of normal residuals lie beyond it, and lose weight."""
CLIP_SIGMAS = 5.0
"""This makes the worst station's weight 1/26 of a perfect one's, as in the appendix."""
TYPICAL_WEIGHT = 0.5
"""The weight of a station whose mean squared residual is sigma squared."""
MEDIAN_OF_HALF_NORMAL = 0.6745
"""The median absolute value of a standard normal variable."""
LEAST_RESIDUAL_SCALE = 0.05
"""Below this, residuals are the solver's rounding and say nothing about the stations."""
SAMPLED_ROWS = 20_000
"""Station-years that a median or mean is estimated from: enough for an error under 1%."""


@dataclass(frozen=True, eq=False)
class Weights:
    """The weight of each station and of each value."""

    station: Floats
    """From 1/26 to 1."""
    typical: float
    """The weight of a station with typical residuals."""
    relative: Singles
    """(12, rows): the factor on each value's usual weight, which is 1 for a typical one."""
    outliers: int
    """The number of values that have less weight than their station."""


def equal_weights(panel: Panel) -> Weights:
    """The weights that the iteration begins with."""
    return Weights(np.ones(len(panel)), 1.0, panel.present.astype(np.float32), 0)


def residual_scale(fit: Fit) -> float:
    """Sigma: the robust spread of the standardised residuals, which is 1 if the model is right."""
    every = max(1, fit.loo_residual.shape[1] // SAMPLED_ROWS)
    loo_residual, precision = fit.loo_residual[:, ::every], fit.precision[:, ::every]
    sizes = (np.abs(loo_residual) * np.sqrt(precision))[precision > 0]
    typical = float(np.median(sizes)) / MEDIAN_OF_HALF_NORMAL if len(sizes) else 1.0
    return max(typical, LEAST_RESIDUAL_SCALE)


def robust_weights(panel: Panel, fit: Fit, sigma: float, jobs: int | None = None) -> Weights:
    """The appendix's item 4: weigh values and stations by their standardised residuals e.

    A value beyond 2.5 sigma gets 2.5 sigma / |e|, and a station 1 / (1 + mean e^2 / sigma^2).
    """
    relative = np.empty_like(fit.loo_residual)

    def weigh_values(m: int) -> Floats:
        residuals = fit.loo_residual[m], fit.precision[m], np.float32(sigma)
        return _weigh_values(panel.rows, panel.present[m], *residuals, relative[m])

    total, judged, outliers = np.sum(thread_map(weigh_values, range(12), jobs), axis=0)
    # Fitting each calendar month's level uses up one residual. A typical one stands in for it.
    absorbed = np.count_nonzero(panel.counts, axis=1)
    station = 1 / (
        1 + np.minimum((total + absorbed) / np.maximum(judged, absorbed), CLIP_SIGMAS**2)
    )
    by_row = np.repeat((station / TYPICAL_WEIGHT).astype(np.float32), np.diff(panel.rows))
    thread_map(lambda month: np.multiply(month, by_row, out=month), relative, jobs)
    return Weights(station, TYPICAL_WEIGHT, relative, int(outliers.sum()))


@vector_kernel
def _weigh_values(
    rows: Integers,
    present: Mask,
    residual: Singles,
    precision: Singles,
    sigma: np.float32,
    out: Singles,
) -> Floats:
    """(3, stations): the sum of the clipped squares, their number, and the number of outliers."""
    sums, one = np.empty((3, len(rows) - 1)), np.float32(1)
    outlier, clip = np.float32(OUTLIER_SIGMAS**2), np.float32(CLIP_SIGMAS**2)
    for i in range(len(rows) - 1):
        total = judged = outliers = np.float32(0)
        for r in range(np.uint64(rows[i]), np.uint64(rows[i + 1])):
            square = residual[r] ** 2 * precision[r] / (sigma * sigma)
            out[r] = np.float32(present[r]) / np.sqrt(max(square / outlier, one))
            total += min(square, clip)
            judged += np.float32(precision[r] > 0)
            outliers += np.float32(square > outlier)
        sums[0, i], sums[1, i], sums[2, i] = total, judged, outliers
    return sums
