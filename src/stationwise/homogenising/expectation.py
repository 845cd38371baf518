"""What each station should have read, with an error that is measured on its own record.

The field assumes that the weather's correlation follows from distance and height. What it leaves
at one station can partly be predicted from the neighbours that this station really resembles, and
from its own adjacent months. Arrays run over the months of `Layout`, with NaN for no value.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial import KDTree

from stationwise.averaging.weights import MEDIAN_OF_HALF_NORMAL
from stationwise.model.arrays import Floats, Integers, Mask

NEIGHBOURS = 12
WINDOWS = (3, 13, 61)
"""Months around a value, over which the station's other residuals tell of its own."""
RIDGE = 30.0
"""The regression leans towards the field alone, with the weight of so many months."""
SUSPECT_SIGMAS = 4.0
"""A value this far from the field is not used to predict or to measure anything."""
OUTLIER_SIGMAS = 5.0
"""Real residuals have heavy tails, and a true extreme must not be replaced."""
SUPPORT_SIGMAS = 2.5
"""A neighbour that departs this far in the same direction shows that the weather was odd."""
ERA_MONTHS = 241
"""Errors shrink and grow with instruments and networks, so they are measured in such windows."""
PRIOR_MONTHS = 20.0
"""A season's or an era's own errors are pooled with so many of the usual size."""
COVERAGE = 0.95


@dataclass(frozen=True, eq=False)
class Layout:
    """Station `i` owns `bounds[i]:bounds[i + 1]`: whole years, from the month `starts[i]`."""

    points: Floats
    bounds: Integers
    starts: Integers

    def beside(self, station: int, others: Integers, array: Floats) -> Floats:
        """(others, months): their part of an array, over the months of one station's record."""
        laid = np.full((len(others), self.bounds[station + 1] - self.bounds[station]), np.nan)
        for row, other in zip(laid, others, strict=True):
            lag = self.starts[other] - self.starts[station]
            theirs = array[self.bounds[other] : self.bounds[other + 1]][max(-lag, 0) :]
            common = row[max(lag, 0) :][: len(theirs)]
            common[:] = theirs[: len(common)]
        return laid


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the other stations and months predict, whether or not there is a value."""

    value: Floats
    margin: Floats
    """Half the 95% interval of the value about it."""
    outlier: Mask


def expect(layout: Layout, adjusted: Floats, field: Floats, variance: Floats) -> Expectation:
    """Refine the `field`, which is each `adjusted` value as the other stations alone predict it.

    `variance` is what the model expects of their difference.
    """
    records = [slice(*ends) for ends in pairwise(layout.bounds)]
    value, deviation = field.copy(), np.sqrt(variance)
    departure = (adjusted - field) / deviation
    for own in records:
        departure[own] /= np.sqrt(_error_scale(departure[own]))
    suspect = np.abs(departure) > SUSPECT_SIGMAS
    trusted, excused = np.where(suspect, np.nan, adjusted), np.zeros_like(suspect)

    ranks = np.arange(1, min(NEIGHBOURS + 1, len(records)) + 1)
    for i, near in enumerate(KDTree(layout.points).query(layout.points, ranks)[1]):
        own, others = records[i], near[near != i]
        beside = _without_cycle(layout.beside(i, others, trusted) - field[own])
        correction, scale = _regressed(trusted[own] - field[own], beside, deviation[own])
        value[own] += correction
        deviation[own] *= scale
        alike = layout.beside(i, others, departure) * np.sign(departure[own])
        # With a single neighbour reporting, either value could be the wrong one.
        excused[own] = (alike > SUPPORT_SIGMAS).any(axis=0) | (np.isfinite(alike).sum(axis=0) < 2)

    deviation *= _by_calendar_month((adjusted - value) / deviation)
    size = np.abs(adjusted - value) / deviation
    known = size[np.isfinite(size)]
    factor = float(np.quantile(known, COVERAGE)) if len(known) else np.nan
    return Expectation(value, factor * deviation, suspect & (size > OUTLIER_SIGMAS) & ~excused)


def _by_calendar_month(errors: Floats) -> Floats:
    """The whole network's scale of errors, which shows sharper seasons than one record can."""
    sizes = np.minimum(np.abs(errors), SUSPECT_SIGMAS).reshape(-1, 12)
    prior = PRIOR_MONTHS * np.sqrt(2 / np.pi)
    means = (np.nansum(sizes, axis=0) + prior) / (np.isfinite(sizes).sum(axis=0) + PRIOR_MONTHS)
    return np.resize(means / means.mean(), len(errors))


def _without_cycle(series: Floats) -> Floats:
    """Rows of whole years less their means by calendar month, with zero for no value."""
    years = series.reshape(len(series), series.shape[1] // 12, 12)
    cycle = np.nansum(years, axis=1) / np.maximum(np.isfinite(years).sum(axis=1), 1)
    return np.asarray(np.nan_to_num(years - cycle[:, None]).reshape(series.shape))


def _regressed(residual: Floats, beside: Floats, deviation: Floats) -> tuple[Floats, Floats]:
    """The predictable part of a station's residuals, and the rest's size in `deviation`s."""
    seen = np.isfinite(residual)
    filled = np.nan_to_num(residual)
    adjacent = [(_window_sum(filled, width) - filled) / np.sqrt(width - 1) for width in WINDOWS]
    correction, errors = _ridge(np.vstack([beside, adjacent]), residual, deviation)
    # Inside a long gap the station's own months tell nothing, so the errors are those without.
    alone = _ridge(beside, residual, deviation)[1]
    loss = np.nansum(alone**2) / max(np.nansum(errors**2), 1e-12) - 1
    unseen = 1 - np.mean([(_window_sum(seen, n) - seen) / (n - 1) for n in WINDOWS], axis=0)
    return correction, np.sqrt(_error_scale(errors) * (1 + max(loss, 0) * unseen))


def _ridge(terms: Floats, residual: Floats, deviation: Floats) -> tuple[Floats, Floats]:
    """The fitted residuals, and each one's error in `deviation`s had it been left out."""
    seen = np.isfinite(residual)
    design, target = terms[:, seen] / deviation[seen], residual[seen] / deviation[seen]
    penalty = RIDGE * (target @ target + 1) / (len(target) + 1) * np.eye(len(terms))
    gain = np.linalg.inv(design @ design.T + penalty) @ design
    fitted = gain @ target @ terms
    errors = (residual - fitted) / deviation
    errors[seen] /= 1 - np.sum(gain * design, axis=0)
    return fitted, errors


def _error_scale(errors: Floats) -> Floats:
    """One station's mean square of standardised errors, as it varies with season and era."""
    seen = np.isfinite(errors)
    sizes = np.abs(errors[seen])
    # A short record leans towards the model's own figure of one.
    usual = np.median(sizes) / MEDIAN_OF_HALF_NORMAL if len(sizes) else 1.0
    usual = (len(sizes) * usual**2 + PRIOR_MONTHS) / (len(sizes) + PRIOR_MONTHS)
    squares = np.minimum(np.nan_to_num(errors) ** 2 / usual, SUSPECT_SIGMAS**2)
    level = (squares.sum() + PRIOR_MONTHS) / (len(sizes) + PRIOR_MONTHS)

    def pooled(total: Floats, count: Floats) -> Floats:
        return np.asarray((total / level + PRIOR_MONTHS) / (count + PRIOR_MONTHS))

    by_month = (_window_sum(x.reshape(-1, 12).sum(axis=0), 3, "wrap") for x in (squares, seen))
    season = np.resize(pooled(*by_month), len(errors))
    era = pooled(_window_sum(squares / season, ERA_MONTHS), _window_sum(seen, ERA_MONTHS))
    return np.asarray(usual * level * season * era)


def _window_sum(values: Floats | Mask, width: int, mode: str = "constant") -> Floats:
    return np.asarray(width * uniform_filter1d(values, width, output=np.float64, mode=mode))
