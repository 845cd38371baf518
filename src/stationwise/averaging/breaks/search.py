"""The search for steps in each station's leave-one-out residuals."""

from itertools import pairwise

import numpy as np
import pandas as pd

from stationwise._runtime import thread_map
from stationwise.averaging.breaks._partition import SHORTEST, partition
from stationwise.averaging.breaks.cuts import (
    LONG_GAP_MONTHS,
    Timeline,
    joined_causes,
    station_months,
)
from stationwise.averaging.breaks.joint import is_small, joint_cuts
from stationwise.averaging.breaks.noise import ResidualNoise
from stationwise.averaging.covariance import Covariance
from stationwise.averaging.fit import Fit
from stationwise.averaging.panel import Panel, Segments
from stationwise.model.arrays import Integers, Singles

PENALTY = 11.0
"""The fall in chi-squared that a break must bring, where breaks are as common as USUAL_MONTHS."""
USUAL_MONTHS = 240
"""The assumed mean time between a station's breaks: 20 years."""
RARITY_SLOPE = 2.0
"""Twice the log of the prior odds enters chi-squared, which sets how rarity raises the penalty."""
MOST_FOR_RARITY = 12.0
"""Limits that rise, so that a clear step is still found in an otherwise clean network."""
SUSPECT_PENALTY = 6.0
"""The same at a gap or an announced change, where one date is tested instead of hundreds."""
LEAST_STATIONS = 3
"""With two stations, the data cannot tell which of them has stepped."""
MOMENTUM = 0.6
"""The share of the residuals' last change that is extrapolated: see `_levels_ahead`. It is an
empirical choice, and must be below 1 for the iteration to settle."""
PASSES_WITH_MOMENTUM = 6
"""The last iterations run without it, so that the final breaks fit the actual residuals."""
SAME_BREAK_MONTHS = 12
"""A break that moves by no more than this counts as unchanged: dates are that uncertain."""
STATIONS_AT_ONCE = 1000
"""One thread's share of the work at a time. It does not affect the result."""


class BreakFinder:
    """Holds a panel's breaks, and finds those in the data afresh from each fit."""

    def __init__(
        self,
        panel: Panel,
        covariance: Covariance,
        listed: pd.Series,
        candidates: pd.DataFrame,
        jobs: int | None,
    ) -> None:
        self._panel, self._covariance, self._jobs = panel, covariance, jobs
        self._timeline = Timeline(panel)
        gaps = self._timeline.gaps()
        at_gaps = pd.Series("gap", gaps.index)
        self._fixed = self._where_bridged(listed, at_gaps[gaps >= LONG_GAP_MONTHS])
        self._suspects = joined_causes(self._timeline.locate(candidates), at_gaps)
        self._levels: Singles | None = None
        self._passes = 0
        self.breaks = self._fixed
        """The cause of each break, indexed by the first station-month of the new level."""
        self.penalty = PENALTY + MOST_FOR_RARITY / 2

    def update(self, fit: Fit, segments: Segments, noise: ResidualNoise) -> int:
        """Replace the breaks by those that `fit` shows, and count those that came or went."""
        panel, earlier = self._panel, station_months(self.breaks)
        cuts = self._partition(fit, segments, noise)
        month = panel.month_of(cuts)
        suspected = pd.Index(cuts).isin(self._suspects.index)
        attributable = suspected | (panel.reporting[month % 12, month // 12] >= LEAST_STATIONS)
        cuts = cuts[attributable]
        self.breaks = self._where_bridged(self._fixed, self._suspects.reindex(cuts).fillna("data"))

        # Where breaks prove rare, a seeming one is more likely to be chance.
        rarity = panel.counts.sum() / USUAL_MONTHS / (len(cuts) + 1)
        self.penalty = PENALTY + float(np.clip(RARITY_SLOPE * np.log(rarity), 0, MOST_FOR_RARITY))
        now = station_months(self.breaks)
        return _unmatched(now, earlier) + _unmatched(earlier, now)

    def finish(self, fit: Fit, relative_weight: Singles, noise: ResidualNoise) -> None:
        """In a small network, replace the breaks by those that a joint search finds."""
        panel, known = self._panel, (station_months(self._fixed), station_months(self._suspects))
        if len(panel) >= LEAST_STATIONS and is_small(panel):
            anomalies = panel.values - panel.by_row(fit.season)
            inflation = float(np.median(noise.long_run_variance))
            cuts = joint_cuts(
                panel, self._covariance, anomalies, relative_weight, inflation, *known
            )
            causes = self._suspects.reindex(cuts).fillna("data")
            self.breaks = self._where_bridged(self._fixed, causes)

    def _partition(self, fit: Fit, segments: Segments, noise: ResidualNoise) -> Integers:
        levels = self._levels_ahead(fit, segments)
        pieces = Segments.of(self._panel.rows, station_months(self._fixed))
        spread, variance = noise.spread[pieces.station], noise.long_run_variance[pieces.station]
        suspects = np.append(station_months(self._suspects), pieces.bounds[-1])

        def search(span: tuple[int, int]) -> Integers:
            low, high = span
            bounds = pieces.bounds[low : high + 1]
            cuts = np.empty((bounds[-1] - bounds[0]) // SHORTEST + 1, np.int64)
            found = partition(
                levels,
                fit.precision,
                bounds,
                spread[low:high],
                variance[low:high],
                suspects,
                self.penalty,
                SUSPECT_PENALTY,
                cuts,
            )
            return np.sort(cuts[:found])

        spans = pairwise([*range(0, len(pieces), STATIONS_AT_ONCE), len(pieces)])
        return np.concatenate(thread_map(search, spans, self._jobs))

    def _levels_ahead(self, fit: Fit, segments: Segments) -> Singles:
        """Each value less what the others predict, extrapolated along its last change.

        Breaks that were fitted to a biased field reproduce that bias in the next solve, so a plain
        iteration removes it very slowly. Extrapolation, or momentum, speeds that up.
        """
        levels, offset = np.empty_like(fit.loo_residual), fit.offset.astype(np.float32)
        ahead = levels if self._levels is None else self._levels

        def month(m: int) -> None:
            np.add(fit.loo_residual[m], np.repeat(offset, np.diff(segments.rows(m))), out=levels[m])
            ahead[m] = levels[m] + np.float32(MOMENTUM) * (levels[m] - ahead[m])

        thread_map(month, range(12), self._jobs)
        self._passes += 1
        self._levels = levels if self._passes < PASSES_WITH_MOMENTUM else None
        return ahead

    def _where_bridged(self, kept: pd.Series, added: pd.Series) -> pd.Series:
        """Add breaks, except those that would leave the months on their two sides unlinked."""
        segments = Segments.of(self._panel.rows, station_months(joined_causes(kept, added)))
        return joined_causes(kept, added[self._timeline.bridged(segments, station_months(added))])


def _unmatched(cuts: Integers, others: Integers) -> int:
    """How many of `cuts` have none of `others` (sorted) at about the same date."""
    after = np.searchsorted(others, cuts - SAME_BREAK_MONTHS)
    return int(np.sum(np.append(others, np.inf)[after] > cuts + SAME_BREAK_MONTHS))
