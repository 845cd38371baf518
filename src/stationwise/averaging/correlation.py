"""How the weather at two places correlates, by their distance and their difference in height.

A *place* is a row of six numbers: its unit vector, its height in km, the factor on the
correlation's ranges there, and the share of its weather that is *layered*, which means that it
differs from one height to another as under an inversion. The last two depend on the season.
"""

from dataclasses import dataclass

import numpy as np

from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.model.arrays import Floats

DEFAULT_RANGE_KM = 1300.0
"""The e-folding distance that a network too small to fit gets: a round figure for land."""
LEAST_ROUGH_SHARE = 0.15
"""Without a rough part, near nodes predict each other so well that the solve is ill-posed."""
LAYER_KM = 1.0
"""The vertical range of layered weather, as pairs of stations show it in the Alps and Rockies."""
POINT, HEIGHT, RANGE_FACTOR, LAYERED = slice(0, 3), 3, 4, 5
"""The columns of an array of places."""


@dataclass(frozen=True)
class Correlation:
    """A rough (exponential) and a smooth (Matérn 3/2) part, of the chord distance."""

    rough_share: float = 1.0
    rough_km: float = DEFAULT_RANGE_KM
    smooth_km: float = DEFAULT_RANGE_KM

    def __call__(self, distance_km: Floats) -> Floats:
        """The network's typical correlation at one height, without the stations' noise."""
        parts = rough(distance_km, self.rough_km), smooth(distance_km, self.smooth_km)
        return self.rough_share * parts[0] + (1 - self.rough_share) * parts[1]

    def between(self, first: Floats, second: Floats) -> Floats:
        """(..., a, b): the correlation of places (..., a, 6) with places (..., b, 6).

        Ranges that vary with place are joined as by Paciorek and Schervish (2006), which keeps
        every matrix of correlations positive definite.
        """
        a, b = first[..., :, None, :], second[..., None, :, :]
        mean_square = (a[..., RANGE_FACTOR] ** 2 + b[..., RANGE_FACTOR] ** 2) / 2
        overlap = a[..., RANGE_FACTOR] * b[..., RANGE_FACTOR] / mean_square
        distance = chords_between_km(first, second) / np.sqrt(mean_square)
        deep = np.sqrt(1 - a[..., LAYERED]) * np.sqrt(1 - b[..., LAYERED])
        layered = np.sqrt(a[..., LAYERED]) * np.sqrt(b[..., LAYERED])
        vertical = deep + layered * same_layer(a[..., HEIGHT] - b[..., HEIGHT])
        return np.asarray(overlap * np.sqrt(overlap) * self(distance) * vertical)


def rough(distance_km: Floats, range_km: float | Floats) -> Floats:
    """The exponential correlation."""
    return np.asarray(np.exp(-distance_km / range_km))


def smooth(distance_km: Floats, range_km: float | Floats) -> Floats:
    """The Matérn 3/2 correlation."""
    scaled = 3**0.5 * distance_km / range_km
    return np.asarray((1 + scaled) * np.exp(-scaled))


def same_layer(rise_km: Floats) -> Floats:
    """The correlation of the layered weather at two heights above one spot."""
    return Correlation(LEAST_ROUGH_SHARE, LAYER_KM, LAYER_KM)(np.abs(rise_km))


def chords_between_km(first: Floats, second: Floats) -> Floats:
    """(..., a, b): the distances of two sets of places, to about 0.1 m, by one product."""
    cosine = np.minimum(first[..., POINT] @ second[..., POINT].mT, 1)
    return np.asarray(EARTH_RADIUS_KM * np.sqrt(2 - 2 * cosine))


def stretched(points: Floats, height: Floats, stretch: float) -> Floats:
    """Coordinates for finding neighbours, in which a km of height counts as `stretch` km."""
    return np.column_stack([points, height * stretch / EARTH_RADIUS_KM])
