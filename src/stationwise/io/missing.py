"""Numbers that stand for a missing value."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.lattice import Tally
from stationwise.model.arrays import Floats, Integers, Mask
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
    absent = ~((numbers > -_FILL_VALUE) & (numbers < _FILL_VALUE))
    distinct, counts = np.unique_counts(numbers[~absent] if absent.any() else numbers)
    coded = _among(distinct, _impossible_codes(element, scale) if codes is None else codes)
    found, quantity = list(distinct[coded]), quantity_of(element)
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


def _among(numbers: Floats, codes: Iterable[float]) -> Mask:
    # In float32, so that a code that was once stored so still matches.
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32)
    # `np.isin` takes several times as long for so few codes. The NaN ends every search.
    ordered = np.array([*codes, np.nan], np.float32)
    ordered.sort()
    return np.asarray(ordered.take(ordered.searchsorted(single)) == single)


@lru_cache(maxsize=256)
def _impossible_codes(element: str, scale: Grid | None) -> Sequence[float]:
    """The usual codes, but for real values such as 999.9 hPa and -99 tenths of a degree."""
    codes, quantity = np.array(_USUAL_CODES), quantity_of(element)
    if not (scale and quantity and scale.unit.dimension == quantity.unit.dimension):
        return _USUAL_CODES
    real = (quantity.unit.dimension == "pressure") | (scale.step < 1) & (np.abs(codes) < 1000)
    return tuple(codes[~real | quantity.excludes(codes, scale)].tolist())


def _peaks(distinct: Floats, counts: Integers, step: float) -> Iterator[int]:
    """The possible codes that are far commoner than their neighbours, or alone have decimals."""
    for at in np.flatnonzero(_among(distinct, _POSSIBLE_CODES)).tolist():
        others, their_counts = np.delete(distinct, at), np.delete(counts, at)
        near = their_counts[np.abs(others - distinct[at]) <= _NEIGHBOURHOOD / step]
        whole = their_counts.sum() >= _FEWEST_WHOLE_NUMBERS and not (others % 1).any()
        if counts[at] >= _TIMES_COMMONER * (near.max(initial=0) + 1) or (
            whole and distinct[at] % 1
        ):
            yield at


def _far_extremes(distinct: Floats, counts: Integers) -> Iterator[int]:
    """The lowest or highest numbers, if they recur further from the others than those spread."""
    if len(distinct) > _FEWEST_TO_SHOW_RANGE:
        # The values are in order, so the outermost few tell all.
        spread = distinct[-1 - _MOST_CODES] - distinct[_MOST_CODES]
        places = range(len(distinct))
        for inwards in (places, places[::-1]):
            for count in range(1, _MOST_CODES + 1):
                if abs(distinct[inwards[count - 1]] - distinct[inwards[count]]) > spread:
                    yield from (at for at in inwards[:count] if counts[at] >= _TIMES_COMMONER)
