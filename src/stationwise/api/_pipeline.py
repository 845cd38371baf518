"""From a function's data and options to the pipeline that serves them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from stationwise.analysis.decoding import Decoding
from stationwise.io.memory import series_from
from stationwise.io.options import ReadOptions
from stationwise.io.sources import Inputs, input_paths
from stationwise.io.stations import read_stations
from stationwise.model.checks import whole_number
from stationwise.model.deferred import Xarray
from stationwise.model.errors import StationwiseError
from stationwise.model.series import Series, SeriesList
from stationwise.pipeline.run import Pipeline
from stationwise.precision.settings import Settings
from stationwise.results.checked import Checked
from stationwise.results.homogenised import Homogenised
from stationwise.store.checked import SavedCheck
from stationwise.store.decoding import (
    NO_DAYS,
    SavedDecoding,
    StoredSeries,
    decoding_in,
    is_decoding,
)
from stationwise.store.homogenised import warn_if_reviewed
from stationwise.store.record import written_by

Data: TypeAlias = (
    Inputs
    | Checked
    | Decoding
    | Homogenised
    | Series
    | Sequence[Series]
    | pd.Series
    | pd.DataFrame
    | Xarray
    | np.ndarray
    | Sequence[float]
)
Elements: TypeAlias = str | Sequence[str] | None
Out: TypeAlias = str | PathLike[str]
StationList: TypeAlias = str | PathLike[str] | pd.DataFrame | None

_OF_THE_PAPER = ("forbid_transitions", "thinning", "seed")
_OF_RUNNING = ("check", "jobs", "scheduler", "progress")
_OF_STATION_LISTS = ("separator", "encoding")


def pipeline_for(
    data: Data,
    element: Elements,
    options: Mapping[str, Any],
    stations: StationList = None,
    *,
    checking: bool = False,
) -> Pipeline:
    """Sort the options by what they are for, and refuse those that cannot apply to `data`.

    For `checking`, rain is read by default too, and impossible values are kept to be explained.
    """
    given = {name: value for name, value in options.items() if value is not None}
    running = {name: given.pop(name) for name in _OF_RUNNING if name in given}
    asked = {one.name: given.pop(one.name) for one in fields(Settings) if one.name in given}
    if running.get("check") not in (None, True, False):
        raise StationwiseError(f"check must be True or False, not {running['check']!r}.")
    if "jobs" in running:
        whole_number("--jobs", running["jobs"], 1)
    data = _with_folders(data)
    if isinstance(data, Checked):
        data = _as_read(data, element, checking)
    named = paths_in(data)
    paths = list(map(decoding_in, named))
    if paths != named:
        if len(paths) > 1:
            raise StationwiseError(
                "A result of homogenise cannot be joined with other input, which would lose its "
                "adjustments. Give it alone."
            )
        warn_if_reviewed(named[0])
    saved = [SavedDecoding.open(path) for path in paths if is_decoding(path)]
    earlier = data if isinstance(data, Decoding) else saved[0] if saved else None
    # These also say how to read the file of `--stations`.
    of_data = given.keys() - (_OF_STATION_LISTS if paths_in(stations) else ())

    held: SeriesList | Decoding | SavedDecoding | SavedCheck | list[Path] = paths
    if earlier is not None and len(paths) == len(saved):
        _refuse(of_data, "cannot apply to a result that is already decoded")
        held = earlier if len(saved) <= 1 else paths
    elif paths:
        if all(written_by(path) in ("check", "decode") for path in paths):
            _refuse(of_data, "cannot apply to a result that is already checked")
            held = SavedCheck.open(paths[0]) if len(paths) == 1 else paths
        _refuse(of_data & {"station"}, "names data in memory, and chooses no station in files")
    else:
        if isinstance(data, Series) or _all_are(data, Series):
            _refuse(of_data, "cannot apply to series that are already read")
        of_memory: dict[str, Any] = {name: given[name] for name in of_data} | {"checking": checking}
        held = series_from(data, element=element, **of_memory)
    table_options = {name: value for name, value in given.items() if name != "station"}
    reading = ReadOptions.of(element=element, checking=checking, **table_options)
    settings = _settings(earlier.settings if earlier is not None else Settings(), asked)
    return Pipeline(held, reading, settings, paths, given, **running)


def station_lists(stations: StationList, pipeline: Pipeline) -> list[pd.DataFrame]:
    """The list of positions that `stations=` gives, if it gives one."""
    return [] if stations is None else [read_stations(stations, pipeline.reading.for_lists)]


def paths_in(data: object) -> list[Path]:
    """The paths that `data` names; none if it is data in memory."""
    given: Any = data if isinstance(data, list | tuple) else [data]
    return input_paths(given) if _all_are(given, str | PathLike) else []


def _with_folders(data: Any) -> Any:
    """Each result whose values were left on disk becomes its folder, and streams from there."""
    if isinstance(data, Iterator):
        data = list(data)
    if isinstance(data, Homogenised):
        if data.days is None:
            raise StationwiseError(NO_DAYS)
        data = data.days
    if isinstance(data, Decoding) and isinstance(data.decoded, StoredSeries):
        return data.decoded.saved.folder
    if isinstance(data, Checked) and data.folder:
        return data.folder
    if isinstance(data, list | tuple) and any(isinstance(one, Decoding | Checked) for one in data):
        return list(map(_with_folders, data))
    return data


def _as_read(checked: Checked, element: Elements, checking: bool) -> SeriesList:
    """The series of a result of `check` that would have been read from its files."""
    series = checked.series_of()
    usual = ReadOptions.of(element=element, checking=checking).choose({x.element for x in series})
    return SeriesList(tuple(x for x in series if element or x.element in usual), log=checked.log)


def _all_are(data: object, kind: Any) -> bool:
    return isinstance(data, Sequence) and bool(data) and all(isinstance(x, kind) for x in data)


def _settings(usual: Settings, asked: Mapping[str, Any]) -> Settings:
    """What was asked for; for the rest, the settings of an earlier result, or the defaults."""
    if asked.get("method", usual.method) == "robust":
        _refuse(asked.keys() & set(_OF_THE_PAPER), "applies only to `--method paper`")
        usual = Settings(protocols=usual.protocols)
    return replace(usual, **asked)


def _refuse(options: Collection[str], reason: str) -> None:
    if options:
        flag = min(options).replace("_", "-").replace("flags", "flag")
        remedy = "Give it the original files" if flag == "keep-flagged" else "Leave it out"
        raise StationwiseError(f"`--{flag}` {reason}. {remedy}.")
