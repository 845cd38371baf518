"""Monthly means from many stations, as users hold them."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from stationwise.io.network import network_from_frame
from stationwise.model import network
from stationwise.results._extend import extended

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Network(network.Network):
    """Monthly means of one element, with their stations' positions."""

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        stations: Any = None,
        *,
        element: str = "TAVG",
        unit: str | None = None,
        **table_options: Any,
    ) -> "Network":
        """Build a network from monthly means in a DataFrame.

        Args:
            frame: A row for each station and month (station, year and month or a date, value),
                or for each station and year with a column for each month, or an index of dates
                with a column for each station.
            stations: A DataFrame or file with station, latitude, longitude and optionally
                elevation. It is not needed if `frame` has these columns.
            element: TAVG, TMAX or TMIN.
            unit: The unit of the values. By default that in the column's name, or else Celsius.
            **table_options: `column`, `date_column`, `date_format` and `station_column`.
        """
        options = {"unit": unit, **table_options}
        return extended(network_from_frame(frame, stations, element, options), cls)

    def plot(self) -> "Figure":
        """Draw how many stations report in each month, and where they are."""
        from stationwise.report.plots import plot_network

        return plot_network(self)
