"""From a network's decoded daily temperatures to its homogenised ones."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import pandas as pd
from threadpoolctl import threadpool_limits

from stationwise._runtime import thread_map
from stationwise.averaging.review import Review
from stationwise.homogenising.daily.anomalies import Timeline
from stationwise.homogenising.daily.dates import BREAK_COLUMNS
from stationwise.homogenising.daily.days import uncross, values_table
from stationwise.homogenising.daily.element import Element, ElementBreaks, Fitted
from stationwise.model.log import ReadLog
from stationwise.model.progress import Progress, no_progress
from stationwise.model.series import Site
from stationwise.precision.result import DecodedSeries

PARTED = "days on which TMAX and TMIN were moved apart, as they would have crossed"


@dataclass(frozen=True, eq=False, repr=False)
class HomogenisedDays:
    """The homogenised daily temperatures of a network."""

    values: pd.DataFrame
    """station, element, time, observed, homogenised, uncertainty and status, in Celsius."""
    breaks: pd.DataFrame
    """The columns of `breaks.csv`, and `spread`: the step in the days' standard deviation."""
    decoded: tuple[DecodedSeries, ...]
    """The observed values, each with its shift. Filled values are not among them."""
    notes: tuple[str, ...]


def homogenise_days(
    decoded: Sequence[DecodedSeries],
    stations: pd.DataFrame,
    *,
    listed: pd.DataFrame | None = None,
    fill: bool = True,
    jobs: int | None = None,
    progress: Progress = no_progress,
    log: ReadLog | None = None,
) -> HomogenisedDays:
    """Bring each series of the placed `stations` to its latest distribution, season by season.

    `listed` is the user's table of breaks. Series that were homogenised before start afresh.
    """
    places, by_element = stations.set_index("station"), dict[str, list[DecodedSeries]]()
    for one in sorted(filter(len, decoded), key=_key):
        station, element = _key(one)
        if station in places.index:
            by_element.setdefault(element, []).append(_as_archived(one, places.loc[station]))
    timeline = Timeline.covering([one.series for its in by_element.values() for one in its])

    def prepared(series: list[DecodedSeries]) -> Element:
        return Element(series, timeline, stations)

    # The matrices are small, so threads within the library would only cost time.
    with threadpool_limits(1, "blas"):
        progress("Seeking breaks", 0, None)
        elements = thread_map(prepared, by_element.values(), jobs)
        review = Review.of(listed, {_key(one) for its in by_element.values() for one in its})
        breaks, fits, notes = _breaks(elements, review, jobs)
        progress("Adjusting the days", 0, None)
        pairs = zip(elements, fits, strict=True)
        results = thread_map(lambda pair: pair[0].days(pair[1], fill=fill), pairs, jobs)
    days = {_key(one.decoded): one for its in results for one in its}
    paired = [name for name, element in days if element == "TMAX" and (name, "TMIN") in days]
    parted = sum(uncross(days[name, "TMAX"], days[name, "TMIN"]) for name in paired)
    if log and parted:
        log.kept[PARTED] += parted
    ordered = [days[key] for key in sorted(days)]
    return HomogenisedDays(
        values_table(ordered),
        breaks.sort_values(["station", "element", "year", "month"], ignore_index=True),
        tuple(one.shifted() for one in ordered),
        tuple(dict.fromkeys(notes)),
    )


def _breaks(
    elements: Sequence[Element], review: Review, jobs: int | None
) -> tuple[pd.DataFrame, Sequence[list[Fitted]], list[str]]:
    """The table of breaks, each element's fits, and the notes of the search."""
    each = thread_map(lambda element: ElementBreaks(element, review, jobs), elements, jobs)
    in_means = pd.concat(one.search.found for one in each)
    found = pd.concat([in_means, *thread_map(lambda one: one.in_shapes(in_means), each, jobs)])
    chances = dict(zip(each, thread_map(lambda one: one.fit(found), each, jobs), strict=True))

    def settled(one: ElementBreaks) -> tuple[list[Fitted], pd.DataFrame]:
        return one.settle(chances[one], [chances[other] for other in each if other is not one])

    fits, tables = zip(*thread_map(settled, each, jobs), strict=True)
    notes = [note for one in each for note in one.search.notes]
    return pd.concat(tables)[BREAK_COLUMNS], fits, notes


def _key(one: DecodedSeries) -> tuple[str, str]:
    return one.series.station, one.series.element


def _as_archived(one: DecodedSeries, place: pd.Series) -> DecodedSeries:
    """The series without any earlier shift, and with its position for later commands."""
    site = Site(**place.filter([field.name for field in fields(Site)]).dropna())
    return replace(one, series=replace(one.series, shift=None, site=site))
