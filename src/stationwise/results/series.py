"""Series that were read, as users hold them."""

from stationwise.model import series
from stationwise.model.deferred import xr
from stationwise.results.datasets import series_dataset
from stationwise.store.tracks import Track


class SeriesList(series.SeriesList):
    """The series that were asked for. Their `log` says what was assumed and left out."""

    def to_xarray(self) -> "xr.Dataset":
        """The archived values as a CF Dataset, by time and, where there are several, by station."""
        tracks = (Track.of(one, {"archived": one.values}) for one in self if len(one))
        return series_dataset(tracks, series.sites_of(self))
