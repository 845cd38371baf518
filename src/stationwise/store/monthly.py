"""The folder that `monthly` writes and `average` reads."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from stationwise.analysis.monthly import (
    BREAK_COLUMNS,
    ELEMENTS,
    MEAN_COLUMNS,
    as_element,
    network_of,
)
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog
from stationwise.model.months import month_number
from stationwise.model.network import Network
from stationwise.store.record import read_record
from stationwise.store.tables import (
    STATION_COLUMNS,
    as_arrow,
    read_csv,
    write_csv,
    write_csv_tables,
)

MEANS, BREAKS, STATIONS = "means.csv", "candidate_breaks.csv", "stations.csv"
Tables = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]
"""Means, candidate breaks and stations."""


def write_monthly(parts: Iterable[Tables], folder: Path) -> dict[str, int]:
    """Write each batch's means, candidate breaks and stations. Returns how many there are."""
    all_breaks, all_stations, sizes = [], [], []

    def means_only() -> Iterable[pa.Table]:
        for means, breaks, stations in parts:
            all_breaks.append(breaks)
            all_stations.append(stations)
            sizes.append(len(means))
            yield as_arrow(means)

    write_csv_tables(means_only(), folder / MEANS)
    breaks, stations = pd.concat(all_breaks), pd.concat(all_stations)
    write_csv(breaks, folder / BREAKS)
    write_csv(stations, folder / STATIONS)
    changes = len(breaks.drop_duplicates(["station", "year", "month"]))
    return {"stations": len(stations), "months": sum(sizes), "candidate_breaks": changes}


def read_monthly(folder: Path, element: str | None = None) -> Network:
    """One element of a folder of monthly means, with its candidate breaks."""
    read_record(folder)
    element = as_element(element)
    means, stations = _read(folder / MEANS, MEAN_COLUMNS), _read(folder / STATIONS, STATION_COLUMNS)
    if means.duplicated(["station", "year", "month"]).any():
        raise InputError("A station has the same month twice.", str(folder / MEANS))
    log = ReadLog()
    log.formats["stationwise monthly means"] += 1
    # Users prune stations.csv to choose their network.
    stations = stations.dropna(subset=["latitude", "longitude"]).drop_duplicates("station")
    listed = means["station"].isin(stations["station"])
    unlisted = means.loc[~listed, "station"].unique()
    log.leave_out("stations without a position", len(unlisted), *unlisted)
    breaks = _read(folder / BREAKS, BREAK_COLUMNS)
    return network_of(means[listed], breaks, stations, element, log)


def read_outline(folder: Path) -> Tables:
    """The number of means by month and element, the stations and the breaks, in flat memory."""
    with pd.read_csv(
        folder / MEANS, usecols=["year", "month", *ELEMENTS], chunksize=2**20
    ) as means:
        counts = [
            some.groupby(month_number(some["year"], some["month"]))[list(ELEMENTS)].count()
            for some in means
        ]
    stations = _read(folder / STATIONS, STATION_COLUMNS)
    return pd.concat(counts).groupby(level=0).sum(), stations, _read(folder / BREAKS, BREAK_COLUMNS)


def _read(path: Path, columns: dict[str, str]) -> pd.DataFrame:
    return read_csv(path, columns, "monthly")
