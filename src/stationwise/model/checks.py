"""Checks of what a user typed."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any

from stationwise.model.errors import StationwiseError

# Years. No record of an instrument is as long.
_LONGEST_SPAN = 1000


def whole_number(flag: str, value: object, least: int, most: int | None = None) -> int:
    """The value of an option, which must be a whole number from `least` to `most`."""
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return int(value)
    span = f"from {least}" if most is None else f"from {least} to {most}"
    raise StationwiseError(f"`{flag}` must be a whole number {span}, but is {value!r}.")


def span_of_years(flag: str, period: object) -> tuple[int, int]:
    """The first and last year of a pair, or of a text such as `1961-1990`."""
    years: Any = period
    if isinstance(period, str):
        match = re.fullmatch(r"\s*(\d{4})\s*[-\N{EN DASH}:,/ ]\s*(\d{4})\s*", period)
        years = match and [int(year) for year in match.groups()]
    whole = isinstance(years, tuple | list) and all(isinstance(x, Integral) for x in years)
    if not (whole and len(years) == 2 and 0 < years[0] <= years[1] < years[0] + _LONGEST_SPAN):
        raise StationwiseError(
            f"`{flag} {period!r}` is not a first and a last year, as in `{flag} 1961-1990`."
        )
    return int(years[0]), int(years[1])


def near_matches(
    typed: str, known: Iterable[str], most: int = 1, likeness: float = 0.8
) -> list[str]:
    """The known names that `typed` may be a slip for, whatever their case and leading zeros."""

    def plain(name: str) -> str:
        return name.casefold().lstrip("0")

    by_plain = {plain(name): name for name in sorted(known)}
    return [by_plain[name] for name in get_close_matches(plain(typed), by_plain, most, likeness)]
