"""Checks of keyword options, which the command line leaves to its parser."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral

from stationwise.model.errors import StationwiseError
from stationwise.model.options import TableOptions

TABLE_OPTIONS = frozenset(TableOptions.__annotations__)


def refuse_unknown(function: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first option that `function` does not have, and name the likely one."""
    for name in given:
        if name not in known:
            close = get_close_matches(name, known, 1)
            advice = (
                f"Did you mean {close[0]}=?" if close else f"It has {', '.join(sorted(known))}."
            )
            raise StationwiseError(f"{function} has no option {name!r}. {advice}")


def check_whole(name: str, value: object, least: int) -> None:
    """Refuse anything but a whole number from `least` on."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise StationwiseError(f"{name} must be a whole number from {least}, but is {value!r}.")
