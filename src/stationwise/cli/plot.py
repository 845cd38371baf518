"""`stationwise plot`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import stationwise as sw
from stationwise.cli._shared import option
from stationwise.model.errors import InputError, StationwiseError

Kind = StrEnum("Kind", ["bars", "stripes", "smoothed", "anomaly_map", "normals_map"])
_FORMATS = (".pdf", ".svg", ".png", ".eps", ".jpg", ".tif", ".tiff")


def plot(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The output folder of average.")],
    kind: Annotated[Kind, typer.Argument(help="The figure to draw.")],
    *,
    out: Annotated[Path, option("The picture to write: .pdf, .svg or .png.", metavar="FILE")],
    region: Annotated[str | None, option("One region of a split.", metavar="NAME")] = None,
    place: Annotated[str | None, option("One of the run's places.", metavar="NAME")] = None,
    months: Annotated[
        str | None, option("A season or a month, such as JJA or July.", metavar="LIST")
    ] = None,
    year: Annotated[
        int | None, option("Of anomaly_map. Default: the last complete one.", metavar="YEAR")
    ] = None,
    start: Annotated[int | None, option("The first year of a series.", metavar="YEAR")] = None,
    window: Annotated[
        int | None, option("The years that smoothed fits a line to. Default: 42.", metavar="N")
    ] = None,
) -> None:
    """Draw one figure for print from the output of average."""
    from stationwise.store.output import reporting_write_errors
    from stationwise.store.record import written_by

    if out.suffix.lower() not in _FORMATS:
        raise StationwiseError(f"`--out {out}` must end in one of {', '.join(_FORMATS)}.")
    if region is not None and place is not None:
        raise StationwiseError("Give `--region` or `--place`, not both.")
    if (command := written_by(folder)) not in (None, "average"):
        raise InputError(f"This is an output of {command}. Give one of average.", str(folder))
    result = sw.load(folder)
    assert isinstance(result, sw.Average)
    if region is not None:
        result = result.regions[region]
    if place is not None:
        result = result.places[place]
    figure = result.plot(kind, months=months, year=year, start=start, window=window)
    with reporting_write_errors(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(out)
    typer.echo(f"Wrote {out}")
