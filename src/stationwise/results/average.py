"""A finished average, as users hold it."""

from typing import TYPE_CHECKING

from stationwise.averaging.cf import series_dataset
from stationwise.results.drawn import DrawnAverage

if TYPE_CHECKING:
    import xarray as xr


class Average(DrawnAverage):
    """A region's temperature series, with its stations, breaks and field. Degrees are Celsius.

    Attributes
    ----------
    monthly, seasons, annual : pandas.DataFrame
        The anomaly, its uncertainty (half the 95% interval) and the absolute temperature. Years
        and seasons also have their rank and their chance of being the warmest.
    normals : pandas.DataFrame
        The mean temperature of each calendar month.
    stations, breaks, adjusted : pandas.DataFrame
        Each station's weight and baseline, its breaks, and its values with the breaks removed.
    field : xarray.Dataset
        The anomaly, climatology and coverage on a latitude-longitude grid.
    regions, places : mapping of str to Average
        The series of each region of a split and of each place. Each mapping also has the tables
        of them all together, as in ``regions.annual``.
    notes : tuple of str
        What a reader of the series must know.
    """

    def to_xarray(self) -> "xr.Dataset":
        """The monthly series as a Dataset that follows the CF conventions.

        Returns
        -------
        xarray.Dataset
            The columns of `monthly` by `time`, which is mid-month as in `field`, with the bounds
            `time_bnds`. A month without stations holds NaN, so the time axis has no gaps.
            After a split they are by `region` too, and the series of the whole region are named
            `whole_anomaly` and so on. `places.to_xarray()` gives the places.

        Examples
        --------
        >>> import pandas as pd
        >>> import stationwise as sw
        >>> rows = [(y, m, 9 + y % 2) for y in range(2001, 2005) for m in range(1, 13)]
        >>> table = pd.DataFrame(rows, columns=["year", "month", "tavg (C)"])
        >>> table = table.assign(station="A", latitude=49.6, longitude=6.1)
        >>> series = sw.average(table, region="Luxembourg").to_xarray()
        >>> series["anomaly"].resample(time="YS").mean().round(1).values
        array([ 0.5, -0.5,  0.5, -0.5])
        """
        own = series_dataset(self.monthly, self.cf_attributes())
        if not self.regions:
            return own
        return self.regions.to_xarray().assign({f"whole_{name}": own[name] for name in own})
