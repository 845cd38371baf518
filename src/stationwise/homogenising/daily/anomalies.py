"""One element's daily values as departures from each station's seasonal cycle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stationwise.analysis import calendar
from stationwise.model.arrays import Floats, Integers, Singles
from stationwise.model.series import Series
from stationwise.model.units import UNITS
from stationwise.precision.result import DecodedSeries

YEAR = 365.2425
SEASON_DAYS = 366
HARMONICS = 3
LEAST_SPREAD = 0.1
"""Degrees. It keeps the standardised anomalies of a record that stands still finite."""
# Worth a day or so of data, which steadies the cycle in seasons that a record lacks.
_SMOOTHING = 1.0


def harmonics(year_share: Floats) -> Floats:
    """A constant, and then the cosine and sine of each annual harmonic, along a last axis."""
    angle = 2 * np.pi * np.outer(year_share, np.arange(1, HARMONICS + 1))
    waves = np.stack([np.cos(angle), np.sin(angle)], axis=-1).reshape(len(angle), -1)
    return np.column_stack([np.ones(len(angle)), waves])


DAILY_HARMONICS = harmonics((np.arange(SEASON_DAYS) + 0.5) / YEAR)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every day of a run of whole months. Days and months are counted from its start."""

    first_month: int
    first_day: int
    month_edges: Integers
    """The first day of each month, and then the number of days."""
    season: Integers
    """Each day's place in the year."""

    @classmethod
    def covering(cls, series: Sequence[Series]) -> Self:
        """From the first month of any series to the last."""
        times = [one.time[[0, -1]] for kept in series for one in (kept, kept.rejected) if one]
        ends = calendar.day_of(np.concatenate(times))
        first, last = calendar.month_of(np.array([ends.min(), ends.max()]))
        edges = calendar.first_day(np.arange(first, last + 2))
        season = (np.arange(edges[0], edges[-1]) % YEAR).astype(np.int64)
        return cls(int(first), int(edges[0]), edges - edges[0], season)

    @property
    def month_season(self) -> Integers:
        """The place in the year of each month's middle."""
        return self.season[self.month_edges[:-1] + 15]

    def days_of(self, series: Series) -> Integers:
        """The day of each of a series' values."""
        return calendar.day_of(series.time) - self.first_day

    def __len__(self) -> int:
        return len(self.season)


@dataclass(frozen=True, eq=False)
class Anomalies:
    """The stations of one element, a row for each. Degrees are Celsius."""

    timeline: Timeline
    decoded: Sequence[DecodedSeries]
    values: Singles
    """(stations, days): the corrected values less their normal, or NaN."""
    normal: Floats
    """(stations, days of the year)."""
    spread: Floats
    """The same for the standard deviation."""

    @classmethod
    def of(cls, decoded: Sequence[DecodedSeries], timeline: Timeline) -> Self:
        """Fit each station's seasonal cycle, over its whole record."""
        values = np.full((len(decoded), len(timeline)), np.nan, np.float32)
        normal, spread = np.empty((2, len(decoded), SEASON_DAYS))
        for row, one in enumerate(decoded):
            days, celsius = timeline.days_of(one.series), in_celsius(one, one.corrected)
            season = timeline.season[days]
            normal[row] = seasonal_cycle(season, celsius)
            values[row, days] = anomaly = celsius - normal[row, season]
            spread[row] = seasonal_spread(season, anomaly)
        return cls(timeline, decoded, values, normal, spread)

    @property
    def element(self) -> str:
        """Such as TMAX."""
        return self.decoded[0].series.element

    @property
    def stations(self) -> list[str]:
        """The station of each row."""
        return [one.series.station for one in self.decoded]


def in_celsius(one: DecodedSeries, values: Floats) -> Floats:
    """Temperatures that are in the unit of a series' archive."""
    factor, shift = map(float, one.series.grid.unit.conversion(UNITS["C"]))
    return values * factor + shift


def seasonal_cycle(season: Integers, values: Floats) -> Floats:
    """The least-squares harmonics of some values, on each day of the year."""
    count, total = (np.bincount(season, x, SEASON_DAYS) for x in (None, values))
    gram = DAILY_HARMONICS.T * count @ DAILY_HARMONICS
    gram[1:, 1:] += _SMOOTHING * np.eye(2 * HARMONICS)
    return np.asarray(DAILY_HARMONICS @ np.linalg.solve(gram, total @ DAILY_HARMONICS))


def seasonal_spread(season: Integers, anomalies: Floats) -> Floats:
    """The standard deviation of some anomalies, on each day of the year."""
    squares = np.square(anomalies, dtype=float)
    least = max(squares.mean() / 10, LEAST_SPREAD**2)
    return np.sqrt(np.maximum(seasonal_cycle(season, squares), least))
