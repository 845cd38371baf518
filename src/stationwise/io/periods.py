"""The calendar: dates from their parts, and the day or month to which a period's value belongs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stationwise.io.piece import FIRST_YEAR, LAST_YEAR, MONTHS, SECONDS
from stationwise.model.arrays import Floats, Integers, Mask, Times

DAYS = np.dtype("datetime64[D]")
SECOND, HOUR, DAY = (np.timedelta64(seconds, "s") for seconds in (1, 3600, 86400))
_MONTHS = np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype=MONTHS)
_MONTH_STARTS = _MONTHS.astype(SECONDS)
_MOST_DAYS_MISSING = 10
"""From a monthly mean, by the WMO's guidelines on climate normals (No. 1203). A total needs all."""


def from_parts(year: NDArray[Any], month: NDArray[Any], day: NDArray[Any] | None) -> Times:
    """Dates from their numbers, or months if there are no days; NaT where they are impossible."""
    valid = _whole(year, FIRST_YEAR, LAST_YEAR) & _whole(month, 1, 12)
    index = (
        12 * (np.where(valid, year, FIRST_YEAR) - FIRST_YEAR) + np.where(valid, month - 1, 0)
    ).astype(int)
    if day is None:
        return np.where(valid, _MONTHS[index], np.datetime64("NaT", "M"))
    valid &= _whole(day, 1, 31)
    times = _MONTH_STARTS[index] + DAY * np.where(valid, day - 1, 0).astype(np.int64)
    return np.where(valid & (times < _MONTH_STARTS[index + 1]), times, np.datetime64("NaT", "s"))


def is_leap(year: Floats) -> Mask:
    """Marks the years of 366 days."""
    return np.asarray((year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0)))


def _whole(numbers: NDArray[Any], lowest: int, highest: Any) -> Mask:
    return np.asarray((numbers >= lowest) & (numbers <= highest) & (numbers == np.rint(numbers)))


def seconds_of_day(times: Times) -> Integers:
    """The time of day of each time that is known."""
    return times[~np.isnat(times)].view(np.int64) % int(DAY / SECOND)


def from_day_of_year(year: Floats, day: Floats) -> Times:
    """Dates from the days of the year, counted from 1; NaT where they are impossible."""
    known = _whole(day, 1, 365 + is_leap(year))
    return from_parts(year, np.ones(len(year)), known) + DAY * np.where(known, day - 1, 0).astype(
        np.int64
    )


def days_from_1970(count: int) -> Times:
    """The times that stand in for the positions of values without dates."""
    return (np.arange(count, dtype=np.int64) * int(DAY / SECOND)).view(SECONDS)


def midnight(time: Times) -> Times:
    """The start of each time's day."""
    return time.astype(DAYS).astype(SECONDS)


def day_covered(end: Times, element: str) -> Times:
    """The day to which a value belongs, if it covers the 24 hours up to `end`.

    That is the day with most of those hours, so a maximum read in the morning is thrown back to
    the day before. A minimum comes near dawn, so it stays on the day of the reading.
    """
    return midnight(end - SECOND - (0 if element == "TMIN" else 12) * HOUR)


def are_months(time: Times) -> bool:
    """Whether dates name months, also where a spreadsheet has made each the first of its month."""
    dates = np.unique(time[~np.isnat(time)])
    return time.dtype == MONTHS or (len(dates) > 1 and bool((dates == dates.astype(MONTHS)).all()))


def month_length(time: Times) -> Floats:
    """The number of days in each time's month."""
    months = time.astype(MONTHS)
    return np.asarray(np.subtract((months + 1).astype(DAYS), months.astype(DAYS)) / DAY)


def too_few_days(time: Times, days: Floats, element: str) -> Mask:
    """Marks the monthly values that rest on too few `days` to stand for their month."""
    return np.asarray(month_length(time) - days > (0 if element == "PRCP" else _MOST_DAYS_MISSING))
