"""What is usual at a station at each time of year, found so that errors do not sway it."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from stationwise.model.arrays import Bytes, Floats, Integers
from stationwise.quality import _climate, _scans
from stationwise.quality._climate import SEASONS
from stationwise.quality.record import Daily, Record

_DAYS_OF_YEAR, _HARMONICS = 365.2425, 3
# After so many days the calendar repeats.
_FOUR_CENTURIES = 146_097


@dataclass(frozen=True, eq=False)
class Expectation:
    """What each day's value should be, and the standard deviation about that."""

    mean: Daily
    scale: Daily

    def scores(self, values: Daily, days: Integers | slice = slice(None)) -> Daily:
        """By how many standard deviations the values of some days, or all, exceed the mean."""
        return (values - self.mean[days]) / self.scale[days]


@dataclass(frozen=True, eq=False)
class Climate:
    """A station's seasonal cycle, and the spread of its anomalies in each half of a month."""

    expectation: Expectation
    """The normal, with one scale for both sides."""
    season: Bytes
    spreads: Floats
    """Five rows by season. Two are standard deviations, below and above, since foehn and cold
    waves skew them. Two are the anomalies beyond which the distribution has its first gap. The
    last is how many times further a value must lie, since few years show little of a season."""

    @classmethod
    def of(cls, record: Record) -> Self | None:
        """The climate of a record of temperature, if it is long enough to have one."""
        place, season = _calendar(record)
        harmonics = _harmonics(SEASONS, SEASONS), _harmonics(366, _DAYS_OF_YEAR)
        normal, scale, spreads = _climate.climate(record.values, place, season, *harmonics)
        return cls(Expectation(normal, scale), season, spreads) if len(normal) else None

    @property
    def normal(self) -> Daily:
        """Each day's."""
        return self.expectation.mean

    def rarity(self, values: Daily, days: Integers) -> tuple[Floats, Floats]:
        """How far values lie from the normal, in scales, and beyond all usual ones, in C.

        The second is reduced where the record is short.
        """
        anomalies = values - self.normal[days]
        scales, beyond = _scans.rarity(anomalies, self.season[days], self.spreads)
        return scales, beyond


def seasons(record: Record) -> Bytes:
    """The half of a month in which each day lies."""
    return _calendar(record)[1]


def _calendar(record: Record) -> tuple[np.ndarray, Bytes]:
    """Each day's place in the year, and its season."""
    start = record.first % _FOUR_CENTURIES
    stop = start + len(record.values)
    place, season = _cycles(stop // _FOUR_CENTURIES + 1)
    return place[start:stop], season[start:stop]


@cache
def _cycles(count: int) -> tuple[np.ndarray, Bytes]:
    place = np.arange(_FOUR_CENTURIES) % _DAYS_OF_YEAR
    season = place * SEASONS / _DAYS_OF_YEAR
    return np.tile(place.astype(np.uint16), count), np.tile(season.astype(np.uint8), count)


@cache
def _harmonics(points: int, length: float) -> Floats:
    angle = 2 * np.pi * np.outer(np.arange(1, _HARMONICS + 1), (np.arange(points) + 0.5) / length)
    return np.vstack([np.ones(points), np.cos(angle), np.sin(angle)])
