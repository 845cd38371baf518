"""Whole dates and times of day, as people and programs write them in one cell."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.options import ReadOptions
from stationwise.io.periods import DAY, SECOND, from_parts, midnight, seconds_of_day
from stationwise.io.piece import FIRST_YEAR, SECONDS, impossible_dates
from stationwise.io.tables import names
from stationwise.io.tables.table import LETTER, Table
from stationwise.io.tables.texts import iso_times
from stationwise.model.arrays import Floats, Int32s, Integers, Mask, Times
from stationwise.model.errors import InputError

# Up to three fields, a, b and c, of which the month may be a word. A weekday may stand before them.
_WORD = rf"{LETTER}{{3,10}}"
_DATE = (
    rf"^'?(?:{LETTER}+,? +)??(?P<a>\d{{1,4}}|{_WORD})(?P<mark>[-/. 年]+)(?P<b>\d{{1,4}}|{_WORD})"
    r"(?:(?:st|nd|rd|th)?[-/., 月]+(?P<c>\d{1,4}))?[日月.]?$"
)
_WITH_FILLER = r"^(\d{10}):(\d\d)$|( )de "
"""DWD's 2020013106:30, and the Spanish and Portuguese 31 de enero de 2020."""
_WITH_CENTURY = r"\b\d{4}\b|^\d{8}"
_ORDERS = ("%d %m %Y", "%m %d %Y", "%Y %m %d")
_SPREADSHEET_EPOCHS = {"excel": "1899-12-30", "excel1904": "1904-01-01"}
"""Day 0 of spreadsheets' counts. The second is that of workbooks from Macs before 2011."""
_FALSE_LEAP_DAY = 60
"""Excel counts a 29 February 1900, so spreadsheets disagree on the days up to it."""
_DATES_TRIED = 400
"""Over a year of days, in which a wrong order of day and month shows."""
_CENTURY = (
    "`--century 1900`, or whichever is the first of the hundred years in which the dates lie."
)
_DAY_AND_CLOCK = r"^(?P<day>.*?)(?:(?:T|,? +)(?P<clock>\d\d?[:h].*))?$"
_NUMERIC_DAY_AND_CLOCK = r"^(?P<day>[-\d/.]*)(?:[ T](?P<clock>\d\d?:.*))?$"
"""The usual case, which is matched four times as fast."""
_CLOCK = re.compile(
    r"(\d\d?)[:h.]?(\d\d)?(?::(\d\d)(?:[.,]\d*)?)? ?(?:([AaPp])\.?[Mm]\.?)? ?"
    r"(?:Z|[A-Z]{3,4})?(?:([-+]\d\d):?(\d\d)?)?"
)


def read_dates(table: Table, column: int, options: ReadOptions) -> Times:
    """A column of whole dates: typed ones, those in the user's format, or those in a usual one."""
    cells, form = table.columns[column], options.date_format
    if options.century and "%y" not in (form or "") and table.mostly(column, _WITH_CENTURY):
        options.refuse(table.source, "years of four digits", "century")
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        options.refuse(table.source, "dates that are not text", "date_format")
        return from_timestamps(cells)
    if not form and (times := iso_times(cells)) is not None:
        return times
    texts, index = table.distinct(column)
    if form:
        times = formatted(table, texts, form, options.century or FIRST_YEAR)[index]
        if (dated := ~np.isnat(times)).any():
            if "%y" in form and options.century is None:
                raise no_century(table, column, dated)
            return times
        options.refuse(table.source, f"dates such as {texts[:1].to_pylist()}", "date_format")
    texts = pc.utf8_normalize(texts, "NFKC")
    if pc.match_substring_regex(texts[:1], _WITH_FILLER).true_count:
        texts = pc.replace_substring_regex(texts, _WITH_FILLER, r"\1\2\3")
    compact = pc.match_substring_regex(texts, r"^\d{6}(\d\d){0,4}(\.0)?$")
    if 2 * compact.true_count > pc.match_substring_regex(texts, r"\d").true_count:
        return _compact(pc.if_else(compact, pc.replace_substring(texts, ".0", ""), "0"))[index]
    days, day, seconds = _split_at_clock(table, texts)
    dates = _from_fields(table, days, day[index])[day]
    return (dates + seconds.astype("timedelta64[s]") if seconds.any() else dates)[index]


def no_century(table: Table, column: int, dated: Mask) -> InputError:
    """The error for years of two digits, in the first row that is `dated`."""
    found = table.cell(column, row := dated.argmax())
    return table.error(f"The date {found!r} has no century. Add {_CENTURY}", row)


def _compact(texts: pa.Array) -> Times:
    """YYYYMM, YYYYMMDD, and these with hours, minutes and seconds."""
    number = pc.utf8_rpad(texts, 14, "0").cast(pa.int64()).to_numpy()
    month, day, hour, minute, second = (number // 10**power % 100 for power in (8, 6, 4, 2, 0))
    if pc.max(pc.utf8_length(texts)).as_py() <= len("YYYYMM"):
        return from_parts(number // 10**10, month, None)
    day = np.where((hour <= 24) & (minute < 60), day, 0)
    return np.asarray(from_parts(number // 10**10, month, day) + 3600 * hour + 60 * minute + second)


def _split_at_clock(table: Table, texts: pa.Array) -> tuple[pa.Array, Int32s, Integers]:
    """The distinct dates in `texts`, each text's index into them, and its time of day."""
    if (split := pc.extract_regex(texts, _NUMERIC_DAY_AND_CLOCK)).null_count:
        split = pc.extract_regex(texts, _DAY_AND_CLOCK)
    parts = Table(table.source, ("day", "clock"), split.flatten())
    clocks, clock = parts.distinct(1)
    return *parts.distinct(0), clock_seconds(clocks.to_pylist())[clock]


def _from_fields(table: Table, texts: pa.Array, index: Int32s) -> Times:
    """Dates of two or three fields, in the order that the year and the values over 12 show."""
    fields = pc.extract_regex(texts, _DATE).flatten()
    parts = Table(table.source, ("a", "mark", "b", "c"), fields)
    a, b, c = read_months(parts, 0), read_months(parts, 2), parts.numbers(3).values
    a_named, b_named = (np.isnan(parts.numbers(at).values) for at in (0, 2))

    def refuse(marked: Mask, problem: str) -> None:
        if marked.any():
            found = texts[int(marked.argmax())].as_py()
            raise table.error(problem.format(repr(found)), np.argmax(index == marked.argmax()))

    year_first, dated = a > 31, ~np.isnan(a + b)
    if not (year_first & (a > 99)).any() and not (np.fmax(b, c) > 99).any():
        refuse(dated, f"The date {{}} has no century. {format_advice(table, texts)}")
    if np.isnan(c).all():
        return from_parts(np.where(year_first, a, b), np.where(year_first, b, a), None)
    either_order = dated & ~year_first & ~a_named & ~b_named & ~np.isnan(c)
    day_first = either_order & (a > 12) & (b <= 12)
    month_first = either_order & (b > 12) & (a <= 12)
    if day_first.any() and month_first.any():
        rarer = min(day_first, month_first, key=np.count_nonzero)
        refuse(rarer, "The date {} has day and month in another order than the others. Mend it.")
    converted = dated & year_first
    if converted.sum() > 1 and either_order.any():
        # A spreadsheet set for another country converts only the dates that it can misread.
        swapped = converted & (b != c) & (c[converted] <= 12).all()
        refuse(
            swapped & (np.fmax(a, b)[either_order] > 12).all(),
            "The date {} may have day and month swapped: a spreadsheet converted the days up to 12 "
            "and left the others as text. Import the original again, with the dates as text.",
        )
    if not day_first.any() and not month_first.any():
        # No country writes the month first with dots.
        undecided = either_order & (a != b) & ~parts.among(1, ["."])
        if undecided.any():
            refuse(undecided, f"Is {{}} day or month first? {format_advice(table, texts)}")
    swap = a_named | (either_order & month_first.any())
    month, day = np.where(swap, a, b), np.where(year_first, c, np.where(swap, b, a))
    return from_parts(np.where(year_first, a, c), month, day)


def read_months(table: Table, column: int) -> Floats:
    """A column of months, by number or by name."""
    texts, index = table.labels(column)
    named = np.array(
        [names.month_of(text) if text[:1].isalpha() else None for text in texts], float
    )
    return np.where(np.isnan(named[index]), table.numbers(column).values, named[index])


def clock_seconds(texts: Sequence[str]) -> Integers:
    """Times of day, such as 7, 0700, 07:00, 7:00 PM or 07:00+02:00; 0 for any other text."""
    plain = [text.removesuffix(".0") for text in texts]
    if any(text.isdecimal() and len(text) in (3, 4) for text in plain):
        plain = [text.zfill(4) if text.isdecimal() else text for text in plain]
    seconds, offsets = np.zeros(len(plain), np.int64), {}
    for at, match in enumerate(map(_CLOCK.fullmatch, plain)):
        if match and int(match[1]) <= 24:
            hour, minute, second = (int(part or 0) for part in match.groups()[:3])
            if match[4]:
                hour = hour % 12 + 12 * (match[4] in "Pp")
            seconds[at] = 3600 * hour + 60 * minute + second
            if match[5]:
                offsets[at] = 3600 * int(match[5]) + 60 * int(match[5][0] + (match[6] or "0"))
    if len(set(seconds[list(offsets)])) > 1:
        # Without summer time, no hour of an hourly record comes twice.
        seconds[list(offsets)] -= np.array(list(offsets.values())) - min(offsets.values())
    return seconds


def format_advice(table: Table, texts: pa.Array) -> str:
    """The sentence that offers the values of `--date-format` that fit most of these dates."""
    texts = texts.filter(pc.match_substring_regex(texts, r"\d"))[:_DATES_TRIED]
    mark = "".join(re.findall(r"(?<=\w)[-/. ]+(?=\w)", "".join(texts[:1].to_pylist()))[:1])
    forms = [
        mark.join(order.split()).replace("%m", month).replace("%Y", year)
        for year, month, order in product(("%Y", "%y"), ("%m", "%b"), _ORDERS)
    ]
    read = [(~impossible_dates(formatted(table, texts, form))).sum() for form in forms]
    fitting = [form for form, n in zip(forms, read, strict=True) if n == max(read) > len(texts) / 2]
    if pc.match_substring_regex(texts, r"^\d{3,5}([.,]\d+)?$").false_count == 0 < len(texts):
        first = texts[:1]
        usual, mac = (str(formatted(table, first, form)[0])[:10] for form in _SPREADSHEET_EPOCHS)
        return (
            f"If a spreadsheet wrote its count of days, add `--date-format excel`, by which "
            f"{first[0]} is {usual}, or `--date-format excel1904`, by which it is {mac}."
        )
    if not fitting:
        return (
            "Describe it with `--date-format`, as for strftime, or choose another `--date-column`."
        )
    offered = " or ".join(f"`--date-format {form}`" for form in fitting)
    return f"Add {offered}, and {_CENTURY}" if "%y" in fitting[0] else f"Add {offered}."


def formatted(table: Table, texts: pa.Array, form: str, century: int = FIRST_YEAR) -> Times:
    """Dates in the user's format, which need not describe a time of day that follows them."""
    if form in _SPREADSHEET_EPOCHS:
        days = Table(table.source, ["days"], [texts]).numbers(0).values
        seconds = np.rint(
            DAY / SECOND * np.where((days > _FALSE_LEAP_DAY) & (days < 1e6), days, np.nan)
        )
        return np.asarray(np.datetime64(_SPREADSHEET_EPOCHS[form], "s") + seconds.astype("m8[s]"))
    if not re.search("%[HIXTRc]", form):
        days, day, seconds = _split_at_clock(table, texts)
        return np.asarray(_strptime(table, days, form, century)[day] + seconds)
    return _strptime(table, texts, form, century)


def _strptime(table: Table, texts: pa.Array, form: str, century: int) -> Times:
    try:
        stamps = pd.to_datetime(texts.to_pandas(), format=form, errors="coerce", utc="%z" in form)
    except (ValueError, re.error) as error:
        raise table.error(f"Cannot use `--date-format {form}`: {error}.") from None
    times = from_timestamps(pa.array(stamps))
    if "%y" in form:
        parts = pd.DatetimeIndex(times)
        year, month, day = (part.to_numpy(float) for part in (parts.year, parts.month, parts.day))
        times = from_parts(century + (year - century) % 100, month, day) + (times - midnight(times))
    return times


def from_timestamps(stamps: pa.Array) -> Times:
    """Arrow's dates and times; in a time zone, on its clock without summer time."""
    if getattr(stamps.type, "tz", None) is None:
        return np.asarray(stamps.to_numpy(zero_copy_only=False), SECONDS)
    wall = from_timestamps(pc.local_timestamp(stamps))
    offset = (wall - stamps.to_numpy(zero_copy_only=False).astype(SECONDS)).astype(np.int64)
    known = ~np.isnat(wall)
    if len(np.unique(seconds_of_day(wall[known]))) <= 1:
        return wall
    return np.asarray(wall - np.where(known, offset - offset[known].min(), 0))
