"""The probability of each candidate step in one record, summed over every set of the others.

The values from one candidate to the next form a *block*. A block's mean is the station's level plus
noise, and the level changes by steps and by slow variation.
"""

from typing import Any, NamedTuple

import numpy as np

from stationwise._runtime import inlined, vector_kernel
from stationwise.model.arrays import Floats, Integers, Singles

LARGE_SHARE, LARGE_VARIANCE = 0.1, 10.0
"""Sizes have heavy tails: this share of the steps has so many times the others' variance."""
UNKNOWN = np.float32(1e3)
"""Square degrees: the variance of a level before any value is seen."""
ZERO, ONE, TAIL, LEAST = np.float32(0), np.float32(1), np.float32(1 / 31), np.float32(1e-18)
"""Single precision keeps the filter's loops vectorised. TAIL gives Student's t 31 degrees of
freedom, and LEAST keeps weights clear of the slow numbers near underflow."""
FARTHEST = np.float32(10)
"""Misses beyond about 18 standard deviations count alike, so that no weight underflows."""
LANES = 8
"""Loops run on to a multiple of this, because a scalar remainder would cost more than the rest."""


class Blocks(NamedTuple):
    """Records from each candidate to the next."""

    mean: Singles
    information: Singles
    """The inverse variance of the mean."""
    noise: Singles
    """The variance of a whole year's mean."""
    chance: Singles
    """The prior probability of a step at the block's start."""
    size_variance: Singles
    """The prior variance of its size."""


@vector_kernel
def posterior(rows: Integers, blocks: Blocks, size_mean: float, slow_share: float) -> Floats:
    """(5, blocks): a step's probability, its size's mean and variance, and the levels beside it."""
    found = np.empty((5, rows[-1]))
    for i in range(len(rows) - 1):
        low, high = rows[i], rows[i + 1]
        record = _part(blocks, low, high)
        early = bank(record, size_mean, slow_share)
        late = bank(_backwards(record), -size_mean, slow_share)
        for k in range(high - low):
            turned = high - low - k if k else 0
            before, after = early[1, k], late[1, turned]
            error = early[2, k] + late[2, turned] + slow_share * record.noise[k] + 1e-12
            excess = after - before - size_mean
            expected = _size_prior(record.size_variance[k], excess, 1 / error)[0]
            kept = expected / (expected + error)
            found[0, low + k] = (early[0, k] + late[0, turned]) / 2 if k else 0
            found[1, low + k], found[2, low + k] = size_mean + kept * excess, kept * error
            found[3, low + k], found[4, low + k] = before, after
    return found


@vector_kernel
def log_evidence(rows: Integers, blocks: Blocks, slow_share: float) -> float:
    """The log likelihood of all the records, up to a constant."""
    total = 0.0
    for i in range(len(rows) - 1):
        total += np.log(bank(_part(blocks, rows[i], rows[i + 1]), 0.0, slow_share)[3]).sum()
    return total


@vector_kernel
def bank(record: Blocks, size_mean: float, slow_share: float) -> Floats:
    """(4, blocks): a step's probability, the earlier level's mean and variance, and the evidence.

    One Kalman filter runs for each date that the last step might have. A new step starts from their
    weighted mean. Going back through those weights then sums over all the sets of dates.
    """
    blocks = len(record.mean)
    found, weights = np.zeros((4, blocks + 1)), np.empty((blocks, blocks + LANES), np.float32)
    weight, level, variance = (
        np.zeros(blocks + LANES, np.float32),
        np.zeros(blocks + LANES, np.float32),
        np.zeros(blocks + LANES, np.float32),
    )
    rescale = ONE
    for t in range(blocks):
        mean, precision = record.mean[t], record.information[t]
        added = np.float32(slow_share * record.noise[t])
        new_level, new_variance, new_weight = 0.0, float(UNKNOWN + added), 1.0
        if t:
            new_level, known = found[1, t] + size_mean, found[2, t] + added
            doubt = 1 / (1 + known * precision)
            size, likelihood = _size_prior(
                record.size_variance[t], mean - new_level, doubt * precision
            )
            new_variance = known + size
            new_weight = max(record.chance[t] * np.sqrt(doubt) * likelihood, float(LEAST) ** 2)

        # The moments are taken about the block's mean, which the levels are near.
        stays, total, first, second, spreads = ONE - record.chance[t], ZERO, ZERO, ZERO, ZERO
        for last in range(_padded(t)):
            spread, miss = variance[last] + added, mean - level[last]
            kept = ONE / (ONE + spread * precision)
            earlier = max(rescale * weight[last], LEAST) if weight[last] > 0 else ZERO
            chance = stays * earlier * _density(miss, precision, kept)
            weight[last] = weights[t, last] = chance
            level[last], variance[last] = mean - kept * miss, kept * spread
            total += chance
            first += chance * kept * miss
            second += chance * (kept * miss) ** 2
            spreads += chance * kept * spread
        left = 1 / (1 + new_variance * precision)
        apart = left * (mean - new_level)
        weight[t] = weights[t, t] = new_weight
        level[t], variance[t] = mean - apart, left * new_variance

        evidence = found[3, t] = total + new_weight
        rescale, below = np.float32(1 / evidence), (first + new_weight * apart) / evidence
        among = max((second + new_weight * apart**2) / evidence - below**2, 0)
        found[1, t + 1] = mean - below
        found[2, t + 1] = among + (spreads + new_weight * left * new_variance) / evidence
    found[0, blocks] = 1
    for t in range(blocks - 1, -1, -1):
        ends = found[0, t + 1] / found[3, t]
        for last in range(t + 1):
            found[0, last] += ends * weights[t, last]
    return found[:, :blocks]


@inlined
def _padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@inlined
def _part(blocks: Blocks, low: int, high: int) -> Blocks:
    mean, information, noise, chance, size = blocks
    own = slice(low, high)
    return Blocks(mean[own], information[own], noise[own], chance[own], size[own])


@inlined
def _backwards(record: Blocks) -> Blocks:
    """A step at a block's start is, seen backwards, at the start of the block before it."""
    mean, information, noise, chance, size = record
    turned = np.roll(np.arange(len(mean) - 1, -1, -1), 1)
    return Blocks(
        mean[::-1].copy(), information[::-1].copy(), noise[turned], chance[turned], size[turned]
    )


@inlined
def _density(miss: Any, precision: Any, kept: Any) -> Any:
    """The likelihood of a mean that misses by `miss`, if noise is `kept` of the miss's variance."""
    return np.sqrt(kept) / (ONE + min(TAIL * miss * miss * precision * kept, FARTHEST)) ** 16


@inlined
def _size_prior(size_variance: float, seen: float, precision: float) -> tuple[float, float]:
    """The variance that suits a step which is `seen` with some precision, and its likelihood."""
    usual = size_variance / (1 + LARGE_SHARE * (LARGE_VARIANCE - 1))
    small = (1 - LARGE_SHARE) * _density(seen, precision, 1 / (1 + usual * precision))
    large = LARGE_SHARE * _density(seen, precision, 1 / (1 + LARGE_VARIANCE * usual * precision))
    variance = usual * (small + LARGE_VARIANCE * large) / (small + large)
    # A blunder such as a wrong unit lies beyond even the large steps.
    return max(variance, (seen * seen - 9 / max(precision, 1e-30)) / 9), small + large
