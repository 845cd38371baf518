"""Robust weights (the appendix's item 4), from each value's misfit to the other stations."""

from dataclasses import dataclass

import numpy as np

from stationwise._runtime import thread_map
from stationwise.averaging.fit import Fit
from stationwise.averaging.panel import Panel
from stationwise.model.arrays import Floats, Singles

OUTLIER_SIGMAS = 2.5
CLIP_SIGMAS = 5.0
"""This makes the worst station's weight 1/26 of a perfect one's, as in the appendix."""
TYPICAL_WEIGHT = 0.5
MEDIAN_OF_HALF_NORMAL = 0.6745
LEAST_TYPICAL_MISFIT = 0.05
"""Below this, misfits are the solver's rounding and say nothing about the stations."""
SAMPLED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Weights:
    """How far each station and each value is trusted."""

    station: Floats
    """From 1/26 to 1."""
    typical: float
    """The weight of a station with typical misfits."""
    trust: Singles
    """(12, rows): the factor on each value's usual weight, which is 1 for a typical one."""
    outliers: int
    """The number of values that have less weight than their station."""


def equal_weights(panel: Panel) -> Weights:
    """The weights that the iteration begins with."""
    return Weights(np.ones(len(panel)), 1.0, panel.present.astype(np.float32), 0)


def typical_misfit(fit: Fit) -> float:
    """Sigma: the robust spread of the standardised misfits, which is 1 if the model is right."""
    every = max(1, fit.misfit.shape[1] // SAMPLED_ROWS)
    misfit, precision = fit.misfit[:, ::every], fit.precision[:, ::every]
    sizes = (np.abs(misfit) * np.sqrt(precision))[precision > 0]
    typical = float(np.median(sizes)) / MEDIAN_OF_HALF_NORMAL if len(sizes) else 1.0
    return max(typical, LEAST_TYPICAL_MISFIT)


def robust_weights(panel: Panel, fit: Fit, sigma: float, jobs: int | None = None) -> Weights:
    """A value beyond 2.5 sigma gets 2.5 sigma / |e|, and a station 1 / (1 + mean e^2 / sigma^2)."""
    trust = np.empty_like(fit.misfit)

    def weigh_values(month: int) -> tuple[Floats, Floats, int]:
        squares = fit.misfit[month] ** 2 * fit.precision[month] / np.float32(sigma**2)
        excess = np.sqrt(np.maximum(squares / np.float32(OUTLIER_SIGMAS**2), 1))
        np.divide(panel.present[month], excess, out=trust[month])
        total = np.add.reduceat(np.minimum(squares, CLIP_SIGMAS**2), panel.rows[:-1])
        judged = np.add.reduceat(fit.precision[month] > 0, panel.rows[:-1], dtype=np.int32)
        return total, judged, int(np.count_nonzero(excess > 1))

    total, judged, outliers = map(sum, zip(*thread_map(weigh_values, range(12), jobs), strict=True))
    # Each calendar month's level absorbs one value, whose place a typical misfit takes.
    absorbed = np.count_nonzero(panel.counts, axis=1)
    station = 1 / (
        1 + np.minimum((total + absorbed) / np.maximum(judged, absorbed), CLIP_SIGMAS**2)
    )
    trust *= np.repeat((station / TYPICAL_WEIGHT).astype(np.float32), np.diff(panel.rows))
    return Weights(station, TYPICAL_WEIGHT, trust, int(outliers))
