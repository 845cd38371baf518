"""How often a network's stations step, how far, and how much they drift in between."""

from itertools import product
from typing import NamedTuple, Self

import numpy as np

from stationwise._runtime import thread_map
from stationwise.averaging.breaks._filter import Blocks, log_evidence
from stationwise.averaging.breaks.steps import Evidence, yearly_means
from stationwise.averaging.panel import Panel
from stationwise.model.arrays import Floats

SPREAD = np.array([0.4, 1.0, 1.2])
"""How far networks differ from the usual habits, as standard deviations of their logarithms."""
STRIDE = np.array([0.3, 0.4, 0.7])
"""The distance between trials, in the same logarithms."""
SAMPLED_STATIONS = 400
"""These fix the habits to a few percent."""
TRIALS = np.array([x for x in product((0, -1, 1), repeat=3) if np.count_nonzero(x) != 2])
"""The centre, faces and corners of a cube: enough to fit a quadratic."""


class Habits(NamedTuple):
    """The three figures that set the prior of a network's steps."""

    rate: float
    """Steps in a station-year, however small."""
    size_variance: float
    """Square degrees."""
    slow_share: float
    """The variance that slow variation adds in a year, as a share of a year's noise."""

    def refitted(self, panel: Panel, evidence: Evidence, jobs: int | None) -> Self:
        """One Newton step towards the most probable habits. Without evidence they stay usual."""
        sample = np.arange(0, len(panel), 1 + len(panel) // SAMPLED_STATIONS)
        # Blocks that were placed to show steps would flatter slow variation, so years serve.
        rows, means = yearly_means(evidence, sample)

        def tried(habits: Floats) -> float:
            rate, size_variance, slow_share = habits
            chance, size = (np.full_like(means[0], x) for x in (rate / (1 + rate), size_variance))
            return log_evidence(rows, Blocks(*means, chance, size), slow_share)

        logs = np.log(self) + STRIDE * TRIALS
        score = np.array(thread_map(tried, np.exp(logs), jobs))
        score -= np.sum(((logs - np.log(USUAL)) / SPREAD) ** 2, axis=1) / 2
        terms = np.column_stack([np.ones(len(TRIALS)), TRIALS])
        products = (terms[:, :, None] * terms[:, None]).reshape(len(TRIALS), -1)
        form = np.linalg.lstsq(products, score)[0].reshape(4, 4)
        curvature, axes = np.linalg.eigh(-2 * form[1:, 1:])
        slope = 2 * form[0, 1:] @ axes
        # Where the score is flat or curves upwards, go no further than the trials have looked.
        step = axes @ (slope / np.maximum(curvature, np.abs(slope) + 1e-9))
        return type(self)(*np.exp(np.log(self) + STRIDE * step).tolist())


USUAL = Habits(0.08, 0.45**2, 0.03)
"""Typical of national networks in GHCN-Monthly."""

SHORT_LAG, LONG_LAGS = 3, (20, 35, 50)
"""Years. Over the first, departures differ by noise, and over the others by lasting changes too."""
USUAL_LASTING = 0.5
"""Where the stations cannot show it. Real networks have less, and a random walk has 1."""
PRIOR_SPANS = 4.0
"""The usual share counts as much as this many spans of those longer lags."""
FARTHEST_MOVE = 3.0
"""Degrees. Larger differences are blunders, and say nothing of the usual steps."""


def lasting_share(panel: Panel, evidence: Evidence, habits: Habits, own_share: float) -> float:
    """The share of the steps' variance that lasts. The rest is soon undone, as faults are mended.

    It compares how far departures move in decades with how far a random walk would take them.
    A share above one means that the stations move farther than their fitted steps explain.
    """
    total = evidence.precision.sum(axis=0)
    whole = np.count_nonzero(evidence.precision, axis=0) >= 9
    parts = evidence.residual, evidence.removed
    annual = sum(np.einsum("mr,mr->r", evidence.precision, part) for part in parts)
    annual /= np.maximum(total, 1e-30)
    excess = spans = 0.0
    for lag in LONG_LAGS:
        usable = whole[:-lag] & whole[SHORT_LAG : SHORT_LAG - lag] & whole[lag:]
        rows = np.flatnonzero(usable & (panel.row_station[:-lag] == panel.row_station[lag:]))
        short, long = (
            np.minimum(np.abs(annual[rows + years] - annual[rows]), FARTHEST_MOVE) ** 2
            for years in (SHORT_LAG, lag)
        )
        walked = (lag - SHORT_LAG) * habits.rate * habits.size_variance
        excess += float(np.sum(long - short)) / walked / lag
        spans += len(rows) / lag
    # Two stations have the same departures, reversed, and so only one record's evidence.
    prior_spans = PRIOR_SPANS / own_share
    return (max(excess, 0) + USUAL_LASTING * prior_spans) / (spans + prior_spans)
