"""What may tell interleaved protocols apart: a value's source, its time, or its size."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers
from stationwise.model.series import Series
from stationwise.precision.preimage import Span

# An archive that keeps only so many digits changes its step at a round number.
SIZE_EDGES = np.array([*range(-50, 0, 5), 0, 1, *range(5, 101, 5)])
MINUTE, HOUR, DAY = 60, 3600, 86400


class Cue(NamedTuple):
    """A division of a series' values into classes, each of which has its own shares."""

    name: str
    size: int
    """How many classes there are."""
    classify: Callable[[Integers], Bytes]
    """The classes of the values at some positions. Most searches need only a few values."""


NO_CUE = Cue("", 1, lambda where: np.zeros(len(where), np.uint8))


def cues_of(series: Series, span: Span, rows: Int32s) -> list[Cue]:
    """The divisions of a series, whose values have these `rows` of the `span`."""
    seconds, source = series.time.view(np.int64), series.source
    size = SIZE_EDGES.searchsorted(span.grid.values(span.counts), side="right").astype(np.uint8)
    return [
        *([] if source is None else [Cue("source", int(source.max()) + 1, source.take)]),
        Cue("minute", HOUR // MINUTE, lambda where: _clock(seconds, where, by_hour=False)),
        Cue("hour", DAY // HOUR, lambda where: _clock(seconds, where, by_hour=True)),
        Cue("size", len(SIZE_EDGES) + 1, lambda where: size.take(rows.take(where))),
    ]


@kernel
def _clock(seconds: Integers, where: Integers, by_hour: bool) -> Bytes:
    """The hour, or else the minute, of the values at `where`."""
    shown = np.empty(len(where), np.uint8)
    for i in range(len(where)):
        time = np.uint32(seconds[np.uint32(where[i])] % DAY)
        shown[i] = time // HOUR if by_hour else time % HOUR // MINUTE
    return shown


@kernel
def distinct_pairs(codes: Int32s, classes: Bytes) -> tuple[Int32s, Integers, Floats]:
    """Number the distinct pairs of a code and a class from 1, without sorting.

    Returns the number of each value's pair, and each pair's first position and frequency.
    """
    place, used, greatest = np.zeros(256, np.int64), 0, 0
    for i in range(len(codes)):
        greatest = max(greatest, codes[i])
        if not place[classes[i]]:
            place[classes[i]] = used = used + 1
    known, pair = np.zeros((used, greatest + 1), np.int32), np.empty(len(codes), np.int32)
    first, frequency, pairs = np.empty(len(codes), np.int64), np.empty(len(codes)), 0
    for i in range(len(codes)):
        cell = np.uint32(place[classes[i]] - 1), np.uint32(codes[i])
        if not known[cell]:
            first[pairs], frequency[pairs] = i, 0
            known[cell] = pairs = pairs + 1
        pair[i] = known[cell]
        frequency[np.uint32(known[cell] - 1)] += 1
    return pair, first[:pairs], frequency[:pairs]
