"""The temperature field on a latitude-longitude grid."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stationwise.averaging.cf import ATTRIBUTES, EPOCH, monthly_dataset
from stationwise.averaging.climate import Climate
from stationwise.averaging.fit import Surface
from stationwise.averaging.panel import Panel
from stationwise.geo.geography import cell_area_km2, cell_of
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats, Integers, Singles
from stationwise.model.months import UNIX_EPOCH, month_number

if TYPE_CHECKING:
    import xarray as xr

MOST_CELLS = 180 * 90
"""The globe at 2 degrees, which is about the spacing of the mesh that the field comes from."""
ANOMALY_STEP = np.float32(1 / 256)
"""Degrees. Well below any anomaly's error, and 16 bits still reach 128 degrees."""
COVERAGE_STEP = np.float32(1 / 128)
"""Under 1%, and a power of two, so that unpacking is exact."""
MISSING = np.iinfo(np.int16).min
_ON_CELLS = ("anomaly", "coverage", "climatology", "land_fraction")


@dataclass(frozen=True, eq=False, repr=False)
class Field:
    """Means over the region's part of each grid cell. Cells outside the region are not stored."""

    step: float
    latitude: Floats
    longitude: Floats
    """Cell centres. They pass 180 if the region crosses the date line."""
    cells: Integers
    """The flat index, by latitude and then longitude, of each stored cell."""
    first_month: int
    anomaly: NDArray[np.int16]
    """By month and stored cell, in units of `ANOMALY_STEP`."""
    coverage: NDArray[np.int16]
    """Likewise, in units of `COVERAGE_STEP`."""
    climatology: Singles
    """By calendar month and stored cell."""
    land_fraction: Singles

    def centres(self) -> tuple[Floats, Floats]:
        """The latitude and longitude of each stored cell."""
        row, column = np.divmod(self.cells, len(self.longitude))
        return self.latitude[row], self.longitude[column]

    def mean_anomaly(self, months: Integers) -> Floats:
        """Degrees in each stored cell, over some months that were solved."""
        return np.asarray(self.anomaly[months - self.first_month].mean(axis=0) * ANOMALY_STEP)

    def within(self, outline: NDArray[np.object_]) -> Self | None:
        """The cells that hold any land of an outline, on a grid around them. None if none do."""
        from stationwise.geo.outlines import finer_cells

        land = next(cells for cells in finer_cells(outline) if cells.step <= self.step)
        row = np.floor((land.latitude - self.latitude[0]) / self.step + 0.5).astype(int)
        column = (
            ((land.longitude - self.longitude[0]) / self.step + 0.5) % (360 / self.step)
        ).astype(int)
        flat = np.where(column < len(self.longitude), row * len(self.longitude) + column, -1)
        _, kept, own = np.intersect1d(self.cells, flat, return_indices=True)
        if not len(kept):
            return None
        row, column = row[own], column[own]
        fraction = land.area[own] / cell_area_km2(self.latitude[row], self.step)
        return replace(
            self,
            latitude=self.latitude[row.min() : row.max() + 1],
            longitude=self.longitude[column.min() : column.max() + 1],
            cells=(row - row.min()) * (np.ptp(column) + 1) + column - column.min(),
            anomaly=self.anomaly[:, kept],
            coverage=self.coverage[:, kept],
            climatology=self.climatology[:, kept],
            land_fraction=np.minimum(fraction, 1).astype(np.float32),
        )

    def encoded(self) -> "xr.Dataset":
        """The field as a NetCDF file holds it by the CF conventions: packed, with time in days."""
        maps, edges = ("latitude", "longitude"), np.array([-0.5, 0.5]) * self.step
        dataset = monthly_dataset(self.first_month, len(self.anomaly))
        dataset["month"] = np.arange(1, 13, dtype="i4")
        for name in maps:
            dataset[name] = getattr(self, name)
            dataset[f"{name}_bnds"] = (name, "bnds"), getattr(self, name)[:, None] + edges
            dataset[name].attrs.update(standard_name=name, bounds=f"{name}_bnds")
        for name, axis in (("anomaly", "time"), ("coverage", "time"), ("climatology", "month")):
            values = getattr(self, name)
            missing = values.dtype.type(MISSING if values.dtype.kind == "i" else np.nan)
            # With this, CDO's fldmean gives the series. Whole cells would overweight islands.
            attributes = {"cell_measures": "area: land_area", "_FillValue": missing}
            dataset[name] = (axis, *maps), self._on_grid(values, missing), attributes
        fraction = self._on_grid(self.land_fraction, 0)
        dataset["land_fraction"] = maps, fraction
        dataset["land_area"] = (
            maps,
            1e6 * fraction * cell_area_km2(self.latitude, self.step)[:, None],
        )
        for key, variable in dataset.variables.items():
            variable.attrs.update(ATTRIBUTES.get(str(key), {}))
        dataset["anomaly"].attrs["scale_factor"] = ANOMALY_STEP
        dataset["coverage"].attrs["scale_factor"] = COVERAGE_STEP
        return dataset

    @classmethod
    def from_encoded(cls, dataset: "xr.Dataset") -> Self:
        """The inverse of `encoded`."""
        cells = np.flatnonzero(dataset["land_fraction"])
        start = EPOCH + np.timedelta64(int(dataset["time_bnds"][0, 0]), "D")
        grids = {name: dataset[name].to_numpy() for name in _ON_CELLS}
        return cls(
            step=float(np.ptp(dataset["latitude_bnds"][0].to_numpy())),
            latitude=dataset["latitude"].to_numpy(),
            longitude=dataset["longitude"].to_numpy(),
            cells=cells,
            first_month=UNIX_EPOCH + int(start.astype("datetime64[M]").astype(int)),
            **{name: x.reshape(*x.shape[:-2], -1).take(cells, -1) for name, x in grids.items()},
        )

    def _on_grid(self, values: NDArray[Any], outside: Any) -> NDArray[Any]:
        shape = len(self.latitude), len(self.longitude)
        source = np.full(shape[0] * shape[1], -1)
        source[self.cells] = np.arange(len(self.cells))
        padded = np.concatenate([values, np.full_like(values[..., :1], outside)], axis=-1)
        return np.asarray(padded.take(source, axis=-1).reshape(*values.shape[:-1], *shape))


def build_field(
    region: Region, panel: Panel, surface: Surface, climate: Climate, baseline: Floats
) -> Field:
    """Average the anomalies from the `baseline` weights, and the coverage, onto the grid."""
    step, latitude, longitude, cell = grid_around(region)
    cells, stored = np.unique(cell, return_inverse=True)
    area = np.bincount(stored, region.area)
    to_cells = csr_array((region.area / area[stored], (stored, np.arange(len(stored)))))
    from_nodes = (to_cells @ surface.to_points).astype(np.float32)
    solved = (panel.reporting > 0).T.ravel()
    first, last = np.flatnonzero(solved)[[0, -1]]

    def on_cells(array: Singles) -> Singles:
        by_month = array.transpose(1, 2, 0).reshape(array.shape[1], -1)
        return np.where(solved, from_nodes @ by_month, np.float32(np.nan))[:, first : last + 1]

    anomaly = surface.field - surface.field @ baseline[..., None].astype(np.float32)
    fraction = area / cell_area_km2(latitude[cells // len(longitude)], step)
    return Field(
        step,
        latitude,
        longitude,
        cells,
        month_number(panel.first_year) + int(first),
        _packed(on_cells(anomaly), ANOMALY_STEP),
        _packed(np.clip(on_cells(surface.coverage), 0, 1), COVERAGE_STEP),
        (to_cells @ climate.at_points).T.astype(np.float32),
        np.minimum(fraction, 1).astype(np.float32),
    )


def _packed(values: Singles, step: np.float32) -> NDArray[np.int16]:
    whole = np.clip(np.rint(values / step), MISSING + 1, -MISSING - 1)
    whole[np.isnan(whole)] = MISSING
    return np.asarray(whole.astype(np.int16).T.copy())


def grid_around(region: Region) -> tuple[float, Floats, Floats, Integers]:
    """The finest grid around the region that is not too large, and the cell of each point."""
    step = region.step
    while True:
        step *= 2
        row, column = cell_of(region.latitude, region.longitude, step)
        # The grid starts east of the widest empty band of longitude, or else at the date line.
        used, full_turn = np.unique(column), round(360 / step)
        west = used[np.argmax(np.diff(used, prepend=used[-1] - full_turn))]
        column, south = (column - west) % full_turn, row.min()
        rows, columns = row.max() - south + 1, column.max() + 1
        if rows * columns <= MOST_CELLS:
            latitude = (south + np.arange(rows) + 0.5) * step - 90
            longitude = (west + np.arange(columns) + 0.5) * step - 180
            return step, latitude, longitude, (row - south) * columns + column
