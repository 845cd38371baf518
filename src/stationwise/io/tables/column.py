"""One element's values in a table, on their way from cells to a Piece."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from stationwise.io.options import ReadOptions
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, SUPERSEDED, Piece
from stationwise.io.tables import names
from stationwise.io.tables.rows import checked_numbers
from stationwise.io.tables.table import Table
from stationwise.io.values import Measure, Rows, build_piece
from stationwise.model.arrays import Bytes, Floats, Integers, Mask
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog


@dataclass(frozen=True)
class Column:
    """A column's values, to which a reader applies its format's rules.

    Its methods name other columns by `names.key`, with {} for this one's name.
    """

    table: Table
    at: int
    element: str
    rows: Rows
    values: Floats
    trace: Mask
    faults: Mapping[str, Mask]
    units: frozenset[str]
    """Those written after the numbers."""

    @classmethod
    def read(
        cls,
        table: Table,
        rows: Rows,
        at: int,
        element: str,
        log: ReadLog,
        scale: Grid | None = None,
    ) -> Self:
        """The column at this place, with the traces and estimates that its own cells mark.

        A `scale` that the user gave tells whether a pressure of 101,325 has decimals.
        """
        cells = checked_numbers(table, rows, at, element, log, scale)
        # A value with several faults is counted under the first.
        faults = {FAILED_CONTROL: np.zeros(len(table), np.bool_), ESTIMATED: cells.estimated}
        return cls(table, at, element, rows, cells.values, cells.trace, faults, cells.units)

    @property
    def name(self) -> str:
        """As the header has it."""
        return self.table.names[self.at]

    @property
    def usable(self) -> Mask:
        """Marks the values that are present and have no fault."""
        return np.asarray(~np.logical_or.reduce([np.isnan(self.values), *self.faults.values()]))

    def flagged(self, name: str, codes: Sequence[str]) -> Mask:
        """Marks the rows with one of `codes` in another column."""
        at = self._find(name) if codes else None
        return np.zeros(len(self.table), np.bool_) if at is None else self.table.among(at, codes)

    def matching(self, name: str, pattern: str) -> Mask:
        """Marks the rows whose text in another column holds a regular expression."""
        at = self._find(name)
        return (
            np.zeros(len(self.table), np.bool_) if at is None else self.table.matching(at, pattern)
        )

    def numbers(self, name: str) -> Floats:
        """The numbers in another column; NaN if the table lacks it."""
        at = self._find(name)
        return np.full(len(self.table), np.nan) if at is None else self.table.numbers(at).values

    def with_faults(self, faults: Mapping[str, Mask]) -> Self:
        """The column with further values to leave out."""
        both = dict(self.faults)
        for why, rows in faults.items():
            both[why] = rows | both[why] if why in both else rows
        return replace(self, faults=both)

    def preferring(self, rank: Integers) -> Self:
        """Of a station's values at one time, keep those with the lowest `rank`.

        Values with a fault rank last, so that one which the user keeps never rivals a sound one.
        """
        rank = rank + ~self.usable * (rank.max(initial=0) - rank.min(initial=0) + 1)
        ranks = pd.Series(np.where(np.isnan(self.values), np.inf, rank))
        best = ranks.groupby([self.rows.owner, self.rows.time.view(np.int64)]).transform("min")
        return self.with_faults({SUPERSEDED: rank > best.to_numpy()})

    def piece(
        self, measure: Measure, options: ReadOptions, log: ReadLog, source: Bytes | None = None
    ) -> Piece:
        """The values that have no fault."""
        return build_piece(
            self.rows, measure, self.values, options, log, self.faults, self.trace, source
        )

    def _find(self, name: str) -> int | None:
        return self.table.find(name.format(names.key(self.name))) if name else None
