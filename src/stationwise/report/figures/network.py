"""Monthly means before they are averaged: how many, where, and their candidate breaks."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from stationwise.report.canvas import Panel, Plate, legend_above
from stationwise.report.colours import BLUE, INK, VERMILION
from stationwise.report.figures.axis import count_axis, draw_break_years, year_axis
from stationwise.report.figures.maps import Map

_LINES = {"TMAX": (VERMILION, 2.2), "TMIN": (BLUE, 1.4)}


def network_plates(
    reporting: pd.DataFrame, stations: pd.DataFrame, breaks: pd.DataFrame
) -> Iterator[Plate]:
    """`reporting` counts the stations by month (`12 * year + month - 1`) and element."""
    months = np.arange(reporting.index.min(), reporting.index.max() + 1)
    counts = reporting.loc[:, reporting.any()].reindex(months, fill_value=0)
    panels = [Panel("Stations", partial(_draw_reporting, counts), margin=0.85)]
    caption = "The stations that have a mean in each month."
    changes = breaks.drop_duplicates(["station", "year", "month"])
    if len(changes):
        draw = partial(draw_break_years, changes, pd.Series(months // 12))
        panels.append(Panel("Candidate breaks", draw))
        caption += " A candidate break is a change of observing practice, which the average tests."
    yield Plate("Through time", caption, panels, 2.1)
    caption = "The stations that have any monthly mean."
    yield Plate(
        "Where the stations are", caption, [Panel("", partial(_map, stations, changes))], 3.8, 0.35
    )


def _draw_reporting(counts: pd.DataFrame, axes: Axes) -> None:
    edges = np.append(counts.index, counts.index[-1] + 1) / 12
    for element, stations in counts.items():
        colour, width = _LINES.get(element, (INK, 0.7))
        heights = np.append(stations, stations.iloc[-1])
        axes.step(edges, heights, where="post", color=colour, linewidth=width, label=element)
    count_axis(axes, "Stations with a mean")
    year_axis(axes, np.floor(edges[0]), np.ceil(edges[-1]))
    legend_above(axes)


def _map(stations: pd.DataFrame, changes: pd.DataFrame, axes: Axes) -> None:
    chart = Map.around(axes, stations["latitude"], stations["longitude"])
    changed = stations["station"].isin(changes["station"])
    kinds = (~changed, BLUE, "no candidate break"), (changed, VERMILION, "with candidate breaks")
    for chosen, colour, label in kinds:
        if chosen.any():
            place = stations["latitude"][chosen], stations["longitude"][chosen]
            dots = chart.dots(*place, len(stations), color=colour, label=label)
    if changed.any():
        legend_above(axes, markerscale=5 / np.sqrt(dots.get_sizes()[0]))
