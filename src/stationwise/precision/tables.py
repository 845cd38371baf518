"""The tables that users see, for any number of decoded series."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stationwise.model.arrays import Int32s, Times
from stationwise.precision.result import CERTAIN, UNEXPLAINED, DecodedSeries, Era

SEGMENT_COLUMNS = "station element start end protocol n start_earliest start_latest unit step"
SERIES_COLUMNS = "station element n main_protocol diversity mean_precision misaligned unexplained"
# The usual time between values is taken as the least among this many.
_SPACING_SAMPLE = 1000


def segments_table(decoded: Sequence[DecodedSeries]) -> pd.DataFrame:
    """A row for each era: its span, its protocol, and the 95% interval of its start."""
    rows = [_segment(one, era) for one in decoded for era in one.eras]
    table = pd.DataFrame(rows, columns=[*SEGMENT_COLUMNS.split(), "level"])
    for column in ("start", "end", "start_earliest", "start_latest"):
        table[column] = _labels(table[column].to_numpy("datetime64[s]"), decoded)
    return table if _has_levels(decoded) else table.drop(columns="level")


def _segment(one: DecodedSeries, era: Era) -> tuple[Any, ...]:
    series, time, protocol = one.series, one.series.time, one.protocols[era.protocol]
    return (
        *(series.station, series.element, time[era.start], time[era.stop - 1]),
        *(one.name_of(era), era.size, _soonest(time, era.earliest), time[era.latest]),
        *(series.grid.unit.name, protocol.step_in(series.grid.unit), series.level),
    )


def _soonest(time: Times, position: int) -> np.datetime64:
    """When the value at `position` was first due: a change seen after a gap may lie within it."""
    if position < 2:
        return np.datetime64(time[position])
    spacing = np.diff(time[max(0, position - _SPACING_SAMPLE) : position + 1]).min()
    return np.datetime64(time[position - 1] + spacing)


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
    """A row for each value. The protocol of an off-lattice value is `unexplained`."""
    sizes = [len(one) for one in decoded]

    def joined(parts: list[NDArray[Any]], dtype: Any) -> NDArray[Any]:
        return np.concatenate(parts) if parts else np.empty(0, dtype)

    def repeated(labels: list[str]) -> pa.DictionaryArray:
        encoded = pa.array(labels, pa.string()).dictionary_encode()
        codes = encoded.indices.to_numpy().repeat(sizes)
        return pa.DictionaryArray.from_arrays(codes, encoded.dictionary, safe=False)

    starts = np.cumsum([0, *(len(one.tally) for one in decoded)]).tolist()
    rows = joined([one.row + start for one, start in zip(decoded, starts, strict=False)], np.int32)

    def looked_up(name: str) -> pa.Array:
        column = joined([getattr(one.lookup, name) for one in decoded], np.float64)
        return pc.take(pa.array(column, from_pandas=True), rows, boundscheck=False)

    names = [*dict.fromkeys(p.name for one in decoded for p in one.protocols), UNEXPLAINED]
    protocol = joined([_protocol_codes(one, names) for one in decoded], np.int32)
    columns = {
        "station": repeated([one.series.station for one in decoded]),
        "element": repeated([one.series.element for one in decoded]),
        "time": _labels(joined([one.series.time for one in decoded], "datetime64[s]"), decoded),
        "unit": repeated([one.series.grid.unit.name for one in decoded]),
        "archived": looked_up("archived"),
        "protocol": pa.DictionaryArray.from_arrays(protocol.take(rows), names, safe=False),
        **{name: looked_up(name) for name in ("reading", "corrected", "lower", "upper")},
        "probability": joined([one.confidence for one in decoded], np.uint8) / CERTAIN,
    }
    if _has_levels(decoded):
        levels = np.array([one.series.level for one in decoded], dtype=float)
        columns["level"] = pa.array(levels.repeat(sizes), from_pandas=True)
    return pa.table(columns)


def _protocol_codes(one: DecodedSeries, names: list[str]) -> Int32s:
    codes = np.array([names.index(protocol.name) for protocol in one.protocols], np.int32)
    return np.where(one.lookup.off_lattice, np.int32(len(names) - 1), codes[one.lookup.protocol])


def _labels(time: Times, decoded: Sequence[DecodedSeries]) -> NDArray[Any]:
    """Times, or positions if the series came as plain arrays."""
    if decoded and not any(one.series.dated for one in decoded):
        return time.astype("datetime64[D]").astype(np.int64)
    return time


def _has_levels(decoded: Sequence[DecodedSeries]) -> bool:
    return any(one.series.level is not None for one in decoded)
