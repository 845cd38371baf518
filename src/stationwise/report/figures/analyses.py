"""The tables of `restore`, `count`, `trend` and `records`."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stationwise.averaging.seasons import Season
from stationwise.model.errors import StationwiseError
from stationwise.report import words
from stationwise.report.canvas import Panel, Plate, alone, legend_above, legend_inside, stacked
from stationwise.report.colours import BLUE, INK, ORANGE, PALE, SKY
from stationwise.report.figures.axis import (
    ROUND_STEPS,
    count_axis,
    filled_steps,
    on_calendar,
    year_axis,
    zero_line,
)

# What stays legible in one figure: series, candidate years of a record, and bins of a histogram.
MOST_SERIES = 6
_CONTENDERS, _MOST_BINS = 8, 400


def analysis_figure(table: pd.DataFrame, axes: Axes | None) -> Figure:
    """All panels of a table. A lone one, or on the user's `axes` the first, is drawn for print."""
    first, *others = plates = analysis_plates(table)
    if axes is None and (others or len(first.panels) > 1):
        return stacked(plates)
    if others:
        raise StationwiseError(
            f"ax holds one series, and this table needs {len(plates)} panels. Choose its rows, "
            "as in table[table.element == 'TMAX'], and likewise for the station."
        )
    panel = first.panels[0]

    def draw(own: Axes) -> None:
        panel.draw(own)
        if own.get_legend():  # It would collide with a title of full width.
            legend_inside(own)

    return alone(replace(panel, title=f"{first.heading}. {panel.title}", draw=draw), axes)


def analysis_plates(table: pd.DataFrame) -> list[Plate]:
    """A plate for each series of a table, whose columns tell which analysis made it."""
    kinds: dict[str, Callable[[pd.DataFrame], list[Panel]]] = {
        "station element year as_read": _count_panels,
        "station element quantile trend": _trend_panels,
        "station element day probability": _record_panels,
        "station element archived draw_1": _restore_panels,
    }
    panels = next((f for names, f in kinds.items() if set(names.split()) <= set(table)), None)
    if panels is None or table.empty:
        raise StationwiseError(
            "Expected rows from count_days, quantile_trend, records, or restore with draws, "
            f"but got {len(table):,} rows of {', '.join(map(str, table.columns))}."
        )
    levelled = table if "level" in table else table.assign(level=np.nan)
    series = levelled.groupby(
        ["station", "element", "level"], sort=False, dropna=False, observed=True
    )
    if series.ngroups <= MOST_SERIES:
        return [
            Plate(f"{station}: {words.element_at(element, level)}{_scope(table)}", "", panels(rows))
            for (station, element, level), rows in series
        ]
    if panels is _trend_panels:
        return [
            _trends_plate(rows, _scope(table))
            for _, rows in table.groupby(["element", "unit", "quantile"], observed=True)
        ]
    raise StationwiseError(
        f"This table has {series.ngroups:,} series, and a figure holds {MOST_SERIES}. Choose some, "
        f"as in table[table.station == {table['station'].iloc[0]!r}]."
    )


def _scope(table: pd.DataFrame) -> str:
    """The threshold and the season, if the table still has them among its attributes."""
    threshold = re.sub(r"(?<=\d) ?(?=[CF]$)", " °", table.attrs.get("threshold", ""))
    scope = f" {threshold}" if threshold else ""
    if months := table.attrs.get("months"):
        scope += ", all year" if len(months) == 12 else f", {Season.of(months).name}"
    return scope


def _count_panels(rows: pd.DataFrame) -> list[Panel]:
    if rows["year"].isna().any():
        raise StationwiseError("These counts have no years to be drawn against: give dated values.")
    complete = rows["complete"].any()
    years = on_calendar(rows[rows["complete"]] if complete else rows).select_dtypes("number")

    def draw(axes: Axes, less: pd.Series | int) -> None:
        for name, colour, width in (
            ("naive", ORANGE, 2),
            ("as_read", INK, 1),
            ("expected", BLUE, 1),
        ):
            label = name.replace("_", " ")
            axes.plot(years.index, years[name] - less, ".-", c=colour, ms=3, lw=width, label=label)
        year_axis(axes, years.index[0] - 0.5, years.index[-1] + 0.5)

    def counts(axes: Axes) -> None:
        draw(axes, 0)
        count_axis(axes, "Days in each complete year" if complete else "Days (no year is complete)")
        legend_above(axes)

    def differences(axes: Axes) -> None:
        draw(axes, years["expected"])
        axes.set_ylabel("Count minus expected (days)")

    return [Panel("Counts", counts, 1.4), Panel("What rounding does", differences)]


def _trend_panels(rows: pd.DataFrame) -> list[Panel]:
    rows = rows.sort_values("quantile")

    def draw(axes: Axes) -> None:
        quantile = rows["quantile"]
        zero_line(axes)
        axes.vlines(quantile, rows["lower"], rows["upper"], color=SKY, lw=3, label="95% interval")
        axes.plot(quantile, rows["trend"], "o", color=BLUE, label="restored")
        axes.plot(quantile, rows["naive"], "x", color=ORANGE, mew=1.6, label="naive")
        axes.set(xlim=(0, 1), xlabel="Quantile", ylabel=_per_decade(rows))
        legend_above(axes)

    first, last = rows["first_year"].min(), rows["last_year"].max()
    period = "" if pd.isna(first) else f", {words.span(int(first), int(last))}"
    return [Panel(f"Trend by quantile{period}", draw, margin=0.85)]


def _trends_plate(rows: pd.DataFrame, scope: str) -> Plate:
    """Figure 9 of Rhines et al. (2015), for real series."""

    def draw(axes: Axes) -> None:
        reach = np.nanquantile(np.append(rows[["naive", "trend"]].abs(), 0.01), 0.99) or 0.01
        edges = np.linspace(-reach, reach, 42)
        filled_steps(axes, *np.histogram(rows["naive"], edges), color=PALE, label="naive")
        axes.stairs(*np.histogram(rows["trend"], edges), color=BLUE, lw=1.6, label="restored")
        axes.set_xlabel(_per_decade(rows))
        count_axis(axes, "Series")
        legend_above(axes)

    element, quantile = rows[["element", "quantile"]].iloc[0]
    heading = f"{element}{scope}, quantile {quantile:g}"
    return Plate(heading, "", [Panel(f"Trends of {len(rows):,} series", draw)], 1.6)


def _per_decade(rows: pd.DataFrame) -> str:
    return f"Trend ({words.symbol(rows['unit'].iloc[0])} per decade)"


def _record_panels(rows: pd.DataFrame) -> list[Panel]:
    overall = rows[rows["day"].isna()].nlargest(_CONTENDERS, "probability")
    daily = rows.dropna(subset="day").sort_values("probability", kind="stable")
    unit = words.symbol(rows["unit"].iloc[0])

    def contenders(axes: Axes) -> None:
        labels = [f"{row.year}: {row.archived:g} {unit}" for row in overall.itertuples()]
        axes.barh(labels, 100 * overall["probability"], color=BLUE, height=0.7)
        axes.set(xlim=(0, 100), ylim=(_CONTENDERS - 0.5, -0.6), xlabel="Chance of holding it (%)")

    def calendar(axes: Axes) -> None:
        place = daily["month"].astype(float) + (daily["day"].astype(float) - 0.5) / 31
        area = 22 * daily["probability"]
        axes.scatter(place, daily["year"], area, BLUE, linewidths=0, alpha=0.8)
        axes.set_xticks(np.arange(1.5, 13), list("JFMAMJJASOND"))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=ROUND_STEPS, integer=True, min_n_ticks=1))
        axes.set(xlim=(1, 13), xlabel="Calendar day", ylabel="Year")

    return [
        Panel("All-time record", contenders, margin=1.45),
        Panel("Daily records (a dot's area is the year's chance)", calendar, 2.2),
    ]


def _restore_panels(rows: pd.DataFrame) -> list[Panel]:
    def draw(axes: Axes) -> None:
        levels = np.unique(rows["archived"])
        low, high = rows["archived"].quantile([0.001, 0.999], interpolation="nearest")
        step = np.diff(levels).min() if len(levels) > 1 else 1.0
        # Bins of whole archive steps, lest they make a pattern of their own.
        width = step * np.ceil((high - low + step) / step / _MOST_BINS)
        edges = np.arange(low - step / 2, high + width, width)
        archived, restored = (np.histogram(rows[name], edges)[0] for name in ("archived", "draw_1"))
        filled_steps(axes, archived, edges, color=PALE, label="archived")
        axes.stairs(restored, edges, color=BLUE, label="restored")
        axes.set_xlabel(f"Value ({words.symbol(rows['unit'].iloc[0])}), in bins of {width:.3g}")
        count_axis(axes, "Values")
        legend_above(axes)

    return [Panel("Distribution", draw, margin=0.85)]
