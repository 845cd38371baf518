"""Reading without computing."""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from stationwise.io import network, series
from stationwise.io import stations as lists
from stationwise.io.memory import Labelled
from stationwise.io.options import ReadOptions
from stationwise.io.sources import Inputs
from stationwise.model.options import TableOptions
from stationwise.model.public import public
from stationwise.results._extend import extended
from stationwise.results.network import Network
from stationwise.results.series import SeriesList


@public
def read_series(
    inputs: Inputs,
    *,
    element: str | Sequence[str] | None = None,
    step: float | str | None = None,
    **options: Unpack[TableOptions],
) -> SeriesList:
    r"""Read station records in any known format, or from any table.

    Parameters
    ----------
    inputs : path or sequence of paths
        Files, folders or archives. A station that is spread over several files is joined.
    element : str or sequence of str, optional
        GHCN's name for what to read, such as TMAX or PRCP. By default the temperatures that were
        read off an instrument, or what a file has if it holds no temperature. So rain is read
        only if it is named, as in ``element=["TMAX", "TMIN", "PRCP"]``.
    step : float or str, optional
        The step in which a table's values were archived. By default it is found from the values.

    Returns
    -------
    SeriesList
        The series, sorted by station. Its ``log`` tells what was assumed, left out or skipped.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import stationwise as sw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "Oslo.csv")
    ...     _ = file.write_text("date,tmax\n2020-07-01,21.1\n2020-07-02,22.8\n")
    ...     (oslo,) = sw.read_series(file, unit="C")
    >>> oslo
    <Series Oslo TMAX: 2 values on 0.1 C>
    """
    return extended(series.read_series(inputs, element=element, step=step, **options), SeriesList)


@public
def read_network(
    inputs: Inputs | Labelled,
    *,
    stations: network.Stations = None,
    element: str = "TAVG",
    **options: Unpack[TableOptions],
) -> Network:
    """Read monthly mean temperatures and their stations' positions.

    Parameters
    ----------
    inputs : path, sequence of paths, pandas.DataFrame, xarray.Dataset or xarray.DataArray
        GHCN-Monthly, USHCN, CRUTEM, GSOM, CF NetCDF, or tables in the shapes that
        `Network.from_frame` describes.
    stations : path or pandas.DataFrame, optional
        The positions, as for `read_stations`. By default they come from the data, from lists
        among the inputs, or from the ``.inv`` file beside a ``.dat`` file.
    element : {"TAVG", "TMAX", "TMIN"}
        What to read. A station without TAVG gets the midpoint of its TMAX and TMIN.

    Returns
    -------
    Network
        The means in degrees Celsius. Its ``log`` tells what was assumed, left out or skipped.

    Examples
    --------
    >>> import pandas as pd
    >>> import stationwise as sw
    >>> means = pd.DataFrame({"station": "Oslo", "year": 2020, "month": [6, 7], "tavg (F)": 59})
    >>> places = pd.DataFrame({"station": ["Oslo"], "lat": "59.9N", "lon": "10.7E"})
    >>> sw.read_network(means, stations=places).value.tolist()
    [15.0, 15.0]
    """
    plain = network.read_network(inputs, stations=stations, element=element, **options)
    return extended(plain, Network)


@public
def read_stations(
    path: Inputs | pd.DataFrame,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a list of stations.

    Parameters
    ----------
    path : path, sequence of paths or pandas.DataFrame
        One of NOAA's lists, or a table of ids, latitudes and longitudes, which may also have
        elevations and names.
    encoding : str, optional
        The text's encoding, such as cp1251.
    separator : str, optional
        The character between the columns.
    sheet : str or int, optional
        A workbook's sheet, by name or number, if several hold positions.

    Returns
    -------
    pandas.DataFrame
        station (text), latitude, longitude (-180 to 180), elevation (m) and name. Positions and
        elevations that cannot be real, such as 0, 0 or -999.9, are NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> import stationwise as sw
    >>> listed = pd.DataFrame({"id": ["3195"], "lat": "403000N", "lon": "033000W"})
    >>> sw.read_stations(listed)[["station", "latitude", "longitude"]]
      station  latitude  longitude
    0    3195      40.5       -3.5
    """
    options = ReadOptions.of(encoding=encoding, separator=separator, sheet=sheet)
    return lists.read_stations(path, options)
