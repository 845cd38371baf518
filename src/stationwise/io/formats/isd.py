"""NOAA's Integrated Surface Database: hourly, as ISD-Lite, as GSOD, and as GHCN-hourly."""

import re
import string
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.options import ReadOptions
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, Piece
from stationwise.io.sources import Source
from stationwise.io.tables.column import Column
from stationwise.io.tables.delimited import split_text
from stationwise.io.tables.layout import Layout
from stationwise.io.tables.table import Table
from stationwise.model.log import ReadLog

GSOD = Layout(
    "GSOD",
    needs="station frshtt",
    columns={
        "TMAX F": "max",
        "TMIN F": "min",
        "TAVG F": "temp",
        "ADPT F": "dewp",
        "ASLP hPa": "slp",
        "PRCP in 99.99": "prcp",
        "SNWD in 999.9": "sndp",
        "AWND kt 999.9": "wdsp",
        "WSFG kt 999.9": "gust",
    },
    missing=[9999.9],
    flag="{}attributes",
    presumed_dry=["I"],  # No amount was reported, and no hourly report mentions rain.
)
_GSOD_FIXED_HEADER = (
    "stn wban date temp _ dewp _ slp _ stp _ visib _ wdsp _ mxspd gust max min prcp sndp frshtt"
)


def read_gsod_fixed(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """GSOD's older `.op` files and orders, in which flags follow their values without a space."""
    spaced = replace(source, content=source.content.replace(b",", b" "))
    table = split_text(spaced, " ", _GSOD_FIXED_HEADER.split())
    cells = dict(zip(table.names, table.columns, strict=True))
    cells["station"] = pc.binary_join_element_wise(cells.pop("stn"), cells.pop("wban"), "")
    cells["prcp_attributes"] = pc.utf8_ltrim(cells["prcp"], "0123456789.")
    cells |= {name: pc.utf8_rtrim(cells[name], "*ABCDEFGHI") for name in ("max", "min", "prcp")}
    return GSOD.read(replace(table, names=list(cells), columns=list(cells.values())), options, log)


def _station_without_year(table: Table) -> Table:
    station = re.sub(r"(?<=^\w{6}-\d{5})-\d{4}$", "", table.source.stem)
    return table.with_constant("station", station)


ISD_LITE_HEADER = "year month day hour air dew slp direction speed sky rain1h rain6h"
ISD_LITE = Layout(
    "ISD-Lite",
    needs=ISD_LITE_HEADER,
    columns={
        "TOBS 0.1C": "air",
        "DEWP 0.1C": "dew",
        "ASLP 0.1hPa": "slp",
        "PRCP 0.1mm": "rain1h",
        "AWDR deg": "direction",
        "AWND 0.1m/s": "speed",
    },
    missing=[-9999],
    trace_value=-1,
    prepare=_station_without_year,
)


def _split_quality_codes(table: Table) -> Table:
    """A cell such as `+0053,1` is 53 tenths and a quality code, not a decimal comma."""
    for at in table.find_all("tmp dew slp"):
        text = table.columns[at].cast(pa.string())
        table = table.with_cells(at, pc.replace_substring_regex(text, ",.$", ""))
        codes = pc.replace_substring_regex(text, "^[^,]*,?", "")
        table = table.with_column(f"{table.names[at]}_quality", codes)
    return table


def _best_report(column: Column, report_type: str = "reporttype") -> Column:
    """Of two reports at one time, a SYNOP has tenths where a METAR may have whole degrees."""
    synop = column.flagged(report_type, ["FM-12", "FM12"])
    routine_metar = column.flagged(report_type, ["FM-15", "FM15"])
    return column.preferring(np.select([synop, routine_metar], [0, 1], 2))


ISD = Layout(
    "ISD hourly",
    needs="station date source reporttype tmp",
    columns={"TOBS 0.1C": "tmp", "DEWP 0.1C": "dew", "ASLP 0.1hPa 99999": "slp"},
    missing=[9999],
    flag="{}quality",
    failed=["2", "3", "6", "7"],  # Suspect or erroneous, in the ISD format document's part 3.
    estimated=["I", "P", "R", "U"],  # Inserted or replaced, by a validator or by software.
    source="source",
    prepare=_split_quality_codes,
    adjust=_best_report,
)

# GHCN-hourly's documentation (table 3) gives each source's codes, beside letters for its own tests.
_SOURCES_WITH_ISD_CODES = ("313", "314", "315", "322", "335", "343", "344", "346")
_SOURCES_WITH_OTHER_CODES = ("220", "221", "222", "223", "347", "348")
_FAILED_TESTS = (*string.ascii_lowercase, *"DEFHKLNSTVW")
"""Earlier versions name some tests in capitals, of which C and U are ISD's codes too."""


def _ghcnh_codes(column: Column) -> Column:
    code, source = "{}qualitycode", "{}sourcecode"
    other = column.flagged(source, _SOURCES_WITH_OTHER_CODES)
    not_isd = np.isfinite(column.numbers(source)) & ~column.flagged(source, _SOURCES_WITH_ISD_CODES)
    failed = (other & column.flagged(code, ["5"])) | (not_isd & column.flagged(code, ["C", "U"]))
    failed |= column.flagged("{}qcflag", tuple(string.ascii_letters))
    if column.element != "PRCP":  # Its letters tell how an amount was measured.
        failed |= column.flagged(code, _FAILED_TESTS)
    calculated = other & column.flagged(code, ["4"])
    column = column.with_faults({FAILED_CONTROL: failed, ESTIMATED: calculated})
    return _best_report(column, "{}reporttype")


GHCNH = Layout(
    "GHCN-hourly",
    needs="temperaturequalitycode",
    columns={
        "TOBS C": "temperature",
        "DEWP C": "dewpointtemperature",
        "PRES hPa": "stationlevelpressure",
        "ASLP hPa": "sealevelpressure",
        "AWDR deg 999": "winddirection",
        "AWND m/s": "windspeed",
        "RHAV %": "relativehumidity",
        "PRCP mm": "precipitation",
        "SNWD mm": "snowdepth",
    },
    flag="{}qualitycode",
    failed=ISD.failed,
    estimated=ISD.estimated,
    trace_flag="{}measurementcode",
    trace=["T"],
    source="temperaturesourcecode",
    adjust=_ghcnh_codes,
)

LAYOUTS = (GSOD, ISD, ISD_LITE, GHCNH)
