"""The appendix's method, taken literally: Tavg(t) and the stations' levels minimise F itself.

With r the stations' values less Tavg(t) and their levels C(x_i) + b_i, the weather is the kriged
W(x) = k(x)' K^-1 r. So Eq. 4 is F(t) = r' G r, where G = K^-1 M K^-1 and M is the area mean of
k(x) k(x)'. As in Berkeley Earth's program, the kriging takes the weather to be equally variable
everywhere.

The appendix gives a station one level, and says nothing of its seasonal cycle. That
is removed first, by generalised least squares against the other stations.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from stationwise.averaging.covariance import Covariance
from stationwise.averaging.field import grid_around
from stationwise.averaging.fit import Fit, Surface
from stationwise.averaging.panel import Panel, Segments
from stationwise.geo.geography import EARTH_RADIUS_KM
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats, Integers, Singles
from stationwise.model.errors import StationwiseError

MOST_STATIONS = 2500
"""Time grows with the cube of the number of stations, and memory with its square."""
RIDGE = 1e-9
"""F cannot see a constant that moves between Tavg and all the levels, nor one that moves between
stations at one spot. A ridge of this share of the normal matrix's diagonal pins both."""
MOST_CHANGED = 0.25
"""The share of an epoch's stations that one of its years may lack or give less weight. Beyond it, a
fresh inversion costs little more than the correction."""


@dataclass(frozen=True)
class _Year:
    """One month's K^-1, as the epoch's Q less a correction: Q - gain Q[changed]."""

    index: int
    epoch_inverse: Floats
    changed: Integers
    gain: Floats

    def kriging(self, residuals: Floats) -> Floats:
        """K^-1 r."""
        weights = self.epoch_inverse @ residuals
        return np.asarray(weights - self.gain @ weights[self.changed])

    def diagonal(self) -> Floats:
        """The diagonal of K^-1."""
        correction = np.einsum("ij,ji->i", self.gain, self.epoch_inverse[self.changed])
        return np.asarray(self.epoch_inverse.diagonal() - correction)


@dataclass(frozen=True)
class _Epoch:
    """A run of years with nearly the same stations, which share one inversion."""

    stations: Integers
    years: Integers
    inverse: Floats
    """Q: K^-1 for all the epoch's stations, each at the least noise that it has in any year."""
    added_noise: Floats
    """(stations, years): infinite where there is no value."""

    def __iter__(self) -> Iterator[_Year]:
        """Woodbury's identity, for the stations whose noise is greater in that year."""
        for index, added in zip(self.years, self.added_noise.T, strict=True):
            changed = np.flatnonzero(added)
            rows = self.inverse[changed]
            gain = rows.T @ _inverse(rows[:, changed] + np.diag(1 / added[changed]))
            yield _Year(index, self.inverse, changed, gain)


class _Equations:
    """Normal equations for the levels that minimise the sum of r' A r, with Tavg eliminated."""

    def __init__(self, values: Floats) -> None:
        self._values, self.shares = values, np.zeros_like(values)
        """Each value's share in Tavg(t) = 1'A r / 1'A 1."""
        self.matrix, self.right = np.zeros((len(values), len(values))), np.zeros(len(values))

    def add(
        self, stations: Integers, form: Floats, years: list[_Year], halves: list[Floats]
    ) -> None:
        """Add an epoch. In each of its years, A is form - gain half' - half gain'."""
        left, right = [year.gain for year in years], list(halves)
        for year, half in zip(years, halves, strict=True):
            x = np.column_stack([np.ones(len(form)), self._values[stations, year.index]])
            of_ones, of_values = (form @ x - year.gain @ (half.T @ x) - half @ (year.gain.T @ x)).T
            self.shares[stations, year.index] = shares = of_ones / of_ones.sum()
            self.right[stations] += of_values - shares * of_values.sum()
            left.append(shares[:, None])
            right.append(of_ones[:, None] / 2)
        correction = np.hstack(left) @ np.hstack(right).T
        self.matrix[np.ix_(stations, stations)] += len(years) * form - correction - correction.T


class PaperSolver:
    """Dense kriging of every month, and one linear solve for the stations' levels."""

    def __init__(self, panel: Panel, covariance: Covariance, region: Region) -> None:
        if len(panel) > MOST_STATIONS:
            raise StationwiseError(
                f"`--method paper` takes up to {MOST_STATIONS:,} stations, and this run has "
                f"{len(panel):,}. Use `--method robust`, fewer stations, or a smaller `--region`."
            )
        self._panel, self._variance = panel, covariance.scale(panel.points) ** 2
        self.noise = covariance.noise
        self._station_noise = covariance.noise / self._variance
        # The integral over the land is a sum over the cells of the gridded field.
        cell = np.unique(grid_around(region)[3], return_inverse=True)[1]
        self._to_points = csr_array((np.ones(len(cell)), (np.arange(len(cell)), cell)))
        self.area = self._to_points.T @ region.weight
        nodes = self._to_points.T @ (region.weight[:, None] * region.points)
        self.nodes = nodes / np.linalg.norm(nodes, axis=1, keepdims=True)

        self._node_variance = covariance.scale(self.nodes) ** 2
        self._among, self._towards = (
            covariance.correlation(EARTH_RADIUS_KM * cdist(panel.points, points))
            for points in (panel.points, self.nodes)
        )
        self._products = (self._towards * self.area) @ self._towards.T
        """M: the area mean of the products of two stations' correlations with a place."""
        self._noise = np.full((12, len(panel), panel.years), np.inf)
        self._kriged = np.zeros_like(self._noise)
        self._at_stations = np.zeros_like(self._noise)
        self._mean = np.zeros((12, panel.years))

    def solve(
        self,
        relative_weight: Singles,
        segments: Segments,
        tolerance: float,
        values: Singles | None = None,
    ) -> Fit:
        """Minimise the sum of F(t) of Eq. 4. The records are whole and the solution is exact."""
        panel = self._panel
        place = panel.row_station, panel.row_year
        by_row = panel.values if values is None else values
        table, weight = np.zeros((2, *self._noise.shape))
        table[:, *place], weight[:, *place] = by_row, relative_weight
        with np.errstate(divide="ignore"):
            self._noise = self._station_noise.T[..., None] / weight

        cycles, shares = np.zeros((12, len(panel))), np.zeros_like(table)
        normal, right = np.zeros((len(panel), len(panel))), np.zeros(len(panel))
        for month in range(12):
            of_cycle, of_f = self._normal_equations(month, table[month])
            cycles[month], shares[month] = _solved(of_cycle.matrix, of_cycle.right), of_f.shares
            normal += of_f.matrix
            right += of_f.right - of_f.matrix @ cycles[month]
        levels = _solved(normal, right)
        table -= cycles[..., None]
        self._mean = np.einsum("miy,miy->my", shares, table - levels[:, None])

        loo_residual, precision = np.zeros((2, *relative_weight.shape), np.float32)
        variance = np.zeros_like(self._mean)
        for month in range(12):
            left_out, inverse_variance = self._krige(month, table[month], levels)
            loo_residual[month], precision[month] = left_out[place], inverse_variance[place]
            kriged = self._kriged[month]
            variance[month] = np.einsum("iy,iy->y", kriged, self._products @ kriged)
        season = (cycles + levels).T
        return Fit(self._mean, variance, season, np.zeros(len(segments)), loo_residual, precision)

    def surface(self, baseline: Floats) -> Surface:
        """Eq. 3: the field is Tavg(t) plus the kriged weather."""
        field, coverage = np.zeros((2, 12, len(self.nodes), self._panel.years), np.float32)
        explained = np.zeros_like(self._mean)
        for month in range(12):
            mean, kriged = self._mean[month], self._kriged[month]
            field[month] = mean + self._towards.T @ kriged
            for epoch in self._epochs(month):
                towards = self._towards[epoch.stations]
                weights = epoch.inverse @ towards
                with_all = np.einsum("in,in->n", weights, towards)
                for year in epoch:
                    lost = (year.gain.T @ towards) * weights[year.changed]
                    coverage[month, :, year.index] = with_all - lost.sum(axis=0)
            shares = self.area * self._node_variance[:, month]
            explained[month] = np.average(coverage[month], axis=0, weights=shares)
        normals = np.einsum("miy,my->im", self._at_stations, baseline)
        return Surface(self._to_points, field, coverage, explained, normals)

    def _epochs(self, month: int) -> Iterator[_Epoch]:
        noise = self._noise[month]
        years = np.flatnonzero(np.isfinite(noise).any(axis=0))
        while len(years):
            count = 1
            while count < len(years) and _alike(noise[:, years[: count + 1]]):
                count += 1
            least = noise[:, years[:count]].min(axis=1)
            stations = np.flatnonzero(np.isfinite(least))
            inverse = _inverse(self._among[np.ix_(stations, stations)] + np.diag(least[stations]))
            added = noise[np.ix_(stations, years[:count])] - least[stations, None]
            yield _Epoch(stations, years[:count], inverse, added)
            years = years[count:]

    def _normal_equations(self, month: int, values: Floats) -> tuple[_Equations, _Equations]:
        """For the levels that minimise the sum of r' K^-1 r, and for those that minimise Eq. 4."""
        of_cycle, of_f = _Equations(values), _Equations(values)
        for epoch in self._epochs(month):
            years, inverse = list(epoch), epoch.inverse
            of_cycle.add(epoch.stations, inverse, years, [inverse[:, y.changed] / 2 for y in years])
            form = inverse @ self._products[np.ix_(epoch.stations, epoch.stations)] @ inverse
            halves = [
                form[:, y.changed] - y.gain @ form[np.ix_(y.changed, y.changed)] / 2 for y in years
            ]
            of_f.add(epoch.stations, form, years, halves)
        return of_cycle, of_f

    def _krige(self, month: int, anomalies: Floats, levels: Floats) -> tuple[Floats, Floats]:
        """Keep K^-1 r and the field at the stations. Return leave-one-out residuals and precisions.

        Only K^-1 r depends on `levels`. F hardly depends on the level of a station that is far
        from the region, has close neighbours or has little weight, so that level can be wrong by
        any amount. It must reach neither the station's weight nor its normals.
        """
        loo_residual, precision, weights = np.zeros((3, *anomalies.shape))
        means = np.zeros(self._panel.years)
        self._kriged[month] = 0
        for epoch in self._epochs(month):
            for year in epoch:
                at = epoch.stations, year.index
                sides = np.column_stack([anomalies[at], levels[at[0]], np.ones(len(at[0]))])
                kriged, of_levels, of_ones = year.kriging(sides).T
                self._kriged[month][at] = kriged - of_levels - of_ones * self._mean[month, at[1]]
                # The mean is estimated afresh, as in ordinary kriging.
                mean = kriged.sum() / of_ones.sum()
                kriged -= of_ones * mean
                weights[at], means[year.index] = kriged, mean
                noise = self._noise[month][at]
                if (seen := np.isfinite(noise)).sum() < 2:
                    continue
                variance = 1 / (year.diagonal() - of_ones**2 / of_ones.sum())[seen]
                at = epoch.stations[seen], year.index
                loo_residual[at] = kriged[seen] * variance
                precision[at] = 1 / (variance - noise[seen] + self._station_noise[at[0], month])
        self._at_stations[month] = means + self._among @ weights - levels[:, None]
        return loo_residual, precision / self._variance[:, [month]]


def _solved(normal: Floats, right: Floats) -> Floats:
    ridge = RIDGE * max(normal.diagonal().max(), RIDGE)
    return np.asarray(np.linalg.solve(normal + ridge * np.eye(len(normal)), right), np.float64)


def _alike(noise: Floats) -> bool:
    least = noise.min(axis=1, keepdims=True)
    return bool((noise > least).sum(axis=0).max() <= MOST_CHANGED * np.isfinite(least).sum())


def _inverse(matrix: Floats) -> Floats:
    """Of a symmetric positive definite matrix, in a third of the work of a general inverse."""
    if not matrix.size:
        return matrix
    upper = lapack.dpotri(lapack.dpotrf(matrix.T, overwrite_a=True)[0], overwrite_c=True)[0]
    return np.asarray(upper + np.triu(upper, 1).T)
