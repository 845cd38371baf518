"""The reader for each source. A file is known by its content, if that can tell its format."""

import re

from stationwise.io.formats.headerless import with_header
from stationwise.io.formats.known import FORMATS, GHCN_TABLES, LAYOUTS, STATION_LIST
from stationwise.io.options import ReadOptions
from stationwise.io.piece import Piece
from stationwise.io.sources import Source
from stationwise.io.tables import names
from stationwise.io.tables.any_table import read_any_table
from stationwise.io.tables.containers import decoded, open_table
from stationwise.io.tables.dates import date_columns
from stationwise.io.tables.layout import layout_of
from stationwise.io.tables.table import Table
from stationwise.io.tables.unfolding import one_value_a_row
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog

DOCUMENT = "documentation"
ANY_TABLE = "table"
_DOCUMENT_NAME = re.compile(
    r"(?i)read_?me|licen[cs]e|copying|changelog|metadat|_notes?\b|^notes?\b|^(?:sources|elements"
    r"|status|mingle-list|ghcnd-[a-z]+|ghcnm-[a-z]+)\.txt$|\.(?:md|rst|pdf|docx?|json|png|jpg|py|r|log)$"
)


def read_any(source: Source, options: ReadOptions, log: ReadLog) -> tuple[str, list[Piece]]:
    """The name of the source's format, and its pieces."""
    for kind in FORMATS:
        if kind.raw and kind.matches(source.content):
            return kind.name, list(kind.read(source, options, log))
    table = None
    try:
        source = decoded(source, options.encoding)
        for kind in FORMATS:
            if kind.matches(source.content) and kind.claims(source):
                return kind.name, list(kind.read(source, options, log))
        table = open_table(source, options, lambda table: has_dates(table, options))
        return read_table(table, options, log)
    except InputError:
        # A name never decides how a file is read, only whether failing to read it matters.
        observed = table and has_dates(table, options) and any(map(names.element_of, table.names))
        if not source.named and not observed and _DOCUMENT_NAME.search(source.file_name):
            return DOCUMENT, []
        raise


def read_table(table: Table, options: ReadOptions, log: ReadLog) -> tuple[str, list[Piece]]:
    """The name of the table's layout, and its pieces."""
    table = with_header(table, options)
    if layout := layout_of(table, LAYOUTS):
        table = layout.prepare(table)
        if layout.describes(table, options):
            options.refuse(table.source, f"the format {layout.name}", "columns")
            return layout.name, list(layout.read(table, options, log))
    for name, matches, read in GHCN_TABLES:
        if matches(table):
            options.refuse(table.source, f"the format {name}", "drop_flags", "columns")
            return name, list(read(table, options, log))
    if is_station_list(table) and not has_dates(table, options):
        return STATION_LIST, []
    return ANY_TABLE, list(read_any_table(table, options, log))


def has_dates(table: Table, options: ReadOptions) -> bool:
    """Whether a table says when its rows were observed."""
    try:
        table = one_value_a_row(with_header(table, options), options)
        columns = date_columns(table, options)
    except InputError:
        return False
    # In a list of stations, a date under another name is when one opened or closed.
    unnamed = "date" in columns and not names.role_of(table.names[columns["date"]])
    return bool(columns) and not (
        unnamed and is_station_list(table) and not any(map(names.element_of, table.names))
    )


def is_station_list(table: Table) -> bool:
    """Whether a table has the columns of a list of stations."""
    return table.with_role("latitude") is not None and table.with_role("longitude") is not None


def divisible(content: bytes) -> bool:
    """Whether a file that starts with `content` can be read in blocks of lines."""
    return any(kind.divisible and kind.matches(content) for kind in FORMATS)
