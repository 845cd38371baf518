"""Sparse linear algebra for all the years of one calendar month at once.

Fields are (unknowns, years) and factors (entries, years), so each inner loop runs over years and
vectorises. Offsets into the stations' rows are unsigned, which spares the loops a test for
negative indices.
"""

import numpy as np

from stationwise._runtime import vector_kernel
from stationwise.averaging.solver.prior import Pattern, RowSums
from stationwise.model.arrays import Floats, Integers, Singles

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
"""Python's own numbers would turn the loops into double precision."""
LEAST_INFORMATION = np.float32(1e-12)
"""A smaller pivot belongs to the free mean of a month without data."""


@vector_kernel
def apply_prior(pattern: Pattern, prior: Singles, field: Singles, out: Singles) -> None:
    """Set `out` to U'U `field`."""
    row_start, column = pattern.row_start, pattern.column
    size, years = field.shape
    error = np.empty(years, np.float32)
    for n in range(size):
        diagonal = row_start[n + 1] - 1
        own = prior[diagonal]
        for t in range(years):
            error[t] = own * field[n, t]
        for entry in range(row_start[n], diagonal):
            parent, u = column[entry], prior[entry]
            for t in range(years):
                error[t] += u * field[parent, t]
        for t in range(years):
            out[n, t] = own * error[t]
        for entry in range(row_start[n], diagonal):
            parent, u = column[entry], prior[entry]
            for t in range(years):
                out[parent, t] += u * error[t]


@vector_kernel
def gather(sums: RowSums, rows: Integers, starts: Integers, field: Singles, out: Singles) -> None:
    """Set `out` to H `field`, taking the terms of each station's sum three at a time."""
    nodes, h = sums
    for i in range(len(starts)):
        row, year = np.uint64(rows[i]), np.uint64(starts[i])
        for j in range(0, nodes.shape[1], 3):
            a, b, c = nodes[i, j], nodes[i, j + 1], nodes[i, j + 2]
            ha, hb, hc = h[i, j], h[i, j + 1], h[i, j + 2]
            for k in range(np.uint64(rows[i + 1] - rows[i])):
                r, t = row + np.uint64(k), year + np.uint64(k)
                total = ha * field[a, t] + hb * field[b, t] + hc * field[c, t]
                out[r] = out[r] + total if j else total


@vector_kernel
def scatter(sums: RowSums, rows: Integers, starts: Integers, values: Singles, out: Singles) -> None:
    """Add H' `values` to `out`."""
    nodes, h = sums
    for i in range(len(starts)):
        row, year = np.uint64(rows[i]), np.uint64(starts[i])
        for j in range(nodes.shape[1]):
            node, share = nodes[i, j], h[i, j]
            for k in range(np.uint64(rows[i + 1] - rows[i])):
                out[node, year + np.uint64(k)] += share * values[row + np.uint64(k)]


@vector_kernel
def factorise(pattern: Pattern, prior: Singles, factor: Singles) -> None:
    """Turn the data's precision H'wH, held in `factor`, into a factor of U'U + H'wH.

    This is Cholesky's method from the last unknown to the first, without fill. It tracks only
    what the data add to the prior, so it is exact where there are none. A row ends up holding the
    posterior's regression of an unknown on its parents and, on the diagonal, the variance left.
    """
    row_start, pair_start, pairs = pattern.row_start, pattern.pair_start, pattern.pairs
    years = factor.shape[1]
    pivot = np.empty(years, np.float32)
    for n in range(len(row_start) - 2, -1, -1):
        diagonal = row_start[n + 1] - 1
        own = prior[diagonal]
        for t in range(years):
            information = factor[diagonal, t]
            pivot[t] = own * own + (information if information > 0 else ZERO)
            factor[diagonal, t] = ONE / pivot[t] if pivot[t] > LEAST_INFORMATION else ZERO
        for entry in range(row_start[n], diagonal):
            joint = own * prior[entry]
            for t in range(years):
                factor[entry, t] = -(factor[entry, t] + joint) * factor[diagonal, t]
        for pair in range(pair_start[n], pair_start[n + 1]):
            a, b, target = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
            if target >= 0:
                joint = prior[a] * prior[b]
                for t in range(years):
                    factor[target, t] += joint - factor[a, t] * factor[b, t] * pivot[t]


@vector_kernel
def to_parents(pattern: Pattern, factor: Singles, field: Singles) -> None:
    """The first half of solving with a factor, in place."""
    row_start, column = pattern.row_start, pattern.column
    for n in range(len(field) - 1, -1, -1):
        diagonal = row_start[n + 1] - 1
        for entry in range(row_start[n], diagonal):
            parent = column[entry]
            for t in range(field.shape[1]):
                field[parent, t] += factor[entry, t] * field[n, t]
        for t in range(field.shape[1]):
            field[n, t] *= factor[diagonal, t]


@vector_kernel
def from_parents(pattern: Pattern, factor: Singles, field: Singles) -> None:
    """The second half of solving with a factor: add to each unknown what its parents predict."""
    row_start, column = pattern.row_start, pattern.column
    for n in range(len(field)):
        for entry in range(row_start[n], row_start[n + 1] - 1):
            parent = column[entry]
            for t in range(field.shape[1]):
                field[n, t] += factor[entry, t] * field[parent, t]


@vector_kernel
def invert(
    pattern: Pattern, scale: Floats, correlation: Singles, factor: Singles, out: Singles
) -> None:
    """The posterior covariance on the pattern, by Takahashi's recursion, into `out`.

    The prior has the standard deviation `scale` at each unknown, and a `correlation` for each pair.
    A covariance off the pattern is taken at its lower bound, which follows because data cannot
    make a difference less certain. That is exact far from stations, and harmless near them.
    """
    row_start, column = pattern.row_start, pattern.column
    pair_start, pairs = pattern.pair_start, pattern.pairs
    years = factor.shape[1]
    bound = np.empty(years, np.float32)
    for n in range(len(row_start) - 1):
        out[row_start[n] : row_start[n + 1]] = 0
        for pair in range(pair_start[n], pair_start[n + 1]):
            a, b, joining = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
            if joining >= 0:
                for t in range(years):
                    out[a, t] += out[joining, t] * factor[b, t]
                if a != b:
                    for t in range(years):
                        out[b, t] += out[joining, t] * factor[a, t]
                continue
            first, second = row_start[column[a] + 1] - 1, row_start[column[b] + 1] - 1
            x, y = scale[column[a]], scale[column[b]]
            gap = np.float32((x * x + y * y) / 2 - x * y * correlation[pair])
            for t in range(years):
                bound[t] = max(HALF * (out[first, t] + out[second, t]) - gap, ZERO)
            for t in range(years):
                out[a, t] += bound[t] * factor[b, t]
            for t in range(years):
                out[b, t] += bound[t] * factor[a, t]
        diagonal = row_start[n + 1] - 1
        for entry in range(row_start[n], diagonal):
            for t in range(years):
                out[diagonal, t] += factor[entry, t] * out[entry, t]
        for t in range(years):
            predicted = out[diagonal, t]
            out[diagonal, t] = factor[diagonal, t] + (predicted if predicted > 0 else ZERO)


@vector_kernel
def combine(a: float, x: Singles, b: float, y: Singles) -> None:
    """Set `y` to `a x + b y`."""
    first, second = np.float32(a), np.float32(b)
    for n in range(x.shape[0]):
        for t in range(x.shape[1]):
            y[n, t] = first * x[n, t] + second * y[n, t]
