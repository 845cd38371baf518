"""What may tell interleaved protocols apart: a value's source, its time, or its size."""

from typing import NamedTuple

import numpy as np

from stationwise.model.arrays import Bytes
from stationwise.model.series import Series
from stationwise.precision.preimage import Span

# An archive that keeps only so many digits changes its step at a round number.
SIZE_EDGES = np.array([*range(-50, 0, 5), 0, 1, *range(5, 101, 5)])


class Cue(NamedTuple):
    """A division of a series' values into classes, each of which has its own mixture."""

    name: str
    classes: Bytes
    """The class of each value."""


def cues_of(series: Series) -> list[Cue]:
    """The divisions of a series. The first has a single class, and so tells nothing."""
    span = Span.covering(series.grid, series.counts)
    hour, minute = np.divmod((series.time.view(np.int64) // 60 % (24 * 60)).astype(np.int16), 60)
    size = SIZE_EDGES.searchsorted(series.grid.values(span.counts), side="right")
    labels = {
        "source": series.source,
        "minute": minute,
        "hour": hour,
        "size": size[span.rows(series.counts)],
    }
    varied = {name: x for name, x in labels.items() if x is not None and x.min() < x.max()}
    return [
        Cue("", np.zeros(len(series), np.uint8)),
        *(Cue(name, label.astype(np.uint8)) for name, label in varied.items()),
    ]
