"""A user's list of places."""

import numpy as np
import pandas as pd

from stationwise.io.options import ReadOptions
from stationwise.io.side_files import SideFile
from stationwise.io.sources import IN_MEMORY
from stationwise.io.stations import station_lists
from stationwise.io.tables.positions import COORDINATES, possible
from stationwise.model.errors import InputError

_MISSING_CODES = (-999, -999.9, -9999, 9999)


def read_places(data: SideFile, options: ReadOptions | None = None) -> pd.DataFrame:
    """Read name, latitude, longitude and elevation, which is NaN where the list has none.

    Any list of stations serves. Its ids name the places unless each has a name of its own.
    """
    file = IN_MEMORY.name if isinstance(data, pd.DataFrame) else str(data)
    rows = pd.concat(station_lists(data, options), ignore_index=True).drop_duplicates()
    if rows.empty:
        raise InputError("Lists no places. Give each a name, a latitude and a longitude.", file)
    named = rows["name"].is_unique and rows["name"].str.strip().all()
    names = rows["name" if named else "station"].to_numpy()
    latitude, longitude, elevation = possible(*rows[list(COORDINATES)].to_numpy(float).T)
    unknown = rows["elevation"].isna() | rows["elevation"].isin(_MISSING_CODES)
    for wrong, problem in (
        (pd.Index(names).duplicated(), "is listed twice. Give each place a name of its own"),
        (np.isnan(latitude), "has no possible position. Check its latitude and longitude"),
        (
            np.isnan(elevation) & ~unknown.to_numpy(),
            "has an impossible elevation. Give it in metres",
        ),
    ):
        if wrong.any():
            raise InputError(f"{names[wrong.argmax()]!r} {problem}.", file)
    return pd.DataFrame(
        {"name": names, "latitude": latitude, "longitude": longitude, "elevation": elevation}
    )
