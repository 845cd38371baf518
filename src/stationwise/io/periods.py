"""Values that stand for a period: the day or month to which they belong, and its length."""

import numpy as np

from stationwise.io.piece import MONTHS, SECONDS
from stationwise.model.arrays import Floats, Mask, Times

DAYS = np.dtype("datetime64[D]")
SECOND, HOUR, DAY = (np.timedelta64(seconds, "s") for seconds in (1, 3600, 86400))
_MOST_DAYS_MISSING = 10
"""From a monthly mean, by the WMO's guidelines on climate normals (No. 1203). A total needs all."""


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
