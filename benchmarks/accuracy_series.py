"""The accuracy of homogenised monthly series, their intervals, and the time that they take.

python -m benchmarks.accuracy_series [surrogates] [switzerland] [hidden] [updates] [speed]
    [--developed]

The method was developed on some networks, and `--developed` leaves the others unseen.
"""

import sys
import tarfile
from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.accuracy_homogenisation import networks
from benchmarks.common import DATA, MONTHLY_ARCHIVE, print_table, time_call
from benchmarks.known_truth import FIRST_YEAR, LAST_YEAR, rms, with_stations
from stationwise.api.homogenise import homogenise
from stationwise.geo.geography import chord_km, unit_vectors
from stationwise.io.network import read_network
from stationwise.simulate.worlds import keep_values, within_years

COUNTRIES = {
    "Developed on": {"SZ": "Switzerland", "KE": "Kenya", "AR": "Argentina", "IC": "Iceland"},
    "Unseen": {"RO": "Romania", "CI": "Chile", "TH": "Thailand", "AG": "Algeria", "IR": "Iran"}
    | {"KS": "South Korea", "AU": "Austria", "EI": "Ireland"},
}
GROUPS = list(COUNTRIES)[: 1 if "--developed" in sys.argv else 2]
HIDDEN_SHARE = 0.05
DRAWS = 3
"""In a small country, the share that one draw's intervals cover is uncertain by 0.7 points."""
SAME_STATION_KM, SAME_HEIGHT_M = 6, 150
CLOCKS = "seconds", "core_seconds"
SERIES = ["observed", "homogenised"]


def as_table(network, name):
    station = np.repeat(network.stations["station"].to_numpy(), np.diff(network.offsets))
    time = (network.month - 12 * 1970).astype("datetime64[M]").astype("datetime64[s]")
    return pd.DataFrame({"station": station, "time": time, name: network.value})


def centred(errors, *keys):
    return errors - errors.groupby(list(keys)).transform("mean")


def surrogate_errors(faulty, true):
    """Every value that the benchmark holds counts, outliers included."""
    result = homogenise(faulty)
    both = result.values.astype({"station": str}).merge(as_table(true, "true"))
    both = both[both["observed"].notna()]
    errors, time = both[SERIES].sub(both["true"], axis=0), both["time"].dt
    years = errors.groupby([both["station"], time.year])
    annual = years.mean()[years.size() == 12]
    trends = annual.groupby("station").apply(
        lambda one: pd.Series(100 * np.polyfit(one.index.get_level_values(1), one, 1)[0], SERIES)
    )
    shown = np.random.default_rng(0).random(len(faulty.value)) > HIDDEN_SHARE
    gaps = homogenise(keep_values(faulty, shown)).values.query("status == 'filled'")
    gaps = gaps.astype({"station": str}).merge(as_table(true, "true"))
    stated = 10 * result.stations.set_index("station")["trend_uncertainty"]
    return (
        centred(errors, both["station"], time.month),
        centred(annual, "station"),
        trends,
        errors["homogenised"].abs() <= both["uncertainty"],
        (gaps["homogenised"] - gaps["true"]).abs() <= gaps["uncertainty"],
        trends["homogenised"].abs() <= stated,
    )


def surrogates():
    found = {group: [] for group in GROUPS}
    for number, (_, faulty, true) in enumerate(networks()):
        if number % 2 < len(GROUPS):
            found[GROUPS[number % 2]].append(surrogate_errors(faulty, true))
    found["All"] = [one for group in found.values() for one in group]
    rows = []
    for group, parts in found.items():
        tables = list(map(pd.concat, zip(*parts, strict=True)))
        sizes = (f"{rms(x['observed']):.3f} to {rms(x['homogenised']):.3f}" for x in tables[:3])
        rows.append([group, len(parts), *sizes, *(f"{x.mean():.1%}" for x in tables[3:])])
    errors = "Months (C)", "Years (C)", "Trends (C per century)"
    covered = "Adjusted values covered", "Filled values covered", "Trends covered"
    print_table(["COST-HOME", "Networks", *errors, *covered], rows)


@cache
def archive():
    return read_network(MONTHLY_ARCHIVE)


def country(code):
    return with_stations(archive(), archive().stations["station"].str.startswith(code).to_numpy())


def meteoswiss(stations):
    """MeteoSwiss's homogenised annual means, by the GHCN station that stands at the same place."""
    points = unit_vectors(stations["latitude"], stations["longitude"])
    with tarfile.open(DATA / "reference" / "meteoswiss_homogenised.tar.gz") as files:

        def read(name):
            file = files.extractfile(f"nbcn/ogd-nbcn_{name}.csv")
            return pd.read_csv(file, sep=";", encoding="latin-1")

        for row in read("meta_stations").itertuples():
            place = [row.station_coordinates_wgs84_lat], [row.station_coordinates_wgs84_lon]
            same = chord_km(points, unit_vectors(*place)) < SAME_STATION_KM
            same &= np.abs(stations["elevation"] - row.station_height_masl) < SAME_HEIGHT_M
            if same.any():
                table = read(f"{row.station_abbr.lower()}_y")
                year = table["reference_timestamp"].str[6:10].astype(int)
                station = stations[same].sort_values("n")["station"].iloc[-1]
                yield pd.DataFrame({"station": station, "year": year, "true": table["ths200y0"]})


def from_meteoswiss(network):
    result = homogenise(within_years(network, FIRST_YEAR, LAST_YEAR))
    values = result.values.astype({"station": str}).assign(year=result.values["time"].dt.year)
    years = values.groupby(["station", "year"])[SERIES]
    annual = years.mean()[years.count()["observed"] == 12].reset_index()
    both = annual.merge(pd.concat(meteoswiss(result.stations))).dropna()
    errors = centred(both[SERIES].sub(both["true"], axis=0), both["station"])
    return [both["station"].nunique(), *(f"{rms(errors[x]):.3f}" for x in SERIES)]


def switzerland():
    """MeteoSwiss's series are a check only: nothing is fitted to them."""
    places = archive().stations
    around = places["latitude"].between(45, 48.6) & places["longitude"].between(5, 11.5)
    given = {
        "Swiss stations alone": country("SZ"),
        "With those across the border": with_stations(archive(), around.to_numpy()),
    }
    print_table(
        ["Network", "Stations", "Compared", "Observed (C)", "Homogenised (C)"],
        ([name, len(one), *from_meteoswiss(one)] for name, one in given.items()),
    )


def hidden_errors(network, whole, months, seed):
    """Hide blocks of so many months. The truth is each value as the `whole` network adjusts it."""
    owner = np.repeat(np.arange(len(network)), np.diff(network.offsets))
    block = np.unique(owner * 10**5 + network.month // months, return_inverse=True)[1]
    hidden = (np.random.default_rng(seed).random(block.max() + 1) < HIDDEN_SHARE)[block]
    filled = homogenise(keep_values(network, ~hidden)).values.astype({"station": str})
    # An outlier is hidden too, and counts with the adjustment of the value before it.
    change = (whole["homogenised"] - whole["observed"]).where(whole["status"] == "observed").ffill()
    truth = whole[["station", "time"]].assign(true=whole["observed"] + change).dropna()
    both = filled[filled["status"] == "filled"].merge(truth.astype({"station": str}))
    return both.assign(error=both["homogenised"] - both["true"])


def hidden():
    rows = []
    for group in GROUPS:
        for code, name in COUNTRIES[group].items():
            network = country(code)
            whole = homogenise(network).values
            row = [name, group, len(network), f"{(whole['status'] == 'outlier').mean():.2%}"]
            for months in (1, 24):
                both = pd.concat(hidden_errors(network, whole, months, x) for x in range(DRAWS))
                covered = (both["error"].abs() <= both["uncertainty"]).mean()
                row += [f"{rms(both['error']):.2f}", f"{covered:.1%}"]
            rows.append(row)
    scores = "Single months (C)", "Covered", "Two-year gaps (C)", "Covered"
    print_table(["Country", "Role", "Stations", "Outliers", *scores], rows)


def updates():
    """How far the past moves when months are added, given the earlier run's breaks."""

    def row(code, name):
        network, moves = country(code), []
        end = network.month.max() - 24
        earlier = homogenise(keep_values(network, network.month < end))
        past = earlier.values.astype({"station": str}).query("status == 'observed'")
        for months in (1, 12):
            longer = keep_values(network, network.month < end + months)
            later = homogenise(longer, breaks=earlier.breaks).values.astype({"station": str})
            both = past.merge(later.query("status == 'observed'"), on=["station", "time"])
            moves.append(f"{rms(both['homogenised_x'] - both['homogenised_y']):.3f}")
        return [name, *moves]

    countries = COUNTRIES[GROUPS[0]].items()
    print_table(["Country", "One month (C)", "One year (C)"], (row(*one) for one in countries))


def speed():
    rows = {}
    for _, faulty, _ in networks():
        homogenise(faulty)
        rows.setdefault(len(faulty), []).append(time_call(partial(homogenise, faulty), repeats=3))
    print_table(
        ["Stations", "Networks", "Slowest (s)", "Slowest (core s)"],
        (
            [size, len(costs), *(f"{max(vars(x)[kind] for x in costs):.2f}" for kind in CLOCKS)]
            for size, costs in sorted(rows.items())
        ),
    )


PARTS = surrogates, switzerland, hidden, updates, speed

if __name__ == "__main__":
    for part in [one for one in PARTS if one.__name__ in sys.argv] or PARTS:
        part()
