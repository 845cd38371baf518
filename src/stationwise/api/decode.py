"""Precision decoding of anything: files, saved results, our series, pandas, xarray, arrays."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import pandas as pd
import pyarrow as pa

from stationwise.analysis.decoding import STATION_TABLE
from stationwise.analysis.summary import Summary
from stationwise.api._options import DecodeOptions
from stationwise.api._pipeline import (
    Data,
    Elements,
    Out,
    StationList,
    paths_in,
    pipeline_for,
    station_lists,
)
from stationwise.io.locations import locate
from stationwise.model.errors import StationwiseError
from stationwise.model.public import public
from stationwise.pipeline import steps
from stationwise.pipeline.run import Pipeline
from stationwise.results._extend import extended
from stationwise.results.decoding import DecodedSeries, Decoding
from stationwise.store.decoded import placed_at
from stationwise.store.decoding import (
    MAIN_TABLES,
    SavedDecoding,
    StoredSeries,
    sites_in,
    write_tables,
)
from stationwise.store.output import Output, output_folder

_with_plot = partial(extended, kind=DecodedSeries)


@public
def decode(
    data: Data,
    *,
    element: Elements = None,
    stations: StationList = None,
    out: Out | None = None,
    values: bool = True,
    report: bool = True,
    **options: Unpack[DecodeOptions],
) -> Decoding:
    """Recover the unit and step in which each value was first written down.

    Parameters
    ----------
    data : path, list of paths, Decoding, Series, pandas or xarray object, or array
        Files, folders or archives, an earlier result or its folder, or data in memory. An earlier
        result is decoded again only if `method` or `protocols` differ from its own.
    element : str or sequence of str, optional
        What to return, such as "TMAX". By default the temperatures read off an instrument. It
        selects output: TMAX decodes the same whether or not TMIN is asked for.
    stations : path or pandas.DataFrame, optional
        A list of the stations' positions, for maps and for later steps.
    out : path, optional
        A folder to save the result in, which `load` reads back.
    values : bool, default True
        Whether that folder gets `values.parquet`.
    report : bool, default True
        Whether that folder gets `report.html`.

    Returns
    -------
    Decoding
        The whole result, in memory. `decode_archive` leaves the values on disk.

    References
    ----------
    Rhines, Tingley, McKinnon and Huybers (2015), Q. J. R. Meteorol. Soc. 141, doi:10.1002/qj.2612.

    Examples
    --------
    >>> archived = [round((f - 32) / 1.8, 1) for f in range(20, 100)]
    >>> decode(archived, unit="C").series["main_protocol"].item()
    '1F'
    """
    if out is not None:
        saved = decode_archive(
            data,
            out=out,
            element=element,
            stations=stations,
            values=values,
            report=report,
            **options,
        )
        return replace(saved, decoded=tuple(saved.decoded))
    if not values:
        raise StationwiseError("`--no-values` applies only to a folder. Give `--out DIR` too.")
    pipeline = pipeline_for(data, element, options, stations)
    lists = station_lists(stations, pipeline)
    decoded = [one for part in pipeline.parts(steps.keep_decoded) for one in part.decoded]
    sites = sites_in(locate(pipeline.sites, lists)) if lists else {}
    placed = tuple(_with_plot(placed_at(one, sites)) for one in decoded)
    return Decoding(placed, pipeline.log, pipeline.settings)


@public
def decode_archive(
    inputs: Data,
    *,
    out: Out,
    element: Elements = None,
    stations: StationList = None,
    values: bool = True,
    report: bool = True,
    **options: Unpack[DecodeOptions],
) -> Decoding:
    """Decode an archive of any size into a folder, in flat memory. A stopped call resumes.

    Parameters
    ----------
    inputs : path, list of paths, or any other data that `decode` takes
        Files, folders or archives.
    out : path
        The folder to write. It appears whole or not at all.
    element : str or sequence of str, optional
        What to decode, such as "TMAX". By default the temperatures read off an instrument.
    stations : path or pandas.DataFrame, optional
        A list of the stations' positions, for maps and for later steps.
    values : bool, default True
        Whether to write `values.parquet`.
    report : bool, default True
        Whether to write `report.html`.

    Returns
    -------
    Decoding
        Its tables are in memory. Its values are read from `out` when they are used.

    References
    ----------
    Rhines, Tingley, McKinnon and Huybers (2015), Q. J. R. Meteorol. Soc. 141, doi:10.1002/qj.2612.

    Examples
    --------
    >>> archived = [round((f - 32) / 1.8, 1) for f in range(20, 100)]
    >>> decode_archive(archived, unit="C", out="decoded", report=False)
    <Decoding: 1 series, 80 values, 1 eras, in decoded>
    """
    pipeline = pipeline_for(inputs, element, options, stations)
    lists, listed = station_lists(stations, pipeline), paths_in(stations)
    settings = pipeline.recorded | {
        "values": values,
        "stations": listed[0] if listed else bool(lists) or None,
    }
    inputs_read, fingerprint = [*pipeline.inputs, *listed], pipeline.fingerprint("decode", values)
    with output_folder(
        out, "decode", inputs_read, names=MAIN_TABLES, fingerprint=fingerprint
    ) as output:
        tables, sizes = _write_parts(pipeline, lists, output, values=values)
        details = {"parts": list(sizes), "levels": "level" in tables["series"]}

        def result(saved: SavedDecoding) -> Decoding:
            stored = StoredSeries(saved, list(sizes.values()), _with_plot)
            return Decoding(stored, pipeline.log, pipeline.settings, Path(out).expanduser(), tables)

        if report:
            from stationwise.report.pages.decode import write_decode_page

            # The record lists the report, which must therefore read the parts without one.
            unfinished = {"command": "decode", "settings": settings, "files": {}, **details}
            staged = result(SavedDecoding(output.path, unfinished))
            write_decode_page(staged, output.path, inputs_read, settings)
        output.publish(settings, pipeline.log, **details)
        return result(SavedDecoding.open(output.destination.folder))


def _write_parts(
    pipeline: Pipeline, lists: list[pd.DataFrame], output: Output, *, values: bool
) -> tuple[dict[str, pd.DataFrame], dict[str, int]]:
    """Write all but the report. Returns the tables, and the number of series in each part."""
    segments, series, summary = [], {}, Summary()
    for part in pipeline.parts(partial(steps.save_decoded, values=values), output):
        segments.append(part.tables["segments"])
        series[part.name] = part.tables["series"]
        summary.merge(Summary.from_json(part.totals))
    pipeline.progress("Writing tables", 0, None)
    tables = {
        "segments": _joined(segments),
        "series": _joined(series.values()),
        "stations": locate(pipeline.sites, lists)[STATION_TABLE],
        **summary.tables(),
    }
    write_tables(tables, pipeline.log, output.path)
    return tables, {name: len(rows) for name, rows in series.items()}


def _joined(tables: Iterable[pa.Table]) -> pd.DataFrame:
    return pa.concat_tables(tables, promote_options="permissive").to_pandas()
