"""The ETCCDI indices against simulated truth, climdex.pcic, and real stations rounded again."""

import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd

import stationwise as sw
from benchmarks.common import DATA, print_table
from stationwise.analysis.persistence import linear_trend
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.precision.result import DecodedSeries
from stationwise.simulate.records import daily_temperatures, observe, red_noise

STATIONS, DAYS, CHANGE = 60, 29_220, 14_610
HISTORIES = {
    "1F and 0.01in, then tenths": (("1F", "0.1C"), ("0.01in", "0.1mm")),
    "1C and 1mm, then tenths": (("1C", "0.1C"), ("1mm", "0.1mm")),
}
# Rounding counts as affecting an index if it moves its mean by this share of a year's scatter.
AFFECTED = 0.05


def grid_of(element, step=Fraction(1, 10)):
    return Grid(UNITS["mm" if element == "PRCP" else "C"], step)


def unrounded(series, true):
    """A series on a grid so fine that its naive indices are the true ones."""
    grid = grid_of(series.element, Fraction(1, 10_000))
    exact = replace(series, grid=grid, counts=grid.snap(true))
    protocol = sw.Protocol(grid.step, grid.unit)
    return DecodedSeries.from_path(exact, [protocol], np.zeros(len(exact), int))


def daily_rain(days, rng):
    """Wet days come in spells, and their amounts follow a gamma distribution."""
    return (red_noise(days, rng, 0.5) > 0.3) * rng.gamma(0.7, 8, days)


def simulated_station(number, temperatures, rain):
    rng = np.random.default_rng(number)
    mean = daily_temperatures(DAYS, rng, mean=rng.uniform(8, 14), amplitude=12, noise=2.2)
    half_range = 4 + 0.9 * red_noise(DAYS, rng, 0.4)
    weather = {"TMAX": mean + half_range, "TMIN": mean - half_range, "PRCP": daily_rain(DAYS, rng)}
    for element, true in weather.items():
        early, late = rain if element == "PRCP" else temperatures
        labels = {"station": f"{number:04d}", "element": element, "start": "1941-01-01"}
        yield observe(true, [(0, early), (CHANGE, late)], rng, grid=grid_of(element), **labels)


def errors(rounded, truth, **options):
    """Each complete year's errors, and each trend's."""
    ours, true = (sw.indices(data, **options) for data in (rounded, truth))
    years = ours.indices.assign(true=true.indices["naive"]).dropna()
    trends = ours.trends.merge(true.trends[["station", "index", "naive"]], on=["station", "index"])
    trends = trends.rename(columns={"naive_x": "naive", "trend": "expected", "naive_y": "true"})
    for table in (years, trends):
        table[["naive", "expected"]] = table[["naive", "expected"]].sub(table["true"], axis=0)
    return years, trends


def bias_rows(years, trends, last_rounded_year):
    for name, rows in years.groupby("index", sort=False):
        early = rows[rows["year"] <= last_rounded_year].groupby("station")
        bias, slopes = early[["naive", "expected"]].mean(), trends[trends["index"] == name]
        naive, expected = bias.mean()
        if abs(naive) > AFFECTED * early["true"].std().mean():
            yield (
                *(name, f"{naive:+.3f}", f"{expected:+.3f} ± {bias['expected'].sem():.3f}"),
                f"{abs(expected / naive):.2f}",
                *(f"{slopes[column].mean():+.3f}" for column in ("naive", "expected")),
            )


BIAS_HEADER = ["Index", "Bias: naive", "expected", "Ratio", "False trend: naive", "expected"]


def simulated():
    for label, history in HISTORIES.items():
        records = [one for n in range(STATIONS) for one in simulated_station(n, *history)]
        truth = sw.Decoding(tuple(unrounded(one.series, one.true) for one in records))
        print(label)
        print_table(BIAS_HEADER, bias_rows(*errors([one.series for one in records], truth), 1980))


def rounded_again():
    """Dutch stations read in tenths, whose years before 2007 are rounded as coarser ones were."""
    read = sw.read_series(DATA / "daily" / "knmi.tar.gz", element=["TMAX", "TMIN", "PRCP"])
    for label, (temperatures, rain) in HISTORIES.items():
        rounded, truth = [], []
        for number, series in enumerate(read):
            values, rng = series.values, np.random.default_rng(number)
            # Spread over its own tenth, so that the truth has no ties of its own.
            true = values + rng.uniform(-0.05, 0.05, len(values)) * (
                (values > 0) | (series.element != "PRCP")
            )
            protocol = sw.Protocol((rain if series.element == "PRCP" else temperatures)[0])
            early = series.time < np.datetime64("2007-01-01")
            counts = np.where(early, protocol.archive(true, series.grid), series.counts)
            rounded.append(replace(series, counts=counts.astype(np.int32), trace=None))
            truth.append(unrounded(rounded[-1], true))
        print(label)
        found = errors(rounded, sw.Decoding(tuple(truth)), baseline=(1991, 2020))
        print_table(BIAS_HEADER, bias_rows(*found, 2006))


def intervals():
    rng, rows = np.random.default_rng(1), []
    for years in (10, 20, 30, 50, 80):
        row = [years]
        for correlation in (0, 0.5, 0.7):
            fits = (
                linear_trend(np.arange(years), red_noise(years, rng, correlation))
                for _ in range(4000)
            )
            row.append(f"{np.mean([abs(slope) <= margin for slope, margin in fits]):.1%}")
        rows.append(row)
    print_table(["Years", "Covered at a correlation of 0", "0.5", "0.7"], rows)


def real_intervals():
    """Real indices have no known trend, but their odd and even years must share one."""
    table = sw.indices(DATA / "daily" / "us_midwest.tar.gz").indices.dropna()
    agree = []
    for _, rows in table.groupby(["station", "index"]):
        halves = [rows[rows["year"] % 2 == parity] for parity in (0, 1)]
        if min(map(len, halves)) >= 10 and rows["expected"].std():
            (a, first), (b, second) = (
                linear_trend(half["year"].to_numpy() // 2, half["expected"].to_numpy())
                for half in halves
            )
            agree.append(abs(a - b) <= np.hypot(first, second))
    print(f"Odd and even years agree on {np.mean(agree):.1%} of {len(agree):,} trends\n")


def midwest():
    result = sw.indices(DATA / "daily" / "us_midwest.tar.gz", index=["TX90p", "TN10p", "FD"])
    base = result.indices[result.indices["year"].between(1961, 1990)]
    means = base.groupby("index")[["naive", "expected"]].mean().round(2)
    print_table(["Index, 1961-1990", "naive", "expected"], pd.DataFrame(means).itertuples())


if __name__ == "__main__":
    parts = {
        one.__name__: one for one in (simulated, rounded_again, intervals, real_intervals, midwest)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
