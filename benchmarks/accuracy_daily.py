"""Daily homogenisation against known truth.

python -m benchmarks.accuracy_daily [splices] [parallel] [unspliced] [homogeneous] [broken]
    [agreement] [filling]
"""

import sys
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

import stationwise as sw
from benchmarks.common import DATA, print_table
from stationwise.homogenising.daily.network import HomogenisedDays, homogenise_days
from stationwise.model.series import Series
from stationwise.simulate.days import daily_world

ELEMENTS = ("TMAX", "TMIN")
COLUMNS = ("observed", "homogenised")
YEARS = (1993, 2020)
PERCENTILES = (0.05, 0.5, 0.95)
# No setting of the method was chosen at the last two dates.
SPLICES = (
    ("January 2007, the best neighbour", "2007-01", 1),
    ("September 2000, the best neighbour", "2000-09", 1),
    ("April 2013, the third best", "2013-04", 3),
)


def read(name: str) -> tuple[list[Series], pd.DataFrame]:
    decoding = sw.decode(
        DATA / "daily" / f"{name}.tar.gz", stations=DATA / "daily" / f"{name}_stations.csv"
    )
    return [one.series for one in decoding], decoding.stations


def dutch() -> tuple[list[Series], pd.DataFrame]:
    series, stations = read("knmi")
    first, end = np.datetime64(str(YEARS[0])), np.datetime64(str(YEARS[1] + 1))
    return [one.select((first <= one.time) & (one.time < end)) for one in series], stations


def homogenised(series: Sequence[Series], stations: pd.DataFrame, **options) -> HomogenisedDays:
    return homogenise_days(sw.decode(list(series)).decoded, stations, **options)


def by_day(series: Series) -> pd.Series:
    return pd.Series(series.values, series.time)


def best_neighbour(series: Sequence[Series], station: str, element: str, rank: int) -> str:
    """The station whose daily anomalies correlate best with this one's, or next best."""
    days = pd.DataFrame({one.station: by_day(one) for one in series if one.element == element})
    anomalies = days - days.groupby(days.index.month).transform("mean")
    return anomalies.corr()[station].drop(station).sort_values().index[-rank]


def spliced(series: Sequence[Series], early: str, late: str, date: np.datetime64) -> list[Series]:
    """The network in which `late` stood at the site of `early` before `date`."""
    network = {(one.station, one.element): one for one in series}
    for element in ELEMENTS:
        before, after = network.pop((early, element)), network[late, element]
        parts = before.select(before.time < date), after.select(after.time >= date)
        time, counts = (np.concatenate([getattr(x, n) for x in parts]) for n in ("time", "counts"))
        network[late, element] = Series(late, element, time, counts, after.grid, site=after.site)
    return list(network.values())


def percentile_errors(estimate: pd.Series, truth: pd.Series) -> np.ndarray:
    """Of the 5th, 50th and 95th percentile of each season, on the days that both have."""
    both = pd.concat([estimate, truth], axis=1, sort=True).dropna()
    percentiles = both.groupby(both.index.month % 12 // 3).quantile(PERCENTILES).to_numpy()
    return percentiles[:, 0] - percentiles[:, 1]


def rms(errors: Iterable) -> float:
    return float(np.sqrt(np.mean(np.square(list(errors)))))


def splice_errors(
    series: Sequence[Series], stations: pd.DataFrame, date: str, rank: int
) -> pd.DataFrame:
    """Each station in turn takes a neighbour's early record, and should get back its own."""
    day, errors = np.datetime64(date, "D"), []
    for truth in series:
        late, element = truth.station, truth.element
        network = spliced(series, best_neighbour(series, late, element, rank), late, day)
        result = homogenised(network, stations, fill=False)
        rows = result.values.query("station == @late and element == @element and time < @day")
        days = rows.set_index("time")[["observed", "homogenised"]]
        found = (rms(percentile_errors(days[column], by_day(truth))) for column in days)
        errors.append((late, element, *found))
    return pd.DataFrame(errors, columns=["station", "element", "observed", "homogenised"])


def splices() -> None:
    series, stations = dutch()

    def row(name: str, date: str, rank: int) -> list[str]:
        errors = splice_errors(series, stations, date, rank)
        by_element = errors.groupby("element")[list(COLUMNS)].agg(rms)
        return [name, *(f"{error:.3f}" for error in by_element.to_numpy().ravel())]

    header = ["Splice", "TMAX: raw", "homogenised", "TMIN: raw", "homogenised"]
    print_table(header, (row(*splice) for splice in SPLICES))


def parallel() -> None:
    """A yardstick for the splices: both sites are known to have run side by side ever since."""
    series = dutch()[0]
    days = {(one.station, one.element): by_day(one) for one in series}

    def errors(late: str, element: str, date: str, rank: int) -> np.ndarray:
        old, new = days[best_neighbour(series, late, element, rank), element], days[late, element]
        day = np.datetime64(date, "D")
        before, after = old[old.index < day], old[old.index >= day]
        return percentile_errors(before, new) - percentile_errors(after, new)

    def row(name: str, date: str, rank: int) -> list[str]:
        found = (rms(errors(*key, date, rank) for key in days if key[1] == x) for x in ELEMENTS)
        return [name, *(f"{error:.3f}" for error in found)]

    print_table(["Splice", *ELEMENTS], (row(*splice) for splice in SPLICES))


def unspliced() -> None:
    result, rows = homogenised(*dutch(), fill=False), []
    for element, days in result.values.set_index("time").groupby("element"):
        moves = [percentile_errors(x.homogenised, x.observed) for _, x in days.groupby("station")]
        breaks = result.breaks[result.breaks["element"] == element]
        adjusted = f"{breaks['station'].nunique()} of {len(moves)}"
        rows.append([element, adjusted, f"{rms(moves):.3f}", f"{np.abs(moves).max():.2f}"])
    print_table(["Element", "Stations adjusted", "Percentiles move, RMS", "At most"], rows)


def homogeneous() -> None:
    def row(stations: int, years: int, networks: int) -> list[object]:
        adjusted = 0
        for seed in range(100, 100 + networks):
            world = daily_world(stations, years, seed)
            breaks = homogenised(world.archive("1F"), world.stations, fill=False).breaks
            adjusted += breaks["station"].nunique()
        return [stations, years, f"{adjusted} of {stations * networks}"]

    sizes = ((4, 30, 25), (10, 30, 20))
    print_table(["Stations", "Years", "Stations adjusted"], (row(*size) for size in sizes))


def broken() -> None:
    """Every station steps about once in 15 years, and the steps cool more often than they warm."""

    def row(seed: int) -> list[object]:
        world, rng = daily_world(30, 60, seed), np.random.default_rng(seed)
        true = np.stack(list(world.true.values()), axis=1)
        moves = rng.random((len(true), len(world.time))) < 1 / (15 * 365)
        for values in world.true.values():
            level = np.cumsum(moves * rng.normal(-0.2, 0.7, moves.shape), axis=1)
            values[:] += level - level[:, -1:]
        result = sw.homogenise(world.archive("1F"), stations=world.stations)
        errors = [result.values[name].to_numpy().reshape(true.shape) - true for name in COLUMNS]
        century = np.arange(true.shape[-1]) / 36_524
        trends = (np.polyfit(century, np.nanmean(x, axis=(0, 1)), 1)[0] for x in errors)
        own = np.polyfit(10 * century, errors[1].reshape(-1, len(century)).T, 1)[0]
        return [
            seed,
            *(f"{np.nanmean(x**2) ** 0.5:.2f}" for x in errors),
            *(f"{x:+.2f}" for x in trends),
            f"{np.mean(abs(own) <= result.stations['trend_uncertainty']):.0%}",
        ]

    header = ["Seed", "Daily error: raw", "homogenised", "Network's trend: raw", "homogenised"]
    print_table([*header, "Stations' trends covered"], map(row, range(3)))


def agreement() -> None:
    """The Midwest's mean adjustment in 1900-1919, from its days and from its monthly means."""
    series, stations = read("us_midwest")
    decoding = sw.decode(series)
    means = [sw.monthly_means(decoding, element=name, stations=stations) for name in ELEMENTS]
    results = {
        "Days": homogenise_days(decoding.decoded, stations, fill=False),
        "Monthly means": sw.homogenise(means),
    }

    def row(name: str) -> list[str]:
        values = results[name].values.query("'1900' <= time < '1920'")
        change = (values["homogenised"] - values["observed"]).groupby(values["element"]).mean()
        return [name, *(f"{change[element]:.2f}" for element in ELEMENTS)]

    print_table(["Homogenised as", *ELEMENTS], map(row, results))


def filling() -> None:
    """Hide real values of both elements: one day in fifty, and one month in fifty."""

    def rows(name: str) -> Iterator[list[str]]:
        series, stations = read(name)
        whole = homogenised(series, stations, fill=False).values

        def thinned(one: Series) -> Series:
            rng = np.random.default_rng(list(one.station.encode()))
            day, month = (one.time.astype(f"datetime64[{unit}]").astype(int) for unit in "DM")
            lots = rng.random((2, 100_000))
            return one.select(np.minimum(lots[0, day], lots[1, month]) > 0.02)

        filled = homogenised(list(map(thinned, series)), stations).values.query(
            "status == 'filled'"
        )
        both = filled.merge(whole, on=["station", "element", "time"], suffixes=("", "_hidden"))
        for element, days in both.query("status_hidden == 'observed'").groupby("element"):
            error = days["homogenised"] - days["homogenised_hidden"]
            covered = np.mean(abs(error) <= days["uncertainty"])
            yield [name, element, f"{len(days):,}", f"{rms(error):.2f}", f"{covered:.1%}"]

    header = ["Network", "Element", "Hidden days", "RMS error", "Covered"]
    print_table(header, (row for name in ("knmi", "us_midwest") for row in rows(name)))


if __name__ == "__main__":
    parts = splices, parallel, unspliced, homogeneous, broken, agreement, filling
    tables = {one.__name__: one for one in parts}
    for name in sys.argv[1:] or tables:
        tables[name]()
