"""A network's values in the layout that the solver works on.

A *row* is one year of one station, and a station's rows follow each other from its first year to
its last. Arrays over the values have the shape (12, rows), so that the years of one calendar
month are contiguous. A *station-month*, `12 * row + month`, numbers the same values in time order.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise._runtime import kernel
from stationwise.geo.geography import unit_vectors, valley_height
from stationwise.model.arrays import Floats, Int32s, Integers, Mask, Singles
from stationwise.model.months import month_number
from stationwise.model.network import Network


@dataclass(frozen=True, eq=False)
class Panel:
    """The values that are solved for."""

    stations: pd.DataFrame
    """Indexed by each station's position in the network."""
    first_year: int
    years: int
    rows: Integers
    """Station `i` owns `rows[i]:rows[i + 1]`."""
    starts: Integers
    """Each station's first year, counted from `first_year`."""
    present: Mask
    values: Singles
    """The departures from `means`, and zero where there is no value."""
    means: Floats
    """(stations, 12): each station's plain mean of each calendar month."""

    def __len__(self) -> int:
        return len(self.stations)

    @cached_property
    def points(self) -> Floats:
        """The stations as unit vectors."""
        return unit_vectors(self.stations["latitude"], self.stations["longitude"])

    @cached_property
    def height(self) -> Floats:
        """The stations' heights in km. Where one is unknown, the land table stands in."""
        listed = self.stations["elevation"].to_numpy(float)
        usual = valley_height(self.stations["latitude"], self.stations["longitude"])
        return np.where(np.isnan(listed), usual, listed) / 1000

    @cached_property
    def row_station(self) -> Integers:
        """The station that owns each row."""
        return np.repeat(np.arange(len(self)), np.diff(self.rows))

    @cached_property
    def row_year(self) -> Integers:
        """Each row's year, counted from `first_year`."""
        shift: Integers = self.starts - self.rows[:-1]
        return np.arange(len(self.row_station)) + shift[self.row_station]

    @cached_property
    def counts(self) -> Integers:
        """(stations, 12): the number of values in each calendar month."""
        return self.by_station(self.present, np.int64)

    @cached_property
    def reporting(self) -> Integers:
        """(12, years): the number of stations that have a value."""
        return np.stack([np.bincount(self.row_year[p], minlength=self.years) for p in self.present])

    def by_station(self, array: NDArray[Any], dtype: type = np.float64) -> NDArray[Any]:
        """(stations, 12): the sums of an array over each station's years."""
        return np.stack([np.add.reduceat(month, self.rows[:-1], dtype=dtype) for month in array], 1)

    def by_row(self, per_station: NDArray[Any]) -> Singles:
        """Repeat a (stations, 12) array for each of the stations' years."""
        return np.repeat(per_station.T.astype(np.float32, order="C"), np.diff(self.rows), axis=1)

    def overlap(self, first: Integers, second: Integers) -> Integers:
        """(pairs, 3): both stations' rows in their first common year, and the years in common."""
        start = np.maximum(self.starts[first], self.starts[second])
        a, b = (self.rows[station] + start - self.starts[station] for station in (first, second))
        years = np.minimum(self.rows[first + 1] - a, self.rows[second + 1] - b)
        return np.column_stack([a, b, np.maximum(years, 0)])

    def month_of(self, station_months: Integers) -> Integers:
        """The months of station-months, counted from January of `first_year`."""
        return np.asarray(12 * self.row_year[station_months // 12] + station_months % 12)


@dataclass(frozen=True, eq=False)
class Segments:
    """The stretches of the records that each have their own offset."""

    bounds: Integers
    """Segment `s` holds the station-months `bounds[s]:bounds[s + 1]`."""
    first: Integers
    """Station `i` owns the segments `first[i]:first[i + 1]`."""

    @classmethod
    def of(cls, rows: Integers, cuts: Integers | None = None, period: int = 12) -> Self:
        """Whole records, or records that start anew at the station-months `cuts`."""
        bounds = period * rows if cuts is None else np.sort(np.append(period * rows, cuts))
        bounds = bounds[np.diff(bounds, prepend=-1) > 0]
        return cls(bounds, np.searchsorted(bounds, period * rows))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def rows(self, month: int, period: int = 12) -> Integers:
        """The bounds within one calendar month: segment `s` has its rows from `rows[s]` on."""
        return (self.bounds - month + period - 1) // period

    @property
    def latest(self) -> Integers:
        """Each station's last segment."""
        return self.first[1:] - 1

    @property
    def station(self) -> Integers:
        """The station that owns each segment."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))


def build_panel(network: Network, chosen: Integers, first_year: int, last_year: int) -> Panel:
    """Lay out the `chosen` stations, in that order, leaving out those with no value in time."""
    low, high = values_between(network, chosen, first_year, last_year)
    chosen, low, high = (array[high > low] for array in (chosen, low, high))
    starts, ends = (network.month[at].astype(np.int64) // 12 for at in (low, high - 1))
    rows = np.concatenate([[0], np.cumsum(ends - starts + 1)])
    present = np.zeros((12, rows[-1]), np.bool_)
    values = np.zeros((12, rows[-1]), np.float32)
    means = np.zeros((len(chosen), 12))
    _lay_out(network.month, network.value, low, high, rows[:-1] - starts, present, values, means)
    if len(chosen):
        first_year, last_year = int(starts.min()), int(ends.max())
    stations = network.stations.iloc[chosen].set_axis(chosen)
    years = last_year - first_year + 1
    return Panel(stations, first_year, years, rows, starts - first_year, present, values, means)


def values_between(network: Network, chosen: Integers, first: int, last: int) -> Integers:
    """(2, stations): where each chosen station's values of some years start and stop."""
    ends = np.array([month_number(first), month_number(last + 1)], network.month.dtype)
    spans = zip(network.offsets[chosen], network.offsets[chosen + 1], strict=True)
    return np.transpose([low + network.month[low:high].searchsorted(ends) for low, high in spans])


@kernel
def _lay_out(
    month: Int32s,
    value: Singles,
    low: Integers,
    high: Integers,
    row_of_year_zero: Integers,
    present: Mask,
    values: Singles,
    means: Floats,
) -> None:
    for i in range(len(low)):
        count = np.zeros(12)
        for v in range(low[i], high[i]):
            m = month[v] % 12
            count[m] += 1
            means[i, m] += value[v]
        for m in range(12):
            means[i, m] /= max(count[m], 1.0)
        for v in range(low[i], high[i]):
            m, row = month[v] % 12, row_of_year_zero[i] + month[v] // 12
            present[m, row] = True
            values[m, row] = value[v] - means[i, m]
