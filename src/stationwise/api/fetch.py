"""Downloads from NOAA."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, TypedDict, Unpack

from stationwise.model.options import Help
from stationwise.model.progress import Progress
from stationwise.model.public import public


class FetchOptions(TypedDict, total=False):
    """Where to download from, and where to."""

    cache: Annotated[
        str | PathLike[str] | None,
        Help("The folder for downloads. Default: $STATIONWISE_CACHE, or the user's cache.", "DIR"),
    ]
    refresh: Annotated[
        bool | None, Help("Download again what is in the cache.", "FLAG", bool, "--refresh")
    ]
    base_url: Annotated[
        str | None,
        Help("A mirror of NOAA's ghcn folder. Default: $STATIONWISE_BASE_URL, or NOAA.", "URL"),
    ]
    progress: Annotated[
        Progress | None, Help("Called with the file's name, the bytes received and their total.")
    ]


@public
def fetch_daily(stations: str | Sequence[str], **options: Unpack[FetchOptions]) -> list[Path]:
    """Download stations of GHCN-Daily, unless they are in the cache.

    Parameters
    ----------
    stations : str or sequence of str
        An id such as USW00094967, or several.

    Returns
    -------
    list of pathlib.Path
        Each station's ``.dly`` file, which `decode` and the analyses take.

    References
    ----------
    Menne, Durre, Vose, Gleason and Houston (2012), "An overview of the Global Historical
    Climatology Network-Daily database", J. Atmos. Oceanic Technol. 29, 897-910.

    Examples
    --------
    A file that is in the cache needs no network.

    >>> import pathlib, tempfile
    >>> import stationwise as sw
    >>> with tempfile.TemporaryDirectory() as cache:
    ...     pathlib.Path(cache, "USW00094967.dly").touch()
    ...     [path.name for path in sw.fetch_daily("USW00094967", cache=cache)]
    ['USW00094967.dly']
    """
    from stationwise.io.fetch import fetch, station_id

    ids = [station_id(text) for text in ([stations] if isinstance(stations, str) else stations)]
    return [fetch(f"daily/all/{station}.dly", **options) for station in ids]


@public
def fetch_stations(**options: Unpack[FetchOptions]) -> Path:
    """Download GHCN-Daily's list of stations, unless it is in the cache.

    Parameters
    ----------

    Returns
    -------
    pathlib.Path
        The file, which `read_stations` and every ``stations=`` take.

    Examples
    --------
    A file that is in the cache needs no network.

    >>> import pathlib, tempfile
    >>> import stationwise as sw
    >>> with tempfile.TemporaryDirectory() as cache:
    ...     pathlib.Path(cache, "ghcnd-stations.txt").touch()
    ...     sw.fetch_stations(cache=cache).name
    'ghcnd-stations.txt'
    """
    from stationwise.io.fetch import fetch

    return fetch("daily/ghcnd-stations.txt", **options)


@public
def fetch_monthly(**options: Unpack[FetchOptions]) -> Path:
    """Download the unadjusted mean temperatures of GHCN-Monthly v4, unless they are in the cache.

    Parameters
    ----------

    Returns
    -------
    pathlib.Path
        An archive of about 45 MB with the values and the positions, which `average` takes.

    References
    ----------
    Menne, Williams, Gleason, Rennie and Lawrimore (2018), "The Global Historical Climatology
    Network monthly temperature dataset, version 4", J. Climate 31, 9835-9854.

    Examples
    --------
    A file that is in the cache needs no network.

    >>> import pathlib, tempfile
    >>> import stationwise as sw
    >>> with tempfile.TemporaryDirectory() as cache:
    ...     pathlib.Path(cache, "ghcnm.tavg.latest.qcu.tar.gz").touch()
    ...     sw.fetch_monthly(cache=cache).name
    'ghcnm.tavg.latest.qcu.tar.gz'
    """
    from stationwise.io.fetch import fetch

    return fetch("v4/ghcnm.tavg.latest.qcu.tar.gz", **options)
