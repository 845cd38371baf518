"""How an analysis of one series runs over a whole archive, and reaches its table and its file."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from stationwise.api._pipeline import Out
from stationwise.model.checks import whole_number
from stationwise.model.deferred import xr
from stationwise.model.errors import StationwiseError
from stationwise.pipeline.run import Pipeline, Step
from stationwise.store.output import output_file
from stationwise.store.parts import Part
from stationwise.store.tables import write_csv_tables, write_parquet_tables

Writers = Mapping[str, Callable[[Iterable[pa.Table], Path], None]]
TABLE_WRITERS: Writers = {".csv": write_csv_tables, ".parquet": write_parquet_tables}


def run_analysis(
    command: str,
    settings: Mapping[str, Any],
    step: Step,
    pipeline: Pipeline,
    *,
    out: Out | None,
    keep: int | None,
    writers: Writers = TABLE_WRITERS,
    finer: int = 1,
    checkpoints: bool = True,
) -> pd.DataFrame:
    """Analyse every series, write the rows to `out`, and return those of the first `keep`."""
    head = Head(keep)
    parts = partial(pipeline.parts, step, finer=finer, checkpoints=checkpoints)
    if out is None:
        deque(_rows(parts(), head), maxlen=0)
    else:
        path = Path(out).expanduser()
        if not (write := writers.get(path.suffix.lower())):
            raise StationwiseError(
                f"Cannot tell a format from the name {path.name!r}. "
                f"Give `--out` a file that ends in {' or '.join(writers)}."
            )
        fingerprint = pipeline.fingerprint(command, settings)
        with output_file(path, command, pipeline.inputs, fingerprint=fingerprint) as output:
            write(_rows(parts(output), head), output.path)
            recorded = {**settings, "decoding": pipeline.recorded}
            output.publish(recorded, pipeline.log, series=head.groups, rows=head.rows)
    table = _as_pandas(head.tables)
    table.attrs = {"series": head.groups, "rows": head.rows, "log": pipeline.log.to_json()}
    return table


def with_to_xarray(
    table: pd.DataFrame, layout: Callable[..., "xr.Dataset"], *arguments: object
) -> pd.DataFrame:
    """Make this table's `to_xarray` call `layout`, a function of `results.datasets`.

    A subclass would do this too, but pandas' own tests for equal frames refuse subclasses.
    """
    object.__setattr__(table, "to_xarray", partial(layout, table, *arguments))
    return table


class Head:
    """The rows of the first `keep` series or stations, or of all, and a count of all that pass."""

    def __init__(self, keep: int | None) -> None:
        self.keep = keep if keep is None else whole_number("--keep", keep, 0)
        self.groups = self.rows = 0
        self.tables: list[pa.Table] = []

    def add(self, table: pa.Table, lengths: list[int]) -> pa.Table:
        """Take in a table whose series or stations have so many rows each, and pass it on."""
        room = len(lengths) if self.keep is None else max(self.keep - self.groups, 0)
        # Even an empty result has the columns.
        if room or not self.tables:
            self.tables.append(table[: sum(lengths[:room])])
        self.groups += len(lengths)
        self.rows += len(table)
        return table


def _rows(parts: Iterable[Part], head: Head) -> Iterator[pa.Table]:
    for part in parts:
        if lengths := part.totals["rows"]:
            yield head.add(part.tables["rows"], lengths)
    if not head.tables:
        raise StationwiseError("The input has no values.")


def _as_pandas(tables: list[pa.Table]) -> pd.DataFrame:
    """Whole numbers stay whole where some are empty, as the all-time record's month is."""
    table = pa.concat_tables(tables, promote_options="default")
    whole = (one.name for one in table.schema if pa.types.is_integer(one.type))
    gappy = {name: "Int64" for name in whole if table[name].null_count}
    frame = table.to_pandas(use_threads=False)
    return frame.astype(gappy) if gappy else frame
