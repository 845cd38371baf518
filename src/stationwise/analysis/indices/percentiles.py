"""Percentiles of each calendar day, and the bootstrap within the base period (Zhang et al. 2005).

A base year helps to set the percentiles that it is compared with, so it would seem to have too few
extremes. It is therefore left out, and each other base year takes its place in turn.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stationwise._runtime import inlined, kernel
from stationwise.analysis.indices.days import DAYS_PER_YEAR, Days
from stationwise.model.arrays import Floats, Integers, Mask

WINDOW = 5
"""A day's percentile comes from the five days centred on it, in every base year."""
LEAST_SHARE = 0.1
"""A percentile needs this share of its days in the base period, as in climdex.pcic."""
# A place that misses a whole rank by less than this does so through floating point alone.
_NOISE = 1e-9


@dataclass(frozen=True, eq=False)
class Windows:
    """The values from which each calendar day's percentiles come."""

    days: Days
    base_years: Integers
    by_year: Floats
    """By row, calendar day, base year and rank within the window, with missing days last."""
    ordered: Floats
    """By row and calendar day: the same values sorted, with the missing ones last."""
    sizes: Integers
    """How many values each calendar day has."""

    @classmethod
    def of(cls, days: Days, baseline: tuple[int, int]) -> Self:
        """Gather the windows of the base period."""
        on, years = days.calendar, np.arange(baseline[0], baseline[1] + 1)
        offsets = np.arange(WINDOW) - WINDOW // 2
        # As in climdex.pcic, a window at New Year wraps round to the other end of its own year.
        window = (np.arange(DAYS_PER_YEAR)[:, None] + offsets) % DAYS_PER_YEAR
        # Only the base years that the record reaches need be gathered and sorted.
        held = slice(*years.searchsorted([on.first, on.last + 1]))
        gathered = days.values.take(on.days_of(years[held, None], window[:, None]), axis=1)
        _sort_windows(gathered.reshape(-1, WINDOW))
        rows, _, count, _ = gathered.shape
        ordered = np.sort(gathered.reshape(rows, DAYS_PER_YEAR, count * WINDOW), axis=-1)
        by_year = np.full((rows, DAYS_PER_YEAR, len(years), WINDOW), np.inf)
        by_year[:, :, held] = gathered
        return cls(days, years, by_year, ordered, np.isfinite(ordered[0]).sum(axis=1))

    def thresholds(self, level: float) -> Floats:
        """Each day's percentile, from the whole base period."""
        by_calendar_day = _percentiles(self.ordered, self.sizes, level, self._least)
        return by_calendar_day.take(self.days.calendar.day_of_year, axis=1)

    def beyond(self, level: float) -> Mask:
        """Marks the days above a high percentile, or below a low one."""
        values, thresholds = self.days.values, self.thresholds(level)
        return values > thresholds if level > 0.5 else values < thresholds

    def bootstrapped(self, level: float) -> Floats:
        """Like `beyond`, but in the base period the share of the bootstrap's percentiles.

        A missing day is NaN, except in the base period, where climdex.pcic counts it as ordinary.
        """
        on, values, shares = self.days.calendar, self.days.values, self.beyond(level).astype(float)
        year = np.arange(on.first, on.last + 1).repeat(np.diff(on.year_edges)) - self.base_years[0]
        in_base = (year >= 0) & (year < len(self.base_years))
        shares[:, ~self.days.present & ~in_base] = np.nan
        if len(self.base_years) > 1:
            days = np.flatnonzero(in_base & self.days.present & self.known)
            # By calendar day, so that each window's values are fetched from memory once.
            days = days[np.argsort(on.day_of_year[days], kind="stable")]
            windows = self.by_year, self.ordered, self.sizes
            _bootstrap(values, shares, days, on.day_of_year, year, *windows, level)
        return shares

    @property
    def known(self) -> Mask:
        """Marks the days whose percentiles have values enough."""
        return np.asarray((self.sizes >= self._least)[self.days.calendar.day_of_year])

    @property
    def _least(self) -> float:
        return LEAST_SHARE * WINDOW * len(self.base_years)


def percentile(values: Floats, level: float) -> float:
    """The percentile of some values; NaN if there are none."""
    return float(
        _percentiles(np.sort(values)[None, None], np.array([len(values)]), level, 1.0)[0, 0]
    )


@inlined
def _position(size: int, level: float) -> tuple[int, int, float]:
    """The two ranks between which a percentile lies, and the weight of the upper one.

    This is definition 8 of Hyndman and Fan (1996), which is nearly unbiased in the median.
    """
    place = 1 / 3 + level * (size + 1 - 1 / 3 - 1 / 3) - 1
    rank = int(np.floor(place + _NOISE))
    weight = place - rank if place - rank > _NOISE else 0.0
    return min(max(rank, 0), size - 1), min(max(rank + 1, 0), size - 1), weight


@inlined
def _between(lower: float, upper: float, weight: float) -> float:
    # In this form, as in climdex.pcic, so that a value that ties with its percentile fares alike.
    return (1 - weight) * lower + weight * upper


@kernel
def _sort_windows(windows: Floats) -> None:
    """Sort each row, with a missing day as infinity. NumPy is slow on so many rows of five."""
    for window in windows:
        for i in range(WINDOW):
            window[i] = np.inf if np.isnan(window[i]) else window[i]
        for end in range(WINDOW - 1, 0, -1):
            for i in range(end):
                window[i], window[i + 1] = (
                    min(window[i], window[i + 1]),
                    max(window[i], window[i + 1]),
                )


@kernel
def _percentiles(ordered: Floats, sizes: Integers, level: float, least: float) -> Floats:
    found = np.full(ordered.shape[:2], np.nan)
    for day in range(len(sizes)):
        if sizes[day] >= least:
            low, high, weight = _position(sizes[day], level)
            for row in range(len(ordered)):
                found[row, day] = _between(ordered[row, day, low], ordered[row, day, high], weight)
    return found


@kernel
def _bootstrap(
    values: Floats,
    shares: Floats,
    days: Integers,
    day_of_year: Integers,
    base_year: Integers,
    by_year: Floats,
    ordered: Floats,
    sizes: Integers,
    level: float,
) -> None:
    """Replace the `shares` of the base period's `days` by their means over the bootstrap."""
    years, others = by_year.shape[2], np.empty(ordered.shape[2])
    present = (by_year[0] < np.inf).sum(axis=2)
    for row in range(len(values)):
        for day in days:
            value, window, year = values[row, day], day_of_year[day], base_year[day]
            size = sizes[window]
            # Exchanging a year moves a percentile by at most a window's values, so most days are
            # beyond all of its versions or beyond none.
            low, high, _ = _position(size, level)
            least, most = max(low - WINDOW, 0), min(high + WINDOW, size - 1)
            if not ordered[row, window, least] <= value <= ordered[row, window, most]:
                continue
            own = by_year[row, window, year]
            kept = _without(ordered[row, window], size, own, others)
            below = reach = 0
            for i in range(kept):
                below, reach = below + (others[i] < value), reach + (others[i] <= value)
            passed = tried = 0
            for other in range(years):
                added = present[window, other]
                if other == year or not kept + added:
                    continue
                low, high, weight = _position(kept + added, level)
                under, upto = below, reach
                for i in range(WINDOW):
                    under += by_year[row, window, other, i] < value
                    upto += by_year[row, window, other, i] <= value
                # The day's rank nearly always tells its side without the percentile itself.
                above, beneath = under > high, upto <= low
                if not (above or beneath):
                    doubled = by_year[row, window, other]
                    lower = _ranked(others, kept, doubled, added, low)
                    threshold = _between(lower, _ranked(others, kept, doubled, added, high), weight)
                    above, beneath = value > threshold, value < threshold
                passed, tried = passed + (above if level > 0.5 else beneath), tried + 1
            shares[row, day] = passed / max(tried, 1)


@inlined
def _without(everyone: Floats, size: int, removed: Floats, rest: Floats) -> int:
    """Copy sorted values into `rest`, less some sorted ones among them. Returns how many remain."""
    gone = 0
    for i in range(size):
        rest[i - gone] = everyone[i]
        gone += gone < WINDOW and everyone[i] == removed[gone]
    return size - gone


@inlined
def _ranked(many: Floats, size: int, few: Floats, added: int, rank: int) -> float:
    """The value of a given rank among two sorted lists, without merging them."""
    best = many[rank] if rank < size else np.inf
    for taken in range(max(1, rank + 1 - size), min(added, rank + 1) + 1):
        other = many[rank - taken] if taken <= rank else -np.inf
        best = min(best, max(few[taken - 1], other))
    return float(best)
