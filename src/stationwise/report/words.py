"""Numbers, units and names as they read in a sentence."""

import math
import re
from collections.abc import Iterable
from typing import Any

DASH, MINUS = "\N{EN DASH}", "\N{MINUS SIGN}"
_SYMBOLS = {"C": "°C", "F": "°F", "Re": "°Ré", "deg": "°"}


def symbol(unit: str) -> str:
    """A unit as it is printed: °C for C."""
    return _SYMBOLS.get(unit, unit)


def with_unit(amount: str, unit: str) -> str:
    """Such as "0.5 °C", but "10°"."""
    return f"{amount}{' ' * (unit not in ('deg', '%'))}{symbol(unit)}"


def counted(number: int, noun: str) -> str:
    """Such as "1 station", "1,200 stations" or "2 series"."""
    return f"{number:,} {noun}{'' if number == 1 or noun.endswith('s') else 's'}"


def tallied(number: int, things: str) -> str:
    """A count before a phrase in the plural: "2 values that are wrong", "1 value that is wrong"."""
    if number == 1:
        things = re.sub(r"^((?:\w+ed )?(?!series)\w+)s\b", r"\1", things)
        things = re.sub(r"^(\w+ that) are\b", r"\1 is", things)
    return f"{number:,} {things}"


def listed(items: Iterable[str], most: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 9 more"."""
    shown = list(items)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def span(first: object, last: object) -> str:
    """A range of years, or one year."""
    return f"{first}" if first == last else f"{first}{DASH}{last}"


def percent(share: float) -> str:
    """A share that reads as 0% or 100% only if it is."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1 - 1e-12:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share <= 0.999 else f"{share:.0%}"


def chance(share: float) -> str:
    """A share of random draws, which is never known to a fraction of a per cent."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def decimal(value: float, places: int = 2, sign: str = "") -> str:
    """A number with a true minus sign. NaN is empty."""
    return "" if math.isnan(value) else f"{value:{sign}z.{places}f}".replace("-", MINUS)


def signed(value: float) -> str:
    """A change to two places, with its sign."""
    return decimal(value, 2, "+")


def measured(value: float, uncertainty: float, sign: str = "") -> str:
    """A number and its uncertainty, if known, to as many places as that needs."""
    places = 3 if uncertainty < 0.015 else 2
    spread = "" if math.isnan(uncertainty) else f"\xa0±\xa0{uncertainty:.{places}f}"
    return decimal(value, places, sign) + spread


def moment(label: Any) -> str:
    """A time from a table, without a clock at midnight; or a plain array's position."""
    if not hasattr(label, "isoformat"):
        return f"{label:,}"
    return str(label.isoformat(" ", "minutes")).removesuffix(" 00:00")


def month_at(years: float) -> str:
    """The month that begins at a fraction of a year: 1990-07 for 1990.5."""
    year, month = divmod(round(12 * years), 12)
    return f"{year}-{month + 1:02d}"


def element_at(element: str, level: float | None) -> str:
    """An element, with its pressure level if it is a sounding's."""
    return element if level is None or math.isnan(level) else f"{element} at {level:g} hPa"


def station_named(station: str, name: object) -> str:
    """A station's name and identifier, or the one that it has."""
    return f"{name} ({station})" if isinstance(name, str) and name not in ("", station) else station


def shortened(text: str, most: int) -> str:
    """Text for a figure with room for `most` characters. SVG cannot hold control characters."""
    text = re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
