"""The chance that each of several independent mixtures of uniform intervals is the highest."""

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Floats, Integers

# exp(-40) is below the resolution of a float.
_NEGLIGIBLE_DECAY = 40.0
# Gauss-Legendre nodes on [0, 1]. This many are exact for up to 64 competing values.
_NODES, _NODE_WEIGHTS = np.add(np.polynomial.legendre.leggauss(32), [[1], [0]]) / 2


@kernel
def chance_of_highest(
    contests: Integers, lower: Floats, upper: Floats, weight: Floats, copies: Floats
) -> Floats:
    """The chance that a value with each row's distribution is the highest in its contest.

    Contest `c` is between the rows `contests[c]:contests[c + 1]`, each of which stands for so many
    `copies`. The chance is the integral of the value's density times the distribution functions of
    all the others. Those are linear between the ends of the intervals, so the integrand is a
    polynomial there, which Gauss-Legendre quadrature integrates exactly. With more than 64 values
    it falls like an exponential, and is integrated to rounding error.
    """
    count, parts = weight.shape
    chance, at_top, rise = np.zeros(count), np.empty(count), np.empty(count)
    for contest in range(len(contests) - 1):
        rows = range(contests[contest], contests[contest + 1])
        top = np.inf
        while True:
            bottom, all_below, decay = -np.inf, 1.0, 0.0
            for i in rows:
                at_top[i] = rise[i] = 0.0
                for k in range(parts):
                    if weight[i, k] > 0 and upper[i, k] < top:
                        at_top[i] += weight[i, k]
                        bottom = max(bottom, upper[i, k])
                    elif weight[i, k] > 0 and lower[i, k] < top:
                        density = weight[i, k] / (upper[i, k] - lower[i, k])
                        at_top[i] += density * (top - lower[i, k])
                        rise[i] += density
                        bottom = max(bottom, lower[i, k])
                all_below *= at_top[i] ** copies[i]
                decay += copies[i] * rise[i] / at_top[i]
            if all_below == 0:
                break
            if decay > 0:
                reach = min(top - bottom, _NEGLIGIBLE_DECAY / decay)
                for node in range(len(_NODES)):
                    depth, product = reach * _NODES[node], reach * _NODE_WEIGHTS[node]
                    for i in rows:
                        product *= (at_top[i] - depth * rise[i]) ** copies[i]
                    for i in rows:
                        chance[i] += product * rise[i] / (at_top[i] - depth * rise[i])
            top = bottom
    return chance
