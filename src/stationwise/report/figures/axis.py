"""Scales that several figures share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from stationwise.model.arrays import Floats
from stationwise.report import words
from stationwise.report.canvas import size_in_points
from stationwise.report.colours import GREY, PALE

ROUND_STEPS = (1, 2, 5, 10)
# Room for a label such as 1990, and a gap.
_POINTS_PER_TICK = 55
# Matplotlib refuses later times, and the last column of a record may end just after this.
_LAST_DATE = np.datetime64("9999-12-31T23:59")


def along_time(labels: Any) -> Floats:
    """Where times, or a plain array's positions, lie on an axis that `time_axis` labels."""
    labels = np.asarray(labels)
    return np.asarray(dates.date2num(labels) if labels.dtype.kind == "M" else labels, np.float64)  # type: ignore[no-untyped-call]


def time_axis(axes: Axes, first: Any, last: Any) -> None:
    """Label the horizontal axis from one time, or position, to another."""
    left, right = along_time([first, last])
    if np.asarray(first).dtype.kind == "M":
        right = min(right, along_time(_LAST_DATE).item())
        locator = dates.AutoDateLocator(minticks=3, maxticks=_ticks(axes) + 2)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        axes.set_xlabel("Year" if right - left > 4 * 365 else "Date")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(_ticks(axes), steps=ROUND_STEPS, integer=True))
        axes.set_xlabel("Position in the array")
    axes.set_xlim(left, right)


def year_axis(axes: Axes, first: float, last: float) -> None:
    """Label a horizontal axis of years, with their fractions."""
    locator = MaxNLocator(_ticks(axes), steps=ROUND_STEPS, integer=True, min_n_ticks=1)
    axes.xaxis.set_major_locator(locator)
    axes.set(xlim=(first, last), xlabel="Year")


def count_axis(axes: Axes, label: str) -> None:
    """Label a vertical axis of whole numbers from zero."""
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=ROUND_STEPS, integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(ylim=(0, max(1, axes.get_ylim()[1])), ylabel=label)


def share_axis(axes: Axes, label: str, top: float = 1) -> None:
    """Label a vertical axis of shares, in per cent."""
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=ROUND_STEPS))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0, symbol=None))
    axes.set(ylim=(0, top), ylabel=f"{label} (%)")


def filled_steps(
    axes: Axes, heights: ArrayLike, edges: ArrayLike, floor: ArrayLike = 0, **style: Any
) -> None:
    """Bars without gaps between `edges`. `Axes.stairs` takes many times as long."""
    top, bottom = (np.append(x, x[-1]) for x in np.broadcast_arrays(heights, floor))
    axes.fill_between(edges, bottom, top, step="post", linewidth=0, **style)


def draw_break_years(breaks: pd.DataFrame, years: pd.Series, axes: Axes) -> None:
    """How many breaks fall in each year."""
    edges = np.arange(years.min(), years.max() + 2)
    filled_steps(axes, *np.histogram(breaks["year"], edges), color=GREY)
    count_axis(axes, "Breaks each year")
    year_axis(axes, edges[0], edges[-1])


def mark_breaks(axes: Axes, breaks: pd.DataFrame) -> None:
    """A line at each of a station's breaks, with its date and its size."""
    starts, full_height = breaks["year"] + (breaks["month"] - 1) / 12, axes.get_xaxis_transform()
    axes.vlines(starts, 0, 1, GREY, "dashed", linewidth=0.8, transform=full_height)
    for at, size in zip(starts, breaks["size"], strict=True):
        label = f"{words.month_at(at)}  {words.signed(size)} °C"
        axes.text(at, 1, label, rotation=90, size=8, ha="right", va="top", transform=full_height)


def zero_line(axes: Axes) -> None:
    """Mark zero on the vertical axis."""
    axes.axhline(0, color=PALE, linewidth=0.8, zorder=0.9)


def on_calendar(table: pd.DataFrame) -> pd.DataFrame:
    """Index years, or months, by their middles. Gaps get empty rows, which lines do not bridge."""
    steps = 12 if "month" in table else 1
    place = steps * table["year"].to_numpy(np.int64) + np.asarray(table.get("month", 1), int) - 1
    every = np.arange(place.min(), place.max() + 1) if len(place) else place
    return table.set_axis(place).reindex(every).set_axis((every + 0.5) / steps)


def _ticks(axes: Axes) -> int:
    return max(3, round(size_in_points(axes)[0] / _POINTS_PER_TICK))
