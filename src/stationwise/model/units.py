"""Units, and exact conversion between them."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from stationwise.model.errors import StationwiseError


@dataclass(frozen=True)
class Unit:
    """A unit in which `x` means `x * scale + offset` of its dimension's base unit."""

    name: str
    dimension: str
    scale: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)

    def conversion(self, target: "Unit") -> tuple[Fraction, Fraction]:
        """The factor and shift for which `x * factor + shift` is `x` in the target unit."""
        if target.dimension != self.dimension:
            raise StationwiseError(
                f"Cannot convert {self.name} ({self.dimension}) "
                f"to {target.name} ({target.dimension})."
            )
        return _conversion(self, target)

    def convert(self, value: Fraction, target: "Unit") -> Fraction:
        """`value` in the target unit, exactly."""
        factor, shift = self.conversion(target)
        return value * factor + shift

    def __hash__(self) -> int:
        # Hashing a Fraction takes a modular inverse.
        return hash(self.name)

    def __str__(self) -> str:
        return self.name


@cache
def _conversion(unit: Unit, target: Unit) -> tuple[Fraction, Fraction]:
    return unit.scale / target.scale, (unit.offset - target.offset) / target.scale


_SPELLINGS = {
    Unit("C", "temperature"): "celsius centigrade",
    Unit("F", "temperature", Fraction(5, 9), Fraction(-160, 9)): "fahrenheit",
    Unit("K", "temperature", offset=Fraction("-273.15")): "kelvin",
    Unit("Re", "temperature", Fraction(5, 4)): "ré reaumur réaumur",
    Unit("mm", "length"): "millimetres millimeters mm/day mm/d mmd-1 mmday-1 kgm-2 kg/m2 kgm-2d-1",
    Unit("cm", "length", Fraction(10)): "centimetres centimeters",
    Unit("m", "length", Fraction(1000)): "metres meters",
    Unit("in", "length", Fraction("25.4")): "inch inches",
    Unit("hPa", "pressure"): "mb mbar millibar millibars",
    Unit("Pa", "pressure", Fraction(1, 100)): "",
    Unit("kPa", "pressure", Fraction(10)): "",
    Unit("inHg", "pressure", Fraction("33.86389")): "",
    Unit("mmHg", "pressure", Fraction("1.333224")): "torr",
    Unit("m/s", "speed"): "ms-1 mps",
    Unit("km/h", "speed", Fraction(5, 18)): "kmh kph kmh-1",
    Unit("kt", "speed", Fraction(1852, 3600)): "kn kts knot knots",
    Unit("mph", "speed", Fraction("0.44704")): "",
    Unit("deg", "direction"): "° degree degrees",
    Unit("%", "percentage"): "percent pct",
}
UNITS = {unit.name: unit for unit in _SPELLINGS}
_BY_SPELLING = {
    spelling: unit
    for unit, others in _SPELLINGS.items()
    for spelling in (unit.name.lower(), *others.split())
}
_DEGREE_PREFIX = re.compile(r"^(?:°|º|degrees?|deg)(?!ree|s$)(?=.)")
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(.*)")


def parse_unit(text: "str | Unit") -> Unit:
    """The unit that `text` names, in any usual spelling: `C`, `°C`, `degC`, `celsius`."""
    if isinstance(text, Unit):
        return text
    spelling = re.sub(r"[\s_*^]", "", text).lower()
    unit = _BY_SPELLING.get(spelling) or _BY_SPELLING.get(_DEGREE_PREFIX.sub("", spelling))
    if unit is None:
        raise StationwiseError(f"Unknown unit {text!r}. Use one of: {', '.join(UNITS)}.")
    return unit


def parse_quantity(text: str) -> tuple[Fraction, Unit]:
    """The exact amount and the unit in a text such as `90F` or `0.01 in`."""
    match = _QUANTITY.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    if match is None or not match[2]:
        raise StationwiseError(f"Expected a number with its unit, such as 90F, but got {text!r}.")
    return Fraction(match[1]), parse_unit(match[2])
