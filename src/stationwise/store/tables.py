"""Tables of any length as CSV or Parquet. Users' text stays text, even in a spreadsheet."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv, parquet

from stationwise.store.record import damaged

STATION_COLUMNS = {
    "station": "str",
    **dict.fromkeys(("latitude", "longitude", "elevation"), "float64"),
    "name": "str",
}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Large enough for Parquet to compress well, and small beside a batch of stations.
_CHUNK_BYTES = 16 * 2**20


def write_csv(table: pd.DataFrame, path: Path, float_format: str = "%.10g") -> None:
    """Write a table that is in memory, with its numbers rounded as in `float_format`."""
    rounded = {
        name: np.char.mod(float_format, column.to_numpy()).astype(float)
        for name, column in table.select_dtypes(float).items()
    }
    write_csv_tables([as_arrow(table.assign(**rounded))], path)


def write_csv_tables(tables: Iterable[pa.Table], path: Path) -> None:
    """Write the rows of all tables, with ISO 8601 times and text that is never a formula."""
    with path.open("wb") as file:
        for number, chunk in enumerate(_chunks(map(_for_spreadsheets, tables))):
            if number == 0:
                file.write(",".join(chunk.column_names).encode() + b"\n")
            quoting = "needed" if any(map(_needs_quotes, chunk.columns)) else "none"
            options = csv.WriteOptions(include_header=False, quoting_style=quoting)
            # For an empty batch, Arrow would write whatever its buffer holds.
            batches = [batch for batch in chunk.to_batches() if len(batch)]
            if batches:
                csv.write_csv(pa.Table.from_batches(batches), file, options)


def write_parquet_tables(tables: Iterable[pa.Table], path: Path) -> None:
    """Write the rows of one or more tables."""
    chunks = _chunks(tables)
    first = next(chunks)
    # Draws never repeat, and trying a dictionary on them doubles the time.
    repetitive = [name for name in first.column_names if not name.startswith(("draw", "time"))]
    with parquet.ParquetWriter(path, first.schema, use_dictionary=repetitive) as writer:
        for chunk in chain([first], chunks):
            writer.write_table(chunk)


def read_csv(path: Path, columns: dict[str, str], command: str) -> pd.DataFrame:
    """Read back the `columns`, with their types, of a table that `command` wrote."""
    blank = {name: [""] for name, kind in columns.items() if kind == "float64"}
    try:
        table = pd.read_csv(
            path, usecols=list(columns), dtype=columns, keep_default_na=False, na_values=blank
        )
    except (OSError, ValueError) as error:
        raise damaged(path, command) from error
    for name in (name for name, kind in columns.items() if kind == "str"):
        table[name] = _respelt(pa.array(table[name]), _unquoted).to_pandas()
    return table.astype(columns)


def as_arrow(table: pd.DataFrame) -> pa.Table:
    """A table without its index."""
    return pa.Table.from_pandas(table, preserve_index=False, nthreads=1)


def _chunks(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for table in tables:
        waiting.append(table)
        size += table.nbytes
        if size >= _CHUNK_BYTES:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def with_levels(table: pa.Table) -> pa.Table:
    """Surface records get an empty `level`, so that they can share a file with soundings."""
    empty = pa.nulls(len(table), pa.float64())
    return table if "level" in table.column_names else table.append_column("level", empty)


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    return pa.table(list(map(_as_written, table.columns)), table.column_names)


def _as_written(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        times = column.to_numpy()
        if np.array_equal(times, times.astype("datetime64[D]")):
            return column.cast(pa.date32()).cast(pa.string())
        return compute.replace_substring(column.cast(pa.timestamp("s")).cast(pa.string()), " ", "T")
    return _respelt(column, _quoted) if _is_text(column) else column


def _quoted(text: str) -> str:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _unquoted(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def _respelt(column: pa.ChunkedArray, respell: Callable[[str], str]) -> pa.ChunkedArray:
    distinct = column.unique()
    changed = pa.array((text and respell(text) for text in distinct.to_pylist()), column.type)
    return column if changed.equals(distinct) else changed.take(compute.index_in(column, distinct))


def _needs_quotes(column: pa.ChunkedArray) -> bool:
    """Arrow quotes all text or none, so plain files stay plain only if we look first."""
    return _is_text(column) and bool(
        compute.any(compute.match_substring_regex(column, '[",\r\n]')).as_py()
    )


def _is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))
