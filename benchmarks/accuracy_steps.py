"""How often `trend` names a step: in simulated series without one, and with one of 3 F.

python -m benchmarks.accuracy_steps
"""

import numpy as np

from benchmarks.common import print_table
from stationwise.analysis.step import find_step
from stationwise.model.series import Series
from stationwise.simulate.days import red_noise

RECORDS = 400
STEP = 3 / 1.8
# The years of record, the yearly anomalies' deviation and correlation, and the warming's shape.
WORLDS = {
    "30 years, steady warming": (30, 0.4, 0.0, lambda t: t),
    "60 years, steady warming": (60, 0.4, 0.0, lambda t: 2 * t),
    "60 years, correlated at 0.5": (60, 0.6, 0.5, lambda t: 2 * t),
    "60 years, correlated at 0.8": (60, 0.6, 0.8, lambda t: 2 * t),
    "120 years, 2 C in the last 40": (120, 0.4, 0.3, lambda t: 6 * np.maximum(t - 2 / 3, 0)),
}


def rates(count: int, deviation: float, correlation: float, warming) -> list[str]:
    rng, years = np.random.default_rng(count), 1900 + np.arange(count)
    time = np.arange(np.datetime64("1900-01-01"), np.datetime64(f"{1900 + count}-01-01"))
    year = time.astype("datetime64[Y]").astype(int) + 70
    season = np.cos(2 * np.pi * np.arange(len(time)) / 365.2425)
    false = found = dated = 0
    for _ in range(RECORDS):
        values = (
            (4 + season) * red_noise(rng, time.shape, 0.7) - 12 * season + warming(year / count)
        )
        values += deviation * red_noise(rng, (count,), correlation)[year]
        date = rng.integers(count // 5, 4 * count // 5)
        without, step = (
            find_step(Series("A", "TMAX", time, np.rint(10 * x).astype(np.int32)), years)
            for x in (values, values + STEP * (year >= date))
        )
        false, found = false + bool(without), found + bool(step)
        dated += bool(step) and abs(step.year - years[date]) <= 1
    return [f"{number / RECORDS:.0%}" for number in (false, found, dated)]


if __name__ == "__main__":
    print_table(
        ["World", "False alarms", "A step of 3 F is named", "To within a year"],
        ([name, *rates(*world)] for name, world in WORLDS.items()),
    )
