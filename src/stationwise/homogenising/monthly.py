"""Monthly means brought to each station's latest level, with outliers replaced and gaps filled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from stationwise.analysis.calendar import run_starts
from stationwise.averaging.adjustments import Adjustments, find_adjustments
from stationwise.averaging.breaks.habits import USUAL
from stationwise.averaging.breaks.model import SEASONAL_DEVIATIONS
from stationwise.averaging.review import Review
from stationwise.averaging.uncertainty.ensemble import STANDARD_ERRORS_IN_95
from stationwise.geo.geography import unit_vectors
from stationwise.homogenising.expectation import Layout, expect
from stationwise.homogenising.result import FILLED, OBSERVED, OUTLIER, STATUSES
from stationwise.model.arrays import Floats, Integers
from stationwise.model.log import ReadLog
from stationwise.model.months import UNIX_EPOCH, month_number
from stationwise.model.network import Network
from stationwise.model.progress import Progress
from stationwise.model.series import PARTNERS

STAGE = "Homogenising"
FEW_VALUES = 100_000
"""Up to this size, handing work to threads costs more than the work."""
DECIMALS = 4
"""Means are held in single precision, whose further digits are noise."""


class HomogenisedMonths(NamedTuple):
    """The tables of `values.parquet` and `breaks.csv`, and what a reader must know of them."""

    values: pd.DataFrame
    breaks: pd.DataFrame
    notes: tuple[str, ...]


def homogenise_months(
    networks: Sequence[Network],
    *,
    listed: pd.DataFrame | None,
    fill: bool,
    jobs: int | None,
    progress: Progress,
    log: ReadLog,
) -> HomogenisedMonths:
    """Homogenise each element. A step in TMAX makes one likely in TMIN, and the reverse."""
    series = {(name, one.element) for one in networks for name in one.stations["station"]}
    values, notes = {}, list[str]()

    def search(review: Review) -> tuple[list[Adjustments], pd.DataFrame]:
        models = list(_adjustments(networks, review.rules, jobs, progress))
        return models, review.breaks(pd.concat([one.steps for one in models], ignore_index=True))

    with threadpool_limits(1, "blas"):
        models, breaks = Review.of(listed, series).settled(search)
        for network, model in zip(networks, models, strict=True):
            own = breaks[breaks["element"] == network.element]
            values[network.element] = _value_table(network, model.values, own, fill)
            notes += model.notes
            log.merge(model.log)
    progress(STAGE, len(networks), len(networks))
    if PARTNERS.keys() <= values.keys():
        _keep_in_order(values["TMAX"], values["TMIN"])
    table = pd.concat(values.values(), ignore_index=True)
    table = table.astype({"station": "category", "element": "category"})
    return HomogenisedMonths(table, breaks, tuple(dict.fromkeys(notes)))


def _adjustments(
    networks: Sequence[Network], rules: pd.DataFrame, jobs: int | None, progress: Progress
) -> Iterator[Adjustments]:
    for done, network in enumerate(networks):
        progress(STAGE, done, len(networks))
        partners = [one for one in networks if one.element == PARTNERS.get(network.element)]
        threads = jobs if len(network.value) > FEW_VALUES else 1
        yield find_adjustments(replace(network, log=ReadLog()), rules, partners, jobs=threads)


def _value_table(
    network: Network, model: pd.DataFrame, breaks: pd.DataFrame, fill: bool
) -> pd.DataFrame:
    """The rows of `values.parquet`, from the break model's tables of one element."""
    month = month_number(model["year"], model["month"]).to_numpy(np.int64)
    starts = run_starts(model["station"].cat.codes.to_numpy())
    sources = pd.Index(network.stations["station"]).get_indexer(model["station"].iloc[starts])
    places = network.stations.iloc[sources]
    points = unit_vectors(places["latitude"], places["longitude"])
    layout = Layout(points, np.append(starts, len(model)), month[starts])
    observed = _observed(network, sources, layout)
    adjusted = np.where(model["observed"].notna(), observed + model["adjustment"], np.nan)
    field, variance = (model[name].to_numpy(float) for name in ("expected", "expected_variance"))
    expected = expect(layout, adjusted, field, variance)

    # A value that the model was not given, such as a stuck thermometer's, is an outlier too.
    known, sound = np.isfinite(observed), np.isfinite(adjusted) & ~expected.outlier
    homogenised = np.where(sound, adjusted, expected.value if fill else np.nan)
    # An adjustment has the errors of two levels, then and now. An expected value has only now's.
    of_levels = model["uncertainty"].to_numpy()
    of_adjusted = np.hypot(of_levels, _of_seasons(model, breaks))
    uncertainty = np.where(sound, of_adjusted, np.hypot(of_levels / np.sqrt(2), expected.margin))
    status = np.select([sound, known], [OBSERVED, OUTLIER], FILLED)
    table = pd.DataFrame(
        {
            "station": model["station"].astype("str"),
            "element": network.element,
            "time": (month - UNIX_EPOCH).astype("datetime64[M]").astype("datetime64[s]"),
            "observed": observed.round(DECIMALS),
            "homogenised": homogenised.round(DECIMALS),
            "uncertainty": np.where(np.isnan(homogenised), np.nan, uncertainty).round(DECIMALS),
            "status": pd.Categorical.from_codes(status, pd.Index(STATUSES)),
        }
    )
    so_far = pd.Series(known).groupby(model["station"].cat.codes).cumsum()
    within = (so_far > 0) & (so_far < so_far.groupby(model["station"].cat.codes).transform("last"))
    return table[known | (within & np.isfinite(homogenised))].reset_index(drop=True)


def _of_seasons(model: pd.DataFrame, breaks: pd.DataFrame) -> Floats:
    """Half the 95% interval of each adjustment's seasonal part, which the model's leaves out.

    That part is the difference between the annual harmonics of two segments, then and now.
    """
    date = ["station", "year", "month"]
    cut = pd.MultiIndex.from_frame(model[date]).isin(pd.MultiIndex.from_frame(breaks[date]))
    station = model["station"].cat.codes.to_numpy()
    segment = np.cumsum(cut | (np.diff(station, prepend=-1) != 0)) - 1
    latest = pd.Series(segment).groupby(station).transform("last").to_numpy()
    precision = (1 / model["expected_variance"]).where(model["observed"].notna()).fillna(0)
    information = np.bincount(segment, precision) + np.finfo(np.float32).eps
    measured = 2 / information[segment] + 2 / information[latest]
    priors = ((latest - segment) * USUAL.size_variance * share**2 for share in SEASONAL_DEVIATIONS)
    variance = sum(prior * measured / (prior + measured) for prior in priors)
    return np.asarray(STANDARD_ERRORS_IN_95 * np.sqrt(variance))


def _observed(network: Network, sources: Integers, layout: Layout) -> Floats:
    """The values of the network's stations `sources`, with those that the model leaves out."""
    observed = np.full(layout.bounds[-1], np.nan)
    for source, start, ends in zip(sources, layout.starts, pairwise(layout.bounds), strict=True):
        own, record = slice(*network.offsets[source : source + 2]), observed[slice(*ends)]
        at = network.month[own] - start
        within = (at >= 0) & (at < len(record))
        record[at[within]] = network.value[own][within]
    return observed


def _keep_in_order(tmax: pd.DataFrame, tmin: pd.DataFrame) -> None:
    """Where TMAX would fall below TMIN, both take their midpoint, in place."""
    high, low = (pd.MultiIndex.from_frame(table[["station", "time"]]) for table in (tmax, tmin))
    partner = low.get_indexer(high)
    rows = np.flatnonzero(partner >= 0)
    pair = tmax["homogenised"].to_numpy()[rows], tmin["homogenised"].to_numpy()[partner[rows]]
    crossed = pair[0] < pair[1]
    middle = np.mean(pair, axis=0)[crossed]
    tmax.loc[rows[crossed], "homogenised"] = middle
    tmin.loc[partner[rows[crossed]], "homogenised"] = middle
