"""From floating-point numbers back to the grid on which their archive stored them."""

from fractions import Fraction
from functools import cache, lru_cache

import numpy as np

from stationwise.io._numbers import Conversion, count_off_grid, round_to_steps, tally_sorted
from stationwise.model.arrays import Floats, Int32s, Integers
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
_LARGEST_COUNT = 2**31 - 2
"""Counts are stored in 32 bits."""
_FEWEST_TO_SHOW_CONVERSION = 8
"""Distinct values. Fewer may lie on another unit's grid by chance."""


def tally_of(numbers: Floats, limit: float = np.inf) -> Tally:
    """The tally, in rising order, of the numbers that are nearer to zero than `limit`."""
    ordered, counts = numbers.astype(np.float64), np.empty(len(numbers), np.int64)
    ordered.sort()
    size = tally_sorted(ordered, limit, counts)
    return ordered[:size].copy(), counts[:size]


def find_grid(tally: Tally, unit: Unit) -> Grid:
    """The coarsest grid that holds the values, in `unit` or in one they were converted from."""
    values, counts = tally
    wet = values != 0  # Dry days lie on every grid.
    tally = values[wet], counts[wet]
    for grid in _candidates(unit):
        if len(tally[0]) >= _FEWEST_TO_SHOW_CONVERSION or grid.unit == unit:
            misses = off_grid(tally, unit, grid)
            # No value is rounded to whole units, since the grid of tenths is tried next.
            if not misses or (grid.step < 1 and misses <= _SHARE_OFF_GRID * tally[1].sum()):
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


def in_steps(values: Floats, unit: Unit, grid: Grid) -> tuple[Int32s, bool]:
    """The grid's counts that are nearest to the values, and whether none was too large for that."""
    counts = np.empty(len(values), np.int32)
    return counts, round_to_steps(values, _conversion(unit, grid), _LARGEST_COUNT, counts)


def off_grid(tally: Tally, unit: Unit, grid: Grid) -> int:
    """How many values lie further from `grid` than floating point explains."""
    factor, _, _, step = conversion = _conversion(unit, grid)
    return count_off_grid(*tally, conversion, _TOLERANCE, _FLOAT32_ERROR * factor / step)


@lru_cache(maxsize=256)
def _conversion(unit: Unit, grid: Grid) -> Conversion:
    factor, shift = unit.conversion(grid.unit)
    return float(factor), float(shift), float(grid.origin), float(grid.step)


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
