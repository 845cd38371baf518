"""Accuracy of the robust method on simulated temperature records that have the faults of real ones.

    python -m benchmarks.accuracy_robust [--records 1000] [--compared 200] [--first-seed 1000000]

Seeds below 1,000,000 were used while the method was developed. The records move directly between
0.1F and Celsius, so the paper's method is allowed those moves, and is also shown as published.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from benchmarks.common import print_table
from stationwise.precision.decoder import Settings, decode_station
from stationwise.precision.result import DecodedSeries
from stationwise.simulate.records import DigitPreference, Record, daily_temperatures, gaps, observe

PROTOCOL_SHARES = {"0.1C": 0.3, "0.5C": 0.15, "1C": 0.12, "0.1F": 0.13, "1F": 0.25, "2F": 0.05}
CLIMATES = {
    "continental": {"mean": 8, "amplitude": 18, "noise": 3.0},
    "maritime": {"mean": 14, "amplitude": 6, "noise": 1.6},
    "tropical": {"mean": 30, "amplitude": 1, "noise": 0.7, "persistence": 0.6},
}
# The greatest rates of rounding to multiples of so many steps. They reach beyond the real sample,
# where zeros are for decades up to 2.8 times too frequent in 0.1C, and 1.6 times in 1F.
STRONGEST_ROUNDING = {
    "0.1C": {10: 0.15, 5: 0.25, 2: 0.3},
    "0.1F": {10: 0.25, 5: 0.25, 2: 0.3},
    "0.5C": {2: 0.5},
    "1F": {10: 0.02, 5: 0.1, 2: 0.25},
    "1C": {5: 0.05, 2: 0.1},
    "2F": {},
}
OFF_LATTICE_RATE = 0.002
SHORTEST_ERA = 180
CALIBRATION_BINS = (0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1.001)


def random_preference(protocol: str, rng: np.random.Generator) -> DigitPreference:
    """An observer who rounds some readings, and has favourite digits of no set pattern."""
    strength = rng.random()
    multiples = {n: strength * rng.uniform(0, r) for n, r in STRONGEST_ROUNDING[protocol].items()}
    favourites = rng.choice(10, size=3, replace=False) if protocol in ("0.1C", "0.1F", "1F") else []
    return DigitPreference(
        {int(digit): strength * rng.uniform(0, 0.15) for digit in favourites}, multiples
    )


def realistic_station(seed: int, eras: int | None = None) -> list[Record]:
    """TMAX and TMIN for 10 to 50 years, in one to five eras that each have their own observer."""
    rng = np.random.default_rng(seed)
    days, count = int(rng.uniform(10, 50) * 365), eras or int(rng.integers(1, 6))
    lengths = SHORTEST_ERA + rng.dirichlet(np.ones(count)) * (days - count * SHORTEST_ERA)
    starts = (np.cumsum(lengths) - lengths).round().astype(int).tolist()
    protocols: list[str] = []
    while len(protocols) < count:
        drawn = str(rng.choice(list(PROTOCOL_SHARES), p=list(PROTOCOL_SHARES.values())))
        protocols += [drawn] * (protocols[-1:] != [drawn])
    missing = gaps(days, rng, number=days // 400, longest=150)
    for start in starts[1:]:
        if rng.random() < 0.3:
            missing[start - int(rng.integers(30, 120)) : start] = True
    climate = CLIMATES[str(rng.choice(list(CLIMATES)))]
    preferences = [random_preference(protocol, rng) for protocol in protocols]
    history = list(zip(starts, protocols, strict=True))
    return [
        observe(
            daily_temperatures(days, rng, **climate) - drop,
            history,
            rng,
            preferences=preferences,
            off_lattice_rate=OFF_LATTICE_RATE,
            missing=missing,
            element=element,
        )
        for element, drop in (("TMAX", 0), ("TMIN", 8))
    ]


def decoded_names(decoded: DecodedSeries) -> np.ndarray:
    return np.array([protocol.name for protocol in decoded.protocols])[decoded.protocol_at()]


@dataclass
class Score:
    """The errors of one method over many records."""

    records: int = 0
    values: int = 0
    wrong: int = 0
    extra_eras: int = 0
    changes: int = 0
    covered: int = 0
    widths: list[int] = field(default_factory=list)
    calibration: np.ndarray = field(default_factory=lambda: np.zeros((3, len(CALIBRATION_BINS))))

    def add(self, record: Record, decoded: DecodedSeries) -> None:
        right = decoded_names(decoded) == record.protocol_names
        starts = np.flatnonzero(np.diff(record.era)) + 1
        self.records += 1
        self.values += len(right)
        self.wrong += int((~right).sum())
        self.extra_eras += len(decoded.eras) > len(starts) + 1
        # A change that is missed altogether counts as not covered.
        self.changes += len(starts)
        self.covered += sum(any(e.earliest <= s <= e.latest for e in decoded.eras) for s in starts)
        self.widths += [era.latest - era.earliest + 1 for era in decoded.eras[1:]]
        bins = np.digitize(decoded.probability, CALIBRATION_BINS) - 1
        for row, weights in enumerate((None, decoded.probability, right)):
            self.calibration[row] += np.bincount(bins, weights, len(CALIBRATION_BINS))


def score(
    stations: Iterable[list[Record]], settings: Settings | None = None, *, pooled: bool = False
) -> Score:
    """The score on each station's TMAX, decoded alone or together with TMIN."""
    total = Score()
    for records in stations:
        series = [record.series for record in records[: 1 + pooled]]
        total.add(records[0], decode_station(series, settings)[0])
    return total


def stations(first_seed: int, count: int, eras: int | None = None) -> Iterator[list[Record]]:
    return (realistic_station(seed, eras) for seed in range(first_seed, first_seed + count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1000)
    parser.add_argument("--compared", type=int, default=200, help="records for the paper's method")
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    options = parser.parse_args()
    seed = options.first_seed
    allowed = Settings("paper", forbid_transitions=False)
    runs = {
        "robust, with TMIN": (options.records, Settings(), True),
        "robust, alone": (options.records, Settings(), False),
        "robust, alone, first records": (options.compared, Settings(), False),
        "paper, all moves allowed, first records": (options.compared, allowed, False),
        "paper, as published, first records": (options.compared, Settings("paper"), False),
    }
    rows, scores = [], {}
    for name, (count, settings, pooled) in runs.items():
        if count:
            scores[name] = mixed = score(stations(seed, count), settings, pooled=pooled)
            steady = score(stations(seed + options.records, count, 1), settings, pooled=pooled)
            rows.append(
                [
                    *(
                        name,
                        count,
                        f"{mixed.wrong / count:.1f}",
                        f"{mixed.wrong / mixed.values:.3%}",
                    ),
                    f"{steady.extra_eras / count:.1%}",
                    f"{mixed.covered / mixed.changes:.1%} of {mixed.changes:,}",
                    f"{np.median(mixed.widths):g}",
                ]
            )
    header = "Method|Records|Wrong values a record|Share wrong|Unchanged records given a change"
    print_table([*header.split("|"), "Changes within their interval", "Median width"], rows)
    number, stated, right = scores["robust, alone"].calibration
    print_table(
        ["Mean stated probability", "Values", "Share right"],
        [
            [f"{stated[i] / number[i]:.4f}", f"{number[i]:,.0f}", f"{right[i] / number[i]:.4f}"]
            for i in np.flatnonzero(number)
        ],
    )


if __name__ == "__main__":
    main()
