"""Records that are copies of each other, which would count twice and hide each other's errors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from stationwise._runtime import kernel
from stationwise.averaging.fit import LEAST_KEPT, Fit
from stationwise.averaging.panel import Panel
from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.model.arrays import Floats, Integers, Mask, Singles

REACH_KM = 50.0
"""Copies may be listed this far apart, as when positions are rounded to half a degree."""
NEIGHBOURS = 8
"""Only this many nearest stations are compared, which bounds the cost in cities."""
SAME_WITHIN = 0.101
"""Degrees over which two copies' difference can range, if one is rounded to tenths."""
LEAST_MONTHS = 9
"""A year counts as copied if it has this many common months; fewer can agree by chance."""
LEAST_YEARS = 3
"""Two close thermometers can agree that well for a year, but not again and again."""


@dataclass(frozen=True, eq=False)
class Duplicates:
    """The values that several stations hold."""

    month: Integers
    row: Integers
    group: Integers
    """The same number for all the copies of one value."""
    original: Integers
    """For each station, the first of those that it shares values with; or itself."""

    def share(self, relative_weight: Singles) -> None:
        """Divide each value's weight among its copies, in place."""
        relative_weight[self.month, self.row] /= self._total(None)

    def leave_out_together(
        self, fit: Fit, relative_weight: Singles, noise: Floats, panel: Panel
    ) -> None:
        """Correct the leave-one-out residuals in place, to leave a value's copies out too."""
        where, noise = (self.month, self.row), noise[panel.row_station[self.row], self.month]
        has_others = panel.reporting[self.month, panel.row_year[self.row]] > self._total(None)
        weight = relative_weight[where] / noise
        earlier = weight if fit.earlier_weight is None else fit.earlier_weight[where] / noise
        without_own = np.maximum(1 / np.maximum(fit.precision[where], 1e-12) - noise, 0)
        with_all = without_own / (1 + earlier * without_own)
        without_all = with_all / np.maximum(1 - self._total(earlier) * with_all, LEAST_KEPT)
        residual = fit.loo_residual[where] / (1 + weight * without_own)
        fit.loo_residual[where] = has_others * (
            residual + without_all * self._total(weight * residual)
        )
        fit.precision[where] = has_others / (without_all + noise)

    def _total(self, values: Floats | None) -> Floats:
        return np.bincount(self.group, values)[self.group].astype(np.float64)


def find_duplicates(panel: Panel) -> Duplicates:
    """Find the years in which near stations differ by no more than a constant and rounding."""
    count = len(panel)
    reach = REACH_KM / EARTH_RADIUS_KM
    near = KDTree(panel.points).query(panel.points, NEIGHBOURS + 1, distance_upper_bound=reach)[1]
    pairs = np.sort([np.repeat(np.arange(count), NEIGHBOURS + 1), near.ravel()], axis=0)
    first, second = pairs[:, (pairs[0] < pairs[1]) & (pairs[1] < count)]
    first, second = np.divmod(np.unique(first * count + second), count)
    overlap, shared = panel.overlap(first, second), np.zeros_like(panel.present)
    apart = panel.means[first] - panel.means[second]
    copies, original = (
        _mark_copies(panel.values, panel.present, overlap, apart, shared),
        np.arange(count),
    )
    np.minimum.at(original, second[copies], first[copies])
    while (original != original[original]).any():
        original = original[original]
    month, row = np.divmod(np.flatnonzero(shared), len(shared[0]))
    place_and_time = (
        original[panel.row_station[row]] * panel.years + panel.row_year[row]
    ) * 12 + month
    return Duplicates(month, row, np.unique(place_and_time, return_inverse=True)[1], original)


def at_one_place(panel: Panel, duplicates: Duplicates) -> Panel:
    """Move copies onto each other: one thermometer stood in one place."""
    originals = panel.stations.iloc[duplicates.original]
    position = {name: originals[name].to_numpy() for name in ("latitude", "longitude", "elevation")}
    return replace(panel, stations=panel.stations.assign(**position))


@kernel
def _mark_copies(
    values: Singles, present: Mask, overlap: Integers, apart: Floats, shared: Mask
) -> Mask:
    """Which pairs are copies. Their means differ by `apart`; `shared` gets their equal values."""
    same, copies = np.empty(len(present[0]), np.bool_), np.empty(len(overlap), np.bool_)
    for pair, (a, b, years) in enumerate(overlap):
        copied = 0
        for k in range(years):
            low, high, common = np.inf, -np.inf, 0
            for m in range(12):
                if present[m, a + k] and present[m, b + k]:
                    difference = apart[pair, m] + values[m, a + k] - values[m, b + k]
                    low, high, common = min(low, difference), max(high, difference), common + 1
                    if high - low > SAME_WITHIN:
                        break
            same[k] = high - low <= SAME_WITHIN
            copied += same[k] and common >= LEAST_MONTHS
        copies[pair] = copied >= LEAST_YEARS
        if copies[pair]:
            for k in range(years):
                for m in range(12):
                    if same[k] and present[m, a + k] and present[m, b + k]:
                        shared[m, a + k] = shared[m, b + k] = True
    return copies
