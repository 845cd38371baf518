"""GHCN-Daily as tables: the access CSV, Climate Data Online orders, Parquet; and monthly GSOM."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeGuard

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.elements import quantity_of
from stationwise.io.formats import ghcn, ghcn_units
from stationwise.io.formats.ghcn_units import System
from stationwise.io.options import ReadOptions
from stationwise.io.periods import are_months
from stationwise.io.piece import NEED_OPTIONS, Piece
from stationwise.io.sources import Source
from stationwise.io.tables import names
from stationwise.io.tables.choice import value_column
from stationwise.io.tables.column import Column
from stationwise.io.tables.rows import table_rows
from stationwise.io.tables.table import Table
from stationwise.io.values import Measure, Rows
from stationwise.model.arrays import Bytes, Floats
from stationwise.model.log import ReadLog

_ID = r"^\s*(GHCND:)?[A-Z]{2}[0-9A-Z][\w-]{8}\s*$"
_LONG_HEADER = ("id", "date", "element", "value", "mflag", "qflag", "sflag", "obstime")
_API_NAMES = {"datatype": "element", "flm": "mflag", "flq": "qflag", "flso": "sflag"}
_ACCESS_HEADER = ["station", "date", "latitude", "longitude", "elevation", "name"]
_NOAA_START = b'"STATION","'
"""A spreadsheet that saves the file again drops these quotes, and its numbers' zeros and spaces."""
_ONLY_MONTHLY = "emxt emnt dx90 dt32"
_FLAG_COLUMNS = ("measurementflag", "qualityflag", "sourceflag")
_ASK_FOR_UNIT = (
    "NOAA's tables come in Fahrenheit, in Celsius or in tenths, and the values of {} do not show "
    "which. Add `--unit F` (US standard), `--unit C` (metric) or `--unit 0.1C` (tenths)."
)


def is_wide(table: Table) -> bool:
    """Whether the table has GHCN's station ids, and a column for each element."""
    station = table.find("station")
    if station is None or table.find("date") is None or not _element_columns(table):
        return False
    # An analyst's own table has such ids too, but not NOAA's capitals or further columns.
    as_published = table.names[station].isupper() or any(
        names.key(name).endswith(("attributes", "name")) for name in table.names
    )
    return as_published and _has_ids(table, station)


def is_monthly(table: Table) -> bool:
    """Whether the table is the Global Summary of the Month, whose header looks daily."""
    if not is_wide(table):
        return False
    in_months = table.sample.matching(table.find("date") or 0, r"^\d{4}-\d\d$").any()
    return bool(in_months or table.find_all(_ONLY_MONTHLY))


def is_long(table: Table) -> bool:
    """Whether the table has a row for each value, as by_year, NOAA's Parquet and its API do."""
    named = _with_long_header(table)
    if _is_from_api(table):
        return named.has("date") and bool(named.find_all("qflag attributes"))
    return named.has("date qflag") and bool(named.find_all("element datavalue"))


def read_long(table: Table, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """A row for each value: in the units of the `.dly` files, or from the API in any system."""
    from_api, table = _is_from_api(table), _with_long_header(table)
    if not table.has("element"):
        # NOAA's Parquet files leave it to their folder's name, which a download may lose.
        if len(options.elements) != 1:
            raise table.error(
                "This GHCN-Daily table names no element. Add one, such as `--element TMAX`."
            )
        table = table.with_constant("element", options.elements[0])
    if (at := value_column(table, options)) is None:
        raise table.error(
            f"No column of values was recognised. {table.listing()} Add `--column NAME`."
        )
    labels, index = table.labels(table.find("element") or 0)
    elements = np.array([names.key(label).upper() for label in labels])
    held = sorted(set(elements.tolist()))
    numbers = table.numbers(at).values
    values = {name: numbers[(elements == name)[index]] for name in held if quantity_of(name)}
    for element in ghcn.choose_daily(held, table.source, options, log):
        system: System | None = ghcn_units.stated_system(options.unit)
        if from_api:
            system = ghcn_units.daily_system(element, values, {}, options.unit, False)
        elif not ghcn_units.has_decimals(values[element]):
            system = System.TENTHS
        if _is_settled(system, table, element, options, log):
            part = table.take(np.flatnonzero((elements == element)[index]))
            rows = _rows(part, options, "id")
            flags = np.array([_letters(part, part.find(key)) for key in _LONG_HEADER[4:7]])
            # The API serves monthly summaries too, whose attributes mean other things.
            if (packed := part.find("attributes")) is not None and not are_months(rows.time):
                flags = _unpacked_flags(part, packed)
            yield _daily_piece(
                Column.read(part, rows, at, element, log), system, flags, options, log
            )


def read_wide(table: Table, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """A column for each element: in tenths, in metric units or in US standard units."""
    held = _element_columns(table)
    chosen = _named_column(table, options) or ghcn.choose_daily(held, table.source, options, log)
    if not chosen:
        return
    rows = _rows(table, options)
    values = _values(table, rows, [*ghcn_units.CORE, *chosen])
    written = {}
    if table.source.content.startswith(_NOAA_START):
        cells = {name: table.sample.columns[held[name]].unique().to_pylist() for name in values}
        written = {name: list(filter(None, texts)) for name, texts in cells.items()}
    may_be_tenths = _is_access_file(table) or table.has("stationname")
    for element in chosen:
        system = ghcn_units.daily_system(element, values, written, options.unit, may_be_tenths)
        if _is_settled(system, table, element, options, log):
            column = Column.read(table, rows, held[element], element, log)
            yield _daily_piece(column, system, _wide_flags(table, column.at, element), options, log)


def read_text_order(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """An order as fixed-width text, whose second line rules off its columns."""
    header, ruler, *rows = source.content.decode().strip("\n").split("\n")
    spans, lines = [dashes.span() for dashes in re.finditer("-+", ruler)], pa.array(rows, "str")
    columns = [pc.utf8_slice_codeunits(lines, *span) for span in spans]
    labels = [header[start:end].strip() for start, end in spans]
    return read_wide(Table(source, labels, columns, np.arange(len(rows)) + 3), options, log)


def read_monthly(table: Table, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """GSOM. Its attributes count missing days; flagged days are already left out of its means."""
    held = _element_columns(table)
    chosen = options.pick(held, table.source, log, _named_column(table, options) or None)
    rows = _rows(table, options)
    system = (
        ghcn_units.stated_system(options.unit)
        or ghcn_units.monthly_system(_values(table, rows, ghcn_units.CORE))
        or (System.METRIC if _is_access_file(table) else None)
    )
    for element in chosen:
        if _is_settled(system, table, element, options, log):
            column = Column.read(table, rows, held[element], element, log)
            yield column.piece(Measure(element, system.scale(element)), options, log)


def _is_settled(
    system: System | None, table: Table, element: str, options: ReadOptions, log: ReadLog
) -> TypeGuard[System]:
    """Whether the system is known. A survey of all elements passes over the minor ones if not."""
    if system is None:
        if element in ghcn_units.CORE or not options.everything:
            raise table.error(_ASK_FOR_UNIT.format(element))
        log.leave_out(NEED_OPTIONS, 1, f"{table.source.name}: the unit of {element}")
    return system is not None


def _has_ids(table: Table, at: int) -> bool:
    return bool(table.sample.matching(at, _ID).any())


def _is_from_api(table: Table) -> bool:
    return table.has("datatype station") and _has_ids(table, *table.find_all("station"))


def _is_access_file(table: Table) -> bool:
    return list(map(names.key, table.names[: len(_ACCESS_HEADER)])) == _ACCESS_HEADER


def _with_long_header(table: Table) -> Table:
    if table.names[0] == "1" and 7 <= len(table.names) <= len(_LONG_HEADER) and _has_ids(table, 0):
        return replace(table, names=_LONG_HEADER[: len(table.names)])
    return table.renamed(_API_NAMES | {"station": "id"}) if _is_from_api(table) else table


def _element_columns(table: Table) -> dict[str, int]:
    keys = [name.strip().upper() for name in table.names]
    return {key: at for at, key in enumerate(keys) if quantity_of(key)}


def _named_column(table: Table, options: ReadOptions) -> list[str]:
    """The element in the column that the user chose, if there is one."""
    held, at = _element_columns(table), table.chosen_column(options)
    chosen = [element for element in held if held[element] == at]
    if at is not None and not chosen:
        raise table.error(f"`--column {options.column}` is none of {', '.join(held)}.")
    return chosen


def _values(table: Table, rows: Rows, elements: Iterable[str]) -> dict[str, Floats]:
    """The numbers in dated rows, since a row of totals proves nothing about the unit."""
    held, dated = _element_columns(table), ~np.isnat(rows.time)
    return {name: table.numbers(held[name]).values[dated] for name in set(elements) if name in held}


def _rows(table: Table, options: ReadOptions, station: str = "station") -> Rows:
    rows = table_rows(table, options, table.find_all(station))
    stations = [station.removeprefix("GHCND:") for station in rows.stations]
    sites = {station.removeprefix("GHCND:"): site for station, site in rows.sites.items()}
    return replace(rows, stations=stations, sites=sites)


def _unpacked_flags(table: Table, at: int) -> Bytes:
    """The three flags in cells such as `T,,7,0700`."""
    labels, index = table.labels(at)
    letters = [list(map(_letter, [*label.split(","), "", ""][:3])) for label in labels]
    return np.array(letters, np.uint8).reshape(-1, 3).T.take(index, axis=1)


def _wide_flags(table: Table, at: int, element: str) -> Bytes:
    """From `TMAX_ATTRIBUTES`, or from the three columns that follow the values in old orders."""
    if (attributes := table.find(f"{element.lower()}attributes")) is not None:
        return _unpacked_flags(table, attributes)
    following = [names.key(name).rstrip("0123456789") for name in table.names[at + 1 : at + 4]]
    found = {key: at + 1 + n for n, key in enumerate(following) if following[0] == _FLAG_COLUMNS[0]}
    return np.array([_letters(table, found.get(key)) for key in _FLAG_COLUMNS])


def _letter(flag: str) -> int:
    flag = flag.strip().removesuffix(".0")
    return ord(flag) if len(flag) == 1 and flag.isascii() else ghcn.BLANK


def _letters(table: Table, column: int | None) -> Bytes:
    if column is None:
        return np.full(len(table), ghcn.BLANK, np.uint8)
    labels, index = table.labels(column)
    return np.array(list(map(_letter, labels)), np.uint8)[index]


def _daily_piece(
    column: Column, system: System, flags: Bytes, options: ReadOptions, log: ReadLog
) -> Piece:
    element = column.element
    grid, scale = ghcn.daily_grid(element), system.scale(element)
    measure = Measure(element, scale, grid if grid.unit == scale.unit else None, ghcn_units.MISSING)
    faults, trace = ghcn.daily_marks(element, flags, log)
    column = column if trace is None else replace(column, trace=trace | column.trace)
    return column.with_faults(faults).piece(measure, options, log, flags[2])
