"""A simulated network whose stations share their weather, read in whole F and 0.01 in."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

DAYS = pd.date_range("1990-01-01", "1999-12-31", unit="s")
STATIONS = pd.DataFrame(
    {"station": list("ABCDEF"), "latitude": 42 + 0.2 * np.arange(6), "longitude": -93.0}
)


def network(mean=10.0, cycle=14.0, weather=4.0):
    """A row for each station and day. Each call gives the same values."""
    rng = np.random.default_rng(1)
    shared = lfilter([0.71], [1, -0.7], rng.normal(0, weather, len(DAYS)))
    middle = mean - cycle * np.cos(2 * np.pi * (DAYS.day_of_year.to_numpy() - 15) / 365.25) + shared
    storms = rng.gamma(0.8, 10, len(DAYS)) * (rng.random(len(DAYS)) < 0.3)

    def read(celsius):
        true = celsius + rng.normal(0, weather / 5, len(DAYS))
        return np.round(np.rint(true * 1.8) / 1.8, 1)

    def gauge():
        return np.round(np.rint(storms * rng.lognormal(0, 0.25, len(DAYS)) / 0.254) * 0.254, 1)

    tables = [
        pd.DataFrame({"tmax": read(middle + 6), "tmin": read(middle - 6), "prcp": gauge()}, DAYS)
        for _ in STATIONS["station"]
    ]
    return dict(zip(STATIONS["station"], tables, strict=True))


def joined(tables):
    """One table, whose headers state their units."""
    table = pd.concat(tables, names=["station", "date"]).reset_index()
    return table.rename(columns={"tmax": "tmax (C)", "tmin": "tmin (C)", "prcp": "prcp (mm)"})
