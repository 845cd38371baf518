"""Stations worth a look, and why (Rhines et al. 2015, section 4.4)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from stationwise.precision.posterior import share_moved
from stationwise.precision.result import DecodedSeries, Era

# Just under the 6.6% of readings that the paper's heavily biased observers move (section 3).
STRONG_PREFERENCE = 0.05
# A few typing errors are normal; a value in a hundred suggests a second source.
MANY_OFF_LATTICE, FEWEST_OFF_LATTICE = 0.01, 10
# Where one source fills another's gaps the flag changes often, so the commonest flag among this
# many values is compared on either side of a change.
FLAGS_COMPARED = 30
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
    """The findings, with the stations ranked by how many values theirs concern."""
    table = pd.DataFrame(found, columns=Finding._fields).astype({"affected": np.int64})
    table["total"] = table.groupby("station")["affected"].transform("sum")
    table = table.sort_values(
        ["total", "station", "affected", "element"], ascending=[False, True, False, True]
    )
    table.insert(0, "rank", pd.factorize(table["station"])[0] + 1)
    return table.drop(columns="total").reset_index(drop=True)


def _unexplained_changes(one: DecodedSeries) -> Iterator[tuple[int, str]]:
    changes = set(one.changes)
    silent = [
        (before, after)
        for before, after in pairwise(one.eras)
        if after in changes and not _source_changes(one, before, after)
    ]
    if silent:
        shorter = {min(pair, key=lambda era: era.size) for pair in silent}
        told = [
            f"{one.protocols[before.protocol]} to {one.protocols[after.protocol]} "
            f"at {_when(one, after)}"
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
    eras = [era for era in one.eras if one.protocols[era.protocol].name == "1F-trunc"]
    if eras:
        lookup = one.lookup
        faulty = (lookup.protocol == eras[0].protocol) & ~lookup.off_lattice & (lookup.reading < 32)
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
    if found:
        others = f", the largest of {len(found)} digit preferences" if len(found) > 1 else ""
        yield sum(affected for affected, _ in found), max(found)[1] + others


def _off_lattice(one: DecodedSeries) -> Iterator[tuple[int, str]]:
    if one.unexplained >= max(FEWEST_OFF_LATTICE, MANY_OFF_LATTICE * len(one)):
        yield one.unexplained, f"{one.unexplained / len(one):.1%} of values fit no era's protocol"


def _when(one: DecodedSeries, era: Era) -> str:
    day = one.series.time[era.start].astype("datetime64[D]")
    return str(day) if one.series.dated else f"position {day.astype(int)}"
