"""A homogenised network, and one of its stations against its neighbours."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from stationwise.homogenising.result import Homogenised
from stationwise.homogenising.summaries import Record
from stationwise.report import words
from stationwise.report.adjustments import Comparison, comparisons
from stationwise.report.canvas import Panel, Plate, legend_above
from stationwise.report.colours import BLUE, ORANGE, PALE
from stationwise.report.figures.axis import mark_breaks, year_axis, zero_line
from stationwise.report.station_view import dated_breaks


def network_plates(result: Homogenised, records: list[Record]) -> Iterator[Plate]:
    """For each element, the stations' trends before and after, and the mean adjustment."""
    caption = (
        "Each trend is over its station's own years. Where those agree, homogenised trends should "
        "lie closer together than observed ones. A mean adjustment that drifts is a bias that "
        "many stations had."
    )
    for element in result.elements:
        rows = result.stations[result.stations["element"] == element]
        own = [one for one in records if one.element == element]
        panels = [
            Panel("Stations' trends, °C per decade", partial(_draw_trends, rows)),
            Panel("Adjustments, °C", partial(_draw_adjustments, own), share=1.9),
        ]
        yield Plate(f"What the adjustments did to {element}", caption, panels)


def station_plates(result: Homogenised, records: list[Record], station: str) -> Iterator[Plate]:
    """For each element, a station's annual means and their difference from its neighbours'."""
    breaks, name = dated_breaks(result.breaks), result.places.set_index("station")["name"][station]
    for one in comparisons(result, records):
        if one.station == station:
            own = breaks[(breaks["station"] == station) & (breaks["element"] == one.element)]
            heading = f"{words.shortened(words.station_named(station, name), 70)}: {one.element}"
            yield Plate(heading, "", [Panel("Annual anomaly, °C", partial(_draw_years, one))], 1.9)
            difference = partial(_draw_difference, one, own)
            yield Plate("", "", [Panel("Difference from the neighbours, °C", difference)], 2.2)


def _draw_trends(stations: pd.DataFrame, axes: Axes) -> None:
    before, after = stations["trend_observed"], stations["trend_homogenised"]
    axes.scatter(before, after, s=14, c=BLUE, linewidths=0, rasterized=len(stations) > 1000)
    ends = [*axes.get_xlim(), *axes.get_ylim()]
    limits = min(ends), max(ends)
    axes.plot(limits, limits, c=PALE, lw=0.8, zorder=0.9)
    axes.set(xlim=limits, ylim=limits, xlabel="Observed", ylabel="Homogenised")


def _draw_adjustments(records: list[Record], axes: Axes) -> None:
    changes = pd.concat(pd.Series(-np.subtract(*one.anomalies()), one.years) for one in records)
    by_year = changes.groupby(level=0)
    mean = by_year.mean()
    low, high = by_year.quantile(0.1), by_year.quantile(0.9)
    axes.fill_between(mean.index, low, high, color=BLUE, alpha=0.18, lw=0, label="80% of stations")
    axes.plot(mean.index, mean, c=BLUE, label="Mean")
    zero_line(axes)
    year_axis(axes, mean.index[0] - 0.5, mean.index[-1] + 0.5)
    legend_above(axes)


def _draw_years(one: Comparison, axes: Axes) -> None:
    middle = one.years + 0.5
    axes.plot(middle, one.reference, c=PALE, lw=3, label="Neighbours")
    axes.plot(middle, one.before, ".-", c=ORANGE, ms=2, lw=1.1, label="Observed")
    axes.plot(middle, one.after, ".-", c=BLUE, ms=2, lw=1.1, label="Homogenised")
    year_axis(axes, one.years[0], one.years[-1] + 1)
    legend_above(axes)


def _draw_difference(one: Comparison, breaks: pd.DataFrame, axes: Axes) -> None:
    for series, colour in ((one.before, ORANGE), (one.after, BLUE)):
        axes.plot(one.years + 0.5, series - one.reference, ".-", c=colour, ms=2, lw=1.1)
    zero_line(axes)
    mark_breaks(axes, breaks)
    year_axis(axes, one.years[0], one.years[-1] + 1)
