"""Separate an observer's digit preference from digits that the climate makes frequent."""

import numpy as np

from stationwise.model.arrays import Floats
from stationwise.precision.posterior import DIGITS, share_moved
from stationwise.precision.robust._emissions import RAREST_DIGIT
from stationwise.precision.robust.fit import Fit

# Weights that differ by less than this are within the error of the estimated density.
FAINTEST_PREFERENCE = 0.05
# If ten steps span more standard deviations than this, a sharp peak or edge in the distribution of
# true values makes some digits frequent, and the smoothed density does not account for it.
WAVY_SPAN = 0.5
# If they span more than this, an edge alone can seem to move nearly `LEAST_MOVED` of the readings.
COARSE_SPAN, LEAST_MOVED = 0.75, 0.05
_HARMONICS = np.exp(2j * np.pi * np.outer([1, 2, 3, 4], range(DIGITS)) / DIGITS)

# Ten weights are quicker as a list than as an array, and this runs for every state of every series.
Weights = list[float]


def reported_preference(fit: Fit, state: int, learned: Floats) -> tuple[float, ...] | None:
    """A state's digit preference, or None. Draws are moved by it, so a false one does harm."""
    weights: Weights = learned.tolist()
    if not _is_faint(weights) and weights != fit.states.template[state].tolist():
        span = _span_of_digits(fit, state)
        if span > WAVY_SPAN:
            weights = _without_slow_waves(weights)
        if span > COARSE_SPAN and share_moved(weights) < LEAST_MOVED:
            return None
    return None if _is_faint(weights) else tuple(round(weight, 3) for weight in weights)


def _is_faint(weights: Weights) -> bool:
    return max(weights) - min(weights) <= FAINTEST_PREFERENCE


def _span_of_digits(fit: Fit, state: int) -> float:
    """Ten of the state's steps, in standard deviations; zero where no density was estimated."""
    if not fit.tables.consecutive:
        return 0
    grid, protocol = fit.states.grid, fit.states.protocols[fit.states.protocol[state]]
    return float(DIGITS * protocol.step_in(grid.unit) / float(grid.step) / fit.deviation)


def _without_slow_waves(weights: Weights) -> Weights:
    """Cap the first two harmonics of the digits at the third and the fourth.

    Rounding to tens raises all harmonics alike, and rounding to fives the even ones. An excess in
    the slow ones means that several digits in a row are frequent, which only a climate causes.
    """
    first, second, third, fourth = _HARMONICS.dot(weights).tolist()
    excess = [
        slow.conjugate() * (1 - abs(fast / slow)) if abs(slow) > abs(fast) else 0
        for slow, fast in ((first, third), (second, fourth))
    ]
    waves = np.dot(excess, _HARMONICS[:2]).real.tolist()
    # An unused digit keeps its weight, by which the search for lattices recognises this era.
    return [
        max(weight - 2 * wave / DIGITS, RAREST_DIGIT) if weight > RAREST_DIGIT else weight
        for weight, wave in zip(weights, waves, strict=True)
    ]
