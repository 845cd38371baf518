"""An output in the making."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from stationwise.model.log import ReadLog
from stationwise.store.files import check_room, staged_folder
from stationwise.store.record import write_record


@dataclass(frozen=True)
class Output:
    """Where a run writes its files."""

    path: Path
    command: str
    inputs: Sequence[Path]

    def publish(self, settings: Mapping[str, Any], log: ReadLog, **details: Any) -> None:
        """Write the run's record."""
        write_record(
            self.path,
            command=self.command,
            inputs=self.inputs,
            settings=settings,
            log=log,
            **details,
        )


@contextmanager
def output_folder(
    out: str | PathLike[str], command: str, inputs: Sequence[Path] = ()
) -> Iterator[Output]:
    """Check `out` before any work, and yield the output that will replace its contents."""
    out = Path(out).expanduser()
    check_room(out, command)
    with staged_folder(out, inputs) as staging:
        yield Output(staging, command, inputs)
