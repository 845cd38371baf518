"""The tables of an average as people read them, on a page or in a notebook."""

from functools import partial

import pandas as pd

from stationwise.averaging.result import Average
from stationwise.averaging.seasons import Season
from stationwise.report import warming, words
from stationwise.report.markup import Column, Table, whole
from stationwise.report.station_view import BREAK_COLUMNS, dated_breaks

_YEAR: dict[str, Column] = {
    "year": ("Year", str),
    "anomaly": ("Anomaly (°C)", words.signed),
    "uncertainty": ("±\xa095%", words.decimal),
    "unadjusted": ("Unadjusted (°C)", words.signed),
    "temperature": ("Temperature (°C)", words.decimal),
    "rank": ("Rank", whole),
    "chance_warmest": ("Chance warmest", words.chance),
}


def annual_table(average: Average, most: int | None = None) -> Table:
    """The years, the latest first."""
    coverage = average.monthly.groupby("year")["coverage"].mean()
    shown = average.annual.join(coverage, on="year")[::-1][:most]
    columns = _YEAR | {"coverage": ("Coverage", words.percent)}
    if not is_adjusted(average.annual):
        del columns["unadjusted"]
    return Table.of("Years", "Complete years only, as in annual.csv.", shown, columns)


def is_adjusted(annual: pd.DataFrame) -> bool:
    """Whether breaks changed the series. Averages of format 1 have no unadjusted one."""
    return "unadjusted" in annual and not annual["unadjusted"].equals(annual["anomaly"])


def latest_seasons_table(average: Average) -> Table:
    """The latest seasons and those of the last complete year, with each season's trend."""
    headline = average.annual["year"].max()
    recent = average.seasons.tail(8)
    latest = recent[(recent["year"] >= headline) | ~recent["season"].duplicated(keep="last")]
    years = average.seasons.groupby("season")["year"]
    columns: dict[str, Column] = {"season": ("Season", str), **_YEAR, "of": ("Of years", whole)}
    shown = latest.assign(of=latest["season"].map(years.size()))[::-1]
    if period := warming.trend_period(average):
        trends = (_trend(average, name, *period) for name in shown["season"])
        shown["trend"] = pd.Series(trends, shown.index, object)
        heading = f"Trend {words.span(*period)} (°C per decade)"
        columns["trend"] = heading, lambda trend: words.measured(trend[0], trend[1], "+")
    return Table.of("The latest seasons", "seasons.csv has those of every year.", shown, columns)


def _trend(average: Average, season: str, first: int, last: int) -> tuple[float, float] | None:
    years = average.seasons.loc[average.seasons["season"] == season, "year"]
    years = years[years.between(first, last)]
    if len(years) < (last - first) / 2:
        return None
    trend = average.trend(years.min(), years.max(), season)
    return trend.value, trend.uncertainty


def normals_table(average: Average) -> Table:
    """A row for each period of normals, with a column for each month."""
    normals = average.normals.set_index("month").dropna(axis=1, how="all")
    periods = {x: words.span(*x.split("_")[1:] or average.baseline) for x in normals}
    rows = normals.rename(columns=periods).T.reindex(columns=range(1, 13))
    rows = rows[~rows.index.duplicated()].sort_index()
    rows["year"] = rows.mean(axis=1, skipna=False)
    names = {month: Season((month,)).name[:3] for month in range(1, 13)} | {"year": "Year"}
    tenths = partial(words.decimal, places=1)
    columns: dict[str, Column] = {"period": ("Period", str)}
    columns |= {name: (name, tenths) for name in names.values()}
    shown = rows.rename(columns=names).reset_index(names="period")
    return Table.of("Normals", "Mean temperatures in °C, as in normals.csv.", shown, columns)


def parts_table(annual: pd.DataFrame, listed: pd.DataFrame, kind: str) -> Table:
    """The last complete year of each region or place. `kind` names the first column of both."""
    shown = listed.merge(annual.drop_duplicates(kind, keep="last"), on=kind, how="left")
    columns: dict[str, Column] = {kind: (kind.capitalize(), str), "country": ("Country", str)}
    if kind == "place":
        columns["elevation"] = "Height (m)", whole
    else:
        columns["stations"] = "Stations", whole
    columns |= _YEAR | {"year": ("Year", "{:.0f}".format)}
    if not is_adjusted(annual):
        del columns["unadjusted"]
    caption = f"The last complete year. {kind}s/annual.csv has every year."
    return Table.of(f"{kind.capitalize()}s", caption, shown, columns, len(shown))


def agreement_table(agreement: pd.DataFrame) -> Table:
    """An average against each published series."""
    thousandths = partial(words.decimal, places=3)
    columns: dict[str, Column] = {
        "name": ("Published series", str),
        "shared": ("Shared years", str),
        "matched": ("Common baseline", str),
        "difference": ("RMS difference (°C)", thousandths),
        "published_trend": ("Its trend (°C per decade)", thousandths),
        "trend": ("This trend (°C per decade)", thousandths),
    }
    caption = (
        "Of the annual means, over the complete years that both series have. RMS is the root of "
        "the mean square."
    )
    return Table.of("Agreement", caption, agreement, columns)


def stations_table(heading: str, caption: str, stations: pd.DataFrame) -> Table:
    """Every one of some stations, the longest records first."""
    columns: dict[str, Column] = {
        "station": ("Station", str),
        "name": ("Name", str),
        "latitude": ("°N", words.decimal),
        "longitude": ("°E", words.decimal),
        "elevation": ("Height (m)", whole),
        "first_year": ("From", str),
        "last_year": ("To", str),
        "n": ("Months", whole),
        "breaks": ("Breaks", whole),
        "weight": ("Weight", words.decimal),
    }
    ordered = stations.sort_values("n", ascending=False, kind="stable")
    return Table.of(heading, caption, ordered, columns, len(ordered))


def breaks_table(breaks: pd.DataFrame, stations: pd.DataFrame) -> Table:
    """The breaks of some stations."""
    named = dated_breaks(breaks).merge(stations[["station", "name"]], on="station")
    columns: dict[str, Column] = {"station": ("Station", str), "name": ("Name", str)}
    caption = (
        "A size is the new level less the old. The true date lies between the earliest and the "
        "latest with a chance of 95%."
    )
    return Table.of("Each break", caption, named, columns | BREAK_COLUMNS)
