"""What an average learned of its stations: correlation, weights, breaks, and one at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from stationwise.averaging.field import Field
from stationwise.averaging.result import Average
from stationwise.geo.region import ALL_LAND
from stationwise.model.checks import near_matches
from stationwise.model.errors import StationwiseError
from stationwise.report import words
from stationwise.report.canvas import Panel, Plate, legend_above
from stationwise.report.colours import BLUE, GREY, INK, ORANGE, SEQUENTIAL, VERMILION
from stationwise.report.figures.axis import (
    count_axis,
    draw_break_years,
    filled_steps,
    mark_breaks,
    on_calendar,
    year_axis,
    zero_line,
)
from stationwise.report.figures.maps import ROOM_FOR_KEY, Map, Outline
from stationwise.report.own_stations import FEWEST_MONTHS, own_stations
from stationwise.report.station_view import cause_in_words, dated_breaks

# A shorter record is drawn month by month.
_FEWEST_YEARS = 8
_REGION_SHADE = "#e8e8e8"
_AS_SMALL_AS = 1000
"""The stations around a region get the dots of a map of so many."""


def fit_plates(average: Average) -> Iterator[Plate]:
    """The fitted correlation, and the weights and breaks of the region's own stations."""
    stations = own_stations(average)
    breaks = dated_breaks(average.breaks).merge(stations["station"])
    around = average.stations.drop(index=stations.index)
    weighted = stations["weight"].nunique() > 1
    region = None if average.region == ALL_LAND else average.gridded
    draw = partial(_map, stations, around, region, average.outline)
    panels = [Panel("Weights" if weighted else "Stations", draw, 2, 0.6)]
    caption = "A perfect station has weight 1, and a typical one about a half." * weighted
    caption += " The region is shaded." * (region is not None)
    caption += " Grey dots are stations around it, which are used too." * bool(len(around))
    if len(average.correlation):
        panels.append(Panel("Correlation", partial(_draw_correlation, average.correlation)))
        caption += (
            " The correlation is that of two stations' changes from one year to the next, as the "
            "median of the pairs at each distance. The stations' own noise keeps it below 1."
        )
    else:
        caption += " Too few stations overlap to fit a correlation, so a typical one is assumed."
    yield Plate("The stations", caption.strip(), panels, 2.7, ROOM_FOR_KEY)
    if len(breaks):
        causes = (
            f"{count:,} {cause_in_words(cause)}"
            for cause, count in breaks["cause"].value_counts().items()
        )
        where = f" at the stations in {average.region}" * bool(len(around))
        caption = (
            f"{words.counted(len(breaks), 'break')}{where}: {words.listed(causes)}. A size is the "
            "new level less the old. The smallest steps cannot be detected."
        )
        panels = [
            Panel("When", partial(draw_break_years, breaks, average.monthly["year"]), margin=0.85),
            Panel("How large", partial(_draw_break_sizes, breaks["size"]), margin=0.85),
        ]
        yield Plate("Breaks", caption, panels, 1.8)


def _map(
    stations: pd.DataFrame, around: pd.DataFrame, region: Field | None, outline: Outline, axes: Axes
) -> None:
    if region is None:
        chart = Map.around(axes, stations["latitude"], stations["longitude"])
    else:
        north, east = region.centres()
        held = np.append(north, stations["latitude"]), np.append(east, stations["longitude"])
        chart = Map.around(axes, *held, outline)
        chart.cells(north, east, region.step, facecolors=_REGION_SHADE)
    chart.dots(around["latitude"], around["longitude"], _AS_SMALL_AS, color="#aaaaaa")
    place = stations["latitude"], stations["longitude"], len(stations)
    if stations["weight"].nunique() > 1:
        chart.key(
            chart.dots(*place, c=stations["weight"], cmap=SEQUENTIAL, vmin=0, vmax=1), "Weight"
        )
    else:
        chart.dots(*place, color=BLUE)


def _draw_correlation(table: pd.DataFrame, axes: Axes) -> None:
    distance = table["distance_km"]
    axes.plot(distance, table["empirical"], "o", color=INK, markersize=3.5, label="station pairs")
    axes.plot(distance, table["fitted"], "-" if len(table) > 1 else "_", color=BLUE, label="fitted")
    axes.set(xlabel="Distance (km)", ylabel="Correlation", xlim=(0, 1.08 * distance.max() + 1))
    axes.set_ylim(min(0, table["empirical"].min() - 0.03), 1.02)
    axes.legend(loc="upper right" if table["empirical"].iloc[-1] < 0.5 else "lower left")


def _draw_break_sizes(sizes: pd.Series, axes: Axes) -> None:
    reach = max(1.0, np.ceil(sizes.abs().quantile(0.99, interpolation="higher")))
    counts, edges = np.histogram(sizes, 60 if len(sizes) > 500 else 20, (-reach, reach))
    filled_steps(axes, counts, edges, color=GREY)
    axes.axvline(0, color=INK, linewidth=0.6)
    beyond = f"; {words.counted(len(sizes) - counts.sum(), 'break')} beyond the axis"
    axes.set_xlabel("Size (°C)" + beyond * int(counts.sum() < len(sizes)))
    count_axis(axes, "Breaks")
    mean = f"mean {words.decimal(sizes.mean(), sign='+')} °C"
    axes.text(1, 0.98, mean, transform=axes.transAxes, ha="right", va="top", size=9)


def station_plates(average: Average, station: str) -> list[Plate]:
    """One station against what its neighbours predict, with its breaks."""
    site = find_station(average.stations, str(station))
    values = average.adjusted[average.adjusted["station"] == site["station"]]
    breaks = dated_breaks(average.breaks[average.breaks["station"] == site["station"]])
    heading = words.station_named(site["station"], site["name"])
    years = values["year"].min(), values["year"].max() + 1
    plates = [
        Plate(
            heading,
            "The station as observed, as adjusted to its latest level, and as the other stations "
            "predict it. All three are relative to the adjusted station's own mean seasonal cycle.",
            [Panel("Anomalies", partial(_draw_anomalies, values, years))],
            2.1,
        )
    ]
    if values["expected"].notna().any():
        caption = (
            f"Each month's departure from the prediction. The station has "
            f"{words.counted(len(breaks), 'break')} and a weight of {site['weight']:.2f}. "
            "Outliers are given less weight than their station."
        )
        draw = partial(_draw_departures, values, breaks, years)
        plates.append(
            Plate("Its difference from its neighbours", caption, [Panel("Months", draw)], 2.1)
        )
    return plates


def find_station(stations: pd.DataFrame, wanted: str) -> pd.Series:
    """The row of a station, by its identifier or its name."""
    names = stations["name"].fillna("").str.casefold()
    for found in (stations[stations["station"] == wanted], stations[names == wanted.casefold()]):
        if len(found) == 1:
            return found.iloc[0]
    similar = stations.loc[names.str.contains(wanted.casefold(), regex=False), "station"].tolist()
    hints = similar or near_matches(wanted, stations["station"], 3, 0.6) or stations["station"][:3]
    raise StationwiseError(
        f"{wanted!r} is not one station of this average. Give an identifier from its table "
        f"`stations`, such as {', '.join(hints[:3])}."
    )


def _draw_anomalies(values: pd.DataFrame, years: tuple[int, int], axes: Axes) -> None:
    columns = ["observed", "expected", "adjusted"]
    cycle = values.groupby("month")["adjusted"].transform("mean")
    monthly = values[["year", "month"]].join(values[columns].sub(cycle, axis=0))
    by_year = monthly.groupby("year", as_index=False)
    annual = by_year[columns].mean()[by_year.size()["size"] >= FEWEST_MONTHS]
    yearly = len(annual) >= _FEWEST_YEARS
    shown = on_calendar(annual if yearly else monthly)
    labels = ("observed", "predicted by neighbours", "adjusted")
    zero_line(axes)
    for column, label, colour in zip(columns, labels, (ORANGE, INK, BLUE), strict=True):
        width = 0.9 if column == "expected" else 1.3
        if shown[column].notna().any():
            axes.plot(shown.index, shown[column], ".-", c=colour, lw=width, ms=2, label=label)
    axes.set_ylabel(f"{'Annual' if yearly else 'Monthly'} anomaly (°C)")
    year_axis(axes, *years)
    legend_above(axes)


def _draw_departures(
    values: pd.DataFrame, breaks: pd.DataFrame, years: tuple[int, int], axes: Axes
) -> None:
    time = values["year"] + (values["month"] - 0.5) / 12
    departure = values["observed"] - values["expected"]
    outlier = values["weight"] < 0.999 * values["weight"].max()
    zero_line(axes)
    axes.plot(time[~outlier], departure[~outlier], ".", c=GREY, ms=4.5, mew=0, rasterized=True)
    if outlier.any():
        axes.plot(time[outlier], departure[outlier], "x", color=VERMILION, ms=3.5, label="outlier")
    months = on_calendar(values[["year", "month", "observed", "adjusted"]])
    level = (months["observed"] - months["adjusted"]).ffill(limit=12)
    axes.step(months.index, level, where="mid", color=BLUE, linewidth=1.8, label="fitted level")
    mark_breaks(axes, breaks)
    axes.set_ylabel("Observed less predicted (°C)")
    year_axis(axes, *years)
    legend_above(axes)
