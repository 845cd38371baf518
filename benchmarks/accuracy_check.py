"""`check` on real records: planted errors found, NOAA's flags found again, and extremes kept.

The thresholds were set on the even-numbered stations of the US network, in order of name. The
tables give the odd-numbered ones, whose flags played no part in that.
"""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import stationwise as sw
from benchmarks.common import DAILY_SAMPLE, DATA, print_table
from benchmarks.planted_errors import RAIN, TEMPERATURE, plant
from stationwise.quality.verdicts import by_station

DAILY = DATA / "daily"
MIDWEST, POSITIONS = DAILY / "us_midwest.tar.gz", DAILY / "us_midwest_stations.csv"
DUTCH = DAILY / "knmi.tar.gz", DAILY / "knmi_stations.csv"
ELEMENTS = ["TMAX", "TMIN", "PRCP"]
KEYS = ["station", "element", "time"]
LEAST_MOVE = 5
"""In C or mm."""


def strip_flags(archive, folder):
    """Write an archive's .dly files without their quality flags, and return those."""
    rows = []
    with tarfile.open(archive) as files:
        for member in files:
            lines = [
                line.ljust(269) + b"\n" for line in files.extractfile(member).read().splitlines()
            ]
            text = np.frombuffer(b"".join(lines), np.uint8).reshape(-1, 270).copy()
            flags = text[:, 27::8]
            for row, day in zip(*np.nonzero(flags != ord(" ")), strict=True):
                line = lines[row].decode()
                time = np.datetime64(f"{line[11:15]}-{line[15:17]}-01") + day
                rows.append((line[:11], line[17:21], time, chr(flags[row, day])))
            flags[:] = ord(" ")
            (folder / Path(member.name).name).write_bytes(text.tobytes())
    return pd.DataFrame(rows, columns=[*KEYS, "noaa"]).astype({"time": "datetime64[s]"})


def against_noaa(stations):
    """Some stations' temperatures that either NOAA or `check` flags, and how many NOAA passed."""
    with TemporaryDirectory() as folder:
        noaa = strip_flags(MIDWEST, Path(folder))
        found = sw.check(folder, element=["TMAX", "TMIN"], stations=POSITIONS)
    both = found.flags.merge(noaa[noaa["element"] != "PRCP"], on=KEYS, how="outer")
    both = both[both["station"].isin(stations)]
    total = found.series["n"][found.series["station"].isin(stations)].sum()
    return both, total - both["noaa"].notna().sum()


def planted(archive, stations, seed):
    """An archive's series with errors in some `stations`, and the values that moved far."""
    rng, series, rows = np.random.default_rng(seed), [], []
    for name, own in by_station(sw.read_series(archive, element=ELEMENTS)).items():
        changed, errors = plant(own, rng) if name in stations else (own, [])
        series += changed
        rows += errors
    errors = pd.concat(rows)
    return series, errors[(errors["planted"] - errors["true"]).abs() >= LEAST_MOVE - 1e-6]


def shares_found(series, errors, positions):
    """For each kind of error, the shares that are flagged, wrong, and given their true value."""
    both = errors.merge(sw.check(series, stations=positions).flags, on=KEYS, how="left")
    outcomes = {
        "found": both["verdict"].notna(),
        "wrong": both["verdict"] == "wrong",
        "mended": (both["likely"] - both["true"]).abs() <= 0.55,
    }
    return pd.DataFrame(outcomes).groupby(both["kind"]).mean()


def print_noaa(stations):
    both, passed = against_noaa(stations)
    groups = {letter: both["noaa"] == letter for letter in "DGNORSTX"}
    groups["All of these"] = both["noaa"].isin(list(groups))
    groups |= {letter: both["noaa"] == letter for letter in "IZ"}
    sizes = {name: rows.sum() for name, rows in groups.items()} | {"Passed": passed}
    groups["Passed"] = both["noaa"].isna()
    print_table(
        ["NOAA's flag", "Values", "Flagged", "Wrong"],
        (
            (
                name,
                f"{sizes[name]:,}",
                f"{100 * both['verdict'][rows].notna().sum() / sizes[name]:.3g}%",
                f"{100 * (both['verdict'][rows] == 'wrong').sum() / sizes[name]:.3g}%",
            )
            for name, rows in groups.items()
        ),
    )


def print_planted(stations):
    series, errors = planted(MIDWEST, stations, seed=2010)
    near, alone = (shares_found(series, errors, given) for given in (POSITIONS, None))
    dutch = planted(DUTCH[0], set(pd.read_csv(DUTCH[1], dtype=str)["station"]), seed=2010)
    coastal = shares_found(*dutch, DUTCH[1])["found"].map("{:.1%}".format)
    print_table(
        ["Error", "Values", "Found", "Wrong", "Mended", "Alone: found", "Alone: wrong", "Dutch"],
        (
            (
                kind,
                f"{(errors['kind'] == kind).sum():,}",
                *(f"{share:.1%}" for share in (*near.loc[kind], *alone.loc[kind].iloc[:2])),
                coastal.get(kind, ""),
            )
            for kind in (*TEMPERATURE, *RAIN)
        ),
    )


def print_published():
    archives = {
        "US network": (MIDWEST, POSITIONS),
        "World sample": (DAILY_SAMPLE, DAILY / "ghcnd-stations.txt"),
        "Dutch stations": DUTCH,
        "Rescued series": (sorted((DAILY / "sef").glob("*_T[nx].tsv")), None),
    }
    rows = []
    for name, (data, positions) in archives.items():
        near, alone = (sw.check(data, stations=given).series for given in (positions, None))
        n, wrong, suspect = near[["n", "wrong", "suspect"]].sum()
        shares = (f"{count / n:.2%}" for count in (suspect, alone["suspect"].sum()))
        rows.append((name, f"{n:,}", f"{wrong:,}", *shares))
    print_table(["Archive, as published", "Values", "Wrong", "Suspect", "Alone: suspect"], rows)


if __name__ == "__main__":
    unseen = set(sorted(pd.read_csv(POSITIONS)["station"])[1::2])
    print_noaa(unseen)
    print_planted(unseen)
    print_published()
