"""CRUTEM station files: `Key= value` lines, then a line of twelve months for each year."""

import re
from collections.abc import Iterator

import numpy as np

from stationwise.io.options import ReadOptions, parse_scale
from stationwise.io.periods import from_parts
from stationwise.io.piece import FAILED_CONTROL, Piece
from stationwise.io.sources import Source
from stationwise.io.tables.positions import make_sites
from stationwise.io.values import Measure, Rows, build_piece
from stationwise.model.arrays import Floats
from stationwise.model.log import ReadLog

_MEASURE = Measure("TAVG", parse_scale("C"), missing=[-99, -99.9, -999])
_UNKNOWN_CODES = (-99.9, -199.9, -999.9)
"""For a latitude, a longitude and a height."""
_FIELDS = 13
"""The year and its months. Later versions add a source code for each month."""


def read_crutem(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """One station's monthly means. Its longitude is positive to the west."""
    if not options.pick(["TAVG"], source, log):
        return
    above, found, below = source.content.decode().partition("Obs:")
    header = {key.strip(): value.strip() for key, value in re.findall("(?m)^(.*?)=(.*)", above)}
    if not found:
        raise source.error("A CRUTEM station file that is cut short before `Obs:`.")
    years = []
    for number, line in enumerate(below.split("\n"), above.count("\n") + 1):
        if cells := line.split()[:_FIELDS]:
            try:
                years.append(np.array(cells, float).reshape(_FIELDS))
            except ValueError:
                raise source.error(
                    f"Expected a year and 12 means: {line[:40]!r}.", number
                ) from None
    table = np.reshape(years, (-1, _FIELDS))
    time = from_parts(np.repeat(table[:, 0], 12), np.tile(np.arange(1, 13), len(table)), None)
    latitude, west, elevation = (_number(header.get(key, "")) for key in ("Lat", "Long", "Height"))
    stations = [header.get("Number") or source.stem]
    sites = make_sites(stations, [header.get("Name", "").rstrip("-")], latitude, -west, elevation)
    owner = np.zeros(len(time), np.int32)
    rows = Rows(time, stations, owner, source, sites)
    suspect = np.repeat(table[:, 0] < _number(header.get("First Good year", "")), 12)
    means = table[:, 1:].ravel()
    yield build_piece(rows, _MEASURE, means, options, log, faults={FAILED_CONTROL: suspect})


def _number(text: str) -> Floats:
    known = re.fullmatch(r"-?\d+\.?\d*", text) and float(text) not in _UNKNOWN_CODES
    return np.array([float(text) if known else np.nan])
