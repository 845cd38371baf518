"""The months of each year that a mean, a trend or a rank is taken over."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Self, TypeAlias

import numpy as np

from stationwise.model.arrays import Integers
from stationwise.model.errors import StationwiseError
from stationwise.model.months import month_number

Months: TypeAlias = int | str | Iterable[int | str] | None

STANDARD_SEASONS = ("DJF", "MAM", "JJA", "SON")
_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_INITIALS = 2 * "".join(name[0] for name in _NAMES)
_CALENDAR = tuple(range(1, 13))


@dataclass(frozen=True)
class Season:
    """Some months of each year. A season that crosses the new year counts to the later year."""

    months: tuple[int, ...] = _CALENDAR
    """In the order of time, such as (12, 1, 2)."""

    @classmethod
    def of(cls, months: Months) -> Self:
        """Read 7, [12, 1, 2], "DJF", "July", "Nov-Mar" or "6,7,8". None is the calendar year."""
        if months is None:
            return cls()
        parts = [months] if isinstance(months, str) or not isinstance(months, Iterable) else months
        found = [_months_in(part) for part in parts]
        if not found or not all(found):
            raise StationwiseError(
                f"`--months {months!r}` does not name months. Give their numbers, names or "
                "initials, as in `--months DJF` or `--months Nov-Mar`. Words such as winter are "
                "not taken, since they differ between the hemispheres."
            )
        return cls(_in_order_of_time(list(dict.fromkeys(m for part in found for m in part))))

    @property
    def name(self) -> str:
        """Such as "year", "July", "DJF" or "January to May"."""
        names = [_NAMES[month - 1] for month in self.months]
        if self.months == _CALENDAR:
            return "year"
        if len(names) == 1 or self.months != _run(self.months[0], len(names)):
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


def _months_in(part: object) -> tuple[int, ...]:
    """The months that a number or a text names, or none if any of it is not understood."""
    if isinstance(part, bool) or not isinstance(part, str | Integral):
        return ()
    text = re.sub(r"\s*(-|\N{EN DASH}|\bto\b)\s*", "-", str(part).strip().lower())
    found = [_months_of_word(word) for word in re.split(r"[\s,;]+", text)]
    return sum(found, ()) if all(found) else ()


def _months_of_word(word: str) -> tuple[int, ...]:
    if word in ("year", "annual"):
        return _CALENDAR
    ends = [_month_of(end) for end in word.split("-")]
    if all(ends) and len(ends) <= 2:
        return _run(ends[0], (ends[-1] - ends[0]) % 12 + 1)
    start = _INITIALS.find(word.upper())
    return _run(start + 1, len(word)) if start >= 0 and 2 <= len(word) <= 12 else ()


def _month_of(word: str) -> int:
    """Zero if the word is no month."""
    for month, name in enumerate(_NAMES, 1):
        if word.lstrip("0") == str(month) or (len(word) >= 3 and name.lower().startswith(word)):
            return month
    return 0


def _run(first: int, length: int) -> tuple[int, ...]:
    return tuple((first - 1 + step) % 12 + 1 for step in range(length))


def _in_order_of_time(months: list[int]) -> tuple[int, ...]:
    """Consecutive months are one stretch in any order. Others cross the new year if so listed."""
    for first in months:
        if set(run := _run(first, len(months))) == set(months):
            return run
    from_first = sorted(months, key=lambda month: (month - months[0]) % 12)
    return tuple(months if months == from_first else sorted(months))
