"""Pictures of the analyses, whose results are plain tables."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stationwise.model.errors import StationwiseError
from stationwise.model.public import public
from stationwise.report.figures.analyses import analysis_figure


@public
def plot(table: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw the result of an analysis.

    Parameters
    ----------
    table : pandas.DataFrame
        The rows of a few series from `count_days`, `quantile_trend`, `records` or `restore`.
    ax : matplotlib.axes.Axes, optional
        Your own axes to draw one series on, in your own style. They take its main panel.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import stationwise as sw
    >>> days = pd.date_range("2001-01-01", "2005-12-31")
    >>> highs = pd.Series(60 + days.day_of_year % 40, days, name="tmax")
    >>> plot(sw.count_days(highs, unit="F", at_least="90F")).savefig("hot_days.png")
    """
    if not isinstance(table, pd.DataFrame):
        raise StationwiseError(
            f"Expected an analysis' table, but got {type(table).__name__}. "
            "Other results have their own .plot()."
        )
    return analysis_figure(table, ax)
