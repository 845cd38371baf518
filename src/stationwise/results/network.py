"""Monthly means from many stations, as users hold them."""

from typing import TYPE_CHECKING, Self, Unpack

import numpy as np
import pandas as pd

from stationwise.api._public import public
from stationwise.io.network import Stations, read_network
from stationwise.io.piece import MONTHS
from stationwise.model import network
from stationwise.model.errors import StationwiseError
from stationwise.model.months import UNIX_EPOCH
from stationwise.model.options import TableOptions
from stationwise.results._extend import extended

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

_VARIABLES = {
    "TAVG": ("tas", "time: mean"),
    "TMAX": ("tasmax", "time: maximum within days time: mean over days"),
    "TMIN": ("tasmin", "time: minimum within days time: mean over days"),
}
"""Each element's name and cell method, as in CMIP's monthly tables."""
_POSITION_ATTRIBUTES = {
    "latitude": {"standard_name": "latitude", "units": "degrees_north"},
    "longitude": {"standard_name": "longitude", "units": "degrees_east"},
    "elevation": {"standard_name": "surface_altitude", "units": "m"},
    "name": {"long_name": "station name"},
}


class Network(network.Network):
    """Monthly means of one element, with their stations' positions."""

    @classmethod
    @public
    def from_frame(
        cls,
        frame: pd.DataFrame,
        stations: Stations = None,
        *,
        element: str = "TAVG",
        **options: Unpack[TableOptions],
    ) -> Self:
        """Build a network from monthly means in a DataFrame.

        Values without a stated unit are taken for Celsius, unless they are too high for it.

        Parameters
        ----------
        frame : pandas.DataFrame
            A row for each station and month (station, year and month or a date, value), or a row
            for each station and year with a column for each month, or an index of dates with a
            column for each station.
        stations : pandas.DataFrame or path, optional
            The positions, as for `read_stations`. They are not needed if `frame` has them.
        element : {"TAVG", "TMAX", "TMIN"}
            What the values are, or which of several to take.

        Returns
        -------
        Network
            The means in degrees Celsius.

        Examples
        --------
        >>> import pandas as pd
        >>> import stationwise as sw
        >>> months = pd.date_range("2020-06", periods=2, freq="MS")
        >>> means = pd.DataFrame({"Oslo": [18.9, 14.9], "Bergen": [16.2, 13.3]}, months)
        >>> places = pd.DataFrame({"name": means.columns, "lat": [59.9, 60.4], "lon": [10.7, 5.3]})
        >>> sw.Network.from_frame(means, places)
        <Network TAVG: 2 stations, 4 values>
        """
        if not isinstance(frame, pd.DataFrame):
            raise StationwiseError("Expected a DataFrame. read_network takes other kinds of data.")
        return extended(read_network(frame, stations=stations, element=element, **options), cls)

    def to_xarray(self) -> "xr.Dataset":
        """The means as a CF Dataset by station and time, which `average` takes again.

        Returns
        -------
        xarray.Dataset
            ``tas``, ``tasmax`` or ``tasmin`` in degrees Celsius, with NaN in the missing months.
            Each month is stamped with its first day.

        Examples
        --------
        >>> import pandas as pd
        >>> import stationwise as sw
        >>> rows = {"station": "Oslo", "lat": 59.9, "lon": 10.7, "year": 2020, "month": [6, 8]}
        >>> network = sw.Network.from_frame(pd.DataFrame(rows | {"value": [19.0, 17.5]}))
        >>> network.to_xarray()["tas"].sel(station="Oslo").values.tolist()
        [19.0, nan, 17.5]
        """
        import xarray as xr

        first, last = int(self.month.min()), int(self.month.max())
        edges = (np.arange(first, last + 2) - UNIX_EPOCH).astype(MONTHS).astype("datetime64[s]")
        values = np.full((len(self), len(edges) - 1), np.nan, np.float32)
        values[np.repeat(np.arange(len(self)), np.diff(self.offsets)), self.month - first] = (
            self.value
        )
        name, methods = _VARIABLES.get(self.element, (self.element, "time: mean"))
        described = {"standard_name": "air_temperature", "units": "degC", "cell_methods": methods}
        coordinates = {
            "station": ("station", self.stations["station"].tolist(), {"cf_role": "timeseries_id"}),
            "time": ("time", edges[:-1], {"standard_name": "time", "bounds": "time_bnds"}),
            "time_bnds": (("time", "bnds"), np.column_stack([edges[:-1], edges[1:]])),
        } | {
            column: ("station", self.stations[column].tolist(), attributes)
            for column, attributes in _POSITION_ATTRIBUTES.items()
        }
        dataset = xr.Dataset(
            {name: (("station", "time"), values, described)},
            coordinates,
            {"Conventions": "CF-1.11", "featureType": "timeSeries"},
        )
        dataset["time"].encoding = {"units": "days since 1850-01-01", "calendar": "standard"}
        return dataset

    def plot(self) -> "Figure":
        """Draw how many stations report in each month, and where they are."""
        from stationwise.report.plots import plot_network

        return plot_network(self)
