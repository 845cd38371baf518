"""A user's list of known changes at stations, such as moves and new instruments."""

import re

import numpy as np
import pandas as pd

from stationwise.io.options import ReadOptions
from stationwise.io.side_files import SideFile, read_dated_table
from stationwise.io.tables.dates import date_columns, month_numbers, read_times
from stationwise.io.tables.rows import station_ids
from stationwise.io.tables.table import Table


def read_breaks(data: SideFile, options: ReadOptions | None = None) -> pd.DataFrame:
    """Read station, year and month, the first after each change, from a file or a DataFrame.

    One column of dates may take the place of year and month.
    """
    return read_dated_table(data, _breaks_in, options)


def keyed_by_id(breaks: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """The breaks, with a station's id where the list calls it by a name that it alone has."""
    named = stations.drop_duplicates("name", keep=False)
    ids = named[~named["name"].isin(stations["station"])].set_index("name")["station"]
    return breaks.assign(station=breaks["station"].map(ids).fillna(breaks["station"]))


def _breaks_in(table: Table, options: ReadOptions) -> pd.DataFrame:
    station, dates = table.with_role("station", "name"), date_columns(table, options)
    if station is None or not dates:
        raise table.error(
            f"A list of breaks needs the columns station, year and month. {table.listing()}"
        )
    times = read_times(table, dates, options)
    dated = ~np.isnat(times)
    # A break that is passed over would spoil an average, so only notes and blank rows may be.
    wrong = ~dated & (table.digits(dates.values()) > 0) & ~table.totals()
    if wrong.any():
        found = " ".join(table.cell(at, wrong.argmax()) for at in dates.values())
        advice = "Mend the row."
        if re.fullmatch(r"\d{5}(\.\d+)?", found):
            advice = "If a spreadsheet wrote its count of days, format the column as dates."
        raise table.error(f"{found!r} is not a year and a month. {advice}", wrong.argmax())
    stations, owner = station_ids(table, [station], dated)
    year, month = month_numbers(times[dated])
    listed = {"station": np.array(stations, object)[owner[dated]], "year": year, "month": month}
    return pd.DataFrame(listed).astype({"station": str}).drop_duplicates(ignore_index=True)
