"""Days, months and years of sorted times, and whether a month or a year is complete.

Months are numbered by `model.months.month_number`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stationwise.model.arrays import Integers, Mask, Times
from stationwise.model.months import UNIX_EPOCH

SECONDS_PER_DAY = 86_400
# A daily series may repeat a few dates by mistake. One that repeats more than this is sub-daily.
_DOUBLED_DAYS = 0.1

# WMO-No. 1203: a month has no mean with 11 days missing, or with 5 missing in a row.
WMO_MISSING_DAYS = 11
WMO_MISSING_IN_A_ROW = 5
# The rule of the ETCCDI indices: how many days may be missing in a year, and in any month of it.
MOST_MISSING_IN_YEAR, MOST_MISSING_IN_MONTH = 15, 3


def day_of(time: Times) -> Integers:
    """Days since 1970 of times in seconds."""
    return time.view(np.int64) // SECONDS_PER_DAY


def first_day(months: Integers) -> Integers:
    """The day on which each month starts."""
    return (months - UNIX_EPOCH).astype("datetime64[M]").astype("datetime64[D]").view(np.int64)


def month_of(days: Integers) -> Integers:
    """The month of each of the sorted days."""
    if not len(days):
        return days
    # Finding where each month starts is many times faster than converting every date.
    ends = days[[0, -1]].view("datetime64[D]").astype("datetime64[M]").view(np.int64)
    months = np.arange(ends[0], ends[1] + 1) + UNIX_EPOCH
    return np.repeat(months, np.diff(np.searchsorted(days, first_day(months)), append=len(days)))


def run_starts(keys: NDArray[np.integer]) -> Integers:
    """Where each run of equal keys starts."""
    return np.flatnonzero(np.concatenate([np.ones(min(len(keys), 1), bool), keys[1:] != keys[:-1]]))


@dataclass(frozen=True, eq=False)
class Months:
    """The months in which some days fall, and what each of them lacks."""

    month: Integers
    starts: Integers
    """The index of each month's first day among those given."""
    present: Integers
    missing: Integers
    longest_gap: Integers

    @classmethod
    def of(cls, days: Integers) -> Self:
        """Group strictly increasing days."""
        months = month_of(days)
        starts = run_starts(months)
        month, present = months[starts], np.diff(starts, append=len(days))
        begin, end = first_day(month), first_day(month + 1)
        gap_before = np.diff(days, prepend=0) - 1
        gap_before[starts] = days[starts] - begin
        gap_after = end - 1 - days[starts + present - 1]
        longest = np.maximum(np.maximum.reduceat(gap_before, starts), gap_after)
        return cls(month, starts, present, end - begin - present, longest)

    @property
    def meet_wmo_rule(self) -> Mask:
        """Which months have days enough for a mean."""
        return (self.missing < WMO_MISSING_DAYS) & (self.longest_gap < WMO_MISSING_IN_A_ROW)

    @property
    def meet_etccdi_rule(self) -> Mask:
        """Which months have days enough for an index."""
        return self.missing <= MOST_MISSING_IN_MONTH

    def complete_years(
        self,
        first_month: int,
        months_per_year: int = 12,
        most_in_month: int = MOST_MISSING_IN_MONTH,
    ) -> tuple[Integers, Mask]:
        """The years, or seasons of so many months, that have any days; and which are complete."""
        years = year_of(self.month, first_month)
        starts = run_starts(years)
        full_months = np.add.reduceat(self.missing <= most_in_month, starts, dtype=int)
        missing = np.add.reduceat(self.missing, starts)
        return years[starts], (full_months == months_per_year) & (missing <= MOST_MISSING_IN_YEAR)


def is_subdaily(days: Integers) -> bool:
    """Whether sorted days repeat so often that they are not a daily series with a few doubles."""
    return bool(np.count_nonzero(days[1:] == days[:-1]) > _DOUBLED_DAYS * len(days))


def year_of(months: Integers, first_month: int = 1) -> Integers:
    """Each month's year, for years that start in `first_month` and are named by their start."""
    return (months - (first_month - 1)) // 12
