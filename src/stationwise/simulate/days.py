"""A homogeneous network of daily maxima and minima, whose true values are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stationwise.geo.geography import chord_km, unit_vectors
from stationwise.model.arrays import Floats, Times
from stationwise.model.series import Series
from stationwise.precision.protocol import Protocol

WEATHER_KM = 1500.0
"""The distance over which the weather's correlation falls to 1/e."""


@dataclass(frozen=True, eq=False)
class DailyWorld:
    """The true temperatures of a simulated network, which a caller may alter before archiving."""

    stations: pd.DataFrame
    time: Times
    true: dict[str, Floats]
    """For TMAX and TMIN: (stations, days), in Celsius."""

    def archive(self, protocol: str = "0.1C") -> list[Series]:
        """The series as observers with this protocol would leave them. NaN is a missing day."""
        series = []
        for element, values in self.true.items():
            for station, own in zip(self.stations["station"], values, strict=True):
                present = ~np.isnan(own)
                counts = Protocol(protocol).archive(own[present]).astype(np.int32)
                series.append(Series(station, element, self.time[present], counts))
        return series


def red_noise(rng: np.random.Generator, shape: tuple[int, ...], correlation: float) -> Floats:
    """AR(1) noise of unit variance along the last axis."""
    from scipy.signal import lfilter

    shocks = rng.standard_normal(shape)
    shocks[..., 1:] *= np.sqrt(1 - correlation**2)
    return np.asarray(lfilter([1], [1, -correlation], shocks))


def daily_world(stations: int, years: int, seed: int, degrees: float = 3.0) -> DailyWorld:
    """Stations scattered over a box so many `degrees` wide, with records that end in 2020.

    They share a warming and weather that is wilder in winter. Each has a climate of its own, and
    local noise that lasts for days and for months.
    """
    rng = np.random.default_rng(seed)
    latitude, longitude = np.array([[39.0], [-98.0]]) + rng.uniform(0, degrees, (2, stations))
    points = unit_vectors(latitude, longitude)
    root = np.linalg.cholesky(np.exp(-chord_km(points[:, None], points) / WEATHER_KM))
    time = np.arange(np.datetime64(f"{2021 - years}-01-01"), np.datetime64("2021-01-01"))
    year, shape = np.arange(len(time)) / 365.2425, (stations, len(time))
    winter = np.cos(2 * np.pi * (year - 0.05))
    shared, true = root @ red_noise(rng, shape, 0.75), {}
    for element, level in (("TMAX", 17.0), ("TMIN", 5.0)):
        offset, cycle, gain = rng.standard_normal((3, stations, 1))
        weather = 0.85 * shared + 0.5 * root @ red_noise(rng, shape, 0.5)
        local = 0.6 * red_noise(rng, shape, 0.3) + 0.15 * red_noise(rng, shape, 0.98)
        climate = level + offset - (12 + cycle / 2) * winter + 0.02 * year
        true[element] = climate + (1 + gain / 20) * (3.5 + winter) * weather + local
    true["TMIN"] = np.minimum(true["TMIN"], true["TMAX"])
    names = [f"SIM{number:04d}" for number in range(stations)]
    places = {"station": names, "latitude": latitude, "longitude": longitude}
    return DailyWorld(pd.DataFrame(places).assign(elevation=400.0, name=names), time, true)
