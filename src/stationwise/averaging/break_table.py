"""The table of steps, each with its range of dates. Those that are likely are the breaks."""

import numpy as np
import pandas as pd

from stationwise._runtime import kernel
from stationwise.averaging.breaks.cuts import station_months
from stationwise.averaging.breaks.model import BreakModel
from stationwise.averaging.breaks.noise import residual_noise
from stationwise.averaging.iteration import Solution
from stationwise.averaging.panel import Panel, Segments
from stationwise.averaging.selection.scope import Scope
from stationwise.averaging.uncertainty.ensemble import STANDARD_ERRORS_IN_95
from stationwise.averaging.weights import residual_scale
from stationwise.model.arrays import Floats, Integers, Mask
from stationwise.model.months import year_and_month

REACH_YEARS = 3
"""The candidates this near to a likelier one count as other dates of the same step."""
LEAST_PEAK = 0.1
"""A step is listed only if one year has this probability, so that it has a date at all."""
WHOLE = 0.999
"""A step with this probability takes in no further dates."""
LISTED = 0.5
"""The probability above which a step is listed."""
FAINT = 0.25
"""Down to this probability, a step that an earlier run listed counts as found again."""


def step_table(scope: Scope, solution: Solution) -> pd.DataFrame:
    """Each step, in the network's own order of stations. A size is the new level less the old."""
    panel, model = scope.panel, solution.model
    table = _cuts(panel, solution, model.dates.cuts if model else scope.listed_breaks)
    if model:
        table = pd.concat([table, _steps(panel, model)]).sort_values("at")
    at = table["at"].to_numpy(np.int64)
    year, month = _dates(panel, at)
    found = panel.stations.iloc[panel.row_station[at // 12]][["station"]].assign(
        year=year,
        month=month,
        size=table["size"].to_numpy(),
        cause=pd.array(table["cause"].to_numpy(), "str"),
        element=scope.network.element,
        uncertainty=STANDARD_ERRORS_IN_95 * np.sqrt(table["variance"].to_numpy()),
        probability=table["probability"].to_numpy(),
        earliest=_labels(panel, table["earliest"].to_numpy(np.int64)),
        latest=_labels(panel, table["latest"].to_numpy(np.int64)),
        decision="keep",
        likely=table["likely"].to_numpy(np.bool_),
    )
    return found.sort_index(kind="stable").reset_index(drop=True)


def _cuts(panel: Panel, solution: Solution, causes: pd.Series) -> pd.DataFrame:
    """The listed breaks that the solver fitted, by least squares."""
    fit, segments, at = solution.fit, solution.segments, station_months(causes)
    after, variance = np.searchsorted(segments.bounds, at), np.zeros(len(at))
    if len(at):
        noise = residual_noise(panel, fit, residual_scale(fit))
        information = np.add.reduceat(fit.precision.T.ravel(), segments.bounds[:-1])
        of_level = 1 / np.where(information > 0, information, np.nan)
        variance = noise.long_run_variance[segments.station[after]] * (
            of_level[after] + of_level[after - 1]
        )
    size = fit.offset[after] - fit.offset[after - 1]
    table = pd.DataFrame({"at": at, "size": size, "variance": variance, "cause": causes.to_numpy()})
    return table.assign(probability=1.0, earliest=at, latest=at, likely=True)


def _steps(panel: Panel, model: BreakModel) -> pd.DataFrame:
    """Gather the yearly candidates around each peak of the probability into one step."""
    steps = model.steps
    peaks = np.flatnonzero(steps.probability > LEAST_PEAK)
    peaks = peaks[np.argsort(-steps.probability[peaks], kind="stable")]
    rows, owned = _gathered(panel.row_station, steps.probability, peaks)
    chance = steps.probability[rows] * owned
    total = chance.sum(axis=1)
    size = np.sum(chance * steps.size[rows], axis=1) / total
    square = np.sum(chance * (steps.size[rows] ** 2 + steps.variance[rows]), axis=1) / total
    doubt = np.sum(model.doubt[rows] * owned, axis=1)

    by_month = steps.month_share.T[rows] * (chance / total[:, None]).astype(np.float32)[..., None]
    by_month = by_month.reshape(len(rows), 12 * rows.shape[1])
    running = by_month.cumsum(axis=1)
    likeliest = by_month.argmax(axis=1)
    first = 12 * (rows[:, REACH_YEARS] - REACH_YEARS)
    at = first + likeliest
    cause = model.dates.causes.reindex(at).fillna("data").to_numpy()
    certain = np.isin(at, model.dates.certain)
    table = pd.DataFrame(
        {
            "at": at,
            "size": size,
            "variance": square - size**2 + doubt,
            "cause": cause,
            # With two stations the doubt equals the square, and either has an even chance.
            "probability": np.where(certain, 1, np.minimum(total, 1) * square / (square + doubt)),
            "earliest": first + np.minimum((running < 0.025).sum(axis=1), likeliest),
            "latest": first + np.maximum((running < 0.975).sum(axis=1), likeliest),
        }
    )
    # Many networks have a tiny step every few years, so a date that nothing marks needs a size too.
    clear = size**2 > STANDARD_ERRORS_IN_95**2 * (square - size**2)
    likely = clear | ((cause != "data") & (steps.probability[at // 12] > LISTED))
    likely &= total > LISTED
    # A step that no other record runs through is as much the neighbour's, or the climate's.
    bridged = model.dates.timeline.bridged(Segments.of(panel.rows, at[likely]), at)
    likely &= bridged & (table["probability"].to_numpy() > LISTED)
    return table.assign(likely=likely | (certain & (cause == "user")))


@kernel
def _gathered(station: Integers, probability: Floats, peaks: Integers) -> tuple[Integers, Mask]:
    """(steps, years): the rows around each likely step, and which of them are its own.

    The peaks choose in turn. Each takes the likelier row beside it until it holds a whole step.
    """
    rows = np.empty((len(peaks), 2 * REACH_YEARS + 1), np.int64)
    owned, left = np.zeros(rows.shape, np.bool_), np.append(probability, 0.0)
    totals = np.zeros(len(peaks))
    for k, peak in enumerate(peaks):
        around = np.arange(peak - REACH_YEARS, peak + REACH_YEARS + 1)
        rows[k] = np.minimum(np.maximum(around, 0), len(station) - 1)
        free = left[rows[k]] * (rows[k] == around) * (station[rows[k]] == station[peak])
        total, place, low, high = 0.0, REACH_YEARS, REACH_YEARS - 1, REACH_YEARS + 1
        while free[place] > 0 and total + free[place] / 2 < 1 and total < WHOLE:
            total += free[place]
            owned[k, place], left[rows[k, place]], free[place] = True, 0, 0
            if low >= 0 and (high == len(free) or free[low] > free[high]):
                place, low = low, low - 1
            elif high < len(free):
                place, high = high, high + 1
        totals[k] = total
    return rows[totals > FAINT], owned[totals > FAINT]


def _dates(panel: Panel, at: Integers) -> tuple[Integers, Integers]:
    return year_and_month(12 * panel.first_year + panel.month_of(at))


def _labels(panel: Panel, at: Integers) -> pd.Series:
    months = np.datetime64(f"{panel.first_year:04d}-01") + panel.month_of(at)
    return pd.array(months.astype(str), "str")
