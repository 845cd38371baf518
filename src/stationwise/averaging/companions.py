"""What a run knows of breaks beforehand: the user's list, and the steps of other elements."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from stationwise.averaging.breaks.cuts import PriorDates
from stationwise.averaging.breaks.model import BreakModel
from stationwise.averaging.covariance import fit_covariance
from stationwise.averaging.iteration import Solution, iterate
from stationwise.averaging.selection.caveats import unknown_stations
from stationwise.averaging.selection.scope import Scope, choose_scope
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver.mesh_solver import MeshSolver
from stationwise.geo.region import FINEST_STEP, Region
from stationwise.model.errors import StationwiseError
from stationwise.model.network import Network
from stationwise.model.progress import no_progress

LEAST_SHARED = 0.002
"""A month's probability of a step in another element is passed over below this."""


def scope_and_dates(
    network: Network, settings: Settings, listed: pd.DataFrame | None, companions: Sequence[Network]
) -> tuple[Scope, PriorDates | None]:
    """The run's scope and, if it looks for steps, where they are likely or ruled out."""
    own = _for_element(listed, network.element)
    kept = own["decision"] == "keep"
    scope = choose_scope(network, settings, own[kept])
    scope.notes.extend(unknown_stations(own[~kept], network.stations["station"]))
    if not settings.breaks or settings.method == "paper":
        return scope, None
    shared = []
    for companion in companions:
        # A companion that cannot be solved, as when it has other years, has nothing to share.
        with suppress(StationwiseError):
            own_years = replace(settings, region=scope.region, baseline=None)
            shared.append(_step_months(companion, own_years, listed))
    suspects = network.candidate_breaks.assign(decision="possible")
    others = pd.concat([own[~kept].assign(cause="history"), suspects])
    return scope, PriorDates(scope.panel, scope.listed_breaks, others, shared)


def at_stations(stations: pd.DataFrame) -> Region:
    """A region that is no more than the stations' own places, so that its mesh has no others."""
    latitude, longitude = (
        stations[name].to_numpy(np.float64) for name in ("latitude", "longitude")
    )
    levels = np.tile(np.nan_to_num(stations["elevation"].to_numpy(np.float64)), (2, 1))
    return Region(FINEST_STEP, latitude, longitude, np.ones(len(stations)), "the stations", levels)


def solve_stations(
    scope: Scope, dates: PriorDates | None, settings: Settings, region: Region
) -> tuple[MeshSolver, Solution]:
    """Fit the field and the steps, on the mesh of `region`."""
    with threadpool_limits(1, "blas"):
        covariance = fit_covariance(scope.panel, settings.jobs)
        solver = MeshSolver(scope.panel, covariance, region, settings.jobs)
        model = BreakModel(solver, dates, settings.jobs) if dates else None
        return solver, iterate(solver, scope, model, settings, no_progress)


def _for_element(listed: pd.DataFrame | None, element: str) -> pd.DataFrame:
    """The list as it bears on one element. Another element's break is a possible one in this."""
    columns = ["station", "year", "month", "decision", "element"]
    table = (pd.DataFrame() if listed is None else listed).reindex(columns=columns)
    decision = table["decision"].astype(object).where(table["decision"].notna(), "keep")
    others = table["element"].isin({"TAVG", "TMAX", "TMIN", "DTR"} - {element})
    table["decision"] = decision.mask(others, "possible")
    return table[~(others & (decision == "reject"))]


def _step_months(network: Network, settings: Settings, listed: pd.DataFrame | None) -> pd.DataFrame:
    """station, year, month, and the probability of a step that is not of negligible size."""
    scope, dates = scope_and_dates(network, settings, listed, ())
    panel, model = scope.panel, solve_stations(scope, dates, settings, scope.region)[1].model
    assert model is not None
    steps = model.steps
    clear = steps.probability * steps.size**2 / (steps.size**2 + steps.variance + model.doubt)
    # The elements share much of their noise, so a chance run must not vouch for itself in another.
    clear *= np.minimum(np.convolve(clear, np.ones(3), "same"), 1)
    probability = steps.month_share * clear.astype(np.float32)
    month, row = np.nonzero(probability > LEAST_SHARED)
    return pd.DataFrame(
        {
            "station": panel.stations["station"].to_numpy()[panel.row_station[row]],
            "year": panel.first_year + panel.row_year[row],
            "month": month + 1,
            "probability": probability[month, row],
        }
    )
