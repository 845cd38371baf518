"""Rounding rules and changes of lattice, in exact integer arithmetic.

A rule is defined once, by its edges: where the numbers that round to each whole number begin.
Rounding forwards (Rhines et al. 2015, Eq. 2 to 4) and its preimage (Eq. 5) both follow from them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stationwise.model.arrays import Floats, Integers, Mask

# For whole numbers `n`: how many halves below `n` lies the least number that rounds to it, and
# whether that number itself rounds to `n`.
RULES: dict[str, Callable[[Integers], tuple[Any, Any]]] = {
    "halfup": lambda n: (1, True),
    "halfdown": lambda n: (1, False),
    "halfeven": lambda n: (1, n % 2 == 0),
    "halfaway": lambda n: (1, n > 0),
    "floor": lambda n: (0, True),
    "ceil": lambda n: (2, False),
    "chop": lambda n: (np.where(n > 0, 0, 2), n > 0),
    # trunc(x + 1/2): right above zero, and one too high below it.
    "trunc": lambda n: (np.where(n > 0, 1, 3), n > 0),
    # The code for radiosondes: the last digit is made even from zero up, and odd below.
    "parity": lambda n: (np.where((n % 2 == 0) == (n >= 0), 1, -1), True),
}
DEFAULT_RULE = "halfup"
# Numerators below this can be doubled and added in 64 bits. Larger ones become Python integers.
_SAFE_PRODUCT = 2**60


def lower_edge(whole: Integers, rule: str) -> tuple[Integers, Any]:
    """Twice the least number that rounds to `whole`, and whether that number itself does."""
    halves, included = RULES[rule](whole)
    return 2 * whole - halves, included


def round_ratio(numerator: NDArray[Any], denominator: int, rule: str) -> Integers:
    """`numerator / denominator`, rounded by `rule`. Eq. 2 to 4 are the rule `halfup`."""

    def reaches(whole: Integers) -> Mask:
        edge, included = lower_edge(whole, rule)
        excess = 2 * numerator - edge.astype(numerator.dtype) * denominator
        return np.asarray((excess > 0) | ((excess == 0) & included), dtype=bool)

    nearest = ((2 * numerator + denominator) // (2 * denominator)).astype(np.int64)
    return np.asarray(nearest - 1 + reaches(nearest) + reaches(nearest + 1))


@dataclass(frozen=True)
class Conversion:
    """The exact, increasing map `n -> n * factor + shift` of whole numbers."""

    factor: Fraction
    shift: Fraction

    def ratio(self, whole: Integers) -> tuple[NDArray[Any], int]:
        """The images as numerators over one denominator, in Python integers where need be."""
        denominator = math.lcm(self.factor.denominator, self.shift.denominator)
        factor, shift = int(self.factor * denominator), int(self.shift * denominator)
        largest = (int(np.abs(whole).max(initial=0)) + 1) * factor + abs(shift) + denominator
        exact = whole.astype(np.int64 if largest < _SAFE_PRODUCT else object)
        return exact * factor + shift, denominator

    def floats(self, whole: Integers) -> Floats:
        """The floats nearest to the images."""
        numerator, denominator = self.ratio(whole)
        return np.asarray(numerator / denominator, dtype=np.float64)

    def rounded(self, whole: Integers, rule: str) -> Integers:
        """The images, rounded by `rule`."""
        return round_ratio(*self.ratio(whole), rule)

    def least_above(self, threshold: Fraction, *, inclusive: bool) -> int:
        """The least `n` whose image is above `threshold`, or with `inclusive` at least that."""
        steps = (threshold - self.shift) / self.factor
        return math.ceil(steps) if inclusive else math.floor(steps) + 1

    def least_reaching(self, target: Integers, rule: str) -> Integers:
        """Eq. 5, one side of it: the least `n` whose image rounds to `target` or more."""
        edge, included = lower_edge(target, rule)
        inverse = Conversion(1 / (2 * self.factor), -self.shift / self.factor)
        numerator, denominator = inverse.ratio(edge)
        on_edge = (numerator % denominator == 0) & included
        return np.asarray(numerator // denominator + 1 - on_edge, dtype=np.int64)
