"""The simulated archive of a national weather service, on which the manual's guide works."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stationwise.geo.region import country
from stationwise.model.arrays import Floats
from stationwise.precision.protocol import Protocol
from stationwise.simulate.days import daily_world
from stationwise.simulate.worlds import Faults, World, invented_layout

COUNTRY = "Spain"
MONTHLY_STATIONS, FIRST_YEAR, LAST_YEAR = 30, 1855, 2020
DAILY_STATIONS, DAILY_YEARS = 8, 40
METRICATION = "2001-01-01"
"""The day on which the daily observers went from whole Fahrenheit to tenths of a degree Celsius."""
# Degrees of longitude from the plains of `daily_world` to the Spanish plateau.
_EASTWARDS = 92


@dataclass(frozen=True, eq=False)
class NationalArchive:
    """Tables as a service keeps them, with the faults that were put into the daily one."""

    stations: pd.DataFrame
    monthly: pd.DataFrame
    daily: pd.DataFrame
    faults: pd.DataFrame


def national_archive(seed: int) -> NationalArchive:
    """Long monthly records with breaks, and a few daily ones with moves and keying errors."""
    monthly_stations, monthly = _monthly_records(seed)
    daily_stations, daily, faults = _daily_records(seed)
    stations = pd.concat([daily_stations, monthly_stations], ignore_index=True)
    columns = ["station", "latitude", "longitude", "elevation"]
    return NationalArchive(stations[columns].round(3), monthly, daily, faults)


def _named(stations: pd.DataFrame, prefix: str) -> pd.DataFrame:
    return stations.assign(station=[f"{prefix}{n:02d}" for n in range(1, len(stations) + 1)])


def _monthly_records(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    layout = invented_layout(
        MONTHLY_STATIONS, region=country(COUNTRY), start=FIRST_YEAR, end=LAST_YEAR, seed=seed
    )
    faults = Faults(years_between_steps=40, spike_share=0.001)
    network = World(seed, FIRST_YEAR, LAST_YEAR).observe(layout, faults).network
    stations = _named(network.stations, "MONTHLY")
    means = {
        "station": np.repeat(stations["station"].to_numpy(), np.diff(network.offsets)),
        "year": network.month // 12,
        "month": network.month % 12 + 1,
        "tavg (C)": network.value.astype(float).round(1),
    }
    return stations, pd.DataFrame(means)


def _daily_records(seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    world = daily_world(DAILY_STATIONS, DAILY_YEARS, seed)
    stations = _named(world.stations, "DAILY")
    stations["longitude"] += _EASTWARDS
    faults = []

    def fault(number: int, first: str, last: str, what: str) -> tuple[int, slice]:
        """Note a fault of the station with this number, and give the place of its values."""
        faults.append((stations["station"][number - 1], first, last, what))
        start, end = np.searchsorted(world.time, [np.datetime64(first), np.datetime64(last)])
        return number - 1, slice(start, end + 1)

    def archived(true: Floats) -> Floats:
        early = world.time < np.datetime64(METRICATION)
        return np.where(early, Protocol("1F").archive(true), Protocol("0.1C").archive(true)) / 10

    highs, lows = world.true["TMAX"], world.true["TMIN"]
    before = fault(2, "1981-01-01", "1995-05-31", "a site 0.8 C warmer by day and 1.5 C by night")
    highs[before] += 0.8
    lows[before] += 1.5
    before = fault(5, "1981-01-01", "2008-09-30", "a screen that read 1 C too warm by day")
    highs[before] += 1.0

    highs, lows = archived(highs), archived(np.minimum(lows, highs))
    spell = fault(1, "1987-03-02", "1987-03-15", "TMAX keyed in Fahrenheit")
    highs[spell] = np.round(highs[spell] * 1.8 + 32)
    day = fault(1, "2006-07-19", "2006-07-19", "TMAX ten times too small")
    highs[day] = np.round(highs[day] / 10, 1)
    spell = fault(3, "1992-10-05", "1992-10-07", "TMAX and TMIN swapped")
    highs[spell], lows[spell] = lows[spell].copy(), highs[spell].copy()
    spell = fault(7, "2013-04-08", "2013-04-19", "TMIN stuck")
    lows[spell] = lows[spell][0]

    daily = {
        "station": np.repeat(stations["station"].to_numpy(), len(world.time)),
        "date": np.tile(world.time.astype(str), len(stations)),
        "tmax (C)": highs.ravel(),
        "tmin (C)": lows.ravel(),
    }
    columns = ["station", "first", "last", "fault"]
    return stations, pd.DataFrame(daily), pd.DataFrame(faults, columns=columns)
