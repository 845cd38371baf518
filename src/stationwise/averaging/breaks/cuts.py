"""Where records are cut before the data are asked: at listed dates and at gaps."""

import numpy as np
import pandas as pd

from stationwise.averaging.panel import Panel, Segments
from stationwise.model.arrays import Integers, Mask

SUSPECT_GAP_MONTHS = 12
LONG_GAP_MONTHS = 120
"""After a gap this long a station is taken for a new one. A shorter gap only raises suspicion."""
BRIDGE_MONTHS = 12
"""Another station must run on for this long on either side of a cut, to carry the level over."""


class Timeline:
    """The cells that hold values, for finding the value before or after any cell."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self._months = np.zeros(panel.rows[-1], np.int16)
        for month, present in enumerate(panel.present):
            self._months |= present.astype(np.int16) << month
        self._rows = np.flatnonzero(self._months)

    def first_from(self, cells: Integers) -> Integers:
        """The first cell with a value, from each of `cells` on. There must be one."""
        row, month = np.divmod(cells, 12)
        rest = self._months[row] >> month << month
        later = self._rows[np.minimum(np.searchsorted(self._rows, row + 1), len(self._rows) - 1)]
        row, bits = np.where(rest, row, later), np.where(rest, rest, self._months[later])
        return np.asarray(12 * row + np.frexp(bits & -bits)[1] - 1)

    def last_before(self, cells: Integers) -> Integers:
        """The last cell with a value before each of `cells`. There must be one."""
        row, month = np.divmod(cells - 1, 12)
        rest = self._months[row] & ((2 << month) - 1)
        earlier = self._rows[np.searchsorted(self._rows, row) - 1]
        row, bits = np.where(rest, row, earlier), np.where(rest, rest, self._months[earlier])
        return np.asarray(12 * row + np.frexp(bits)[1] - 1)

    def gaps(self) -> pd.Series:
        """The length in months of each gap of a year or more, by the cell that ends it."""
        station = self.panel.row_station[self._rows]
        after = self._rows[1:][station[1:] == station[:-1]]
        ends = self.first_from(12 * after)
        lengths = ends - self.last_before(12 * after) - 1
        return pd.Series(lengths, ends)[lengths >= SUSPECT_GAP_MONTHS]

    def cells_of(self, dates: pd.DataFrame) -> pd.Series:
        """The causes of breaks (station, year, month, cause), by the first cell from each date on.

        A date without values on both sides cuts nothing, and is left out.
        """
        panel = self.panel
        station = pd.Index(panel.stations["station"]).get_indexer(dates["station"])
        dates, station = dates[station >= 0], station[station >= 0]
        year = dates["year"].to_numpy(np.int64) - panel.first_year - panel.starts[station]
        cell = 12 * (panel.rows[station] + year) + dates["month"].to_numpy(np.int64) - 1
        first = self.first_from(12 * panel.rows[station])
        last = self.last_before(12 * panel.rows[station + 1])
        inside = (cell > first) & (cell <= last)
        return by_cell(pd.Series(dates["cause"].to_numpy()[inside], self.first_from(cell[inside])))

    def bridged(self, segments: Segments, cuts: Integers) -> Mask:
        """Whether some one segment runs from before each cut, and its gap, to after it."""
        month_of, months = self.panel.month_of, 12 * self.panel.years
        starts = month_of(self.first_from(segments.bounds[:-1]))
        ends = month_of(self.last_before(segments.bounds[1:]))
        reach = np.full(months, -1)
        np.maximum.at(reach, starts, ends)
        before = np.maximum(month_of(self.last_before(cuts)) + 1 - BRIDGE_MONTHS, starts.min())
        after = np.minimum(month_of(cuts) + BRIDGE_MONTHS - 1, ends.max())
        return np.asarray(np.maximum.accumulate(reach)[before] >= after)


def by_cell(*causes: pd.Series) -> pd.Series:
    """Join causes that are indexed by cell into one sorted series. The first cause named wins."""
    joined = pd.concat([part.astype(object) for part in causes])
    return joined[~joined.index.duplicated()].sort_index()


def cells(causes: pd.Series) -> Integers:
    """The cells of breaks."""
    return np.asarray(causes.index, np.int64)
