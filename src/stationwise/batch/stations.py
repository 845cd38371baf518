"""Decoding station by station: in memory, or streamed from files through a spool."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from stationwise._runtime import ordered_map, thread_map
from stationwise.batch.cluster import map_on
from stationwise.batch.spool import Batch, Parsed, Spool, fill_spool
from stationwise.io.joining import as_piece
from stationwise.io.options import UNWANTED, ReadOptions
from stationwise.io.series import assemble, read_source, sources
from stationwise.io.sources import Source
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.progress import Progress
from stationwise.model.series import Series, SeriesList
from stationwise.precision.decoder import decode_station
from stationwise.precision.decoding import Decoding
from stationwise.precision.result import DecodedSeries
from stationwise.precision.settings import Settings
from stationwise.store.decoding import encode_part, part_is_done, part_name, read_decoding
from stationwise.store.files import write_whole
from stationwise.store.record import written_by


def decode_series(series: SeriesList, settings: Settings, jobs: int | None) -> Decoding:
    """Decode each station with its partner series. One that cannot be is logged and skipped."""
    by_station = defaultdict(list)
    for one in (*series, *series.partners):
        by_station[one.station].append(one)

    def attempt(together: list[Series]) -> list[DecodedSeries] | InputError:
        try:
            return decode_station(together, settings)
        except StationwiseError as error:
            return InputError(error.message, together[0].station)

    log, results = ReadLog(), {}
    log.merge(series.log)
    _note_untried(series, settings, log)
    for outcome in thread_map(attempt, by_station.values(), jobs):
        if isinstance(outcome, InputError):
            log.skip(outcome)
        else:
            results.update({one.series: one for one in outcome})
    return Decoding(tuple(results[one] for one in series if one in results), log, settings)


def _note_untried(series: SeriesList, settings: Settings, log: ReadLog) -> None:
    """Say which of the user's protocols are no candidates, lest they pass for rejected ones."""
    for element, grid in dict.fromkeys((one.element, one.grid) for one in series):
        for protocol in settings.untried(element, grid):
            log.assume(
                f"{protocol} is not tried for {element}, since steps of {grid} cannot show it"
            )


@dataclass(frozen=True)
class Job:
    """Files to decode, and how."""

    inputs: Sequence[Path]
    options: ReadOptions
    settings: Settings
    jobs: int | None
    progress: Progress

    def spool(self, folder: Path) -> Spool:
        """Read every input into `folder`."""
        return fill_spool(folder, self._parse_from)

    def decodings(self, spool: Spool) -> Iterator[Decoding]:
        """Decode the batches, in order of station."""
        decode = partial(_decode_batch, self.options, self.settings)
        decoded = ordered_map(decode, map(spool.batch, spool.shares), self.jobs)
        done, total = 0, spool.cost
        for share, decoding in zip(spool.shares, decoded, strict=True):
            done += share.cost
            self.progress("Decoding", done, total)
            yield decoding

    def write_parts(self, spool: Spool, work: Path, values: bool, scheduler: str | None) -> None:
        """Decode and save the batches that `work` does not hold yet."""
        shares = {part_name(number): share for number, share in enumerate(spool.shares)}
        left = [part for part in shares if not part_is_done(work, part, values=values)]
        encode = partial(_encode_batch, self.options, self.settings, values, spool.has_levels)
        tasks = ((part, spool.batch(shares[part])) for part in left)
        total = spool.cost
        done = total - sum(shares[part].cost for part in left)
        stage = "Decoding (resumed)" if done else "Decoding"
        self.progress(stage, done, total)
        for part, files in zip(left, map_on(scheduler, encode, tasks, self.jobs), strict=True):
            for name, content in files.items():
                write_whole(work / name, content)
            done += shares[part].cost
            self.progress(stage, done, total)

    def _parse_from(self, start: int) -> Iterator[Parsed]:
        saved = [path for path in self.inputs if written_by(path) == "decode"]
        files = [path for path in self.inputs if path not in saved]
        skipped = ReadLog()

        def reporting() -> Iterator[Source]:
            for source in sources(files, skipped) if files else ():
                self.progress("Reading", source.done, 1)
                yield source

        def parse(source: Source | Decoding) -> Parsed:
            if isinstance(source, Source):
                return read_source(source, self.options)
            return _as_parsed(source, self.options)

        everything: Iterator[Source | Decoding] = chain(*map(read_decoding, saved), reporting())
        yield from ordered_map(parse, islice(everything, start, None), self.jobs)
        yield [], skipped


def _as_parsed(saved: Decoding, options: ReadOptions) -> Parsed:
    """The series of an earlier result, with the account of how they were first read."""
    held = dict.fromkeys(one.series.element for one in saved)
    if options.elements and held.keys().isdisjoint(options.elements):
        saved.log.leave_out(UNWANTED, 1, f"the decoded input holds {', '.join(held)}")
    wanted = options.wanted or held
    return [as_piece(one.series) for one in saved if one.series.element in wanted], saved.log


def _decode_batch(options: ReadOptions, settings: Settings, batch: Batch) -> Decoding:
    return decode_series(assemble(batch.pieces(), options, ReadLog()), settings, jobs=1)


def _encode_batch(
    options: ReadOptions, settings: Settings, values: bool, levels: bool, task: tuple[str, Batch]
) -> dict[str, bytes]:
    part, batch = task
    return encode_part(_decode_batch(options, settings, batch), part, values=values, levels=levels)
