"""The months of each year that an analysis takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stationwise.analysis import calendar
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.month_names import Months, named_months
from stationwise.model.series import Series

# A season needs this share of the days that it usually has, so two months of three are too few.
WELL_COVERED = 0.75


@dataclass(frozen=True)
class Season:
    """Some months of each year from `start` to `end`. A season has the year in which it begins."""

    months: tuple[int, ...]
    start: int | None = None
    end: int | None = None

    @classmethod
    def of(
        cls,
        months: Months,
        start: int | None = None,
        end: int | None = None,
    ) -> Self:
        """From months as `named_months` reads them."""
        chosen = tuple(named_months(months))
        for name, year in (("start", start), ("end", end)):
            if year is not None and not isinstance(year, int | np.integer):
                raise StationwiseError(f"`--{name}` takes a year, such as 1961, but got {year!r}.")
        if start is not None and end is not None and start > end:
            raise StationwiseError(f"`--start {start}` is after `--end {end}`.")
        return cls(chosen, start, end)

    @property
    def first_month(self) -> int:
        """The month that starts the season: the one after the longest run of months left out."""
        return max(self.months, key=lambda month: min((month - m - 1) % 12 for m in self.months))

    def holds(self, months: Integers) -> Mask:
        """Marks the month numbers that fall in the season, in any year."""
        return np.isin(months % 12 + 1, self.months)

    def select(self, series: Series, log: ReadLog) -> tuple[Integers, Floats]:
        """The positions of the values in well-covered seasons, and the year of each."""
        days = calendar.day_of(series.time)
        months = calendar.month_of(days)
        years = calendar.year_of(months, self.first_month)
        wanted = self.holds(months)
        if self.start is not None:
            wanted &= years >= self.start
        if self.end is not None:
            wanted &= years <= self.end
        chosen = np.flatnonzero(wanted)
        daily = chosen[calendar.run_starts(days[chosen])]
        patchy = _patchy_years(years[daily], months[daily] % 12)
        kept = chosen[~np.isin(years[chosen], patchy)]
        examples = (f"{series.station} {series.element} {year}" for year in patchy)
        log.leave_out("values in seasons with too many gaps", len(chosen) - len(kept), *examples)
        return kept, years[kept].astype(float)


def _patchy_years(years: Integers, months: Integers) -> Integers:
    """Years that lack many of the usual days. One with only its winter would seem a cold year."""
    distinct, year = np.unique(years, return_inverse=True)
    if not len(distinct):
        return distinct
    present = np.bincount(12 * year + months, minlength=12 * len(distinct)).reshape(-1, 12)
    usual = np.median(present, axis=0)
    return distinct.compress(np.minimum(present, usual).sum(axis=1) < WELL_COVERED * usual.sum())
