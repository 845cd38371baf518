"""What a step makes of one batch of stations, and its checkpoint on disk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from stationwise.model.log import ReadLog
from stationwise.model.series import Site
from stationwise.precision.result import DecodedSeries
from stationwise.store.output import CHECKPOINTS, Output
from stationwise.store.record import checksum, write_whole


@dataclass
class Part:
    """One batch's share of a result."""

    name: str
    """Sorts in the order of the parts."""
    has_levels: bool = False
    """Whether any batch of the run holds soundings."""
    given: Any = None
    """What the step needs to know of other batches."""
    tables: dict[str, pa.Table] = field(default_factory=dict)
    """Rows that the sink joins to those of the other parts."""
    files: dict[str, bytes] = field(default_factory=dict)
    """Finished files of the output folder, by their paths within it."""
    totals: dict[str, Any] = field(default_factory=dict)
    """Plain data that the sink adds up."""
    decoded: Sequence[DecodedSeries] = ()
    """For a result that stays in memory. No checkpoint keeps these."""
    log: ReadLog = field(default_factory=ReadLog)
    sites: dict[str, Site] = field(default_factory=dict)
    elements: list[str] = field(default_factory=list)
    other_elements: list[str] = field(default_factory=list)
    """Those that the batch held and nobody asked for."""


@dataclass(frozen=True)
class Checkpoints:
    """The finished parts of a run. Their files go straight to their places in the output."""

    output: Output
    number: int
    """Of the pass over the data, since a run may take them through several steps."""

    def save(self, part: Part) -> None:
        """Write a part. Its manifest comes last, and marks it as finished."""
        staging = self.output.staging.name
        files = {f"{staging}/{name}": content for name, content in part.files.items()}
        for name, table in part.tables.items():
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
            files[self._file(part.name, name)] = sink.getvalue().to_pybytes()
        checksums = {name: checksum(content) for name, content in files.items()}
        self.output.checksums.update(
            {self.output.work / name: one for name, one in checksums.items()}
        )
        manifest = {
            **{name: getattr(part, name) for name in ("totals", "elements", "other_elements")},
            "tables": list(part.tables),
            "log": part.log.to_json(),
            "sites": {station: vars(site) for station, site in part.sites.items()},
            "checksums": checksums,
        }
        files[self._file(part.name, "json")] = json.dumps(manifest).encode()
        for name, content in files.items():
            write_whole(self.output.work / name, content)

    def has(self, name: str) -> bool:
        """Whether a part was finished and is undamaged. Any other is made again."""
        try:
            stated = self._manifest(name)["checksums"]
            return all(checksum(self.output.work / file) == stated[file] for file in stated)
        except (OSError, ValueError, KeyError):
            return False

    def load(self, name: str) -> Part:
        """A finished part, without its files, which are already in place."""
        manifest = self._manifest(name)
        return Part(
            name,
            tables={
                table: pa.ipc.open_stream(self._read(name, table)).read_all()
                for table in manifest["tables"]
            },
            log=ReadLog.from_json(manifest["log"]),
            sites={station: Site(**site) for station, site in manifest["sites"].items()},
            **{key: manifest[key] for key in ("totals", "elements", "other_elements")},
        )

    def _manifest(self, name: str) -> Any:
        return json.loads(self._read(name, "json"))

    def _read(self, name: str, piece: str) -> bytes:
        return (self.output.work / self._file(name, piece)).read_bytes()

    def _file(self, name: str, piece: str) -> str:
        return f"{CHECKPOINTS}/{name}.{self.number}.{piece}"
