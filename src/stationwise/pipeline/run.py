"""A run: the batches of a source go through a step, and come out in order as parts."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stationwise.analysis.decoding import Decoding
from stationwise.io.options import ReadOptions
from stationwise.io.series import nothing_read
from stationwise.io.sources import input_files
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.progress import Progress, no_progress
from stationwise.model.series import SeriesList, Site, sites_of
from stationwise.pipeline import sources
from stationwise.pipeline.batches import Batch, Loader
from stationwise.pipeline.cluster import map_on
from stationwise.precision.settings import Settings
from stationwise.store.checked import SavedCheck
from stationwise.store.decoding import SavedDecoding
from stationwise.store.output import Output, reporting_write_errors
from stationwise.store.parts import Checkpoints, Part

Step = Callable[[Decoding, Part], None]
"""Fills a part with what it makes of one batch. It must be picklable, to run on a cluster."""
RawStep = Callable[[SeriesList, Part], None]
"""The same for a batch that is not decoded."""
Given = Callable[[str], object]
_Work = Callable[[Batch, Part], None]
_Task = tuple[Part, Loader]


def _nothing(_part: str) -> None:
    return None


@dataclass
class Pipeline:
    """What a run reads and how it decodes, and the account that it keeps on the way."""

    data: SeriesList | Decoding | SavedDecoding | SavedCheck | list[Path]
    reading: ReadOptions
    settings: Settings
    inputs: Sequence[Path] = ()
    """The files and folders that the data come from."""
    given: Mapping[str, Any] = field(default_factory=dict)
    """The options of reading, as the user gave them."""
    check: bool = True
    """Whether wrong values are left out before decoding."""
    optional: Collection[str] = ()
    """Elements that are read but not needed, so that their absence is worth no note."""
    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = no_progress
    log: ReadLog = field(default_factory=ReadLog)
    sites: dict[str, Site] = field(default_factory=dict)
    """The stations of the parts so far, and what their files say of where they stand."""
    passes: int = 0
    """How often the data have gone through a step. Each pass has checkpoints of its own."""

    @property
    def recorded(self) -> dict[str, Any]:
        """The settings as they stand in a run's record."""
        reading = {"element": self.reading.elements, **self.given}
        return reading | {"check": bool(self.check), **self.settings.to_json()}

    def fingerprint(self, *choices: object) -> str | None:
        """Tells this run from any whose parts could differ. Data in memory have none."""
        if not isinstance(self.data, SavedDecoding | SavedCheck | list):
            return None
        # The change time moves even when a tool restores the modification time.
        files = [
            (file.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            for file in input_files(self.inputs)
            if file.exists() and (status := file.stat())
        ]
        stated = [version("stationwise"), self.recorded, choices, self.inputs, files]
        return hashlib.sha256(json.dumps(stated, default=str).encode()).hexdigest()[:24]

    def parts(
        self, step: Step, output: Output | None = None, *, finer: int = 1, checkpoints: bool = True
    ) -> Iterator[Part]:
        """Decode each batch, and yield the part that `step` makes of it if it has values.

        With an `output`, the parts' files are written into it, and the work of a stopped run is
        taken up. A step that makes much of each value asks for batches `finer` times smaller. One
        whose parts cost more to store than to make does without `checkpoints`.
        """
        work = partial(_on_decoded, step, self.settings, self.check)
        return self._pass(work, "Decoding", output, finer, checkpoints)

    def raw_parts(
        self, step: RawStep, stage: str, output: Output | None = None, *, given: Given = _nothing
    ) -> Iterator[Part]:
        """Like `parts`, but nothing is checked or decoded. `stage` names the work in progress.

        Each part travels with what is `given` for its name, which is the same in every pass.
        """
        return self._pass(partial(_on_raw, step), stage, output, 1, True, given)

    def _pass(
        self,
        work: _Work,
        stage: str,
        output: Output | None,
        finer: int,
        checkpoints: bool,
        given: Given = _nothing,
    ) -> Iterator[Part]:
        self.passes += 1
        first = self.passes == 1
        saved = Checkpoints(output, self.passes) if output and checkpoints else None
        spooled = output is None and isinstance(self.data, list)
        found: dict[str, None] = {}
        held: dict[str, None] = {}
        with TemporaryDirectory(prefix="stationwise-") if spooled else nullcontext("") as scratch:
            source = self._source(output.work if output else Path(scratch), finer)
            # Every pass reads the same, which is told once.
            if first:
                self.log.merge(source.log)
            for part in self._in_order(source, partial(_run, work, first), stage, saved, given):
                self.log.merge(part.log)
                self.sites |= part.sites
                found |= dict.fromkeys(part.elements)
                held |= dict.fromkeys(part.other_elements)
                if part.sites:
                    yield part
        if first:
            self._account_for(found, held)

    def _source(self, work: Path, finer: int) -> sources.Source:
        if isinstance(self.data, SavedDecoding):
            return sources.from_saved(self.data, self.reading.elements, finer)
        if isinstance(self.data, SavedCheck):
            return sources.from_checked(self.data, self.reading, finer)
        if not isinstance(self.data, list):
            return sources.from_memory(self.data, self.reading.elements, finer)
        with reporting_write_errors(work):
            return sources.from_files(
                self.data,
                self.reading,
                finer,
                folder=work / "spool",
                jobs=self.jobs,
                progress=self.progress,
            )

    def _in_order(
        self,
        source: sources.Source,
        run: Callable[[_Task], Part],
        stage: str,
        saved: Checkpoints | None,
        given: Given,
    ) -> Iterator[Part]:
        shares = {f"part-{number:06d}": share for number, share in enumerate(source.shares)}
        finished = {name for name in shares if saved and saved.has(name)}
        tasks = (
            (Part(name, source.has_levels, given(name)), share.fetch())
            for name, share in shares.items()
            if name not in finished
        )
        fresh = map_on(self.scheduler, run, tasks, self.jobs)
        stage = f"{stage} (resumed)" if finished else stage
        done, total = 0, sum(share.cost for share in source.shares)
        self.progress(stage, done, total)
        with closing(fresh):
            for name, share in shares.items():
                part = saved.load(name) if saved and name in finished else next(fresh)
                if saved and name not in finished:
                    saved.save(part)
                done += share.cost
                self.progress(stage, done, total)
                yield part

    def _account_for(self, found: Mapping[str, None], held: Mapping[str, None]) -> None:
        """Refuse a run that found nothing, and name each element that was asked for in vain."""
        asked = self.reading.elements
        if not self.sites and held and not self.log.problems:
            raise StationwiseError(
                f"The decoded input holds {', '.join(held)}, but no {' or '.join(asked)}. "
                f"Decode the original files with `--element {','.join(asked)}`."
            )
        if not self.sites:
            raise nothing_read(self.log, self.reading)
        for element in asked:
            if element not in found and element not in self.optional:
                self.log.leave_out(f"element without any values: {element}", 1, element)


def _run(work: _Work, log_reading: bool, task: _Task) -> Part:
    part, load = task
    batch = load()
    if log_reading:
        part.log.merge(batch.series.log)
    part.elements = list(dict.fromkeys(one.element for one in batch.series))
    part.other_elements = list(dict.fromkeys(one.element for one in batch.series.partners))
    work(batch, part)
    part.given = None
    return part


def _on_raw(step: RawStep, batch: Batch, part: Part) -> None:
    part.sites = sites_of(batch.series)
    if batch.series:
        step(batch.series, part)


def _on_decoded(step: Step, settings: Settings, check: bool, batch: Batch, part: Part) -> None:
    decoding = batch.decoded(settings, check, part.log)
    part.sites = sites_of(one.series for one in decoding)
    if decoding:
        step(decoding, part)
