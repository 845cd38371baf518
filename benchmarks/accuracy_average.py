"""The average on simulated worlds, sampled at GHCN-Monthly's stations and months.

python -m benchmarks.accuracy_average
python -m benchmarks.accuracy_average steps --first-seed 0 --seeds 1 --share 0.2   # to tune
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.known_truth import (
    BASELINE,
    ERAS,
    FIRST_YEAR,
    LAST_YEAR,
    gridded_means,
    in_years,
    label,
    real_layout,
    rms,
    slope,
    with_error,
    with_stations,
    world_options,
)
from stationwise.api.average import average
from stationwise.geo.region import all_land, country
from stationwise.simulate.worlds import Faults, World

UNBIASED_STEPS = Faults(years_between_steps=17, step_deviation=0.7)
BIASED_STEPS = Faults(years_between_steps=17, step_mean=-0.08, step_deviation=0.7)
SPIKES_AND_BAD_STATIONS = Faults(spike_share=0.005, bad_station_share=0.05)
TREND_PERIODS = ((FIRST_YEAR, LAST_YEAR), (1900, LAST_YEAR), (1950, LAST_YEAR))
FIFTY_YEARS = [(first, first + 49) for first in range(FIRST_YEAR, LAST_YEAR - 48, 25)]
COUNTRIES = ("Germany", "Australia", "India", "Brazil", "Japan", "Kenya", "Sweden", "Argentina")
PAPER_STATIONS = 500
PLAIN = {"breaks": False, "weights": False}


class Study:
    """Solves worlds, and remembers each series, since several tables need the same one."""

    def __init__(self, options):
        self.layout, self.jobs = real_layout(options.share), options.jobs
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        self.worlds = [World(seed, FIRST_YEAR, LAST_YEAR) for seed in seeds]
        self.truths = {world: world.truth(all_land(), BASELINE) for world in self.worlds}
        self._errors = {}

    def solve(self, network, **options):
        usual = {"region": "land", "uncertainty": False, "field": False, "baseline": BASELINE}
        return average(network, jobs=self.jobs, **(usual | options))

    def errors(self, faults=None, **options):
        """The monthly errors of the global series, in each world."""
        key = faults, *sorted(options.items())
        if key not in self._errors:
            self._errors[key] = [
                with_error(
                    self.solve(world.observe(self.layout, faults).network, **options).monthly,
                    self.truths[world],
                )
                for world in self.worlds
            ]
        return self._errors[key]


def era_errors(tables):
    pooled = pd.concat(tables)
    return np.array([rms(in_years(pooled, era)["error"]) for era in ERAS])


def print_eras(title, rows):
    print_table(
        [title, *map(label, ERAS)],
        ([name, *(f"{value:.3f}" for value in values)] for name, values in rows.items()),
    )


def clean(study):
    gridding = defaultdict(list)
    for world in study.worlds:
        for name, series in gridded_means(world.observe(study.layout).network).items():
            gridding[name].append(with_error(series, study.truths[world]))
    by_area, by_land = era_errors(gridding["area"]), era_errors(gridding["land"])
    plain, default = era_errors(study.errors(**PLAIN)), era_errors(study.errors())
    rows = {
        "5° gridding": by_area,
        "5° gridding, cells weighted by their land": by_land,
        "Ours, without breaks and weights": plain,
        "Ours": default,
        "Ours over gridding": default / by_area,
        "Ours over land-weighted gridding": default / by_land,
        "Ours over ours without breaks and weights": default / plain,
    }
    print_eras("Clean worlds: monthly RMS error (C)", rows)


def steps(study):
    # Each run is compared with its clean twin, which leaves only what the steps cause.
    def caused(period, **options):
        pairs = zip(study.errors(BIASED_STEPS, **options), study.errors(**PLAIN), strict=True)
        return np.array([slope(a, "error", period) - slope(b, "error", period) for a, b in pairs])

    rows = []
    for period in TREND_PERIODS:
        before, after = caused(period, **PLAIN), caused(period)
        each = ", ".join(f"{share:.0%}" for share in 1 - after / before)
        removed = f"{1 - rms(after) / rms(before):.1%}"
        rows.append([label(period), f"{before.mean():.4f}", f"{after.mean():.4f}", removed, each])
    header = ["Biased steps: trend error (C per decade)", "Uncorrected", "Ours", "Removed"]
    print_table([*header, "In each world"], rows)


def outliers(study):
    rows = {
        "Without breaks and weights": era_errors(study.errors(SPIKES_AND_BAD_STATIONS, **PLAIN)),
        "Ours": era_errors(study.errors(SPIKES_AND_BAD_STATIONS)),
    }
    print_eras("Spikes and bad stations: monthly RMS error (C)", rows)


def intervals(study):
    print_coverage("All land", *interval_errors(study, [all_land()]))


def countries(study):
    print_coverage("Countries", *interval_errors(study, [country(name) for name in COUNTRIES]))


def interval_errors(study, regions):
    monthly, annual, trends = [], [], []
    for world in study.worlds:
        network = world.observe(study.layout, UNBIASED_STEPS).network
        for region in regions:
            result = study.solve(network, region=region, uncertainty=True)
            truth = world.truth(region, BASELINE)
            monthly.append(with_error(result.monthly, truth).assign(region=region.name))
            annual.append(with_error(result.annual, truth).assign(region=region.name))
            for period in FIFTY_YEARS:
                if len(in_years(result.annual, period)) == 50:
                    trend = result.trend(*period)
                    error = trend.value - slope(truth, "anomaly", period)
                    trends.append((region.name, period[0], error, trend.uncertainty))
    columns = ["region", "year", "error", "uncertainty"]
    return pd.concat(monthly), pd.concat(annual), pd.DataFrame(trends, columns=columns)


def print_coverage(title, monthly, annual, trends):
    def covered(table):
        return f"{(table['error'].abs() <= table['uncertainty']).mean():.1%}"

    def row(name, months, years):
        spread = [f"{rms(years[column]):.3f}" for column in ("error", "uncertainty")]
        return [name, covered(months), covered(years), *spread]

    rows = [row(label(era), in_years(monthly, era), in_years(annual, era)) for era in ERAS]
    if len(names := monthly["region"].unique()) > 1:
        rows += [row(x, *(t[t["region"] == x] for t in (monthly, annual))) for x in names]
    header = [f"{title}: truth within the 95% interval", "Months", "Years"]
    print_table(
        [*header, "Annual RMS error", "Annual RMS half-width"], [*rows, row("All", monthly, annual)]
    )
    standardised = rms(2 * trends["error"] / trends["uncertainty"])
    print(f"50-year trends: {covered(trends)} of {len(trends)}; RMS z {standardised:.2f}.\n")


def paper(study):
    errors, apart = defaultdict(list), []
    for world in study.worlds:
        order = np.random.default_rng(world.seed).permutation(len(study.layout))
        network = world.observe(with_stations(study.layout, order < PAPER_STATIONS)).network
        annual = []
        for method in ("robust", "paper"):
            result = study.solve(network, method=method, breaks=False)
            errors[method].append(with_error(result.monthly, study.truths[world]))
            annual.append(result.annual.set_index("year")["anomaly"])
        apart.append((annual[0] - annual[1]).loc[1900:])
    rows = {method: era_errors(tables) for method, tables in errors.items()}
    rows["paper over robust"] = rows["paper"] / rows["robust"]
    print_eras(f"{PAPER_STATIONS} stations: monthly RMS error (C)", rows)
    print(f"Since 1900 the two annual series differ by {rms(pd.concat(apart)):.3f} C RMS.\n")


PARTS = {part.__name__: part for part in (clean, steps, outliers, intervals, countries, paper)}


def main():
    options = world_options(__doc__, list(PARTS)).parse_args()
    study = Study(options)
    print(f"Simulated: {len(study.layout):,} stations, seeds {[w.seed for w in study.worlds]}.\n")
    for name in options.parts or PARTS:
        PARTS[name](study)


if __name__ == "__main__":
    main()
