"""The Met Office's MIDAS tables of daily extremes and of hourly weather."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stationwise.io.periods import HOUR, day_covered, midnight
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, INCOMPLETE, SUPERSEDED
from stationwise.io.tables.column import Column
from stationwise.io.tables.layout import Layout, with_title_facts
from stationwise.io.tables.table import Table

_FACTS = (
    r"(?m)^observation_station\WG\W(?P<name>[\w-]+)",
    r"(?m)^location\WG\W(?P<latitude>[-\d.]+)\W(?P<longitude>[-\d.]+)",
    r"(?m)^height\WG\W(?P<elevation>[-\d.]+)",
)


def _described(table: Table) -> Table:
    return with_title_facts(table.renamed({"obendtime": "date", "obtime": "date"}), *_FACTS)


def _checked(column: Column) -> Column:
    """Apply the code MESQL, whose digits tell an accumulation, an estimate and the status."""
    code = np.nan_to_num(column.numbers("{}q"))
    marker, estimate, status = (code // place % 10 for place in (10_000, 1000, 100))
    column = column.with_faults({FAILED_CONTROL: status == 1, ESTIMATED: estimate > 0})
    column = column.with_faults({INCOMPLETE: marker == 2})  # An extreme of several days.
    # Version 0 is the message as it arrived, and version 1 the row after quality control.
    as_received = column.numbers("versionnum") == 0
    checked = replace(column, faults={}).preferring(as_received.astype(np.int64))
    return replace(column, faults={**checked.faults, **column.faults})


def _daily(column: Column) -> Column:
    """One extreme for each day from 09:00 to 09:00, from a row of 24 hours or from two of 12."""
    column, is_maximum = _checked(column), column.element == "TMAX"
    end, hours = column.rows.time, column.numbers("obhourcount")
    half = hours == 12
    day = day_covered(end, column.element)
    if not is_maximum:
        day = np.where(half, day_covered(end + 12 * HOUR, "TMIN"), day)
    column = replace(column, rows=replace(column.rows, time=day))
    column = column.with_faults({INCOMPLETE: ~half & (hours != 24)})
    # A maximum needs the daytime half, which ends in the evening, and a minimum the other.
    needed = half & column.usable & ((end - midnight(end) > 12 * HOUR) == is_maximum)
    days = [column.rows.owner, day.view(np.int64)]
    has_needed = pd.Series(needed).groupby(days).transform("any").to_numpy()
    column = column.with_faults({INCOMPLETE: half & ~has_needed}).preferring(half.astype(np.int64))
    halves = pd.Series(np.where(half & column.usable, column.values, np.nan)).groupby(days)
    extreme = halves.transform("max" if is_maximum else "min").to_numpy()
    return column.with_faults({SUPERSEDED: half & (column.values != extreme)})


DAILY = Layout(
    "MIDAS",
    needs="obendtime obhourcount srcid",
    columns={"TMAX C": "maxairtemp", "TMIN C": "minairtemp"},
    station="srcid",  # The site. Its `id` differs between the kinds of message that it sends.
    prepare=_described,
    adjust=_daily,
)
HOURLY = replace(
    DAILY,
    needs="obtime srcid",
    columns={"TOBS C": "airtemperature", "DEWP C": "dewpoint", "ASLP hPa": "mslpressure"},
    adjust=_checked,
)
LAYOUTS = (DAILY, HOURLY)
