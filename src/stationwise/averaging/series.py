"""A monthly series with its errors, and all that can be asked of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise.averaging.ranks import (
    Rank,
    chances_of_first,
    places_of,
    possible_series,
    range_of_place,
)
from stationwise.averaging.seasons import STANDARD_SEASONS, Season
from stationwise.averaging.uncertainty.ensemble import (
    NO_WIDTHS,
    STANDARD_ERRORS_IN_95,
    ErrorEnsemble,
    Estimate,
    Warming,
    half_widths,
)
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.month_names import Months
from stationwise.model.months import month_number

PREINDUSTRIAL = (1850, 1900)
"""The IPCC's stand-in for the climate before industry."""
FEWEST_PREINDUSTRIAL_YEARS = 20
"""Enough for a series that starts in 1881, as Germany's official one does."""
RECENT_YEARS = 10
"""The IPCC states warming as the mean of the latest decade."""
STANDARD_PERIODS = ((1961, 1990), (1991, 2020))
"""WMO's reference period for climate change, and that of its current normals."""
FEWEST_NORMAL_YEARS = 24
"""WMO's guidelines ask for four fifths of a normal's years."""
SERIES_COLUMNS = ("year", "anomaly", "uncertainty", "temperature", "rank", "chance_warmest")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MonthlySeries:
    """The temperature of one region or place. Degrees are Celsius."""

    baseline: tuple[int, int]
    monthly: pd.DataFrame
    """year, month, anomaly, uncertainty (half the 95% interval), temperature, coverage, stations,
    statistical and spatial (the uncertainty's two parts), weather_variance (F(t) per area).
    There is a row for each month that has an anomaly."""
    unadjusted: Floats
    """The anomaly without breaks, of each complete year."""
    errors: ErrorEnsemble | None

    @cached_property
    def annual(self) -> pd.DataFrame:
        """The complete years.

        The columns are year, anomaly, uncertainty, temperature, statistical, spatial, unadjusted
        (the anomaly without breaks), rank (1 for the warmest) and chance_warmest.
        """
        columns = self._by_year(Season())
        ranks = {name: columns.pop(name) for name in ("rank", "chance_warmest")}
        return pd.DataFrame({**columns, "unadjusted": self.unadjusted, **ranks})

    @cached_property
    def seasons(self) -> pd.DataFrame:
        """The complete seasons DJF, MAM, JJA and SON. December counts to the next year's DJF.

        The columns are year, season, anomaly, uncertainty, temperature, rank and chance_warmest.
        """
        each = [self._by_year(Season.of(name)) for name in STANDARD_SEASONS]
        table = pd.DataFrame({x: np.concatenate([one[x] for one in each]) for x in SERIES_COLUMNS})
        table.insert(1, "season", np.repeat(STANDARD_SEASONS, [len(one["year"]) for one in each]))
        return table.sort_values("year", kind="stable", ignore_index=True)

    @cached_property
    def normals(self) -> pd.DataFrame:
        """The mean temperature of each calendar month.

        The column normal is that of the baseline. Beside it stand normal_1961_1990 and
        normal_1991_2020, which are NaN where the series has fewer than 24 of those years.
        """
        years, month = np.divmod(self._numbers, 12)
        months, temperature = np.unique(month), self.monthly["temperature"].to_numpy()

        def normal(first: int, last: int, fewest: int) -> Floats:
            within = (years >= first) & (years <= last)
            total, count = (np.bincount(month, x * within)[months] for x in (temperature, 1))
            return np.asarray(total / np.where(count >= fewest, count, np.nan))

        standard = {
            f"normal_{first}_{last}": normal(first, last, FEWEST_NORMAL_YEARS)
            for first, last in STANDARD_PERIODS
        }
        return pd.DataFrame({"month": months + 1, "normal": normal(*self.baseline, 1), **standard})

    def series(self, months: Months = None) -> pd.DataFrame:
        """The mean of some months, year by year.

        Parameters
        ----------
        months : int, str or sequence, optional
            Such as 7, [12, 1, 2], "JJAS", "July" or "Nov-Mar". By default the calendar year.
            A season that crosses the new year counts to the year in which it ends.

        Returns
        -------
        pandas.DataFrame
            year, anomaly, uncertainty, temperature, rank (1 for the warmest) and chance_warmest,
            for each year that has all of those months.
        """
        return pd.DataFrame(self._by_year(Season.of(months)), columns=list(SERIES_COLUMNS))

    def rank(self, year: int | None = None, months: Months = None) -> Rank:
        """Where a year, a season or a month stands among all years, and how sure that is.

        Parameters
        ----------
        year : int, optional
            By default the last year that has all the months. An unfinished last year is ranked so
            far, against the same months of the other years.
        months : int, str or sequence, optional
            The months to compare, as in `series`. By default the calendar year.

        Returns
        -------
        Rank
            The place, where 1 is the warmest, its 95% range, and the chance of first place.
        """
        season, last = Season.of(months), self._numbers[-1] // 12
        if months is None and year == last:
            season = Season.of(self._numbers[self._numbers // 12 == last] % 12 + 1)
        years, rows = self._seasons_in(season, *(self._span if year is None else (year, year)))
        all_years, all_rows = season.complete(self._numbers)
        at, anomaly = int(all_years.searchsorted(years[-1])), self._anomaly[all_rows].mean(axis=1)
        best = worst = place = int(places_of(anomaly)[at])
        chance = np.nan
        if self.errors is not None:
            draws = possible_series(all_years, anomaly, self.errors.of_means(all_rows))
            (best, worst), chance = range_of_place(draws, at), float(chances_of_first(draws)[at])
        return Rank(
            year=int(years[-1]),
            months=season.months,
            rank=place,
            of=len(all_years),
            best=min(best, place),
            worst=max(worst, place),
            chance_warmest=chance,
            anomaly=self._estimate(self._shares(rows[-1])),
        )

    def mean(self, first: int, last: int | None = None, months: Months = None) -> Estimate:
        """The mean anomaly of a period, over the months that the series has.

        Parameters
        ----------
        first, last : int
            The period's first and last year, or one year alone. The period 1850-1900 may be
            covered only in part, as `warming` describes.
        months : int, str or sequence, optional
            Take only these months, as in `series`, in the years that have all of them.

        Returns
        -------
        Estimate
            Degrees Celsius from the baseline, with the 95% interval.
        """
        return self._estimate(*self._period(first, first if last is None else last, months))

    def difference(
        self, period: tuple[int, int], reference: tuple[int, int], months: Months = None
    ) -> Estimate:
        """How much warmer one period was than another.

        Parameters
        ----------
        period, reference : tuple of int
            The first and last year of each, such as (2000, 2009). The period 1850-1900 may be
            covered only in part, as `warming` describes.
        months : int, str or sequence, optional
            Take only these months, as in `series`, in the years that have all of them.

        Returns
        -------
        Estimate
            The mean of `period` less that of `reference`, in degrees Celsius. Its 95% interval
            allows for the errors that the two periods share.
        """
        later, earlier = (self._period(*_pair(years), months) for years in (period, reference))
        return self._estimate(later[0] - earlier[0], abs(later[1] - earlier[1]))

    def warming(self, period: tuple[int, int] | None = None, months: Months = None) -> Warming:
        """How much warmer a period was than 1850-1900.

        A series that starts late needs 20 of those years. Their mean then stands in for the whole
        period's, and the interval widens by as much as the missing years could move it.

        Parameters
        ----------
        period : tuple of int, optional
            The first and last year. By default the last ten. Only complete years count.
        months : int, str or sequence, optional
            Take only these months, as in `series`.

        Returns
        -------
        Warming
            Degrees Celsius with the 95% interval, and the years of both periods.
        """
        season = Season.of(months)
        early = self._preindustrial(season)[0]
        last = int(season.complete(self._numbers)[0][-1])
        late = self._seasons_in(season, *_pair(period or (last - RECENT_YEARS + 1, last)))[0]
        period, reference = ((int(years[0]), int(years[-1])) for years in (late, early))
        found = self.difference(period, PREINDUSTRIAL, season.months)
        return Warming(**vars(found), period=period, reference=reference)

    def trend(self, first: int, last: int, months: Months = None) -> Estimate:
        """The least-squares trend of a period's monthly anomalies, or of a season's means.

        Parameters
        ----------
        first, last : int
            The period's first and last year.
        months : int, str or sequence, optional
            Take the mean of these months, as in `series`, in the years that have all of them.

        Returns
        -------
        Estimate
            Degrees Celsius per decade. The 95% interval says how well the region's own trend is
            measured. It does not say whether that trend stands out from natural variability.
        """
        if months is None:
            within, times = self._months_of(first, last), self._numbers
        else:
            years, rows = self._seasons_in(Season.of(months), first, last)
            within, times = self._shares(rows) > 0, np.zeros_like(self._numbers)
            times[rows] = month_number(years)[:, None]
        if np.ptp(times[within] // 12) == 0:
            raise StationwiseError(f"A trend needs two years or more; {first}-{last} has one.")
        return self._estimate(trend_weights(times, within))

    @cached_property
    def _numbers(self) -> Integers:
        year, month = (self.monthly[name].to_numpy(np.int64) for name in ("year", "month"))
        return np.asarray(month_number(year, month))

    @cached_property
    def _anomaly(self) -> Floats:
        return np.asarray(self.monthly["anomaly"])

    @property
    def _span(self) -> tuple[int, int]:
        return int(self._numbers[0] // 12), int(self._numbers[-1] // 12)

    def _by_year(self, season: Season) -> dict[str, NDArray[Any]]:
        years, rows = season.complete(self._numbers)
        anomaly = self._anomaly[rows].mean(axis=1)
        widths, chances = NO_WIDTHS, np.full(len(years), np.nan)
        if self.errors is not None and len(years):
            errors = self.errors.of_means(rows)
            widths = half_widths(errors.statistical, errors.spatial)
            chances = chances_of_first(possible_series(years, anomaly, errors))
        return {
            "year": years,
            "anomaly": anomaly,
            "uncertainty": np.broadcast_to(widths["uncertainty"], len(years)),
            "temperature": self.monthly["temperature"].to_numpy()[rows].mean(axis=1),
            "statistical": widths["statistical"],
            "spatial": widths["spatial"],
            "rank": places_of(anomaly),
            "chance_warmest": chances,
        }

    def _months_of(self, first: int, last: int) -> Mask:
        for year in (first, last):
            if not (isinstance(year, Real) and float(year).is_integer()):
                raise StationwiseError(
                    f"{year!r} is not a year. Give a whole number, such as 1970."
                )
        if first > last:
            raise StationwiseError(f"The period {first}-{last} ends before it starts.")
        years = self._numbers // 12
        within = (years >= first) & (years <= last)
        if first < years[0] or last > years[-1] or not within.any():
            raise StationwiseError(
                f"The series does not cover {first}-{last}: it runs from {years[0]} to {years[-1]}."
            )
        return np.asarray(within)

    def _seasons_in(self, season: Season, first: int, last: int) -> tuple[Integers, Integers]:
        """The years of a period that have the whole season, and its rows in each."""
        self._months_of(first, last)
        years, rows = season.complete(self._numbers)
        if not (within := (years >= first) & (years <= last)).any():
            period = first if first == last else f"{first}-{last}"
            raise StationwiseError(f"The series has no complete {season.name} in {period}.")
        return years[within], rows[within]

    def _preindustrial(self, season: Season) -> tuple[Integers, Integers]:
        years, rows = season.complete(self._numbers)
        within = (years >= PREINDUSTRIAL[0]) & (years <= PREINDUSTRIAL[1])
        if within.sum() < FEWEST_PREINDUSTRIAL_YEARS:
            raise StationwiseError(
                "The series does not cover 1850-1900: it runs from {} to {}, ".format(*self._span)
                + f"and has {within.sum()} of those years where {FEWEST_PREINDUSTRIAL_YEARS} are "
                "needed. Use .difference() to compare with a later period."
            )
        return years[within], rows[within]

    def _period(self, first: int, last: int, months: Months) -> tuple[Floats, float]:
        """The weights of a period's mean, and the variance that its missing years add."""
        season = Season.of(months)
        if (first, last) == PREINDUSTRIAL:
            rows = self._preindustrial(season)[1]
            # The missing years' mean differs from the others' as two samples of the weather do.
            unsampled = 1 / len(rows) - 1 / (last - first + 1)
            return self._shares(rows), unsampled * self._anomaly[rows].mean(axis=1).var(ddof=1)
        if months is None:
            return self._shares(np.flatnonzero(self._months_of(first, last))), 0.0
        return self._shares(self._seasons_in(season, first, last)[1]), 0.0

    def _shares(self, rows: Integers) -> Floats:
        return np.bincount(rows.ravel(), minlength=len(self._numbers)) / rows.size

    def _estimate(self, weights: Floats, unsampled: float = 0.0) -> Estimate:
        value = float(weights @ self._anomaly)
        if self.errors is None:
            return Estimate(value)
        found, extra = self.errors.estimate(value, weights), STANDARD_ERRORS_IN_95 * unsampled**0.5
        total, spatial = np.hypot([found.uncertainty, found.spatial], extra).tolist()
        return replace(found, uncertainty=total, spatial=spatial)


def trend_weights(months: Integers, used: Mask) -> Floats:
    """The weights that give a series' least-squares slope per decade over its `used` months."""
    decades = np.where(used, months - months[used].mean(), 0) / 120
    return np.asarray(decades / (decades @ decades))


def _pair(years: tuple[int, int]) -> tuple[int, int]:
    if np.shape(years) != (2,):
        raise StationwiseError(f"{years!r} is not a first and a last year, such as (1950, 1959).")
    return years
