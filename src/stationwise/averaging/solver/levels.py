"""Each station's best offsets and seasonal cycle for a given field, by weighted least squares.

Solving for them inside every step is what eliminates them from the joint problem.
"""

from typing import Any

import numpy as np

from stationwise._runtime import kernel, thread_map, vector_kernel
from stationwise.averaging.panel import Segments
from stationwise.model.arrays import Floats, Integers, Singles

RIDGE = 1e-9
"""A constant can move between a station's offsets and its cycle. This small ridge fixes it."""


class Levels:
    """The two-way fit, segment by calendar month, of every station."""

    def __init__(self, segments: Segments, weight: Singles, jobs: int | None) -> None:
        period = len(weight)
        self._first, self._station, self._weight = segments.first, segments.station, weight
        self._rows = [segments.rows(month, period) for month in range(period)]
        sums, ones = self.empty_sums(), np.ones(weight.shape[1], np.float32)
        thread_map(lambda month: self.add_up(month, ones, sums), range(period), jobs)
        self._month_weight = sums.T.copy()
        self._inverse_total = 1 / np.maximum(sums.sum(axis=0), 1e-30)
        self._inverse = np.zeros((len(segments.first) - 1, period, period))
        _seasonal_equations(self._first, self._month_weight, self._inverse_total, self._inverse)
        _invert(self._inverse)

    def empty_sums(self) -> Floats:
        """Room for the weighted sums of each calendar month and segment."""
        return np.empty((len(self._weight), len(self._station)))

    def add_up(self, month: int, values: Singles, sums: Floats) -> None:
        """Enter one calendar month of the values to be fitted into `sums`."""
        _segment_sums(self._rows[month], self._weight[month], values, sums[month])

    def fit(self, sums: Floats) -> tuple[Floats, Floats]:
        """Each station's cycle and each segment's offset."""
        season, offset = np.empty(self._inverse.shape[:2]), np.empty(len(self._station))
        _fit(
            self._first,
            self._month_weight,
            self._inverse_total,
            self._inverse,
            sums,
            season,
            offset,
        )
        return season, offset

    def remove(self, month: int, values: Singles, season: Floats, offset: Floats) -> None:
        """Subtract fitted levels from one calendar month, in place."""
        _subtract(self._rows[month], self._station, season, offset, month, values)


class Walk(Levels):
    """Levels of annual means that move from year to year, each as freely as `freedom` says.

    `freedom` is the variance of the move into each row. The fit is a Kalman smoother, whose gains
    do not depend on the values, and so are worked out once.
    """

    def __init__(self, rows: Integers, weight: Singles, freedom: Floats) -> None:
        self._by_year, self._gains = weight, _gains(rows, weight, freedom)

    def smoothed(self, weighted: Singles) -> Singles:
        """Turn weighted values into the levels that fit them best, in place."""
        _smooth(self._gains, weighted)
        return weighted

    def empty_sums(self) -> Any:
        """Room for the weighted values."""
        return np.empty_like(self._by_year)

    def add_up(self, month: int, values: Singles, sums: Any) -> None:
        """Enter the values to be fitted into `sums`."""
        np.multiply(self._by_year, values, out=sums)

    def fit(self, sums: Any) -> tuple[Floats, Any]:
        """No seasonal cycle, and each row's level."""
        return np.zeros(0), self.smoothed(sums)

    def remove(self, month: int, values: Singles, season: Floats, offset: Floats) -> None:
        """Subtract fitted levels, in place."""
        values -= offset


@vector_kernel
def _gains(rows: Integers, weight: Singles, freedom: Floats) -> Floats:
    """(2, rows): the share of a row's evidence that reaches the next, and its own level's gain."""
    gains = np.empty((2, len(weight)))
    for i in range(len(rows) - 1):
        information, last = float(weight[rows[i]]), rows[i + 1] - 1
        for row in range(rows[i], last):
            kept = 1 / (1 + information * freedom[row + 1])
            gains[0, row], gains[1, row] = kept, kept * freedom[row + 1]
            information = kept * information + weight[row + 1]
        gains[0, last], gains[1, last] = 0, 1 / max(information, 1e-30)
    return gains


@kernel
def _smooth(gains: Floats, sums: Singles) -> None:
    """Nothing is kept from a station's last row, so one sweep each way serves all stations."""
    carried = level = 0.0
    for row in range(len(sums)):
        sums[row] = total = carried + sums[row]
        carried = gains[0, row] * total
    for row in range(len(sums) - 1, -1, -1):
        level = gains[0, row] * level + gains[1, row] * sums[row]
        sums[row] = level


@vector_kernel
def _segment_sums(rows: Integers, weight: Singles, values: Singles, sums: Floats) -> None:
    for segment in range(len(sums)):
        total = np.float32(0)
        for r in range(np.uint64(rows[segment]), np.uint64(rows[segment + 1])):
            total += weight[r] * values[r]
        sums[segment] = total


@vector_kernel
def _subtract(
    rows: Integers, station: Integers, season: Floats, offset: Floats, month: int, values: Singles
) -> None:
    for segment in range(len(offset)):
        level = np.float32(offset[segment] + season[station[segment], month])
        for r in range(np.uint64(rows[segment]), np.uint64(rows[segment + 1])):
            values[r] -= level


@vector_kernel
def _seasonal_equations(
    first: Integers, month_weight: Floats, inverse_total: Floats, normal: Floats
) -> None:
    """The normal equations of each station's cycle, once its offsets are eliminated."""
    period = month_weight.shape[1]
    for i in range(len(normal)):
        ridge = 1e-30
        for segment in range(first[i], first[i + 1]):
            for m in range(period):
                weight = month_weight[segment, m]
                normal[i, m, m] += weight
                ridge += RIDGE * weight
                for n in range(period):
                    normal[i, m, n] -= weight * inverse_total[segment] * month_weight[segment, n]
        for m in range(period):
            normal[i, m, m] += ridge


@vector_kernel
def _invert(matrices: Floats) -> None:
    """Invert positive definite matrices in place. LAPACK is slow for such small ones."""
    size = matrices.shape[1]
    row = np.empty(size)
    for a in matrices:
        for k in range(size):
            pivot, a[k, k] = 1 / a[k, k], 1
            for n in range(size):
                row[n] = a[k, n] * pivot
            for m in range(size):
                factor, a[m, k] = a[m, k], 0
                for n in range(size):
                    a[m, n] -= factor * row[n]
            for n in range(size):
                a[k, n] = row[n]


@vector_kernel
def _fit(
    first: Integers,
    month_weight: Floats,
    inverse_total: Floats,
    inverse: Floats,
    sums: Floats,
    season: Floats,
    offset: Floats,
) -> None:
    period = len(sums)
    excess = np.empty(period)
    for i in range(len(season)):
        for m in range(period):
            excess[m] = 0
        for segment in range(first[i], first[i + 1]):
            total = 0.0
            for m in range(period):
                total += sums[m, segment]
            offset[segment] = total * inverse_total[segment]
            for m in range(period):
                excess[m] += sums[m, segment] - month_weight[segment, m] * offset[segment]
        for m in range(period):
            total = 0.0
            for n in range(period):
                total += inverse[i, m, n] * excess[n]
            season[i, m] = total
        for segment in range(first[i], first[i + 1]):
            total = 0.0
            for m in range(period):
                total += month_weight[segment, m] * season[i, m]
            offset[segment] -= total * inverse_total[segment]
