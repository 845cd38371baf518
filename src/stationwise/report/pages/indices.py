"""The page of `indices`."""

from pathlib import Path

import pandas as pd

from stationwise.analysis.indices.summary import network_series, rounding_effects
from stationwise.report import glossary, words
from stationwise.report.figures.indices import map_plates, meaning, series_plates
from stationwise.report.markup import Column, Table
from stationwise.report.pages.page import Run, write_page

# The finding names the first of these that the run has.
_HEADLINES = ("TX90p", "TN90p", "FD", "Rx1day")


def write_indices_page(
    folder: Path, run: Run, sums: pd.DataFrame, trends: pd.DataFrame, stations: pd.DataFrame
) -> None:
    """Write `report.html` from the `yearly_sums` of the indices, and their trends."""
    series, effects = network_series(sums), rounding_effects(sums, trends)
    several = len(stations) > 1
    facts = {"Stations": f"{len(stations):,}", "Indices": f"{len(effects)}"}
    if len(years := sums.index.get_level_values("year")):
        facts["Years"] = words.span(years.min(), years.max())
    write_page(
        folder,
        run,
        kind="Indices of extremes",
        title=words.counted(len(stations), "station")
        if several
        else words.station_named(*stations[["station", "name"]].iloc[0]),
        finding=_finding(effects, several),
        facts=facts | {"Base period": words.span(*run.settings["baseline"])},
        sections=[
            _effects_table(effects, several),
            *map_plates(trends, stations),
            *series_plates(series, several=several),
            _trends_table(trends, stations),
        ],
        terms=glossary.INDICES | {name: f"{meaning(name)}." for name in effects["index"]},
        method="The indices are those of the Expert Team on Climate Change Detection and Indices "
        "(ETCCDI). A year has none if it lacks over 15 days, or a month of it over 3.",
    )


def _finding(effects: pd.DataFrame, several: bool) -> str:
    if effects.empty:
        return "No year is complete enough for an index."
    rows = {row["index"]: row for row in effects.to_dict("records")}
    row = rows[next(name for name in (*_HEADLINES, *rows) if name in rows)]

    def both(true: str, naive: str, sign: str = "") -> str:
        shown = (
            words.with_unit(words.decimal(row[x], 2, sign), row["unit"]) for x in (true, naive)
        )
        return "{} free of rounding bias, against {} as archived".format(*shown)

    finding = f"{row['index']} averages {both('expected', 'naive')}."
    if pd.notna(row["trend"]):
        finding += (
            f" Its {'mean ' * several}trend per decade is {both('trend', 'naive_trend', '+')}."
        )
    return finding


def _effects_table(effects: pd.DataFrame, several: bool) -> Table:
    columns: dict[str, Column] = {
        "index": ("Index", str),
        "unit": ("Unit", words.symbol),
        "naive": ("Mean as archived", words.decimal),
        "expected": ("Mean free of rounding", words.decimal),
        "naive_trend": ("Trend as archived", words.signed),
        "trend": ("Trend free of rounding", words.signed),
    }
    if several:
        columns["largest_trend_change"] = ("Largest change of a station's trend", words.decimal)
    caption = "Means are over all complete years. Trends are per decade"
    caption += ", and averaged over the stations." if several else "."
    return Table.of("What rounding did", caption, effects, columns)


def _trends_table(trends: pd.DataFrame, stations: pd.DataFrame) -> Table:
    columns: dict[str, Column] = {
        "station": ("Station", str),
        "name": ("Name", str),
        "index": ("Index", str),
        "first_year": ("From", str),
        "last_year": ("To", str),
        "naive": ("As archived", words.signed),
        "trend": ("Trend", words.signed),
        "lower": ("Lower", words.signed),
        "upper": ("Upper", words.signed),
        "unit": ("Unit", words.symbol),
    }
    named = trends.merge(stations[["station", "name"]], on="station")
    shown = named if len(stations) > 1 else trends.drop(columns="station")
    caption = (
        "Per decade. Lower and upper bound the 95% interval, which allows for correlated years."
    )
    return Table.of("Trends", caption, shown, columns)
