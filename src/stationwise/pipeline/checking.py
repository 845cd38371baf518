"""The two passes of `check`: each station offers its departures, and then meets its neighbours'."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from stationwise.geo.geography import unit_vectors
from stationwise.model.series import DOUBTED, REJECTED, Series, SeriesList
from stationwise.quality import neighbours
from stationwise.quality.neighbours import Departures
from stationwise.quality.overruling import overruled
from stationwise.quality.record import Record
from stationwise.quality.station import Station
from stationwise.quality.summary import flag_counts
from stationwise.quality.tables import flags_table
from stationwise.quality.verdicts import by_station, with_verdicts, without_impossible
from stationwise.store.checked import part_file
from stationwise.store.parts import Part
from stationwise.store.series import encode_series

Near = Mapping[str, Mapping[str, Sequence[Departures]]]
"""The departures of each station's neighbours, by element."""


class Given(NamedTuple):
    """What a batch needs in the second pass."""

    near: Near
    listed: pd.DataFrame | None
    """The user's verdicts on its stations."""


def offer_departures(series: SeriesList, part: Part) -> None:
    """The first pass."""
    offers = []
    for name, together in by_station([*series, *series.partners]).items():
        station = Station.checked_alone(together)
        for element, record in station.records.items():
            if (departures := station.departures(element)) is not None:
                one = Departures.of(record.first, departures)
                offer = {"first": one.first, "years": one.years, "packed": one.packed.tobytes()}
                offers.append({"station": name, "element": element, **offer})
    part.tables = {"departures": pa.Table.from_pylist(offers)}


def check_batch(series: SeriesList, part: Part) -> None:
    """The second pass."""
    given: Given = part.given
    near, applied = given.near, 0
    records: dict[Series, Record] = {}
    consulted = {}
    whole = [one.whole() for one in series]
    for name, together in by_station([*whole, *(one.whole() for one in series.partners)]).items():
        station = Station.checked_alone(together)
        for element in station.check_closely(near.get(name, {})):
            consulted[name, element] = len(near[name][element])
        records |= {record.series: record for record in station.records.values()}
    for one in whole:
        if one not in records:
            part.log.kept["values that are not daily temperature or rain, unchecked"] += len(one)
    checked = [
        with_verdicts(records[one]) if one in records else without_impossible(one, part.log)
        for one in whole
    ]
    flags = flags_table(records[one] for one in whole if one in records)
    if given.listed is not None and len(given.listed):
        checked, flags, applied = overruled(checked, flags, given.listed)
    part.files = {part_file(part.name): encode_series(checked)}
    part.tables = {"flags": flags, "counts": flag_counts(flags)}
    part.totals = {
        "series": [_row(one, consulted.get((one.station, one.element), 0)) for one in checked],
        "applied": applied,
        "levels": part.has_levels,
        "checked": sum(one in records for one in whole),
    }


def _row(series: Series, neighbours: int) -> tuple[str, str, int, int, int, int]:
    verdicts = np.bincount([] if series.verdict is None else series.verdict, minlength=REJECTED + 1)
    wrong, suspect = verdicts[[REJECTED, DOUBTED]].tolist()
    return series.station, series.element, len(series), wrong, suspect, neighbours


class _Offer(NamedTuple):
    station: str
    part: str
    first: int
    years: np.ndarray
    start: int
    size: int
    """Where its departures lie in the file."""


@dataclass
class Exchange:
    """All stations' departures, in a file, from which each batch gets those of its neighbours."""

    file: IO[bytes]
    offers: dict[str, list[_Offer]] = field(default_factory=lambda: defaultdict(list))
    needs: dict[str, list[tuple[str, str, list[_Offer]]]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def add(self, part: Part) -> None:
        """Take in a part of the first pass."""
        for row in part.tables["departures"].to_pylist():
            place = self.file.tell(), self.file.write(row["packed"])
            years = np.array(row["years"], np.int16)
            self.offers[row["element"]].append(
                _Offer(row["station"], part.name, row["first"], years, *place)
            )

    def match(self, stations: pd.DataFrame) -> None:
        """Choose the neighbours of those `stations` that have a position."""
        placed = stations.dropna(subset=["latitude", "longitude"]).set_index("station")
        for element, all_offers in self.offers.items():
            offers = [one for one in all_offers if one.station in placed.index]
            if len(offers) > 1:
                rows = placed.loc[[one.station for one in offers]]
                points = unit_vectors(rows["latitude"], rows["longitude"])
                chosen = neighbours.choose(points, [one.years.tolist() for one in offers])
                for one, others in zip(offers, chosen, strict=True):
                    self.needs[one.part].append((one.station, element, [offers[i] for i in others]))

    def near(self, part: str) -> Near:
        """What one batch needs. A neighbour that several stations share is read once."""
        read: dict[int, Departures] = {}
        near: dict[str, dict[str, list[Departures]]] = defaultdict(dict)
        for station, element, others in self.needs[part]:
            for one in others:
                if one.start not in read:
                    self.file.seek(one.start)
                    packed = np.frombuffer(self.file.read(one.size), np.int16)
                    read[one.start] = Departures(one.first, packed)
            near[station][element] = [read[one.start] for one in others]
        return dict(near)
