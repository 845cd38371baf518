"""Consistency subsets and their emission matrix (Rhines et al. 2015, sections 2.1 and 2.3)."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stationwise.model.arrays import Floats, Int32s, Integers
from stationwise.model.grid import TENTHS_CELSIUS, Grid
from stationwise.precision.preimage import WIDEST_SPAN, Preimages, Span, preimages
from stationwise.precision.protocol import PAPER_CANDIDATES, Protocol


class Subsets(NamedTuple):
    """The distinct rows of the consistency matrix, which serve as an HMM's symbols."""

    degeneracy: Integers
    """Subsets by protocols: how many readings give a value of the subset (Eq. 1)."""
    emission: Floats
    """Subsets by protocols: the chance of the subset under a flat prior (Eq. 7)."""
    symbols: Int32s
    """The subset of each count that was asked about."""


def consistency_matrix(tables: Sequence[Preimages]) -> Integers:
    """Eq. 1: for each archived value (rows), the degeneracy d under each candidate (columns)."""
    return np.column_stack([table.degeneracy for table in tables])


def flat_prior_emission(tables: Sequence[Preimages], symbols: Integers) -> Floats:
    """Eq. 7: each subset's share (rows) of the true values, under each candidate (columns)."""
    widths = np.column_stack([np.bincount(symbols, table.likelihood) for table in tables])
    return np.asarray(widths / widths.sum(axis=0))


def consistency_subsets(protocols: Sequence[Protocol], grid: Grid, counts: Int32s) -> Subsets:
    """The subsets of `protocols` on `grid`, and the one that each of `counts` belongs to."""
    span = Span.covering(grid, counts)
    if span.pages:
        start, whole = _paged_subsets(tuple(protocols), grid, *span.pages)
        return whole._replace(symbols=whole.symbols[counts - start])
    # Values too scattered for a table of their range: the flat prior comes from a stretch near 0.
    whole = _subsets(protocols, grid, np.append(span.counts, range(-WIDEST_SPAN, WIDEST_SPAN)))
    return whole._replace(symbols=whole.symbols[span.rows(counts)])


def emission_matrix(
    protocols: Sequence[Protocol] = PAPER_CANDIDATES, grid: Grid = TENTHS_CELSIUS
) -> Floats:
    """The emission matrix E: a row for each consistency subset, a column for each protocol."""
    return consistency_subsets(protocols, grid, np.zeros(1, np.int32)).emission


@lru_cache(maxsize=64)
def _paged_subsets(
    protocols: tuple[Protocol, ...], grid: Grid, low: int, high: int
) -> tuple[int, Subsets]:
    """The subsets of whole periods of the protocols' pattern, which make the flat prior exact."""
    lattices = [
        *protocols,
        *(Protocol(stage.step, stage.unit) for p in protocols for stage in p.via),
    ]
    steps = (lattice.conversion(grid.unit).factor / grid.step for lattice in lattices)
    period = min(math.lcm(*(step.numerator for step in steps)), WIDEST_SPAN)
    start, stop = low // period * period, math.ceil(high / period) * period
    return start, _subsets(protocols, grid, np.arange(start, stop))


def _subsets(protocols: Sequence[Protocol], grid: Grid, counts: Integers) -> Subsets:
    tables = [preimages(protocol, grid, counts) for protocol in protocols]
    degeneracy, symbols = np.unique(consistency_matrix(tables), axis=0, return_inverse=True)
    return Subsets(degeneracy, flat_prior_emission(tables, symbols), symbols.astype(np.int32))
