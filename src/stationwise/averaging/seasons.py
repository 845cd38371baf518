"""The months of each year that a mean, a trend or a rank is taken over."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stationwise.model.arrays import Integers
from stationwise.model.month_names import CALENDAR, NAMES, Months, named_months, run_of_months
from stationwise.model.months import month_number

STANDARD_SEASONS = ("DJF", "MAM", "JJA", "SON")


@dataclass(frozen=True)
class Season:
    """Some months of each year. A season that crosses the new year counts to the later year."""

    months: tuple[int, ...] = CALENDAR
    """In the order of time, such as (12, 1, 2)."""

    @classmethod
    def of(cls, months: Months) -> Self:
        """From months as `named_months` reads them."""
        return cls(_in_order_of_time(named_months(months)))

    @property
    def name(self) -> str:
        """Such as "year", "July", "DJF" or "January to May"."""
        names = [NAMES[month - 1] for month in self.months]
        if self.months == CALENDAR:
            return "year"
        if len(names) == 1 or self.months != run_of_months(self.months[0], len(names)):
            return ", ".join(names)
        if len(names) in (3, 4) and self.months[0] != 1:
            return "".join(name[0] for name in names)
        return f"{names[0]} to {names[-1]}"

    def numbers(self, years: Integers) -> Integers:
        """(years, months): the season's months in each year, as `month_number` counts them."""
        months = np.array(self.months)
        return month_number(years[:, None] - (months > months[-1]), months)

    def complete(self, numbers: Integers) -> tuple[Integers, Integers]:
        """The years whose season is whole among sorted month numbers, and its places in them."""
        years = np.arange(numbers[0] // 12, numbers[-1] // 12 + 1)
        wanted = self.numbers(years)
        places = np.minimum(np.searchsorted(numbers, wanted), len(numbers) - 1)
        whole = (numbers[places] == wanted).all(axis=1)
        return years[whole], places[whole]


def _in_order_of_time(months: list[int]) -> tuple[int, ...]:
    """Consecutive months are one stretch in any order. Others cross the new year if so listed."""
    for first in months:
        if set(run := run_of_months(first, len(months))) == set(months):
            return run
    from_first = sorted(months, key=lambda month: (month - months[0]) % 12)
    return tuple(months if months == from_first else sorted(months))
