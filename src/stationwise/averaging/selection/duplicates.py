"""Records that are copies of each other, which would count twice and vouch for each other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from stationwise._runtime import kernel
from stationwise.averaging.fit import LEAST_KEPT, Fit
from stationwise.averaging.panel import Panel
from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.model.arrays import Floats, Integers, Mask, Singles

REACH_KM = 50.0
NEIGHBOURS = 8
SAME_WITHIN = 0.101
"""Degrees over which two copies' difference can range, if one is rounded to tenths."""
LEAST_MONTHS = 9
LEAST_YEARS = 3
"""Two close thermometers can agree that well for a year, but not again and again."""


@dataclass(frozen=True, eq=False)
class Duplicates:
    """The values that several stations hold."""

    month: Integers
    row: Integers
    group: Integers
    """The same number for all the copies of one value."""
    twin: Integers
    """For each station, the first of those that it shares values with; or itself."""

    def share(self, trust: Singles) -> None:
        """Divide each value's weight among its copies, in place."""
        trust[self.month, self.row] /= self._total(None)

    def leave_out_together(self, fit: Fit, trust: Singles, noise: Floats, panel: Panel) -> None:
        """Take the copies, too, out of what a value is compared with, in place."""
        where, noise = (self.month, self.row), noise[panel.row_station[self.row], self.month]
        has_others = panel.reporting[self.month, panel.row_year[self.row]] > self._total(None)
        weight = trust[where] / noise
        earlier = weight if fit.earlier_trust is None else fit.earlier_trust[where] / noise
        without_own = np.maximum(1 / np.maximum(fit.precision[where], 1e-12) - noise, 0)
        with_all = without_own / (1 + earlier * without_own)
        without_all = with_all / np.maximum(1 - self._total(earlier) * with_all, LEAST_KEPT)
        residual = fit.misfit[where] / (1 + weight * without_own)
        fit.misfit[where] = has_others * (residual + without_all * self._total(weight * residual))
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
    shared, twin = np.zeros_like(panel.present), np.arange(count)
    _mark_copies(
        panel.values,
        panel.present,
        panel.means,
        panel.rows,
        panel.starts,
        first,
        second,
        shared,
        twin,
    )
    while (twin != twin[twin]).any():
        twin = twin[twin]
    month, row = np.divmod(np.flatnonzero(shared), len(shared[0]))
    place_and_time = (twin[panel.row_station[row]] * panel.years + panel.row_year[row]) * 12 + month
    return Duplicates(month, row, np.unique(place_and_time, return_inverse=True)[1], twin)


def at_one_place(panel: Panel, duplicates: Duplicates) -> Panel:
    """Move copies onto each other: one thermometer stood in one place."""
    twins = panel.stations.iloc[duplicates.twin]
    position = {name: twins[name].to_numpy() for name in ("latitude", "longitude")}
    return replace(panel, stations=panel.stations.assign(**position))


@kernel
def _mark_copies(
    values: Singles,
    present: Mask,
    means: Floats,
    rows: Integers,
    starts: Integers,
    first: Integers,
    second: Integers,
    shared: Mask,
    twin: Integers,
) -> None:
    same = np.empty(len(present[0]), np.bool_)
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        start = max(starts[i], starts[j])
        a, b = rows[i] + start - starts[i], rows[j] + start - starts[j]
        years, copied = min(rows[i + 1] - a, rows[j + 1] - b), 0
        for k in range(years):
            low, high, common = np.inf, -np.inf, 0
            for m in range(12):
                if present[m, a + k] and present[m, b + k]:
                    difference = values[m, a + k] + means[i, m] - values[m, b + k] - means[j, m]
                    low, high, common = min(low, difference), max(high, difference), common + 1
                    if high - low > SAME_WITHIN:
                        break
            same[k] = high - low <= SAME_WITHIN
            copied += same[k] and common >= LEAST_MONTHS
        if copied >= LEAST_YEARS:
            twin[j] = min(twin[j], i)
            for k in range(years):
                for m in range(12):
                    if same[k] and present[m, a + k] and present[m, b + k]:
                        shared[m, a + k] = shared[m, b + k] = True
