"""The dates at which a station may have changed, from the break model of `average`.

The model searches each element's monthly means, its spread and its seasonal cycle. A move or a new
screen acts on all of them, so a date found in one is proposed for each.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from stationwise.analysis.monthly import Means
from stationwise.averaging.break_table import break_table
from stationwise.averaging.breaks.cuts import REJECTED_YEARS
from stationwise.averaging.companions import at_stations, scope_and_dates, solve_stations
from stationwise.averaging.selection.caveats import DAILY_RANGE
from stationwise.averaging.settings import Settings
from stationwise.homogenising.daily.anomalies import Anomalies
from stationwise.homogenising.daily.moments import Moments
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.months import UNIX_EPOCH, month_number, year_and_month
from stationwise.model.network import Network

BREAK_COLUMNS = [
    *("station", "year", "month", "size", "cause", "element", "uncertainty"),
    *("probability", "earliest", "latest", "decision", "spread"),
]
FEWEST_MONTHS = 24
SPREAD_SCALE = 5.0
"""Steps in the L-scale, times this, are about as large as the model expects steps to be."""
HALF_YEAR = (3, 4, 5, 6, 7, 8)
"""The months in which land warms, or in the south cools. Sites differ most between the halves."""
LEEWAY_MONTHS = 12
"""A break may be dated this far outside the ranges that the searches gave."""
SAME_CHANGE_MONTHS = 6
"""Two searches' dates are one change if they lie this near, or within the vaguer one's range."""


def search(
    anomalies: Anomalies,
    moments: Moments,
    stations: pd.DataFrame,
    listed: pd.DataFrame,
    jobs: int | None,
) -> tuple[pd.DataFrame, list[str]]:
    """One element's breaks in the mean, the spread and the seasonal cycle, and what to tell."""
    timeline, present = anomalies.timeline, moments.present
    if np.sum(present.sum(axis=1) >= FEWEST_MONTHS) < 2:
        note = f"No breaks are sought in {anomalies.element}: no two stations have two years of it."
        return pd.DataFrame(columns=[*BREAK_COLUMNS, "in_mean"]), [note]
    # Barred from a rejected date, the search would put a real step beside it, or at the neighbours.
    listed = listed[listed["decision"] != "reject"]
    level, scale = moments.values[..., 0], moments.values[..., 1]
    means = _network(
        anomalies, present, level + anomalies.normal[:, timeline.month_season], stations
    )
    in_means, notes = _breaks(means, listed, jobs)
    found = [in_means.assign(in_mean=True)]
    # With half of the year turned over, a step in the seasonal cycle becomes one in the mean.
    contrast = level[present] * np.where(np.isin(means.month % 12 + 1, HALF_YEAR), 1, -1)
    for measure in (scale[present] * SPREAD_SCALE, contrast):
        # Like the daily range, these have no climate that a position or a height could contradict.
        network = replace(means, value=measure.astype(np.float32), element=DAILY_RANGE)
        # They correlate less than means do, which can make sound positions seem wrong.
        with suppress(StationwiseError):
            found.append(_breaks(network, listed, jobs)[0].assign(in_mean=False))
    return pd.concat(found).assign(element=anomalies.element), notes


def _network(anomalies: Anomalies, present: Mask, means: Floats, stations: pd.DataFrame) -> Network:
    """The monthly means, with each change of precision as a candidate break."""
    months = anomalies.timeline.first_month + np.arange(present.shape[1])
    changes = [
        (one.series.station, *year_and_month(month), "precision")
        for one, its, has in zip(anomalies.decoded, means, present, strict=True)
        for month in Means(months[has], its[has], (one,)).changes()
    ]
    counts = present.sum(axis=1)
    return Network(
        stations.set_index("station").loc[anomalies.stations][counts > 0].reset_index(),
        np.append(0, counts[counts > 0].cumsum()),
        months[present.nonzero()[1]].astype(np.int32),
        means[present].astype(np.float32),
        anomalies.element,
        pd.DataFrame(changes, columns=["station", "year", "month", "cause"]),
    )


def _breaks(
    network: Network, listed: pd.DataFrame, jobs: int | None
) -> tuple[pd.DataFrame, list[str]]:
    region = at_stations(network.stations)
    settings = Settings(region=region, start=0, jobs=jobs)
    scope, dates = scope_and_dates(network, settings, listed, ())
    solution = solve_stations(scope, dates, settings, region)[1]
    # No result here refers to the baseline.
    return break_table(scope, solution), [note for note in scope.notes if "baseline" not in note]


def proposed(found: pd.DataFrame, element: str, listed: pd.DataFrame) -> pd.DataFrame:
    """The searches' breaks as they bear on one element: a row for each change, in order.

    `at` is the month's number, and `first` and `last` bound it. `size` is the step that this
    element's means showed, and `certain` marks the dates at which the user asked for a cut.
    """
    own = (found["element"] == element) & found["in_mean"]
    first, last = (_month_numbers(found[end]) for end in ("earliest", "latest"))
    table = found.assign(
        at=month_number(found["year"], found["month"]),
        size=found["size"].where(own, 0.0),
        certain=own & (found["cause"] == "user"),
        first=first,
        last=last,
        announced=found["cause"] != "data",
        sharpness=found["probability"] / (last - first + 1),
    )
    table = table.sort_values(["certain", "announced", "sharpness"], ascending=False, kind="stable")
    table = table.reset_index(drop=True)
    table["change"] = _changes(table)
    alike, dated = table.groupby("change"), table["announced"]
    table = table.assign(
        size=alike["size"].transform("sum"),
        probability=alike["probability"].transform("max"),
        first=table["at"].where(dated, alike["first"].transform("min") - LEEWAY_MONTHS),
        last=table["at"].where(dated, alike["last"].transform("max") + LEEWAY_MONTHS),
    )
    table = table[table["change"] == table.index].sort_values("at")
    return table[table["certain"] | ~_rejected(table, element, listed)]


def _month_numbers(labels: pd.Series) -> Integers:
    return np.array(labels.tolist(), "datetime64[M]").astype(np.int64) + UNIX_EPOCH


def _rejected(table: pd.DataFrame, element: str, listed: pd.DataFrame) -> Mask:
    """Marks the changes near a date that the user rejected, for this element or for all."""
    applies = listed["element"].isna() | listed["element"].isin(["", element])
    near = np.zeros(len(table), bool)
    for rule in listed[applies & (listed["decision"] == "reject")].itertuples():
        date = month_number(rule.year, rule.month)
        within = (table["first"] <= date) & (date <= table["last"])
        within |= abs(table["at"] - date) <= 12 * REJECTED_YEARS
        near |= (within & (table["station"] == rule.station)).to_numpy()
    return near


def _changes(table: pd.DataFrame) -> list[int]:
    """For each row, the row that dates its change. The rows are in order of trust."""
    leaders: dict[str, list[tuple[int, int]]] = {}
    change = []
    columns = table[["station", "at", "first", "last", "certain"]]
    for row, station, at, first, last, certain in columns.itertuples():
        earlier = leaders.setdefault(station, [])
        alike = [
            (abs(date - at), leader)
            for leader, date in earlier
            if first <= date <= last or abs(date - at) <= SAME_CHANGE_MONTHS
        ]
        if certain or not alike:
            earlier.append((row, at))
        change.append(row if certain or not alike else min(alike)[1])
    return change
