"""Days beyond a threshold: in the archive, as the observer read them, and in the air."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
import pyarrow as pa

from stationwise.analysis import calendar
from stationwise.analysis.calendar import Months, run_starts
from stationwise.analysis.rows import require_dates, require_order, rows_of
from stationwise.analysis.seasons import Season
from stationwise.analysis.tilt import true_days
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.units import Unit, parse_quantity
from stationwise.precision.posterior import Posterior
from stationwise.precision.result import DecodedSeries
from stationwise.precision.rounding import Conversion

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
        cls,
        *,
        at_least: str | None = None,
        above: str | None = None,
        at_most: str | None = None,
        below: str | None = None,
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

    def chances(self, one: DecodedSeries, posterior: Posterior) -> dict[str, Floats]:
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
        low = posterior.chance_below(float(amount), inclusive=not ties_are_high)
        high = {
            "naive": (one.series.counts >= float(least)).astype(float),
            "as_read": one.share_read_above(amount, inclusive=ties_are_high).take(one.row),
            "expected": 1 - low,
        }
        if (shift := one.series.shift) is not None:
            # A value that homogenisation has moved lies on no lattice, and so makes no ties.
            high["naive"] = np.where(shift == 0, high["naive"], one.series.values > float(amount))
        return high if self.upward else {name: 1 - chance for name, chance in high.items()}


def daily_chances(
    one: DecodedSeries, threshold: Threshold, posterior: Posterior
) -> tuple[Integers, dict[str, Floats]]:
    """The days that have data, and the chances that each counts, as it does if any value does."""
    days, chances = calendar.day_of(one.series.time), threshold.chances(one, posterior)
    firsts = run_starts(days)
    if len(firsts) < len(days):
        chances = {name: 1 - np.multiply.reduceat(1 - x, firsts) for name, x in chances.items()}
    return days[firsts], chances


def yearly_counts(
    one: DecodedSeries, threshold: Threshold, season: Season, year_starts: int
) -> pa.Table:
    """The counts in the `season` of each year that has data."""
    require_order(one, "Counts")
    series, every_day = one.series, calendar.day_of(one.series.time)
    if len(season.months) < 12:
        require_dates(series, "Seasons")
    if series.element in AMOUNTS and calendar.is_subdaily(every_day):
        raise StationwiseError(
            f"{series.station} has several amounts of {series.element} a day, and their sum "
            "has no single reading to decode. Count days on a daily series."
        )
    days, chances = daily_chances(one, threshold, true_days(one))
    months = calendar.month_of(days)
    chosen = season.holds(months)
    years = calendar.year_of(months[chosen], year_starts) * series.dated
    starts = run_starts(years)
    # Weights that sum to one only to rounding error would leave 1e-16 of a day.
    counts = {
        name: np.add.reduceat(x[chosen], starts).round(9) + 0.0 for name, x in chances.items()
    }
    observations = np.diff(run_starts(every_day), append=len(every_day))[chosen]
    observed = Months.of(days[chosen][_well_observed(observations, starts)])
    judged, complete = observed.complete_years(year_starts, len(season.months))
    return rows_of(
        series,
        year=pa.array(years[starts], mask=np.full(len(starts), not series.dated)),
        days=np.diff(starts, append=len(years)),
        complete=np.isin(years[starts], judged[complete]) & series.dated,
        **counts | {"naive": counts["naive"].astype(np.int64)},
    )


def _well_observed(observations: Integers, year_starts: Integers) -> Mask:
    if (observations == 1).all():
        return np.ones(len(observations), bool)
    by_year = np.split(observations, year_starts[1:])
    return np.concatenate([year >= WELL_OBSERVED * np.median(year) for year in by_year])
