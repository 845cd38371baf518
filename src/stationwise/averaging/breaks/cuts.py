"""What is known of breaks before the values are compared: listed dates, and gaps in a record."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stationwise.averaging.breaks.steps import CERTAIN, SUSPECT_ODDS
from stationwise.averaging.panel import Panel, Segments
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.months import month_number

SUSPECT_GAP_MONTHS = 12
"""A station that reopens after a year or more has often moved or changed instruments."""
LONG_GAP_MONTHS = 120
"""After a gap this long a station is taken for a new one. A shorter gap only raises suspicion."""
REJECTED_YEARS = 2
"""A rejection holds for this many years on either side. A small step's date is that uncertain."""
SHARED_CHANCE = 0.6
"""The chance that a change which shifts one element at a station also shifts another."""
BRIDGE_MONTHS = 12
"""Another station must run on for this long on either side of a cut, to carry the level over."""


class Timeline:
    """The unbroken runs of values, for finding the value before or after any station-month."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        edges = np.flatnonzero(np.diff(panel.present.T.ravel(), prepend=False, append=False))
        self._starts, self._stops = edges[::2].copy(), edges[1::2].copy()

    def first_from(self, at: Integers) -> Integers:
        """The first station-month with a value, from each of `at` on. There must be one."""
        return np.maximum(at, self._starts[np.searchsorted(self._stops, at, side="right")])

    def last_before(self, at: Integers) -> Integers:
        """The last station-month with a value before each of `at`. There must be one."""
        return np.minimum(at, self._stops[np.searchsorted(self._starts, at) - 1]) - 1

    def gaps(self) -> pd.Series:
        """The length in months of each gap of a year or more, by the station-month that ends it."""
        starts, stops, station = self._stops[:-1], self._starts[1:], self.panel.row_station
        within_record = station[(starts - 1) // 12] == station[stops // 12]
        lengths = pd.Series(stops - starts, stops)
        return lengths[within_record & (lengths >= SUSPECT_GAP_MONTHS)]

    def locate(self, dates: pd.DataFrame, column: str = "cause") -> pd.Series:
        """A column of breaks (station, year, month), by the first value from each date on.

        A date without values on both sides cuts nothing, and is left out.
        """
        panel = self.panel
        station = pd.Index(panel.stations["station"]).get_indexer(dates["station"])
        dates, station = dates[station >= 0], station[station >= 0]
        year = dates["year"].to_numpy(np.int64) - panel.first_year - panel.starts[station]
        at = month_number(panel.rows[station] + year, dates["month"].to_numpy(np.int64))
        first = self.first_from(12 * panel.rows[station])
        last = self.last_before(12 * panel.rows[station + 1])
        inside = (at > first) & (at <= last)
        return joined_causes(
            pd.Series(dates[column].to_numpy()[inside], self.first_from(at[inside]))
        )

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


class PriorDates:
    """The dates at which a step is more likely than elsewhere, or less."""

    def __init__(
        self, panel: Panel, kept: pd.Series, others: pd.DataFrame, shared: Sequence[pd.DataFrame]
    ) -> None:
        """`others` has station, year, month, cause and decision, which is possible or reject.

        Each of `shared` has station, year, month and the probability of a step in another element.
        """
        self.timeline = timeline = Timeline(panel)
        # A year has one candidate, and a record's first year has none.
        rows = station_months(kept) // 12
        crowded = pd.Index(rows).duplicated(keep=False) | np.isin(rows, panel.rows)
        self.cuts = kept[crowded]
        """The listed breaks that the solver must fit instead."""
        gaps, refused = timeline.gaps(), others["decision"] == "reject"
        suspects = joined_causes(timeline.locate(others[~refused]), pd.Series("gap", gaps.index))
        self.causes = joined_causes(kept, suspects)

        rejected = station_months(timeline.locate(others[refused]))[:, None] // 12
        station = panel.row_station[rejected]
        near = rejected + np.arange(-REJECTED_YEARS, REJECTED_YEARS + 1)
        self.allowed = np.ones(panel.rows[-1], np.bool_)
        """The rows whose steps are removed. A rejected step is still fitted, so that the years
        beside it do not take it up, but it stays in the record."""
        self.allowed[np.clip(near, panel.rows[station], panel.rows[station + 1] - 1)] = False
        self.allowed[rows] = True
        rivals = (12 * rows[~crowded, None] + np.arange(12)).ravel()
        self._fixed = joined_causes(
            pd.Series(CERTAIN, kept.index[~crowded]),
            pd.Series(0.0, rivals),
            pd.Series(CERTAIN, gaps.index[gaps >= LONG_GAP_MONTHS]),
            pd.Series(SUSPECT_ODDS, suspects.index),
        )
        self.certain = station_months(self._fixed[self._fixed == CERTAIN])
        chances = [timeline.locate(one, "probability").astype(float) for one in shared]
        highest = pd.concat(chances).groupby(level=0).max() if chances else pd.Series(dtype=float)
        self._shared = SHARED_CHANCE * highest

    def odds(self, usual: float) -> tuple[Integers, Floats]:
        """The station-months whose odds are not the `usual` ones, and theirs."""
        odds = joined_causes(self._fixed, usual + self._shared / (1 - self._shared))
        return station_months(odds), odds.to_numpy(np.float64)


def joined_causes(*causes: pd.Series) -> pd.Series:
    """Join causes that are indexed by station-month, in order. The first cause named wins."""
    joined = pd.concat([part.astype(object) for part in causes])
    return joined[~joined.index.duplicated()].sort_index()


def station_months(causes: pd.Series) -> Integers:
    """The station-months of breaks."""
    return np.asarray(causes.index, np.int64)
