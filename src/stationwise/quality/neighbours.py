"""What a station's neighbours say of each of its days."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.model.arrays import Floats
from stationwise.quality import _fits
from stationwise.quality.record import Daily, Record

FARTHEST_KM, WANTED = 300.0, 8
"""Each year of a station is compared with its nearest few that have that year."""
_CANDIDATES = 100
_STEP, _MISSING = 0.02, np.iinfo(np.int16).min
# In C, and in roots of mm: the difference at which a day is left out of a fit, and at which a
# neighbour's estimate has lost half its weight.
_GROSS, _DISSENT = 15.0, 2.0


class Departures(NamedTuple):
    """What a station offers its neighbours: anomalies of temperature, or the roots of rain."""

    first: int
    packed: NDArray[np.int16]

    @classmethod
    def of(cls, first: int, departures: Daily) -> Self:
        """Pack them into two bytes a day."""
        steps = np.rint(departures / _STEP).clip(_MISSING + 1, -_MISSING - 1)
        return cls(first, np.where(np.isnan(steps), _MISSING, steps).astype(np.int16))

    @property
    def years(self) -> list[int]:
        """The years of 365 days, counted from 1970, that have values for a month or more."""
        days = self.first + np.flatnonzero(self.packed != _MISSING)
        earliest = self.first // _fits.YEAR
        return list(
            (earliest + np.flatnonzero(np.bincount(days // _fits.YEAR - earliest) >= 28)).tolist()
        )

    def between(self, first: int, stop: int) -> Daily:
        """Those of some days, counted from 1970."""
        daily = np.full(stop - first, np.nan, np.float32)
        start = max(first, self.first)
        packed = self.packed[start - self.first : max(stop - self.first, 0)]
        held = daily[start - first : start - first + len(packed)]
        np.multiply(packed, np.float32(_STEP), out=held, where=packed != _MISSING)
        return daily


def choose(points: Floats, years: Sequence[Sequence[int]]) -> list[list[int]]:
    """For each station, at a unit vector, the nearest others that cover its years."""
    from scipy.spatial import KDTree

    reach = FARTHEST_KM / EARTH_RADIUS_KM
    _, nearest = KDTree(points).query(points, _CANDIDATES, distance_upper_bound=reach)
    chosen: list[list[int]] = []
    for station, candidates in enumerate(nearest):
        lacking = dict.fromkeys(years[station], WANTED)
        chosen.append([])
        for other in candidates[(candidates < len(points)) & (candidates != station)].tolist():
            if useful := lacking.keys() & years[other]:
                chosen[-1].append(other)
                lacking = {y: n - (y in useful) for y, n in lacking.items() if n > (y in useful)}
            if not lacking:
                break
    return chosen


@dataclass(frozen=True, eq=False)
class Consensus:
    """A station's departures as its neighbours estimate them, and NaN where none can."""

    mean: Daily
    scatter: Daily
    """Of the neighbours' estimates, which is large when a front lies between them."""
    count: Daily
    """The effective number of neighbours."""
    lowest: Daily
    highest: Daily
    """Of the neighbours' own departures on the day, the day before and the day after."""

    @classmethod
    def of(cls, record: Record, own: Daily, others: Sequence[Departures]) -> Self | None:
        """From the record's `own` departures and those of its neighbours, if any overlap."""
        estimates, weights = np.zeros((2, len(others), len(own)), np.float32)
        lowest, highest = np.full((2, len(own) + 2), np.nan, np.float32)
        for other, estimate, weight in zip(others, estimates, weights, strict=True):
            theirs = other.between(record.first - 1, record.first + len(own) + 1)
            _fits.estimate_from(own, theirs, _GROSS, estimate, weight)
            np.fmin(lowest, theirs, out=lowest)
            np.fmax(highest, theirs, out=highest)
        if not weights.any():
            return None
        mean, scatter, count = _fits.consensus(estimates, weights, _DISSENT)
        return cls(
            np.where(count > 0, mean, np.nan),
            scatter,
            count,
            np.fmin(np.fmin(lowest[:-2], lowest[1:-1]), lowest[2:]),
            np.fmax(np.fmax(highest[:-2], highest[1:-1]), highest[2:]),
        )
