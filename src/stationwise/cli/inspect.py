"""`stationwise inspect`."""

from typing import Annotated

import typer

from stationwise.cli._shared import Inputs, finish, option, showing_progress
from stationwise.model.errors import with_flags
from stationwise.model.log import ReadLog
from stationwise.model.options import TableOptions
from stationwise.report.words import tallied

_STATIONS_NAMED = 8


def inspect(
    inputs: Inputs,
    table: TableOptions,
    element: Annotated[
        list[str] | None, option("Only this element; repeatable.", metavar="NAME")
    ] = None,
) -> None:
    """Say how a file is read: format, stations, elements, units, span, what is left out."""
    from stationwise.api.inspect import inspect as inspect_inputs

    with showing_progress() as progress:
        found = inspect_inputs(inputs, element=element, progress=progress, **table)
    for name, files in found.log.formats.items():
        typer.echo(f"Format: {name}" + (f" ({files:,} files)" if files > 1 else ""))
    if found.listed_stations:
        typer.echo(f"Listed with their positions: {found.listed_stations:,} stations")
    if stations := list(found.series["station"].unique()):
        named = ", ".join(stations[:_STATIONS_NAMED]) + ", ..." * (len(stations) > _STATIONS_NAMED)
        typer.echo(f"Stations: {len(stations):,} ({named})\n")
        elements = found.elements.dropna(axis="columns", how="all")
        formats = {"n": "{:,}".format} | dict.fromkeys(["start", "end"], "{:%Y-%m-%d}".format)
        typer.echo(
            elements.to_string(
                index=False, formatters=formats, float_format="{:g}".format, na_rep=""
            )
            + "\n"
        )
    for sentence in found.log.assumptions:
        typer.echo(f"Assumed: {with_flags(sentence)}")
    for reason, count in found.log.left_out.items():
        typer.echo(f"Left out: {tallied(count, with_flags(reason))}")
        for example in found.log.examples[reason][:2]:
            typer.echo(f"  {with_flags(example)}")
    for reason, count in found.log.kept.items():
        typer.echo(f"Kept: {tallied(count, reason)}")
    finish(ReadLog(problems=found.log.problems))
