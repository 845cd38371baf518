"""The small simulated archive of `stationwise demo`."""

import numpy as np
import pandas as pd

from stationwise.simulate.records import (
    DAYS_PER_YEAR,
    DigitPreference,
    Record,
    daily_temperatures,
    gaps,
    observe,
)
from stationwise.simulate.worlds import Faults, Sample, World, invented_layout

START, END = 1941, 2020
MONTHLY_STATIONS = 1200
# In °C: the trend that Rhines et al. (2015) simulate in section 4.2.
WARMING_PER_YEAR = 0.02
_FIVES = DigitPreference(multiples={5: 0.25})
_HISTORIES = {
    "SIMULATED01": ({1941: "1F"}, None),
    "SIMULATED02": ({1941: "1F", 1977: "0.5C", 1984: "0.1C"}, None),
    "SIMULATED03": ({1941: "1F", 1973: "1C", 1982: "0.1C"}, _FIVES),
    "SIMULATED04": ({1941: "2F", 1958: "1F"}, None),
    "SIMULATED05": ({1941: "0.1F", 1972: "0.1C"}, None),
    "SIMULATED06": ({1941: "0.1C"}, _FIVES),
}
"""By station: the year in which each protocol starts, and the observer's digit preference."""


def daily_records(seed: int) -> dict[str, list[Record]]:
    """TMAX and TMIN by station, with changes of protocol, gaps and a few off-lattice values."""
    random, first = np.random.default_rng(seed), np.datetime64(f"{START}-01-01")

    def position(year: int) -> int:
        return int((np.datetime64(f"{year}-01-01") - first).astype(int))

    days, records = position(END + 1), {}
    regional = daily_temperatures(days, random, mean=10, amplitude=10, noise=2.2)
    regional += WARMING_PER_YEAR * np.arange(days) / DAYS_PER_YEAR
    for station, (history, preference) in _HISTORIES.items():
        mean = regional + random.normal(0, 1) + random.normal(0, 1.2, days)
        missing = gaps(days, random, number=30, longest=200)
        records[station] = [
            observe(
                mean + sign * random.uniform(2, 8, days),
                [(position(year), protocol) for year, protocol in history.items()],
                random,
                preferences=preference,
                off_lattice_rate=0.001,
                missing=missing,
                station=station,
                element=element,
                start=str(first),
            )
            for element, sign in (("TMAX", 1), ("TMIN", -1))
        ]
    return records


def daily_positions() -> pd.DataFrame:
    """Where the daily stations stand: invented places in Germany."""
    latitude, longitude = [53.5, 52.4, 51.2, 51.0, 49.0, 48.5], [10, 13, 7.2, 12.5, 8.6, 11.8]
    table = pd.DataFrame({"station": list(_HISTORIES), "latitude": latitude})
    return table.assign(longitude=longitude, elevation=200)


def monthly_world(seed: int) -> tuple[World, Sample]:
    """A warming world, seen by stations that are moved now and then and sometimes err."""
    world = World(seed, START, END)
    layout = invented_layout(MONTHLY_STATIONS, start=START, end=END, seed=seed)
    return world, world.observe(layout, Faults(years_between_steps=30, spike_share=0.001))
