"""`stationwise monthly`."""

from pathlib import Path
from typing import Annotated

import typer

from stationwise.cli._shared import (
    DecodeOptions,
    Inputs,
    OutFolder,
    finish,
    option,
    showing_progress,
)
from stationwise.model.options import TableOptions


def monthly(
    inputs: Inputs,
    *,
    out: OutFolder,
    stations: Annotated[
        Path | None, option("Positions: ghcnd-stations.txt, or a table.", metavar="FILE")
    ] = None,
    element: Annotated[
        str | None, option("TMAX, TMIN or TAVG. Default: all three.", metavar="NAME")
    ] = None,
    report: Annotated[bool, option("Write report.html.")] = True,
    decoding: DecodeOptions,
    table: TableOptions,
) -> None:
    """Make monthly means for `average`, with changes of precision as candidate breaks."""
    from stationwise.api.monthly import save_monthly

    with showing_progress() as progress:
        size, log = save_monthly(
            inputs,
            out=out,
            stations=stations,
            element=element,
            report=report,
            progress=progress,
            **decoding,
            **table,
        )
    typer.echo(
        f"Wrote {size['months']:,} months from {size['stations']:,} stations, "
        f"with {size['candidate_breaks']:,} candidate breaks, to {out}"
    )
    finish(log)
