"""The average of national networks: honest intervals, and a steady past.

    python -m benchmarks.accuracy_networks                  # the countries and seeds reported
    python -m benchmarks.accuracy_networks disjoint --tuning

The part `small` is simulated. The others use real stations, and need no truth. Constants are
chosen only on what `--tuning` selects.
"""

import argparse
from itertools import cycle
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.accuracy_average import UNBIASED_STEPS
from benchmarks.common import DAILY_SAMPLE, DATA, MONTHLY_ARCHIVE, print_table
from benchmarks.known_truth import FIRST_REPORTED_SEED, rms, slope, with_error, with_stations
from stationwise.api.average import average
from stationwise.api.monthly import monthly_means
from stationwise.geo.region import country
from stationwise.io.network import read_network
from stationwise.simulate.worlds import World, invented_layout, keep_values, within_years

# Each country has the letters with which its stations' identifiers begin.
TUNING = {
    "Germany": "GM",
    "Sweden": "SW",
    "Spain": "SP",
    "Japan": "JA",
    "India": "IN",
    "Australia": "AS",
    "Argentina": "AR",
    "Turkey": "TU",
    "Mexico": "MX",
    "Switzerland": "SZ",
    "Iceland": "IC",
    "Bolivia": "BL",
}
REPORTED = {
    "France": "FR",
    "Finland": "FI",
    "Norway": "NO",
    "Italy": "IT",
    "Ukraine": "UP",
    "United Kingdom": "UK",
    "Kazakhstan": "KZ",
    "China": "CH",
    "Thailand": "TH",
    "Algeria": "AG",
    "South Africa": "SF",
    "Brazil": "BR",
    "Canada": "CA",
    "South Korea": "KS",
}
YEARS = (1951, 2020)
LEAST_MONTHS = 480
"""A station takes part in the disjoint sets if it has this many of the 840 months."""
DRAWS = {1: 6, 2: 4, 3: 4, 5: 3, 12: 2, 100: 1}
"""Pairs of sets of each size, in each country. The largest are half its stations at most."""
LAST_MONTHS = (12 * 2015 + 5, 12 * 2019 + 11, 12 * 2023 + 2)
"""Each country gets one of these months in turn, to see whether its past holds still."""
SIMULATED_YEARS = (1921, 2020)


class Study:
    def __init__(self, archive, tuning, jobs=None, worlds=40):
        self.archive, self.jobs = archive, jobs
        self.countries = TUNING if tuning else REPORTED
        self.seeds = np.arange(worlds) + (0 if tuning else FIRST_REPORTED_SEED)

    def networks(self):
        """Yield each country's region and its own stations."""
        for name, letters in self.countries.items():
            own = self.archive.stations["station"].str.startswith(letters).to_numpy()
            yield country(name), with_stations(self.archive, own)

    def solve(self, network, region, **options):
        return average(network, region=region, field=False, jobs=self.jobs, **options)


def disjoint_sets(whole):
    """Yield each size, and pairs of disjoint sets of a country's stations."""
    recent = within_years(whole, *YEARS)
    network = with_stations(recent, np.diff(recent.offsets) >= LEAST_MONTHS)
    for size, draws in DRAWS.items():
        count = min(size, len(network) // 2)
        for draw in range(draws if count >= min(size, 13) else 0):
            order = np.random.default_rng([size, draw]).permutation(len(network))
            yield size, [with_stations(network, order // count == half) for half in (0, 1)]


def _compared(first, second):
    """Both series over the years that both have, which also serve as their baseline."""
    years = np.intersect1d(first.annual["year"], second.annual["year"])
    if len(years) < 30:
        return None
    decades = (years - years.mean()) / 10
    to_trend = decades / (decades @ decades)
    apart, variance, trend_variance = 0, 0, 0
    for sign, result in ((1, first), (-1, second)):
        months = result.monthly["year"].isin(years).to_numpy()
        series = np.vstack([result.monthly["anomaly"], *vars(result.errors).values()])
        annual = series[:, months].reshape(len(series), -1, 12).mean(axis=2)
        annual -= annual.mean(axis=1, keepdims=True)
        members = len(result.errors.spatial)
        apart = apart + sign * annual[0]
        variance = variance + np.sum(annual[1:] ** 2, axis=0) / members
        trend_variance += np.sum((annual[1:] @ to_trend) ** 2) / members
    return {
        "agree": np.mean(apart**2 <= 4 * variance),
        "apart": rms(apart),
        "trend": apart @ to_trend,
        "z": apart @ to_trend / np.sqrt(trend_variance),
    }


def disjoint(study):
    pairs = []

    def row(name, found):
        part = pd.DataFrame(found)
        differences = (f"{rms(part[column]):.3f}" for column in ("apart", "trend"))
        return [
            name,
            len(part),
            f"{part['agree'].mean():.1%}",
            *differences,
            f"{rms(part['z']):.2f}",
        ]

    def by_country():
        for region, network in study.networks():
            earlier = len(pairs)
            for size, sets in disjoint_sets(network):
                if found := _compared(*(study.solve(one, region) for one in sets)):
                    pairs.append({"size": size, **found})
            yield row(region.name, pairs[earlier:])

    header = ["Pairs", "Years agree", "RMS difference (C)", "Of trends (C per decade)"]
    header.append("Trends' difference over its stated error")
    print_table(["Country", *header], by_country())
    sizes = [*pd.DataFrame(pairs).groupby("size"), ("All", pairs)]
    print_table(["Stations in each set, at most", *header], (row(*size) for size in sizes))


def steady(study):
    def row(region, network, last):
        before, after = (
            study.solve(keep_values(network, network.month < end), region, start=1901)
            .annual.set_index("year")
            .loc[: last // 12 - 10]
            for end in (last, last + 1)
        )
        move = (after["anomaly"] - before["anomaly"]).abs()
        largest = move.max(), (move / before["uncertainty"]).max()
        return [region.name, len(network), *(f"{x:.3f}" for x in largest)]

    rows = (row(*one, last) for one, last in zip(study.networks(), cycle(LAST_MONTHS)))
    header = ["One more month", "Stations", "Largest move of a past year (C)"]
    print_table([*header, "Largest share of its `uncertainty`"], rows)


def given_back(study):
    def row(region, network):
        first = study.solve(network, region, start=1901)
        trend, ratios = first.trend(1961, 2010), []
        for breaks in (first.breaks, first.breaks.assign(cause="user")):
            again = study.solve(network, region, start=1901, breaks=breaks)
            ratios.append(again.trend(1961, 2010).uncertainty / trend.uncertainty)
            ratios.append((again.annual["uncertainty"] / first.annual["uncertainty"]).mean())
        return [region.name, trend, *(f"{ratio:.2f}" for ratio in ratios)]

    rows = (row(*one) for one in study.networks())
    header = ["Own breaks given back", "Trend, 1961-2010", "Ratio of its intervals", "Of years'"]
    print_table([*header, "Declared certain: of the trend's", "Of years'"], rows)


def iceland(study):
    """The sea-ice years cooled several coastal stations at once, which can pass for breaks."""

    def row(breaks):
        result = study.solve(study.archive, country("Iceland"), breaks=breaks)
        cooling = result.difference((1965, 1971), (1931, 1960))
        return ["With breaks" if breaks else "Without", cooling, result.trend(1901, 2020)]

    rows = map(row, (True, False))
    print_table(["Iceland", "1965-1971 less 1931-1960", "Trend, 1901-2020"], rows)


def midpoint(study):
    def row(name, daily, positions, region):
        with TemporaryDirectory() as folder:
            monthly_means(daily, stations=DATA / "daily" / positions, out=folder, report=False)
            results = (study.solve(folder, region, element=element) for element in elements)
            return [name, *(result.trend(1901, 2010) for result in results)]

    elements = ("TMAX", "TAVG", "TMIN", "DTR")
    networks = [
        ("Contiguous US", DAILY_SAMPLE, "ghcnd-stations.txt", "Contiguous United States"),
        ("Midwest", DATA / "daily" / "us_midwest.tar.gz", "us_midwest_stations.csv", None),
    ]
    print_table(["Trend, 1901-2010", *elements], (row(*network) for network in networks))


def small(study):
    regions, rows = [country(name) for name in study.countries], []
    for seed in study.seeds:
        world, region = World(seed, *SIMULATED_YEARS), regions[seed % len(regions)]
        truth = world.truth(region)
        for size in range(1, 6):
            years = dict(zip(("start", "end"), SIMULATED_YEARS, strict=True))
            layout = invented_layout(size, region=region, seed=10 * seed + size, **years)
            for name, faults in (("with steps", UNBIASED_STEPS), ("clean", None)):
                result = study.solve(world.observe(layout, faults).network, region)
                annual = with_error(result.annual, truth)
                for period in ((1921, 1970), (1971, 2020)):
                    trend = result.trend(*period)
                    error = trend.value - slope(truth, "anomaly", period)
                    covered = (annual["error"].abs() <= annual["uncertainty"]).mean()
                    rows.append(
                        (name, size, covered, rms(annual["error"]), error, trend.uncertainty)
                    )
    table = pd.DataFrame(rows, columns=["name", "size", "covered", "rms", "error", "uncertainty"])
    table["z"] = 2 * table["error"] / table["uncertainty"]
    header = ["Years covered", "RMS error (C)", "50-year trends covered", "Their RMS z"]
    for name, worlds in table.groupby("name"):
        rows = (
            [
                size,
                f"{part['covered'].mean():.1%}",
                f"{rms(part['rms']):.3f}",
                f"{(part['z'].abs() <= 2).mean():.1%}",
                f"{rms(part['z']):.2f}",
            ]
            for size, part in [*worlds.groupby("size"), ("All", worlds)]
        )
        print_table([f"Simulated stations, {name}", *header], rows)


PARTS = {part.__name__: part for part in (disjoint, steady, given_back, iceland, midpoint, small)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}. Default: all.")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--worlds", type=int, default=40)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    study = Study(read_network(MONTHLY_ARCHIVE), options.tuning, options.jobs, options.worlds)
    for name in options.parts or PARTS:
        PARTS[name](study)


if __name__ == "__main__":
    main()
