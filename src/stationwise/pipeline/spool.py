"""A merge sort on disk: values arrive in the files' order, and leave as batches of whole stations.

This is what lets an archive with one file per year be decoded in flat memory.
"""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stationwise.io.joining import alike, gathered
from stationwise.io.piece import Origin, Piece
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog
from stationwise.model.series import PER_VALUE, Site
from stationwise.store.ragged import Ragged, grid_from_json, grid_to_json
from stationwise.store.record import write_whole

RUN_VALUES = 8_000_000
"""Sorted at once. With the copies that this takes, about 400 MB."""
BLOCK_VALUES = 64_000
"""Read back at once. A batch discards the stations of a block that are not its own."""

Parsed = tuple[list[Piece], ReadLog]


class Block(NamedTuple):
    """Where the stations from `first` to `last` by name lie in a sorted run."""

    first: str
    last: str
    run: str
    start: int
    size: int
    crc: int


@dataclass
class Spool:
    """Sorted runs in a folder."""

    folder: Path
    sizes: Counter[str] = field(default_factory=Counter)
    """How many values each station has."""
    blocks: list[Block] = field(default_factory=list)
    log: ReadLog = field(default_factory=ReadLog)
    has_levels: bool = False

    def read(self, first: str, last: str) -> Iterator[bytes]:
        """The encoded blocks that hold the stations from `first` to `last`, and perhaps others."""
        for block in self.blocks:
            if block.first <= last and first <= block.last:
                with (self.folder / block.run).open("rb") as run:
                    run.seek(block.start)
                    encoded = run.read(block.size)
                if zlib.crc32(encoded) != block.crc:
                    raise InputError("Unfinished work was damaged. Run again.", str(self.folder))
                yield encoded


def pieces_in(blocks: Iterable[bytes], first: str, last: str) -> Iterator[Piece]:
    """Decompress the values of the stations from `first` to `last`."""
    for piece in map(_decode_block, blocks):
        yield piece.of_stations(np.array([first <= name <= last for name in piece.stations]))


def fill_spool(folder: Path, parse_from: Callable[[int], Iterable[Parsed]]) -> Spool:
    """Sort everything into `folder`, keeping the runs that an interrupted call left there.

    `parse_from(n)` gives the parsed sources after the first `n`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    indexes = sorted(folder.glob("*.json"))
    newest = json.loads(indexes[-1].read_bytes()) if indexes else {"sources": 0, "final": False}
    if not newest["final"]:
        _write_runs(folder, parse_from(newest["sources"]), newest["sources"])
    spool = Spool(folder)
    for path in sorted(folder.glob("*.json")):
        index = json.loads(path.read_bytes())
        spool.log.merge(ReadLog.from_json(index["log"]))
        spool.sizes.update(index["sizes"])
        spool.blocks += map(Block._make, index["blocks"])
        spool.has_levels |= index["levels"]
    return spool


def _write_runs(folder: Path, parsed: Iterable[Parsed], sources: int) -> None:
    pieces: list[Piece] = []
    log, values = ReadLog(), 0
    writing: Future[None] | None = None
    # One run is sorted and compressed while the next is being read.
    with ThreadPoolExecutor(1) as writer:
        for found, its_log in parsed:
            if values >= RUN_VALUES:
                if writing:
                    writing.result()
                writing = writer.submit(_write_run, folder, sources, pieces, log, final=False)
                pieces, log, values = [], ReadLog(), 0
            pieces += found
            log.merge(its_log)
            values += sum(map(len, found))
            sources += 1
        if writing:
            writing.result()
    _write_run(folder, sources, pieces, log, final=True)


def _write_run(folder: Path, sources: int, pieces: list[Piece], log: ReadLog, final: bool) -> None:
    path, blocks = folder / f"{sources:012d}.run", []
    sizes: Counter[str] = Counter()
    with path.open("wb") as run:
        for piece in (gathered(some) for group in alike(pieces) for some in _apart(group)):
            sizes.update(dict(zip(piece.stations, np.diff(piece.offsets).tolist(), strict=True)))
            _, starts = np.unique(piece.offsets[:-1] // BLOCK_VALUES, return_index=True)
            for start, stop in pairwise([*starts.tolist(), len(piece.stations)]):
                encoded = _encode_block(piece, start, stop)
                place = path.name, run.tell(), run.write(encoded), zlib.crc32(encoded)
                blocks.append(Block(piece.stations[start], piece.stations[stop - 1], *place))
    index = {
        "sources": sources,
        "final": final,
        "levels": any(piece.level is not None for piece in pieces),
        "blocks": blocks,
        "sizes": sizes,
        "log": log.to_json(),
    }
    write_whole(path.with_suffix(".json"), json.dumps(index).encode())


def _apart(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Groups of about a block's size whose stations do not overlap, in order of name.

    Where each file holds one station, this spares copying a whole run into fresh memory.
    """
    group: list[int] = []
    reach, size = "", 0
    for first, number in sorted((min(piece.stations), n) for n, piece in enumerate(pieces)):
        if size >= BLOCK_VALUES and first > reach:
            yield [pieces[n] for n in sorted(group)]
            group, size = [], 0
        group.append(number)
        reach, size = max(reach, *pieces[number].stations), size + len(pieces[number])
    yield [pieces[n] for n in sorted(group)]


def _encode_block(piece: Piece, start: int, stop: int) -> bytes:
    stations, offsets = list(piece.stations[start:stop]), piece.offsets[start : stop + 1]
    columns: dict[str, Any] = {
        name: column[offsets[0] : offsets[-1]]
        for name in PER_VALUE
        if (column := getattr(piece, name)) is not None
    }
    description = {
        "element": piece.element,
        "grid": grid_to_json(piece.grid),
        "level": piece.level,
        "stations": stations,
        "sites": {name: vars(piece.sites[name]) for name in stations if name in piece.sites},
        "origins": [o for o in piece.origins if o.first <= stations[-1] and stations[0] <= o.last],
    }
    block = Ragged(description, offsets - offsets[0], columns.pop("time"), columns)
    # A run is read once and removed, so it is better packed fast than small.
    return block.to_bytes("lz4")


def _decode_block(encoded: bytes) -> Piece:
    block = Ragged.from_bytes(encoded)
    stored = block.description
    return Piece(
        stored["element"],
        grid_from_json(stored["grid"]),
        stored["stations"],
        block.offsets.astype(np.int64),
        block.time,
        level=stored["level"],
        sites={name: Site(**site) for name, site in stored["sites"].items()},
        origins=tuple(map(Origin._make, stored["origins"])),
        **block.columns,
    )
