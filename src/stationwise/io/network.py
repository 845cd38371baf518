"""Monthly temperatures and their stations' positions, gathered into a Network."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias, Unpack

import numpy as np
import pandas as pd

from stationwise.io import lattice
from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.joining import join, many_clashes, regridded
from stationwise.io.locations import flag_unplaced, locate, placed
from stationwise.io.memory import Labelled, is_labelled, read_in_memory
from stationwise.io.monthly import EXTREMES, Reader, midpoint, or_problem, read_means
from stationwise.io.options import ReadOptions
from stationwise.io.piece import Piece
from stationwise.io.series import nothing_read, read_source, refuse_unused_options, sources
from stationwise.io.side_files import with_fitting_options
from stationwise.io.sources import IN_MEMORY, Inputs, Source, input_paths, map_sources
from stationwise.io.stations import listed_in, merged, read_stations
from stationwise.io.tables.positions import MisreadSites
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.months import UNIX_EPOCH
from stationwise.model.network import Network
from stationwise.model.options import TableOptions
from stationwise.model.series import Site
from stationwise.model.units import UNITS

Stations: TypeAlias = Inputs | pd.DataFrame | None

_HOTTEST_MONTH = {"TMAX": (44, 51), "TAVG": (37, 44), "TMIN": (34, 38)}
"""Degrees Celsius, a little above any monthly mean beyond and within the belt of hot deserts."""
_DESERT_BELT = 40
"""Degrees of latitude. Within it, only high peaks are so cold as to pass for deserts in F."""
_SHARE_OF_OUTLIERS = 0.001


def read_network(
    data: Inputs | Labelled,
    *,
    stations: Stations = None,
    element: str = "TAVG",
    side_files: bool = False,
    **table_options: Unpack[TableOptions],
) -> Network:
    """The monthly means of one element in files, a DataFrame or xarray data.

    `side_files` says that the run reads further files, for which an option may be meant.
    """
    options = ReadOptions.of(element=element, averaging=True, **table_options)
    if len(options.elements) != 1 or quantity_of(options.elements[0]) != AIR_TEMPERATURE:
        raise StationwiseError(
            f"Cannot average {element!r}. Use `--element TAVG`, `--element TMAX` or "
            "`--element TMIN`."
        )
    given = None if stations is None else [read_stations(stations, options)]
    shared = side_files or given is not None
    if is_labelled(data):
        return _from_memory(data, given, options, shared)
    return _from_files(input_paths(data), given, options, shared)


def _from_files(
    paths: list[Path], given: list[pd.DataFrame] | None, options: ReadOptions, shared: bool
) -> Network:
    def read(source: Source) -> tuple[list[Piece], list[pd.DataFrame], ReadLog]:
        found, its_log = or_problem(_reader(partial(read_source, source), source, shared), options)
        return found, listed_in(source, options, its_log) if given is None else [], its_log

    if given is None:
        beside = [p.with_name(p.name.replace(".dat", ".inv")) for p in paths if ".dat" in p.name]
        beside += [path.with_suffix("") for path in beside if path.suffix == ".gz"]
        paths = paths + [path for path in beside if path.is_file()]
    log, pieces, lists = ReadLog(), [], []
    for found, places, its_log in map_sources(read, sources(paths, log)):
        pieces += found
        lists += places
        log.merge(its_log)
    refuse_unused_options(options, log)
    return _network(pieces, given or ([merged(lists)] if lists else []), options, log)


def _from_memory(
    data: Labelled, given: list[pd.DataFrame] | None, options: ReadOptions, shared: bool
) -> Network:
    def read(stated: ReadOptions) -> Network:
        pieces, log = _reader(partial(read_in_memory, data), IN_MEMORY, shared)(stated)
        return _network(pieces, given or [], options, log)

    try:
        return read(options)
    except InputError as error:
        if options.unit or "`--unit" not in error.problem or not isinstance(data, pd.DataFrame):
            raise
        # A file must prove that it is in Celsius. For a DataFrame, it need only be plausible.
        try:
            network = read(replace(options, unit="C"))
        except InputError:
            raise error from None
        if _too_hot_for_celsius(network):
            raise
        return network


def _reader(read: Reader, source: Source, shared: bool) -> Reader:
    means = partial(read_means, read, source)
    return partial(with_fitting_options, means, side_file=False) if shared else means


def _too_hot_for_celsius(network: Network) -> bool:
    elsewhere, in_deserts = _HOTTEST_MONTH.get(network.element, _HOTTEST_MONTH["TMAX"])
    hottest = np.where(network.stations["latitude"].abs() < _DESERT_BELT, in_deserts, elsewhere)
    too_hot = network.value >= np.repeat(hottest, np.diff(network.offsets))
    return bool(too_hot.mean() > _SHARE_OF_OUTLIERS)


def _network(
    pieces: list[Piece], lists: list[pd.DataFrame], options: ReadOptions, log: ReadLog
) -> Network:
    misread = [piece.sites.error for piece in pieces if isinstance(piece.sites, MisreadSites)]
    if misread and not lists:
        raise misread[0]
    piece = _in_celsius(pieces, options, log)
    table = locate({station: piece.sites.get(station, Site()) for station in piece.stations}, lists)
    known = placed(table, lists, log)
    if log.problems and not known.any():
        raise nothing_read(log, options)
    flag_unplaced(int(np.diff(piece.offsets)[~known].sum()), len(piece), lists, log)
    piece = piece.of_stations(known)
    # Casting within the operations spares two passes over arrays of 64-bit numbers.
    month = np.add(piece.time.view(np.int64), UNIX_EPOCH, dtype=np.int32, casting="unsafe")
    value = np.empty(len(piece), np.float32)
    np.divide(piece.counts, float(1 / piece.grid.step), out=value, casting="unsafe")
    table = table[known].reset_index(drop=True)
    return Network(table, piece.offsets, month, value, piece.element, log=log)


def _in_celsius(pieces: list[Piece], options: ReadOptions, log: ReadLog) -> Piece:
    """The pieces as one, on a grid of degrees Celsius. The list is emptied."""
    if not pieces:
        raise nothing_read(log, options)
    for element, unit in dict.fromkeys((piece.element, piece.grid.unit) for piece in pieces):
        log.assume(f"{element} is in {unit}")
    (wanted,), grid = options.elements, pieces[0].grid
    if grid.unit != UNITS["C"] or any(x.grid != grid or x.element != wanted for x in pieces):
        grid = lattice.decimal_grid(UNITS["C"], lattice.AVERAGING_DECIMALS)
    joined = {
        element: join([regridded(x, grid) for x in pieces if x.element == element], log)
        for element in dict.fromkeys(piece.element for piece in pieces)
    }
    pieces.clear()  # A whole archive's take a few hundred megabytes.
    if example := many_clashes(max(joined.values(), key=len), log):
        raise StationwiseError(
            f"Many months have several values, such as {example}. If the input holds several "
            "versions of an archive, such as adjusted and unadjusted, give only one."
        )
    parts = [joined[wanted]] if wanted in joined else []
    if wanted == "TAVG" and all(element in joined for element in EXTREMES):
        measured = parts[0].stations if parts else ()
        parts.append(midpoint(joined["TMAX"], joined["TMIN"], measured, log))
    if not parts:
        (held,) = joined
        raise StationwiseError(
            f"The input holds {held} alone, and no TAVG. To average that, give `--element {held}`."
        )
    piece = parts[0] if len(parts) == 1 else join(parts, log)
    if not len(piece):
        raise nothing_read(log, options)
    return piece
