"""A user's list of known changes at stations, such as moves and new instruments."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise.io.options import ReadOptions
from stationwise.io.side_files import SideFile, read_dated_table
from stationwise.io.tables.dates import date_columns, month_numbers, read_times
from stationwise.io.tables.names import ANY_TEMPERATURE, element_of
from stationwise.io.tables.rows import station_ids
from stationwise.io.tables.table import Table
from stationwise.model.arrays import Mask
from stationwise.model.errors import StationwiseError

DECISIONS = ("keep", "reject", "possible")
TEMPERATURES = ("TMAX", "TMIN", "TAVG", "DTR")
_SPELLINGS = {"": "", "all": "", "both": "", "dtr": "DTR"}


def read_breaks(data: SideFile, options: ReadOptions | None = None) -> pd.DataFrame:
    """Read station, year and month, the first after each change, from a file or a DataFrame.

    One column of dates may take the place of year and month. Each row also gets its day, by
    default 1, its decision, by default "keep", its element, which is empty where it holds for all,
    and any cause.
    """
    return read_dated_table(data, _breaks_in, options)


def keyed_by_id(breaks: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """The breaks, with a station's id where the list calls it by another label that it alone has.

    That is its name in any case, or its id without the leading zeros that a spreadsheet drops.
    """
    own = pd.Index(stations["station"])
    labels = pd.Series([*stations["name"], *own.str.lstrip("0")], [*own, *own], "str")
    meant = labels.index.groupby(pd.Index(labels.str.casefold()))

    def id_of(label: str) -> str:
        ids = [] if label in own else list(dict.fromkeys(meant.get(label.casefold(), [])))
        if len(ids) > 1:
            raise StationwiseError(
                f"The list of breaks names {label!r}, which may be station "
                f"{' or '.join(ids[:3])}. Write its id instead."
            )
        return str(ids[0]) if ids else label

    return breaks.assign(station=breaks["station"].map(id_of))


def _breaks_in(table: Table, options: ReadOptions) -> pd.DataFrame:
    station, dates = table.with_role("station", "name"), date_columns(table, options)
    if station is None or not dates:
        raise table.error(
            f"A list of breaks needs the columns station, year and month. {table.listing()}"
        )
    times = read_times(table, dates, options).astype("datetime64[D]")
    if "day" in dates:
        # A history knows the day of some changes, and only the month of others.
        months = read_times(table, {role: dates[role] for role in ("year", "month")}, options)
        times = np.where(table.matching(dates["day"], "^$"), months, times)
    dated = ~np.isnat(times)
    # A break that is passed over would spoil an average, so only notes and blank rows may be.
    wrong = ~dated & (table.digits(dates.values()) > 0) & ~table.totals()
    if wrong.any():
        found = " ".join(table.cell(at, wrong.argmax()) for at in dates.values())
        advice = "Mend the row."
        if re.fullmatch(r"\d{5}(\.\d+)?", found):
            advice = "If a spreadsheet wrote its count of days, add `--date-format excel`."
        raise table.error(f"{found!r} is not a year and a month. {advice}", wrong.argmax())
    if dated.any() and not any(table.labels(station)[0]):
        raise table.error("This row names no station.", dated.argmax())
    stations, owner = station_ids(table, [station], dated)
    year, month = month_numbers(times[dated])
    listed = {"station": np.array(stations, object)[owner[dated]], "year": year, "month": month}
    listed["day"] = (times - times.astype("datetime64[M]"))[dated].astype(np.int64) + 1
    decision, element = _words(table, "decision"), _elements(table, dated)
    if (unknown := dated & ~np.isin(decision, ("", *DECISIONS))).any():
        problem = f"{decision[unknown.argmax()]!r} is no decision. Write keep, reject or possible."
        raise table.error(problem, unknown.argmax())
    breaks = pd.DataFrame(listed).assign(decision=decision[dated], element=element[dated])
    breaks["cause"] = _words(table, "cause")[dated]
    breaks = breaks.astype({"station": str, "decision": str, "element": str, "cause": str})
    breaks["decision"] = breaks["decision"].replace("", "keep")
    # A new rain gauge or barometer says nothing of the thermometers.
    breaks = breaks[breaks["element"].isin(["", *TEMPERATURES])]
    return breaks.drop_duplicates(breaks.columns.drop("cause"), ignore_index=True)


def _elements(table: Table, dated: Mask) -> NDArray[np.object_]:
    """Each row's element by its usual name, or nothing where the row holds for all."""
    words = _words(table, "element")
    meant = {word: _SPELLINGS.get(word, element_of(word)) for word in set(words)}
    elements = np.array([meant[word] for word in words], object)
    if (unknown := dated & pd.isna(elements)).any():
        problem = (
            f"{words[unknown.argmax()]!r} is no element. Write TMAX, TMIN or TAVG, or nothing."
        )
        raise table.error(problem, unknown.argmax())
    return np.where(elements == ANY_TEMPERATURE, "", elements)


def _words(table: Table, name: str) -> NDArray[np.object_]:
    """The cells of a column in lower case, which are empty if there is no such column."""
    if (column := table.find(name)) is None:
        return np.full(len(table), "", object)
    labels, index = table.labels(column)
    return np.array([label.lower() for label in labels], object)[index]
