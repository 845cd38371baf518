"""Numbers as people write them: with commas, units and marks, or words in their place."""

import re
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.model.arrays import Floats, Int32s, Mask

_PLAIN_NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$"
_NAN = pa.scalar("nan")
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


def parse_numbers(texts: pa.Array, index: Int32s, thousands: bool) -> Numbers:
    """The numbers of a column, from its distinct `texts` and each row's `index` into them."""
    if any_comma := pc.match_substring(texts, ",").true_count:
        texts = _without_thousands_separators(texts, thousands)
    values = _plain_numbers(pc.replace_substring(texts, ",", ".") if any_comma else texts)
    unreadable, estimated, trace = np.zeros((3, len(values)), np.bool_)
    others, units = np.flatnonzero(np.isnan(values)), set()
    for at, written in zip(others, texts.take(others).to_pylist(), strict=True):
        text = normalize("NFKC", written.translate(_TYPOGRAPHY)).strip("'\"= \x1a\u200b")
        if match := _WRITTEN_NUMBER.fullmatch(text):
            digits = _without_grouping(match["digits"])
            values[at] = float(match["sign"] + digits + (match["power"] or ""))
            estimated[at] = match["mark"] in ("*", "E")
            units.add(match["mark"].strip("*#E)]°º "))
        elif _TRACE.fullmatch(text):
            values[at], trace[at] = 0, True
        else:
            unreadable[at] = not _MISSING.fullmatch(text)
    # Few columns have any marks, and zeros cost nothing until they are read.
    unreadable, estimated, trace = (
        marked.take(index) if marked.any() else np.zeros(len(index), np.bool_)
        for marked in (unreadable, estimated, trace)
    )
    values[np.isinf(values)] = np.nan
    return Numbers(values.take(index), unreadable, estimated, trace, frozenset(units - {""}))


def _plain_numbers(texts: pa.Array) -> Floats:
    """The numbers that are written as a program would write them, and NaN for other texts."""
    plain = pc.match_substring_regex(texts, _PLAIN_NUMBER)
    return np.array(pc.if_else(plain, texts, _NAN).cast(pa.float64()))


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
