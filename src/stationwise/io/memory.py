"""Data that is already in Python: pandas, xarray and plain arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeGuard, Unpack

import numpy as np
import pandas as pd

from stationwise.io.formats import cf, registry
from stationwise.io.formats.netcdf import chosen_variables, read_dataset, station_labels
from stationwise.io.options import ReadOptions
from stationwise.io.periods import days_from_1970
from stationwise.io.piece import SECONDS, Piece
from stationwise.io.series import assemble, nothing_read, report_large_loss
from stationwise.io.sources import IN_MEMORY
from stationwise.io.tables import names
from stationwise.io.tables.any_table import read_any_table
from stationwise.io.tables.containers import DATED_INDEX, frame_table
from stationwise.io.tables.dates import date_columns, read_times
from stationwise.io.tables.table import Table
from stationwise.model.arrays import Times
from stationwise.model.deferred import Xarray
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.options import TableOptions
from stationwise.model.series import Series, SeriesList

Labelled: TypeAlias = pd.DataFrame | Xarray
UNNAMED_STATION = "station"
_UNNAMED_COLUMN = pd.Index(["value"])
_FOR_FILES = ("encoding", "separator", "sheet")


def series_from(
    data: Any,
    *,
    step: float | str | None = None,
    element: str | Sequence[str] | None = None,
    station: str | None = None,
    **table_options: Unpack[TableOptions],
) -> SeriesList:
    """Adapt our own Series, a pandas Series or DataFrame, xarray data, or a plain array.

    `station` names data that has no name. By default the archive's `step` is found from the
    values, through the noise of float32, of kelvin, and of a conversion from another unit.
    """
    options = ReadOptions.of(element=element, step=step, **table_options)
    if isinstance(data, Series | SeriesList) or _is_list_of_series(data):
        return _selected(data, options)
    pieces, log, dated = _read(data, options)
    found = assemble([_named(piece, station) for piece in pieces], options, log)
    if not found:
        raise nothing_read(log, options)
    series, partners = (
        tuple(replace(one, dated=dated) for one in part) for part in (found, found.partners)
    )
    return SeriesList(series, partners, log)


def is_labelled(data: object) -> TypeGuard[Labelled]:
    """Whether `data` is a DataFrame or xarray data, which is told without importing xarray."""
    return isinstance(data, pd.DataFrame) or _is_xarray(data)


def read_in_memory(data: Labelled, options: ReadOptions) -> tuple[list[Piece], ReadLog]:
    """What `read_source` is for a file, except that a bad input is raised."""
    pieces, log, _ = _read(data, options, needs_dates=True)
    report_large_loss(sum(map(len, pieces)), log)
    # A frame with a column for each station may have just one.
    lone = str(data.columns[0]) if isinstance(data, pd.DataFrame) and data.shape[1] == 1 else ""
    station = None if names.is_known(lone) else lone
    return [_named(piece, station) for piece in pieces if len(piece)], log


def times_of(data: Any, options: ReadOptions | None = None) -> Times:
    """The time that each row of pandas data, or each step of xarray data, is read with.

    Undated values have their positions, counted as days from 1970.
    """
    options = options or ReadOptions()
    if _is_xarray(data):
        dataset = _as_dataset(data)
        if (stamps := cf.time_of(dataset)) is not None:
            return cf.times(dataset, _variable_along(dataset, *stamps.dims), stamps)[0]
        size = max(dataset.sizes.values())
    else:
        table = _as_table(data if isinstance(data, pd.DataFrame) else _as_frame(data))
        if columns := date_columns(table, options):
            return read_times(table, columns, options).astype(SECONDS)
        size = len(table)
    return days_from_1970(size)


def stations_of(data: Xarray) -> tuple[str | None, list[str]]:
    """The dimension along which xarray data has several stations, if any, and their ids."""
    dataset = _as_dataset(data)
    stamps = cf.time_of(dataset)
    along = next(iter(dataset.dims)) if stamps is None else stamps.dims[-1]
    array = _variable_along(dataset, along)
    dim = next((str(dim) for dim, size in array.sizes.items() if dim != along and size > 1), None)
    return dim, [one or UNNAMED_STATION for one in station_labels(dataset, dim, IN_MEMORY)[0]]


def variables_of(dataset: Any, options: ReadOptions) -> dict[str, str]:
    """The names of the variables that `options` read from a Dataset, with their elements."""
    chosen = chosen_variables(dataset, IN_MEMORY, options, ReadLog())
    return {str(array.name): element for element, array in chosen}


def _variable_along(dataset: Any, *dims: str) -> Any:
    """A variable with these dimensions, and if possible one that holds a known element."""
    arrays = (one for one in dataset.data_vars.values() if set(dims) <= set(one.dims))
    return min(arrays, key=lambda one: cf.element_of(dataset, one) is None)


def _read(
    data: Any, options: ReadOptions, *, needs_dates: bool = False
) -> tuple[list[Piece], ReadLog, bool]:
    """The pieces, the log, and whether the values have dates."""
    for name in _FOR_FILES:
        if getattr(options, name) is not None:
            raise StationwiseError(f"`--{name}` is for files, not data in memory. Leave it out.")
    log = ReadLog()
    if _is_xarray(data):
        dataset = _as_dataset(data)
        if dataset is not data and not options.columns:
            options = replace(options, column=str(data.name or "value"))
        name, dated = "xarray", cf.time_of(dataset) is not None
        if needs_dates and not dated:
            raise IN_MEMORY.error("The data have no coordinate of dates.")
        pieces = read_dataset(dataset, IN_MEMORY, options, log)
    else:
        if not isinstance(data, pd.DataFrame):
            data = _as_frame(data)
            options = options if options.columns else replace(options, column=data.columns[0])
        if data.empty:
            raise StationwiseError("There are no values.")
        table = _as_table(_stations_in_rows(data))
        dated = needs_dates or registry.has_dates(table, options) or options.date_column is not None
        if dated:
            name, pieces = registry.read_table(table, options, log)
        else:
            name = registry.ANY_TABLE
            pieces = list(read_any_table(table, options, log, needs_dates=False))
    log.formats[name] += 1
    return pieces, log, dated


def _is_xarray(data: object) -> bool:
    return hasattr(type(data), "dims") and hasattr(data, "attrs")


def _as_dataset(data: Any) -> Any:
    return data if hasattr(data, "data_vars") else data.to_dataset(name=data.name or "value")


def _as_frame(data: Any) -> pd.DataFrame:
    if not isinstance(data, pd.Series):
        return pd.DataFrame(_one_dimensional(data), columns=_UNNAMED_COLUMN, copy=False)
    return data.to_frame("value" if data.name is None else str(data.name))


def _as_table(frame: pd.DataFrame) -> Table:
    return frame_table(_with_named_index(frame), IN_MEMORY)


def _is_list_of_series(data: Any) -> bool:
    return isinstance(data, Sequence) and len(data) > 0 and all(isinstance(x, Series) for x in data)


def _selected(data: Series | Sequence[Series], options: ReadOptions) -> SeriesList:
    given = SeriesList((data,)) if isinstance(data, Series) else data
    if not isinstance(given, SeriesList):
        given = SeriesList(tuple(given))
    for series in given:
        _check(series)
    if not options.elements:
        return given
    everything = (*given.series, *given.partners)
    asked = [one for one in everything if one.element in options.elements]
    if not asked:
        held = ", ".join(sorted({one.element for one in everything}))
        raise StationwiseError(f"There is no {' or '.join(options.elements)} here, only {held}.")
    evidence = options.wanted.difference(options.elements)
    stations = {one.station for one in asked}
    partners = [one for one in everything if one.element in evidence and one.station in stations]
    return SeriesList(tuple(asked), tuple(partners), given.log)


def _check(series: Series) -> None:
    """A Series that a user made by hand must be as the readers make them."""
    if series.counts.dtype.kind not in "iu":
        problem = "whole counts of its grid's steps"
    elif not (series.time[1:] > series.time[:-1]).all():
        problem = "times that increase"
    else:
        return
    raise StationwiseError(
        f"The Series {series.station!r} must have {problem}. Give a pandas Series instead."
    )


def _stations_in_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns of (station, element), as `pd.concat(..., axis=1)` makes them, or the reverse."""
    if frame.columns.nlevels != 2:
        return frame
    for level, other in ((0, 1), (1, 0)):
        if any(names.element_of(str(label)) for label in frame.columns.unique(other)):
            parts = {name: frame.xs(name, 1, level) for name in frame.columns.unique(level)}
            return pd.concat(parts, names=["station"])
    return frame


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Name the levels that may tell the date or the station, so that they become columns."""
    index = frame.index
    if index.nlevels == 1:
        may_be_dates = index.inferred_type == "string" and index.name is None
        return frame.rename_axis("") if may_be_dates else frame
    unnamed = [at for at, name in enumerate(index.names) if name is None]
    labels = [at for at in unnamed if index.levels[at].inferred_type in ("string", "integer")]
    dated = any(level.inferred_type in DATED_INDEX for level in index.levels)
    if dated and len(labels) == 1:
        return frame.set_axis(index.set_names("station", level=labels[0]))
    return frame


def _one_dimensional(data: Any) -> Any:
    try:
        values = np.ma.asarray(data, dtype=np.float64).filled(np.nan)
    except (TypeError, ValueError):
        raise StationwiseError(
            f"Cannot read values from {type(data).__name__}. Give a path, a pandas Series or "
            "DataFrame, a DataArray, or an array of numbers."
        ) from None
    if values.ndim != 1:
        raise StationwiseError(
            f"An array must have one dimension, not the shape {values.shape}. "
            "For several stations, use a DataFrame or a DataArray."
        )
    return values


def _named(piece: Piece, station: str | None) -> Piece:
    if list(piece.stations) != [""]:
        return piece
    name = station or UNNAMED_STATION
    sites = {name: piece.sites[""]} if piece.sites else {}
    return replace(piece, stations=[name], sites=sites)
