"""A Layout describes a service's table in a few lines, and reads it."""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from stationwise.io.elements import MONTHLY_EXTREMES
from stationwise.io.options import ReadOptions, note_unwanted, parse_scale
from stationwise.io.periods import are_months, too_few_days
from stationwise.io.piece import (
    ESTIMATED,
    FAILED_CONTROL,
    INCOMPLETE,
    PRESUMED_DRY,
    SUPERSEDED,
    Piece,
)
from stationwise.io.tables import names
from stationwise.io.tables.flags import DROPPED, flag_columns, flag_faults
from stationwise.io.tables.rows import checked_numbers, table_rows
from stationwise.io.tables.table import Table
from stationwise.io.values import Measure, Rows, build_piece
from stationwise.model.arrays import Bytes, Floats, Integers, Mask
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog


@dataclass(frozen=True)
class Column:
    """One element's values in a table, while a service's own rules are applied to them."""

    table: Table
    key: str
    element: str
    rows: Rows
    values: Floats
    faults: Mapping[str, Mask] = field(default_factory=dict)

    @property
    def usable(self) -> Mask:
        """Marks the values that are present and have no fault."""
        return np.asarray(~np.logical_or.reduce([np.isnan(self.values), *self.faults.values()]))

    def flagged(self, name: str, codes: Sequence[str]) -> Mask:
        """Marks the rows with one of `codes` in a column, whose name has {} for this one's."""
        at = self.table.find(name.format(self.key)) if name else None
        return np.zeros(len(self.table), np.bool_) if at is None else self.table.among(at, codes)

    def matching(self, name: str, pattern: str) -> Mask:
        """Marks the rows whose text holds a regular expression, in a column named likewise."""
        if (at := self.table.find(name.format(self.key))) is None:
            return np.zeros(len(self.table), np.bool_)
        texts, index = self.table.distinct(at)
        return np.asarray(pc.match_substring_regex(texts, pattern))[index]

    def numbers(self, name: str) -> Floats:
        """The numbers in another column, named as for `flagged`; NaN if the table lacks it."""
        at = self.table.find(name.format(self.key))
        return np.full(len(self.table), np.nan) if at is None else self.table.numbers(at).values

    def with_fault(self, reason: str, marked: Mask) -> Self:
        """The column with further values to leave out."""
        return replace(
            self, faults={**self.faults, reason: marked | self.faults.get(reason, False)}
        )

    def preferring(self, rank: Integers) -> Self:
        """Of a station's usable values at one time, keep those with the lowest `rank`."""
        ranks = pd.Series(np.where(self.usable, rank, np.inf))
        best = ranks.groupby([self.rows.owner, self.rows.time.view(np.int64)]).transform("min")
        return self.with_fault(SUPERSEDED, rank > best.to_numpy())


@dataclass(frozen=True)
class Layout:
    """A network's table. Columns go by `names.key`: `Max Temp (°C)` is maxtemp."""

    name: str
    needs: str
    """Columns by which it is known, between spaces."""
    columns: Mapping[str, str]
    """For an element, its scale and any missing code of its own, such as "PRCP in 99.99", the
    names that its column may have, between spaces."""
    station: str = ""
    """The columns that make up a station's id; by default a common name, or the file's name."""
    missing: Sequence[float] = ()
    flag: str = ""
    """The name of a column's flags, with {} for its own. The next five fields list their codes."""
    failed: Sequence[str] = ()
    estimated: Sequence[str] = ()
    incomplete: Sequence[str] = ()
    presumed_dry: Sequence[str] = ()
    trace: Sequence[str] = ()
    trace_flag: str = ""
    """Where the codes for a trace stand, if not in `flag`."""
    trace_value: float | None = None
    extremes: Sequence[str] = ()
    """Columns that, in a table of months, hold the month's highest or lowest value."""
    days: Mapping[str, str] = field(default_factory=dict)
    """For a column of monthly values, the column that counts the days behind each."""
    source: str = ""
    """The column that says where each value came from."""
    title: str = ""
    """A regular expression that the text above the header must hold."""
    prepare: Callable[[Table], Table] = field(default=lambda table: table)
    """Renames, splits or adds columns once the layout is recognised."""
    adjust: Callable[[Column], Column] = field(default=lambda column: column)
    """Applies the service's rules that the other fields cannot express."""

    def matches(self, table: Table) -> bool:
        """Whether `table` has this layout."""
        return (
            all(table.find(key) is not None for key in self.needs.split())
            and bool(self._present(table))
            and re.search(self.title, table.title) is not None
        )

    def describes(self, table: Table, options: ReadOptions) -> bool:
        """Whether the values are still in the service's scales, and a chosen column is known."""
        present = self._present(table)
        if options.column is not None and table.named(options.column, "--column") not in present:
            return False
        return not any(_converted(table, at, measure.scale) for at, measure in present.items())

    def read(self, table: Table, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
        """The pieces of the elements that `options` choose, from a table that is prepared."""
        rows = table_rows(table, options, find_all(table, self.station))
        measures = self._present(table)
        for at, measure in measures.items():
            if names.key(table.names[at]) in self.extremes and are_months(rows.time):
                measures[at] = replace(measure, element=MONTHLY_EXTREMES[measure.element])
        held = {measure.element: at for at, measure in measures.items()}
        chosen = options.choose(held)
        if options.column is not None:
            at = table.named(options.column, "--column")
            # As in any table, one element that is asked for says what the chosen column holds.
            chosen = (
                list(options.elements) if len(options.elements) == 1 else [measures[at].element]
            )
            held = {chosen[0]: at}
        note_unwanted(table.source, held, chosen, options, log)
        for element in chosen:
            measure = replace(measures[held[element]], element=element)
            yield self._read_column(table, rows, held[element], measure, options, log)

    def _present(self, table: Table) -> dict[int, Measure]:
        """What each of the table's known columns holds."""
        found = {}
        for described, keys in self.columns.items():
            element, scale, *codes = described.split()
            missing = [*map(float, codes)] or self.missing
            for at in find_all(table, keys):
                found[at] = Measure(element, parse_scale(scale), missing=missing)
        return found

    def _read_column(
        self,
        table: Table,
        rows: Rows,
        at: int,
        measure: Measure,
        options: ReadOptions,
        log: ReadLog,
    ) -> Piece:
        key, element = names.key(table.names[at]), measure.element
        numbers = checked_numbers(table, rows, at, element, log)
        values = np.where(np.isin(numbers.values, measure.missing or ()), np.nan, numbers.values)
        column = Column(table, key, element, rows, values)
        trace = numbers.trace | column.flagged(self.trace_flag or self.flag, self.trace)
        if element == "PRCP" and self.trace_value is not None:
            trace |= values == self.trace_value
        if measure.scale and measure.scale.unit.dimension == "length":
            values = np.where(trace, 0, values)
        faults = {
            FAILED_CONTROL: column.flagged(self.flag, self.failed),
            ESTIMATED: column.flagged(self.flag, self.estimated) | numbers.estimated,
            INCOMPLETE: column.flagged(self.flag, self.incomplete),
        }
        if key in self.days and are_months(rows.time):
            faults[INCOMPLETE] |= too_few_days(rows.time, column.numbers(self.days[key]), element)
        column = self.adjust(replace(column, values=values, faults=faults))
        if options.drop_flags:
            if not flag_columns(table, at):
                options.refuse(
                    table.source, f"{table.names[at]!r}, which has no flags", "drop_flags"
                )
            dropped = flag_faults(table, at, column.usable, options, log)[DROPPED]
            column = column.with_fault(DROPPED, dropped)
        if dry := int((column.usable & column.flagged(self.flag, self.presumed_dry)).sum()):
            log.kept[PRESUMED_DRY] += dry
        return build_piece(
            column.rows,
            measure,
            column.values,
            options,
            log,
            faults=applicable(column.faults, options),
            trace=trace,
            source=self._sources(table),
        )

    def _sources(self, table: Table) -> Bytes | None:
        if not self.source or (at := table.find(self.source)) is None:
            return None
        labels, index = table.labels(at)
        # A hash gives a source the same code in every file.
        return np.array([zlib.crc32(label.encode()) % 256 for label in labels], np.uint8)[index]


def find_all(table: Table, keys: str) -> list[int]:
    """The columns that the table has among `keys`, which stand between spaces."""
    return [at for key in keys.split() if (at := table.find(key)) is not None]


def applicable(faults: Mapping[str, Mask], options: ReadOptions) -> dict[str, Mask]:
    """The faults that count in this run: an estimate misleads decoding, but serves an average."""
    return {
        why: marked for why, marked in faults.items() if why != ESTIMATED or not options.averaging
    }


def with_title_facts(table: Table, *patterns: str) -> Table:
    """The table with a column for each named group that `patterns` find above its header."""
    for found in filter(None, (re.search(pattern, table.title) for pattern in patterns)):
        for name, value in found.groupdict().items():
            table = table.with_constant(name, value)
    return table


def _converted(table: Table, at: int, scale: Grid | None) -> bool:
    """Whether a user has kept a column's name, but changed its unit or made decimals of tenths."""
    assert scale is not None
    labelled = names.scale_in(table.names[at])
    if labelled and labelled.unit != scale.unit:
        return True
    return scale.step != 1 and bool((table.sample.numbers(at).values % 1 > 0).any())
