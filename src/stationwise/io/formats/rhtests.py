"""RHtests' input: year, month, day and value without a header. A monthly mean has the day 0."""

import re
from dataclasses import replace
from urllib.parse import unquote

from stationwise.io.tables.table import Table

COLUMNS = 4
_NAME = re.compile(r"(?i)(?P<station>.+)_(?P<element>tmax|tmin|tavg|prcp)[DM]LY")
"""As RHtests names the files that it makes of RClimDex's, which are in C and mm."""


def rhtests_table(table: Table, *, monthly: bool) -> Table:
    """The table with names for its columns, and with the station that its file's name tells."""
    named = _NAME.fullmatch(table.source.stem)
    value = "value" if monthly else table.names[COLUMNS - 1]
    if named:
        value = f"{named['element']} ({'mm' if named['element'].lower() == 'prcp' else 'C'})"
    header = ["year", "month", "" if monthly else "day", value, *table.names[COLUMNS:]]
    table = replace(table, names=header)
    return table.with_constant("station", unquote(named["station"])) if named else table
