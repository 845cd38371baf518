"""An output in the making: locked, put together in a hidden folder, and published whole."""

import errno
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from stationwise.model.errors import ObstacleError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.store.destination import Destination
from stationwise.store.record import FORMAT_VERSION, write_record

_STAGING, _LOCK = "output", "lock"
CHECKPOINTS = "checkpoints"
"""The folder of finished batches, within the work folder."""


@dataclass(frozen=True)
class Output:
    """Where a run writes, until it publishes."""

    destination: Destination
    work: Path
    """Holds what an interrupted run with the same fingerprint left."""
    checksums: dict[Path, str] = field(default_factory=dict)
    """Those of finished files, which need not be read again for the run's record."""

    @property
    def staging(self) -> Path:
        """The folder whose files are published."""
        return self.work / _STAGING

    @property
    def path(self) -> Path:
        """The folder, or the file, to write."""
        return self.staging if self.destination.is_folder else self.staging / self.destination.name

    def publish(self, settings: Mapping[str, Any], log: ReadLog, **details: Any) -> None:
        """Add the run's record, and put the output in its place."""
        command, inputs = self.destination.command, self.destination.inputs
        write_record(
            self.path,
            self.checksums,
            command=command,
            inputs=inputs,
            settings=settings,
            log=log,
            **details,
        )
        self.destination.receive(self.staging)


def output_folder(
    out: str | PathLike[str],
    command: str,
    inputs: Sequence[Path] = (),
    *,
    names: Collection[str] = (),
    fingerprint: str | None = None,
) -> AbstractContextManager[Output]:
    """Check and lock the folder `out` before any work. `names` are files that the run will write.

    A run that has a `fingerprint` of its inputs and settings keeps its work if it is stopped.
    """
    destination = Destination(Path(out).expanduser(), command, inputs, is_folder=True)
    return _output(destination, names, fingerprint)


def output_file(
    out: Path, command: str, inputs: Sequence[Path] = (), *, fingerprint: str | None = None
) -> AbstractContextManager[Output]:
    """Like `output_folder`, for one file and the record beside it."""
    return _output(Destination(out, command, inputs, is_folder=False), (), fingerprint)


@contextmanager
def _output(
    destination: Destination, names: Collection[str], fingerprint: str | None
) -> Iterator[Output]:
    with reporting_write_errors(destination.path), _locked(destination) as home:
        output = Output(destination, home / f"v{FORMAT_VERSION}-{fingerprint}")
        for staging in home.glob(f"*/{_STAGING}"):
            destination.take_back(staging)
        destination.check(names)
        for earlier in home.glob("v*"):
            if earlier != output.work or not fingerprint:
                shutil.rmtree(earlier)
        output.staging.mkdir(parents=True, exist_ok=True)
        try:
            yield output
        except BaseException as error:
            destination.take_back(output.staging)
            if not (fingerprint and _worth_resuming(output, error)):
                shutil.rmtree(output.work, ignore_errors=True)
            raise
        shutil.rmtree(output.work)


def _worth_resuming(output: Output, error: BaseException) -> bool:
    """A refusal of the data would come again. A full disk or an absent cluster may not."""
    if isinstance(error, ObstacleError | OSError):
        return (output.work / CHECKPOINTS).exists()
    return not isinstance(error, StationwiseError)


@contextmanager
def _locked(destination: Destination) -> Iterator[Path]:
    """Yield the hidden folder of unfinished work, which one run holds at a time."""
    out = destination.path.resolve()
    # On the output's own file system, so that publishing only renames.
    home = out.with_name(f".{out.name}.unfinished") if out.name else out
    if destination.is_folder and out.is_dir() and not (out.name and home.exists()):
        home = out / ".unfinished"
    home.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        held.callback(_remove_quietly, home.rmdir)
        try:
            held.enter_context(FileLock(home / _LOCK, blocking=False))
        except Timeout:
            raise StationwiseError(
                f"Another run is writing {destination.path}. Wait until it ends, or change `--out`."
            ) from None
        # Windows cannot delete a file that is open; there the lock removes it itself.
        held.callback(_remove_quietly, (home / _LOCK).unlink)
        yield home


def _remove_quietly(remove: Callable[[], None]) -> None:
    with suppress(OSError):
        remove()


@contextmanager
def reporting_write_errors(out: Path) -> Iterator[None]:
    """Turn a full or unwritable disk into a plain refusal."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Free some space, or change" if full else "Change"
        raise ObstacleError(
            f"Cannot write {out}: {error.strerror or error}. {advice} `--out`."
        ) from error


def is_own_table(given: object, out: str | PathLike[str] | None, *names: str) -> bool:
    """Whether a side file is one of these tables of the output folder, which the run may renew.

    If the user has edited it, it is set aside like any edited file.
    """
    if out is None or not isinstance(given, str | PathLike):
        return False
    path, folder = (Path(one).expanduser().resolve() for one in (given, out))
    return path.parent == folder and path.name in names
