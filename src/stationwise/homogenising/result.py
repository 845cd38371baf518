"""A homogenised network, monthly or daily."""

from dataclasses import dataclass

import pandas as pd

from stationwise.model.log import ReadLog

ELEMENTS = ("TMAX", "TMIN", "TAVG")
STATUSES = ("observed", "outlier", "filled")
OBSERVED, OUTLIER, FILLED = range(len(STATUSES))


@dataclass(frozen=True, eq=False, repr=False)
class Homogenised:
    """Station series at their latest level, in C. Each uncertainty is half a 95% interval."""

    values: pd.DataFrame
    """station, element, time, observed, homogenised, uncertainty, status."""
    breaks: pd.DataFrame
    """station, year, month, size, cause, element, uncertainty, probability, earliest, latest,
    decision."""
    stations: pd.DataFrame
    """station, name, latitude, longitude, elevation, element, n, breaks, trend_observed,
    trend_homogenised, trend_uncertainty (per decade), outliers, filled."""
    normals: pd.DataFrame
    """station, element, month, normal, years."""
    baseline: tuple[int, int]
    """The first and last year of the normals."""
    daily: bool
    notes: tuple[str, ...]
    log: ReadLog

    @property
    def elements(self) -> list[str]:
        """Those that were homogenised."""
        return [element for element in ELEMENTS if (self.stations["element"] == element).any()]

    @property
    def places(self) -> pd.DataFrame:
        """A row for each station: station, latitude, longitude, elevation, name."""
        columns = ["station", "latitude", "longitude", "elevation", "name"]
        return self.stations[columns].drop_duplicates("station", ignore_index=True)

    def rejected(self, element: str) -> pd.DataFrame:
        """The rejected dates, which also hold in an element that is derived from these series."""
        columns = ["station", "year", "month", "decision", "element"]
        rows = self.breaks.loc[self.breaks["decision"] == "reject", columns]
        return rows if element in self.elements else rows.assign(element="").drop_duplicates()

    def __repr__(self) -> str:
        return (
            f"<Homogenised {'daily' if self.daily else 'monthly'} {', '.join(self.elements)}: "
            f"{len(self.places):,} stations, {self.stations['breaks'].sum():,} breaks>"
        )
