"""The continents, countries and states that are known by name."""

import json
import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np

from stationwise.geo.geography import stored
from stationwise.geo.outlines import Polygons, land_polygons, land_within, stored_polygons
from stationwise.model.checks import near_matches
from stationwise.model.errors import StationwiseError

KINDS = ("continents", "countries", "states")
"""The ways in which the land can be split."""
STATE_CODE = re.compile(r"[A-Za-z]{2}-\w{1,3}")
"""ISO 3166-2, such as US-AK."""


@dataclass(frozen=True, eq=False)
class Territory:
    """A continent, a country or a state."""

    name: str
    kind: str
    """One of `KINDS`, or "other" for a region that belongs to no split."""
    keys: list[str]
    """Its names and codes, as `name_key` spells them."""
    polygons: list[int]
    """Its whole pieces of `land_polygons`."""
    shapes: list[int]
    """Its pieces of the states' shapes, which reach a little beyond coasts and frontiers."""
    country: str = ""
    """The country whose land those shapes divide."""

    @property
    def full_name(self) -> str:
        """With a state's country, as in "Punjab, India"."""
        return f"{self.name}, {self.country}" if self.kind == "states" else self.name

    def pieces(self) -> Polygons:
        """Polygons that cover its land, and a state's surroundings too. They cost nothing."""
        return np.append(land_polygons()[self.polygons], stored_polygons("state")[self.shapes])

    def outline(self) -> Polygons:
        """Its land."""
        whole = land_polygons()[self.polygons]
        if not self.shapes:
            return whole
        divided = find_territory(self.country).outline()
        return np.append(whole, land_within(stored_polygons("state")[self.shapes], divided))


@cache
def territories() -> list[Territory]:
    """All that the bundled table holds."""
    return [Territory(**entry) for entry in json.loads(stored("territories").tobytes())]


def name_key(name: str) -> str:
    """A name without case, accents, punctuation or a leading article."""
    if STATE_CODE.fullmatch(name.strip()):  # Without its hyphen, a code may spell a name.
        return name.strip().casefold()
    words = re.sub(r"^the\s+", "", name.strip().casefold().replace("&", "and"))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", words)))


def called(name: str) -> list[Territory]:
    """Every territory with this name or code. A comma and a country may follow a state's name."""
    state, _, country = name.rpartition(",")
    countries = [one.name for one in _by_key().get(name_key(country), [])]
    states = [one for one in _by_key().get(name_key(state), []) if one.country in countries]
    return states or _by_key().get(name_key(name), [])


def find_territory(name: str) -> Territory:
    """The one territory that a name means. A country comes before a state of the same name."""
    found = called(name)
    found = [one for one in found if one.kind != "states"] or found
    found = [one for one in found if name_key(one.name) == name_key(name)] or found
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"`--region {one.full_name!r}`" for one in found)
        raise StationwiseError(f"Several states are called {name!r}. Give {choices}.")
    keys = near_matches(name_key(name), _by_key(), 3, 0.7)
    keys += [key for key in _by_key() if len(name) > 3 and name_key(name) in key]
    near = sorted((_by_key()[key][0] for key in keys), key=lambda one: one.kind == "states")
    names = list(dict.fromkeys(one.full_name for one in near))[:4]
    raise StationwiseError(
        f"No country, state or continent is called {name!r}. "
        + (f"Did you mean {' or '.join(names)}? " if names else "")
        + "`--region` takes land, a name or ISO code, W,S,E,N, or a GeoJSON file."
    )


@cache
def _by_key() -> dict[str, list[Territory]]:
    by_key: dict[str, list[Territory]] = {}
    for territory in territories():
        for key in territory.keys:
            by_key.setdefault(key, []).append(territory)
    return by_key
