"""A daily series laid out on the calendar, and the flags that the checks put on it."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stationwise.model.arrays import Integers, Mask
from stationwise.model.grid import Grid
from stationwise.model.series import Series
from stationwise.model.units import UNITS, Unit
from stationwise.quality import _scans
from stationwise.quality._scans import SECONDS_PER_DAY

Daily = _scans.Daily

RAIN = "PRCP"
UNIT_OF = dict.fromkeys(("TMAX", "TMIN", "TAVG", "TOBS"), UNITS["C"]) | {RAIN: UNITS["mm"]}
"""The elements that are checked, and the unit in which the checks work."""
# A daily series may have a few days with two values, where its hour of observation changed.
# Some volunteers report rain only when it falls.
_MOST_DOUBLED, _FEWEST_CONSECUTIVE = 0.01, 0.1


class Check(StrEnum):
    """The kinds of error."""

    impossible = "impossible"
    unit = "wrong unit"
    decimal = "decimal slip"
    sign = "wrong sign"
    swapped = "swapped"
    inconsistent = "inconsistent"
    repeated = "repeated"
    stuck = "stuck"
    zero = "missing as zero"
    shifted = "shifted"
    accumulated = "accumulated"
    climate = "climate outlier"
    spike = "spike"
    neighbours = "neighbour outlier"


class Flags(NamedTuple):
    """What one check says of some days. The sentences are written only if someone reads them."""

    days: Integers
    check: Check
    wrong: Mask
    likely: Daily
    evidence: str
    """With a `{}` for each detail: `{:v}` for a value, `{:d}` for a day, or else a whole number."""
    details: tuple[NDArray[Any], ...]


@dataclass(eq=False)
class Record:
    """One series by day, in C or mm."""

    series: Series
    first: int
    """The first day, counted from 1970. A station's temperatures share their days."""
    archived: Daily
    values: Daily
    """The same, less those that are wrong. Until one is, the two are one array."""
    flags: list[Flags] = field(default_factory=list)

    @classmethod
    def of(cls, series: Series, first: int, last: int) -> Self:
        """Lay out a series that `is_checked` on the days from `first` to `last`."""
        factor, shift = _conversion(series.grid, series.element)
        seconds, days = series.time.view(np.int64), last - first + 1
        archived = _scans.by_day(seconds, series.counts, factor, shift, first, days)
        return cls(series, first, archived, archived)

    @cached_property
    def day(self) -> Integers:
        """The day of each of the series' values, counted from `first`."""
        return days_of(self.series) - self.first

    @property
    def unit(self) -> Unit:
        """That of `values`."""
        return UNIT_OF[self.series.element]

    @property
    def step(self) -> float:
        """That of the archive's grid, in `unit`."""
        return _conversion(self.series.grid, self.series.element)[0]

    @property
    def is_rain(self) -> bool:
        """Whether it holds rain, and not temperature."""
        return self.series.element == RAIN

    @property
    def untouched(self) -> bool:
        """Whether no value has been called wrong."""
        return self.values is self.archived

    @property
    def wrong(self) -> Mask:
        """Marks the wrong ones among the series' values."""
        return np.asarray(np.isnan(self.values)[self.day])

    @property
    def wrong_share(self) -> float:
        """The share of the series' values that are wrong."""
        return sum(int(np.count_nonzero(one.wrong)) for one in self.flags) / len(self.series)

    def flag(
        self,
        days: Integers,
        check: Check,
        evidence: str,
        *details: ArrayLike,
        wrong: ArrayLike = False,
        likely: ArrayLike = np.nan,
    ) -> None:
        """Flag those of `days` that are not yet wrong. Later checks do not see a wrong value."""
        if not len(days) or not (held := ~np.isnan(self.values[days])).any():
            return
        is_wrong, true, *told = (
            np.full(days.shape, one)[held] for one in (wrong, likely, *details)
        )
        self.flags.append(Flags(days[held], check, is_wrong, true, evidence, tuple(told)))
        if is_wrong.any():
            if self.untouched:
                self.values = self.archived.copy()
            self.values[days[held][is_wrong]] = np.nan

    def reprieve(self, days: Mask) -> None:
        """Make the wrong values on some days merely suspect."""
        self.flags = [one._replace(wrong=one.wrong & ~days[one.days]) for one in self.flags]
        self.values[days] = self.archived[days]

    def flagged(self, *checks: Check) -> Mask:
        """Marks the days that any of `checks` has flagged."""
        marked = np.zeros(len(self.values), np.bool_)
        for one in self.flags:
            if one.check in checks:
                marked[one.days] = True
        return marked


@lru_cache(maxsize=64)
def _conversion(grid: Grid, element: str) -> tuple[float, float]:
    """The factor and shift that turn counts into C or mm."""
    factor, shift = grid.unit.conversion(UNIT_OF[element])
    return float(grid.step * factor), float(grid.origin * factor + shift)


def span_of(series: Series) -> tuple[int, int]:
    """The first and the last day, counted from 1970."""
    seconds = series.time.view(np.int64)
    return seconds.item(0) // SECONDS_PER_DAY, seconds.item(-1) // SECONDS_PER_DAY


def days_of(series: Series) -> Integers:
    """The day of each value, counted from 1970."""
    return series.time.view(np.int64) // SECONDS_PER_DAY


def is_checked(series: Series) -> bool:
    """Whether a series holds daily temperature or rain at the surface."""
    unit = UNIT_OF.get(series.element)
    if unit is None or unit.dimension != series.grid.unit.dimension:
        return False
    if not (series.dated and series.level is None and len(series)):
        return False
    doubled, consecutive = _scans.steps_of_days(series.time.view(np.int64))
    steps = len(series) - 1
    return doubled <= _MOST_DOUBLED * steps and consecutive >= _FEWEST_CONSECUTIVE * steps


def lagged(values: Daily, days: int) -> Daily:
    """For each day, the value so many days earlier."""
    moved = np.full_like(values, np.nan)
    if days >= 0:
        moved[days:] = values[: max(len(values) - days, 0)]
    else:
        moved[:days] = values[-days:]
    return moved
