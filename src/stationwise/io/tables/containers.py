"""Whatever holds a table: text in any encoding, workbooks, JSON, Parquet and DataFrames."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO, StringIO
from typing import Any

import pandas as pd
import pyarrow as pa

from stationwise.io.options import ReadOptions
from stationwise.io.sources import Source
from stationwise.io.tables.delimited import split_text
from stationwise.io.tables.header import first_lines
from stationwise.io.tables.names import is_known
from stationwise.io.tables.table import USE_A_DATAFRAME, Table, quoted, refuse_oversized
from stationwise.model.errors import InputError

DATED_INDEX = ("datetime64", "datetime", "date", "period")
"""What pandas calls the kinds of index that hold dates."""
_PARQUET = b"PAR1"
# A zip file for .xlsx and .ods, and an OLE file for .xls.
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "cp932"]
"""In order of preference. A table has too few words to be judged by its language: left to its own
ranking, the library takes some valid UTF-8 for another encoding."""
_GLANCE: dict[str, Any] = {"steps": 1, "chunk_size": 16}
"""How much text the library ranks. All of it must still decode, and the ranking is not used."""
_JSON = re.compile(rb'\s*(?:(?:\[\s*)?\{\s*"|\[\s*\[)')
_JSON_CELL_COST = 25
"""Python's objects for a JSON value take the memory of this many cells of text."""
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]|\A\0|\0.\0")
_WEB_PAGE = re.compile(rb"(?i)\s*<(?:!doctype|html|head|body|\?xml|error|h1|!--)")


def decoded(source: Source, encoding: str | None) -> Source:
    """Text in UTF-8 with plain line ends; a workbook or a Parquet file as it is."""
    content = source.content
    if content.startswith((_PARQUET, *_WORKBOOKS)):
        return source
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except UnicodeError as error:
            raise source.error(f"Not text in {encoding}: {error}. Change `--encoding`.") from None
    elif not _is_utf8(content):
        from charset_normalizer import from_bytes

        matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, **_GLANCE)
        best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        content = b"\0\0" if best is None else str(best).encode()
    content = content.removeprefix("\ufeff".encode()).rstrip(b"\x1a")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not content or content.isspace():
        raise source.error("The file is empty.")
    # Searching for one byte is many times faster than for two.
    has_nul = b"\0" in content
    if (has_nul and b"\0\0" in content) or _BINARY.search(content, 0, 1000):
        raise source.error("A binary file, in no known format. If it is text, add `--encoding`.")
    if _WEB_PAGE.match(content):
        raise source.error("A web page (HTML or XML), not data. A download may have failed.")
    # Exports from fixed-width databases leave a NUL after texts.
    return replace(source, content=content.replace(b"\0", b"") if has_nul else content)


def _is_utf8(content: bytes) -> bool:
    with suppress(UnicodeError):
        return content.isascii() or bool(content.decode())
    return False


def open_table(source: Source, options: ReadOptions, suits: Callable[[Table], object]) -> Table:
    """The table in a source from `decoded`; in a workbook, the one that `suits`."""
    if source.content.startswith(_WORKBOOKS):
        options.refuse(source, "a workbook", "separator", "encoding")
        return _sheet_table(source, options.sheet, suits)
    options.refuse(source, "a file that is no workbook", "sheet")
    if source.content.startswith(_PARQUET):
        options.refuse(source, "a Parquet file", "separator", "encoding")
        return _parquet_table(source)
    if _JSON.match(source.content):
        options.refuse(source, "JSON", "separator")
        return _json_table(source, suits)
    separator = options.separator
    if separator and sum(separator in line for line in first_lines(source, source.content)) < 2:
        # The option may be meant for another of the run's files.
        options.refuse(source, f"a file whose rows have no {separator!r}", "separator")
        separator = None
    return split_text(source, separator)


def frame_table(frame: Any, source: Source) -> Table:
    """A DataFrame's columns, after the levels of its index that have names or hold dates."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    named = [
        ("date" if level.inferred_type in DATED_INDEX else level.name, level.to_series())
        for level in levels
        if level.inferred_type in DATED_INDEX or level.name is not None
    ]
    named += frame.items()
    return Table(source, [str(name) for name, _ in named], [_array(cells) for _, cells in named])


def _array(cells: Any) -> pa.Array:
    if cells.dtype.name.startswith("period"):
        cells = cells.dt.start_time
    if cells.dtype.kind == "O":
        cells = cells.astype("string")
    return _flat(pa.array(cells if cells.dtype.kind != "c" else cells.astype("string")))


def _flat(cells: Any) -> pa.Array:
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    return pa.nulls(len(cells)) if pa.types.is_nested(cells.type) else cells


def _parquet_table(source: Source) -> Table:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(source.content))
        rows = file.metadata.num_rows
        refuse_oversized(source, rows, rows * file.metadata.num_columns)
        stored = file.read()
        stored.validate(full=True)
        table = Table(source, stored.column_names, [_flat(column) for column in stored.columns])
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise source.error(f"A damaged Parquet file: {str(error)[:200]}") from None
    # A partitioned data set, such as NOAA's, keeps some columns in its folders' names.
    for name, value in re.findall(r"([^/\\=]+)=([^/\\]+)[/\\]", source.name):
        if name not in table.names:
            table = table.with_constant(name, value)
    return table


def _json_table(source: Source, suits: Callable[[Table], object]) -> Table:
    """The records or the columns in a JSON document, or in one with a record on each line."""
    content = source.content
    refuse_oversized(source, content.count(b"{"), _JSON_CELL_COST * content.count(b","))
    listed = b"[" + re.sub(rb"(?<=\})\s*\n(?=\{)", b",", content) + b"]"
    try:
        documents = json.loads(listed, parse_float=str, parse_int=str)
        found = _json_records(documents[0] if len(documents) == 1 else documents)
        frames = [pd.json_normalize(records) for records in found]
    except (ValueError, RecursionError) as error:
        raise source.error(f"Damaged JSON: {error}.", getattr(error, "lineno", None)) from None
    # GeoJSON keeps the values under "properties".
    for frame in frames:
        frame.columns = [name.removeprefix("properties.") for name in frame.columns]
    tables = [frame_table(frame, source) for frame in frames]
    if len(suitable := list(filter(suits, tables)) or tables) != 1:
        raise source.error(f"This JSON does not hold one list of records. {USE_A_DATAFRAME}")
    return suitable[0]


def _json_records(node: object) -> Iterator[list[Any]]:
    if isinstance(node, list) and node and all(isinstance(item, dict) for item in node):
        yield node
    elif isinstance(node, dict):
        lengths = {len(item) if isinstance(item, list) else 0 for item in node.values()}
        if len(node) > 1 and len(lengths) == 1 and 0 not in lengths:
            yield [dict(zip(node, row, strict=True)) for row in zip(*node.values(), strict=True)]
        else:
            for item in node.values():
                yield from _json_records(item)


def _sheet_table(
    source: Source, sheet: str | int | None, suits: Callable[[Table], object]
) -> Table:
    sheets = _sheets(source)
    if sheet is not None:
        by_name = {str(n): name for n, name in enumerate(sheets, 1)}
        by_name |= {name.strip().casefold(): name for name in sheets}
        if (chosen := by_name.get(str(sheet).strip().casefold())) is None:
            raise source.error(f"`--sheet {sheet!r}` names no sheet among {quoted(sheets)}.")
        sheets = {chosen: sheets[chosen]}
    tables = {}
    for name, rows in sheets.items():
        with suppress(InputError):
            tables[name] = split_text(replace(source, content=_as_csv(rows)), ";")
    suitable = [name for name, table in tables.items() if suits(table)]
    # A sheet of notes may hold a date, but has no column with a known name.
    suitable = [name for name in suitable if any(map(is_known, tables[name].names))] or suitable
    if len(suitable) > 1:
        raise source.error(
            f"Several sheets hold data: {quoted(suitable)}. Choose one with `--sheet`."
        )
    if not tables:
        raise source.error(f"No table was found in the sheets {quoted(sheets)}.")
    return tables[suitable[0]] if suitable else max(tables.values(), key=len)


def _sheets(source: Source) -> dict[str, list[Any]]:
    from python_calamine import CalamineError, load_workbook

    try:
        book = load_workbook(BytesIO(source.content))
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        )
        return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except (CalamineError, OSError) as error:
        raise source.error(f"Not a workbook that can be read: {error}.") from None


def _as_csv(rows: list[Any]) -> bytes:
    text = StringIO()
    csv.writer(text, delimiter=";", lineterminator="\n").writerows(rows)
    # A workbook stores whole numbers, such as years and station ids, as floats.
    return text.getvalue().replace(".0;", ";").replace(".0\n", "\n").replace("\r", " ").encode()
