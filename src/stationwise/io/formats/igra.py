"""IGRA v2 soundings: the temperature at each standard pressure level is a series."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.options import ReadOptions
from stationwise.io.periods import from_parts
from stationwise.io.piece import Piece, runs_of
from stationwise.io.sources import Source
from stationwise.io.tables.positions import make_sites
from stationwise.model.arrays import Int32s, Integers
from stationwise.model.grid import TENTHS_CELSIUS
from stationwise.model.log import ReadLog

# The codes, and the columns counted from 0, are those of NOAA's igra2-data-format.txt.
_MISSING, _REMOVED, _NO_HOUR = -9999, -8888, 99
_DATE = ((13, 17), (18, 20), (21, 23), (24, 26), (27, 31))
_POSITION = ((55, 62), (63, 71))
_PRESSURE, _TEMPERATURE = (9, 15), (22, 27)
REMOVED = "values that the source's quality control removed"


def read_igra(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """A header line for each sounding, then a line for each of its levels."""
    if not options.pick(["TOBS"], source, log):
        return
    content = np.frombuffer(source.content, np.uint8)
    starts = np.append(0, np.flatnonzero(content[:-1] == ord("\n")) + 1)
    # An array of the lines that shares the file's bytes.
    buffers = [None, pa.py_buffer(np.append(starts, len(content))), pa.py_buffer(content)]
    text = pa.Array.from_buffers(pa.large_binary(), len(starts), buffers)

    def integers(lines: Integers, span: tuple[int, int]) -> Int32s:
        cells = pc.binary_slice(text.take(lines), *span).dictionary_encode()
        distinct, index = cells.dictionary, cells.indices.to_numpy()
        sound = np.asarray(pc.match_substring_regex(distinct, r"^ *-?\d+$"))
        sound = sound & (pc.binary_length(distinct).to_numpy() == span[1] - span[0])
        if not sound.all():
            line = lines[sound[index].argmin()]
            problem = f"Expected a number in columns {span[0] + 1} to {span[1]}"
            raise source.error(
                f"{problem}: {text[line].as_py().decode().rstrip()[:80]!r}.", line + 1
            )
        return np.asarray(
            pc.utf8_ltrim(distinct.cast(pa.string()), " ").cast(pa.int32()).take(index)
        )

    # A line that starts with 1 is a standard level's.
    headers, levels = (np.flatnonzero(content[starts] == mark) for mark in b"#1")
    year, month, day, hour, release = (integers(headers, span) for span in _DATE)
    hour = np.select([hour != _NO_HOUR, release // 100 != _NO_HOUR], [hour, release // 100])
    ids = pc.binary_slice(text.take(headers), 1, 12).to_pylist()
    names, first, owner = np.unique(ids, return_index=True, return_inverse=True)
    stations = [name.decode("latin-1") for name in names]
    position = (integers(headers[first], span) / 1e4 for span in _POSITION)
    sites = make_sites(stations, [""] * len(stations), *position, np.full(len(stations), np.nan))
    sounding = np.searchsorted(headers, levels) - 1
    time = (from_parts(year, month, day) + 3600 * hour)[sounding]
    pressure, tenths = integers(levels, _PRESSURE), integers(levels, _TEMPERATURE)
    for level in np.unique(pressure[pressure > 0]):
        rows = np.flatnonzero((pressure == level) & (tenths != _MISSING))
        order, offsets = runs_of(owner[sounding[rows]], len(stations))
        rows = rows[order]
        piece = Piece("TOBS", TENTHS_CELSIUS, stations, offsets, time[rows], tenths[rows])
        piece = replace(piece, level=float(level / 100), sites=sites)
        yield piece.without(log, {REMOVED: piece.counts == _REMOVED} | piece.impossible())
