"""What all of GHCN's dialects share: the elements' scales, and the meaning of the flags."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

from stationwise.io.elements import quantity_of
from stationwise.io.options import ReadOptions, parse_scale
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, PRESUMED_DRY, Piece
from stationwise.io.sources import Source
from stationwise.model.arrays import Bytes, Mask
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog

SNOW = ("SNOW", "SNWD", "MDSF")
"""In whole millimetres, where rain is in tenths."""
BLANK = ord(" ")
_EXTREMES = ("TMAX", "TMIN")
_WITH_TRACES = ("PRCP", "MDPR", "WESD", "WESF", *SNOW)


@cache
def daily_grid(element: str) -> Grid:
    """GHCN-Daily's grid for a measured element."""
    quantity = quantity_of(element)
    assert quantity is not None
    whole = element in SNOW or quantity.unit.name in ("deg", "%")
    return parse_scale(f"{1 if whole else 0.1}{quantity.unit}")


def choose_daily(
    held: Collection[str], source: Source, options: ReadOptions, log: ReadLog
) -> list[str]:
    """The elements to read: by default TMAX and TMIN.

    Most of the archive's stations measure only rain, so other elements stand in for these
    only when a single file is read.
    """
    measured = [element for element in held if quantity_of(element)]  # No weather types or times.
    extremes = [x for x in measured if x in _EXTREMES or (options.checking and x == "PRCP")]
    as_usual = options.elements or options.everything or (source.alone and not extremes)
    return options.pick(measured, source, log, None if as_usual else extremes)


def daily_marks(element: str, flags: Bytes, log: ReadLog) -> tuple[dict[str, Mask], Mask | None]:
    """The faults and the traces that the measurement, quality and source flags (ASCII) tell.

    Days flagged P, "missing, presumed zero", are days on which the observer left the form blank
    for want of rain. They are kept and counted, since without them only the wet days remain.
    """
    measurement, quality, _ = flags
    faults, presumed = {FAILED_CONTROL: quality != BLANK}, measurement == ord("P")
    if element not in _WITH_TRACES:
        return faults | {ESTIMATED: presumed}, None
    if dry := int((presumed & ~faults[FAILED_CONTROL]).sum()):
        log.kept[PRESUMED_DRY] += dry
    return faults, measurement == ord("T")


def apply_daily_flags(piece: Piece, flags: Bytes, options: ReadOptions, log: ReadLog) -> Piece:
    """Keep the source flags and the traces, and leave out what cannot be used."""
    faults, trace = daily_marks(piece.element, flags, log)
    marked = replace(piece, source=flags[2], trace=trace)
    return options.sifted(marked, faults | piece.impossible(), log)
