"""SMHI's open data, which describe the station and the columns in small tables above the data."""

import re
from dataclasses import replace

from stationwise.io.tables import names
from stationwise.io.tables.layout import Layout, with_title_facts
from stationwise.io.tables.table import Table

_STATION = r"Stationsnamn;.*\n(?P<name>[^;]*);(?P<station>\w+)"
_LATEST_POSITION = (
    r"(?ms)\A.*^[-\d :]+;[-\d :]+;(?P<elevation>[-\d.]+);(?P<latitude>[\d.]+);(?P<longitude>[\d.]+)"
)
_STATISTIC = re.compile(r"(?m)^Lufttemperatur;(min|max|medel|)")


def _described(table: Table) -> Table:
    """Minima, maxima and means are all headed Lufttemperatur, and described in the same order."""
    statistics = iter(_STATISTIC.findall(table.title))
    renamed = [
        f"{name} {next(statistics, '')}".strip() if names.key(name) == "lufttemperatur" else name
        for name in table.names
    ]
    return with_title_facts(replace(table, names=renamed), _STATION, _LATEST_POSITION)


SMHI = Layout(
    "SMHI",
    needs="kvalitet",
    title="Stationsnamn;",
    columns={
        "TOBS C": "lufttemperatur",
        "TMIN C": "lufttemperaturmin",
        "TMAX C": "lufttemperaturmax",
        "TAVG C": "lufttemperaturmedel",
        "DEWP C": "daggpunktstemperatur",
        "PRCP mm": "nederbordsmangd",
        "SNWD m": "snodjup",
        "ASLP hPa": "lufttryckreducerathavsytansniva",
        "RHAV %": "relativluftfuktighet",
        "AWND m/s": "vindhastighet",
    },
    prepare=_described,
)
