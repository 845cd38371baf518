"""One decoded series: its levels, eras and last digits (Rhines et al. 2015, Figs. 1a and 2)."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from stationwise.analysis.summary import Summary
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.precision.posterior import DIGITS
from stationwise.precision.result import UNEXPLAINED, DecodedSeries
from stationwise.precision.tables import segments_table
from stationwise.report import words
from stationwise.report.canvas import ROOM_FOR_LEGEND, Panel, Plate, legend_below, size_in_points
from stationwise.report.colours import GREY, INK, PALE, protocol_colour, text_on
from stationwise.report.figures.axis import ROUND_STEPS, along_time, share_axis, time_axis

# A record's whole range has hundreds of levels, too close to tell apart, so a window is shown.
_COARSE_LEVELS, _ARCHIVE_LEVELS = 6, 40
# A record with fewer values gets a wider window, since a narrow one would miss whole seasons.
_SPARSE = 1000
_CALENDAR_COLUMNS = {"Y": "year", "M": "month", "D": "day", "h": "hour"}
# Sizes that keep the dots and labels legible in a panel of the page's width.
_FEWEST_COLUMNS, _UNDATED_COLUMNS = 8, 60
_DOT_WIDTHS, _POINTS_PER_LETTER = (3.4, 7.0), 5.6
_STRIP = (0.915, 0.085)
"""The bottom and height of the eras, as shares of the axes."""
_QUANTITIES = {"rain": "depth", "snow": "depth", "humidity": "value"}


@dataclass(frozen=True, eq=False)
class Levels:
    """How many values each column of time has on each archived level of a window."""

    edges: NDArray[Any]
    """The edges of the columns, as times or positions."""
    period: str
    window: tuple[float, float]
    column: Integers
    row: Integers
    """Each dot's row in the series' lookup table."""
    count: Integers

    @classmethod
    def of(cls, one: DecodedSeries) -> Self:
        """Count a series' values."""
        edges, period = _columns(one)
        low, high = window = _fullest_window(one)
        archived = one.lookup.archived
        shown = np.flatnonzero(((low < archived) & (archived < high) & _informative(one))[one.row])
        column = np.searchsorted(edges, one.series.labels[shown], side="right") - 1
        keys, count = np.unique(column * len(archived) + one.row[shown], return_counts=True)
        return cls(edges, period, window, *np.divmod(keys, len(archived)), count)


def series_plate(one: DecodedSeries, name: str) -> Plate:
    """The values on their levels under the eras, beside the last digits."""
    series, levels = one.series, Levels.of(one)
    shown = one.lookup.archived[levels.row]
    low, high = (f"{end:g}".replace("-", words.MINUS) for end in (shown.min(), shown.max()))
    extent = f"from {low} to {high}" if low != high else f"of {low}"
    title = f"Eras, and values {words.with_unit(extent, series.grid.unit.name)}"
    caption = (
        f"This range holds {words.percent(levels.count.sum() / len(one))} of the values. A dot's "
        f"area shows how many lie on one level in one {levels.period}, and its colour their "
        "decoded protocol."
    )
    if truncated := _truncated(one):
        caption += f" Below zero, {words.listed(truncated)} archives a reading one step too high."
    if one.lookup.off_lattice[levels.row].any():
        caption += " Crosses are values that no protocol of their era can give."
    if any(era.mixture for era in one.eras):
        caption += " Where protocols interleave, each value has the colour of its likeliest."
    if len(one.eras) > 1:
        caption += " The black bar under each change of era is its 95% interval."
    panels = [Panel(title, partial(draw_levels, one, levels), 3.3, 0.85)]
    digits = Summary.of([one]).digits[series.element]
    if digits.any():
        panels.append(digits_panel(digits))
        caption += f" {DIGITS_CAPTION}"
    heading = words.station_named(series.station, name)
    return Plate(
        f"{heading}: {words.element_at(series.element, series.level)}",
        caption,
        panels,
        2.8,
        ROOM_FOR_LEGEND,
    )


def draw_levels(one: DecodedSeries, levels: Levels, axes: Axes) -> None:
    """Figure 2 of the paper."""
    edges, lookup, (low, high) = along_time(levels.edges), one.lookup, levels.window
    x, y = (edges[:-1] + edges[1:])[levels.column] / 2, lookup.archived[levels.row]
    off_lattice = lookup.off_lattice[levels.row]
    across, up = size_in_points(axes)
    closest = np.diff(np.unique(y)).min(initial=high - low) / (high - low)
    width = np.clip(min(1.25 * across / (len(edges) - 1), 1.2 * up * closest), *_DOT_WIDTHS)
    area = width**2 * levels.count / np.quantile(np.append(levels.count, 1), 0.98)
    handles = {}
    for number in one.followed:
        name, own = (
            one.protocols[number].name,
            (lookup.protocol[levels.row] == number) & ~off_lattice,
        )
        colour = protocol_colour(name)
        axes.scatter(x[own], y[own], area[own], colour, linewidths=0, zorder=0.5)
        handles[name] = Line2D([], [], color=colour, marker="o", markersize=5, linestyle="")
    if off_lattice.any():
        (handles[UNEXPLAINED],) = axes.plot(
            x[off_lattice], y[off_lattice], "x", c=INK, ms=3, mew=0.6, zorder=0.6
        )
    axes.set_rasterization_zorder(0.7)

    segments = segments_table([one])
    time_axis(axes, levels.edges[0], levels.edges[-1])
    draw_eras(axes, segments, *_STRIP, transform=axes.get_xaxis_transform())
    legend_below(axes, handles=list(handles.values()), labels=list(handles))

    ticks = np.asarray(MaxNLocator(7, steps=ROUND_STEPS).tick_values(low, high))
    quantity = _QUANTITIES.get(one.variable.name, one.variable.name)
    axes.set_yticks(ticks[(low <= ticks) & (ticks <= high)])
    axes.set_ylim(low - 0.02 * (high - low), high + 0.17 * (high - low))
    axes.set_ylabel(f"Archived {quantity} ({words.symbol(one.series.grid.unit.name)})")


def draw_eras(
    axes: Axes, segments: pd.DataFrame, bottom: float, height: float, **where: Any
) -> None:
    """One series' eras as a strip, named where there is room."""
    start, end, earliest, latest = (
        along_time(segments[name]) for name in ("start", "end", "start_earliest", "start_latest")
    )
    names = segments["protocol"].tolist()
    colours = list(map(protocol_colour, names))
    spans = list(zip(start, end - start, strict=True))
    axes.broken_barh(spans, (bottom, height), color=colours, linewidth=0.5, **where)
    if len(names) > 1:
        x = np.column_stack([earliest[1:], latest[1:], latest[1:] * np.nan]).ravel()
        y = np.full_like(x, bottom - 0.25 * height)
        axes.plot(x, y, color=INK, marker="|", markersize=4, linewidth=1.2, **where)
    room = (end - start) / np.ptp(axes.get_xlim()) * size_in_points(axes)[0]
    labelled = room > _POINTS_PER_LETTER * np.array(list(map(len, names))) + 2
    for era in np.flatnonzero(labelled):
        centre, middle, ink = (
            (start[era] + end[era]) / 2,
            bottom + 0.45 * height,
            text_on(colours[era]),
        )
        axes.text(centre, middle, names[era], c=ink, size=8.5, ha="center", va="center", **where)


DIGITS_CAPTION = (
    "Last digits are shown as archived, and after each value is spread over the interval that it "
    "stands for; the dashed line is an even spread."
)


def digits_panel(digits: Floats) -> Panel:
    """Figure 1a of the paper, from the values by last digit: archived, and then corrected."""

    def draw(axes: Axes) -> None:
        archived, corrected = digits / digits[0].sum()
        axes.bar(range(DIGITS), archived, color=PALE, label="archived")
        axes.axhline(1 / DIGITS, color=GREY, linewidth=0.8, linestyle="--")
        axes.plot(corrected, color=INK, marker="o", markersize=3.5, linewidth=1, label="corrected")
        axes.set(xticks=range(DIGITS), xlim=(-0.6, DIGITS - 0.4), xlabel="Last digit")
        share_axis(axes, "Share of values", 1.28 * max(archived.max(), corrected.max()))
        axes.legend(loc="upper right", labelspacing=0.25)

    return Panel("Last digits", draw)


def _informative(one: DecodedSeries) -> Mask:
    """Marks the rows of the lookup table that are not dry days or calms, unless all values are."""
    inside = one.variable.informative(one.lookup.archived)
    return inside if one.tally[inside].any() else np.ones_like(inside)


def _truncated(one: DecodedSeries) -> list[str]:
    """The eras' protocols that differ from correct rounding only below zero."""
    protocols = (one.protocols[number] for number in one.followed)
    return list(dict.fromkeys(each.name for each in protocols if each.archiving == "trunc"))


def _fullest_window(one: DecodedSeries) -> tuple[float, float]:
    grid = one.series.grid
    step = float(grid.step)
    steps = [one.protocols[era.protocol].step_in(grid.unit) for era in one.eras]
    # A brief, coarse era must not crowd the levels of all the others.
    usual = [s for s, era in zip(steps, one.eras, strict=True) if era.size > len(one) / 50]
    width = step * max(_ARCHIVE_LEVELS, round(_COARSE_LEVELS * max(usual or steps) / step))
    width *= 3 if len(one) < _SPARSE else 1
    used = (one.tally > 0) & _informative(one)
    frost = used & (one.lookup.archived < 0)
    if _truncated(one) and frost.any():
        used = frost
    levels, which = np.unique(one.lookup.archived[used], return_inverse=True)
    below = np.append(0, np.bincount(which, one.tally[used]).cumsum())
    stops = np.searchsorted(levels, levels + width + step / 2)
    first = int(np.argmax(below[stops] - below[:-1]))
    return levels[first] - step / 2, levels[stops[first] - 1] + step / 2


def _columns(one: DecodedSeries) -> tuple[NDArray[Any], str]:
    """The edges of the columns of dots, in the longest calendar unit that gives enough of them."""
    first, last = one.series.labels[[0, -1]]
    if not one.series.dated:
        size = -(-(last + 1 - first) // _UNDATED_COLUMNS)
        return np.arange(first, last + size + 1, size), f"run of {words.counted(size, 'value')}"
    for unit in _CALENDAR_COLUMNS:
        edges = np.arange(first.astype(f"M8[{unit}]"), last.astype(f"M8[{unit}]") + 2)
        if len(edges) > _FEWEST_COLUMNS:
            break
    return edges.astype(first.dtype), _CALENDAR_COLUMNS[unit]
