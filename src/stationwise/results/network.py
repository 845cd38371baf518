"""Monthly means from many stations, as users hold them."""

from typing import TYPE_CHECKING, Self, Unpack

import numpy as np
import pandas as pd

from stationwise.averaging.cf import ATTRIBUTES, monthly_dataset
from stationwise.io.network import Stations, read_network
from stationwise.model import network
from stationwise.model.errors import StationwiseError
from stationwise.model.options import TableOptions
from stationwise.model.public import public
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
            ``time`` is the middle of each month, whose bounds are ``time_bnds``.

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

        from stationwise.store.cf import global_attributes, site_coordinates

        first, months = int(self.month.min()), int(np.ptp(self.month)) + 1
        owner = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        values = np.full((len(self), months), np.nan, np.float32)
        values[owner, self.month - first] = self.value
        name, methods = _VARIABLES.get(self.element, (self.element, "time: mean"))
        described = ATTRIBUTES["temperature"] | {"cell_methods": methods}
        sites = {row.station: row for row in self.stations.itertuples()}
        dataset = (
            monthly_dataset(first, months)
            .set_coords("time_bnds")
            .assign({name: (("station", "time"), values, described)})
            .assign_coords(site_coordinates(sites, sites))
            .assign_coords(name=("station", self.stations["name"].to_numpy(object)))
            .assign_attrs(global_attributes("Monthly means"), featureType="timeSeries")
        )
        return xr.decode_cf(dataset).load()

    def plot(self) -> "Figure":
        """Draw how many stations report in each month, and where they are."""
        from stationwise.report.plots import plot_network

        return plot_network(self)
