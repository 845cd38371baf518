"""A finished average."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stationwise.averaging.field import Field
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble, Estimate
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.months import month_number

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Average:
    """A region's temperature series, with all that was learned on the way. Degrees are Celsius."""

    region: str
    element: str
    baseline: tuple[int, int]
    settings: dict[str, Any]
    """The run's choices, with the defaults resolved."""
    monthly: pd.DataFrame
    """year, month, anomaly, uncertainty (half the 95% interval), temperature, coverage, stations,
    statistical and spatial (the uncertainty's two parts), weather_variance (F(t) per area).
    There is a row for each month that has an anomaly."""
    annual: pd.DataFrame
    """year, anomaly, uncertainty, temperature, statistical, spatial, unadjusted (the anomaly
    without breaks). Complete years only."""
    stations: pd.DataFrame
    """station, latitude, longitude, elevation, n, baseline, weight, breaks, name, duplicated."""
    breaks: pd.DataFrame
    """station, year, month (the first of the new level), size (new less old), cause, element,
    uncertainty (of the size), probability, earliest and latest (months), decision."""
    adjusted: pd.DataFrame
    """station, year, month, observed, adjusted (to the latest segment), expected, weight."""
    history: pd.DataFrame
    """One row for each iteration: iteration, breaks, outliers, typical_misfit (the robust spread
    of the standardised leave-one-out residuals), weight_change and series_change (both RMS, since
    the iteration before), weather_variance (the mean of F(t))."""
    converged: bool
    correlation: pd.DataFrame
    """distance_km, pairs, empirical, fitted: how the stations' weather correlates."""
    parameters: dict[str, Any]
    """The fitted covariance and climate, as plain numbers."""
    notes: tuple[str, ...]
    """What a reader of the series must know, as sentences."""
    errors: ErrorEnsemble | None
    gridded: Field | None
    log: ReadLog

    def __repr__(self) -> str:
        first, last = self.monthly["year"].iloc[[0, -1]]
        stations = f"{len(self.stations):,} station{'s' * (len(self.stations) > 1)}"
        return f"<Average {self.element} of {self.region}: {first}-{last}, {stations}>"

    @cached_property
    def field(self) -> "xr.Dataset":
        """The anomaly, climatology and coverage on a latitude-longitude grid."""
        import xarray as xr

        if self.gridded is None:
            raise StationwiseError("This average has no field. Make it without `--no-field`.")
        return xr.decode_cf(self.gridded.encoded().assign_attrs(self.cf_attributes())).load()

    def cf_attributes(self) -> dict[str, str]:
        """The global attributes of this average's Datasets and NetCDF file."""
        return {
            "Conventions": "CF-1.8",
            "title": f"{self.element} of {self.region}",
            "source": f"stationwise average, {self.settings['method']} method",
            "baseline": "{}-{}".format(*self.baseline),
            "comment": " ".join(self.notes),
        }

    def mean(self, first: int, last: int) -> Estimate:
        """The mean anomaly of a period, over the months that the series has.

        Parameters
        ----------
        first, last : int
            The period's first and last year.

        Returns
        -------
        Estimate
            Degrees Celsius from the baseline, with the 95% interval.
        """
        return self._estimate(self._mean_weights(first, last))

    def difference(self, period: tuple[int, int], reference: tuple[int, int]) -> Estimate:
        """How much warmer one period was than another.

        Parameters
        ----------
        period, reference : tuple of int
            The first and last year of each, such as (2000, 2009).

        Returns
        -------
        Estimate
            The mean of `period` less that of `reference`, in degrees Celsius. Its 95% interval
            allows for the errors that the two periods share.
        """
        for years in (period, reference):
            if np.shape(years) != (2,):
                raise StationwiseError(
                    f"{years!r} is not a first and a last year, such as (1950, 1959)."
                )
        return self._estimate(self._mean_weights(*period) - self._mean_weights(*reference))

    def trend(self, first: int, last: int) -> Estimate:
        """The least-squares trend of a period's monthly anomalies.

        Parameters
        ----------
        first, last : int
            The period's first and last year.

        Returns
        -------
        Estimate
            Degrees Celsius per decade. The 95% interval says how well the region's own trend is
            measured. It does not say whether that trend stands out from natural variability.
        """
        within = self._months_of(first, last)
        if self.monthly["year"][within].nunique() < 2:
            raise StationwiseError(f"A trend needs two years or more; {first}-{last} has one.")
        months = month_number(self.monthly["year"], self.monthly["month"]).to_numpy()
        return self._estimate(trend_weights(months, within))

    def _months_of(self, first: int, last: int) -> Mask:
        for year in (first, last):
            if not (isinstance(year, Real) and float(year).is_integer()):
                raise StationwiseError(
                    f"{year!r} is not a year. Give a whole number, such as 1970."
                )
        if first > last:
            raise StationwiseError(f"The period {first}-{last} ends before it starts.")
        years = self.monthly["year"].to_numpy()
        within = (years >= first) & (years <= last)
        if first < years[0] or last > years[-1] or not within.any():
            raise StationwiseError(
                f"The series does not cover {first}-{last}: it runs from {years[0]} to {years[-1]}."
            )
        return np.asarray(within)

    def _mean_weights(self, first: int, last: int) -> Floats:
        within = self._months_of(first, last)
        return np.asarray(within / within.sum())

    def _estimate(self, weights: Floats) -> Estimate:
        value = float(weights @ self.monthly["anomaly"].to_numpy())
        return Estimate(value) if self.errors is None else self.errors.estimate(value, weights)


def trend_weights(months: Integers, used: Mask) -> Floats:
    """The weights that give a series' least-squares slope per decade over its `used` months."""
    decades = np.where(used, months - months[used].mean(), 0) / 120
    return np.asarray(decades / (decades @ decades))
