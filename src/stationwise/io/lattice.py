"""From floating-point numbers back to the grid on which their archive stored them."""

from fractions import Fraction
from functools import cache

import numpy as np

from stationwise.model.arrays import Floats, Integers
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS, Unit

Tally = tuple[Floats, Integers]
"""Distinct values, and how often each occurs."""

KELVIN_TENTHS = Grid(UNITS["K"], Fraction(1, 10), UNITS["C"].convert(Fraction(0), UNITS["K"]))
"""Tenths of a degree Celsius, stored in kelvin."""
AVERAGING_DECIMALS = 6
"""As fine as the float32 in which a Network holds its means."""

# Whole numbers in these units still belong to an archive of tenths or hundredths: whether
# "23.0" keeps its zero depends on the spreadsheet that last saved it.
_COARSEST_DECIMALS = {
    **dict.fromkeys(["C", "K", "Re", "mm", "hPa", "mmHg", "m/s"], 1),
    **dict.fromkeys(["in", "inHg", "kPa", "m"], 2),
}
_FINEST_DECIMALS = 3
"""No station instrument resolves more, and loggers write no more."""
_CONVERTED_FROM = ("C", "F", "mm", "in", "hPa", "inHg", "mmHg", "m/s", "kt", "mph", "km/h")
_FLOAT32_ERROR = 2.0**-22
"""Relative: four roundings of a float32, whose significand has 24 bits."""
_TOLERANCE = 0.002
"""In steps. It admits 9.999936, and any float32 arithmetic on a temperature in kelvin."""
_SHARE_OFF_GRID = 0.01
"""So that a few typing errors or interpolated values do not hide the archive's step."""
_FEWEST_TO_SHOW_CONVERSION = 8
"""Distinct values. Fewer may lie on another unit's grid by chance."""


def find_grid(tally: Tally, unit: Unit) -> Grid:
    """The coarsest grid that holds the values, in `unit` or in one they were converted from."""
    # Dry days lie on every grid.
    values, counts = tally
    values, weights = values[values != 0], counts[values != 0]
    for grid in _candidates(unit):
        convincing = grid.unit == unit or len(weights) >= _FEWEST_TO_SHOW_CONVERSION
        misses = off_grid((values, weights), unit, grid)
        # No value is rounded to whole units, since the grid of tenths is tried next.
        if convincing and misses <= _SHARE_OFF_GRID * weights.sum() * (grid.step < 1):
            return grid
    return decimal_grid(unit, _FINEST_DECIMALS if unit.name != "m" else 2 * _FINEST_DECIMALS)


def decimal_grid(unit: Unit, decimals: int) -> Grid:
    """The grid of numbers with so many decimals."""
    return Grid(unit, Fraction(1, 10**decimals))


def converted(values: Floats, unit: Unit, target: Unit) -> Floats:
    """`values` in the target unit."""
    if unit == target:
        return values
    factor, shift = unit.conversion(target)
    return values * float(factor) + float(shift)


def in_steps(values: Floats, unit: Unit, grid: Grid) -> Floats:
    """How many of the grid's steps each value lies from its origin."""
    steps = converted(values, unit, grid.unit) - float(grid.origin)
    steps /= float(grid.step)
    return steps


def off_grid(tally: Tally, unit: Unit, grid: Grid) -> int:
    """How many values lie further from `grid` than floating point explains."""
    values, counts = tally
    step, steps = float(grid.step), in_steps(values, unit, grid)
    float32_error = np.abs(values) * (_FLOAT32_ERROR * float(unit.conversion(grid.unit)[0]) / step)
    return int(counts[np.abs(steps - np.rint(steps)) > _TOLERANCE + float32_error].sum())


def _usual_grids(unit: Unit) -> list[Grid]:
    """Whole units and tenths, or the one step in which the unit is archived."""
    coarsest = _COARSEST_DECIMALS.get(unit.name, 0)
    return [decimal_grid(unit, decimals) for decimals in range(coarsest, max(coarsest, 1) + 1)]


@cache
def _candidates(unit: Unit) -> list[Grid]:
    own = _usual_grids(unit)
    if unit.name == "Pa":
        own.insert(0, Grid(unit, Fraction(10)))  # Tenths of a hectopascal.
    if unit.name == "K":
        own.append(KELVIN_TENTHS)
    others = [UNITS[name] for name in _CONVERTED_FROM if name != unit.name]
    foreign = [
        grid
        for other in others
        if other.dimension == unit.dimension
        for grid in _usual_grids(other)
    ]
    finer = [decimal_grid(unit, decimals) for decimals in range(2, _FINEST_DECIMALS + 1)]
    return own + sorted(finer + foreign, key=lambda grid: -grid.step * grid.unit.scale)
