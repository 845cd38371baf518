"""What either method gives for one set of weights and breaks."""

from dataclasses import dataclass
from typing import Protocol

from scipy.sparse import csr_array

from stationwise.averaging.panel import Segments
from stationwise.model.arrays import Floats, Singles

LEAST_KEPT = 1e-3
"""The floor of one less the leverage, which is zero for the only station of a month."""


@dataclass(frozen=True, eq=False)
class Fit:
    """`values = season + offset + field at the station + residual`.

    The field is Tavg(t) + W(x, t), up to a constant for each calendar month. Months without
    values hold finite numbers that mean nothing.
    """

    mean: Floats
    """(12, years): Tavg(t), the field's area mean (Eq. 1)."""
    weather_variance: Floats
    """(12, years): F(t) of Eq. 4, divided by the area."""
    season: Floats
    """(stations, 12): each station's seasonal cycle."""
    offset: Floats
    """The level of each segment between breaks."""
    loo_residual: Singles
    """(12, rows): the leave-one-out residual, a value less what the other stations predict."""
    precision: Singles
    """(12, rows): one over the residual's expected variance; zero where there is no residual."""
    settled: bool = True
    """Whether an iterative solve reached its tolerance."""
    earlier_weight: Singles | None = None
    """The relative weights that `precision` was worked out for, if they were an earlier fit's."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A fit's field, held on nodes."""

    to_points: csr_array
    """(region's points, nodes): interpolation whose rows sum to one."""
    field: Singles
    """(12, nodes, years)."""
    coverage: Singles
    """(12, nodes, years): the share of the weather's variance that the stations explain."""
    explained: Floats
    """(12, years): the same share for the whole region."""
    station_normals: Floats
    """(stations, 12): the field's mean at each station over the baseline's months."""


class Solver(Protocol):
    """A method, set up for one panel, covariance and region."""

    noise: Floats
    """(stations, 12): the error variance of a value of typical weight."""

    def solve(
        self,
        relative_weight: Singles,
        segments: Segments,
        tolerance: float,
        values: Singles | None = None,
    ) -> Fit:
        """Fit with each value's inverse noise times `relative_weight`, to `tolerance` in Tavg.

        `relative_weight` has the panel's shape, and is zero where there is no value. `values`
        stand in for the panel's own.
        """

    def surface(self, baseline: Floats) -> Surface:
        """The latest fit's field. `baseline` (12, years) holds weights whose rows sum to one."""
