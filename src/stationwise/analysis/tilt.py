"""Tilt the distribution of true values within preimages that are wide for their climate.

In the tail of a narrow climate, the end of a preimage that is nearer the mean is much the likelier.
A uniform distribution within it would give too many extremes.
"""

from dataclasses import replace

import numpy as np

from stationwise.analysis import calendar
from stationwise.model.arrays import Floats, Integers
from stationwise.precision.posterior import Posterior
from stationwise.precision.result import DecodedSeries, Selector

# Steps over this many standard deviations are tilted. Under finer steps, uniform preimages
# overstate the frequency of a 2% extreme by at most a hundredth of itself.
COARSE_STEP = 0.2
# The slope comes from the counts in neighbouring intervals, which fewer values leave too noisy.
FEWEST_VALUES = 300
# A posterior holds uniform intervals only, so the slope is drawn as so many steps.
SLICES = 6
# Added to both of the counts that give a slope, so that a lone extreme stays nearly uniform.
PRIOR_VALUES = 2
# The seasonal cycle is a running mean over so many days, within which it changes little.
_SEASON_DAYS = 31
# A higher correlation from day to day would let the noise of rounding decide the tilt.
_MOST_PERSISTENCE = 0.9
_YEAR = 365.2425


def true_values(one: DecodedSeries, where: Selector = slice(None)) -> Posterior:
    """The posterior of the values at `where`, tilted if flat preimages would widen their tails.

    The paper's method keeps its flat preimages. So do amounts and directions, whose values pile up
    at a bound or wrap around.
    """
    posterior = one.posterior(where)
    if one.selection or not one.variable.unbounded or len(posterior.index) < FEWEST_VALUES:
        return posterior
    values = np.bincount(posterior.index)[:, None] * posterior.weight
    return _tilted(posterior, values) if _is_coarse(posterior, values) else posterior


def true_days(one: DecodedSeries) -> Posterior:
    """Like `true_values`, but each day of temperature or rain has a tilt of its own.

    Counts and indices need that for any step, because they hinge on the few days at a threshold.
    """
    series, days = one.series, calendar.day_of(one.series.time)
    rain, temperature = series.element == "PRCP", series.grid.unit.dimension == "temperature"
    daily = series.dated and len(days) >= FEWEST_VALUES and not calendar.is_subdaily(days)
    if one.selection or not daily or not (rain or temperature):
        return true_values(one)
    slope = _rain_slope(one.corrected) if rain else _weather_slope(one.corrected, days)
    return replace(one.posterior(), slope=slope)


def _weather_slope(values: Floats, days: Integers) -> Floats:
    """The slope of each true value's log density, given its season and the days either side.

    Flat draws would add the variance of rounding a second time, and break up warm and cold spells.
    With anomalies taken as AR(1), this tilt gives them back their variance and their correlation.
    """
    season = (days % _YEAR).astype(np.intp)

    def seasonal_mean(amounts: Floats) -> Floats:
        sums, counts = (
            np.convolve(np.pad(totals, _SEASON_DAYS // 2, "wrap"), np.ones(_SEASON_DAYS), "valid")
            for totals in (np.bincount(season, x, int(_YEAR) + 1) for x in (amounts, None))
        )
        return np.asarray((sums / np.maximum(counts, 1))[season])

    anomaly = values - seasonal_mean(values)
    spread = np.sqrt(seasonal_mean(anomaly**2)) + np.finfo(float).eps
    z, linked = anomaly / spread, np.diff(days) == 1
    r = np.clip(np.sum(z[1:] * z[:-1] * linked) / max(linked.sum(), 1), 0, _MOST_PERSISTENCE)
    # The log density is a sum over pairs of successive days, less each day's own part.
    pull = z.copy()
    pull[1:] += linked * r * (r * z[1:] - z[:-1]) / (1 - r**2)
    pull[:-1] += linked * r * (r * z[:-1] - z[1:]) / (1 - r**2)
    return np.asarray(-pull / spread)


def _rain_slope(amounts: Floats) -> Floats:
    """The slope of the log density of a gamma distribution with the rainy days' moments."""
    rainy = amounts[amounts > 0]
    if len(rainy) < 2 or not rainy.var():
        return np.zeros(len(amounts))
    shape, scale = rainy.mean() ** 2 / rainy.var(), rainy.var() / rainy.mean()
    return np.asarray((shape - 1) / np.maximum(amounts, rainy.min()) - 1 / scale)


def _is_coarse(posterior: Posterior, values: Floats) -> bool:
    """`values` says how many lie in each interval."""
    centre = (posterior.lower + posterior.upper) / 2
    variance = np.average((centre - np.average(centre, weights=values)) ** 2, weights=values)
    squared_step = np.average((posterior.upper - posterior.lower) ** 2, weights=values)
    return bool(squared_step > COARSE_STEP**2 * variance)


def _tilted(posterior: Posterior, values: Floats) -> Posterior:
    """Slice each interval, and weigh the slices by an exponential through its two neighbours."""
    lower, upper, width = posterior.lower, posterior.upper, posterior.upper - posterior.lower
    ends, fewer = _distribution(posterior, values)
    below, above = (
        np.interp(start + width, ends, fewer) - np.interp(start, ends, fewer) + PRIOR_VALUES
        for start in (lower - width, upper)
    )
    edges = np.linspace(0, 1, SLICES + 1)
    # The neighbours' centres are two widths apart.
    share = (above / below)[..., None] ** (edges[:-1] / 2)
    weight = posterior.weight[..., None] * share / share.sum(axis=-1, keepdims=True)
    cuts = lower[..., None] * (1 - edges) + upper[..., None] * edges
    slices = cuts[..., :-1], cuts[..., 1:], weight
    lower, upper, weight = (np.ascontiguousarray(x).reshape(len(lower), -1) for x in slices)
    return Posterior(posterior.index, lower, upper, weight)


def _distribution(posterior: Posterior, values: Floats) -> tuple[Floats, Floats]:
    """The ends of all intervals in order, and how many values lie below each."""
    used = values > 0
    lower, upper = posterior.lower[used], posterior.upper[used]
    density = values[used] / (upper - lower)
    ends, place = np.unique(np.concatenate([lower, upper]), return_inverse=True)
    between = np.bincount(place, np.concatenate([density, -density])).cumsum()[:-1]
    return ends, np.append(0, (between * np.diff(ends)).cumsum())
