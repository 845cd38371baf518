"""What the accuracy benchmarks of the average share: real sampling, gridding, and errors."""

import argparse

import numpy as np
import pandas as pd

from benchmarks.common import MONTHLY_ARCHIVE
from stationwise.geo.geography import cell_of
from stationwise.geo.region import all_land
from stationwise.io.network import read_network
from stationwise.model.network import Network
from stationwise.simulate.worlds import keep_values, within_years

BASELINE = (1951, 1980)
FIRST_YEAR, LAST_YEAR = 1850, 2024
ERAS = ((1850, 1879), (1880, 1899), (1900, 1949), (1950, LAST_YEAR))
FIRST_REPORTED_SEED = 1000
"""Seeds below this are for tuning, and are never reported."""
GRID_STEP = 5.0
LEAST_BASELINE_YEARS = 15


def world_options(description: str, parts: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. Default: all.")
    parser.add_argument("--first-seed", type=int, default=FIRST_REPORTED_SEED)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--share", type=float, default=1.0, help="Keep this share of the stations.")
    parser.add_argument("--jobs", type=int)
    return parser


def real_layout(share: float = 1.0) -> Network:
    """The stations and months of GHCN-Monthly, or of a random share of its stations."""
    layout = within_years(read_network(MONTHLY_ARCHIVE), FIRST_YEAR, LAST_YEAR)
    return with_stations(layout, np.random.default_rng(0).random(len(layout)) < share)


def with_stations(network: Network, chosen: np.ndarray) -> Network:
    return keep_values(network, np.repeat(chosen, np.diff(network.offsets)))


def gridded_means(network: Network) -> dict[str, pd.DataFrame]:
    """The usual baseline: stations' anomalies from their own normals, averaged in 5-degree cells.

    "area" weights each occupied cell by its area, as is customary; "land" by its area of land.
    """
    station = np.repeat(np.arange(len(network)), np.diff(network.offsets))
    year, slot = network.month // 12, 12 * station + network.month % 12
    in_baseline = (year >= BASELINE[0]) & (year <= BASELINE[1])
    years = np.bincount(slot[in_baseline], minlength=12 * len(network))
    sums = np.bincount(slot[in_baseline], network.value[in_baseline], 12 * len(network))
    usable = years[slot] >= LEAST_BASELINE_YEARS
    anomaly = (network.value - (sums / np.maximum(years, 1))[slot])[usable]

    rows, columns = round(180 / GRID_STEP), round(360 / GRID_STEP)
    months = np.arange(network.month.min(), network.month.max() + 1)
    cell = _cell(network.stations["latitude"], network.stations["longitude"])
    key = (network.month - months[0])[usable] * rows * columns + cell[station[usable]]
    count, total = (
        np.bincount(key, x, len(months) * rows * columns).reshape(len(months), -1)
        for x in (None, anomaly)
    )
    cell_mean, land = total / np.maximum(count, 1), all_land()
    weights = {
        "area": np.cos(np.radians((np.arange(rows) + 0.5) * GRID_STEP - 90)).repeat(columns),
        "land": np.bincount(_cell(land.latitude, land.longitude), land.area, rows * columns),
    }
    dates = pd.DataFrame({"year": months // 12, "month": months % 12 + 1})
    return {
        name: dates.assign(anomaly=(cell_mean @ weight) / ((count > 0) @ weight))
        for name, weight in weights.items()
    }


def _cell(latitude, longitude) -> np.ndarray:
    row, column = cell_of(latitude, longitude, GRID_STEP)
    return row * round(360 / GRID_STEP) + column


def with_error(series: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """A monthly or annual series, with a column of its anomaly less the true one."""
    keys = [key for key in ("year", "month") if key in series]
    true = truth.groupby(keys)["anomaly"].mean().rename("true")
    joined = series.join(true, on=keys, how="inner")
    return joined.assign(error=joined["anomaly"] - joined["true"])


def in_years(table: pd.DataFrame, years: tuple[int, int]) -> pd.DataFrame:
    return table[table["year"].between(*years)]


def rms(values) -> float:
    return float(np.sqrt(np.nanmean(np.square(values))))


def slope(monthly: pd.DataFrame, column: str, years: tuple[int, int]) -> float:
    """The least-squares trend, per decade."""
    part = in_years(monthly, years)
    return np.polyfit((part["year"] + part["month"] / 12) / 10, part[column], 1)[0]


def label(years: tuple[int, int]) -> str:
    return "{}-{}".format(*years)
