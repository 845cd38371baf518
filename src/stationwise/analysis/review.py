"""Stations worth a look, and why (Rhines et al. 2015, section 4.4)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from stationwise.precision.posterior import share_moved
from stationwise.precision.result import DecodedSeries, Era
from stationwise.quality.summary import shortlist

# Just under the 6.6% of readings that the paper's heavily biased observers move (section 3). It
# must hold of the whole series, since most long ones have had such an observer for some years.
STRONG_PREFERENCE = 0.05
# These put a station ahead of those whose values are only coarse or biased, in this order.
_GRAVE = ("wrong values", "strays")
# A few typing errors are normal; a value in a hundred suggests a second source.
MANY_OFF_LATTICE, FEWEST_OFF_LATTICE = 0.01, 10
# Where one source fills another's gaps the flag changes often, so the commonest flag among this
# many values is compared on either side of a change.
FLAGS_COMPARED = 30
# Half a degree C and a whole degree F are one step for this purpose.
_COARSER = 1.2
# More would not fit on a line of the report.
_CHANGES_SPELT_OUT = 3


class Finding(NamedTuple):
    """One reason to look at one series."""

    station: str
    element: str
    reason: str
    affected: int
    """How many values it concerns."""
    detail: str


def findings(one: DecodedSeries) -> list[Finding]:
    """Every reason to look at a series."""
    checks = {
        "wrong values": _wrong_values,
        "unexplained change": _unexplained_changes,
        "airport fault": _airport_fault,
        "digit preference": _digit_preference,
        "strays": _off_lattice,
    }
    level = "" if one.series.level is None else f" at {one.series.level:g} hPa"
    return [
        Finding(one.series.station, one.series.element, reason, affected, detail + level)
        for reason, check in checks.items()
        for affected, detail in check(one)
    ]


def review_table(found: Sequence[Finding]) -> pd.DataFrame:
    """The findings at a shortlist of stations: the gravest first, and then by values concerned."""
    table = pd.DataFrame(found, columns=Finding._fields).astype({"affected": np.int64})
    gravity = {reason: table["affected"] * (table["reason"] == reason) for reason in _GRAVE}
    weights = pd.DataFrame(gravity | {"all": table["affected"]})
    totals = weights.groupby(table["station"]).sum()
    ranked = totals.sort_values(list(totals), ascending=False, kind="stable").index
    table.insert(0, "rank", ranked.get_indexer(table["station"]) + 1)
    order = np.lexsort((table["element"], *(-weights.to_numpy().T[::-1]), table["rank"]))
    table = table.iloc[order]
    return table[table["rank"] <= shortlist(len(ranked))].reset_index(drop=True)


def _wrong_values(one: DecodedSeries) -> Iterator[tuple[int, str]]:
    if wrong := one.series.rejected:
        first = f"{wrong.values[0]:g} {wrong.grid.unit} on {wrong.time[0].astype('datetime64[D]')}"
        yield len(wrong), f"left out, such as {first}; `stationwise check` says why"


def _unexplained_changes(one: DecodedSeries) -> Iterator[tuple[int, str]]:
    """Changes to a coarser step. One to a finer step, or to the archive's own, is progress."""
    changes, grid = set(one.changes), one.series.grid

    def step(era: Era) -> float:
        return max(one.protocols[era.protocol].step_in(grid.unit), float(grid.step))

    silent = [
        (before, after)
        for before, after in pairwise(one.eras)
        if after in changes
        and step(after) > _COARSER * step(before)
        and not _source_changes(one, before, after)
    ]
    if silent:
        shorter = {min(pair, key=lambda era: era.size) for pair in silent}
        told = [
            f"{one.name_of(before)} to {one.name_of(after)} at {_when(one, after)}"
            for before, after in silent[:_CHANGES_SPELT_OUT]
        ]
        if len(silent) > len(told):
            told.append(f"{len(silent) - len(told)} more")
        yield sum(era.size for era in shorter), "; ".join(told)


def _source_changes(one: DecodedSeries, before: Era, after: Era) -> bool:
    source = one.series.source
    if source is None:
        return False
    end, start = max(after.earliest, before.start + 1), min(after.latest, after.stop - 1)
    earlier = source[max(before.start, end - FLAGS_COMPARED) : end]
    later = source[start : min(after.stop, start + FLAGS_COMPARED)]
    return bool(np.bincount(earlier).argmax() != np.bincount(later).argmax())


def _airport_fault(one: DecodedSeries) -> Iterator[tuple[int, str]]:
    truncated = [number for number in one.followed if one.protocols[number].name == "1F-trunc"]
    eras = [era for era in one.eras if truncated and truncated[0] in era.shares]
    if eras:
        lookup = one.lookup
        faulty = (lookup.protocol == truncated[0]) & ~lookup.off_lattice & (lookup.reading < 32)
        since = _when(one, eras[0])
        yield int(one.tally @ faulty), f"0.1 C too warm below freezing from {since}"


def _digit_preference(one: DecodedSeries) -> Iterator[tuple[int, str]]:
    found = []
    for number, (protocol, preference) in enumerate(one.states):
        if preference is None:
            continue
        moved = share_moved(preference)
        if moved >= STRONG_PREFERENCE and (size := np.count_nonzero(one.state == number)):
            surplus = [weight - fmean(preference) for weight in preference]
            favourites = [digit for digit, more in enumerate(surplus) if more >= max(surplus) / 4]
            digits = ", ".join(map(str, favourites))
            detail = f"{moved:.0%} of {one.protocols[protocol]} readings drawn to {digits}"
            found.append((round(moved * size), detail))
    if sum(affected for affected, _ in found) >= max(STRONG_PREFERENCE * len(one), 1):
        others = f", the largest of {len(found)} digit preferences" if len(found) > 1 else ""
        yield sum(affected for affected, _ in found), max(found)[1] + others


def _off_lattice(one: DecodedSeries) -> Iterator[tuple[int, str]]:
    if one.unexplained >= max(FEWEST_OFF_LATTICE, MANY_OFF_LATTICE * len(one)):
        yield one.unexplained, f"{one.unexplained / len(one):.1%} of values fit no era's protocol"


def _when(one: DecodedSeries, era: Era) -> str:
    day = one.series.time[era.start].astype("datetime64[D]")
    return str(day) if one.series.dated else f"position {day.astype(int)}"
