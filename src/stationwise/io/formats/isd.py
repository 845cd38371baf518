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


# The parts of a cell of the CSV files, such as `+0053,1`, which is 53 tenths and a quality code.
_PARTS = {
    "tmp": "tmp tmp_quality",
    "dew": "dew dew_quality",
    "slp": "slp slp_quality",
    "wnd": "wind_direction wind_direction_quality wind_type wind_speed wind_speed_quality",
}


def _split_cells(table: Table) -> Table:
    for key, parts in _PARTS.items():
        for at in table.find_all(key):
            rest = table.columns[at].cast(pa.string())
            for name in parts.split():
                cells = pc.replace_substring_regex(rest, ",.*", "")
                table = (
                    table.with_cells(at, cells) if name == key else table.with_column(name, cells)
                )
                rest = pc.replace_substring_regex(rest, "^[^,]*,?", "", max_replacements=1)
    return table


def _with_calms(column: Column, wind_type: str) -> Column:
    """A calm has a speed of zero, even where none is written, and no direction. North is 360."""
    values = column.values
    if column.element == "AWND":
        values = np.where(np.isnan(values) & column.matching(wind_type, "^C"), 0, values)
    elif column.element == "AWDR":
        values = np.where(column.matching(wind_type, "^C|^V") & (values == 0), np.nan, values)
    return replace(column, values=values)


def _best_report(column: Column, report_type: str = "reporttype") -> Column:
    """Of two reports at one time, a SYNOP has tenths where a METAR may have whole degrees."""
    synop = column.flagged(report_type, ["FM-12", "FM12"])
    routine_metar = column.flagged(report_type, ["FM-15", "FM15"])
    return column.preferring(np.select([synop, routine_metar], [0, 1], 2))


ISD = Layout(
    "ISD hourly",
    needs="station date source reporttype tmp",
    columns={
        "TOBS 0.1C": "tmp",
        "DEWP 0.1C": "dew",
        "ASLP 0.1hPa 99999": "slp",
        "AWDR deg 999": "winddirection",
        "AWND 0.1m/s": "windspeed",
    },
    missing=[9999],
    flag="{}quality",
    failed=["2", "3", "6", "7"],  # Suspect or erroneous, in the ISD format document's part 3.
    estimated=["I", "P", "R", "U"],  # Inserted or replaced, by a validator or by software.
    source="source reporttype",
    prepare=_split_cells,
    adjust=lambda column: _best_report(_with_calms(column, "windtype")),
)

# The first and last position of each field, as in parts 2 and 3 of the ISD format document.
_RAW_FIELDS = {
    "station": (5, 15),
    "date": (16, 27),
    "source": (28, 28),
    "latitude": (29, 34),
    "longitude": (35, 41),
    "report_type": (42, 46),
    "elevation": (47, 51),
    "wind_direction": (61, 63),
    "wind_direction_quality": (64, 64),
    "wind_type": (65, 65),
    "wind_speed": (66, 69),
    "wind_speed_quality": (70, 70),
    "tmp": (88, 92),
    "tmp_quality": (93, 93),
    "dew": (94, 98),
    "dew_quality": (99, 99),
    "slp": (100, 104),
    "slp_quality": (105, 105),
}
RAW_START = r"\d{4}\w{6}\d{17}.[+-]\d{5}[+-]\d{6}"
_RAW_LENGTH = 105


def read_raw(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """ISD's own fixed-width files. Only the fields that every report has are read."""
    lines = pa.array(source.content.splitlines(), pa.string())
    filled = np.flatnonzero(pc.match_substring_regex(lines, r"\S"))
    lines = lines.take(filled)
    whole = np.asarray(pc.match_substring_regex(lines, f"^{RAW_START}"))
    whole &= np.asarray(pc.utf8_length(lines)) >= _RAW_LENGTH
    if not whole.all():
        raise source.error(
            f"This is no whole ISD report, which has at least {_RAW_LENGTH} characters in fixed "
            "places. The file may have been cut short or edited.",
            filled[whole.argmin()] + 1,
        )
    cells = {
        name: pc.utf8_slice_codeunits(lines, first - 1, last)
        for name, (first, last) in _RAW_FIELDS.items()
    }
    cells["date"] = pc.replace_substring_regex(
        cells["date"], "(....)(..)(..)(..)(..)", r"\1-\2-\3T\4:\5:00"
    )
    for name, decimals in (("latitude", 3), ("longitude", 3), ("elevation", 0)):
        known = pc.replace_substring_regex(cells[name], r"^\+9{4,}$", "")
        cells[name] = (
            pc.replace_substring_regex(known, rf"(\d{{{decimals}}})$", r".\1")
            if decimals
            else known
        )
    return ISD.read(Table(source, list(cells), list(cells.values()), filled + 1), options, log)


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
    return _best_report(_with_calms(column, "{}measurementcode"), "{}reporttype")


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
        "WSFG m/s 999": "windgust",
        "RHAV %": "relativehumidity",
        "PRCP mm": "precipitation",
        "SNWD mm": "snowdepth",
    },
    flag="{}qualitycode",
    failed=ISD.failed,
    estimated=ISD.estimated,
    trace_flag="{}measurementcode",
    trace=["T"],
    source="{}sourcecode {}reporttype",
    adjust=_ghcnh_codes,
)

LAYOUTS = (GSOD, ISD, ISD_LITE, GHCNH)
