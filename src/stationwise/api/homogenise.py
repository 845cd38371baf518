"""Homogenisation, from monthly or daily records to a result and its output folder."""

from contextlib import nullcontext
from typing import Unpack

import pandas as pd

from stationwise._runtime import thread_map
from stationwise.api._options import PipelineOptions
from stationwise.api._pipeline import Elements, Out, StationList, paths_in
from stationwise.api._temperatures import Daily, Input, Monthly, read_temperatures, reading_options
from stationwise.averaging.review import with_days, with_decisions
from stationwise.homogenising import summaries
from stationwise.homogenising.monthly import homogenise_months
from stationwise.io.breaks import keyed_by_id, read_breaks
from stationwise.io.side_files import SideFile
from stationwise.model.checks import span_of_years, whole_number
from stationwise.model.errors import StationwiseError
from stationwise.model.progress import Progress, no_progress
from stationwise.model.public import public
from stationwise.results.decoding import Decoding
from stationwise.results.homogenised import Homogenised
from stationwise.store import homogenised as store
from stationwise.store.decoded import placed_at
from stationwise.store.exchange import WRITERS, Format
from stationwise.store.homogenised_daily import write_days
from stationwise.store.output import is_own_table, output_folder
from stationwise.store.record import written_by

_RUNNING = ("jobs", "progress", "scheduler")
"""No result depends on these options, so the record leaves them out."""


@public
def homogenise(
    data: Input,
    *,
    stations: StationList = None,
    element: Elements = None,
    breaks: SideFile | None = None,
    fill: bool = True,
    baseline: tuple[int, int] | str | None = None,
    out: Out | None = None,
    format: Format | None = None,
    report: bool = True,
    **options: Unpack[PipelineOptions],
) -> Homogenised:
    """Free a network's temperatures of breaks, outliers and gaps, by comparing its stations.

    Parameters
    ----------
    data : path, list of paths, pandas or xarray object, Network, list of Networks or Decoding
        Monthly means or daily values of at least three stations, in any form that `read_network`
        or `decode` takes, or the output folder of ``check``, ``decode`` or ``monthly``.
    stations : path or pandas.DataFrame, optional
        The stations' positions, for data that hold none.
    element : str or sequence of str, optional
        "TMAX", "TMIN" or "TAVG". By default those that the data hold. TMAX and TMIN are taken
        together, since a change at a station often shifts both.
    breaks : path or pandas.DataFrame, optional
        An earlier result's breaks, or any table of stations and dates. Its column ``decision``
        says "keep" (the default), "reject" or "possible". Given back unedited, a result's breaks
        give the same result.
    fill : bool, default True
        Whether to fill gaps and replace outliers. If not, an outlier has no homogenised value.
    baseline : (int, int) or str, optional
        The first and last year of the normals. By default the latest standard period that the
        data cover.
    out : path, optional
        A folder to write, which `load` reads back.
    format : {"csv", "netcdf", "ghcn", "climatol", "rhtests"}, optional
        How that folder's ``homogenised.*`` files are written. By default as CSV.
    report : bool, default True
        Whether that folder gets ``report.html``.

    Returns
    -------
    Homogenised
        The ``values`` in degrees Celsius at each station's latest level, each with its status and
        uncertainty, the ``breaks``, the ``stations`` with their trends, and the ``normals``.

    References
    ----------
    WMO (2020), Guidelines on Homogenization, WMO-No. 1245. WMO (2017), Guidelines on the
    Calculation of Climate Normals, WMO-No. 1203.

    Examples
    --------
    Four simulated stations share their weather, and A reads a degree too high until 2000.

    >>> import numpy as np, pandas as pd
    >>> import stationwise as sw
    >>> random = np.random.default_rng(0)
    >>> months = pd.date_range("1981-01", "2020-12", freq="MS")
    >>> shared = 10 + random.normal(0, 1, 480)
    >>> means = pd.DataFrame({name: shared + random.normal(0, 0.1, 480) for name in "ABEG"}, months)
    >>> means.loc[:"2000", "A"] += 1
    >>> places = pd.DataFrame({"id": list("ABEG"), "lat": [50, 51, 52, 51], "lon": [8, 9, 8, 7]})
    >>> result = sw.homogenise(means, stations=places, unit="C")
    >>> result.breaks[["station", "year", "month", "size"]].round(1)
      station  year  month  size
    0       A  2001      1  -1.0
    """
    period = None if baseline is None else span_of_years("--baseline", baseline)
    jobs, progress = options.get("jobs"), options.get("progress") or no_progress
    jobs = None if jobs is None else whole_number("--jobs", jobs, 1)
    writer = WRITERS.get(str(format or "csv").lower())
    if writer is None:
        raise StationwiseError(f"`--format {format!r}` is none of {', '.join(WRITERS)}.")
    if format is not None and out is None:
        raise StationwiseError("`--format` applies only to a folder. Give `--out DIR` too.")
    reading = reading_options(element, options)
    listed = None if breaks is None else read_breaks(breaks, reading)
    reviewed = _reviewed_in_place(breaks, out)
    inputs = [*paths_in(data), *paths_in(stations), *paths_in(None if reviewed else breaks)]

    folder = output_folder(out, store.COMMAND, inputs, names=store.FILES) if out else nullcontext()
    with folder as output:
        progress("Reading", 0, None)
        given = read_temperatures(data, stations, reading, options, listed is not None)
        listed = None if listed is None else keyed_by_id(listed, given.places)
        result, records = _homogenised(given, listed, period, fill, jobs, progress)
        if output:
            progress("Writing", 0, None)
            settings = {name: value for name, value in options.items() if name not in _RUNNING}
            settings |= {"element": result.elements, "fill": fill, "format": format or "csv"}
            settings["carried"] = ["PRCP"] if isinstance(given, Daily) and given.rain else []
            settings["baseline"] = result.baseline
            settings["breaks"] = store.GIVEN_BREAKS if reviewed else None
            writers = writer, store.write_homogenised
            thread_map(lambda write: write(result, output.path), writers, jobs)
            if result.days:
                write_days(result.days, output.path)
            if reviewed:
                (output.path / store.GIVEN_BREAKS).write_bytes(reviewed)
            if report:
                from stationwise.report.pages.homogenise import write_homogenised_page
                from stationwise.report.pages.page import Run

                run = Run(inputs, settings, result.log)
                write_homogenised_page(output.path, run, result, records)
            output.publish(settings, result.log, **store.details(result))
    return result


def _homogenised(
    given: Monthly | Daily,
    listed: pd.DataFrame | None,
    baseline: tuple[int, int] | None,
    fill: bool,
    jobs: int | None,
    progress: Progress,
) -> tuple[Homogenised, list[summaries.Record]]:
    """The result, and its series as monthly means."""
    log, decoding = given.log, None
    if isinstance(given, Daily):
        from stationwise.homogenising.daily.network import homogenise_days

        days = homogenise_days(
            given.decoded,
            given.places,
            listed=listed,
            fill=fill,
            jobs=jobs,
            progress=progress,
            log=log,
        )
        values, found, notes = days.values, days.breaks, days.notes
        sites = {one.series.station: one.series.site for one in days.decoded}
        series = [*days.decoded, *(placed_at(one, sites) for one in given.rain)]
        series.sort(key=lambda one: (one.series.station, one.series.element))
        decoding = Decoding(tuple(series), log, given.settings)
    else:
        values, found, notes = homogenise_months(
            given.networks, listed=listed, fill=fill, jobs=jobs, progress=progress, log=log
        )
    found, daily = with_decisions(found, listed), decoding is not None
    found = with_days(found, listed) if daily else found
    records = list(summaries.records_of(values, daily=daily))
    period = summaries.normal_period(records, baseline)
    stations = summaries.station_table(records, given.places, found)
    normals, notes = summaries.normal_table(records, period), (*given.notes, *notes)
    return Homogenised(
        values, found, stations, normals, period, daily, notes, log, decoding
    ), records


def _reviewed_in_place(breaks: SideFile | None, out: Out | None) -> bytes | None:
    """The list of breaks, if it is one that this run will replace, and must keep a copy of."""
    if not is_own_table(breaks, out, store.BREAKS, store.GIVEN_BREAKS):
        return None
    (path,) = paths_in(breaks)
    return path.read_bytes() if written_by(path.parent) == store.COMMAND else None
