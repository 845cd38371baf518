"""Where batches come from: data in memory, a saved result, or files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from stationwise._runtime import ordered_map
from stationwise.analysis.decoding import Decoding
from stationwise.io import series as reading
from stationwise.io.joining import as_piece
from stationwise.io.options import UNWANTED, ReadOptions
from stationwise.io.sources import Source as File
from stationwise.io.sources import map_sources
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.progress import Progress
from stationwise.model.series import SeriesList
from stationwise.pipeline.batches import Batch, Loader, Share, divide
from stationwise.pipeline.spool import Parsed, fill_spool, pieces_in
from stationwise.quality.verdicts import first_reading
from stationwise.store.checked import SavedCheck
from stationwise.store.decoding import SavedDecoding, SavedPart
from stationwise.store.record import written_by

_SAVED: dict[str | None, type[SavedDecoding | SavedCheck]] = {
    "decode": SavedDecoding,
    "check": SavedCheck,
}


@dataclass(frozen=True)
class Source:
    """The batches of a run, in order, with the account of what was read to find them."""

    shares: list[Share]
    log: ReadLog
    has_levels: bool = False
    """Whether some batch holds soundings, so that the tables of all need a `level` column."""


def from_memory(data: SeriesList | Decoding, elements: Sequence[str], finer: int) -> Source:
    """Series or their decoding, in the order given."""
    series = [one.series for one in data] if isinstance(data, Decoding) else list(data)

    def fetch(rows: slice) -> Loader:
        if isinstance(data, Decoding):
            some = Decoding(data.decoded[rows], settings=data.settings)
            return partial(Batch.of_decoded, some, elements)
        stations = {one.station for one in series[rows]}
        partners = tuple(one for one in data.partners if one.station in stations)
        return partial(Batch, SeriesList(data.series[rows], partners))

    ends = _station_ends([one.station for one in series])
    sizes = [sum(map(len, series[start:stop])) for start, stop in pairwise(ends)]
    shares = [
        Share(cost, partial(fetch, slice(ends[span.start], ends[span.stop])))
        for span, cost in divide(sizes, finer)
    ]
    return Source(shares, first_reading(data.log), any(one.level is not None for one in series))


def _station_ends(stations: Sequence[str]) -> list[int]:
    """The places at which a list of series can be cut without parting any station's."""
    last = {station: row for row, station in enumerate(stations)}
    reach = np.maximum.accumulate(np.array([last[station] for station in stations], int))
    return [0, *(np.flatnonzero(reach == np.arange(len(reach))) + 1).tolist()]


def from_saved(saved: SavedDecoding, elements: Sequence[str], finer: int) -> Source:
    """The output folder of `decode`. Each of its parts is a batch, or `finer` smaller ones."""

    def fetch(part: str, number: int) -> Loader:
        return partial(_load_saved, saved.read(part), elements, number, finer)

    shares = [Share(1, partial(fetch, part, n)) for part in saved.parts for n in range(finer)]
    return Source(shares, first_reading(saved.log), saved.has_levels)


def _load_saved(part: SavedPart, elements: Sequence[str], number: int, of: int) -> Batch:
    decoded = part.decoded()
    ends = _station_ends([one.series.station for one in decoded])
    start, stop = (ends[(len(ends) - 1) * n // of] for n in (number, number + 1))
    return Batch.of_decoded(Decoding(decoded[start:stop], settings=part.settings), elements)


def from_checked(saved: SavedCheck, options: ReadOptions, finer: int) -> Source:
    """The output folder of `check`, whose series are chosen from as its files would be."""
    wanted = set(options.elements or options.choose(saved.elements))
    if not wanted.intersection(saved.elements):
        held, asked = ", ".join(saved.elements), " or ".join(options.elements)
        raise StationwiseError(
            f"{saved.folder} holds {held}, but no {asked}. Give the original files."
        )

    def fetch(part: str, number: int) -> Loader:
        series = saved.series(part)
        ends = _station_ends([one.station for one in series])
        start, stop = (ends[(len(ends) - 1) * n // finer] for n in (number, number + 1))
        chosen = tuple(one for one in series[start:stop] if one.element in wanted)
        evidence = tuple(
            one for one in series[start:stop] if one.element in options.wanted - wanted
        )
        return partial(Batch, SeriesList(chosen, evidence))

    shares = [Share(1, partial(fetch, part, n)) for part in saved.parts for n in range(finer)]
    return Source(shares, saved.log, saved.record["levels"])


def from_files(
    paths: Sequence[Path],
    options: ReadOptions,
    finer: int,
    *,
    folder: Path,
    jobs: int | None,
    progress: Progress,
) -> Source:
    """Files of any size, sorted by station in `folder`. Saved results among them count as files."""
    spool = fill_spool(folder, partial(_parse_from, paths, options, jobs, progress))
    reading.refuse_unused_options(options, spool.log)
    stations = sorted(spool.sizes)

    def fetch(first: str, last: str) -> Loader:
        return partial(_load_spooled, list(spool.read(first, last)), first, last, options)

    shares = [
        Share(cost, partial(fetch, stations[span.start], stations[span.stop - 1]))
        for span, cost in divide([spool.sizes[station] for station in stations], finer)
    ]
    return Source(shares, spool.log, spool.has_levels)


def _load_spooled(blocks: list[bytes], first: str, last: str, options: ReadOptions) -> Batch:
    return Batch(reading.assemble(pieces_in(blocks, first, last), options, ReadLog()))


def _parse_from(
    paths: Sequence[Path], options: ReadOptions, jobs: int | None, progress: Progress, start: int
) -> Iterator[Parsed]:
    """What each file holds, after the first `start` files."""
    results = [_SAVED[kind].open(path) for path in paths if (kind := written_by(path)) in _SAVED]
    plain = [path for path in paths if written_by(path) not in _SAVED]
    log = ReadLog()

    def files() -> Iterator[File]:
        for file in reading.sources(plain, log) if plain else ():
            progress("Reading", file.done, 1)
            yield file

    parts = [(result, part) for result in results for part in result.parts]
    yield from ordered_map(lambda part: _parse_saved(*part, options), parts[start:], jobs)
    unread = islice(files(), max(start - len(parts), 0), None)
    yield from map_sources(partial(reading.read_source, options=options), unread, jobs)
    for result in results:
        log.merge(first_reading(result.log))
    yield [], log


def _parse_saved(saved: SavedDecoding | SavedCheck, part: str, options: ReadOptions) -> Parsed:
    series = saved.series(part)
    log, held = ReadLog(), dict.fromkeys(one.element for one in series)
    # What was decoded has been chosen already. What was checked is chosen from as its files are.
    chosen = (
        options.choose(saved.elements) if isinstance(saved, SavedCheck) else options.wanted or held
    )
    pieces = [as_piece(one) for one in series if one.element in chosen]
    log.leave_out(UNWANTED, not pieces, f"{saved.folder} holds {', '.join(held)}")
    return pieces, log
