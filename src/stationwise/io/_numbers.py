"""Compiled passes over a column of numbers, each in place of a chain of NumPy calls."""

import numpy as np

from stationwise._runtime import inlined, kernel
from stationwise.model.arrays import Floats, Int32s, Integers, Mask, Singles

Conversion = tuple[float, float, float, float]
"""The factor and the shift into a grid's unit, and the grid's origin and step."""


@kernel
def tally_sorted(ordered: Floats, limit: float, counts: Integers) -> int:
    """Move the distinct numbers within `limit` of zero to the front. Returns how many they are."""
    size = start = 0
    for end in range(1, len(ordered) + 1):
        if end == len(ordered) or ordered[end] != ordered[start]:
            if abs(ordered[start]) < limit:
                ordered[size], counts[size] = ordered[start], end - start
                size += 1
            start = end
    return size


@kernel
def mark_codes(numbers: Floats, codes: Singles, marked: Mask) -> None:
    """Mark the numbers that equal a code in float32."""
    marked[:] = False
    for code in codes:
        for at in range(len(numbers)):
            marked[at] |= np.float32(numbers[at]) == code


@kernel
def around(distinct: Floats, counts: Integers, at: int, reach: float) -> tuple[int, int]:
    """Of the other numbers: the highest count within `reach`, and their total if all are whole."""
    nearby, total, whole = 0, 0, True
    for other in range(len(distinct)):
        if other != at:
            if abs(distinct[other] - distinct[at]) <= reach:
                nearby = max(nearby, counts[other])
            total += counts[other]
            whole &= distinct[other] == np.rint(distinct[other])
    return nearby, total * whole


@inlined
def _in_steps(value: float, conversion: Conversion) -> float:
    factor, shift, origin, step = conversion
    return (value * factor + shift - origin) / step


@kernel
def count_off_grid(
    values: Floats, counts: Integers, conversion: Conversion, tolerance: float, relative: float
) -> int:
    """How many values miss a whole step by more than `tolerance` and a `relative` error."""
    missed = 0
    for at in range(len(values)):
        steps = _in_steps(values[at], conversion)
        if abs(steps - np.rint(steps)) > tolerance + abs(values[at]) * relative:
            missed += counts[at]
    return missed


@kernel
def round_to_steps(values: Floats, conversion: Conversion, largest: int, counts: Int32s) -> bool:
    """Fill `counts` with the nearest steps, up to the `largest`. Returns whether all fit."""
    fit = True
    for at in range(len(values)):
        steps = _in_steps(values[at], conversion)
        fit &= abs(steps) <= largest
        counts[at] = np.rint(min(max(steps, -largest), largest))
    return fit


@kernel
def order_by_owner(owner: Int32s, offsets: Integers, order: Integers) -> None:
    """Sort rows by counting: fill in their `order`, and the `offsets`, which start as zeros."""
    for one in owner:
        offsets[one + 1] += 1
    start = 0
    for run in range(1, len(offsets)):
        offsets[run], start = start, start + offsets[run]
    for row in range(len(owner)):
        place = offsets[owner[row] + 1]
        order[place], offsets[owner[row] + 1] = row, place + 1
