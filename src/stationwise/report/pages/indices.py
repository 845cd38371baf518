"""The page of `indices`."""

from pathlib import Path

import pandas as pd

from stationwise.analysis.indices.summary import (
    naive_is,
    network_series,
    rounding_effects,
    series_trend,
)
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
    several, naive = len(stations) > 1, naive_is(run.log)
    fitted = {
        name: words.measured(*series_trend(rows), "+") for name, rows in series.groupby("index")
    }
    effects["fitted"] = effects["index"].map(fitted).where(effects["trend"].notna())
    terms = dict(glossary.INDICES)
    if naive.capitalize() not in terms:
        del terms["As archived"]
        terms[naive.capitalize()] = "The index of the archived values plus their adjustments."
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
        finding=_finding(effects, several, naive),
        facts=facts | {"Base period": words.span(*run.settings["baseline"])},
        sections=[
            _effects_table(effects, several, naive),
            *map_plates(trends, stations),
            *series_plates(series, naive, several=several),
            _trends_table(trends, stations, naive),
        ],
        terms=terms | {name: f"{meaning(name)}." for name in effects["index"]},
        method="The indices are those of the Expert Team on Climate Change Detection and Indices "
        "(ETCCDI). A year has none if it lacks over 15 days, or a month of it over 3.",
    )


def _finding(effects: pd.DataFrame, several: bool, naive: str) -> str:
    if effects.empty:
        return "No year is complete enough for an index."
    rows = {row["index"]: row for row in effects.to_dict("records")}
    row = rows[next(name for name in (*_HEADLINES, *rows) if name in rows)]

    def both(true: str, rounded: str, sign: str = "") -> str:
        shown = (
            words.with_unit(words.decimal(row[x], 2, sign), row["unit"]) for x in (true, rounded)
        )
        return "{} free of rounding bias, against {} {}".format(*shown, naive)

    finding = f"{row['index']} averages {both('expected', 'naive')}."
    if pd.notna(row["trend"]):
        finding += (
            f" Its {'mean ' * several}trend per decade is {both('trend', 'naive_trend', '+')}."
        )
    return finding


def _effects_table(effects: pd.DataFrame, several: bool, naive: str) -> Table:
    columns: dict[str, Column] = {
        "index": ("Index", str),
        "unit": ("Unit", words.symbol),
        "naive": (f"Mean {naive}", words.decimal),
        "expected": ("Mean free of rounding", words.decimal),
        "naive_trend": (f"Trend {naive}", words.signed),
        "fitted": ("Trend free of rounding", str),
    }
    if several:
        del columns["fitted"]
        columns["trend"] = ("Trend free of rounding", words.signed)
        columns["fitted"] = ("Trend of the network's mean", str)
        columns["largest_trend_change"] = ("Largest change of a station's trend", words.decimal)
    caption = "Means are over all complete years. Trends are per decade"
    caption += ", and the first two are averaged over the stations." if several else "."
    caption += " After ± stands half the 95% interval."
    return Table.of("What rounding did", caption, effects, columns)


def _trends_table(trends: pd.DataFrame, stations: pd.DataFrame, naive: str) -> Table:
    columns: dict[str, Column] = {
        "station": ("Station", str),
        "name": ("Name", str),
        "index": ("Index", str),
        "first_year": ("From", str),
        "last_year": ("To", str),
        "naive": (naive.capitalize(), words.signed),
        "trend": ("Trend", words.signed),
        "lower": ("Lower", words.signed),
        "upper": ("Upper", words.signed),
        "unit": ("Unit", words.symbol),
        "base_share": ("Base period held", words.percent),
    }
    named = trends.merge(stations[["station", "name"]], on="station")
    shown = named if len(stations) > 1 else trends.drop(columns="station")
    caption = (
        "Per decade. Lower and upper bound the 95% interval, which allows for correlated years."
    )
    return Table.of("Trends", caption, shown, columns)
