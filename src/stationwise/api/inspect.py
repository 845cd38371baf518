"""How files are understood, before any work is done on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from stationwise.io.joining import alike, join
from stationwise.io.memory import Labelled, is_labelled, read_in_memory
from stationwise.io.monthly import Reader, Reading, or_problem, read_means
from stationwise.io.options import ReadOptions
from stationwise.io.piece import SECONDS, Piece
from stationwise.io.series import nothing_read, read_source, refuse_unused_options, sources
from stationwise.io.sources import IN_MEMORY, Inputs, Source, map_sources
from stationwise.io.stations import listed_in
from stationwise.model.log import ReadLog
from stationwise.model.options import TableOptions
from stationwise.model.progress import Progress, no_progress
from stationwise.model.public import public

_KEYS = ["element", "level", "unit", "step"]
_MERGE = {"n": "sum", "start": "min", "end": "max", "lowest": "min", "highest": "max"}
_SOURCES_BETWEEN_MERGES = 50
"""A small table for each file of a whole archive would take gigabytes."""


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
        Each file is summarised by itself, so a date that is in two files counts twice.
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
    log, summaries, listed = ReadLog(), [], 0

    def summarise(source: Source) -> tuple[list[pd.DataFrame], int, ReadLog, float]:
        read = (
            partial(read_in_memory, inputs) if is_labelled(inputs) else partial(read_source, source)
        )
        pieces, its_log = _as_any_command(read, source, reading)
        stations = sum(map(len, listed_in(source, reading, its_log))) if source.content else 0
        joined = [join(group, its_log) for group in alike(pieces)]
        return [_summary(piece) for piece in joined if len(piece)], stations, its_log, source.done

    every = [IN_MEMORY] if is_labelled(inputs) else sources(inputs, log)
    for found, stations, its_log, done in map_sources(summarise, every):
        summaries += found
        listed += stations
        log.merge(its_log)
        progress("Reading", done, 1)
        if len(summaries) > _SOURCES_BETWEEN_MERGES:
            summaries = [_merged(summaries)]
    refuse_unused_options(reading, log)
    if not summaries and not listed:
        raise nothing_read(log, reading)
    empty = pd.DataFrame(columns=["station", *_KEYS, *_MERGE])
    return Inspection(_merged(summaries) if summaries else empty, listed, log)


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
    return [
        piece for piece in pieces if piece.element in (options.elements or [piece.element])
    ], log


def _summary(piece: Piece) -> pd.DataFrame:
    firsts, grid = piece.offsets[:-1], piece.grid
    return pd.DataFrame(
        {
            "station": piece.stations,
            "element": piece.element,
            "level": piece.level or np.nan,
            "unit": grid.unit.name,
            "step": float(grid.step),
            "n": np.diff(piece.offsets),
            "start": piece.time[firsts].astype(SECONDS),
            "end": piece.time[piece.offsets[1:] - 1].astype(SECONDS),
            "lowest": grid.values(np.minimum.reduceat(piece.counts, firsts)),
            "highest": grid.values(np.maximum.reduceat(piece.counts, firsts)),
        }
    )


def _merged(summaries: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(summaries).groupby(["station", *_KEYS], dropna=False).agg(_MERGE).reset_index()
