"""The checks of rain. One gauge can catch a cloudburst, so nearly all verdicts are `suspect`."""

import numpy as np

from stationwise.model.arrays import Mask
from stationwise.quality import _scans
from stationwise.quality._fits import SEASONS
from stationwise.quality.climate import seasons
from stationwise.quality.neighbours import Consensus
from stationwise.quality.record import Check, Record, lagged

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
_MOST_INCHES, _INCHES_GAIN = 2.5, 14.0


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


def check_small_amounts(record: Record) -> None:
    """Flag spells whose many wet days are all small, as they are if inches pass for mm."""
    wet = np.flatnonzero(record.values > 0)
    season, small = seasons(record)[wet], record.values[wet] <= _MOST_INCHES
    shares = (np.bincount(season, small, SEASONS) + 1) / (np.bincount(season, None, SEASONS) + 1)
    # Drizzle comes in runs, so each day counts for less than its odds.
    score = np.where(small, -0.8 * np.log(shares[season]), -_INCHES_GAIN)
    for start, stop in _scans.spells(score.astype(np.float32), _INCHES_GAIN):
        days, evidence = (
            wet[start:stop],
            "None of these {} wet days has over {:v}, as if in inches.",
        )
        amounts = record.values[days]
        record.flag(days, Check.unit, evidence, len(days), amounts.max(), likely=amounts * 25.4)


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
    runs = [(a, b) for a, b, _ in _scans.streaks(values, 10, np.nan).tolist() if values[a] == 0]
    if not runs:
        return
    days = np.bincount(season, ~np.isnan(values), SEASONS)
    chance = (np.bincount(season, values >= WET, SEASONS) / np.maximum(days, 1))[season]
    starts, stops = np.array(runs).T

    def totals(daily: np.ndarray) -> np.ndarray:
        sums = np.append(0, np.cumsum(daily))
        # A neighbour may book the first or the last day's rain a day off.
        return np.asarray(sums[stops - 1] - sums[starts + 1])

    usual = totals(chance)
    missed = usual >= max(25, 2.5 * np.quantile(usual, 0.95, method="lower"))
    wet_days = usual
    if near is not None:
        known = totals(near.count >= 2) >= 0.8 * (stops - starts - 2)
        amounts = np.nan_to_num(near.mean) ** 2
        wet_days = np.where(known, totals(amounts >= 2 * WET), usual)
        missed = np.where(known, (wet_days >= 2) & (totals(amounts) >= 20), missed)
    for run in np.flatnonzero(missed):
        evidence = "These {} days are all dry, where about {} wet ones are expected."
        dry = np.arange(starts[run], stops[run])
        record.flag(dry, Check.zero, evidence, len(dry), wet_days[run])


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
        (values >= 4) & (before >= 2) & (values >= expected + before / 3) & (before > expected / 6)
    )
    days = np.flatnonzero(summed & unread & enough & (monday | blank))
    evidence = "The two days before are dry or blank here, but had {:v} at the neighbours."
    record.flag(days, Check.accumulated, evidence, before[days])

    most = np.maximum(near.highest, 0) ** 2
    days = np.flatnonzero(enough & (values >= np.maximum(1.3 * most + 10, 4 * expected + 25)))
    fits = (values[days] / 10 <= 2 * most[days]) & (values[days] / 10 >= expected[days] / 3)
    evidence = "No neighbour had more than {:v} on this day or the days beside it."
    for check, these, factor in ((Check.decimal, fits, 0.1), (Check.neighbours, ~fits, np.nan)):
        chosen = days[these]
        record.flag(chosen, check, evidence, most[chosen], likely=values[chosen] * factor)
