"""What every country adds to the all-land run, from the archive to the output folder.

python -m benchmarks.speed_split
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import MONTHLY_ARCHIVE, STATIONWISE, print_table, time_command


def main():
    costs = {}
    for name, options in (("All land", ()), ("With every country", ("--split", "countries"))):
        with TemporaryDirectory() as folder:
            out = Path(folder) / "out"
            costs[name] = time_command(
                STATIONWISE, "average", MONTHLY_ARCHIVE, "--out", out, *options
            )
    alone = costs["All land"].seconds
    print_table(
        ["Run", "Seconds", "Core seconds", "Peak GB", "Times all land"],
        (
            [name, *(f"{x:.1f}" for x in vars(cost).values()), f"{cost.seconds / alone:.2f}"]
            for name, cost in costs.items()
        ),
    )


if __name__ == "__main__":
    main()
