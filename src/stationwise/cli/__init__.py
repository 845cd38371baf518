"""The command line: each command is a thin function, which imports its work only when it runs."""

import atexit
import gc
import io
import sys
import traceback
from typing import Annotated

import typer

from stationwise.cli import (
    analyses,
    average,
    check,
    decode,
    demo,
    fetch,
    homogenise,
    indices,
    inspect,
    monthly,
    plot,
)
from stationwise.cli._shared import with_option_groups
from stationwise.model.errors import StationwiseError, with_flags

REFUSED, CRASHED = 2, 3

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("stationwise"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """From raw weather-station records to publishable results.

    Exit status: 0 done, 1 done but some inputs were skipped, 2 refused, 3 crashed.
    """


for _command in (
    *(demo.demo, inspect.inspect, check.check, decode.decode, analyses.restore, analyses.count),
    *(analyses.trend, analyses.records, indices.indices, monthly.monthly),
    *(homogenise.homogenise, average.average, plot.plot),
):
    app.command()(with_option_groups(_command))
app.add_typer(fetch.fetch, name="fetch")


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    # The libraries' imports make a million lasting objects, which the default would keep scanning,
    # and scan several times more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Redirected on Windows, the output's code page lacks the letters of many stations' names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="stationwise")
    except StationwiseError as error:
        typer.echo(f"Error: {with_flags(error.message)}", err=True)
        sys.exit(REFUSED)
    except MemoryError:
        typer.echo("Error: This input needs more memory than is free. Give it in parts.", err=True)
        sys.exit(REFUSED)
    except Exception:
        # Python's own status would be 1, which scripts take for a finished run.
        traceback.print_exc()
        sys.exit(CRASHED)
