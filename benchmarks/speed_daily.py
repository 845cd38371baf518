"""The cost of `homogenise` on daily records, from the files to the finished folder.

python -m benchmarks.speed_daily [dutch] [midwest] [scaling]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import stationwise as sw
from benchmarks.common import DATA, STATIONWISE, Cost, print_table, time_call, time_command
from benchmarks.dense_baseline import dense_baseline
from stationwise.homogenising.daily.network import homogenise_days
from stationwise.simulate.days import daily_world

YEARS = 30


def files(name: str) -> tuple[Path, Path]:
    return DATA / "daily" / f"{name}.tar.gz", DATA / "daily" / f"{name}_stations.csv"


def command(name: str) -> Cost:
    archive, stations = files(name)
    with TemporaryDirectory() as folder:
        return time_command(
            STATIONWISE, "homogenise", archive, "--stations", stations, "--out", Path(folder, "out")
        )


def dutch() -> dict[str, Cost]:
    archive, stations = files("knmi")
    warm = time_call(lambda: sw.homogenise(archive, stations=stations), repeats=2)
    return {"11 Dutch stations, in a warm process": warm, "The same, as a command": command("knmi")}


def midwest() -> dict[str, Cost]:
    return {"135 Midwest stations": command("us_midwest"), "Dense baseline": dense_baseline()}


def scaling() -> dict[str, Cost]:
    """The method alone, on simulated networks of equal density in which every station has moved."""

    def cost(stations: int, repeats: int) -> Cost:
        world = daily_world(stations, YEARS, seed=0, degrees=0.7 * stations**0.5)
        for values in world.true.values():
            for row, own in enumerate(values):
                own[: 365 * (3 + row % (YEARS - 6))] += (-1) ** (row // 3)
                own[row % 50 :: 50] = float("nan")
        decoded = sw.decode(world.archive("1F")).decoded
        return time_call(lambda: homogenise_days(decoded, world.stations), repeats)

    return {f"{size:,} simulated stations": cost(size, n) for size, n in ((135, 2), (1350, 1))}


if __name__ == "__main__":
    cases = {one.__name__: one for one in (dutch, midwest, scaling)}
    costs = (pair for name in sys.argv[1:] or cases for pair in cases[name]().items())
    print_table(
        ["Run", "Seconds", "Core seconds", "Peak GB"],
        (
            [name, f"{x.seconds:.1f}", f"{x.core_seconds:.1f}", f"{x.peak_gb:.1f}"]
            for name, x in costs
        ),
    )
