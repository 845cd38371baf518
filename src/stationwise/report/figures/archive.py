"""Many decoded series at once (Rhines et al. 2015, Figs. 7 and 8)."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator

from stationwise.analysis.decoding import Decoding
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.precision.catalogue import variable_of
from stationwise.report import words
from stationwise.report.canvas import ROOM_FOR_LEGEND, Panel, Plate, legend_above, legend_below
from stationwise.report.colours import GREY, PALE, SEQUENTIAL, protocol_colour
from stationwise.report.figures.axis import (
    count_axis,
    filled_steps,
    share_axis,
    time_axis,
    year_axis,
)
from stationwise.report.figures.maps import ROOM_FOR_KEY, Map
from stationwise.report.figures.series import DIGITS_CAPTION, digits_panel, draw_eras

# More series or elements than these would make a page too long to read.
MOST_TIMELINES = 40
MOST_ELEMENTS = 6
# As in the paper's Figure 8, stations below this diversity stay in the background.
_UNIFORM = 0.05
# What fits on one line of a legend, and beside a timeline.
_PROTOCOLS_NAMED = 8
_ROW_HEIGHT, _LONGEST_LABEL, _INCHES_PER_LETTER = 0.27, 36, 0.082


def timeline_plates(decoding: Decoding) -> Iterator[Plate]:
    """Each series' eras on a line, with a plate for each variable since they reuse colours."""
    segments = decoding.segments
    elements = map(
        words.element_at, segments["element"], segments.get("level", [None] * len(segments))
    )
    several = len(decoding.stations) > 1
    labels = [
        f"{s} {e}" if several else e for s, e in zip(segments["station"], elements, strict=True)
    ]
    variables = [
        variable_of(element, Grid(UNITS[unit], Fraction(1))).name
        for element, unit in zip(segments["element"], segments["unit"], strict=True)
    ]
    for _, eras in segments.assign(label=labels, kind=variables).groupby("kind", sort=False):
        margin = 0.3 + _INCHES_PER_LETTER * min(eras["label"].str.len().max(), _LONGEST_LABEL)
        yield Plate(
            f"Eras of {words.listed(eras['element'].unique())}",
            "Eras are drawn across gaps. A black bar under a change is its 95% interval.",
            [Panel("", partial(_draw_timelines, eras), margin=max(margin, 0.75))],
            _ROW_HEIGHT * (eras["label"].nunique() + 0.5),
        )


def _draw_timelines(segments: pd.DataFrame, axes: Axes) -> None:
    first, last = segments["start"].to_numpy().min(), segments["end"].to_numpy().max()
    time_axis(axes, first, max(last, first + (86_400 if first.dtype.kind == "M" else 1)))
    by_series = segments.groupby("label", sort=False)
    for row, (_, eras) in enumerate(by_series):
        draw_eras(axes, eras, -row - 0.3, 0.64)
    labels = [words.shortened(label, _LONGEST_LABEL) for label, _ in by_series]
    axes.set_yticks(-np.arange(len(labels)), labels, size=9, parse_math=False)
    axes.set_ylim(0.2 - len(labels), 0.5)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    names = segments.groupby("protocol")["n"].sum().nlargest(_PROTOCOLS_NAMED).index
    handles = [Patch(color=protocol_colour(name), label=name) for name in names]
    legend_above(axes, handles=handles)


def main_elements(decoding: Decoding) -> list[str]:
    """The elements, those with the most series first."""
    series = decoding.series.groupby("element")["n"].agg(["size", "sum"])
    return list(series["size"][series["sum"] > 0].sort_values(ascending=False, kind="stable").index)


def element_plates(decoding: Decoding, element: str) -> Iterator[Plate]:
    """An element's protocols through time, its last digits, and its maps."""
    by_year, digits = (
        decoding.summaries[name].pipe(lambda table: table[table["element"] == element])
        for name in ("protocols_by_year", "digits")
    )
    panels, captions = [], []
    if len(by_year):
        peak = by_year.groupby("year")["n"].sum().max()
        panels.append(Panel("Protocols through time", partial(draw_shares, by_year), 3.3))
        captions.append(
            "The share of each year's values that was read in each protocol. The grey curve above "
            f"is the number of values, which peaks at {peak:,} a year."
        )
    if len(digits):
        panels.append(digits_panel(digits[["archived", "corrected"]].to_numpy().T))
        captions.append(DIGITS_CAPTION)
    if panels:
        yield Plate(f"How {element} was read", " ".join(captions), panels, 2.6, ROOM_FOR_LEGEND)
    yield from _geography(decoding, element)


def draw_shares(by_year: pd.DataFrame, axes: Axes) -> None:
    """Figure 7 of the paper, by year."""
    counts = by_year.pivot(index="year", columns="protocol", values="n")
    years = np.arange(counts.index.min(), counts.index.max() + 2)
    counts = counts.reindex(years[:-1]).fillna(0)
    totals = counts.sum(axis=1).to_numpy(float)
    shares = counts / np.maximum(totals, 1)[:, None]
    # Protocols are ranked by their area in the figure, since those of early years have few values.
    named = shares.sum().nlargest(_PROTOCOLS_NAMED).index
    layers = {name: (shares[name], protocol_colour(name)) for name in named}
    if len(named) < len(shares.columns):
        layers["others"] = shares.drop(columns=named).sum(axis=1), GREY
    floor = np.zeros(len(totals))
    for name, (share, colour) in layers.items():
        ceiling = floor + share.to_numpy(float)
        filled_steps(axes, ceiling, years, floor, color=colour, label=name)
        floor = ceiling
    filled_steps(axes, 1.03 + 0.13 * totals / totals.max(), years, 1.03, color=PALE)
    year_axis(axes, years[0], years[-1])
    share_axis(axes, "Share of values", 1.17)
    axes.spines["left"].set_bounds(0, 1)
    legend_below(axes)


def _geography(decoding: Decoding, element: str) -> Iterator[Plate]:
    series = decoding.series[(decoding.series["element"] == element) & (decoding.series["n"] > 0)]
    unit = series["unit"].mode()[0]
    factors = {
        name: float(UNITS[name].scale / UNITS[unit].scale)
        for name in series["unit"].unique()
        if UNITS[name].dimension == UNITS[unit].dimension
    }
    series = series.assign(mean_precision=series["mean_precision"] * series["unit"].map(factors))
    # A sounding station has a series for each level, and its longest stands for it.
    longest = series.dropna(subset="mean_precision").sort_values("n", kind="stable")
    stations = longest.drop_duplicates("station", keep="last").merge(
        decoding.stations, on="station"
    )
    placed = stations.dropna(subset=["latitude", "longitude"])
    caption = (
        "Diversity is the chance that two of a station's values were read by different practices. "
        "Mean precision is the mean width of the interval that a value stands for."
    )
    label = f"Mean precision ({words.symbol(unit)})"
    if len(placed) > 1:
        caption += f" Stations with a diversity under {_UNIFORM} are grey."
        if unplaced := len(stations) - len(placed):
            caption += f" Not shown, for want of a position: {words.counted(unplaced, 'station')}."
        panels = [
            Panel("Diversity", partial(_map_diversity, placed), margin=0.55),
            Panel("Mean precision", partial(_map_precision, placed, label), margin=0.55),
        ]
        yield Plate(f"Precision of {element} by station", caption, panels, 2.3, ROOM_FOR_KEY)
    elif len(stations) > MOST_TIMELINES / 2:
        panels = [
            Panel("Diversity", partial(_histogram, stations["diversity"], "Diversity")),
            Panel("Mean precision", partial(_histogram, stations["mean_precision"], label)),
        ]
        caption += " With a list of the stations' positions, these would be maps."
        yield Plate(f"Precision of {element} by station", caption, panels, 1.8)


def _map_diversity(stations: pd.DataFrame, axes: Axes) -> None:
    chart = Map.around(axes, stations["latitude"], stations["longitude"])
    shown = stations.sort_values("diversity", key=lambda each: each >= _UNIFORM, kind="stable")
    colours = colormaps[SEQUENTIAL].with_extremes(under="#b0b0b0")
    scale = {"c": shown["diversity"], "cmap": colours, "norm": Normalize(_UNIFORM, 0.8)}
    dots = chart.dots(shown["latitude"], shown["longitude"], len(shown), **scale)
    chart.key(
        dots, "Diversity", extend="both", ticks=[_UNIFORM, 0.2, 0.4, 0.6, 0.8], format="{x:g}"
    )


def _map_precision(stations: pd.DataFrame, label: str, axes: Axes) -> None:
    chart = Map.around(axes, stations["latitude"], stations["longitude"])
    precision = stations["mean_precision"]
    low, high = precision.quantile([0.002, 0.998])
    norm = LogNorm(low / 1.05, max(high * 1.05, 5 * low))
    scale = {"c": precision, "cmap": SEQUENTIAL, "norm": norm}
    dots = chart.dots(stations["latitude"], stations["longitude"], len(stations), **scale)
    key = chart.key(dots, label, ticks=LogLocator(subs=(1, 2, 5)), format="{x:g}")
    key.ax.xaxis.set_minor_locator(NullLocator())


def _histogram(values: pd.Series, label: str, axes: Axes) -> None:
    filled_steps(axes, *np.histogram(values, 40, (0, 1.05 * values.max() or 1)), color=GREY)
    axes.set_xlabel(label)
    count_axis(axes, "Stations")
