"""The density of true values, estimated from the archived ones."""

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Floats

# Smoothing over this share of a step leaves a thousandth of the peaks that its lattice makes.
SMOOTHING_PER_STEP = 0.6
# Added to each cell of a histogram, so that the density is never zero.
EMPTY_CELL = 1e-3
# A share of the peak's area over its height: 0.45 standard deviations of a normal distribution.
SMOOTHING_PER_WIDTH = 0.18


def smoothed_density(histogram: Floats, step: float) -> Floats:
    """The density of true values, which is F in the emission equation of the manual.

    The histogram is smoothed enough to hide a lattice of `step` cells and, where its peak is wide,
    digit preference too. Smoothing widens the peak, which one Richardson-Lucy step undoes.
    """
    positive, reach = histogram + EMPTY_CELL, round(SMOOTHING_PER_STEP * step)
    density = _smoothed(positive, reach)
    wide_reach = int(SMOOTHING_PER_WIDTH * density.sum() / density.max())
    if wide_reach > reach:
        density, reach = _smoothed(positive, wide_reach), wide_reach
    return density * _smoothed(positive / density, reach)


@kernel
def _smoothed(values: Floats, reach: int) -> Floats:
    """Three running means, which smooth nearly as a Gaussian of deviation `reach + 1/2` would."""
    size = len(values)
    running, smoothed = np.zeros(size + 1), np.zeros(size)
    for _ in range(3):
        for i in range(size):
            running[i + 1] = running[i] + values[i]
        for i in range(size):
            start, stop = max(0, i - reach), min(size, i + reach + 1)
            smoothed[i] = (running[stop] - running[start]) / (stop - start)
        values = smoothed
    return smoothed
