"""The formats that are known by their first bytes, and the layouts known by their columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

from stationwise.io.formats import climatol, ghcn_lines, ghcn_tables, isd, jma, midas, services
from stationwise.io.formats.crutem import read_crutem
from stationwise.io.formats.igra import read_igra
from stationwise.io.formats.netcdf import read_netcdf
from stationwise.io.formats.sef import read_sef
from stationwise.io.formats.smhi import SMHI
from stationwise.io.options import ReadOptions
from stationwise.io.piece import Piece
from stationwise.io.sources import Source
from stationwise.model.log import ReadLog

STATION_LIST = "station list"
_ACCESS_OR_ORDER = "GHCN-Daily access file or order"
_NETCDF = rb"CDF[\x01\x02\x05]|\x89HDF\r\n"
_HEAD_BYTES = 1 << 12
"""Enough for the longest signature, which spans the header of an order in text."""


@dataclass(frozen=True)
class Format:
    """A kind of file that is known by its first bytes."""

    name: str
    signature: bytes
    """A regular expression."""
    read: Callable[[Source, ReadOptions, ReadLog], Iterable[Piece]]
    raw: bool = False
    """Its reader takes the file's own bytes, not text from `decoded`."""
    divisible: bool = False
    """Every line stands by itself, so a huge file can be read in blocks."""
    takes: tuple[str, ...] = ("encoding",)
    """The options for tables that have a meaning for it."""
    claims: Callable[[Source], bool] = field(default=lambda source: True)
    """A further test, for a format that its bytes cannot tell."""

    def matches(self, content: bytes) -> bool:
        """Whether `content` starts as this format does."""
        return self._start.match(content, 0, _HEAD_BYTES) is not None

    @cached_property
    def _start(self) -> re.Pattern[bytes]:
        return re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*" + self.signature)


def _lines(name: str, signature: bytes, read: Callable[..., Iterable[Piece]]) -> Format:
    return Format(name, signature, read, raw=True, divisible=True, takes=())


NOAA_STATIONS = Format(STATION_LIST, rb"\S.{10} [ \d-]{3}\.\d{4} [ \d-]{4}\.\d{4}", lambda *_: ())
FORMATS = (
    _lines("GHCN-Daily .dly", rb"[\w-]{11}\d{6}[A-Z]\w{3}[ \d-]{4}\d", ghcn_lines.read_dly),
    _lines(
        "GHCN-Daily by year or station",
        rb"(?:ID,DATE,ELEMENT,DATA_VALUE,M_FLAG,Q_FLAG,.*\n)?[\w-]{11},\d{8},\w{4},-?\d+,.?,.?,",
        ghcn_lines.read_rows,
    ),
    _lines("GHCN-Monthly", rb"\w[\w -]{10}\d{4}[A-Z]{4}[ \d-]{4}\d", ghcn_lines.read_monthly),
    _lines("USHCN", rb"US\w{9}[ \d]\d{4}(?:[ \d-]{5}\d.{3}){2}", ghcn_lines.read_ushcn),
    Format(
        "CF NetCDF", _NETCDF, read_netcdf, raw=True, takes=("column", "columns", "unit", "step")
    ),
    Format("SEF", rb'"?SEF"?[\t,; ]+"?\d', read_sef, takes=("encoding", "unit", "step")),
    Format("IGRA", rb"#\w{11} \d{4} \d\d \d\d \d\d \d{4} ", read_igra),
    Format(
        "CRUTEM station file", rb"Number= *\w+\s+Name=", read_crutem, takes=("encoding", "step")
    ),
    Format(
        "GSOD", rb"STN---[ ,]+WBAN[ ,]+YEARMODA", isd.read_gsod_fixed, takes=("encoding", "step")
    ),
    Format("raw ISD", isd.RAW_START.encode(), isd.read_raw, takes=("encoding", "step")),
    Format(_ACCESS_OR_ORDER, rb"STATION  +[A-Z].*\n-{11,} -", ghcn_tables.read_text_order),
    Format(
        "Climatol",
        rb"",
        climatol.read_climatol,
        takes=("encoding", "unit", "step"),
        claims=climatol.is_climatol,
    ),
    NOAA_STATIONS,
)
LAYOUTS = (*services.LAYOUTS, *isd.LAYOUTS, *jma.LAYOUTS, *midas.LAYOUTS, SMHI)
GHCN_TABLES = (
    ("GHCN-Daily table of values", ghcn_tables.is_long, ghcn_tables.read_long),
    ("GSOM", ghcn_tables.is_monthly, ghcn_tables.read_monthly),
    (_ACCESS_OR_ORDER, ghcn_tables.is_wide, ghcn_tables.read_wide),
)
_TAKES = {
    kind.name: kind.takes for kind in FORMATS if kind.name not in (_ACCESS_OR_ORDER, STATION_LIST)
}
_FIXED_UNITS = {name for name in _TAKES if "unit" not in _TAKES[name]}
_FIXED_UNITS.update(layout.name for layout in LAYOUTS)
_FOR_ALL_FORMATS = ("elements", "keep_flagged", "averaging", "everything", "checking")
_FOR_TABLES = {
    one.name: one.default for one in fields(ReadOptions) if one.name not in _FOR_ALL_FORMATS
}


def given_options(options: ReadOptions) -> list[str]:
    """The options for tables that the user gave, and that can be meant only for the data."""
    given = [name for name, default in _FOR_TABLES.items() if getattr(options, name) != default]
    # An average's other options may be meant for its lists of stations and of breaks.
    of_data = ("column", "columns", "unit")
    return [name for name in given if not options.averaging or name in of_data]


def inapplicable(name: str, pieces: Sequence[Piece], options: ReadOptions) -> list[str]:
    """The options that could not act on a file of this format. Its own unit may be repeated."""
    given = given_options(options)
    idle = [
        option for option in given if option != "unit" and option not in _TAKES.get(name, given)
    ]
    if options.unit and name in _FIXED_UNITS and pieces:
        stated = {scale.unit.dimension: scale.unit for scale in options.scales}
        units = [one.grid.unit for one in pieces if one.grid.unit.dimension in stated]
        repeated = units and set(units) >= {stated[unit.dimension] for unit in units}
        idle += [] if repeated else ["unit"]
    return idle
