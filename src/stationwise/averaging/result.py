"""A finished average."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stationwise.averaging.field import Field
from stationwise.averaging.seasons import Months, Season
from stationwise.averaging.series import MonthlySeries
from stationwise.averaging.series import trend_weights as trend_weights
from stationwise.model.arrays import Floats
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Average(MonthlySeries):
    """A region's temperature series, with all that was learned on the way. Degrees are Celsius."""

    region: str
    element: str
    settings: dict[str, Any]
    """The run's choices, with the defaults resolved."""
    stations: pd.DataFrame
    """station, latitude, longitude, elevation, n, baseline, weight, breaks, name, duplicated,
    inside (whether it stands in the region)."""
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

        return xr.decode_cf(self._grid.encoded().assign_attrs(self.cf_attributes())).load()

    def anomaly_map(self, year: int, months: Months = None) -> Floats:
        """The anomaly of a year or a season in each cell, in the order of `gridded.centres()`.

        Parameters
        ----------
        year : int
            The year, which must have all the months.
        months : int, str or sequence, optional
            The months to average, as in `series`. By default the calendar year.

        Returns
        -------
        numpy.ndarray
            Degrees Celsius from the baseline.
        """
        rows = self._seasons_in(Season.of(months), year, year)[1]
        return self._grid.mean_anomaly(self._numbers[rows[0]])

    def normals_map(self, months: Months = None) -> Floats:
        """The baseline's mean temperature in each cell, in the order of `gridded.centres()`.

        Parameters
        ----------
        months : int, str or sequence, optional
            The months to average, as in `series`. By default the calendar year.

        Returns
        -------
        numpy.ndarray
            Degrees Celsius.
        """
        normals = self._grid.climatology[np.array(Season.of(months).months) - 1]
        return np.asarray(normals.mean(axis=0, dtype=np.float64))

    @property
    def _grid(self) -> Field:
        if self.gridded is None:
            raise StationwiseError("This average has no field. Make it without `--no-field`.")
        return self.gridded

    def cf_attributes(self) -> dict[str, str]:
        """The global attributes of this average's Datasets and NetCDF file."""
        return {
            "Conventions": "CF-1.8",
            "title": f"{self.element} of {self.region}",
            "source": f"stationwise average, {self.settings['method']} method",
            "baseline": "{}-{}".format(*self.baseline),
            "comment": " ".join(self.notes),
        }
