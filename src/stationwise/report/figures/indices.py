"""Indices of extremes through time, and maps of their trends."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import MaxNLocator

from stationwise.analysis.indices.definitions import INDICES
from stationwise.analysis.indices.summary import LEAST_SHARE_OF_STATIONS, series_trend
from stationwise.analysis.indices.tables import FEWEST_YEARS
from stationwise.report import words
from stationwise.report.canvas import ROOM_FOR_LEGEND, Panel, Plate, legend_below, legend_inside
from stationwise.report.colours import BLUE, DIVERGING, INK, ORANGE
from stationwise.report.figures.axis import ROUND_STEPS, on_calendar, year_axis
from stationwise.report.figures.maps import ROOM_FOR_KEY, Map

# Related indices stand side by side.
_GROUPS = {
    "Warm days and nights": ("TX90p", "TN90p", "WSDI"),
    "Cool days and cold nights": ("TX10p", "TN10p", "CSDI"),
    "Frost and the growing season": ("FD", "ID", "GSL"),
    "Summer days, tropical nights and the daily range": ("SU", "TR", "DTR"),
    "The highest temperatures": ("TXx", "TNx"),
    "The lowest temperatures": ("TXn", "TNn"),
    "The heaviest rain": ("Rx1day", "Rx5day", "SDII"),
    "Days of rain": ("Rnnmm", "R10mm", "R20mm"),
    "Totals of rain": ("PRCPTOT", "R95pTOT", "R99pTOT"),
    "Dry and wet spells": ("CDD", "CWD"),
}
# One index of each kind is mapped; trends.csv has them all.
_MAPPED, _MOST_MAPS = ("TX90p", "TN10p", "FD", "TXx", "Rx1day", "CDD"), 6
_WARMTH_FALLS = ("TX10p", "TN10p", "CSDI", "FD", "ID", "CDD")
"""The colours of these are reversed, so that red is always warmer, and brown drier."""
_OF_A_NETWORK = (
    " Each is the network's mean, plus the stations' mean departure from their own."
    f" Years with under {LEAST_SHARE_OF_STATIONS:.0%} of the best year's stations are not drawn."
)
# On a shorter axis, leap days would look like a signal in a growing season that never ends.
_SHORTEST_AXIS_IN_DAYS = 5


def series_plates(
    series: pd.DataFrame, naive: str, *, several: bool, subject: str = ""
) -> Iterator[Plate]:
    """Each index of `network_series` through time. `naive` says what those values are."""
    by_index = dict(iter(series.groupby("index")))
    for heading, names in _GROUPS.items():
        if shown := [name for name in names if name in by_index]:
            caption = " ".join(f"{name}: {meaning(name)}." for name in shown)
            caption += _OF_A_NETWORK * several
            panels = [
                Panel(name, partial(_draw_beside, name, by_index[name], naive, name == shown[0]))
                for name in shown
            ]
            title = heading if len(shown) == len(names) else words.listed(shown)
            title = f"{subject}: {title}" if subject else title
            yield Plate(title, caption, panels, 1.5, ROOM_FOR_LEGEND)


def series_panel(rows: pd.DataFrame, naive: str, subject: str) -> Panel:
    """One index of `network_series`, with all that a figure in a paper must say."""
    name = rows["index"].iloc[0]

    def draw(axes: Axes) -> None:
        _draw_series(name, rows, naive, axes)
        if _draw_trend(rows, axes):
            size = words.with_unit(words.measured(*series_trend(rows), "+"), INDICES[name].unit)
            axes.lines[-1].set_label(f"{size} per decade\n(trend, 95% interval)")
        axes.set_ylabel(f"{name} ({words.symbol(INDICES[name].unit)})")
        legend_inside(axes)

    return Panel(f"{subject}. {meaning(name)}", draw)


def map_plates(trends: pd.DataFrame, stations: pd.DataFrame) -> Iterator[Plate]:
    """The trends of a few indices, two maps to a plate, where several stations have a position."""
    placed = trends.merge(stations.dropna(subset=["latitude", "longitude"]), on="station")
    by_index = {name: rows for name, rows in placed.groupby("index", sort=False) if len(rows) > 1}
    names = sorted(by_index, key=lambda name: (*_MAPPED, name).index(name))[:_MOST_MAPS]
    for pair in (names[first : first + 2] for first in range(0, len(names), 2)):
        caption = (
            "Each station's trend is over its own complete years, free of rounding bias. "
            "A ring marks a trend whose 95% interval excludes zero."
        )
        panels = [
            Panel(
                _with_years(one, by_index[one]), partial(_draw_map, one, by_index[one]), margin=0.55
            )
            for one in pair
        ]
        yield Plate(f"Trends in {words.listed(pair)}", caption, panels, 2.6, ROOM_FOR_KEY)


def meaning(name: str) -> str:
    """What an index measures."""
    return INDICES[name].meaning.replace(": ", ", with ").replace(" C", " °C")


def _with_years(name: str, trends: pd.DataFrame) -> str:
    period = words.span(trends["first_year"].min(), trends["last_year"].max())
    return f"{name}, within {period} (ringed: significant at 5%)"


def _draw_beside(name: str, rows: pd.DataFrame, naive: str, legend: bool, axes: Axes) -> None:
    _draw_series(name, rows, naive, axes)
    _draw_trend(rows, axes)
    if legend:
        legend_below(axes)


def _draw_trend(rows: pd.DataFrame, axes: Axes) -> bool:
    """Draw the least-squares line, and tell whether there were years enough for one."""
    if len(rows) < FEWEST_YEARS:
        return False
    ends = rows["year"].iloc[[0, -1]]
    line = np.polynomial.Polynomial.fit(rows["year"], rows["expected"], 1)
    axes.plot(ends + 0.5, line(ends.to_numpy()), "--", c=INK, lw=1.1, label="trend")
    return True


def _draw_series(name: str, rows: pd.DataFrame, naive: str, axes: Axes) -> None:
    years = on_calendar(rows)
    axes.plot(years.index, years["naive"], ".-", c=ORANGE, ms=2.5, lw=1.1, label=naive)
    axes.plot(years.index, years["expected"], ".-", c=BLUE, ms=2, lw=0.9, label="free of rounding")
    year_axis(axes, years.index[0] - 1, years.index[-1] + 1)
    low, high = axes.get_ylim()
    if INDICES[name].unit == "days" and high - low < _SHORTEST_AXIS_IN_DAYS:
        low = max((low + high - _SHORTEST_AXIS_IN_DAYS) / 2, min(low, -0.25))
        axes.set_ylim(low, low + _SHORTEST_AXIS_IN_DAYS)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=ROUND_STEPS))
    axes.set_ylabel(words.symbol(INDICES[name].unit))


def _draw_map(name: str, rows: pd.DataFrame, axes: Axes) -> None:
    chart, index = Map.around(axes, rows["latitude"], rows["longitude"]), INDICES[name]
    colours = "BrBG" if index.elements == ("PRCP",) else DIVERGING
    if name in _WARMTH_FALLS:
        colours = colours.removesuffix("_r") if colours.endswith("_r") else f"{colours}_r"
    norm = CenteredNorm(halfrange=rows["trend"].abs().quantile(0.95) or 1)
    dots = chart.dots(
        rows["latitude"], rows["longitude"], len(rows), c=rows["trend"], cmap=colours, norm=norm
    )
    dots.set(edgecolor=INK, linewidth=0.25)
    # A ring stands clear of its dot, since an edge would not show on a dark one.
    clear = ((rows["lower"] > 0) | (rows["upper"] < 0)).to_numpy()
    x, y = dots.get_offsets()[clear].T
    ring = (np.sqrt(dots.get_sizes()[0]) * 1.35 + 1.2) ** 2
    axes.scatter(x, y, ring, facecolors="none", edgecolors=INK, linewidths=0.6, zorder=1.2)
    chart.key(dots, f"{words.symbol(index.unit)} per decade", extend="both")
