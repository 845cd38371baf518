"""Homogenise one element, given the dates at which its stations may have changed."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from stationwise.averaging.uncertainty.ensemble import STANDARD_ERRORS_IN_95
from stationwise.geo.geography import unit_vectors
from stationwise.homogenising.daily.adjustment import adjustment
from stationwise.homogenising.daily.anomalies import Anomalies, Timeline
from stationwise.homogenising.daily.days import Days
from stationwise.homogenising.daily.filling import fill_gaps
from stationwise.homogenising.daily.moments import Moments
from stationwise.homogenising.daily.neighbours import Neighbours, find_neighbours
from stationwise.homogenising.daily.steps import Proposal, Steps, fit_steps
from stationwise.model.arrays import Integers, Singles
from stationwise.model.months import UNIX_EPOCH, year_and_month
from stationwise.precision.result import DecodedSeries

# A change of precision counts from the month whose first day is nearest.
_HALF_MONTH = 16


def homogenise_element(
    anomalies: Anomalies,
    moments: Moments,
    stations: pd.DataFrame,
    proposed: pd.DataFrame,
    *,
    fill: bool,
) -> tuple[list[Days], pd.DataFrame]:
    """Each station's days, and those of the `proposed` breaks that were made, with their sizes."""
    timeline, places = anomalies.timeline, stations.set_index("station").loc[anomalies.stations]
    neighbours = find_neighbours(unit_vectors(places["latitude"], places["longitude"]), moments)
    rows: Mapping[str, Integers] = proposed.groupby("station").indices
    own = [rows.get(station, np.empty(0, np.int64)) for station in anomalies.stations]
    months = proposed[["at", "first", "last"]].to_numpy(np.int64) - timeline.first_month
    sizes, certain = proposed["size"].to_numpy(float), proposed["certain"].to_numpy(bool)
    proposals = [Proposal(months[its, 0], sizes[its], certain[its], months[its, 1:]) for its in own]
    fits = fit_steps(timeline, moments, neighbours, proposals)

    series, standard = [], np.empty_like(anomalies.values)
    for row, (one, fit) in enumerate(zip(anomalies.decoded, fits, strict=True)):
        shift, variance = adjustment(anomalies, row, fit, _first_days(one, timeline, fit))
        series.append(Days.adjusted(one, timeline, shift, STANDARD_ERRORS_IN_95 * variance**0.5))
        standard[row] = (anomalies.values[row] + shift) / anomalies.spread[row, timeline.season]
    if fill:
        for row, (days, near) in enumerate(zip(series, neighbours, strict=True)):
            _fill(days, anomalies, standard, row, near)

    made = np.concatenate([its[fit.proposed] for its, fit in zip(own, fits, strict=True)])
    return series, proposed.iloc[made].assign(element=anomalies.element, **_fitted(fits, timeline))


def _fitted(fits: Sequence[Steps], timeline: Timeline) -> dict[str, object]:
    """The columns of the table of breaks that the fits settle."""
    size, variance = np.hstack([fit.change(shape=0) for fit in fits])
    months = np.concatenate([fit.ends[:-1] for fit in fits]) + timeline.first_month
    ranges = np.concatenate([fit.ranges for fit in fits]) + timeline.first_month - UNIX_EPOCH
    earliest, latest = ranges.astype("datetime64[M]").astype(str).T
    year, month = year_and_month(months)
    return {
        "year": year,
        "month": month,
        "earliest": pd.array(earliest, "str"),
        "latest": pd.array(latest, "str"),
        "size": size,
        "uncertainty": STANDARD_ERRORS_IN_95 * np.sqrt(variance),
        "spread": np.concatenate([fit.change(shape=1)[0] for fit in fits]),
    }


def _first_days(one: DecodedSeries, timeline: Timeline, fit: Steps) -> Integers:
    """The first day after each break: that of its month, or that of a new precision."""
    first_days = timeline.month_edges[fit.ends[:-1]]
    for era in one.changes:
        day = timeline.days_of(one.series)[era.start]
        first_days[abs(first_days - day) <= _HALF_MONTH] = day
    return first_days


def _fill(days: Days, anomalies: Anomalies, standard: Singles, row: int, near: Neighbours) -> None:
    """Fill the gaps between the series' first value and its last."""
    first, last = days.timeline.days_of(days.decoded.series)[[0, -1]]
    gaps = first + np.flatnonzero(np.isnan(standard[row, first:last]))
    if len(gaps):
        mean, variance = fill_gaps(standard, row, near.rows, gaps, days.timeline.season)
        season = days.timeline.season[gaps]
        spread = anomalies.spread[row, season]
        days.homogenised[gaps] = anomalies.normal[row, season] + spread * mean
        days.uncertainty[gaps] = STANDARD_ERRORS_IN_95 * spread * np.sqrt(variance)
