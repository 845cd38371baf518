"""Where stations stand: NOAA's station lists and inventories, or any table of positions."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stationwise.io.formats import known, registry
from stationwise.io.locations import COLUMNS as COLUMNS
from stationwise.io.locations import combined
from stationwise.io.options import ReadOptions
from stationwise.io.series import nothing_read, sources
from stationwise.io.sources import Inputs, Source
from stationwise.io.tables.containers import decoded, frame_table, open_table
from stationwise.io.tables.names import role_of
from stationwise.io.tables.positions import COORDINATES, coordinates, possible, station_names
from stationwise.io.tables.table import Table
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog

_NOAA_LINE = re.compile(r"(\S.{10}) +(-?\d*\.\d+) +(-?\d*\.\d+)(?: +(-?\d+\.\d*)(?!\S))?(.*)")
_SAME_PLACE = 0.5
"""Degrees. Lists that disagree by less give one station's position before and after a move."""


def read_stations(path: Inputs | pd.DataFrame, options: ReadOptions | None = None) -> pd.DataFrame:
    """Read a list of stations: NOAA's, or a table with ids, latitudes and longitudes.

    Returns:
        station (text), latitude, longitude (-180 to 180), elevation (m) and name. Positions and
        elevations that cannot be real, such as 0, 0 or -999.9, are NaN.
    """
    if isinstance(path, pd.DataFrame):
        return merged([_from_table(frame_table(path, Source("", b"")))])
    log, lists, options = ReadLog(), [], options or ReadOptions()
    for source in sources(path, log):
        try:
            lists.append(_stations_in(source, options))
        except InputError as error:
            if source.named:
                raise
            log.skip(error)
    if not lists:
        raise nothing_read(log, options)
    return merged(lists)


def listed_in(source: Source, options: ReadOptions, its_log: ReadLog) -> list[pd.DataFrame]:
    """The list that `read_source` found this source to be, if any. A bad one is skipped."""
    try:
        return [_stations_in(source, options)] if known.STATION_LIST in its_log.formats else []
    except InputError as error:
        its_log.skip(error)
        return []


def _stations_in(source: Source, options: ReadOptions) -> pd.DataFrame:
    source = decoded(source, options.encoding)
    if known.NOAA_STATIONS.matches(source.content):
        return _from_noaa(source)
    return _from_table(open_table(source, ReadOptions(), registry.is_station_list))


def merged(lists: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One row for each station, from the first list that places it."""
    table = pd.concat(lists, ignore_index=True)
    position = possible(*(table[name].to_numpy(float) for name in COORDINATES))
    table = table.assign(**dict(zip(COORDINATES, position, strict=True)))
    repeated = table[table["station"].duplicated(keep=False)]
    places = repeated.groupby("station")[["latitude", "longitude"]]
    apart = (places.max() - places.min()).max(axis=1)
    if (apart > _SAME_PLACE).any():
        raise StationwiseError(
            f"Station {apart.idxmax()!r} is listed in two places, {apart.max():.1f} degrees "
            "apart. Give each station an id of its own."
        )
    return combined([table])


def _from_noaa(source: Source) -> pd.DataFrame:
    rows = []
    for number, line in enumerate(source.content.decode().split("\n"), 1):
        if match := _NOAA_LINE.match(line):
            rows.append(match.groups())
        elif line.strip():
            raise source.error(
                f"Expected an id, a latitude and a longitude: {line[:40]!r}.", number
            )
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COORDINATES, float))
    # The lists of GHCN-Daily and USHCN have a state, often blank, before the name.
    with_state = table["name"].str.match(r" (?:[A-Z]{2}|  ) ").all()
    names = table["name"].str[4:34] if with_state else table["name"].str[1:31]
    return table.assign(station=table["station"].str.strip(), name=names.str.strip())


def _with_ids(table: Table) -> Table:
    """Rename columns so that their roles tell the ids from the names."""
    renamed, ids, station = list(table.names), table.find("id"), table.find("station")
    if ids is not None and station is not None and table.with_role("name") is None:
        row_numbers = (np.diff(table.numbers(ids).values) == 1).all() and table.digits([ids]).min(
            initial=1
        ) == 1
        renamed[station] = "station" if row_numbers else "name"
    elif (
        renamed
        and table.with_role("station", "name") is None
        and not role_of(renamed[0])
        and registry.is_station_list(table)
    ):
        renamed[0] = "station"
    return replace(table, names=renamed)


def _from_table(table: Table) -> pd.DataFrame:
    table = _with_ids(table)
    ids = table.with_role("station", "name")
    position_columns = [at for role in COORDINATES[:2] if (at := table.with_role(role)) is not None]
    if ids is None or len(position_columns) < 2:
        raise table.error(
            "A list of stations needs columns named station, latitude and longitude. "
            f"{table.listing()}"
        )
    labels, index = table.labels(ids)
    columns: dict[str, Any] = {"station": pd.array([labels[number] for number in index], "str")}
    columns |= {role: coordinates(table, role) for role in COORDINATES}
    stations = pd.DataFrame(columns | {"name": station_names(table)})
    named = stations["station"].str.contains(r"\w")
    # Notes below the table, its totals and its header repeated are no stations.
    wordy = stations["station"].str.contains(" ") | (stations["station"] == table.names[ids])
    is_note = (table.digits(position_columns) == 0) & wordy
    listed = (named & ~is_note).to_numpy() & ~table.totals()
    for role, at in zip(COORDINATES, position_columns, strict=False):
        wrong = listed & table.numbers(at).unreadable & stations[role].isna().to_numpy()
        if wrong.any():
            found = table.cell(at, wrong.argmax())
            raise table.error(f"{found!r} is no {role} in degrees. Mend it.", wrong.argmax())
    beyond = listed & stations["latitude"].abs().between(90, 360, inclusive="right").to_numpy()
    if stations["latitude"][beyond].nunique() > 1:
        found = table.cell(position_columns[0], beyond.argmax())
        raise table.error(f"{found} is no latitude. Are the coordinates swapped?", beyond.argmax())
    return stations[listed]
