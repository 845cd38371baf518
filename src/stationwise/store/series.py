"""Series in the compact form from which they are rebuilt whole."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stationwise.model.series import PER_VALUE, Series, Site
from stationwise.store.ragged import Ragged, grid_from_json, grid_to_json

_COLUMNS = tuple(name for name in PER_VALUE if name != "time")


def encode_series(series: Sequence[Series]) -> bytes:
    """The bytes of one or more series."""
    return as_ragged(series).to_bytes()


def decode_series(encoded: bytes) -> list[Series]:
    """The inverse of `encode_series`."""
    return series_in(Ragged.from_bytes(encoded))


def as_ragged(series: Sequence[Series]) -> Ragged:
    """One or more series, each described by a dict. A column that only some have is filled up."""
    columns = {}
    for name in _COLUMNS:
        arrays = [(getattr(one, name), len(one)) for one in series]
        if kinds := [array.dtype for array, _ in arrays if array is not None]:
            filled = [
                np.zeros(size, kinds[0]) if array is None else array for array, size in arrays
            ]
            columns[name] = np.concatenate(filled)
    offsets = np.cumsum([0, *map(len, series)])
    time = np.concatenate([one.time for one in series])
    return Ragged(list(map(_describe, series)), offsets, time, columns)


def series_in(part: Ragged) -> list[Series]:
    """The inverse of `as_ragged`."""
    return [
        Series(
            stored["station"],
            stored["element"],
            part.time[span],
            grid=grid_from_json(stored["grid"]),
            level=stored["level"],
            site=Site(**stored["site"]),
            dated=stored["dated"],
            **{name: part.columns[name][span] for name in ("counts", *stored["has"])},  # type: ignore[arg-type]
        )
        for stored, span in zip(part.description, part.spans, strict=True)
    ]


def _describe(series: Series) -> dict[str, Any]:
    return {
        "station": series.station,
        "element": series.element,
        "grid": grid_to_json(series.grid),
        "level": series.level,
        "site": vars(series.site),
        "dated": series.dated,
        "has": [name for name in _COLUMNS if getattr(series, name) is not None],
    }
