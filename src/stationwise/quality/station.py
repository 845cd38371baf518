"""The checks of one station, in their order. Each sees only what the earlier ones have passed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from stationwise.model.arrays import Integers
from stationwise.model.errors import StationwiseError
from stationwise.model.series import PARTNERS, Series
from stationwise.precision.decoder import decode_station
from stationwise.quality import _scans, outliers, patterns, rain, temperature
from stationwise.quality.climate import Climate, Expectation
from stationwise.quality.lattice import Lattice
from stationwise.quality.neighbours import Consensus, Departures
from stationwise.quality.record import Check, Daily, Record, is_checked, span_of

# The margin of log-likelihood by which one of two copies is the wrong one.
_DECISIVE = 15.0
# Residuals from the neighbours persist less than anomalies do.
_RESIDUAL_PERSISTENCE = 0.3
_CORRELATION_OF_EXTREMES = 0.6
# Checks that condemn more of a record than this have mistaken what kind of record it is.
_MOST_WRONG = 0.4
# With this share of wrong values, the climate is found again without them.
_DISTORTING = 0.02


@dataclass(eq=False)
class Station:
    """A station's daily records of temperature and rain, by element."""

    records: dict[str, Record]
    climates: dict[str, Climate] = field(default_factory=dict)
    copies: dict[str, list[tuple[Integers, Integers]]] = field(default_factory=dict)

    @classmethod
    def checked_alone(cls, series: Sequence[Series]) -> Self:
        """Run the checks that every command applies, on those of the series that they suit."""
        daily = {one.element: one for one in series if is_checked(one)}
        spans, records = {element: span_of(one) for element, one in daily.items()}, {}
        for element, one in daily.items():
            ends = spans[element] + spans.get(PARTNERS.get(element, ""), ())
            records[element] = Record.of(one, min(ends), max(ends))
        station = cls(records)
        station._check_alone()
        return station

    def _check_alone(self) -> None:
        for element, record in self.records.items():
            if not record.is_rain and (climate := Climate.of(record)):
                self.climates[element] = climate
                usual = climate.expectation
                temperature.check_unit_spells(record, usual, temperature.PERSISTENCE, climate)
                # Years in another unit widen the climate, and would hide the lesser errors.
                if _DISTORTING <= record.wrong_share <= _MOST_WRONG:
                    self.climates[element] = Climate.of(record) or climate
        if paired := self.climates.keys() >= set(PARTNERS):
            high, low = self.records["TMAX"], self.records["TMIN"]
            of_high, of_low = self.climates["TMAX"], self.climates["TMIN"]
            temperature.check_equal_extremes(high, low, of_high, of_low)
        for element, record in self.records.items():
            _check_bounds(record)
            # Rain's patterns are never wrong without neighbours, so they can wait.
            if not record.is_rain:
                self._check_patterns(element)
        if paired:
            temperature.check_swaps(high, low, of_high.expectation, of_low.expectation)
        for element, record in self.records.items():
            if record.is_rain:
                rain.check_amounts(record)
            elif element in self.climates:
                partner = partial(self._partner, element)
                temperature.check_climate(record, self.climates[element], partner)
            if record.wrong_share > _MOST_WRONG:
                possible = np.ones(len(record.values), np.bool_)
                possible[_impossible_days(record)] = False
                record.reprieve(possible)

    def _check_patterns(self, element: str) -> None:
        record = self.records[element]
        patterns.check_stuck(record)
        self.copies[element] = copies = patterns.find_copies(record)
        misfit: patterns.Misfit = len  # Without a climate, nothing tells the copies apart.
        if copies and element in self.climates:
            misfit = partial(_misfit, record, self._given_partner(element))
        # Weather lasts some days, so the climate's evidence is less than it seems.
        patterns.flag_copies(record, copies, misfit, 3 * _DECISIVE)

    def _partner(self, element: str) -> Daily | None:
        """The standard scores of the day's other extreme, against its climate."""
        if (other := PARTNERS.get(element, "")) not in self.climates:
            return None
        return self.climates[other].expectation.scores(self.records[other].archived)

    def _given_partner(self, element: str) -> Expectation:
        """What the climate and the day's other extreme foretell."""
        usual, scores = self.climates[element].expectation, self._partner(element)
        if scores is None:
            return usual
        scores = np.where(abs(scores) < 4, scores, np.nan)
        mean = usual.mean + _CORRELATION_OF_EXTREMES * usual.scale * np.nan_to_num(scores)
        rest = np.where(np.isnan(scores), 1, (1 - _CORRELATION_OF_EXTREMES**2) ** 0.5)
        return Expectation(mean, usual.scale * rest)

    def departures(self, element: str) -> Daily | None:
        """A record's values as they compare between stations, less those that are wrong."""
        record = self.records[element]
        if record.is_rain:
            return np.sqrt(record.values)
        return record.values - self.climates[element].normal if element in self.climates else None

    def check_closely(self, neighbours: Mapping[str, Sequence[Departures]]) -> set[str]:
        """Add the checks of `stationwise check`. Returns the elements that had neighbours."""
        near: dict[str, Consensus] = {}
        for element, record in self.records.items():
            if record.is_rain:
                self._check_patterns(element)
            own, others = self.departures(element), neighbours.get(element)
            if own is not None and others and (found := Consensus.of(record, own, others)):
                near[element] = found
                outliers.check_shifts(record, own, found)
            if record.is_rain:
                self._check_rain(record, near.get(element))
        self._check_temperatures(near)
        if self.records.keys() >= set(PARTNERS):
            temperature.check_crossings(self.records["TMAX"], self.records["TMIN"])
        return set(near)

    def _check_rain(self, record: Record, near: Consensus | None) -> None:
        rain.check_units(record)
        rain.check_lattice(record)
        rain.check_weekends(record)
        rain.check_dry_spells(record, near)
        if near:
            expected = Expectation(near.mean, np.full_like(near.mean, 0.7))
            misfit = partial(_misfit, record, expected)
            patterns.flag_copies(record, self.copies[record.series.element], misfit, _DECISIVE)
            rain.check_scale(record, near)
            rain.check_against_neighbours(record, near)

    def _check_temperatures(self, near: Mapping[str, Consensus]) -> None:
        expected, scores = {}, {}
        for element, climate in self.climates.items():
            record = self.records[element]
            expected[element] = found = outliers.from_neighbours(record, climate, near.get(element))
            if element in near:
                # An extreme that the neighbours share is real, however rare.
                shared = (abs(found.scores(record.archived)) < 3) & (near[element].count >= 2)
                record.reprieve(shared & record.flagged(Check.climate))
                temperature.check_unit_spells(record, found, _RESIDUAL_PERSISTENCE, None)
                misfit = partial(_misfit, record, found, known=near[element].count > 0)
                patterns.flag_copies(record, self.copies[element], misfit, _DECISIVE)
            scores[element] = found.scores(record.values)
        lattices = self._lattices()
        for element, climate in self.climates.items():
            record, partner = self.records[element], scores.get(PARTNERS.get(element, ""))
            best = outliers.refined(record, climate, expected[element], partner)
            outliers.check_outliers(
                record, climate, best, near.get(element), lattices.get(element), partner
            )

    def _lattices(self) -> dict[str, Lattice]:
        records = [self.records[element] for element in self.climates]
        kept = {one: series for one in records if len(series := _without_wrong(one))}
        # A station that cannot be decoded is checked without this evidence.
        with suppress(StationwiseError):
            decoded = zip(kept, decode_station(list(kept.values())) if kept else (), strict=True)
            return {record.series.element: Lattice.of(record, one) for record, one in decoded}
        return {}


def _without_wrong(record: Record) -> Series:
    return record.series if record.untouched else record.series.select(~record.wrong)


def _impossible_days(record: Record) -> Integers:
    limits = rain.WORLD_RECORDS if record.is_rain else temperature.WORLD_RECORDS
    return _scans.outside(record.archived, *limits)


def _check_bounds(record: Record) -> None:
    days = _impossible_days(record)
    record.flag(days, Check.impossible, "It lies beyond the world's records.", wrong=True)


def _misfit(
    record: Record, expected: Expectation, days: Integers, known: np.ndarray | None = None
) -> float:
    """The negative log-likelihood of some days' values, under Student's t. NaN if few are known."""
    values = np.sqrt(abs(record.archived[days])) if record.is_rain else record.archived[days]
    scale = expected.scale[days]
    surprise = 4.5 * np.log1p(((values - expected.mean[days]) / scale) ** 2 / 8) + np.log(scale)
    surprise = surprise[~np.isnan(surprise) & (True if known is None else known[days])]
    return float(surprise.mean() * len(days)) if len(surprise) >= len(days) / 3 else np.nan
