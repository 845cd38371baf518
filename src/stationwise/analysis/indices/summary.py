"""The indices of many stations as a whole, from sums that add up across batches."""

import numpy as np
import pandas as pd

from stationwise.analysis.indices.definitions import INDICES
from stationwise.analysis.indices.tables import ADJUSTED, FEWEST_YEARS
from stationwise.analysis.persistence import linear_trend
from stationwise.analysis.trends import YEARS_PER_DECADE
from stationwise.model.log import ReadLog

LEAST_SHARE_OF_STATIONS = 0.1
"""A year with a smaller share of the best year's stations says little about the network."""


def yearly_sums(indices: pd.DataFrame) -> pd.DataFrame:
    """By index and year: sums over the stations whose year is complete."""
    annual = indices[indices["month"].isna()] if "month" in indices else indices
    known = annual.dropna(subset=["naive", "expected"])
    level = known.groupby(["station", "index"])["expected"].transform("mean")
    known = known.assign(stations=1, level=level)
    return known.groupby(["index", "year"])[["stations", "naive", "expected", "level"]].sum()


def network_series(sums: pd.DataFrame) -> pd.DataFrame:
    """index, year, stations, naive and expected: the mean over the stations.

    Each station enters as its departure from its own mean, so that one which opens or closes makes
    no step. A single station's series is its own.
    """
    totals = sums.groupby(["index", "year"]).sum()
    most = totals.groupby("index")["stations"].transform("max")
    totals = totals[totals["stations"] >= LEAST_SHARE_OF_STATIONS * most]
    overall = totals.groupby("index").transform("sum")
    shift = overall["level"] / overall["stations"] - totals["level"] / totals["stations"]
    means = {name: totals[name] / totals["stations"] + shift for name in ("naive", "expected")}
    return totals[["stations"]].assign(**means).reset_index()


def series_trend(rows: pd.DataFrame) -> tuple[float, float]:
    """The slope per decade of one index of `network_series`, and half of its 95% interval."""
    if len(rows) < FEWEST_YEARS:
        return np.nan, np.nan
    slope, margin = linear_trend(rows["year"].to_numpy(), rows["expected"].to_numpy())
    return YEARS_PER_DECADE * slope, YEARS_PER_DECADE * margin


def naive_is(log: ReadLog) -> str:
    """What the naive indices of a run are of, in two words."""
    return "as homogenised" if ADJUSTED in log.assumptions else "as archived"


def rounding_effects(sums: pd.DataFrame, trends: pd.DataFrame) -> pd.DataFrame:
    """For each index: its mean and its mean trend, as archived and free of rounding."""
    totals = sums.groupby("index").sum()
    table = totals[["naive", "expected"]].div(totals["stations"], axis=0)
    by_index = trends.assign(change=np.abs(trends["trend"] - trends["naive"])).groupby("index")
    table = table.assign(
        naive_trend=by_index["naive"].mean(),
        trend=by_index["trend"].mean(),
        largest_trend_change=by_index["change"].max(),
    )
    table = table.reindex([name for name in INDICES if name in table.index])
    return table.assign(unit=[INDICES[name].unit for name in table.index]).reset_index()
