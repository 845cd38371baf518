"""The smaller regions and the places whose series come from one run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import shapely

from stationwise.geo import outlines
from stationwise.geo.gazetteer import territories
from stationwise.geo.geography import valley_height
from stationwise.geo.region import ALL_LAND, FINEST_STEP, ISLET_KM2, Region, outlined
from stationwise.model.arrays import Floats
from stationwise.model.errors import StationwiseError

ENOUGH_CELLS = 40
"""Few cells serve a part of a run, since the run's mesh has only some nodes in it."""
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

    def regions(self, whole: Region, latitude: Floats, longitude: Floats) -> list[Region]:
        """The user's regions that hold land, or else the territories that belong to `whole`.

        A territory belongs if it lies mostly in `whole`. Where that is just the land around the
        stations at these positions, a territory also belongs if it holds one of them.
        """
        if self.features is not None:
            return [outlined(*x, ENOUGH_CELLS) for x in self.features.items() if len(x[1])]
        found = list(self._territories(whole, latitude, longitude))
        # A state goes by its own name, unless another here has it too.
        short = pd.Index([name for name, _ in found])
        return sorted(
            (
                region if shared else replace(region, name=name)
                for (name, region), shared in zip(found, short.duplicated(False), strict=True)
            ),
            key=lambda region: region.name,
        )

    def _territories(
        self, whole: Region, latitude: Floats, longitude: Floats
    ) -> Iterator[tuple[str, Region]]:
        cells = shapely.STRtree(shapely.points(whole.longitude, whole.latitude))
        for territory in territories():
            if territory.kind != self.name:
                continue
            around = outlines.surroundings(territory.pieces(), whole.step)
            if whole.name != ALL_LAND and not cells.query(around).size:
                continue
            region = outlined(territory.full_name, territory.outline(), ENOUGH_CELLS)
            if whole.share_of(region) > 0.5 or (
                whole.outline is None and region.holds(latitude, longitude).any()
            ):
                country = territory.country if self.name == "states" else ""
                yield territory.name, replace(region, country=country)


def place_regions(places: pd.DataFrame, points: Floats, heights: Floats) -> list[Region]:
    """Each place as a tiny region. `places` has name, latitude, longitude and elevation.

    One without an elevation takes that of a station nearby, or else that of the valleys there.
    The stations are given as unit vectors, with `heights` in metres.
    """
    latitude, longitude, listed = places[["latitude", "longitude", "elevation"]].to_numpy().T
    area, valleys = np.full(len(places), PLACE_KM2), valley_height(latitude, longitude)
    together = Region(FINEST_STEP, latitude, longitude, area, "", np.tile(valleys, (2, 1)))
    guessed = together.with_spot_heights(points, heights).levels
    levels = np.where(np.isnan(listed), guessed, listed)
    return [
        Region(FINEST_STEP, latitude[[i]], longitude[[i]], area[[i]], name, levels[:, [i]])
        for i, name in enumerate(places["name"])
    ]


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
