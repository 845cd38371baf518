"""`stationwise fetch`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from stationwise.api.fetch import FetchOptions, fetch_daily, fetch_monthly, fetch_stations
from stationwise.cli._shared import finish, showing_progress, with_option_groups
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog

fetch = typer.Typer(
    help="Download from NOAA into a cache, and print the paths.", no_args_is_help=True
)


@fetch.command()
@with_option_groups
def daily(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Such as USW00094967.")],
    options: FetchOptions,
) -> None:
    """GHCN-Daily stations, by id."""
    from stationwise.io.fetch import NotPublishedError, station_id

    log = ReadLog()
    stations = list(dict.fromkeys(map(station_id, ids)))
    for station in stations:
        try:
            _print_path(lambda one=station, **given: fetch_daily(one, **given)[0], options)
        except NotPublishedError as error:
            log.skip(InputError(error.message, station))
            if len(log.problems) == len(stations):
                raise
    finish(log)


@fetch.command()
@with_option_groups
def stations(options: FetchOptions) -> None:
    """GHCN-Daily's list of stations and their positions."""
    _print_path(fetch_stations, options)


@fetch.command()
@with_option_groups
def monthly(options: FetchOptions) -> None:
    """All of unadjusted GHCN-Monthly v4, about 45 MB."""
    _print_path(fetch_monthly, options)


def _print_path(download: Callable[..., Path], options: FetchOptions) -> None:
    with showing_progress() as progress:
        path = download(**options, progress=progress)
    typer.echo(path)
