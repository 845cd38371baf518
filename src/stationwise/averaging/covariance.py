"""The spatial covariance of the weather, fitted from the stations.

The fit uses each value's change from the same month of the year before. That needs no baselines,
and a break or a trend hardly touches it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stationwise._runtime import thread_map, vector_kernel
from stationwise.averaging.correlation import (
    LEAST_ROUGH_SHARE,
    Correlation,
    rough,
    same_layer,
    smooth,
    stretched,
)
from stationwise.averaging.kriging import sparse_rows
from stationwise.averaging.local_fit import (
    DEFAULTS,
    SEASON,
    LocalFit,
    Pairs,
    fit_locally,
)
from stationwise.averaging.panel import Panel
from stationwise.geo.geography import EARTH_RADIUS_KM, chord_km
from stationwise.model.arrays import Floats, Integers, Mask, Singles

DEFAULT_NUGGET = 0.1
"""The share of a station's variance that is noise, in a network too small to fit."""
DEFAULT_VARIANCE = 1.0
"""Square degrees, for a station with no two consecutive years to measure it on."""
LEAST_VARIANCE = 1e-4
"""Square degrees. A constant record would otherwise get an infinite weight."""
NUGGETS = (0.004, 0.8)
"""Limits on the share of a station's variance that is noise, to keep the weights finite."""
RANGES_KM = np.geomspace(100, 4000, 25)
"""The ranges that the fit tries, from local to continental, about 17% apart."""
BIN_EDGES_KM = np.array(
    [0, 25, 50, 100, 150, 225, 300, 400, 550, 700, 900, 1100, 1400, 1700, 2000, 2500, 3000, 4000]
)
"""Bins of distance between stations: narrow where the correlation changes fastest."""
ANCHORS = 1200
"""Stations whose pairs are sampled in a large network, which bounds the fit's cost."""
PARTNER_RANKS = np.unique(np.geomspace(1, 1000, 28).astype(int))
"""An anchor is paired with its first, second, ... nearest stations, ever more thinly."""
LEAST_CHANGES = 36
"""A station with fewer changes says too little about its variance."""
LEAST_SPARE_YEARS = 12
"""A pair needs about four common years: a month's correlation uses up three."""
ENOUGH_PAIRS = 30
"""A bin with this many pairs has half the weight of a full one."""
DEFAULTS_WEIGHT = 0.002
"""The weight of the default curve, as a share of a full bin's: it decides only without data."""
VARIANCE_NEIGHBOURS = 8
"""The weather's variance is averaged over this many stations, to dilute one's own noise."""
MOST_VARIANCE_RATIO = 2.0
"""A station's variance counts as at most this many times the largest of those stations'."""
LOCAL_PAIRS_KM = 2000.0
"""Only pairs closer than this say how the weather behaves around one place."""
STRETCH = 100.0
"""Kilometres that a km of height counts as in choosing anchors, so that summits are among them."""
SPIKE_SIGMAS = 3.0
"""Larger changes are ignored: a normal variable has only 0.3% of them."""
SIGMA_PER_MEAN_SIZE = 1.2533
"""sqrt(pi / 2): a normal variable's standard deviation over its mean absolute value."""


@dataclass(frozen=True, eq=False)
class Covariance:
    """`scale(x) scale(y) correlation.between(x, y)` for the weather, and each station's noise."""

    correlation: Correlation
    nugget: float
    """The typical share of a station's variance that is noise."""
    noise: Floats
    """(stations, 12): the variance of a typical station's own noise."""
    stretch: float
    """The distance in km over which the weather changes about as much as over a km of height."""
    stations: Floats
    """The panel's stations: unit vectors, with heights in km as a fourth column."""
    sites: Integers
    """The stations whose records are long enough to show a variance."""
    log_variance: Floats
    """(sites, 12): of the weather."""
    evidence: Floats
    """(sites, 12): how much each of those counts."""
    anchors: Floats
    """The unit vectors around which `local` was fitted."""
    local: LocalFit
    table: pd.DataFrame
    """distance_km, pairs, empirical (at one height, with typical noise and ranges), fitted."""

    def scale(self, points: Floats, height: Floats | None = None) -> Floats:
        """(points, 12): the weather's standard deviation in each calendar month.

        Given heights in km, it follows the stations at similar heights.
        """
        sites = self.stations[self.sites, :3]
        if height is not None:
            sites = stretched(sites, self.stations[self.sites, 3], self.stretch)
            points = stretched(points, height, self.stretch)
        return np.exp(_smoothed(sites, self.log_variance, self.evidence, points) / 2)

    def places(self, points: Floats, height: Floats) -> Floats:
        """(12, points, 6): what `Correlation.between` takes, in each calendar month."""
        local = _local_at(self.anchors, self.local, points)
        fixed = np.broadcast_to(np.column_stack([points, height]), (12, len(points), 4))
        return np.dstack([fixed, local.range_factor.T, local.layered.T])

    def among_stations(self) -> Floats:
        """(12, stations, stations): the weather's covariance, for a small network."""
        points, height = self.stations[:, :3], self.stations[:, 3]
        places, scale = self.places(points, height), self.scale(points, height).T
        return scale[:, :, None] * self.correlation.between(places, places) * scale[:, None]


def fit_covariance(panel: Panel, jobs: int | None = None) -> Covariance:
    """Fit the variance, the correlation and the noise, each by place and season."""
    changes, seen, own_variance, counts = _standard_changes(panel, jobs)
    sites = np.flatnonzero(counts.sum(axis=1) >= min(LEAST_CHANGES, counts.sum(axis=1).max()))
    evidence = np.minimum(counts[sites], 30) + 1e-3
    log_variance = np.log(_capped(panel.points[sites], own_variance[sites]))
    smoothed = _smoothed(panel.points[sites], log_variance, evidence, panel.points)

    pairs = _correlated(panel, sites, changes, seen, jobs)
    near = pairs[pairs.distance_km < LOCAL_PAIRS_KM]
    anchors = np.unique(near.first) if len(near.first) else sites
    # Noise grows more slowly than the weather's variance: about as its square root.
    noise_factor = np.exp(-(smoothed - smoothed[anchors].mean()) / 2)

    distance, annual = pairs.distance_km, pairs.annual
    local = LocalFit(np.tile(DEFAULTS, (len(anchors), 12, 1)))
    # Pairs at different distances come from different climates and heights, which bends the curve.
    # So it is fitted again to what they would show at one height, with typical noise and ranges.
    for _ in range(2):
        table = _binned(pairs, distance, annual)
        correlation, nugget = _fit_curve(table)
        usual = np.clip(nugget * noise_factor, *NUGGETS)
        if len(near.first):
            local = fit_locally(near, correlation, usual, panel.points)
        at_stations = _local_at(panel.points[anchors], local, panel.points)
        share = np.clip(at_stations.noise_share(usual), *NUGGETS)
        distance, annual = _made_typical(pairs, at_stations, share, anchors)
    table["fitted"] = (1 - nugget) * correlation(table["distance_km"].to_numpy())
    return Covariance(
        correlation,
        nugget,
        share * np.exp(smoothed),
        _stretch(correlation, float(local.layered.mean())),
        np.column_stack([panel.points, panel.height]),
        sites,
        log_variance + np.log1p(-share[sites]),
        evidence,
        panel.points[anchors],
        local,
        table,
    )


def _correlated(
    panel: Panel, sites: Integers, changes: Singles, seen: Singles, jobs: int | None
) -> Pairs:
    """Choose pairs of stations, and correlate their changes in each calendar month."""
    first, second = _pairs(stretched(panel.points, panel.height, STRETCH), sites)
    overlap, sums = panel.overlap(first, second), np.zeros((12, len(first), 4))
    thread_map(lambda m: _pair_sums(changes[m], seen[m], overlap, sums[m]), range(12), jobs)
    common, product, squares, other_squares = sums.T
    correlation = product / np.sqrt(np.maximum(squares * other_squares, 1e-12))
    pairs = Pairs(
        first,
        second,
        chord_km(panel.points[first], panel.points[second]),
        panel.height[first] - panel.height[second],
        np.arctanh(np.clip(correlation, -0.9999, 0.9999)),
        np.maximum(common - 3, 0),
    )
    pairs = pairs[pairs.years.sum(axis=1) >= LEAST_SPARE_YEARS]
    # Copies of one record say nothing about the noise.
    return pairs[pairs.annual < 0.9995]


def _made_typical(
    pairs: Pairs, local: LocalFit, noise_share: Floats, anchors: Integers
) -> tuple[Floats, Floats]:
    """The pairs' distances and correlations at one height, with the anchors' ranges and noise."""
    by_station = np.mean([noise_share, local.range_factor, local.layered], axis=2)
    noise, ranges, layered = (by_station[:, pairs.first] + by_station[:, pairs.second]) / 2
    typical_noise, typical_ranges, _ = np.median(by_station[:, anchors], axis=1)
    kept = (1 - noise) / (1 - typical_noise) * (1 - layered * (1 - same_layer(pairs.rise_km)))
    return pairs.distance_km * typical_ranges / ranges, np.minimum(pairs.annual / kept, 1)


def _local_at(anchors: Floats, local: LocalFit, points: Floats) -> LocalFit:
    flat = local.parameters.reshape(len(anchors), -1)
    return LocalFit(_smoothed(anchors, flat, np.ones_like(flat), points).reshape(-1, 12, 3))


def _stretch(correlation: Correlation, layered: float) -> float:
    lost = layered * (1 - same_layer(np.ones(1)))[0]
    return float(np.interp(lost, 1 - correlation(BIN_EDGES_KM), BIN_EDGES_KM))


def _standard_changes(panel: Panel, jobs: int | None) -> tuple[Singles, Singles, Floats, Floats]:
    """Changes since the year before in units of their spread, where they exist, and that spread."""
    changes, seen = np.zeros((2, *panel.values.shape), np.float32)
    variance, counts = np.zeros((2, 12, len(panel)))
    months = zip(panel.values, panel.present, changes, seen, variance, counts, strict=True)
    thread_map(lambda month: _standardise(panel.rows, *month), months, jobs)
    total, weight = SEASON @ (variance * counts), SEASON @ counts
    pooled = np.where(weight > 0, total / np.maximum(weight, 1e-9), DEFAULT_VARIANCE)
    return changes, seen, np.maximum(pooled, LEAST_VARIANCE).T, counts.T


def _capped(sites: Floats, variance: Floats) -> Floats:
    """A record that varies far more than any near it is faulty, and would inflate the weather."""
    if len(sites) <= VARIANCE_NEIGHBOURS:
        return variance
    others = KDTree(sites).query(sites, k=range(2, VARIANCE_NEIGHBOURS + 2))[1]
    return np.asarray(np.minimum(variance, MOST_VARIANCE_RATIO * variance[others].max(axis=1)))


def _smoothed(sites: Floats, values: Floats, evidence: Floats, points: Floats) -> Floats:
    """Average the nearest sites' values, with weights that fall to zero at the next one."""
    count = min(VARIANCE_NEIGHBOURS + 1, len(sites))
    tree = KDTree(sites, compact_nodes=False, balanced_tree=False)
    distance, nearest = tree.query(points, k=np.arange(1, count + 1))
    reach = distance[:, -1:] + 1e-6 if count > VARIANCE_NEIGHBOURS else np.inf
    taper = (1 - distance / reach) / (1 + (distance * EARTH_RADIUS_KM / 300) ** 2)
    window = sparse_rows(nearest, taper, len(sites))
    return np.asarray((window @ (evidence * values)) / (window @ evidence))


def _pairs(points: Floats, sites: Integers) -> tuple[Integers, Integers]:
    """Pairs at all distances, whose first stations are spread evenly over the area."""
    if len(sites) ** 2 < ANCHORS * len(PARTNER_RANKS):
        first, second = np.nonzero(~np.eye(len(sites), dtype=np.bool_))
        return sites[first], sites[second]
    tree = KDTree(points[sites])
    area = tree.query(points[sites], k=[6])[0][:, 0] ** 2 + 1e-12
    area = np.cumsum(np.minimum(area, np.quantile(area, 0.9)))
    anchors = sites[
        np.unique(np.searchsorted(area, (np.arange(ANCHORS) + 0.5) / ANCHORS * area[-1]))
    ]
    found = []
    for partners in (sites, anchors):
        ranks = PARTNER_RANKS[len(partners) > PARTNER_RANKS][: 10 if partners is sites else None]
        found.append(partners[KDTree(points[partners]).query(points[anchors], k=ranks + 1)[1]])
    second = np.hstack(found)
    return np.repeat(anchors, second[0].size), second.ravel()


def _binned(pairs: Pairs, distance_km: Floats, correlation: Floats) -> pd.DataFrame:
    once = ~pd.DataFrame(np.sort([pairs.first, pairs.second], axis=0).T).duplicated()
    table = pd.DataFrame({"distance_km": distance_km, "empirical": correlation})
    near = table[once & (distance_km < BIN_EDGES_KM[-1])]
    bins = near.groupby(np.digitize(near["distance_km"], BIN_EDGES_KM))
    return bins.agg(
        distance_km=("distance_km", "median"),
        pairs=("empirical", "size"),
        empirical=("empirical", "median"),
    ).reset_index(drop=True)


def _fit_curve(table: pd.DataFrame) -> tuple[Correlation, float]:
    """Least squares over a grid of ranges and shares, with relative errors in 1 - correlation."""
    distance = np.concatenate([table["distance_km"], BIN_EDGES_KM])
    default = (1 - DEFAULT_NUGGET) * Correlation()(BIN_EDGES_KM)
    target = np.concatenate([table["empirical"], default])
    pairs = table["pairs"].to_numpy()
    weight = np.concatenate(
        [pairs / (pairs + ENOUGH_PAIRS), np.full(len(default), DEFAULTS_WEIGHT)]
    )
    weight /= (1.02 - target) ** 2

    shares = np.linspace(1, LEAST_ROUGH_SHARE, 12)[:, None, None, None]
    parts = rough(distance, RANGES_KM[:, None, None]), smooth(distance, RANGES_KM[:, None])
    curves: Floats = shares * parts[0] + (1 - shares) * parts[1]
    nuggets = np.clip(1 - (curves @ (weight * target)) / (curves**2 @ weight), *NUGGETS)
    cost = ((1 - nuggets[..., None]) * curves - target) ** 2 @ weight
    share, i, j = np.unravel_index(np.argmin(cost), cost.shape)
    found = Correlation(float(shares.flat[share]), float(RANGES_KM[i]), float(RANGES_KM[j]))
    return found, float(nuggets[share, i, j])


@vector_kernel
def _standardise(
    rows: Integers,
    values: Singles,
    present: Mask,
    changes: Singles,
    seen: Singles,
    variance: Floats,
    counts: Floats,
) -> None:
    for i in range(len(rows) - 1):
        low, high = rows[i] + 1, rows[i + 1]
        count = size = 0.0
        for r in range(low, high):
            if present[r] and present[r - 1]:
                seen[r], changes[r] = 1, values[r] - values[r - 1]
                count += 1
                size += abs(changes[r])
        if size == 0:
            continue
        limit = SPIKE_SIGMAS * SIGMA_PER_MEAN_SIZE * size / count
        squares = 0.0
        for r in range(low, high):
            if abs(changes[r]) > limit:
                seen[r] = changes[r] = 0
                count -= 1
            squares += changes[r] ** 2
        if squares == 0:
            continue
        variance[i], counts[i] = squares / count / 2, count
        for r in range(low, high):
            changes[r] /= np.sqrt(squares / count)


@vector_kernel
def _pair_sums(changes: Singles, seen: Singles, overlap: Integers, sums: Floats) -> None:
    for pair, (a, b, years) in enumerate(overlap):
        count = apart = common = product = squares = other_squares = np.float32(0)
        for k in range(years):
            both = seen[a + k] * seen[b + k]
            count += both
            apart += both * abs(changes[a + k] - changes[b + k])
        # A spike or a step in one record would pass for noise in both.
        limit = SPIKE_SIGMAS * SIGMA_PER_MEAN_SIZE * apart / count
        for k in range(years):
            x, y = changes[a + k], changes[b + k]
            both = seen[a + k] * seen[b + k] * (abs(x - y) <= limit)
            common += both
            product += both * x * y
            squares += both * x * x
            other_squares += both * y * y
        sums[pair, 0], sums[pair, 1] = common, product
        sums[pair, 2], sums[pair, 3] = squares, other_squares
