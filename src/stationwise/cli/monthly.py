"""`stationwise monthly`."""

from pathlib import Path
from typing import Annotated

import typer

from stationwise.api._options import PipelineOptions
from stationwise.cli._shared import Inputs, OutFolder, finish, option, showing_progress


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
    options: PipelineOptions,
) -> None:
    """Make monthly means for `average`, with changes of precision as candidate breaks."""
    from stationwise.api.monthly import save_monthly

    with showing_progress() as options["progress"]:
        size, log = save_monthly(
            inputs, out=out, stations=stations, element=element, report=report, **options
        )
    typer.echo(
        f"Wrote {size['months']:,} months from {size['stations']:,} stations, "
        f"with {size['candidate_breaks']:,} candidate breaks, to {out}"
    )
    finish(log)
