"""The tables that users see, for any number of decoded series."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stationwise.model.arrays import Integers, Times
from stationwise.precision.result import CERTAIN, UNEXPLAINED, DecodedSeries, Era

SEGMENT_COLUMNS = "station element start end protocol n start_earliest start_latest unit step"
SERIES_COLUMNS = "station element n main_protocol diversity mean_precision misaligned unexplained"
WRONG = "wrong"
_RECOVERED = ("reading", "corrected", "lower", "upper")
_OPTIONAL = (*_RECOVERED, "probability", "level")
"""The columns that may be empty. Parquet writes the others faster for knowing that they are not."""
_CHUNK_ROWS = 64_000
"""So many stay in the processor's cache from being made until they are written."""
# The usual time between values is taken as the least among this many.
_SPACING_SAMPLE = 1000


def segments_table(decoded: Sequence[DecodedSeries]) -> pd.DataFrame:
    """A row for each era: its span, its protocol, and the 95% interval of its start."""
    rows = [_segment(one, era) for one in decoded for era in one.eras]
    names = [*SEGMENT_COLUMNS.split(), *["level"] * _has_levels(decoded)]
    columns: dict[str, Any] = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    for name in ("start", "end", "start_earliest", "start_latest"):
        columns[name] = _labels(np.array(columns[name], "datetime64[s]"), _is_dated(decoded))
    return pd.DataFrame(columns)


def _segment(one: DecodedSeries, era: Era) -> tuple[Any, ...]:
    """Times are in seconds, since pandas is slow to take in NumPy's single dates."""
    series, time, protocol = one.series, one.series.time.view(np.int64), one.protocols[era.protocol]
    return (
        *(series.station, series.element, time.item(era.start), time.item(era.stop - 1)),
        *(one.name_of(era), era.size, _soonest(time, era.earliest), time.item(era.latest)),
        *(series.grid.unit.name, protocol.step_in(series.grid.unit), series.level),
    )


def _soonest(time: Integers, position: int) -> int:
    """When the value at `position` was first due: a change seen after a gap may lie within it."""
    if position < 2:
        return int(time[position])
    spacing = np.diff(time[max(0, position - _SPACING_SAMPLE) : position + 1]).min()
    return int(time[position - 1] + spacing)


def series_table(decoded: Sequence[DecodedSeries]) -> pd.DataFrame:
    """A row for each series. `note` marks those that are derived, or too short to tell."""
    table = pd.DataFrame(
        [_summary(one) for one in decoded], columns=[*SERIES_COLUMNS.split(), "unit", "note"]
    )
    selections = [one.selection for one in decoded]
    if any(selections):
        table["selected"] = ["+".join(s.selected) if s else "" for s in selections]
        table["criterion"] = [s.criterion if s else "" for s in selections]
        table["criterion_value"] = [s.score if s else np.nan for s in selections]
        table["transitions"] = [
            str(list(map(list, s.transitions))) if s else "" for s in selections
        ]
    if _has_levels(decoded):
        table["level"] = [one.series.level for one in decoded]
    return table


def _summary(one: DecodedSeries) -> tuple[Any, ...]:
    series, lookup = one.series, one.lookup
    by_name: Counter[str] = Counter()
    by_practice: Counter[str] = Counter()
    for era in one.eras:
        for number, share in era.shares.items():
            by_name[one.protocols[number].name] += round(share * era.size)
            by_practice[one.protocols[number].practice] += round(share * era.size)
    size = len(series) or np.nan
    return (
        *(series.station, series.element, len(series)),
        max(by_name, key=by_name.__getitem__, default=""),
        gini_simpson(list(by_practice.values())),
        float((one.tally * (lookup.upper - lookup.lower)).sum()) / size,
        one.misaligned / size,
        one.unexplained / size,
        *(series.grid.unit.name, one.note),
    )


def gini_simpson(counts: Sequence[int]) -> float:
    """Rhines et al. (2015), Eq. 13: G = 1 - Σ p², the chance that two values differ in protocol."""
    return 1 - sum(count**2 for count in counts) / sum(counts) ** 2 if counts else 0.0


def values_table(decoded: Sequence[DecodedSeries]) -> pa.Table:
    """A row for each value. The protocol of an off-lattice value is `unexplained`.

    That of a value which the checks left out is `wrong`, and it has only its `archived` number.
    """
    return pa.concat_tables(values_in_chunks(decoded))


def values_in_chunks(decoded: Sequence[DecodedSeries]) -> Iterator[pa.Table]:
    """`values_table`, a few series at a time."""
    names = [*dict.fromkeys(p.name for one in decoded for p in one.protocols), UNEXPLAINED]
    names += [WRONG] * any(one.series.rejected for one in decoded)
    dated, levels = _is_dated(decoded), _has_levels(decoded)
    sizes = np.array([len(one) for one in decoded], np.int64)
    _, starts = np.unique((sizes.cumsum() - sizes) // _CHUNK_ROWS, return_index=True)
    for start, stop in pairwise([0, *starts[1:].tolist(), len(decoded)]):
        columns = _value_columns(decoded[start:stop], names, dated=dated, levels=levels)
        fields = [pa.field(name, one.type, name in _OPTIONAL) for name, one in columns.items()]
        yield pa.table(columns, pa.schema(fields))


def _value_columns(
    decoded: Sequence[DecodedSeries], names: list[str], *, dated: bool, levels: bool
) -> dict[str, pa.Array]:
    parts = [_values(one, names) for one in decoded]
    sizes = [len(part["row"]) for part in parts]

    def joined(name: str, dtype: Any) -> NDArray[Any]:
        return np.concatenate([part[name] for part in parts]) if parts else np.empty(0, dtype)

    def repeated(labels: list[str]) -> pa.DictionaryArray:
        distinct = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        codes = np.array([distinct[label] for label in labels], np.int32).repeat(sizes)
        return pa.DictionaryArray.from_arrays(codes, pa.array(distinct, pa.string()), safe=False)

    starts = np.cumsum([0, *(len(part["protocol"]) for part in parts)], dtype=np.int32)
    rows = joined("row", np.int32)
    rows += starts[:-1].repeat(sizes)

    def looked_up(name: str) -> pa.Array:
        return pc.take(pa.array(joined(name, float), from_pandas=True), rows, boundscheck=False)

    protocol, confidence = joined("protocol", np.int32).take(rows), joined("confidence", np.uint8)
    any_wrong = any(one.series.rejected for one in decoded)
    wrong = protocol == names.index(WRONG) if any_wrong else None
    columns = {
        "station": repeated([one.series.station for one in decoded]),
        "element": repeated([one.series.element for one in decoded]),
        "time": pa.array(_labels(joined("time", "datetime64[s]"), dated)),
        "unit": repeated([one.series.grid.unit.name for one in decoded]),
        "archived": looked_up("archived"),
        "protocol": pa.DictionaryArray.from_arrays(protocol, names, safe=False),
        **{name: looked_up(name) for name in _RECOVERED},
        "probability": pa.array(confidence / CERTAIN, mask=wrong),
    }
    if any("shift" in part for part in parts):
        # The reading stays the observer's own, and rain has no shift.
        shifts = [part.get("shift", np.zeros(len(part["row"]))) for part in parts]
        shift = np.concatenate(shifts, dtype=float)
        for name in ("archived", "corrected", "lower", "upper"):
            columns[name] = pc.add(columns[name], shift)
    if levels:
        pressures = np.array([one.series.level for one in decoded], dtype=float)
        columns["level"] = pa.array(pressures.repeat(sizes), from_pandas=True)
    return columns


def _values(one: DecodedSeries, names: list[str]) -> dict[str, NDArray[Any]]:
    """The columns of a series' lookup table, and each value's `row`, `time` and `confidence`."""
    lookup, wrong = one.lookup, one.series.rejected
    codes = np.array([names.index(protocol.name) for protocol in one.protocols], np.int32)
    protocol = np.where(lookup.off_lattice, names.index(UNEXPLAINED), codes.take(lookup.protocol))
    table = {name: getattr(lookup, name) for name in ("archived", *_RECOVERED)}
    table["protocol"] = protocol
    each: dict[str, Any] = {"row": one.row, "time": one.series.time, "confidence": one.confidence}
    if one.series.shift is not None:
        each["shift"] = one.series.shift
    if not wrong:
        return table | each
    # Each wrong value gets a row of its own at the end of the lookup table.
    added: dict[str, Any] = {
        "archived": wrong.values,
        "protocol": np.full(len(wrong), names.index(WRONG), np.int32),
        **dict.fromkeys(_RECOVERED, np.full(len(wrong), np.nan)),
        "row": len(protocol) + np.arange(len(wrong)),
        "time": wrong.time,
        "confidence": 0,
        "shift": 0,
    }
    places = one.series.time.searchsorted(wrong.time)
    table = {name: np.append(column, added[name]) for name, column in table.items()}
    return table | {name: np.insert(column, places, added[name]) for name, column in each.items()}


def _labels(time: Times, dated: bool) -> NDArray[Any]:
    """Times, or positions if the series came as plain arrays."""
    return time if dated else time.astype("datetime64[D]").astype(np.int64)


def _is_dated(decoded: Sequence[DecodedSeries]) -> bool:
    return not decoded or any(one.series.dated for one in decoded)


def _has_levels(decoded: Sequence[DecodedSeries]) -> bool:
    return any(one.series.level is not None for one in decoded)
