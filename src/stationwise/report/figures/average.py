"""An average's series, its coverage and its trend map."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.ticker import MaxNLocator

from stationwise.averaging.field import ANOMALY_STEP, COVERAGE_STEP, MISSING, Field
from stationwise.averaging.result import Average, trend_weights
from stationwise.averaging.selection.caveats import POOR_COVERAGE
from stationwise.model.arrays import Floats
from stationwise.report import warming, words
from stationwise.report.canvas import Panel, Plate
from stationwise.report.colours import BLUE, DIVERGING, GREY, INK, ORANGE, OTHER_SERIES, PALE, SKY
from stationwise.report.comparison import Comparison
from stationwise.report.figures.axis import (
    ROUND_STEPS,
    count_axis,
    on_calendar,
    share_axis,
    year_axis,
    zero_line,
)
from stationwise.report.figures.maps import ROOM_FOR_KEY, Map

_FEWEST_YEARS = 8
"""A shorter series is drawn month by month."""
# Degrees per decade. A narrower scale would make a pattern of what no network can measure.
_NARROWEST_SCALE = 0.1
_LONGEST_NAME = 40
"""Characters that fit in a legend."""


def series_plates(average: Average, comparisons: Sequence[Comparison]) -> Iterator[Plate]:
    """The anomaly with its 95% band, and then its difference from each published series."""
    yearly = len(average.annual) >= _FEWEST_YEARS
    what = "Annual" if yearly else "Monthly"
    caption = f"{what} means over {average.region}."
    if average.errors is not None:
        caption += " The band is the 95% interval; it does not cover biases that stations share."
    if yearly and _is_adjusted(average):
        caption += " The dashed line is the same average without any adjustment for breaks."
    if comparisons:
        periods = words.listed(dict.fromkeys(words.span(*other.matched) for other in comparisons))
        caption += f" Published series are shifted to the same mean as this one over {periods}."
    draw = partial(draw_series, average, comparisons, yearly=yearly)
    yield Plate(warming.subject(average), caption, [Panel(f"{what} anomaly", draw)], 3.1)
    if comparisons:
        draw = partial(_draw_differences, average, comparisons, yearly=yearly)
        caption = "The published series less this one, on their common baseline, coloured as above."
        if average.errors is not None:
            caption += " The band is this one's 95% interval alone."
        yield Plate("Against published series", caption, [Panel("Difference", draw)], 1.6)


def draw_series(
    average: Average, comparisons: Sequence[Comparison], axes: Axes, *, yearly: bool = True
) -> None:
    """The anomaly by year or by month."""
    ours = on_calendar(average.annual if yearly else average.monthly)
    _draw_lines(axes, average, ours["anomaly"], ours["uncertainty"])
    if adjusted := yearly and _is_adjusted(average):
        axes.plot(ours.index, ours["unadjusted"], "--", color=GREY, lw=1, label="without breaks")
    for other, colour in zip(comparisons, cycle(OTHER_SERIES)):
        theirs = on_calendar(other.annual if yearly else other.monthly)["published"]
        # Matplotlib leaves out of a legend any label that starts with an underscore.
        label = words.shortened(other.name.lstrip("_"), _LONGEST_NAME)
        axes.plot(theirs.index, theirs, color=colour, linewidth=1, label=label)
    axes.set_ylabel(f"Anomaly from {words.span(*average.baseline)} (°C)")
    # Most series rise, which leaves this corner empty; the others are given room.
    low, high = axes.get_ylim()
    early = (ours["anomaly"] + ours["uncertainty"].fillna(0)).iloc[: len(ours) // 3 + 1].max()
    room = 0.075 * (1.5 + (average.errors is not None) + adjusted + len(comparisons))
    axes.set_ylim(low, max(high, low + (early - low) / max(1 - room, 0.5)))
    if comparisons or adjusted or average.errors is not None:
        axes.legend(loc="upper left")


def _is_adjusted(average: Average) -> bool:
    """Averages that were saved in format 1 have no unadjusted series."""
    annual = average.annual
    return "unadjusted" in annual and not annual["unadjusted"].equals(annual["anomaly"])


def _draw_lines(axes: Axes, average: Average, centre: pd.Series, spread: pd.Series) -> None:
    zero_line(axes)
    alone = (centre.notna() & centre.shift().isna() & centre.shift(-1).isna()).tolist()
    marks = {"marker": ".", "markevery": alone} if any(alone) else {}
    axes.plot(centre.index, centre, color=BLUE, zorder=3, label="this average", **marks)
    if average.errors is not None:
        band = centre.index, centre - spread, centre + spread
        axes.fill_between(*band, color=SKY, alpha=0.4, linewidth=0, label="95% interval")
    _years(axes, average)


def _draw_differences(
    average: Average, comparisons: Sequence[Comparison], axes: Axes, *, yearly: bool
) -> None:
    spread = on_calendar(average.annual if yearly else average.monthly)["uncertainty"]
    _draw_lines(axes, average, pd.Series(0.0, spread.index), spread)
    for other, colour in zip(comparisons, cycle(OTHER_SERIES)):
        both = on_calendar(other.annual if yearly else other.monthly)
        axes.plot(both.index, both["published"] - both["anomaly"], color=colour, linewidth=1)
    axes.set_ylabel("Published less this (°C)")


def coverage_plate(average: Average) -> Plate:
    """The stations, the coverage and the uncertainty through time."""
    reporting = on_calendar(average.monthly)["stations"].fillna(0)
    # A network of summers alone would be drawn as a comb.
    in_season = np.isin(np.ceil(12 * (reporting.index % 1)), average.monthly["month"])
    reporting = reporting[in_season]

    def stations(axes: Axes) -> None:
        axes.step(reporting.index, reporting, where="mid", color=INK, linewidth=1)
        axes.set_ylim(top=1.08 * reporting.max())
        count_axis(axes, "Stations")
        _years(axes, average)

    def coverage(axes: Axes) -> None:
        by_year = average.monthly.groupby("year")["coverage"].agg(["min", "mean", "max"])
        years = on_calendar(by_year.reset_index())
        axes.fill_between(years.index, years["min"], years["max"], color=PALE, linewidth=0)
        axes.plot(years.index, years["mean"], ".-", color=INK, linewidth=1, markersize=1.5)
        share_axis(axes, "Variance explained", 1.02)
        _years(axes, average)

    def uncertainty(axes: Axes) -> None:
        annual = on_calendar(average.annual)
        axes.plot(annual.index, annual["uncertainty"], color=BLUE, label="total")
        axes.plot(annual.index, annual["spatial"], color=ORANGE, linewidth=1, label="spatial")
        axes.plot(annual.index, annual["statistical"], ":", color=INK, label="statistical")
        axes.set(ylim=(0, 1.45 * annual["uncertainty"].max()), ylabel="Half the 95% interval (°C)")
        axes.legend(loc="upper right", labelspacing=0.2)
        _years(axes, average)

    panels = [Panel("Stations each month", stations, margin=0.85), Panel("Coverage", coverage)]
    caption = (
        "Coverage is the share of the region's weather variance that the stations explain: each "
        "year's mean, and the range of its months."
    )
    if average.errors is not None and len(average.annual) > 1:
        panels.append(Panel("Uncertainty of a year", uncertainty))
        caption += (
            " The spatial uncertainty comes from the weather where there are no stations, and the "
            "statistical from the stations' noise and breaks."
        )
    return Plate("Coverage through time", caption, panels, 1.9)


def trend_plate(field: Field, first: int, last: int) -> Plate:
    """Each cell's trend over some years."""
    trend, coverage = cell_trends(field, first, last)
    latitude, longitude = field.centres()
    poor = coverage < POOR_COVERAGE

    def draw(axes: Axes) -> None:
        edges = np.array([[-0.5], [0.5]]) * field.step
        chart = Map.around(axes, (latitude + edges).ravel(), (longitude + edges).ravel())
        scale = trend_scale(trend if poor.all() else trend[~poor])
        shown = np.ma.masked_where(poor, trend)
        cells = chart.cells(latitude, longitude, field.step, array=shown, **scale)
        ticks = MaxNLocator(7, steps=ROUND_STEPS)
        chart.key(cells, "Trend (°C per decade)", ticks=ticks).minorticks_off()

    caption = (
        f"The least-squares trend in each cell of {field.step:g}° that holds any of the region."
    )
    title = f"Trend over {words.span(first, last)}"
    if poor.any():
        title += " (grey: too few stations)"
        caption += (
            f" In grey cells the stations explain less than {POOR_COVERAGE:.0%} of the weather."
        )
    return Plate("Where it changed", caption, [Panel(title, draw)], 4.1, ROOM_FOR_KEY)


def trend_scale(trend: Floats) -> dict[str, Any]:
    """Red for warming and blue for cooling. Trends of one sign get all the shades of theirs."""
    low, high = np.quantile(trend, [0.02, 0.98])
    margin = max(0.05 * (high - low), (_NARROWEST_SCALE - high + low) / 2)
    low, high = low - margin, high + margin
    if low > 0:
        shades = 0.56, 1.0
    elif high < 0:
        shades = 0.0, 0.44
    else:
        shades, high = (0.0, 1.0), max(high, -low)
        low = -high
    levels = MaxNLocator(20, steps=ROUND_STEPS).tick_values(low, high)
    colours = ListedColormap(colormaps[DIVERGING](np.linspace(*shades, len(levels) + 1)))
    return {
        "cmap": colours.with_extremes(bad=PALE),
        "norm": BoundaryNorm(levels, colours.N, extend="both"),
    }


def cell_trends(field: Field, first: int, last: int) -> tuple[Floats, Floats]:
    """The slope of each cell's months in degrees per decade, and its mean coverage then."""
    month = field.first_month + np.arange(len(field.anomaly))
    used = (month // 12 >= first) & (month // 12 <= last) & (field.anomaly[:, 0] != MISSING)
    trend = np.einsum("m,mc", trend_weights(month, used)[used], field.anomaly[used])
    return trend * ANOMALY_STEP, field.coverage[used].mean(axis=0) * COVERAGE_STEP


def _years(axes: Axes, average: Average) -> None:
    first, last = average.monthly["year"].iloc[[0, -1]]
    year_axis(axes, first, last + 1)
