"""What is measured: GHCN's names for the elements, and the values that each can take."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray

from stationwise.model.arrays import Mask
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS, Unit


@dataclass(frozen=True, eq=False)
class Quantity:
    """The range outside which a value cannot be real."""

    unit: Unit
    lowest: float
    highest: float

    def excludes(self, numbers: NDArray[np.number], scale: Grid) -> Mask:
        """Marks the impossible ones among `numbers`, which count the steps of `scale`."""
        lowest, highest = _range_in_steps(self, scale)
        if numbers.dtype.kind == "i":
            # Whole limits spare converting every count to a float.
            lowest, highest = ceil(lowest), floor(highest)
        return np.asarray((numbers < lowest) | (numbers > highest))


@cache
def _range_in_steps(quantity: Quantity, scale: Grid) -> tuple[float, float]:
    factor, shift = quantity.unit.conversion(scale.unit)
    per_unit, zero = float(factor / scale.step), float((shift - scale.origin) / scale.step)
    return quantity.lowest * per_unit + zero, quantity.highest * per_unit + zero


# Each range lies a little outside the world records, such as -89.2 and 56.7 C for the air.
AIR_TEMPERATURE = Quantity(UNITS["C"], -95, 65)
UPPER_AIR_TEMPERATURE = Quantity(UNITS["C"], -120, 65)
_GROUND_TEMPERATURE = Quantity(UNITS["C"], -95, 95)
_DEPTH = Quantity(UNITS["mm"], 0, 15_000)
PRESSURE = Quantity(UNITS["hPa"], 300, 1100)
_SPEED = Quantity(UNITS["m/s"], 0, 120)
_DIRECTION = Quantity(UNITS["deg"], 0, 360)
_PERCENTAGE = Quantity(UNITS["%"], 0, 110)

_QUANTITIES = {
    re.compile(names): quantity
    for names, quantity in {
        "TMAX|TMIN|TAVG|TAXN|TOBS|MDTN|MDTX|ADPT|AWBT|DEWP": AIR_TEMPERATURE,
        r"S[NX]\d\d|MNPN|MXPN": _GROUND_TEMPERATURE,
        "PRCP|RAIN|SNOW|SNWD|EVAP|MDEV|MDPR|MDSF|THIC|WESD|WESF": _DEPTH,
        "PRES|ASLP|ASTP": PRESSURE,
        "AWND|WSF[125GIM]": _SPEED,
        "AWDR|WDF[125GIM]": _DIRECTION,
        "RHAV|RHMN|RHMX|PSUN|AC[MS][CH]": _PERCENTAGE,
    }.items()
}

TEMPERATURE_STATISTICS = {"maximum": "TMAX", "minimum": "TMIN", "mean": "TAVG"}
MONTHLY_EXTREMES = {"TMAX": "EMXT", "TMIN": "EMNT"}
"""NOAA's names for a month's highest and lowest values. A monthly TMAX or TMIN is a mean."""
INSTRUMENT_TEMPERATURES = ("TMAX", "TMIN", "TOBS")
"""Read off a thermometer, whereas TAVG is computed."""


@lru_cache(maxsize=1024)
def quantity_of(element: str) -> Quantity | None:
    """What `element` measures, or None for a name that GHCN does not define."""
    return next((known for names, known in _QUANTITIES.items() if names.fullmatch(element)), None)
