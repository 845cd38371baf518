"""The result of quality control, as users hold it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.series import DOUBTED, PASSED, REJECTED, UNCHECKED, Series
from stationwise.model.units import UNITS, Unit
from stationwise.results.datasets import series_dataset
from stationwise.store.checked import FLAGS, SavedCheck
from stationwise.store.decoding import sites_in
from stationwise.store.tracks import Track

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Checked:
    """The result of `check`. Any function that decodes takes it, and leaves out what is wrong.

    Attributes
    ----------
    flags : pandas.DataFrame
        station, element, time, value, check, verdict, likely, evidence, unit.
    series : pandas.DataFrame
        station, element, n, wrong, suspect, and how many neighbours were consulted.
    stations : pandas.DataFrame
        station, name, latitude, longitude, elevation.
    review : pandas.DataFrame
        The stations worth a look: rank, station, n, wrong, suspect, detail.
    log : ReadLog
        What was assumed, left out and skipped.
    folder : pathlib.Path or None
        Where the result was saved, if it was. Its flags and values are read when they are used.
    """

    series: pd.DataFrame
    stations: pd.DataFrame
    review: pd.DataFrame
    log: ReadLog
    held: SavedCheck | tuple[pd.DataFrame, Sequence[Series]]
    """The folder, or else the flags and the series with their verdicts."""

    @property
    def folder(self) -> Path | None:
        """Where the result was saved, if it was."""
        return self.held.folder if isinstance(self.held, SavedCheck) else None

    @cached_property
    def flags(self) -> pd.DataFrame:
        """A row for each value that is wrong or suspect."""
        return self.held.table(FLAGS) if isinstance(self.held, SavedCheck) else self.held[0]

    def series_of(self, stations: str | Iterable[str] | None = None) -> list[Series]:
        """The series of some stations, or of all, each with the `verdict` on its values."""
        known = set(self.stations["station"])
        asked = [stations] if isinstance(stations, str) else stations
        wanted = known if asked is None else set(asked)
        if unknown := wanted - known:
            raise StationwiseError(f"This result holds no station {min(map(str, unknown))!r}.")
        if isinstance(self.held, SavedCheck):
            return list(self.held.of_stations(wanted))
        return [one for one in self.held[1] if one.station in wanted]

    def plot(self, station: str | Iterable[str] | None = None) -> "Figure":
        """Draw whole series with their flags: a few stations in detail, and more as strips.

        Parameters
        ----------
        station : str or iterable of str, optional
            The stations to draw. By default all, or the twenty with the most wrong values.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from stationwise.report.canvas import stacked
        from stationwise.report.figures import flags

        chosen = flags.worst_first(self.series)[: flags.STRIPS_PER_PLATE]
        drawn = self.series_of(chosen if station is None else station)
        return stacked(flags.station_plates(drawn, self.series, self.stations))

    def to_xarray(self) -> "xr.Dataset":
        """The values as a CF Dataset, by time and, where there are several, by station.

        Returns
        -------
        xarray.Dataset
            `tasmax`, `tasmin` and `pr` lack the wrong values. Beside each, a variable such as
            `tasmax_verdict` says which values passed, are suspect or were wrong.
        """
        series, sites = list(filter(len, self.series_of())), sites_in(self.stations)
        verdicts = [
            np.full(len(one), UNCHECKED) if one.verdict is None else one.verdict for one in series
        ]
        pairs = list(zip(series, verdicts, strict=True))
        kept = (
            Track.of(one, {"archived": np.where(verdict == REJECTED, np.nan, one.values)})
            for one, verdict in pairs
        )
        dataset = series_dataset(kept, sites)
        # Laid out as the values are, so that each lands on its own time. Codes have no unit.
        told = (
            Track.of(one, {"archived": verdict.astype(float)})._replace(unit=units[one.element])
            for units in [{x.element: _unit_in_dataset(x) for x in reversed(series)}]
            for one, verdict in pairs
        )
        for name, codes in series_dataset(told, sites).items():
            dataset[f"{name}_verdict"] = (
                codes.dims,
                codes.fillna(UNCHECKED).to_numpy().astype(np.int8),
                {
                    "long_name": f"verdict of the quality checks on {name}",
                    "flag_values": np.array([UNCHECKED, PASSED, DOUBTED, REJECTED], np.int8),
                    "flag_meanings": "unchecked passed suspect wrong",
                },
            )
        return dataset.assign_attrs(title="Station records without their wrong values")

    def __repr__(self) -> str:
        n, wrong, suspect = self.series[["n", "wrong", "suspect"]].sum()
        size = f"{len(self.series):,} series, {n:,} values, {wrong:,} wrong, {suspect:,} suspect"
        return f"<Checked: {size}{f', in {self.folder}' if self.folder else ''}>"


def _unit_in_dataset(series: Series) -> Unit:
    return UNITS["mm"] if series.element == "PRCP" else series.grid.unit
