"""Small simulated networks, held as a (stations, months) table that tests can edit."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from stationwise.averaging.average import average_network
from stationwise.averaging.settings import Settings
from stationwise.geo.region import box
from stationwise.model.network import Network
from stationwise.simulate.worlds import World, invented_layout

FIRST_YEAR, LAST_YEAR = 1951, 1990
PLAIN = {"breaks": False, "weights": False}


@cache
def region():
    return box(10, 46, 30, 56)


@dataclass
class Records:
    stations: pd.DataFrame
    values: np.ndarray

    @classmethod
    def of(cls, network):
        values = np.full((len(network), 12 * (LAST_YEAR - FIRST_YEAR + 1)), np.nan)
        owner = np.repeat(np.arange(len(network)), np.diff(network.offsets))
        values[owner, network.month - 12 * FIRST_YEAR] = network.value
        return cls(network.stations.copy(), values)

    def take(self, which):
        return Records(self.stations.iloc[which].reset_index(drop=True), self.values[which])

    def network(self, **fields):
        present = np.isfinite(self.values)
        offsets = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
        month = (12 * FIRST_YEAR + np.nonzero(present)[1]).astype(np.int32)
        network = Network(self.stations, offsets, month, self.values[present].astype(np.float32))
        return replace(network, **fields)

    def dates(self, *places, **columns):
        """A table of (station number, year, month)."""
        rows = [(self.stations["station"][i], year, month) for i, year, month in places]
        return pd.DataFrame(rows, columns=["station", "year", "month"]).assign(**columns)


def world(seed=0):
    return World(seed, FIRST_YEAR, LAST_YEAR)


def simulated(count, seed=0, *, complete=False, faults=None):
    layout = invented_layout(count, region=region(), start=FIRST_YEAR, end=LAST_YEAR, seed=seed)
    if complete:
        records = Records.of(layout)
        records.values[:] = 0
        layout = records.network()
    return Records.of(world(seed).observe(layout, faults).network)


def at(year, month=1):
    return 12 * (year - FIRST_YEAR) + month - 1


def run(data, listed=None, **options):
    network = data.network() if isinstance(data, Records) else data
    usual = {"region": region(), "uncertainty": False, "field": False}
    return average_network(network, Settings(**usual | options), listed_breaks=listed)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
