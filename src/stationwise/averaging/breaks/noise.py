"""The noise of the leave-one-out residuals, against which a step is judged."""

from dataclasses import dataclass

import numpy as np

from stationwise._runtime import vector_kernel
from stationwise.averaging.fit import Fit
from stationwise.averaging.panel import Panel
from stationwise.averaging.weights import MEDIAN_OF_HALF_NORMAL
from stationwise.model.arrays import Floats, Mask, Singles

LAG_YEARS = 3
"""Real residuals are autocorrelated, so adjacent years would understate their noise."""
FARTHEST_SIGMAS = 8.0
"""Larger residuals are blunders, and count as this large."""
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
    total, count, change, changes = _yearly_sums(fit.loo_residual, fit.precision, np.float32(sigma))

    def by_station(values: Singles | Mask) -> Floats:
        return np.add.reduceat(values, panel.rows[:-1], dtype=np.float64)

    spread = (by_station(change) * np.sqrt(np.pi) / 2 + 12 * sigma) / (by_station(changes) + 12)
    usable = (count >= 6) & (np.roll(count, -LAG_YEARS) >= 6)
    usable &= np.roll(panel.row_station, -LAG_YEARS) == panel.row_station
    usable[-LAG_YEARS:] = False
    variance = 1 / np.maximum(count, 1)
    annual = total * variance
    squares = (np.roll(annual, -LAG_YEARS) - annual) ** 2
    squares *= usable / (variance + np.roll(variance, -LAG_YEARS))
    squares /= np.repeat(spread.astype(np.float32) ** 2, np.diff(panel.rows))
    typical = np.median(squares[usable]) / MEDIAN_OF_HALF_NORMAL**2 if usable.any() else 1.0
    persistence = max(float(typical), 1.0)
    own = by_station(np.minimum(squares, 9 * persistence))
    ratio = (own + PRIOR_YEARS * persistence) / (by_station(usable) + PRIOR_YEARS)
    return ResidualNoise(spread, ratio * spread**2, persistence)


@vector_kernel
def _yearly_sums(residual: Singles, precision: Singles, sigma: np.float32) -> Singles:
    """(4, rows): the sum and the number of the residuals, and of their changes' sizes."""
    rows, limit = residual.shape[1], np.float32(FARTHEST_SIGMAS) * sigma
    sums, previous = np.zeros((4, rows), np.float32), np.zeros(rows, np.float32)
    for m in range(12):
        for r in range(rows):
            standard = min(max(residual[m, r] * np.sqrt(precision[m, r]), -limit), limit)
            sums[0, r] += standard
            sums[1, r] += np.float32(precision[m, r] > 0)
            both = np.float32((m > 0) & (precision[m, r] > 0) & (precision[m - 1, r] > 0))
            sums[2, r] += both * abs(standard - previous[r])
            sums[3, r] += both
            previous[r] = standard
    return sums
