"""Decoded series in the compact form from which they are rebuilt whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from stationwise.model.series import Series, Site
from stationwise.precision.result import PER_VALUE_ARRAYS, DecodedSeries
from stationwise.precision.settings import Settings
from stationwise.store.ragged import Ragged, grid_from_json, grid_to_json
from stationwise.store.record import damaged

_OPTIONAL_COLUMNS: dict[str, Any] = {"source": np.uint8, "trace": np.bool_, "shift": np.float32}


def encode_decoded(decoded: Sequence[DecodedSeries]) -> bytes:
    """One part's bytes."""
    series = [one.series for one in decoded]
    columns = {"counts": np.concatenate([one.counts for one in series])}
    for name in PER_VALUE_ARRAYS:
        columns[name] = np.concatenate([getattr(one, name) for one in decoded])
    for name, dtype in _OPTIONAL_COLUMNS.items():
        arrays = [(getattr(one, name), len(one)) for one in series]
        if any(array is not None for array, _ in arrays):
            filled = [np.zeros(size, dtype) if array is None else array for array, size in arrays]
            columns[name] = np.concatenate(filled)
    offsets = np.cumsum([0, *map(len, series)])
    time = np.concatenate([one.time for one in series])
    return Ragged([_describe(one) for one in decoded], offsets, time, columns).to_bytes()


@dataclass(frozen=True)
class StoredPart:
    """One part's bytes, with what the rest of the folder says of them."""

    path: Path
    content: bytes
    settings: Settings
    sites: Mapping[str, Site]
    """These replace the stored ones."""

    def decoded(self) -> tuple[DecodedSeries, ...]:
        """The part's series, whole."""
        try:
            part = Ragged.from_bytes(self.content)
            spans = [slice(*ends) for ends in pairwise(part.offsets.tolist())]
            return tuple(
                placed_at(_rebuild(stored, part, span), self.sites)
                for stored, span in zip(part.description, spans, strict=True)
            )
        # Format 1 has no checksums, so its damage shows only here, and in any of these ways.
        except (
            OSError,
            pa.ArrowException,
            StopIteration,
            LookupError,
            ValueError,
            TypeError,
        ) as error:
            raise damaged(self.path, "decode") from error


def placed_at(one: DecodedSeries, sites: Mapping[str, Site]) -> DecodedSeries:
    """The series at its station's site among `sites`, if there is one."""
    site = sites.get(one.series.station)
    return replace(one, series=replace(one.series, site=site)) if site else one


def _describe(one: DecodedSeries) -> dict[str, Any]:
    series = one.series
    return {
        "station": series.station,
        "element": series.element,
        "grid": grid_to_json(series.grid),
        "level": series.level,
        "site": vars(series.site),
        "dated": series.dated,
        "has": [name for name in _OPTIONAL_COLUMNS if getattr(series, name) is not None],
        "decoding": one.to_json(),
    }


def _rebuild(stored: dict[str, Any], part: Ragged, span: slice) -> DecodedSeries:
    columns: dict[str, Any] = {name: column[span] for name, column in part.columns.items()}
    series = Series(
        stored["station"],
        stored["element"],
        part.time[span],
        columns["counts"],
        grid_from_json(stored["grid"]),
        level=stored["level"],
        site=Site(**stored["site"]),
        dated=stored["dated"],
        **{name: columns[name] for name in stored["has"]},
    )
    arrays = {name: columns[name] for name in PER_VALUE_ARRAYS}
    return DecodedSeries.from_json(stored["decoding"], series, **arrays)
