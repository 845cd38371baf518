"""Series and networks written in NOAA's fixed-width layouts."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise.model.arrays import Mask
from stationwise.model.network import Network
from stationwise.model.series import Series

_MISSING = -9999
_FIELDS = np.array(
    [[b"%5d%s  " % (value, flag) for value in range(_MISSING, 10_000)] for flag in (b" ", b"E")]
)
"""Every value's eight characters: with its three flags blank, and flagged as an estimate."""


def dly_text(station_series: Iterable[Series]) -> bytes:
    """One station's daily series as a GHCN-Daily `.dly` file."""
    lines = []
    for series in station_series:
        month = series.time.astype("datetime64[M]")
        day = (series.time - month).astype("timedelta64[D]").astype(np.intp)
        for number, fields in _rows(month.astype(np.intp), day, series.counts, 31):
            label = f"{series.station:11}{1970 + number // 12}{number % 12 + 1:02}{series.element}"
            lines.append((number, label.encode() + fields + b"\n"))
    return b"".join(line for _, line in sorted(lines))


def monthly_text(network: Network, estimated: Mask | None = None) -> bytes:
    """A network's values as a GHCN-Monthly v4 `.dat` file."""
    lines = []
    for index, station in enumerate(network.stations["station"]):
        own = slice(*network.offsets[index : index + 2])
        hundredths = np.rint(100 * network.value[own]).astype(np.intp)
        years, months = np.divmod(network.month[own], 12)
        marked = False if estimated is None else estimated[own]
        for year, fields in _rows(years, months, hundredths, 12, marked):
            lines.append(f"{station:11}{year}{network.element}".encode() + fields + b"\n")
    return b"".join(lines)


def inventory_text(stations: pd.DataFrame) -> bytes:
    """A table of stations as a GHCN-Monthly v4 `.inv` file."""
    return "".join(
        f"{row.station:11} {row.latitude:8.4f} {row.longitude:9.4f} "
        f"{-999 if np.isnan(row.elevation) else row.elevation:6.1f} {row.name:30}\n"
        for row in stations.itertuples()
    ).encode()


def _rows(
    line: NDArray[np.integer],
    slot: NDArray[np.integer],
    values: NDArray[np.integer],
    width: int,
    estimated: Mask | bool = False,
) -> Iterable[tuple[int, bytes]]:
    numbers, row = np.unique(line, return_inverse=True)
    table = np.full((len(numbers), width), _MISSING)
    flags = np.zeros_like(table)
    table[row, slot], flags[row, slot] = values, estimated
    text = _FIELDS[flags, table - _MISSING].view(f"S{8 * width}")[:, 0]
    return zip(numbers.tolist(), text.tolist(), strict=True)
