"""Estimate the transitions and initial state of a subset of the candidates (section 2.4)."""

import math
from dataclasses import dataclass

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Floats, Mask
from stationwise.precision.paper._forward_backward import Trellis, expect, trellis_of
from stationwise.precision.paper._phrases import Phrases

# From section 2.4: alpha in Eq. 8, the noise that is added to it, and when to stop iterating.
PERSISTENCE = 0.999
NOISE = 1e-5
TOLERANCE = 1e-6
MAX_ITERATIONS = 500
# Probabilities that tend to zero stop here, since subnormal floats are slow and inexact.
SMALLEST_PROBABILITY = 1e-50

Subset = tuple[int, ...]
"""Columns of the emission matrix, in increasing order."""


@dataclass(frozen=True, eq=False)
class Model:
    """A hidden Markov model whose states are a subset of the candidates."""

    subset: Subset
    initial: Floats
    """Π in the paper."""
    transitions: Floats
    """A in the paper."""
    log_likelihood: float = -np.inf
    iterations: int = 0


def first_guess(subset: Subset, noise: Floats, allowed: Mask) -> Model:
    """Eq. 8: alpha on the diagonal of A and (1 - alpha) / (R - 1) elsewhere, for R states.

    The noise is added, forbidden transitions are set to zero, and the initial state is uniform.
    """
    states, among = len(subset), np.ix_(subset, subset)
    transitions = np.where(np.eye(states), PERSISTENCE, (1 - PERSISTENCE) / max(states - 1, 1))
    transitions = (transitions + noise[among]) * allowed[among]
    transitions /= transitions.sum(axis=1, keepdims=True)
    return Model(subset, np.full(states, 1 / states), transitions)


def seeded_noise(candidates: int, seed: int) -> Floats:
    """What is added to Eq. 8 to break its symmetry: one draw for each pair of candidates."""
    return np.random.default_rng(seed).uniform(0, NOISE, (candidates, candidates))


def fit(phrases: Phrases, emission: Floats, guess: Model, needed: float = -np.inf) -> Model:
    """Section 2.4: Baum-Welch from a guess, for A and Π but not for the emission matrix.

    It stops early if the log-likelihood cannot reach `needed`.
    """
    trellis = trellis_of(phrases, emission.take(guess.subset, axis=1))
    parameters = np.vstack([guess.transitions, guess.initial])
    log_likelihood, iterations = _iterate(trellis, parameters, needed, MAX_ITERATIONS)
    parameters[parameters <= SMALLEST_PROBABILITY] = 0
    return Model(guess.subset, parameters[-1], parameters[:-1], log_likelihood, iterations)


@kernel
def _iterate(trellis: Trellis, parameters: Floats, needed: float, most: int) -> tuple[float, int]:
    """Improve `parameters`, which are A above Π. Returns the log-likelihood and the iterations."""
    counts, previous = np.empty_like(parameters), -np.inf
    for iteration in range(1, most + 1):
        log_likelihood = expect(trellis, parameters, counts)
        gain, previous, remaining = log_likelihood - previous, log_likelihood, most - iteration
        within_reach = gain * remaining + _maximise(parameters, counts, remaining)
        if log_likelihood + within_reach < needed or not gain >= TOLERANCE:
            break
    return expect(trellis, parameters, counts), iteration


@kernel
def _maximise(parameters: Floats, counts: Floats, remaining: int) -> float:
    """The M-step: each row becomes its expected counts, normalised. Zeros stay zero.

    Returns what the log-likelihood would gain if every transition that grows kept its rate of
    growth and its gradient for all the `remaining` iterations. A fit that is about to leave a
    plateau shows it in this sum long before it does in the likelihood.
    """
    possible_gain = 0.0
    for i in range(len(counts)):
        total = counts[i].sum()
        for j in range(counts.shape[1]):
            if total > 0 and parameters[i, j] > 0:
                estimate = counts[i, j] / total
                growth = estimate / parameters[i, j] - 1
                if growth > 0:
                    rise = min(estimate * math.expm1(growth * remaining), 1 - estimate)
                    possible_gain += total * growth * rise
                parameters[i, j] = max(estimate, SMALLEST_PROBABILITY)
    return possible_gain
