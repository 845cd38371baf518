"""Accuracy on simulated records of every element, for every pair of protocols in its catalogue.

    python -m benchmarks.accuracy_elements [--trials 3] [--first-seed 1000000] [CASE ...]

Each record changes protocol once, somewhere in its middle half, and has 0.2% errors. Seeds below
1,000,000 were used while the method was developed.
"""

import argparse
from collections.abc import Callable
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import special

from benchmarks.accuracy_robust import OFF_LATTICE_RATE, decoded_names
from benchmarks.common import print_table
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.precision.catalogue import catalogue, variable_of
from stationwise.precision.decoder import decode_station
from stationwise.precision.protocol import Protocol
from stationwise.simulate.records import daily_temperatures, observe, red_noise

DAYS, HOURS = 30 * 365, 3 * 8760
TARGET = 0.99


def weather(size, rng, persistence):
    """Red noise of unit variance."""
    return red_noise(size, rng, persistence) * np.sqrt(1 - persistence**2)


def temperature(rng, hourly):
    if not hourly:
        return daily_temperatures(DAYS, rng, amplitude=14)
    hour = np.arange(HOURS)
    cycles = -12 * np.cos(2 * np.pi * hour / 8760) - 4 * np.cos(2 * np.pi * hour / 24)
    return 10 + cycles + 4 * weather(HOURS, rng, 0.99)


def rain(rng, hourly):
    size, wet_share, scale = (HOURS, 0.08, 1.5) if hourly else (DAYS, 0.3, 8)
    wet = special.ndtr(weather(size, rng, 0.9 if hourly else 0.4)) < wet_share
    return wet * rng.gamma(0.7, scale, size)


def snowfall(rng, hourly):
    winter = np.cos(2 * np.pi * np.arange(DAYS) / 365.25) > 0.3
    return winter * rain(rng, hourly) * 10


def snow_depth(rng, hourly):
    depth, fallen = np.zeros(DAYS), snowfall(rng, hourly)
    melt = np.where(np.cos(2 * np.pi * np.arange(DAYS) / 365.25) > 0.3, 2, 25) * rng.random(DAYS)
    for day in range(1, DAYS):
        depth[day] = max(0, 0.98 * depth[day - 1] + fallen[day] - melt[day])
    return depth


def pressure(rng, hourly):
    return 1013 + 9 * (weather(HOURS, rng, 0.998) if hourly else weather(DAYS, rng, 0.7))


def wind(rng, hourly):
    size, persistence = (HOURS, 0.95) if hourly else (DAYS, 0.5)
    return 1 + 3 * (weather(size, rng, persistence) + 1j * weather(size, rng, persistence))


def humidity(rng, hourly):
    size, persistence = (HOURS, 0.97) if hourly else (DAYS, 0.6)
    return (75 + 16 * weather(size, rng, persistence)).clip(3, 100)


class Case(NamedTuple):
    element: str
    step: str
    unit: str
    simulate: Callable[[np.random.Generator, bool], np.ndarray]
    also_hourly: bool = True

    @property
    def grid(self) -> Grid:
        return Grid(UNITS[self.unit], Fraction(self.step))


CASES = {
    "temperature": Case("TOBS", "0.1", "C", temperature),
    "fahrenheit": Case("TOBS", "0.1", "F", lambda *options: temperature(*options) * 1.8 + 32),
    "kelvin": Case("TOBS", "0.01", "K", lambda *options: temperature(*options) + 273.15, False),
    "rain": Case("PRCP", "0.1", "mm", rain),
    "snowfall": Case("SNOW", "1", "mm", snowfall, False),
    "snow-depth": Case("SNWD", "1", "mm", snow_depth, False),
    "pressure": Case("PRES", "0.1", "hPa", pressure),
    "wind-speed": Case("AWND", "0.1", "m/s", lambda *options: abs(wind(*options))),
    "wind-direction": Case("AWDR", "1", "deg", lambda *o: np.angle(wind(*o), deg=True) % 360),
    "humidity": Case("RHAV", "1", "%", humidity),
}


def candidates(case: Case) -> list[Protocol]:
    """The catalogue's protocols, but for means, which no single observer follows."""
    listed = catalogue(variable_of(case.element, case.grid), case.grid)
    return [protocol for protocol in listed if not protocol.mean]


def share_right(case: Case, pair: tuple[Protocol, Protocol], seed: int, *, hourly: bool) -> float:
    """The share of informative values that get their protocol, in one record."""
    rng = np.random.default_rng(seed)
    true = case.simulate(rng, hourly)
    eras = [(0, pair[0]), (int(rng.uniform(0.25, 0.75) * len(true)), pair[1])]
    options = {"grid": case.grid, "element": case.element, "hourly": hourly}
    record = observe(true, eras, rng, off_lattice_rate=OFF_LATTICE_RATE, **options)
    (decoded,) = decode_station([record.series])
    informative = decoded.variable.informative(record.series.values)
    return float(np.mean((decoded_names(decoded) == record.protocol_names)[informative]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=" ".join(CASES))
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    options = parser.parse_args()
    seeds = iter(range(options.first_seed, 2**31))

    def row(name: str, hourly: bool) -> list[object]:
        case, shares = CASES[name], {}
        for pair in permutations(candidates(case), 2):
            trials = [
                share_right(case, pair, next(seeds), hourly=hourly) for _ in range(options.trials)
            ]
            shares.setdefault(tuple(sorted(map(str, pair))), []).extend(trials)
        means = {pair: np.mean(trials) for pair, trials in shares.items()}
        failing = [f"{a} and {b} ({mean:.1%})" for (a, b), mean in means.items() if mean < TARGET]
        return [
            f"{name.replace('-', ' ')}, {'hourly' if hourly else 'daily'}",
            *(case.grid, len(means), f"{np.mean(list(means.values())):.2%}"),
            ", ".join(failing) or "none",
        ]

    print_table(
        ["Record", "Archive", "Pairs", "Informative values right", "Pairs below 99%"],
        (
            row(name, hourly)
            for name in options.cases or CASES
            for hourly in (False, True)[: 1 + CASES[name].also_hourly]
        ),
    )


if __name__ == "__main__":
    main()
