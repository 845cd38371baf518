"""What every reader yields: one element's values at any number of stations, in columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import compress, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stationwise.io._numbers import order_by_owner
from stationwise.io.elements import UPPER_AIR_TEMPERATURE, quantity_of
from stationwise.model.arrays import Bytes, Int32s, Integers, Mask, Singles, Times
from stationwise.model.grid import Grid
from stationwise.model.log import EXAMPLES_PER_REASON, ReadLog
from stationwise.model.series import PER_VALUE, Series, Site

KEPT_FLAGGED = "values that failed the source's quality control"
FAILED_CONTROL = f"{KEPT_FLAGGED} (`--keep-flagged` keeps them)"
FLAGGED_EXTREMES = (
    "Values that were left out for their source's flag lie beyond the highest or lowest that their "
    "file keeps. If they are true they are records, and `--keep-flagged` keeps them"
)
ESTIMATED = "values that the source estimated or filled in"
INCOMPLETE = "values that rest on too little of their day or month"
SUPERSEDED = "values for which the same file has a better report"
PRESUMED_DRY = "days that the source lacks and presumes to be dry"
NEED_OPTIONS = "further columns that need options to be read"
IMPOSSIBLE_VALUES = "impossible values"
IMPOSSIBLE_DATES = "values with impossible dates"

FIRST_YEAR, LAST_YEAR = 1600, 2500
"""Before the thermometer and beyond climate projections: such a year is a typing error."""
MONTHS = np.dtype("datetime64[M]")
SECONDS = np.dtype("datetime64[s]")
_NO_SITE = Site()


class Origin(NamedTuple):
    """A file, and the stations and times that it spans: enough to name it where values clash."""

    file: str
    first: str
    last: str
    """Stations, in order of name."""
    start: int
    end: int
    """Seconds from 1970."""


@dataclass(frozen=True, eq=False, repr=False)
class Piece:
    """Runs of values: `stations[i]` owns those from `offsets[i]` to `offsets[i + 1]`.

    Until pieces are joined, a station may own several runs and its times may be in any order.
    The other fields are those of a Series.
    """

    element: str
    grid: Grid
    stations: Sequence[str]
    offsets: Integers
    time: Times
    """In seconds, or in months for monthly means."""
    counts: Int32s
    source: Bytes | None = None
    trace: Mask | None = None
    level: float | None = None
    sites: Mapping[str, Site] = field(default_factory=dict)
    origins: tuple[Origin, ...] = ()
    verdict: Bytes | None = None
    shift: Singles | None = None

    def __len__(self) -> int:
        return len(self.counts)

    def from_file(self, name: str) -> Self:
        """The piece, which must not be empty, with the file that it was read from."""
        ticks = self.time.view(np.int64)
        span = self.time[[ticks.argmin(), ticks.argmax()]].astype(SECONDS)
        origin = Origin(name, min(self.stations), max(self.stations), *span.view(np.int64).tolist())
        return replace(self, origins=(origin,))

    def select(self, rows: NDArray[Any], offsets: Integers) -> Self:
        """The values that `rows` picks, whose runs start at `offsets`."""
        picked = {name: column[rows] for name, column in self._columns().items()}
        return replace(self, offsets=offsets, **picked)

    def of_stations(self, wanted: Mask) -> Self:
        """The runs that `wanted` marks."""
        if np.count_nonzero(wanted) == len(wanted):
            return self
        lengths = np.diff(self.offsets)
        part = self.select(np.repeat(wanted, lengths), np.append(0, np.cumsum(lengths[wanted])))
        return replace(part, stations=list(compress(self.stations, wanted.tolist())))

    def without(self, log: ReadLog, faults: Mapping[str, Mask]) -> Self:
        """Leave out the values that each fault marks, counting each under its first fault."""
        dropped = None
        for reason, marked in faults.items():
            if marked.any():
                rows = np.flatnonzero(marked if dropped is None else marked & ~dropped)
                log.leave_out(reason, len(rows), *map(self._describe, rows[:EXAMPLES_PER_REASON]))
                dropped = marked if dropped is None else marked | dropped
        if dropped is None:
            return self
        dropped_before = np.searchsorted(np.flatnonzero(dropped), self.offsets)
        return self.select(~dropped, self.offsets - dropped_before)

    def note_beyond(self, kept: Self, rows: NDArray[np.intp], log: ReadLog) -> None:
        """Note the flagged `rows` that lie outside the range of what their run has `kept`."""
        beyond: list[np.intp] = []
        runs = self.offsets.searchsorted(rows, side="right") - 1
        for run in dict.fromkeys(runs.tolist()):
            if len(rest := kept.counts[kept.offsets[run] : kept.offsets[run + 1]]):
                own = rows[runs.searchsorted(run) : runs.searchsorted(run, side="right")]
                counts = self.counts[own]
                beyond.extend(own[(counts < rest.min()) | (counts > rest.max())])
        log.note(FLAGGED_EXTREMES, len(beyond), *map(self._describe, beyond[:EXAMPLES_PER_REASON]))

    def impossible(self) -> dict[str, Mask]:
        """The faults of values that cannot be real, by their date or their size."""
        faults = {IMPOSSIBLE_DATES: impossible_dates(self.time)}
        if quantity := UPPER_AIR_TEMPERATURE if self.level else quantity_of(self.element):
            faults[IMPOSSIBLE_VALUES] = quantity.excludes(self.counts, self.grid)
        return faults

    def series(self) -> Iterator[Series]:
        """One Series for each run of a joined piece."""
        columns = replace(self, time=self.time.astype(SECONDS, copy=False))._columns()
        for station, (start, end) in zip(
            self.stations, pairwise(self.offsets.tolist()), strict=True
        ):
            own = {name: column[start:end] for name, column in columns.items()}
            site = self.sites.get(station, _NO_SITE)
            yield Series(station, self.element, grid=self.grid, level=self.level, site=site, **own)

    def _columns(self) -> dict[str, Any]:
        return {name: column for name in PER_VALUE if (column := getattr(self, name)) is not None}

    def _describe(self, row: np.intp) -> str:
        station = self.stations[int(np.searchsorted(self.offsets, row, side="right")) - 1]
        when = str(self.time[row]).removesuffix("T00:00:00")
        value = float(self.grid.exact(int(self.counts[row])))
        return f"{station} {self.element} {when}: {value:g} {self.grid.unit}"


def impossible_dates(time: Times) -> Mask:
    """Marks NaT, and times outside the years that a record can span."""
    (first, end), ticks = _possible_ticks(time.dtype), time.view(np.int64)
    return np.asarray((ticks < first) | (ticks >= end))


@cache
def _possible_ticks(unit: np.dtype[np.datetime64]) -> list[int]:
    return list(np.array([f"{FIRST_YEAR}", f"{LAST_YEAR + 1}"], unit).view(np.int64).tolist())


def runs_of(owner: NDArray[Any], stations: int) -> tuple[NDArray[np.intp], Integers]:
    """The order that gathers rows by the number of their station, and the runs' offsets."""
    if stations == 1:
        return np.arange(len(owner)), np.array([0, len(owner)])
    order, offsets = np.empty(len(owner), np.int64), np.zeros(stations + 1, np.int64)
    order_by_owner(owner.astype(np.int32), offsets, order)
    return order, offsets
