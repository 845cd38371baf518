"""Restored values, put back on the index or the coordinates of their input."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stationwise.io.memory import stations_of, times_of
from stationwise.io.options import ReadOptions
from stationwise.model.series import Site

if TYPE_CHECKING:
    import xarray as xr


def like_pandas(
    restored: pd.DataFrame, data: pd.Series | pd.DataFrame, options: ReadOptions
) -> pd.DataFrame:
    """Give each row of `restored` the label of the row of `data` that it came from.

    Where `data` has one value to a row, the result has exactly its rows, missing ones included.
    A layout that cannot be traced back, such as a column for each month, keeps its row numbers.
    """
    dated = restored["time"].dtype.kind == "M"
    keys = pd.DataFrame({"time": times_of(data, options) if dated else np.arange(len(data))})
    if keys.duplicated().any():
        columns = data.reset_index(allow_duplicates=True).items()
        labels = (column.astype(str) for _, column in columns if column.dtype.kind in "Oi")
        stations = set(restored["station"].unique())
        if naming := [one for one in labels if stations <= set(one.unique())]:
            keys["station"] = min(naming, key=pd.Series.nunique).to_numpy()
    first = np.flatnonzero(~keys.duplicated())
    found = pd.MultiIndex.from_frame(keys.iloc[first]).get_indexer(
        pd.MultiIndex.from_frame(restored[keys.columns])
    )
    if (found < 0).any():
        return restored
    rows = pd.Index(first[found])
    if rows.is_unique:
        shared = restored[["station", "element", "unit"]].loc[:, lambda some: some.nunique() == 1]
        restored = restored.set_axis(rows).reindex(range(len(data)))
        restored = restored.assign(**{**shared.iloc[0], **keys})
        rows = restored.index
    # An index that is named like a column would make `groupby("time")` ambiguous.
    names = [None if name in restored else name for name in data.index.names]
    return restored.set_axis(data.index[rows].set_names(names))


def like_xarray(
    restored: pd.DataFrame,
    data: "xr.Dataset | xr.DataArray",
    options: ReadOptions,
    sites: Mapping[str, Site],
) -> "xr.Dataset | xr.DataArray":
    """The restored Dataset on the coordinates of `data`; for a DataArray, its draws alone."""
    import xarray as xr

    from stationwise.store import cf
    from stationwise.store.tables import as_arrow

    dataset = cf.as_dataset(cf.restored_tracks(as_arrow(restored)), sites).reset_coords(drop=True)
    times, (across, stations) = times_of(data, options), stations_of(data)
    axis = "position" if "position" in dataset.dims else "time"
    along = [dim for dim, size in data.sizes.items() if size == len(times) and dim != across]
    if len(along) != 1 or "time_subdaily" in dataset.dims:
        return dataset
    steps = np.arange(len(times)) if axis == "position" else times
    if axis == "time" and (dataset[axis] == dataset[axis].dt.floor("D")).all():
        steps = times.astype("datetime64[D]").astype(times.dtype)
    dataset = dataset.reindex({axis: steps, **({"station": stations} if across else {})})
    dataset = dataset.drop_vars([axis, "station"]).swap_dims({axis: along[0]})
    dataset = dataset.swap_dims(station=across) if across else dataset.squeeze("station")
    dataset = dataset.expand_dims(
        [d for d, n in data.sizes.items() if n == 1 and d not in dataset.dims]
    )
    order = (
        max((one.dims for one in data.values()), key=len)
        if isinstance(data, xr.Dataset)
        else data.dims
    )
    dataset = dataset.assign_coords(data.coords).transpose(..., *order, missing_dims="ignore")
    if isinstance(data, xr.Dataset):
        return dataset
    name = next(iter(dataset))
    return dataset[f"{name}_draws" if dataset.sizes.get("realization", 0) > 1 else name].rename(
        data.name
    )
