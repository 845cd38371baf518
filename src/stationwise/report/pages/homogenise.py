"""The page of `homogenise`."""

from pathlib import Path

import pandas as pd

from stationwise.homogenising.result import Homogenised
from stationwise.homogenising.summaries import Record
from stationwise.report import glossary, words
from stationwise.report.adjustments import finding, station_view
from stationwise.report.figures.homogenised import network_plates
from stationwise.report.markup import Column, Table, whole
from stationwise.report.pages.page import Run, write_page


def write_homogenised_page(
    folder: Path, run: Run, result: Homogenised, records: list[Record]
) -> None:
    """Write `report.html`, in which the reader picks any station."""
    stations, years = result.stations, result.values["time"].agg(["min", "max"]).dt.year
    write_page(
        folder,
        run,
        kind=f"Homogenised {'daily' if result.daily else 'monthly'} series",
        title=f"{words.listed(result.elements)} at {words.counted(len(result.places), 'station')}",
        finding=finding(result),
        facts={
            "Years": words.span(years["min"], years["max"]),
            "Values": whole(stations["n"].sum()),
            "Breaks": whole(stations["breaks"].sum()),
            "Outliers": whole(stations["outliers"].sum()),
            "Filled": whole(stations["filled"].sum()),
            "Normals": words.span(*result.baseline),
        },
        notes=result.notes,
        sections=[
            station_view(result, records),
            *network_plates(result, records),
            _stations_table(stations),
            _breaks_table(result.breaks),
        ],
        terms=glossary.HOMOGENISING,
        method="Each station is compared with the temperature field that its neighbours give, and "
        "brought to its latest level. A change that all stations share cannot be found.",
    )


def _stations_table(stations: pd.DataFrame) -> Table:
    columns: dict[str, Column] = {
        "station": ("Station", str),
        "name": ("Name", str),
        "element": ("Element", str),
        "breaks": ("Breaks", whole),
        "outliers": ("Outliers", whole),
        "filled": ("Filled", whole),
        "trend_observed": ("Trend before", words.signed),
        "trend_homogenised": ("Trend after", words.signed),
        "trend_uncertainty": ("±", words.decimal),
    }
    caption = "Trends are in °C per decade. Their uncertainty is that of the adjustments alone."
    return Table.of("Stations", caption, stations, columns)


def _breaks_table(breaks: pd.DataFrame) -> Table:
    columns: dict[str, Column] = {
        "station": ("Station", str),
        "element": ("Element", str),
        "year": ("Year", str),
        "month": ("Month", str),
        "size": ("Size, °C", words.signed),
        "uncertainty": ("±", words.decimal),
        "probability": ("Probability", words.percent),
        "cause": ("Cause", str),
        "decision": ("Decision", str),
    }
    caption = (
        "A size is the new level less the old, over the whole year. To review the breaks, write "
        "keep, reject or possible in the column decision of breaks.csv, add rows of your own, and "
        "give that file to the next run."
    )
    return Table.of("Breaks", caption, breaks, columns)
