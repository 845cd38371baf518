"""A decoding, as users hold it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from stationwise.analysis import decoding
from stationwise.analysis.restore import Drawing
from stationwise.analysis.tilt import true_values
from stationwise.model.deferred import xr
from stationwise.model.series import sites_of
from stationwise.precision import result
from stationwise.results.datasets import series_dataset
from stationwise.store.tracks import Track

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DecodedSeries(result.DecodedSeries):
    """One series, with the protocol behind each value."""

    def plot(self) -> "Figure":
        """Draw the values on their levels, the eras and the last digits."""
        from stationwise.report.plots import plot_series

        return plot_series([self])


class Decoding(decoding.Decoding):
    """The result of `decode` and of `decode_archive`.

    Attributes
    ----------
    segments, series, stations, values : pandas.DataFrame
        A row for each era, series, station and value.
    summaries : dict of pandas.DataFrame
        overview, protocols, protocols_by_year, digits and review.
    decoded : sequence of DecodedSeries
        Each series by itself.
    log : ReadLog
        What was assumed, left out and skipped.
    folder : pathlib.Path or None
        Where the result was saved, if it was.
    """

    decoded: Sequence[DecodedSeries]

    def plot(
        self, station: str | Iterable[str] | None = None, *, element: str | None = None
    ) -> "Figure":
        """Draw a few series in detail, some dozens as timelines, and more as an archive.

        Parameters
        ----------
        station : str or iterable of str, optional
            The stations to draw. By default all.
        element : str, optional
            The element to draw. By default all.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from stationwise.report.plots import plot_decoding

        return plot_decoding(self, station, element)

    def to_xarray(self) -> "xr.Dataset":
        """The values as a CF Dataset, by time and, where there are several, by station.

        Returns
        -------
        xarray.Dataset
            `tasmax`, `tasmin`, `pr` and so on hold the values that `restore` gives by default,
            from which indices come out free of rounding bias. Beside each lie the variables
            ending in `_archived`, `_corrected`, `_lower` and `_upper`.
        """

        def tracks() -> Iterator[Track]:
            for one in filter(len, self):
                series, random = one.series, Drawing(draws=1, seed=0).generator(one.series)
                columns = {"restored": true_values(one).draw(random)[0]}
                for name in ("archived", "corrected", "lower", "upper"):
                    columns[name] = getattr(one.lookup, name).take(one.row)
                yield Track.of(series, columns)

        return series_dataset(tracks(), sites_of(one.series for one in self))

    def _repr_html_(self) -> str | None:
        from stationwise.report.notebook import decoding_html

        return decoding_html(self)


DecodedArchive = Decoding
"""The name of what `decode_archive` returns, which is a `Decoding` like any other."""
