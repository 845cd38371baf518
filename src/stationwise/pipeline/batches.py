"""A batch: a few whole stations, which one thread or one worker of a cluster takes on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from stationwise.analysis.decoding import Decoding
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.series import Series, SeriesList
from stationwise.precision.decoder import decode_station
from stationwise.precision.result import DecodedSeries
from stationwise.precision.settings import Settings
from stationwise.quality.verdicts import by_station, count_wrong, with_wrong, without_wrong

BATCH_VALUES = (250_000, 1_000_000)
"""Large enough to hide the cost of making tables, and small enough for every thread to hold one."""
FEWEST_BATCHES = 64
"""Keeps many cores busy on a small archive. Batches never depend on the cores there are."""
STATION_COST = 1_000
"""The work on a station beyond that on its values, counted in values."""


@dataclass(frozen=True)
class Batch:
    """The series of some stations, and their decoding if an earlier run has made it."""

    series: SeriesList
    earlier: Decoding | None = None

    @classmethod
    def of_decoded(cls, earlier: Decoding, elements: Sequence[str]) -> Self:
        """The `elements` of an earlier result, or all. The others remain as evidence.

        The rain that a homogenised result carries must be asked for, as in the original files.
        """
        adjusted = {one.series.element for one in earlier if one.series.shift is not None}
        wanted = elements or adjusted or {one.series.element for one in earlier}
        chosen = tuple(one for one in earlier if one.series.element in wanted)
        others = tuple(one.series for one in earlier if one.series.element not in wanted)
        series = SeriesList(tuple(one.series for one in chosen), others)
        return cls(series, Decoding(chosen, settings=earlier.settings))

    def decoded(self, settings: Settings, check: bool, log: ReadLog) -> Decoding:
        """Decode each station, without its wrong values if `check`, unless that was done before.

        A station that cannot be decoded is skipped, and named in the log.
        """
        earlier: dict[Series, DecodedSeries] = {}
        if self.earlier is not None and self.earlier.settings == settings:
            earlier = {one.series: one for one in self.earlier}
        else:
            self._tell_untried(settings, log)
        results: dict[Series, DecodedSeries] = {}
        for station, given in by_station([*self.series, *self.series.partners]).items():
            used = without_wrong(given) if check else list(map(with_wrong, given))
            if earlier and all(map(_same_values, given, used)):
                pairs = (pair for pair in zip(given, used, strict=True) if pair[0] in earlier)
                results |= {old: _for_series(earlier[old], new) for old, new in pairs}
                continue
            try:
                results |= zip(given, decode_station(used, settings), strict=True)
            except StationwiseError as error:
                log.skip(InputError(error.message, station))
        decoded = tuple(results[one] for one in self.series if one in results)
        for one in decoded:
            count_wrong(one.series, log)
        return Decoding(decoded, log, settings)

    def _tell_untried(self, settings: Settings, log: ReadLog) -> None:
        """A protocol that is no candidate would otherwise pass for a rejected one."""
        for element, grid in dict.fromkeys((one.element, one.grid) for one in self.series):
            for protocol in settings.untried(element, grid):
                log.assume(
                    f"{protocol} is not tried for {element}, since steps of {grid} cannot show it"
                )


def _same_values(first: Series, second: Series) -> bool:
    return first is second or np.array_equal(first.time, second.time)


def _for_series(decoded: DecodedSeries, series: Series) -> DecodedSeries:
    return decoded if decoded.series is series else replace(decoded, series=series)


Loader = Callable[[], Batch]
"""Holds a batch's data, still compressed, and can be pickled for a worker."""


class Share(NamedTuple):
    """A batch that is still to be fetched, and the work that it stands for."""

    cost: int
    fetch: Callable[[], Loader]


def divide(sizes: Sequence[int], finer: int) -> list[tuple[slice, int]]:
    """Cut a row of stations, with so many values each, into batches. Gives their costs too.

    The batches are `finer` times smaller than usual, as far as whole stations allow.
    """
    costs = np.array(sizes, np.int64) + STATION_COST
    target = np.clip(costs.sum() // FEWEST_BATCHES, *BATCH_VALUES) // finer + 1
    _, starts = np.unique((costs.cumsum() - costs) // target, return_index=True)
    spans = (slice(*ends) for ends in pairwise([*starts.tolist(), len(sizes)]))
    return [(span, int(costs[span].sum())) for span in spans]
