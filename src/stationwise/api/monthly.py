"""From daily records to the monthly means that the land average takes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

import pandas as pd

from stationwise.analysis import monthly
from stationwise.api._options import DecodeOptions
from stationwise.api._pipeline import Data, Out, StationList, paths_in, pipeline_for, station_lists
from stationwise.io.locations import flag_unplaced, locate, placed
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.public import public
from stationwise.pipeline import steps
from stationwise.pipeline.run import Pipeline
from stationwise.results._extend import extended
from stationwise.results.network import Network
from stationwise.store.monthly import BREAKS, MEANS, STATIONS, Tables, read_monthly, write_monthly
from stationwise.store.output import Output, output_folder


@public
def monthly_means(
    data: Data,
    *,
    stations: StationList = None,
    element: str | None = None,
    out: Out | None = None,
    report: bool = True,
    **options: Unpack[DecodeOptions],
) -> Network:
    """Monthly means of corrected values, with each change of precision as a candidate break.

    Parameters
    ----------
    data : Decoding, or any data that `decode` takes
        Daily or hourly temperatures.
    stations : path or pandas.DataFrame, optional
        Positions: `ghcnd-stations.txt`, or a table of station, latitude, longitude and elevation.
        Files that state their own positions need none.
    element : {"TAVG", "TMAX", "TMIN"}, optional
        By default TAVG, or the only one that the data give.
    out : path, optional
        A folder to write. It holds all three elements, unless `element` is TMAX or TMIN.
    report : bool, default True
        Whether that folder gets `report.html`.

    Returns
    -------
    Network
        What `average` takes. A month has no mean if it lacks 11 days, or 5 in a row.

    References
    ----------
    WMO (2017), Guidelines on the Calculation of Climate Normals, WMO-No. 1203.

    Examples
    --------
    >>> days = pd.Series(50.0, pd.date_range("2001-01-01", "2001-03-31"), name="tavg")
    >>> place = pd.DataFrame({"station": ["Bern"], "latitude": 46.9, "longitude": 7.5})
    >>> monthly_means(days, unit="F", station="Bern", stations=place).value.tolist()
    [10.0, 10.0, 10.0]
    """
    element = monthly.as_element(element)
    if out is None:
        pipeline = _pipeline(data, stations, element, options)
        parts = zip(*_placed_parts(pipeline, stations, None), strict=True)
        means, breaks, positions = (pd.concat(tables, ignore_index=True) for tables in parts)
        return extended(
            monthly.network_of(means, breaks, positions, element, pipeline.log), Network
        )
    _, log = save_monthly(
        data, out=out, stations=stations, element=element, report=report, **options
    )
    network = read_monthly(Path(out).expanduser(), element)
    network.log.merge(log)
    return extended(network, Network)


def save_monthly(
    data: Data,
    *,
    out: Out,
    stations: StationList,
    element: str | None,
    report: bool,
    **options: Unpack[DecodeOptions],
) -> tuple[dict[str, int], ReadLog]:
    """Write the folder of `monthly_means` in flat memory. Returns its size, and the run's log."""
    pipeline = _pipeline(data, stations, monthly.as_element(element), options)
    inputs, fingerprint = [*pipeline.inputs, *paths_in(stations)], pipeline.fingerprint("monthly")
    names = MEANS, BREAKS, STATIONS
    with output_folder(out, "monthly", inputs, names=names, fingerprint=fingerprint) as output:
        size = write_monthly(_placed_parts(pipeline, stations, output), output.path)
        if report:
            from stationwise.report.pages.monthly import write_monthly_page

            write_monthly_page(output.path, inputs, pipeline.recorded, pipeline.log)
        output.publish({"decoding": pipeline.recorded}, pipeline.log, **size)
    return size, pipeline.log


def _pipeline(
    data: Data, stations: StationList, element: str | None, options: DecodeOptions
) -> Pipeline:
    # TAVG is derived from whatever temperatures there are, unless it names a lone column.
    derived = element == "TAVG" and not options.get("column") and getattr(data, "ndim", 0) != 1
    return pipeline_for(data, None if derived else element, options, stations)


def _placed_parts(
    pipeline: Pipeline, stations: StationList, output: Output | None
) -> Iterator[Tables]:
    """Each batch's means, candidate breaks and positions, for the stations that have a position."""
    lists, log = station_lists(stations, pipeline), pipeline.log
    months = unplaced = 0
    for part in pipeline.parts(steps.average_months, output):
        means, breaks = (part.tables[name].to_pandas() for name in ("means", "breaks"))
        positions = locate({name: part.sites[name] for name in means["station"].unique()}, lists)
        positions = positions[placed(positions, lists, log)]
        known = means["station"].isin(positions["station"])
        months, unplaced = months + len(means), unplaced + int((~known).sum())
        if known.any():
            yield means[known], breaks[breaks["station"].isin(positions["station"])], positions
    if not months:
        reasons = [f"{n:,} {why} ({log.examples[why][0]})" for why, n in log.left_out.items()]
        advice = " For a column of daily means, give `--column NAME` and `--element TAVG`."
        raise StationwiseError(
            f"No monthly means remain. Left out: {'; '.join(reasons)}."
            + advice * (monthly.PARTIAL_DAYS in log.left_out)
        )
    flag_unplaced(unplaced, months, lists, log)
