"""The slips of the pen and the keyboard that turn a true temperature into an archived one."""

from typing import NamedTuple

import numpy as np

from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.quality.lattice import Lattice
from stationwise.quality.record import Check, Daily

ZERO_FAHRENHEIT = -160 / 9
LEAST_MOVE = 4.0
"""In C. A slip that moves a value by less cannot be told from weather."""
# An explanation must leave a value within so many standard deviations of what is expected.
_LOOSEST_FIT = 3.0
# These add to an explanation's squared standard score, as twice the log of the odds against it.
_COMMON, _RARE, _ON_LATTICE_BY_CHANCE = -5.5, 3.0, 4.0


class Slip(NamedTuple):
    """A kind of slip, which `x * factor + shift` undoes."""

    check: Check
    factor: float
    shift: float
    told: str
    in_fahrenheit: bool = False
    """Whether it befalls only readings in F."""
    cost: float = 0

    @property
    def line(self) -> tuple[float, float]:
        """The factor and the shift, as compiled code takes them."""
        return float(self.factor), float(self.shift)

    def undo(self, values: Daily) -> Daily:
        """The true values, if this slip befell them."""
        return values * self.factor + self.shift


def _of_fahrenheit(check: Check, factor: float, told: str, cost: float = 0) -> Slip:
    return Slip(check, factor, ZERO_FAHRENHEIT * (1 - factor), f"{told}, in F", True, cost)


UNIT_SLIPS = (
    Slip(Check.unit, 1 / 1.8, ZERO_FAHRENHEIT, "if it was in F", cost=_RARE),
    Slip(Check.unit, 1.8, 32, "if it was in C, and taken for F", cost=_RARE),
)
TOO_SMALL = Slip(Check.decimal, 10, 0, "if multiplied by ten")
SLIPS = (
    Slip(Check.sign, -1, 0, "with the other sign"),
    _of_fahrenheit(Check.sign, -1, "with the other sign"),
    Slip(Check.decimal, 0.1, 0, "if divided by ten"),
    TOO_SMALL,
    _of_fahrenheit(Check.decimal, 0.1, "if divided by ten", _RARE),
    _of_fahrenheit(Check.decimal, 10, "if multiplied by ten", _RARE),
    *UNIT_SLIPS,
)


def is_zero(values: Daily) -> Mask:
    """Marks 0 C and 0 F, either of which may have been keyed for a blank."""
    return np.asarray((abs(values) < 0.01) | (abs(values - ZERO_FAHRENHEIT) < 0.03))


def best_slips(
    values: Daily, days: Integers, mean: Daily, scale: Daily, lattice: Lattice | None = None
) -> tuple[Integers, Daily, Floats]:
    """The slip that best explains each value, or -1; the true value then; and its squared score."""
    undone = np.stack([slip.undo(values) for slip in SLIPS])
    squares = ((undone - mean) / scale) ** 2
    possible = (squares <= _LOOSEST_FIT**2) & (abs(undone - values) >= LEAST_MOVE)
    costs = squares + np.array([[slip.cost] for slip in SLIPS])
    for row, slip in enumerate(SLIPS):
        if slip.check == Check.sign:
            # A minus is lost far more often than one is added.
            costs[row] += _COMMON * (undone[row] < values)
        if lattice is not None and len(these := possible[row].nonzero()[0]):
            true, stretch = undone[row, these], abs(slip.factor)
            possible[row, these] = lattice.allows(true, days[these], stretch, slip.in_fahrenheit)
            if slip.factor > 1 and not slip.in_fahrenheit:
                costs[row] += _ON_LATTICE_BY_CHANCE * lattice.on_coarse(days)
    costs[~possible] = np.inf
    best = costs.argmin(axis=0), np.arange(len(days))
    found = possible.any(axis=0)
    return np.where(found, best[0], -1), np.where(found, undone[best], np.nan), costs[best]
