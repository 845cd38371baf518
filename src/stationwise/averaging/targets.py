"""Which regions and places a run gives besides its own region, and how they read its mesh."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from stationwise.averaging.correlation import HEIGHT, POINT, stretched
from stationwise.averaging.covariance import Covariance
from stationwise.averaging.kriging import Kriging, krige, nearest_sites
from stationwise.averaging.selection.scope import Scope
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver.mesh import HALF_PRIORITY_KM, NODES_PER_POINT, Mesh
from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.geo.region import Region, joined
from stationwise.model.arrays import Floats, Integers
from stationwise.model.errors import StationwiseError

SITE_NEIGHBOURS = 8
"""A place's own local weather is as large as the noise of this many stations around it."""
LEAST_UNRESOLVED = 0.1
"""The mean over a node's whole surroundings keeps at least this share of a point's error."""


@dataclass(frozen=True, eq=False)
class Targets:
    """The regions of a split and then the places, as linear functions of the mesh's field."""

    weights: csr_array
    """(targets, nodes): each target's area mean is `weights @ field`."""
    shares: csr_array
    """(targets, nodes): the share of a target that is nearest to each node."""
    unresolved: Floats
    """(targets, 12): the variance of a target's weather that the nodes leave unexplained."""
    neighbours: csr_array
    """(targets, stations): ones at the stations around each place. A region has none."""
    station_noise: Floats
    """(stations, 12): the variance of a typical station's own noise."""

    @classmethod
    def of(
        cls, mesh: Mesh, covariance: Covariance, regions: list[Region], places: list[Region]
    ) -> Self:
        """Interpolate to the low and the high land of every cell, as for the run's own region."""
        cells, to_targets = joined(regions + places)
        land = np.column_stack([np.tile(cells.points, (2, 1)), cells.levels.ravel() / 1000])
        owner, share = np.tile(to_targets.tocoo().row, 2), np.tile(to_targets.data / 2, 2)
        coordinates = stretched(land[:, POINT], land[:, HEIGHT], covariance.stretch)
        sites, weights, variance = _from_nodes(mesh, covariance, land, coordinates)
        entries = (share[:, None] * weights).ravel(), (owner.repeat(sites.shape[1]), sites.ravel())

        shape = to_targets.shape[0], len(mesh)
        pairs, patch = np.unique(owner * len(mesh) + sites[:, 0], return_inverse=True)
        at, area = np.divmod(pairs, len(mesh)), np.bincount(patch, share)
        left = _left_in_patches(patch, share / area[patch], variance, coordinates, covariance)
        return cls(
            csr_array(entries, shape).astype(np.float32),
            csr_array((area, at), shape).astype(np.float32),
            csr_array((area**2 * left, at), shape) @ mesh.scale.T**2,
            _neighbours(covariance.stations[:, POINT], places, len(regions)),
            covariance.noise,
        )


class Chosen(NamedTuple):
    """The regions of the split, the places, and what a reader must know about that choice."""

    regions: list[Region]
    places: list[Region]
    notes: list[str]


def choose_parts(scope: Scope, settings: Settings) -> Chosen:
    """Keep the regions that the run can give, and refuse a place that it cannot."""
    regions, notes = _regions(scope, settings) if settings.split else ([], [])
    if settings.places is None:
        return Chosen(regions, [], notes)
    from stationwise.geo.split import place_regions

    heights = scope.panel.stations["elevation"].to_numpy(float)
    places = place_regions(settings.places, scope.panel.points, heights)
    distance = scope.region.distance_km(joined(places)[0].points)
    if distance.max() > HALF_PRIORITY_KM:
        far = places[distance.argmax()]
        raise StationwiseError(
            f"{far.name}, at latitude {far.latitude[0]:g} and longitude {far.longitude[0]:g}, is "
            f"{distance.max():,.0f} km from {scope.region.name}. Check its position, or give a "
            "`--region` that holds it."
        )
    if guessed := [places[i] for i in np.flatnonzero(settings.places["elevation"].isna())]:
        examples = _some([f"{place.name} {place.elevation[0]:,.0f} m" for place in guessed])
        notes.append(
            f"Places without an elevation take that of the nearest station or valley: {examples}. "
            "Each 100 m of error moves a temperature by about 0.6 C."
        )
    return Chosen(regions, places, notes)


def _regions(scope: Scope, settings: Settings) -> tuple[list[Region], list[str]]:
    split, whole, stations = settings.split, scope.region, scope.panel.stations
    assert split is not None
    latitude, longitude = stations[["latitude", "longitude"]].to_numpy(float).T
    regions, lacking = split.regions(whole, latitude, longitude, HALF_PRIORITY_KM)
    if not regions:
        advice = (
            "States are known for countries of 350,000 km2 or more. For others, give GeoJSON."
            if split.name == "states"
            else "Give a larger `--region`."
        )
        raise StationwiseError(
            f"`--split {split.name}` has no region that lies in {whole.name}. {advice}"
        )
    note = f"These regions have too little land in {whole.name}, and are left out"
    return regions, [f"{note}: {_some(lacking)}."] if lacking else []


def _some(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _from_nodes(mesh: Mesh, covariance: Covariance, land: Floats, coordinates: Floats) -> Kriging:
    """Krige from the nearest nodes. Each point takes the very nearest one's kind of weather."""
    near = nearest_sites(mesh.coordinates, coordinates, NODES_PER_POINT)
    nodes = mesh.places.mean(axis=0)
    land = np.column_stack([land, nodes[near[:, 0], HEIGHT + 1 :]])
    return krige(nodes, land, near, covariance.correlation.between, ordinary=True)


def _left_in_patches(
    patch: Integers, share: Floats, variance: Floats, coordinates: Floats, covariance: Covariance
) -> Floats:
    """The unexplained share of the variance of each patch's mean.

    A patch is the part of a target that is nearest to one node, and different patches' errors are
    nearly independent. By Krige's relation, the mean of a patch varies as much as its points do,
    less their variation within it.
    """
    spread = sum(
        np.bincount(patch, share * (x - np.bincount(patch, share * x)[patch]) ** 2)
        for x in coordinates.T
    )
    within = 1 - covariance.correlation(EARTH_RADIUS_KM * np.sqrt(2 * spread))
    of_points = np.bincount(patch, share * variance)
    return np.asarray(np.maximum(of_points - within, LEAST_UNRESOLVED * of_points))


def _neighbours(stations: Floats, places: list[Region], regions: int) -> csr_array:
    count = min(SITE_NEIGHBOURS, len(stations))
    points = np.reshape([place.points for place in places], (-1, 3))
    at = (
        regions + np.arange(len(places)).repeat(count),
        nearest_sites(stations, points, count).ravel(),
    )
    return csr_array((np.ones(len(at[0])), at), (regions + len(places), len(stations)))
