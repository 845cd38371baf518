"""A table's dates: in one column or several, in numbers or with the months' names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stationwise.io.options import ReadOptions
from stationwise.io.piece import FIRST_YEAR, LAST_YEAR, MONTHS, SECONDS
from stationwise.io.tables import names
from stationwise.io.tables.table import Table
from stationwise.model.arrays import Floats, Times

_PARTS = ("year", "month", "day", "time", "minute")
_MONTHS = np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype=MONTHS)
_MONTH_STARTS = _MONTHS.astype(SECONDS)
_WORD = r"\pL{3,10}"
_DATE = (
    rf"^'?(?:\pL+,? +)??(?P<a>\d{{1,4}}|{_WORD})(?P<mark>[-/. 年]+)(?P<b>\d{{1,4}}|{_WORD})"
    r"(?:(?:st|nd|rd|th)?[-/., 月]+(?P<c>\d{1,4}))?[日月.]?(?:(?:T|,? +)(?P<clock>\d\d?[:h].*))?$"
)
_PLAINLY_A_DATE = (
    r"^\d{4}[-/]\d\d?\b|\b\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|^\d\d?/\d{4}$|[A-Za-z]{3}\.?[- ].*\d{4}\b"
)
_DATE_OR_NUMBER = r"^(1[6-9]|20)\d\d[01]\d[0-3]\d|^[01]\d\.(1[6-9]|20)\d\d$"
_WITH_FILLER = r"^(\d{10}):(\d\d)$|( )de "
"""DWD's 2020013106:30, and the Spanish and Portuguese 31 de enero de 2020."""
_DATES_TRIED = 400
"""Over a year of days, in which a wrong order of day and month shows."""
_CENTURY = (
    "`--century 1900`, or whichever is the first of the hundred years in which the dates lie."
)
_BEFORE_CLOCK = r"^(?P<day>.*?)(?:(?:T|,? +)(?P<clock>\d\d?:.*))?$"
_ENDS_IN_CLOCK = r" \d\d?:\S+$"
_CLOCK = re.compile(
    r"(\d\d?)[:h.]?(\d\d)?(?::(\d\d)(?:[.,]\d*)?)? ?(?:([AaPp])\.?[Mm]\.?)? ?"
    r"(?:Z|[A-Z]{3,4})?(?:([-+]\d\d):?(\d\d)?)?"
)


def date_columns(table: Table, options: ReadOptions) -> dict[str, int]:
    """The columns that tell the time, by role: `date` or `year` to `day`, `time`, `minute`."""
    found = {role: at for role in _PARTS if (at := table.with_role(role)) is not None}
    clock: dict[str, int] = {role: found[role] for role in ("time", "minute") if role in found}
    if options.date_column is not None:
        wanted = [options.date_column]
        if options.date_column not in table.names:
            wanted = options.date_column.split(",")
        given = [table.named(name, "--date-column") for name in wanted]
        if len(given) == 2 and _counts_days(table, given[1]) and _holds_years(table, given[0]):
            return dict(zip(("year", "day of year"), given, strict=True))
        if len(given) > 1 and not _holds_dates(table, given[0], options.date_format):
            return dict(zip(_PARTS, given, strict=False))
        if given == [found.get("year")] and "month" in found:
            return found
        unless_same = {role: at for role, at in clock.items() if at != given[0]}
        return unless_same | dict(zip(("date", "time"), given, strict=False))
    date = table.with_role("date")
    in_parts = "year" in found and "month" in found and not _holds_dates(table, found["month"])
    # After the values, a date beside a year, month and day is that of a record or a revision.
    if in_parts and "day" in found and any(map(names.element_of, table.names[: date or 0])):
        return found
    if date is not None and (not in_parts or _holds_dates(table, date)):
        return {"date": date, **clock}
    if in_parts:
        if date is not None:
            found.setdefault("day", date)  # Beside a year and a month, a "date" of 13 is the day.
        return found if "day" in found else {role: found[role] for role in _PARTS[:2]}
    day = table.with_role("day of year", "day")
    if "year" in found and day is not None and _counts_days(table, day):
        return {"year": found["year"], "day of year": day, **clock}
    # A column named "time", "day" or "month" may hold whole dates, and so may an unnamed one.
    for candidates in (list(found.values()), range(len(table.names))):
        dated = [at for at in candidates if _holds_dates(table, at, options.date_format)]
        if len(dated) == 1:
            return {"date": dated[0]} | {role: at for role, at in clock.items() if at != dated[0]}
    return {}


def read_times(table: Table, columns: dict[str, int], options: ReadOptions) -> Times:
    """Each row's time, in seconds or in months; NaT where there is none."""
    if "date" in columns:
        times = _read_dates(table, columns["date"], options)
    else:
        options.refuse(table.source, "dates in several columns", "date_format")
        times = _from_columns(table, columns, options)
    if "time" in columns and times.dtype == SECONDS and not _seconds_of_day(times).any():
        texts, index = table.distinct(columns["time"])
        times = times + _clock_seconds(texts.to_pylist())[index]
        if "minute" in columns:
            minutes = table.numbers(columns["minute"]).values
            times += 60 * np.where(np.abs(minutes) < 60, minutes, 0).astype(np.int64)
    return times


def from_parts(year: NDArray[Any], month: NDArray[Any], day: NDArray[Any] | None) -> Times:
    """Dates from their numbers, or months if there are no days; NaT where they are impossible."""
    valid = _whole(year, FIRST_YEAR, LAST_YEAR) & _whole(month, 1, 12)
    index = (
        12 * (np.where(valid, year, FIRST_YEAR) - FIRST_YEAR) + np.where(valid, month - 1, 0)
    ).astype(int)
    if day is None:
        return np.where(valid, _MONTHS[index], np.datetime64("NaT", "M"))
    valid &= _whole(day, 1, 31)
    times = _MONTH_STARTS[index] + 86400 * np.where(valid, day - 1, 0).astype(np.int64)
    return np.where(valid & (times < _MONTH_STARTS[index + 1]), times, np.datetime64("NaT", "s"))


def month_numbers(times: Times) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The years, and the months from 1."""
    years, months = np.divmod(times.astype(MONTHS).astype(np.int64), 12)
    return years + 1970, months + 1


def from_timestamps(stamps: pa.Array) -> Times:
    """Arrow's dates and times; in a time zone, on its clock without summer time."""
    if getattr(stamps.type, "tz", None) is None:
        return np.asarray(stamps.to_numpy(zero_copy_only=False).astype(SECONDS))
    wall = from_timestamps(pc.local_timestamp(stamps))
    offset = (wall - stamps.to_numpy(zero_copy_only=False).astype(SECONDS)).astype(np.int64)
    known = ~np.isnat(wall)
    if len(np.unique(_seconds_of_day(wall[known]))) <= 1:
        return wall
    return np.asarray(wall - np.where(known, offset - offset[known].min(), 0))


def read_years(table: Table, column: int, options: ReadOptions) -> Floats:
    """A column of years, with the century added where they have two digits."""
    year = _filled_down(table, column, table.numbers(column, thousands=True).values)
    if (year >= 100).any() or np.isnan(year).all():
        options.refuse(table.source, "years of four digits", "century")
        return year
    if options.century is None:
        row = np.argmax(year < 100)
        raise table.error(
            f"The year {table.cell(column, row)!r} has no century. Add {_CENTURY}", row
        )
    return options.century + (year - options.century) % 100


def _counts_days(table: Table, column: int) -> bool:
    """Whether a column numbers the days of the year, by its name or because it goes beyond 31."""
    highest = np.nanmax(table.sample.numbers(column).values, initial=0)
    return table.with_role("day of year") == column or bool(31 < highest <= 366)


def _holds_years(table: Table, column: int) -> bool:
    return bool(np.nanmax(table.sample.numbers(column).values, initial=0) >= FIRST_YEAR) and not (
        _holds_dates(table, column)
    )


def _from_columns(table: Table, columns: dict[str, int], options: ReadOptions) -> Times:
    year = read_years(table, columns["year"], options)
    if "day of year" in columns:
        day, ones = table.numbers(columns["day of year"]).values, np.ones(len(table))
        known = _whole(day, 1, 366)
        times = from_parts(year, ones, ones) + 86400 * np.where(known, day - 1, 0).astype(np.int64)
        return np.where(
            known & (times < from_parts(year + 1, ones, ones)), times, np.datetime64("NaT", "s")
        )
    day = table.numbers(columns["day"]).values if "day" in columns else np.array([])
    month = _months(table, columns["month"])
    if np.isnan(day).all():
        return from_parts(year, month, None)
    return from_parts(year, _filled_down(table, columns["month"], month), day)


def _filled_down(table: Table, column: int, numbers: Floats) -> Floats:
    """A year or month that is written only where it changes, as merged cells are saved."""
    if 2 * np.isnan(numbers).sum() < len(numbers):
        return numbers
    texts, index = table.distinct(column)
    written = np.asarray(pc.not_equal(texts, ""))[index]
    return numbers[np.maximum.accumulate(np.where(written, np.arange(len(numbers)), 0))]


def _whole(numbers: NDArray[Any], lowest: int, highest: int) -> NDArray[np.bool_]:
    return np.asarray((numbers >= lowest) & (numbers <= highest) & (numbers == np.rint(numbers)))


def _seconds_of_day(times: Times) -> NDArray[np.int64]:
    return times[~np.isnat(times)].view(np.int64) % 86400


def _holds_dates(table: Table, column: int, date_format: str | None = None) -> bool:
    cells = table.columns[column]
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return True
    texts, _ = table.sample.distinct(column)
    dated = np.asarray(pc.match_substring_regex(texts, _PLAINLY_A_DATE))
    if date_format:
        dated = dated | ~np.isnat(_formatted(table, texts, date_format, FIRST_YEAR))
    if names.role_of(table.names[column]):
        dated = dated | np.asarray(pc.match_substring_regex(texts, _DATE_OR_NUMBER))
    return bool(2 * dated.sum() > max(np.asarray(pc.not_equal(texts, "")).sum(), 1))


def _read_dates(table: Table, column: int, options: ReadOptions) -> Times:
    cells, form = table.columns[column], options.date_format
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        options.refuse(table.source, "dates that are not text", "date_format", "century")
        return from_timestamps(cells)
    if form:
        texts, index = table.distinct(column)
        times = _formatted(table, texts, form, options.century or FIRST_YEAR)[index]
        if not np.isnat(times).all():
            if "%y" not in form:
                options.refuse(table.source, "years of four digits", "century")
            elif options.century is None:
                row = np.argmin(np.isnat(times))
                found = table.cell(column, row)
                raise table.error(f"The date {found!r} has no century. Add {_CENTURY}", row)
            return times
        # The option may be meant for another of the run's files.
        unfit = f"dates such as {table.cell(column, 0)!r}" if len(table) else "an empty table"
        options.refuse(table.source, unfit, "date_format")
    times = _unformatted(table, column)
    if not np.isnat(times).all():
        options.refuse(table.source, "years of four digits", "century")
    return times


def _unformatted(table: Table, column: int) -> Times:
    if (cells := table.columns[column]).type == pa.string():
        # Arrow itself reads clean ISO dates. It is slow to fail, so a sample goes first.
        with suppress(pa.ArrowInvalid):
            table.sample.columns[column].cast(pa.timestamp("s"))
            return from_timestamps(cells.cast(pa.timestamp("s")))
    texts, index = table.distinct(column)
    texts = pc.utf8_normalize(texts, "NFKC")
    if pc.match_substring_regex(texts[:1], _WITH_FILLER).true_count:
        texts = pc.replace_substring_regex(texts, _WITH_FILLER, r"\1\2\3")
    compact = pc.match_substring_regex(texts, r"^\d{6}(\d\d){0,4}(\.0)?$")
    if 2 * compact.true_count > pc.match_substring_regex(texts, r"\d").true_count:
        return _compact(pc.if_else(compact, pc.replace_substring(texts, ".0", ""), "0"))[index]
    return _separated(table, texts, index)[index]


def _compact(texts: pa.Array) -> Times:
    """YYYYMM, YYYYMMDD, and these with hours, minutes and seconds."""
    number = pc.utf8_rpad(texts, 14, "0").cast(pa.int64()).to_numpy()
    month, day, hour, minute, second = (number // 10**power % 100 for power in (8, 6, 4, 2, 0))
    if pc.max(pc.utf8_length(texts)).as_py() <= len("YYYYMM"):
        return from_parts(number // 10**10, month, None)
    day = np.where((hour <= 24) & (minute < 60), day, 0)
    return np.asarray(from_parts(number // 10**10, month, day) + 3600 * hour + 60 * minute + second)


def _separated(table: Table, texts: pa.Array, index: NDArray[np.int32]) -> Times:
    """Dates with or without a time of day. Far fewer are distinct once the two are split."""
    if pc.match_substring_regex(texts[:1], _ENDS_IN_CLOCK).true_count:
        words = pc.split_pattern(texts, " ", max_splits=1, reverse=True)
        ends = words.offsets.to_numpy()
        last = words.values.take(ends[1:] - 1)
        timed = pc.match_substring(last, ":")
        halves = [
            pc.if_else(timed, words.values.take(ends[:-1]), texts),
            pc.if_else(timed, last, ""),
        ]
        parts = Table(table.source, ("date", "clock"), halves)
        (days, day), (clocks, clock) = parts.distinct(0), parts.distinct(1)
        dates = _from_fields(table, days, day[index])[day].astype(SECONDS)
        return np.asarray(dates + _clock_seconds(clocks.to_pylist())[clock])
    return _from_fields(table, texts, index)


def _from_fields(table: Table, texts: pa.Array, index: NDArray[np.int32]) -> Times:
    """Dates of two or three fields, in the order that the year and the values over 12 show."""
    fields = pc.extract_regex(texts, _DATE).flatten()
    parts = Table(table.source, ("a", "mark", "b", "c", "clock"), fields)
    a, b, c = _months(parts, 0), _months(parts, 2), parts.numbers(3).values
    a_named, b_named = (np.isnan(parts.numbers(at).values) for at in (0, 2))

    def refuse(marked: NDArray[np.bool_], problem: str) -> None:
        if marked.any():
            found = texts[int(marked.argmax())].as_py()
            raise table.error(problem.format(repr(found)), np.argmax(index == marked.argmax()))

    year_first, dated = a > 31, ~np.isnan(a + b)
    if not (year_first & (a > 99)).any() and not (np.fmax(b, c) > 99).any():
        refuse(dated, f"The date {{}} has no century. {format_advice(table, texts)}")
    if np.isnan(c).all():
        return from_parts(np.where(year_first, a, b), np.where(year_first, b, a), None)
    open_order = dated & ~year_first & ~a_named & ~b_named & ~np.isnan(c)
    day_first, month_first = open_order & (a > 12) & (b <= 12), open_order & (b > 12) & (a <= 12)
    if day_first.any() and month_first.any():
        rarer = min(day_first, month_first, key=np.count_nonzero)
        refuse(rarer, "The date {} has day and month in another order than the others. Mend it.")
    converted = dated & year_first
    if converted.sum() > 1 and open_order.any():
        # A spreadsheet set for another country converts only the dates that it can misread.
        swapped = converted & (b != c) & (c[converted] <= 12).all()
        refuse(
            swapped & (np.fmax(a, b)[open_order] > 12).all(),
            "The date {} may have day and month swapped: a spreadsheet converted the days up to 12 "
            "and left the others as text. Import the original again, with the dates as text.",
        )
    if not day_first.any() and not month_first.any():
        # No country writes the month first with dots.
        undecided = open_order & (a != b) & ~parts.among(1, ["."])
        if undecided.any():
            refuse(undecided, f"Is {{}} day or month first? {format_advice(table, texts)}")
    swap = a_named | (open_order & month_first.any())
    month, day = np.where(swap, a, b), np.where(year_first, c, np.where(swap, b, a))
    clocks, clock_index = parts.distinct(4)
    dates = from_parts(np.where(year_first, a, c), month, day)
    return np.asarray(dates + _clock_seconds(clocks.to_pylist())[clock_index])


def _months(table: Table, column: int) -> Floats:
    texts, index = table.labels(column)
    named = np.array(
        [names.month_of(text) if text[:1].isalpha() else None for text in texts], float
    )
    return np.where(np.isnan(named[index]), table.numbers(column).values, named[index])


def _clock_seconds(texts: Sequence[str]) -> NDArray[np.int64]:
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
    marks = re.search(r"(?<=\w)[-/. ]+(?=\w)|$", texts[0].as_py() if len(texts) else "")
    forms = [
        (marks[0] if marks else "").join(order).format(d="%d", m=month, y=year)
        for year in ("%Y", "%y")
        for month in ("%m", "%b")
        for order in (("{d}", "{m}", "{y}"), ("{m}", "{d}", "{y}"), ("{y}", "{m}", "{d}"))
    ]
    read = [(~np.isnat(_formatted(table, texts, form, FIRST_YEAR))).sum() for form in forms]
    fitting = [form for form, n in zip(forms, read, strict=True) if n == max(read) > len(texts) / 2]
    if not fitting:
        return (
            "Describe it with `--date-format`, as for strftime, or choose another `--date-column`."
        )
    offered = " or ".join(f"`--date-format {form}`" for form in fitting)
    return f"Add {offered}, and {_CENTURY}" if "%y" in fitting[0] else f"Add {offered}."


def _formatted(table: Table, texts: pa.Array, form: str, century: int) -> Times:
    """Dates in the user's format, which need not describe a time of day that follows them."""
    import pandas as pd

    seconds = np.zeros(len(texts), np.int64)
    if not re.search("%[HIXTRc]", form):
        texts, clocks = pc.extract_regex(texts, _BEFORE_CLOCK).flatten()
        seconds = _clock_seconds(pc.fill_null(clocks, "").to_pylist())
    try:
        stamps = pd.to_datetime(texts.to_pandas(), format=form, errors="coerce", utc="%z" in form)
    except (ValueError, re.error) as error:
        raise table.error(f"Cannot use `--date-format {form}`: {error}.") from None
    times = from_timestamps(pa.array(stamps))
    if "%y" in form:
        year, month = month_numbers(times)
        day, clock = np.divmod((times - times.astype(MONTHS)).astype(np.int64), 86400)
        moved = from_parts(century + (year - century) % 100, month, day + 1) + clock
        times = np.where(np.isnat(times), times, moved)
    return np.asarray(times + seconds)
