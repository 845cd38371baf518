"""The spatial covariance of the weather, fitted from the stations.

The fit uses each value's change from the same month of the year before. That needs no baselines,
and a break or a trend hardly touches it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stationwise._runtime import thread_map, vector_kernel
from stationwise.averaging.panel import Panel
from stationwise.geo.geography import EARTH_RADIUS_KM, chord_km
from stationwise.model.arrays import Floats, Integers, Mask, Singles

DEFAULT_RANGE_KM = 1300.0
"""The e-folding distance that a network too small to fit gets: a round figure for land."""
DEFAULT_NUGGET = 0.1
"""Likewise, the share of a station's variance that is noise."""
DEFAULT_VARIANCE = 1.0
"""Square degrees, for a station with no two consecutive years to measure it on."""
LEAST_VARIANCE = 1e-4
"""Square degrees. A constant record would otherwise get an infinite weight."""
NUGGETS = (0.004, 0.8)
"""Limits on the share of a station's variance that is noise, to keep the weights finite."""
LEAST_ROUGH_SHARE = 0.15
"""Without a rough part, near nodes predict each other so well that the solve is ill-posed."""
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
LEAST_COMMON_MONTHS = 36
"""A correlation from fewer months has a standard error of over 0.17."""
ENOUGH_PAIRS = 30
"""A bin with this many pairs has half the weight of a full one."""
DEFAULTS_WEIGHT = 0.002
"""The weight of the default curve, as a share of a full bin's: it decides only without data."""
VARIANCE_NEIGHBOURS = 8
"""The weather's variance is averaged over this many stations, to dilute one's own noise."""
SPIKE_SIGMAS = 3.0
"""Larger changes are ignored: a normal variable has only 0.3% of them."""
SIGMA_PER_MEAN_SIZE = 1.2533
"""sqrt(pi / 2): a normal variable's standard deviation over its mean absolute value."""


@dataclass(frozen=True)
class Correlation:
    """A rough (exponential) and a smooth (Matérn 3/2) part, of the chord distance."""

    rough_share: float = 1.0
    rough_km: float = DEFAULT_RANGE_KM
    smooth_km: float = DEFAULT_RANGE_KM

    def __call__(self, distance_km: Floats) -> Floats:
        """The correlation of the weather, without the stations' noise."""
        rough, smooth = _rough(distance_km, self.rough_km), _smooth(distance_km, self.smooth_km)
        return self.rough_share * rough + (1 - self.rough_share) * smooth


def _rough(distance_km: Floats, range_km: float | Floats) -> Floats:
    return np.asarray(np.exp(-distance_km / range_km))


def _smooth(distance_km: Floats, range_km: float | Floats) -> Floats:
    scaled = np.sqrt(3) * distance_km / range_km
    return np.asarray((1 + scaled) * np.exp(-scaled))


@dataclass(frozen=True, eq=False)
class Covariance:
    """`scale(x) scale(y) correlation(|x - y|)` for the weather, and each station's noise."""

    correlation: Correlation
    nugget: float
    """The typical share of a station's variance that is noise."""
    noise: Floats
    """(stations, 12): the variance of a typical station's own noise."""
    sites: Floats
    """The stations whose records are long enough to show a variance, as unit vectors."""
    log_variance: Floats
    """(sites, 12): of the weather."""
    evidence: Floats
    """(sites, 12): how much each of those counts."""
    table: pd.DataFrame
    """distance_km, pairs, empirical, fitted."""

    def scale(self, points: Floats) -> Floats:
        """(points, 12): the weather's standard deviation in each calendar month."""
        return np.exp(_smoothed(self.sites, self.log_variance, self.evidence, points) / 2)


def fit_covariance(panel: Panel, jobs: int | None = None) -> Covariance:
    """Fit the variance by place and season, the correlation by distance, and the noise."""
    changes, seen, own_variance, counts = _standard_changes(panel)
    sites = np.flatnonzero(counts.sum(axis=1) >= min(LEAST_COMMON_MONTHS, counts.sum(axis=1).max()))
    evidence = np.minimum(counts[sites], 30) + 1e-3
    log_variance = np.log(own_variance[sites])
    variance = np.exp(_smoothed(panel.points[sites], log_variance, evidence, panel.points))

    first, second = _pairs(panel.points, sites)
    overlap, sums = panel.overlap(first, second), np.zeros((12, len(first), 4))
    thread_map(lambda m: _pair_sums(changes[m], seen[m], overlap, sums[m]), range(12), jobs)
    common, product, squares, other_squares = sums.sum(axis=0).T
    pairs = pd.DataFrame(
        {
            "distance_km": chord_km(panel.points[first], panel.points[second]),
            "empirical": product / np.sqrt(np.maximum(squares * other_squares, 1e-12)),
            "variance": np.exp(np.log(variance[first] * variance[second]).mean(axis=1) / 2),
        }
    )
    # Copies of one record say nothing about the noise.
    pairs = pairs[(common >= LEAST_COMMON_MONTHS) & (pairs["empirical"] < 0.9995)]
    table = _binned(pairs)
    correlation, nugget = _fit_curve(table)
    table["fitted"] = (1 - nugget) * correlation(table["distance_km"].to_numpy())
    share = _noise_share(pairs, correlation, nugget, variance)
    log_variance += np.log1p(-share[sites])
    return Covariance(
        correlation, nugget, share * variance, panel.points[sites], log_variance, evidence, table
    )


def _standard_changes(panel: Panel) -> tuple[Singles, Singles, Floats, Floats]:
    """Changes since the year before in units of their spread, where they exist, and that spread."""
    changes, seen = np.zeros((2, *panel.values.shape), np.float32)
    variance, counts = np.zeros((2, 12, len(panel)))
    for m, (values, present) in enumerate(zip(panel.values, panel.present, strict=True)):
        _standardise(values, present, panel.rows, changes[m], seen[m], variance[m], counts[m])
    # Each calendar month is pooled with the two beside it, and slightly with the whole year.
    total, weight = (
        x + 0.5 * (np.roll(x, 1, 0) + np.roll(x, -1, 0)) + 0.1 * x.mean(axis=0)
        for x in (variance * counts, counts)
    )
    pooled = np.where(weight > 0, total / np.maximum(weight, 1e-9), DEFAULT_VARIANCE)
    return changes, seen, np.maximum(pooled, LEAST_VARIANCE).T, counts.T


def _smoothed(sites: Floats, values: Floats, evidence: Floats, points: Floats) -> Floats:
    """Average the nearest sites' values, with weights that fall to zero at the next one."""
    count = min(VARIANCE_NEIGHBOURS + 1, len(sites))
    tree = KDTree(sites, compact_nodes=False, balanced_tree=False)
    distance, nearest = tree.query(points, k=np.arange(1, count + 1))
    reach = distance[:, -1:] + 1e-6 if count > VARIANCE_NEIGHBOURS else np.inf
    taper = (1 - distance / reach) / (1 + (distance * EARTH_RADIUS_KM / 300) ** 2)
    total, weighted = (
        np.einsum("pk,pkm->pm", taper, x[nearest]) for x in (evidence, evidence * values)
    )
    return np.asarray(weighted / total)


def _pairs(points: Floats, sites: Integers) -> tuple[Integers, Integers]:
    """Pairs at all distances, whose first stations are spread evenly over the area."""
    if len(sites) ** 2 < ANCHORS * len(PARTNER_RANKS):
        first, second = np.triu_indices(len(sites), 1)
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


def _binned(pairs: pd.DataFrame) -> pd.DataFrame:
    near = pairs[pairs["distance_km"] < BIN_EDGES_KM[-1]]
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
    rough, smooth = (
        _rough(distance, RANGES_KM[:, None, None]),
        _smooth(distance, RANGES_KM[:, None]),
    )
    curves: Floats = shares * rough + (1 - shares) * smooth
    nuggets = np.clip(1 - (curves @ (weight * target)) / (curves**2 @ weight), *NUGGETS)
    cost = ((1 - nuggets[..., None]) * curves - target) ** 2 @ weight
    share, i, j = np.unravel_index(np.argmin(cost), cost.shape)
    found = Correlation(float(shares.flat[share]), float(RANGES_KM[i]), float(RANGES_KM[j]))
    return found, float(nuggets[share, i, j])


def _noise_share(
    pairs: pd.DataFrame, correlation: Correlation, nugget: float, variance: Floats
) -> Floats:
    """Noise grows more slowly than the weather's variance: fit the power from near pairs."""
    near = pairs.nsmallest(len(pairs) // 8, "distance_km")
    if len(near) < ENOUGH_PAIRS:
        return np.full_like(variance, nugget)
    log_variance = np.log(near["variance"].to_numpy())
    centre = log_variance.mean()
    expected = 1 - (1 - nugget) * correlation(near["distance_km"].to_numpy())
    excess = np.log((1 - near["empirical"].to_numpy()) / expected)
    spread = log_variance - centre
    # The added 0.05 pulls the power to one half where the network's variance hardly varies.
    power = (np.mean(spread * excess) - 0.05 * 0.5) / (np.mean(spread**2) + 0.05)
    share = nugget * np.exp(np.clip(power, -1, 0) * (np.log(variance) - centre))
    return np.asarray(np.clip(share, *NUGGETS))


@vector_kernel
def _standardise(
    values: Singles,
    present: Mask,
    rows: Integers,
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
