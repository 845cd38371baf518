"""Indices of extremes, as users hold them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stationwise.analysis.indices.definitions import INDICES, index_names
from stationwise.analysis.indices.summary import naive_is, network_series, yearly_sums
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.months import UNIX_EPOCH, month_number
from stationwise.results import datasets
from stationwise.store.cf import udunits
from stationwise.store.decoding import sites_in

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Indices:
    """The ETCCDI indices of some stations. Temperatures are in C, and rain in mm."""

    indices: pd.DataFrame
    """station, index, year, naive, expected, complete, unit; and month, if there are months."""
    trends: pd.DataFrame
    """station, index, first_year, last_year, naive, trend, lower, upper, unit, years and
    base_share."""
    stations: pd.DataFrame
    """station, name, latitude, longitude, elevation."""
    log: ReadLog

    def __post_init__(self) -> None:
        if "month" in self.indices:
            self.indices["month"] = self.indices["month"].astype("Int64")

    def plot(
        self,
        station: str | None = None,
        *,
        index: str | Iterable[str] | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw indices through time, and for several stations maps of their trends.

        One index of one station makes a figure for print, with its trend in the legend.

        Parameters
        ----------
        station : str, optional
            The station to draw. By default the mean of all.
        index : str or iterable of str, optional
            The indices to draw. By default all.
        ax : matplotlib.axes.Axes, optional
            Your own axes to draw one index on, in your own style and without a map.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from stationwise.report import words
        from stationwise.report.canvas import alone, stacked
        from stationwise.report.figures.indices import map_plates, series_panel, series_plates

        stations = (
            self.stations if station is None else self.stations[self.stations["station"] == station]
        )
        if stations.empty:
            known = self.stations["station"].iloc[0]
            raise StationwiseError(f"There is no station {station!r}. Use one such as {known!r}.")
        rows, trends = (
            table[
                table["index"].isin(index_names(index)) & table["station"].isin(stations["station"])
            ]
            for table in (self.indices, self.trends)
        )
        series = network_series(yearly_sums(rows))
        if series.empty:
            raise StationwiseError(
                f"There is no complete year to draw for {station or 'any station'}."
            )
        naive, several = naive_is(self.log), len(stations) > 1
        subject = words.station_named(*stations[["station", "name"]].iloc[0])
        subject = (
            f"Mean of {words.counted(rows['station'].nunique(), 'station')}" if several else subject
        )
        maps = list(map_plates(trends, stations)) if ax is None else []
        if series["index"].nunique() == 1 and not maps:
            return alone(series_panel(series, naive, subject), ax)
        if ax is not None:
            first = series["index"].iloc[0]
            raise StationwiseError(f"ax holds one index. Choose it, as in `--index {first}`.")
        return stacked([*series_plates(series, naive, several=several, subject=subject), *maps])

    def to_xarray(self, *, monthly: bool = False) -> "xr.Dataset":
        """The indices as a CF Dataset, by time and, where there are several, by station.

        Parameters
        ----------
        monthly : bool, default False
            Give the months instead of the years. They must have been computed.

        Returns
        -------
        xarray.Dataset
            A variable such as `TX90p` for each index free of rounding bias, and beside it
            `TX90p_naive` for the rounded values. `time` is each period's first day.
        """
        month = self.indices.get("month", pd.Series(pd.NA, self.indices.index, "Int64"))
        rows = self.indices[month.notna() == monthly]
        if rows.empty:
            raise StationwiseError("These indices have no months. Compute them with monthly=True.")
        months = month_number(rows["year"], month[rows.index].fillna(1)).to_numpy(np.int64)
        time = (months - UNIX_EPOCH).astype("datetime64[M]").astype("datetime64[s]")
        wide = rows.assign(time=time).pivot(
            index=["station", "time"], columns="index", values=["expected", "naive"]
        )
        names = {name + "_naive" * (kind == "naive"): name for kind, name in wide.columns}
        table = wide.set_axis(list(names), axis=1).reset_index()
        dataset = datasets.by_series(table, sites_in(self.stations), ["time"], "ETCCDI indices")
        for variable, name in names.items():
            meaning = INDICES[name].meaning + f", {naive_is(self.log)}" * (variable != name)
            dataset[variable].attrs |= {"long_name": meaning, "units": udunits(INDICES[name].unit)}
        return datasets.with_time_bounds(dataset, months=1 if monthly else 12)

    def __repr__(self) -> str:
        stations = f"{len(self.stations):,} station{'s' * (len(self.stations) != 1)}"
        return f"<Indices: {self.indices['index'].nunique()} of {stations}>"
