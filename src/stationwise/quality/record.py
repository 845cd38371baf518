"""A daily series laid out on the calendar, and the flags that the checks put on it."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stationwise.model.arrays import Integers, Mask
from stationwise.model.series import Series
from stationwise.model.units import UNITS, Unit

Daily = NDArray[np.float32]
"""A number for each day of a record, and NaN where there is none."""

RAIN = "PRCP"
UNIT_OF = dict.fromkeys(("TMAX", "TMIN", "TAVG", "TOBS"), UNITS["C"]) | {RAIN: UNITS["mm"]}
"""The elements that are checked, and the unit in which the checks work."""
_SECONDS_PER_DAY = 86_400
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
    day: Integers
    """The day of each of the series' values, counted from `first`."""
    archived: Daily
    values: Daily
    """The same, less those that are wrong."""
    flags: list[Flags] = field(default_factory=list)

    @classmethod
    def of(cls, series: Series, first: int, last: int) -> Self:
        """Lay out a series that `is_checked` on the days from `first` to `last`."""
        day, grid = days_of(series) - first, series.grid
        factor, shift = grid.unit.conversion(UNIT_OF[series.element])
        archived = np.full(last - first + 1, np.nan, np.float32)
        archived[day] = series.counts * float(grid.step * factor) + float(
            grid.origin * factor + shift
        )
        return cls(series, first, day, archived, archived.copy())

    @property
    def unit(self) -> Unit:
        """That of `values`."""
        return UNIT_OF[self.series.element]

    @cached_property
    def step(self) -> float:
        """That of the archive's grid, in `unit`."""
        return float(self.series.grid.step * self.series.grid.unit.scale)

    @property
    def is_rain(self) -> bool:
        """Whether it holds rain, and not temperature."""
        return self.series.element == RAIN

    @property
    def wrong(self) -> Mask:
        """Marks the wrong ones among the series' values."""
        return np.asarray(np.isnan(self.values)[self.day])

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
        if (held := ~np.isnan(self.values[days])).any():
            is_wrong, true, *told = (
                np.broadcast_to(one, days.shape)[held] for one in (wrong, likely, *details)
            )
            self.flags.append(Flags(days[held], check, is_wrong, true, evidence, tuple(told)))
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


def days_of(series: Series) -> Integers:
    """The day of each value, counted from 1970."""
    return series.time.view(np.int64) // _SECONDS_PER_DAY


def is_checked(series: Series) -> bool:
    """Whether a series holds daily temperature or rain at the surface."""
    unit = UNIT_OF.get(series.element)
    if unit is None or unit.dimension != series.grid.unit.dimension:
        return False
    if not (series.dated and series.level is None and len(series)):
        return False
    steps = np.diff(days_of(series))
    doubled, consecutive = (int(np.count_nonzero(steps == days)) for days in (0, 1))
    return doubled <= _MOST_DOUBLED * len(steps) and consecutive >= _FEWEST_CONSECUTIVE * len(steps)


def lagged(values: Daily, days: int) -> Daily:
    """For each day, the value so many days earlier."""
    moved = np.full_like(values, np.nan)
    if days >= 0:
        moved[days:] = values[: max(len(values) - days, 0)]
    else:
        moved[:days] = values[-days:]
    return moved
