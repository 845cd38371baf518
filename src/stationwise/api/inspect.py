"""How files are understood, before any work is done on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from stationwise.io.joining import joined_series
from stationwise.io.memory import Labelled, is_labelled, read_in_memory
from stationwise.io.monthly import Reader, Reading, or_problem, read_means
from stationwise.io.options import ReadOptions
from stationwise.io.piece import Piece
from stationwise.io.series import nothing_read, read_source, refuse_unused_options, sources
from stationwise.io.sources import IN_MEMORY, Inputs, Source, map_sources
from stationwise.io.stations import listed_in
from stationwise.model.log import ReadLog
from stationwise.model.options import TableOptions
from stationwise.model.progress import Progress, no_progress
from stationwise.model.public import public

_KEYS = ["element", "level", "unit", "step"]
_MERGE = {"n": "sum", "start": "min", "end": "max", "lowest": "min", "highest": "max"}
_COLUMNS = ["station", *_KEYS, *_MERGE]
VALUES_JOINED_AT_ONCE = 20_000_000
"""They take about a gigabyte. A whole archive is summarised in parts of this size."""
_IN_PARTS = "so large an input is summarised in parts, and a date in two of them counts twice"


@dataclass(frozen=True)
class Inspection:
    """What some input holds."""

    series: pd.DataFrame
    """station, element, level, unit, step, n, start, end, lowest, highest."""
    listed_stations: int
    """The number of rows in the input's lists of stations."""
    log: ReadLog

    @property
    def elements(self) -> pd.DataFrame:
        """The same for each element, with the number of its stations."""
        groups = self.series.groupby(_KEYS, dropna=False)
        return (
            groups.agg({"station": "nunique"} | _MERGE)
            .rename(columns={"station": "stations"})
            .reset_index()
        )


@public
def inspect(
    inputs: Inputs | Labelled,
    *,
    element: str | Sequence[str] | None = None,
    progress: Progress = no_progress,
    **options: Unpack[TableOptions],
) -> Inspection:
    """Read data as every other function does, and keep only a summary.

    Parameters
    ----------
    inputs : path, sequence of paths, pandas.DataFrame, xarray.Dataset or xarray.DataArray
        Files, folders or archives, or data in memory. A station in several files is joined.
    element : str or sequence of str, optional
        GHCN's name for what to read. By default every element that has a known unit.
    progress : callable, optional
        Called with the stage, the work done and its total.

    Returns
    -------
    Inspection
        The tables ``series`` and ``elements``, and a ``log`` of the formats, the assumptions and
        what was left out.

    Examples
    --------
    >>> import pandas as pd
    >>> import stationwise as sw
    >>> days = pd.DataFrame({"date": ["2020-07-01", "2020-07-02"], "tmax (F)": [70, 73]})
    >>> sw.inspect(days).elements[["element", "unit", "step", "n", "highest"]]
      element unit  step  n  highest
    0    TMAX    F   1.0  2     73.0
    """
    reading = ReadOptions.of(element=element, **options)
    reading = replace(reading, everything=not reading.elements)
    log, summary, listed = ReadLog(), pd.DataFrame(columns=_COLUMNS), 0

    def read_one(source: Source) -> tuple[list[Piece], int, ReadLog, float]:
        read = (
            partial(read_in_memory, inputs) if is_labelled(inputs) else partial(read_source, source)
        )
        pieces, its_log = _as_any_command(read, source, reading)
        stations = sum(map(len, listed_in(source, reading, its_log))) if source.content else 0
        return pieces, stations, its_log, source.done

    every = [IN_MEMORY] if is_labelled(inputs) else sources(inputs, log)
    pieces: list[Piece] = []
    held = 0
    for found, stations, its_log, done in map_sources(read_one, every):
        if held > VALUES_JOINED_AT_ONCE:
            summary = _summarised(pieces, summary, log)
            pieces, held = [], 0
            log.assume(_IN_PARTS)
        pieces += found
        held += sum(map(len, found))
        listed += stations
        log.merge(its_log)
        progress("Reading", done, 1)
    refuse_unused_options(reading, log)
    summary = _summarised(pieces, summary, log)
    if summary.empty and not listed:
        raise nothing_read(log, reading)
    return Inspection(summary, listed, log)


def _as_any_command(read: Reader, source: Source, options: ReadOptions) -> Reading:
    """What `decode` would read, or else what `average` would, which expects monthly means."""
    pieces, log = or_problem(read, options)
    wanted = options.elements or ("TAVG",)
    if not pieces and log.problems and wanted in (("TAVG",), ("TMAX",), ("TMIN",)):
        for_average = replace(options, elements=wanted, averaging=True, everything=False)
        means, its_log = or_problem(partial(read_means, read, source), for_average)
        if means:
            its_log.assume("the values are monthly mean temperatures, as `average` takes them")
            return means, its_log
    asked = [piece for piece in pieces if not options.elements or piece.element in options.elements]
    return asked, log


def _summarised(pieces: list[Piece], earlier: pd.DataFrame, log: ReadLog) -> pd.DataFrame:
    """The `earlier` summary, extended by pieces that are joined as for any command."""
    rows = [
        (
            *(one.station, one.element, one.level or np.nan, one.grid.unit.name),
            *(float(one.grid.step), len(one), one.time[0], one.time[-1]),
            *one.grid.values(np.array([one.counts.min(), one.counts.max()])),
        )
        for one in joined_series(pieces, log)
    ]
    if not rows:
        return earlier
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table = pd.concat([earlier, table]) if len(earlier) else table
    return table.groupby(["station", *_KEYS], dropna=False).agg(_MERGE).reset_index()
