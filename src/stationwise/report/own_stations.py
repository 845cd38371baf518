"""The stations that an average's page is about, and their records year by year."""

import numpy as np
import pandas as pd

from stationwise.averaging.result import Average
from stationwise.geo.region import ALL_LAND
from stationwise.model.arrays import Integers
from stationwise.model.months import month_number
from stationwise.report import words
from stationwise.report._annual import annual_anomalies
from stationwise.report.station_view import StationView

FEWEST_MONTHS = 9
"""A year with fewer is too noisy to draw beside the others."""
_LONGEST = 10
"""The view opens on one of this many of the longest records: that with most breaks."""


def own_stations(average: Average) -> pd.DataFrame:
    """Those in the region, or all if it has none. A station on a small island is on land too."""
    inside = average.stations["inside"].fillna(False).to_numpy(bool)
    return average.stations[inside | (average.region == ALL_LAND or not inside.any())]


def reporting_by_month(average: Average, stations: pd.DataFrame) -> Integers:
    """How many of `stations` have a value in each month of the series."""
    rows = np.concatenate(list(map(np.arange, *_rows(average, stations))))
    theirs, own = (
        month_number(table["year"].to_numpy(np.int64), table["month"].to_numpy())
        for table in (average.adjusted.iloc[rows], average.monthly)
    )
    return np.asarray(np.bincount(theirs, minlength=own[-1] + 1)[own])


def with_years(average: Average, stations: pd.DataFrame) -> pd.DataFrame:
    """Add each station's first_year and last_year, and its start and stop among the values."""
    year, (start, stop) = average.adjusted["year"].to_numpy(), _rows(average, stations)
    ends = year[np.stack([start, stop - 1]).clip(0, len(year) - 1)].astype(np.int64)
    last = np.where(stop > start, ends[1], ends[0])
    return stations.assign(first_year=ends[0], last_year=last, start=start, stop=stop)


def station_view(average: Average, stations: pd.DataFrame) -> StationView:
    """The `stations` in the order of their names. They come from `with_years`."""
    labels = list(map(words.station_named, stations["station"].tolist(), stations["name"].tolist()))
    series = stations.assign(
        label=labels,
        about=[f"Its weight in the average is {x:.2f}." for x in stations["weight"].tolist()],
        element=average.element,
        years=stations["last_year"] - stations["first_year"] + 1,
    ).sort_values("label", ignore_index=True)
    values = average.adjusted
    curves = annual_anomalies(
        values["year"].to_numpy(),
        values["month"].to_numpy(),
        tuple(values[name].to_numpy() for name in ("observed", "adjusted", "expected")),
        series["start"].to_numpy(),
        series["stop"].to_numpy(),
        np.append(0, series["years"].cumsum()),
        FEWEST_MONTHS,
    )
    longest = series.nlargest(_LONGEST, "n")
    return StationView.of(series, curves, average.breaks, longest["breaks"].idxmax())


def _rows(average: Average, stations: pd.DataFrame) -> tuple[Integers, Integers]:
    """Where each station's values start and stop in `adjusted`, which is in order of station."""
    column = average.adjusted["station"].array
    # In the codes' own type, or the search would first copy millions of them.
    wanted = column.categories.get_indexer(stations["station"]).astype(column.codes.dtype)
    return column.codes.searchsorted(wanted), column.codes.searchsorted(wanted, "right")
