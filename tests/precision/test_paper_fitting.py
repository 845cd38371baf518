"""The fast Baum-Welch, Viterbi and posterior against plain ones."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.paper_savings import (
    EMISSION,
    PAPER_ALLOWED,
    emit,
    exhaustive_choice,
    guesses_for,
    untidy_symbols,
)
from stationwise.precision.paper import _paths, baum_welch
from stationwise.precision.paper._phrases import phrases_of
from stationwise.precision.paper.baum_welch import first_guess, fit, seeded_noise
from stationwise.precision.paper.selection import select


def plain_baum_welch(symbols, emission, guess, iterations):
    """Rabiner (1989), without the emissions' update."""
    initial, transitions = guess.initial, guess.transitions
    chances = emission[:, guess.subset][symbols]
    for iteration in range(iterations + 1):
        alpha, beta, scale = np.empty_like(chances), np.ones_like(chances), np.empty(len(symbols))
        for t in range(len(symbols)):
            alpha[t] = (alpha[t - 1] @ transitions if t else initial) * chances[t]
            scale[t] = alpha[t].sum()
            alpha[t] /= scale[t]
        if iteration == iterations:
            break
        for t in range(len(symbols) - 1, 0, -1):
            beta[t - 1] = transitions @ (chances[t] * beta[t]) / scale[t]
        counts = transitions * (alpha[:-1].T @ (chances * beta / scale[:, None])[1:])
        visited = counts.sum(axis=1) > 0
        initial, transitions = alpha[0] * beta[0], transitions.copy()
        transitions[visited] = counts[visited] / counts[visited].sum(axis=1, keepdims=True)
    return np.log(scale).sum(), initial, transitions


def test_the_first_guess_is_equation_8_with_a_little_noise():
    allowed = np.ones((6, 6), bool)
    guess = first_guess((0, 2, 4), seeded_noise(6, 0), allowed).transitions
    exact = np.where(np.eye(3), 0.999, 0.0005)
    assert 0 < abs(guess - exact).max() < 3e-5
    assert guess.sum(axis=1) == pytest.approx(1)
    assert (guess != first_guess((0, 2, 4), seeded_noise(6, 1), allowed).transitions).all()


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 120), st.integers(2, 4), st.integers(1, 5))
def test_iterations_equal_plain_ones_for_any_emission_matrix(seed, length, states, kinds):
    rng = np.random.default_rng(seed)
    emission = rng.random((kinds, states)) * (rng.random((kinds, states)) < 0.6)
    emission[0] += 0.1
    emission /= emission.sum(axis=0)
    symbols = emit([(length, [rng.integers(states)]) for _ in range(2)], rng, emission)
    guesses = {guess.subset: guess for guess in guesses_for(symbols, emission)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(baum_welch, "MAX_ITERATIONS", 3)
        phrases = phrases_of(symbols, emission > 0)
        models = [fit(phrases, emission, guess) for guess in guesses.values()]
    for model in models:
        likelihood, initial, transitions = plain_baum_welch(
            symbols, emission, guesses[model.subset], model.iterations
        )
        assert model.log_likelihood == pytest.approx(likelihood, abs=1e-9)
        assert model.initial == pytest.approx(initial, abs=1e-9)
        # A state that is as good as never visited has no meaningful row.
        visited = transitions.T @ (1 - np.eye(len(initial))) + initial[:, None] > 1e-30
        visited = visited.all(axis=1)
        assert model.transitions[visited] == pytest.approx(transitions[visited], abs=1e-9)


@pytest.mark.parametrize("symbol", [0, 6])
def test_a_long_constant_series_does_not_underflow(symbol):
    symbols = np.full(5000, symbol, np.int32)
    guess = next(guess for guess in guesses_for(symbols) if guess.subset == (0, 3))
    model = fit(phrases_of(symbols, EMISSION > 0), EMISSION, guess)
    assert model.log_likelihood == pytest.approx(5000 * np.log(EMISSION[symbol, [0, 3]].max()))


def test_a_long_series_with_many_states_is_fitted_as_plainly():
    symbols = emit([(800, [4]), (800, [0, 0, 1])], np.random.default_rng(0))
    guess = guesses_for(symbols, allowed=PAPER_ALLOWED)[-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(baum_welch, "MAX_ITERATIONS", 2)
        model = fit(phrases_of(symbols, EMISSION > 0), EMISSION, guess)
    likelihood, _, transitions = plain_baum_welch(symbols, EMISSION, guess, 2)
    assert model.log_likelihood == pytest.approx(likelihood, abs=1e-9)
    assert model.transitions == pytest.approx(transitions, abs=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_the_savings_do_not_change_the_choice(seed):
    symbols = untidy_symbols(np.random.default_rng(seed), longest=1500)
    allowed = PAPER_ALLOWED if seed % 3 else np.ones((6, 6), bool)
    choice = select(symbols, EMISSION, allowed, seed=0)
    criterion, score, subset = exhaustive_choice(symbols, allowed)
    assert (choice.criterion, choice.model.subset) == (criterion, subset)
    assert choice.score == pytest.approx(score, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_and_the_posterior_agree_with_a_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    initial, transitions = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(3), 3)
    emission, symbols = rng.random((4, 3)), rng.integers(4, size=7, dtype=np.int32)
    paths = np.array(list(product(range(3), repeat=7)))
    moves = transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    chance = initial[paths[:, 0]] * moves * emission[symbols, paths].prod(axis=1)

    path = _paths.viterbi(symbols, np.log(initial), np.log(transitions), np.log(emission))
    assert path.tolist() == paths[chance.argmax()].tolist()
    expected = [np.bincount(column, chance) / chance.sum() for column in paths.T]
    posterior = _paths.posterior(symbols, initial, transitions, emission)
    assert posterior == pytest.approx(np.array(expected))
