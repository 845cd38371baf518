"""`flags.csv` after a user has edited it, in whatever way a spreadsheet has saved it."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise.io.options import ReadOptions
from stationwise.io.side_files import SideFile, read_dated_table
from stationwise.io.tables.date_texts import read_dates
from stationwise.io.tables.table import Table
from stationwise.model.arrays import Mask, Times
from stationwise.model.errors import InputError
from stationwise.quality.overruling import VERDICTS
from stationwise.quality.tables import FLAGS, SUSPECT, WRONG

_NEEDED = "station element time verdict"
_ROWS_OF_A_SHEET = 2**20 - 1
_ISO = "Write the dates as 1936-07-14, which in a spreadsheet is the format YYYY-MM-DD."


def read_edited_flags(data: SideFile, own: pd.DataFrame | None = None) -> pd.DataFrame:
    """The flags, indexed by their line in the file.

    A result's `own` table of series is given if the flags must be all of that result, and no more.
    """
    return read_dated_table(data, partial(_flags_in, own), None)


def _flags_in(own: pd.DataFrame | None, table: Table, options: ReadOptions) -> pd.DataFrame:
    if not table.has(_NEEDED):
        raise table.error(
            f"The columns station, element, time and verdict are needed. {table.listing()}"
        )
    if own is not None and len(table) == _ROWS_OF_A_SHEET < own[[WRONG, SUSPECT]].to_numpy().sum():
        raise table.error(
            "A spreadsheet has cut off the rows that it could not hold. "
            "Run check again, and use a text editor."
        )
    flags = pd.DataFrame({name: _column(table, name) for name in FLAGS.names})
    used = (flags[_NEEDED.split()] != "").any(axis=1).to_numpy()

    def refuse(cells: pd.Series, faulty: pd.Series | Mask, problem: str) -> None:
        for row in np.flatnonzero(faulty & used)[:1]:
            raise table.error(f"{cells[row]!r} {problem}", row)

    times = _times(table, options)
    refuse(flags["time"], np.isnat(times), f"is no date. {_ISO}")
    verdicts = flags["verdict"].str.lower()
    refuse(flags["verdict"], ~verdicts.isin(VERDICTS), "is not wrong, suspect or right.")
    flags["element"] = flags["element"].str.upper()
    if own is not None:
        flags["station"] = with_leading_zeros(flags["station"], own["station"])
        given, known = (one["station"] + " " + one["element"] for one in (flags, own))
        refuse(given, ~given.isin(known), "is no station and element of this result.")
    lines = flags.index if table.lines is None else table.lines
    return flags.assign(time=times, verdict=verdicts).set_axis(lines)[used]


def _column(table: Table, name: str) -> NDArray[np.float64] | pd.Series:
    column = table.find(name)
    if name in ("value", "likely"):
        return np.full(len(table), np.nan) if column is None else table.numbers(column).values
    labels, index = ([""], np.zeros(len(table), int)) if column is None else table.labels(column)
    return pd.Series(np.array(labels, object)[index], dtype="str")


def _times(table: Table, options: ReadOptions) -> Times:
    try:
        return read_dates(table, table.find_all("time")[0], options).astype("datetime64[s]")
    except InputError as error:
        # The reader's own advice names options, and those describe the data, not this file.
        problem = "The dates have lost their century, or their order of day and month."
        raise InputError(f"{problem} {_ISO}", error.file, error.line) from None


def with_leading_zeros(given: pd.Series, known: pd.Series) -> pd.Series:
    """A spreadsheet takes 00408 for a number, and saves 408."""
    ids = known.drop_duplicates()
    ids = ids.set_axis(ids.str.lstrip("0"))
    return given.map(ids[~ids.index.duplicated(keep=False)]).fillna(given).astype("str")
