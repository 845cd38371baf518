"""`stationwise restore`."""

from pathlib import Path
from typing import Annotated

from stationwise.cli._analysis import Seed, conclude
from stationwise.cli._shared import (
    DecodeOptions,
    Elements,
    Inputs,
    option,
    showing_progress,
)
from stationwise.model.options import TableOptions


def restore(
    inputs: Inputs,
    *,
    out: Annotated[Path, option("The .csv, .parquet or .nc file to write.", metavar="FILE")],
    element: Elements = None,
    draws: Annotated[int, option("How many times to draw each true value.", metavar="N")] = 1,
    seed: Seed = 0,
    decoding: DecodeOptions,
    table: TableOptions,
) -> None:
    """Write corrected values, and draws that undo the rounding."""
    from stationwise.api import analyses

    with showing_progress() as progress:
        restored = analyses.restore(
            inputs,
            element=element,
            draws=draws,
            seed=seed,
            out=out,
            keep=0,
            progress=progress,
            **decoding,
            **table,
        )
    conclude(restored, out)
