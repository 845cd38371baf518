"""From the fitted steps to what is added to each day."""

import numpy as np

from stationwise.homogenising.daily.anomalies import Anomalies
from stationwise.homogenising.daily.moments import LONGEST_MONTH, shapes
from stationwise.homogenising.daily.steps import Steps
from stationwise.model.arrays import Floats, Integers, Singles


def adjustment(
    anomalies: Anomalies, row: int, steps: Steps, first_days: Integers
) -> tuple[Singles, Singles]:
    """For each day, what brings it to the station's latest segment, and the variance of that.

    `first_days` are those after each break. A day without a value counts as an ordinary one.
    """
    from scipy.ndimage import uniform_filter1d

    shift, variance = np.zeros((2, len(anomalies.timeline)), np.float32)
    if not len(first_days):
        return shift, variance
    earlier = slice(first_days[-1])
    season, anomaly = anomalies.timeline.season[earlier], anomalies.values[row, earlier]
    anomaly, spread = np.nan_to_num(anomaly), anomalies.spread[row, season].astype(np.float32)
    segment = np.repeat(np.arange(len(first_days)), np.diff(first_days, prepend=0))
    cycles = steps.cycles()
    cell = segment * cycles.shape[-1] + season

    def by_day(table: Floats) -> Singles:
        return np.asarray(np.hstack(list(table), dtype=np.float32).take(cell, axis=1))

    def shapes_at(degrees: Singles) -> Singles:
        return shapes(degrees / spread, uniform_filter1d(degrees / spread, LONGEST_MONTH))

    def difference(table: Floats, start: Singles, towards: float) -> Singles:
        """From the neighbours. It depends on the anomaly midway, which a first guess gives."""
        coefficients = by_day(table)
        guess = np.einsum("sd,sd->d", coefficients, shapes_at(start))
        return np.asarray(
            np.einsum("sd,sd->d", coefficients, shapes_at(start + towards * guess / 2))
        )

    # From the station as it was to its neighbours, and from them to the station as it is.
    then = difference(cycles, anomaly, towards=-1)
    now = difference(np.broadcast_to(cycles[-1], cycles.shape), anomaly - then, towards=1)
    shift[earlier] = now - then
    variance[earlier] = np.einsum("sd,sd->d", by_day(steps.variances()), shapes_at(anomaly) ** 2)
    return shift, variance
