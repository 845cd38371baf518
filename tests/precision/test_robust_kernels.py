"""The fast passes against textbook ones on a full transition matrix."""

import numpy as np
import pytest

from stationwise.precision.robust import _chain
from stationwise.precision.robust.eras import date_change
from stationwise.precision.robust.states import as_scores

STEPS, SYMBOLS = 300, 12


@pytest.fixture(params=[2, 5, 37])
def chain(request):
    rng = np.random.default_rng(request.param)
    emissions = rng.gamma(0.5, 2, (SYMBOLS, request.param)).astype(np.float32) + np.float32(0.002)
    hazard = rng.choice([1e-4, 0.05], STEPS).astype(np.float32)
    hazard[0] = 1
    symbols = rng.integers(SYMBOLS, size=(2, STEPS), dtype=np.int32)
    return symbols, emissions, hazard, rng.dirichlet(np.ones(request.param) * 3).astype(np.float32)


def test_forward_backward_matches_the_textbook(chain):
    (own, partner), emissions, hazard, prior = chain
    emitted = (emissions[own] * emissions[::-1][partner]).astype(float)
    moves = [(1 - h) * np.eye(len(prior)) + h * prior for h in hazard.astype(float)]
    forward, backward = [prior * emitted[0]], [np.ones(len(prior))]
    for t in range(1, STEPS):
        forward.append(forward[-1] @ moves[t] * emitted[t] / forward[-1].sum())
        backward.append(moves[-t] @ (emitted[-t] * backward[-1]) / backward[-1].sum())
    expected = np.array(forward) * backward[::-1]

    flipped = emissions[::-1].copy()
    posterior = _chain.forward_backward((own, emissions), (partner, flipped), hazard, prior)
    np.testing.assert_allclose(posterior, expected / expected.sum(axis=1)[:, None], atol=2e-5)


def test_viterbi_finds_a_path_with_the_best_score(chain):
    (symbols, _), emissions, hazard, prior = chain
    states, emitted = len(prior), np.log(emissions[symbols].astype(float))
    moves = [np.where(np.eye(states), 0, np.log(h * prior)) for h in hazard.astype(float)]
    best = np.log(prior) + emitted[0]
    for t in range(1, STEPS):
        best = (best[:, None] + moves[t]).max(axis=0) + emitted[t]

    entry = as_scores(prior) | np.arange(states, dtype=np.int32)
    winner, began = _chain.viterbi(symbols, hazard, as_scores(emissions), entry, 0.0)
    path, stop = np.empty(STEPS, int), STEPS
    while stop:
        path[began[stop - 1] : stop], stop = winner[stop - 1], began[stop - 1]
    score = np.log(prior[path[0]]) + emitted[np.arange(STEPS), path].sum()
    score += sum(moves[t][path[t - 1], path[t]] for t in range(1, STEPS))
    assert score == pytest.approx(best.max(), abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_the_interval_of_a_change_is_the_shortest_that_holds_95_percent(seed):
    rng = np.random.default_rng(seed)
    mass = np.concatenate([np.zeros(5), rng.dirichlet(np.full(40, 0.3)), np.zeros(5)])
    arrived = mass.cumsum()
    posterior = np.column_stack([1 - arrived, arrived]).astype(np.float32)
    steps, is_new = np.arange(len(mass), dtype=np.int32), np.array([False, True])
    start, earliest, latest = date_change(
        posterior, steps, ~is_new, is_new, int(np.argmax(arrived > 0.5))
    )

    def shortest(share):
        pairs = ((a, b) for b in range(len(mass)) for a in range(b + 1))
        return min(b - a for a, b in pairs if mass[a : b + 1].sum() >= share)

    # The pass ignores a thousandth of the mass in the tails.
    assert mass[earliest : latest + 1].sum() >= 0.949
    assert latest - earliest <= shortest(0.9501)
    assert arrived[start - 1] <= 0.551
    assert arrived[start] >= 0.449
