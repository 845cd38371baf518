"""NOAA's bulk files: `.dly`, by_year and by_station, GHCN-Monthly and USHCN."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from stationwise.io.formats import _ghcn_lines as scan
from stationwise.io.formats import ghcn
from stationwise.io.options import ReadOptions, parse_scale
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, MONTHS, SECONDS, Piece, runs_of
from stationwise.io.sources import Source
from stationwise.model.arrays import Bytes, Int32s, Integers
from stationwise.model.errors import InputError
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog


@dataclass(frozen=True)
class _Slots:
    """Where the fields of a fixed-width line are, in columns counted from 0."""

    year: int
    element: int
    first: int
    width: int
    count: int

    @property
    def length(self) -> int:
        return self.first + self.count * (self.width + scan.FLAGS)

    def lines(self, source: Source) -> "_Lines":
        """An editor may have stripped a line's last flags, if they were blank."""
        return _Lines(source, self.length, self.length - scan.FLAGS, self.element)


# From NOAA's readme files for each archive.
_DLY = _Slots(year=11, element=17, first=21, width=5, count=31)
_GHCN_MONTHLY = _Slots(year=11, element=15, first=19, width=5, count=12)
_USHCN = _Slots(year=12, element=0, first=16, width=6, count=12)
_ROW_ELEMENT, _SHORTEST_ROW = 21, 30
_ELEMENT = re.compile("[A-Z]{2}[A-Z0-9]{2}")
_ROW_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?ID,DATE,.*\n")
_MONTHLY_GRIDS = {"PRCP": parse_scale("0.1mm")} | dict.fromkeys(
    ("TAVG", "TMAX", "TMIN"), parse_scale("0.01C")
)


def read_dly(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """A line for each station, month and element."""
    lines = _DLY.lines(source)
    for element in ghcn.choose_daily(lines.elements, source, options, log):
        piece, flags = lines.slots(_DLY, element, ghcn.daily_grid(element), lines.of(element))
        yield ghcn.apply_daily_flags(piece, flags, options, log)


def read_rows(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """A line for each value, as in by_year and by_station."""
    if header := _ROW_HEADER.match(source.content):
        source = replace(source, content=b"\n" + source.content[header.end() :])
    lines = _Lines(source, 0, _SHORTEST_ROW, _ROW_ELEMENT)
    for element in ghcn.choose_daily(lines.elements, source, options, log):
        yield ghcn.apply_daily_flags(*lines.rows(element), options, log)


def read_monthly(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """GHCN-Monthly v3 and v4: a line for each station, year and element."""
    lines = _GHCN_MONTHLY.lines(source)
    held = {element: lines.of(element) for element in lines.elements if element in _MONTHLY_GRIDS}
    return _monthly_pieces(lines, _GHCN_MONTHLY, held, options, log)


def read_ushcn(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """USHCN v2.5, in which only the file's name tells the element."""
    named = re.findall("|".join(_MONTHLY_GRIDS), source.name.upper())[-1:]
    held = named or [element for element in options.elements if element in _MONTHLY_GRIDS]
    if len(held) != 1:
        raise source.error(
            "The name of this USHCN file tells no element. Add one, such as `--element TAVG`."
        )
    lines = _USHCN.lines(source)
    return _monthly_pieces(lines, _USHCN, {held[0]: np.arange(len(lines.starts))}, options, log)


def _monthly_pieces(
    lines: "_Lines", slots: _Slots, held: dict[str, Integers], options: ReadOptions, log: ReadLog
) -> Iterator[Piece]:
    for element in options.pick(held, lines.source, log):
        piece, flags = lines.slots(slots, element, _MONTHLY_GRIDS[element], held[element])
        # The quality flag A marks an alternative adjustment, which is no failure.
        failed = (flags[1] != ghcn.BLANK) & (flags[1] != ord("A"))
        faults = {FAILED_CONTROL: failed, ESTIMATED: flags[0] == ord("E")}
        yield options.sifted(piece, faults | piece.impossible(), log)


class _Lines:
    """An index of a file's lines, from which the wanted elements' are parsed."""

    def __init__(self, source: Source, usual: int, shortest: int, element_at: int) -> None:
        self.source = source
        self.content = source.content.removeprefix(codecs.BOM_UTF8)
        self.text = np.frombuffer(self.content, np.uint8)
        index = np.empty((4, len(self.text) // shortest + 1), np.int64)
        count, fault = scan.index_lines(self.text, usual, shortest, element_at, index)
        if fault != scan.NO_FAULT:
            raise self._error(fault, "This line is cut short")
        self.starts, self.ends, self.codes, self.new_ids = index[:, :count]

    @property
    def elements(self) -> list[str]:
        codes = pd.unique(self.codes).tolist()
        elements = {code.to_bytes(scan.ELEMENT_WIDTH).decode("latin-1"): code for code in codes}
        # A line that has slipped must not pass for one of an unwanted element.
        for element, code in elements.items():
            if not _ELEMENT.fullmatch(element):
                raise self._error(self.starts[np.argmax(self.codes == code)], "No element is named")
        return sorted(elements)

    def of(self, element: str) -> Integers:
        return np.flatnonzero(self.codes == int.from_bytes(element.encode()))

    def slots(
        self, slots: _Slots, element: str, grid: Grid, lines: Integers
    ) -> tuple[Piece, Bytes]:
        starts, offsets = self.starts[lines], np.empty(len(lines) + 1, np.int64)
        time, counts, flags = _columns(len(lines) * slots.count)
        layout = (slots.year, slots.first, slots.width, slots.count)
        fault = scan.read_slots(
            self.text, starts, self.ends[lines], layout, _calendar(), offsets, time, counts, flags
        )
        if fault != scan.NO_FAULT:
            raise self._error(fault, "A date or value is malformed")
        run = np.cumsum(self.new_ids)[lines]
        firsts = np.flatnonzero(np.append(True, run[1:] != run[:-1]))
        ids = self.text[starts[firsts, None] + np.arange(scan.ID_WIDTH)]
        total = offsets[-1]
        times = time[:total].view(MONTHS if slots.count == 12 else SECONDS)
        runs = np.append(offsets[firsts], total)
        return Piece(element, grid, _names(ids), runs, times, counts[:total]), flags[:, :total]

    def rows(self, element: str) -> tuple[Piece, Bytes]:
        lines, grid = self.of(element), ghcn.daily_grid(element)
        ids = np.empty((len(lines), scan.ID_WIDTH), np.uint8)
        time, counts, flags = _columns(len(lines))
        fault = scan.read_rows(
            self.text, self.starts[lines], self.ends[lines], _calendar(), ids, time, counts, flags
        )
        if fault != scan.NO_FAULT:
            raise self._error(fault, "Expected ID,YYYYMMDD,ELEMENT,VALUE and three flags")
        stations = _arrow(ids, pa.binary(scan.ID_WIDTH)).dictionary_encode()
        size = scan.ID_WIDTH * len(stations.dictionary)
        names = _names(np.frombuffer(stations.dictionary.buffers()[1], ids.dtype, size))
        owner = stations.indices.to_numpy()
        present = np.flatnonzero(counts != scan.MISSING)
        order, offsets = runs_of(owner[present], len(names))
        rows = present[order]
        piece = Piece(element, grid, names, offsets, time[rows].view(SECONDS), counts[rows])
        return piece, flags.take(rows, axis=1)

    def _error(self, position: int, problem: str) -> InputError:
        found = self.content[position : position + 40].splitlines()[0].decode("latin-1")
        return self.source.error(
            f"{problem}: found {found!r}. Mend or delete the line, or download the file again.",
            len(self.content[: position + 1].splitlines()),
        )


def _columns(size: int) -> tuple[Integers, Int32s, Bytes]:
    flags = np.empty((scan.FLAGS, size), np.uint8)
    return np.empty(size, np.int64), np.empty(size, np.int32), flags


def _arrow(rows: NDArray[np.generic], kind: pa.DataType) -> pa.Array:
    """A view through which Arrow's hash tables find distinct rows, without a sort."""
    return pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(rows)])


def _names(ids: Bytes) -> list[str]:
    text, width = ids.tobytes().decode("latin-1"), scan.ID_WIDTH
    return [text[at : at + width].strip() for at in range(0, len(text), width)]


@cache
def _calendar() -> Integers:
    """The first second of every month that a four-digit year can name."""
    return np.arange("0000-01", "10000-02", dtype=MONTHS).astype(SECONDS).view(np.int64)
