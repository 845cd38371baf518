"""Values that differ from what the neighbours, the days around and the other extreme foretell."""

import numpy as np

from stationwise.model.arrays import Integers, Mask
from stationwise.quality import _regressions, _scans
from stationwise.quality._climate import seasonal_scale
from stationwise.quality.climate import Climate, Expectation
from stationwise.quality.lattice import Lattice
from stationwise.quality.neighbours import Consensus
from stationwise.quality.record import Check, Daily, Record, lagged
from stationwise.quality.slips import LEAST_MOVE, SLIPS, best_slips, is_zero
from stationwise.quality.temperature import shared_by

_LEAST_SCALE = 0.5
# Each verdict needs so many standard deviations and so many degrees.
_SUSPECT, _SUSPECT_ALONE = (2.2, 4.0), (3.6, 4.5)
_SUSPECT_OFF_LATTICE = (1.8, 2.5)
_WRONG, _WRONG_IF_EXPLAINED = (8.0, 12.0), (6.0, 9.0)
# Against neighbours their product must reach this too, so that 7 C count at fewer deviations
# than 4 C do.
_SUSPECT_PRODUCT = 14.0
# A standard score beyond this may be an error, and is no evidence about the days around.
_DOUBTFUL = 3.6
# A slip makes a value suspect if undoing it lowers the squared score by this much.
_EXPLAINED, _EXPLAINED_ALONE = 8.0, 13.0
# In C: how far a wrong value lies beyond the anomalies of all neighbours on three days.
_UNSHARED = 4.0
# And how many times further from their estimate than all but one in 200 of the station's values.
_UNPRECEDENTED = 1.8
_SHIFT_GAIN, _RAIN_SHIFT_GAIN, _SHORTEST_SHIFT = 15.0, 7.0, 5
_SOURCES = np.array(["The days around it", "The neighbours"], object)
_OFF_LATTICE = np.array(["", ", and it is off the lattice of its era"], object)


def from_neighbours(record: Record, climate: Climate, near: Consensus | None) -> Expectation:
    """What the neighbours foretell; on days without any, the climate."""
    if near is None:
        return climate.expectation
    mean = climate.normal + near.mean
    # Estimates are worse where the neighbours disagree or are few.
    typical = seasonal_scale(record.values - mean, climate.season)
    shape = np.sqrt(0.6 * typical**2 + near.scatter**2) * np.sqrt(1 + 0.5 / near.count)
    scale = shape * seasonal_scale((record.values - mean) / shape, climate.season)
    scale *= _yearly_scale((record.values - mean) / scale)
    known, usual = ~np.isnan(mean), climate.expectation
    return Expectation(
        np.where(known, mean, usual.mean),
        np.where(known, np.maximum(scale, _LEAST_SCALE), usual.scale),
    )


def refined(
    record: Record, climate: Climate, expected: Expectation, partner: Daily | None
) -> Expectation:
    """Improve on `expected` with the scores of the days beside, and of the other extreme."""
    scores = expected.scores(record.values)
    foretold, lost = _regressions.from_days_around(
        scores, scores[:0] if partner is None else partner, _DOUBTFUL
    )
    shape = np.sqrt(seasonal_scale(scores - foretold, climate.season) ** 2 + lost)
    return Expectation(
        expected.mean + foretold * expected.scale, np.maximum(shape * expected.scale, _LEAST_SCALE)
    )


def _yearly_scale(scores: Daily) -> Daily:
    """A factor for each day's year, since observers differ in their care."""
    starts = np.arange(0, len(scores), _regressions.YEAR)
    held = ~np.isnan(scores)
    sums = np.add.reduceat(np.where(held, np.minimum(abs(scores), 3), 0), starts)
    factor = (sums / 0.8 + 100) / (np.add.reduceat(held, starts, dtype=np.int32) + 100)
    return np.asarray(factor.astype(np.float32).repeat(_regressions.YEAR)[: len(scores)])


def check_shifts(record: Record, departures: Daily, near: Consensus) -> None:
    """Flag spells that agree with the neighbours far better a day earlier or later.

    The neighbours' estimates allow for a lasting difference in the hour of observation.
    """
    # Rain has fewer telling days, and its dates slip less often.
    least, cost = (_RAIN_SHIFT_GAIN, 0.01) if record.is_rain else (_SHIFT_GAIN, 0.1)
    ratios = _regressions.shift_ratios(departures, near.mean)
    scores = np.minimum(4.5 * np.log(ratios, out=ratios) - cost, 4)
    for lag, told, score in zip((1, -1), ("late", "early"), scores, strict=True):
        spells = _scans.spells(score, least).tolist()
        spans = [np.arange(*ends) for ends in spells if ends[1] - ends[0] >= _SHORTEST_SHIFT]
        if not spans:
            continue
        days, sizes = np.concatenate(spans), np.array(list(map(len, spans)))
        true = lagged(record.archived, -lag)[days]
        moved = true != record.archived[days]
        evidence = f"Against the neighbours, this spell of {{}} days stands a day {told}."
        lengths = sizes.repeat(sizes)[moved]
        record.flag(days[moved], Check.shifted, evidence, lengths, likely=true[moved])


def check_outliers(
    record: Record,
    climate: Climate,
    expected: Expectation,
    near: Consensus | None,
    lattice: Lattice | None,
    partner: Daily | None,
) -> None:
    """Flag values far from what is expected, and name the slip that explains each, if one does.

    `partner` holds the standard scores of the day's other extreme.
    """
    earlier = record.flagged(Check.climate, Check.impossible)
    scores = expected.scores(record.archived)
    far = abs(record.archived - expected.mean) >= _SUSPECT_OFF_LATTICE[1]
    days = np.flatnonzero((far & (abs(scores) >= _SUSPECT_OFF_LATTICE[0])) | earlier)
    days = days[~np.isnan(record.values[days]) | earlier[days]]
    values, mean, scale = record.archived[days], expected.mean[days], expected.scale[days]
    score, miss = abs(scores[days]), abs(values - mean)
    slip, likely, square = best_slips(values, days, mean, scale, lattice)
    zero = is_zero(values) & (miss >= LEAST_MOVE - 1)
    stray = lattice.stray[days] if lattice else np.zeros(len(days), np.bool_)
    consulted = near.count[days] > 0 if near else np.zeros(len(days), np.bool_)

    def exceeds(limits: tuple[float, float]) -> Mask:
        return np.asarray((score >= limits[0]) & (miss >= limits[1]))

    explained = score**2 - np.where(zero, 0, square) >= np.where(
        consulted, _EXPLAINED, _EXPLAINED_ALONE
    )
    far = np.where(
        consulted, exceeds(_SUSPECT) & (score * miss >= _SUSPECT_PRODUCT), exceeds(_SUSPECT_ALONE)
    )
    suspect = far | explained | (stray & exceeds(_SUSPECT_OFF_LATTICE)) | earlier[days]
    wrong = exceeds(_WRONG) | ((explained | stray) & exceeds(_WRONG_IF_EXPLAINED))
    wrong[wrong] = _unshared(record, days[wrong], climate, scores, near, partner)
    # What was wrong by the climate alone stays so, and is told anew with what is now known.
    wrong |= np.isnan(record.values[days])
    record.values[days[earlier[days]]] = values[earlier[days]]

    def flag(these: Mask, check: Check, told: str, true: Daily | None = None) -> None:
        if not these.any():
            return
        sources = _SOURCES[consulted[these].astype(np.intp)]
        off = _OFF_LATTICE[stray[these].astype(np.intp)]
        record.flag(
            days[these],
            check,
            f"{{}} suggest {{:v}}{{}}.{told}",
            *(sources, mean[these], off),
            wrong=wrong[these],
            likely=np.nan if true is None else true[these],
        )

    flag(suspect & zero, Check.zero, " A blank may have been keyed as zero.")
    for number, one in enumerate(SLIPS):
        flag(suspect & ~zero & (slip == number), one.check, f" It fits {one.told}.", likely)
    rest = suspect & ~zero & (slip < 0)
    flag(rest & consulted, Check.neighbours, "")
    flag(rest & ~consulted, Check.spike, "")


def _unshared(
    record: Record,
    days: Integers,
    climate: Climate,
    scores: Daily,
    near: Consensus | None,
    partner: Daily | None,
) -> Mask:
    """Marks the departures that nothing else shares: no neighbour, nor the day's other extreme."""
    if near is None or not len(days):
        return np.zeros(len(days), np.bool_)
    anomaly = record.archived[days] - climate.normal[days]
    beyond = np.maximum(anomaly - near.highest[days], near.lowest[days] - anomaly)
    alone = (near.count[days] >= 2.5) & (beyond >= _UNSHARED)
    alone &= ~shared_by(partner, days, scores[days])
    # A summit above the fog differs from the valleys for days on end, and in every winter.
    sides = np.clip([days - 1, days + 1], 0, len(scores) - 1)
    alone &= ~(scores[sides] * np.sign(scores[days]) >= _DOUBTFUL).any(axis=0)
    if not alone.any():
        return np.asarray(alone)
    misses = abs(record.values - climate.normal - near.mean)
    misses = misses[~np.isnan(misses)]
    rank = len(misses) - 1 - max(len(misses) // 200, 3)
    usual = np.partition(misses, rank)[rank] if rank > 0 else np.inf
    alone &= abs(anomaly - near.mean[days]) >= _UNPRECEDENTED * usual
    return np.asarray(alone & ~record.flagged(Check.shifted)[days])
