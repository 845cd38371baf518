"""`stationwise check`."""

from pathlib import Path
from typing import Annotated

import typer

import stationwise as sw
from stationwise.api._options import RunOptions
from stationwise.cli._shared import Inputs, OutFolder, finish, option, showing_progress

_STATIONS_SHOWN = 5


def check(
    inputs: Inputs,
    *,
    out: OutFolder,
    element: Annotated[
        list[str] | None,
        option("TMAX, TMIN, PRCP and so on; repeatable. Default: all of these.", metavar="NAME"),
    ] = None,
    stations: Annotated[
        Path | None, option("A station list, so that neighbours are consulted.", metavar="FILE")
    ] = None,
    flags: Annotated[
        Path | None, option("An earlier flags.csv, whose verdicts hold.", metavar="FILE")
    ] = None,
    report: Annotated[bool, option("Write report.html.")] = True,
    options: RunOptions,
) -> None:
    """Find wrong and suspect values in daily temperature and rain.

    The folder is input to the other commands, which leave out the wrong values. An archive of any
    size is streamed. A run that is killed resumes when it is started again.
    """
    with showing_progress() as options["progress"]:
        found = sw.check(
            inputs,
            out=out,
            element=element,
            stations=stations,
            flags=flags,
            report=report,
            **options,
        )
    n, wrong, suspect = found.series[["n", "wrong", "suspect"]].sum()
    size = len(found.stations)
    typer.echo(
        f"Checked {n:,} values from {size:,} station{'s' * (size != 1)}: "
        f"{wrong:,} wrong, {suspect:,} suspect."
    )
    for row in found.review.head(_STATIONS_SHOWN).itertuples():
        typer.echo(f"{row.station}: {row.detail}")
    typer.echo(f"Wrote {found.folder}")
    finish(found.log)
