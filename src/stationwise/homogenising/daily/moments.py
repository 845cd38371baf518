"""Each month's distribution of daily values, as three L-moments (Hosking 1990).

They are sums over the month's values in order of size. So they do not depend on the day to which
an observer booked a value, and an adjustment of the values changes them linearly.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stationwise.analysis.calendar import WMO_MISSING_DAYS
from stationwise.homogenising.daily.anomalies import Anomalies
from stationwise.model.arrays import Floats, Integers, Mask, Singles

MOMENTS = SHAPES = 3
LONGEST_MONTH = 31
FARTHEST = 2.0
"""Standard deviations. Beyond them days are too rare to show a change, so it is held constant."""
_MEAN_OF_HALF_NORMAL = np.sqrt(2 / np.pi)


def shapes(standard: Floats | Singles) -> Singles:
    """The ways in which a break can move a standardised anomaly, along a first axis.

    The first moves all days alike, the second parts warm days from cold ones, and the third moves
    both tails against the middle.
    """
    within = standard.clip(-FARTHEST, FARTHEST)
    return np.array([np.ones_like(within), within, abs(within) - _MEAN_OF_HALF_NORMAL], np.float32)


def _rank_weights() -> Singles:
    """(number of values, moment, rank): the weights of the unbiased sample L-moments."""
    weights = np.zeros((LONGEST_MONTH + 1, MOMENTS, LONGEST_MONTH), np.float32)
    for count in range(MOMENTS, LONGEST_MONTH + 1):
        rank = np.arange(count)
        first = rank / (count - 1)
        second = first * (rank - 1) / (count - 2)
        weights[count, :, :count] = [np.ones(count), 2 * first - 1, 6 * second - 6 * first + 1]
        weights[count] /= count
    return weights


_RANK_WEIGHTS = _rank_weights()


@dataclass(frozen=True, eq=False)
class Moments:
    """The moments of each station and month. They are zero where too many days are missing."""

    values: Singles
    """(stations, months, moments): the mean, the L-scale and the third L-moment, in degrees."""
    response: Singles
    """(stations, months, moments, shapes): what one degree of each shape adds to them."""
    missing: Integers
    """(stations, months): how many days are missing."""

    @classmethod
    def of(cls, anomalies: Anomalies) -> Self:
        """Sort each month's days, and weigh them by rank."""
        timeline = anomalies.timeline
        lengths = np.diff(timeline.month_edges)
        in_month = np.arange(LONGEST_MONTH) < lengths[:, None]
        size = len(anomalies.values), len(lengths)
        values = np.empty((*size, MOMENTS), np.float32)
        response = np.empty((*size, MOMENTS, SHAPES), np.float32)
        missing = np.empty(size, np.int64)
        for row, daily in enumerate(anomalies.values):
            ranked = np.full(in_month.shape, np.nan, np.float32)
            ranked[in_month] = daily
            ranked.sort()
            absent = np.isnan(ranked)
            count = LONGEST_MONTH - absent.sum(axis=1)
            ranked[absent], missing[row] = 0, lengths - count
            weights = _RANK_WEIGHTS[count * (missing[row] < WMO_MISSING_DAYS)]
            spread = anomalies.spread[row, timeline.month_season, None].astype(np.float32)
            values[row] = np.einsum("mrd,md->mr", weights, ranked)
            response[row] = np.einsum("mrd,smd->mrs", weights, shapes(ranked / spread))
        return cls(values, response, missing)

    @cached_property
    def present(self) -> Mask:
        """(stations, months): which have moments."""
        return self.missing < WMO_MISSING_DAYS
