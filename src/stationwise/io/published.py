"""Published monthly series, to compare an average with."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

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
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog

_LARGEST_ANOMALY = 20
"""Degrees Celsius. The most extreme months of Siberia and the Arctic depart by about 15."""
_WARMEST_YEAR = 40
"""Degrees Celsius. Series of temperatures with a higher median can only be in Fahrenheit."""
_MISSING_CODE = r"-99(\.9+)?|-?999+(\.9+)?"
_NAME_THE_UNIT = "Write the unit in the column's name, as in 'anomaly (F)' or 'anomaly (0.01C)'."


def read_published(data: SideFile, options: ReadOptions | None = None) -> pd.DataFrame:
    """Read year, month and anomaly, as Berkeley Earth, CRUTEM, NOAA or GISTEMP publish them.

    Any other table serves that has dates and a column of anomalies or temperatures. The result is
    in Celsius degrees above the file's own zero. Missing months are left out.
    """
    return read_dated_table(data, _series_in, options)


def _series_in(table: Table, options: ReadOptions) -> pd.DataFrame:
    headerless = list(table.names[:3]) == ["year", "month", "3"]
    if headerless:
        table = replace(table, names=["year", "month", "anomaly", *table.names[3:]])
    table = one_value_a_row(_with_years_first(table), options)
    at, rows = _value_column(table, options), table_rows(table, options)
    column = Column.read(table, rows, at, "TAVG", ReadLog())
    values, scale = column.values, _scale(column)
    codes = [x for x in np.unique(values) if re.fullmatch(_MISSING_CODE, f"{x:g}")]
    # In hundredths of a degree, -99 is an anomaly like any other.
    codes = [code for code in codes if not scale or scale.step == 1 or abs(code) > 100]
    known = ~np.isnan(values) & ~np.isin(values, codes)
    if not known.any():
        raise table.error("Holds no monthly anomalies.")
    if scale is None and _WARMEST_YEAR < np.median(values[known]) < 200:  # Higher is kelvin.
        raise table.error(f"These temperatures are too high for Celsius. {_NAME_THE_UNIT}")
    year, month = month_numbers(rows.time[known])
    degree = float(scale.step * scale.unit.scale) if scale else 1
    series = pd.DataFrame({"year": year, "month": month, "anomaly": values[known] * degree})
    # Some of Berkeley Earth's files go on with a second variant of the whole series.
    series = series.drop_duplicates(["year", "month"] if headerless else None)
    if len(twice := series[series.duplicated(["year", "month"])]):
        raise table.error(
            f"{twice['year'].iloc[0]}-{twice['month'].iloc[0]:02} has several values. A series to "
            "compare must be of one region, with one value for each month.",
            np.flatnonzero(known)[twice.index[0]],
        )
    usual = series.groupby("month")["anomaly"].transform("median")
    wild = (series["anomaly"] - usual).abs() > _LARGEST_ANOMALY
    # One value that recurs is a missing-value code.
    if series["anomaly"][wild].nunique() > max(TOLERATED_SHARE * len(series), 1):
        raise table.error(f"These values vary too much to be degrees. {_NAME_THE_UNIT}")
    return series[~wild].sort_values(["year", "month"], ignore_index=True)


def _with_years_first(table: Table) -> Table:
    """Beside twelve months, the first column holds the years, and `year` may be their mean."""
    years = table.sample.numbers(0).values
    months = set(map(names.month_of, table.names)) - {None}
    if len(months) < 12 or not np.any((years >= FIRST_YEAR) & (years <= LAST_YEAR)):
        return table
    others = ["" if names.key(name) == "year" else name for name in table.names[1:]]
    return replace(table, names=["year", *others])


def _value_column(table: Table, options: ReadOptions) -> int:
    """The column of anomalies, or else that of temperatures, or else the only one."""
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
            return candidates[0]
    raise table.error(
        f"A series to compare needs the columns year, month and anomaly. {table.listing()}"
    )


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
