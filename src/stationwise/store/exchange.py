"""Homogenised series in the files that other programs read, and that stationwise reads back."""

import re
from collections.abc import Callable
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from stationwise._runtime import NETCDF_LOCK
from stationwise.homogenising.result import OBSERVED, Homogenised
from stationwise.io.formats import climatol
from stationwise.model.arrays import Floats, Mask, Singles, Times
from stationwise.model.months import UNIX_EPOCH, year_and_month
from stationwise.model.network import Network
from stationwise.model.series import Series
from stationwise.model.units import UNITS
from stationwise.store import cf
from stationwise.store.decoding import sites_in
from stationwise.store.ghcn_text import dly_text, inventory_text, monthly_text
from stationwise.store.tables import as_arrow, write_csv, write_csv_tables

if TYPE_CHECKING:
    import xarray as xr

Format: TypeAlias = Literal["csv", "netcdf", "ghcn", "climatol", "rhtests"]
STEM = "homogenised"
DECIMALS = 2
_RHTESTS_MISSING = "-999.99"
_FLAGS = "observed corrected_outlier corrected_gap"
_GHCN_ID = "[A-Za-z0-9][A-Za-z0-9_-]{10}"


def homogenised_dataset(result: Homogenised) -> "xr.Dataset":
    """The values by station and time, with the observed ones, errors and flags as ancillaries."""
    import xarray as xr

    places, time = result.places, _calendar(result)
    dims, variables = ("station", "time"), dict[str, Any]()
    for element in result.elements:
        name, grid = cf.meaning_of(element).name, _grid_for(result, element, time)
        described = cf.element_attributes(element, UNITS["C"], daily=result.daily)
        others = {
            f"{name}_observed": (grid("observed"), {"long_name": "as observed", "units": "degC"}),
            f"{name}_uncertainty": (
                grid("uncertainty"),
                {"long_name": "half the 95% interval", "units": "K"},
            ),
            f"{name}_status": (
                grid("status"),
                {"flag_values": np.arange(3, dtype=np.float32), "flag_meanings": _FLAGS},
            ),
        }
        described |= {
            "long_name": f"homogenised {element}",
            "ancillary_variables": " ".join(others),
        }
        variables[name] = dims, grid("homogenised"), described
        variables |= {other: (dims, *parts) for other, parts in others.items()}
    axis = {"standard_name": "time", "bounds": "time_bnds"}
    coordinates = cf.site_coordinates(places["station"], sites_in(places)) | {
        "name": ("station", places["name"].to_numpy(object)),
        "time": ("time", time.astype("datetime64[s]"), axis, {"units": "days since 1850-01-01"}),
        "time_bnds": (("time", "bnds"), np.column_stack([time, time + 1]).astype("datetime64[s]")),
    }
    attributes = cf.global_attributes("Homogenised series") | {"featureType": "timeSeries"}
    return xr.Dataset(variables, coordinates, attributes)


def _write_csv(result: Homogenised, folder: Path) -> None:
    """A row for each station and time, and for each element its values and their flags."""
    places, time = as_arrow(result.places.drop(columns="name")), _calendar(result)
    grids = {f"{name} (C)": _rounded(result, name, time) for name in result.elements}
    filled = {name: _filled(result, name, time) for name in result.elements}
    dates = {"date": time.astype("datetime64[D]")} if result.daily else _date_parts(time)
    dates.pop("day", None)

    def rows(number: int) -> pa.Table:
        values = {name: grid[number] for name, grid in grids.items()}
        held = np.flatnonzero(np.isfinite(list(values.values())).any(axis=0))
        table = places.take(np.full(len(held), number))
        for name, column in (dates | values).items():
            table = table.append_column(name, pa.array(column[held], from_pandas=True))
        for name, grid in filled.items():
            flags = pa.array(["", "filled"]).take(grid[number, held].view(np.int8))
            table = table.append_column(f"{name} flag", flags)
        return table

    write_csv_tables(map(rows, range(len(places))), folder / f"{STEM}.csv")


def _write_netcdf(result: Homogenised, folder: Path) -> None:
    dataset = homogenised_dataset(result)
    packing = {name: {"zlib": True, "complevel": 1} for name in dataset.data_vars}
    with NETCDF_LOCK:
        dataset.to_netcdf(folder / f"{STEM}.nc", engine="netcdf4", encoding=packing)


def _write_ghcn(result: Homogenised, folder: Path) -> None:
    """GHCN-Daily's `.dly` or GHCN-Monthly's `.dat`, with an inventory."""
    places, time = _with_ghcn_ids(result.places), _calendar(result)
    lines = []
    for element in result.elements:
        grid = _grid_for(result, element, time)("homogenised")
        known = np.isfinite(grid)
        if result.daily:
            tenths = np.rint(10 * np.nan_to_num(grid)).astype(np.int32)
            for station, counts, own in zip(places["station"], tenths, known, strict=True):
                lines.append(dly_text([Series(station, element, time[own], counts[own])]))
        else:
            month = (time.view(np.int64)[np.nonzero(known)[1]] + UNIX_EPOCH).astype(np.int32)
            offsets = np.append(0, known.sum(axis=1).cumsum())
            network = Network(places, offsets, month, grid[known], element)
            lines.append(monthly_text(network, _filled(result, element, time)[known]))
    (folder / f"{STEM}.{'dly' if result.daily else 'dat'}").write_bytes(b"".join(lines))
    (folder / f"{STEM}.inv").write_bytes(inventory_text(places))


def _with_ghcn_ids(places: pd.DataFrame) -> pd.DataFrame:
    """GHCN's ids have eleven characters. Others are numbered, and move into the name."""
    own, fits = places["station"], places["station"].str.fullmatch(_GHCN_ID)
    numbers = (code for n in range(1, 2 * len(own) + 1) if (code := f"SW{n:09}") not in set(own))
    return places.assign(
        station=[one if fit else next(numbers) for one, fit in zip(own, fits, strict=True)],
        name=places["name"].where(fits, own),
    )


def _write_climatol(result: Homogenised, folder: Path) -> None:
    """A `.dat` and an `.est` file for each element, whose variable is `homogenised.TMAX`."""
    time = _calendar(result, whole_years=True)
    first, last = _date_parts(time)["year"][[0, -1]]
    for element in result.elements:
        grid = _rounded(result, element, time)
        held, name = np.isfinite(grid).any(axis=1), f"{STEM}.{element}_{first}-{last}"
        with (folder / f"{name}.dat").open("w") as file:
            for series in grid[held]:
                file.write(" ".join(_texts(series, climatol.MISSING)) + "\n")
        places = result.places[held]
        places = places.assign(name=places["name"].where(places["name"] != "", places["station"]))
        lines = (
            f"{row.longitude} {row.latitude} {_texts(np.array([row.elevation]), 'NA')[0]} "
            f"{_quoted(row.station)} {_quoted(row.name)}\n"
            for row in places.itertuples()
        )
        (folder / f"{name}.est").write_text("".join(lines), encoding="utf-8")


def _quoted(text: object) -> str:
    return '"{}"'.format(str(text).replace('"', '""'))


def _write_rhtests(result: Homogenised, folder: Path) -> None:
    """A folder with a file for each station and element, and the stations' positions."""
    (folder := folder / f"{STEM}.rhtests").mkdir()
    places, time = result.places, _calendar(result)
    dates = np.array(
        ["{} {} {:02d} ".format(*x) for x in zip(*_date_parts(time).values(), strict=True)]
    )
    for element in result.elements:
        for station, series in zip(places["station"], _rounded(result, element, time), strict=True):
            if len(known := np.flatnonzero(np.isfinite(series))):
                own = slice(known[0], known[-1] + 1)
                # An id may hold anything, and a name that starts with a dot would be hidden.
                safe = re.sub(r"^\.", "%2E", quote(station, safe=" "))
                name = f"{safe}_{element.lower()}{'DLY' if result.daily else 'MLY'}.txt"
                lines = np.char.add(dates[own], _texts(series[own], _RHTESTS_MISSING))
                (folder / name).write_text("\n".join(lines) + "\n")
    write_csv(places, folder / "stations.csv")


WRITERS: dict[str, Callable[[Homogenised, Path], None]] = {
    "csv": _write_csv,
    "netcdf": _write_netcdf,
    "ghcn": _write_ghcn,
    "climatol": _write_climatol,
    "rhtests": _write_rhtests,
}


def _calendar(result: Homogenised, *, whole_years: bool = False) -> Times:
    """Every day, or every month, from the first value to the last."""
    step = "datetime64[D]" if result.daily else "datetime64[M]"
    ends = result.values["time"].agg(["min", "max"]).to_numpy()
    first, last = ends.astype("datetime64[Y]" if whole_years else step)
    return np.arange(first, last + 1, dtype=step)


def _date_parts(time: Times) -> dict[str, NDArray[np.int64]]:
    """The year, the month and the day, which is 0 for a whole month."""
    months = time.astype("datetime64[M]")
    year, month = year_and_month(months.view(np.int64) + UNIX_EPOCH)
    day = (time - months).view(np.int64) + (time.dtype != months.dtype)
    return {"year": year, "month": month, "day": day}


def _grid_for(result: Homogenised, element: str, time: Times) -> Callable[[str], Singles]:
    """Gives any column of one element's values as (stations, times), with NaN for none."""
    rows, stations = result.values[result.values["element"] == element], result.places["station"]
    owner = rows["station"].cat.set_categories(stations).cat.codes.to_numpy()
    step = (rows["time"].to_numpy().astype(time.dtype) - time[0]).view(np.int64)

    def grid(column: str) -> Singles:
        laid = np.full((len(stations), len(time)), np.nan, np.float32)
        laid[owner, step] = rows[column].cat.codes if column == "status" else rows[column]
        return laid

    return grid


def _rounded(result: Homogenised, element: str, time: Times) -> Floats:
    return _grid_for(result, element, time)("homogenised").astype(np.float64).round(DECIMALS) + 0.0


def _filled(result: Homogenised, element: str, time: Times) -> Mask:
    """Marks the values that neighbours supplied, for a gap or in place of an outlier."""
    return _grid_for(result, element, time)("status") > OBSERVED


def _texts(values: Floats, missing: str) -> list[str]:
    return [missing if isnan(value) else str(value) for value in values.tolist()]
