"""Countries and places from one solve, on real stations.

python -m benchmarks.accuracy_parts [countries] [places] [sion]

`countries` sets each country of an all-land run against a run of its own.
`places` leaves stations out, asks for them as places, and compares.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import stationwise as sw
from benchmarks.common import MONTHLY_ARCHIVE, print_table
from stationwise.api.region import make_region

COUNTRIES = (
    *("India", "Australia", "Kenya", "Bolivia", "Poland", "Switzerland", "Nepal"),
    *("Japan", "New Zealand", "Iceland", "Fiji", "Malta"),
)
MOUNTAINS = {
    "Central Europe": (5, 45, 17, 52),
    "Southern Rockies": (-112, 36, -103, 43),
    "Anatolia": (27, 36, 45, 42),
    "British Columbia": (-128, 49, -114, 55),
}
YEARS, FEWEST_YEARS, HIGH_M = (1961, 1990), 24, 1400
FOLDS = 10
SION, AROUND_SION = ("Sion", 46.22, 7.33, 482), (7.3, 46.2, 7.36, 46.24)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values)))) if np.size(values) else np.nan


def countries(network):
    regions = sw.average(network, split="countries", field=False).regions

    def row(name):
        both = sw.average(network, region=name, field=False), regions[name]
        cells = [name]
        for table, keys in (("annual", ["year"]), ("monthly", ["year", "month"])):
            own, part = (getattr(x, table).query("year >= 1950").set_index(keys) for x in both)
            cells += [f"{rms((part - own)['anomaly'].dropna()):.3f}"]
            cells += [f"{part['uncertainty'].mean() / own['uncertainty'].mean():.2f}"]
        return cells

    header = ["Years, RMS (C)", "Interval ratio", "Months, RMS (C)", "Interval ratio"]
    print_table(["Country", *header], map(row, COUNTRIES))


def without(network, dropped):
    kept, lengths = ~network.stations["station"].isin(dropped).to_numpy(), np.diff(network.offsets)
    return replace(
        network,
        stations=network.stations[kept].reset_index(drop=True),
        offsets=np.append(0, np.cumsum(lengths[kept])),
        month=network.month[np.repeat(kept, lengths)],
        value=network.value[np.repeat(kept, lengths)],
    )


def left_out(network, edges):
    """The monthly values of long records, beside the places of runs that lacked them."""
    options = {"region": make_region(edges), "baseline": YEARS, "field": False}
    options |= {"start": YEARS[0], "end": YEARS[1]}
    whole = sw.average(network, uncertainty=False, **options)
    network = without(network, set(network.stations["station"]) - set(whole.stations["station"]))
    counts = whole.adjusted.groupby(["station", "month"], observed=True).size().unstack()
    long = counts.index[counts.min(axis=1, skipna=False) >= FEWEST_YEARS]
    stations = whole.stations[whole.stations["inside"] & whole.stations["station"].isin(long)]
    stations = stations.dropna(subset="elevation")
    everyone, tables = network.stations.set_index("station"), []
    for fold in range(FOLDS):
        chosen = stations.iloc[fold::FOLDS]
        # Another record of the same site would give the answer away.
        twins = [
            everyone.index[
                np.hypot(everyone["latitude"] - x.latitude, everyone["longitude"] - x.longitude)
                < 0.02
            ]
            for x in chosen.itertuples()
        ]
        places = chosen[["station", "latitude", "longitude", "elevation"]]
        result = sw.average(without(network, np.concatenate(twins)), places=places, **options)
        tables.append(result.places.monthly.rename(columns={"place": "station"}))
        annual = result.places.annual.set_index(["place", "year"])["uncertainty"]
        tables[-1] = tables[-1].join(annual.rename("of_year"), on=["station", "year"])
    values = whole.adjusted.astype({"station": str}).merge(pd.concat(tables))
    return values.merge(stations[["station", "elevation"]])


def scores(values):
    error = values["temperature"] - values["observed"]
    normals = error.groupby([values["station"], values["month"]]).mean()
    weather = values["temperature"] - values["adjusted"]
    weather -= weather.groupby([values["station"], values["month"]]).transform("mean")
    years = values.assign(error=weather).groupby(["station", "year"])
    years = years[["error", "of_year"]].mean()[years.size() == 12]
    return [
        values["station"].nunique(),
        f"{rms(normals.groupby('station').mean()):.2f}",
        f"{rms(normals):.2f}",
        f"{rms(weather):.2f}",
        f"{np.mean(weather.abs() < values['uncertainty']):.0%}",
        f"{rms(years['error']):.2f}",
        f"{np.mean(years['error'].abs() < years['of_year']):.0%}",
    ]


def places(network):
    def rows():
        for name, edges in MOUNTAINS.items():
            values = left_out(network, edges)
            yield [name, *scores(values)]
            yield [f"above {HIGH_M:,} m", *scores(values[values["elevation"] > HIGH_M])]

    normals = ["Annual normal (C)", "Monthly normals (C)"]
    anomalies = ["Months (C)", "Covered", "Years (C)", "Covered"]
    print_table(["Left out", "Stations", *normals, *anomalies], rows())


def sion(network):
    own = network.stations["station"][network.stations["name"].str.fullmatch(r"SION(_.*)?")]
    place = pd.DataFrame([SION], columns=["name", "latitude", "longitude", "elevation"])
    options = {"region": AROUND_SION, "start": 1991, "end": 2020, "uncertainty": False}
    box = sw.average(network, **options)
    alone = sw.average(without(network, own), places=place, **options).places["Sion"]
    means = {
        "The station": box.adjusted[box.adjusted["station"].isin(own)]["observed"].mean(),
        "A box around it": box.annual["temperature"].mean(),
        "The place, without that station": alone.annual["temperature"].mean(),
    }
    print_table(["Sion, 1991-2020", "C"], ([name, f"{x:.1f}"] for name, x in means.items()))


def main():
    network = sw.read_network(MONTHLY_ARCHIVE)
    parts = {part.__name__: part for part in (countries, places, sion)}
    for name in sys.argv[1:] or parts:
        parts[name](network)


if __name__ == "__main__":
    main()
