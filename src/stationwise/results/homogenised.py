"""Homogenised series, as users hold them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from stationwise.analysis.decoding import Decoding
from stationwise.homogenising import result
from stationwise.homogenising.summaries import records_of
from stationwise.model.checks import near_matches
from stationwise.model.errors import StationwiseError
from stationwise.store.exchange import homogenised_dataset

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Homogenised(result.Homogenised):
    """Station series at their latest level, in C. Each uncertainty is half a 95% interval.

    Attributes
    ----------
    values : pandas.DataFrame
        station, element, time, observed, homogenised, uncertainty, and a status of "observed",
        "outlier" or "filled".
    breaks : pandas.DataFrame
        station, year, month, size, cause, element, uncertainty, probability, earliest, latest and
        decision. Edit it, and pass it to `homogenise` or `average` as `breaks`.
    stations : pandas.DataFrame
        A row for each station and element, with its trends per decade before and after.
    normals : pandas.DataFrame
        station, element, month, normal and years, over `baseline`.
    notes : tuple of str
        What a reader of the result must know.
    days : Decoding or None
        Of daily data: the observed days with their adjustments, and the stations' rain without
        any. They are what `count_days`, `indices` and the other analyses take from this result.
    """

    days: Decoding | None = None

    def plot(self, station: str | None = None) -> "Figure":
        """Draw what the adjustments did to the network, or one station against its neighbours.

        Parameters
        ----------
        station : str, optional
            The id of the station to draw.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from stationwise.report.canvas import stacked
        from stationwise.report.figures.homogenised import network_plates, station_plates

        records, known = list(records_of(self.values, daily=self.daily)), self.places["station"]
        if station is None:
            return stacked(list(network_plates(self, records)))
        if not (known == str(station)).any():
            hint = "".join(f" Did you mean {one!r}?" for one in near_matches(str(station), known))
            raise StationwiseError(f"There is no station {station!r} here.{hint}")
        return stacked(list(station_plates(self, records, str(station))))

    def to_xarray(self) -> "xr.Dataset":
        """The series as a CF Dataset by station and time, which the other functions take.

        Returns
        -------
        xarray.Dataset
            ``tasmax``, ``tasmin`` or ``tas``, and beside each its ``_observed`` values, its
            ``_uncertainty`` and its ``_status``. A month is dated by its first day.
        """
        return homogenised_dataset(self)
