"""What stations can miss: weather with the run's own covariance, and uneven warming."""

import numpy as np
from scipy.linalg import toeplitz

from stationwise.averaging.panel import Panel
from stationwise.averaging.solver import _kernels as kernels
from stationwise.averaging.solver.posterior import Design, Posterior
from stationwise.model.arrays import Floats, Integers, Singles

WELL_OBSERVED_YEARS = 60
"""The span that stands in for the true field: long enough to show variation over decades."""
REDNESS = 0.5
"""Climate varies more over longer periods. Its power is taken to grow as their square root."""
WARMING_YEARS = 8.0
"""The width of the running mean that separates long-term warming from weather."""
LEAST_WARMING = 0.1
"""Degrees. Where the mean moves less than this, the pattern that goes with it is just weather."""


class Weather:
    """Annual fields like the run's `field`, on the mesh of an annual `design`.

    `error_weights` (12, unknowns, some years) turn a field into the error that those years'
    stations would make in its area mean.
    """

    def __init__(self, design: Design, field: Singles, error_weights: Singles) -> None:
        panel, self._pattern = design.panel, design.prior.pattern
        self._prior = Posterior.of(design, np.zeros((1, panel.rows[-1]), np.float32)).factor[0]
        self._innovation = np.sqrt(self._prior[self._pattern.row_start[1:] - 1])
        best = _best_observed(panel)
        self.between_months = _persistence(error_weights.mT @ field[:, :, best], panel.years)
        lags = np.abs(12 * np.arange(panel.years)[:, None] + np.arange(-11, 12))
        by_lag = np.append(self.between_months, np.zeros(12))[lags]
        self.between_years = by_lag @ np.bartlett(25)[1:-1] / 12
        self.in_time = np.linalg.cholesky(toeplitz(self.between_years), upper=True)

        months = np.count_nonzero(panel.reporting, axis=0)
        share = ((panel.reporting > 0) / np.maximum(months, 1)).astype(np.float32)
        annual = np.einsum("mny,my->ny", field, share)
        mean = design.area_weights @ annual
        warming = running_mean(months, WARMING_YEARS) @ mean
        warming -= warming[best].mean()
        seen = (warming * months / 12)[best]
        slope = seen / (seen @ warming[best] + LEAST_WARMING**2 * len(seen))
        self.uneven_warming = np.outer((annual - mean)[:, best] @ slope, warming).astype(np.float32)
        """(unknowns, years): the field if each place had always warmed as in the best-observed
        years. Kriging gives unobserved places the mean's warming, which poles exceed."""
        # Slow weather blurs that pattern, so its error is one more field with weather's covariance.
        blur = np.linalg.norm(self.in_time[:, best] @ slope)
        self._courses = np.vstack([self.in_time, blur * warming]).astype(np.float32)

    def draw(self, random: np.random.Generator) -> Singles:
        """(unknowns, years): weather, and the error in the pattern of warming."""
        shape = len(self._innovation), len(self._courses)
        field = random.standard_normal(shape, np.float32) @ self._courses
        field *= self._innovation
        kernels.from_parents(self._pattern, self._prior, field)
        return field


def running_mean(weight: Integers, width: float) -> Floats:
    """(years, years): a Gaussian running mean of years that have the given weights."""
    years = np.arange(len(weight))
    window = np.exp(-0.5 * ((years[:, None] - years) / width) ** 2) * weight + 1e-300
    return np.asarray(window / window.sum(axis=1, keepdims=True))


def _best_observed(panel: Panel) -> slice:
    length = min(WELL_OBSERVED_YEARS, panel.years)
    first = int(np.convolve(panel.reporting.sum(axis=0), np.ones(length), "valid").argmax())
    return slice(first, first + length)


def _persistence(errors: Singles, years: int) -> Floats:
    """The autocorrelation by lag in months, of `errors` (12, networks, best-observed years)."""
    centred = errors - errors.mean(axis=2, keepdims=True)
    series = centred.transpose(1, 2, 0).reshape(errors.shape[1], -1)
    # Or the sparsest networks would decide alone.
    series /= series.std(axis=1, keepdims=True) + 1e-12
    spectra = np.abs(np.fft.rfft(series, 24 * years)) ** 2
    power = np.asarray(spectra.sum(axis=0, dtype=np.float64))
    # Long trends depend on variation so slow that those years hardly show it. It is at least what
    # their twelve slowest waves lead one to expect.
    slowest = 24 * years // series.shape[1]
    red = np.maximum(np.arange(len(power)), slowest / 3) ** -REDNESS
    expected = red * np.mean((power / red)[slowest : 12 * slowest])
    power[: 2 * slowest] = np.maximum(power, expected)[: 2 * slowest]
    covariance = np.fft.irfft(power + 1e-6 * power.mean() + 1e-30)[: 12 * years]
    return np.asarray(covariance / covariance[0])
