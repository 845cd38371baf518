"""A column of cells as text: its bytes for the compiled scanners, and its distinct texts."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.piece import SECONDS
from stationwise.io.tables._cells import Offsets, find_runs, read_iso_times
from stationwise.model.arrays import Bytes, Int32s, Mask, Times

TEXT = pa.string()
_SHORTEST_RUNS = 8
"""Rows, on average. Looking up each run's text then costs far less than looking up each row's."""
_FEW_TEXTS = 64
"""Flags, months and days, which are the same in file after file."""


def as_text(cells: pa.Array) -> pa.Array:
    """The cells as text, which is empty where they are null."""
    texts = cells if cells.type == TEXT else cells.cast(TEXT)
    return pc.fill_null(texts, "") if texts.null_count else texts


def spans(texts: pa.Array) -> tuple[Offsets, Bytes]:
    """Where each text starts and the last one ends, and the bytes that hold them."""
    # Numba would compile each scanner again for the buffers that can be written to.
    offsets, text = (memoryview(buffer or b"").toreadonly() for buffer in texts.buffers()[1:])
    return np.frombuffer(offsets, np.uint32)[texts.offset :], np.frombuffer(text, np.uint8)


def iso_times(cells: pa.Array) -> Times | None:
    """The times in a column whose texts are all clean ISO dates; NaT where it is null."""
    if cells.type != TEXT:
        return None
    texts, times = cells.drop_null() if cells.null_count else cells, np.empty(len(cells), SECONDS)
    if not read_iso_times(*spans(texts), times[: len(texts)].view(np.int64)):
        return None
    if cells.null_count:
        filled = np.asarray(cells.is_valid())
        times[filled], times[~filled] = times[: len(texts)].copy(), np.datetime64("NaT", "s")
    return times


def holding(texts: pa.Array, pattern: str) -> Mask:
    """Marks the texts that hold a regular expression."""
    if len(texts) > _FEW_TEXTS:
        return np.asarray(pc.match_substring_regex(texts, pattern))
    return _few_holding(tuple(texts.to_pylist()), pattern).copy()


@lru_cache(maxsize=1024)
def _few_holding(texts: tuple[str, ...], pattern: str) -> Mask:
    """Arrow compiles a pattern at every call, which takes far longer than so few matches."""
    return np.asarray(pc.match_substring_regex(pa.array(texts, TEXT), pattern))


def distinct_texts(cells: pa.Array) -> tuple[pa.Array, Int32s]:
    """The distinct cells as text, in order of appearance, and each row's index into them."""
    texts = as_text(cells)
    # Stations, positions and flags seldom change from one row to the next.
    run = np.empty(len(texts), np.int32)
    firsts = np.empty(len(texts) // _SHORTEST_RUNS + 1, np.int32)
    runs = find_runs(*spans(texts), run, firsts)
    if runs == 1:
        return texts.slice(0, 1), run
    encoded = (texts.take(firsts[:runs]) if runs else texts).dictionary_encode()
    index = encoded.indices.to_numpy()
    return encoded.dictionary, index.take(run) if runs else index
