"""The robust method where protocols interleave, and the readings that the lattice search states.

    python -m benchmarks.accuracy_interleaved [--records 20] [--unmixed 300] [--first-seed 3000000]

The truth for Chicago comes from each report's own text, and that for Atlanta from its minute.
"""

import argparse
import gzip
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.accuracy_elements import CASES
from benchmarks.accuracy_robust import OFF_LATTICE_RATE, random_preference, stations
from benchmarks.common import DATA, print_table
from stationwise.io.series import read_series
from stationwise.model.series import Series, Site
from stationwise.precision.decoder import decode_station
from stationwise.precision.protocol import Protocol
from stationwise.precision.result import DecodedSeries
from stationwise.precision.robust.lattice import gravity_at
from stationwise.simulate.records import Record, observe

# A value with a lower probability admits doubt.
CONFIDENT = 0.99
SIZE = 10_000
BAROMETERS = ("0.01inHg", "0.02inHg", "0.05inHg", "0.1inHg", "1mmHg")


class Blend(NamedTuple):
    """A record in which the `other` protocol gives a `share` of the values."""

    case: str
    main: str
    other: str
    share: float
    cue: str = ""
    hourly: bool = True


BLENDS = (
    Blend("temperature", "1F", "1C", 0.02),
    Blend("temperature", "1F", "1C", 0.5),
    Blend("temperature", "1F", "1C", 0.15, "source"),
    Blend("temperature", "1C", "0.1C", 1 / 3, "source"),
    Blend("temperature", "1C", "0.1C", 1 / 3, "hour"),
    Blend("temperature", "1C", "0.1C", 0.4, "size", hourly=False),
    Blend("temperature", "1F", "0.1C", 0.1, hourly=False),
    Blend("temperature", "0.1C", "1F", 0.2, hourly=False),
    Blend("temperature", "0.5C", "1F", 0.3, hourly=False),
    Blend("fahrenheit", "1F", "1C", 0.1),
    Blend("pressure", "0.01inHg", "1hPa", 0.3),
    Blend("wind-speed", "1kt", "1m/s", 0.25),
    Blend("rain", "0.01in", "1mm", 0.3, hourly=False),
)


def blended(blend: Blend, seed: int) -> Record:
    rng, case = np.random.default_rng(seed), CASES[blend.case]
    true = case.simulate(rng, blend.hourly)[:SIZE]
    other = rng.random(len(true)) < blend.share
    if blend.cue == "hour":
        other = np.arange(len(true)) % round(1 / blend.share) == 0
    elif blend.cue == "size":
        other = true < np.quantile(true, blend.share)
    options = {"grid": case.grid, "element": case.element, "hourly": blend.hourly}
    record = observe(
        true,
        [(0, blend.main)],
        rng,
        interleaved={blend.other: other},
        off_lattice_rate=OFF_LATTICE_RATE,
        **options,
    )
    source = other.astype(np.uint8) if blend.cue == "source" else None
    return replace(record, series=replace(record.series, source=source))


def verdicts(decoded: DecodedSeries, step: np.ndarray) -> np.ndarray:
    """Rows for the values whose true `step` is known: right width, honest, and the probability."""
    series = decoded.series
    steps = np.array([protocol.step_in(series.grid.unit) for protocol in decoded.protocols])
    right = np.isclose(steps[decoded.protocol_at()], step, rtol=0.01) & ~decoded.off_lattice
    honest = right | (decoded.probability < CONFIDENT)
    known = np.isfinite(step) & decoded.variable.informative(series.values)
    return np.array([right, honest, decoded.probability])[:, known]


def judged(record: Record) -> np.ndarray:
    """The `verdicts` on a simulated record, but for its planted errors."""
    steps = np.array([protocol.step_in(record.series.grid.unit) for protocol in record.protocols])
    step = np.where(record.off_lattice, np.nan, steps[record.era])
    return verdicts(decode_station([record.series])[0], step)


def chicago(element: str) -> tuple[Series, np.ndarray]:
    """A METAR or SPECI with tenths in its remarks was read in whole F, and any other in whole C."""
    path = DATA / "hourly" / "725300-94846-2014.gz"
    (series,) = read_series(path, element=element)
    step = {}
    with gzip.open(path, "rt") as lines:
        for line in lines:
            value = int(line[87:92] if element == "TOBS" else line[93:98])
            in_tenths = re.search(r" T[01]\d{3}", line) or line[41:46] == "FM-12" or value % 10
            step[pd.Timestamp(line[15:27]), value] = 5 / 9 if in_tenths else 1
    keys = zip(pd.DatetimeIndex(series.time), series.counts.tolist(), strict=True)
    return series, np.array([step[key] for key in keys])


def atlanta(column: str) -> tuple[Series, np.ndarray]:
    """The routine report, at 50 minutes past the hour, is in whole F, and the others in whole C."""
    table = pd.read_csv(DATA / "hourly" / "atlanta_5_minutes.csv", parse_dates=["Date"])
    table = table.dropna(subset=column)
    counts = np.rint(table[column] * 10).to_numpy(np.int32)
    step = np.where((table.Date.dt.minute == 50) | (counts % 10 != 0), 5 / 9, 1)
    return Series("KATL", "TOBS", table.Date.to_numpy(), counts), step


def real_records() -> dict[str, tuple[Series, np.ndarray]]:
    return {
        "Chicago, temperature": chicago("TOBS"),
        "Chicago, dew point": chicago("DEWP"),
        "Atlanta, temperature": atlanta("Temp"),
        "Atlanta, dew point": atlanta("DewPnt"),
    }


def unmixed_hours(seed: int) -> Series:
    """Hourly temperatures in one protocol, with a digit preference and meaningless sources."""
    rng = np.random.default_rng(seed)
    protocol = str(rng.choice(["0.1C", "0.5C", "1C", "0.1F", "1F"]))
    true = CASES["temperature"].simulate(rng, True)
    preference = random_preference(protocol, rng)
    options = {"preferences": preference, "off_lattice_rate": OFF_LATTICE_RATE, "hourly": True}
    series = observe(true, [(0, protocol)], rng, **options).series
    return replace(series, source=rng.integers(3, size=len(series), dtype=np.uint8))


def is_mixed(series: Series) -> bool:
    return any(era.mixture for era in decode_station([series])[0].eras)


def barometer(step: str, seed: int, *, placed: bool, offset: bool) -> np.ndarray:
    """The shares of readings that are stated, and that are stated wrongly with confidence.

    Readings are corrected for gravity and, with `offset`, by a constant of up to 4 hPa.
    """
    rng, case = np.random.default_rng([seed, BAROMETERS.index(step)]), CASES["pressure"]
    site = Site(latitude=rng.uniform(0, 70), elevation=rng.uniform(0, 500))
    protocol = Protocol(step, scale=f"{gravity_at(site)[0]:.7f}")
    true = case.simulate(rng, False)[: rng.integers(500, SIZE)]
    record = observe(true, [(0, protocol)], rng, grid=case.grid, element=case.element)
    values = record.reading / float(protocol.step) * protocol.step_in(case.grid.unit)
    counts = np.rint(10 * (values + offset * rng.uniform(-4, 4))).astype(np.int32)
    series = replace(record.series, counts=counts, site=site if placed else Site())
    (decoded,) = decode_station([series])
    reading = decoded.lookup.reading[decoded.row]
    in_unit = np.array([each.unit == protocol.unit for each in decoded.protocols])
    stated = np.isfinite(reading) & in_unit[decoded.protocol_at()]
    wrong = stated & ~np.isclose(reading, record.reading) & (decoded.probability >= CONFIDENT)
    return np.array([stated.mean(), wrong.mean()])


def _barometer_row(seeds: range, placed: bool, offset: bool) -> list[str]:
    shares = [
        barometer(step, seed, placed=placed, offset=offset) for step in BAROMETERS for seed in seeds
    ]
    name = ["gravity", "gravity and a constant"][offset], ["unknown", "known"][placed]
    return [*name, *(f"{share:.2%}" for share in np.mean(shares, axis=0))]


def _row(name: str, found: np.ndarray) -> list[str]:
    right, honest, probability = found.mean(axis=1)
    return [name, f"{found.shape[1]:,}", f"{right:.2%}", f"{probability:.2%}", f"{honest:.2%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=20)
    parser.add_argument("--unmixed", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=3_000_000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.records)
    header = ["Record", "Values", "Right width", "Mean probability", "Right, or in doubt"]
    print_table(
        header,
        (
            _row(
                f"`{blend.main}` with {blend.share:.0%} `{blend.other}` by {blend.cue or 'chance'}",
                np.hstack([judged(blended(blend, seed)) for seed in seeds]),
            )
            for blend in BLENDS
        ),
    )
    count = options.unmixed
    daily = sum(is_mixed(pair[0].series) for pair in stations(options.first_seed, count))
    hourly = sum(is_mixed(unmixed_hours(options.first_seed + i)) for i in range(count))
    print(f"False mixtures in {count} records: {daily} daily, {hourly} hourly\n")
    print_table(
        ["Correction", "Position", "Readings stated", "Wrong with confidence"],
        (
            _barometer_row(seeds, placed, offset)
            for offset in (False, True)
            for placed in (True, False)
        ),
    )
    print_table(
        header,
        (
            _row(name, verdicts(decode_station([series])[0], step))
            for name, (series, step) in real_records().items()
        ),
    )


if __name__ == "__main__":
    main()
