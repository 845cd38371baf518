"""The columns that tell a table's dates, and each row's time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.options import ReadOptions
from stationwise.io.periods import from_day_of_year, from_parts, seconds_of_day
from stationwise.io.piece import MONTHS, SECONDS
from stationwise.io.tables import names
from stationwise.io.tables.date_texts import (
    clock_seconds,
    formatted,
    no_century,
    read_dates,
    read_months,
)
from stationwise.io.tables.table import Table, by_header, carried_down
from stationwise.io.tables.texts import holding, iso_times
from stationwise.model.arrays import Floats, Integers, Times
from stationwise.model.months import UNIX_EPOCH, year_and_month

_PARTS = ("year", "month", "day", "time", "minute")
_PLAINLY_A_DATE = (
    r"^\d{4}[-/]\d\d?\b|\b\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|^\d\d?/\d{4}$|[A-Za-z]{3}\.?[- ].*\d{4}\b"
)
# Under a name such as "day", these count as dates too: 20200131 and 01.2020.
_DATE_OR_NUMBER = r"^(1[6-9]|20)\d\d[01]\d[0-3]\d|^[01]\d\.(1[6-9]|20)\d\d$"


def date_columns(table: Table, options: ReadOptions) -> dict[str, int]:
    """The columns that tell the time, by role: `date` or `year` to `day`, `time`, `minute`."""
    found = dict(_named_parts(table))
    clock: dict[str, int] = {role: found[role] for role in ("time", "minute") if role in found}
    if options.date_column is not None:
        wanted = [options.date_column]
        if options.date_column not in table.names:
            wanted = options.date_column.split(",")
        given = [table.named(name, "--date-column") for name in wanted]
        if len(given) > 1 and not _holds_dates(table, given[0], options.date_format):
            by_year = len(given) == 2 and _counts_days(table, given[1])
            return dict(zip(("year", "day of year") if by_year else _PARTS, given, strict=False))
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


@by_header
def _named_parts(table: Table) -> dict[str, int]:
    return {role: at for role in _PARTS if (at := table.with_role(role)) is not None}


def read_times(table: Table, columns: dict[str, int], options: ReadOptions) -> Times:
    """Each row's time, in seconds or in months; NaT where there is none."""
    if "date" in columns:
        times = read_dates(table, columns["date"], options)
    else:
        options.refuse(table.source, "dates in several columns", "date_format")
        times = _from_columns(table, columns, options)
    if "time" in columns and times.dtype == SECONDS and not seconds_of_day(times).any():
        # A total of the hours, in a row without a date, would make them look like 0700.
        dated = np.flatnonzero(~np.isnat(times))
        texts, index = table.take(dated).distinct(columns["time"])
        times = times.copy()
        times[dated] += clock_seconds(texts.to_pylist())[index]
        if "minute" in columns:
            minutes = table.numbers(columns["minute"]).values
            times += 60 * np.where(np.abs(minutes) < 60, minutes, 0).astype(np.int64)
    return times


def month_numbers(times: Times) -> tuple[Integers, Integers]:
    """The years, and the months from 1."""
    return year_and_month(times.astype(MONTHS).astype(np.int64) + UNIX_EPOCH)


def read_years(table: Table, column: int, options: ReadOptions) -> Floats:
    """A column of years, with the century added where they have two digits."""
    year = _filled_down(table, column, table.numbers(column, thousands=True).values)
    if table.mostly(column, r"^[12]\.\d{3}$"):  # A spreadsheet has grouped the digits.
        year = np.rint(1000 * year)
    if (year >= 100).any() or np.isnan(year).all():
        options.refuse(table.source, "years of four digits", "century")
        return year
    if options.century is None:
        raise no_century(table, column, year < 100)
    return options.century + (year - options.century) % 100


def _counts_days(table: Table, column: int) -> bool:
    """Whether a column numbers the days of the year, by its name or because it goes beyond 31."""
    highest = np.nanmax(table.sample.numbers(column).values, initial=0)
    return table.with_role("day of year") == column or bool(31 < highest <= 366)


def _from_columns(table: Table, columns: dict[str, int], options: ReadOptions) -> Times:
    year = read_years(table, columns["year"], options)
    if "day of year" in columns:
        return from_day_of_year(year, table.numbers(columns["day of year"]).values)
    day = table.numbers(columns["day"]).values if "day" in columns else np.array([])
    month = read_months(table, columns["month"])
    if np.isnan(day).all():
        return from_parts(year, month, None)
    return from_parts(year, _filled_down(table, columns["month"], month), day)


def _filled_down(table: Table, column: int, numbers: Floats) -> Floats:
    """A year or month that is written only where it changes, as merged cells are saved."""
    if 2 * np.isnan(numbers).sum() < len(numbers):
        return numbers
    return carried_down(numbers, table.matching(column, "."))


def _holds_dates(table: Table, column: int, date_format: str | None = None) -> bool:
    if pa.types.is_temporal(kind := table.columns[column].type):
        return not (pa.types.is_time(kind) or pa.types.is_duration(kind))
    may_be_number = names.role_name(table.names[column]) not in (None, "value")
    numeric = f"|{_DATE_OR_NUMBER}" if may_be_number else ""
    if table.is_numeric(column) and not (numeric or date_format):
        return False
    if (times := iso_times(table.sample.columns[column])) is not None:
        return not np.isnat(times).all()
    texts, _ = table.sample.distinct(column)
    dated = holding(texts, _PLAINLY_A_DATE + numeric)
    if date_format:
        dated = dated | ~np.isnat(formatted(table, texts, date_format))
    return bool(dated.any() and 2 * dated.sum() > max(pc.not_equal(texts, "").true_count, 1))
