"""One element of a network: its breaks, and then its adjusted and filled days."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from stationwise.averaging.review import Review
from stationwise.averaging.uncertainty.ensemble import STANDARD_ERRORS_IN_95
from stationwise.geo.geography import unit_vectors
from stationwise.homogenising.daily.adjustment import adjustment
from stationwise.homogenising.daily.anomalies import Anomalies, Timeline
from stationwise.homogenising.daily.comparison import Comparison, dated
from stationwise.homogenising.daily.dates import proposed, rejected, search, with_earlier
from stationwise.homogenising.daily.days import Days
from stationwise.homogenising.daily.filling import fill_gaps
from stationwise.homogenising.daily.moments import Moments
from stationwise.homogenising.daily.neighbours import find_neighbours
from stationwise.homogenising.daily.scan import Sighting, scan
from stationwise.homogenising.daily.steps import Proposal, Steps
from stationwise.model.arrays import Floats, Integers, Singles
from stationwise.model.months import UNIX_EPOCH, month_number, year_and_month
from stationwise.precision.result import DecodedSeries

SWEEPS = 2
"""Of dating and refitting each station in turn. More change next to nothing."""
UNRELATED = 1 / 360
"""The chance in a month of a break in one element that another lacks: once in thirty years."""
# A change of precision counts from the month whose first day is nearest.
_HALF_MONTH = 16
_DATES = ["at", "first", "last"]


class Fitted(NamedTuple):
    """One station's steps, and what they leave open."""

    steps: Steps
    doubt: Floats
    """(months): half the 95% interval of the level, from steps that were too faint to be made."""
    listed_days: Integers
    """The days on the timeline that the user's list gives for breaks within a month."""


class Element:
    """The series of one element, ready to be compared."""

    def __init__(
        self, series: Sequence[DecodedSeries], timeline: Timeline, stations: pd.DataFrame
    ) -> None:
        self.anomalies = anomalies = Anomalies.of(series, timeline)
        self.moments = Moments.of(anomalies)
        self.places = places = stations.set_index("station").loc[anomalies.stations].reset_index()
        points = unit_vectors(places["latitude"], places["longitude"])
        self.neighbours = find_neighbours(points, self.moments)

    def days(self, fits: Sequence[Fitted], *, fill: bool) -> list[Days]:
        """Each station's days, adjusted by its fit."""
        anomalies, timeline = self.anomalies, self.anomalies.timeline
        series, standard = [], np.empty_like(anomalies.values)
        for row, (one, fit) in enumerate(zip(anomalies.decoded, fits, strict=True)):
            first_days = _first_days(one, timeline, fit)
            shift, variance = adjustment(anomalies, row, fit.steps, first_days)
            uncertainty = STANDARD_ERRORS_IN_95 * variance**0.5
            series.append(Days.adjusted(one, timeline, shift, uncertainty, fit.doubt))
            standard[row] = (anomalies.values[row] + shift) / anomalies.spread[row, timeline.season]
        if fill:
            for row, days in enumerate(series):
                self._fill(days, standard, row)
        return series

    def _fill(self, days: Days, standard: Singles, row: int) -> None:
        """Fill the gaps between the series' first value and its last."""
        first, last = days.timeline.days_of(days.decoded.series)[[0, -1]]
        gaps = first + np.flatnonzero(np.isnan(standard[row, first:last]))
        if len(gaps):
            near, season = self.neighbours[row].rows, days.timeline.season
            mean, variance = fill_gaps(standard, row, near, gaps, season)
            spread = self.anomalies.spread[row, season[gaps]]
            days.homogenised[gaps] = self.anomalies.normal[row, season[gaps]] + spread * mean
            days.uncertainty[gaps] = STANDARD_ERRORS_IN_95 * spread * np.sqrt(variance)


class ElementBreaks:
    """The breaks of one element under one list of decisions. Its methods are the stages in order.

    Between the stages the elements share their dates, since a move acts on all of them.
    """

    def __init__(self, element: Element, review: Review, jobs: int | None) -> None:
        self._anomalies, self._present = element.anomalies, element.moments.present
        self._review = review
        self.search = search(element.anomalies, element.moments, element.places, review.rules, jobs)
        season, adjustments = element.anomalies.timeline.month_season, self.search.adjustments
        self._comparison = Comparison(element.moments, element.neighbours, season, adjustments)

    def in_shapes(self, found: pd.DataFrame) -> pd.DataFrame:
        """The steps in the seasons or the spread that lie between the dates already `found`."""
        self._start(found)
        comparison, start = self._comparison, self._anomalies.timeline.first_month
        rows = [
            (station, start + at, start + first, start + last, probability)
            for row, station in enumerate(self._anomalies.stations)
            for at, first, last, probability in scan(
                comparison.difference(row).equations(), comparison.fits[row].ends
            )
        ]
        table = pd.DataFrame(rows, columns=["station", *Sighting._fields])
        return table.assign(element=self._anomalies.element, cause="data", size=0.0)

    def fit(self, found: pd.DataFrame) -> dict[str, list[Floats]]:
        """Fit the steps. Returns the chances of each remaining one's date, by station."""
        self._start(found)
        comparison = self._comparison
        for _ in range(SWEEPS):
            comparison.sweep()
        return {
            station: list(comparison.difference(row).date_chances(fit, comparison.proposals[row]))
            for row, (station, fit) in enumerate(
                zip(self._anomalies.stations, comparison.fits, strict=True)
            )
        }

    def settle(
        self, chances: Mapping[str, list[Floats]], others: Sequence[Mapping[str, list[Floats]]]
    ) -> tuple[list[Fitted], pd.DataFrame]:
        """Date the steps together with the `others` of their stations, and give the final fits."""
        anomalies, comparison, fits = self._anomalies, self._comparison, []
        for station, fit in zip(anomalies.stations, comparison.fits, strict=True):
            theirs = [other[station] for other in others if other.get(station)]
            fits.append(dated(fit, [_pooled(own, theirs) for own in chances[station]]))
        comparison.finish(self._propose(with_earlier(self._made(fits), self._earlier())))
        # A rejected step has been fitted like any other, or a date beside it would take it up.
        left = rejected(self._made(comparison.fits), anomalies.element, self._review.rules)
        by_station = np.split(left, np.cumsum([len(fit.proposed) for fit in comparison.fits[:-1]]))
        fits = [fit.without(own) for fit, own in zip(comparison.fits, by_station, strict=True)]
        made = self._made(fits).assign(element=anomalies.element)
        fitted = map(Fitted, fits, self._doubts(), self._listed_days())
        return list(fitted), _described(made, fits)

    def _doubts(self) -> Floats:
        """The break model weighs every step, however faint, and so knows what the fits omit."""
        from scipy.ndimage import uniform_filter1d

        levels = np.array([fit.levels() for fit in self._comparison.fits])
        omitted = uniform_filter1d(self.search.adjustments - (levels[:, -1:] - levels), 12)
        return np.asarray(np.hypot(self.search.uncertainty, STANDARD_ERRORS_IN_95 * omitted))

    def _listed_days(self) -> list[Integers]:
        listed, timeline = self._review.listed, self._anomalies.timeline
        listed = listed[(listed["day"] > 1) & (listed["decision"] != "reject")]
        months = month_number(listed["year"], listed["month"]).to_numpy(np.int64) - UNIX_EPOCH
        days = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        days += listed["day"].to_numpy(np.int64) - 1 - timeline.first_day
        return [days[listed["station"] == station] for station in self._anomalies.stations]

    def _start(self, found: pd.DataFrame) -> None:
        self._comparison.start(self._propose(proposed(found, self._anomalies.element)))

    def _propose(self, table: pd.DataFrame) -> list[Proposal]:
        """Each station's part of a table of dates, which `_made` then refers to."""
        anomalies, self._proposed = self._anomalies, table
        rows: Mapping[str, Integers] = table.groupby("station").indices
        self._rows = [rows.get(station, np.empty(0, np.int64)) for station in anomalies.stations]
        months = table[_DATES].to_numpy(np.int64) - anomalies.timeline.first_month
        sizes, certain = table["size"].to_numpy(float), table["certain"].to_numpy(bool)
        return [Proposal(months[x, 0], sizes[x], certain[x], months[x, 1:]) for x in self._rows]

    def _made(self, fits: Sequence[Steps]) -> pd.DataFrame:
        """The proposed rows that the fits have kept, with their present dates."""
        rows = np.concatenate([its[x.proposed] for its, x in zip(self._rows, fits, strict=True)])
        months = np.vstack([np.column_stack([fit.ends[:-1], fit.ranges]) for fit in fits])
        months += self._anomalies.timeline.first_month
        return self._proposed.iloc[rows].assign(**dict(zip(_DATES, months.T, strict=True)))

    def _earlier(self) -> pd.DataFrame:
        """An earlier run's breaks in this element, where there are months on both sides."""
        anomalies, earlier = self._anomalies, self._review.earlier
        earlier = earlier[earlier["element"] == anomalies.element]
        at = month_number(earlier["year"], earlier["month"]).to_numpy(np.int64)
        present = self._present[pd.Index(anomalies.stations).get_indexer(earlier["station"])]
        after = anomalies.timeline.first_month + np.arange(present.shape[1]) >= at[:, None]
        return earlier.assign(at=at)[(present & after).any(axis=1) & (present & ~after).any(axis=1)]


def _pooled(chance: Floats, others: Sequence[Sequence[Floats]]) -> Floats:
    """A date's chances, sharpened by each other element's break that is probably the same one."""
    for theirs in others:
        if (shared := max((chance * one for one in theirs), key=np.sum)).sum() > UNRELATED:
            chance = shared / shared.sum()
    return chance


def _described(made: pd.DataFrame, fits: Sequence[Steps]) -> pd.DataFrame:
    """The breaks that were made, with the columns of `breaks.csv`."""
    size, variance = np.hstack([fit.change(shape=0) for fit in fits])
    ranges = made[["first", "last"]].to_numpy() - UNIX_EPOCH
    earliest, latest = ranges.astype("datetime64[M]").astype(str).T
    year, month = year_and_month(made["at"].to_numpy())
    return made.assign(
        year=year,
        month=month,
        earliest=pd.array(earliest, "str"),
        latest=pd.array(latest, "str"),
        size=size,
        uncertainty=STANDARD_ERRORS_IN_95 * np.sqrt(variance),
        spread=np.concatenate([fit.change(shape=1)[0] for fit in fits]),
        decision="keep",
    )


def _first_days(one: DecodedSeries, timeline: Timeline, fit: Fitted) -> Integers:
    """The first day after each break: that of its month, of a new precision, or of the list."""
    months, edges = fit.steps.ends[:-1], timeline.month_edges
    first_days = edges[months]
    for era in one.changes:
        day = timeline.days_of(one.series)[era.start]
        first_days[abs(first_days - day) <= _HALF_MONTH] = day
    for day in fit.listed_days:
        first_days[(edges[months] <= day) & (day < edges[months + 1])] = day
    return first_days
