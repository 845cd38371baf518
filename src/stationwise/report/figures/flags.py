"""Whole series with their flags: a station in detail, or many as strips."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from stationwise.model.arrays import Floats, Integers
from stationwise.model.series import DOUBTED, REJECTED, Series
from stationwise.quality.verdicts import by_station
from stationwise.report import words
from stationwise.report.canvas import ROOM_FOR_LEGEND, Panel, Plate, legend_above, legend_below
from stationwise.report.colours import GREY, INK, MINT, PALE, VERMILION
from stationwise.report.figures.axis import along_time, time_axis

FEW_STATIONS, STRIPS_PER_PLATE = 3, 20
# In pixels: the width of a strip, the heights of its parts, and the room above them for its name.
_COLUMNS, _TEMPERATURE, _RAIN, _LABEL = 960, 52, 20, 20
_STRIP = _LABEL + _TEMPERATURE + _RAIN
_COLOURS = {"TMAX": PALE, "TMIN": "#a6d4ee", "PRCP": MINT}
_MARKS = {DOUBTED: ("suspect", VERMILION), REJECTED: ("wrong", INK)}
_CAPTION = "A flag beyond the scale is drawn at its edge."


def worst_first(series: pd.DataFrame) -> list[str]:
    """The stations, by their numbers of wrong and then of suspect values."""
    totals = series.groupby("station")[["wrong", "suspect"]].sum()
    return list(totals.sort_values(["wrong", "suspect"], ascending=False, kind="stable").index)


def station_plates(
    drawn: Sequence[Series], series: pd.DataFrame, stations: pd.DataFrame
) -> list[Plate]:
    """The stations of the `drawn` series, the worst first."""
    held = by_station(one for one in drawn if one.verdict is not None)
    series = series[series["station"].isin(held)]
    names = stations.set_index("station")["name"]
    rows = [
        (words.shortened(words.station_named(one, names[one]), 60), held[one])
        for one in worst_first(series)
    ]
    if len(rows) <= FEW_STATIONS:
        return [plate for name, own in rows for plate in _in_detail(name, own)]
    return [
        Plate(
            f"Stations {start + 1} to {start + len(some)}",
            f"Temperatures lie above rain, and each station has its own scales. The bands span "
            f"all values but the wrong ones. {_CAPTION}",
            [Panel("", partial(_draw_strips, some), margin=0.2)],
            height=len(some) * _STRIP / 100,
            below=ROOM_FOR_LEGEND,
        )
        for start in range(0, len(rows), STRIPS_PER_PLATE)
        for some in [rows[start : start + STRIPS_PER_PLATE]]
    ]


def _flag_counts(series: Sequence[Series]) -> str:
    wrong, suspect = (
        sum(np.count_nonzero(one.verdict == verdict) for one in series)
        for verdict in (REJECTED, DOUBTED)
    )
    return f"{wrong:,} wrong, {suspect:,} suspect"


def _in_detail(name: str, series: Sequence[Series]) -> list[Plate]:
    ends = _ends(series)
    return [
        Plate(
            f"{one.element} at {name}",
            _CAPTION,
            [Panel(_flag_counts([one]), partial(_draw_series, one, ends))],
            height=1.8,
        )
        for one in sorted(series, key=lambda one: (one.element == "PRCP", one.element))
    ]


def _draw_series(series: Series, ends: NDArray[np.datetime64], axes: Axes) -> None:
    time, values = along_time(series.time), series.values
    low, high = _scale([series], margin=0.5)
    kept = np.where(series.verdict == REJECTED, np.nan, values)
    # Gaps get empty days, which the line does not bridge.
    gaps = np.flatnonzero(np.diff(time) > 1.5) + 1
    line = np.insert(time, gaps, np.nan), np.insert(kept, gaps, np.nan)
    axes.plot(*line, color=GREY, linewidth=0.3, alpha=0.6, rasterized=True)
    for verdict, (name, colour) in _MARKS.items():
        flagged = series.verdict == verdict
        dots = time[flagged], values[flagged].clip(low, high)
        axes.plot(*dots, "o", color=colour, markersize=3.5, mew=0, label=name, rasterized=True)
    time_axis(axes, *ends)
    axes.set_ylabel(words.symbol(series.grid.unit.name))
    legend_above(axes)


def _draw_strips(stations: Sequence[tuple[str, Sequence[Series]]], axes: Axes) -> None:
    """Paint the strips into one image, which is many times quicker than axes for each."""
    ends = _ends([one for _, series in stations for one in series])
    image = np.full((len(stations) * _STRIP, _COLUMNS, 4), 255, np.uint8)
    for number, (name, series) in enumerate(stations):
        top = number * _STRIP + _LABEL
        temperatures = [one for one in series if one.element != "PRCP"]
        _paint(image[top : top + _TEMPERATURE], temperatures, ends)
        rain = [one for one in series if one.element == "PRCP"]
        _paint(image[top + _TEMPERATURE : top + _TEMPERATURE + _RAIN], rain, ends)
        label = f"{name}: {_flag_counts(series)}"
        place = axes.get_yaxis_transform()
        axes.text(0, top - 3, label, transform=place, size=8.5, color=INK, va="bottom")
    left, right = along_time(ends)
    axes.imshow(image, aspect="auto", interpolation="none", extent=(left, right, len(image), 0))
    time_axis(axes, *ends)
    axes.set_yticks([])
    axes.tick_params(labeltop=True)
    axes.grid(axis="x", color=PALE, linewidth=0.4)
    axes.spines["left"].set_visible(False)
    handles = [
        *(Line2D([], [], color=colour, lw=6, label=name) for name, colour in _COLOURS.items()),
        *(Line2D([], [], color=c, marker="s", ms=4, ls="", label=n) for n, c in _MARKS.values()),
    ]
    legend_below(axes, handles=handles)


def _paint(
    image: NDArray[np.uint8], series: Sequence[Series], ends: NDArray[np.datetime64]
) -> None:
    if not series:
        return
    low, high = _scale(series, margin=0.2)
    first, last = ends.view(np.int64)
    rows, marks = np.arange(len(image))[:, None], []

    def row_of(values: Floats) -> Integers:
        shares = ((high - values) / (high - low)).clip(0, 1)
        return np.asarray(2 + shares * (len(image) - 5), np.int64)

    for one in series:
        seconds, values = one.time.view(np.int64), one.values
        # In a short record, a day is wider than a pixel.
        edges = np.linspace(first, last, _COLUMNS + 1)
        starts = seconds.searchsorted(edges[:-1] - 43_200)
        held = seconds.searchsorted(edges[1:] + 43_200) > starts
        kept = np.where(one.verdict == REJECTED, np.nan, values)
        top, bottom = (extreme.reduceat(kept, starts[held]) for extreme in (np.fmax, np.fmin))
        held[held] = known = ~np.isnan(top)
        band = np.zeros(image.shape[:2], np.bool_)
        band[:, held] = (rows >= row_of(top[known])) & (rows <= row_of(bottom[known]))
        image[band] = _rgb(_COLOURS.get(one.element, GREY))
        for verdict in _MARKS:
            flagged = np.flatnonzero(one.verdict == verdict)
            columns = edges.searchsorted(seconds[flagged]).clip(2, _COLUMNS - 3)
            marks.append((verdict, row_of(values[flagged]), columns))
    for verdict, row, column in sorted(marks, key=lambda mark: mark[0]):
        reach = np.arange(-2, 3) if verdict == REJECTED else np.arange(1)
        dots = row[:, None, None] + reach[:, None], column[:, None, None] + reach
        image[dots] = _rgb(_MARKS[verdict][1])


def _scale(series: Sequence[Series], margin: float) -> tuple[float, float]:
    """The range of the values that are kept, and room beyond it for wrong ones."""
    kept = [one.counts[one.verdict != REJECTED] for one in series]
    extremes = [
        one.grid.values(np.array([counts.min(), counts.max()]))
        for one, counts in zip(series, kept, strict=True)
        if len(counts)
    ]
    low, high = (np.min(extremes), np.max(extremes)) if extremes else (0, 0)
    room = margin * max(high - low, 1)
    return float(low - room * (series[0].element != "PRCP")), float(high + room)


def _ends(series: Sequence[Series]) -> NDArray[np.datetime64]:
    first, last = min(one.time[0] for one in series), max(one.time[-1] for one in series)
    return np.array([first, max(last, first + np.timedelta64(1, "D"))])


def _rgb(colour: str) -> list[int]:
    return [*bytes.fromhex(colour[1:]), 255]
