"""The tables of an `Average`, in the network's own order of stations."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise._runtime import kernel, thread_map
from stationwise.averaging.breaks.cuts import cells
from stationwise.averaging.iteration import Outcome
from stationwise.averaging.panel import Panel
from stationwise.averaging.selection.duplicates import Duplicates
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble, half_widths
from stationwise.model.arrays import Floats, Int32s, Integers, Mask, Singles
from stationwise.model.network import Network

NO_WIDTHS = dict.fromkeys(("uncertainty", "statistical", "spatial"), np.nan)
STATIONS_AT_ONCE = 2000


def monthly_table(
    panel: Panel,
    anomaly: Floats,
    normal: Floats,
    coverage: Floats,
    weather_variance: Floats,
    errors: ErrorEnsemble | None,
) -> pd.DataFrame:
    """One row for each month that has stations, from (12, years) arrays."""
    year, month = np.nonzero(panel.reporting.T)
    widths = half_widths(errors.statistical, errors.spatial) if errors else NO_WIDTHS
    return pd.DataFrame(
        {
            "year": panel.first_year + year,
            "month": month + 1,
            "anomaly": anomaly[month, year],
            "uncertainty": widths["uncertainty"],
            "temperature": anomaly[month, year] + normal[month],
            "coverage": coverage[month, year],
            "stations": panel.reporting[month, year],
            "statistical": widths["statistical"],
            "spatial": widths["spatial"],
            "weather_variance": weather_variance[month, year],
        }
    )


def annual_table(monthly: pd.DataFrame, errors: ErrorEnsemble | None) -> pd.DataFrame:
    """The means of the complete years."""
    complete = (monthly.groupby("year")["month"].transform("size") == 12).to_numpy()
    means = monthly[complete].groupby("year", as_index=False)[["anomaly", "temperature"]].mean()

    def annual(members: Singles) -> Singles:
        return np.asarray(members[:, complete].reshape(len(members), -1, 12).mean(axis=2))

    widths = (
        half_widths(annual(errors.statistical), annual(errors.spatial)) if errors else NO_WIDTHS
    )
    columns = ["year", "anomaly", "uncertainty", "temperature", "statistical", "spatial"]
    return means.assign(**widths)[columns]


def station_table(
    network: Network, panel: Panel, outcome: Outcome, baselines: Floats, duplicates: Duplicates
) -> pd.DataFrame:
    """The stations that were used. `duplicated` counts values that another station holds too."""
    table = network.stations.iloc[panel.stations.index].set_axis(panel.stations.index)
    found = table[["station", "latitude", "longitude", "elevation"]].assign(
        n=panel.counts.sum(axis=1),
        baseline=baselines,
        weight=outcome.weights.station,
        breaks=np.diff(outcome.segments.first) - 1,
        name=table.get("name", ""),
        duplicated=np.bincount(panel.row_station[duplicates.row], minlength=len(panel)),
    )
    return found.sort_index().reset_index(drop=True)


def break_table(panel: Panel, outcome: Outcome) -> pd.DataFrame:
    """Each break, with the new level less the old."""
    cuts = cells(outcome.breaks)
    year, month = np.divmod(panel.month_of(cuts), 12)
    table = panel.stations.iloc[panel.row_station[cuts // 12]][["station"]].assign(
        year=panel.first_year + year,
        month=month + 1,
        size=outcome.break_sizes,
        cause=pd.array(outcome.breaks.to_numpy(), "str"),
    )
    return table.sort_index(kind="stable").reset_index(drop=True)


def adjusted_table(
    network: Network, panel: Panel, outcome: Outcome, jobs: int | None
) -> pd.DataFrame:
    """Every value, moved to the level of its station's latest segment."""
    fit, segments = outcome.fit, outcome.segments
    order = np.argsort(panel.stations.index.to_numpy())
    source, counts = panel.stations.index.to_numpy(np.int64)[order], panel.counts.sum(axis=1)[order]
    places = np.concatenate([[0], np.cumsum(counts)])
    year, month = np.empty(places[-1], np.int16), np.empty(places[-1], np.int8)
    numbers = np.empty((4, places[-1]), np.float32)
    shift = fit.offset[segments.first[1:] - 1][segments.station] - fit.offset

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
            panel.present,
            fit.misfit,
            fit.precision,
            outcome.weights.trust,
            year,
            month,
            numbers,
        )

    thread_map(fill, range(0, len(panel), STATIONS_AT_ONCE), jobs)
    numbers[3] *= np.float32(outcome.weights.typical)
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
    cell_of_month_zero: Integers,
    first_segment: Integers,
    bounds: Integers,
    shift: Floats,
    present: Mask,
    misfit: Singles,
    precision: Singles,
    trust: Singles,
    year: NDArray[np.int16],
    month: NDArray[np.int8],
    numbers: Singles,
) -> None:
    for i in range(len(sources)):
        source, place, segment = sources[i], places[i], first_segment[i]
        while place < places[i + 1]:
            cell = cell_of_month_zero[i] + months[source]
            row, m = cell // 12, cell % 12
            if cell >= bounds[first_segment[i]] and present[m, row]:
                while bounds[segment + 1] <= cell:
                    segment += 1
                adjusted = values[source] + shift[segment]
                year[place], month[place] = months[source] // 12, m + 1
                numbers[0, place], numbers[1, place] = values[source], adjusted
                numbers[2, place] = adjusted - misfit[m, row] if precision[m, row] > 0 else np.nan
                numbers[3, place] = trust[m, row]
                place += 1
            source += 1
