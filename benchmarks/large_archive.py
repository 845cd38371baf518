"""Builds a daily archive of any size, for the speed benchmarks.

It repeats 170 stations under new ids: the real sample, and for each real station a simulated twin.
A twin has the same weather in a slightly different climate, read afresh by each value's own
protocol. It keeps the other elements, the digit preference and the values that are wrong, so it
gives the checks and the decoder as much to do as the real station does.
"""

import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from isal import igzip

import stationwise as sw
from benchmarks.common import DAILY_SAMPLE
from stationwise._runtime import ordered_map
from stationwise.precision.result import DecodedSeries
from stationwise.simulate.records import DigitPreference, observe
from stationwise.store.ghcn_text import dly_text

# Stands in every id for the number of the copy.
COPY = b"ZZxxxxx"
GZIP_LEVEL = 6
# In C: how far a twin's climate, and each day's weather, lie from the real station's.
CLIMATE_RANGE, LOCAL_WEATHER = 2.0, 0.3


def simulated_twin(real: DecodedSeries, warmer: float, rng: np.random.Generator) -> sw.Series:
    true = real.corrected + warmer + rng.normal(0, LOCAL_WEATHER, len(real))
    eras = [(era.start, real.protocols[era.protocol]) for era in real.eras]
    prefers = [real.states[real.state[era.start]].preference is not None for era in real.eras]
    preferences = [
        DigitPreference(multiples={5: 0.2}) if preference else None for preference in prefers
    ]
    own = real.protocol_at()
    other = own != np.repeat([era.protocol for era in real.eras], [era.size for era in real.eras])
    interleaved = {real.protocols[n].name: other & (own == n) for n in np.unique(own[other])}
    record = observe(
        true,
        eras,
        rng,
        preferences=preferences,
        off_lattice_rate=real.unexplained / len(real),
        interleaved=interleaved,
    )
    return replace(real.series, counts=record.series.counts).whole()


@cache
def base_stations() -> list[tuple[bytes, list[sw.Series]]]:
    """Each station's `.dly` text and its temperatures."""
    decoding, rng, stations = sw.decode(DAILY_SAMPLE), np.random.default_rng(0), []
    with tarfile.open(DAILY_SAMPLE) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            text = archive.extractfile(member).read()
            real = [one for one in decoding if one.series.station.encode() == text[:11]]
            warmer = rng.uniform(-CLIMATE_RANGE, CLIMATE_RANGE)
            twins = [simulated_twin(one, warmer, rng) for one in real]
            others = [x for x in text.splitlines(True) if x[17:21] not in (b"TMAX", b"TMIN")]
            twin = b"".join(sorted(others + dly_text(twins).splitlines(True)))
            for lines, series in ((text, [one.series for one in real]), (twin, twins)):
                name = COPY + b"%04d" % len(stations)
                renamed = [replace(one, station=name.decode()) for one in series]
                stations.append((lines.replace(text[:11], name), renamed))
    return stations


def copies_for(values: float) -> list[bytes]:
    per_copy = sum(len(one) for _, series in base_stations() for one in series)
    return [b"ZZ%05d" % copy for copy in range(int(np.ceil(values / per_copy)))]


def write_tar(path: Path, values: float, fast: bool) -> None:
    """Like ghcnd_all.tar.gz. `fast` packs ten times as quickly, into a larger file."""

    def members() -> Iterator[bytes]:
        for copy in copies_for(values):
            for text, _ in filter(lambda station: station[0], base_stations()):
                renamed = text.replace(COPY, copy)
                header = tarfile.TarInfo(f"ghcnd_all/{renamed[:11].decode()}.dly")
                header.size = len(renamed)
                yield header.tobuf() + renamed + bytes(-len(renamed) % tarfile.BLOCKSIZE)
        yield bytes(tarfile.RECORDSIZE)

    def pack(member: bytes) -> bytes:
        return igzip.compress(member) if fast else zlib.compress(member, GZIP_LEVEL, wbits=31)

    with path.open("wb") as file:
        file.writelines(ordered_map(pack, members()))


def write_by_year(folder: Path, values: float) -> None:
    """Like NOAA's by_year files, in order of date, with the temperatures alone."""
    rows = pd.concat(
        pd.DataFrame({"id": s.station, "date": s.time, "element": s.element, "value": s.counts})
        for _, series in base_stations()
        for s in series
    ).sort_values("date", kind="stable", ignore_index=True)
    date, copies = rows["date"].dt, copies_for(values)
    rows = rows.assign(
        date=date.year * 10_000 + date.month * 100 + date.day, m="", q="", s="0", t=""
    )

    def write_year(year_rows: tuple[int, pd.DataFrame]) -> None:
        year, table = year_rows
        with igzip.open(folder / f"{year}.csv.gz", "wb", compresslevel=1) as file:
            for _, month in table.groupby(table["date"] // 100):
                text = month.to_csv(header=False, index=False).encode()
                file.write(b"".join(text.replace(COPY, copy) for copy in copies))

    folder.mkdir()
    list(ordered_map(write_year, rows.groupby(rows["date"] // 10_000)))
