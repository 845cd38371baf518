"""The smaller regions and the places whose series come from one run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from stationwise.geo import outlines
from stationwise.geo.gazetteer import Territory, name_key, territories
from stationwise.geo.geography import EARTH_RADIUS_KM, unit_vectors, valley_height
from stationwise.geo.region import (
    ALL_LAND,
    FINEST_STEP,
    ISLET_KM2,
    SPOT_HEIGHT_KM,
    Region,
    outlined,
)
from stationwise.model.arrays import Floats
from stationwise.model.errors import StationwiseError

ENOUGH_CELLS = 40
"""Few cells serve a part of a run, since the run's mesh has only some nodes in it."""
NOTABLE_SHARE = 0.15
"""A territory that is left out is named if this much of it is inside, as Russia is in Europe."""
SLIVER_SHARE = 0.05
"""Two regions that share less than this of the smaller one only have their border drawn twice."""
PLACE_KM2 = 1e-4
"""A place is a region of one cell, as large as a station's enclosure."""


@dataclass(frozen=True, eq=False)
class Split:
    """A way to divide a run's region."""

    name: str
    """One of `gazetteer.KINDS`, or the name of the user's GeoJSON."""
    features: dict[str, outlines.Polygons] | None = None
    """The land of each of the user's regions."""

    @classmethod
    def of_features(cls, geojson: Mapping[str, Any], field: str | None, name: str) -> Self:
        """A region for each value of a field. Features that share a value make one region."""
        features = _features(geojson)
        field = _naming_field([one.get("properties") or {} for one in features], field)
        shapes: dict[str, list[Mapping[str, Any]]] = {}
        for number, feature in enumerate(features, 1):
            value = (feature.get("properties") or {}).get(field)
            if value is None or not str(value).strip():
                raise StationwiseError(
                    f"Feature {number} has no {field}. Fill it in, or give another `--split-by`."
                )
            shapes.setdefault(str(value).strip(), []).append(feature)
        return cls(name, {key: _land_of(key, own) for key, own in shapes.items()})

    def regions(
        self, whole: Region, latitude: Floats, longitude: Floats, reach_km: float
    ) -> tuple[list[Region], list[str]]:
        """The regions of `whole`, and the names of those left out that a user may miss.

        The user's regions are cut to its outline. Territories stay whole, if they lie mostly in it.
        Where `whole` is just the land around the stations at these positions, it also gives each
        territory that holds one of them, and the user's regions that are mostly within reach.
        """
        if self.features is not None:
            cut = (_part_of(whole, *x, reach_km) for x in self.features.items() if len(x[1]))
            kept = {region.name: region for region in cut if region}
            return list(kept.values()), [name for name in self.features if name not in kept]
        found, partly = [], []
        for territory in self._touching(whole):
            region = outlined(territory.full_name, territory.outline(), ENOUGH_CELLS)
            share = whole.share_of(region)
            if share > 0.5 or (whole.outline is None and region.holds(latitude, longitude).any()):
                found.append((territory, region))
            elif whole.outline is not None and share > NOTABLE_SHARE:
                partly.append(region.name)
        # A state goes by its own name, unless another here has it too.
        uses = Counter(territory.name for territory, _ in found)
        regions = [
            replace(
                region,
                name=territory.name if uses[territory.name] == 1 else region.name,
                country=territory.country if self.name == "states" else "",
            )
            for territory, region in found
        ]
        return sorted(regions, key=lambda region: name_key(region.name)), partly

    def _touching(self, whole: Region) -> list[Territory]:
        """The territories that may overlap a region, so that the others need not be cut."""
        cells = shapely.STRtree(shapely.points(whole.longitude, whole.latitude))
        return [
            one
            for one in territories()
            if one.kind == self.name
            and (
                whole.name == ALL_LAND
                or cells.query(outlines.surroundings(one.pieces(), whole.step)).size
            )
        ]


def place_regions(places: pd.DataFrame, points: Floats, heights: Floats) -> list[Region]:
    """Each place as a tiny region. `places` has name, latitude, longitude and elevation.

    One without an elevation takes that of a station nearby, or else that of the valleys there.
    The stations are given as unit vectors, with `heights` in metres.
    """
    latitude, longitude, listed = places[["latitude", "longitude", "elevation"]].to_numpy().T
    known = np.isfinite(heights)
    nearest = KDTree(points[known]).query(
        unit_vectors(latitude, longitude), distance_upper_bound=SPOT_HEIGHT_KM / EARTH_RADIUS_KM
    )[1]
    # The tree answers with one past its last point where none is near.
    guessed = np.append(heights[known], np.nan)[nearest]
    guessed = np.where(np.isnan(guessed), valley_height(latitude, longitude), guessed)
    levels = np.tile(np.where(np.isnan(listed), guessed, listed), (2, 1))
    area = np.full(len(places), PLACE_KM2)
    return [
        Region(FINEST_STEP, latitude[[i]], longitude[[i]], area[[i]], name, levels[:, [i]])
        for i, name in enumerate(places["name"])
    ]


def _part_of(whole: Region, name: str, land: outlines.Polygons, reach_km: float) -> Region | None:
    if whole.outline is None:
        region = outlined(name, land, ENOUGH_CELLS)
        return region if whole.share_of(region, reach_km) > 0.5 else None
    within = outlines.land_within(land, whole.outline)
    smaller = min(shapely.area(land).sum(), shapely.area(whole.outline).sum())
    if shapely.area(within).sum() <= SLIVER_SHARE * smaller:
        return None
    return outlined(name, within, ENOUGH_CELLS)


def _features(geojson: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    features = geojson.get("features", [geojson]) if isinstance(geojson, Mapping) else None
    if isinstance(features, list | tuple) and features:
        kinds = {one.get("type") if isinstance(one, Mapping) else None for one in features}
        if kinds == {"Feature"}:
            return list(features)
    raise StationwiseError(
        "`--split` needs a GeoJSON FeatureCollection, whose features have names."
    )


def _naming_field(properties: list[Mapping[str, Any]], field: str | None) -> str:
    """The field that was asked for in any case of letters, by default name."""
    fields = list(dict.fromkeys(key for one in properties for key in one))
    found = [one for one in fields if one.casefold() == (field or "name").casefold()]
    if found:
        return field if field in found else found[0]
    if not fields:
        raise StationwiseError("The features have no properties. Give each a property called name.")
    texts = [one for one in fields if isinstance(properties[0].get(one), str)] or fields
    example = max(texts, key=lambda one: len({str(x.get(one)) for x in properties}))
    raise StationwiseError(
        f"The features have no field {field or 'name'!r}. Say which field names the regions, as "
        f"in `--split-by {example!r}`. They have {', '.join(fields[:40])}."
    )


def _land_of(name: str, features: list[Mapping[str, Any]]) -> outlines.Polygons:
    """As for `--region`, a small outline that meets no land is an island that the table lacks."""
    try:
        polygons = outlines.geojson_polygons({"type": "FeatureCollection", "features": features})
    except StationwiseError as error:
        raise StationwiseError(f"{name}: {error.message}") from error
    if len(land := outlines.land_within(polygons)):
        return land
    islets = outlines.on_the_map(polygons)
    return islets if len(islets) and outlined(name, islets, 1).area_km2 < ISLET_KM2 else land
