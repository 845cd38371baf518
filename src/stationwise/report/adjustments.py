"""What homogenisation did: in sentences, and as each station's years against its neighbours'."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from stationwise.geo.geography import unit_vectors
from stationwise.homogenising.result import Homogenised
from stationwise.homogenising.summaries import Record
from stationwise.model.arrays import Floats, Integers
from stationwise.report import words
from stationwise.report.station_view import StationView

NEIGHBOURS, _NAMED_NEIGHBOURS = 12, 4
LEAST_COMMON_YEARS = 3
LEAST_VARIANCE = 0.05**2
"""Of a neighbour's annual differences, so that a copy of a record does not take all the weight."""


class Comparison(NamedTuple):
    """One station's annual anomalies, and those of its homogenised neighbours."""

    station: str
    element: str
    years: Integers
    before: Floats
    after: Floats
    reference: Floats
    neighbours: list[str]
    """In order of their weight."""


def summary(result: Homogenised) -> list[str]:
    """A line on the network, and one on each element."""
    years = result.values["time"].agg(["min", "max"]).dt.year
    lines = [
        f"{'Daily' if result.daily else 'Monthly'} series of "
        f"{words.counted(len(result.places), 'station')}, {years['min']}-{years['max']}, "
        "with normals of {}-{}.".format(*result.baseline)
    ]
    for element, rows in _by_element(result):
        counts = {"break": "breaks", "outlier": "outliers", "filled value": "filled"}
        line = ", ".join(words.counted(rows[name].sum(), noun) for noun, name in counts.items())
        before, after = rows[["trend_observed", "trend_homogenised"]].mean()
        trend = f" Mean trend: {before:+.3f} C per decade as observed, {after:+.3f} homogenised."
        lines.append(f"{element}: {line}.{trend * bool(np.isfinite(after))}")
    return lines


def finding(result: Homogenised) -> str:
    """The report's first sentences."""
    broken = result.stations.loc[result.stations["breaks"] > 0, "station"].nunique()
    total = words.counted(result.stations["breaks"].sum(), "break")
    sentences = [f"{total} at {broken:,} of {words.counted(len(result.places), 'station')}."]
    for element, rows in _by_element(result):
        before, after = rows[["trend_observed", "trend_homogenised"]].mean()
        if np.isfinite(after):
            sentences.append(
                f"The stations' mean trend of {element} goes from {words.decimal(before, 3, '+')} "
                f"to {words.decimal(after, 3, '+')}\xa0°C per decade."
            )
    return " ".join(sentences)


def comparisons(result: Homogenised, records: list[Record]) -> Iterator[Comparison]:
    """Set each record against a mean of its neighbours, weighted by how well each follows it."""
    places = result.places.set_index("station")
    for element in result.elements:
        own = [one for one in records if one.element == element]
        names = [one.station for one in own]
        years = np.arange(min(x.years[0] for x in own), max(x.years[-1] for x in own) + 1)
        before, after = np.full((2, len(own), len(years)), np.nan)
        for i, one in enumerate(own):
            before[i, one.years - years[0]], after[i, one.years - years[0]] = one.anomalies()
        points = unit_vectors(places.loc[names, "latitude"], places.loc[names, "longitude"])
        ranks = np.arange(1, min(NEIGHBOURS + 1, len(own)) + 1)
        for i, nearest in enumerate(KDTree(points).query(points, ranks)[1]):
            common = np.isfinite(after[nearest] + after[i]).sum(axis=1)
            near = nearest[(nearest != i) & (common >= LEAST_COMMON_YEARS)]
            apart = after[near] - after[i]
            weight = 1 / np.maximum(np.nanvar(apart, axis=1), LEAST_VARIANCE) ** 2
            aligned = after[near] - np.nanmean(apart, axis=1, keepdims=True)
            total = weight @ np.isfinite(aligned)
            reference = weight @ np.nan_to_num(aligned) / np.where(total > 0, total, np.nan)
            at, best = own[i].years - years[0], [names[j] for j in near[np.argsort(-weight)]]
            series = before[i, at], after[i, at], reference[at]
            yield Comparison(names[i], element, years[at], *series, best)


def station_view(result: Homogenised, records: list[Record]) -> StationView:
    """Every series, opening on the one whose trend the adjustments changed most."""
    compared = list(comparisons(result, records))
    stations = result.stations.set_index(["station", "element"])
    stations = stations.loc[[(one.station, one.element) for one in compared]].reset_index()
    labels = list(map(words.station_named, stations["station"], stations["name"]))
    names = dict(zip(stations["station"], labels, strict=True))
    series = stations.assign(
        label=labels + (" · " + stations["element"].astype(str)),
        about=[
            _about(row, [names[name] for name in one.neighbours])
            for row, one in zip(stations.to_dict("records"), compared, strict=True)
        ],
        first_year=[one.years[0] for one in compared],
        years=[len(one.years) for one in compared],
    )
    curves = np.hstack([(one.before, one.after, one.reference) for one in compared])
    change = (stations["trend_homogenised"] - stations["trend_observed"]).abs()
    return StationView.of(series, curves, result.breaks, change.fillna(0).argmax())


def _about(row: dict[Any, Any], neighbours: list[str]) -> str:
    before, after = row["trend_observed"], row["trend_homogenised"]
    trend = (
        f"Trend per decade: {words.signed(before)} °C as observed, "
        f"{words.measured(after, row['trend_uncertainty'], '+')} homogenised. "
    )
    return (
        f"{trend * bool(np.isfinite(after))}{words.counted(row['outliers'], 'outlier')}, "
        f"{words.counted(row['filled'], 'filled value')}. "
        f"Neighbours: {words.listed(neighbours, _NAMED_NEIGHBOURS) or 'none'}."
    )


def _by_element(result: Homogenised) -> Iterator[tuple[str, pd.DataFrame]]:
    return ((one, result.stations[result.stations["element"] == one]) for one in result.elements)
