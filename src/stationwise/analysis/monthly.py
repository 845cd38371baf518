"""The bridge to the land average: monthly means, and precision changes as candidate breaks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stationwise.analysis import calendar
from stationwise.analysis.calendar import Months, run_starts
from stationwise.analysis.rows import require_dates
from stationwise.model.arrays import Floats, Integers
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.months import month_number, year_and_month
from stationwise.model.network import Network
from stationwise.model.units import UNITS
from stationwise.precision.result import DecodedSeries

ELEMENTS = ("TMAX", "TMIN", "TAVG")
SOURCES = (*ELEMENTS, "TOBS")
MEAN_COLUMNS = {"station": "str", "year": "int64", "month": "int64"} | dict.fromkeys(
    ELEMENTS, "float64"
)
BREAK_COLUMNS = {"station": "str", "element": "str", "year": "int64", "month": "int64"} | (
    dict.fromkeys(("cause", "before", "after"), "str")
)
# A hundredth of any thermometer's finest step.
DECIMALS = 4
# The synoptic hours part a day in four.
QUARTERS = 4
MIDWAY = (
    "TAVG is midway between TMAX and TMIN; for the data's own daily means, decode it first with "
    "`--element TAVG`"
)
PARTIAL_DAYS = "days without a reading in every six hours"
# A change after this many days of a month leaves that month with the earlier practice.
_HALF_MONTH = 15
_DAILY_EXTREME = {"TMAX": np.maximum, "TMIN": np.minimum}


@dataclass(frozen=True, eq=False)
class Means:
    """Monthly means in C, with the series behind them."""

    month: Integers
    value: Floats
    sources: tuple[DecodedSeries, ...]

    @classmethod
    def of(cls, one: DecodedSeries, log: ReadLog) -> Self:
        """The means of the corrected values, in the months that meet the WMO's rule."""
        series = one.series
        require_dates(series, "Monthly means")
        days, values = _daily(one, log)
        if not len(days):
            return cls(days, values, (one,))
        months = Months.of(days)
        factor, shift = map(float, series.grid.unit.conversion(UNITS["C"]))
        means = np.add.reduceat(values, months.starts) / months.present * factor + shift
        kept = months.meet_wmo_rule
        examples = (
            "{} {} {}-{:02d}".format(series.station, series.element, *year_and_month(month))
            for month in months.month[~kept].tolist()
        )
        log.leave_out("months with too many missing days", int((~kept).sum()), *examples)
        return cls(months.month[kept], means[kept], (one,))

    def midway_to(self, other: "Means") -> "Means":
        """The mean of two elements, in the months that have both."""
        month, mine, theirs = np.intersect1d(self.month, other.month, True, return_indices=True)
        value = (self.value[mine] + other.value[theirs]) / 2
        return Means(month, value, self.sources + other.sources)

    def changes(self) -> dict[int, tuple[str, str]]:
        """The protocols before and after each change, by the first month with a mean after it."""
        found: dict[int, tuple[str, str]] = {}
        for one in self.sources:
            for era in one.changes:
                day = calendar.day_of(one.series.time[era.start : era.start + 1])
                month = calendar.month_of(day)
                month += day - calendar.first_day(month) >= _HALF_MONTH
                position = int(np.searchsorted(self.month, month[0]))
                if 0 < position < len(self.month):
                    before = one.eras[one.eras.index(era) - 1]
                    names = one.name_of(before), one.name_of(era)
                    found.setdefault(int(self.month[position]), names)
        return dict(sorted(found.items()))


def _daily(one: DecodedSeries, log: ReadLog) -> tuple[Integers, Floats]:
    """The days that have a value, and that value. Several readings a day must span the day."""
    series, values = one.series, one.corrected
    days = calendar.day_of(series.time)
    firsts = run_starts(days)
    if series.element in _DAILY_EXTREME:
        return days[firsts], _DAILY_EXTREME[series.element].reduceat(values, firsts)
    if series.element == "TAVG" and not calendar.is_subdaily(days):
        return days[firsts], _run_means(values, firsts)
    # A mean of the day's quarters hardly depends on how often, or when, each was observed.
    quarter = series.time.view(np.int64) // (calendar.SECONDS_PER_DAY // QUARTERS)
    starts = run_starts(quarter)
    days, values = days[starts], _run_means(values, starts)
    firsts = run_starts(days)
    whole = np.diff(firsts, append=len(days)) == QUARTERS
    log.leave_out(PARTIAL_DAYS, int((~whole).sum()), series.station)
    return days[firsts][whole], _run_means(values, firsts)[whole]


def _run_means(values: Floats, starts: Integers) -> Floats:
    return np.add.reduceat(values, starts) / np.diff(starts, append=len(values))


def station_means(decoded: Sequence[DecodedSeries], log: ReadLog) -> dict[str, Means]:
    """One station's TMAX, TMIN and TAVG, as far as it has them.

    TAVG is midway between TMAX and TMIN, unless daily means or readings through the day give more
    months. It has one definition for the whole record, as a switch would be a break.
    """
    means = {one.series.element: Means.of(one, log) for one in decoded}
    choices = [means.pop(element) for element in ("TAVG", "TOBS") if element in means]
    if len(means) == len(_DAILY_EXTREME):
        choices.insert(0, means["TMAX"].midway_to(means["TMIN"]))
    if choices:
        means["TAVG"] = max(choices, key=lambda choice: len(choice.month))
        if len(means["TAVG"].sources) > 1:
            log.assume(MIDWAY)
    return {element: found for element, found in means.items() if len(found.month)}


def monthly_tables(
    decoded: Iterable[DecodedSeries], log: ReadLog
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The means, with a column for each element, and the candidate breaks of each element."""
    stations = {
        station: station_means(its, log) for station, its in _temperatures(decoded, log).items()
    }
    empty = [station for station, by_element in stations.items() if not by_element]
    log.leave_out("stations without a complete month", len(empty), *empty)
    stations = {station: by_element for station, by_element in stations.items() if by_element}
    months, values, breaks = [np.empty(0, np.int64)], [np.empty((0, len(ELEMENTS)))], []
    for station, by_element in stations.items():
        months.append(np.unique(np.concatenate([means.month for means in by_element.values()])))
        values.append(np.full((len(months[-1]), len(ELEMENTS)), np.nan))
        for element, means in by_element.items():
            rows = np.searchsorted(months[-1], means.month)
            values[-1][rows, ELEMENTS.index(element)] = means.value.round(DECIMALS)
            breaks += [
                (station, element, *year_and_month(month), "precision", *names)
                for month, names in means.changes().items()
            ]
    owner = pd.array(list(stations), "str").repeat(list(map(len, months[1:])))
    columns = owner, *year_and_month(np.concatenate(months)), *np.concatenate(values).T
    return (
        pd.DataFrame(dict(zip(MEAN_COLUMNS, columns, strict=True))),
        pd.DataFrame(breaks, columns=list(BREAK_COLUMNS)).astype(BREAK_COLUMNS),
    )


def _temperatures(decoded: Iterable[DecodedSeries], log: ReadLog) -> dict[str, list[DecodedSeries]]:
    by_station: dict[str, list[DecodedSeries]] = {}
    for one in filter(len, decoded):
        series = one.series
        if series.element in SOURCES and series.level is None:
            by_station.setdefault(series.station, []).append(one)
        else:
            reason = f"series that are no surface {', '.join(SOURCES)}"
            log.leave_out(reason, 1, f"{series.station} {series.element}")
    return by_station


def as_element(element: str | None) -> str | None:
    """One of `ELEMENTS`, given in any case, or None."""
    if element is not None and str(element).upper() not in ELEMENTS:
        raise StationwiseError(f"Monthly means are of TMAX, TMIN or TAVG, not {element!r}.")
    return element and element.upper()


def network_of(
    means: pd.DataFrame,
    breaks: pd.DataFrame,
    stations: pd.DataFrame,
    element: str | None,
    log: ReadLog,
) -> Network:
    """One element of the monthly tables, for the average: by default TAVG, if it is there."""
    element = element or next((e for e in ("TAVG", *ELEMENTS) if means[e].notna().any()), "TAVG")
    means = means[means[element].notna()]
    if means.empty:
        raise StationwiseError(
            f"No station has a monthly {element}. TAVG needs TMAX and TMIN, daily means, or "
            "readings through the day; choose another `--element`."
        )
    owner, names = pd.factorize(means["station"], sort=True)
    month = month_number(means["year"], means["month"]).to_numpy(np.int32)
    order = np.lexsort((month, owner))
    breaks = breaks[(breaks["element"] == element) & breaks["station"].isin(names)]
    return Network(
        stations.set_index("station").loc[names].rename_axis("station").reset_index(),
        np.concatenate([[0], np.bincount(owner).cumsum()]),
        month[order],
        means[element].to_numpy(np.float32)[order],
        element,
        breaks[["station", "year", "month", "cause"]].reset_index(drop=True),
        log,
    )
