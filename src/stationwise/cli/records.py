"""`stationwise records`."""

from typing import Annotated

from stationwise.cli._analysis import SERIES_SHOWN, TableFile, conclude
from stationwise.cli._shared import (
    DecodeOptions,
    Elements,
    Inputs,
    option,
    showing_progress,
)
from stationwise.model.options import TableOptions

LEAST_CHANCE_SHOWN = 0.05


def records(
    inputs: Inputs,
    *,
    out: TableFile,
    element: Elements = None,
    lowest: Annotated[bool, option("Record lows instead of highs.", "--lowest")] = False,
    decoding: DecodeOptions,
    table: TableOptions,
) -> None:
    """List the years that may hold each record, with their chances."""
    from stationwise.api import analyses

    with showing_progress() as progress:
        holders = analyses.records(
            inputs,
            element=element,
            lowest=lowest,
            out=out,
            keep=SERIES_SHOWN,
            progress=progress,
            **decoding,
            **table,
        )
    all_time = holders[holders["month"].isna()].drop(columns=["month", "day", "year"])
    rank = all_time.groupby(["station", "element"]).cumcount()
    likeliest = all_time[(rank == 0) | (all_time["probability"] >= LEAST_CHANCE_SHOWN)]
    conclude(holders, out, likeliest.round({"corrected": 2, "probability": 3}))
