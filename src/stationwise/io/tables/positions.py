"""Latitudes, longitudes and elevations in a table's columns, or in the lines above them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stationwise.io.tables import angles, names
from stationwise.io.tables.table import Table
from stationwise.io.values import TOLERATED_SHARE
from stationwise.model.arrays import Floats, Integers
from stationwise.model.errors import InputError
from stationwise.model.series import Site

Texts = NDArray[np.object_]

COORDINATES = ("latitude", "longitude", "elevation")
_LOWEST_LAND, _HIGHEST_LAND = -450, 8850
"""In metres. Beyond these lie the codes for an unknown elevation, such as -999.9 and 9999."""
_FOOT = 0.3048
_FEET = re.compile(r"(?i:(?<![a-z])(ft|feet)\b)|F(t|eet)$")
_HEIGHT = r"-?\d+(?:,\d{3}\b)?(?:[.,]\d+)?(?: ?(?:FT|FEET)\b)?"
_NINES = re.compile(r"-?9+(\.(0|9+))?")
_LETTERS = {"latitude": ["N", "S"], "longitude": ["E", "W", "O"]}
_HEMISPHERE_NAME = re.compile(r"ns|sn|ew|we|eo|hem.*|.*(lat|lon).*|(north|east).*(south|west)")
_OTHER_LETTERS = re.compile(r"flag|qual|qc|source|src|status|wind")
"""Columns that hold such letters too."""
_POSITIVE = re.compile(r"\b([NSEW])(?: (?:IS )?POS|\+)|(?:POS\w* (?:TO (?:THE )?)?|\+)([NSEW])\b")
"""In a column's name, as in "west positive" or "+N/-S"."""
_IN_TITLE = {
    "latitude": "LAT(?:ITUDE?)?",
    "longitude": "LON(?:G|GITUDE?)?",
    "elevation": "ALT(?:ITUDE?)?|ELEV(?:ATION)?|HEIGHT",
}


class MisreadSites(dict[str, Site]):
    """Sites without the positions that their table gave. Only a run that needs those minds."""

    error: InputError


def positions(table: Table) -> tuple[Floats, Floats]:
    """Each row's latitude and longitude in degrees; NaN where a cell is empty or unreadable."""
    written = {role: _written(table, role) for role in COORDINATES[:2]}
    packed = angles.packed_parts(written["latitude"] or [])
    latitude, longitude = (_degrees(table, role, texts, packed) for role, texts in written.items())
    _refuse_other_than_degrees(table, latitude, longitude)
    return latitude, longitude


def elevations(table: Table) -> Floats:
    """Each row's elevation in metres; NaN where it is unknown."""
    if (at := table.with_role("elevation")) is None:
        found = _in_title(table, "elevation", _HEIGHT)
        return np.full(len(table), _metres(found[1], found[0]) if found else np.nan)
    _refuse_thousands_points(table, at)
    numbers = table.numbers(at, thousands=True)
    heights = numbers.values * (_FOOT if _FEET.search(table.names[at]) else 1)
    for row in np.flatnonzero(numbers.unreadable):
        if found := re.match(_HEIGHT, table.cell(at, row).upper()):
            heights[row] = _metres(found[0], f"{found[0]} {table.names[at]}")
    return heights


def possible(
    latitude: Floats, longitude: Floats, elevation: Floats
) -> tuple[Floats, Floats, Floats]:
    """The same, with longitudes from -180 to 180, and NaN for what cannot be real."""
    placed = (np.abs(latitude) <= 90) & (longitude >= -180) & (longitude <= 360)
    # Unknown positions are often stored as 0, 0, which is in the ocean.
    placed &= (latitude != 0) | (longitude != 0)
    on_land = (elevation >= _LOWEST_LAND) & (elevation <= _HIGHEST_LAND)
    return (
        np.where(placed, latitude, np.nan),
        np.where(placed, np.where(longitude > 180, longitude - 360, longitude), np.nan),
        np.where(on_land, elevation, np.nan),
    )


def make_sites(stations: Sequence[str], names: Sequence[str], *position: Floats) -> dict[str, Site]:
    """Each station's Site, from its name, latitude, longitude and elevation."""
    known = [np.where(np.isnan(values), None, values).tolist() for values in possible(*position)]  # type: ignore[call-overload]
    return dict(zip(stations, map(Site, names, *known), strict=True))


def sites_of(table: Table, stations: Sequence[str], owner: NDArray[np.integer]) -> dict[str, Site]:
    """What the first row of each station says of where it stands, or else a later row."""
    first = np.arange(min(len(table), 1))
    if len(stations) > 1:
        changes = np.flatnonzero(owner[1:] != owner[:-1]) + 1
        first = _first_of_each(np.append(first, changes), owner, len(stations))
    sites = _sites_in(table, stations, owner, first)
    columns = [at for role in COORDINATES[:2] if (at := table.with_role(role)) is not None]
    if columns and any(site.latitude is None for site in sites.values()):
        first_of_own = first[np.searchsorted(owner[first], owner)]
        cells = (table.distinct(at)[1] for at in columns)
        differs = np.any([index != index[first_of_own] for index in cells], axis=0)
        later = _first_of_each(np.flatnonzero(differs), owner, len(stations))
        for station, site in _sites_in(table, stations, owner, later).items():
            if sites[station].latitude is None and not isinstance(sites, MisreadSites):
                sites[station] = site
    return sites


def _first_of_each(rows: Integers, owner: NDArray[np.integer], stations: int) -> Integers:
    first = np.full(stations, len(owner))
    np.minimum.at(first, owner[rows], rows)
    return first[first < len(owner)]


def _sites_in(
    table: Table, stations: Sequence[str], owner: NDArray[np.integer], chosen: Integers
) -> dict[str, Site]:
    used = owner[chosen]
    if not table.title and table.with_role(*COORDINATES) is None:
        named = station_names(table, chosen)
        return {stations[at]: Site(name) for at, name in zip(used.tolist(), named, strict=True)}
    rows = table.take(chosen)
    if len(used) > 1:
        rows = replace(rows, title="")  # A title describes one station.
    labels = [stations[at] for at in used.tolist()], station_names(rows)
    heights = elevations(rows)
    try:
        return make_sites(*labels, *positions(rows), heights)
    except InputError as error:
        unknown = np.full(len(rows), np.nan)
        sites = MisreadSites(make_sites(*labels, unknown, unknown, heights))
        sites.error = error
        return sites


def station_names(table: Table, rows: Integers | slice = slice(None)) -> list[str]:
    """The name in each of these rows, or an empty one."""
    if (at := table.with_role("name")) is None:
        return [""] * len(np.empty(len(table), np.bool_)[rows])
    labels, index = table.labels(at)
    return [labels[number] for number in index[rows].tolist()]


def _refuse_thousands_points(table: Table, at: int) -> None:
    labels, index = table.labels(at)
    pointed = [n for n, label in enumerate(labels) if re.fullmatch(r"[1-8]\.\d{3}", label)]
    if pointed and not any(re.fullmatch(r"\d{2,}\.\d+", label) for label in labels):
        raise table.error(
            f"Is the elevation {labels[pointed[0]]} a few metres or some thousands? "
            "Write it without a thousands separator, or with fewer decimals.",
            np.argmax(index == pointed[0]),
        )


def _metres(height: str, context: str) -> float:
    number = re.sub(r",(?=\d{3}\b)|[ A-Z]", "", height).replace(",", ".")
    return float(number) * (_FOOT if _FEET.search(context) else 1)


def _written(table: Table, role: str) -> list[str] | None:
    """Each row's whole angle as text, or None for a column of plain numbers that stands alone."""
    if (at := table.with_role(role)) is None:
        found = _in_title(table, role, rf"(?:{angles.ANGLE})(?![^\W\d])")
        return [found[1] if found else ""] * len(table)
    parts = [at, *_minutes_and_seconds(table, at)]
    hemispheres = _hemispheres(table, role, parts)
    numbers = table.numbers(at)
    # An E after a number passes for the mark of an estimate.
    plain = not (numbers.unreadable | numbers.estimated).any()
    if plain and len(parts) == 1 and hemispheres is None:
        return None
    columns = [_lettered(table, n) for n in parts] + ([] if hemispheres is None else [hemispheres])
    texts = [" ".join(filter(None, cells)) for cells in zip(*columns, strict=True)]
    return _without_o(table, at, texts)


def _lettered(table: Table, at: int) -> Texts:
    labels, index = table.labels(at)
    return np.array([angles.with_letters(label).rstrip(".") for label in labels], object)[index]


def _minutes_and_seconds(table: Table, at: int) -> list[int]:
    """The columns that go on from whole degrees, as in `lat_deg, lat_min, lat_sec`."""
    found: list[int] = []
    for after, part in enumerate(("min(ute?o?s?)?|m", "se[ckg]\\w*|s"), at + 1):
        name = names.key(table.names[after]) if after < len(table.names) else ""
        if not re.fullmatch(rf"((lat|lon)\w*?)?({part})", name):
            break
        found.append(after)
    return [] if found and (table.numbers(at).values % 1 > 0).any() else found


def _hemispheres(table: Table, role: str, parts: list[int]) -> Texts | None:
    """Each row's N or S, or E or W, from a column that is near the angle or named for it."""
    named = [n for n, name in enumerate(table.names) if _HEMISPHERE_NAME.fullmatch(names.key(name))]
    for at in [parts[-1] + 1, parts[0] - 1, *named, parts[-1] + 2]:
        if not 0 <= at < len(table.names) or _OTHER_LETTERS.search(names.key(table.names[at])):
            continue
        if not any(re.match(r"[^\W\d]", label) for label in table.sample.labels(at)[0]):
            continue
        letters = _lettered(table, at)
        if at in named:  # One column may give both, as in SW.
            own = r"\1" if role == "latitude" else r"\2"
            letters = np.array([re.sub(r"^([NS])\W*([EW])$", own, x) for x in letters], object)
        # A cell that is no such letter spoils its own angle, and must not hide the column.
        fitting = np.isin(letters, _LETTERS[role]).sum()
        if fitting and (at in named or 2 * fitting > (letters != "").sum()):
            return letters
    return None


def _without_o(table: Table, at: int, texts: list[str]) -> list[str]:
    """O is west in Spanish, Portuguese and French, and east in German and Dutch."""
    letters = {end for text in texts if re.search(r"\d", text) for end in (text[0], text[-1])}
    if "O" not in letters:
        return texts
    meant = _meaning_of_o(table, at, letters)
    return [text.replace("O", meant) for text in texts]


def _meaning_of_o(table: Table, at: int, letters: Collection[str] = ()) -> str:
    """W or E, by the column's other `letters` and the language of its name."""
    name = names.key(table.names[at])
    west = "E" in letters or re.match("longitud(?!e)", name)
    east = "W" in letters or re.search("la?e?ng[et]", name)
    if bool(west) == bool(east):
        raise table.error(
            f"Is O in column {table.names[at]!r} west (oeste, ouest) or east (Ost)? Write W or E."
        )
    return "W" if west else "E"


def _degrees(table: Table, role: str, texts: list[str] | None, packed: int) -> Floats:
    at = table.with_role(role)
    parsed = np.array([angles.degrees(text, packed) for text in texts or []], float)
    if at is None:
        return parsed
    values = table.numbers(at).values if texts is None else parsed
    # Under `Longitude (W)`, numbers that are all negative have their sign already.
    return -values if (values > 0).any() and _counts_south_or_west(table, at) else values


def _counts_south_or_west(table: Table, at: int) -> bool:
    words = angles.with_letters(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", table.names[at]))
    if re.search(r"^[^/]*\bO\W*$", words) and names.role_name(table.names[at]) == "longitude":
        return _meaning_of_o(table, at) == "W"
    if positive := _POSITIVE.search(words):
        return (positive[1] or positive[2]) in "SW"
    explains_signs = re.search(r"\b[NE]\b|NEG|- ?[SW]\b|\b[SW] ?-", words)
    return not explains_signs and re.search(r"\b(DEG)?[SW]\W*$", words) is not None


def _refuse_other_than_degrees(table: Table, latitude: Floats, longitude: Floats) -> None:
    given = ~np.isnan(latitude + longitude)
    beyond = given & ((np.abs(latitude) > 90) | (np.abs(longitude) > 360))
    for row in np.flatnonzero(beyond):
        beyond[row] = not any(_NINES.fullmatch(f"{x[row]:.8g}") for x in (latitude, longitude))
    tolerated = max(TOLERATED_SHARE * given.sum(), 1)
    if not beyond.any() or (len(np.unique(latitude[beyond])) <= tolerated and any(given & ~beyond)):
        return
    row = beyond.argmax()
    found = f"{latitude[row]:.10g}, {longitude[row]:.10g} is no latitude and longitude"
    if (np.abs(latitude[beyond]) <= 360).all() and (np.abs(longitude[beyond]) <= 90).all():
        raise table.error(f"{found}. Are the coordinates swapped?", row)
    raise table.error(
        f"{found}: the positions are not degrees. Convert metres on a map's grid, such as UTM, to "
        "degrees. Give packed degrees, minutes and seconds their hemisphere, as in 403000N.",
        row,
    )


def _in_title(table: Table, role: str, value: str) -> re.Match[str] | None:
    label = rf"\b(?:{_IN_TITLE[role]})(?: *\([^)]*\))?[ \t:=;,\"]+"
    return re.search(f"{label}({value})", angles.with_letters(table.title)) if table.title else None
