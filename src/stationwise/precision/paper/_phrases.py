"""Rewrite a series of symbols as a short text of recurring phrases, as byte-pair encoding does.

A hidden Markov model's likelihood is a product of one matrix per value, and a phrase that recurs
needs multiplying out only once per iteration. A matrix needs rows only for the states that can
emit the symbol before it, and columns for those that can emit its last symbol, so phrases are made
to end on symbols that few states can emit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stationwise._runtime import kernel
from stationwise.model.arrays import Int32s, Integers, Mask

Indices = NDArray[np.uint32]

# A phrase is multiplied out without rescaling, so it must be too short to underflow.
LONGEST_PHRASE = 32
# Multiplying out a phrase costs about as much as three uses of it save.
FEWEST_USES = 4
# Each round merges the pairs that are at least this frequent, relative to the most frequent. Only
# the speed depends on it: a lower share needs fewer rounds, and leaves a longer text.
MERGED_SHARE = 0.5
# Knuth's multiplicative hash. Numba's own dictionary is too slow for one look-up per value.
_HASH_MULTIPLIER, _HASH_SHIFT = 2654435761, 12


class Phrases(NamedTuple):
    """A series as a text of phrases. The first phrases are single values, and the rest pairs."""

    ends: Indices
    """For each phrase, the symbol before it and its last symbol."""
    halves: Indices
    """For each phrase that is a pair, the two phrases that it joins."""
    text: Indices
    uses: Integers
    """How often each phrase stands in the text."""


def phrases_of(symbols: Int32s, possible: Mask) -> Phrases:
    """Rewrite `symbols`, given whether each symbol (rows) is `possible` in each state (columns)."""
    kinds = len(possible)
    # One more symbol stands before the series.
    pairs = np.concatenate([[kinds], symbols[:-1]]) * kinds + symbols
    seen = np.bincount(pairs) > 0
    text, singles = (np.cumsum(seen) - 1)[pairs], int(seen.sum())
    halves, ends = np.empty((2, singles + len(text), 2), dtype=np.uint32)
    ends[:singles] = np.column_stack(np.divmod(np.flatnonzero(seen), kinds))
    phrases, length = _merge_pairs(text, singles, halves, ends, possible.sum(axis=1))
    uses = np.bincount(text[:length], minlength=phrases)
    return Phrases(ends[:phrases], halves[singles:phrases], text[:length].astype(np.uint32), uses)


@kernel
def _merge_pairs(
    text: Integers, phrases: int, halves: Indices, ends: Indices, emitters: Integers
) -> tuple[int, int]:
    """Merge frequent neighbours in place. Returns the number of phrases and the text's length.

    Phrases that end on a symbol with many `emitters` are extended first, so that those which
    remain in the text have small matrices.
    """
    length, width = len(text), emitters.max()
    spans, slot_at = np.ones(len(ends), np.int64), np.empty(length, np.int64)
    while width > 1:
        slots = 64
        while slots < 2 * min(length, phrases * phrases):
            slots *= 2
        # For the pair in each slot of a hash table: its key, its uses, and its phrase once merged.
        table = np.zeros((3, slots), np.int64)
        keys, uses, merged = table[0], table[1], table[2]
        slot_at[:length] = -1
        for at in range(length - 1):
            left, right = text[at], text[at + 1]
            if emitters[ends[left, 1]] >= width and spans[left] + spans[right] <= LONGEST_PHRASE:
                key = left * phrases + right + 1
                slot = (key * _HASH_MULTIPLIER >> _HASH_SHIFT) & (slots - 1)
                while keys[slot] != key and keys[slot]:
                    slot = (slot + 1) & (slots - 1)
                keys[slot], slot_at[at] = key, slot
                uses[slot] += 1

        enough = max(FEWEST_USES, uses.max() * MERGED_SHARE)
        if enough == FEWEST_USES:
            width -= 1
        at = kept = 0
        while at < length:
            slot = slot_at[at]
            if slot < 0 or uses[slot] < enough:
                text[kept] = text[at]
                at += 1
            else:
                if not merged[slot]:
                    left, right = text[at], text[at + 1]
                    halves[phrases, 0], halves[phrases, 1] = left, right
                    ends[phrases, 0], ends[phrases, 1] = ends[left, 0], ends[right, 1]
                    spans[phrases] = spans[left] + spans[right]
                    merged[slot], phrases = phrases, phrases + 1
                text[kept] = merged[slot]
                at += 2
            kept += 1
        length = kept
    return phrases, length
