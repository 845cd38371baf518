"""The place that `--out` names. A run replaces there only what an earlier run wrote, unchanged."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from stationwise.model.errors import ObstacleError, StationwiseError
from stationwise.store.record import (
    RECORD_NAME,
    checksum,
    record_at,
    record_beside,
)


@dataclass(frozen=True)
class Destination:
    """An output folder, or an output file with its record beside it."""

    path: Path
    command: str
    inputs: Sequence[Path]
    is_folder: bool

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.name

    @cached_property
    def folder(self) -> Path:
        """Where the files go, with links followed."""
        return (self.path if self.is_folder else self.path.parent).resolve()

    @property
    def _record(self) -> Path:
        return self.folder / (RECORD_NAME if self.is_folder else record_beside(self.path).name)

    def _earlier_files(self) -> dict[str, str | None]:
        """The checksums of the earlier run's files that are still there. Format 1 has none."""
        listed = record_at(self._record).get("files", {})
        # A record cannot point outside the folder.
        names = [name for name in listed if not (Path(name).anchor or ".." in Path(name).parts)]
        names = names if self.is_folder else [self.name]
        return {name: listed.get(name) for name in names if (self.folder / name).is_file()}

    def check(self, names: Collection[str] = ()) -> None:
        """Refuse to replace an input, another command's result, or the user's files of `names`."""
        if self.path.exists() and self.path.is_dir() != self.is_folder:
            found, wanted = ("file", "folder") if self.is_folder else ("folder", "file")
            raise StationwiseError(
                f"{self.path} is a {found}. Give `--out` the name of a {wanted}."
            )
        record, earlier = record_at(self._record), self._earlier_files()
        replaced = {(self.folder / name).resolve() for name in (self._record.name, *earlier)}
        for path in self.inputs:
            self._protect(path, replaced, bool(record))
        if self.is_folder and record and record.get("command") != self.command:
            raise StationwiseError(
                f"{self.path} holds the result of {record.get('command')}, which {self.command} "
                "would replace. Change `--out`, or delete this folder."
            )
        ours = {*earlier, *[self._record.name] * bool(record)}
        # A folder that the user shares with us is no obstacle, unless a file must go there.
        taken = {name for name in (*names, self._record.name) if (self.folder / name).exists()}
        tops = {name.partition("/")[0] for name in names}
        taken |= {name for name in tops if (self.folder / name).is_file()}
        if foreign := sorted(taken - ours):
            raise ObstacleError(
                f"{self.folder} holds {', '.join(foreign)}, which stationwise did not write. "
                "Move that away, or change `--out`."
            )

    def _protect(self, given: Path, replaced: Collection[Path], has_record: bool) -> None:
        place = given.resolve()
        if self.is_folder:
            holds_ours = place.is_relative_to(self.folder) and any(
                path.is_relative_to(place) for path in replaced
            )
        else:
            # A link in a folder of data is read too, so the file's own name is not resolved.
            among_data = self.folder.is_relative_to(place)
            holds_ours = among_data and self.path.exists() and not has_record
        if holds_ours or place in replaced:
            raise StationwiseError(f"The output would overwrite the input {given}. Change `--out`.")

    def receive(self, staging: Path) -> None:
        """Replace the earlier run's files by those in `staging`, and keep all others."""
        fresh = record_at(staging / self._record.name)["files"]
        self.check(fresh)
        if not self.folder.exists():
            staging.rename(self.folder)
            return
        for name, stated in self._earlier_files().items():
            self._remove(self.folder / name, stated, fresh.get(name))
        # The old record goes last and the new one comes last: a folder with a record lists every
        # file of ours, and until then the staged record tells `take_back` what has moved.
        self._record.unlink(missing_ok=True)
        for name in [*fresh, self._record.name]:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.folder / name)

    def _remove(self, path: Path, stated: str | None, fresh: str | None) -> None:
        """Delete an earlier run's file, or set it aside if the user may have edited it."""
        # Without a checksum, only the tables that people edit are suspected.
        suspected = stated or path.suffix == ".csv" or not self.is_folder
        if suspected and path.stat().st_size and checksum(path) not in (stated, fresh):
            suffixes = (f".kept{f'-{n}' * (n > 1)}{path.suffix}" for n in count(1))
            # Not within a folder of parts, where it would be read as one of them.
            names = map((self.folder / path.name).with_suffix, suffixes)
            kept = path.rename(next(free for free in names if not free.exists()))
            logging.getLogger("stationwise").warning(
                "%s may hold changes of yours, so it was kept as %s.", path, kept.name
            )
        else:
            path.unlink()
        if path.parent != self.folder:
            with suppress(OSError):
                path.parent.rmdir()

    def take_back(self, staging: Path) -> None:
        """Undo a `receive` that was stopped, so that the run can resume."""
        staged_record = staging / self._record.name
        for name, stated in record_at(staged_record).get("files", {}).items():
            moved = self.folder / name
            if not (staging / name).exists() and moved.is_file() and checksum(moved) == stated:
                moved.replace(staging / name)
        # What spans all batches is written afresh, and may now be unwanted, like the report.
        for path in staging.glob("*"):
            if path.is_file():
                path.unlink()
