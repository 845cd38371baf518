"""Tilt the distribution of true values within preimages that are wide for their climate.

In the tail of a narrow climate, the end of a preimage that is nearer the mean is much the likelier.
A uniform distribution within it would give too many extremes.
"""

import numpy as np

from stationwise.model.arrays import Floats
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
