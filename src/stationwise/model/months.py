"""Months as consecutive numbers, counted from January of the year 0."""

from typing import Any, TypeVar, cast

Numbers = TypeVar("Numbers", bound=Any)
"""A whole number, or an array or pandas column of them."""

UNIX_EPOCH = 12 * 1970
"""The number of January 1970, from which NumPy counts `datetime64[M]`."""


def month_number(year: Numbers, month: Numbers | int = 1) -> Numbers:
    """The number of a year's month, where January is month 1."""
    return cast(Numbers, 12 * year + month - 1)


def year_and_month(number: Numbers) -> tuple[Numbers, Numbers]:
    """The inverse of `month_number`."""
    return number // 12, number % 12 + 1
