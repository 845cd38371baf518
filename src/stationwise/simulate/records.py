"""Simulated station records whose true values and protocols are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.grid import TENTHS_CELSIUS, Grid
from stationwise.model.series import Series
from stationwise.precision.catalogue import variable_of
from stationwise.precision.protocol import Protocol

DAYS_PER_YEAR = 365.25
PAPER_PREFERENCE = {5: 0.09, 2: 0.07, 8: 0.05, 0: 0.12}
"""The chance that a last digit draws a neighbouring reading (Rhines et al. 2015, section 3)."""
# An off-lattice value lies within this many of the archive's steps of the value that it replaces.
ERROR_REACH = 9


@dataclass(frozen=True)
class DigitPreference:
    """An observer's preference for certain last digits."""

    neighbours: Mapping[int, float] | None = None
    """For a digit, the chance that it is written in place of a reading one step away."""
    multiples: Mapping[int, float] | None = None
    """For a number of steps, the chance of rounding to its multiples: {5: 0.3}, {2: 0.5}."""

    def apply(self, steps: Floats, readings: Integers, rng: np.random.Generator) -> None:
        """Change `readings` of the true values `steps`, both counted in the protocol's steps."""
        luck, unbiased = rng.random(len(readings)), readings.copy()
        for digit, chance in (self.neighbours or {}).items():
            for move in (-1, 1):
                beside = abs(unbiased + move) % 10 == digit
                readings[beside & (luck >= 0) & (luck < chance)] += move
                luck[beside] -= chance
        luck = rng.random(len(readings))
        for multiple, chance in (self.multiples or {}).items():
            rounded = (luck >= 0) & (luck < chance)
            readings[rounded] = multiple * np.floor(steps[rounded] / multiple + 0.5)
            luck -= chance


@dataclass(frozen=True, eq=False)
class Record:
    """A simulated series, with the truth behind each of its values."""

    series: Series
    true: Floats
    protocols: tuple[Protocol, ...]
    """One for each era, and then the interleaved ones."""
    era: Integers
    reading: Floats
    """What the observer wrote, in the protocol's unit."""
    off_lattice: Mask

    @property
    def protocol_names(self) -> NDArray[np.str_]:
        """The name of each value's protocol."""
        return np.array([protocol.name for protocol in self.protocols])[self.era]


def red_noise(size: int, rng: np.random.Generator, persistence: float) -> Floats:
    """A stationary AR(1) process whose innovations have unit variance."""
    memory = int(np.log(1e-6) / np.log(persistence)) + 1 if persistence else 1
    shocks = rng.standard_normal(size + memory - 1)
    return np.convolve(shocks, persistence ** np.arange(memory), mode="valid")


def daily_temperatures(
    days: int,
    rng: np.random.Generator,
    *,
    mean: float = 10.0,
    amplitude: float = 20.0,
    noise: float = 3.0,
    persistence: float = 0.8,
) -> Floats:
    """True temperatures in C from 1 January: by default those of Rhines et al. (2015), section 3.

    `noise` is the standard deviation of the AR(1) innovations.
    """
    season = -amplitude * np.cos(2 * np.pi * np.arange(days) / DAYS_PER_YEAR)
    return mean + season + noise * red_noise(days, rng, persistence)


def gaps(size: int, rng: np.random.Generator, *, number: int, longest: int) -> Mask:
    """Marks `number` runs of missing values, with log-uniform lengths from 1 to `longest`."""
    missing = np.zeros(size, bool)
    for start in rng.integers(size, size=number):
        missing[start : start + int(longest ** rng.random())] = True
    return missing


def observe(
    true: Floats,
    eras: Sequence[tuple[int, str | Protocol]],
    rng: np.random.Generator,
    *,
    preferences: DigitPreference | Sequence[DigitPreference | None] | None = None,
    off_lattice_rate: float = 0.0,
    missing: Mask | None = None,
    grid: Grid = TENTHS_CELSIUS,
    station: str = "SIMULATED",
    element: str = "TMAX",
    start: str = "1950-01-01",
    hourly: bool = False,
    interleaved: Mapping[str, Mask] | None = None,
) -> Record:
    """Archive true values, in the grid's unit, by the protocol of each era.

    `eras` holds each era's first position and protocol: `[(0, "1F"), (3650, "0.1C")]`.
    `preferences` is one for all eras, or one for each. `interleaved` marks the values that follow
    other protocols in place of their era's, without a digit preference.
    """
    others = interleaved or {}
    protocols = tuple(map(Protocol, [*(protocol for _, protocol in eras), *others]))
    era = np.searchsorted([first for first, _ in eras], np.arange(len(true)), side="right") - 1
    by_era = preferences if isinstance(preferences, Sequence) else [preferences] * len(eras)
    by_era = [*by_era, *[None] * len(others)]
    for number, marked in enumerate(others.values(), len(eras)):
        era[marked] = number
    counts, reading = np.empty(len(true), np.int32), np.empty(len(true))
    for number, (protocol, preference) in enumerate(zip(protocols, by_era, strict=True)):
        within = era == number
        readings = protocol.read(true[within], grid.unit)
        if preference:
            to_unit = protocol.conversion(grid.unit)
            preference.apply(
                (true[within] - float(to_unit.shift)) / float(to_unit.factor), readings, rng
            )
        counts[within] = protocol.encode(readings, grid)
        reading[within] = readings * protocol.step.numerator / protocol.step.denominator
    mistaken = counts + rng.integers(-ERROR_REACH, ERROR_REACH + 1, len(true), dtype=np.int32)
    least, most = variable_of(element, grid).bounds
    inside = [(least < values) & (values < most) for values in map(grid.values, (counts, mistaken))]
    off_lattice = (rng.random(len(true)) < off_lattice_rate) & inside[0] & inside[1]
    counts[off_lattice] = mistaken[off_lattice]
    spacing = np.timedelta64(1, "h" if hourly else "D")
    time = np.datetime64(start, "s") + np.arange(len(true)) * spacing
    kept = slice(None) if missing is None else ~missing
    series = Series(station, element, time[kept], counts[kept], grid)
    return Record(series, true[kept], protocols, era[kept], reading[kept], off_lattice[kept])
