"""The land average, from files or a network to a result and its output folder."""

import re
from contextlib import nullcontext
from inspect import signature
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from stationwise.api._options import TABLE_OPTIONS, check_whole, refuse_unknown
from stationwise.api.region import make_region, region_file
from stationwise.averaging.average import average_network
from stationwise.averaging.settings import Settings
from stationwise.io.breaks import read_breaks
from stationwise.io.network import network_from_frame, read_network
from stationwise.io.sources import input_paths
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.network import Network
from stationwise.model.progress import Progress, no_progress
from stationwise.report.comparison import named_sources, read_compared
from stationwise.results._extend import extended
from stationwise.results.average import Average
from stationwise.store.average import average_details, write_average
from stationwise.store.monthly import MEANS, STATIONS, read_monthly
from stationwise.store.output import output_folder
from stationwise.store.record import written_by

Source: TypeAlias = str | PathLike[str] | pd.DataFrame


def average(
    data: Any,
    *,
    region: Any = None,
    method: str = "robust",
    baseline: tuple[int, int] | str | None = None,
    start: int | None = None,
    end: int | None = None,
    breaks: bool | Source | None = True,
    find_breaks: bool = True,
    weights: bool = True,
    uncertainty: bool = True,
    field: bool = True,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    compare: Any = None,
    stations: Source | None = None,
    element: str | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **table_options: Any,
) -> Average:
    """Average monthly station temperatures over a region, by the Berkeley Earth method.

    Args:
        data: A Network, a table for `Network.from_frame`, files of monthly means, or the output
            folder of `monthly`.
        region: "land", a country's name or ISO code, (west, south, east, north), or GeoJSON as a
            file, a mapping or a shape. By default all land if the network spans the globe, and
            otherwise the land around its stations.
        method: "robust", or "paper" for the appendix to the letter.
        baseline: The first and last year that anomalies refer to. By default 1951-1980, or the
            data's own span if they miss those years.
        start: The first year to solve. By default 1850, or the first data if later.
        end: The last year to solve.
        breaks: False to leave records whole. A file or table of station, year and month lists
            breaks that are known.
        find_breaks: False to cut at the listed breaks alone.
        weights: Whether to give outliers and poor stations less weight.
        uncertainty: Whether to estimate the 95% intervals.
        field: Whether to keep the gridded field.
        seed: Of the random draws behind the weights and the uncertainty.
        out: A folder to save the result in, which `load` reads back.
        report: Whether that folder gets `report.html`.
        compare: Published series for that page to overlay, as in `Average.plot`.
        stations: The stations' positions, for files that hold none.
        element: TAVG by default; also TMAX or TMIN.
        jobs: Threads to use. By default, every core.
        progress: Called as the work advances.
        table_options: How to read a table, as in `read_network`.
    """
    own = set(signature(average).parameters) - {"table_options"}
    refuse_unknown("average", table_options, own | TABLE_OPTIONS)
    check_whole("seed", seed, 0)
    if jobs is not None:
        check_whole("jobs", jobs, 1)
    settings = Settings(
        method=str(method),
        region=None if region is None else make_region(region),
        baseline=None if baseline is None else _baseline(baseline),
        start=_year(start, "--start"),
        end=_year(end, "--end"),
        breaks=find_breaks and breaks is not False,
        weights=weights,
        uncertainty=uncertainty,
        field=field,
        seed=int(seed),
        jobs=jobs,
    )
    paths = [] if isinstance(data, Network | pd.DataFrame) else input_paths(data)
    if compare is not None and (out is None or not report):
        raise StationwiseError(
            "--compare draws on report.html, which this run does not write. Give --out without "
            "--no-report, or use the result's .plot(compare=...)."
        )
    others = (stations, breaks, region_file(region), *named_sources(compare).values())
    inputs = paths + [
        Path(path).expanduser() for path in others if isinstance(path, str | PathLike)
    ]
    listed = None if isinstance(breaks, bool | None) else read_breaks(breaks)
    published = read_compared(compare)

    with nullcontext() if out is None else output_folder(out, "average", inputs) as output:
        progress("Reading", 0, None)
        network = _network(paths or data, stations, element, table_options)
        result = average_network(network, settings, progress, listed_breaks=listed)
        if output:
            progress("Writing", 0, None)
            write_average(result, output.path, jobs)
            if report:
                from stationwise.report.pages.average import write_average_page

                write_average_page(result, output.path, inputs, published)
            output.publish(result.settings, result.log, **average_details(result))
    return extended(result, Average)


def _network(
    data: Network | pd.DataFrame | list[Path],
    stations: Source | None,
    element: str | None,
    table_options: dict[str, Any],
) -> Network:
    if isinstance(data, Network):
        if (
            stations is not None
            or table_options
            or (element or data.element).upper() != data.element
        ):
            raise StationwiseError(
                f"This Network of {data.element} is already read. "
                "Give element, stations and table options to read_network."
            )
        return data
    element = element or "TAVG"
    if isinstance(data, pd.DataFrame):
        return network_from_frame(data, stations, element, table_options)
    for path in data:
        if (command := written_by(path)) == "monthly":
            if len(data) > 1 or stations is not None or table_options:
                raise InputError(
                    "This output of monthly has its own positions and units, and is averaged "
                    "alone. To add --stations, table options or other inputs, give its "
                    f"{MEANS} and {STATIONS} instead.",
                    str(path),
                )
            return read_monthly(path, element)
        if command in ("average", "decode"):
            raise InputError(
                f"This is an output of {command}. Give files of monthly means, or the output "
                "folder of monthly.",
                str(path),
            )
    return read_network(data, stations=stations, element=element, **table_options)


def _baseline(period: Any) -> tuple[int, int]:
    if isinstance(period, str):
        if match := re.fullmatch(r"\s*(\d{4})\s*[-\N{EN DASH}:,/ ]\s*(\d{4})\s*", period):
            return int(match[1]), int(match[2])
    elif (
        isinstance(period, tuple | list) and [isinstance(x, Integral) for x in period] == [True] * 2
    ):
        return int(period[0]), int(period[1])
    raise StationwiseError(
        f"--baseline {period!r} is not a first and a last year, as in 1961-1990."
    )


def _year(year: Any, option: str) -> int | None:
    if year is not None and not (isinstance(year, Integral) and 0 < int(year) < 10_000):
        raise StationwiseError(f"{option} {year!r} is not a year, such as 1900.")
    return None if year is None else int(year)
