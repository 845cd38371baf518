"""Any number of decoded series, with their tables and summaries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from stationwise.analysis.summary import Summary
from stationwise.io.locations import locate
from stationwise.model.errors import StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.series import sites_of
from stationwise.precision.result import DecodedSeries
from stationwise.precision.settings import Settings
from stationwise.precision.tables import segments_table, series_table, values_table

STATION_TABLE = ["station", "name", "latitude", "longitude", "elevation"]


@dataclass(frozen=True, eq=False, repr=False)
class Decoding:
    """Decoded series, in memory or on disk."""

    decoded: Sequence[DecodedSeries]
    """Those of a result that was left on disk are read when they are used."""
    log: ReadLog = field(default_factory=ReadLog)
    settings: Settings = field(default_factory=Settings)
    folder: Path | None = None
    """Where the result was saved, if it was."""
    finished_tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Tables that were made batch by batch. Any other is made from `decoded` when it is used."""

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A row for each era: its span, its protocol, and the 95% interval of its start."""
        tables = self.finished_tables
        return tables["segments"] if tables else segments_table(self.decoded)

    @cached_property
    def series(self) -> pd.DataFrame:
        """A row for each series: its main protocol, diversity and mean precision."""
        tables = self.finished_tables
        return tables["series"] if tables else series_table(self.decoded)

    @cached_property
    def stations(self) -> pd.DataFrame:
        """A row for each station: its name, latitude, longitude and elevation."""
        if self.finished_tables:
            return self.finished_tables["stations"]
        return locate(sites_of(one.series for one in self), [])[STATION_TABLE]

    @cached_property
    def summaries(self) -> dict[str, pd.DataFrame]:
        """The tables overview, protocols, protocols_by_year, digits and review, by those names."""
        own = ("segments", "series", "stations")
        others = {name: table for name, table in self.finished_tables.items() if name not in own}
        return others or Summary.of(self).tables()

    @cached_property
    def values(self) -> pd.DataFrame:
        """A row for each value: its protocol, reading, corrected value and preimage."""
        return values_table(tuple(self)).to_pandas()

    def of_stations(self, stations: str | Collection[str]) -> Self:
        """The series of one station or several, in memory."""
        wanted = {stations} if isinstance(stations, str) else set(stations)
        if unknown := wanted.difference(self.series["station"]):
            raise StationwiseError(f"This decoding holds no station {min(map(str, unknown))!r}.")
        rows = self.series.index[self.series["station"].isin(wanted)]
        return type(self)(tuple(self.decoded[row] for row in rows), self.log, self.settings)

    def __iter__(self) -> Iterator[DecodedSeries]:
        return iter(self.decoded)

    def __len__(self) -> int:
        return len(self.decoded)

    def __repr__(self) -> str:
        size = (
            f"{len(self):,} series, {self.series['n'].sum():,} values, {len(self.segments):,} eras"
        )
        return f"<Decoding: {size}{f', in {self.folder}' if self.folder else ''}>"
