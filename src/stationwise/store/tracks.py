"""Series of many stations in the CF layout that xclim expects, as a Dataset or a NetCDF file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise._runtime import NETCDF_LOCK
from stationwise.analysis.calendar import SECONDS_PER_DAY, run_starts
from stationwise.model.arrays import Floats, Integers
from stationwise.model.deferred import xr
from stationwise.model.errors import ObstacleError
from stationwise.model.series import Series, Site
from stationwise.model.units import UNITS, Unit
from stationwise.store import cf

_DESCRIPTIONS = {
    "restored": "with its rounding undone by one random draw",
    "draws": "with its rounding undone by random draws",
    "archived": "as archived",
    "corrected": "at the centre of its preimage",
    "lower": "at the lower end of its preimage",
    "upper": "at the upper end of its preimage",
}
"""The columns that a series can have. The first that it has takes the element's plain name."""
# Over a thousand years of hours. Beyond this, only the observed times are on the axis.
LONGEST_AXIS = 10_000_000
# Nor is an axis regular if it would have so many steps for each one at which anything is observed.
SPARSEST_AXIS = 24
# Values of one station that are compressed together: 45 years of days.
_CHUNK = 16_384


class Track(NamedTuple):
    """Some columns of one series."""

    station: str
    element: str
    level: float | None
    unit: Unit
    time: NDArray[Any]
    """Times, or the positions of a plain array."""
    columns: Mapping[str, Floats]
    """By the names in `_DESCRIPTIONS`. `draws` has a row for each draw."""

    @classmethod
    def of(cls, series: Series, columns: Mapping[str, Floats]) -> "Track":
        """Columns that have a number for each value of `series`."""
        labels = series.station, series.element, series.level, series.grid.unit
        return cls(*labels, series.labels, columns)


def restored_tracks(table: pd.DataFrame) -> Iterator[Track]:
    """The series in rows of `restore`. Other tools will take the first draw for the element."""
    draws = [name for name in table if name.startswith("draw")]
    series = [name for name in ("station", "element", "unit", "level") if name in table]
    groups = table.groupby(series, sort=False, dropna=False, observed=True)
    for (station, element, unit, *level), rows in groups:
        order = np.argsort(time := rows["time"].to_numpy(), kind="stable")
        columns = {name: rows[name].to_numpy()[order] for name in ("corrected", "archived")}
        if draws:
            drawn = np.stack([rows[name].to_numpy()[order] for name in draws])
            columns = {"restored": drawn[0], "draws": drawn, **columns}
        pressure = next(filter(pd.notna, level), None)
        yield Track(station, element, pressure, UNITS[unit], time[order], columns)


def as_dataset(tracks: Iterable[Track], sites: Mapping[str, Site]) -> "xr.Dataset":
    """A variable for each element and column, by station and time."""
    layout = _Layout()
    named = [(layout.add(track), track) for track in tracks]
    dataset = layout.coordinates(sites)
    for name, (dimensions, attributes) in layout.variables().items():
        empty = np.full([dataset.sizes[one] for one in dimensions], np.nan)
        dataset[name] = dimensions, empty, attributes
    arrays = {str(name): variable.data for name, variable in dataset.items()}
    for family, track in named:
        layout.fill(arrays, family, track)
    return dataset


def write_netcdf(tracks: Iterable[Track], sites: Mapping[str, Site], path: Path) -> None:
    """Write what `as_dataset` would give, with one series in memory at a time."""
    import netCDF4

    layout, waiting = _Layout(), []
    # The axes are known only after the last station, so the values wait on disk until then.
    with TemporaryFile(dir=path.parent) as spool:
        for track in tracks:
            for array in (track.time, *track.columns.values()):
                np.save(spool, array)
            waiting.append((layout.add(track), track[:4], list(track.columns)))
        spool.seek(0)
        coordinates = layout.coordinates(sites)
        try:
            with NETCDF_LOCK:
                coordinates.reset_coords().to_netcdf(path, engine="netcdf4")
                with netCDF4.Dataset(path, "a") as file:
                    _create_variables(file, layout, coordinates)
                    for family, labels, columns in waiting:
                        time, arrays = np.load(spool), {one: np.load(spool) for one in columns}
                        layout.fill(file.variables, family, Track(*labels, time, arrays))
        except RuntimeError as error:
            raise ObstacleError(f"Cannot write {path.name}: {error}.") from error


def _create_variables(file: Any, layout: "_Layout", coordinates: "xr.Dataset") -> None:
    positions = " ".join(name for name in cf.POSITIONS if name in coordinates)
    for name, (over, attributes) in layout.variables().items():
        chunks = *[1] * (len(over) - 1), min(_CHUNK, coordinates.sizes[over[-1]])
        # Draws are noise in all but their first digits, and do not compress.
        packing = None if "random" in attributes["long_name"] else "zlib"
        # The others repeat whole, so that shuffling their bytes would make them larger and slower.
        variable = file.createVariable(
            name,
            "f8",
            over,
            packing,
            complevel=1,
            shuffle=False,
            chunksizes=chunks,
            fill_value=np.nan,
        )
        variable.setncatts(attributes | {"coordinates": positions})


class _Family(NamedTuple):
    """The variables of one element: `tasmax`, `tasmax_archived` and so on."""

    element: str
    unit: Unit
    daily: bool
    columns: dict[str, str]
    """The suffix of each column's variable."""


@dataclass
class _Layout:
    """The coordinates and variables that some series need, and each one's place among them."""

    rows: dict[str, int] = field(default_factory=dict)
    axes: dict[bool, Integers] = field(default_factory=dict)
    """The seconds at which anything was observed, for daily series and for the others."""
    families: dict[tuple[str, bool], _Family] = field(default_factory=dict)
    draws: int = 0
    dated: bool = True

    def add(self, track: Track) -> tuple[str, bool]:
        """Make room for a series. Returns the key of its family."""
        self.dated, self.draws = track.time.dtype.kind == "M", len(track.columns.get("draws", ()))
        self.rows.setdefault(track.station, len(self.rows))
        daily = track.level is None and bool((np.diff(_seconds(track, daily=True)) > 0).all())
        known = self.axes.get(daily, np.empty(0, np.int64))
        merged = np.sort(np.concatenate([known, _seconds(track, daily)]), kind="stable")
        self.axes[daily] = merged[run_starts(merged)]
        name = cf.meaning_of(track.element).name
        name += "" if track.level is None else f"_{track.level:g}hPa".replace(".", "_")
        unit = UNITS["mm"] if track.element == "PRCP" else track.unit
        suffixes = {column: f"_{column}" * bool(n) for n, column in enumerate(track.columns)}
        self.families.setdefault((name, daily), _Family(track.element, unit, daily, suffixes))
        return name, daily

    def coordinates(self, sites: Mapping[str, Site]) -> "xr.Dataset":
        """The Dataset without its variables, once every series has been added."""
        coordinates = cf.site_coordinates(self.rows, sites)
        if self.draws:
            numbers = np.arange(1, self.draws + 1)
            coordinates["realization"] = "realization", numbers, {"standard_name": "realization"}
        for daily, times in self.axes.items():
            # xclim requires a regular axis.
            first, last = times[[0, -1]]
            step = int(np.gcd.reduce(times - first, initial=SECONDS_PER_DAY))
            if daily or (last - first) // step < min(LONGEST_AXIS, SPARSEST_AXIS * len(times)):
                self.axes[daily] = np.arange(first, last + 1, step)
        for daily, times in self.axes.items():
            axis = self._axis(daily)
            coordinates[axis] = (
                (axis, times.view("datetime64[s]"), {"standard_name": "time", "axis": "T"})
                if self.dated
                else times // SECONDS_PER_DAY
            )
        kind = {"featureType": "timeSeries"} if self.dated else {}
        attributes = cf.global_attributes("Station records and their decoded precision") | kind
        return xr.Dataset(coords=coordinates, attrs=attributes)

    def variables(self) -> dict[str, tuple[tuple[str, ...], dict[str, str]]]:
        """The dimensions and attributes of each variable."""
        found = {}
        for key, family in self.families.items():
            name = self._name(key)
            for column, suffix in family.columns.items():
                attributes = cf.element_attributes(
                    family.element, family.unit, daily=family.daily and self.dated
                )
                attributes["long_name"] = f"{family.element} {_DESCRIPTIONS[column]}"
                if not suffix and column != "archived":
                    attributes["archived_variable"] = f"{name}_archived"
                drawn = ("realization",) if column == "draws" else ()
                found[name + suffix] = (*drawn, "station", self._axis(family.daily)), attributes
        return found

    def fill(self, variables: Mapping[str, Any], key: tuple[str, bool], track: Track) -> None:
        """Put a series into arrays, or into a file's variables, in the unit of its family."""
        family = self.families[key]
        factor, shift = map(float, track.unit.conversion(family.unit))
        places = np.searchsorted(self.axes[family.daily], _seconds(track, family.daily))
        first, stop = places[0], places[-1] + 1
        for column, values in track.columns.items():
            block = np.full((*values.shape[:-1], stop - first), np.nan)
            block[..., places - first] = values * factor + shift
            variable = variables[self._name(key) + family.columns[column]]
            variable[..., self.rows[track.station], first:stop] = block

    def _axis(self, daily: bool) -> str:
        if len(self.axes) > 1 and not daily:
            return "time_subdaily"
        return "time" if self.dated else "position"

    def _name(self, key: tuple[str, bool]) -> str:
        name, daily = key
        return name + self._axis(daily).partition("time")[2]


def _seconds(track: Track, daily: bool) -> Integers:
    if track.time.dtype.kind != "M":
        return track.time.astype(np.int64) * SECONDS_PER_DAY
    seconds = track.time.astype("datetime64[s]", copy=False).view(np.int64)
    return seconds - seconds % SECONDS_PER_DAY if daily else seconds
