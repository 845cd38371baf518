"""The place that `--out` names. A run replaces there only what an earlier run wrote, unchanged."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from stationwise.model.errors import ObstacleError, StationwiseError
from stationwise.store.record import (
    RECORD_NAME,
    checksum,
    files_within,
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

    @property
    def _record(self) -> Path:
        return self.path / RECORD_NAME if self.is_folder else record_beside(self.path)

    @property
    def _folder(self) -> Path:
        return self._record.parent

    def _earlier_files(self) -> dict[str, str | None]:
        """The checksums of the earlier run's files that are still there. Format 1 has none."""
        listed = record_at(self._record).get("files", {})
        if not self.is_folder:
            return {self.name: listed.get(self.name)} if self.path.exists() else {}
        # Only files that are found by looking, so that a record cannot point outside the folder.
        entries = [path for path in self._folder.glob("*") if _top(listed).count(path.name)]
        present = [path.name for path in entries if path.is_file()]
        present += files_within(self._folder, [path.name for path in entries])
        return {name: listed[name] for name in present if name in listed}

    def check(self, names: Collection[str] = ()) -> None:
        """Refuse to replace an input, another command's result, or the user's files of `names`."""
        if self.path.exists() and self.path.is_dir() != self.is_folder:
            found, wanted = ("file", "folder") if self.is_folder else ("folder", "file")
            raise StationwiseError(
                f"{self.path} is a {found}. Give `--out` the name of a {wanted}."
            )
        record, earlier = record_at(self._record), self._earlier_files()
        replaced = [self._record, *(self._folder / name for name in earlier)]
        for path in self.inputs:
            self._protect(path, {path.resolve() for path in replaced}, bool(record))
        if self.is_folder and record and record.get("command") != self.command:
            raise StationwiseError(
                f"{self.path} holds the result of {record.get('command')}, which {self.command} "
                "would replace. Change `--out`, or delete this folder."
            )
        ours = {*earlier, *[self._record.name] * bool(record)}
        wanted_files = {*names, *_top(names), self._record.name} - ours
        if foreign := sorted(name for name in wanted_files if self._is_taken(name, names)):
            raise ObstacleError(
                f"{self._folder} holds {', '.join(foreign)}, which stationwise did not write. "
                "Move that away, or change `--out`."
            )

    def _is_taken(self, name: str, names: Collection[str]) -> bool:
        """A folder that the user shares with us is no obstacle, unless a file must go there."""
        path = self._folder / name
        return path.is_file() or (path.is_dir() and name in names)

    def _protect(self, given: Path, replaced: Collection[Path], has_record: bool) -> None:
        place = given.resolve()
        if self.is_folder:
            holds_ours = place.is_relative_to(self.path.resolve()) and any(
                path.is_relative_to(place) for path in replaced
            )
        else:
            # A link in a folder of data is read too, so the file's own name is not resolved.
            among_data = self._folder.resolve().is_relative_to(place)
            holds_ours = among_data and self.path.exists() and not has_record
        if holds_ours or place in replaced:
            raise StationwiseError(f"The output would overwrite the input {given}. Change `--out`.")

    def receive(self, staging: Path) -> None:
        """Replace the earlier run's files by those in `staging`, and keep all others."""
        fresh = record_at(staging / self._record.name)["files"]
        self.check(fresh)
        if not self._folder.exists():
            staging.rename(self._folder)
            return
        for name, stated in self._earlier_files().items():
            self._remove(self._folder / name, stated, fresh.get(name), inner="/" in name)
        # The old record goes last and the new one comes last: a folder with a record lists every
        # file of ours, and until then the staged record tells `take_back` what has moved.
        self._record.unlink(missing_ok=True)
        for name in [*fresh, self._record.name]:
            (self._folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(self._folder / name)

    def _remove(self, path: Path, stated: str | None, fresh: str | None, *, inner: bool) -> None:
        """Delete an earlier run's file, or set it aside if the user may have edited it."""
        # Without a checksum, only the tables that people edit are suspected.
        suspected = not inner and (stated or path.suffix == ".csv" or not self.is_folder)
        if suspected and path.stat().st_size and checksum(path) not in (stated, fresh):
            suffixes = (f".kept{f'-{n}' * (n > 1)}{path.suffix}" for n in count(1))
            kept = next(free for free in map(path.with_suffix, suffixes) if not free.exists())
            path.rename(kept)
            logging.getLogger("stationwise").warning(
                "%s may hold changes of yours, so it was kept as %s.", path, kept.name
            )
            return
        path.unlink()
        if inner:
            with suppress(OSError):
                path.parent.rmdir()

    def take_back(self, staging: Path) -> None:
        """Undo a `receive` that was stopped, so that the run can resume."""
        staged_record = staging / self._record.name
        for name, stated in record_at(staged_record).get("files", {}).items():
            moved = self._folder / name
            if not (staging / name).exists() and moved.is_file() and checksum(moved) == stated:
                moved.replace(staging / name)
        # What spans all batches is written afresh, and may now be unwanted, like the report.
        for path in staging.glob("*"):
            if path.is_file():
                path.unlink()


def _top(names: Collection[str]) -> list[str]:
    """The first part of each relative path."""
    return [name.partition("/")[0] for name in names]
