"""One station's records, in the forms from which its indices are computed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stationwise.analysis import calendar
from stationwise.analysis.counts import Threshold, daily_chances
from stationwise.analysis.indices.days import Calendar, Days
from stationwise.analysis.indices.percentiles import Windows
from stationwise.analysis.restore import Drawing
from stationwise.analysis.tilt import true_days
from stationwise.model.arrays import Floats
from stationwise.model.series import sites_of
from stationwise.precision.posterior import Posterior
from stationwise.precision.result import DecodedSeries


@dataclass(frozen=True)
class Choices:
    """What the definitions of the indices leave open."""

    baseline: tuple[int, int]
    heavy_rain: Threshold
    """The threshold of Rnnmm."""
    drawing: Drawing
    latitudes: Mapping[str, float] = field(default_factory=dict)
    """From a list of stations. They take precedence over what the records say."""
    start: int | None = None
    end: int | None = None
    """The first and last year to give. The base period may lie outside them."""


@dataclass(frozen=True, eq=False)
class Station:
    """A station's daily series by element. What several indices share is made once."""

    records: Mapping[str, DecodedSeries]
    choices: Choices
    _windows: dict[str, Windows] = field(default_factory=dict)

    @cached_property
    def calendar(self) -> Calendar:
        """The whole years that the records span."""
        ends = np.concatenate([one.series.time[[0, -1]] for one in self.records.values()])
        years = ends.astype("datetime64[Y]").astype(int) + 1970
        return Calendar(int(years.min()), int(years.max()))

    @cached_property
    def _posteriors(self) -> dict[str, Posterior]:
        return {element: true_days(one) for element, one in self.records.items()}

    @cached_property
    def days(self) -> dict[str, Days]:
        """Each element's archived and drawn values."""
        return {
            element: Days.of(one, self._posteriors[element], self.calendar, self.choices.drawing)
            for element, one in self.records.items()
        }

    def windows(self, element: str) -> Windows:
        """The values behind an element's percentiles."""
        if element not in self._windows:
            self._windows[element] = Windows.of(self.days[element], self.choices.baseline)
        return self._windows[element]

    @cached_property
    def base_days(self) -> slice:
        """The days of the calendar that lie in the base period."""
        first, last = self.choices.baseline
        return slice(*self.calendar.days_of(np.array([first, last + 1]), np.array(0)).clip(0))

    def share_of_base(self, element: str) -> float:
        """The share of the base period's days on which an element has a value."""
        present = self.days[element].present[self.base_days]
        return np.count_nonzero(present) / len(Calendar(*self.choices.baseline))

    def chances(self, element: str, threshold: Threshold) -> Floats:
        """Whether each day passes as archived, and in a second row the chance that it does."""
        one = self.records[element]
        days, chances = daily_chances(one, threshold, self._posteriors[element])
        rows = np.zeros((2, len(self.calendar)))
        rows[:, days - self.calendar.origin] = chances["naive"], chances["expected"]
        return rows

    @cached_property
    def year_starts_growing(self) -> int:
        """The first month of a year of growth: July in the southern hemisphere, else January.

        Without a latitude, a station is southern if its January is warmer than its July.
        """
        ((station, site),) = sites_of(one.series for one in self.records.values()).items()
        if (latitude := self.choices.latitudes.get(station, site.latitude)) is not None:
            return 7 if latitude < 0 else 1
        series = self.records["TMAX"].series
        month = calendar.month_of(calendar.day_of(series.time)) % 12
        counts = np.bincount(month, minlength=12)
        means = np.bincount(month, series.counts, 12) / np.maximum(counts, 1)
        return 7 if means[0] > means[6] else 1
