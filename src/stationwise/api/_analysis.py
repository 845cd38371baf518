"""How an analysis of one series runs over a whole archive, and reaches its table and its file."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from stationwise.api._pipeline import Out
from stationwise.model.checks import whole_number
from stationwise.model.errors import StationwiseError
from stationwise.pipeline import steps
from stationwise.pipeline.run import Pipeline
from stationwise.store.output import Output, output_file
from stationwise.store.tables import write_csv_tables, write_parquet_tables

if TYPE_CHECKING:
    import xarray as xr

# So many draws take as much memory as the rest of a row of `restore`.
_DRAWS_PER_BATCH = 6

Writer = Callable[[Iterable[pa.Table], Path], None]


@dataclass
class Analysis:
    """A command's name and settings, and the rows that it makes of each series."""

    command: str
    settings: Mapping[str, Any]
    rows: steps.Analysis
    more_writers: Mapping[str, Writer] = field(default_factory=dict)
    """By suffix, besides CSV and Parquet."""
    draws: int | None = None
    """How many times it draws each value, if it has a row for each."""

    def run(self, pipeline: Pipeline, out: Out | None, keep: int | None) -> pd.DataFrame:
        """Analyse every series, write the rows to `out`, and return those of the first `keep`."""
        keep = keep if keep is None else whole_number("--keep", keep, 0)
        kept: list[pa.Table] = []
        size = {"series": 0, "rows": 0}

        def tables(output: Output | None) -> Iterator[pa.Table]:
            step = partial(steps.analyse, analysis=self.rows)
            # Rows for every value are large, and quicker to make again than to store.
            finer, checkpoints = 1 + (self.draws or 0) // _DRAWS_PER_BATCH, self.draws is None
            for part in pipeline.parts(step, output, finer=finer, checkpoints=checkpoints):
                if lengths := part.totals["rows"]:
                    table = part.tables["rows"]
                    room = None if keep is None else max(keep - size["series"], 0)
                    if room != 0 or not kept:
                        kept.append(table[: sum(lengths[:room])])
                    size.update(
                        series=size["series"] + len(lengths), rows=size["rows"] + len(table)
                    )
                    yield table
            if not kept:
                raise StationwiseError("The input has no values.")

        if out is None:
            deque(tables(None), maxlen=0)
        else:
            path = Path(out).expanduser()
            write, fingerprint = (
                self._writer(path),
                pipeline.fingerprint(self.command, self.settings),
            )
            with output_file(
                path, self.command, pipeline.inputs, fingerprint=fingerprint
            ) as output:
                write(tables(output), output.path)
                output.publish(
                    {**self.settings, "decoding": pipeline.recorded}, pipeline.log, **size
                )
        table = _to_pandas(pa.concat_tables(kept, promote_options="default"))
        table.attrs = {**size, "log": pipeline.log.to_json()}
        return table

    def _writer(self, out: Path) -> Writer:
        writers = {".csv": write_csv_tables, ".parquet": write_parquet_tables, **self.more_writers}
        if out.suffix.lower() not in writers:
            raise StationwiseError(
                f"Cannot tell a format from the name {out.name!r}. "
                f"Give `--out` a file that ends in {' or '.join(writers)}."
            )
        return writers[out.suffix.lower()]


def with_to_xarray(table: pd.DataFrame, layout: str, *arguments: object) -> pd.DataFrame:
    """Make this table's `to_xarray` the function `layout` of `results.datasets`.

    A subclass would do this too, but pandas' own tests for equal frames refuse subclasses.
    """

    def to_xarray() -> "xr.Dataset":
        """This result as a CF Dataset."""
        from stationwise.results import datasets

        dataset: xr.Dataset = getattr(datasets, layout)(table, *arguments)
        return dataset

    object.__setattr__(table, "to_xarray", to_xarray)
    return table


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    """Whole numbers stay whole where some are empty, as the all-time record's month is."""
    gappy = [
        name
        for name, column in zip(table.column_names, table.columns, strict=True)
        if pa.types.is_integer(column.type) and column.null_count
    ]
    return table.to_pandas().astype(dict.fromkeys(gappy, "Int64"))
