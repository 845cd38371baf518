"""One station's steps, averaged over every set of dates that they might have.

Each year of a record has one candidate for a step, whose month is uncertain. The values from one
candidate to the next form a *block*. A block's mean is the station's level plus noise, and the
level changes by steps and by slow variation, which is left in the record.
"""

from typing import Any, NamedTuple

import numpy as np

from stationwise._runtime import inlined, vector_kernel
from stationwise.averaging.solver.levels import fit_walk
from stationwise.model.arrays import Floats, Integers, Mask, Singles

SPIKE_SIGMAS = 3.0
"""A value this far from the running median is a spike, and must not be taken for two steps."""
CONTRAST_MONTHS = 24
"""Values compared on each side of a date. Whole years cancel seasonal errors."""
LARGE_SHARE, LARGE_VARIANCE = 0.1, 10.0
"""Sizes have heavy tails: this share of the steps has so many times the others' variance."""
SEASONAL_RENEWAL = 0.6
"""Each pass moves the seasonal part only this far, or neighbours would overshoot each other."""
REMOTE = 50.0
"""A departure fades from the evidence once its variance is this many times the station's noise.
It is then a small residual divided by one less a leverage of nearly one, which is not reliable."""
CERTAIN = 1e30
"""Prior odds that no evidence can overturn."""
UNKNOWN = np.float32(1e3)
"""Square degrees: the variance of a level before any value is seen."""
ONE, TAIL, LEAST = np.float32(1), np.float32(1 / 31), np.float32(1e-18)
"""Single precision keeps the filter's loops vectorised. TAIL gives Student's t 31 degrees of
freedom, and LEAST keeps weights clear of the slow numbers near underflow."""
FARTHEST = np.float32(10)
"""Misses beyond about 18 standard deviations count alike, so that no weight underflows."""
HARMONICS = np.array(
    [wave(k * np.pi * np.arange(12) / 6) for k in (1, 2, 3) for wave in (np.cos, np.sin)]
)
"""(6, 12): the shapes in which a step's size varies with the season."""


class Evidence(NamedTuple):
    """What the other stations say of each one."""

    departure: Singles
    """(12, rows): each value less what the others predict, and less its steps' seasonal part."""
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
    """The odds at some station-months, which are sorted and end with a sentinel."""
    allowed: Mask
    """The rows whose steps are not rejected."""
    final: bool
    """Rejected steps are put back only at the end, or the neighbours would take them up."""
    size_mean: float
    size_variance: float
    seasonal_variance: Floats
    """Of each harmonic of a step's size."""
    slow_share: float
    """As in `Habits`."""


class Blocks(NamedTuple):
    """One station's values from each candidate to the next."""

    mean: Floats
    information: Floats
    """The inverse variance of the mean."""
    noise: Floats
    """The variance of a whole year's mean."""
    chance: Floats
    """The prior probability of a step at the block's start."""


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


@vector_kernel
def find_steps(rows: Integers, evidence: Evidence, prior: Prior, out: Steps) -> None:
    """Fill `out` for the stations that own `rows[i]:rows[i + 1]`, whose noise is `evidence`'s."""
    for i in range(len(rows) - 1):
        low, high = rows[i], rows[i + 1]
        values, weight = _record(evidence, i, low, high)
        odds = _odds(prior, evidence, low, high)
        _, starts, chance = _candidates(_contrast(values, weight), odds)
        blocks = _blocks(values, weight, starts, chance)
        probability, before, after, error = _posterior(blocks, prior)
        kept, excess = np.empty_like(error), after - before - prior.size_mean
        for k in range(len(kept)):
            expected = _size_prior(prior.size_variance, excess[k], 1 / error[k])[0]
            kept[k] = expected / (expected + error[k])
        size, variance = prior.size_mean + kept * excess, kept * error
        share, starts, _ = _candidates(_between_levels(values, weight, before, after), odds)

        allowed = probability * prior.allowed[low:high]
        if prior.final:
            probability = allowed
        annual = _summed(probability * size, share)
        values -= annual
        values -= np.sum(weight * values) / max(weight.sum(), 1e-30)
        _gather_into(values, out.seasonal, low)
        seasonal = _seasonal(values, weight, starts, share, allowed, prior.seasonal_variance)
        out.probability[low:high], out.size[low:high] = probability, size
        out.variance[low:high] = variance
        for row in range(high - low):
            for m in range(12):
                out.month_share[m, low + row] = share[12 * row + m]
                out.annual[m, low + row] = annual[12 * row + m]
                change = seasonal[12 * row + m] - out.seasonal[m, low + row]
                out.seasonal[m, low + row] += SEASONAL_RENEWAL * change


@vector_kernel
def log_evidence(rows: Integers, stations: Integers, evidence: Evidence, trials: Floats) -> Floats:
    """How well some stations' departures fit each trial's rate, size variance and slow share."""
    total = np.zeros(len(trials))
    for i in stations:
        values, weight = _record(evidence, i, rows[i], rows[i + 1])
        # Blocks that were placed to show steps would flatter slow variation, so years serve.
        years = np.arange(0, len(values) + 1, 12)
        blocks = _blocks(values, weight, years, np.empty(len(years) - 1))
        for k, (rate, size_variance, slow_share) in enumerate(trials):
            blocks.chance[:] = rate / (1 + rate)
            total[k] += _filter(blocks, 0.0, size_variance, slow_share)[3].sum()
    return total


@inlined
def _gather_into(record: Floats, array: Singles | Mask, low: int) -> None:
    for row in range(len(record) // 12):
        for m in range(12):
            record[12 * row + m] += array[m, low + row]


@vector_kernel
def _record(evidence: Evidence, station: int, low: int, high: int) -> tuple[Floats, Floats]:
    """A station's departures in time order, and their weights in a long mean.

    Spikes are pulled towards the running median, which a step passes through unharmed.
    """
    values, weight = np.zeros(12 * (high - low)), np.zeros(12 * (high - low))
    _gather_into(values, evidence.departure, low)
    _gather_into(weight, evidence.precision, low)
    for year in range(high - low):
        for m in range(12):
            reliable = (REMOTE * weight[12 * year + m] * evidence.noise[station, m]) ** 4
            weight[12 * year + m] *= reliable / (1 + reliable)
    seen = np.flatnonzero(weight)
    x = values[seen]
    for k in range(len(x) if len(x) >= 5 else 0):
        j = min(max(k, 2), len(x) - 3)
        local = _median(x[j - 2], x[j - 1], x[j], x[j + 1], x[j + 2])
        excess = (x[k] - local) ** 2 * weight[seen[k]]
        limit = (SPIKE_SIGMAS * evidence.spread[station]) ** 2
        if excess > limit:
            values[seen[k]] = local + (x[k] - local) * limit / excess
    return values, weight / evidence.long_run_variance[station]


@inlined
def _median(a: float, b: float, c: float, d: float, e: float) -> float:
    low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
    return max(min(low, high), min(max(low, high), e))


@inlined
def _odds(prior: Prior, evidence: Evidence, low: int, high: int) -> Floats:
    odds = np.zeros(12 * (high - low))
    _gather_into(odds, evidence.present, low)
    odds *= prior.odds
    k = np.searchsorted(prior.dates, 12 * low)
    while prior.dates[k] < 12 * high:
        odds[prior.dates[k] - 12 * low] = prior.date_odds[k]
        k += 1
    return odds


@vector_kernel
def _contrast(values: Floats, weight: Floats) -> Floats:
    """The log likelihood of a step in each month, from the values around it alone."""
    months, reach = len(values), CONTRAST_MONTHS
    sums, totals = np.zeros(months + 2 * reach), np.zeros(months + 2 * reach)
    for k in range(months + reach - 1):
        w, x = (weight[k], values[k]) if k < months else (0.0, 0.0)
        sums[reach + k + 1], totals[reach + k + 1] = sums[reach + k] + w * x, totals[reach + k] + w
    fit = np.empty(months)
    for k in range(months):
        before, after = totals[k + reach] - totals[k], totals[k + 2 * reach] - totals[k + reach]
        step = (sums[k + 2 * reach] - sums[k + reach]) * before - (
            sums[k + reach] - sums[k]
        ) * after
        fit[k] = step * step / (2 * before * after * (before + after) + 1e-12)
    return fit


@vector_kernel
def _between_levels(values: Floats, weight: Floats, before: Floats, after: Floats) -> Floats:
    """The log likelihood of each month, if its year's step joins the given levels."""
    fit = np.empty(len(values))
    for year in range(len(before)):
        total, step, middle = 0.0, after[year] - before[year], (after[year] + before[year]) / 2
        for k in range(12 * year, 12 * year + 12):
            fit[k] = total
            total -= weight[k] * step * (values[k] - middle)
    return fit


@vector_kernel
def _candidates(fit: Floats, odds: Floats) -> tuple[Floats, Integers, Floats]:
    """Each month's share of its year's candidate, where the blocks start, and their prior chances.

    Months are weighed by `fit`, their log likelihood. The filter tests only the best,
    so its prior odds stand for the others' too, as far as they fit as well.
    """
    months = len(fit)
    share, starts, chance = (
        np.zeros(months),
        np.zeros(months // 12 + 1, np.int64),
        np.zeros(months // 12),
    )
    starts[-1] = months
    for year in range(1, months // 12):
        highest, total, best = -1e300, 1e-300, 12 * year
        for k in range(12 * year, 12 * year + 12):
            highest = max(highest, fit[k])
        for k in range(12 * year, 12 * year + 12):
            share[k] = odds[k] * _likelihood(highest - fit[k])
            total += share[k]
            best = k if share[k] > share[best] else best
        joint_odds = total / _likelihood(highest - fit[best])
        starts[year], chance[year] = best, joint_odds / (1 + joint_odds)
        for k in range(12 * year, 12 * year + 12):
            share[k] /= total
    return share, starts, chance


@inlined
def _likelihood(misfit: float) -> float:
    """Nearly exp(-misfit), but cheaper, and never so small as to overturn CERTAIN odds."""
    return (1 + min(misfit, 100.0) / 16) ** -16


@inlined
def _block_sums(values: Floats, starts: Integers) -> Floats:
    sums = np.zeros(len(starts) - 1)
    for block in range(len(sums)):
        for k in range(starts[block], starts[block + 1]):
            sums[block] += values[k]
    return sums


@vector_kernel
def _blocks(values: Floats, weight: Floats, starts: Integers, chance: Floats) -> Blocks:
    information = _block_sums(weight, starts)
    variance = 1 / np.maximum(information, 1e-30)
    noise = variance * _block_sums(np.sign(weight), starts) / 12
    return Blocks(variance * _block_sums(weight * values, starts), information, noise, chance)


@vector_kernel
def _posterior(blocks: Blocks, prior: Prior) -> tuple[Floats, Floats, Floats, Floats]:
    """Each step's probability, the levels before and after it, and their difference's variance."""
    back = np.arange(len(blocks.mean) - 1, -1, -1)
    turned = np.roll(back, 1)
    backwards = Blocks(
        blocks.mean[back], blocks.information[back], blocks.noise[turned], blocks.chance[turned]
    )
    early = _filter(blocks, prior.size_mean, prior.size_variance, prior.slow_share)
    late = _filter(backwards, -prior.size_mean, prior.size_variance, prior.slow_share)[:, turned]
    probability = (early[0] + late[0]) / 2
    probability[0] = 0
    return (
        probability,
        early[1],
        late[1],
        early[2] + late[2] + prior.slow_share * blocks.noise + 1e-12,
    )


@inlined
def _density(miss: Any, precision: Any, kept: Any) -> Any:
    """The likelihood of a mean that misses by `miss`, if noise is `kept` of the miss's variance."""
    return np.sqrt(kept) / (ONE + min(TAIL * miss * miss * precision * kept, FARTHEST)) ** 16


@inlined
def _size_prior(size_variance: float, seen: float, precision: float) -> tuple[float, float]:
    """The variance that suits a step which is `seen` with some precision, and its likelihood."""
    usual = size_variance / (1 + LARGE_SHARE * (LARGE_VARIANCE - 1))
    small = (1 - LARGE_SHARE) * _density(seen, precision, 1 / (1 + usual * precision))
    large = LARGE_SHARE * _density(seen, precision, 1 / (1 + LARGE_VARIANCE * usual * precision))
    variance = usual * (small + LARGE_VARIANCE * large) / (small + large)
    # A blunder such as a wrong unit lies beyond even the large steps.
    return max(variance, (seen * seen - 9 / max(precision, 1e-30)) / 9), small + large


@vector_kernel
def _filter(record: Blocks, size_mean: float, size_variance: float, slow_share: float) -> Floats:
    """(4, blocks): a step's probability, the earlier level's mean and variance, and log evidence.

    One Kalman filter runs for each date that the last step might have. A new step starts from their
    weighted mean. Going back through those weights then sums over all the sets of dates.
    """
    means, information, noise, chance = record
    blocks = len(means)
    found, weights = np.zeros((4, blocks)), np.empty((blocks, blocks), np.float32)
    weight = np.ones(blocks, np.float32)
    level, variance = np.zeros(blocks, np.float32), np.full(blocks, UNKNOWN)
    for t in range(blocks):
        mean, precision = np.float32(means[t]), np.float32(information[t])
        stays, added = np.float32(1 - chance[t]), np.float32(slow_share * noise[t])
        for last in range(t):
            weight[last] *= stays
        doubt = likelihood = 1.0
        if t:
            doubt = 1 / (1 + (found[2, t] + added) * precision)
            level[t] = found[1, t] + size_mean
            size, likelihood = _size_prior(size_variance, mean - level[t], doubt * precision)
            variance[t] = found[2, t] + size
        for last in range(t + 1):
            spread, miss = variance[last] + added, mean - level[last]
            kept = ONE / (ONE + spread * precision)
            weight[last] *= _density(miss, precision, kept)
            level[last], variance[last] = mean - kept * miss, kept * spread
        weight[t] = max(chance[t] * np.sqrt(doubt) * likelihood, LEAST**2) if t else 1
        total = weight[: t + 1].sum()
        found[3, t] = np.log(total)
        first = second = np.float32(0)
        for last in range(t + 1):
            weights[t, last] = weight[last] / total
            weight[last] = max(weights[t, last], LEAST)
            first += weights[t, last] * level[last]
        for last in range(t + 1):
            second += weights[t, last] * (variance[last] + (level[last] - first) ** 2)
        if t + 1 < blocks:
            found[1, t + 1], found[2, t + 1] = first, second
    for t in range(blocks - 1, -1, -1):
        ends = found[0, t + 1] if t + 1 < blocks else 1.0
        for last in range(t + 1):
            found[0, last] += ends * weights[t, last]
    return found


@inlined
def _summed(sizes: Floats, share: Floats) -> Floats:
    """The running sum of steps that are spread over their years' months, less its last value."""
    levels, level = np.empty(len(share)), -sizes.sum()
    for year in range(len(sizes)):
        for k in range(12 * year, 12 * year + 12):
            level += sizes[year] * share[k]
            levels[k] = level
    return levels


@vector_kernel
def _seasonal(
    values: Floats,
    weight: Floats,
    starts: Integers,
    share: Floats,
    probability: Floats,
    variances: Floats,
) -> Floats:
    """The seasonal part of the steps, fitted to `values` one harmonic after another."""
    years, whole = len(probability), np.array([0, len(probability)])
    seasonal, sizes = np.zeros(len(values)), np.zeros(years)
    weighted, information = np.empty(len(values)), np.empty(len(values))
    for h in range(len(variances)):
        for year in range(years):
            for m in range(12):
                k = 12 * year + m
                weighted[k] = weight[k] * HARMONICS[h, m] * (values[k] - seasonal[k])
                information[k] = weight[k] * HARMONICS[h, m] ** 2
        amplitude = _block_sums(weighted, starts)
        fit_walk(whole, _block_sums(information, starts), probability * variances[h], amplitude)
        sizes[1:] = amplitude[1:] - amplitude[:-1]
        levels = _summed(sizes, share)
        for year in range(years):
            for m in range(12):
                seasonal[12 * year + m] += HARMONICS[h, m] * levels[12 * year + m]
    return seasonal
