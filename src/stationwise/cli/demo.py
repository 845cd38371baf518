"""`stationwise demo`."""

from pathlib import Path

import typer

import stationwise as sw
from stationwise.cli._shared import OutFolder, showing_progress

_YEARS_BETWEEN_ROWS = 10


def demo(*, out: OutFolder = Path("out/demo")) -> None:
    """Run both main jobs on a small simulated archive, offline."""
    with showing_progress() as progress:
        result = sw.demo(out, progress=progress)
    maxima, annual = result.decoding.query("element == 'TMAX'"), result.average
    error = annual["anomaly"] - annual["truth"]
    shown = annual[annual["year"] % _YEARS_BETWEEN_ROWS == 0]
    lines = [
        "Precision decoding of simulated daily maxima\n",
        maxima.drop(columns="element").to_string(index=False, float_format="{:.2%}".format),
        "\nLand average of a simulated world, in C from 1951-1980\n",
        shown.to_string(index=False, float_format="{:.2f}".format),
        f"\nThe annual error is {(error**2).mean() ** 0.5:.3f} C RMS. The 95% interval holds the "
        f"truth in {(error.abs() <= annual['uncertainty']).sum()} of {len(annual)} years.",
        f"Open {out / 'decode' / 'report.html'} and {out / 'average' / 'report.html'}.",
        f"The simulated files are in {out / 'simulated'}, for trying the other commands.",
    ]
    typer.echo("\n".join(lines))
