"""The checks of rain. One gauge can catch a cloudburst, so nearly all verdicts are `suspect`."""

import numpy as np

from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.quality import _scans
from stationwise.quality._climate import SEASONS
from stationwise.quality.climate import seasons
from stationwise.quality.neighbours import Consensus
from stationwise.quality.record import Check, Daily, Record, lagged

WORLD_RECORDS = (0.0, 1825.0)
WET = 1.0
# An amount is measured against the station's wet day at this quantile, or its fifth wettest.
_HEAVY_QUANTILE, _HEAVY_RANK, _FEWEST_WET = 0.995, 5, 15
_SUSPECT_RATIO, _WRONG_RATIO = 3.0, 8.0
# In mm. Storms have brought deserts a year's rain several times over, but less than this.
_CLOUDBURST, _DOWNPOUR = 500.0, 50.0
_MONDAY = 4
"""1970 began on a Thursday."""
_UNIT_FACTORS = {
    10: (Check.decimal, "divided by ten"),
    0.1: (Check.decimal, "multiplied by ten"),
    1 / 25.4: (Check.unit, "they were in inches"),
}
_SCALE_GAIN = 9.0
# In mm: the step of gauges that are read in inches, and the bins in which amounts are counted.
_HUNDREDTH_INCH, _BIN, _BINS = 0.254, 0.1, 4_000
# The log-likelihood by which a spell must be likelier in another unit.
_UNIT_GAIN = 11.0
# The logarithms of the odds against a dry spell, by the neighbours and by the climate.
_SHORTEST_DRY, _DRY_ODDS, _DROUGHT_ODDS = 10, 8.0, 11.0


def check_amounts(record: Record) -> None:
    """Flag amounts far above the station's other heavy falls."""
    wet = record.values[record.values >= WET]
    if len(wet) < _FEWEST_WET:
        return
    rank = len(wet) - max(round((1 - _HEAVY_QUANTILE) * len(wet)), _HEAVY_RANK)
    heavy = np.partition(wet, rank)[rank]
    days = np.flatnonzero(record.values >= max(_SUSPECT_RATIO * heavy, _DOWNPOUR))
    amounts = record.values[days]
    # A short record may not yet have met its climate's cyclones.
    wrong = (amounts >= max(_WRONG_RATIO * heavy, _CLOUDBURST)) & (len(wet) >= 20 * _FEWEST_WET)
    evidence = "It is {} times the station's heavy falls of {:v}."
    likely = np.where(wrong & (amounts <= 15 * heavy), amounts / 10, np.nan)
    record.flag(days, Check.climate, evidence, amounts / heavy, heavy, wrong=wrong, likely=likely)


def check_units(record: Record) -> None:
    """Flag spells whose amounts the station seldom has, but would have in another unit."""
    wet = np.flatnonzero(record.values > 0)
    if len(wet) < _FEWEST_WET:
        return
    amounts = record.values[wet]
    for factor, score in ((1 / 25.4, _as_inches(record, wet)), (10, _as_tenths(amounts))):
        for start, stop in _scans.spells(score.astype(np.float32), _UNIT_GAIN).tolist():
            check, told = _UNIT_FACTORS[factor]
            evidence = f"These {{}} wet days are usual for the station only if {told}."
            true = amounts[start:stop] / factor
            record.flag(wet[start:stop], check, evidence, stop - start, likely=true)


def _as_inches(record: Record, wet: Integers) -> Floats:
    """For each wet day, the log-likelihood that it gains if its amount is in inches.

    Amounts are counted one by one, so those that the station's gauge never gives say most.
    """
    amounts, season = record.values[wet], seasons(record)[wet]
    own, slipped = (_bins(one) for one in (amounts, amounts / 25.4))
    if record.step >= _BIN / 2:
        slipped = slipped[slipped > 0]  # These would be archived as dry.
    usual, if_slipped = (np.bincount(one, minlength=_BINS) for one in (own, slipped))
    ratio = (if_slipped / max(len(slipped), 1) + 1e-5) / ((usual + 1) / len(own))
    # Some seasons bring nothing but drizzle.
    small = amounts <= 2.5
    shares = (np.bincount(season, small, SEASONS) + 1) / (np.bincount(season, None, SEASONS) + 1)
    drizzly = np.log(np.maximum(shares / max(small.mean(), 0.01), 1))
    # Drizzle comes in runs, so each day counts for less than its odds.
    return np.asarray(0.8 * (np.log(ratio[own]).clip(None, 4) - drizzly[season]))


def _as_tenths(amounts: Daily) -> Floats:
    """For each wet day, the log-likelihood that it gains if its decimal point was lost."""
    # Five bins to a factor of ten, from 0.01 mm.
    size = (5 * np.log10(amounts) + 10.01).clip(5, 30).astype(np.intp)
    counts = np.bincount(size, minlength=31) + 1
    whole = _is_round(amounts)
    return np.where(
        whole, np.log(counts[size - 5] / counts[size] / max(whole.mean(), 0.1)).clip(-4, 4), -6
    )


def _bins(amounts: Daily) -> Integers:
    return np.minimum(amounts / _BIN + 0.5, _BINS - 1).astype(np.int64)


def _is_multiple(amounts: Daily | Floats, step: float) -> Mask:
    return np.asarray(abs(amounts - step * np.rint(amounts / step)) <= 0.051)


def _is_round(amounts: Daily) -> Mask:
    """Marks whole mm and whole tenths of an inch, as a lost decimal point leaves them."""
    return _is_multiple(amounts, 1.0) | _is_multiple(amounts, 10 * _HUNDREDTH_INCH)


def check_lattice(record: Record) -> None:
    """Flag large amounts in whole mm, among others that were all read in hundredths of an inch."""
    wet = np.flatnonzero(record.values >= WET)
    amounts = record.values[wet]
    (off,) = np.nonzero(~_is_multiple(amounts, _HUNDREDTH_INCH))
    if len(wet) < 2 * _FEWEST_WET or not len(off):
        return
    gaps = np.diff(off, prepend=-len(wet), append=2 * len(wet))
    off = off[np.minimum(gaps[:-1], gaps[1:]) > _FEWEST_WET]
    large = amounts[off]
    slipped = (large >= 10) & _is_multiple(large, 1.0) & _is_multiple(large / 10, _HUNDREDTH_INCH)
    evidence = "It is no whole hundredth of an inch, as those around it are, unless divided by ten."
    record.flag(wet[off[slipped]], Check.decimal, evidence, likely=large[slipped] / 10)


def check_weekends(record: Record) -> None:
    """Flag wet Mondays in spells whose Sundays are never wet (Viney and Bates 2004)."""
    values = record.values
    monday = np.arange((_MONDAY - record.first) % 7, len(values), 7)
    monday = monday[monday >= 5]
    wet_sunday, wet_monday = values[monday - 1] > 0, values[monday] > 0
    # If the gauge is read daily, a wet Sunday before a dry Monday is as likely as the reverse.
    score = np.where(wet_sunday, -4, np.where(wet_monday, np.log(1.6), 0)).astype(np.float32)
    for start, stop in _scans.spells(score, 7):
        days = monday[start:stop][(wet_monday & ~wet_sunday)[start:stop]]
        evidence = "From {:d}, {} Mondays are wet after a Sunday that is dry or blank."
        record.flag(days, Check.accumulated, evidence, days[0], len(days))


def check_dry_spells(record: Record, near: Consensus | None) -> None:
    """Flag runs of zeros through which the neighbours, or the climate, had much rain."""
    values, season = record.values, seasons(record)
    runs = _scans.streaks(values, _SHORTEST_DRY, np.nan)
    runs = runs[values[runs[:, 0]] == 0]
    if not len(runs):
        return
    # Dry days come in spells, so the climate's chance is that of a dry day after a dry one.
    after_dry = np.where(lagged(values, 1) == 0, values, np.float32(np.nan))
    odds = _scans.odds_against_dry(after_dry, season, values) / np.float32(_DROUGHT_ODDS)
    if near is not None:
        known = near.count >= 1.5
        wetness = np.where(known, 2 * near.mean.clip(0, 6), 0).astype(np.uint8)
        told = _scans.odds_against_dry(np.where(known, values, np.float32(np.nan)), wetness, values)
        odds = np.where(known, told / np.float32(_DRY_ODDS), odds)
    # A neighbour may book the first or the last day's rain a day off.
    totals = np.add.reduceat(odds, (runs[:, :2] + [1, -1]).ravel())[::2]
    for start, stop, size in runs[totals >= 1].tolist():
        where = "the neighbours' rain" if near and known[start:stop].mean() > 0.5 else "the season"
        evidence = f"These {{}} days are all dry, which is unlikely given {where}."
        record.flag(np.arange(start, stop), Check.zero, evidence, size)


def check_scale(record: Record, near: Consensus) -> None:
    """Flag spells whose amounts are those of the neighbours only on another scale."""
    values, expected = record.values, near.mean**2
    wet = np.flatnonzero((values > 0) & (near.mean >= 1.5) & (near.count >= 2))
    if len(wet) < _FEWEST_WET:
        return
    ratio = np.log(values[wet] / expected[wet])
    ratio -= np.median(ratio)
    # A shower often misses one gauge, so a small share of the neighbours' rain says less.
    for middle, slope, limits in (
        (1.3, 2.0, (-4, 2.5)),
        (-1.2, -1.5, (-5, near.mean[wet].clip(0, 3) - 0.5)),
    ):
        score = np.clip(slope * (ratio - middle), *limits).astype(np.float32)
        for start, stop in _scans.spells(score, _SCALE_GAIN):
            typical = np.median(ratio[start:stop])
            factor = min(_UNIT_FACTORS, key=lambda one: abs(np.log(one) - typical))
            days = np.arange(wet[start], wet[stop - 1] + 1)
            days = days[values[days] > 0]
            check, told = _UNIT_FACTORS[factor]
            evidence = f"The amounts of this spell fit the neighbours' if {told}."
            record.flag(days, check, evidence, likely=values[days] / factor)


def check_against_neighbours(record: Record, near: Consensus) -> None:
    """Flag sums of several days, and falls that no neighbour shares."""
    values, expected = record.values, np.maximum(near.mean, 0) ** 2
    enough: Mask = near.count >= 2
    unread = ~(lagged(values, 1) > 0) & ~(lagged(values, 2) > 0)
    before = lagged(expected, 1) + lagged(expected, 2)
    monday = (np.arange(len(values)) + record.first) % 7 == _MONDAY
    blank = np.isnan(lagged(record.archived, 1))
    summed = (
        (values >= 4) & (before >= 1) & (values >= expected + before / 4) & (before > expected / 10)
    )
    days = np.flatnonzero(summed & unread & enough & (monday | blank))
    evidence = "The two days before are dry or blank here, but had {:v} at the neighbours."
    record.flag(days, Check.accumulated, evidence, before[days])

    most = np.maximum(near.highest, 0) ** 2
    days = np.flatnonzero(enough & (values >= 25))
    amounts, highest, mean = values[days], most[days], expected[days]
    far = amounts >= np.maximum(1.3 * highest + 10, 4 * mean + 25)
    # A lost decimal point leaves a round amount, and few others are.
    days = days[far | (_is_round(amounts) & (amounts >= np.maximum(highest, 3.5 * mean + 25)))]
    fits = (values[days] / 10 <= 2 * most[days]) & (values[days] / 10 >= expected[days] / 3)
    # A downpour is likelier than a slip if it is the nearer of the two to the wettest neighbour.
    fits &= values[days] ** 2 / 10 >= most[days] ** 2
    evidence = "No neighbour had more than {:v} on this day or the days beside it."
    for check, these, factor in ((Check.decimal, fits, 0.1), (Check.neighbours, ~fits, np.nan)):
        chosen = days[these]
        record.flag(chosen, check, evidence, most[chosen], likely=values[chosen] * factor)
