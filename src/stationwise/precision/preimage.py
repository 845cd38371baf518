"""Preimages: the readings and true values behind each archived value."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stationwise.model.arrays import Floats, Int32s, Integers
from stationwise.model.grid import Grid
from stationwise.precision.protocol import Protocol
from stationwise.precision.rounding import Conversion, lower_edge

# Tables cover whole pages of counts, so that series with similar ranges share them.
PAGE = 512
# A wider range is tabulated for its distinct values only, and is not cached.
WIDEST_SPAN = 64 * PAGE


@dataclass(frozen=True, eq=False)
class Preimages:
    """One protocol's table, with a row for each archived count.

    A count that the protocol cannot produce has `last < first`, no reading and no width. It is
    left as archived, within the archive's own step.
    """

    first: Integers
    last: Integers
    """The range of readings, counted in the protocol's steps, that are archived as this count."""
    reading: Floats
    """In the protocol's unit; NaN unless there is exactly one."""
    corrected: Floats
    lower: Floats
    upper: Floats
    """The preimage's centre and ends, in the archive's unit."""
    likelihood: Floats
    """Under a flat prior, relative to the archive's own step: the preimage's width in steps."""

    @property
    def degeneracy(self) -> Integers:
        """How many readings give each count: `d` in Rhines et al. (2015), Eq. 1 and 6."""
        return self.last - self.first + 1

    def __getitem__(self, rows: slice | NDArray[np.integer]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


def preimages(protocol: Protocol, grid: Grid, counts: NDArray[np.integer]) -> Preimages:
    """The readings and true values behind each count (Rhines et al. 2015, Eq. 5).

    The equation is solved exactly for each rounding of the protocol, from the last to the first.
    """
    archived = counts.astype(np.int64)
    if protocol.mean:
        first, share = _averaged_reading(protocol, grid, archived)
        beyond = first + (share > 0)
    else:
        first, beyond, share = archived, archived + 1, np.ones(len(archived))
        for conversion, rule in reversed(protocol.chain(grid)):
            first = conversion.least_reaching(first, rule)
            beyond = conversion.least_reaching(beyond, rule)
    possible = beyond > first
    low, high = lower_edge(first, protocol.rounding)[0], lower_edge(beyond, protocol.rounding)[0]
    value = protocol.conversion(grid.unit)
    from_quarters = Conversion(value.factor / 4, value.shift)
    from_half_cells = Conversion(grid.step / 2, grid.origin)

    def column(quarters: Integers, half_cells: Integers) -> Floats:
        as_archived = from_half_cells.floats(half_cells)
        return np.where(possible, from_quarters.floats(quarters), as_archived)

    readings = Conversion(protocol.step, Fraction(0)).floats(first)
    return Preimages(
        first=first,
        last=beyond - 1,
        reading=np.where(beyond - first == 1, readings, np.nan),
        corrected=column(low + high, 2 * archived),
        lower=column(2 * low, 2 * archived - 1),
        upper=column(2 * high, 2 * archived + 1),
        likelihood=share * (high - low) * float(value.factor / grid.step / 2),
    )


def _averaged_reading(protocol: Protocol, grid: Grid, counts: Integers) -> tuple[Integers, Floats]:
    """The nearest mean of two readings, and the chance that it is archived as each count.

    The two were archived before they were averaged, so their mean may miss its lattice by a count.
    """
    single = Protocol(2 * protocol.step, protocol.unit, via=list(map(str, protocol.via)))
    to_counts = Protocol(protocol.step, protocol.unit).chain(grid)[0][0]
    nearest = Conversion(1 / to_counts.factor, -to_counts.shift / to_counts.factor)
    total = nearest.rounded(counts, "halfup")
    # The errors of archiving repeat after this many readings.
    cycle = min(single.chain(grid)[0][0].factor.denominator, PAGE)
    share = np.zeros(len(counts))
    for one in np.arange(cycle, dtype=np.int64)[:, None]:
        miss = abs(single.encode(one, grid) + single.encode(total - one, grid) - 2 * counts)
        share += np.maximum(0, 1 - miss / 2) / cycle
    return total, share


@dataclass(frozen=True, eq=False)
class Span:
    """The archived counts that the rows of a table stand for, in increasing order."""

    grid: Grid
    counts: Int32s
    pages: tuple[int, int] | None
    """The cached range that holds `counts`, if they are consecutive."""

    @classmethod
    def covering(cls, grid: Grid, *arrays: Int32s) -> Self:
        """The span that has a row for every count in `arrays`."""
        ends = [(counts.min(), counts.max()) for counts in arrays if len(counts)] or [(0, 0)]
        low, high = int(min(ends)[0]), int(max(high for _, high in ends)) + 1
        if high - low > WIDEST_SPAN:
            return cls(grid, np.unique(np.concatenate(arrays)), None)
        pages = low // PAGE * PAGE, math.ceil(high / PAGE) * PAGE
        return cls(grid, np.arange(low, high, dtype=np.int32), pages)

    @classmethod
    def of_pages(cls, grid: Grid, low: int, high: int) -> Self:
        """The span of whole pages, from which the tables of many series are cut."""
        return cls(grid, np.arange(low, high, dtype=np.int32), (low, high))

    @property
    def within_pages(self) -> slice:
        """Where the rows lie in a table of the whole pages."""
        start = int(self.counts[0]) - self.pages[0] if self.pages else 0
        return slice(start, start + len(self.counts))

    def rows(self, counts: Int32s) -> Int32s:
        """The row of each count."""
        if self.pages:
            return np.asarray(counts - self.counts[0], dtype=np.int32)
        return np.searchsorted(self.counts, counts).astype(np.int32)

    def preimages(self, protocol: Protocol) -> Preimages:
        """The protocol's table on this span."""
        if self.pages:
            return paged_preimages(protocol, self.grid, *self.pages)[self.within_pages]
        return preimages(protocol, self.grid, self.counts)

    def __len__(self) -> int:
        return len(self.counts)


@lru_cache(maxsize=512)
def paged_preimages(protocol: Protocol, grid: Grid, low: int, high: int) -> Preimages:
    """The table for the counts from `low` up to `high`, shared by all series."""
    return preimages(protocol, grid, np.arange(low, high))
