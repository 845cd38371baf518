"""Series that were read, as users hold them."""

from stationwise.io.options import OTHERS_UNREAD
from stationwise.model import series
from stationwise.model.deferred import xr
from stationwise.model.errors import with_keywords
from stationwise.results.datasets import series_dataset
from stationwise.store.tracks import Track


class SeriesList(series.SeriesList):
    """The series that were asked for. Their `log` says what was assumed and left out."""

    def to_xarray(self) -> "xr.Dataset":
        """The archived values as a CF Dataset, by time and, where there are several, by station."""
        tracks = (Track.of(one, {"archived": one.values}) for one in self if len(one))
        dataset = series_dataset(tracks, series.sites_of(self))
        return dataset.assign_attrs(comment=self._unread) if self._unread else dataset

    @property
    def _unread(self) -> str:
        """What the default passed over, which a user of Python would not see in the log."""
        said = (one for one in self.log.assumptions if one.endswith(OTHERS_UNREAD))
        return with_keywords(next(said, ""))

    def __repr__(self) -> str:
        return super().__repr__().replace(">", f"; {self._unread}>" if self._unread else ">")
