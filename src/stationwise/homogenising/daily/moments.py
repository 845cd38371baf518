"""Each month's distribution of daily values, as four L-moments (Hosking 1990).

They are sums over the month's values in order of size. So they do not depend on the day to which
an observer booked a value, and an adjustment of the values changes them linearly.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stationwise.analysis.calendar import WMO_MISSING_DAYS
from stationwise.homogenising.daily.anomalies import Anomalies
from stationwise.model.arrays import Integers, Mask, Singles

MOMENTS, SHAPES = 4, 5
LONGEST_MONTH = 31
FARTHEST = 2.0
"""Standard deviations. Beyond them days are too rare to show a change, so it is held constant."""
_MEAN_OF_HALF_NORMAL = np.sqrt(2 / np.pi)
# The middle half of normal values, and the gain there that leaves their spread as it is.
_MIDDLE, _MIDDLE_GAIN = 0.7, 1.85
_SHIFTED_LEGENDRE = np.array([[1, 0, 0, 0], [-1, 2, 0, 0], [1, -6, 6, 0], [-1, 12, -30, 20]])


def shapes(standard: Singles, spell: Singles) -> Singles:
    """The ways in which a break can move a day, along a first axis.

    `standard` is the day's standardised anomaly, and `spell` the mean of those in the month around.
    The first four shapes change the mean, the spread, the skew and the weight of the tails. The
    last is there because a site can feel a warm month otherwise than a warm day, as by the sea.
    """
    within = standard.clip(-FARTHEST, FARTHEST)
    skew = abs(within) - _MEAN_OF_HALF_NORMAL
    tails = within - _MIDDLE_GAIN * within.clip(-_MIDDLE, _MIDDLE)
    spell = np.broadcast_to(spell.clip(-FARTHEST, FARTHEST), within.shape)
    return np.array([np.ones_like(within), within, skew, tails, spell], np.float32)


def _rank_weights() -> Singles:
    """(number of values, moment, rank): the weights of the unbiased sample L-moments."""
    weights = np.zeros((LONGEST_MONTH + 1, MOMENTS, LONGEST_MONTH), np.float32)
    for count in range(MOMENTS, LONGEST_MONTH + 1):
        lower = np.arange(MOMENTS - 1)[:, None]
        factors = (np.arange(count) - lower) / (count - 1 - lower)
        powers = np.vstack([np.ones(count), factors.cumprod(axis=0)])
        weights[count, :, :count] = _SHIFTED_LEGENDRE @ powers / count
    return weights


_RANK_WEIGHTS = _rank_weights()


@dataclass(frozen=True, eq=False)
class Moments:
    """The moments of each station and month. They are zero where too many days are missing."""

    values: Singles
    """(stations, months, moments): the mean, the L-scale and the next two L-moments, in degrees."""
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
            spell = values[row, :, :1] / spread
            response[row] = np.einsum("mrd,smd->mrs", weights, shapes(ranked / spread, spell))
        return cls(values, response, missing)

    @cached_property
    def present(self) -> Mask:
        """(stations, months): which have moments."""
        return self.missing < WMO_MISSING_DAYS
