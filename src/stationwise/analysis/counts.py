"""Days beyond a threshold: in the archive, as the observer read them, and in the air."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
import pyarrow as pa

from stationwise.analysis import calendar
from stationwise.analysis.calendar import Months, run_starts
from stationwise.analysis.rows import require_order, rows_of
from stationwise.analysis.tilt import true_values
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.series import Series
from stationwise.model.units import Unit, parse_quantity
from stationwise.precision.result import DecodedSeries
from stationwise.precision.rounding import Conversion

# The rule of the ETCCDI indices: how many days may be missing in a year, and in any month of it.
MOST_MISSING_IN_YEAR, MOST_MISSING_IN_MONTH = 15, 3
# A day with less than this share of its year's usual observations may have missed its extreme.
WELL_OBSERVED = 0.75
AMOUNTS = ("PRCP", "RAIN", "SNOW", "EVAP")
"""Elements that add up over a day."""
# Far beyond any measurement, and small enough that exact arithmetic on it stays quick.
_LARGEST_THRESHOLD = 10**9


@dataclass(frozen=True)
class Threshold:
    """An exact amount, and the side of it that counts."""

    amount: Fraction
    unit: Unit
    upward: bool
    inclusive: bool

    @classmethod
    def of(
        cls, *, at_least: str | None, above: str | None, at_most: str | None, below: str | None
    ) -> Self:
        """From the one comparison that is given, with a text such as `90F`."""
        sides = [(at_least, True, True), (above, True, False)]
        sides += [(at_most, False, True), (below, False, False)]
        given = [side for side in sides if side[0] is not None]
        if len(given) != 1:
            raise StationwiseError(
                "Give exactly one of `--at-least`, `--above`, `--at-most` and `--below`, "
                "such as `--at-least 90F`."
            )
        text, upward, inclusive = given[0]
        amount, unit = parse_quantity(str(text))
        if abs(amount) > _LARGEST_THRESHOLD:
            raise StationwiseError(f"The threshold {text!r} is beyond any measurement.")
        return cls(amount, unit, upward, inclusive)

    def chances(self, one: DecodedSeries) -> dict[str, Floats]:
        """For each value, the chance that it counts: naive, as read, and expected."""
        grid = one.series.grid
        if grid.unit.dimension != self.unit.dimension:
            raise StationwiseError(
                f"The threshold is in {self.unit}, but {one.series.element} is in {grid.unit}. "
                "Change its unit, or choose the element with `--element`."
            )
        amount = self.unit.convert(self.amount, grid.unit)
        # Each downward comparison is the complement of an upward one.
        ties_are_high = self.inclusive == self.upward
        least = Conversion(grid.step, grid.origin).least_above(amount, inclusive=ties_are_high)
        low = true_values(one).chance_below(float(amount), inclusive=not ties_are_high)
        high = {
            "naive": (one.series.counts >= float(least)).astype(float),
            "as_read": one.share_read_above(amount, inclusive=ties_are_high).take(one.row),
            "expected": 1 - low,
        }
        return high if self.upward else {name: 1 - chance for name, chance in high.items()}


def yearly_counts(one: DecodedSeries, threshold: Threshold, year_starts: int) -> pa.Table:
    """The counts of each year that has data. A day counts if any of its values does."""
    require_order(one, "Counts")
    series, days = one.series, calendar.day_of(one.series.time)
    if series.element in AMOUNTS and calendar.is_subdaily(days):
        raise StationwiseError(
            f"{series.station} has several amounts of {series.element} a day, and their sum "
            "has no single reading to decode. Count days on a daily series."
        )
    firsts = run_starts(days)
    days, observations = days[firsts], np.diff(firsts, append=len(days))
    years = calendar.year_of(calendar.month_of(days), year_starts) * series.dated
    starts = run_starts(years)
    counts = {}
    for name, chance in threshold.chances(one).items():
        daily = len(days) == len(series)
        by_day = chance if daily else 1 - np.multiply.reduceat(1 - chance, firsts)
        # Weights that sum to one only to rounding error would leave 1e-16 of a day.
        counts[name] = np.add.reduceat(by_day, starts).round(9) + 0.0
    observed = days[_well_observed(observations, starts)]
    return rows_of(
        series,
        year=pa.array(years[starts], mask=np.full(len(starts), not series.dated)),
        days=np.diff(starts, append=len(days)),
        complete=np.isin(years[starts], _complete_years(series, observed, year_starts)),
        **counts | {"naive": counts["naive"].astype(np.int64)},
    )


def _well_observed(observations: Integers, year_starts: Integers) -> Mask:
    if observations.max() == 1:
        return np.ones(len(observations), bool)
    by_year = np.split(observations, year_starts[1:])
    return np.concatenate([year >= WELL_OBSERVED * np.median(year) for year in by_year])


def _complete_years(series: Series, days: Integers, year_starts: int) -> Integers:
    months = Months.of(days)
    years = calendar.year_of(months.month, year_starts)
    starts = run_starts(years)
    complete = (
        (np.diff(starts, append=len(years)) == 12)
        & (np.add.reduceat(months.missing, starts) <= MOST_MISSING_IN_YEAR)
        & (np.maximum.reduceat(months.missing, starts) <= MOST_MISSING_IN_MONTH)
    )
    return years[starts].compress(complete & series.dated)
