"""Numbers that stand for a missing value."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from stationwise.io._numbers import around, mark_codes
from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.lattice import Tally, tally_of
from stationwise.model.arrays import Floats, Integers, Mask, Singles
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog

CODED = "values that are a code for missing, such as 99.9"
_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 32766, 32767)
_USUAL_CODES = (-99, -99.9, -99.99, -32768, *_NINES, *(-code for code in _NINES))
_POSSIBLE_CODES = (99, 99.9, 99.99, -9.9, -9.99, -77.7, -88.8, -99, 888.8, 999, 999.9, -999)
"""Usual codes that can also be values, in some unit."""
_NEIGHBOURHOOD, _TIMES_COMMONER = 2.5, 5
"""A code is 5 times commoner than any value within 2.5 units of it. Rounding to whole units makes
no such peak, since the next whole numbers are as common."""
_FEWEST_WHOLE_NUMBERS = 100
"""Among so many, a lone 99.9 is no measurement."""
_FEWEST_TO_SHOW_RANGE = 20
"""Distinct values. Fewer do not show how far the weather varies."""
_MOST_CODES = 3
"""At one end of the range. Services tell missing from illegible and from not observed."""
_FILL_VALUE = 1e15
"""NetCDF's and the climate models' fill values lie beyond."""


def missing(
    numbers: Floats, element: str, scale: Grid | None, codes: Sequence[float] | None, log: ReadLog
) -> tuple[Mask, Tally]:
    """Marks NaN, fill values, and the format's own `codes` or else those that the numbers show.

    Also gives the tally of the other numbers.
    """
    distinct, counts = tally_of(numbers, _FILL_VALUE)
    absent = ~((numbers > -_FILL_VALUE) & (numbers < _FILL_VALUE))
    coded = _among(distinct, _impossible_codes(element, scale) if codes is None else tuple(codes))
    found, quantity = distinct[coded].tolist(), quantity_of(element)
    if found:
        distinct, counts = distinct[~coded], counts[~coded]
    # Saturated air does make a peak at 99%.
    if codes is None and not (quantity and quantity.unit.name == "%"):
        step = float(scale.step) if scale else 1
        # Zero stands far from the other amounts of rain, and from the other winds when it is calm.
        far = (
            at
            for at in _far_extremes(distinct, counts)
            if distinct[at] or quantity == AIR_TEMPERATURE
        )
        for at in sorted({*_peaks(distinct, counts, step), *far}):
            log.leave_out(CODED, counts[at], f"{element}: {distinct[at]:g}")
            found.append(distinct[at])
    for code in found:
        absent |= numbers == code
        distinct, counts = distinct[distinct != code], counts[distinct != code]
    return absent, (distinct, counts)


def is_usual_code(numbers: Floats) -> Mask:
    """Marks the numbers that archives commonly write for a missing value."""
    return _among(numbers, _USUAL_CODES)


def _among(numbers: Floats, codes: tuple[float, ...]) -> Mask:
    marked = np.empty(len(numbers), np.bool_)
    mark_codes(numbers, _singles(codes), marked)
    return marked


@lru_cache(maxsize=256)
def _singles(codes: tuple[float, ...]) -> Singles:
    """In float32, so that a code that was once stored so still matches."""
    return np.array(codes, np.float32)


@lru_cache(maxsize=256)
def _impossible_codes(element: str, scale: Grid | None) -> tuple[float, ...]:
    """The usual codes, but for real values such as 999.9 hPa and -99 tenths of a degree."""
    codes, quantity = np.array(_USUAL_CODES), quantity_of(element)
    if not (scale and quantity and scale.unit.dimension == quantity.unit.dimension):
        return _USUAL_CODES
    real = (quantity.unit.dimension == "pressure") | (scale.step < 1) & (np.abs(codes) < 1000)
    return tuple(codes[~real | quantity.excludes(codes, scale)].tolist())


def _peaks(distinct: Floats, counts: Integers, step: float) -> Iterator[int]:
    """The possible codes that are far commoner than their neighbours, or alone have decimals."""
    for at in _among(distinct, _POSSIBLE_CODES).nonzero()[0].tolist():
        nearby, whole = around(distinct, counts, at, _NEIGHBOURHOOD / step)
        alone = whole >= _FEWEST_WHOLE_NUMBERS and distinct[at] % 1
        if alone or counts[at] >= _TIMES_COMMONER * (nearby + 1):
            yield at


def _far_extremes(distinct: Floats, counts: Integers) -> Iterator[int]:
    """The lowest or highest numbers, if they recur further from the others than those spread."""
    if len(distinct) > _FEWEST_TO_SHOW_RANGE:
        # The values are in order, so the outermost few tell all.
        lowest = distinct[: _MOST_CODES + 1].tolist()
        highest = distinct[::-1][: _MOST_CODES + 1].tolist()
        spread, places = highest[-1] - lowest[-1], range(len(distinct))
        for ends, inwards in ((lowest, places), (highest, places[::-1])):
            for count in range(1, _MOST_CODES + 1):
                if abs(ends[count - 1] - ends[count]) > spread:
                    yield from (at for at in inwards[:count] if counts[at] >= _TIMES_COMMONER)
