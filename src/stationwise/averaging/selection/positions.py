"""Stations whose weather shows that they do not stand where they are listed.

Two stations far apart cannot have nearly the same weather. When two do, the one to blame is the
one that its own surroundings do not support.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from stationwise._runtime import vector_kernel
from stationwise.averaging.panel import Panel
from stationwise.geo.geography import (
    EARTH_RADIUS_KM,
    TROPICS,
    chord_km,
    terrain_range,
    unit_vectors,
)
from stationwise.model.arrays import Floats, Integers, Mask, Singles

NEAR_KM = 1500.0
"""Within this distance, monthly weather is usually well correlated."""
FAR_KM = 2500.0
"""Beyond this, shared weather proves an error even if no simple slip explains it."""
CEILING_KM, CEILING_FLOOR = 2000.0, 0.3
"""The highest believable correlation falls as a Gaussian of this width, to this floor. No pair
that is tested in GHCN-Monthly clearly exceeds it."""
STANDARD_ERRORS = 4.0
"""The margin on a correlation: a large network tests tens of thousands of pairs."""
SAME_WEATHER = 0.4
"""A neighbour that correlates this well supports a station's position."""
MUCH_FARTHER = 3.0
"""The ratio of two distances that is not put down to uneven spacing."""
CLOSE_KM = 150.0
"""No station with a neighbour a few times this far away counts as isolated."""
MOST_ISOLATED, MOST_LANDMARKS = 100, 300
"""The most isolated stations are compared with this many long records, which bounds the cost."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each station's nearest other stations, as (stations, k) arrays with the nearest first."""

    station: Integers
    km: Floats

    @classmethod
    def of(cls, points: Floats, count: int) -> "Neighbours":
        """At most `count` for each point."""
        chord, near = KDTree(points).query(points, range(1, min(count + 1, len(points)) + 1))
        # Among stations at one spot, a station need not come first in its own list.
        others = np.argsort(near == np.arange(len(near))[:, None], axis=1, kind="stable")[:, :-1]
        near, chord = (np.take_along_axis(x, others, axis=1) for x in (near, chord))
        return cls(near, EARTH_RADIUS_KM * chord)


def lone_stations(near: Neighbours) -> Mask:
    """The stations that are far from all others, and twice as far as is usual in the network."""
    if len(near.km) < 3:
        return np.zeros(len(near.km), np.bool_)
    gap = near.km[:, 0]
    return np.asarray(gap > max(FAR_KM, 2 * np.median(gap)))


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Each suspect with a distant station that may be near its true place."""

    suspect: Integers
    other: Integers
    place: Floats
    """(2, pairs): the suspect's latitude and longitude once a slip is undone, or as listed."""
    listed_km: Floats
    place_km: Floats

    @classmethod
    def of(cls, panel: Panel, near: Neighbours) -> "_Pairs":
        north, east = panel.stations[["latitude", "longitude"]].to_numpy(float).T
        places = np.hstack([(north, -east), (-north, east), (-north, -east), (east, north)])
        tree = KDTree(panel.points, compact_nodes=False, balanced_tree=False)
        found = tree.query(unit_vectors(*places), distance_upper_bound=FAR_KM / EARTH_RADIUS_KM)[1]
        slips = np.flatnonzero((found < len(panel)) & (np.abs(places[0]) <= 90))

        # Any other error is found only if it isolates the station, which is when it does most harm.
        isolated = np.argsort(-near.km[:, 0], kind="stable")[:MOST_ISOLATED]
        longest = np.argsort(-panel.counts.sum(axis=1), kind="stable")[: 10 * MOST_LANDMARKS]
        landmarks = np.sort(longest)[:: 1 + len(longest) // (MOST_LANDMARKS + 1)]
        lone, landmark = (x.ravel() for x in np.meshgrid(isolated, landmarks))

        suspect, other = np.append(slips % len(panel), lone), np.append(found[slips], landmark)
        place = np.hstack([places[:, slips], (north[lone], east[lone])])
        km = (
            chord_km(x, panel.points[other]) for x in (panel.points[suspect], unit_vectors(*place))
        )
        pairs = cls(suspect, other, place, *km)
        return pairs.where(pairs.explained | (pairs.listed_km > FAR_KM))

    @property
    def explained(self) -> Mask:
        """Whether a lost sign or swapped coordinates would account for most of the distance."""
        return MUCH_FARTHER * self.place_km < self.listed_km

    def where(self, keep: Mask) -> "_Pairs":
        return _Pairs(*(array[..., keep] for array in vars(self).values()))


def misplaced(panel: Panel, near: Neighbours) -> dict[int, int]:
    """The stations that are plainly misplaced, each with a station near its true place."""
    if len(panel) < 2:
        return {}
    pairs = _Pairs.of(panel, near)
    fisher, error = _correlation(panel, pairs.suspect, pairs.other)
    least = np.tanh(fisher - STANDARD_ERRORS * error)
    ceiling = CEILING_FLOOR + (1 - CEILING_FLOOR) * np.exp(-((pairs.listed_km / CEILING_KM) ** 2))
    too_alike, blamed = least > ceiling, np.zeros(len(least), np.bool_)
    blamed[too_alike] = _suspect_is_to_blame(panel, near, pairs.where(too_alike))

    # Where the remaining stations are too alike as well, as when one series is copied to them all,
    # the weather says nothing about places.
    remaining = ~np.isin([pairs.suspect, pairs.other], pairs.suspect[blamed]).any(axis=0)
    remaining &= pairs.listed_km > FAR_KM
    blamed &= 2 * too_alike[remaining].sum() <= remaining.sum()

    # In a sparse network the weather is only weakly shared, and records may not overlap at all. A
    # lone station that one slip would move in among the rest needs less evidence from it.
    related, unrelated = fisher > 3 * error, fisher + 2 * error < SAME_WEATHER
    for pair in np.flatnonzero(pairs.explained & lone_stations(near)[pairs.suspect]):
        suspect, place = pairs.suspect[pair], pairs.place[:, pair]
        blamed[pair] |= _is_possible(panel, suspect, place) and (
            related[pair]
            or (not unrelated[pair] and _completes_network(panel, near, suspect, place))
        )
    best_last = np.flatnonzero(blamed)[np.argsort(least[blamed], kind="stable")]
    return {int(pairs.suspect[pair]): int(pairs.other[pair]) for pair in best_last}


def _suspect_is_to_blame(panel: Panel, near: Neighbours, pairs: _Pairs) -> Mask:
    """Of two distant stations with the same weather, whether the first is the one out of place."""
    i, j, gap = pairs.suspect, pairs.other, near.km[:, 0]
    isolated = gap[i] > MUCH_FARTHER * np.maximum(gap[j], CLOSE_KM)
    unsupported = ~_supported(panel, near, i) & _supported(panel, near, j)
    listed = panel.stations[["latitude", "longitude"]].to_numpy(float)[i].T
    at_sea = np.isnan(terrain_range(*listed)[0]) & np.isfinite(terrain_range(*pairs.place)[0])
    # Several stations that lost their signs together support each other.
    group = _groups(near)
    size = np.bincount(group)[group]
    outnumbered = (group[i] != group[j]) & (size[i] <= size[j])
    outnumbered &= (size[j] > 1) | (gap[i] >= gap[j])
    return np.asarray(isolated | unsupported | pairs.explained & (at_sea | outnumbered))


def _supported(panel: Panel, near: Neighbours, stations: Integers) -> Mask:
    """Whether any near neighbour has each station's weather."""
    others = near.station[stations]
    own = np.repeat(stations, others.shape[1])
    fisher, error = _correlation(panel, own, others.ravel())
    correlation = np.tanh(fisher - error).reshape(others.shape)
    return np.asarray(((correlation > SAME_WEATHER) & (near.km[stations] < NEAR_KM)).any(axis=1))


def _groups(near: Neighbours) -> Integers:
    """A number for each group of stations that near neighbours link together."""
    own, rank = np.nonzero(near.km < NEAR_KM)
    links = coo_array((np.ones(len(own)), (own, near.station[own, rank])), (len(near.km),) * 2)
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _is_possible(panel: Panel, station: int, place: Floats) -> bool:
    """Whether `place` is on land and has the station's seasons. Reversed ones are found apart."""
    latitude = panel.stations["latitude"].iloc[station]
    same_seasons = latitude * place[0] > 0 or min(abs(latitude), abs(place[0])) < TROPICS
    return bool(same_seasons and np.isfinite(terrain_range(*place)[0]))


def _completes_network(panel: Panel, near: Neighbours, station: int, place: Floats) -> bool:
    """Whether all the other stations form one compact network, and `place` lies within it."""
    others = np.arange(len(panel)) != station
    km = chord_km(panel.points[others], unit_vectors(*place))
    spacing = max(near.km[others, 0].max(), MUCH_FARTHER * CLOSE_KM)
    return bool(km.min() < spacing and km.max() < near.km[station, 0] / 2)


def _correlation(panel: Panel, first: Integers, second: Integers) -> tuple[Floats, Floats]:
    """Fisher's z of the correlation of each pair's weather, and its standard error.

    Month-to-month changes of the anomalies are used, since distant stations do share trends and
    El Nino. Those changes overlap, so each counts as half a value.
    """
    sums = np.zeros((len(first), 4))
    _change_sums(panel.values, panel.present, panel.overlap(first, second), sums)
    count, product, squares, other_squares = sums.T
    correlation = product / np.sqrt(np.maximum(squares * other_squares, 1e-12))
    # Fitting the calendar months' means has used up a year of changes.
    error = 1 / np.sqrt(np.maximum((count - 11) / 2 - 3, 1e-6))
    return np.arctanh(np.clip(correlation, -0.999, 0.999)), error


@vector_kernel
def _change_sums(values: Singles, present: Mask, overlap: Integers, sums: Floats) -> None:
    for m in range(1, 12):
        now, before, has, had = values[m], values[m - 1], present[m], present[m - 1]
        for pair, (a, b, years) in enumerate(overlap):
            count = product = squares = other_squares = np.float32(0)
            for k in range(np.uint64(years)):
                p, q = np.uint64(a) + np.uint64(k), np.uint64(b) + np.uint64(k)
                both = np.float32(has[p] & had[p] & has[q] & had[q])
                x, y = both * (now[p] - before[p]), both * (now[q] - before[q])
                count, product = count + both, product + x * y
                squares, other_squares = squares + x * x, other_squares + y * y
            for place, total in enumerate((count, product, squares, other_squares)):
                sums[pair, place] += total
