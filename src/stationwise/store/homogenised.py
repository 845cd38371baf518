"""The output folder of `homogenise`."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stationwise.homogenising.result import Homogenised
from stationwise.homogenising.summaries import records_of
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.months import month_number
from stationwise.model.network import Network
from stationwise.store.record import is_changed, read_record, verify
from stationwise.store.tables import as_arrow, write_csv, write_parquet_tables

COMMAND = "homogenise"
VALUES, BREAKS, GIVEN_BREAKS = "values.parquet", "breaks.csv", "breaks.given.csv"
_TABLES = ("breaks", "stations", "normals")
FILES = (VALUES, *(f"{name}.csv" for name in _TABLES))
_STATE = "state"
"""The CSV tables are the user's to edit, so they are loaded from copies."""
_POSITION = ["latitude", "longitude", "elevation"]


def write_homogenised(result: Homogenised, folder: Path) -> None:
    """Write the tables."""
    write_parquet_tables([as_arrow(result.values)], folder / VALUES)
    (folder / _STATE).mkdir()
    for name in _TABLES:
        table = getattr(result, name)
        table.to_parquet(folder / _STATE / f"{name}.parquet", index=False)
        rounded = table.round(dict.fromkeys(table.columns.difference(_POSITION), 4))
        write_csv(rounded, folder / f"{name}.csv")


def details(result: Homogenised) -> dict[str, Any]:
    """What the run's record must hold for the tables to be read back."""
    return {"baseline": result.baseline, "daily": result.daily, "notes": result.notes}


def read_homogenised(folder: Path) -> Homogenised:
    """The result that a folder holds."""
    record, names = read_record(folder), [f"{_STATE}/{name}.parquet" for name in _TABLES]
    verify(folder, record, [VALUES, *names])
    warn_if_reviewed(folder)
    values = pd.read_parquet(folder / VALUES).astype({"time": "datetime64[s]"})
    breaks, stations, normals = (pd.read_parquet(folder / name) for name in names)
    account = record["daily"], tuple(record["notes"]), ReadLog.from_json(record)
    return Homogenised(values, breaks, stations, normals, tuple(record["baseline"]), *account)


def warn_if_reviewed(folder: Path) -> None:
    """An edit of `flags.csv` holds at once, so users may expect that of `breaks.csv` too."""
    if (folder / BREAKS).is_file() and is_changed(folder, read_record(folder), BREAKS):
        logging.getLogger("stationwise").warning(
            "%s has been edited, but the series are adjusted as before. To apply your decisions, "
            "run homogenise again with that file as its list of breaks.",
            folder / BREAKS,
        )


def homogenised_network(result: Homogenised, element: str) -> Network:
    """The monthly means for the average, without the values that neighbours supplied."""
    element = element.upper()
    derived = element == "TAVG" and element not in result.elements
    sources = ["TMAX", "TMIN"] if derived else [element]
    if not set(sources) <= set(result.elements):
        held = result.elements
        raise StationwiseError(
            f"The homogenised series are of {' and '.join(held)}, and there is no {element}. "
            f"Give `--element {held[0]}`."
        )
    values = result.values
    own = values[values["element"].isin(sources) & (values["status"] == "observed")]
    parts: dict[str, list[pd.Series]] = {}
    for one in records_of(own, daily=result.daily):
        months = month_number(one.years[0]) + np.arange(one.homogenised.size)
        parts.setdefault(one.station, []).append(pd.Series(one.homogenised.ravel(), months))
    means = {
        station: mean
        for station, its in parts.items()
        if len(its) == len(sources) and len(mean := ((its[0] + its[-1]) / 2).dropna())
    }
    if not means:
        raise StationwiseError(f"No homogenised station has a monthly mean of {element}.")
    log = ReadLog()
    log.formats["stationwise homogenised series"] += 1
    if derived:
        log.assume("TAVG is midway between the homogenised TMAX and TMIN")
    joined = pd.concat(means.values())
    return Network(
        result.places.set_index("station").loc[list(means)].reset_index(),
        np.cumsum([0, *map(len, means.values())]),
        joined.index.to_numpy(np.int32),
        joined.to_numpy(np.float32),
        element,
        log=log,
    )
