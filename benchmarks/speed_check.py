"""What the quality checks cost, as CPU time against `decode`."""

from tempfile import TemporaryDirectory

from benchmarks.accuracy_check import DAILY, DUTCH, MIDWEST, POSITIONS
from benchmarks.common import DAILY_SAMPLE, STATIONWISE, print_table, time_command

ARCHIVES = {
    "US network": (MIDWEST, POSITIONS),
    "World sample": (DAILY_SAMPLE, DAILY / "ghcnd-stations.txt"),
    "Dutch stations": DUTCH,
}
REPEATS = 2


def row(name, archive, positions):
    commands = [
        ("decode", "--no-check"),
        ("decode",),
        ("check", "--element", "TMAX,TMIN"),
        ("check",),
    ]
    costs = {command: [] for command in commands}
    for _ in range(REPEATS):
        for command in commands:
            with TemporaryDirectory() as out:
                words = *command, archive, "--stations", positions, "--jobs", 1, "--out", out
                costs[command].append(time_command(STATIONWISE, *words).core_seconds)
    plain, decode, temperatures, check = map(min, costs.values())
    return name, f"{decode / plain:.2f}", f"{temperatures / decode:.2f}", f"{check / decode:.2f}"


if __name__ == "__main__":
    header = ["Archive", "`decode` over `decode --no-check`", "`check` over `decode`", "With rain"]
    print_table(header, (row(name, *files) for name, files in ARCHIVES.items()))
