"""Monthly temperatures and their stations' positions, gathered into a Network."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from stationwise._runtime import ordered_map
from stationwise.io import lattice
from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.formats import registry
from stationwise.io.joining import join, many_clashes, regridded
from stationwise.io.locations import UNPLACED, locate, placed
from stationwise.io.options import ReadOptions
from stationwise.io.piece import MONTHS, Piece
from stationwise.io.series import nothing_read, read_source, sources
from stationwise.io.sources import Inputs, Source, input_paths
from stationwise.io.stations import listed_in, merged, read_stations
from stationwise.io.tables import names
from stationwise.io.tables.containers import frame_table
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.network import Network
from stationwise.model.series import Site
from stationwise.model.units import UNITS

Stations: TypeAlias = Inputs | pd.DataFrame | None


def read_network(
    inputs: Inputs, *, stations: Stations = None, element: str = "TAVG", **table_options: Any
) -> Network:
    """Read monthly means: GHCN-Monthly, USHCN, CRUTEM, GSOM, NetCDF, or long or wide tables.

    Args:
        inputs: A path, or several.
        stations: A file or DataFrame of positions. By default these come from the data, from
            lists among the inputs, or from the `.inv` beside a `.dat`.
        element: TAVG, TMAX or TMIN.
        **table_options: As for `read_series`.
    """
    options = _options(element, table_options)
    log, pieces, lists = ReadLog(), [], []

    def read(source: Source) -> tuple[list[Piece], list[pd.DataFrame], ReadLog]:
        found, its_log = read_source(source, options)
        places = listed_in(source, options, its_log) if stations is None else []
        try:
            return [_monthly(piece, source) for piece in found], places, its_log
        except InputError as error:
            its_log = ReadLog()
            its_log.skip(error)
            return [], [], its_log

    paths = input_paths(inputs)
    given = None if stations is None else read_stations(stations, options)
    if given is None:
        beside = [p.with_name(p.name.replace(".dat", ".inv")) for p in paths if ".dat" in p.name]
        beside += [path.with_suffix("") for path in beside if path.suffix == ".gz"]
        paths += [path for path in beside if path.is_file()]
    for found, places, its_log in ordered_map(read, sources(paths, log)):
        pieces += found
        lists += places
        log.merge(its_log)
    return _network(pieces, lists if given is None else [given], options, log)


def network_from_frame(
    frame: pd.DataFrame, stations: Stations, element: str, table_options: dict[str, Any]
) -> Network:
    """What `Network.from_frame` does."""
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise StationwiseError("Expected a DataFrame with station, year, month and value in rows.")
    labels = [str(label) for label in frame.columns]
    scales = (names.scale_in(label) for label in labels if _may_hold_values(label))
    if table_options.get("unit") is None and not any(scales) and "unit" not in labels:
        table_options = table_options | {"unit": "C"}
    options, log = _options(element, table_options), ReadLog()
    source = Source("", b"", alone=True)
    name, pieces = registry.read_table(frame_table(frame, source), options, log)
    log.formats[name] += 1
    lists = [] if stations is None else [read_stations(stations, options)]
    return _network(
        [_monthly(piece, source) for piece in pieces if len(piece)], lists, options, log
    )


def _may_hold_values(label: str) -> bool:
    return bool(names.element_of(label)) or names.key(label) == "value"


def _options(element: str, table_options: dict[str, Any]) -> ReadOptions:
    options = ReadOptions.of(element=element, averaging=True, **table_options)
    if len(options.elements) != 1 or quantity_of(options.elements[0]) != AIR_TEMPERATURE:
        raise StationwiseError(f"Cannot average {element!r}. Use --element TAVG, TMAX or TMIN.")
    return options


def _monthly(piece: Piece, source: Source) -> Piece:
    """A piece whose times are months, however its means were dated."""
    if piece.time.dtype == MONTHS:
        return piece
    distinct = join([piece], ReadLog())
    months = distinct.time.astype(MONTHS)
    same_month = np.append(False, months[1:] == months[:-1])
    same_month[distinct.offsets[:-1]] = False
    if 3 * same_month.sum() > len(months):
        raise source.error(
            "Holds several values a month, and an average needs monthly means. Make them with "
            "`stationwise monthly`, or with monthly_means()."
        )
    return replace(piece, time=piece.time.astype(MONTHS))


def _network(
    pieces: list[Piece], lists: list[pd.DataFrame], options: ReadOptions, log: ReadLog
) -> Network:
    if not pieces:
        raise nothing_read(log, options)
    for unit in dict.fromkeys(piece.grid.unit for piece in pieces):
        log.assume(f"{options.elements[0]} is in {unit}")
    grid = pieces[0].grid
    if grid.unit != UNITS["C"] or any(piece.grid != grid for piece in pieces):
        grid = lattice.decimal_grid(UNITS["C"], lattice.AVERAGING_DECIMALS)
    piece = join([regridded(piece, grid) for piece in pieces], log)
    pieces.clear()  # A whole archive's take a few hundred megabytes.
    if example := many_clashes(piece, log):
        raise StationwiseError(
            f"Many months have several values, such as {example}. If the input holds several "
            "versions of an archive, such as adjusted and unadjusted, give only one."
        )
    if not len(piece):
        raise nothing_read(log, options)
    lists = [merged(lists)] if len(lists) > 1 else lists
    table = locate({station: piece.sites.get(station, Site()) for station in piece.stations}, lists)
    known = placed(table, lists, log)
    if not known.any():
        if log.problems:
            raise nothing_read(log, options)
        advice = "Make the ids agree." if lists else "Add `--stations FILE`, with their positions."
        examples = "; ".join(log.examples[UNPLACED])
        raise StationwiseError(f"No station has a position: {examples}. {advice}")
    piece = piece.of_stations(known)
    # Casting within the operations spares two passes over arrays of 64-bit numbers.
    month = np.add(piece.time.view(np.int64), 12 * 1970, dtype=np.int32, casting="unsafe")
    value = np.empty(len(piece), np.float32)
    np.divide(piece.counts, float(1 / grid.step), out=value, casting="unsafe")
    table = table[known].reset_index(drop=True)
    return Network(table, piece.offsets, month, value, piece.element, log=log)
