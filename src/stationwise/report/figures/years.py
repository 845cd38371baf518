"""A yearly series as a climate statement shows it: bars, stripes, and a smoothed line.

Each takes a table of year, anomaly and uncertainty, and draws in the style of the axes.
"""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from stationwise.model.arrays import Floats
from stationwise.report import words
from stationwise.report.colours import COLD, DIVERGING, GREY, INK, WARM
from stationwise.report.figures.axis import year_axis, zero_line

SMOOTHING_YEARS = 42
"""With tricube weights, a window of this width leaves as little noise as a 30-year mean."""
_SHADES = 33
"""Of the stripes. With fewer than 50, Matplotlib keeps the colour bar as vectors."""


def draw_bars(axes: Axes, years: pd.DataFrame, label: str) -> None:
    """Each year's anomaly, red above the baseline and blue below, with its 95% interval."""
    year, anomaly, spread = years["year"], years["anomaly"], years["uncertainty"]
    axes.bar(year, anomaly, 0.82, color=np.where(anomaly < 0, COLD, WARM), linewidth=0)
    if spread.notna().any():
        ends = anomaly - spread, anomaly + spread
        axes.vlines(year, *ends, color=INK, alpha=0.45, linewidth=0.5, label="95% interval")
        axes.legend(loc="upper left", frameon=False)
    axes.axhline(0, color=INK, linewidth=0.6)
    _frame(axes, years, label)


def draw_stripes(axes: Axes, years: pd.DataFrame, label: str) -> None:
    """A stripe for each year, as in Ed Hawkins' warming stripes. A missing year is left empty."""
    edges = np.arange(years["year"].min(), years["year"].max() + 2)
    anomaly = years.set_index("year")["anomaly"].reindex(edges[:-1]).to_numpy()
    scale = CenteredNorm(halfrange=np.nanmax(np.abs(anomaly)) or 1)
    shades = colormaps[DIVERGING].resampled(_SHADES)
    stripes = axes.pcolormesh(
        edges - 0.5, [0, 1], anomaly[None], cmap=shades, norm=scale, edgecolors="face", lw=0.2
    )
    axes.figure.colorbar(stripes, ax=axes, label=label, aspect=18, pad=0.02)
    year_axis(axes, edges[0] - 0.5, edges[-1] - 0.5)
    axes.set(xlabel="", yticks=[])
    axes.spines[:].set_visible(False)


def draw_smoothed(axes: Axes, years: pd.DataFrame, label: str, window: int) -> None:
    """The years, and the local regression through them. Neither line bridges a missing year."""
    smooth = years.assign(smooth=smoothed(years["year"], years["anomaly"], window))
    every = smooth.set_index("year").reindex(range(years["year"].min(), years["year"].max() + 1))
    anomaly, spread = every["anomaly"], every["uncertainty"]
    zero_line(axes)
    axes.plot(anomaly, ".-", color=GREY, linewidth=0.6, markersize=3, label="each year")
    if spread.notna().any():
        band = every.index, anomaly - spread, anomaly + spread
        axes.fill_between(*band, color=GREY, alpha=0.2, linewidth=0, label="95% interval")
    axes.plot(every["smooth"], color=WARM, linewidth=2.2, label=f"smoothed over {window} years")
    axes.legend(loc="upper left", frameon=False)
    _frame(axes, years, label)


def smoothed(years: pd.Series, values: pd.Series, window: int) -> Floats:
    """At each year, the straight line through its `window` years with tricube weights (LOESS).

    Near the ends the window is cut short, and the line carries the slope to the last year.
    """
    apart = np.subtract.outer(years.to_numpy(float), years.to_numpy(float))
    weight = np.clip(1 - np.abs(2 * apart / window) ** 3, 0, None) ** 3
    weight /= weight.sum(axis=1, keepdims=True)
    centre = np.sum(weight * apart, axis=1, keepdims=True)
    spread = np.sum(weight * (apart - centre) ** 2, axis=1, keepdims=True)
    # A year with no other in its window has no slope, and keeps its value.
    tilt = centre * (apart - centre) / np.where(spread > 0, spread, 1)
    return np.asarray((weight * (1 - tilt)) @ values.to_numpy())


def _frame(axes: Axes, years: pd.DataFrame, label: str) -> None:
    """Label the axes, and give the last year's value."""
    first, last = years["year"].iloc[[0, -1]]
    year_axis(axes, first - 1, last + 1)
    axes.set(xlabel="", ylabel=label)
    low, high = axes.get_ylim()
    axes.set_ylim(low - 0.07 * (high - low), high + 0.04 * (high - low))
    value = words.measured(years["anomaly"].iloc[-1], years["uncertainty"].iloc[-1], "+")
    axes.text(0.99, 0.015, f"{last}: {value} °C", transform=axes.transAxes, ha="right", va="bottom")
