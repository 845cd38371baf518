"""The temperatures to homogenise, from monthly or from daily input."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stationwise.analysis.calendar import day_of, is_subdaily, month_of
from stationwise.api._options import PipelineOptions
from stationwise.api._pipeline import Data, StationList, paths_in, pipeline_for, station_lists
from stationwise.homogenising.neighbours import lonely_stations
from stationwise.homogenising.result import ELEMENTS, Homogenised
from stationwise.io.formats.known import STATION_LIST
from stationwise.io.locations import combined, flag_unplaced, locate, placed
from stationwise.io.memory import is_labelled
from stationwise.io.network import read_network
from stationwise.io.options import UNWANTED, ReadOptions, flag_of
from stationwise.io.periods import are_months
from stationwise.io.series import read_source, sources
from stationwise.io.side_files import SHARED_OPTIONS
from stationwise.io.stations import listed_in
from stationwise.io.survey import Survey, survey
from stationwise.io.tables.names import ANY_TEMPERATURE
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.network import Network
from stationwise.model.options import TableOptions
from stationwise.pipeline import steps
from stationwise.precision.result import DecodedSeries
from stationwise.precision.settings import Settings
from stationwise.store.decoding import is_decoding
from stationwise.store.monthly import read_monthly, read_outline
from stationwise.store.record import written_by

Input = Data | Network | Sequence[Network]
_RAIN = {"PRCP", "RAIN", "SNOW", "SNWD"}
_TABLE_OPTIONS = TableOptions.__annotations__.keys()


class Monthly(NamedTuple):
    """A network for each element."""

    networks: list[Network]
    places: pd.DataFrame
    notes: list[str]
    log: ReadLog


class Daily(NamedTuple):
    """The decoded series of the stations that have a position."""

    decoded: list[DecodedSeries]
    rain: list[DecodedSeries]
    """That of the same stations, which is passed on to later commands as it is."""
    settings: Settings
    places: pd.DataFrame
    notes: list[str]
    log: ReadLog


def reading_options(element: str | Sequence[str] | None, options: PipelineOptions) -> ReadOptions:
    """The options for tables, with elements that can be homogenised."""
    reading = ReadOptions.of(element=element, **_for_tables(options))
    if others := [one for one in reading.elements if one not in ELEMENTS]:
        raise _no_temperature(others)
    return reading


def read_temperatures(
    data: Input, stations: StationList, reading: ReadOptions, options: PipelineOptions, listed: bool
) -> Monthly | Daily:
    """Read TMAX, TMIN and TAVG. `listed` says that an option may be meant for a list of breaks."""
    if isinstance(data, Homogenised):
        raise StationwiseError("These series are already homogenised. Give the original records.")
    given: Any = [data] if isinstance(data, Network) else data
    given = given.to_frame() if isinstance(given, pd.Series) else given
    paths = paths_in(given)
    for path in paths:
        command = written_by(path)
        if command == "monthly" and len(paths) == 1:
            counts = read_outline(path)[0].sum()
            given = [
                read_monthly(path, one) for one in reading.elements or counts.index[counts > 0]
            ]
        elif command not in (None, "check", "decode"):
            raise InputError(
                f"This is an output of {command}. Give the original records, or alone the output "
                "folder of check, decode or monthly.",
                str(path),
            )
    if isinstance(given, list | tuple) and given and all(isinstance(x, Network) for x in given):
        return _monthly(_already_read(given, stations, reading, options, listed), reading)
    if any(is_decoding(x) or written_by(x) for x in paths) or not (paths or is_labelled(given)):
        found = Survey(daily=True, elements=set())
    else:
        found = survey(paths or given, reading)
    held = [one for one in ELEMENTS if one in found.elements]
    if found.elements and not held:
        if ANY_TEMPERATURE not in found.elements:
            raise _no_temperature(found.elements)
        held = ["TAVG"]
    if found.daily:
        unnamed = held == ["TAVG"] and (reading.column or "TAVG" not in found.elements)
        return _daily(given, reading.elements or ("TAVG",) * bool(unnamed), stations, options)
    _refuse_options(options, _TABLE_OPTIONS, "cannot apply to monthly means")
    networks = [
        read_network(
            paths or given,
            stations=stations,
            element=one,
            side_files=listed,
            **_for_tables(options),
        )
        for one in reading.elements or held
    ]
    return _monthly(networks, reading)


def _for_tables(options: PipelineOptions) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in _TABLE_OPTIONS}


def _no_temperature(elements: Collection[str]) -> StationwiseError:
    named = ", ".join(sorted(elements))
    what = f"Precipitation ({named})" if _RAIN.intersection(elements) else named
    why = " Rain and snow need another kind of adjustment." * bool(_RAIN.intersection(elements))
    return StationwiseError(f"{what} cannot be homogenised: only TMAX, TMIN and TAVG can.{why}")


def _refuse_options(options: PipelineOptions, allowed: Collection[str], reason: str) -> None:
    for name, value in options.items():
        if value is not None and name not in (*allowed, "jobs", "progress"):
            raise StationwiseError(f"`{flag_of(name)}` {reason}. Leave it out.")


def _already_read(
    networks: Sequence[Network],
    stations: StationList,
    reading: ReadOptions,
    options: PipelineOptions,
    listed: bool,
) -> list[Network]:
    reason = "cannot apply to monthly means that are already read"
    _refuse_options(options, SHARED_OPTIONS if listed else (), reason)
    if stations is not None:
        raise StationwiseError(f"`--stations` {reason}. Leave it out.")
    held = {network.element: network for network in networks}
    if len(held) < len(networks):
        raise StationwiseError("Give one Network for each element, with all its stations.")
    if others := held.keys() - set(ELEMENTS):
        raise _no_temperature(others)
    if lacking := [one for one in reading.elements if one not in held]:
        raise StationwiseError(f"There is no {lacking[0]} here, only {', '.join(held)}.")
    return [held[one] for one in reading.elements or held]


def _monthly(networks: list[Network], reading: ReadOptions) -> Monthly:
    log = _joined_log([one.log for one in networks])
    spans = {
        one.element: one.stations.assign(
            first=one.month[one.offsets[:-1]], last=one.month[one.offsets[1:] - 1]
        )
        for one in networks
    }
    elements, notes = _with_neighbours(spans, reading.elements, log)
    networks = [one for one in networks if one.element in elements]
    return Monthly(networks, combined([one.stations for one in networks]), notes, log)


def _joined_log(logs: list[ReadLog]) -> ReadLog:
    """Each element's reading met the same files, and found fault with those of the others."""
    log = ReadLog()
    for one in logs:
        problems = [
            problem
            for problem in one.problems
            if problem not in log.problems
            and (
                "`--element" not in problem.problem or all(problem.file in _failed(x) for x in logs)
            )
        ]
        log.merge(replace(one, formats=one.formats - log.formats, problems=problems))
    if len(logs) > 1:
        log.left_out.pop(UNWANTED, None)
    return log


def _failed(log: ReadLog) -> set[str]:
    return {problem.file for problem in log.problems}


def _daily(
    data: Data, elements: Sequence[str], stations: StationList, options: PipelineOptions
) -> Daily:
    # Reading as `check` does brings the rain, but also impossible values that only it removes.
    checking = options.get("check") is not False
    pipeline = pipeline_for(data, elements or None, options, stations, checking=checking)
    lists, log = station_lists(stations, pipeline), pipeline.log
    everything = [one for part in pipeline.parts(steps.keep_decoded) for one in part.decoded]
    decoded = [one for one in everything if len(one) and one.series.element in ELEMENTS]
    if not decoded:
        raise _no_temperature({one.series.element for one in everything})
    others = [
        f"{one.series.station} {one.series.element}"
        for one in set(everything) - set(decoded)
        if one.series.element != "PRCP"
    ]
    log.leave_out(f"series that are no {', '.join(ELEMENTS)}", len(others), *sorted(others))
    for one in decoded:
        _require_days(one)
    sites = {one.series.station: pipeline.sites[one.series.station] for one in decoded}
    if not lists and STATION_LIST in log.formats and pipeline.inputs:
        lists = _lists_among(pipeline.inputs, pipeline.reading)
    places = locate(sites, lists)
    places = places[placed(places, lists, log)]
    known, total = set(places["station"]), sum(map(len, decoded))
    decoded = [one for one in decoded if one.series.station in known]
    flag_unplaced(total - sum(map(len, decoded)), total, lists, log)
    rows = [
        (one.series.station, one.series.element, *month_of(day_of(one.series.time[[0, -1]])))
        for one in decoded
    ]
    spans = pd.DataFrame(rows, columns=["station", "element", "first", "last"]).merge(places)
    kept, notes = _with_neighbours({str(x): y for x, y in spans.groupby("element")}, elements, log)
    decoded = [one for one in decoded if one.series.element in kept]
    known = {one.series.station for one in decoded}
    rain = [x for x in everything if x.series.element == "PRCP" and x.series.station in known]
    if rain:
        notes.append("Rain is not homogenised. Later commands get it from this result, unadjusted.")
    return Daily(decoded, rain, pipeline.settings, places, notes, log)


def _lists_among(paths: Sequence[Path], reading: ReadOptions) -> list[pd.DataFrame]:
    """The lists of positions that lie among daily files, as an inventory does."""
    return [
        listed
        for source in sources(paths, ReadLog())
        for listed in listed_in(source, reading.for_lists, read_source(source, reading)[1])
    ]


def _require_days(decoded: DecodedSeries) -> None:
    series = decoded.series
    name = f"{series.station} {series.element}"
    if not series.dated:
        raise StationwiseError("Homogenising needs dates, and the records of several stations.")
    if is_subdaily(days := day_of(series.time)):
        raise StationwiseError(
            f"{name} has several values a day. Give one a day, or make monthly means with "
            "`stationwise monthly` and homogenise its output folder."
        )
    if len(series) > 12 and np.diff(days).min() > 1 and are_months(series.time):
        raise StationwiseError(
            f"{name} is monthly, and cannot be homogenised as daily series are. Give monthly "
            "means by themselves, as files, a DataFrame or a Network."
        )


def _with_neighbours(
    spans: dict[str, pd.DataFrame], asked: Collection[str], log: ReadLog
) -> tuple[list[str], list[str]]:
    """The elements that have enough stations, and notes on the stations that lack neighbours."""
    notes, refusals = {}, {}
    for element, stations in spans.items():
        try:
            notes[element] = lonely_stations(element, stations)
        except StationwiseError as error:
            refusals[element] = error
    if refusals and (asked or not notes):
        raise next(iter(refusals.values()))
    for element in refusals:
        names = spans[element]["station"]
        log.leave_out(f"series of {element}, which too few stations have", len(names), *names)
    return list(notes), list(filter(None, notes.values()))
