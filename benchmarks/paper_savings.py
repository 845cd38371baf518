"""Whether the savings of the paper's method ever change its choice.

The reference fits every subset to the end and decodes it, as the hmmlearn baseline does, but with
the fast Baum-Welch, so that it can cover the whole real sample and many simulated series.
"""

import argparse
from itertools import combinations

import numpy as np

from benchmarks.common import DAILY_SAMPLE, print_table
from stationwise._runtime import thread_map
from stationwise.io.series import read_series
from stationwise.precision.emission import consistency_subsets, emission_matrix
from stationwise.precision.paper._phrases import phrases_of
from stationwise.precision.paper.baum_welch import first_guess, fit, seeded_noise
from stationwise.precision.paper.method import forbidden_transitions
from stationwise.precision.paper.selection import bic, modified_bic, select, viterbi
from stationwise.precision.protocol import PAPER_CANDIDATES

EMISSION = emission_matrix()
PAPER_ALLOWED = ~forbidden_transitions(PAPER_CANDIDATES)
LONGEST_ERA = 4000


def emit(eras, rng, emission=EMISSION):
    """Symbols for eras that are each a length and the states that are mixed in it."""
    drawn = [
        rng.choice(len(emission), size, p=emission[:, states].mean(axis=1)) for size, states in eras
    ]
    return np.concatenate(drawn).astype(np.int32)


def guesses_for(symbols, emission=EMISSION, allowed=None):
    candidates = emission.shape[1]
    allowed = np.ones((candidates, candidates), bool) if allowed is None else allowed
    return [
        first_guess(subset, seeded_noise(candidates, 0), allowed)
        for size in range(1, candidates + 1)
        for subset in combinations(range(candidates), size)
        if emission[symbols][:, subset].any(axis=1).all()
    ]


def exhaustive_choice(symbols, allowed):
    """Every subset fitted to the end and decoded, with nothing left out."""
    table, phrases = [], phrases_of(symbols, EMISSION > 0)
    for guess in guesses_for(symbols, allowed=allowed):
        model = fit(phrases, EMISSION, guess)
        changes = np.count_nonzero(np.diff(viterbi(symbols, EMISSION, model)))
        measures = model.log_likelihood, len(model.subset), len(symbols)
        table.append((bic(*measures), modified_bic(*measures, changes), changes, model.subset))
    if min(table)[2] <= 10:
        return "BIC", min(table)[0], min(table)[3]
    return "mBIC", *min((modified, subset) for _, modified, _, subset in table)


def untidy_symbols(rng, longest):
    """Up to four eras, each tainted by another protocol, and sometimes in runs."""
    eras = [
        (
            rng.integers(20, longest),
            [rng.integers(6)] * rng.choice([3, 12, 300]) + [rng.integers(6)],
        )
        for _ in range(rng.integers(1, 5))
    ]
    symbols = emit(eras, rng)
    return symbols.repeat(rng.geometric(rng.choice([1, 1, 0.75]), len(symbols)))


def same_choice(symbols) -> bool:
    choice = select(symbols, EMISSION, PAPER_ALLOWED, seed=0)
    criterion, score, subset = exhaustive_choice(symbols, PAPER_ALLOWED)
    same = (choice.criterion, choice.model.subset) == (criterion, subset)
    return same and abs(choice.score - score) < 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulated", type=int, default=500, help="how many series")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    groups = {
        "Simulated": [
            untidy_symbols(np.random.default_rng(seed), LONGEST_ERA)
            for seed in range(args.simulated)
        ],
        "Real sample": [
            consistency_subsets(PAPER_CANDIDATES, series.grid, series.counts).symbols
            for series in read_series(DAILY_SAMPLE)
        ],
    }
    rows = (
        [name, len(group), sum(thread_map(same_choice, group, args.jobs))]
        for name, group in groups.items()
    )
    print_table(["Series", "Number", "Same subset and criterion"], rows)


if __name__ == "__main__":
    main()
