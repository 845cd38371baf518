"""Pieces from any number of files, joined into one ordered record for each station."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from stationwise.io.lattice import converted
from stationwise.io.piece import SECONDS, Origin, Piece
from stationwise.model.arrays import Mask
from stationwise.model.errors import InputError
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog
from stationwise.model.series import PER_VALUE, Series

REPEATED = "repeats of a value on the same date"
DISAGREEING = "values on duplicate dates that disagree"
MIXED = "other values of stations whose records disagree"
SHARE_OF_CLASHES = 0.2
FEWEST_CLASHES = 10
"""Typing errors and revisions touch fewer values. More mean that two records are being mixed."""
_FILES_NAMED = 4
OTHER_UNIT = "values in another unit than the rest of their station's record"


def alike(pieces: Iterable[Piece]) -> Iterable[list[Piece]]:
    """Group the pieces that have the same element, level and grid."""
    groups = defaultdict(list)
    for piece in pieces:
        if len(piece):
            groups[piece.element, piece.level, piece.grid].append(piece)
    return groups.values()


def gathered(pieces: Sequence[Piece]) -> Piece:
    """Pieces that are alike, as one with a run for each station in order of name."""
    return _by_station(pieces[0] if len(pieces) == 1 else _concatenate(pieces))


def join(pieces: Sequence[Piece], log: ReadLog) -> Piece:
    """Merge pieces on one grid: one run per station, in order of name, with increasing times.

    A date that has several different values is left out, since nothing says which is right.
    A station with many such dates is skipped whole, as a problem in the `log`.
    """
    piece = gathered(pieces)
    if np.count_nonzero(_not_later(piece)):
        owner = np.repeat(np.arange(len(piece.stations)), np.diff(piece.offsets))
        piece = piece.select(np.lexsort((piece.time.view(np.int64), owner)), piece.offsets)
        repeat = _not_later(piece)
        date = np.cumsum(~repeat)
        differs = repeat & (piece.counts != np.roll(piece.counts, 1))
        clashing = np.isin(date, date[differs])
        mixed = np.zeros(len(piece), np.bool_)
        for run in np.unique(owner[clashing]).tolist():
            rows = slice(*piece.offsets[run : run + 2])
            if error := _mixed_records(piece, run, clashing[rows]):
                log.skip(error)
                mixed[rows] = True
        piece = piece.without(log, {DISAGREEING: clashing, MIXED: mixed, REPEATED: repeat})
    return piece.of_stations(piece.offsets[1:] > piece.offsets[:-1])


def _mixed_records(piece: Piece, run: int, clashing: Mask) -> InputError | None:
    """The error for a station whose clashes are too many to leave the rest of it worth having."""
    station, rows = piece.stations[run], slice(*piece.offsets[run : run + 2])
    time, clashes = piece.time[rows].astype(SECONDS), int(clashing.sum())
    typical = time[clashing][clashes // 2]
    origins = [
        origin
        for origin in piece.origins
        if origin.first <= station <= origin.last
        and origin.start <= typical.astype(np.int64) <= origin.end
    ]
    # A short record can cancel a part of a long one, so only the time that they share counts.
    shared = np.ones(len(time), np.bool_)
    for origin in origins:
        shared &= (time.view(np.int64) >= origin.start) & (time.view(np.int64) <= origin.end)
    tolerated = max(SHARE_OF_CLASHES * shared.sum(), FEWEST_CLASHES)
    if clashing[shared].sum() <= tolerated and 2 * clashes <= len(time):
        return None
    values = np.unique(piece.grid.values(piece.counts[rows][time == typical]))
    example = f"{values[0]:g} and {values[-1]:g} {piece.grid.unit}"
    found = f"{example} on {str(typical).removesuffix('T00:00:00')}"
    files = _named(origins)
    advice = "Read one file at a time" if len(origins) > 1 else "Keep one value for each date"
    return InputError(
        f"Station {station} has several records of {piece.element}, which disagree in "
        f"{clashes:,} of their {len(time):,} values, such as {found}. {advice}, or give each "
        "record a station id of its own.",
        files,
    )


def _named(origins: Iterable[Origin]) -> str:
    files = sorted({origin.file for origin in origins})
    more = [f"{len(files) - _FILES_NAMED:,} more"] if len(files) > _FILES_NAMED else []
    return " and ".join([*files[:_FILES_NAMED], *more])


def many_clashes(joined: Piece, log: ReadLog) -> str | None:
    """Two values that disagree, if the `log` of a join counts too many for typing errors."""
    clashes = log.left_out[DISAGREEING]
    if clashes <= max(
        SHARE_OF_CLASHES * (len(joined) + log.left_out[MIXED] + clashes), FEWEST_CLASHES
    ):
        return None
    return " and ".join(log.examples[DISAGREEING][:2])


def joined_series(pieces: Iterable[Piece], log: ReadLog) -> list[Series]:
    """One Series for each station, element and level, sorted by these."""
    joined = [join(group, log) for group in alike(pieces)]
    joined.sort(key=lambda piece: (piece.element, -(piece.level or 0)))
    series = [one for piece in joined for one in piece.series()]
    if len({(piece.element, piece.level or 0) for piece in joined}) == len(joined):
        return sorted(series, key=attrgetter("station"))  # No record has a part on another grid.
    records = defaultdict(list)
    origins = (piece.origins for piece in joined for _ in piece.stations)
    for one, own in zip(series, origins, strict=True):
        records[one.station, one.element, -(one.level or 0)].append((one, own))
    return [one for key in sorted(records) for one in _on_one_grid(records[key], log)]


def regridded(piece: Piece, grid: Grid) -> Piece:
    """The piece with each value moved to the nearest point of `grid`."""
    if piece.grid == grid:
        return piece
    values = converted(piece.grid.values(piece.counts), piece.grid.unit, grid.unit)
    return replace(piece, grid=grid, counts=grid.snap(values))


def _on_one_grid(parts: list[tuple[Series, tuple[Origin, ...]]], log: ReadLog) -> Iterable[Series]:
    """One station's series from files with different grids. The commonest unit is kept."""
    if len(parts) == 1:
        return [parts[0][0]]
    longest = max((series for series, _ in parts), key=len)
    station, unit, pieces = longest.station, longest.grid.unit, []
    for series, origins in parts:
        own = tuple(origin for origin in origins if origin.first <= station <= origin.last)
        if series.grid.unit == unit:
            pieces.append(replace(as_piece(series), origins=own))
            continue
        log.leave_out(OTHER_UNIT, len(series), f"{station} {series.element}: {series.grid.unit}")
        problem = (
            f"{len(series):,} {series.element} values of station {station} are in "
            f"{series.grid.unit}, but most of its record is in {unit}. Read them by themselves."
        )
        log.skip(InputError(problem, _named(own)))
    finest = min((piece.grid for piece in pieces), key=lambda grid: grid.step)
    return join([regridded(piece, finest) for piece in pieces], log).series()


def as_piece(series: Series) -> Piece:
    """A Series as a piece of one run, with any values that it has set aside."""
    series = series.whole()
    columns = {name: getattr(series, name) for name in PER_VALUE}
    piece = Piece(
        series.element, series.grid, [series.station], np.array([0, len(series)]), **columns
    )
    return replace(piece, level=series.level, sites={series.station: series.site})


def _concatenate(pieces: Sequence[Piece]) -> Piece:
    def column(name: str) -> Any:
        parts = [getattr(piece, name) for piece in pieces]
        known = next((part for part in parts if part is not None), None)
        if known is None:
            return None
        filled = zip(parts, map(len, pieces), strict=True)
        return np.concatenate([np.zeros(n, known.dtype) if p is None else p for p, n in filled])

    lengths = [piece.offsets[1:] - piece.offsets[:-1] for piece in pieces]
    return replace(
        pieces[0],
        stations=[station for piece in pieces for station in piece.stations],
        offsets=np.append(0, np.cumsum(np.concatenate(lengths))),
        sites={station: site for piece in pieces for station, site in piece.sites.items()},
        origins=tuple(origin for piece in pieces for origin in piece.origins),
        **{name: column(name) for name in PER_VALUE},
    )


def _by_station(piece: Piece) -> Piece:
    if len(piece.stations) == 1:
        return piece
    stations = sorted(dict.fromkeys(piece.stations))
    number = {station: index for index, station in enumerate(stations)}
    owner = np.fromiter(map(number.__getitem__, piece.stations), np.int64, len(piece.stations))
    lengths = np.diff(piece.offsets)
    offsets = np.append(0, np.cumsum(np.bincount(owner, lengths, len(stations)).astype(np.int64)))
    if (np.diff(owner) < 0).any():
        # Sorting whole runs, not values, is all that files split by year need.
        order = np.argsort(owner, kind="stable")
        moved_by = piece.offsets[1:][order] - np.cumsum(lengths[order])
        piece = piece.select(np.arange(len(piece)) + np.repeat(moved_by, lengths[order]), offsets)
    return replace(piece, stations=stations, offsets=offsets)


def _not_later(piece: Piece) -> Mask:
    """Marks the values whose time does not follow that of their station's previous one."""
    time, marked = piece.time.view(np.int64), np.zeros(len(piece) + 1, np.bool_)
    np.less_equal(time[1:], time[:-1], out=marked[1:-1])
    marked[piece.offsets] = False
    return marked[:-1]
