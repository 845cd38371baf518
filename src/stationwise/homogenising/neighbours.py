"""Whether stations have enough neighbours to be judged by."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stationwise.geo.geography import EARTH_RADIUS_KM, unit_vectors
from stationwise.model.errors import StationwiseError

LEAST_NEIGHBOURS = 2
"""Between two stations, a step is as likely to be one's as the other's."""
REACH_KM = 1000
"""At about this distance a station explains only a quarter of the weather's variance."""
LEAST_COMMON_MONTHS = 36
_NEAREST = 50
_NEED = (
    f"{LEAST_NEIGHBOURS} other stations within {REACH_KM:,} km that share at least "
    f"{LEAST_COMMON_MONTHS // 12} years with it"
)


def lonely_stations(element: str, stations: pd.DataFrame) -> str:
    """A sentence on the stations with too few neighbours, if any. Refuse if that is all of them.

    The `stations` have positions, and the `first` and `last` month of their records.
    """
    points = unit_vectors(stations["latitude"], stations["longitude"])
    first, last = stations["first"].to_numpy(), stations["last"].to_numpy()
    ranks = np.arange(1, min(_NEAREST, len(points)) + 1)
    distance, near = KDTree(points).query(points, ranks)
    common = np.minimum(last[near], last[:, None]) - np.maximum(first[near], first[:, None]) + 1
    others = near != np.arange(len(points))[:, None]
    useful = others & (EARTH_RADIUS_KM * distance <= REACH_KM) & (common >= LEAST_COMMON_MONTHS)
    lonely = stations["station"][useful.sum(axis=1) < LEAST_NEIGHBOURS].tolist()
    if len(lonely) == len(stations):
        held = "1 station" if len(lonely) == 1 else f"{len(lonely):,} stations"
        raise StationwiseError(
            f"Too few neighbours to homogenise {element}: the input has {held}, and a station "
            f"needs {_NEED}. Add nearby stations, which may lie across a border, or check the "
            "positions."
        )
    if not lonely:
        return ""
    return (
        f"The {element} of {len(lonely):,} of the stations, such as {', '.join(lonely[:3])}, has "
        f"too few neighbours to show its breaks. A station needs {_NEED}."
    )
