"""What a run covers: its stations, years and baseline, and what it must leave out."""

import os
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from stationwise._runtime import kernel
from stationwise.averaging.breaks.cuts import Timeline, station_months
from stationwise.averaging.panel import Panel, Segments, build_panel, values_between
from stationwise.averaging.selection import caveats
from stationwise.averaging.selection.duplicates import Duplicates, at_one_place, find_duplicates
from stationwise.averaging.selection.screening import screen_stations
from stationwise.averaging.settings import DEFAULT_BASELINE, DEFAULT_START, Settings
from stationwise.averaging.solver.mesh import most_nodes
from stationwise.geo.geography import unit_vectors
from stationwise.geo.region import Region, default_region
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.months import month_number, year_and_month
from stationwise.model.network import Network

INFORMATIVE_KM = 1200.0
"""Stations this far outside a region are used: the weather still correlates by about 0.4."""
FARTHEST_KM = 2500.0
"""Beyond this the correlation is under about 0.15, so a station says nothing of a region."""
MOST_YEARS = 1000
"""No instrumental record is this long, so such a span means that a date is wrong."""
STUCK_MONTHS = 24
"""No real climate repeats one monthly mean through two whole seasonal cycles."""
ALWAYS_SCREENED = 2000
"""Up to this size a network is checked whole, at little cost. A larger one only near the region."""
BYTES_PER_VALUE = 60
"""Roughly what a run holds at its peak for each station-month."""
BYTES_PER_NODE_MONTH = 100
"""The same for each mesh node and month."""


@dataclass(frozen=True, eq=False)
class Scope:
    """What a run solves for, with an account of the rest."""

    network: Network
    region: Region
    panel: Panel
    duplicates: Duplicates
    listed_breaks: pd.Series
    """The cause of each break that the user listed, by station-month."""
    baseline: tuple[int, int]
    baseline_weights: Floats
    """(12, years): weights that average each calendar month over the baseline."""
    notes: list[str]
    log: ReadLog


def choose_scope(network: Network, settings: Settings, listed: pd.DataFrame | None) -> Scope:
    """Choose the region, the values and the baseline. `listed` has station, year and month."""
    if listed is None:
        listed = pd.DataFrame(columns=["station", "year", "month"])
    if settings.method == "paper" and len(listed):
        raise StationwiseError(
            "`--method paper` has no breaks. Leave out `--breaks`, or use `--method robust`."
        )
    listed, log = listed.assign(cause="user"), deepcopy(network.log)
    known = network.stations["station"]
    network, faults = _screened(network, settings, log)
    region = settings.region or _default_region(network, settings)
    panel, notes = _choose_panel(network, region, listed, settings, log)
    baseline, weights, baseline_notes = _choose_baseline(panel, settings.baseline)
    notes += baseline_notes + faults + caveats.anomalies_as_input(panel, network.element)
    notes += caveats.unknown_stations(listed, known)
    duplicates, cuts = find_duplicates(panel), Timeline(panel).locate(listed)
    region = region.with_spot_heights(panel.points, panel.stations["elevation"].to_numpy(float))
    panel = at_one_place(panel, duplicates)
    return Scope(network, region, panel, duplicates, cuts, baseline, weights, notes, log)


def _screened(network: Network, settings: Settings, log: ReadLog) -> tuple[Network, list[str]]:
    """This comes before the default region, which a misplaced station would stretch."""
    years, chosen = _years(network, settings), np.arange(len(network))
    if settings.region and len(network) > ALWAYS_SCREENED:
        chosen = _stations_around(network, settings.region)
    panel = build_panel(network, chosen, *years)
    return screen_stations(network, panel, log) if len(panel) else (network, [])


def _default_region(network: Network, settings: Settings) -> Region:
    low, high = values_between(network, np.arange(len(network)), *_years(network, settings))
    return default_region(network.stations["latitude"], network.stations["longitude"], high > low)


def _choose_panel(
    network: Network, region: Region, listed: pd.DataFrame, settings: Settings, log: ReadLog
) -> tuple[Panel, list[str]]:
    """Lay out the values in and around the region that can be brought to one level."""
    first, last = _years(network, settings)
    chosen = _stations_around(network, region)
    _check_memory(network, chosen, region, first, last)
    network = _without_stuck_values(network, log)
    panel = build_panel(network, chosen, first, last)
    if not len(panel):
        raise StationwiseError(f"No station in or near {region.name} has values in {first}-{last}.")
    nearby = int(np.diff(network.offsets)[chosen].sum())
    log.leave_out(f"stations far from {region.name}", len(network) - len(chosen))
    log.leave_out(f"values outside the years {first}-{last}", nearby - panel.counts.sum())

    cuts = station_months(Timeline(panel).locate(listed)) if len(listed) else np.zeros(0, np.int64)
    at_stations = int(listed["station"].isin(network.stations["station"]).sum())
    log.leave_out("listed breaks without values on both sides", at_stations - len(cuts))
    segments = Segments.of(panel.rows, cuts)
    linked = _linked_months(panel, segments, settings.baseline or DEFAULT_BASELINE)
    if not linked.any():
        raise StationwiseError(
            "No station has the same calendar month in two years, so there are no anomalies to "
            "average. Give more years of data, or widen `--start` and `--end`."
        )
    if not (unlinked := ~linked & (panel.reporting > 0)).any():
        return panel, []
    months = month_number(panel.first_year) + np.flatnonzero(unlinked.T)
    names = ["{:04d}-{:02d}".format(*year_and_month(month)) for month in months]
    reason = "values in months that no record links to the rest"
    log.leave_out(reason, panel.reporting[unlinked].sum(), *names[:3])
    note = (
        f"{len(months):,} months from {names[0]} to {names[-1]} are left "
        "out: no unbroken record links them to the rest, so their level is unknown."
    )
    network = _without(network, np.flatnonzero(np.isin(network.month, months)))
    return build_panel(network, chosen, first, last), [note]


def _choose_baseline(
    panel: Panel, wanted: tuple[int, int] | None
) -> tuple[tuple[int, int], Floats, list[str]]:
    """The baseline's years, the (12, years) weights that average over it, and any caveat."""
    solved, years = panel.reporting > 0, panel.first_year + np.arange(panel.years)
    first, last = wanted or DEFAULT_BASELINE
    span = int(years[0]), int(years[-1])
    within = solved & (years >= first) & (years <= last)
    fewest, notes = within.sum(axis=1)[solved.any(axis=1)].min(), []
    series = f"the series runs from {span[0]} to {span[1]}"
    if wanted and not fewest:
        raise StationwiseError(
            f"`--baseline {first}-{last}` has no values in some calendar month: {series}. "
            "Choose years within it, or widen `--start` and `--end`."
        )
    if not wanted and 2 * fewest < last - first + 1:
        notes.append(
            f"The series {'covers too little of' if fewest else 'misses'} the default baseline "
            f"{first}-{last}, so anomalies are relative to its own span, {span[0]}-{span[1]}."
        )
        (first, last), within = span, solved
    elif first < span[0] or last > span[1]:
        asked, first, last = f"{first}-{last}", max(first, span[0]), min(last, span[1])
        notes.append(f"The baseline is {first}-{last} and not {asked}, since {series}.")
    elif fewest < last - first + 1:
        notes.append(f"Some months have only {fewest} of the years of the baseline {first}-{last}.")
    return (first, last), within / np.maximum(within.sum(axis=1, keepdims=True), 1), notes


def _without(network: Network, dropped: Integers) -> Network:
    """The network less some values. Stations that are left with nothing keep their place."""
    return replace(
        network,
        offsets=network.offsets - np.searchsorted(dropped, network.offsets),
        month=np.delete(network.month, dropped),
        value=np.delete(network.value, dropped),
    )


def _without_stuck_values(network: Network, log: ReadLog) -> Network:
    """A record that stands still would pass for a very quiet station, and get a great weight."""
    repeats = np.flatnonzero(network.value[1:] == network.value[:-1])
    repeats = repeats[~np.isin(repeats + 1, network.offsets)]
    run = np.cumsum(np.diff(repeats, prepend=-2) > 1)
    repeats = repeats[np.bincount(run)[run] >= STUCK_MONTHS - 1]
    stuck = np.union1d(repeats, repeats + 1)
    # Where most values stand still, that is the nature of the data and no station's fault.
    if not 0 < len(stuck) < len(network.value) / 2:
        return network
    owners = np.unique(np.searchsorted(network.offsets, stuck, side="right") - 1)
    reason = f"values that stay the same for {STUCK_MONTHS} months or more"
    log.leave_out(reason, len(stuck), *network.stations["station"].iloc[owners])
    return _without(network, stuck)


def _years(network: Network, settings: Settings) -> tuple[int, int]:
    if not len(network):
        raise StationwiseError("There are no stations to average.")
    earliest = int(network.month[network.offsets[:-1]].min()) // 12
    latest = int(network.month[network.offsets[1:] - 1].max()) // 12
    last = latest if settings.end is None else min(settings.end, latest)
    start = (
        (DEFAULT_START if last > DEFAULT_START else 0) if settings.start is None else settings.start
    )
    first = max(start, earliest)
    if first > last:
        raise StationwiseError(
            f"`--start` and `--end` leave no years: the data run from {earliest} to {latest}."
        )
    if last - first >= MOST_YEARS:
        raise StationwiseError(
            f"The data run from {first} to {last}, and the limit is {MOST_YEARS} years. "
            "Check their dates, or narrow them with `--start` and `--end`."
        )
    return first, last


def _stations_around(network: Network, region: Region) -> Integers:
    """Positions in the network, in an order that does not depend on the network's own."""
    table = network.stations.reset_index(drop=True)
    distance = region.distance_km(unit_vectors(table["latitude"], table["longitude"]))
    if distance.min() > FARTHEST_KM:
        raise StationwiseError(
            f"The nearest station is {distance.min():,.0f} km from {region.name}, too far to tell "
            "anything about it. Check `--region` and the stations' coordinates."
        )
    near = table[distance <= distance.min() + INFORMATIVE_KM]
    return np.asarray(near.sort_values(["latitude", "station"]).index, np.int64)


def _check_memory(
    network: Network, chosen: Integers, region: Region, first: int, last: int
) -> None:
    ends = network.month[[network.offsets[chosen], network.offsets[chosen + 1] - 1]] // 12
    station_years = np.sum(np.diff(np.clip(ends, first, last), axis=0) + 1)
    node_years = min(most_nodes(region), len(chosen) + len(region.area)) * (last - first + 1)
    needed = 12 * (BYTES_PER_VALUE * station_years + BYTES_PER_NODE_MONTH * node_years)
    if needed > (installed := _installed_memory()):
        raise StationwiseError(
            f"{len(chosen):,} stations over {first}-{last} need about {needed / 1e9:.1f} GB of "
            f"memory, and this computer has {installed / 1e9:.1f} GB. "
            "Narrow the run with `--region`, `--start` or `--end`."
        )


def _installed_memory() -> float:
    if not hasattr(os, "sysconf"):
        return np.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def _linked_months(panel: Panel, segments: Segments, baseline: tuple[int, int]) -> Mask:
    """(12, years): for each calendar month, the largest group of years that segments link."""
    years = panel.first_year + np.arange(panel.years)
    in_baseline = (years >= baseline[0]) & (years <= baseline[1])
    linked = np.zeros((12, panel.years), np.bool_)
    for month, reporting in enumerate(panel.reporting):
        links = np.zeros((panel.years, panel.years), np.bool_)
        _link_years(panel.present[month], segments.rows(month), panel.row_year, links)
        group = connected_components(links, directed=False)[1]
        holds_baseline = np.bincount(group, in_baseline * (reporting > 0)) > in_baseline.sum() / 2
        worth = (np.bincount(group) > 1) * (np.bincount(group, reporting) + 1e12 * holds_baseline)
        linked[month] = (group == worth.argmax()) & (worth.max() > 0)
    return linked


@kernel
def _link_years(present: Mask, rows: Integers, row_year: Integers, links: Mask) -> None:
    for segment in range(len(rows) - 1):
        previous = -1
        for row in range(rows[segment], rows[segment + 1]):
            if present[row]:
                if previous >= 0:
                    links[previous, row_year[row]] = True
                previous = row_year[row]
