"""The temperature field on a latitude-longitude grid."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stationwise.averaging.climate import Climate
from stationwise.geo.geography import cell_area_km2, cell_of
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats, Integers, Singles

if TYPE_CHECKING:
    import xarray as xr

MOST_CELLS = 180 * 90
"""The globe at 2 degrees, which is about the spacing of the mesh that the field comes from."""
ANOMALY_STEP = np.float32(1 / 256)
COVERAGE_STEP = np.float32(1 / 128)
MISSING = np.iinfo(np.int16).min
TIME_UNITS = "days since 1850-01-01"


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

    def to_dataset(self) -> "xr.Dataset":
        """The field for xarray, with physical values and dates."""
        import xarray as xr

        return xr.decode_cf(xr.Dataset(self.cf_variables()).set_coords("month")).load()

    def cf_variables(self) -> dict[str, tuple[tuple[str, ...], NDArray[Any], dict[str, Any]]]:
        """Dimensions, stored values and attributes of each variable, by the CF conventions."""
        months = self.first_month - 12 * 1850 + np.arange(len(self.anomaly) + 1)
        starts = (np.datetime64("1850-01") + months).astype("datetime64[D]")
        days = (starts - np.datetime64("1850-01-01")).astype(np.float64)
        time_bounds = np.column_stack([days[:-1], days[1:]])
        edges, maps = np.array([-0.5, 0.5]) * self.step, ("latitude", "longitude")

        fraction = self._on_grid(self.land_fraction, 0)
        land_area = 1e6 * fraction * cell_area_km2(self.latitude, self.step)[:, None]
        # With this, CDO's fldmean gives the series. Whole cells would give islands too much weight.
        measure = {"cell_measures": "area: land_area"}

        def axis(name: str, letter: str, units: str) -> dict[str, Any]:
            return {"standard_name": name, "axis": letter, "units": units, "bounds": f"{name}_bnds"}

        def variable(dimensions: tuple[str, ...], values: NDArray[Any], **attributes: Any) -> Any:
            missing = values.dtype.type(MISSING if values.dtype.kind == "i" else np.nan)
            grid = self._on_grid(values, missing)
            return (*dimensions, *maps), grid, {**attributes, **measure, "_FillValue": missing}

        calendar = {**axis("time", "T", TIME_UNITS), "calendar": "proleptic_gregorian"}
        return {
            "time": (("time",), time_bounds.mean(axis=1), calendar),
            "latitude": (("latitude",), self.latitude, axis("latitude", "Y", "degrees_north")),
            "longitude": (("longitude",), self.longitude, axis("longitude", "X", "degrees_east")),
            "month": (("month",), np.arange(1, 13, dtype="i4"), {"long_name": "calendar month"}),
            "time_bnds": (("time", "bnds"), time_bounds, {}),
            "latitude_bnds": (("latitude", "bnds"), self.latitude[:, None] + edges, {}),
            "longitude_bnds": (("longitude", "bnds"), self.longitude[:, None] + edges, {}),
            "anomaly": variable(
                ("time",),
                self.anomaly,
                standard_name="air_temperature_anomaly",
                long_name="temperature less the climatology",
                units="K",
                cell_methods="time: mean",
                scale_factor=ANOMALY_STEP,
            ),
            "coverage": variable(
                ("time",),
                self.coverage,
                long_name="share of the weather's variance that the stations explain",
                units="1",
                scale_factor=COVERAGE_STEP,
            ),
            "climatology": variable(
                ("month",),
                self.climatology,
                standard_name="air_temperature",
                long_name="mean temperature of the baseline period",
                units="degC",
            ),
            "land_fraction": (
                maps,
                fraction,
                {"long_name": "share of the cell that is land in the region", "units": "1"},
            ),
            "land_area": (maps, land_area, {"long_name": "area of that land", "units": "m2"}),
        }

    def _on_grid(self, values: NDArray[Any], outside: Any) -> NDArray[Any]:
        shape = len(self.latitude), len(self.longitude)
        source = np.full(shape[0] * shape[1], -1)
        source[self.cells] = np.arange(len(self.cells))
        padded = np.concatenate([values, np.full_like(values[..., :1], outside)], axis=-1)
        return np.asarray(padded.take(source, axis=-1).reshape(*values.shape[:-1], *shape))


def build_field(
    region: Region,
    climate: Climate,
    first_month: int,
    to_points: csr_array | NDArray[Any],
    anomaly: Singles,
    coverage: Singles,
) -> Field:
    """Average onto the grid values by node and month, which `to_points` takes to the region."""
    step, latitude, longitude, cell = grid_around(region)
    cells, stored = np.unique(cell, return_inverse=True)
    area = np.bincount(stored, region.area)
    to_cells = csr_array((region.area / area[stored], (stored, np.arange(len(stored)))))
    from_nodes = (to_cells @ to_points).astype(np.float32)
    fraction = area / cell_area_km2(latitude[cells // len(longitude)], step)
    return Field(
        step,
        latitude,
        longitude,
        cells,
        first_month,
        _packed(from_nodes @ anomaly, ANOMALY_STEP),
        _packed(np.clip(from_nodes @ coverage, 0, 1), COVERAGE_STEP),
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
