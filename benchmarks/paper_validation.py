"""The validation of Rhines et al. (2015), section 3, for both methods, on simulated series.

python -m benchmarks.paper_validation [divergence] [pairs] [preference] [lock-in]
"""

import argparse
from bisect import bisect_left
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from benchmarks.common import print_table
from stationwise._runtime import thread_map
from stationwise.precision.decoder import Settings, decode_station
from stationwise.precision.emission import consistency_subsets, emission_matrix
from stationwise.precision.paper.method import jensen_shannon
from stationwise.precision.protocol import PAPER_CANDIDATES
from stationwise.simulate.records import (
    PAPER_PREFERENCE,
    DigitPreference,
    Record,
    daily_temperatures,
    observe,
)

TEN_YEARS = 3652
NAMES = [protocol.name for protocol in PAPER_CANDIDATES]
EMISSION = dict(zip(NAMES, emission_matrix().T, strict=True))
# The paper decodes moves between 0.1F and Celsius here, and bans them only afterwards.
METHODS = {"paper": Settings("paper", forbid_transitions=False), "robust": Settings("robust")}
PUBLISHED_MEANS = {("0.1C", "0.1F"): "35", ("0.5C", "1C"): "1.5", ("1F", "2F"): "1.5"}
SPELL_DAYS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 180, 256, 360, 512, 720, 1024)
# A median needs far fewer trials than the mean of a skewed count.
TRIALS_PER_MEDIAN = 0.03


def simulate(
    first: str, second: str, days: int, trial: int, preference: DigitPreference | None = None
) -> Record:
    """Ten years by one protocol, and then so many days by another."""
    rng = np.random.default_rng([NAMES.index(first), NAMES.index(second), trial])
    true = daily_temperatures(TEN_YEARS + days, rng)
    return observe(true, [(0, first), (TEN_YEARS, second)], rng, preferences=preference)


def wrong_days(record: Record, method: str) -> int:
    (decoded,) = decode_station([record.series], METHODS[method])
    right = 0
    for era in decoded.eras:
        for number, protocol in enumerate(record.protocols):
            if decoded.protocols[era.protocol].name == protocol.name:
                right += np.count_nonzero(record.era[era.start : era.stop] == number)
    return len(decoded) - right


def wrong_days_if_told(record: Record) -> int:
    """The error of the likeliest date, given both protocols and that there is one change."""
    table = consistency_subsets(record.protocols, record.series.grid, record.series.counts)
    with np.errstate(divide="ignore"):
        first, second = np.log(table.emission)[table.symbols].T
    fit = np.cumsum(first)[:-1] + np.cumsum(second[::-1])[::-1][1:]
    return abs(int(fit.argmax()) + 1 - TEN_YEARS)


def divergence() -> None:
    print("Fig. 4: Jensen-Shannon divergence, in bits\n")
    rows = [
        [row, *(f"{jensen_shannon(EMISSION[row], EMISSION[name]):.3f}" for name in NAMES)]
        for row in NAMES
    ]
    print_table(["", *NAMES], rows)


def mean_and_error(counts: np.ndarray, sign: str = "") -> str:
    return f"{counts.mean():{sign}.2f} ± {counts.std(ddof=1) / np.sqrt(len(counts)):.2f}"


def pairs(trials: int, jobs: int | None, preference: DigitPreference | None) -> None:
    def row(pair: tuple[str, str]) -> list[str]:
        def errors(trial: int) -> list[int]:
            first, second = pair[::-1] if trial % 2 else pair
            record = simulate(first, second, TEN_YEARS, trial, preference)
            return [wrong_days_if_told(record), *(wrong_days(record, name) for name in METHODS)]

        told, paper, robust = np.array(thread_map(errors, range(trials), jobs)).T
        return [
            *(", ".join(pair), PUBLISHED_MEANS.get(pair, "0 to 1"), f"{told.mean():.2f}"),
            *(f"{np.median(paper):g}", mean_and_error(paper)),
            *(f"{np.median(robust):g}", mean_and_error(robust)),
            mean_and_error(robust - paper, "+"),
        ]

    title = "With digit preference" if preference else "Fig. 5"
    print(f"{title}: wrong days in 20 years; {trials:,} trials, half in each order\n")
    header = ["Pair", "Published mean", "Pair known", "paper: median", "mean"]
    header += ["robust: median", "mean", "robust - paper"]
    print_table(header, map(row, combinations(NAMES, 2)))


def lock_in(trials: int, jobs: int | None) -> None:
    def days_needed(first: str, second: str, method: str) -> str:
        def found(days: int) -> bool:
            def errors(trial: int) -> int:
                return wrong_days(simulate(first, second, days, trial), method)

            return bool(np.median(thread_map(errors, range(trials), jobs)) < days / 2)

        position = bisect_left(SPELL_DAYS, True, key=found)
        return str(SPELL_DAYS[position]) if position < len(SPELL_DAYS) else f">{SPELL_DAYS[-1]}"

    def row(first: str) -> Sequence[str]:
        return [first] + [
            " / ".join(days_needed(first, second, name) for name in METHODS if first != second)
            for second in NAMES
        ]

    print("Fig. 6: days at a second protocol (columns), after ten years at a first (rows), from")
    print(f"which the median of {trials} trials gets most of them right; paper / robust\n")
    print_table(["", *NAMES], map(row, NAMES))


def main() -> None:
    parts = {
        "divergence": divergence,
        "pairs": lambda: pairs(args.trials, args.jobs, None),
        "preference": lambda: pairs(args.trials, args.jobs, DigitPreference(PAPER_PREFERENCE)),
        "lock-in": lambda: lock_in(int(args.trials * TRIALS_PER_MEDIAN) + 1, args.jobs),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    for part in args.parts:
        parts[part]()


if __name__ == "__main__":
    main()
