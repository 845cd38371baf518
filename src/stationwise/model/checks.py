"""Checks of what a user typed."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral

from stationwise.model.errors import StationwiseError


def whole_number(flag: str, value: object, least: int, most: int | None = None) -> int:
    """The value of an option, which must be a whole number from `least` to `most`."""
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return int(value)
    span = f"from {least}" if most is None else f"from {least} to {most}"
    raise StationwiseError(f"`{flag}` must be a whole number {span}, but is {value!r}.")


def near_matches(
    typed: str, known: Iterable[str], most: int = 1, likeness: float = 0.8
) -> list[str]:
    """The known names that `typed` may be a slip for, whatever their case and leading zeros."""

    def plain(name: str) -> str:
        return name.casefold().lstrip("0")

    by_plain = {plain(name): name for name in sorted(known)}
    return [by_plain[name] for name in get_close_matches(plain(typed), by_plain, most, likeness)]
