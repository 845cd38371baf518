"""The evenly spaced values that an archive can store."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stationwise.model.units import UNITS, Unit


@dataclass(frozen=True)
class Grid:
    """An archive's grid: a count `n` stands for `origin + n * step`, in `unit`.

    The origin is zero except where a shift keeps the counts whole, as for tenths of a degree
    Celsius stored in kelvin.
    """

    unit: Unit
    step: Fraction
    origin: Fraction = Fraction(0)

    def exact(self, count: int) -> Fraction:
        """The value that a count stands for."""
        return self.origin + count * self.step

    def values(self, counts: NDArray[np.integer]) -> NDArray[np.float64]:
        """The floats nearest to the values that `counts` stand for: 32.2 for 322 tenths."""
        step, origin, denominator = self._over_one_denominator
        return np.asarray((counts * step + origin) / denominator, dtype=np.float64)

    @cached_property
    def _over_one_denominator(self) -> tuple[float, float, int]:
        denominator = self.step.denominator * self.origin.denominator
        return float(self.step * denominator), float(self.origin * denominator), denominator

    def snap(self, values: NDArray[np.floating]) -> NDArray[np.int32]:
        """The counts nearest to finite `values`."""
        steps = (values.astype(np.float64) - float(self.origin)) / float(self.step)
        return np.asarray(np.rint(steps), dtype=np.int32)

    def __hash__(self) -> int:
        # Grids key many caches, and hashing a Fraction takes a modular inverse.
        return hash((self.unit.name, self.step.numerator, self.step.denominator))

    def __str__(self) -> str:
        return f"{float(self.step):g} {self.unit}"


TENTHS_CELSIUS = Grid(UNITS["C"], Fraction(1, 10))
