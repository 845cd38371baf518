"""From checks to the series that analyses use."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from stationwise.io.joining import as_piece
from stationwise.model.log import EXAMPLES_PER_REASON, ReadLog
from stationwise.model.series import DOUBTED, PASSED, REJECTED, UNCHECKED, Series
from stationwise.quality.record import Record
from stationwise.quality.station import Station

LEFT_OUT = "values that are wrong by the quality checks (`--no-check` keeps them)"


def by_station(series: Iterable[Series]) -> dict[str, list[Series]]:
    """Each station's series."""
    stations = defaultdict(list)
    for one in series:
        stations[one.station].append(one)
    return stations


def with_verdicts(record: Record) -> Series:
    """A record's series, with a verdict on each value."""
    verdict = np.full(len(record.values), PASSED, np.uint8)
    for flags in record.flags:
        verdict[flags.days] = DOUBTED
    verdict[np.isnan(record.values)] = REJECTED
    return replace(record.series, verdict=verdict[record.day])


def without_wrong(together: list[Series]) -> list[Series]:
    """A station's series, with their wrong values set aside. An earlier verdict stands."""
    if all(one.rejected is not None for one in together):
        return together
    together = [one.whole() for one in together]
    found = {}
    if not all(one.verdict is not None and one.verdict.all() for one in together):
        records = Station.checked_alone(together).records.values()
        found = {record.series: record.wrong for record in records if not record.untouched}
    kept = []
    for one in together:
        wrong = found.get(one)
        if one.verdict is not None:
            fresh = False if wrong is None else wrong
            wrong = np.where(one.verdict == UNCHECKED, fresh, one.verdict == REJECTED)
        kept.append(one if wrong is None else one.rejecting(wrong))
    return kept


def with_wrong(series: Series) -> Series:
    """A series with all its values but the impossible ones, which only `check` reads at all."""
    if series.verdict is None and series.rejected is None:
        return series
    return without_impossible(replace(series.whole(), verdict=None), ReadLog())


def without_impossible(series: Series, log: ReadLog) -> Series:
    """A series as every command but `check` reads it."""
    piece = as_piece(series)
    (possible,) = piece.without(log, piece.impossible()).series()
    return replace(possible, dated=series.dated)


def first_reading(log: ReadLog) -> ReadLog:
    """An earlier result's log, less its count of wrong values, which each run makes afresh."""
    reading = ReadLog()
    reading.merge(log)
    reading.left_out.pop(LEFT_OUT, None)
    reading.examples.pop(LEFT_OUT, None)
    return reading


def count_wrong(series: Series, log: ReadLog) -> None:
    """Count the values that a series has set aside."""
    if wrong := series.rejected:
        first = wrong.select(slice(EXAMPLES_PER_REASON))
        examples = (
            f"{wrong.station} {wrong.element} {day}: {value:g} {wrong.grid.unit}"
            for day, value in zip(first.time.astype("datetime64[D]"), first.values, strict=True)
        )
        log.leave_out(LEFT_OUT, len(wrong), *examples)
