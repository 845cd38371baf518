"""What the break model says of each station, without a region's average."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stationwise.averaging.break_table import step_table
from stationwise.averaging.companions import at_stations, scope_and_dates, solve_stations
from stationwise.averaging.iteration import Solution
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.uncertainty.ensemble import STANDARD_ERRORS_IN_95
from stationwise.averaging.uncertainty.stations import StationErrors
from stationwise.model.arrays import Singles
from stationwise.model.log import ReadLog
from stationwise.model.network import Network


@dataclass(frozen=True, eq=False)
class Adjustments:
    """A network's steps, and what its neighbours expect of each station. Degrees are Celsius."""

    values: pd.DataFrame
    """One row for every month of each station's years, from its first to its last.

    station, year, month and observed, which is NaN in a gap. adjustment is the posterior mean of
    what brings the value to the station's latest level, and uncertainty is half its 95% interval.
    expected is what the other stations predict at that latest level, and expected_variance is that
    of an adjusted value about it. Both are NaN where there is nothing to predict from. weight is
    the value's, relative to a typical one's.
    """
    steps: pd.DataFrame
    """The columns of `Average.breaks`, and whether each step is `likely` enough to be a break."""
    notes: tuple[str, ...]
    log: ReadLog


def find_adjustments(
    network: Network,
    listed_breaks: pd.DataFrame | None = None,
    companions: Sequence[Network] = (),
    *,
    jobs: int | None = None,
) -> Adjustments:
    """Homogenise all years of a network. The arguments are those of `average_network`."""
    region = at_stations(network.stations)
    settings = Settings(region=region, start=0, jobs=jobs)
    scope, dates = scope_and_dates(network, settings, listed_breaks, companions)
    solver, solution = solve_stations(scope, dates, settings, region)
    panel, fit, segments, model = scope.panel, solution.fit, solution.segments, solution.model
    assert model is not None

    latest = fit.offset[segments.latest]
    at_cuts = np.repeat(latest[segments.station] - fit.offset, np.diff(segments.bounds))
    adjustment = model.adjustment + at_cuts.reshape(-1, 12).T
    observed = np.where(panel.present, panel.values + panel.by_row(panel.means), np.nan)
    field, variance = _from_others(solver, solution)
    in_gaps = field + panel.by_row(panel.means + fit.season + latest[:, None])
    expected = np.where(panel.present, observed + adjustment - fit.loo_residual, in_gaps)
    error = StationErrors(solver, solution).adjustment_variance(settings.seed)
    columns = {
        "observed": observed,
        "adjustment": adjustment,
        "uncertainty": STANDARD_ERRORS_IN_95 * np.sqrt(error),
        "expected": np.where(np.isnan(variance), np.nan, expected),
        "expected_variance": variance,
        "weight": solution.weights.relative,
    }
    station = np.repeat(panel.row_station, 12)
    values = pd.DataFrame(
        {
            "station": pd.Categorical.from_codes(station, pd.Index(panel.stations["station"])),
            "year": np.repeat(panel.first_year + panel.row_year, 12),
            "month": np.tile(np.arange(1, 13), panel.rows[-1]),
            **{name: column.T.astype(np.float32).ravel() for name, column in columns.items()},
        },
        index=panel.stations.index[station],
    )
    values = values.sort_index(kind="stable").reset_index(drop=True)
    # The baseline and the region play no part here, so neither do the notes on them.
    notes = tuple(note for note in scope.notes if "baseline" not in note)
    return Adjustments(values, step_table(scope, solution), notes, scope.log)


def _from_others(solver: MeshSolver, solution: Solution) -> tuple[Singles, Singles]:
    """(12, rows): the field at the stations, and a value's variance about the others' forecast."""
    panel, fit, posterior = solver.panel, solution.fit, solver.posterior
    assert posterior is not None
    field, variance = np.empty((2, *panel.values.shape), np.float32)
    for m in range(12):
        solver.design.read(solver.field[m], field[m])
        variance[m] = posterior.station_variance(m)
    variance += panel.by_row(solver.noise)
    np.divide(1, fit.precision, out=variance, where=fit.precision > 0)
    # The model's variances are those of a typical station. Each one's own residuals scale them.
    squares = np.minimum(
        fit.loo_residual**2 * fit.precision, 4**2 * solution.history["typical_misfit"].iloc[-1] ** 2
    )
    scale = (panel.by_station(squares).sum(axis=1) + 12) / (
        panel.by_station(fit.precision > 0).sum(axis=1) + 12
    )
    variance *= scale[panel.row_station].astype(np.float32)
    in_gap = (
        ~panel.present & (panel.reporting[:, panel.row_year] > 0) & (panel.by_row(panel.counts) > 0)
    )
    return field, np.where(in_gap | (fit.precision > 0), variance, np.float32(np.nan))
