"""The dates at which a station may have changed, from the break model of `average`.

A move or a new screen acts on all elements, so a date found in one is proposed for each.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stationwise.analysis.monthly import Means
from stationwise.averaging.adjustments import find_adjustments
from stationwise.averaging.breaks.cuts import REJECTED_YEARS
from stationwise.homogenising.daily.anomalies import Anomalies
from stationwise.homogenising.daily.moments import Moments
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.months import UNIX_EPOCH, month_number, year_and_month
from stationwise.model.network import Network

BREAK_COLUMNS = [
    *("station", "year", "month", "size", "cause", "element", "uncertainty"),
    *("probability", "earliest", "latest", "decision", "spread"),
]
FEWEST_MONTHS = 24
LEEWAY_MONTHS = 12
"""A break may be dated this far outside the ranges that the searches gave."""
SAME_CHANGE_MONTHS = 6
"""Two searches' dates are one change if they lie this near, or within the vaguer one's range."""


class Search(NamedTuple):
    """What the break model makes of one element's monthly means."""

    found: pd.DataFrame
    """station, element, cause, size and probability. `at` is the month's number, and `first` and
    `last` bound it."""
    adjustments: Floats
    uncertainty: Floats
    """(stations, months): what the model would add to each mean, and half its 95% interval."""
    notes: list[str]


def search(
    anomalies: Anomalies,
    moments: Moments,
    places: pd.DataFrame,
    listed: pd.DataFrame,
    jobs: int | None,
) -> Search:
    """Seek one element's breaks in the mean. `places` has a row for each of its stations."""
    timeline, present = anomalies.timeline, moments.present
    if np.sum(present.sum(axis=1) >= FEWEST_MONTHS) < 2:
        note = f"No breaks are sought in {anomalies.element}: no two stations have two years of it."
        none = _numbered(pd.DataFrame(columns=BREAK_COLUMNS))
        return Search(none, np.zeros(present.shape), np.zeros(present.shape), [note])
    means = moments.values[..., 0] + anomalies.normal[:, timeline.month_season]
    # Barred from a rejected date, the search would put a real step beside it, or at the neighbours.
    listed = listed[listed["decision"] != "reject"]
    model = find_adjustments(_network(anomalies, present, means, places), listed, jobs=jobs)
    values = model.values
    months = month_number(values["year"], values["month"]) - timeline.first_month
    values = values.assign(at=months)

    def laid(column: str) -> Floats:
        table = values.pivot(index="station", columns="at", values=column)
        table = table.reindex(index=anomalies.stations, columns=range(present.shape[1]))
        return np.asarray(table.bfill(axis=1).fillna(0), float)

    found = _numbered(model.steps[model.steps["likely"]])
    return Search(found, laid("adjustment"), laid("uncertainty"), list(model.notes))


def _numbered(breaks: pd.DataFrame) -> pd.DataFrame:
    return breaks[["station", "element", "cause", "size", "probability"]].assign(
        at=month_number(breaks["year"], breaks["month"]),
        first=_month_numbers(breaks["earliest"]),
        last=_month_numbers(breaks["latest"]),
    )


def _network(anomalies: Anomalies, present: Mask, means: Floats, places: pd.DataFrame) -> Network:
    """The monthly means, with each change of precision as a candidate break."""
    months = anomalies.timeline.first_month + np.arange(present.shape[1])
    changes = [
        (one.series.station, *year_and_month(month), "precision")
        for one, its, has in zip(anomalies.decoded, means, present, strict=True)
        for month in Means(months[has], its[has], (one,)).changes()
    ]
    counts = present.sum(axis=1)
    return Network(
        places[counts > 0].reset_index(drop=True),
        np.append(0, counts[counts > 0].cumsum()),
        months[present.nonzero()[1]].astype(np.int32),
        means[present].astype(np.float32),
        anomalies.element,
        pd.DataFrame(changes, columns=["station", "year", "month", "cause"]),
    )


def proposed(found: pd.DataFrame, element: str) -> pd.DataFrame:
    """The searches' breaks as they bear on one element: a row for each change, in order.

    `size` is the step that this element's means showed, and `certain` marks the dates at which the
    user asked for a cut.
    """
    own = found["element"] == element
    table = found.assign(
        size=found["size"].where(own, 0.0),
        certain=own & (found["cause"] == "user"),
        announced=found["cause"] != "data",
        sharpness=found["probability"] / (found["last"] - found["first"] + 1),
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
    return table[table["change"] == table.index].sort_values("at")


def with_earlier(made: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """One element's breaks, with a certain one at each date that an `earlier` run gave.

    A new break that is probably the same change makes way for it.
    """
    if earlier.empty:
        return made
    made, key = made.reset_index(drop=True), ["station", "at"]
    new, old = (pd.MultiIndex.from_frame(table[key]) for table in (made, earlier))
    made["certain"] |= new.isin(old)
    lost = earlier[~old.isin(new)].drop_duplicates(key)
    others = made[~made["certain"]].reset_index()
    pairs = others.merge(lost[key], on="station", suffixes=("_new", ""))
    same = abs(pairs["at"] - pairs["at_new"]) <= LEEWAY_MONTHS
    same |= pairs["at"].between(pairs["first"], pairs["last"])
    imposed = lost.assign(first=lost["at"], last=lost["at"], size=0, probability=1.0, certain=True)
    return pd.concat([made.drop(pairs["index"][same]), imposed]).sort_values("at")


def _month_numbers(labels: pd.Series) -> Integers:
    return np.array(labels.tolist(), "datetime64[M]").astype(np.int64) + UNIX_EPOCH


def rejected(table: pd.DataFrame, element: str, listed: pd.DataFrame) -> Mask:
    """Marks the breaks near a date that the user rejected, for this element or for all."""
    applies = listed["element"].isna() | listed["element"].isin(["", element])
    near = np.zeros(len(table), bool)
    for rule in listed[applies & (listed["decision"] == "reject")].itertuples():
        date = month_number(rule.year, rule.month)
        within = (table["first"] <= date) & (date <= table["last"])
        within |= abs(table["at"] - date) <= 12 * REJECTED_YEARS
        near |= (within & (table["station"] == rule.station)).to_numpy()
    return np.asarray(near & ~table["certain"].to_numpy(bool))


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
