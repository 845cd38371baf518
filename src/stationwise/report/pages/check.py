"""The page of `check`."""

import pandas as pd

from stationwise.quality.record import Check
from stationwise.report import words
from stationwise.report.canvas import Plate
from stationwise.report.figures.flags import FEW_STATIONS, station_plates, worst_first
from stationwise.report.markup import Column, Table, whole
from stationwise.report.pages.page import Run, write_page
from stationwise.store.checked import SavedCheck

MOST_STATIONS_DRAWN = 200
_TERMS = {
    "wrong": "No weather could have made the value. Later commands leave it out.",
    "suspect": "The value is worth looking up in the original form, but most such values are real.",
    "likely": "The true value, if the slip that is named did happen. No value is ever replaced.",
    "lattice": "The values that the observer's scale allows, such as whole degrees Fahrenheit.",
}
_CHECKS = {
    Check.impossible: "The value lies beyond the world's records.",
    Check.unit: "The value would fit in another unit, such as Fahrenheit or inches.",
    Check.decimal: "The value would fit if its decimal point were moved by one place.",
    Check.sign: "The value would fit with the other sign.",
    Check.swapped: "The maximum and the minimum stand in each other's column.",
    Check.inconsistent: "The maximum is below the minimum, and nothing tells which is at fault.",
    Check.repeated: "Two weeks or more recur value for value, or the maxima equal the minima.",
    Check.stuck: "One value stands on more days in a row than the station's weather explains.",
    Check.zero: "A zero may have been keyed for a blank.",
    Check.shifted: "A spell agrees with the neighbours far better a day earlier or later.",
    Check.accumulated: "The amount may be the rain of several days, such as a weekend.",
    Check.climate: "The value lies far beyond all others of its time of year.",
    Check.spike: "The value is far from what the days around it suggest.",
    Check.neighbours: "The value is far from what the neighbouring stations suggest.",
}


def write_check_page(
    saved: SavedCheck,
    run: Run,
    series: pd.DataFrame,
    stations: pd.DataFrame,
    review: pd.DataFrame,
    *,
    counts: pd.DataFrame,
    wrong: pd.DataFrame,
) -> None:
    """Write `report.html`. `counts` are the flags by kind, and `wrong` the first wrong values."""
    n, condemned, suspect = series[["n", "wrong", "suspect"]].sum()
    drawn = list(saved.of_stations(set(worst_first(series)[:MOST_STATIONS_DRAWN])))
    compared = series["station"][series["neighbours"] > 0].nunique()
    found = f"{condemned:,} {'is' if condemned == 1 else 'are'} wrong and {suspect:,} suspect"
    note = f"The {MOST_STATIONS_DRAWN} stations with the most wrong values are drawn."
    plates = station_plates(drawn, series, stations)
    tables = _kinds_table(counts), _wrong_table(wrong, condemned)
    body: list[Plate | Table] = [*tables, *plates]
    if len(stations) <= FEW_STATIONS:
        body = [*plates, *tables]
    write_page(
        saved.folder,
        run,
        kind="Quality control",
        title=words.counted(len(stations), "station")
        if len(stations) > 1
        else words.station_named(*stations[["station", "name"]].iloc[0]),
        finding=f"Of {words.counted(n, 'value')}, {found}.",
        small_print="Later commands leave out the wrong values, and keep the suspect ones.",
        facts={
            "Stations": f"{len(stations):,}",
            "With neighbours": f"{compared:,}",
            "Wrong": _share(condemned / n),
            "Suspect": _share(suspect / n),
        },
        notes=[note] * (len(stations) > MOST_STATIONS_DRAWN),
        sections=[
            *[_review_table(review, stations)] * (len(stations) > 1),
            *body,
        ],
        terms=_TERMS | {str(one): _CHECKS[one] for one in sorted(_CHECKS.keys() & counts["check"])},
        method="The checks follow the ideas of Durre et al. (2010), Comprehensive automated "
        "quality assurance of daily surface observations, and also use each era's decoded lattice.",
    )


def _share(share: float) -> str:
    return f"{100 * share:.2g}%" if 1e-6 <= share < 0.1 else words.percent(share)


def _review_table(review: pd.DataFrame, stations: pd.DataFrame) -> Table:
    columns: dict[str, Column] = {
        "rank": ("Rank", whole),
        "station": ("Station", str),
        "name": ("Name", str),
        "wrong": ("Wrong", whole),
        "suspect": ("Suspect", whole),
        "detail": ("Mostly", str),
    }
    named = review.merge(stations[["station", "name"]], on="station")
    caption = "Those with the most wrong values. series.csv has the counts of all stations."
    return Table.of("Stations worth a look", caption, named, columns)


def _kinds_table(counts: pd.DataFrame) -> Table:
    sizes = {name: counts["n"].where(counts["verdict"] == name, 0) for name in ("wrong", "suspect")}
    kinds = counts.assign(**sizes).groupby("check", as_index=False)
    table = kinds.agg({"wrong": "sum", "suspect": "sum", "station": "nunique"})
    columns: dict[str, Column] = {
        "check": ("Check", str),
        "wrong": ("Wrong", whole),
        "suspect": ("Suspect", whole),
        "station": ("Stations", whole),
    }
    ordered = table.sort_values(["wrong", "suspect"], ascending=False)
    return Table.of("What was found", "Each value is counted once.", ordered, columns)


def _wrong_table(wrong: pd.DataFrame, total: int) -> Table:
    columns: dict[str, Column] = {
        "station": ("Station", str),
        "element": ("Element", str),
        "time": ("Date", words.moment),
        "value": ("Value", "{:g}".format),
        "likely": ("Likely", "{:g}".format),
        "check": ("Check", str),
        "evidence": ("Evidence", str),
    }
    caption = f"The first {len(wrong):,} of {total:,}. " * (len(wrong) < total)
    return Table.of("Wrong values", f"{caption}flags.csv has every flag.", wrong, columns)
