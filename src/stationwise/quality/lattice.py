"""The values that a station's observers could have written, as the decoder finds them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stationwise.model.arrays import Bytes, Floats, Integers, Mask
from stationwise.precision.result import DecodedSeries
from stationwise.quality._scans import share_on
from stationwise.quality.record import Daily, Record, days_of

# Where more values than this are off the lattice, one more says nothing.
_MOST_OFF_LATTICE, _DAYS_COMPARED = 4, 60
# Whole C, whole F and half C, each of which has a point at freezing.
_USUAL, _FEWEST_FOR_LATTICE = (1.0, 5 / 9, 0.5), 30


@dataclass(frozen=True, eq=False)
class Lattice:
    """Each day's protocol, and the values that each protocol gives, in C."""

    protocol: Bytes
    points: tuple[Floats, ...]
    step: float
    """The archive's."""
    fahrenheit: Mask
    coarse: Mask
    """Of each protocol: whether it is in F, and whether its step is over three of the archive's."""
    off: Mask
    """Marks the values that are wrong, or off the lattice."""
    stray: Mask
    """Marks the values that are off the lattice, among others that are on it."""

    @classmethod
    def of(cls, record: Record, decoded: DecodedSeries) -> Self:
        """From the decoding of those of a record's values that are not wrong."""
        lookup, grid, size = decoded.lookup, decoded.series.grid, len(record.values)
        days, eras = days_of(decoded.series) - record.first, lookup.protocol.take(decoded.row)
        # A day without a decoded value has the protocol of the one before.
        changes = np.append(0, np.flatnonzero(eras[1:] != eras[:-1]) + 1)
        protocol = eras[changes].repeat(np.diff(np.append(0, days[changes[1:]]), append=size))
        factor, shift = map(float, grid.unit.conversion(record.unit))
        points = tuple(
            lookup.archived[(lookup.protocol == number) & ~lookup.off_lattice] * factor + shift
            for number in range(len(decoded.protocols))
        )
        off = days[decoded.off_lattice]
        nearby = off.searchsorted(off + _DAYS_COMPARED) - off.searchsorted(off - _DAYS_COMPARED)
        stray = np.zeros(size, np.bool_)
        stray[off[nearby <= _MOST_OFF_LATTICE]] = True
        fahrenheit = np.array(["F" in one.name for one in decoded.protocols])
        coarse = np.array([one.step_in(grid.unit) > 3 * grid.step for one in decoded.protocols])
        marked = np.isnan(record.values)
        marked[off] = True
        return cls(protocol, points, float(grid.step) * factor, fahrenheit, coarse, marked, stray)

    def on_coarse(self, days: Integers) -> Mask:
        """Marks the values on a lattice that a slip would most likely have moved them off."""
        return np.asarray(self.coarse[self.protocol[days]] & ~self.off[days])

    def allows(self, values: Daily, days: Integers, stretch: float, in_fahrenheit: bool) -> Mask:
        """Marks the values that could have been read on their days.

        They come from archived values, whose rounding has grown by the factor `stretch`. Those
        that were worked out `in_fahrenheit` need an era in F, and were never rounded in C.
        """
        tolerance = 0.51 * self.step * (stretch + in_fahrenheit)
        allowed, protocol = np.zeros(len(days), np.bool_), self.protocol[days]
        for number in np.flatnonzero(np.bincount(protocol)):
            points, these = self.points[number], values[protocol == number]
            ends = (points.searchsorted(these + side * tolerance) for side in (-1, 1))
            allowed[protocol == number] = np.less(*ends)
        return allowed & (self.fahrenheit[protocol] | (not in_fahrenheit))


def plain_lattice(values: Daily, step: float) -> float | None:
    """The spacing, in C, of a usual lattice on which nearly all `values` lie.

    It serves the checks that come before decoding. `step` is the archive's.
    """
    if np.count_nonzero(values == values) >= _FEWEST_FOR_LATTICE:
        for spacing in _USUAL:
            if spacing > 3 * step and share_on(values, spacing, step) >= 0.9:
                return spacing
    return None
