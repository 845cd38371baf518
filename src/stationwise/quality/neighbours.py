"""What a station's neighbours say of each of its days."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.model.arrays import Floats
from stationwise.quality import _regressions
from stationwise.quality._regressions import MISSING, STEP, YEAR, Packed
from stationwise.quality.record import Daily, Record

FARTHEST_KM, WANTED = 300.0, 8
"""Each year of a station is compared with its nearest few that have that year."""
_CANDIDATES = 100
# In C, and in roots of mm: the difference at which a day is left out of a fit, and at which a
# neighbour's estimate has lost half its weight.
_GROSS, _DISSENT = 15.0, 2.0


class Departures(NamedTuple):
    """What a station offers its neighbours: anomalies of temperature, or the roots of rain."""

    first: int
    packed: Packed

    @classmethod
    def of(cls, first: int, departures: Daily) -> Self:
        """Pack them into two bytes a day."""
        steps = np.rint(departures / STEP).clip(MISSING + 1, -MISSING - 1)
        return cls(first, np.where(np.isnan(steps), MISSING, steps).astype(np.int16))

    @property
    def years(self) -> list[int]:
        """The years of 365 days, counted from 1970, that have values for a month or more."""
        earliest = self.first // YEAR
        starts = np.arange(earliest * YEAR - self.first, len(self.packed), YEAR).clip(0)
        sizes = np.add.reduceat(self.packed != MISSING, starts, dtype=np.int16)
        return list((earliest + np.flatnonzero(sizes >= 28)).tolist())

    def copy_to(self, row: Packed, first: int) -> None:
        """Write them into a `row` of days that begins on the `first`, counted from 1970."""
        start = max(first, self.first)
        packed = self.packed[start - self.first : max(first + len(row) - self.first, 0)]
        row[start - first : start - first + len(packed)] = packed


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
        packed = np.full((len(others), len(own) + 2), MISSING, np.int16)
        for other, row in zip(others, packed, strict=True):
            other.copy_to(row, record.first - 1)
        found = cls(*_regressions.consensus(own, packed, _GROSS, _DISSENT))
        return found if (found.count > 0).any() else None
