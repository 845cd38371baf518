"""Every feature through the command line and through Python, on small and large inputs.

The command's time includes start-up. Python's is that of a second call in a warm process, with the
same outputs written.

python -m benchmarks.speed_features [start] [features]
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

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
FUNCTIONS = {
    "decode": sw.decode_archive,
    "restore": partial(sw.restore, keep=0),
    "count": sw.count_days,
    "trend": sw.quantile_trend,
    "records": sw.records,
    "monthly": sw.monthly_means,
    "average": sw.average,
}


def simulated_inputs(folder: Path) -> tuple[Path, Path]:
    """5,000 stations of one year each, and a million hours at one station."""
    rng, short, hourly = np.random.default_rng(1000), folder / "short", folder / "hourly.csv"
    short.mkdir()
    for number in range(5000):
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
    station, (short, hourly) = one_station(folder), simulated_inputs(folder)
    sizes = {"one station": station, "the real sample": DAILY_SAMPLE}
    for label, data in sizes.items():
        yield label, "decode", data, {}
        yield label, "decode", data, {"report": False}
        yield label, "decode", data, {"report": False, "method": "paper"}
        yield label, "restore", data, {}
        yield label, "count", data, {"element": "TMAX", "at_least": "90F"}
        yield label, "trend", data, {"element": "TMAX", "quantile": 0.95}
        yield label, "records", data, {"element": "TMAX"}
        yield label, "monthly", data, {"stations": POSITIONS}
    for element in ("PRCP", "SNWD"):
        yield "the real sample", "decode", DAILY_SAMPLE, {"report": False, "element": element}
    port = DATA / "daily" / "sef" / "SouthAfrica_Cape_Town_Port_18290729-18731231_p.tsv"
    yield "Cape Town Port's pressure", "decode", port, {"report": False}
    for element in ("AWND", "AWDR", "RHAV"):
        knmi = FORMATS / "networks" / "etmgeg_249.txt"
        yield "a KNMI station", "decode", knmi, {"report": False, "element": element}
    yield "5,000 one-year stations", "decode", short, {}
    yield "a million hours in a CSV", "decode", hourly, {}
    yield "Texas, GHCN-Monthly v3", "average", FORMATS / "monthly" / "ghcnm_v3_texas.dat", {}
    yield "UK and France, CRUTEM", "average", FORMATS / "monthly" / "crutem3_uk_france.tar.gz", {}


def flags(options: dict) -> list[str]:
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        words += [f"--no-{flag}"] if value is False else [f"--{flag}", value]
    return words


def features(folder: Path) -> None:
    def rows():
        for label, command, data, options in cases(folder):
            out = folder / (
                command if command in ("decode", "monthly", "average") else "out.parquet"
            )
            python = time_call(partial(FUNCTIONS[command], data, out=out, **options), 2)
            terminal = time_command(STATIONWISE, command, data, "--out", out, *flags(options))
            shown = " ".join(
                str(getattr(word, "name", word)) for word in [command, *flags(options)]
            )
            yield label, f"`{shown}`", f"{terminal.seconds:.2f}", f"{python.seconds:.2f}"

    print_table(["Input", "Feature", "Command, s", "Python, s"], rows())


def start(folder: Path) -> None:
    def rows():
        yield "`--help`", min(time_command(STATIONWISE, "--help").seconds for _ in range(5))
        for command, data in (
            ("decode", one_station(folder)),
            ("average", FORMATS / "monthly" / "ghcnm_v3_texas.dat"),
            ("demo", None),
        ):
            with TemporaryDirectory() as cache:
                words = [STATIONWISE, command, *filter(None, [data]), "--out", folder / command]
                cold = ["env", f"NUMBA_CACHE_DIR={cache}", f"MPLCONFIGDIR={cache}"]
                yield f"`{command}`, first run", time_command(*cold, *words).seconds
                yield f"`{command}`, second run", time_command(*cold, *words).seconds

    print_table(["Start-up", "Seconds"], ((label, f"{seconds:.2f}") for label, seconds in rows()))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("start", "features"):
        with TemporaryDirectory() as scratch:
            {"start": start, "features": features}[name](Path(scratch))
