"""What each command makes of one batch. A new step needs nothing but a function like these."""

from collections.abc import Callable, Sequence
from functools import partial

import pyarrow as pa

from stationwise.analysis.decoding import Decoding
from stationwise.analysis.indices.station import Choices
from stationwise.analysis.indices.tables import index_tables
from stationwise.analysis.monthly import monthly_tables
from stationwise.analysis.summary import Summary
from stationwise.precision.result import DecodedSeries
from stationwise.store.decoding import part_files
from stationwise.store.parts import Part
from stationwise.store.tables import as_arrow, with_levels


def keep_decoded(decoding: Decoding, part: Part) -> None:
    """`decode` in memory."""
    part.decoded = decoding.decoded


def save_decoded(decoding: Decoding, part: Part, *, values: bool) -> None:
    """`decode` into a folder."""
    part.files = part_files(decoding, part.name, values=values, levels=part.has_levels)
    part.tables = {"segments": as_arrow(decoding.segments), "series": as_arrow(decoding.series)}
    part.totals = Summary.of(decoding).to_json()


def analyse(
    decoding: Decoding, part: Part, *, rows_of: Callable[[DecodedSeries], pa.Table]
) -> None:
    """`restore`, `count` and `records`."""
    tables = [rows_of(one) for one in decoding if len(one)]
    part.totals = {"rows": list(map(len, tables))}
    if tables:
        rows = pa.concat_tables(tables, promote_options="default")
        part.tables = {"rows": with_levels(rows) if part.has_levels else rows}


def fit_trends(decoding: Decoding, part: Part, *, fit: Callable[..., pa.Table]) -> None:
    """`trend`, which logs the seasons that it leaves out."""
    analyse(decoding, part, rows_of=partial(fit, log=part.log))


def average_months(decoding: Decoding, part: Part) -> None:
    """`monthly`."""
    means, breaks = monthly_tables(decoding, part.log)
    part.tables = {"means": as_arrow(means), "breaks": as_arrow(breaks)}


def compute_indices(
    decoding: Decoding, part: Part, *, names: Sequence[str], choices: Choices, monthly: bool
) -> None:
    """`indices`."""
    indices, trends = index_tables(decoding, names, choices, monthly, part.log)
    part.tables = {"indices": indices, "trends": trends}
