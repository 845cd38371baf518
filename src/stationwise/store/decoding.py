"""The output folder of `decode`, written and read part by part, so that memory is no limit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import overload

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from stationwise.analysis.decoding import Decoding
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog
from stationwise.model.series import Series, Site
from stationwise.precision.result import DecodedSeries
from stationwise.precision.settings import Settings
from stationwise.precision.tables import values_in_chunks
from stationwise.store.decoded import StoredPart, encode_decoded
from stationwise.store.record import RECORD_NAME, read_record, verify, written_by
from stationwise.store.saved import SavedSeries
from stationwise.store.series import decode_series, encode_series
from stationwise.store.tables import STATION_COLUMNS, read_csv, with_levels, write_csv

HOMOGENISED_DAYS = "days"
"""The saved decoding within an output folder of `homogenise`."""
NO_DAYS = (
    "These homogenised series are monthly means, which only average takes. For other analyses, "
    "homogenise the daily records."
)
MAIN_TABLES = ("segments.csv", "series.csv", "stations.csv")
_ROWS_ENCODED_AT_ONCE = 16_384
"""Arrow's default of 1,024 makes writing a tenth slower."""


def part_files(decoding: Decoding, part: str, *, values: bool, levels: bool) -> dict[str, bytes]:
    """One batch's files. `levels` asks for a `level` column, which is in every part or in none."""
    files = {_decoded_file(part): encode_decoded(decoding.decoded)}
    if wrong := [one.series.rejected for one in decoding if one.series.rejected]:
        files[_wrong_file(part)] = encode_series(wrong)
    if values:
        tables = values_in_chunks(decoding.decoded)
        files[f"values.parquet/{part}.parquet"] = _parquet(
            map(with_levels, tables) if levels else tables
        )
    return files


def _parquet(tables: Iterator[pa.Table]) -> bytes:
    first, sink = next(tables), BytesIO()
    with pq.ParquetWriter(
        sink,
        first.schema,
        use_dictionary=[name for name in first.column_names if name != "time"],
        column_encoding={"time": "DELTA_BINARY_PACKED"},
        # Statistics cost twice the writing; these let a reader skip to one station.
        write_statistics=["station"],
        write_batch_size=_ROWS_ENCODED_AT_ONCE,
    ) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
    return sink.getvalue()


def write_tables(tables: Mapping[str, pd.DataFrame], log: ReadLog, folder: Path) -> None:
    """Write the tables that span all parts, and the list of skipped inputs."""
    problems = pd.DataFrame(map(astuple, log.problems), columns=["file", "line", "problem"])
    for name, table in {**tables, "problems": problems.astype({"line": "Int64"})}.items():
        write_csv(table, folder / f"{name}.csv")


def is_decoding(path: Path) -> bool:
    """Whether `path` is an output folder of `decode`, even one whose record is lost or damaged."""
    command = written_by(path)
    return command == "decode" or (not command and any(path.glob(_decoded_file("part-*"))))


def decoding_in(path: Path) -> Path:
    """The saved decoding within a result of `homogenise`, or else `path` itself."""
    if written_by(path) != "homogenise":
        return path
    if not read_record(path)["daily"]:
        raise InputError(NO_DAYS, str(path))
    return path / HOMOGENISED_DAYS


def sites_in(stations: pd.DataFrame) -> dict[str, Site]:
    """The rows of a table of stations, by station."""
    table = stations.set_index("station")
    rows = table.astype(object).where(table.notna(), None).to_dict("index")
    return {station: Site(**row) for station, row in rows.items()}


@dataclass(frozen=True)
class SavedPart(StoredPart):
    """One part's bytes, with those of the values that were left out of it as wrong."""

    checked: bool
    wrong: bytes | None

    def decoded(self) -> tuple[DecodedSeries, ...]:
        """The part's series, each with its wrong values beside it."""
        if not self.checked:
            return super().decoded()
        stored = decode_series(self.wrong) if self.wrong else ()
        wrong = {(one.station, one.element, one.level): one for one in stored}

        def with_rejected(series: Series) -> Series:
            rejected = wrong.get((series.station, series.element, series.level))
            return replace(series, rejected=rejected or series.select(slice(0)))

        return tuple(replace(one, series=with_rejected(one.series)) for one in super().decoded())


class SavedDecoding(SavedSeries):
    """An output folder of `decode`."""

    @cached_property
    def settings(self) -> Settings:
        """How it was decoded."""
        return Settings.from_json(self.record["settings"])

    @property
    def has_levels(self) -> bool:
        """Whether it holds soundings. Format 1 tells this only by a column of its tables."""
        if "levels" in self.record or not (self.folder / "series.csv").is_file():
            return bool(self.record.get("levels"))
        return "level" in pd.read_csv(self.folder / "series.csv", nrows=0)

    @property
    def log(self) -> ReadLog:
        """How its data were first read."""
        log = ReadLog.from_json(self.record)
        ours = {RECORD_NAME, *(name.partition("/")[0] for name in self.record["files"])}
        if others := sorted({path.name for path in self.folder.glob("[!.]*")} - ours):
            log.assume(
                f"{self.folder} is a result of decode, so what else it holds, such as "
                f"{others[0]}, is not read"
            )
        return log

    @cached_property
    def _sites(self) -> dict[str, Site]:
        """The table of stations, if `--stations` or the user has added to what the parts hold."""
        path = self.folder / "stations.csv"
        edited = path.is_file() and self.is_changed(path.name)
        if not (edited or self.record["settings"].get("stations")):
            return {}
        stations = read_csv(path, STATION_COLUMNS, "decode")
        return sites_in(stations.drop_duplicates("station"))

    @property
    def checked(self) -> bool:
        """Whether wrong values were left out. Format 1 knew no checks."""
        return bool(self.record["settings"].get("check"))

    def read(self, part: str) -> SavedPart:
        """One part, still compressed."""
        path, beside = self.folder / _decoded_file(part), self.folder / _wrong_file(part)
        has_wrong = _wrong_file(part) in self.record["files"] or beside.is_file()
        verify(self.folder, self.record, [_decoded_file(part), *[_wrong_file(part)] * has_wrong])
        wrong = beside.read_bytes() if has_wrong else None
        return SavedPart(path, path.read_bytes(), self.settings, self._sites, self.checked, wrong)

    def series(self, part: str) -> list[Series]:
        """One part's series, without their decoding."""
        return [one.series for one in self.read(part).decoded()]


@dataclass(eq=False)
class StoredSeries(Sequence[DecodedSeries]):
    """The series of a saved decoding. Only the part that was used last is in memory."""

    saved: SavedDecoding
    sizes: Sequence[int]
    """How many series each part has."""
    wrap: Callable[[DecodedSeries], DecodedSeries] = lambda one: one
    _latest: tuple[int, Sequence[DecodedSeries]] = field(default=(-1, ()), init=False)

    @overload
    def __getitem__(self, index: int) -> DecodedSeries: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[DecodedSeries]: ...
    def __getitem__(self, index: int | slice) -> DecodedSeries | Sequence[DecodedSeries]:
        row = range(len(self))[index]
        if isinstance(row, range):
            return tuple(self[one] for one in row)
        ends = np.cumsum(self.sizes)
        number, latest = int(np.searchsorted(ends, row, side="right")), self._latest
        if latest[0] != number:
            decoded = self.saved.read(self.saved.parts[number]).decoded()
            self._latest = latest = number, tuple(map(self.wrap, decoded))
        return latest[1][row - int(ends[number])]

    def __len__(self) -> int:
        return sum(self.sizes)


def _decoded_file(part: str) -> str:
    return f"decoded/{part}.arrows"


def _wrong_file(part: str) -> str:
    return f"decoded/wrong-{part}.arrows"
