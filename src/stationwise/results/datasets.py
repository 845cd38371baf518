"""Series and the analyses' tables as CF Datasets."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from stationwise.model.deferred import xr
from stationwise.model.months import month_number
from stationwise.model.series import Site
from stationwise.store import cf
from stationwise.store.tracks import Track, as_dataset, restored_tracks

_COUNTS = {
    "days": "days with data",
    "naive": "days on which the archived value passes the threshold",
    "as_read": "days on which the observer's reading passes the threshold",
    "expected": "days on which the true value passes the threshold, in expectation",
}


def series_dataset(tracks: Iterable[Track], sites: Mapping[str, Site]) -> "xr.Dataset":
    """Series by time, and by station if there are several."""
    return _without_lone_labels(as_dataset(tracks, sites))


def restored_dataset(table: pd.DataFrame, sites: Mapping[str, Site]) -> "xr.Dataset":
    """The rows of `restore`, laid out as in its NetCDF file."""
    return series_dataset(restored_tracks(table[table["archived"].notna()]), sites)


def counts_dataset(
    table: pd.DataFrame, sites: Mapping[str, Site], year_starts: int
) -> "xr.Dataset":
    """The rows of `count_days`, by the first day of each year."""
    if table["year"].isna().all():
        return by_series(table.drop(columns="year"), sites, [], "Counts of days")
    months = month_number(table["year"].to_numpy(int), year_starts) - month_number(1970, 1)
    dated = table.drop(columns="year").assign(time=months.astype("M8[M]").astype("M8[s]"))
    dataset = by_series(dated, sites, ["time"], "Counts of days")
    for name, meaning in _COUNTS.items():
        dataset[name].attrs |= {"long_name": meaning, "units": "d"}
    dataset["complete"] = dataset["complete"].fillna(False).astype(bool)
    return with_time_bounds(dataset, months=12)


def with_time_bounds(dataset: "xr.Dataset", months: int) -> "xr.Dataset":
    """Say that each step of `time` starts a period of so many months."""
    starts = dataset["time"].to_numpy().astype("datetime64[M]")
    bounds = np.stack([starts, starts + months], axis=1).astype("datetime64[s]")
    dataset["time"].attrs |= {"standard_name": "time", "bounds": "time_bnds"}
    dataset["time"].encoding["units"] = "days since 1970-01-01"
    return dataset.assign_coords(time_bnds=(("time", "bnds"), bounds))


def trends_dataset(table: pd.DataFrame, sites: Mapping[str, Site]) -> "xr.Dataset":
    """The rows of `quantile_trend`, by quantile."""
    return by_series(table, sites, ["quantile"], "Trends in quantiles, per decade")


def records_dataset(table: pd.DataFrame, sites: Mapping[str, Site]) -> "xr.Dataset":
    """The rows of `records`, by the kind of record and the time of the value that may hold it."""
    kinds = np.where(table["month"].isna(), "all-time", "calendar day")
    table = table.drop(columns=["month", "day", "year"]).assign(record=kinds)
    return by_series(table, sites, ["record", "time"], "Values that may hold a record")


def by_series(
    table: pd.DataFrame, sites: Mapping[str, Site], keys: list[str], title: str
) -> "xr.Dataset":
    """A variable for each column of a table, by station, element and `keys`."""
    labels = [name for name in ("station", "element", "level") if name in table]
    table = table.astype(dict.fromkeys(labels[:2], object))
    dataset = xr.Dataset.from_dataframe(
        table.set_index(labels + keys).drop(columns="unit", errors="ignore")
    )
    dataset = dataset.assign_coords(cf.site_coordinates(dataset["station"].to_numpy(), sites))
    if "unit" in table:
        units = table.groupby(labels[:2])["unit"].first().map(cf.udunits).astype(object)
        dataset = dataset.assign_coords(unit=units.to_xarray().reindex_like(dataset).fillna(""))
    return _without_lone_labels(dataset.assign_attrs(cf.global_attributes(title)))


def _without_lone_labels(dataset: "xr.Dataset") -> "xr.Dataset":
    """A single station or element needs no dimension. Its name stays, as a scalar coordinate."""
    return dataset.squeeze(
        [name for name in ("station", "element") if dataset.sizes.get(name) == 1]
    )
