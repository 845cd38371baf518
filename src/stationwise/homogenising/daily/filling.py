"""Missing days, from the neighbours' days around them and the station's own.

Each is the best linear prediction from those that have a value. A neighbour's day before and day
after are among them, because observers who read in the morning book a maximum a day late.
"""

import numpy as np

from stationwise._runtime import kernel
from stationwise.homogenising.daily.anomalies import seasonal_spread
from stationwise.model.arrays import Floats, Integers, Singles

DONORS = 5
"""The best neighbours. More would add little but time."""
FEWEST_DAYS = 300
"""A predictor must share so many days with the station."""
MOST_CHECKED = 2000
"""So many observed days are predicted too, to measure the errors season by season."""
LEAST_EIGENVALUE = 0.02
"""Correlations from unlike periods can contradict each other, and this mends their matrix."""


def fill_gaps(
    standard: Singles, row: int, neighbours: Integers, gaps: Integers, season: Integers
) -> tuple[Floats, Floats]:
    """Predict a station's `gaps`, with variances. `standard` holds standardised anomalies.

    Where no neighbour and no adjacent day has a value, the prediction is NaN.
    """
    rows = np.append(row, neighbours[:DONORS])
    padded = np.pad(standard[rows], ((0, 0), (1, 1)), constant_values=np.nan)
    columns = np.concatenate([padded[:, 1:-1], padded[:, :-2], padded[:, 2:]])
    observed = np.flatnonzero(~np.isnan(columns[0]))
    correlation, centre, usable = _correlation(columns.take(observed, axis=1))
    if len(usable) < 2:
        return np.full(len(gaps), np.nan), np.full(len(gaps), np.nan)

    def predicted(days: Integers) -> tuple[Floats, Floats]:
        known = columns.take(days, axis=1)[usable[1:]].T - centre[1:]
        mean, variance = _conditional(np.ascontiguousarray(known), correlation)
        return mean + centre[0], variance

    checked = observed[:: len(observed) // MOST_CHECKED + 1]
    mean, variance = predicted(checked)
    error = (columns[0, checked] - mean) / np.sqrt(variance)
    scale = seasonal_spread(season[checked][~np.isnan(error)], error[~np.isnan(error)])
    mean, variance = predicted(gaps)
    return mean, variance * scale[season[gaps]] ** 2


def _correlation(columns: Singles) -> tuple[Floats, Floats, Integers]:
    """The correlations and means of the rows that have values enough, and which those are."""
    present = (~np.isnan(columns)).astype(np.float32)
    usable = np.flatnonzero(present.sum(axis=1) >= FEWEST_DAYS)
    present, values = present[usable], np.nan_to_num(columns[usable], copy=False)
    centre = values.sum(axis=1) / present.sum(axis=1)
    values -= centre[:, None] * present
    # Each pair is scaled by its own days, so that a stormier period changes no correlation.
    squares = (values**2 @ present.T).astype(float)
    correlation = values @ values.T / np.sqrt(np.maximum(squares * squares.T, 1))
    eigenvalues, vectors = np.linalg.eigh(correlation)
    mended = vectors * np.maximum(eigenvalues, LEAST_EIGENVALUE) @ vectors.T
    return mended, centre.astype(float), usable


@kernel
def _conditional(known: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of variable 0, given each row of the others. NaN is unknown."""
    days, size = known.shape
    mean, variance = np.full(days, np.nan), np.full(days, np.nan)
    absent, swept = np.ones(size, np.bool_), covariance.copy()
    for day in range(days):
        # The sweep operator takes one predictor in or out, and most days differ by only a few.
        total, count = 0.0, 0
        for k in range(size):
            if np.isnan(known[day, k]) != absent[k]:
                absent[k] = not absent[k]
                _sweep(swept, k + 1, -1.0 if absent[k] else 1.0)
        for k in range(size):
            if not absent[k]:
                total, count = total + swept[0, k + 1] * known[day, k], count + 1
        if count:
            mean[day], variance[day] = total, swept[0, 0]
    return mean, variance


@kernel
def _sweep(matrix: Floats, k: int, sign: float) -> None:
    """Regress on variable `k` as well, or with a `sign` of -1 no longer (Dempster's sweep)."""
    pivot, column = matrix[k, k], matrix[k].copy()
    for i in range(len(matrix)):
        factor = column[i] / pivot
        for j in range(len(matrix)):
            matrix[i, j] -= factor * column[j]
    for i in range(len(matrix)):
        matrix[i, k] = matrix[k, i] = sign * column[i] / pivot
    matrix[k, k] = -1 / pivot
