"""The paper's method in stationwise against the same method in hmmlearn, on the same series.

hmmlearn would need about an hour for the whole real sample, so the two decode a random subset, and
their choices are compared. The rates of both our methods on the whole sample follow. They have no
ratio to hmmlearn, since the data differ and the robust method is another algorithm.
"""

import argparse
from collections.abc import Sequence
from itertools import groupby

from benchmarks import hmmlearn_baseline as baseline
from benchmarks.common import DAILY_SAMPLE, print_table, time_call
from stationwise.io.series import read_series
from stationwise.model.series import Series
from stationwise.precision.decoder import Settings, decode_station

# The paper's method is warm by then, and a second run would take long.
REPEATS = {"paper": 1, "robust": 2}


def rate(series: Sequence[Series], method: str, repeats: int) -> float:
    stations = [list(group) for _, group in groupby(series, key=lambda one: one.station)]
    settings = Settings(method)
    cost = time_call(lambda: [decode_station(station, settings) for station in stations], repeats)
    return sum(map(len, series)) / cost.core_seconds


def comparison(series: Series, answer: baseline.Answer) -> list[str]:
    (decoded,) = decode_station([series], Settings("paper"))
    ours, theirs = decoded.selection, answer.model
    same = ours.selected == theirs.selected
    return [
        f"{series.station} {series.element}",
        f"{len(series):,}",
        f"{'+'.join(theirs.selected)} by {answer.criterion}",
        f"{'+'.join(ours.selected)} by {ours.criterion}",
        f"{ours.score - answer.score:+.0e}",
        f"{(decoded.state != theirs.path).sum():,}" if same else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, default=200_000, help="in the subset")
    parser.add_argument("--seed", type=int, default=0, help="draws the subset")
    args = parser.parse_args()

    sample = read_series(DAILY_SAMPLE)
    subset = baseline.random_subset(sample, args.values, args.seed)
    answers = [baseline.decode(series) for series in subset]
    print_table(
        [
            "Series",
            "Values",
            "hmmlearn",
            "paper",
            "Criterion, less hmmlearn's",
            "States that differ",
        ],
        map(comparison, subset, answers),
    )

    theirs, ours = baseline.rate(answers), rate(subset, "paper", repeats=3)
    size = f"{len(subset)} series, {sum(map(len, subset)):,} values"
    print_table(
        ["The paper's method", "Data", "Values per core-second", "Times hmmlearn"],
        [
            [name, size, f"{value:,.0f}", f"{value / theirs:,.0f}"]
            for name, value in (("hmmlearn", theirs), ("stationwise", ours))
        ],
    )
    print_table(
        ["Method, on the whole sample", "Values per core-second"],
        [[method, f"{rate(sample, method, repeats):,.0f}"] for method, repeats in REPEATS.items()],
    )


if __name__ == "__main__":
    main()
