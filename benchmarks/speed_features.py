"""Every feature through Python and the command line, on small and large inputs.

Python's time is that of a warm process, with the outputs written. A command takes longer only by
its start-up, so it is timed on the small inputs alone.

python -m benchmarks.speed_features [features] [start]
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

import stationwise as sw
from benchmarks.common import (
    DAILY_SAMPLE,
    DATA,
    STATIONWISE,
    one_station,
    print_table,
    time_call,
    time_command,
)
from stationwise.simulate.records import daily_temperatures, observe
from stationwise.store.ghcn_text import dly_text

POSITIONS = DATA / "daily" / "ghcnd-stations.txt"
FORMATS = DATA / "formats"
DUTCH = DATA / "daily" / "knmi.tar.gz", DATA / "daily" / "knmi_stations.csv"
TEXAS = FORMATS / "monthly" / "ghcnm_v3_texas.dat"
TO_FOLDERS = {
    "check": sw.check,
    "decode": sw.decode_archive,
    "indices": sw.indices,
    "monthly": sw.monthly_means,
    "homogenise": sw.homogenise,
    "average": sw.average,
}
TO_FILES = {
    "restore": partial(sw.restore, keep=0),
    "count": sw.count_days,
    "trend": sw.quantile_trend,
    "records": sw.records,
}
DAILY_FEATURES = [
    ("inspect", {}),
    ("check", {"stations": POSITIONS}),
    ("decode", {}),
    ("decode", {"report": False}),
    ("restore", {}),
    ("count", {"element": "TMAX", "at_least": "90F"}),
    ("trend", {"element": "TMAX", "quantile": 0.95}),
    ("records", {"element": "TMAX"}),
    ("indices", {}),
    ("monthly", {"stations": POSITIONS}),
]
SHORT_SERIES = 1000


class Case(NamedTuple):
    label: str
    data: Path
    command: str
    options: dict
    small: bool = False


def simulated_inputs(folder: Path) -> tuple[Path, Path]:
    """Many stations of one year each, and a million hours at one station."""
    rng, short, hourly = np.random.default_rng(1000), folder / "short", folder / "hourly.csv"
    short.mkdir()
    for number in range(SHORT_SERIES):
        eras, station = [(0, ("1F", "0.1C", "0.5C")[number % 3])], f"SIM{number:08d}"
        record = observe(daily_temperatures(365, rng), eras, rng, station=station)
        (short / f"{station}.dly").write_bytes(dly_text([record.series]))
    true = daily_temperatures(10**6, rng, noise=0.8, persistence=0.98)
    series = observe(true, [(0, "1F"), (600_000, "0.1C")], rng, hourly=True, start="1900").series
    pd.DataFrame({"time": series.time, "temperature (C)": series.values}).to_csv(
        hourly, index=False
    )
    return short, hourly


def cases(folder: Path):
    """The small inputs come first, and warm the process up for the large ones."""
    station, (short, hourly), quiet = (
        one_station(folder),
        simulated_inputs(folder),
        {"report": False},
    )
    yield from (Case("one station", station, *one, small=True) for one in DAILY_FEATURES)
    yield Case("one station", station, "decode", quiet | {"method": "paper"}, small=True)
    for command in ("homogenise", "average"):
        yield Case("Texas, GHCN-Monthly v3", TEXAS, command, {}, small=True)
    yield from (Case("the real sample", DAILY_SAMPLE, *one) for one in DAILY_FEATURES)
    yield Case("the real sample", DAILY_SAMPLE, "decode", quiet | {"element": "PRCP"})
    yield Case("11 Dutch stations", DUTCH[0], "homogenise", {"stations": DUTCH[1]})
    for command in ("check", "decode", "restore", "records", "indices"):
        options = quiet if command in TO_FOLDERS else {}
        yield Case(f"{SHORT_SERIES:,} one-year stations", short, command, options)
    yield Case("a million hours in a CSV", hourly, "decode", quiet)


def flags(options: dict) -> list[str]:
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        words += [f"--no-{flag}"] if value is False else [f"--{flag}", value]
    return words


def timed(case: Case, folder: Path) -> list[str]:
    command, words = case.command, flags(case.options)
    out = {"out": folder / (command if command in TO_FOLDERS else "out.parquet")}
    function, out = (
        (sw.inspect, {}) if command == "inspect" else ((TO_FOLDERS | TO_FILES)[command], out)
    )
    python = time_call(partial(function, case.data, **case.options, **out), 1 + case.small)
    terminal = ""
    if case.small:
        terminal = (
            f"{time_command(STATIONWISE, command, case.data, *words, *flags(out)).seconds:.2f}"
        )
    shown = " ".join(str(getattr(word, "name", word)) for word in [command, *words])
    return [
        case.label,
        f"`{shown}`",
        f"{python.seconds:.2f}",
        f"{python.core_seconds:.2f}",
        terminal,
    ]


def features(folder: Path) -> None:
    header = ["Input", "Feature", "Python, s", "Core seconds", "Command, s"]
    print_table(header, (timed(case, folder) for case in cases(folder)))


def start(folder: Path) -> None:
    def rows():
        yield "`--help`", min(time_command(STATIONWISE, "--help").seconds for _ in range(5))
        for command, data in (
            ("decode", one_station(folder)),
            ("average", TEXAS),
            ("demo", None),
        ):
            with TemporaryDirectory() as cache:
                words = [STATIONWISE, command, *filter(None, [data]), "--out", folder / command]
                cold = ["env", f"NUMBA_CACHE_DIR={cache}", f"MPLCONFIGDIR={cache}"]
                yield f"`{command}`, first run", time_command(*cold, *words).seconds
                yield f"`{command}`, second run", time_command(*cold, *words).seconds

    print_table(["Start-up", "Seconds"], ((label, f"{seconds:.2f}") for label, seconds in rows()))


if __name__ == "__main__":
    for name in sys.argv[1:] or ["features"]:
        with TemporaryDirectory() as scratch:
            {"start": start, "features": features}[name](Path(scratch))
