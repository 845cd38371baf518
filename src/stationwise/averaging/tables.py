"""The tables of an `Average`, in the network's own order of stations."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise._runtime import kernel, thread_map
from stationwise.averaging.climate import Climate
from stationwise.averaging.fit import Fit, Surface
from stationwise.averaging.iteration import Solution
from stationwise.averaging.panel import Panel
from stationwise.averaging.selection.scope import Scope
from stationwise.averaging.uncertainty.ensemble import NO_WIDTHS, ErrorEnsemble, half_widths
from stationwise.model.arrays import Floats, Int32s, Integers, Mask, Singles
from stationwise.model.network import Network

STATIONS_AT_ONCE = 2000
"""One thread's share of the work at a time. It does not affect the result."""


def monthly_table(
    scope: Scope, fit: Fit, surface: Surface, climate: Climate, errors: ErrorEnsemble | None
) -> pd.DataFrame:
    """One row for each month that has stations."""
    panel = scope.panel
    anomaly = _anomaly(scope, fit.mean)
    year, month = np.nonzero(panel.reporting.T)
    widths = half_widths(errors.statistical, errors.spatial) if errors else NO_WIDTHS
    return pd.DataFrame(
        {
            "year": panel.first_year + year,
            "month": month + 1,
            "anomaly": anomaly[month, year],
            "uncertainty": widths["uncertainty"],
            "temperature": anomaly[month, year] + climate.normal[month],
            "coverage": surface.explained[month, year],
            "stations": panel.reporting[month, year],
            "statistical": widths["statistical"],
            "spatial": widths["spatial"],
            "weather_variance": fit.weather_variance[month, year],
        }
    )


def unadjusted_years(scope: Scope, mean: Floats) -> Floats:
    """The anomaly of each complete year, from the (12, years) means of a fit without breaks."""
    years = np.ascontiguousarray(_anomaly(scope, mean).T[scope.panel.reporting.all(axis=0)])
    return np.asarray(years.mean(axis=1))


def _anomaly(scope: Scope, mean: Floats) -> Floats:
    return np.asarray(mean - np.sum(mean * scope.baseline_weights, axis=1, keepdims=True))


def station_table(
    scope: Scope, solution: Solution, climate: Climate, breaks: pd.DataFrame
) -> pd.DataFrame:
    """The stations that were used. `duplicated` counts values that another station holds too."""
    panel = scope.panel
    table = scope.network.stations.iloc[panel.stations.index].set_axis(panel.stations.index)
    found = table[["station", "latitude", "longitude", "elevation"]].assign(
        n=panel.counts.sum(axis=1),
        baseline=climate.baselines,
        weight=solution.weights.station,
        breaks=breaks["station"].value_counts().reindex(table["station"], fill_value=0).to_numpy(),
        name=table.get("name", ""),
        duplicated=np.bincount(panel.row_station[scope.duplicates.row], minlength=len(panel)),
        inside=scope.region.holds(table["latitude"], table["longitude"]),
    )
    return found.sort_index().reset_index(drop=True)


def adjusted_table(
    network: Network, panel: Panel, solution: Solution, jobs: int | None
) -> pd.DataFrame:
    """Every value, moved to the level of its station's latest segment."""
    fit, segments = solution.fit, solution.segments
    order = np.argsort(panel.stations.index.to_numpy())
    source, counts = panel.stations.index.to_numpy(np.int64)[order], panel.counts.sum(axis=1)[order]
    places = np.concatenate([[0], np.cumsum(counts)])
    year, month = np.empty(places[-1], np.int16), np.empty(places[-1], np.int8)
    numbers = np.empty((4, places[-1]), np.float32)
    shift = fit.offset[segments.latest][segments.station] - fit.offset

    adjustment = solution.model.adjustment if solution.model else np.zeros_like(panel.values)

    def fill(start: int) -> None:
        part = slice(start, start + STATIONS_AT_ONCE)
        _list_values(
            network.month,
            network.value,
            network.offsets[source[part]],
            places[start : start + STATIONS_AT_ONCE + 1],
            12 * (panel.rows[:-1] - panel.starts - panel.first_year)[order[part]],
            segments.first[order[part]],
            segments.bounds,
            shift,
            adjustment,
            panel.present,
            fit.loo_residual,
            fit.precision,
            solution.weights.relative,
            year,
            month,
            numbers,
        )

    thread_map(fill, range(0, len(panel), STATIONS_AT_ONCE), jobs)
    numbers[3] *= np.float32(solution.weights.typical)
    names = pd.Categorical.from_codes(np.arange(len(panel)), panel.stations["station"].iloc[order])
    columns = dict(zip(("observed", "adjusted", "expected", "weight"), numbers, strict=True))
    return pd.DataFrame(
        {"station": names.repeat(counts), "year": year, "month": month, **columns}, copy=False
    )


@kernel
def _list_values(
    months: Int32s,
    values: Singles,
    sources: Integers,
    places: Integers,
    month_zero: Integers,
    first_segment: Integers,
    bounds: Integers,
    shift: Floats,
    adjustment: Singles,
    present: Mask,
    loo_residual: Singles,
    precision: Singles,
    relative_weight: Singles,
    year: NDArray[np.int16],
    month: NDArray[np.int8],
    numbers: Singles,
) -> None:
    for i in range(len(sources)):
        source, place, segment = sources[i], places[i], first_segment[i]
        while place < places[i + 1]:
            at = month_zero[i] + months[source]
            row, m = at // 12, at % 12
            if at >= bounds[first_segment[i]] and present[m, row]:
                while bounds[segment + 1] <= at:
                    segment += 1
                adjusted = values[source] + shift[segment] + adjustment[m, row]
                year[place], month[place] = months[source] // 12, m + 1
                numbers[0, place], numbers[1, place] = values[source], adjusted
                numbers[2, place] = (
                    adjusted - loo_residual[m, row] if precision[m, row] > 0 else np.nan
                )
                numbers[3, place] = relative_weight[m, row]
                place += 1
            source += 1
