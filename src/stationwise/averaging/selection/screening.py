"""Stations whose listed position, height or unit is plainly wrong.

The limits are wide, so that summits, islands and ice sheets pass. Lesser errors are left to the
weights and to the climate's own outlier test.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from stationwise.averaging.climate import PRIOR_LAPSE, zonal_climate
from stationwise.averaging.panel import Panel
from stationwise.averaging.selection.caveats import DAILY_RANGE, looks_like_anomalies
from stationwise.averaging.selection.positions import (
    FAR_KM,
    NEAR_KM,
    Neighbours,
    lone_stations,
    misplaced,
)
from stationwise.geo.geography import TROPICS, terrain_range
from stationwise.model.arrays import Floats, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.network import Network

NEIGHBOURS = 8
"""Enough that two or three faulty neighbours are outvoted."""
REVERSED_SEASONS = (8.0, 3.0)
"""Degrees by which winter must be warmer than summer: in the tropics, where a monsoon can cool the
summer, and outside them."""
REVERSED_AT_SEA = 1.5
"""The same for a station in the sea that the other sign of latitude would put on land."""
LEVEL_LIMITS = (12.0, 28.0)
"""The greatest believable difference, in degrees, from a close neighbour and from a distant one,
after allowing for height and latitude. Fahrenheit for Celsius adds 16 even at -20 C."""
EQUATOR = 27.0
"""The rough mean temperature there, at sea level."""
TOO_WARM = 30.0
"""Degrees above its latitude's rough climate, for a station with no neighbours to compare with."""
HEIGHT_MARGIN = 250.0
"""Metres outside the heights of the land table's cells around a station, besides their own range,
at which its height is in doubt. Those cells are means over 25 km, and miss single hills."""
HIGHEST_PEAK = 3000.0
"""Metres beyond that margin. Not even an island's volcano stands out so far."""
LEVEL_NOISE = (3.0, 6.0)
"""Degrees by which a sound station may differ from close and from distant neighbours. A doubtful
height that accounts for less cannot be refuted by the temperatures."""
FOOT = 0.3048
"""Metres."""
MOST_LONE = 2
"""A network with more lone stations than this is far-flung by design, and needs no note."""
MOST_NAMED = 20
"""Stations that get a note of their own. Any others are named in one list."""


def screen_stations(network: Network, panel: Panel, log: ReadLog) -> tuple[Network, list[str]]:
    """Leave out the panel's stations whose position or unit is wrong, and forget wrong heights."""
    names = panel.stations["station"].to_numpy()
    near, heights = Neighbours.of(panel.points, NEIGHBOURS), _Heights(panel.stations)
    temperatures = network.element != DAILY_RANGE
    faults = _wrong_positions(panel, near, heights)
    reversed_seasons, notes = _reversed_seasons(panel, heights) if temperatures else ({}, [])
    faults |= reversed_seasons
    wrong_height = heights.beyond_relief > HIGHEST_PEAK
    if temperatures and not looks_like_anomalies(panel):
        levels = _Levels(panel, near, heights, ~np.isin(near.station, list(faults)))
        for i, excess in levels.implausible():
            how = f"{abs(excess):.0f} C too {'warm' if excess > 0 else 'cold'}"
            faults.setdefault(i, f"is about {how} for its place: check its unit and its position")
        wrong_height |= (heights.beyond_relief > 0) & levels.refute_height()

    wrong = sorted(faults, key=names.__getitem__)
    told = [f"Station {names[i]} {faults[i]}." for i in wrong]
    if 2 * len(wrong) >= len(panel):
        raise StationwiseError(
            f"{len(wrong):,} of the {len(panel):,} stations cannot be right as listed, which is "
            f"too many to leave out. {' '.join(told[:3])}"
        )
    log.leave_out("stations with a wrong position or unit", len(wrong), *names[wrong])
    notes += [f"{sentence} It is left out." for sentence in told[:MOST_NAMED]]
    if rest := wrong[MOST_NAMED:]:
        notes.append(f"For like reasons, these stations are left out too: {_listed(names[rest])}.")
    lone = lone_stations(near)
    lone[wrong] = wrong_height[wrong] = False
    if 0 < lone.sum() <= MOST_LONE:
        notes += [
            f"Station {name} lies {km:,.0f} km from all the others. Its values do not show that "
            "this is wrong, so it is kept: check its position."
            for name, km in zip(names[lone], near.km[lone, 0], strict=True)
        ]
    if wrong_height.any():
        notes.append(
            "These stations' heights fit neither the terrain nor their temperatures, and are taken "
            "as unknown. Check their positions, and that the heights are in metres: "
            f"{_listed(names[wrong_height])}."
        )
    return _mended(network, names[wrong], names[wrong_height]), notes


def _wrong_positions(panel: Panel, near: Neighbours, heights: "_Heights") -> dict[int, str]:
    """What is wrong with each misplaced station."""
    names = panel.stations["station"].to_numpy()
    north, east = panel.stations[["latitude", "longitude"]].to_numpy(float).T
    adrift = lone_stations(near) & heights.at_sea
    adrift &= (heights.beyond_relief > 0) | (north == 0) & (east == 0)
    faults = dict.fromkeys(
        np.flatnonzero(adrift).tolist(),
        "is listed in the open sea, far from all others: check its position",
    )
    for i, j in misplaced(panel, near).items():
        faults[i] = (
            f"evidently stands near {names[j]}, far from its listed position: look for a lost sign "
            "or swapped coordinates"
        )
    return faults


def _reversed_seasons(panel: Panel, heights: "_Heights") -> tuple[dict[int, str], list[str]]:
    """The stations that are warmest in winter, or a note if that is the whole network's fault."""
    north, east = panel.stations[["latitude", "longitude"]].to_numpy(float).T
    other_sign_at_sea = np.isnan(terrain_range(-north, east)[0])
    limit = np.where(np.abs(north) < TROPICS, *REVERSED_SEASONS)
    limit[heights.at_sea & ~other_sign_at_sea] = REVERSED_AT_SEA
    reversed_seasons = np.flatnonzero(np.sign(north) * _northern_summer_excess(panel) < -limit)
    # A whole network has not lost its sign if that would move it from the land into the sea.
    mirror_at_sea = other_sign_at_sea & ~heights.at_sea
    if 2 * mirror_at_sea[reversed_seasons].sum() > len(panel):
        return {}, ["Most stations are warmest in their winter. Check the dates of the values."]
    reason = "has the seasons of the other hemisphere: check its latitude and its dates"
    return dict.fromkeys(reversed_seasons.tolist(), reason), []


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def _mended(network: Network, dropped: Iterable[str], without_height: Iterable[str]) -> Network:
    table = network.stations
    table = table.assign(elevation=table["elevation"].mask(table["station"].isin(without_height)))
    kept = ~table["station"].isin(dropped).to_numpy()
    if kept.all():
        return replace(network, stations=table)
    counts = np.diff(network.offsets)
    values = np.repeat(kept, counts)
    return replace(
        network,
        stations=table[kept].reset_index(drop=True),
        offsets=np.append(0, np.cumsum(counts[kept])),
        month=network.month[values],
        value=network.value[values],
    )


def _northern_summer_excess(panel: Panel) -> Floats:
    """How much warmer June to August is than December to February. NaN without either."""
    means = np.where(panel.counts > 0, panel.means, np.nan)
    return _median(means[:, 5:8]) - _median(means[:, [11, 0, 1]])


class _Heights:
    """The stations' listed heights beside the terrain around them, in metres."""

    def __init__(self, stations: pd.DataFrame) -> None:
        listed = stations["elevation"].to_numpy(float)
        terrain = terrain_range(stations["latitude"], stations["longitude"])
        self.at_sea, (low, high) = np.isnan(terrain[0]), np.nan_to_num(terrain)
        unknown, relief = np.isnan(listed), high - low
        self.ground = np.where(unknown, (low + high) / 2, np.clip(listed, low, high))
        """The nearest height that the terrain has."""
        self.listed = np.where(unknown, high + relief, listed)
        """A station of unknown height may stand on a summit."""
        self.beyond_relief = np.abs(listed - self.ground) - relief - HEIGHT_MARGIN
        in_metres = listed * FOOT
        self.may_be_feet = (
            (in_metres > 0.8 * low) & (in_metres < 1.2 * high) & (relief < HEIGHT_MARGIN)
        )
        """Only on plains, since a summit is often three times as high as the land around it."""


class _Levels:
    """How much warmer each station is than its neighbours, allowing for latitude and height."""

    def __init__(self, panel: Panel, near: Neighbours, heights: _Heights, sound: Mask) -> None:
        listed, ground = (
            PRIOR_LAPSE[0] * metres / 1000 for metres in (heights.listed, heights.ground)
        )
        observed = panel.counts > 0
        excess = (panel.means - EQUATOR - zonal_climate(panel.points[:, 2])) * observed
        self._against_latitude = excess.sum(axis=1) / observed.sum(axis=1) - ground
        usable = sound & (near.km < FAR_KM) & (self._against_latitude[near.station] <= TOO_WARM)
        common = observed[:, None] & observed[near.station] & usable[..., None]
        total = np.sum(excess[:, None] - excess[near.station], axis=2, where=common)
        difference = total / np.where(common.any(axis=2), common.sum(axis=2), np.nan)
        self._as_listed, self._on_ground = (
            difference - lapse[:, None] + lapse[near.station] for lapse in (listed, ground)
        )
        self._effect, self._km, self._may_be_feet = listed - ground, near.km, heights.may_be_feet

    def implausible(self) -> Iterable[tuple[int, float]]:
        """Stations that disagree with most neighbours at either height, and by how much."""
        limit = np.interp(self._km, [0, NEAR_KM], LEVEL_LIMITS)
        disagrees = np.minimum(np.abs(self._as_listed), np.abs(self._on_ground)) > limit
        wrong = 2 * disagrees.sum(axis=1) > np.isfinite(self._on_ground).sum(axis=1)
        wrong |= self._against_latitude > TOO_WARM
        excess = _median(self._on_ground)
        excess = np.where(np.isnan(excess), self._against_latitude, excess)
        return zip(np.flatnonzero(wrong).tolist(), excess[wrong].tolist(), strict=True)

    def refute_height(self) -> Mask:
        """Whether a station shows under a third of the cooling or warming that its height implies.

        Neighbours that share its valley, or stand on like summits, clear it. That would also clear
        a network whose heights are all in feet, so it does not hold for a height that fits as feet.
        """
        sign, effect = np.sign(self._effect), np.abs(self._effect)
        shown = sign * _median(self._on_ground)
        shown_beside_like = effect + sign * _median(self._as_listed)
        noise = np.interp(_median(self._km), [0, NEAR_KM], LEVEL_NOISE)
        clearly = (shown < effect / 3) & (shown_beside_like < effect / 3) & (effect > noise)
        return np.asarray(clearly | self._may_be_feet & ~(shown > effect / 3))


def _median(rows: Floats) -> Floats:
    """Of each row's numbers, and NaN for a row that has none."""
    return np.asarray(pd.DataFrame(rows).median(axis=1), np.float64)
