"""The page of `monthly`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from stationwise.model.log import ReadLog
from stationwise.report import glossary, tables, words
from stationwise.report.figures.network import network_plates
from stationwise.report.pages.page import Run, write_page
from stationwise.store.monthly import read_outline


def write_monthly_page(
    folder: Path, inputs: Sequence[Path], settings: Mapping[str, Any], log: ReadLog
) -> None:
    """Write `report.html` beside the monthly means in `folder`."""
    reporting, stations, breaks = read_outline(folder)
    means = reporting.sum()[reporting.any()]
    years = words.span(reporting.index.min() // 12, reporting.index.max() // 12)
    protocols = {*breaks["before"], *breaks["after"]}
    write_page(
        folder,
        Run(inputs, settings, log),
        kind="Monthly means",
        title=words.station_named(*stations[["station", "name"]].iloc[0])
        if len(stations) == 1
        else words.counted(len(stations), "station"),
        finding=f"Monthly means of {words.listed(means.index)} for {years}. {_changes(breaks)}",
        facts={
            "Stations": f"{len(stations):,}",
            **{f"Means of {element}": f"{count:,}" for element, count in means.items()},
            "Years": years,
        },
        sections=[
            *network_plates(reporting, stations, breaks),
            tables.candidates_table(breaks, stations),
        ],
        terms=glossary.MONTHLY | glossary.protocol_terms(protocols),
        method="Means of corrected values. Months that lack 11 days, or 5 in a row, have none.",
    )


def _changes(breaks: pd.DataFrame) -> str:
    changes = breaks.drop_duplicates(["station", "year", "month"])
    if changes.empty:
        return "No change of observing practice was found, so there are no candidate breaks."
    return (
        f"Changes of observing practice give {words.counted(len(changes), 'candidate break')} "
        f"at {words.counted(changes['station'].nunique(), 'station')}."
    )
