"""The figures of an average, of a region of it, or of a place."""

from typing import TYPE_CHECKING

from stationwise.averaging import result
from stationwise.model.month_names import Months
from stationwise.results.compared import Compared, read_compared

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class DrawnAverage(result.Average):
    """Adds the methods that draw. Each imports Matplotlib only when it is called."""

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | None" = None,
        months: Months = None,
        year: int | None = None,
        start: int | None = None,
        window: int | None = None,
        station: str | None = None,
        compare: Compared = None,
    ) -> "Figure":
        """Draw one figure for print, or else the series with its coverage, or one station.

        Parameters
        ----------
        kind : {"bars", "stripes", "smoothed", "anomaly_map", "normals_map"}, optional
            A figure for print. Any other text is taken as `station`.
        ax : matplotlib.axes.Axes, optional
            Your own axes to draw that figure on, in your own style.
        months : int, str or sequence, optional
            A season or a month, such as "JJA" or 7. By default the calendar year.
        year : int, optional
            The year of "anomaly_map". By default the last complete one.
        start : int, optional
            The first year of "bars", "stripes" or "smoothed".
        window : int, optional
            The width in years of the local linear regression (LOESS) of "smoothed". The default
            of 42 smooths as much as a 30-year mean does.
        station : str, optional
            The identifier or name of a station to draw against its neighbours.
        compare : path, DataFrame or Average, or a list or mapping of them, optional
            Published series to lay over the series, on the same baseline. A DataFrame has year,
            month and anomaly. A mapping's keys are the names in the legend.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that was drawn on. Its ``savefig`` writes PDF, SVG or PNG.

        Examples
        --------
        >>> import pandas as pd
        >>> import stationwise as sw
        >>> rows = [(y, m, 9 + y % 3) for y in range(2001, 2011) for m in range(1, 13)]
        >>> table = pd.DataFrame(rows, columns=["year", "month", "tavg (C)"])
        >>> table = table.assign(station="A", latitude=49.6, longitude=6.1)
        >>> result = sw.average(table, region="Luxembourg")
        >>> result.plot("bars", months="JJA").savefig("summers.pdf")
        """
        from stationwise.report.plots import plot_average

        options = {"ax": ax, "months": months, "year": year, "start": start, "window": window}
        published = read_compared(compare, region=self.region)
        return plot_average(self, kind, published, station=station, **options)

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
