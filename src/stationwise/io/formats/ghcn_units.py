"""The units of NOAA's tables, which come in three systems under one header."""

import re
from collections.abc import Mapping
from enum import Enum

import numpy as np

from stationwise.io.elements import AIR_TEMPERATURE, PRESSURE, quantity_of
from stationwise.io.formats import ghcn
from stationwise.io.options import parse_scale, parse_scales
from stationwise.io.values import TOLERATED_SHARE
from stationwise.model.arrays import Floats
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid

MISSING = (-9999, 9999)
CORE = ("TMAX", "TMIN", "TAVG", "TOBS", "PRCP")
"""NOAA converts these together, so they alone are evidence for other columns."""
_UNCONVERTED = ("ADPT", "AWBT", "ASLP", "ASTP")
"""These may stay in tenths beside converted columns."""
_STANDARD_UNITS = {"C": "F", "mm": "in", "m/s": "mph"}
_POSSIBLE = {"temperature": (-100, 135), "pressure": (0, PRESSURE.highest)}
"""In Fahrenheit and in hPa. Whole numbers beyond these can only be tenths."""
_PADDED_WHOLE_NUMBER = re.compile(r"(?=.{5}$) +-?\d+")


class System(Enum):
    """What the numbers in a column are in."""

    TENTHS = "the archive's own whole numbers"
    METRIC = "Celsius and millimetres"
    STANDARD = "Fahrenheit and inches"

    def scale(self, element: str) -> Grid:
        """What the number 1 stands for."""
        grid = ghcn.daily_grid(element)
        if self is System.TENTHS:
            return grid
        unit = grid.unit.name
        return parse_scale(_STANDARD_UNITS.get(unit, unit) if self is System.STANDARD else unit)


def stated_system(unit: str | None) -> System | None:
    """The system to which the user's units belong."""
    if unit is None:
        return None
    system, *others = set(map(_system_of, parse_scales(unit)))
    if others:
        raise StationwiseError(
            f"NOAA's tables are in one system of units, and {unit} mixes two. "
            "Give `--unit C`, `--unit F` or `--unit 0.1C`."
        )
    return system


def _system_of(scale: Grid) -> System:
    if scale.unit.name in _STANDARD_UNITS.values():
        return System.STANDARD
    return System.METRIC if scale.step == 1 else System.TENTHS


def daily_system(
    element: str,
    values: Mapping[str, Floats],
    written: Mapping[str, list[str]],
    unit: str | None,
    may_be_tenths: bool,
) -> System | None:
    """One element's system, from its own column if possible, or else from the core's if they agree.

    `values` has the numbers of this element and of the core. `written` has samples of their text,
    if the file is as NOAA wrote it.
    """

    def proof(name: str) -> System | None:
        return System.TENTHS if is_padded(name) else _proved_by(name, _present(values[name]))

    def is_padded(name: str) -> bool:
        return any(map(_PADDED_WHOLE_NUMBER.fullmatch, written.get(name, ())))

    own, stated = proof(element), stated_system(unit)
    if own and (is_padded(element) or element in _UNCONVERTED):
        return own
    if stated or own:
        return stated or own
    core = [name for name in CORE if name in values]
    hints = {proof(name) or _suggested_by(name, written.get(name, [])) for name in core} - {None}
    rain = _present(values.get("PRCP", np.zeros(0)))
    if not hints and may_be_tenths and rain.any() and not has_decimals(rain):
        return System.TENTHS
    if element in _UNCONVERTED and hints != {System.TENTHS}:
        return None
    return hints.pop() if len(hints) == 1 else None


def monthly_system(values: Mapping[str, Floats]) -> System | None:
    """GSOM's system, whose metric means have two decimals and whose Fahrenheit ones have one."""
    temperature = _present(np.concatenate([[], *(values[n] for n in values if n != "PRCP")]))
    rain = _present(values.get("PRCP", np.zeros(0)))
    if has_decimals(10 * temperature):
        return System.METRIC
    if (temperature > AIR_TEMPERATURE.highest).any() or has_decimals(10 * rain):
        return System.STANDARD
    return None


def has_decimals(values: Floats) -> bool:
    """Whether more values have them than typing errors explain."""
    # A hundredth is beyond the error of floats, and below any decimal that is looked for.
    fractional = np.abs(values - np.rint(values)) > 0.01
    return bool(fractional.sum() > TOLERATED_SHARE * (np.abs(values) > 0).sum())


def _proved_by(element: str, values: Floats) -> System | None:
    if element == "PRCP":
        return System.STANDARD if has_decimals(10 * values) else None
    quantity = quantity_of(element)
    if quantity is None or quantity.unit.dimension not in _POSSIBLE:
        return None
    if has_decimals(values):
        return System.METRIC
    lowest, highest = _POSSIBLE[quantity.unit.dimension]
    beyond = (values < lowest) | (values > highest)
    # One among several may be a typing error.
    tolerated = max(TOLERATED_SHARE * len(values), len(values) > 2)
    return System.TENTHS if beyond.sum() > tolerated else None


def _suggested_by(element: str, written: list[str]) -> System | None:
    """NOAA writes a metric value with one decimal, Fahrenheit with none, and inches with two."""
    if not written:
        return None
    if all(text[-2:-1] == "." for text in written):
        return System.METRIC
    whole_rain = element == "PRCP" and not any("." in text for text in written)
    return System.TENTHS if whole_rain else System.STANDARD


def _present(values: Floats) -> Floats:
    return values[~np.isnan(values) & ~np.isin(values, MISSING)]
