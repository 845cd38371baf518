"""One station's record of one element, as its archive holds it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from stationwise.model.errors import StationwiseError
from stationwise.model.grid import TENTHS_CELSIUS, Grid
from stationwise.model.log import ReadLog

PARTNERS = {"TMAX": "TMIN", "TMIN": "TMAX"}
"""Elements that are read together, so that each is evidence for the other's precision."""
UNCHECKED, PASSED, DOUBTED, REJECTED = range(4)
"""The codes of `Series.verdict`."""
PER_VALUE = ("time", "counts", "source", "trace", "verdict", "shift")


@dataclass(frozen=True)
class Site:
    """What a file says of where a station stands."""

    name: str = ""
    latitude: float | None = None
    longitude: float | None = None
    elevation: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """One element at one station, in time order and without its missing values."""

    station: str
    element: str
    time: NDArray[np.datetime64]
    """Strictly increasing, in `datetime64[s]`."""
    counts: NDArray[np.int32]
    """Each value as a whole number of the grid's steps."""
    grid: Grid = TENTHS_CELSIUS
    source: NDArray[np.uint8] | None = None
    """A code for where each value came from, such as GHCN's source flag in ASCII."""
    trace: NDArray[np.bool_] | None = None
    """Marks traces of rain or snow, whose count is zero."""
    level: float | None = None
    """A sounding's pressure level, in hPa."""
    site: Site = Site()
    dated: bool = True
    """False for a plain array, whose `time` is its positions counted as days from 1970."""
    verdict: NDArray[np.uint8] | None = None
    """What an earlier check said of each value. Only `UNCHECKED` ones are checked again."""
    rejected: "Series | None" = None
    """The values that were left out as wrong, if the series has been checked."""
    shift: NDArray[np.float32] | None = None
    """What homogenisation adds to each value, in the grid's unit. `counts` stay as archived."""

    def __post_init__(self) -> None:
        if self.time.shape != self.counts.shape:
            raise StationwiseError(f"{len(self.time)} times for {len(self.counts)} values.")
        object.__setattr__(self, "time", self.time.astype("datetime64[s]", copy=False))

    @property
    def values(self) -> NDArray[np.float64]:
        """The archived values, in the grid's unit, with any `shift`."""
        archived = self.grid.values(self.counts)
        return archived if self.shift is None else archived + self.shift

    @property
    def labels(self) -> NDArray[Any]:
        """What users know each value by: its time, or its position in a plain array."""
        return self.time if self.dated else self.time.astype("datetime64[D]").astype(np.int64)

    def select(self, rows: Any) -> Self:
        """The values that a mask, a slice or some positions pick."""
        return replace(self, **{name: column[rows] for name, column in self._columns().items()})

    def rejecting(self, wrong: NDArray[np.bool_]) -> Self:
        """The series with the values that `wrong` marks set aside, as `rejected`."""
        plain = replace(self, verdict=None)
        kept = plain.select(~wrong) if wrong.any() else plain
        return replace(kept, rejected=plain.select(np.flatnonzero(wrong)))

    def whole(self) -> Self:
        """The inverse of `rejecting`: all the values, each with its verdict."""
        if self.rejected is None:
            return self
        places = self.time.searchsorted(self.rejected.time)
        others = self.rejected._columns()
        columns: dict[str, Any] = {
            name: np.insert(column, places, others.get(name, 0))
            for name, column in self._columns().items()
        }
        columns["verdict"] = np.insert(np.full(len(self), PASSED, np.uint8), places, REJECTED)
        return replace(self, rejected=None, **columns)

    def _columns(self) -> dict[str, Any]:
        return {name: column for name in PER_VALUE if (column := getattr(self, name)) is not None}

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        return f"<Series {self.station} {self.element}: {len(self):,} values on {self.grid}>"


@dataclass(frozen=True, eq=False, repr=False)
class SeriesList(Sequence[Series]):
    """The series that were asked for, with the account of their reading."""

    series: tuple[Series, ...]
    partners: tuple[Series, ...] = ()
    """Series read only as evidence, such as TMIN when TMAX was asked for."""
    log: ReadLog = field(default_factory=ReadLog)

    @overload
    def __getitem__(self, index: int) -> Series: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Series]: ...
    def __getitem__(self, index: int | slice) -> Series | Sequence[Series]:
        return self.series[index]

    def __len__(self) -> int:
        return len(self.series)

    def __repr__(self) -> str:
        stations = len({series.station for series in self.series})
        return f"<SeriesList: {len(self):,} series from {stations:,} stations>"


def sites_of(series: Iterable[Series]) -> dict[str, Site]:
    """Each station's site, from the first of its series that has a position."""
    sites: dict[str, Site] = {}
    for one in series:
        if sites.get(one.station, Site()).latitude is None:
            sites[one.station] = one.site
    return sites
