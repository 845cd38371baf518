"""A Layout describes a service's table in a few lines, and reads it."""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stationwise.io.elements import MONTHLY_EXTREMES
from stationwise.io.options import ReadOptions, parse_scale
from stationwise.io.periods import are_months, too_few_days
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, INCOMPLETE, PRESUMED_DRY, Piece
from stationwise.io.tables import names
from stationwise.io.tables.column import Column
from stationwise.io.tables.flags import DROPPED, flag_columns, flag_faults
from stationwise.io.tables.rows import table_rows
from stationwise.io.tables.table import Table, by_header
from stationwise.io.values import Measure
from stationwise.model.arrays import Bytes
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog


@dataclass(frozen=True, eq=False)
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
    """The columns that say where each value came from, between spaces and with {} as in `flag`."""
    title: str = ""
    """A regular expression that the text above the header must hold."""
    prepare: Callable[[Table], Table] = field(default=lambda table: table)
    """Renames, splits or adds columns once the layout is recognised."""
    adjust: Callable[[Column], Column] = field(default=lambda column: column)
    """Applies the service's rules that the other fields cannot express."""

    def describes(self, table: Table, options: ReadOptions) -> bool:
        """Whether the values are still in the service's scales, and a chosen column is known."""
        present = _known_columns(table, self)
        if table.chosen_column(options) not in (None, *present):
            return False
        return not any(_converted(table, at, measure.scale) for at, measure in present.items())

    def read(self, table: Table, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
        """The pieces of the elements that `options` choose, from a table that is prepared."""
        rows = table_rows(table, options, table.find_all(self.station))
        measures = dict(_known_columns(table, self))
        for at, measure in measures.items():
            if names.key(table.names[at]) in self.extremes and are_months(rows.time):
                measures[at] = replace(measure, element=MONTHLY_EXTREMES[measure.element])
        held, choice = {measure.element: at for at, measure in measures.items()}, None
        if (named := table.chosen_column(options)) is not None:
            # As in any table, one element that is asked for says what the chosen column holds.
            element = options.elements[0] if len(options.elements) == 1 else measures[named].element
            held = choice = {element: named}
        for element in options.pick(held, table.source, log, choice):
            measure = replace(measures[held[element]], element=element)
            column = Column.read(table, rows, held[element], element, log)
            column = self._with_rules(column, measure, options, log)
            yield column.piece(measure, options, log, self._sources(column))

    def _with_rules(
        self, column: Column, measure: Measure, options: ReadOptions, log: ReadLog
    ) -> Column:
        """Apply the service's codes for missing values, traces and faults."""
        table, element, time = column.table, column.element, column.rows.time
        values = column.values
        for code in measure.missing or ():
            values = np.where(values == code, np.nan, values)
        trace = column.trace | column.flagged(self.trace_flag or self.flag, self.trace)
        if element == "PRCP" and self.trace_value is not None:
            trace |= values == self.trace_value
        if measure.scale and measure.scale.unit.dimension == "length":
            values = np.where(trace, 0, values)
        faults = {
            FAILED_CONTROL: column.flagged(self.flag, self.failed),
            ESTIMATED: column.flagged(self.flag, self.estimated),
            INCOMPLETE: column.flagged(self.flag, self.incomplete),
        }
        if (days := self.days.get(names.key(column.name))) and are_months(time):
            faults[INCOMPLETE] |= too_few_days(time, column.numbers(days), element)
        column = self.adjust(replace(column, values=values, trace=trace).with_faults(faults))
        if options.drop_flags:
            if not flag_columns(table, column.at):
                options.refuse(table.source, f"{column.name!r}, which has no flags", "drop_flags")
            dropped = flag_faults(table, column.at, column.usable, options, log)[DROPPED]
            column = column.with_faults({DROPPED: dropped})
        dry_days = column.flagged(self.flag, self.presumed_dry)
        if self.presumed_dry and (dry := int((column.usable & dry_days).sum())):
            log.kept[PRESUMED_DRY] += dry
        return column

    def _sources(self, column: Column) -> Bytes | None:
        table = column.table
        found = table.find_all(self.source.replace("{}", names.key(column.name)))
        # A hash gives a source the same code in every file.
        codes = [
            np.array([zlib.crc32(label.encode()) % 256 for label in labels], np.uint8)[index]
            for labels, index in map(table.labels, found)
        ]
        return np.sum(codes, axis=0, dtype=np.uint8) if codes else None


def layout_of(table: Table, layouts: tuple[Layout, ...]) -> Layout | None:
    """The first of `layouts` that the table has."""
    fitting = _fitting(table, layouts)
    return next((one for one in fitting if re.search(one.title, table.title)), None)


@by_header
def _fitting(table: Table, layouts: tuple[Layout, ...]) -> list[Layout]:
    return [one for one in layouts if table.has(one.needs) and _known_columns(table, one)]


@by_header
def _known_columns(table: Table, layout: Layout) -> dict[int, Measure]:
    """What each of the table's known columns holds."""
    found = {}
    for described, keys in layout.columns.items():
        element, scale, *codes = described.split()
        missing = [*map(float, codes)] or layout.missing
        for at in table.find_all(keys):
            found[at] = Measure(element, parse_scale(scale), missing=missing)
    return found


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
