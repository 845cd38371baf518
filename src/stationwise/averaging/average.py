"""From a network to its average, step by step."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from stationwise.averaging import tables
from stationwise.averaging.break_table import step_table
from stationwise.averaging.breaks.cuts import PriorDates
from stationwise.averaging.breaks.model import BreakModel
from stationwise.averaging.climate import Climate, fit_climate
from stationwise.averaging.companions import scope_and_dates
from stationwise.averaging.covariance import Covariance, fit_covariance
from stationwise.averaging.field import build_field
from stationwise.averaging.fit import Surface
from stationwise.averaging.iteration import LOOSE_TOLERANCE, Solution, iterate
from stationwise.averaging.paper import PaperSolver
from stationwise.averaging.parts import Parts
from stationwise.averaging.result import Average
from stationwise.averaging.review import Review
from stationwise.averaging.selection.caveats import poor_coverage
from stationwise.averaging.selection.scope import Scope
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.averaging.splitting import Splitter
from stationwise.averaging.targets import Chosen, choose_parts
from stationwise.averaging.uncertainty.ensemble import NO_WIDTHS, ErrorEnsemble, PackedErrors
from stationwise.averaging.uncertainty.simulation import Simulation
from stationwise.model.network import Network
from stationwise.model.progress import Progress, no_progress


def average_network(
    network: Network,
    settings: Settings,
    progress: Progress = no_progress,
    listed_breaks: pd.DataFrame | None = None,
    companions: Sequence[Network] = (),
) -> Average:
    """Average a network.

    `listed_breaks` has station, year and month, and may have decision, element and cause.
    `companions` are other elements of the same stations, whose steps show where this one's are
    likely.
    """
    sought = network.stations["station"] if settings.breaks and settings.method == "robust" else ()

    def search(review: Review) -> tuple[Average, pd.DataFrame]:
        average = _average(network, settings, progress, review, companions)
        return average, average.breaks

    series = {(name, network.element) for name in sought}
    return Review.of(listed_breaks, series).settled(search)[0]


def _average(
    network: Network,
    settings: Settings,
    progress: Progress,
    review: Review,
    companions: Sequence[Network],
) -> Average:
    progress("Fitting the covariance", 0, None)
    scope, dates = scope_and_dates(network, settings, review.rules, companions)
    panel, region, baseline = scope.panel, scope.region, scope.baseline_weights
    chosen = choose_parts(scope, settings)
    # The work is spread over our own threads, which also keeps results the same on any number.
    with threadpool_limits(1 if settings.method == "robust" else None, "blas"):
        covariance = fit_covariance(panel, settings.jobs)
        solved = _solve(scope, covariance, dates, chosen, settings, progress)
        solution, surface, errors, splitter, of_parts = solved
        progress("Fitting the climate", 0, None)
        climate = _climate(scope, solution, surface, settings.jobs)
        gridded = build_field(region, panel, surface, climate, baseline) if settings.field else None
        region_parts, place_parts = (
            splitter.parts(surface, climate, of_parts) if splitter else (None, None)
        )
    monthly = tables.monthly_table(scope, solution.fit, surface, climate, errors)
    breaks = review.breaks(step_table(scope, solution))

    notes = scope.notes + poor_coverage(panel, region, monthly) + chosen.notes
    if not solution.converged:
        notes.append(f"The solution had not converged after {len(solution.history)} iterations.")
    return Average(
        region=region.name,
        element=network.element,
        baseline=scope.baseline,
        settings={
            **{name: value for name, value in vars(settings).items() if name != "jobs"},
            "region": region.name,
            "split": settings.split and settings.split.name,
            "places": len(chosen.places),
            "baseline": list(scope.baseline),
            "start": panel.first_year,
            "end": panel.first_year + panel.years - 1,
            "breaks": settings.breaks and settings.method == "robust",
        },
        monthly=monthly,
        unadjusted=tables.unadjusted_years(scope, solution.unadjusted),
        stations=tables.station_table(scope, solution, climate, breaks),
        breaks=breaks,
        adjusted=tables.adjusted_table(scope.network, panel, solution, settings.jobs),
        history=solution.history,
        converged=solution.converged,
        correlation=covariance.table,
        parameters={
            **asdict(covariance.correlation),
            "nugget": covariance.nugget,
            "climate": np.nanmean(climate.parameters, axis=1).tolist(),
        },
        notes=tuple(notes),
        errors=errors,
        gridded=gridded,
        binary_outline=region.binary,
        region_parts=region_parts,
        place_parts=place_parts,
        log=scope.log,
    )


def with_errors_of(observed: Average, homogenised: Average) -> Average:
    """The average of homogenised records, with the errors of that of the same records as observed.

    Homogenised records no longer show their steps, and would seem to be far more exact than they
    are. The observed ones also give the series without adjustments.
    """
    months = [x.monthly[["year", "month"]] for x in (observed, homogenised)]
    if not months[0].equals(months[1]) or list(observed.regions) != list(homogenised.regions):
        note = (
            "The intervals leave out the errors of the adjustments that homogenise made. Average "
            "the original records for intervals that include them."
        )
        return replace(homogenised, notes=(*homogenised.notes, note))

    def joined(theirs: Parts | None, own: Parts | None) -> Parts | None:
        return own and theirs and replace(own, errors=theirs.errors, unadjusted=theirs.unadjusted)

    return replace(
        homogenised,
        monthly=homogenised.monthly.assign(**{name: observed.monthly[name] for name in NO_WIDTHS}),
        unadjusted=observed.unadjusted,
        errors=observed.errors,
        region_parts=joined(observed.region_parts, homogenised.region_parts),
        place_parts=joined(observed.place_parts, homogenised.place_parts),
    )


def _solve(
    scope: Scope,
    covariance: Covariance,
    dates: PriorDates | None,
    chosen: Chosen,
    settings: Settings,
    progress: Progress,
) -> tuple[Solution, Surface, ErrorEnsemble | None, Splitter | None, PackedErrors | None]:
    """Everything that needs the solvers, whose large factors are freed on return."""
    panel, region, baseline = scope.panel, scope.region, scope.baseline_weights
    paper = PaperSolver(panel, covariance, region) if settings.method == "paper" else None
    mesh = MeshSolver(panel, covariance, region, settings.jobs)
    solver, model = paper or mesh, BreakModel(mesh, dates, settings.jobs) if dates else None
    wanted = chosen.regions or chosen.places
    splitter = Splitter(scope, chosen, mesh.mesh, covariance) if wanted else None
    on_unadjusted = partial(splitter.keep_unadjusted, mesh) if splitter else lambda: None
    solution = iterate(solver, scope, model, settings, progress, on_unadjusted)
    surface = solver.surface(baseline)
    if not settings.uncertainty:
        return solution, surface, None, splitter, None
    if paper:
        mesh.solve(solution.weights.relative, solution.segments, LOOSE_TOLERANCE)
    targets = splitter.targets if splitter else None
    simulation = Simulation(mesh, solution, targets, settings, progress)
    of_parts = None
    if splitter:
        of_parts = simulation.of_targets(splitter.targets, splitter.unexplained(surface), baseline)
    return solution, surface, simulation.of_region(baseline), splitter, of_parts


def _climate(scope: Scope, solution: Solution, surface: Surface, jobs: int | None) -> Climate:
    """Fit the climate to each station's normals, at the level of its latest segment."""
    panel, fit = scope.panel, solution.fit
    latest = fit.offset[solution.segments.latest]
    normals = panel.means + fit.season + latest[:, None] + surface.station_normals
    normals[panel.counts == 0] = np.nan
    return fit_climate(panel.stations, normals, solution.weights.station, scope.region, jobs)
