"""Restored values, put back on the index or the coordinates of their input."""

import numpy as np
import pandas as pd

from stationwise.io.memory import stations_of, times_of, variables_of
from stationwise.io.options import ReadOptions
from stationwise.model.deferred import Xarray, xr


def like_pandas(
    restored: pd.DataFrame, data: pd.Series | pd.DataFrame, options: ReadOptions
) -> pd.DataFrame:
    """Give each row of `restored` the label of the row of `data` that it came from.

    Where `data` has one value to a row, the result has exactly its rows, missing ones included.
    A layout that cannot be traced back, such as a column for each month, keeps its row numbers.
    """
    dated = restored["time"].dtype.kind == "M"
    keys = {"time": pd.Index(times_of(data, options) if dated else np.arange(len(data)))}
    if not keys["time"].is_unique:
        keys |= _station_column(data, set(restored["station"].unique()))
    given = _as_index(list(keys.values()))
    first = np.flatnonzero(~given.duplicated())
    found = given[first].get_indexer(_as_index([restored[key] for key in keys]))
    if (found < 0).any():
        return restored
    rows = pd.Index(first[found])
    if rows.is_unique and not rows.equals(pd.RangeIndex(len(data))):
        shared = restored[["station", "element", "unit"]].loc[:, lambda some: some.nunique() == 1]
        restored = restored.set_axis(rows).reindex(range(len(data)))
        restored = restored.assign(**{**shared.iloc[0], **keys})
        rows = restored.index
    # An index that is named like a column would make `groupby("time")` ambiguous.
    names = [None if name in restored else name for name in data.index.names]
    return restored.set_axis(data.index[rows].set_names(names))


def _as_index(keys: list[pd.Index]) -> pd.Index:
    return pd.MultiIndex.from_arrays(keys) if len(keys) > 1 else pd.Index(keys[0])


def _station_column(data: pd.Series | pd.DataFrame, stations: set[str]) -> dict[str, pd.Index]:
    """Each row's station, from the column or index level that names them all and the least else."""
    naming = []
    for _, column in data.reset_index(allow_duplicates=True).items():
        if column.dtype.kind in "Oiuf":
            codes, labels = pd.factorize(column, use_na_sentinel=False)
            names = labels.astype(str).str.strip()
            names = names.str.removesuffix(".0") if column.dtype.kind == "f" else names
            if names.isin(stations).sum() >= len(stations):
                naming.append((len(names), names[codes]))
    return {"station": min(naming, key=lambda one: one[0])[1]} if naming else {}


def like_xarray(restored: "xr.Dataset", data: Xarray, options: ReadOptions) -> Xarray:
    """The restored Dataset on the coordinates of `data`; for a DataArray, its draws alone.

    A Dataset's other variables come along unchanged, and the attribute `not_restored` names them.
    """
    others = _not_restored(restored, data, options) if isinstance(data, xr.Dataset) else []
    if others:
        restored = restored.assign_attrs(not_restored=" ".join(others))
    times, (across, stations) = times_of(data, options), stations_of(data)
    along = [dim for dim, size in data.sizes.items() if size == len(times) and dim != across]
    if len(along) != 1 or "time_subdaily" in restored.dims:
        return restored
    axis = "position" if "position" in restored.dims else "time"
    steps = np.arange(len(times)) if axis == "position" else times
    if axis == "time" and (restored[axis] == restored[axis].dt.floor("D")).all():
        steps = times.astype("datetime64[D]").astype(times.dtype)
    restored = restored.reset_coords(drop=True).reindex({axis: steps})
    restored = restored.drop_vars(axis).swap_dims({axis: along[0]})
    if across:
        restored = restored.reindex(station=stations).drop_vars("station").swap_dims(station=across)
    else:
        restored = restored.squeeze("station", drop=True)
    restored = restored.expand_dims(
        [dim for dim, size in data.sizes.items() if size == 1 and dim not in restored.dims]
    )
    # The draws take over this name from a model's ensemble member, or from earlier draws.
    if isinstance(data, xr.Dataset) and across != "realization":
        data = data.drop_dims("realization", errors="ignore")
    data = data.drop_vars(set(restored.coords) & {"realization"}, errors="ignore")
    if isinstance(data, xr.Dataset):
        order = max((one.dims for one in data.values()), key=len)
        restored = restored.transpose(..., *order, missing_dims="ignore")
        carried = {name: data[name] for name in others if name in data}
        return restored.assign_coords(data.coords).assign(carried)
    restored = restored.assign_coords(data.coords)
    name = next(iter(restored))
    draws = restored[f"{name}_draws" if restored.sizes.get("realization", 0) > 1 else name]
    return draws.transpose(..., *data.dims).rename(data.name)


def _not_restored(restored: "xr.Dataset", data: "xr.Dataset", options: ReadOptions) -> list[str]:
    """The variables of `data` for which `restored` has nothing, under any name."""
    read = variables_of(data, options)
    used = {name for name, element in read.items() if element in (options.elements or [element])}
    # What an earlier restoring derived from an element is outdated by this one.
    elements = {read[name] for name in used}
    used |= {str(name) for name, one in data.items() if one.attrs.get("element") in elements}
    return [str(name) for name in data if name not in used and name not in restored.data_vars]
