"""Protocols: how a true value becomes an archived one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stationwise.model.arrays import Int32s, Integers
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import TENTHS_CELSIUS, Grid
from stationwise.model.units import Unit, parse_quantity, parse_unit
from stationwise.precision.rounding import DEFAULT_RULE, RULES, Conversion, round_ratio

Number = Fraction | float | int | str

# Far beyond any instrument, and within what 64-bit counts of readings can hold.
SMALLEST_STEP, LARGEST_STEP = Fraction(1, 10**9), 10**6

_NUMBER = r"\d+(?:\.\d+)?(?:/\d+)?"
_NAME = re.compile(
    rf"(?P<stages>.+?)(?:@(?P<rounding>\w+))?(?:-(?P<archiving>{'|'.join(RULES)}))?"
    rf"(?P<mean>-mean)?(?:\*(?P<scale>{_NUMBER}))?(?:\+(?P<shift>{_NUMBER}))?"
)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Protocol:
    """A way of reading an instrument and passing the reading on to an archive.

    Parameters
    ----------
    step : str, number or Protocol
        A whole name such as ``"0.5F"`` or ``"1F-trunc"``, or the distance between readings if
        `unit` is given. A name reads
        ``STEP UNIT [-via-STEP UNIT]... [@rounding] [-archiving] [-mean] [*scale] [+shift]``.
    unit : str, optional
        The unit in which the observer read the instrument, such as ``"F"`` or ``"inHg"``.
    via : str, Protocol or sequence of them, optional
        Steps to which the reading was rounded, halves up, on its way to the archive.
    rounding : str, default "halfup"
        How the observer rounded: halfup, halfdown, halfeven, halfaway, floor, ceil, chop (towards
        zero) or trunc (``trunc(x + 1/2)``).
    archiving : str, default "halfup"
        How the value was rounded to the archive's grid: one of the same rules, or parity (the
        radiosonde code).
    mean : bool, default False
        Whether each value is the mean of two archived readings of twice the step.
    scale, shift : number, optional
        A correction, such as for gravity: a reading stands for ``reading * scale + shift``.

    Raises
    ------
    StationwiseError
        If the name, the unit or a rule is unknown, or a number is out of range.

    References
    ----------
    Rhines, A., M. P. Tingley, K. A. McKinnon and P. Huybers (2015). Decoding the precision of
    historical temperature observations. Q. J. R. Meteorol. Soc., section 2.2.

    Examples
    --------
    >>> Protocol("0.5F") == Protocol(0.5, "F")
    True
    >>> Protocol(1, "F", archiving="trunc")
    Protocol('1F-trunc')

    An observer reads 21.3 °C as 21 °C, which is sent on as 70 °F and archived as 211 tenths of °C:

    >>> Protocol("1C-via-1F").archive([21.3])
    array([211], dtype=int32)
    """

    step: Fraction
    unit: Unit
    via: tuple[Grid, ...]
    rounding: str
    archiving: str
    mean: bool
    scale: Fraction
    shift: Fraction
    spec: str
    """The full name, from which `Protocol(spec)` is this protocol again."""

    def __init__(
        self,
        step: "Number | Protocol",
        unit: str | Unit | None = None,
        *,
        via: "str | Protocol | Sequence[str | Protocol]" = (),
        rounding: str = DEFAULT_RULE,
        archiving: str = DEFAULT_RULE,
        mean: bool = False,
        scale: Number = 1,
        shift: Number = 0,
    ) -> None:
        text = step.spec if isinstance(step, Protocol) else f"{step}"
        if unit is not None:
            text = f"{_decimal(_exact(text))}{parse_unit(unit)}"
        parts = _NAME.fullmatch(text.strip())
        if parts is None:
            raise StationwiseError(f"Expected a protocol such as 0.5F, but got {text!r}.")
        onward = map(str, _several(via))
        first, *later = map(_stage, [*parts["stages"].split("-via-"), *onward])
        for stage in later:
            first.unit.conversion(stage.unit)
        vars(self).update(
            step=first.step,
            unit=first.unit,
            via=tuple(later),
            rounding=_rule(parts["rounding"] or rounding),
            archiving=_rule(parts["archiving"] or archiving),
            mean=mean or bool(parts["mean"]),
            scale=_exact(parts["scale"] or scale),
            shift=_exact(parts["shift"] or shift),
        )
        if not (Fraction(1, 2) <= self.scale <= 2 and 0 <= self.shift < self.step * 2):
            raise StationwiseError(
                f"The protocol {text!r} needs a scale of 0.5 to 2, and a shift from 0 to its step."
            )
        if self.rounding == "parity":
            raise StationwiseError(f"In {text!r}, parity can only be a rule of archiving.")
        vars(self).update(spec=self._spell(full=True))

    def _spell(self, *, full: bool) -> str:
        stages = [Grid(self.unit, self.step), *(self.via if full or not self.mean else ())]
        return "".join(
            [
                "-via-".join(f"{_decimal(stage.step)}{stage.unit}" for stage in stages),
                f"@{self.rounding}" * (self.rounding != DEFAULT_RULE),
                f"-{self.archiving}" * (self.archiving != DEFAULT_RULE),
                "-mean" * (full and self.mean),
                f"*{_decimal(self.scale)}" * (full and self.scale != 1),
                f"+{_decimal(self.shift)}" * (self.shift != 0),
            ]
        )

    @cached_property
    def name(self) -> str:
        """The name in tables. A scale shows in their `step` column, and a mean in `note`."""
        return self._spell(full=False)

    @cached_property
    def practice(self) -> str:
        """The observer's step and unit: `1F` for both `1F` and `1F-trunc`."""
        return f"{_decimal(self.step)}{self.unit}"

    def conversion(self, unit: Unit) -> Conversion:
        """From a reading, counted in steps, to the value that it stands for in `unit`."""
        factor, shift = self.unit.conversion(unit)
        return Conversion(self.step * self.scale * factor, self.shift * factor + shift)

    def step_in(self, unit: Unit) -> float:
        """The distance between neighbouring readings, in `unit`."""
        return _step_in(self, unit.name)

    def chain(self, grid: Grid) -> list[tuple[Conversion, str]]:
        """Each change of lattice from the reading to the archive, with its rounding rule."""
        own = Grid(self.unit, self.step * self.scale, self.shift)
        rules = [DEFAULT_RULE] * len(self.via) + [self.archiving]
        stages = pairwise([own, *self.via, grid])
        return [(_between(*pair), rule) for pair, rule in zip(stages, rules, strict=True)]

    def read(self, true: ArrayLike, unit: Unit) -> Integers:
        """What an observer reads, counted in steps, for true values in `unit`."""
        to_unit = self.conversion(unit)
        steps = (np.asarray(true, dtype=float) - float(to_unit.shift)) / float(to_unit.factor)
        if not np.isfinite(steps).all():
            raise StationwiseError("A missing or infinite value has no reading. Drop it first.")
        return round_ratio(steps, 1, self.rounding)

    def encode(self, readings: Integers, grid: Grid = TENTHS_CELSIUS) -> Int32s:
        """The counts that the archive holds for readings counted in steps."""
        for conversion, rule in self.chain(grid):
            readings = conversion.rounded(readings, rule)
        return readings.astype(np.int32)

    def archive(self, true: ArrayLike, grid: Grid = TENTHS_CELSIUS) -> Int32s:
        """The counts that the archive holds for true values in its unit."""
        return self.encode(self.read(true, grid.unit), grid)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Protocol) and self.spec == other.spec

    def __hash__(self) -> int:
        return hash(self.spec)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Protocol({self.spec!r})"


@lru_cache(maxsize=1024)
def _step_in(protocol: Protocol, unit: str) -> float:
    return float(protocol.conversion(parse_unit(unit)).factor)


@lru_cache(maxsize=1024)
def own_protocol(grid: Grid) -> Protocol:
    """Readings taken on the archive's own grid: "nothing coarser than the archive"."""
    return Protocol(grid.step, grid.unit, shift=grid.origin % grid.step)


def as_protocols(given: str | Protocol | Iterable[str | Protocol] | None) -> tuple[Protocol, ...]:
    """Protocols from a name, a Protocol, several of either, or None; each once."""
    return () if given is None else tuple(dict.fromkeys(map(Protocol, _several(given))))


def _several(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _between(source: Grid, target: Grid) -> Conversion:
    factor, shift = source.unit.conversion(target.unit)
    origin = source.origin * factor + shift - target.origin
    return Conversion(source.step * factor / target.step, origin / target.step)


def _stage(text: str) -> Grid:
    divided = re.fullmatch(r"\s*(\d+/\d+)(.+)", text)
    try:
        step, unit = (
            (_exact(divided[1]), parse_unit(divided[2])) if divided else parse_quantity(text)
        )
    except StationwiseError as error:
        raise StationwiseError(
            f"Cannot read the protocol {text!r}, which should look like 0.5F, 0.01in or "
            f"1F-trunc. {error.message}"
        ) from None
    if not SMALLEST_STEP <= step <= LARGEST_STEP:
        raise StationwiseError(f"The step of the protocol {text!r} must lie between 1e-9 and 1e6.")
    return Grid(unit, step)


def _rule(name: str) -> str:
    rule = re.sub(r"[-_ ]", "", str(name)).lower()
    if rule not in RULES:
        raise StationwiseError(f"Unknown rounding rule {name!r}. Use one of: {', '.join(RULES)}.")
    return rule


def _exact(number: Number) -> Fraction:
    try:
        return Fraction(str(number))
    except (ValueError, ZeroDivisionError):
        raise StationwiseError(f"Expected a number in a protocol, but got {number!r}.") from None


def _decimal(number: Fraction) -> str:
    """The shortest exact spelling: 0.25, or 1/3 where no decimal is exact."""
    text = np.format_float_positional(float(number), trim="-")
    return text if Fraction(text) == number else str(number)


PAPER_CANDIDATES = as_protocols(["0.1C", "0.5C", "1C", "0.1F", "1F", "2F"])
"""The six candidates of Rhines et al. (2015), section 2.1."""
