"""A station's daily values on an unbroken calendar: as archived, and as drawn true values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stationwise.analysis import calendar
from stationwise.analysis.restore import Drawing
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.months import month_number
from stationwise.model.units import UNITS
from stationwise.precision.posterior import Posterior
from stationwise.precision.result import DecodedSeries

DAYS_PER_YEAR = 365
_LAST_OF_FEBRUARY = 58
"""Its number among the days of the year, which count from 0."""
WET_DAY = 1.0
"""The least rain of a wet day, in mm."""
# A unit's conversion leaves noise beyond these decimals, which would break ties with a threshold.
_DECIMALS = 9


@dataclass(frozen=True)
class Calendar:
    """Every day of the years `first` to `last`. Its days are counted from 0."""

    first: int
    last: int

    @cached_property
    def months(self) -> Integers:
        """The numbers of its months."""
        return np.arange(month_number(self.first), month_number(self.last + 1))

    @cached_property
    def origin(self) -> int:
        """Its first day, in days since 1970."""
        return int(calendar.first_day(self.months[:1])[0])

    @cached_property
    def month_edges(self) -> Integers:
        """The first day of each month, and then the number of days."""
        return calendar.first_day(np.append(self.months, self.months[-1] + 1)) - self.origin

    @property
    def year_edges(self) -> Integers:
        """The first day of each year, and then the number of days."""
        return np.ascontiguousarray(self.month_edges[::12])

    @cached_property
    def day_of_year(self) -> Integers:
        """From 0 to 364. The 29th of February counts as the 28th."""
        lengths = np.diff(self.year_edges)
        day = np.arange(len(self)) - self.year_edges[:-1].repeat(lengths)
        return day - ((lengths > DAYS_PER_YEAR).repeat(lengths) & (day > _LAST_OF_FEBRUARY))

    def days_of(self, years: Integers, day_of_year: Integers) -> Integers:
        """The day of each date, which may lie outside the calendar. None is a 29th of February."""
        starts, ends = (calendar.first_day(month_number(year)) for year in (years, years + 1))
        leap = (ends - starts > DAYS_PER_YEAR) & (day_of_year > _LAST_OF_FEBRUARY)
        return np.asarray(starts - self.origin + day_of_year + leap)

    def __len__(self) -> int:
        return int(self.month_edges[-1])


@dataclass(frozen=True, eq=False)
class Days:
    """One element, in C or mm. Row 0 holds the archived values, and each further row a draw."""

    calendar: Calendar
    values: Floats
    """NaN where a day is missing."""

    @classmethod
    def of(cls, one: DecodedSeries, posterior: Posterior, on: Calendar, drawing: Drawing) -> Self:
        """Draw from the `posterior` of a daily series."""
        series, days = one.series, calendar.day_of(one.series.time) - on.origin
        rain = series.element == "PRCP"
        factor, shift = map(float, series.grid.unit.conversion(UNITS["mm" if rain else "C"]))
        # Evenly spaced levels make the mean of a few draws nearly that of very many.
        offsets = np.arange(drawing.draws)[:, None] / drawing.draws
        levels = drawing.generator(series).random(len(series)) + offsets
        levels -= levels >= 1
        values = np.full((1 + drawing.draws, len(on)), np.nan)
        values[0, days] = (series.values * factor + shift).round(_DECIMALS)
        values[1:, days] = posterior.quantile(levels) * factor + shift
        return cls(on, values)

    @cached_property
    def present(self) -> Mask:
        """Marks the days that have a value."""
        return np.asarray(~np.isnan(self.values[0]))

    @cached_property
    def zero_filled(self) -> Floats:
        """The values, with 0 for a missing day."""
        return np.where(self.present, self.values, 0.0)
