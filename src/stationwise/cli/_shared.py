"""Options and terminal behaviour that the commands share."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args, is_typeddict

import typer

from stationwise.api._options import Method as Method
from stationwise.api._options import PipelineOptions
from stationwise.model.errors import with_flags
from stationwise.model.log import ReadLog
from stationwise.model.options import Help, TableOptions
from stationwise.model.progress import Progress
from stationwise.report.words import tallied

SKIPPED_INPUTS = 1
_PROBLEMS_SHOWN = 10
_USUALLY_ONE = ("column", "unit")
"""These may be repeated, but one alone stands in the run's record as a text, not a list."""


def option(help: str, *names: str, metavar: str | None = None) -> Any:
    """A command-line option with its help text."""
    return typer.Option(*names, help=help, metavar=metavar)


Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT", help="Files, folders, or .gz, .tar.gz or .zip archives."),
]
OutFolder = Annotated[Path, option("The folder to write.", metavar="DIR")]
Elements = Annotated[
    list[str] | None,
    option(
        "TMAX, TMIN, PRCP and so on; repeatable. Default: the instrument temperatures.",
        metavar="NAME",
    ),
]


def _flags(group: type) -> Iterator[tuple[str, Any]]:
    """The options of a TypedDict that exist on the command line, annotated for Typer."""
    for name, declared in group.__annotations__.items():
        help = get_args(declared)[1]
        if not isinstance(help, Help):
            yield name, declared
        elif help.metavar:
            flag = option(help.text, *filter(None, [help.flag]), metavar=help.metavar)
            yield name, Annotated[help.parsed_as, flag]


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each parameter that is annotated with a TypedDict into one option per key.

    The command receives a dict of the options that were given, so the library's defaults apply.
    """
    parameters = inspect.signature(command).parameters
    groups = {
        name: dict(_flags(parameter.annotation))
        for name, parameter in parameters.items()
        if is_typeddict(parameter.annotation)
    }
    spread = [parameter for name, parameter in parameters.items() if name not in groups] + [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for hints in groups.values()
        for key, hint in hints.items()
    ]
    # The help begins with the command's own options, and ends with those for reading tables.
    shared = (PipelineOptions.__annotations__, TableOptions.__annotations__)
    spread.sort(key=lambda parameter: [parameter.name in group for group in shared])

    @wraps(command)
    def gather(**given: Any) -> None:
        for name, hints in groups.items():
            values = {key: given.pop(key) for key in hints}
            values |= {
                key: values[key][0] for key in _USUALLY_ONE if len(values.get(key) or ()) == 1
            }
            given[name] = {key: value for key, value in values.items() if value not in (None, [])}
        command(**given)

    gather.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return gather


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Show stages, the time left, and the first run's compilation, on standard error."""
    from stationwise.cli._progress import terminal_progress

    with terminal_progress() as progress:
        yield progress


def finish(log: ReadLog) -> None:
    """Say what was assumed and left out, and exit with 1 if any input was skipped."""
    for sentence in log.assumptions:
        typer.echo(f"Assumed: {with_flags(sentence)}", err=True)
    for reason, count in log.left_out.items():
        typer.echo(f"Left out: {tallied(count, with_flags(reason))}", err=True)
    for reason, count in log.kept.items():
        typer.echo(f"Kept: {tallied(count, reason)}", err=True)
    for sentence in log.notes:
        typer.echo(f"Note: {with_flags(sentence)}", err=True)
    for problem in log.problems[:_PROBLEMS_SHOWN]:
        typer.echo(f"Skipped {with_flags(problem.error.message)}", err=True)
    if len(log.problems) > _PROBLEMS_SHOWN:
        typer.echo(f"The run's record lists all {len(log.problems):,} skipped inputs.", err=True)
    if log.problems:
        raise typer.Exit(SKIPPED_INPUTS)
