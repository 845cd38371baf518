"""Each station's steps, judged from its departures alone.

Each year of a record has one candidate for a step, whose month is uncertain. Arrays have the shape
(12, rows), and hold the records of a few stations end to end, so that they stay in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from stationwise._runtime import inlined, vector_kernel
from stationwise.averaging.breaks._filter import Blocks, posterior
from stationwise.averaging.solver.levels import Walk
from stationwise.model.arrays import Floats, Int32s, Integers, Mask, Singles

SPIKE_SIGMAS = 3.0
"""A value this far from the running median is a spike, and must not be taken for two steps."""
SEASONAL_RENEWAL = np.float32(0.6)
"""Each pass moves the seasonal part only this far, or neighbours would overshoot each other."""
REMOTE = np.float32(50)
"""A departure fades from the evidence once its variance is this many times the station's noise.
It is then a small residual divided by one less a leverage of nearly one, which is not reliable."""
SUSPECT_ODDS = 0.5
"""The prior odds of a step at a gap or an announced change: one chance in three."""
CERTAIN = 1e30
"""Prior odds that no evidence can overturn."""
HARMONICS = np.array(
    [wave(k * np.pi * np.arange(12) / 6) for k in (1, 2, 3) for wave in (np.cos, np.sin)], "f4"
)
"""(6, 12): the shapes in which a step's size varies with the season."""
ZERO, ONE, TINY = np.float32(0), np.float32(1), np.float32(1e-30)
"""Python's own numbers would turn the loops into double precision."""

Means = tuple[Singles, Singles, Singles]
"""The first three fields of `Blocks`."""


class Evidence(NamedTuple):
    """What the other stations say of each one."""

    rows: Integers
    """As in `Panel`."""
    residual: Singles
    """Each adjusted value less what the others predict."""
    removed: Singles
    """The annual part of the steps that it was adjusted for. The two add up to its *departure*."""
    precision: Singles
    present: Mask
    noise: Floats
    """(stations, 12): the variance of a value's own noise."""
    spread: Floats
    long_run_variance: Floats
    """Each station's, as in `ResidualNoise`."""


class Prior(NamedTuple):
    """What is assumed of steps before a station's values are seen."""

    odds: float
    """Of a step in an ordinary month."""
    dates: Integers
    date_odds: Floats
    """The odds at some station-months, which are sorted."""
    allowed: Mask
    """The rows whose steps are not rejected."""
    final: bool
    """Rejected steps are put back only at the end, or the neighbours would take them up."""
    size_mean: float
    size_variance: float
    announced_variance: float
    """Of the size of a step at a date whose odds are at least SUSPECT_ODDS."""
    slow_share: float
    """As in `Habits`."""
    seasonal_variance: Floats
    """Of each harmonic of a step's size."""


class Steps(NamedTuple):
    """The posterior of each row's candidate. A station's first row has none."""

    probability: Floats
    size: Floats
    variance: Floats
    """The mean and variance of the size, if there is a step."""
    month_share: Singles
    """(12, rows): the chance of each month, if there is a step."""
    annual: Singles
    seasonal: Singles
    """(12, rows): two parts of the expected sum of the steps, less its latest value."""


def find_steps(first: int, stop: int, evidence: Evidence, prior: Prior, out: Steps) -> None:
    """Fill `out` for the stations from `first` up to `stop`."""
    low, high = evidence.rows[first], evidence.rows[stop]
    rows, values, weight = _records(evidence, np.arange(first, stop))
    odds = evidence.present[:, low:high] * np.float32(prior.odds)
    special = slice(*np.searchsorted(prior.dates, [12 * low, 12 * high]))
    odds[prior.dates[special] % 12, prior.dates[special] // 12 - low] = prior.date_odds[special]
    odds[:, rows[:-1]] = 0

    share, starts, chance = _candidates(_contrast(rows, values, weight), odds)
    # The levels on either side date a step better than the contrast, so the last pass goes again.
    for _ in range(2 if prior.final else 1):
        size_variance = np.interp(
            odds[starts, np.arange(len(starts))],
            [prior.odds, SUSPECT_ODDS],
            [prior.size_variance, prior.announced_variance],
        )
        blocks = Blocks(*_block_means(values, weight, starts), chance, size_variance.astype("f4"))
        found = posterior(rows, blocks, prior.size_mean, prior.slow_share)
        probability, size, variance, before, after = found
        share, starts, chance = _candidates(_between_levels(values, weight, before, after), odds)
    allowed = probability * prior.allowed[low:high]
    probability = allowed if prior.final else probability
    taken = _running(share)
    annual = _summed(rows, probability * size, taken)

    if len(prior.seasonal_variance):
        values -= annual
        total, weighted = (
            np.add.reduceat(array.sum(axis=0), rows[:-1]) for array in (weight, weight * values)
        )
        values -= np.repeat(weighted / np.maximum(total, TINY), np.diff(rows))
        earlier = out.seasonal[:, low:high]
        values += earlier
        freedom = np.outer(prior.seasonal_variance, allowed)
        seasonal = _seasonal(rows, values, weight, starts, taken, freedom)
        earlier += SEASONAL_RENEWAL * (seasonal - earlier)
    out.probability[low:high] = probability
    out.size[low:high], out.variance[low:high] = size, variance
    out.month_share[:, low:high], out.annual[:, low:high] = share, annual


def yearly_means(evidence: Evidence, stations: Integers) -> tuple[Integers, Means]:
    """The bounds of some stations' records, and their calendar years as blocks."""
    rows, values, weight = _records(evidence, stations)
    return rows, _block_means(values, weight, np.zeros(rows[-1], np.int32))


@vector_kernel
def _records(evidence: Evidence, stations: Integers) -> tuple[Integers, Singles, Singles]:
    """The bounds of some stations' rows, their departures, and the weights in a long mean."""
    rows = np.zeros(len(stations) + 1, np.int64)
    rows[1:] = np.cumsum(evidence.rows[stations + 1] - evidence.rows[stations])
    values, weight = np.empty((12, rows[-1]), np.float32), np.empty((12, rows[-1]), np.float32)
    for m in range(12):
        for k, i in enumerate(stations):
            remote = REMOTE * np.float32(evidence.noise[i, m])
            scale = np.float32(1 / evidence.long_run_variance[i])
            source, target = np.uint64(evidence.rows[i]), np.uint64(rows[k])
            for year in range(np.uint64(rows[k + 1] - rows[k])):
                r, own = source + np.uint64(year), target + np.uint64(year)
                reliable = (remote * evidence.precision[m, r]) ** 4
                values[m, own] = evidence.residual[m, r] + evidence.removed[m, r]
                weight[m, own] = scale * evidence.precision[m, r] * reliable / (ONE + reliable)
    for k, i in enumerate(stations):
        limit = (SPIKE_SIGMAS * evidence.spread[i]) ** 2 / evidence.long_run_variance[i]
        _despike(values, weight, rows[k], rows[k + 1], np.float32(limit))
    return rows, values, weight


@vector_kernel
def _despike(values: Singles, weight: Singles, low: int, high: int, limit: np.float32) -> None:
    """Pull spikes towards the running median of five, which a step passes through unharmed."""
    x, w = np.empty(12 * (high - low), np.float32), np.empty(12 * (high - low), np.float32)
    at, seen = np.empty(12 * (high - low), np.int64), 0
    for row in range(low, high):
        for m in range(12):
            x[seen], w[seen], at[seen] = values[m, row], weight[m, row], 12 * row + m
            seen += 1 if weight[m, row] > 0 else 0
    if seen < 5:
        return
    median = np.empty(seen, np.float32)
    for k in range(seen - 4):
        median[k + 2] = _median(x[k], x[k + 1], x[k + 2], x[k + 3], x[k + 4])
    median[:2], median[-2:] = median[2], median[-3]
    for k in range(seen):
        excess = (x[k] - median[k]) ** 2 * w[k]
        if excess > limit:
            values[at[k] % 12, at[k] // 12] = median[k] + (x[k] - median[k]) * limit / excess


@inlined
def _median(a: float, b: float, c: float, d: float, e: float) -> float:
    low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
    return max(min(low, high), min(max(low, high), e))


@vector_kernel
def _running(monthly: Singles) -> Singles:
    """The sums from January to each month. NumPy's own are slow along this axis."""
    sums = monthly.copy()
    for m in range(1, 12):
        for r in range(sums.shape[1]):
            sums[m, r] += sums[m - 1, r]
    return sums


def _contrast(rows: Integers, values: Singles, weight: Singles) -> Singles:
    """The log likelihood of a step in each month, from the 24 months on either side alone.

    Whole years cancel seasonal errors.
    """
    station = np.repeat(np.arange(len(rows) - 1), np.diff(rows))
    padded = np.pad(station, 2, constant_values=-1)
    own = np.array([padded[k : k + rows[-1]] == station for k in range(5)], np.float32)
    earlier, later = _both_sides(weight * values, own)
    before, after = _both_sides(weight, own)
    step = later * before - earlier * after
    return np.asarray(step * step / (2 * before * after * (before + after) + np.float32(1e-12)))


@vector_kernel
def _both_sides(monthly: Singles, own: Singles) -> tuple[Singles, Singles]:
    """The sums of the 24 months before each month, and of the 24 from it on.

    `own` (5, rows) is one where the rows from two before to two after are the same station's.
    """
    years = monthly.shape[1]
    head, tail = np.zeros((13, years + 4), np.float32), np.zeros((13, years + 4), np.float32)
    for m in range(12):
        for r in range(years):
            head[m + 1, r + 2] = head[m, r + 2] + monthly[m, r]
        for r in range(years):
            tail[11 - m, r + 2] = tail[12 - m, r + 2] + monthly[11 - m, r]
    before, after = np.empty_like(monthly), np.empty_like(monthly)
    for m in range(12):
        for r in range(years):
            before[m, r] = own[0, r] * tail[m, r] + own[1, r] * tail[0, r + 1] + head[m, r + 2]
        for r in range(years):
            after[m, r] = tail[m, r + 2] + own[3, r] * tail[0, r + 3] + own[4, r] * head[m, r + 4]
    return before, after


@vector_kernel
def _between_levels(values: Singles, weight: Singles, before: Floats, after: Floats) -> Singles:
    """The log likelihood of each month, if its year's step joins the given levels."""
    step, middle = (after - before).astype(np.float32), ((after + before) / 2).astype(np.float32)
    fit = np.zeros_like(values)
    for m in range(11):
        for r in range(len(step)):
            fit[m + 1, r] = fit[m, r] - weight[m, r] * step[r] * (values[m, r] - middle[r])
    return fit


@vector_kernel
def _candidates(fit: Singles, odds: Singles) -> tuple[Singles, Int32s, Singles]:
    """Each month's share of its year's candidate, the likeliest month, and the prior chance.

    Months are weighed by `fit`, their log likelihood. The filter tests only the best,
    so its prior odds stand for the others' too, as far as they fit as well.
    """
    years, highest, share = fit.shape[1], fit[0].copy(), np.empty_like(fit)
    for m in range(12):
        for r in range(years):
            highest[r] = max(highest[r], fit[m, r])
    total, most = np.full(years, TINY), np.zeros(years, np.float32)
    for m in range(12):
        for r in range(years):
            share[m, r] = odds[m, r] * _likelihood(highest[r] - fit[m, r])
            total[r] += share[m, r]
            most[r] = max(most[r], share[m, r])
    starts, chance = np.zeros(years, np.int32), np.empty(years, np.float32)
    for m in range(11, -1, -1):
        for r in range(years):
            starts[r] = np.int32(m) if share[m, r] == most[r] else starts[r]
            share[m, r] /= total[r]
    for r in range(years):
        chance[r] = total[r] / (total[r] + _likelihood(highest[r] - fit[starts[r], r]))
    return share, starts, chance


@inlined
def _likelihood(misfit: Any) -> Any:
    """Nearly exp(-misfit), but cheaper, and never so small as to overturn CERTAIN odds."""
    return ONE / (ONE + min(misfit, np.float32(100)) / np.float32(16)) ** 16


@vector_kernel
def _block_sums(monthly: Singles, factors: Singles, starts: Int32s) -> Singles:
    """The sums from each year's month `starts` to the next year's, with a factor for each month.

    A record's first block starts in January, so none reaches into the record before.
    """
    sums, earlier = np.zeros(len(starts), np.float32), np.zeros(len(starts) + 1, np.float32)
    for m in range(12):
        factor, month = factors[m], np.int32(m)
        for r in range(len(starts)):
            term = factor * monthly[m, r]
            sums[r] += term if month >= starts[r] else ZERO
            earlier[r] += ZERO if month >= starts[r] else term
    return sums + earlier[1:]


def _block_means(values: Singles, weight: Singles, starts: Int32s) -> Means:
    information, total, months = (
        _block_sums(monthly, np.ones(12, np.float32), starts)
        for monthly in (weight, weight * values, np.sign(weight))
    )
    variance: Singles = np.reciprocal(np.maximum(information, TINY))
    return variance * total, information, variance * months / 12


@vector_kernel
def _summed(rows: Integers, sizes: Floats | Singles, taken: Singles) -> Singles:
    """Each record's running sum of steps, less its last value. A month has `taken` of its own."""
    before, step = np.empty(len(sizes), np.float32), sizes.astype(np.float32)
    for i in range(len(rows) - 1):
        level = 0.0
        for r in range(rows[i + 1] - 1, rows[i] - 1, -1):
            level -= sizes[r]
            before[r] = level
    levels = np.empty_like(taken)
    for m in range(12):
        for r in range(len(sizes)):
            levels[m, r] = before[r] + step[r] * taken[m, r]
    return levels


def _seasonal(
    rows: Integers,
    values: Singles,
    weight: Singles,
    starts: Int32s,
    taken: Singles,
    freedom: Floats,
) -> Singles:
    """The seasonal part of the steps, fitted to `values` one harmonic after another."""
    seasonal, weighted = np.zeros_like(values), weight * values
    for wave, variance in zip(HARMONICS, freedom, strict=True):
        walk = Walk(rows, _block_sums(weight, wave**2, starts), variance)
        sizes = np.diff(walk.smoothed(_block_sums(weighted, wave, starts)), prepend=0)
        sizes[rows[:-1]] = 0
        _take_up(_summed(rows, sizes, taken), wave, weight, weighted, seasonal)
    return seasonal


@vector_kernel
def _take_up(
    amplitude: Singles, wave: Singles, weight: Singles, weighted: Singles, seasonal: Singles
) -> None:
    for m, factor in enumerate(wave):
        for r in range(weight.shape[1]):
            seasonal[m, r] += factor * amplitude[m, r]
            weighted[m, r] -= factor * amplitude[m, r] * weight[m, r]
