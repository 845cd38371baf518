"""The command line: one thin module per command, which imports its work only when it runs."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from stationwise.cli._shared import with_option_groups
from stationwise.model.errors import StationwiseError, with_flags

COMMANDS = (
    *("demo", "fetch", "inspect", "decode", "restore"),
    *("count", "trend", "records", "monthly", "average"),
)
REFUSED = 2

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

    Exit status: 0 done, 1 done but some inputs were skipped, 2 refused.
    """


for _name in COMMANDS:
    _command = getattr(import_module(f"{__name__}.{_name}"), _name)
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command(_name)(with_option_groups(_command))


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    # The libraries' imports make a million lasting objects, which the default would keep scanning,
    # and scan several times more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="stationwise")
    except StationwiseError as error:
        typer.echo(f"Error: {with_flags(error.message)}", err=True)
        sys.exit(REFUSED)
