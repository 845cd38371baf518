"""The page of `homogenise`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stationwise.homogenising.result import Homogenised
from stationwise.homogenising.summaries import Record
from stationwise.model.arrays import Floats
from stationwise.report import words
from stationwise.report.adjustments import comparisons, finding, kept_breaks
from stationwise.report.figures.homogenised import network_plates
from stationwise.report.markup import Column, Table, render, whole
from stationwise.report.pages.page import Run, write_page

_NAMED_NEIGHBOURS = 4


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
        explorer=render("station_picker.html", series=_series(result, records)),
        sections=[
            *network_plates(result, records),
            _stations_table(stations),
            _breaks_table(result.breaks),
        ],
        method="Each station is compared with the temperature field that its neighbours give, and "
        "brought to its latest level. A change that all stations share cannot be found.",
    )


def _series(result: Homogenised, records: list[Record]) -> list[dict[str, Any]]:
    """What the browser draws. It opens on the series whose trend has the largest `change`."""
    stations = result.stations.set_index(["station", "element"]).to_dict("index")
    names = {
        station: words.station_named(station, x["name"]) for (station, _), x in stations.items()
    }
    breaks: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for row in kept_breaks(result).to_dict("records"):
        breaks.setdefault((row["station"], row["element"]), []).append(_break(row))
    found = []
    for one in comparisons(result, records):
        row = stations[one.station, one.element]
        before, after = row["trend_observed"], row["trend_homogenised"]
        trend = (
            f"Trend per decade: {words.decimal(before, 2, '+')} °C as observed, "
            f"{words.measured(after, row['trend_uncertainty'], '+')} homogenised. "
        )
        neighbours = words.listed((names[x] for x in one.neighbours), _NAMED_NEIGHBOURS)
        found.append(
            {
                "label": f"{names[one.station]} · {one.element}",
                "about": f"{trend * bool(np.isfinite(after))}"
                f"{words.counted(row['outliers'], 'outlier')}, "
                f"{words.counted(row['filled'], 'filled value')}. "
                f"Neighbours: {neighbours or 'none'}.",
                "change": round(float(np.nan_to_num(abs(after - before))), 3),
                "first": int(one.years[0]),
                **{
                    name: _hundredths(getattr(one, name))
                    for name in ("before", "after", "reference")
                },
                "breaks": breaks.get((one.station, one.element), []),
            }
        )
    return found


def _break(row: dict[Any, Any]) -> dict[str, Any]:
    size = words.measured(row["size"], row["uncertainty"], "+")
    dates = (
        f"{row['year']}-{row['month']:02d}",
        " to ".join(dict.fromkeys([row["earliest"], row["latest"]])),
    )
    cells = [*dates, size, words.percent(row["probability"]), row["cause"]]
    return {"at": round(row["at"], 2), "cells": cells}


def _hundredths(values: Floats) -> list[int | None]:
    return [None if np.isnan(value) else round(100 * value) for value in values.tolist()]


def _signed(value: float) -> str:
    return words.decimal(value, 2, "+")


def _stations_table(stations: pd.DataFrame) -> Table:
    columns: dict[str, Column] = {
        "station": ("Station", str),
        "name": ("Name", str),
        "element": ("Element", str),
        "breaks": ("Breaks", whole),
        "outliers": ("Outliers", whole),
        "filled": ("Filled", whole),
        "trend_observed": ("Trend before", _signed),
        "trend_homogenised": ("Trend after", _signed),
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
        "size": ("Size, °C", _signed),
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
