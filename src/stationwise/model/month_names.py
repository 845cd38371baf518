"""Calendar months as users name them."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import TypeAlias

from stationwise.model.errors import StationwiseError

Months: TypeAlias = int | str | Iterable[int | str] | None

NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_INITIALS = 2 * "".join(name[0] for name in NAMES)
CALENDAR = tuple(range(1, 13))


def named_months(months: Months) -> list[int]:
    """Read 7, [12, 1, 2], "DJF", "July", "Nov-Mar" or "6,7,8". None is the calendar year."""
    if months is None:
        return list(CALENDAR)
    parts = [months] if isinstance(months, str) or not isinstance(months, Iterable) else months
    found = [_months_in(part) for part in parts]
    if not found or not all(found):
        raise StationwiseError(
            f"`--months {months!r}` does not name months. Give numbers from 1 to 12, names or "
            "initials, as in `--months DJF` or `--months Nov-Mar`. Words such as winter are "
            "not taken, since they differ between the hemispheres."
        )
    return list(dict.fromkeys(month for part in found for month in part))


def _months_in(part: object) -> tuple[int, ...]:
    """The months that a number or a text names, or none if any of it is not understood."""
    if isinstance(part, bool) or not isinstance(part, str | Integral):
        return ()
    text = re.sub(r"\s*(-|\N{EN DASH}|\bto\b)\s*", "-", str(part).strip().lower())
    found = [_months_of_word(word) for word in re.split(r"[\s,;]+", text)]
    return sum(found, ()) if all(found) else ()


def _months_of_word(word: str) -> tuple[int, ...]:
    if word in ("year", "annual"):
        return CALENDAR
    ends = [_month_of(end) for end in word.split("-")]
    if all(ends) and len(ends) <= 2:
        return run_of_months(ends[0], (ends[-1] - ends[0]) % 12 + 1)
    start = _INITIALS.find(word.upper())
    return run_of_months(start + 1, len(word)) if start >= 0 and 2 <= len(word) <= 12 else ()


def _month_of(word: str) -> int:
    """Zero if the word is no month."""
    for month, name in enumerate(NAMES, 1):
        if word.lstrip("0") == str(month) or (len(word) >= 3 and name.lower().startswith(word)):
            return month
    return 0


def run_of_months(first: int, length: int) -> tuple[int, ...]:
    """Consecutive months, across the new year if need be."""
    return tuple((first - 1 + step) % 12 + 1 for step in range(length))
