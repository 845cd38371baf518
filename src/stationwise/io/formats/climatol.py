"""Climatol's pair of files: `VAR_1961-2020.dat` holds bare values, and the `.est` their stations.

The values run station by station through every month, or every day, of the years in the name.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from stationwise.io.options import ReadOptions
from stationwise.io.periods import DAYS
from stationwise.io.piece import MONTHS, SECONDS, Piece
from stationwise.io.sources import Source
from stationwise.io.tables import names
from stationwise.io.tables.containers import decoded
from stationwise.io.tables.positions import make_sites
from stationwise.io.values import Measure, Rows, build_piece, given_scale
from stationwise.model.arrays import Floats, Times
from stationwise.model.log import ReadLog
from stationwise.model.series import Site

MISSING = "NA"
_NAME = re.compile(r"(?P<variable>.+)_(?P<first>\d{4})-(?P<last>\d{4})\.(?P<kind>dat|est)")


def paired(sources: Iterable[Source]) -> Iterator[Source]:
    """The sources, with each `.est` file as the companion of its `.dat` file.

    An archive is read only once, so whichever of the two comes first waits for the other.
    """
    waiting: dict[str, Source] = {}
    for source in sources:
        if not (source.whole and _NAME.fullmatch(source.file_name)):
            yield source
        elif first := waiting.pop(source.name[:-4], None):
            values, listing = sorted((first, source), key=lambda one: one.name)
            yield replace(values, companion=listing, done=source.done)
        else:
            waiting[source.name[:-4]] = source
    for stem, source in waiting.items():
        if source.name.endswith(".dat") and (beside := Path(f"{stem}.est")).is_file():
            yield replace(source, companion=Source(str(beside), beside.read_bytes()))
        else:
            yield source


def is_climatol(source: Source) -> bool:
    """Nothing in the bare values tells the format, so the name and the file beside it must."""
    named = _NAME.fullmatch(source.file_name)
    return bool(named and (named["kind"] == "est" or source.companion))


def read_climatol(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Piece]:
    """The values of a `.dat` file, at the stations of its companion."""
    named = _NAME.fullmatch(source.file_name)
    assert named is not None
    if source.companion is None:
        raise source.error(
            "Climatol's list of stations is read with its .dat file. Give that file, with this "
            "one beside it."
        )
    element = _element(named["variable"], source, options)
    if not options.pick([element], source, log):
        return
    sites, numbers = _sites(decoded(source.companion, options.encoding)), _numbers(source)
    time = _calendar(int(named["first"]), int(named["last"]), len(numbers), len(sites), source)
    owner = np.repeat(np.arange(len(sites)), len(time))
    rows = Rows(np.tile(time, len(sites)), list(sites), owner, source, sites)
    measure = Measure(element, given_scale(options, element))
    yield build_piece(rows, measure, numbers, options, log, faults={})


def _element(variable: str, source: Source, options: ReadOptions) -> str:
    """The variable's name is the user's choice, and Climatol adds `-m` for monthly means."""
    words = ("PRCP" if word.lower() == "prec" else word for word in re.split(r"[-_.]", variable))
    element = next(filter(None, map(names.element_of, words)), None)
    if element in (None, names.ANY_TEMPERATURE) and len(options.elements) == 1:
        return options.elements[0]
    if element is None:
        raise source.error(f"What is {variable!r}? Add one element, such as `--element TMAX`.")
    return element


def _sites(source: Source) -> dict[str, Site]:
    """A line is X Y Z CODE NAME. An asterisk before a code marks a trusted series."""
    lines = map(str.strip, source.content.decode().replace("\t", " ").split("\n"))
    stations: dict[str, tuple[str, float, float, float]] = {}
    for number, cells in enumerate(csv.reader(lines, delimiter=" ", skipinitialspace=True), 1):
        if not cells:
            continue
        try:
            east, north, height = (np.nan if x == MISSING else float(x) for x in cells[:3])
            code = cells[3].removeprefix("*")
        except (ValueError, IndexError):
            problem = (
                f"Expected longitude, latitude, elevation, code and name: {' '.join(cells)!r}."
            )
            raise source.error(problem, number) from None
        if abs(east) > 360 or abs(north) > 90:
            raise source.error("X and Y must be longitude and latitude in degrees.", number)
        if code in stations:
            raise source.error(f"Station {code!r} is listed twice.", number)
        stations[code] = " ".join(cells[4:]), north, east, height
    if not stations:
        raise source.error("Lists no stations.")
    titles, *position = zip(*stations.values(), strict=True)
    return make_sites(list(stations), titles, *map(np.array, position))


def _numbers(source: Source) -> Floats:
    cells = pd.Series(source.content.decode().split(), dtype="str")
    numbers = pd.to_numeric(cells.mask(cells == MISSING), errors="coerce")
    if len(wrong := cells[numbers.isna() & (cells != MISSING)]):
        raise source.error(f"{wrong.iloc[0][:40]!r} is neither a number nor {MISSING}.")
    return np.asarray(numbers, np.float64)


def _calendar(first: int, last: int, values: int, stations: int, source: Source) -> Times:
    months, days = (np.arange(f"{first:04}", f"{last + 1:04}", dtype=x) for x in (MONTHS, DAYS))
    for time in (months, days.astype(SECONDS)):
        if values == stations * len(time):
            return time
    raise source.error(
        f"Holds {values:,} values, but the {stations:,} stations of its .est file need "
        f"{stations * len(months):,} monthly or {stations * len(days):,} daily ones for "
        f"{first}-{last}. Write {MISSING} for every value that is missing in those years."
    )
