"""From a network to its average, step by step."""

from copy import deepcopy
from dataclasses import asdict

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from stationwise.averaging import tables
from stationwise.averaging.breaks.cuts import Timeline
from stationwise.averaging.breaks.search import BreakFinder
from stationwise.averaging.climate import Climate, fit_climate
from stationwise.averaging.covariance import Covariance, fit_covariance
from stationwise.averaging.field import Field, build_field
from stationwise.averaging.fit import Surface
from stationwise.averaging.iteration import LOOSE_TOLERANCE, Outcome, iterate
from stationwise.averaging.panel import Panel
from stationwise.averaging.paper import PaperSolver
from stationwise.averaging.result import Average
from stationwise.averaging.selection import caveats
from stationwise.averaging.selection.duplicates import Duplicates, at_one_place, find_duplicates
from stationwise.averaging.selection.scope import choose_baseline, choose_panel, choose_region
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble
from stationwise.averaging.uncertainty.simulation import simulate_errors
from stationwise.geo.region import Region
from stationwise.model.arrays import Floats, Singles
from stationwise.model.errors import StationwiseError
from stationwise.model.network import Network
from stationwise.model.progress import Progress, no_progress


def average_network(
    network: Network,
    settings: Settings,
    progress: Progress = no_progress,
    listed_breaks: pd.DataFrame | None = None,
) -> Average:
    """Average a network. `listed_breaks` (station, year, month) are cut whatever the data say."""
    listed = (
        pd.DataFrame(columns=["station", "year", "month"])
        if listed_breaks is None
        else listed_breaks
    )
    if settings.method == "paper" and len(listed):
        raise StationwiseError("--method paper has no breaks. Leave out --breaks or --method.")
    progress("Fitting the covariance", 0, None)
    region, log = choose_region(network, settings), deepcopy(network.log)
    listed = listed.assign(cause="user")
    panel, notes = choose_panel(network, region, listed, settings, log)
    baseline, baseline_weights, baseline_notes = choose_baseline(panel, settings.baseline)
    duplicates = find_duplicates(panel)
    panel = at_one_place(panel, duplicates)
    # The work is spread over our own threads, which also keeps results the same on any number.
    with threadpool_limits(1 if settings.method == "robust" else None, "blas"):
        covariance = fit_covariance(panel, settings.jobs)
        outcome, surface, errors = _solve(
            network,
            panel,
            covariance,
            region,
            duplicates,
            listed,
            baseline_weights,
            settings,
            progress,
        )
        progress("Fitting the climate", 0, None)
        climate = _climate(panel, outcome, surface, region)
        fit = outcome.fit
        anomaly = fit.mean - np.sum(fit.mean * baseline_weights, axis=1, keepdims=True)
        monthly = tables.monthly_table(
            panel, anomaly, climate.normal, surface.explained, fit.weather_variance, errors
        )
        gridded = (
            _field(panel, surface, baseline_weights, region, climate) if settings.field else None
        )

    notes += baseline_notes + caveats.poor_coverage(panel, region, monthly)
    notes += caveats.anomalies_as_input(panel)
    notes += caveats.unknown_stations(listed, network.stations["station"])
    if not outcome.converged:
        notes.append(f"The solution had not settled after {len(outcome.history)} passes.")
    return Average(
        region=region.name,
        element=network.element,
        baseline=baseline,
        settings={
            **{name: value for name, value in vars(settings).items() if name != "jobs"},
            "region": region.name,
            "baseline": list(baseline),
            "start": panel.first_year,
            "end": panel.first_year + panel.years - 1,
            "breaks": settings.breaks and settings.method == "robust",
        },
        monthly=monthly,
        annual=tables.annual_table(monthly, errors),
        stations=tables.station_table(network, panel, outcome, climate.baselines, duplicates),
        breaks=tables.break_table(panel, outcome),
        adjusted=tables.adjusted_table(network, panel, outcome, settings.jobs),
        history=outcome.history,
        converged=outcome.converged,
        correlation=covariance.table,
        parameters={
            **asdict(covariance.correlation),
            "nugget": covariance.nugget,
            "climate": np.nanmean(climate.parameters, axis=1).tolist(),
        },
        notes=tuple(notes),
        errors=errors,
        gridded=gridded,
        log=log,
    )


def _solve(
    network: Network,
    panel: Panel,
    covariance: Covariance,
    region: Region,
    duplicates: Duplicates,
    listed: pd.DataFrame,
    baseline: Floats,
    settings: Settings,
    progress: Progress,
) -> tuple[Outcome, Surface, ErrorEnsemble | None]:
    """Everything that needs the solvers, whose large factors are freed on return."""
    paper = PaperSolver(panel, covariance, region) if settings.method == "paper" else None
    mesh = MeshSolver(panel, covariance, region, settings.jobs)
    solver, noise = (paper, covariance.noise) if paper else (mesh, mesh.noise)
    timeline, finder = Timeline(panel), None
    cuts = timeline.cells_of(listed)
    if settings.breaks and not paper:
        finder = BreakFinder(
            timeline, covariance, cuts, timeline.cells_of(network.candidate_breaks), settings.jobs
        )
    outcome = iterate(solver, panel, noise, duplicates, cuts, finder, settings, progress)
    surface = solver.surface(baseline)
    if not settings.uncertainty:
        return outcome, surface, None
    if paper:
        mesh.solve(outcome.weights.trust, outcome.segments, LOOSE_TOLERANCE)
    penalty = finder.penalty if finder else None
    return outcome, surface, simulate_errors(mesh, outcome, penalty, baseline, settings, progress)


def _climate(panel: Panel, outcome: Outcome, surface: Surface, region: Region) -> Climate:
    latest = outcome.fit.offset[outcome.segments.first[1:] - 1]
    normals = panel.means + outcome.fit.season + latest[:, None] + surface.station_normals
    normals[panel.counts == 0] = np.nan
    return fit_climate(panel.stations, normals, outcome.weights.station, region)


def _field(
    panel: Panel, surface: Surface, baseline: Floats, region: Region, climate: Climate
) -> Field:
    solved = (panel.reporting > 0).T.ravel()
    months = np.flatnonzero(solved)
    span = slice(months[0], months[-1] + 1)

    def in_time_order(array: Singles) -> Singles:
        by_month = array.transpose(1, 2, 0).reshape(array.shape[1], -1)
        return np.where(solved[span], by_month[:, span], np.float32(np.nan))

    anomaly = surface.field - surface.field @ baseline[..., None].astype(np.float32)
    first_month = 12 * panel.first_year + int(months[0])
    return build_field(
        region,
        climate,
        first_month,
        surface.to_points,
        in_time_order(anomaly),
        in_time_order(surface.coverage),
    )
