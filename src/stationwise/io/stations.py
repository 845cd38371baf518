"""Where stations stand: NOAA's station lists and inventories, or any table of positions."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stationwise.io.formats import known, registry
from stationwise.io.locations import COLUMNS, combined
from stationwise.io.options import ReadOptions
from stationwise.io.series import nothing_read, sources
from stationwise.io.side_files import with_fitting_options
from stationwise.io.sources import IN_MEMORY, Inputs, Source
from stationwise.io.tables.containers import decoded, frame_table, open_table
from stationwise.io.tables.names import role_of
from stationwise.io.tables.positions import (
    COORDINATES,
    elevations,
    positions,
    possible,
    station_names,
)
from stationwise.io.tables.table import Table
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog

_NOAA_LINE = re.compile(r"(\S.{10}) +(-?\d*\.\d+) +(-?\d*\.\d+)(?: +(-?\d+\.\d*)(?!\S))?(.*)")
_PLACES = ("place", "town", "locality", "ort", "lieu", "lugar")
_SAME_PLACE = 0.5
"""Degrees. Lists that disagree by less give one station's position before and after a move."""


def read_stations(data: Inputs | pd.DataFrame, options: ReadOptions | None = None) -> pd.DataFrame:
    """A row of `COLUMNS` for each station of NOAA's lists, or of tables of positions."""
    return merged(station_lists(data, options))


def station_lists(
    data: Inputs | pd.DataFrame, options: ReadOptions | None = None
) -> list[pd.DataFrame]:
    """Each list as it stands, in which a station may come several times."""
    if isinstance(data, pd.DataFrame):
        return [_from_table(frame_table(data, IN_MEMORY))]
    log, lists = ReadLog(), []
    for source in sources(data, log):
        try:
            lists.append(_stations_in(source, options or ReadOptions()))
        except InputError as error:
            if source.named:
                raise
            log.skip(error)
    if not lists:
        raise nothing_read(log, ReadOptions())
    return lists


def listed_in(source: Source, options: ReadOptions, its_log: ReadLog) -> list[pd.DataFrame]:
    """The list that `read_source` found this source to be, if any. A bad one is skipped."""
    try:
        return [_stations_in(source, options)] if known.STATION_LIST in its_log.formats else []
    except InputError as error:
        its_log.skip(error)
        return []


def merged(lists: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Like `combined`, for lists that must agree on where each station is."""
    table = pd.concat(lists, ignore_index=True)
    repeated = table[table["station"].duplicated(keep=False)]
    latitude, longitude, _ = possible(*(repeated[name].to_numpy(float) for name in COORDINATES))
    places = pd.DataFrame({"north": latitude, "east": longitude}, repeated["station"])
    moves = (places - places.groupby(level=0).transform("first") + 180) % 360 - 180
    if (apart := moves.abs().max(axis=1)).max() > _SAME_PLACE:
        raise StationwiseError(
            f"Station {apart.idxmax()!r} is listed in two places, {apart.max():.1f} degrees "
            "apart. Give each station an id of its own."
        )
    return combined([table])


def _stations_in(source: Source, options: ReadOptions) -> pd.DataFrame:
    def read(fitting: ReadOptions) -> pd.DataFrame:
        text = decoded(source, fitting.encoding)
        if known.NOAA_STATIONS.matches(text.content):
            return _from_noaa(text)
        return _from_table(open_table(text, fitting, registry.is_station_list))

    return with_fitting_options(read, options)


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
    # GHCN-Daily's inventory has an element and its years where the lists have a name.
    table["name"] = table["name"].str.replace(r"^ \w{4} \d{4} \d{4}\s*$", "", regex=True)
    # The lists of GHCN-Daily and USHCN have a state, often blank, before the name.
    with_state = table["name"].str.match(r" (?:[A-Z]{2}|  ) ").all()
    names = table["name"].str[4:34] if with_state else table["name"].str[1:31]
    return table.assign(station=table["station"].str.strip(), name=names.str.strip())


def _with_ids(table: Table) -> Table:
    """Rename columns so that their roles tell the ids from the names."""
    renamed, ids, station = list(table.names), table.find("id"), table.find("station")
    if ids is not None and station is not None and table.with_role("name") is None:
        consecutive = (np.diff(table.numbers(ids).values) == 1).all()
        row_numbers = consecutive and table.digits([ids]).min(initial=1) == 1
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
    # Among observations, "altura" is as often the depth of rain.
    table = _with_ids(table.renamed({"altura": "elevation"}))
    if table.with_role("station", "name") is None:
        table = table.renamed(dict.fromkeys(_PLACES, "name"))
    ids = table.with_role("station", "name")
    position_columns = [at for role in COORDINATES[:2] if (at := table.with_role(role)) is not None]
    if ids is None or len(position_columns) < 2:
        raise table.error(
            "A list of stations needs columns named station, latitude and longitude, in degrees. "
            f"{table.listing()}"
        )
    labels, index = table.labels(ids)
    stations = pd.Series(labels, dtype="str")[index]
    # Notes below the table, its totals and its header repeated are no stations.
    wordy = stations.str.contains(" ") | (stations == table.names[ids])
    is_note = (table.digits(position_columns) == 0) & wordy
    listed = (stations.str.contains(r"\w") & ~is_note).to_numpy() & ~table.totals()
    table = table.take(np.flatnonzero(listed))
    position = positions(table)
    for role, at, degrees in zip(COORDINATES, position_columns, position, strict=False):
        numbers = table.numbers(at)
        written = numbers.unreadable | ~np.isnan(numbers.values)
        if (wrong := written & np.isnan(degrees)).any():
            row = wrong.argmax()
            faulty = "it" if numbers.unreadable[row] else "it, or its minutes or hemisphere"
            raise table.error(
                f"{table.cell(at, row)!r} is no {role} in degrees. Mend {faulty}.", row
            )
    columns = (stations.array[listed], *position, elevations(table), station_names(table))
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
