"""The search for steps that leave the annual mean alone, which the break model cannot see.

A move from the coast can change only the seasons or the spread. Each stretch between a station's
known breaks is tried for such a step, and is split and tried again where one is found.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stationwise.homogenising.daily.steps import shape_evidence
from stationwise.model.arrays import Floats, Integers

STRIDE = 6
"""Months between the dates that are tried. The fit then dates a step to the month."""
SHORTEST = 3
"""Strides on either side of a step. Fewer cannot tell a new seasonal cycle from an odd year."""
ODDS = 1e-3
"""The prior odds of a step at one of the dates. They are low, as real seasons also wander."""


class Sighting(NamedTuple):
    """A step's likeliest month and its range, on the timeline."""

    at: int
    first: int
    last: int
    probability: float


def scan(equations: Floats, ends: Integers) -> Iterator[Sighting]:
    """The steps that are more likely than not, in a station whose segments have these `ends`."""
    for start, end in pairwise([0, *ends]):
        if (strides := (end - start) // STRIDE) >= 2 * SHORTEST:
            blocks = equations[start : start + strides * STRIDE]
            blocks = blocks.reshape(strides, -1, equations.shape[-1])
            used = np.flatnonzero(blocks[:, :, 0].any(axis=1))
            yield from _split(blocks[used].mT @ blocks[used], start + STRIDE * used)


def _split(products: Floats, months: Integers) -> Iterator[Sighting]:
    if len(months) < 2 * SHORTEST:
        return
    sums, tried = products.cumsum(axis=0), np.arange(SHORTEST, len(months) - SHORTEST + 1)
    evidence = shape_evidence(sums[tried - 1], sums[-1]) + np.log(ODDS)
    if (log_odds := np.logaddexp.reduce(evidence)) > 0:
        best = tried[evidence.argmax()]
        first, last = tried[np.exp(evidence - log_odds).cumsum().searchsorted([0.025, 0.975])]
        yield Sighting(months[best], months[first], months[last], 1 / (1 + np.exp(-log_odds)))
        yield from _split(products[:best], months[:best])
        yield from _split(products[best:], months[best:])
