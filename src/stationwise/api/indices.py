"""The ETCCDI indices of extremes, from daily records to tables and their output folder."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Unpack

import pandas as pd
import pyarrow as pa

from stationwise.analysis.counts import Threshold
from stationwise.analysis.decoding import STATION_TABLE
from stationwise.analysis.indices.definitions import INDICES, index_names
from stationwise.analysis.indices.station import Choices
from stationwise.analysis.indices.summary import yearly_sums
from stationwise.analysis.indices.tables import NOT_DAILY
from stationwise.analysis.restore import Drawing
from stationwise.analysis.seasons import Season
from stationwise.api._analysis import Head
from stationwise.api._options import PipelineOptions
from stationwise.api._pipeline import (
    Data,
    Elements,
    Out,
    StationList,
    paths_in,
    pipeline_for,
    station_lists,
)
from stationwise.api.inspect import inspect
from stationwise.io.locations import locate
from stationwise.io.memory import is_labelled
from stationwise.model.checks import span_of_years, whole_number
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.options import TableOptions
from stationwise.model.public import public
from stationwise.model.series import PARTNERS
from stationwise.pipeline import steps
from stationwise.results.indices import Indices
from stationwise.store import indices as store
from stationwise.store.output import Output, output_folder
from stationwise.store.parts import Part
from stationwise.store.tables import write_csv, write_csv_tables

# Each draw is a copy of the station in memory, and more than this add nothing.
_MOST_DRAWS = 256
_MAKE_DAYS = (
    "Readings at fixed hours miss a day's extremes, so use the station's daily record if there is "
    "one. Otherwise make daily values yourself, as pandas does with "
    "temperatures.resample('D').agg(tmax='max', tmin='min'), and give those."
)


@public
def indices(
    data: Data,
    *,
    index: str | Iterable[str] | None = None,
    baseline: tuple[int, int] | str = (1961, 1990),
    start: int | None = None,
    end: int | None = None,
    monthly: bool = False,
    heavy_rain: str = "1mm",
    element: Elements = None,
    stations: StationList = None,
    draws: int = 4,
    seed: int = 0,
    out: Out | None = None,
    report: bool = True,
    keep: int | None = None,
    **options: Unpack[PipelineOptions],
) -> Indices:
    """The 27 ETCCDI indices of extremes and their trends, as archived and free of rounding bias.

    Parameters
    ----------
    data : Decoding, or any data that `decode` takes
        Daily TMAX, TMIN and PRCP. A station gets the indices for which it has the elements.
    index : str or iterable of str, optional
        ETCCDI's names, such as "TX90p", "FD" or "Rx1day". By default all.
    baseline : pair of int, or str, default (1961, 1990)
        The first and last year of the base period, which sets the percentiles.
    start, end : int, optional
        The first and last year of the indices and their trends. A station whose complete years
        miss either by over a fifth of the period gets no trend. The base period may lie outside.
    monthly : bool, default False
        Whether to add the months of the eleven indices that ETCCDI defines for them.
    heavy_rain : str, default "1mm"
        The amount that a day of Rnnmm reaches.
    element : str or sequence of str, optional
        The elements to read, or what an unnamed column holds. By default all that are needed.
    stations : path or pandas.DataFrame, optional
        A list of the stations' positions, for the maps and for the growing season's hemisphere.
    draws : int, default 4
        How many evenly spread restorations `expected` is averaged over. Counts need none.
    seed : int, default 0
        The seed of the draws.
    out : path, optional
        A folder to write, which `load` reads back.
    report : bool, default True
        Whether that folder gets `report.html`.
    keep : int, optional
        Return the indices of only the first so many stations, to write a large archive in flat
        memory. The trends of all are returned.

    Returns
    -------
    Indices
        Its tables `indices` and `trends` give `naive`, from the archived values plus any
        adjustments of `homogenise`, beside the value free of rounding bias. An incomplete year has
        no index.

    References
    ----------
    Zhang et al. (2011), WIREs Clim. Change 2, doi:10.1002/wcc.147, for the indices, and Zhang et
    al. (2005), J. Climate 18, doi:10.1175/JCLI3366.1, for the bootstrap in the base period.

    Examples
    --------
    >>> days = pd.date_range("2001-01-01", "2001-12-31")
    >>> minima = pd.Series(20 + days.day_of_year % 73, days, name="tmin")  # 32 F on five days
    >>> indices(minima, unit="F", index="FD").indices[["naive", "expected"]].round(1)
       naive  expected
    0   60.0      62.5
    """
    names = index_names(index)
    needed = sorted({one for name in names for one in INDICES[name].elements})
    # A lone element would be taken for what an only column holds, whatever that column's name.
    read = {*needed, *filter(None, map(PARTNERS.get, needed))}
    with _explaining_hourly(data, options):
        pipeline = pipeline_for(data, element or sorted(read), options, stations)
    pipeline.optional = () if element else read.difference(needed)
    lists = station_lists(stations, pipeline)
    period = Season.of(None, start, end)
    choices = Choices(
        span_of_years("--baseline", baseline),
        Threshold.of(at_least=heavy_rain),
        Drawing(whole_number("--draws", draws, 1, _MOST_DRAWS), seed),
        {
            name: north
            for one in lists
            for name, north in one[["station", "latitude"]].dropna().to_numpy()
        },
        period.start,
        period.end,
    )
    if choices.heavy_rain.unit.dimension != "length":
        raise StationwiseError(f"{heavy_rain!r} is no amount of rain, as in `--heavy-rain 25mm`.")
    step = partial(steps.compute_indices, names=names, choices=choices, monthly=bool(monthly))
    head = Head(keep)
    served: list[str] = []
    trends: list[pa.Table] = []

    def parts(output: Output | None = None) -> Iterator[Part]:
        with _explaining_hourly(data, options):
            yield from pipeline.parts(step, output)

    def rows_of(part: Part) -> pa.Table:
        sizes = part.tables["indices"]["station"].value_counts()
        served.extend(sizes.field("values").to_pylist())
        trends.append(part.tables["trends"])
        return head.add(part.tables["indices"], sizes.field("counts").to_pylist())

    def result() -> Indices:
        if not served:
            raise _nothing_to_compute(needed, choices, pipeline.log)
        sites = {name: pipeline.sites[name] for name in served}
        rows, slopes = (pa.concat_tables(tables).to_pandas() for tables in (head.tables, trends))
        return Indices(rows, slopes, locate(sites, lists)[STATION_TABLE], pipeline.log)

    if out is None:
        deque(map(rows_of, parts()), maxlen=0)
        return result()
    settings = {"indices": names, "baseline": choices.baseline, "monthly": bool(monthly)}
    settings |= {"heavy_rain": heavy_rain, "draws": draws, "seed": seed, "start": start, "end": end}
    inputs = [*pipeline.inputs, *paths_in(stations)]
    fingerprint = pipeline.fingerprint("indices", settings, choices.latitudes)
    with output_folder(
        out, "indices", inputs, names=store.FILES, fingerprint=fingerprint
    ) as output:
        sums = []

        def summed(table: pa.Table) -> pa.Table:
            sums.append(yearly_sums(table.to_pandas()))
            return table

        tables = map(rows_of, parts(output))
        write_csv_tables(map(summed, tables) if report else tables, output.path / store.INDICES)
        found = result()
        write_csv_tables(trends, output.path / store.TRENDS)
        write_csv(found.stations, output.path / store.STATIONS)
        if report:
            from stationwise.report.pages.indices import write_indices_page
            from stationwise.report.pages.page import Run

            run = Run(
                inputs, settings | {"indices": None if index is None else names}, pipeline.log
            )
            write_indices_page(output.path, run, pd.concat(sums), found.trends, found.stations)
        output.publish(settings | {"decoding": pipeline.recorded}, pipeline.log)
    return found


def _nothing_to_compute(needed: list[str], choices: Choices, log: ReadLog) -> StationwiseError:
    period = " in the years of `--start` and `--end`" * bool(choices.start or choices.end)
    left_out = "".join(f" Left out: {count:,} {why}." for why, count in log.left_out.items())
    advice = f" {_MAKE_DAYS}" * (NOT_DAILY in log.left_out)
    return StationwiseError(
        f"These indices need daily {', '.join(needed)}, and no station has that{period}."
        f"{left_out}{advice}"
    )


@contextmanager
def _explaining_hourly(data: Data, options: Mapping[str, Any]) -> Iterator[None]:
    """A reader that finds no TMAX advises choosing an element, which is no use for hourly data."""
    try:
        yield
    except StationwiseError as error:
        if "`--element" not in error.message or not _is_hourly(data, options):
            raise
        raise StationwiseError(
            f"The indices need daily TMAX, TMIN or PRCP, and these data are not daily. {_MAKE_DAYS}"
        ) from None


def _is_hourly(data: Any, options: Mapping[str, Any]) -> bool:
    if not (paths_in(data) or is_labelled(data)):
        return False
    reading = {name: one for name, one in options.items() if name in TableOptions.__annotations__}
    try:
        series = inspect(data, **reading).series
    except StationwiseError:
        return False
    if series.empty:
        return False
    days = (series["end"] - series["start"]).dt.days + 1
    hourly = series["element"][series["n"] > days + 1]
    return len(hourly) > 0 and not {"TMAX", "TMIN"} & set(series["element"])
