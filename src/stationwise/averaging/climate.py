"""The climate C(x) of Eq. 2, the stations' baselines b_i, and absolute temperatures.

A station's normal for a calendar month is a smooth function of latitude and elevation, plus a
kriged residual, plus b_i. The anomalies do not depend on any of this.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stationwise.geo.geography import EARTH_RADIUS_KM, elevation_at, unit_vectors
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats, Integers

LATITUDE_TERMS = 16
NEIGHBOURS = 16
RESIDUAL_DEVIATION = 3.0
"""Degrees by which coasts, currents and continents take a place from its latitude's climate."""
RESIDUAL_RANGE_KM = 1500.0
SITE_DEVIATION = 0.7
"""The usual size of b_i."""
UNKNOWN_ELEVATION_DEVIATION = 1.5
"""The further error, in degrees, where the land table must stand in for a station's elevation."""
OUTLIER_DEVIATIONS = 3.0
"""A normal further than this from its neighbours' has a wrong position or elevation."""
ROBUST_PASSES = 4

# A small or flat network cannot determine 18 parameters. It falls back on these round figures,
# each of which a network that does span the heights and latitudes overrules.
PRIOR_LAPSE = (-6.0, 0.0)
"""Degrees per km, and per km squared."""
PRIOR_LAPSE_DEVIATION = (1.0, 0.2)
PRIOR_POLAR_COOLING = 42.0
PRIOR_POLAR_SEASON = 15.0
PRIOR_ZONAL_DEVIATION = 6.0
PRIOR_ZONAL_SCALE = 0.4
"""The distance in sin(latitude) over which departures from the prior are alike."""
PRIOR_LEVEL_DEVIATION = 100.0

_POINTS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False, repr=False)
class Climate:
    """Normals of the baseline period in degrees Celsius, with a column per calendar month."""

    normal: Floats
    """The region's area mean: absolute temperature is this plus the anomaly."""
    at_points: Floats
    """The normal at each of the region's points. C(x) is this less `normal`."""
    baselines: Floats
    """b_i: how much warmer each station is than the climate at its place, over the year."""
    parameters: Floats
    """The 16 latitude terms, then those of elevation in km and of its square."""


def fit_climate(stations: pd.DataFrame, normals: Floats, trust: Floats, region: Region) -> Climate:
    """Fit the climate to the stations' normals, which are NaN in months that a station lacks.

    `trust` is each station's weight, 1 for the best. A month that no station has stays NaN.
    """
    latitude, longitude, elevation = (
        stations[name].to_numpy(float) for name in ("latitude", "longitude", "elevation")
    )
    unknown = np.isnan(elevation)
    terms = climate_terms(latitude, np.where(unknown, elevation_at(latitude, longitude), elevation))
    site_variance = SITE_DEVIATION**2 / np.clip(trust / np.median(trust), 0.1, 1)
    noise = site_variance + unknown * UNKNOWN_ELEVATION_DEVIATION**2
    sites = KDTree(unit_vectors(latitude, longitude))
    levels = _completed(normals, sites.data)

    from_others, variance = _kriging(sites, noise, sites.data, leave_own_out=True)
    variance += noise
    credibility, excess = np.ones(len(levels)), np.zeros_like(levels)
    for _ in range(ROBUST_PASSES):
        parameters = _smallest_baselines(
            terms, levels - excess, from_others, credibility / variance
        )
        residual = levels - terms @ parameters
        misfit = residual - from_others @ (residual - excess)
        credibility = _credibility(misfit, variance)
        excess = misfit * (1 - credibility)[:, None]

    to_points, _ = _kriging(sites, noise, region.points, leave_own_out=False)
    smooth = climate_terms(region.latitude, region.elevation) @ parameters
    at_points = smooth + to_points @ (residual - excess)
    # Kriging at a station's own place moves the others' prediction this far towards the station.
    baselines = misfit - (misfit - excess) * (1 - noise / variance)[:, None]
    observed = np.isfinite(normals)
    annual = (baselines * observed).sum(axis=1) / np.maximum(observed.sum(axis=1), 1)
    unseen = np.where(observed.any(axis=0), 0, np.nan)
    at_points += unseen
    return Climate(region.weight @ at_points, at_points, annual, parameters + unseen)


def climate_terms(latitude: Floats, elevation: Floats) -> Floats:
    """The appendix's item 3: 16 cubic B-splines in sin(latitude), elevation, and its square."""
    knots = _knots()
    gap = np.abs(np.sin(np.radians(latitude))[:, None] - knots) / (knots[1] - knots[0])
    outer, inner = np.maximum(2 - gap, 0), np.maximum(1 - gap, 0)
    height = elevation / 1000
    return np.column_stack([(outer**2 * outer - 4 * inner**2 * inner) / 6, height, height**2])


def _knots() -> Floats:
    step = 2 / (LATITUDE_TERMS - 3)
    return np.linspace(-1 - step, 1 + step, LATITUDE_TERMS)


def _prior() -> tuple[Floats, Floats]:
    """The parameters' mean in each calendar month, and their inverse covariance."""
    sine, northern_winter = _knots()[:, None], np.cos(2 * np.pi * np.arange(12) / 12)
    zonal = -PRIOR_POLAR_COOLING * sine**2 - PRIOR_POLAR_SEASON * sine * northern_winter
    mean = np.vstack([zonal, np.repeat(np.array(PRIOR_LAPSE)[:, None], 12, axis=1)])
    lag = np.abs(sine - sine.T) / PRIOR_ZONAL_SCALE
    covariance = np.diag(np.r_[np.zeros(LATITUDE_TERMS), np.square(PRIOR_LAPSE_DEVIATION)])
    covariance[:LATITUDE_TERMS, :LATITUDE_TERMS] = (
        PRIOR_LEVEL_DEVIATION** 2 + PRIOR_ZONAL_DEVIATION** 2 * (1 + lag) * np.exp(-lag)
    )
    return mean, np.asarray(np.linalg.inv(covariance), np.float64)


def _smallest_baselines(
    terms: Floats, levels: Floats, from_others: csr_array, weight: Floats
) -> Floats:
    """The parameters that leave the least of each station's level unexplained by the others."""
    prior_mean, prior_precision = _prior()
    design, target = terms - from_others @ terms, levels - from_others @ levels
    weighted = design.T * weight
    parameters = np.linalg.solve(
        weighted @ design + prior_precision, weighted @ target + prior_precision @ prior_mean
    )
    return np.asarray(parameters, np.float64)


def _credibility(misfit: Floats, variance: Floats) -> Floats:
    """One for a plausible annual misfit, and falling fast for the rest."""
    size = np.abs(misfit.mean(axis=1)) / (OUTLIER_DEVIATIONS * np.sqrt(variance))
    return np.asarray(1 / np.maximum(size, 1) ** 2)


def _kriging(
    sites: KDTree, noise: Floats, targets: Floats, *, leave_own_out: bool
) -> tuple[csr_array, Floats]:
    """Simple kriging of the residual from the nearest sites: the weights, and the variance left."""
    count = min(NEIGHBOURS + leave_own_out, sites.n)
    nearest: Integers = sites.query(targets, k=range(1, count + 1))[1]
    weights, variance = np.empty(nearest.shape), np.empty(len(targets))
    for start in range(0, len(targets), _POINTS_AT_ONCE):
        chunk = slice(start, start + _POINTS_AT_ONCE)
        near, own = nearest[chunk], np.arange(len(targets))[chunk, None]
        places = sites.data[near]
        among = _residual_covariance(places @ places.mT)
        # A site with boundless noise gets no weight.
        among[:, range(count), range(count)] += noise[near] + 1e12 * (leave_own_out & (near == own))
        towards = _residual_covariance(places @ targets[chunk, :, None])
        weights[chunk] = np.linalg.solve(among, towards)[..., 0]
        variance[chunk] = RESIDUAL_DEVIATION**2 - (weights[chunk] * towards[..., 0]).sum(axis=1)
    rows = np.arange(0, nearest.size + 1, count)
    return csr_array((weights.ravel(), nearest.ravel(), rows), (len(targets), sites.n)), variance


def _residual_covariance(cosine: Floats) -> Floats:
    chord = np.sqrt(np.maximum(2 - 2 * cosine, 0))
    return np.asarray(RESIDUAL_DEVIATION**2 * np.exp(chord * -EARTH_RADIUS_KM / RESIDUAL_RANGE_KM))


def _completed(normals: Floats, places: Floats) -> Floats:
    """Fill the months that a station lacks with the seasonal cycle of the nearest that has them."""
    observed = np.isfinite(normals)
    levels = np.where(observed, normals, 0)
    for month in np.flatnonzero(observed.any(axis=0) & ~observed.all(axis=0)):
        donors, lacking = np.flatnonzero(observed[:, month]), np.flatnonzero(~observed[:, month])
        donor = donors[KDTree(places[donors]).query(places[lacking])[1]]
        difference = normals[lacking] - normals[donor]
        shared = np.maximum(np.isfinite(difference).sum(axis=1), 1)
        levels[lacking, month] = normals[donor, month] + np.nansum(difference, axis=1) / shared
    return levels
