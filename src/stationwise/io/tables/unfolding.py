"""Tables with a column for each day, month or year, unfolded into one value a row."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.options import ReadOptions
from stationwise.io.tables import names
from stationwise.io.tables.dates import date_columns, month_numbers, read_times
from stationwise.io.tables.flags import is_flag
from stationwise.io.tables.table import LETTER, Table, by_header, refuse_oversized

Folded = dict[str, dict[int, int]]
"""For each thing that is spread over columns, such as "tmax" or "flag", its column by number."""

_DAY_AND_MONTH = rf"^(\d\d?[-/. ](\d\d?|{LETTER}{{3,}})|{LETTER}{{3,}}[-/. ]\d\d?)\.?$"
_ONLY_NUMBERING = re.compile(r"[dmxy]?|day|dia|jour|tag|mon|month|mes|year|val|value|v")


def one_value_a_row(table: Table, options: ReadOptions) -> Table:
    """Unfold a table that has a column for each day of the month, each month or each year."""
    if not _may_be_folded(table):
        return table
    year, month = table.with_role("year"), table.with_role("month")
    daily = table.with_role("day", "day of year") is not None
    names_years = any(map(_year_in, table.names))
    if (
        year is None
        and names_years
        and _lacks_years(table)
        and (years := _folded(table, _year_in, 1))
    ):
        long = _unfolded(table, "year", years)
        if (day := long.with_role("date", "day")) is not None and long.mostly(day, _DAY_AND_MONTH):
            return _with_years_in_dates(long, day)
        return long
    if year is not None and month is None:
        # Beside a day, columns that are numbered beyond 12 are hours.
        hours = daily and (bool(_numbered(table, 13)) or table.with_role("day") is None)
        months = _folded(table, _month_in, 12) or ({} if hours else _numbered(table, 12))
        if months:
            return _unfolded(table, "month", months)
    if daily or not (days := _numbered(table, 31)):
        return table
    if year is None or month is None:
        if (by_month := _by_year_and_month(table, options)) is None:
            return table
        table = by_month
    return _unfolded(table, "day", days)


@by_header
def _may_be_folded(table: Table) -> bool:
    """Whether any column is named after a month, or has a number in its name."""
    return any(_month_in(name) or re.search(r"\d", names.words(name)) for name in table.names)


def _lacks_years(table: Table) -> bool:
    """Whether the rows are days or months of no particular year."""
    if (date := table.with_role("date")) is not None:
        return not pa.types.is_temporal(table.columns[date].type) and table.mostly(
            date, _DAY_AND_MONTH
        )
    return table.with_role(*names.WITHIN_YEAR) is not None


def _with_years_in_dates(table: Table, day: int) -> Table:
    """The table with whole dates in place of a year and a column of dates such as 1-Jan."""
    parts = [day, table.names.index("year")]
    dates = pc.binary_join_element_wise(*(table.columns[at].cast(pa.string()) for at in parts), " ")
    unnamed = table.renamed({names.key(table.names[at]): "" for at in parts})
    return unnamed.with_column("date", dates)


def _year_in(name: str) -> tuple[str, int] | None:
    match = re.fullmatch(r"([a-z]*?) ?(\d{4})", names.words(name))
    return (match[1], int(match[2])) if match and names.year_of(match[2]) else None


def _month_in(name: str) -> tuple[str, int] | None:
    words = names.words(name).split()
    for word in words:
        if month := names.month_of(word):
            return " ".join(other for other in words if other != word), month
    return None


def _numbered(table: Table, count: int) -> Folded:
    def number_in(name: str) -> tuple[str, int] | None:
        match = re.fullmatch(r"([a-z ]*?) ?(\d\d?)(?: ?([a-z]+))?", names.words(name))
        if match is None or not 1 <= int(match[2]) <= count:
            return None
        label = re.sub(r" (?:st|nd|rd|th)$", "", f"{match[1]} {match[3] or ''}")
        return label.strip(), int(match[2])

    # Stations may be numbered too, but then go on beyond the month's last day.
    numbers = [int(name) for name in table.names if name.isdecimal()]
    return {} if count == 31 and 32 in numbers else _folded(table, number_in, count)


def _folded(table: Table, parse: Callable[[str], tuple[str, int] | None], least: int) -> Folded:
    """The sets of at least so many columns whose names differ only in their number."""
    found: Folded = defaultdict(dict)
    repeated = set()
    # The shorter name wins, so that Dec is December where Description is not.
    for at, name in sorted(enumerate(table.names), key=lambda column: len(column[1])):
        if parsed := parse(name):
            label, number = parsed
            first = found[label].setdefault(number, at)
            if first != at and table.names[first] == name:
                repeated.add(label)
    complete = {label: columns for label, columns in found.items() if len(columns) >= least}
    if repeated.intersection(complete):
        raise table.error(
            "Several columns have the same day, month or year as their name. "
            "Say in each name what it holds, as in tmax_jan and tmin_jan."
        )
    return complete


def _by_year_and_month(table: Table, options: ReadOptions) -> Table | None:
    """The table with a year and a month in place of its dates, if these only tell the month."""
    if "date" not in (columns := date_columns(table, options)):
        return None
    times = read_times(table, columns, options)
    dated = ~np.isnat(times)
    if (times[dated].astype("datetime64[M]") != times[dated]).any():
        return None
    year, month = (pa.array(part, mask=~dated) for part in month_numbers(times))
    undated = table.renamed({names.key(table.names[columns["date"]]): ""})
    return undated.with_column("year", year).with_column("month", month)


def _describes_rows(name: str, leading: bool) -> bool:
    return bool(names.role_of(name) or is_flag(name) or (leading and not names.element_of(name)))


def _unfolded(table: Table, part: str, folded: Folded) -> Table:
    widest = max(folded.values(), key=len)
    numbers = sorted(widest)
    folded = {label: columns for label, columns in folded.items() if sorted(columns) == numbers}
    spread = {at for columns in folded.values() for at in columns.values()}
    # Each value may be followed by its flag, under one name for all or under none.
    after = {number: at + 1 for number, at in widest.items() if at + 1 not in spread}
    titles = [table.names[at] for at in after.values() if at < len(table.names)]
    if len(titles) == len(numbers) > 1 and all(not name or is_flag(name) for name in titles):
        folded["flag"] = after
        spread.update(after.values())
    # A position's hemisphere and minutes have columns of their own, under any name.
    first = min(spread) if table.with_role("latitude") is None else len(table.names)
    # Columns after the values, such as a year's mean, are left behind unless they describe a row.
    kept = [
        at
        for at, name in enumerate(table.names)
        if at not in spread and _describes_rows(name, at < first)
    ]
    rows = len(table) * len(numbers)
    refuse_oversized(table.source, rows, rows * (len(kept) + len(folded) + 1))
    long = replace(
        table, names=[table.names[at] for at in kept], columns=[table.columns[at] for at in kept]
    ).take(np.repeat(np.arange(len(table)), len(numbers)))
    long = long.with_column(part, pa.array(np.tile(numbers, len(table))))
    by_row = np.arange(rows).reshape(len(numbers), -1).T.ravel()
    alone = sum(not is_flag(label) for label in folded) == 1
    for label, columns in folded.items():
        unknown = alone and not (names.element_of(label) or is_flag(label))
        name = "value" if unknown or _ONLY_NUMBERING.fullmatch(label) else label
        scale = names.scale_in(table.names[columns[numbers[0]]])
        cells = pa.concat_arrays([table.columns[columns[n]].cast(pa.string()) for n in numbers])
        long = long.with_column(name if scale is None else f"{name} ({scale})", cells.take(by_row))
    return long
