"""Reading without computing."""

from typing import Unpack

import pandas as pd

from stationwise.api._public import public
from stationwise.io import network
from stationwise.io import stations as lists
from stationwise.io.options import ReadOptions
from stationwise.io.series import read_series
from stationwise.io.sources import Inputs
from stationwise.model.options import TableOptions
from stationwise.results._extend import extended
from stationwise.results.network import Network

__all__ = ["read_network", "read_series", "read_stations"]


@public
def read_network(
    inputs: Inputs,
    *,
    stations: network.Stations = None,
    element: str = "TAVG",
    **options: Unpack[TableOptions],
) -> Network:
    """Read monthly means: GHCN-Monthly, USHCN, CRUTEM, GSOM, NetCDF, or long or wide tables."""
    plain = network.read_network(inputs, stations=stations, element=element, **options)
    return extended(plain, Network)


def read_stations(path: Inputs | pd.DataFrame, *, encoding: str | None = None) -> pd.DataFrame:
    """Read a list of stations."""
    return lists.read_stations(path, ReadOptions.of(encoding=encoding))
