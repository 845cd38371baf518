"""A finished average, as users hold it."""

from typing import TYPE_CHECKING, Any

from stationwise.averaging import result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Average(result.Average):
    """A region's temperature series, with all that was learned on the way. Degrees are Celsius."""

    def plot(self, station: str | None = None, *, compare: Any = None) -> "Figure":
        """Draw the series and its coverage, or one `station` against its neighbours.

        `compare` overlays published series on the same baseline: a file, a DataFrame of year,
        month and anomaly, another Average, several of those, or a mapping from names to them.
        """
        from stationwise.report.plots import plot_average

        return plot_average(self, station, compare)

    def plot_trend_map(self, first: int | None = None, last: int | None = None) -> "Figure":
        """Map the trend of the years `first` to `last`, by default the last fifty."""
        from stationwise.report.plots import plot_trend_map

        return plot_trend_map(self, first, last)

    def plot_fit(self) -> "Figure":
        """Draw the stations' weights, their correlation and their breaks."""
        from stationwise.report.plots import plot_fit

        return plot_fit(self)

    def _repr_html_(self) -> str:
        from stationwise.report.notebook import average_html

        return average_html(self)
