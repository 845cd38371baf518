"""Compiled scanners of a column of text. Cell `n` is `text[offsets[n]:offsets[n + 1]]`."""

import numpy as np
from numpy.typing import NDArray

from stationwise._runtime import inlined, kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers

Offsets = NDArray[np.uint32]
"""Unsigned, which spares Numba's test for an index that counts from the end."""

READ, LONG, OTHER, WITH_COMMA = range(4)
"""What a cell is: a number or blank, a number that needs a full parser, or some other text."""
_EXACT_DIGITS = 15
"""So many fit a float, and dividing them by a power of ten then rounds correctly."""
_POWERS = 10.0 ** np.arange(_EXACT_DIGITS + 1)
_BLANK, _COMMA, _PLUS, _MINUS, _POINT, _COLON, _ZERO, _T, _SMALL_E, _LARGE_E = b" ,+-.:0TeE"
_NO_NUMBER = -(1 << 20)
_DAY_ENDS, _HOUR_ENDS, _MINUTE_ENDS, _SECOND_ENDS = 10, 13, 16, 19
_DAYS_BEFORE = np.cumsum(np.array([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]))
_DAYS_TO_1970 = 719_528


@inlined
def _is_digit(byte: int) -> bool:
    return (byte >= _ZERO) & (byte <= _ZERO + 9)


@kernel
def _is_exponent(ending: Bytes) -> bool:
    first = 1 + (len(ending) > 1 and (ending[1] == _PLUS or ending[1] == _MINUS))
    sound = (ending[0] == _SMALL_E or ending[0] == _LARGE_E) and 1 <= len(ending) - first <= 3
    for byte in ending[first:]:
        sound &= _is_digit(byte)
    return bool(sound)


@kernel
def read_numbers(offsets: Offsets, text: Bytes, values: Floats, kinds: Bytes) -> int:
    """Read the numbers that are written as a program would, and give other cells NaN.

    Fills in each cell's kind, and returns the highest.
    """
    highest = READ
    for row in range(len(values)):
        start, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
        while start < end and text[start] == _BLANK:
            start += 1
        while start < end and text[end - 1] == _BLANK:
            end -= 1
        values[row], kinds[row] = np.nan, READ
        if start == end:
            continue
        negative = text[start] == _MINUS
        at, whole, point = start + negative, 0, -1
        while at < end:
            byte = text[at]
            if _is_digit(byte):
                whole = 10 * whole + byte - _ZERO
            elif byte == _POINT and point < 0:
                point = at
            else:
                break
            at += 1
        digits = at - start - negative - (point >= 0)
        if at == end and 0 < digits <= _EXACT_DIGITS:
            values[row] = whole / _POWERS[end - 1 - point if point >= 0 else 0] * (1 - 2 * negative)
            continue
        kind = LONG if digits and (at == end or _is_exponent(text[at:end])) else OTHER
        for rest in range(at, end):
            if text[rest] == _COMMA:
                kind = WITH_COMMA
        kinds[row], highest = kind, max(highest, kind)
    return highest


@inlined
def _two_digits(tens: int, ones: int) -> int:
    return 10 * tens + ones - 11 * _ZERO if _is_digit(tens) & _is_digit(ones) else _NO_NUMBER


@kernel
def _month_span(head: int) -> tuple[int, int]:
    """A month's first day from 1970 and its length, or 0, from the bytes of `2024-12-`."""
    century = _two_digits(head & 255, head >> 8 & 255)
    year = 100 * century + _two_digits(head >> 16 & 255, head >> 24 & 255)
    month = _two_digits(head >> 40 & 255, head >> 48 & 255)
    if year < 0 or not 1 <= month <= 12 or head >> 32 & 255 != _MINUS or head >> 56 != _MINUS:
        return 0, 0
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    past = year + (month > 2)  # The years, from the year 0, whose February has passed.
    leap_days = (past + 3) // 4 - (past + 99) // 100 + (past + 399) // 400
    first = 365 * year + leap_days + _DAYS_BEFORE[month - 1] - _DAYS_TO_1970
    return first, _DAYS_BEFORE[month] - _DAYS_BEFORE[month - 1] + (leap and month == 2)


@kernel
def read_iso_times(offsets: Offsets, text: Bytes, seconds: Integers) -> bool:
    """Read cells such as 2024-12-31 or 2024-12-31 07:30. Stops with False at any other."""
    month = first = length = 0
    for row in range(len(seconds)):
        at, size = np.int64(offsets[row]), np.int64(offsets[row + 1] - offsets[row])
        if size < _DAY_ENDS:
            return False
        head = 0
        for place in range(8):
            head |= np.int64(text[at + place]) << 8 * place  # type: ignore[assignment]
        if head != month:
            month, (first, length) = head, _month_span(head)
        day, hour, minute, second = _two_digits(text[at + 8], text[at + 9]), 0, 0, 0
        sound, read = (day >= 1) & (day <= length), _DAY_ENDS
        if size >= _HOUR_ENDS:
            sound &= (text[at + 10] == _BLANK) | (text[at + 10] == _T)
            hour, read = _two_digits(text[at + 11], text[at + 12]), _HOUR_ENDS
        if size >= _MINUTE_ENDS:
            sound &= text[at + 13] == _COLON
            minute, read = _two_digits(text[at + 14], text[at + 15]), _MINUTE_ENDS
        if size >= _SECOND_ENDS:
            sound &= text[at + 16] == _COLON
            second, read = _two_digits(text[at + 17], text[at + 18]), _SECOND_ENDS
        sound &= (hour | minute | second >= 0) & (hour < 24) & (minute < 60) & (second < 60)
        if not (sound & (read == size)):
            return False
        seconds[row] = 86400 * (first + day - 1) + 3600 * hour + 60 * minute + second
    return True


@kernel
def find_runs(offsets: Offsets, text: Bytes, run: Int32s, firsts: Int32s) -> int:
    """Number the runs of equal cells, and note their first rows. Returns how many there are.

    Stops with 0 if `firsts` has no room for them.
    """
    count = 0
    for row in range(len(run)):
        start, size = np.int64(offsets[row]), np.int64(offsets[row + 1] - offsets[row])
        differs = row == 0 or start - np.int64(offsets[row - 1]) != size
        if not differs:
            above = np.int64(offsets[row - 1])
            for at in range(size):
                differs |= text[np.uint64(start + at)] != text[np.uint64(above + at)]
        if differs:
            if count == len(firsts):
                return 0
            firsts[count] = row
            count += 1
        run[row] = count - 1
    return count
