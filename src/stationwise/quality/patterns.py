"""Errors that show as patterns which weather does not make: stuck and repeated values."""

import math
from collections.abc import Callable

import numpy as np

from stationwise.model.arrays import Integers
from stationwise.quality import _scans
from stationwise.quality.record import Check, Daily, Record
from stationwise.quality.slips import is_zero

# The odds against a run of equal values, as logarithms, and the fewest days for each verdict.
_SUSPECT_ODDS, _WRONG_ODDS = 9, 18
_SUSPECT_RUN, _WRONG_RUN = 5, 7
_SHORTEST_COPY, _COPIED_RAIN_ODDS = 14, 24
# Last month's sheet, or last year's, is the one most often keyed again. So few distances give
# chance far fewer tries.
_SHEETS, _RECOPIED_SHEET_ODDS = (28, 29, 30, 31, 365, 366), 13
_DRIZZLE = 1.0

Misfit = Callable[[Integers], float]
"""How badly the values of some days suit them, as a negative log-likelihood."""


def check_stuck(record: Record) -> None:
    """Flag runs of one value that are too long for how often this station repeats a value."""
    values, dry = record.values, 0.0 if record.is_rain else np.nan
    for start, stop, size in _scans.streaks(values, _SUSPECT_RUN, dry).tolist():
        value = values[start]
        # Calm weather lasts, so each further repeat is likelier than the first, and most of
        # all where values are coarse beside the weather.
        chance = _scans.chance_of_repeat(values, start, stop, dry)
        odds = -(0.8 - 0.6 * chance) * (size - 1) * math.log(chance)
        if odds < _SUSPECT_ODDS or (record.is_rain and value < _DRIZZLE and size < 2 * _WRONG_RUN):
            continue
        days, zero = np.arange(start, stop), not record.is_rain and is_zero(value)
        # Melting snow can hold the air at freezing. Rain may be a true total, spread evenly.
        long = size >= _WRONG_RUN * (2 if zero else 1) and not record.is_rain
        # The first value of the run was probably read.
        wrong = (odds >= _WRONG_ODDS and long) & ((days > start) | zero)
        check = Check.zero if zero else Check.stuck
        record.flag(days, check, "The same value stands on {} days in a row.", size, wrong=wrong)


def find_copies(record: Record) -> list[tuple[Integers, Integers]]:
    """Pairs of stretches with the same values, and too much variety for that to be chance."""
    pairs, values = [], record.values
    ranked = np.sort(values[values > 0]) if record.is_rain else values
    for first, second, length in _scans.copies(values, _SHORTEST_COPY).tolist():
        days = np.arange(length)
        shared = values[first + days]
        shared = shared[shared == values[second + days]]
        distinct, changes = len(np.unique(shared)), int(np.count_nonzero(np.diff(shared)))
        if record.is_rain:
            least = _RECOPIED_SHEET_ODDS if second - first in _SHEETS else _COPIED_RAIN_ODDS
            varied = distinct >= 3 and _odds_of_rain(record, ranked, shared) >= least
        else:
            varied = changes >= 12 and distinct >= (4 if len(shared) >= 28 else 9)
        if varied:
            pairs.append((first + days, second + days))
    return pairs


def _odds_of_rain(record: Record, ranked: Daily, amounts: Daily) -> float:
    """The logarithm of the odds against some days having just these amounts.

    `ranked` holds all the record's wet days, in order of size.
    """
    # Dry days come in spells, so each says less than its share of all days suggests.
    wet, dry = amounts[amounts > 0], np.count_nonzero(amounts == 0)
    alike = ranked.searchsorted(wet, "right") - ranked.searchsorted(wet)
    return float(np.log(len(record.series) / alike).sum() + 0.15 * dry)


def flag_copies(
    record: Record, pairs: list[tuple[Integers, Integers]], misfit: Misfit, decisive: float
) -> None:
    """Both copies are suspect. One is wrong if it suits its days worse by a `decisive` margin."""
    evidence = "These {} days have the same values as those from {:d}."
    for first, second in pairs:
        worse = misfit(second) - misfit(first)
        for days, other, margin in ((first, second, -worse), (second, first, worse)):
            wrong = margin >= decisive
            record.flag(days, Check.repeated, evidence, len(days), other[0], wrong=wrong)
