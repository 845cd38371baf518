"""The output folder of `indices`."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from stationwise.store.tables import STATION_COLUMNS, read_csv

INDICES, TRENDS, STATIONS = FILES = ("indices.csv", "trends.csv", "stations.csv")
_LABELS = {"station": "str", "index": "str"}


def read_indices(folder: Path, *, monthly: bool) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The indices, their trends and the stations."""
    period = {"year": "int64"} | ({"month": "float64"} if monthly else {})
    values = {"naive": "float64", "expected": "float64", "complete": "bool", "unit": "str"}
    years = dict.fromkeys(("first_year", "last_year"), "int64")
    slopes = dict.fromkeys(("naive", "trend", "lower", "upper"), "float64")
    extent = {"unit": "str", "years": "int64"}
    with suppress(OSError), (folder / TRENDS).open("rb") as file:  # `read_csv` reports a loss.
        if b"base_share" in file.readline():  # Older folders lack it.
            extent["base_share"] = "float64"
    return (
        read_csv(folder / INDICES, _LABELS | period | values, "indices"),
        read_csv(folder / TRENDS, _LABELS | years | slopes | extent, "indices"),
        read_csv(folder / STATIONS, STATION_COLUMNS, "indices"),
    )
