"""`stationwise indices`."""

from pathlib import Path
from typing import Annotated

import typer

from stationwise.api._options import PipelineOptions
from stationwise.cli._shared import Inputs, OutFolder, finish, option, showing_progress
from stationwise.model.options import Help


class IndexOptions(PipelineOptions, total=False):
    """Which indices, and what their definitions leave open."""

    index: Annotated[
        list[str], Help("Such as TX90p, FD or Rx1day; repeatable. Default: all.", "NAME", list[str])
    ]
    baseline: Annotated[str, Help("The percentiles' base period. Default: 1961-1990.", "YEAR-YEAR")]
    start: Annotated[int, Help("The first year of the indices and their trends.", "YEAR", int)]
    end: Annotated[int, Help("The last year of the indices and their trends.", "YEAR", int)]
    heavy_rain: Annotated[str, Help("What a day of Rnnmm reaches. Default: 1mm.", "AMOUNT")]
    element: Annotated[
        list[str], Help("Only this element, or what a column holds; repeatable.", "NAME", list[str])
    ]
    stations: Annotated[Path, Help("A station list, for maps.", "FILE", Path)]
    draws: Annotated[int, Help("Restorations to average over. Default: 4.", "N", int)]
    seed: Annotated[int, Help("The seed of the draws.", "N", int)]


def indices(
    inputs: Inputs,
    *,
    out: OutFolder,
    monthly: Annotated[bool, option("Add the indices of each month.", "--monthly")] = False,
    report: Annotated[bool, option("Write report.html.")] = True,
    options: IndexOptions,
) -> None:
    """Compute the 27 ETCCDI indices of extremes, and their trends.

    naive is the index of the archived values, plus their adjustments if they are homogenised.
    expected is also free of rounding bias.
    """
    from stationwise.api.indices import indices
    from stationwise.report.words import counted

    with showing_progress() as options["progress"]:
        result = indices(inputs, out=out, monthly=monthly, report=report, keep=0, **options)
    if len(result.stations) == 1 and len(result.trends):
        shown = result.trends.drop(columns=["station", "years", "base_share"])
        typer.echo("Trends per decade:\n" + shown.round(2).to_string(index=False))
    stations, trends = (
        counted(len(result.stations), "station"),
        counted(len(result.trends), "trend"),
    )
    typer.echo(f"Wrote the indices of {stations}, with {trends}, to {out}")
    finish(result.log)
