"""Compiled scanners of GHCN's line-based files. A malformed line is reported by its position."""

import numpy as np

from stationwise._runtime import inlined, kernel
from stationwise.model.arrays import Bytes, Int32s, Integers

ID_WIDTH = 11
ELEMENT_WIDTH = 4
FLAGS = 3
MISSING = -9999
NO_FAULT = -1
NO_DATE = -(1 << 63)
"""NumPy's NaT."""
_NOT_A_NUMBER = -(1 << 31)
_NEWLINE, _RETURN, _BLANK, _COMMA, _MINUS, _ZERO = b"\n\r ,-0"


@inlined
def _integer(text: Bytes, start: int, end: int) -> int:
    """The right-aligned integer in `text[start:end]`."""
    value, negative, begun, wrong, is_digit = 0, False, False, False, False
    # The loop has no branches, because the processor cannot predict where a number begins.
    for at in range(start, end):
        # An unsigned index spares Numba's test for counting from the end.
        byte = text[np.uint64(at)]
        is_digit = (byte >= _ZERO) & (byte <= _ZERO + 9)
        wrong |= (not is_digit) & (begun | ((byte != _BLANK) & (byte != _MINUS)))
        negative |= byte == _MINUS
        begun |= byte != _BLANK
        value = 10 * value + is_digit * (int(byte) - _ZERO)
    return value * (1 - 2 * negative) if is_digit & (not wrong) else _NOT_A_NUMBER


@kernel
def index_lines(
    text: Bytes, usual: int, shortest: int, element_at: int, lines: Integers
) -> tuple[int, int]:
    """Fill the rows of `lines` with each line's start, end, element and whether its id is new.

    Returns the number of lines, and the position of one that is shorter than `shortest`. A line
    of the `usual` length is stepped over unread. Empty lines and rows are passed over.
    """
    count, start, size = 0, 0, len(text)
    while start < size:
        if text[start] <= _BLANK or text[start] == _COMMA:
            start += 1
            continue
        end = start + usual
        if end >= size or (text[end] != _NEWLINE and text[end] != _RETURN):
            end = start
            while end < size and text[end] != _NEWLINE and text[end] != _RETURN:
                end += 1
        if end - start < shortest:
            return count, start
        element, new_id = 0, count == 0
        for at in range(ELEMENT_WIDTH):
            element = element << 8 | int(text[start + element_at + at])
        previous = lines[0, count - 1] if count else start
        for at in range(ID_WIDTH):
            new_id |= text[start + at] != text[previous + at]
        lines[0, count], lines[1, count] = start, end
        lines[2, count], lines[3, count] = element, new_id
        count += 1
        start = end + 1
    return count, NO_FAULT


@kernel
def read_slots(
    text: Bytes,
    starts: Integers,
    ends: Integers,
    layout: tuple[int, int, int, int],
    month_starts: Integers,
    offsets: Integers,
    time: Integers,
    counts: Int32s,
    flags: Bytes,
) -> int:
    """Read lines of 31 days or 12 months, each a value and three flags, without missing values.

    `layout` is the year's column, the first value's column, a value's width and their number.
    Times are seconds or months from 1970, and NaT for a day that its month lacks, which
    `month_starts` (seconds, from the year 0) tells. Returns the position of a malformed field.
    """
    year_at, first, width, slots = layout
    count = 0
    for line in range(len(starts)):
        start, end = starts[line], ends[line]
        offsets[line] = count
        year = _integer(text, start + year_at, start + year_at + 4)
        month = 1 if slots == 12 else _integer(text, start + year_at + 4, start + year_at + 6)
        if year < 0 or not 1 <= month <= 12:
            return int(start + year_at)
        if slots == 12:
            now, tick, limit = 12 * (year - 1970), 1, 12 * (year - 1969)
        else:
            index = 12 * year + month - 1
            now, tick, limit = month_starts[index], 86400, month_starts[index + 1]
        at = start + first
        for _ in range(slots):
            # With the usual width as a constant, the compiler unrolls the loop over digits.
            value = _integer(text, at, at + 5) if width == 5 else _integer(text, at, at + width)
            if value == _NOT_A_NUMBER:
                return int(at)
            at += width
            if value != MISSING:
                row = np.uint64(count)
                time[row], counts[row] = now if now < limit else NO_DATE, value
                for flag in range(FLAGS):
                    # A line that has lost its trailing blanks may end within its flags.
                    letter = text[np.uint64(at + flag)] if at + flag < end else _BLANK
                    flags[flag, row] = max(letter, _BLANK)
                count += 1
            at += FLAGS
            now += tick
        for extra in range(at, end):
            if text[extra] > _BLANK:
                return extra
    offsets[len(starts)] = count
    return NO_FAULT


@kernel
def read_rows(
    text: Bytes,
    starts: Integers,
    ends: Integers,
    month_starts: Integers,
    ids: Bytes,
    time: Integers,
    counts: Int32s,
    flags: Bytes,
) -> int:
    """Read lines of `ID,YYYYMMDD,ELEMENT,VALUE,M,Q,S,TIME`, as `read_slots` reads its own."""
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        for at in range(ID_WIDTH):
            ids[row, at] = text[start + at]
        date = _integer(text, start + 12, start + 20)
        first = at = start + 26
        while at < end and text[at] != _COMMA:
            at += 1
        value = _integer(text, first, at) if at - first < 9 else _NOT_A_NUMBER
        if date < 0 or value == _NOT_A_NUMBER or text[first - 1] != _COMMA:
            return int(start)
        for flag in range(FLAGS):
            if at >= end or text[at] != _COMMA:
                return int(start)
            at += 1
            flags[flag, row] = _BLANK
            if at < end and text[at] != _COMMA:
                flags[flag, row] = text[at]
                at += 1
        month, day = date // 100 % 100, date % 100
        time[row], counts[row] = NO_DATE, value
        if 1 <= month <= 12 and day:
            index = date // 10000 * 12 + month - 1
            now = month_starts[index] + 86400 * (day - 1)
            if now < month_starts[index + 1]:
                time[row] = now
    return NO_FAULT
