"""The noise of the leave-one-out residuals, against which a step is judged."""

from dataclasses import dataclass

import numpy as np

from stationwise.averaging.fit import Fit
from stationwise.averaging.panel import Panel
from stationwise.averaging.weights import MEDIAN_OF_HALF_NORMAL
from stationwise.model.arrays import Floats

LAG_YEARS = 3
"""Real residuals are autocorrelated, so adjacent years would understate their noise."""
PRIOR_YEARS = 20
"""How many years of a station's own residuals count as much as the network's typical figure."""


@dataclass(frozen=True, eq=False)
class ResidualNoise:
    """How large each station's standardised residuals are, apart from steps."""

    spread: Floats
    """The standard deviation from month to month."""
    long_run_variance: Floats
    """The variance of a long mean, times its number of months."""
    persistence: float
    """The network's typical ratio of the long-run variance to the squared spread."""


def residual_noise(panel: Panel, fit: Fit, sigma: float) -> ResidualNoise:
    """Measure the noise on changes between months and between years, which few steps touch."""
    total, count = np.zeros((2, panel.rows[-1]), np.float32)
    change, changes = np.zeros((2, panel.rows[-1]), np.float32)
    previous = judged_before = np.zeros(1, np.float32)
    for loo_residual, precision in zip(fit.loo_residual, fit.precision, strict=True):
        standard = np.clip(loo_residual * np.sqrt(precision), -8 * sigma, 8 * sigma)
        judged = (precision > 0).astype(np.float32)
        both = judged * judged_before
        change += np.abs(standard - previous) * both
        changes += both
        total += standard
        count += judged
        previous, judged_before = standard, judged

    def by_station(values: Floats) -> Floats:
        return np.add.reduceat(values, panel.rows[:-1], dtype=np.float64)

    spread = (by_station(change) * np.sqrt(np.pi) / 2 + 12 * sigma) / (by_station(changes) + 12)
    later = np.minimum(np.arange(len(count)) + LAG_YEARS, len(count) - 1)
    usable = (count >= 6) & (count[later] >= 6) & (panel.row_station[later] == panel.row_station)
    usable[-LAG_YEARS:] = False
    count = np.maximum(count, 1)
    annual = total / count
    squares = (annual[later] - annual) ** 2 / (1 / count + 1 / count[later])
    squares *= usable / spread[panel.row_station] ** 2
    typical = np.median(squares[usable]) / MEDIAN_OF_HALF_NORMAL**2 if usable.any() else 1.0
    persistence = max(float(typical), 1.0)
    own = by_station(np.minimum(squares, 9 * persistence))
    ratio = (own + PRIOR_YEARS * persistence) / (by_station(usable) + PRIOR_YEARS)
    return ResidualNoise(spread, ratio * spread**2, persistence)
