"""A small simulated daily archive, for the tests of whole commands."""

import numpy as np

from stationwise.simulate.records import daily_temperatures, observe
from stationwise.store.ghcn_text import dly_text

DAYS = 1500


def simulated_station(number):
    """TMAX and TMIN, read in whole F and then, from day 700, in half degrees C."""
    rng = np.random.default_rng(number)
    return [
        observe(
            daily_temperatures(DAYS, rng, mean=mean),
            [(0, "1F"), (700, "0.5C")],
            rng,
            station=f"SIM{number:08d}",
            element=element,
        ).series
        for element, mean in (("TMAX", 15), ("TMIN", 5))
    ]


def write_stations(folder, count):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"SIM{number:08d}.dly").write_bytes(dly_text(simulated_station(number)))
    return folder


def contents(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
