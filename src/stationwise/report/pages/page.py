"""The frame that every `report.html` shares."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stationwise.model.errors import with_flags
from stationwise.model.log import ReadLog
from stationwise.report import words
from stationwise.report.canvas import Plate
from stationwise.report.markup import Table, render
from stationwise.report.station_view import StationView
from stationwise.store.record import written_by

PAGE_NAME = "report.html"
# The page lists this many of each, and run.json has them all.
MOST_LISTED = 20

Section = Plate | Table | StationView


@dataclass(frozen=True)
class Run:
    """How a result was made."""

    inputs: Sequence[Path]
    settings: Mapping[str, Any]
    log: ReadLog

    @cached_property
    def folders(self) -> list[Path]:
        """Those that hold the inputs, the innermost first."""
        return sorted({path.parent for path in self.inputs}, reverse=True)

    @property
    def simulated(self) -> bool:
        """Whether the inputs are those that `demo` made up."""
        around = {near for folder in self.folders for near in (folder, folder.parent)}
        return "demo" in map(written_by, around)

    def without_folders(self, text: object) -> str:
        """A message without the inputs' folders, since a page may be sent to other people."""
        plain = with_flags(str(text))
        for folder in self.folders:
            if folder.name:
                plain = plain.replace(f"{folder}{os.sep}", "")
        return plain


def write_page(
    folder: Path,
    run: Run,
    *,
    kind: str,
    title: str,
    finding: str,
    further: str = "",
    small_print: str = "",
    facts: Mapping[str, str],
    notes: Sequence[str] = (),
    sections: Iterable[Section],
    terms: Mapping[str, str] | None = None,
    method: str,
) -> None:
    """Write the finding and its `facts` and `notes`, the sections, and the account of the run.

    `further` follows the finding in smaller type.
    Empty tables are left out. `terms` gives the meaning of each word that needs one.
    """
    log, plain = run.log, run.without_folders
    left_out = [
        (
            words.tallied(count, plain(reason)),
            [plain(example) for example in log.examples.get(reason, ())],
        )
        for reason, count in log.left_out.items()
    ]
    page = render(
        "page.html",
        kind=kind,
        title=f"Simulated data: {title}" if run.simulated else title,
        finding=finding,
        further=further,
        small_print=small_print,
        facts=facts,
        notes=list(map(with_flags, [*notes, *log.notes])),
        sections=filter(None, sections),
        terms=terms or {},
        assumed=_first(log.assumptions, run),
        left_out=left_out,
        kept=[words.tallied(count, reason) for reason, count in log.kept.items()],
        skipped=_first(log.problems, run),
        inputs=_first([path.name or path.resolve().name for path in run.inputs], run),
        formats={name: words.counted(files, "file") for name, files in log.formats.items()},
        settings={
            name: _setting(name, value)
            for name, value in run.settings.items()
            if name != "jobs" and value not in (None, (), [], "")
        },
        method=method,
        version=version("stationwise"),
    )
    # A file's name may hold bytes that are no text.
    (folder / PAGE_NAME).write_bytes(page.encode(errors="replace"))


def _first(items: Sequence[object], run: Run) -> list[str]:
    rest = [f"{len(items) - MOST_LISTED:,} more, in run.json"] * (len(items) > MOST_LISTED)
    return [*map(run.without_folders, items[:MOST_LISTED]), *rest]


def _setting(name: str, value: Any) -> str:
    if name == "baseline" and not isinstance(value, str):
        return words.span(*value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
