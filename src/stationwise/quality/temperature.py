"""The checks of temperature that need nothing but the station's own climate."""

from collections.abc import Callable

import numpy as np

from stationwise.model.arrays import Integers, Mask
from stationwise.quality import _scans
from stationwise.quality._scans import share_on
from stationwise.quality.climate import Climate, Expectation
from stationwise.quality.lattice import plain_lattice
from stationwise.quality.record import Check, Daily, Record
from stationwise.quality.slips import TOO_SMALL, UNIT_SLIPS, Slip, best_slips, is_zero

WORLD_RECORDS = (-89.7, 57.2)
"""Half a degree beyond -89.2 and 56.7 C, for rounding."""
PERSISTENCE = 0.7
"""The usual correlation of an anomaly with that of the day before."""
# An outlier is wrong if it is so many standard deviations from the normal, and so many degrees
# beyond every usual value of the season. Ten degrees is the gap of Durre et al. (2010).
_OUTLIER, _GAP = 6.0, 10.0
_EXPLAINED_OUTLIER, _EXPLAINED_GAP = 5.0, 5.0
_SHARED_GAP = 15.0
_SUSPECT_OUTLIER, _SUSPECT_GAP = 4.0, 2.0
# The log-likelihood that a change of unit must gain, and the fewest days that make a spell.
_SUSPECT_GAIN, _WRONG_GAIN, _CERTAIN_GAIN, _SHORTEST_SPELL = 12.0, 20.0, 45.0, 3
# In C. Extremes that are read at different hours can cross by a little.
_CLEAR_CROSSING = 2.0
# A spell needs so many more days with equal extremes than without.
_EQUAL_DAYS = 6


def check_swaps(high: Record, low: Record, of_high: Expectation, of_low: Expectation) -> None:
    """Flag days whose maximum is below their minimum, if both fit the other's place."""
    (days,) = (low.values > high.values).nonzero()
    if not len(days):
        return
    explained = np.logical_or(*(one.flagged(Check.repeated, Check.stuck) for one in (high, low)))
    days = days[~explained[days]]
    as_high, as_low = high.values[days], low.values[days]
    kept = of_high.scores(as_high, days) ** 2, of_low.scores(as_low, days) ** 2
    swapped = of_high.scores(as_low, days) ** 2 + of_low.scores(as_high, days) ** 2
    # Otherwise one of the two is right, and the other is an outlier.
    fits = swapped < np.minimum(*kept) + 12
    # Columns are mostly swapped for days on end, and one of those may have had odd weather.
    fits |= np.isin(days - 1, days[fits]) | np.isin(days + 1, days[fits])
    fits &= swapped < np.add(*kept)
    clear = as_low - as_high >= _CLEAR_CROSSING
    # Where the two often cross by a little, they belong to different hours, and may cross by more.
    seldom = np.count_nonzero(~clear) <= max(0.002 * len(high.series), 0.2 * len(days))
    wrong, evidence = (clear & seldom)[fits], "TMAX is below TMIN, and each fits the other's place."
    high.flag(days[fits], Check.swapped, evidence, wrong=wrong, likely=as_low[fits])
    low.flag(days[fits], Check.swapped, evidence, wrong=wrong, likely=as_high[fits])


def check_equal_extremes(high: Record, low: Record, of_high: Climate, of_low: Climate) -> None:
    """Flag days with a zero for both extremes, and spells in which one was keyed for the other."""
    equal = high.values == low.values
    (days,) = equal.nonzero()
    if not len(days):
        return
    both = (high, of_high), (low, of_low)
    if len(zero := days[is_zero(high.values[days])]):
        rarity = np.maximum(*(climate.rarity(one.values[zero], zero)[0] for one, climate in both))
        for record in (high, low):
            record.flag(zero, Check.zero, "TMAX and TMIN are both zero.", wrong=rarity >= 3)
    if len(days) < _EQUAL_DAYS:
        return
    for start, stop in _scans.spells(2 * equal.astype(np.float32) - 1, float(_EQUAL_DAYS)):
        days = start + np.flatnonzero(equal[start:stop])
        misfits = [abs(np.mean(one.archived[days] - climate.normal[days])) for one, climate in both]
        evidence = "TMAX equals TMIN on {} days of this spell."
        for (record, _), own, other in zip(both, misfits, misfits[::-1], strict=True):
            record.flag(days, Check.repeated, evidence, len(days), wrong=own > 2 * other + 2)


def check_crossings(high: Record, low: Record) -> None:
    """Flag the days whose maximum is still below their minimum, though neither is to blame."""
    days = np.flatnonzero(high.values < low.values)
    evidence = "TMAX is {:v}, and TMIN {:v}."
    for record in (high, low):
        record.flag(days, Check.inconsistent, evidence, high.values[days], low.values[days])


def check_unit_spells(
    record: Record, expected: Expectation, persistence: float, climate: Climate | None
) -> None:
    """Flag spells that fit what is expected only in the other unit.

    Against the `climate` alone, a cold wave can look like a conversion made twice. A spell is
    then wrong only if much of it lies beyond all usual values, or the lattice bears that out.
    """
    model = record.archived, expected.mean, expected.scale
    for slip in UNIT_SLIPS:
        spells = _scans.slipped_spells(*model, slip.line, persistence, _SUSPECT_GAIN)
        for start, stop in spells.tolist():
            days = start + np.flatnonzero(~np.isnan(record.archived[start:stop]))
            if len(days) < _SHORTEST_SPELL:
                continue
            gain, if_too_small = (
                _scans.gain(*model, one.line, persistence, start, stop) for one in (slip, TOO_SMALL)
            )
            # In a warm season, a tenth of the true values looks much like a conversion made twice.
            named = TOO_SMALL if if_too_small > gain >= _CERTAIN_GAIN else slip
            _judge_spell(record, days, named, gain, expected, climate)


def _judge_spell(
    record: Record,
    days: Integers,
    slip: Slip,
    gain: float,
    expected: Expectation,
    climate: Climate | None,
) -> None:
    values, borne_out = record.archived[days], _lattice_bears_out(record, days, slip)
    if not (borne_out or gain >= _SUSPECT_GAIN):
        return
    if np.median(abs(expected.scores(slip.undo(values), days))) > 2:
        return
    if climate is None:
        unheard_of = np.median(abs(expected.scores(values, days))) >= _OUTLIER
    else:
        rarity, beyond = climate.rarity(values, days)
        unheard_of = np.mean((beyond >= _EXPLAINED_GAP) | (rarity >= _OUTLIER)) >= 1 / 3
    if borne_out is False and not unheard_of:
        return
    wrong = (gain >= _WRONG_GAIN and unheard_of) or gain >= _CERTAIN_GAIN
    wrong = wrong or bool(borne_out and len(days) > _SHORTEST_SPELL)
    if wrong and borne_out:
        days = _with_ends(record, days, slip, expected)
    if wrong or gain >= _SUSPECT_GAIN:
        evidence, true = (
            f"This spell of {{}} days fits {slip.told}.",
            slip.undo(record.archived[days]),
        )
        record.flag(days, slip.check, evidence, len(days), wrong=wrong, likely=true)


def _lattice_around(record: Record, days: Integers) -> float | None:
    before, after = record.values[: days[0]][-60:], record.values[days[-1] + 1 :][:60]
    return plain_lattice(np.concatenate([before, after]), record.step)


def _lattice_bears_out(record: Record, days: Integers, slip: Slip) -> bool | None:
    """Whether a spell lies on the lattice around it only once mended. None if nothing tells."""
    values, spacing = record.archived[days], _lattice_around(record, days)
    if spacing is None:
        return None
    if (own := share_on(values, spacing, record.step)) >= 0.9:
        return False
    mended = share_on(slip.undo(values), spacing, record.step * (1 + slip.factor))
    return True if own <= 0.6 and mended >= 0.85 else None


def _with_ends(record: Record, days: Integers, slip: Slip, expected: Expectation) -> Integers:
    """Lengthen a spell by the days at its ends that are off the lattice, and fit once mended."""
    spacing, ends = _lattice_around(record, days), [days[0], days[-1]]
    assert spacing is not None
    mended = expected.scores(slip.undo(record.archived))
    for side, direction in enumerate((-1, 1)):
        day = ends[side] + direction
        while 0 <= day < len(mended) and abs(day - ends[side]) <= 2 and abs(mended[day]) <= 4:
            if not share_on(record.archived[[day]], spacing, record.step):
                ends[side] = day
            day += direction
    return np.arange(ends[0], ends[1] + 1)


def check_climate(record: Record, climate: Climate, partner: Callable[[], Daily | None]) -> None:
    """Flag values far beyond all others of their season.

    `partner` gives the standard scores of the day's other extreme.
    """
    values, limits = record.values, (_SUSPECT_OUTLIER, _SUSPECT_GAP)
    days = _scans.rare_days(values, climate.normal, climate.season, climate.spreads, *limits)
    if not len(days):
        return
    rarity, beyond = climate.rarity(values[days], days)
    wrong = (rarity >= _OUTLIER) & (beyond >= _GAP)
    if (if_explained := (rarity >= _EXPLAINED_OUTLIER) & (beyond >= _EXPLAINED_GAP)).any():
        wrong |= if_explained & _slipped(record, climate, days)
    if wrong.any():
        shared = shared_by(partner(), days, values[days] - climate.normal[days])
        wrong &= ~shared | (beyond >= _SHARED_GAP)
    evidence = "It is {} standard deviations from the normal of {:v}."
    record.flag(days, Check.climate, evidence, rarity, climate.normal[days], wrong=wrong)


def shared_by(partner: Daily | None, days: Integers, departures: Daily) -> Mask:
    """Marks the departures that the other extreme's standard scores share, within a day.

    Foehn, or a pool of cold air, can lie over one station, but it moves both of its extremes.
    """
    if partner is None:
        return np.zeros(len(days), np.bool_)
    lags = np.arange(-1, 2)[:, None]
    scores = partner[np.clip(days + lags, 0, len(partner) - 1)] * np.sign(departures)
    return np.asarray((scores >= 2.5 + abs(lags)).any(axis=0))


def _slipped(record: Record, climate: Climate, days: Integers) -> Mask:
    """Marks the values that jump from the days on both sides, and that a slip would explain."""
    values, normal, scale = record.values, climate.normal, climate.expectation.scale[days]
    sides = np.clip([days - 1, days + 1], 0, len(values) - 1)
    around = np.nan_to_num(values[sides] - normal[sides])
    jump = abs(values[days] - normal[days] - around).min(axis=0)
    mean = normal[days] + PERSISTENCE * around.mean(axis=0)
    explained = (best_slips(values[days], days, mean, scale / 1.5)[0] >= 0) | is_zero(values[days])
    return np.asarray(explained & (jump >= np.maximum(4 * scale, _GAP)))
