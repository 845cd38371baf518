"""JMA's downloads of past weather: stations side by side, named in the line above the header."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from stationwise.io.piece import FAILED_CONTROL, INCOMPLETE
from stationwise.io.tables.column import Column
from stationwise.io.tables.layout import Layout
from stationwise.io.tables.table import Table


def _one_station_a_row(table: Table) -> Table:
    """Stack the stations' columns, if every station has the same ones."""
    line = table.title.strip("\n ").rpartition("\n")[2]
    above = [cell.strip('" ') for cell in re.split("[,;\t]", line)]
    measured = [name for name, key in zip(above, table.names, strict=False) if not key.isascii()]
    stations = [name for name in dict.fromkeys(measured) if name]
    if len(above) != len(table.names) or not stations:
        return table
    # The dates, and any column that a user has added, belong to all stations.
    owners = {at: name if name in stations else "" for at, name in enumerate(above)}
    parts = [[at for at in owners if owners[at] in ("", station)] for station in stations]
    if len({tuple(table.names[at] for at in part) for part in parts}) > 1:
        raise table.error(
            f"{', '.join(stations)} have different columns. Download each station by itself."
        )
    columns = [
        pa.concat_arrays([table.columns[at] for at in same]) for same in zip(*parts, strict=True)
    ]
    return replace(
        table,
        names=[*(table.names[at] for at in parts[0]), "station"],
        columns=[*columns, pa.array(np.repeat(stations, len(table)))],
        lines=None if table.lines is None else np.tile(table.lines, len(stations)),
    )


def _marked(column: Column) -> Column:
    """Without a column of quality codes, `]` after a value stands for code 4 and `#` for code 2."""
    incomplete, failed = column.matching("{}", r"\]$"), column.matching("{}", "#$")
    return column.with_faults({INCOMPLETE: incomplete, FAILED_CONTROL: failed})


JMA = Layout(
    "JMA",
    needs="",
    title="ダウンロードした時刻",  # The time of the download.
    # 日最高気温の平均 and 日最低気温の平均 are the monthly means of the daily extremes.
    columns={
        "TMAX C": "最高気温 日最高気温の平均",
        "TMIN C": "最低気温 日最低気温の平均",
        "TAVG C": "平均気温",
        "TOBS C": "気温",
        "PRCP mm": "降水量の合計 降水量",
        "PRES hPa": "現地気圧",
        "ASLP hPa": "海面気圧",
    },
    flag="{}品質情報",  # Quality.
    failed=["2"],
    incomplete=["4"],  # More observations are missing than JMA allows; 5 is within its limit.
    extremes=["最高気温", "最低気温"],
    prepare=_one_station_a_row,
    adjust=_marked,
)
LAYOUTS = (JMA, *(replace(JMA, title="", needs=date) for date in ("年月日", "年月")))
"""A table that has lost its title is known by its column of dates."""
