"""`stationwise restore`, `count`, `trend` and `records`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import stationwise as sw
from stationwise.api._options import PipelineOptions
from stationwise.cli._shared import Elements, Inputs, finish, option, showing_progress
from stationwise.model.log import ReadLog
from stationwise.model.options import Help

if TYPE_CHECKING:
    import pandas as pd

# A summary fits one screen; the file has everything.
_SERIES_SHOWN, _LEAST_CHANCE_SHOWN = 6, 0.05

Seed = Annotated[int, option("The seed of the draws.", metavar="N")]
TableFile = Annotated[Path, option("The .csv or .parquet file to write.", metavar="FILE")]


class CountOptions(PipelineOptions, total=False):
    """Which days count, and in which year."""

    at_least: Annotated[str, Help("Count days that reach this, such as 90F or 1mm.", "AMOUNT")]
    above: Annotated[str, Help("Count days that exceed this.", "AMOUNT")]
    at_most: Annotated[str, Help("Count days at or below this.", "AMOUNT")]
    below: Annotated[str, Help("Count days below this, such as -5C.", "AMOUNT")]
    months: Annotated[
        str, Help("The season, such as 12,1,2 or DJF. Default: the whole year.", "LIST")
    ]
    year_starts: Annotated[
        int, Help("7 for July to June. Default: the season's start.", "MONTH", int)
    ]


class TrendOptions(PipelineOptions, total=False):
    """Which quantiles, of which seasons."""

    quantile: Annotated[
        list[float],
        Help("From 0 to 1; repeatable. Default: 0.05, 0.5, 0.95.", "LEVEL", list[float]),
    ]
    months: Annotated[
        str, Help("The season, such as 12,1,2 or DJF. Default: the whole year.", "LIST")
    ]
    start: Annotated[int, Help("The year in which the first season begins.", "YEAR", int)]
    end: Annotated[int, Help("The year in which the last season begins.", "YEAR", int)]
    draws: Annotated[int, Help("Restorations to average over. Default: 32.", "N", int)]


def restore(
    inputs: Inputs,
    *,
    out: Annotated[Path, option("The .csv, .parquet or .nc file to write.", metavar="FILE")],
    element: Elements = None,
    draws: Annotated[int, option("How many times to draw each true value.", metavar="N")] = 1,
    seed: Seed = 0,
    options: PipelineOptions,
) -> None:
    """Write corrected values, and draws that undo the rounding."""
    table = _run(sw.restore, inputs, out, 0, element=element, draws=draws, seed=seed, **options)
    _conclude(table, out)


def count(
    inputs: Inputs, *, out: TableFile, element: Elements = None, options: CountOptions
) -> None:
    """Count each year's days beyond a threshold.

    naive compares the archived value, as_read what the observer wrote down, and expected the true
    value.
    """
    years = _run(sw.count_days, inputs, out, element=element, **options)
    series = [name for name in ("station", "element", "level") if name in years]
    counts = years.groupby(series, sort=False, dropna=False)[
        ["days", "naive", "as_read", "expected"]
    ]
    _conclude(years, out, counts.sum().round(1).reset_index())


def trend(
    inputs: Inputs,
    *,
    out: TableFile,
    element: Elements = None,
    seed: Seed = 0,
    options: TrendOptions,
) -> None:
    """Fit trends per decade to quantiles of the restored values.

    The 95% interval covers rounding, and the sampling error of autocorrelated days.
    """
    trends = _run(sw.quantile_trend, inputs, out, element=element, seed=seed, **options)
    shown = trends.drop(columns=["step_year", "step_size"])
    steps = trends.dropna(subset="step_year").drop_duplicates(["station", "element", "step_year"])
    warnings = [
        f"{row.station} {row.element} steps by {row.step_size:+.2g} {row.unit} "
        f"around {row.step_year}."
        for row in steps.itertuples()
    ]
    if warnings:
        warnings.append(
            "A move or a new instrument would distort the trend. For temperatures, run "
            "`stationwise homogenise` with neighbouring stations, and give `trend` its folder."
        )
    rounded = shown.round(dict.fromkeys(("naive", "trend", "lower", "upper"), 3))
    _conclude(trends, out, rounded, warnings)


def records(
    inputs: Inputs,
    *,
    out: TableFile,
    element: Elements = None,
    lowest: Annotated[bool, option("Record lows instead of highs.", "--lowest")] = False,
    options: PipelineOptions,
) -> None:
    """List the years that may hold each record, with their chances."""
    holders = _run(sw.records, inputs, out, element=element, lowest=lowest, **options)
    all_time = holders[holders["month"].isna()].drop(columns=["month", "day", "year"])
    rank = all_time.groupby(["station", "element"]).cumcount()
    likeliest = all_time[(rank == 0) | (all_time["probability"] >= _LEAST_CHANCE_SHOWN)]
    _conclude(holders, out, likeliest.round({"corrected": 2, "probability": 3}))


def _run(
    function: Callable[..., Any],
    inputs: list[Path],
    out: Path,
    keep: int = _SERIES_SHOWN,
    **options: Any,
) -> "pd.DataFrame":
    with showing_progress() as progress:
        return function(inputs, out=out, keep=keep, progress=progress, **options)


def _conclude(
    table: "pd.DataFrame",
    out: Path,
    shown: "pd.DataFrame | None" = None,
    warnings: Sequence[str] = (),
) -> None:
    """Print a digest of the first series, say what was written, and exit with the run's status."""
    series, rows = table.attrs["series"], table.attrs["rows"]
    if shown is not None:
        typer.echo(shown.to_string(index=False, na_rep="", float_format="{:.6g}".format))
        if series > _SERIES_SHOWN:
            typer.echo(f"... and {series - _SERIES_SHOWN:,} more series")
    for sentence in warnings:
        typer.echo(sentence)
    typer.echo(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} for {series:,} series to {out}")
    finish(ReadLog.from_json(table.attrs["log"]))
