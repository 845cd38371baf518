"""The land average, from files or a network to a result and its output folder."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from operator import call
from os import PathLike
from pathlib import Path
from typing import Literal, Protocol, Unpack

import pandas as pd

from stationwise._runtime import thread_map
from stationwise.api._elements import with_companions
from stationwise.api.region import make_region, make_split, region_file
from stationwise.averaging.average import average_network, with_errors_of
from stationwise.averaging.result import Average as Plain
from stationwise.averaging.review import with_decisions
from stationwise.averaging.settings import Settings
from stationwise.homogenising.result import Homogenised
from stationwise.io.breaks import keyed_by_id, read_breaks
from stationwise.io.memory import Labelled, is_labelled
from stationwise.io.network import Stations, read_network
from stationwise.io.options import ReadOptions
from stationwise.io.places import read_places
from stationwise.io.side_files import SHARED_OPTIONS, SideFile
from stationwise.io.sources import Inputs, input_paths
from stationwise.model.checks import span_of_years, whole_number
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.network import Network
from stationwise.model.options import TableOptions
from stationwise.model.progress import Progress, no_progress
from stationwise.model.public import public
from stationwise.results._extend import extended
from stationwise.results.average import Average
from stationwise.results.compared import Compared, named_sources, read_compared
from stationwise.store.average import average_details, write_average
from stationwise.store.homogenised import homogenised_network, read_homogenised
from stationwise.store.monthly import MEANS, STATIONS, read_monthly
from stationwise.store.output import is_own_table, output_folder
from stationwise.store.record import written_by

_ALREADY_ADJUSTED = (
    "The records were already homogenised. Only further breaks are counted and listed here."
)


class Shape(Protocol):
    """A geometry of Shapely, GeoPandas or the like."""

    @property
    def __geo_interface__(self) -> Mapping[str, object]: ...


@public
def average(
    data: Network | Homogenised | Labelled | Inputs,
    *,
    region: str | PathLike[str] | Sequence[float] | Mapping[str, object] | Shape | None = None,
    split: str | PathLike[str] | Mapping[str, object] | Shape | None = None,
    split_by: str | None = None,
    places: SideFile | None = None,
    method: Literal["robust", "paper"] = "robust",
    baseline: tuple[int, int] | str | None = None,
    start: int | None = None,
    end: int | None = None,
    breaks: bool | SideFile | None = True,
    find_breaks: bool = True,
    weights: bool = True,
    uncertainty: bool = True,
    field: bool = True,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    compare: Compared = None,
    stations: Stations = None,
    element: str | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Unpack[TableOptions],
) -> Average:
    """Average monthly station temperatures over a region, by the Berkeley Earth method.

    Parameters
    ----------
    data : Network, Homogenised, pandas.DataFrame, xarray object, path or sequence of paths
        Monthly means: anything that `read_network` takes, or the output folder of ``monthly``.
        Also the result or the folder of ``homogenise``, whether its data are monthly or daily.
        Its observed values are then averaged too, for the errors of its adjustments.
    region : str, path, sequence of float, mapping or shape, optional
        "land", the name or ISO code of a continent, a country or a large country's state,
        (west, south, east, north), or GeoJSON as a file, a mapping or a shape. By default all
        land if the network spans the globe, and otherwise the land around its stations.
    split : str, path, mapping or shape, optional
        Also give the series of smaller regions, from the same solve: "continents", "countries"
        or "states" that lie mostly in `region`, or each feature of a GeoJSON file, mapping or
        GeoDataFrame, cut to `region`. They are in the result's ``regions``.
    split_by : str, optional
        The property that names the features, by default ``name``. Features that share its value
        make one region.
    places : path or pandas.DataFrame, optional
        A table of name, latitude, longitude and, if known, elevation in metres. Their series are
        in the result's ``places``.
    method : {"robust", "paper"}
        Our method, or the paper's appendix to the letter.
    baseline : (int, int) or str, optional
        The first and last year that anomalies refer to. By default 1951-1980, or the data's own
        span if they miss those years.
    start : int, optional
        The first year to solve. By default 1850, or the first year of the data if that is later.
    end : int, optional
        The last year to solve. By default the last year of the data.
    breaks : bool, path or pandas.DataFrame
        A table of station, year and month lists the breaks that are known, and its column
        ``decision`` may say "keep", "reject" or "possible". False leaves every record whole.
    find_breaks : bool
        False cuts the records at the listed breaks alone.
    weights : bool
        Whether to give outliers and poor stations less weight.
    uncertainty : bool
        Whether to estimate the 95% intervals.
    field : bool
        Whether to keep the gridded field.
    seed : int
        The seed of the random draws behind the uncertainty.
    out : path, optional
        A folder to save the result in, which `load` reads back.
    report : bool
        Whether that folder gets ``report.html``.
    compare : path, pandas.DataFrame or Average, or a sequence or mapping of these, optional
        Published series for that page to overlay, as in `Average.plot`.
    stations : path or pandas.DataFrame, optional
        The stations' positions, for data that hold none.
    element : {"TAVG", "TMAX", "TMIN", "DTR"}, optional
        By default TAVG, or the element of a Network. DTR is TMAX less TMIN.
    jobs : int, optional
        The number of threads. By default every core is used.
    progress : callable, optional
        Called with the stage, the work done and its total.

    Returns
    -------
    Average
        The ``monthly`` and ``annual`` series in degrees Celsius, the ``stations`` with their
        weights, the ``breaks``, the ``adjusted`` records and the gridded ``field``. Its ``rank``,
        ``warming``, ``mean``, ``trend`` and ``difference`` come with uncertainties.

    References
    ----------
    Rohde and others (2013), "Berkeley Earth Temperature Averaging Process", Geoinfor. Geostat.
    1:2, doi:10.4172/gigs.1000103.

    Examples
    --------
    Three simulated stations share their weather, and warm by 0.3 degrees a decade.

    >>> import numpy as np, pandas as pd
    >>> import stationwise as sw
    >>> random = np.random.default_rng(0)
    >>> months = pd.date_range("1981-01", "2020-12", freq="MS")
    >>> shared = 10 + 0.3 * np.arange(480) / 120 + random.normal(0, 0.5, 480)
    >>> means = pd.DataFrame({name: shared + random.normal(0, 0.2, 480) for name in "ABC"}, months)
    >>> places = pd.DataFrame({"station": list("ABC"), "lat": [50, 51, 52], "lon": [8, 11, 9]})
    >>> result = sw.average(means, stations=places, unit="C", uncertainty=False, field=False)
    >>> round(result.trend(1981, 2020).value, 1)
    0.3
    """
    reading = ReadOptions.of(**options)
    settings = Settings(
        method=str(method),
        region=None if region is None else make_region(region),
        split=make_split(split, split_by),
        places=None if places is None else read_places(places, reading),
        baseline=None if baseline is None else span_of_years("--baseline", baseline),
        start=None if start is None else whole_number("--start", start, 1, 9999),
        end=None if end is None else whole_number("--end", end, 1, 9999),
        breaks=find_breaks and breaks is not False,
        weights=weights,
        uncertainty=uncertainty,
        field=field,
        seed=whole_number("--seed", seed, 0),
        jobs=None if jobs is None else whole_number("--jobs", jobs, 1),
    )
    if compare is not None and (out is None or not report):
        raise StationwiseError(
            "`--compare` draws on report.html, which this run does not write. Give `--out DIR` "
            "without `--no-report`, or use the result's .plot(compare=...)."
        )
    paths = (
        [] if isinstance(data, Network | Homogenised) or is_labelled(data) else input_paths(data)
    )
    listing = None if is_own_table(breaks, out, "breaks.csv") else breaks
    others = (stations, listing, places, region_file(region), *named_sources(compare).values())
    if settings.split and settings.split.features:
        others += (region_file(split),)
    inputs = paths + [Path(one).expanduser() for one in others if isinstance(one, str | PathLike)]
    listed = None if isinstance(breaks, bool | None) else read_breaks(breaks, reading)
    published = read_compared(compare, reading, settings.region.name if settings.region else "")

    with nullcontext() if out is None else output_folder(out, "average", inputs) as output:
        progress("Reading", 0, None)
        side_files = listed is not None or places is not None or bool(published)
        source = _homogenised_in(paths) or paths or data

        def run(source: Network | Homogenised | Labelled | Inputs, settings: Settings) -> Plain:
            read = partial(_network, source, stations, options=options, side_files=side_files)
            network, companions = with_companions(read, element, wanted=settings.breaks)
            own = None if listed is None else keyed_by_id(listed, network.stations)
            if isinstance(source, Homogenised) and settings.breaks:
                own = pd.concat([own, source.rejected(network.element)], ignore_index=True)
            found = average_network(network, settings, progress, own, companions)
            return replace(found, breaks=with_decisions(found.breaks, own))

        result = run(source, settings)
        if isinstance(source, Homogenised) and uncertainty and result.settings["breaks"]:
            observed = source.values.assign(homogenised=source.values["observed"])
            unadjusted = run(replace(source, values=observed), replace(settings, field=False))
            result = with_errors_of(unadjusted, result)
        if isinstance(source, Homogenised):
            result = replace(result, notes=(*result.notes, _ALREADY_ADJUSTED))
        if output:
            progress("Writing", 0, None)
            writers = [partial(write_average, result, output.path, jobs)]
            if report:
                writers.append(partial(_write_page, result, output.path, inputs, published))
            # The page is drawn by Python alone, which would leave the other cores idle.
            thread_map(call, writers, jobs)
            output.publish(result.settings, result.log, **average_details(result))
    return extended(result, Average)


def _write_page(
    result: Plain, folder: Path, inputs: list[Path], published: Mapping[str, pd.DataFrame]
) -> None:
    from stationwise.report.pages.average import write_average_page

    write_average_page(result, folder, inputs, published)


def _homogenised_in(paths: list[Path]) -> Homogenised | None:
    folders = [path for path in paths if written_by(path) == "homogenise"]
    if folders and len(paths) > 1:
        problem = "This output of homogenise has its own positions and units. Give it alone."
        raise InputError(problem, str(folders[0]))
    return read_homogenised(folders[0]) if folders else None


def _network(
    data: Network | Homogenised | Labelled | Inputs,
    stations: Stations,
    element: str | None,
    options: TableOptions,
    side_files: bool,
) -> Network:
    given = {name for name, value in options.items() if value is not None}
    to_be_read = stations is not None or given.difference(SHARED_OPTIONS if side_files else ())
    if isinstance(data, Network):
        if to_be_read or (element or data.element).upper() != data.element:
            raise StationwiseError(
                f"This Network of {data.element} is already read. "
                "Give element, stations and table options to read_network."
            )
        return data
    if isinstance(data, Homogenised):
        if to_be_read:
            raise StationwiseError(
                "An output of homogenise has its own positions and units. Give it without "
                "`--stations` or table options."
            )
        return homogenised_network(data, element or "TAVG")
    for path in (paths := data if isinstance(data, list) else []):
        if (command := written_by(path)) == "monthly":
            if len(paths) > 1 or to_be_read:
                raise InputError(
                    "This output of monthly has its own positions and units, and is averaged "
                    "alone. To add `--stations`, table options or other inputs, give its "
                    f"{MEANS} and {STATIONS} instead, with `--unit C`.",
                    str(path),
                )
            return read_monthly(path, element or "TAVG")
        if command in ("average", "decode"):
            raise InputError(
                f"This is an output of {command}. Give files of monthly means, or the output "
                "folder of monthly.",
                str(path),
            )
    return read_network(
        data, stations=stations, element=element or "TAVG", side_files=side_files, **options
    )
