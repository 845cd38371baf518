"""From a run's field to the series of its regions and places."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from stationwise.averaging.climate import Climate
from stationwise.averaging.covariance import Covariance
from stationwise.averaging.fit import Surface
from stationwise.averaging.parts import Parts
from stationwise.averaging.selection.scope import Scope
from stationwise.averaging.solver.mesh import Mesh
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.targets import Chosen, Targets
from stationwise.averaging.uncertainty.ensemble import PackedErrors
from stationwise.geo.geography import chord_km
from stationwise.geo.region import Region, joined
from stationwise.model.arrays import Singles

NEARBY_KM = 50.0
"""The stations within this distance count as a place's own."""


class Splitter:
    """Reads the regions and places from a solver while it lives, and tabulates them afterwards."""

    def __init__(self, scope: Scope, chosen: Chosen, mesh: Mesh, covariance: Covariance) -> None:
        self._scope, self._regions, self._places = scope, chosen.regions, chosen.places
        self.targets = Targets.of(mesh, covariance, chosen.regions, chosen.places)
        self._scale = mesh.scale.astype(np.float32)
        self._complete = scope.panel.reporting.all(axis=0)
        self._unadjusted = np.full(
            (len(self.targets.unresolved), self._complete.sum()), np.nan, "f4"
        )

    def keep_unadjusted(self, solver: MeshSolver) -> None:
        """Take the solver's present field for the one without breaks."""
        anomaly = self._anomaly(_by_target(self.targets.weights, solver.field[:, 1:]))
        self._unadjusted = anomaly.mean(axis=2)[:, self._complete]

    def unexplained(self, surface: Surface) -> Singles:
        """(targets, years, 12): the mean variance of the field's error at each target's nodes."""
        variance = (1 - surface.coverage) * self._scale[..., None] ** 2
        return _by_target(self.targets.shares, variance)

    def parts(
        self, surface: Surface, climate: Climate, errors: PackedErrors | None
    ) -> tuple[Parts | None, Parts | None]:
        """The regions and the places."""
        panel, targets, regions = self._scope.panel, self.targets, self._regions
        solved, (cells, to_targets) = panel.reporting.T > 0, joined(regions + self._places)
        mean, inside = _by_target(targets.weights, surface.field), self._inside()
        # Eq. 4 within a region, where the field's constant for each month must go first.
        anomaly = surface.field - surface.field @ self._baseline[..., None]
        spread = _by_target(targets.shares, anomaly**2) - _by_target(targets.shares, anomaly) ** 2
        total = (targets.shares @ self._scale.T**2)[:, None]
        unknown = self.unexplained(surface) + targets.unresolved[:, None].astype(np.float32)
        present = (csr_array((x, panel.row_year, panel.rows)) for x in panel.present)
        counts = [(inside.astype(np.int32) @ x).toarray() for x in present]
        everything = Parts(
            table=_table(regions + self._places, inside),
            anomaly=self._anomaly(mean)[:, solved],
            coverage=np.maximum(1 - unknown / total, 0)[:, solved],
            stations=np.stack(counts, axis=2)[:, solved],
            weather_variance=np.maximum(spread, 0)[:, solved],
            normal=to_targets @ climate.at(cells),
            unadjusted=self._unadjusted,
            inside=inside[:, np.argsort(panel.stations.index)],
            outlines=np.array([x.binary for x in regions + self._places], object),
            errors=errors,
        )
        return (
            everything.take(np.s_[: len(regions)], "region") if regions else None,
            everything.take(np.s_[len(regions) :], "place") if self._places else None,
        )

    @property
    def _baseline(self) -> Singles:
        return self._scope.baseline_weights.astype(np.float32)

    def _anomaly(self, mean: Singles) -> Singles:
        return np.asarray(mean - np.sum(mean * self._baseline.T, axis=1, keepdims=True))

    def _inside(self) -> csr_array:
        """(targets, the panel's stations)."""
        panel = self._scope.panel
        positions = panel.stations[["latitude", "longitude"]].to_numpy(float).T
        near = [chord_km(panel.points, place.points) < NEARBY_KM for place in self._places]
        return csr_array(np.array([region.holds(*positions) for region in self._regions] + near))


def _by_target(weights: csr_array, field: Singles) -> Singles:
    """(targets, years, 12), from a field by calendar month, node and year."""
    return np.stack([weights @ month for month in field], axis=2)


def _table(regions: list[Region], inside: csr_array) -> pd.DataFrame:
    x, y, z = np.transpose([region.weight @ region.points for region in regions])
    countries = [region.country for region in regions]
    return pd.DataFrame(
        {
            "region": [region.name for region in regions],
            **({"country": countries} if any(countries) else {}),
            "latitude": np.degrees(np.arctan2(z, np.hypot(x, y))).round(6),
            "longitude": np.degrees(np.arctan2(y, x)).round(6),
            "elevation": [region.weight @ region.elevation for region in regions],
            "area_km2": np.round([region.area_km2 for region in regions], 2),
            "stations": inside.sum(axis=1),
        }
    )
