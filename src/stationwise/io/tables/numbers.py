"""Numbers as people write them: with commas, units and marks, or words in their place."""

import re
from dataclasses import dataclass
from math import isinf
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.tables._cells import LONG, OTHER, READ, WITH_COMMA, read_numbers
from stationwise.io.tables.texts import as_text, distinct_texts, spans
from stationwise.model.arrays import Bytes, Floats, Mask

_MISSING = re.compile(
    r"(?i)|n/?a|n\.[ad]\.?|nan|nat|<na>|null|none|nil|n/?d|m|miss(?:ing)?|no ?data|nulo|s/?d"
    r"|sin datos?|sem dados?|manquante?|mq|fehlt|x+|#\w+[/!?]?\w*!?|[-–—.*/?_]+"  # noqa: RUF001
)
_TRACE = re.compile(r"(?i)t|tr\.?|traces?|trazas?|inap|ip|<\s*0[.,]\d+")
_WRITTEN_NUMBER = re.compile(
    r"(?P<sign>[-+]?)\s*(?P<digits>(?:\d{1,3}(?:[ ',.]\d{3})+|\d+|(?=[.,]\d))(?:[.,]\d*)?)"
    r"(?P<power>[eE][-+]?\d{1,3})?\s*(?P<mark>[*#E)\]]?|[°º]?\s?[CFK]?|mm|m|hPa|%)"
)
"""A number as people write it: with grouped digits, a unit, or a mark such as * for an estimate."""
_TYPOGRAPHY = str.maketrans("−–’º", "--'°")  # noqa: RUF001
_GROUPED = r"^-?(1\d\d|[1-9]\d?){}\d{{3}}$"
"""A number that may have a thousands separator. No pressure, height or year reaches 200,000."""


@dataclass(frozen=True)
class Numbers:
    """A column's numbers, NaN where there is none, and what else its cells say."""

    values: Floats
    unreadable: Mask
    estimated: Mask
    trace: Mask
    units: frozenset[str] = frozenset()
    """Those written after the numbers."""


def parse_numbers(cells: pa.Array, thousands: bool) -> Numbers:
    """The numbers in a column of text."""
    texts = as_text(cells)
    values, kinds, hardest = _plain_numbers(texts)
    if hardest != WITH_COMMA:
        return _with_others(texts, values, kinds, hardest)
    texts, index = distinct_texts(texts)
    texts = _without_thousands_separators(pc.utf8_trim_whitespace(texts), thousands)
    own = _with_others(texts, *_plain_numbers(pc.replace_substring(texts, ",", ".")))
    # Few columns have any marks, and zeros cost nothing until they are read.
    unreadable, estimated, trace = (
        marked.take(index) if marked.any() else np.zeros(len(index), np.bool_)
        for marked in (own.unreadable, own.estimated, own.trace)
    )
    return Numbers(own.values.take(index), unreadable, estimated, trace, own.units)


def _plain_numbers(texts: pa.Array) -> tuple[Floats, Bytes, int]:
    values, kinds = np.empty(len(texts)), np.empty(len(texts), np.uint8)
    return values, kinds, read_numbers(*spans(texts), values, kinds)


def _with_others(texts: pa.Array, values: Floats, kinds: Bytes, hardest: int) -> Numbers:
    """Complete `values` with the cells that are no short and plain numbers."""
    marks, units = np.zeros((3, len(values)), np.bool_), set()
    if hardest != READ:
        if (long := np.flatnonzero(kinds == LONG)).size:
            parsed = pc.ascii_trim_whitespace(texts.take(long)).cast(pa.float64()).to_numpy()
            values[long] = np.where(np.isinf(parsed), np.nan, parsed)
        if (others := np.flatnonzero(kinds >= OTHER)).size:
            written, index = distinct_texts(texts.take(others))
            numbers, *marked, after = zip(*map(_as_written, written.to_pylist()), strict=True)
            values[others], marks[:, others] = np.array(numbers)[index], np.array(marked)[:, index]
            units = set(after) - {""}
    return Numbers(values, marks[0], marks[1], marks[2], frozenset(units))


class _Cell(NamedTuple):
    value: float = np.nan
    unreadable: bool = False
    estimated: bool = False
    trace: bool = False
    unit: str = ""


def _as_written(written: str) -> _Cell:
    text = normalize("NFKC", written.strip().translate(_TYPOGRAPHY)).strip("'\"= \x1a\u200b")
    if match := _WRITTEN_NUMBER.fullmatch(text):
        value = float(match["sign"] + _without_grouping(match["digits"]) + (match["power"] or ""))
        return _Cell(
            np.nan if isinf(value) else value,
            estimated=match["mark"] in ("*", "E"),
            unit=match["mark"].strip("*#E)]°º "),
        )
    if _TRACE.fullmatch(text):
        return _Cell(0.0, trace=True)
    return _Cell(unreadable=not _MISSING.fullmatch(text))


def _without_thousands_separators(texts: pa.Array, expected: bool) -> pa.Array:
    """A comma or point before three digits groups them if the other one is the decimal sign."""
    grouped, decimal = {}, {}
    for mark in ",.":
        grouped[mark] = pc.match_substring_regex(texts, _GROUPED.format(f"[{mark}]"))
        with_mark = pc.match_substring_regex(texts, rf"^-?\d+[{mark}]\d+$")
        decimal[mark] = with_mark.true_count > grouped[mark].true_count
    if decimal[","] == decimal["."] and (decimal[","] or not expected):
        return texts
    mark = "." if decimal[","] else ","
    return pc.if_else(grouped[mark], pc.replace_substring(texts, mark, ""), texts)


def _without_grouping(digits: str) -> str:
    """A number such as 1,013.2 or 1 013,2, in which the last mark is the decimal sign."""
    *groups, last = re.split("[.,]", re.sub("[ ']", "", digits))
    marks = re.findall("[.,]", digits)
    whole = not groups or (len(last) == 3 and len(set(marks)) < len(marks))
    return "".join(groups) + ("" if whole else ".") + last
