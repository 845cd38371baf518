"""Which year holds each record, and how surely (Rhines et al. 2015, section 4.3)."""

import numpy as np
import pyarrow as pa

from stationwise._runtime import kernel
from stationwise.analysis import calendar
from stationwise.analysis.calendar import run_starts
from stationwise.analysis.rows import require_dates, require_order, rows_of
from stationwise.model.arrays import Floats, Integers
from stationwise.model.months import year_and_month
from stationwise.precision.posterior import Posterior
from stationwise.precision.result import DecodedSeries

# Intervals that merely touch overlap by a rounding error, which gives a chance far below this.
LEAST_CHANCE = 1e-9
# Dry days tie exactly. As equal intervals of this share of a step, they share a record equally.
_POINT_WIDTH = 1e-3
# A calendar day is numbered as this times its month, plus its day.
_DAY_SLOTS = 32
# exp(-40) is below the resolution of a float.
_NEGLIGIBLE_DECAY = 40.0
# Gauss-Legendre nodes on [0, 1]. This many are exact for up to 64 competing values.
_NODES, _NODE_WEIGHTS = np.add(np.polynomial.legendre.leggauss(32), [[1], [0]]) / 2


def record_holders(one: DecodedSeries, lowest: bool) -> pa.Table:
    """Every year that may hold the all-time record, and then that of each calendar day.

    A year's chance is the sum over its values; its row shows the likeliest of them.
    """
    series = one.series
    require_dates(series, "Records")
    require_order(one, "Records")
    days = calendar.day_of(series.time)
    months = calendar.month_of(days)
    starts = run_starts(months)
    month_start = calendar.first_day(months[starts]).repeat(np.diff(starts, append=len(days)))
    years, month = year_and_month(months)
    calendar_day = month * _DAY_SLOTS + days - month_start + 1

    posterior = _upward(one, lowest)
    parts = [_holders(posterior, contest, years) for contest in (np.zeros_like(days), calendar_day)]
    value, chance = np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])
    all_time = np.arange(len(value)) < len(parts[0][0])
    month, day = np.divmod(calendar_day[value], _DAY_SLOTS)
    return rows_of(
        series,
        month=pa.array(month, mask=all_time),
        day=pa.array(day, mask=all_time),
        year=years[value],
        archived=series.values[value],
        corrected=one.corrected[value],
        probability=chance,
        unit=series.grid.unit.name,
        time=series.time[value],
    )


def _upward(one: DecodedSeries, lowest: bool) -> Posterior:
    """The posteriors, with points widened to intervals, and negated for records of the lowest."""
    posterior, width = one.posterior(), _POINT_WIDTH * float(one.series.grid.step)
    point = posterior.upper <= posterior.lower
    at_least = posterior.lower <= one.variable.bounds[0]
    lower = posterior.lower - width * (point & at_least)
    upper = posterior.upper + width * (point & ~at_least)
    ends = (-upper, -lower) if lowest else (lower, upper)
    return Posterior(posterior.index, *ends, posterior.weight)


def _holders(posterior: Posterior, contest: Integers, years: Integers) -> tuple[Integers, Floats]:
    """Each year's likeliest value and the year's chance, for each record in turn.

    `contest` numbers the record for which each value competes. The likeliest year comes first.
    """
    value, chance = _contenders(posterior, contest)
    order = np.lexsort((-chance, years[value], contest[value]))
    value, chance = value[order], chance[order]
    best = np.union1d(run_starts(years[value]), run_starts(contest[value]))
    value, chance = value[best], np.add.reduceat(chance, best).round(12).clip(max=1)
    order = np.lexsort((-chance, contest[value]))
    order = order[chance[order] >= LEAST_CHANCE]
    return value[order], chance[order]


def _contenders(posterior: Posterior, contest: Integers) -> tuple[Integers, Floats]:
    """The positions of the values that may be highest in their contest, and their chances."""
    possible = posterior.weight > 0
    floor = np.where(possible, posterior.lower, np.inf).min(axis=1)
    ceiling = np.where(possible, posterior.upper, -np.inf).max(axis=1)
    assured = np.full(contest.max() + 1, -np.inf)
    np.maximum.at(assured, contest, floor[posterior.index])
    value = np.flatnonzero(ceiling[posterior.index] > assured[contest])

    keys = contest[value] * len(floor) + posterior.index[value]
    alike, which, copies = np.unique(keys, return_inverse=True, return_counts=True)
    contests, row = np.divmod(alike, len(floor))
    lower, upper, weight = (
        x.take(row, axis=0) for x in (posterior.lower, posterior.upper, posterior.weight)
    )
    bounds = np.append(run_starts(contests), len(alike))
    chance = _chance_of_highest(bounds, lower, upper, weight, copies.astype(float))
    return value, chance[which]


@kernel
def _chance_of_highest(
    contests: Integers, lower: Floats, upper: Floats, weight: Floats, copies: Floats
) -> Floats:
    """The chance that a value with each row's distribution is the highest in its contest.

    Contest `c` is between the rows `contests[c]:contests[c + 1]`, each of which stands for so many
    `copies`. The chance is the integral of the value's density times the distribution functions of
    all the others. Those are linear between the ends of the intervals, so the integrand is a
    polynomial there, which Gauss-Legendre quadrature integrates exactly. With more than 64 values
    it falls like an exponential, and is integrated to rounding error.
    """
    count, parts = weight.shape
    chance, at_top, rise = np.zeros(count), np.empty(count), np.empty(count)
    for contest in range(len(contests) - 1):
        rows = range(contests[contest], contests[contest + 1])
        top = np.inf
        while True:
            bottom, all_below, decay = -np.inf, 1.0, 0.0
            for i in rows:
                at_top[i] = rise[i] = 0.0
                for k in range(parts):
                    if weight[i, k] > 0 and upper[i, k] < top:
                        at_top[i] += weight[i, k]
                        bottom = max(bottom, upper[i, k])
                    elif weight[i, k] > 0 and lower[i, k] < top:
                        density = weight[i, k] / (upper[i, k] - lower[i, k])
                        at_top[i] += density * (top - lower[i, k])
                        rise[i] += density
                        bottom = max(bottom, lower[i, k])
                all_below *= at_top[i] ** copies[i]
                decay += copies[i] * rise[i] / at_top[i]
            if all_below == 0:
                break
            if decay > 0:
                reach = min(top - bottom, _NEGLIGIBLE_DECAY / decay)
                for node in range(len(_NODES)):
                    depth, product = reach * _NODES[node], reach * _NODE_WEIGHTS[node]
                    for i in rows:
                        product *= (at_top[i] - depth * rise[i]) ** copies[i]
                    for i in rows:
                        chance[i] += product * rise[i] / (at_top[i] - depth * rise[i])
            top = bottom
    return chance
