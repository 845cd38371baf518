"""A finished average, as users hold it."""

from typing import TYPE_CHECKING

from stationwise.averaging import result
from stationwise.averaging.cf import ATTRIBUTES, monthly_dataset
from stationwise.model.months import month_number
from stationwise.results.compared import Compared, read_compared

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


class Average(result.Average):
    """A region's temperature series, with its stations, breaks and field. Degrees are Celsius.

    Attributes
    ----------
    monthly, seasons, annual : pandas.DataFrame
        The anomaly, its uncertainty (half the 95% interval) and the absolute temperature. Years
        and seasons also have their rank and their chance of being the warmest.
    normals : pandas.DataFrame
        The mean temperature of each calendar month.
    stations, breaks, adjusted : pandas.DataFrame
        Each station's weight and baseline, its breaks, and its values with the breaks removed.
    field : xarray.Dataset
        The anomaly, climatology and coverage on a latitude-longitude grid.
    notes : tuple of str
        What a reader of the series must know.
    """

    def to_xarray(self) -> "xr.Dataset":
        """The monthly series as a Dataset that follows the CF conventions.

        Returns
        -------
        xarray.Dataset
            The columns of `monthly` by `time`, which is mid-month as in `field`, with the bounds
            `time_bnds`. A month without stations holds NaN, so the time axis has no gaps.

        Examples
        --------
        >>> import pandas as pd
        >>> import stationwise as sw
        >>> rows = [(y, m, 9 + y % 2) for y in range(2001, 2005) for m in range(1, 13)]
        >>> table = pd.DataFrame(rows, columns=["year", "month", "tavg (C)"])
        >>> table = table.assign(station="A", latitude=49.6, longitude=6.1)
        >>> series = sw.average(table, region="Luxembourg").to_xarray()
        >>> series["anomaly"].resample(time="YS").mean().round(1).values
        array([ 0.5, -0.5,  0.5, -0.5])
        """
        import xarray as xr

        months = month_number(self.monthly["year"], self.monthly["month"])
        span = range(months.min(), months.max() + 1)
        table = self.monthly.drop(columns=["year", "month"]).set_axis(months).reindex(span)
        table["stations"] = table["stations"].fillna(0).astype("int32")
        series = {name: ("time", table[name].to_numpy(), ATTRIBUTES[name]) for name in table}
        dataset = monthly_dataset(span.start, len(span)).assign(series).set_coords("time_bnds")
        return xr.decode_cf(dataset.assign_attrs(self.cf_attributes())).load()

    def plot(
        self,
        station: str | None = None,
        *,
        compare: Compared = None,
    ) -> "Figure":
        """Draw the series and its coverage, or one station against its neighbours.

        Parameters
        ----------
        station : str, optional
            The identifier or name of a station to draw in place of the series.
        compare : path, DataFrame or Average, or a list or mapping of them, optional
            Published series to overlay on the same baseline. A DataFrame has year, month and
            anomaly. A mapping's keys are the names in the legend.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from stationwise.report.plots import plot_average

        return plot_average(self, station, read_compared(compare))

    def plot_trend_map(self, first: int | None = None, last: int | None = None) -> "Figure":
        """Map the field's least-squares trend, in degrees per decade.

        Parameters
        ----------
        first, last : int, optional
            The period's first and last year. By default it is the last fifty years.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from stationwise.report.plots import plot_trend_map

        return plot_trend_map(self, first, last)

    def plot_fit(self) -> "Figure":
        """Draw the stations' weights, their correlation by distance, and their breaks.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from stationwise.report.plots import plot_fit

        return plot_fit(self)

    def _repr_html_(self) -> str:
        from stationwise.report.notebook import average_html

        return average_html(self)
