"""`stationwise decode`."""

from pathlib import Path
from typing import Annotated

import typer

import stationwise as sw
from stationwise.api._options import PipelineOptions
from stationwise.cli._shared import Elements, Inputs, OutFolder, finish, option, showing_progress

_ERAS_SHOWN = 20


def decode(
    inputs: Inputs,
    *,
    out: OutFolder,
    element: Elements = None,
    stations: Annotated[Path | None, option("A station list, for maps.", metavar="FILE")] = None,
    values: Annotated[bool, option("Write values.parquet.")] = True,
    report: Annotated[bool, option("Write report.html.")] = True,
    options: PipelineOptions,
) -> None:
    """Recover the unit and step in which each value was read.

    An archive of any size is streamed. A run that is killed resumes when it is started again.
    """
    with showing_progress() as options["progress"]:
        archive = sw.decode_archive(
            inputs,
            out=out,
            element=element,
            stations=stations,
            values=values,
            report=report,
            **options,
        )
    typer.echo(_summary(archive))
    finish(archive.log)


def _summary(archive: "sw.Decoding") -> str:
    series, segments = archive.series, archive.segments
    total, stations = series["n"].sum(), len(archive.stations)
    shares = segments.groupby("protocol")["n"].sum().sort_values(ascending=False) / total
    lines = [
        f"Decoded {total:,} values in {len(series):,} series "
        f"from {stations:,} station{'s' * (stations != 1)}.",
        "Read in: " + ", ".join(f"{name} {share:.1%}" for name, share in shares.head(8).items()),
        f"The correction moves {series['misaligned'] @ series['n'] / total:.1%} of the values.",
    ]
    if len(segments) <= _ERAS_SHOWN:
        shown = ["station", "element", "level", "start", "end", "protocol", "n"]
        lines.append(segments.filter(shown).to_string(index=False))
        noted = series[series["note"] != ""]
        lines += [f"{row.station} {row.element}: {row.note}" for row in noted.itertuples()]
    return "\n".join([*lines, f"Wrote {archive.folder}"])
