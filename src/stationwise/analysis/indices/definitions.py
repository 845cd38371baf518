"""The 27 indices of the Expert Team on Climate Change Detection and Indices (Zhang et al. 2011).

Where the definitions leave a detail open, these follow climdex.pcic. Each function takes a station
and the edges of its years or months, and gives a value for each row of its days and each period.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from stationwise.analysis.counts import Threshold
from stationwise.analysis.indices import spells
from stationwise.analysis.indices.days import WET_DAY
from stationwise.analysis.indices.percentiles import LEAST_SHARE, Windows, percentile
from stationwise.analysis.indices.station import Station
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.checks import near_matches
from stationwise.model.errors import StationwiseError

GROWING = 5.0
"""Plants grow on days whose mean is above this, in C."""
BOTH = ("TMAX", "TMIN")


def _total(values: Floats | Mask, edges: Integers) -> Floats:
    return np.asarray(np.add.reduceat(values, edges[:-1], axis=-1, dtype=float))


def _mean(values: Floats, edges: Integers) -> Floats:
    known = ~np.isnan(values[0])
    days = _total(known, edges)
    return _total(np.where(known, values, 0), edges) / np.where(days, days, np.nan)


def _days_passing(
    threshold: Threshold | None, element: str, station: Station, edges: Integers
) -> Floats:
    return _total(station.chances(element, threshold or station.choices.heavy_rain), edges)


def _extreme(of: np.ufunc, element: str, station: Station, edges: Integers) -> Floats:
    return np.asarray(of.reduceat(station.days[element].values, edges[:-1], axis=1))


def _percent_beyond(level: float, element: str, station: Station, edges: Integers) -> Floats:
    windows = station.windows(element)
    return _if_known(windows, 100 * _mean(windows.bootstrapped(level), edges), edges)


def _spell_duration(level: float, element: str, station: Station, edges: Integers) -> Floats:
    windows = station.windows(element)
    return _if_known(windows, spells.days_in_spells(windows.beyond(level), edges), edges)


def _if_known(windows: Windows, index: Floats, edges: Integers) -> Floats:
    """NaN for the periods in which some day has no percentile."""
    return np.where(np.logical_and.reduceat(windows.known, edges[:-1]), index, np.nan)


def _daily_range(station: Station, edges: Integers) -> Floats:
    return _mean(station.days["TMAX"].values - station.days["TMIN"].values, edges)


def _growing_season(station: Station, _: Integers) -> Floats:
    mean = (station.days["TMAX"].values + station.days["TMIN"].values) / 2
    halves = np.ascontiguousarray(
        station.calendar.month_edges[station.year_starts_growing - 1 :: 6]
    )
    lengths = spells.growing_seasons(mean > GROWING, mean < GROWING, halves)
    # In the south, the season that starts in the last year ends beyond the calendar.
    return np.pad(lengths, ((0, 0), (0, station.year_starts_growing > 1)), constant_values=np.nan)


def _wettest_five_days(station: Station, edges: Integers) -> Floats:
    """Five days belong to the period of their middle one."""
    rain = station.days["PRCP"].zero_filled
    sums = np.zeros_like(rain)
    for first in range(5):
        sums[:, 2:-2] += rain[:, first : rain.shape[1] - 4 + first]
    return np.maximum.reduceat(sums, edges[:-1], axis=1)


def _wet_day_total(station: Station, edges: Integers) -> Floats:
    rain = station.days["PRCP"].zero_filled
    return _total(rain * (rain >= WET_DAY), edges)


def _intensity(station: Station, edges: Integers) -> Floats:
    wet_days = _total(station.days["PRCP"].values >= WET_DAY, edges)
    return _wet_day_total(station, edges) / np.maximum(wet_days, 1)


def _longest_spell(side: np.ufunc, station: Station, edges: Integers) -> Floats:
    return spells.longest_spells(side(station.days["PRCP"].values, WET_DAY), edges)


def _very_wet_total(level: float, station: Station, edges: Integers) -> Floats:
    days = station.days["PRCP"]
    base, rain = days.values[:, station.base_days], days.zero_filled
    enough = station.share_of_base("PRCP") >= LEAST_SHARE
    limits = np.array(
        [[percentile(row[row >= WET_DAY], level) if enough else np.nan] for row in base]
    )
    return np.where(np.isnan(limits), np.nan, _total(rain * (rain > limits), edges))


@dataclass(frozen=True)
class Index:
    """An index, under ETCCDI's name."""

    name: str
    meaning: str
    unit: str
    elements: tuple[str, ...]
    compute: Callable[[Station, Integers], Floats]
    monthly: bool = False
    """Whether ETCCDI defines it for months too."""


def _count(name: str, meaning: str, element: str, **comparison: str) -> Index:
    threshold = Threshold.of(**comparison) if comparison else None
    return Index(name, meaning, "days", (element,), partial(_days_passing, threshold, element))


def _of_one(
    name: str, meaning: str, unit: str, element: str, compute: Callable[..., Floats], choice: object
) -> Index:
    monthly = compute is not _spell_duration
    return Index(name, meaning, unit, (element,), partial(compute, choice, element), monthly)


def _of_rain(name: str, meaning: str, unit: str, compute: Callable[..., Floats]) -> Index:
    return Index(name, meaning, unit, ("PRCP",), compute)


_INDICES = (
    _count("FD", "Frost days: TMIN below 0 C", "TMIN", below="0C"),
    _count("SU", "Summer days: TMAX above 25 C", "TMAX", above="25C"),
    _count("ID", "Icing days: TMAX below 0 C", "TMAX", below="0C"),
    _count("TR", "Tropical nights: TMIN above 20 C", "TMIN", above="20C"),
    Index("GSL", "Length of the growing season", "days", BOTH, _growing_season),
    _of_one("TXx", "Highest TMAX", "C", "TMAX", _extreme, np.fmax),
    _of_one("TNx", "Highest TMIN", "C", "TMIN", _extreme, np.fmax),
    _of_one("TXn", "Lowest TMAX", "C", "TMAX", _extreme, np.fmin),
    _of_one("TNn", "Lowest TMIN", "C", "TMIN", _extreme, np.fmin),
    _of_one(
        "TN10p", "Cold nights: TMIN below its 10th percentile", "%", "TMIN", _percent_beyond, 0.1
    ),
    _of_one(
        "TX10p", "Cool days: TMAX below its 10th percentile", "%", "TMAX", _percent_beyond, 0.1
    ),
    _of_one(
        "TN90p", "Warm nights: TMIN above its 90th percentile", "%", "TMIN", _percent_beyond, 0.9
    ),
    _of_one(
        "TX90p", "Warm days: TMAX above its 90th percentile", "%", "TMAX", _percent_beyond, 0.9
    ),
    _of_one(
        "WSDI", "Days in spells of six warm days or more", "days", "TMAX", _spell_duration, 0.9
    ),
    _of_one(
        "CSDI", "Days in spells of six cold nights or more", "days", "TMIN", _spell_duration, 0.1
    ),
    Index("DTR", "Mean daily range of temperature", "C", BOTH, _daily_range, monthly=True),
    _of_one("Rx1day", "Most rain in a day", "mm", "PRCP", _extreme, np.fmax),
    Index("Rx5day", "Most rain in five days", "mm", ("PRCP",), _wettest_five_days, monthly=True),
    _of_rain("SDII", "Mean rain of wet days", "mm/day", _intensity),
    _count("R10mm", "Days with at least 10 mm", "PRCP", at_least="10mm"),
    _count("R20mm", "Days with at least 20 mm", "PRCP", at_least="20mm"),
    _count("Rnnmm", "Days with at least the chosen amount of rain", "PRCP"),
    _of_rain("CDD", "Longest dry spell", "days", partial(_longest_spell, np.less)),
    _of_rain("CWD", "Longest wet spell", "days", partial(_longest_spell, np.greater_equal)),
    _of_rain(
        "R95pTOT", "Rain on days above the 95th percentile", "mm", partial(_very_wet_total, 0.95)
    ),
    _of_rain(
        "R99pTOT", "Rain on days above the 99th percentile", "mm", partial(_very_wet_total, 0.99)
    ),
    _of_rain("PRCPTOT", "Rain on wet days", "mm", _wet_day_total),
)
INDICES = {index.name: index for index in _INDICES}
OF_PERCENTILES = ("TN10p", "TX10p", "TN90p", "TX90p", "WSDI", "CSDI", "R95pTOT", "R99pTOT")
"""The indices that depend on the base period."""
_SPELLINGS = {name.upper(): name for name in INDICES} | {"R95P": "R95pTOT", "R99P": "R99pTOT"}


def index_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """The names of the indices that were asked for, in any case; by default all."""
    texts = [given] if isinstance(given, str) else given or INDICES
    words = [word.strip() for text in texts for word in str(text).split(",")]
    for word in words:
        if word.upper() not in _SPELLINGS:
            near = near_matches(word, INDICES, likeness=0.7)
            advice = f"Did you mean `--index {near[0]}`?" if near else f"Use {', '.join(INDICES)}."
            raise StationwiseError(f"{word!r} is none of the ETCCDI indices. {advice}")
    return tuple(dict.fromkeys(_SPELLINGS[word.upper()] for word in words))
