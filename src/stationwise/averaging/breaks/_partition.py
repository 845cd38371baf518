"""Optimal partitioning of one station's residuals into stretches of constant level."""

import numpy as np

from stationwise._runtime import inlined, vector_kernel
from stationwise.model.arrays import Floats, Integers, Singles

SHORTEST = 6
"""The fewest values in a segment, and the spacing of the cuts that are tried at first."""
SPIKE_SIGMAS = 3.0
"""A value this far from the running median is a spike, and must not be taken for two steps."""


@vector_kernel
def partition(
    levels: Singles,
    precision: Singles,
    pieces: Integers,
    spread: Floats,
    long_run_variance: Floats,
    suspects: Integers,
    penalty: float,
    suspect_penalty: float,
    cuts: Integers,
) -> int:
    """Cut each stretch `pieces[p]:pieces[p + 1]` wherever that lowers chi-squared by a penalty.

    `levels` are the values less what the other stations predict. `spread` and `long_run_variance`
    belong to each piece's standardised residuals. `suspects` are sorted station-months, ending
    with a sentinel, at which a cut costs less. Fills `cuts`, and returns their number.
    """
    longest = 1
    for p in range(len(pieces) - 1):
        longest = max(longest, pieces[p + 1] - pieces[p] + 1)
    at, tried = np.empty(longest, np.int64), np.empty(longest, np.int64)
    back = np.empty(longest, np.int64)
    level, weight, cost = np.empty(longest), np.empty(longest), np.empty(longest)
    sums, weights, work = np.zeros(longest), np.zeros(longest), np.empty((4, longest))
    found = suspect = 0
    for p in range(len(pieces) - 1):
        n = 0
        for c in range(pieces[p], pieces[p + 1]):
            row, month = c // 12, c % 12
            if precision[month, row] > 0:
                at[n], weight[n], cost[n] = c, precision[month, row], penalty
                level[n] = levels[month, row]
                while suspects[suspect] <= c:
                    cost[n] = suspect_penalty
                    suspect += 1
                n += 1
        if n < 2 * SHORTEST:
            continue
        for k in range(n):
            value = _despiked(level, k, n, SPIKE_SIGMAS * spread[p] / np.sqrt(weight[k]))
            w = weight[k] / long_run_variance[p]
            sums[k + 1], weights[k + 1] = sums[k] + w * value, weights[k] + w

        stop, j = n, _best_partition(sums, weights, cost, n, penalty, tried, back, work)
        while j > 0:
            place = _best_cut(sums, weights, cost, tried[back[j]], tried[j], stop)
            if place > 0:
                cuts[found], stop = at[place], place
                found += 1
            j = back[j]
    return found


@vector_kernel
def _best_partition(
    sums: Floats,
    weights: Floats,
    cost: Floats,
    n: int,
    penalty: float,
    tried: Integers,
    back: Integers,
    work: Floats,
) -> int:
    """Dynamic programming over a grid of cuts and the suspects, given cumulative sums.

    Returns the last cut's position in `tried`. `back` leads from each cut to the one before.
    """
    tried_sums, tried_weights, best, totals = work[0], work[1], work[2], work[3]
    count = earlier = origin = 0
    for k in range(n + 1):
        inside = SHORTEST <= k <= n - SHORTEST and (k % SHORTEST == 0 or cost[k] < penalty)
        if not (inside or k == 0 or k == n):
            continue
        tried[count], tried_sums[count], tried_weights[count] = k, sums[k], weights[k]
        while earlier < count and tried[earlier] <= k - SHORTEST:
            earlier += 1
        for j in range(earlier):
            totals[j] = best[j] - (sums[k] - tried_sums[j]) ** 2 / (weights[k] - tried_weights[j])
        least, origin = np.inf if k else 0.0, 0
        for j in range(earlier):
            if totals[j] < least:
                least, origin = totals[j], j
        best[count], back[count] = least + (cost[k] if inside else 0.0), origin
        count += 1
    return origin


@vector_kernel
def _best_cut(sums: Floats, weights: Floats, cost: Floats, start: int, near: int, stop: int) -> int:
    """The best month about `near` to cut the values `start:stop`, or 0 if none is worth it."""
    most, place = 0.0, 0
    for k in range(
        max(near - SHORTEST, start + SHORTEST), min(near + SHORTEST, stop - SHORTEST) + 1
    ):
        before, after = weights[k] - weights[start], weights[stop] - weights[k]
        step = (sums[stop] - sums[k]) / after - (sums[k] - sums[start]) / before
        gain = step * step * before * after / (before + after) - cost[k]
        if gain > most:
            most, place = gain, k
    return place


@inlined
def _despiked(level: Floats, k: int, n: int, limit: float) -> float:
    """Replace a spike by the running median, which a step passes through unharmed."""
    j = min(max(k, 2), n - 3)
    local = _median(level[j - 2], level[j - 1], level[j], level[j + 1], level[j + 2])
    return local if abs(level[k] - local) > limit else level[k]


@inlined
def _median(a: float, b: float, c: float, d: float, e: float) -> float:
    low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
    return max(min(low, high), min(max(low, high), e))
