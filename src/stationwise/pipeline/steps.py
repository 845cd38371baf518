"""What each command makes of one batch. A new step needs nothing but a function like these."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from stationwise.analysis.decoding import Decoding
from stationwise.analysis.monthly import monthly_tables
from stationwise.analysis.summary import Summary
from stationwise.model.log import ReadLog
from stationwise.precision.result import DecodedSeries
from stationwise.store.decoding import part_files
from stationwise.store.parts import Part
from stationwise.store.tables import as_arrow, with_levels

Analysis = Callable[[DecodedSeries, ReadLog], pa.Table]
"""The rows that a command makes of one series."""


def keep_decoded(decoding: Decoding, part: Part) -> None:
    """`decode` in memory."""
    part.decoded = decoding.decoded


def save_decoded(decoding: Decoding, part: Part, *, values: bool) -> None:
    """`decode` into a folder."""
    part.files = part_files(decoding, part.name, values=values, levels=part.has_levels)
    part.tables = {"segments": as_arrow(decoding.segments), "series": as_arrow(decoding.series)}
    part.totals = Summary.of(decoding).to_json()


def analyse(decoding: Decoding, part: Part, *, analysis: Analysis) -> None:
    """`restore`, `count`, `trend` and `records`."""
    tables = [analysis(one, part.log) for one in decoding if len(one)]
    part.totals = {"rows": list(map(len, tables))}
    if tables:
        rows = pa.concat_tables(tables, promote_options="default")
        part.tables = {"rows": with_levels(rows) if part.has_levels else rows}


def average_months(decoding: Decoding, part: Part) -> None:
    """`monthly`."""
    means, breaks = monthly_tables(decoding, part.log)
    part.tables = {"means": as_arrow(means), "breaks": as_arrow(breaks)}


def without_log(rows: Callable[..., pa.Table], *arguments: object) -> Analysis:
    """An analysis that leaves nothing out. Unlike a lambda, it can be sent to a cluster."""
    return partial(_ignoring_log, rows, arguments)


def _ignoring_log(
    rows: Callable[..., pa.Table], arguments: tuple[object, ...], one: DecodedSeries, _: ReadLog
) -> pa.Table:
    return rows(one, *arguments)
