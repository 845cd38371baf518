"""Restored values, counts, record odds and trend intervals against simulated truth.

python -m benchmarks.accuracy_analyses [restore] [records] [intervals]
"""

import sys

import numpy as np
import pandas as pd

import stationwise as sw
from benchmarks.common import print_table
from stationwise.analysis.regression import fit_quantile
from stationwise.simulate.records import (
    PAPER_PREFERENCE,
    DigitPreference,
    daily_temperatures,
    observe,
    red_noise,
)

CENTURY = 36_524
OBSERVERS = {
    "1F": ("1F", None),
    "0.5C": ("0.5C", None),
    "0.1C, the paper's preference": ("0.1C", DigitPreference(PAPER_PREFERENCE)),
    "0.1C, 30% to 0 or 5": ("0.1C", DigitPreference(multiples={5: 0.3})),
    "1F, 40% to even": ("1F", DigitPreference(multiples={2: 0.4})),
}
# Protocols of the two halves, years, quantile, and deviations in C of days and of years.
WORLDS = {
    "1F, median": (("1F", "1F"), 30, 0.5, 5, 0, 0),
    "1F, 95th percentile": (("1F", "1F"), 30, 0.95, 5, 0, 0),
    "1C then 0.1C, 95th percentile": (("1C", "0.1C"), 30, 0.95, 5, 0, 0),
    "1C, 95th percentile, 10 years": (("1C", "1C"), 10, 0.95, 5, 0, 0),
    "1F, 95th percentile, warm and cold years": (("1F", "1F"), 30, 0.95, 5, 2, 0),
    "The same, with years correlated at 0.5": (("1F", "1F"), 30, 0.95, 5, 2, 0.5),
    "1C then 0.1C, 95th percentile, days within 1 C": (("1C", "0.1C"), 30, 0.95, 1, 0, 0),
}
TRIALS, WARMING, PERSISTENCE = 1000, 0.3, 0.8


def lumpiness(values, protocol):
    """The share of values that must move to be even over ten of the protocol's steps."""
    to_celsius = protocol.conversion(sw.Protocol("1C").unit)
    steps = (values - float(to_celsius.shift)) / float(to_celsius.factor)
    shares = np.bincount(np.floor(5 * steps + 2.5).astype(int) % 50, minlength=50) / len(values)
    return np.abs(shares - 1 / 50).sum() / 2


def restore():
    rows = []
    for label, (name, preference) in OBSERVERS.items():
        rng = np.random.default_rng(0)
        record = observe(daily_temperatures(CENTURY, rng), [(0, name)], rng, preferences=preference)
        decoding, protocol = sw.decode(record.series), sw.Protocol(name)
        table = sw.restore(decoding)
        lumps = [lumpiness(x, protocol) for x in (table.archived, table.draw_1, record.true)]
        counts = sw.count_days(decoding, at_least="30C")[["naive", "expected"]].sum()
        days = [*counts.round(), np.sum(record.true >= 30)]
        rows.append([label, *(f"{x:.1%}" for x in lumps), *(f"{x:,.0f}" for x in days)])
    lumps = ["Lumpiness: archived", "drawn", "true"]
    print_table(["Observer", *lumps, "Days of 30 C: naive", "expected", "true"], rows)


def records():
    found = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        eras = [(0, "1F"), (CENTURY // 3, "1C"), (2 * CENTURY // 3, "0.1C")]
        record = observe(daily_temperatures(CENTURY, rng), eras, rng)
        true = pd.Series(record.true, pd.DatetimeIndex(record.series.time))
        holders = true.groupby([true.index.month, true.index.day]).idxmax()
        table = sw.records(record.series).dropna(subset="month")
        found.append(table.assign(holds=table.time.isin(holders)))
    table = pd.concat(found)
    bins = table.groupby(pd.cut(table.probability, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]), observed=True)
    print_table(
        ["Stated chance", "Rows", "Mean", "Held the record"],
        [
            (
                f"{span.left:g} to {span.right:g}",
                f"{len(its):,}",
                f"{its.probability.mean():.3f}",
                f"{its.holds.mean():.3f}",
            )
            for span, its in bins
        ],
    )
    print(f"True holders that were listed: {table.holds.sum():,} of {366 * len(found):,}\n")


def summer(rng, protocols, years, daily, yearly, memory):
    days = pd.date_range("1961-01-01", f"{1960 + years}-12-31")
    days = days[days.month.isin([6, 7, 8])]
    year = days.year.to_numpy() - 1961
    true = 25 + rng.random() + WARMING / 10 * year
    true += daily * np.sqrt(1 - PERSISTENCE**2) * red_noise(len(days), rng, PERSISTENCE)
    true += yearly * np.sqrt(1 - memory**2) * red_noise(years, rng, memory)[year]
    early, late = (sw.Protocol(name).archive(true) for name in protocols)
    return days.to_numpy(), np.where(year < years // 2, early, late), true


def intervals():
    rows = []
    for label, (protocols, years, quantile, *weather) in WORLDS.items():
        rng = np.random.default_rng(0)
        series, unrounded = [], []
        for trial in range(TRIALS):
            time, counts, true = summer(rng, protocols, years, *weather)
            series.append(sw.Series(f"{trial:04d}", "TMAX", time, counts))
            year = time.astype("datetime64[Y]").astype(float)
            unrounded.append(10 * fit_quantile(year, true, quantile).slope)
        table = sw.quantile_trend(series, quantile=quantile, months=[6, 7, 8])
        covered = (table.lower <= WARMING) & (table.upper >= WARMING)
        errors = table[["naive", "trend"]].sub(unrounded, axis=0)
        rows.append(
            [label, *(f"{x:.3f}" for x in (errors**2).mean() ** 0.5), f"{covered.mean():.1%}"]
        )
    print_table(["World", "RMS error from rounding, C/decade: naive", "trend", "Covered"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (restore, records, intervals)}
    for name in sys.argv[1:] or parts:
        parts[name]()
