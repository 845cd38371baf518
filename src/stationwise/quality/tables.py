"""A record's flags as the rows of `flags.csv`."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stationwise.model.arrays import Floats
from stationwise.quality.record import Check, Flags, Record

WRONG, SUSPECT, RIGHT = "wrong", "suspect", "right"
"""Only a user calls a value right."""
FLAGS = pa.schema(
    {
        "station": pa.string(),
        "element": pa.string(),
        "time": pa.timestamp("s"),
        "value": pa.float64(),
        "check": pa.string(),
        "verdict": pa.string(),
        "likely": pa.float64(),
        "evidence": pa.string(),
        "unit": pa.string(),
    }
)
_FIELD = re.compile(r"\{:?([^}]*)\}")
# These say only that a value is odd, so any check that names a cause is preferred.
_VAGUE = (Check.impossible, Check.climate, Check.neighbours, Check.spike, Check.inconsistent)


def flags_table(records: Iterable[Record]) -> pa.Table:
    """A row for each flagged value, with the gravest of its flags."""
    return pa.concat_tables([_rows(one) for one in records if one.flags] or [FLAGS.empty_table()])


def _rows(record: Record) -> pa.Table:
    series, flags = record.series, record.flags
    sizes = [len(one.days) for one in flags]
    days = np.concatenate([one.days for one in flags])
    wrong = np.concatenate([one.wrong for one in flags])
    vague = np.repeat([one.check in _VAGUE for one in flags], sizes)
    order = np.lexsort((vague, ~wrong, days))
    chosen = order[np.unique(days[order], return_index=True)[1]]
    rows = record.day.searchsorted(days[chosen], side="right") - 1
    likely = _as_archived(record, np.concatenate([one.likely for one in flags])[chosen])
    sentences = pa.concat_arrays([_sentences(record, one) for one in flags])
    columns = [
        pa.repeat(series.station, len(rows)),
        pa.repeat(series.element, len(rows)),
        series.time[rows],
        series.grid.values(series.counts[rows]),
        pa.array([str(one.check) for one in flags]).take(
            np.arange(len(flags)).repeat(sizes)[chosen]
        ),
        pa.array([SUSPECT, WRONG]).take(wrong[chosen].astype(np.int8)),
        pa.array(likely, from_pandas=True),
        sentences.take(chosen),
        pa.repeat(series.grid.unit.name, len(rows)),
    ]
    return pa.table(columns, schema=FLAGS)


def _as_archived(record: Record, values: NDArray[Any]) -> Floats:
    """Values in C or mm, on the archive's grid."""
    grid, known = record.series.grid, ~np.isnan(values)
    factor, shift = map(float, record.unit.conversion(grid.unit))
    snapped = grid.values(grid.snap(np.where(known, values, 0) * factor + shift))
    return np.where(known, snapped, np.nan)


def _sentences(record: Record, flags: Flags) -> pa.Array:
    if not flags.details:
        return pa.repeat(flags.evidence, len(flags.days))
    first, *rest = _FIELD.split(flags.evidence)
    pieces: list[str | pa.Array] = [first]
    for form, text, detail in zip(rest[::2], rest[1::2], flags.details, strict=True):
        unit = f" {record.series.grid.unit}" * (form == "v")
        pieces += [pa.array(_shown(record, form, detail)).cast(pa.string()), unit + text]
    return pc.binary_join_element_wise(*pieces, "")


def _shown(record: Record, form: str, detail: NDArray[Any]) -> NDArray[Any]:
    if form == "v":
        return _as_archived(record, detail).round(2)
    if form == "d":
        return np.asarray(detail + record.first).astype("datetime64[D]")
    return np.rint(detail) if detail.dtype.kind == "f" else detail
