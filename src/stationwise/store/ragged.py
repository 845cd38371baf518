"""Many records of unequal length as one compressed Arrow stream, a record to a row."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stationwise.model.grid import Grid
from stationwise.model.units import UNITS

_READ_OPTIONS = pa.ipc.IpcReadOptions(use_threads=False)


@dataclass(frozen=True)
class Ragged:
    """Record `i` owns `offsets[i]:offsets[i + 1]` of `time` and of every column."""

    description: Any
    """Plain data, kept as JSON."""
    offsets: NDArray[np.integer]
    time: NDArray[np.datetime64]
    columns: Mapping[str, NDArray[Any]]

    @property
    def spans(self) -> list[slice]:
        """Where each record lies."""
        return [slice(*ends) for ends in pairwise(self.offsets.tolist())]

    def to_bytes(self, compression: str = "zstd") -> bytes:
        """Encode. Times are kept as differences in seconds, which compress to almost nothing."""
        seconds = self.time.astype("datetime64[s]", copy=False).view(np.int64)
        steps = np.ediff1d(seconds, to_begin=seconds[:1])
        offsets = pa.array(self.offsets, pa.int64())
        lists = {
            name: pa.LargeListArray.from_arrays(offsets, _narrowed(column))
            for name, column in {"time_step": steps, **self.columns}.items()
        }
        batch = pa.record_batch(lists, metadata={"description": json.dumps(self.description)})
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write_batch(batch)
        return bytes(sink.getvalue())

    @classmethod
    def from_bytes(cls, encoded: bytes) -> Self:
        """The inverse of `to_bytes`."""
        batch = pa.ipc.open_stream(encoded, options=_READ_OPTIONS).read_next_batch()
        batch.validate(full=True)
        stored = {name: batch[name].values for name in batch.schema.names}
        time = np.cumsum(stored.pop("time_step").to_numpy()).view("datetime64[s]")
        columns = {name: _widened(column) for name, column in stored.items()}
        offsets = batch["time_step"].offsets.to_numpy().copy()
        return cls(json.loads(batch.schema.metadata[b"description"]), offsets, time, columns)


def _narrowed(column: NDArray[Any]) -> NDArray[Any]:
    """Counts nearly always fit 16 bits, in which they compress twice as fast."""
    narrow = column.astype(np.int16) if column.dtype == np.int32 else column
    return narrow if narrow is column or (narrow == column).all() else column


def _widened(stored: pa.Array) -> NDArray[Any]:
    column: NDArray[Any] = stored.to_numpy(zero_copy_only=False)
    # Always a copy: for read-only arrays Numba would compile every kernel a second time.
    return column.astype(np.int32 if column.dtype == np.int16 else column.dtype)


def grid_to_json(grid: Grid) -> list[str]:
    """The unit, and the step and origin as exact fractions."""
    return [grid.unit.name, str(grid.step), str(grid.origin)]


def grid_from_json(stored: list[str]) -> Grid:
    """The inverse of `grid_to_json`."""
    return _grid(*stored)


@lru_cache(maxsize=256)
def _grid(unit: str, step: str, origin: str) -> Grid:
    return Grid(UNITS[unit], Fraction(step), Fraction(origin))
