"""Published monthly or annual series, to compare an average with."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from stationwise.io.options import ReadOptions
from stationwise.io.piece import FIRST_YEAR, LAST_YEAR
from stationwise.io.side_files import SideFile, read_dated_table
from stationwise.io.tables import names, units
from stationwise.io.tables.column import Column
from stationwise.io.tables.dates import date_columns, month_numbers
from stationwise.io.tables.rows import table_rows
from stationwise.io.tables.table import Table
from stationwise.io.tables.unfolding import one_value_a_row
from stationwise.io.values import TOLERATED_SHARE
from stationwise.model.arrays import Floats
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog

_LARGEST_ANOMALY = 20
"""Degrees Celsius. The most extreme months of Siberia and the Arctic depart by about 15."""
_WARMEST_YEAR = 40
"""Degrees Celsius. Series of temperatures with a higher median can only be in Fahrenheit."""
_MISSING_CODE = r"-99(\.9+)?|-?999+(\.9+)?"
_PART_OF_A_YEAR = r"(?i)^\s*(winter|spring|summer|autumn|fall|djf|mam|jja|son)\s*$"
_WHOLE_YEAR = re.compile(r"(?i)january\s*-\s*december|\bannual\b|\byearly\b")
_SERVICES_NAMES = {"ths200y0": "temperature (C)", "ths200m0": "temperature (C)"}
"""MeteoSwiss's codes for the homogenised annual and monthly mean."""
_NAME_THE_UNIT = "Write the unit in the column's name, as in 'anomaly (F)' or 'anomaly (0.01C)'."


def read_published(
    data: SideFile, options: ReadOptions | None = None, region: str = ""
) -> pd.DataFrame:
    """Read year, month and anomaly, as Berkeley Earth, CRUTEM, NOAA or national services give them.

    Any other table serves that has dates or years, and a column of anomalies or temperatures. The
    result is in Celsius degrees above the file's own zero. Missing months are left out, and an
    annual series has no column month. Of a table with a column for each of several regions, that
    of `region` is read, or else that of their country. The result's attribute "column" names it.
    """
    return read_dated_table(data, partial(_series_in, region=region), options)


def _series_in(table: Table, options: ReadOptions, region: str) -> pd.DataFrame:
    headerless = list(table.names[:3]) == ["year", "month", "3"]
    if headerless:
        table = replace(table, names=["year", "month", "anomaly", *table.names[3:]])
    table = _with_years_first(table.renamed(_SERVICES_NAMES))
    by_year = _as_januaries(table)
    table = by_year or one_value_a_row(table, options)
    (at, of_region), rows = _value_column(table, options, region), table_rows(table, options)
    column = Column.read(table, rows, at, "TAVG", ReadLog())
    values, scale = column.values, _scale(column)
    codes = [x for x in np.unique(values) if re.fullmatch(_MISSING_CODE, f"{x:g}")]
    # In hundredths of a degree, -99 is an anomaly like any other.
    codes = [code for code in codes if not scale or scale.step == 1 or abs(code) > 100]
    known = ~np.isnan(values) & ~np.isin(values, codes)
    if not known.any():
        raise table.error("Holds no anomalies or temperatures.")
    if scale is None and _WARMEST_YEAR < np.median(values[known]) < 200:  # Higher is kelvin.
        raise table.error(f"These temperatures are too high for Celsius. {_NAME_THE_UNIT}")
    year, month = month_numbers(rows.time[known])
    degree = float(scale.step * scale.unit.scale) if scale else 1
    series = pd.DataFrame({"year": year, "month": month, "anomaly": values[known] * degree})
    # Some of Berkeley Earth's files go on with a second variant of the whole series.
    series = series.drop_duplicates(["year", "month"] if headerless else None)
    if len(twice := series[series.duplicated(["year", "month"])]):
        when = f"{twice['year'].iloc[0]}" + ("" if by_year else f"-{twice['month'].iloc[0]:02}")
        raise table.error(
            f"{when} has several values. A series to compare must be of one region, with one "
            "value for each month or year.",
            np.flatnonzero(known)[twice.index[0]],
        )
    usual = series.groupby("month")["anomaly"].transform("median")
    wild = (series["anomaly"] - usual).abs() > _LARGEST_ANOMALY
    # One value that recurs is a missing-value code.
    if series["anomaly"][wild].nunique() > max(TOLERATED_SHARE * len(series), 1):
        raise table.error(f"These values vary too much to be degrees. {_NAME_THE_UNIT}")
    series = series[~wild].sort_values(["year", "month"], ignore_index=True)
    if by_year or _stand_for_years(rows.time[known], table.title):
        series = series.drop(columns="month")
    if of_region:
        series.attrs["column"] = table.names[at]
    return series


def _as_januaries(table: Table) -> Table | None:
    """A table that has years but no months, with each year as its January."""
    months = set(map(names.month_of, table.names)) - {None}
    if len(months) == 12 or table.with_role("month", "day", "day of year") is not None:
        return None
    roles = map(names.role_of, table.names)
    named = [at for at, role in enumerate(roles) if role and role[0] in ("year", "date")]
    at = next((at for at in (*named, 0) if table.names and _are_years(table, at)), None)
    if at is None or any(table.digits([x]).max(initial=0) > 4 for x in named if x != at):
        return None
    for column in range(len(table.names)):
        if table.mostly(column, _PART_OF_A_YEAR):
            raise table.error("This is the series of a season. Give one of months or whole years.")
    header = ["" if column in named else name for column, name in enumerate(table.names)]
    header[at] = "year"
    if header[:2] == ["year", "2"]:
        header[1] = "anomaly"
    years = pa.array(np.floor(table.numbers(at).values), from_pandas=True).cast(pa.int64())
    return replace(table, names=header).with_cells(at, years).with_constant("month", "1")


def _are_years(table: Table, column: int) -> bool:
    """Whole years, or their middles as in 1950.5."""
    found: Floats = table.numbers(column).values
    years = found[(found >= FIRST_YEAR) & (found <= LAST_YEAR)]
    several = len(years) > len(found) / 2 and len(set(years)) > 1
    return several and set(years % 1) in ({0}, {0.5})


def _stand_for_years(times: NDArray[np.datetime64], title: str) -> bool:
    """Whether one date a year is the year's first or last day, or the title says it is a year's."""
    if len(set(month_numbers(times)[1])) > 1 or len(times) < 2:
        return False
    if _WHOLE_YEAR.search(title):
        return True
    days = {str(day)[5:10] for day in times}
    return days in ({"01-01"}, {"12-31"})


def _with_years_first(table: Table) -> Table:
    """Beside twelve months, the first column holds the years, and `year` may be their mean."""
    years = table.sample.numbers(0).values
    months = set(map(names.month_of, table.names)) - {None}
    if len(months) < 12 or not np.any((years >= FIRST_YEAR) & (years <= LAST_YEAR)):
        return table
    others = ["" if names.key(name) == "year" else name for name in table.names[1:]]
    return replace(table, names=["year", *others])


def _value_column(table: Table, options: ReadOptions, region: str) -> tuple[int, bool]:
    """The column of anomalies, of temperatures or of a region, and whether it is a region's."""
    dates = date_columns(table, options).values()
    others = {at: name for at, name in enumerate(table.names) if name and at not in dates}
    keys = {at: names.key(name) for at, name in others.items()}
    for candidates in (
        [at for at in others if re.match("(?!.*(unc|err)).*(anom|departure)", keys[at])][:1],
        [at for at, name in others.items() if names.element_of(name) in ("TAVG", "TOBS")],
        [at for at in others if at == table.with_role("value")],
        list(others),
    ):
        if dates and len(candidates) == 1:
            return candidates[0], False
    if dates and len(of_region := _columns_of(region, others)) == 1:
        return of_region[0], True
    raise table.error(
        "A series to compare needs the columns year, anomaly and, unless it is annual, month. "
        f"{table.listing()}"
    )


def _columns_of(region: str, columns: dict[int, str]) -> list[int]:
    """The columns that name the region, or else those that name a country."""
    from stationwise.geo.gazetteer import called

    # A header as short as a country's code is far more likely to mean something else.
    spelt_out = {at: name for at, name in columns.items() if len(name) > 3}
    meant = {at: called(x) or called(re.sub("([aou])e", r"\1", x)) for at, x in spelt_out.items()}
    own = [at for at, found in meant.items() if set(found) & set(called(region))]
    return own or [at for at, found in meant.items() if any(x.kind == "countries" for x in found)]


def _scale(column: Column) -> Grid | None:
    """The unit that the column states, or else the title, or else the other columns."""
    table = column.table
    stated = (
        {names.scale_in(column.name)},
        set(map(names.scale_of, units.in_cells(column))),
        units.in_title(table),
        {x for x in map(names.scale_in, table.names) if x and x.unit.dimension == "temperature"},
    )
    scales = next(filter(None, ([x for x in found if x] for found in stated)), [])
    if len(scales) > 1:
        listed = " and ".join(sorted(map(str, scales)))
        raise table.error(f"The table speaks of both {listed}. {_NAME_THE_UNIT}")
    if scales and scales[0].unit.dimension != "temperature":
        raise table.error(f"This series is in {scales[0].unit}, so it holds no temperatures.")
    return scales[0] if scales else None
