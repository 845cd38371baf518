"""The posterior distribution of the true values: for each, a mixture of uniform intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stationwise._runtime import kernel
from stationwise.model.arrays import Floats, Integers, Mask, Singles
from stationwise.model.errors import StationwiseError
from stationwise.precision.preimage import Preimages

DIGITS = 10
# How far, in steps, a preferred digit can draw a reading.
OFFSETS = np.arange(-(DIGITS // 2), DIGITS // 2 + 1)
# Observers round to near digits, so the odds of a move fall by this factor with each step.
DISTANCE_DECAY = 0.2
# Sinkhorn's balancing of ten digits needs no test of convergence with so many rounds.
BALANCING_ROUNDS = 40
_SOURCE = (np.arange(DIGITS)[:, None] + OFFSETS) % DIGITS
_ODDS = DISTANCE_DECAY ** abs(OFFSETS)
_AFFINITY = np.array([np.bincount(source, _ODDS) for source in _SOURCE])
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Posterior:
    """Distributions of true values, in the archive's unit.

    Values that look alike share one row of `lower`, `upper` and `weight`. A row's columns are the
    intervals of its mixture, and its weights sum to one. An interval of no width is a point.
    """

    index: Integers
    """The row of each value."""
    lower: Floats
    upper: Floats
    weight: Floats
    period: float | None = None
    """For directions: draws wrap around here."""
    slope: Floats | None = None
    """For each value, the slope of its log density within an interval, if that is not flat."""

    def shifted(self, shift: Singles) -> Self:
        """Each value's distribution, moved by its own amount."""
        lower, upper = (ends[self.index] + shift[:, None] for ends in (self.lower, self.upper))
        index, weight = np.arange(len(shift)), self.weight[self.index]
        return replace(self, index=index, lower=lower, upper=upper, weight=weight)

    def mean(self) -> Floats:
        """The expected true value."""
        means: Floats = (self.weight * (self.lower + self.upper)).sum(axis=1) / 2
        return means[self.index]

    def chance_below(self, threshold: float, *, inclusive: bool = False) -> Floats:
        """The chance that each true value is below `threshold`, or with `inclusive` at most it."""
        width = self.upper - self.lower
        point = self.lower <= threshold if inclusive else self.lower < threshold
        share = np.divide(threshold - self.lower, width, out=point.astype(float), where=width > 0)
        share = share.clip(0, 1)
        chance: Floats = (self.weight * share).sum(axis=1)[self.index]
        if self.slope is not None:
            cut = self.weight * share * (1 - share)
            tilt = self.slope * (cut * width).sum(axis=1)[self.index] / 2
            most = cut.sum(axis=1)[self.index]
            chance -= tilt.clip(-most, most)
        return chance

    def quantile(self, level: ArrayLike) -> Floats:
        """Map levels in [0, 1), the last axis running over the values, through each mixture.

        The intervals are taken in their stored order, so uniform levels give fair draws.
        """
        values = np.array(level, dtype=float, order="C")
        if values.shape[-1:] != self.index.shape:
            raise StationwiseError(
                f"Got levels of shape {values.shape} for {len(self.index)} values."
            )
        if values.size:
            by_draw = values.reshape(-1, len(self.index))
            slope = np.zeros(len(self.index)) if self.slope is None else self.slope
            _place_levels(self.index, self.lower, self.upper, self.weight, slope, by_draw)
        return values % self.period if self.period else values

    def draw(self, rng: np.random.Generator, draws: int = 1) -> Floats:
        """Independent draws of the true values: an array of draws by values."""
        return self.quantile(rng.random((draws, len(self.index))))


@kernel
def _place_levels(
    index: Integers, lower: Floats, upper: Floats, weight: Floats, slope: Floats, levels: Floats
) -> None:
    """Replace each level (draws by values) by its point in the value's mixture."""
    last = weight.shape[1] - 1
    for draw in range(levels.shape[0]):
        for i in range(len(index)):
            row, column, level = index[i], 0, levels[draw, i]
            while level >= weight[row, column] and column < last and weight[row, column + 1] > 0:
                level -= weight[row, column]
                column += 1
            share = min(1.0, level / weight[row, column])
            width = upper[row, column] - lower[row, column]
            # This moves the mean by slope * width**2 / 12, as far as the order of levels allows.
            share += min(max(slope[i] * width / 2, -1.0), 1.0) * share * (1 - share)
            levels[draw, i] = lower[row, column] + share * width


def share_moved(preference: Sequence[float]) -> float:
    """The share of readings that a digit preference moves to another digit."""
    mean = sum(preference) / DIGITS
    return sum(weight - mean for weight in preference if weight > mean) / mean / DIGITS


@lru_cache(maxsize=256)
def origins(preference: tuple[float, ...]) -> Floats:
    """For each written digit (rows), the chance that the true digit was each of `OFFSETS` away.

    Digits written too seldom hand their deficit to those written too often, nearest first, in
    the amounts that make the true digits uniform again (Sinkhorn balancing).
    """
    written = np.asarray(preference) / np.mean(preference)
    surplus, deficit = np.maximum(written - 1, 0), np.maximum(1 - written, 0)
    taking = surplus
    for _ in range(BALANCING_ROUNDS):
        giving = deficit / (_AFFINITY @ taking + _TINY)
        taking = surplus / (_AFFINITY @ giving + _TINY)
    moved = taking[:, None] * giving[_SOURCE] * _ODDS
    moved[:, OFFSETS == 0] = np.minimum(written, 1)[:, None]
    return np.asarray(moved / moved.sum(axis=1, keepdims=True))


def mixture(
    table: Preimages,
    step: float,
    preference: tuple[float, ...],
    density: Callable[[Floats], Floats],
    as_written: Mask,
) -> Floats:
    """The lower ends, upper ends and weights of each row's intervals, under a digit preference.

    A count has at most two readings, `first` and `last`, wherever a preference is learned. Their
    origins are weighed by the `density` of true values. Rows marked `as_written` keep their
    preimage.
    """
    came_from, written = origins(preference), np.asarray(preference)
    reach = np.append(OFFSETS, OFFSETS[-1] + 1)
    weight = np.zeros((len(table.first), len(reach)))
    for place, reading in enumerate((table.first, table.first + 1)):
        digit = abs(reading) % DIGITS
        chance = came_from[digit] * (written[digit] * (reading <= table.last))[:, None]
        # Below zero the digits run backwards.
        chance = np.where(reading[:, None] < 0, chance[:, ::-1], chance)
        weight[:, place : place + len(OFFSETS)] += chance
    lower = table.lower[:, None] + step * reach
    weight *= density(lower + step / 2)
    weight[as_written] = reach == 0
    upper = np.where(as_written[:, None], table.upper[:, None], lower + step)
    return np.stack([lower, upper, weight / weight.sum(axis=1, keepdims=True)])
