"""An average's series and its coverage."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from stationwise.averaging.result import Average
from stationwise.averaging.seasons import STANDARD_SEASONS
from stationwise.report import warming, words
from stationwise.report.average_tables import is_adjusted
from stationwise.report.canvas import Panel, Plate
from stationwise.report.colours import BLUE, COLD, INK, ORANGE, OTHER_SERIES, PALE, SKY, WARM
from stationwise.report.comparison import Comparison
from stationwise.report.figures.axis import (
    ROUND_STEPS,
    count_axis,
    filled_steps,
    on_calendar,
    share_axis,
    year_axis,
    zero_line,
)
from stationwise.report.own_stations import own_stations, reporting_by_month

_FEWEST_YEARS = 8
"""A shorter series is drawn month by month."""
_LONGEST_NAME = 40
"""Characters that fit in a legend."""


def series_plates(average: Average, comparisons: Sequence[Comparison]) -> Iterator[Plate]:
    """The anomaly with its 95% band, and then its difference from each published series."""
    yearly = len(average.annual) >= _FEWEST_YEARS
    what = "Annual" if yearly else "Monthly"
    caption = f"{what} means over {average.region}."
    if average.errors is not None:
        caption += " The band is the 95% interval; it does not cover biases that stations share."
    if yearly and is_adjusted(average.annual):
        caption += " The unadjusted series is the same average without any adjustment for breaks."
    if comparisons:
        periods = words.listed(dict.fromkeys(words.span(*other.matched) for other in comparisons))
        caption += f" Published series are shifted to the same mean as this one over {periods}."
    draw = partial(draw_series, average, comparisons, yearly=yearly)
    yield Plate(warming.subject(average), caption, [Panel(f"{what} anomaly", draw)], 3.1, lead=True)
    if comparisons:
        draw = partial(_draw_differences, average, comparisons, yearly=yearly)
        caption = "The published series less this one, on their common baseline, coloured as above."
        if average.errors is not None:
            caption += " The band is this one's 95% interval alone."
        yield Plate(
            "Against published series", caption, [Panel("Difference", draw)], 1.6, lead=True
        )


def draw_series(
    average: Average, comparisons: Sequence[Comparison], axes: Axes, *, yearly: bool = True
) -> None:
    """The anomaly by year or by month."""
    ours = on_calendar(average.annual if yearly else average.monthly)
    _draw_lines(axes, average, ours["anomaly"], ours["uncertainty"])
    if adjusted := yearly and is_adjusted(average.annual):
        axes.plot(ours.index, ours["unadjusted"], color=ORANGE, lw=0.9, label="unadjusted")
    for other, colour in zip(comparisons, cycle(OTHER_SERIES)):
        theirs = _shared(other, yearly=yearly)["published"]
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


def _shared(other: Comparison, *, yearly: bool) -> pd.DataFrame:
    """A published series may have years alone."""
    return on_calendar(other.annual if yearly or other.monthly.empty else other.monthly)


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
        both = _shared(other, yearly=yearly)
        axes.plot(both.index, both["published"] - both["anomaly"], color=colour, linewidth=1)
    axes.set_ylabel("Published less this (°C)")


def seasons_plates(average: Average) -> Iterator[Plate]:
    """The four seasons on one scale, if there are years enough."""
    by_season = [(name, rows) for name, rows in average.seasons.groupby("season", sort=False)]
    by_season.sort(key=lambda season: STANDARD_SEASONS.index(season[0]))
    if average.seasons["year"].nunique() < _FEWEST_YEARS:
        return
    reach = 1.05 * average.seasons["anomaly"].agg(["min", "max"]).to_numpy()

    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        years = on_calendar(rows)
        edges = np.append(years.index - 0.5, years.index[-1] + 0.5)
        anomaly = years["anomaly"].fillna(0)
        for side, colour in ((np.maximum, WARM), (np.minimum, COLD)):
            filled_steps(axes, side(anomaly, 0), edges, color=colour)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=ROUND_STEPS))
        _years(axes, average)
        axes.set(ylim=(min(reach[0], -0.1), max(reach[1], 0.1)), xlabel="")

    panels = [Panel(f"{name} (°C)", partial(draw, rows), margin=0.5) for name, rows in by_season]
    caption = f"Each season's anomaly from {words.span(*average.baseline)}."
    yield Plate("The seasons", caption, panels, 1.6, 0.35)


def coverage_plate(average: Average) -> Plate:
    """The stations, the coverage and the uncertainty through time."""
    own, monthly = own_stations(average), average.monthly
    if inside := len(own) < len(average.stations):
        monthly = monthly.assign(stations=reporting_by_month(average, own))
    reporting = on_calendar(monthly)["stations"].fillna(0)
    # A network of summers alone would be drawn as a comb.
    in_season = np.isin(np.ceil(12 * (reporting.index % 1)), average.monthly["month"])
    reporting = reporting[in_season]

    def stations(axes: Axes) -> None:
        axes.step(reporting.index, reporting, where="mid", color=INK, linewidth=1)
        axes.set_ylim(top=1.08 * reporting.max())
        count_axis(axes, "Stations in the region" if inside else "Stations")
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


def _years(axes: Axes, average: Average) -> None:
    first, last = average.monthly["year"].iloc[[0, -1]]
    year_axis(axes, first, last + 1)
