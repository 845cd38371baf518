"""From daily records to the monthly means that the land average takes."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from stationwise.analysis import monthly
from stationwise.api._analysis import DecodedInput, Output
from stationwise.api._settings import refusing_unknown_options
from stationwise.api.decode import paths_in
from stationwise.io.stations import COLUMNS, merged, read_stations
from stationwise.model.errors import StationwiseError
from stationwise.model.log import EXAMPLES_PER_REASON, ReadLog
from stationwise.precision.result import DecodedSeries
from stationwise.results._extend import extended
from stationwise.results.network import Network
from stationwise.store.csv_text import STATION_COLUMNS
from stationwise.store.files import check_room, staged_folder
from stationwise.store.monthly import (
    BREAKS,
    MEANS,
    STATIONS,
    read_monthly,
    write_monthly,
)
from stationwise.store.record import write_record

Stations: TypeAlias = str | PathLike[str] | pd.DataFrame | None
Part = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]

_UNPLACED = "stations without a position"
_ADVICE = {
    _UNPLACED: " Give their positions with --stations.",
    monthly.PARTIAL_DAYS: " For a column of daily means, give --column and --element TAVG.",
}


@refusing_unknown_options
def monthly_means(
    data: Any,
    *,
    stations: Stations = None,
    element: str | None = None,
    out: Output = None,
    report: bool = True,
    **options: Any,
) -> Network:
    """Monthly means of corrected values, with each change of precision as a candidate break.

    A month has no mean if it lacks 11 days, or 5 in a row (WMO-No. 1203).

    Args:
        data: A `Decoding`, or anything that `decode` takes.
        stations: Positions: `ghcnd-stations.txt`, or a table or DataFrame of station, latitude,
            longitude and elevation. Not needed for files that state their own.
        element: TAVG, TMAX or TMIN. By default TAVG, or the only one that the data give.
        out: A folder to write. It holds all three, unless `element` is TMAX or TMIN.
        report: Whether that folder gets `report.html`.
        **options: Those of `decode`.

    Returns:
        What `average` takes.
    """
    element = monthly.as_element(element)
    decoded = _decoded_input(data, element, options)
    if out is None:
        parts = zip(*_parts(decoded, stations), strict=True)
        means, breaks, placed = (pd.concat(tables, ignore_index=True) for tables in parts)
        return extended(monthly.network_of(means, breaks, placed, element, decoded.log), Network)
    _save(decoded, stations, Path(out).expanduser(), report)
    network = read_monthly(Path(out).expanduser(), element)
    network.log.merge(decoded.log)
    return extended(network, Network)


def save_monthly(
    data: Any,
    *,
    out: Path,
    stations: Stations = None,
    element: str | None = None,
    report: bool = True,
    **options: Any,
) -> tuple[dict[str, int], ReadLog]:
    """Write the folder of `monthly_means` in flat memory. Returns its size, and the run's log."""
    decoded = _decoded_input(data, monthly.as_element(element), options)
    return _save(decoded, stations, out, report), decoded.log


def _decoded_input(data: Any, element: str | None, options: dict[str, Any]) -> DecodedInput:
    # TAVG is derived from whatever temperatures there are, unless it names a lone column.
    derived = element == "TAVG" and not options.get("column") and getattr(data, "ndim", 0) != 1
    return DecodedInput(data, element=None if derived else element, **options)


def _save(decoded: DecodedInput, stations: Stations, out: Path, report: bool) -> dict[str, int]:
    inputs = paths_in(decoded.data) + paths_in(stations)
    with staged_folder(out, inputs) as folder:
        check_room(out, "monthly", (MEANS, BREAKS, STATIONS))
        size = write_monthly(_parts(decoded, stations), folder)
        settings = {"decoding": decoded.settings}
        if report:
            from stationwise.report.pages.monthly import write_monthly_page

            write_monthly_page(folder, inputs, decoded.settings, decoded.log)
        write_record(
            folder, command="monthly", inputs=inputs, settings=settings, log=decoded.log, **size
        )
    return size


def _parts(decoded: DecodedInput, stations: Stations) -> Iterator[Part]:
    """Each batch's means, candidate breaks and positions."""
    listed = None if stations is None else read_stations(stations).set_index("station")
    log, found = ReadLog(), False
    for batch in decoded:
        by_station = _temperatures(batch, log)
        placed = _positions(by_station, listed, log)
        means = {name: monthly.station_means(by_station[name], log) for name in placed["station"]}
        empty = [name for name, by_element in means.items() if not by_element]
        log.leave_out("stations without a complete month", len(empty), *empty)
        if means := {name: by_element for name, by_element in means.items() if by_element}:
            found = True
            yield *monthly.monthly_tables(means), placed[placed["station"].isin(means)]
    if not found:
        reasons = [f"{n:,} {why} ({log.examples[why][0]})" for why, n in log.left_out.items()]
        advice = "".join(text for why, text in _ADVICE.items() if why in log.left_out)
        raise StationwiseError(f"No monthly means remain. Left out: {'; '.join(reasons)}.{advice}")
    decoded.log.merge(log)


def _temperatures(batch: Sequence[DecodedSeries], log: ReadLog) -> dict[str, list[DecodedSeries]]:
    by_station: dict[str, list[DecodedSeries]] = {}
    for one in batch:
        series = one.series
        if series.element in monthly.SOURCES and series.level is None:
            by_station.setdefault(series.station, []).append(one)
        else:
            log.leave_out(
                f"series that are no surface {', '.join(monthly.SOURCES)}",
                1,
                f"{series.station} {series.element}",
            )
    return by_station


def _positions(
    by_station: dict[str, list[DecodedSeries]], listed: pd.DataFrame | None, log: ReadLog
) -> pd.DataFrame:
    """Where the stations stand: by the list, or else by their own files."""
    sites = [{"station": name, **vars(its[0].series.site)} for name, its in by_station.items()]
    table = merged([pd.DataFrame(sites, columns=COLUMNS)]).set_index("station")
    if listed is not None:
        from_list = listed.reindex(table.index)
        table = from_list.mask(from_list["latitude"].isna(), table, axis=0)
    unplaced = table.index[table["latitude"].isna()].tolist()
    room = EXAMPLES_PER_REASON - len(log.examples.get(_UNPLACED, ()))
    log.leave_out(_UNPLACED, len(unplaced), *(_near(name, listed) for name in unplaced[:room]))
    table = table.drop(index=unplaced).fillna({"name": ""}).reset_index()
    return table[list(STATION_COLUMNS)].astype(STATION_COLUMNS)


def _near(name: str, listed: pd.DataFrame | None) -> str:
    names = {} if listed is None else {other.casefold(): other for other in listed.index}
    close = get_close_matches(name.casefold(), names, 1, cutoff=0.85)
    return f"{name}, though {names[close[0]]} is listed" if close else name
