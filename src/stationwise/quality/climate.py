"""What is usual at a station at each time of year, found so that errors do not sway it."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from stationwise.model.arrays import Bytes, Floats, Integers
from stationwise.quality import _kernels
from stationwise.quality.record import Daily, Record

FEWEST_VALUES = 25
"""Fewer show no climate, and get only the checks that need none."""
LEAST_SCALE = 0.8
"""In C. However little a tropical station varies, a shower can cool it by several degrees."""
SEASONS = 24
_DAYS_OF_YEAR, _HARMONICS = 365.2425, 3
_SHARES = np.array([0.1, 0.5, 0.9])
_DECILE = 1.2816
_FEW = 50


@dataclass(frozen=True, eq=False)
class Expectation:
    """What each day's value should be, and the standard deviation about that."""

    mean: Daily
    scale: Daily

    def scores(self, values: Daily) -> Daily:
        """By how many standard deviations each day's value exceeds what is expected."""
        return (values - self.mean) / self.scale


@dataclass(frozen=True, eq=False)
class Climate:
    """A station's seasonal cycle, and the spread of its anomalies in each half of a month."""

    normal: Daily
    season: Bytes
    below: Floats
    above: Floats
    """Standard deviations by season, for each side, since foehn and cold waves skew them."""
    lowest: Floats
    highest: Floats
    """The anomalies by season beyond which the distribution has its first gap."""
    caution: Floats
    """How many times further a value must lie, since few years show little of a season."""

    @classmethod
    def of(cls, record: Record) -> Self | None:
        """The climate of a record of temperature, if it is long enough to have one."""
        values, season = record.values, seasons(record)
        counts = _kernels.histograms(values, season, SEASONS, -15)
        if counts.sum() < FEWEST_VALUES:
            return None
        medians = _kernels.quantiles(counts, _SHARES)[1] - 15
        cycle = _smooth_cycle(medians, counts.sum(axis=1))
        normal = cycle.take(_calendar(record)[0])
        pooled = pooled_histograms(values - normal, season)
        low, middle, high = _kernels.quantiles(pooled, _SHARES)
        below, above = (middle - low) / _DECILE, (high - middle) / _DECILE
        # A long spell of errors would widen one side far beyond any real skew.
        below, above = (
            np.clip(np.minimum(side, 2.5 * other), LEAST_SCALE, None)
            for side, other in ((below, above), (above, below))
        )
        lowest = _kernels.reaches(pooled, middle, np.maximum(0.75 * below, 2), -1)
        highest = _kernels.reaches(pooled, middle, np.maximum(0.75 * above, 2), 1)
        return cls(normal, season, below, above, lowest, highest, 1 + _FEW / pooled.sum(axis=1))

    @cached_property
    def expectation(self) -> Expectation:
        """The normal, with one scale for both sides."""
        scale = ((self.below + self.above) / 2).astype(np.float32)
        return Expectation(self.normal, scale.take(self.season))

    def rarity(self, values: Daily, days: Integers) -> tuple[Floats, Floats]:
        """How far values lie from the normal, in scales, and beyond all usual ones, in C.

        The second is reduced by the season's `caution`.
        """
        anomaly, season = values - self.normal[days], self.season[days]
        scores = np.maximum(anomaly / self.above[season], -anomaly / self.below[season])
        beyond = np.maximum(anomaly - self.highest[season], self.lowest[season] - anomaly)
        return scores, beyond / self.caution[season]


def seasons(record: Record) -> Bytes:
    """The half of a month in which each day lies."""
    return _calendar(record)[1]


def pooled_histograms(anomalies: Daily, season: Bytes) -> np.ndarray:
    """For each season, a histogram of the ten weeks around it; of all days, if those are few."""
    counts = _kernels.histograms(anomalies, season, SEASONS, 0)
    around = np.concatenate([counts[-2:], counts, counts[:2]])
    pooled: np.ndarray = sum((around[i : i + SEASONS] for i in range(1, 5)), around[:SEASONS])
    pooled[pooled.sum(axis=1) < FEWEST_VALUES] = counts.sum(axis=0)
    return pooled


def _calendar(record: Record) -> tuple[np.ndarray, Bytes]:
    """Each day's place in the year, and its season."""
    place, season = _four_centuries()
    days = slice(start := record.first % len(place), start + len(record.values))
    if days.stop <= len(place):
        return place[days], season[days]
    wrapped = np.arange(days.start, days.stop) % len(place)
    return place[wrapped], season[wrapped]


@cache
def _four_centuries() -> tuple[np.ndarray, Bytes]:
    """After 146,097 days the calendar repeats."""
    place = np.arange(146_097) % _DAYS_OF_YEAR
    return place.astype(np.intp), (place * SEASONS / _DAYS_OF_YEAR).astype(np.uint8)


@cache
def _harmonics(points: int, length: float) -> Floats:
    angle = 2 * np.pi * np.outer((np.arange(points) + 0.5) / length, np.arange(1, _HARMONICS + 1))
    return np.column_stack([np.ones(points), np.cos(angle), np.sin(angle)])


def _smooth_cycle(medians: Floats, sizes: Integers) -> Daily:
    """Fit harmonics to the seasons' medians, with little weight for any that stands apart."""
    design, target = _harmonics(SEASONS, SEASONS), np.nan_to_num(medians)
    # The higher harmonics are held back until there are years enough to tell them from weather.
    ridge = np.diag([0.0, *([0.5, 60.0, 400.0] * 2)])
    weights = sizes.astype(float)
    for _ in range(4):
        weighted = design.T * weights
        coefficients = np.linalg.solve(weighted @ design + ridge, weighted @ target)
        weights = sizes / (1 + ((target - design @ coefficients) / 4) ** 2)
    return np.asarray(_harmonics(366, _DAYS_OF_YEAR) @ coefficients, np.float32)
