"""Intervals that hold when warm and cold years come in spells.

Years are taken as AR(1). A few decades say little about their correlation, and an interval that
treats its estimate as known is too narrow. So the variance is averaged over the correlation's
posterior, and the doubt that remains lowers the degrees of freedom.
"""

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Floats, Integers

# As for every other interval that stationwise reports.
CONFIDENCE = 0.95
# The correlations from year to year that are thought possible, and their prior odds. With these
# odds, simulated intervals hold 95% of the time at a correlation of 0.5, from 10 years to 80.
_CORRELATIONS = np.linspace(-0.4, 0.9, 27)
_PRIOR = (1 - _CORRELATIONS**2) ** 1.5


def linear_trend(years: Integers, values: Floats) -> tuple[float, float]:
    """The least-squares slope for three or more years, and half of its 95% interval."""
    centred = years - years.mean()
    weights = centred / np.sum(centred**2)
    return float(np.sum(weights * values)), margin_of_sum(years, values, weights)


def margin_of_sum(years: Integers, values: Floats, weights: Floats) -> float:
    """Half the 95% interval of the weighted sum of the yearly `values`' errors about a line."""
    from scipy.special import stdtrit

    log_likelihood, variance = _fit_each(years, values, weights, _CORRELATIONS)
    if not (variance > 0).all():
        return 0.0
    odds = _PRIOR * np.exp(log_likelihood - log_likelihood.max())
    chance, logarithm = odds / odds.sum(), np.log(variance)
    centre = (chance * logarithm).sum()
    doubt = (chance * (logarithm - centre) ** 2).sum()
    # The logarithm of a variance with n degrees of freedom has a variance of about 2 / n.
    freedom = 1 / (1 / (len(years) - 2) + doubt / 2)
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.exp(centre / 2))


@kernel
def _fit_each(
    years: Integers, values: Floats, weights: Floats, correlations: Floats
) -> tuple[Floats, Floats]:
    """For each correlation: its restricted likelihood, and the variance of the weighted sum."""
    count, x, y = len(years), years - years.mean(), values - values.mean()
    log_likelihood, variance = np.empty(len(correlations)), np.empty(len(correlations))
    for number, correlation in enumerate(correlations):
        # Sums of products of the constant (c), the year (x) and the value (y), each whitened.
        cc = cx = cy = xx = xy = yy = log_determinant = carried = spread = 0.0
        for i in range(count):
            link = correlation ** (years[i] - years[i - 1]) if i else 0.0
            fresh = 1 - link**2
            c, u, v = 1 - link, x[i] - link * x[i - 1], y[i] - link * y[i - 1]
            cc, cx, cy = cc + c * c / fresh, cx + c * u / fresh, cy + c * v / fresh
            xx, xy, yy = xx + u * u / fresh, xy + u * v / fresh, yy + v * v / fresh
            log_determinant += np.log(fresh)
            carried = link * (carried + weights[i - 1])
            spread += weights[i] * (weights[i] + 2 * carried)
        design = cc * xx - cx**2
        residual = yy - (xx * cy**2 - 2 * cx * cy * xy + cc * xy**2) / design
        log_likelihood[number] = (
            -(log_determinant + np.log(design) + (count - 2) * np.log(residual)) / 2
        )
        variance[number] = spread * residual / (count - 2)
    return log_likelihood, variance
