"""The climate C(x) of Eq. 2, the stations' baselines b_i, and absolute temperatures.

A station's normal for a calendar month is a smooth function of latitude and elevation, plus a
kriged residual, plus b_i. The anomalies do not depend on any of this.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stationwise.averaging.correlation import (
    HEIGHT,
    POINT,
    chords_between_km,
    rough,
    same_layer,
    smooth,
    stretched,
)
from stationwise.averaging.kriging import krige, nearest_sites
from stationwise.averaging.weights import MEDIAN_OF_HALF_NORMAL
from stationwise.geo.geography import elevation_at, unit_vectors
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats

LATITUDE_TERMS = 16
"""As in the appendix's item 3."""
NEIGHBOURS = 16
"""Stations that a residual is kriged from. Nearer stations screen off those beyond."""
RESIDUAL_DEVIATION = 3.0
"""Degrees by which coasts, currents and continents take a place from its latitude's climate."""
RESIDUAL_RANGE_KM = 1500.0
"""The residual's e-folding distance: a round figure for the reach of a coast's influence."""
LAYERED_DEVIATION = 1.0
"""Degrees by which inversions and local lapse rates take a height from the network's profile."""
EXPOSURE_DEVIATION = 1.0
"""Degrees by which valleys, where cold air pools, differ from summits of the same height."""
EXPOSURE_RANGE_KM = 0.7
"""Places are alike in that if their heights above the land around them differ by less than this."""
LAYERED_RANGE_KM = 750.0
"""The e-folding distance of both effects: about the length of a mountain range. A shorter one
predicts no better, and takes more of a lone station's own offset for climate."""
EXPOSURE = HEIGHT + 1
"""The column of a site that holds its height in km above the mean of the land around it."""
STRETCH = 100.0
"""Kilometres that a km of height counts as in choosing neighbours."""
SITE_DEVIATION = 0.7
"""The standard deviation of b_i, in degrees: a round figure for the effect of siting."""
UNKNOWN_ELEVATION_DEVIATION = 1.5
"""The further error, in degrees, where the land table must stand in for a station's elevation."""
OUTLIER_DEVIATIONS = 3.0
"""A normal further than this from its neighbours' has a wrong position or elevation."""
ROBUST_PASSES = 4
"""A fixed number is enough, since only the few gross outliers are reweighted."""

# A small or flat network cannot determine 18 parameters. It falls back on these round figures,
# each of which a network that does span the heights and latitudes overrules.
PRIOR_LAPSE = (-6.0, 0.0)
"""Degrees per km, and per km squared: near the standard atmosphere's 6.5."""
PRIOR_LAPSE_DEVIATION = (1.0, 0.2)
"""The prior standard deviations of those two."""
PRIOR_POLAR_COOLING = 42.0
"""Degrees by which a pole at sea level is colder than the equator."""
PRIOR_POLAR_SEASON = 15.0
"""Half the annual range at a pole, in degrees."""
PRIOR_ZONAL_DEVIATION = 6.0
"""Degrees by which a latitude's real climate may depart from those two terms."""
PRIOR_ZONAL_SCALE = 0.4
"""The distance in sin(latitude) over which departures from the prior are alike."""
PRIOR_LEVEL_DEVIATION = 100.0
"""So large that the stations alone set the overall level."""


@dataclass(frozen=True, eq=False, repr=False)
class Climate:
    """Normals of the baseline period in degrees Celsius, with a column per calendar month."""

    normal: Floats
    """The region's area mean: absolute temperature is this plus the anomaly."""
    at_points: Floats
    """The normal at each of the region's points. C(x) is this less `normal`."""
    baselines: Floats
    """b_i: how much warmer each station is than the climate at its place, over the year."""
    loo_residual: Floats
    """Each station's normals less what the other stations predict."""
    parameters: Floats
    """The 16 latitude terms, then those of elevation in km and of its square."""
    at: Callable[[Region], Floats]
    """The normals at any other region's points."""


def fit_climate(
    stations: pd.DataFrame, normals: Floats, weight: Floats, region: Region, jobs: int | None = 1
) -> Climate:
    """Fit C(x) of Eq. 2 and the baselines b_i to normals, which are NaN in months without data.

    `weight` is each station's weight, 1 for the best. A month that no station has stays NaN.
    """
    latitude, longitude, elevation = (
        stations[name].to_numpy(float) for name in ("latitude", "longitude", "elevation")
    )
    unknown = np.isnan(elevation)
    elevation = np.where(unknown, elevation_at(latitude, longitude), elevation)
    terms = climate_terms(latitude, elevation)
    site_variance = SITE_DEVIATION**2 / np.clip(weight / np.median(weight), 0.1, 1)
    noise = site_variance + unknown * UNKNOWN_ELEVATION_DEVIATION**2
    sites = _sites(latitude, longitude, elevation)
    levels = _completed(normals, sites[:, POINT])

    parameters, residual, loo_residual, excess, variance = _fit(sites, noise, terms, levels, jobs)
    # Where levels scatter more than siting explains, they would pass for a false lapse rate.
    typical = np.median(loo_residual.mean(axis=1) ** 2 / variance) / MEDIAN_OF_HALF_NORMAL**2
    if typical > 1 and len(sites) > NEIGHBOURS:
        noise = noise + (typical - 1) * np.median(variance)
        parameters, residual, loo_residual, excess, variance = _fit(
            sites, noise, terms, levels, jobs
        )

    # Kriging at a station's own place moves the others' prediction this far towards the station.
    baselines = loo_residual - (loo_residual - excess) * (1 - noise / variance)[:, None]
    observed = np.isfinite(normals)
    annual = (baselines * observed).sum(axis=1) / np.maximum(observed.sum(axis=1), 1)
    unseen = np.where(observed.any(axis=0), 0, np.nan)

    def at(land: Region) -> Floats:
        found = np.tile(unseen, (len(land.area), 1))
        for heights in land.levels:
            targets = _sites(land.latitude, land.longitude, heights)
            to_land, _ = _kriging(sites, noise, targets, jobs, leave_own_out=False)
            regression = climate_terms(land.latitude, heights) @ parameters
            found += (regression + to_land @ (residual - excess)) / len(land.levels)
        return found

    at_points = at(region)
    normal = region.weight @ at_points
    return Climate(normal, at_points, annual, loo_residual, parameters + unseen, at)


def climate_terms(latitude: Floats, elevation: Floats) -> Floats:
    """The appendix's item 3: 16 cubic B-splines in sin(latitude), elevation, and its square."""
    knots = _knots()
    gap = np.abs(np.sin(np.radians(latitude))[:, None] - knots) / (knots[1] - knots[0])
    outer, inner = np.maximum(2 - gap, 0), np.maximum(1 - gap, 0)
    height = elevation / 1000
    return np.column_stack([(outer**2 * outer - 4 * inner**2 * inner) / 6, height, height**2])


def zonal_climate(sine: Floats) -> Floats:
    """(places, 12): rough normals at sea level less the equator's, from sin(latitude) alone."""
    sine, northern_winter = sine[:, None], np.cos(2 * np.pi * np.arange(12) / 12)
    return np.asarray(-PRIOR_POLAR_COOLING * sine**2 - PRIOR_POLAR_SEASON * sine * northern_winter)


def _knots() -> Floats:
    step = 2 / (LATITUDE_TERMS - 3)
    return np.linspace(-1 - step, 1 + step, LATITUDE_TERMS)


def _prior() -> tuple[Floats, Floats]:
    """The parameters' mean in each calendar month, and their inverse covariance."""
    sine, zonal = _knots()[:, None], zonal_climate(_knots())
    mean = np.vstack([zonal, np.repeat(np.array(PRIOR_LAPSE)[:, None], 12, axis=1)])
    lag = np.abs(sine - sine.T) / PRIOR_ZONAL_SCALE
    zonal_covariance = PRIOR_ZONAL_DEVIATION**2 * (1 + lag) * np.exp(-lag)
    covariance = np.diag(np.r_[np.zeros(LATITUDE_TERMS), np.square(PRIOR_LAPSE_DEVIATION)])
    covariance[:LATITUDE_TERMS, :LATITUDE_TERMS] = PRIOR_LEVEL_DEVIATION**2 + zonal_covariance
    return mean, np.asarray(np.linalg.inv(covariance), np.float64)


def _fit(
    sites: Floats, noise: Floats, terms: Floats, levels: Floats, jobs: int | None
) -> tuple[Floats, ...]:
    """The parameters, the residuals, and the leave-one-out residuals.

    After those come the part of each that is discounted as an outlier's, and their variance.
    """
    from_others, variance = _kriging(sites, noise, sites, jobs, leave_own_out=True)
    variance += noise
    robust, excess = np.ones(len(levels)), np.zeros_like(levels)
    for _ in range(ROBUST_PASSES):
        parameters = _fit_parameters(terms, levels - excess, from_others, robust / variance)
        residual = levels - terms @ parameters
        loo_residual = residual - from_others @ (residual - excess)
        robust = _robust_weight(loo_residual, variance)
        excess = loo_residual * (1 - robust)[:, None]
    return parameters, residual, loo_residual, excess, variance


def _fit_parameters(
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


def _robust_weight(loo_residual: Floats, variance: Floats) -> Floats:
    """One for a plausible annual leave-one-out residual, and falling fast for the rest."""
    size = np.abs(loo_residual.mean(axis=1)) / (OUTLIER_DEVIATIONS * np.sqrt(variance))
    return np.asarray(1 / np.maximum(size, 1) ** 2)


def _sites(latitude: Floats, longitude: Floats, elevation: Floats) -> Floats:
    """Unit vectors, with the height and the exposure in km."""
    exposure = elevation - elevation_at(latitude, longitude)
    return np.column_stack([unit_vectors(latitude, longitude), elevation / 1000, exposure / 1000])


def _kriging(
    sites: Floats, noise: Floats, targets: Floats, jobs: int | None, *, leave_own_out: bool
) -> tuple[csr_array, Floats]:
    """Simple kriging of the residual from the nearest sites: the weights, and the variance left."""
    coordinates = [stretched(x[:, POINT], x[:, HEIGHT], STRETCH) for x in (sites, targets)]
    chosen = nearest_sites(coordinates[0], coordinates[1], NEIGHBOURS + leave_own_out)
    if leave_own_out:
        chosen[chosen == np.arange(len(sites))[:, None]] = -1
    sill = RESIDUAL_DEVIATION**2 + LAYERED_DEVIATION**2 + EXPOSURE_DEVIATION**2
    kriging = krige(
        sites, targets, chosen, lambda a, b: _covariance(a, b) / sill, noise / sill, jobs=jobs
    )
    return kriging.matrix(len(sites)), sill * kriging.variance


def _covariance(first: Floats, second: Floats) -> Floats:
    """Of the residual, between two sets of sites."""
    km = chords_between_km(first, second)
    rise, exposure = (first[..., :, None, x] - second[..., None, :, x] for x in (HEIGHT, EXPOSURE))
    local = LAYERED_DEVIATION**2 * same_layer(rise)
    local += EXPOSURE_DEVIATION**2 * smooth(np.abs(exposure), EXPOSURE_RANGE_KM)
    return RESIDUAL_DEVIATION**2 * rough(km, RESIDUAL_RANGE_KM) + local * rough(
        km, LAYERED_RANGE_KM
    )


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
