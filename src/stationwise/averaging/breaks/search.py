"""Finding the steps in the stations' misfits to each other."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from stationwise._runtime import thread_map
from stationwise.averaging.breaks._partition import SHORTEST, partition
from stationwise.averaging.breaks.cuts import LONG_GAP_MONTHS, Timeline, by_cell, cells
from stationwise.averaging.breaks.joint import is_small, joint_cuts
from stationwise.averaging.covariance import Covariance
from stationwise.averaging.fit import Fit
from stationwise.averaging.panel import Panel, Segments
from stationwise.averaging.weights import MEDIAN_OF_HALF_NORMAL
from stationwise.model.arrays import Floats, Integers, Singles

PENALTY = 11.0
"""The fall in chi-squared that a break must bring, where breaks are as common as USUAL_MONTHS."""
USUAL_MONTHS = 240
RARITY_SLOPE = 2.0
MOST_FOR_RARITY = 12.0
SUSPECT_PENALTY = 6.0
"""The same at a gap or an announced change, where one date is tested instead of hundreds."""
LEAST_STATIONS = 3
"""With two stations, the data cannot tell which of them has stepped."""
MOMENTUM = 0.6
PASSES_WITH_MOMENTUM = 6
SAME_BREAK_MONTHS = 12
LAG_YEARS = 3
"""Real misfits wander, so that years next to each other would understate their noise."""
PRIOR_YEARS = 20
"""How many years of a station's own misfits count as much as the network's typical figure."""
STATIONS_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class MisfitNoise:
    """How large each station's standardised misfits are, apart from steps."""

    spread: Floats
    """The standard deviation from month to month."""
    long_run_variance: Floats
    """The variance of a long mean, times its number of months."""
    persistence: float
    """The network's typical ratio of the long-run variance to the squared spread."""


def misfit_noise(panel: Panel, fit: Fit, sigma: float) -> MisfitNoise:
    """Measure the noise on changes between months and between years, which few steps touch."""
    total, count = np.zeros((2, panel.rows[-1]), np.float32)
    change, changes = np.zeros((2, panel.rows[-1]), np.float32)
    previous = judged_before = np.zeros(1, np.float32)
    for misfit, precision in zip(fit.misfit, fit.precision, strict=True):
        standard = np.clip(misfit * np.sqrt(precision), -8 * sigma, 8 * sigma)
        judged = (precision > 0).astype(np.float32)
        both = judged * judged_before
        change += np.abs(standard - previous) * both
        changes += both
        total += standard
        count += judged
        previous, judged_before = standard, judged

    def by_station(values: Floats) -> Floats:
        return np.add.reduceat(values, panel.rows[:-1], dtype=np.float64)

    spread = (by_station(change) * np.sqrt(np.pi) / 2 + 12 * sigma) / (by_station(changes) + 12)
    later = np.minimum(np.arange(len(count)) + LAG_YEARS, len(count) - 1)
    usable = (count >= 6) & (count[later] >= 6) & (panel.row_station[later] == panel.row_station)
    usable[-LAG_YEARS:] = False
    count = np.maximum(count, 1)
    annual = total / count
    squares = (annual[later] - annual) ** 2 / (1 / count + 1 / count[later])
    squares *= usable / spread[panel.row_station] ** 2
    typical = np.median(squares[usable]) / MEDIAN_OF_HALF_NORMAL**2 if usable.any() else 1.0
    persistence = max(float(typical), 1.0)
    own = by_station(np.minimum(squares, 9 * persistence))
    ratio = (own + PRIOR_YEARS * persistence) / (by_station(usable) + PRIOR_YEARS)
    return MisfitNoise(spread, ratio * spread**2, persistence)


class BreakFinder:
    """Holds a panel's breaks, and finds those in the data afresh from each fit."""

    def __init__(
        self,
        timeline: Timeline,
        covariance: Covariance,
        listed: pd.Series,
        candidates: pd.Series,
        jobs: int | None,
    ) -> None:
        self._timeline, self._panel, self._jobs = timeline, timeline.panel, jobs
        self._covariance = covariance
        gaps = timeline.gaps()
        at_gaps = pd.Series("gap", gaps.index)
        self._fixed = self._where_bridged(listed, at_gaps[gaps >= LONG_GAP_MONTHS])
        self._suspects = by_cell(candidates, at_gaps)
        self._levels: Singles | None = None
        self._passes = 0
        self.breaks = self._fixed
        """The cause of each break, indexed by the first cell of the new level."""
        self.penalty = PENALTY + MOST_FOR_RARITY / 2

    def update(self, fit: Fit, segments: Segments, noise: MisfitNoise) -> int:
        """Replace the breaks by those that `fit` shows, and count those that came or went."""
        panel, earlier = self._panel, cells(self.breaks)
        cuts = self._partition(fit, segments, noise)
        month = panel.month_of(cuts)
        suspected = pd.Index(cuts).isin(self._suspects.index)
        attributable = suspected | (panel.reporting[month % 12, month // 12] >= LEAST_STATIONS)
        cuts = cuts[attributable]
        self.breaks = self._where_bridged(self._fixed, self._suspects.reindex(cuts).fillna("data"))

        # Where breaks prove rare, a seeming one is more likely to be chance.
        rarity = panel.counts.sum() / USUAL_MONTHS / (len(cuts) + 1)
        self.penalty = PENALTY + float(np.clip(RARITY_SLOPE * np.log(rarity), 0, MOST_FOR_RARITY))
        now = cells(self.breaks)
        return _unmatched(now, earlier) + _unmatched(earlier, now)

    def finish(self, fit: Fit, trust: Singles, noise: MisfitNoise) -> None:
        """In a small network, replace the breaks by those that a joint search finds."""
        panel, known = self._panel, (cells(self._fixed), cells(self._suspects))
        if len(panel) >= LEAST_STATIONS and is_small(panel):
            anomalies = panel.values - panel.by_row(fit.season)
            inflation = float(np.median(noise.long_run_variance))
            cuts = joint_cuts(panel, self._covariance, anomalies, trust, inflation, *known)
            causes = self._suspects.reindex(cuts).fillna("data")
            self.breaks = self._where_bridged(self._fixed, causes)

    def _partition(self, fit: Fit, segments: Segments, noise: MisfitNoise) -> Integers:
        levels = self._levels_ahead(fit, segments)
        pieces = Segments.of(self._panel.rows, cells(self._fixed))
        spread, variance = noise.spread[pieces.station], noise.long_run_variance[pieces.station]
        suspects = np.append(cells(self._suspects), pieces.bounds[-1])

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
        """Each value less what the others predict, carried on in the way that it last moved.

        Breaks that are fitted to a field hold that field in place, errors and all, so a plain
        iteration stalls well short of the truth. Looking ahead carries it through.
        """
        levels, offset = np.empty_like(fit.misfit), fit.offset.astype(np.float32)
        ahead = levels if self._levels is None else self._levels

        def month(m: int) -> None:
            np.add(fit.misfit[m], np.repeat(offset, np.diff(segments.rows(m))), out=levels[m])
            ahead[m] = levels[m] + np.float32(MOMENTUM) * (levels[m] - ahead[m])

        thread_map(month, range(12), self._jobs)
        self._passes += 1
        self._levels = levels if self._passes < PASSES_WITH_MOMENTUM else None
        return ahead

    def _where_bridged(self, kept: pd.Series, added: pd.Series) -> pd.Series:
        """Add breaks, except those that would leave the months on their two sides unlinked."""
        segments = Segments.of(self._panel.rows, cells(by_cell(kept, added)))
        return by_cell(kept, added[self._timeline.bridged(segments, cells(added))])


def _unmatched(cuts: Integers, others: Integers) -> int:
    """How many of `cuts` have none of `others` (sorted) at about the same date."""
    after = np.searchsorted(others, cuts - SAME_BREAK_MONTHS)
    return int(np.sum(np.append(others, np.inf)[after] > cuts + SAME_BREAK_MONTHS))
