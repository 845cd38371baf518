"""`stationwise average`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stationwise.cli._shared import (
    Inputs,
    Method,
    OutFolder,
    finish,
    option,
    showing_progress,
)
from stationwise.model.options import TableOptions

if TYPE_CHECKING:
    from stationwise.averaging.result import Average

_PLAIN = str.maketrans({"\N{EN DASH}": "-", "\N{MINUS SIGN}": "-", "\xa0": " ", "°": ""})
"""A terminal gets none of a page's typography."""


def average(
    inputs: Inputs,
    *,
    out: OutFolder,
    stations: Annotated[
        Path | None, option("Positions, where the input has none.", metavar="FILE")
    ] = None,
    element: Annotated[str, option("TAVG, TMAX, TMIN, or DTR for their range.")] = "TAVG",
    method: Annotated[Method, option("Ours, or the appendix to the letter.")] = Method.robust,
    region: Annotated[
        str | None,
        option(
            "land, a continent, country or state, W,S,E,N, or a GeoJSON file. Default: all land if "
            "the network spans the globe, otherwise the land around its stations."
        ),
    ] = None,
    split: Annotated[
        str | None,
        option("Also give the continents, countries or states, or a GeoJSON file's features."),
    ] = None,
    split_by: Annotated[
        str | None, option("The property that names the features. Default: name.", metavar="FIELD")
    ] = None,
    places: Annotated[
        Path | None,
        option(
            "Also give these places: name, latitude, longitude, and perhaps elevation.",
            metavar="FILE",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        option("Default: 1951-1980, or the data's span if they miss it.", metavar="YEAR-YEAR"),
    ] = None,
    start: Annotated[
        int | None, option("Default: 1850, or the first data if later.", metavar="YEAR")
    ] = None,
    end: Annotated[int | None, option("Default: the last data.", metavar="YEAR")] = None,
    breaks: Annotated[
        Path | None,
        option("Known breaks: station, year, month, and perhaps decision.", metavar="FILE"),
    ] = None,
    compare: Annotated[
        list[Path] | None,
        option(
            "Overlay on the report: a published monthly or annual series, or the folder of another "
            "average. Repeatable.",
            metavar="FILE",
        ),
    ] = None,
    no_breaks: Annotated[bool, option("Look for no breaks.", "--no-breaks")] = False,
    no_weights: Annotated[
        bool, option("Give every value the same weight.", "--no-weights")
    ] = False,
    no_uncertainty: Annotated[bool, option("Skip the intervals.", "--no-uncertainty")] = False,
    no_field: Annotated[bool, option("Write no field.nc.", "--no-field")] = False,
    no_report: Annotated[bool, option("Write no report.html.", "--no-report")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Of the random draws.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Threads to use. Default: every core.")
    ] = None,
    table: TableOptions,
) -> None:
    """Average monthly station temperatures over land, by the Berkeley Earth method."""
    from stationwise.api.average import average

    with showing_progress() as progress:
        result = average(
            inputs,
            region=region,
            split=split,
            split_by=split_by,
            places=places,
            method=method.value,
            baseline=baseline,
            start=start,
            end=end,
            breaks=breaks,
            find_breaks=not no_breaks,
            weights=not no_weights,
            uncertainty=not no_uncertainty,
            field=not no_field,
            seed=seed,
            out=out,
            report=not no_report,
            compare=compare or None,
            stations=stations,
            element=element,
            jobs=jobs,
            progress=progress,
            **table,
        )
    typer.echo("\n".join([*_summary(result), *result.notes, f"Wrote {out}"]))
    finish(result.log)


def _summary(result: "Average") -> list[str]:
    from stationwise.report import warming, words

    first, last = result.monthly["year"].iloc[[0, -1]]
    counts = [warming.station_count(result), words.counted(len(result.adjusted), "value")]
    counts += [words.counted(result.stations["breaks"].sum(), "break")]
    lines = warming.sentences(result)
    lines += [f"{result.element} of {result.region}, {first}-{last}: {', '.join(counts)}."]
    for noun, parts in (("region", result.regions), ("place", result.places)):
        if parts:
            lines.append(
                f"{noun}s/ holds {words.counted(len(parts), noun)}: {words.listed(parts)}."
            )
    return [line.translate(_PLAIN) for line in lines]
