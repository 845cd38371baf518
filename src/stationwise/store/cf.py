"""Our elements, units and stations in the words of the CF conventions."""

import re
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from stationwise.model.series import Site
from stationwise.model.units import Unit


class Meaning(NamedTuple):
    """An element in the vocabulary of CMIP and CF."""

    name: str
    standard_name: str = ""
    daily_method: str = ""


_MEANINGS = {
    "TMAX": Meaning("tasmax", "air_temperature", "maximum"),
    "TMIN": Meaning("tasmin", "air_temperature", "minimum"),
    "TAVG": Meaning("tas", "air_temperature", "mean"),
    "TOBS": Meaning("tobs", "air_temperature"),
    "DEWP": Meaning("tdps", "dew_point_temperature"),
    "PRCP": Meaning("pr", "lwe_thickness_of_precipitation_amount", "mean"),
    "SNWD": Meaning("snd", "surface_snow_thickness"),
    "PRES": Meaning("pres", "air_pressure"),
    "AWND": Meaning("sfcWind", "wind_speed", "mean"),
    "AWDR": Meaning("sfcWindfromdir", "wind_from_direction"),
    "RHAV": Meaning("hurs", "relative_humidity", "mean"),
}
_UDUNITS = {
    "C": "degC",
    "F": "degF",
    "Re": "1.25 K @ 218.52",
    "in": "inch",
    "days": "d",
    "mm/day": "mm d-1",
    "deg": "degree",
    "m/s": "m s-1",
    "km/h": "km h-1",
    "kt": "knot",
    "mph": "mile h-1",
}
POSITIONS = {
    "lat": ("latitude", {"standard_name": "latitude", "units": "degrees_north"}),
    "lon": ("longitude", {"standard_name": "longitude", "units": "degrees_east"}),
    "alt": ("elevation", {"standard_name": "surface_altitude", "units": "m"}),
}


def site_coordinates(stations: Iterable[str], sites: Mapping[str, Site]) -> dict[str, Any]:
    """The coordinate `station`, and those of its positions that any station has."""
    names = np.array(list(stations), object)
    coordinates = {"station": ("station", names, {"cf_role": "timeseries_id"})}
    for name, (source, attributes) in POSITIONS.items():
        values = np.array([getattr(sites[station], source) for station in names], float)
        if np.isfinite(values).any():
            coordinates[name] = "station", values, attributes
    return coordinates


def global_attributes(title: str) -> dict[str, str]:
    """What every Dataset of ours says of itself."""
    return {
        "Conventions": "CF-1.11",
        "title": title,
        "source": f"stationwise {version('stationwise')}",
    }


def element_attributes(element: str, unit: Unit, *, daily: bool) -> dict[str, str]:
    """The attributes by which other tools know what a variable holds."""
    meaning = meaning_of(element)
    attributes = {"element": element, "units": udunits(unit.name)}
    if meaning.standard_name:
        attributes["standard_name"] = meaning.standard_name
    if unit.dimension == "temperature":
        attributes["units_metadata"] = "temperature: on_scale"
    if daily and meaning.daily_method:
        attributes["cell_methods"] = f"time: {meaning.daily_method}"
        if element == "PRCP":
            attributes |= {"standard_name": "precipitation_flux", "units": "kg m-2 d-1"}
    return attributes


def udunits(unit: str) -> str:
    """One of our units as CF spells it."""
    return _UDUNITS.get(unit, unit)


def meaning_of(element: str) -> Meaning:
    """Any other element gets a name that no coordinate or other element can have."""
    if re.fullmatch(r"[A-Z][A-Z0-9]*", element):
        return _MEANINGS.get(element, Meaning(element))
    return Meaning("value_" + re.sub(r"[^A-Za-z0-9]", lambda odd: f"_{ord(odd[0]):x}_", element))
