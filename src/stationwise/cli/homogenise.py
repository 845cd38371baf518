"""`stationwise homogenise`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stationwise.api._options import PipelineOptions
from stationwise.cli._shared import Inputs, OutFolder, finish, option, showing_progress
from stationwise.model.errors import with_flags
from stationwise.model.options import Help

if TYPE_CHECKING:
    from stationwise.store.exchange import Format


class HomogeniseOptions(PipelineOptions, total=False):
    """What to homogenise, what is known of its breaks, and how to write it."""

    stations: Annotated[Path, Help("Positions, where the input has none.", "FILE", Path)]
    element: Annotated[
        list[str],
        Help("TMAX, TMIN or TAVG; repeatable. Default: those in the input.", "NAME", list[str]),
    ]
    breaks: Annotated[
        Path, Help("An edited breaks.csv, or a table of stations and dates.", "FILE", Path)
    ]
    baseline: Annotated[
        str, Help("The normals' years. Default: the latest standard period.", "YEAR-YEAR")
    ]
    format: Annotated[
        "Format", Help("Of the series: csv (default), netcdf, ghcn, climatol or rhtests.", "NAME")
    ]


def homogenise(
    inputs: Inputs,
    *,
    out: OutFolder,
    fill: Annotated[bool, option("Fill gaps and replace outliers.")] = True,
    report: Annotated[bool, option("Write report.html.")] = True,
    options: HomogeniseOptions,
) -> None:
    """Free monthly or daily temperatures of breaks, outliers and gaps.

    To review the breaks, edit the column decision of breaks.csv, and run again with --breaks.
    """
    from stationwise.api.homogenise import homogenise
    from stationwise.report.adjustments import summary

    with showing_progress() as options["progress"]:
        result = homogenise(inputs, out=out, fill=fill, report=report, **options)
    typer.echo("\n".join([*summary(result), *map(with_flags, result.notes), f"Wrote {out}"]))
    finish(result.log)
