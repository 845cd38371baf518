"""The series of many regions or places from one run, held as arrays."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stationwise.averaging.series import MonthlySeries
from stationwise.averaging.uncertainty.ensemble import NO_WIDTHS, PackedErrors, half_widths
from stationwise.model.arrays import Floats, Singles


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    """The regions of a split, or the places. Series have the rows of the whole run's `monthly`."""

    table: pd.DataFrame
    """region or place, the country of states, latitude, longitude, elevation, area_km2, and
    stations (the number inside)."""
    anomaly: Singles
    coverage: Singles
    stations: NDArray[np.int32]
    weather_variance: Singles
    """(parts, rows), like the three before it."""
    normal: Floats
    """(parts, 12)."""
    unadjusted: Singles
    """(parts, complete years)."""
    inside: csr_array
    """(parts, rows of the run's `stations`)."""
    outlines: NDArray[np.object_]
    """Each region's polygons as well-known binary, and None for a place."""
    errors: PackedErrors | None

    @property
    def kind(self) -> str:
        """Either "region" or "place"."""
        return str(self.table.columns[0])

    def series(self, number: int, whole: MonthlySeries) -> MonthlySeries:
        """One part's series."""
        errors = self.errors.unpack(number) if self.errors else None
        widths = half_widths(errors.statistical, errors.spatial) if errors else NO_WIDTHS
        anomaly, month = self.anomaly[number].astype(np.float64), whole.monthly["month"].to_numpy()
        own = {
            "year": whole.monthly["year"].to_numpy(),
            "month": month,
            "anomaly": anomaly,
            "temperature": anomaly + self.normal[number, month - 1],
            "coverage": self.coverage[number].astype(np.float64),
            "stations": self.stations[number].astype(np.int64),
            "weather_variance": self.weather_variance[number].astype(np.float64),
            **widths,
        }
        return MonthlySeries(
            baseline=whole.baseline,
            monthly=pd.DataFrame({name: own[name] for name in whole.monthly}),
            unadjusted=self.unadjusted[number].astype(np.float64),
            errors=errors,
        )

    def take(self, chosen: slice, kind: str) -> Self:
        """Some of the parts, as regions or as places."""
        arrays = {name: x[chosen] for name, x in vars(self).items() if name != "errors"}
        table = arrays.pop("table").reset_index(drop=True).rename(columns={self.kind: kind})
        errors = self.errors and self.errors.take(chosen)
        return replace(self, **arrays, table=table, errors=errors)
