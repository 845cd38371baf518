"""A region or a split, from any of the ways in which users name one."""

import json
import re
from collections.abc import Callable, Mapping
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stationwise.geo.region import Region, all_land, box, country, from_geojson
from stationwise.model.errors import InputError, StationwiseError

if TYPE_CHECKING:
    from stationwise.geo.split import Split

Read = TypeVar("Read")

_ALL_LAND = ("land", "all land", "global", "globe", "world")
_FILE_NAME = re.compile(r"[/\\]|\.(geojson|json|shp|gpkg|kml|zip)$", re.IGNORECASE)


def region_file(region: Any) -> Path | None:
    """The file that `region` names, if it names one."""
    named = isinstance(region, str) and (_FILE_NAME.search(region) or isfile(region))  # noqa: PTH113 - Path.is_file raises on an over-long name
    if named or isinstance(region, PathLike):
        return Path(region).expanduser()
    return None


def make_region(region: Any) -> Region:
    """`land`, a name, W,S,E,N as text or numbers, or GeoJSON as a file, mapping or shape."""
    if isinstance(region, Region):
        return region
    if path := region_file(region):
        return _read_geojson(path, "--region", lambda geojson: from_geojson(geojson, path.name))
    if isinstance(shape := getattr(region, "__geo_interface__", region), Mapping):
        return from_geojson(shape)
    if not isinstance(region, str):
        return _box(region, region)
    if region.strip().casefold() in _ALL_LAND:
        return all_land()
    if re.search(r"\d", region) and not re.match(r"\s*[A-Za-z]{2}-", region):
        return _box(
            re.split(r"[,;\s]+", region.strip("()[] ").replace("\N{MINUS SIGN}", "-")), region
        )
    return country(region)


def make_split(split: Any, field: str | None) -> "Split | None":
    """One of the known kinds of territory, or GeoJSON features as a file, mapping or shape."""
    if split is None and field is None:
        return None
    from stationwise.geo.gazetteer import KINDS
    from stationwise.geo.split import Split

    kind = split.strip().casefold() if isinstance(split, str) else ""
    if kind not in KINDS and (path := region_file(split)):
        return _read_geojson(path, "--split", lambda one: Split.of_features(one, field, path.name))
    if isinstance(shape := getattr(split, "__geo_interface__", split), Mapping):
        return Split.of_features(shape, field, "the given features")
    if split is not None and kind not in KINDS:
        raise StationwiseError(f"`--split {split!r}` is not {', '.join(KINDS)} or a GeoJSON file.")
    if field is not None:
        raise StationwiseError(
            "`--split-by` names a field of the GeoJSON file that `--split` gives. Leave it out, or "
            "give such a file."
        )
    return Split(kind)


def _box(edges: Any, given: object) -> Region:
    try:
        west, south, east, north = map(float, edges)
    except (TypeError, ValueError):
        raise StationwiseError(
            f"`--region {given!r}` is not a box of four numbers, W,S,E,N, such as -10,35,30,60. "
            "It may also be land, a country, a state, a continent or a .geojson file."
        ) from None
    return box(west, south, east, north)


def _read_geojson(path: Path, flag: str, interpret: Callable[[Any], Read]) -> Read:
    try:
        return interpret(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot be opened as `{flag}`: {error.strerror}.", str(path)) from error
    except StationwiseError as error:
        raise InputError(error.message, str(path)) from error
    except (ValueError, RecursionError) as error:
        problem = f"`{flag}` takes GeoJSON, but this is not JSON ({error})."
        raise InputError(problem, str(path)) from error
