"""One homogenised series, day by day, and the table of all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from stationwise.analysis.calendar import SECONDS_PER_DAY
from stationwise.homogenising.daily.anomalies import Timeline, in_celsius
from stationwise.homogenising.result import FILLED, OUTLIER, STATUSES
from stationwise.model.arrays import Floats, Singles
from stationwise.model.units import UNITS
from stationwise.precision.result import DecodedSeries

DECIMALS = 3
LEAST_RANGE = 0.01
"""Degrees. A maximum and a minimum that would cross are left this far apart."""


@dataclass(frozen=True, eq=False)
class Days:
    """A series on the whole timeline, in Celsius. A day without a value is NaN."""

    decoded: DecodedSeries
    timeline: Timeline
    homogenised: Floats
    uncertainty: Singles
    """Half the 95% interval: of an observed value's adjustment, or of a filled value."""
    doubt: Floats
    """(months): a further error, from the steps that were too faint to be made."""

    @classmethod
    def adjusted(
        cls,
        one: DecodedSeries,
        timeline: Timeline,
        shift: Singles,
        uncertainty: Singles,
        doubt: Floats,
    ) -> Self:
        """The archived values, with each day's `shift`."""
        homogenised = _spread_out(one, timeline, one.series.values) + shift
        return cls(one, timeline, homogenised, uncertainty, doubt)

    def shifted(self) -> DecodedSeries:
        """The decoded series, with each value's adjustment. It has no filled values."""
        one, series = self.decoded, self.decoded.series
        shift = self.homogenised[self.timeline.days_of(series)] - in_celsius(one, series.values)
        degree = float(series.grid.unit.conversion(UNITS["C"])[0])
        return replace(one, series=replace(series, shift=(shift / degree).astype(np.float32)))


def _spread_out(one: DecodedSeries, timeline: Timeline, values: Floats) -> Floats:
    on_timeline = np.full(len(timeline), np.nan)
    on_timeline[timeline.days_of(one.series)] = in_celsius(one, values)
    return on_timeline


def uncross(maximum: Days, minimum: Days) -> int:
    """Part the two wherever the maximum is the lower, and count those days.

    The less certain of the two yields the more.
    """
    excess = minimum.homogenised - maximum.homogenised
    crossed = np.flatnonzero(excess > 0)
    high, low = (days.uncertainty[crossed] ** 2 for days in (maximum, minimum))
    share = np.divide(high, high + low, out=np.full(len(crossed), 0.5), where=high + low > 0)
    parting = excess[crossed] + LEAST_RANGE
    maximum.homogenised[crossed] += share * parting
    minimum.homogenised[crossed] -= (1 - share) * parting
    return len(crossed)


def values_table(series: Sequence[Days]) -> pd.DataFrame:
    """A row for each day that has an observed or a filled value."""
    columns = list(zip(*map(_columns, series), strict=True))
    sizes = list(map(len, columns[0]))

    def labels(name: str) -> pd.Categorical:
        codes, names = pd.factorize(pd.Index([getattr(one.decoded.series, name) for one in series]))
        return pd.Categorical.from_codes(codes.astype(np.int32).repeat(sizes), names)

    # Each column's parts are freed as soon as they are joined.
    table = {"station": labels("station"), "element": labels("element")}
    for name in ("time", "observed", "homogenised", "uncertainty", "status"):
        table[name] = np.concatenate(columns.pop(0))
    table["status"] = pd.Categorical.from_codes(table["status"], STATUSES)
    return pd.DataFrame(table, copy=False)


def _columns(days: Days) -> tuple[np.ndarray, ...]:
    one, timeline = days.decoded, days.timeline
    observed = _spread_out(one, timeline, one.series.values)
    status = np.isnan(observed) * np.int8(FILLED)
    if wrong := one.series.rejected:
        observed[timeline.days_of(wrong)] = in_celsius(one, wrong.values)
        status[timeline.days_of(wrong)] = OUTLIER
    rows = np.flatnonzero(~(np.isnan(observed) & np.isnan(days.homogenised)))
    homogenised = days.homogenised[rows]
    doubt = np.repeat(days.doubt, np.diff(timeline.month_edges))[rows]
    uncertainty = np.hypot(days.uncertainty[rows], doubt)
    uncertainty[np.isnan(homogenised)] = np.nan
    time = ((rows + timeline.first_day) * SECONDS_PER_DAY).view("datetime64[s]")
    numbers = (x.round(DECIMALS) for x in (observed[rows], homogenised, uncertainty))
    return time, *numbers, status[rows]
