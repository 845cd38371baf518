"""The output folder of `average`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from scipy import sparse

from stationwise._runtime import NETCDF_LOCK, thread_map
from stationwise.averaging.field import Field
from stationwise.averaging.parts import Parts
from stationwise.averaging.result import Average
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble, PackedErrors
from stationwise.geo.region import ALL_LAND, country
from stationwise.model.arrays import Mask
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog
from stationwise.store.record import read_record
from stationwise.store.tables import as_arrow, write_csv, write_csv_tables

Stored = TypeVar("Stored")

CSV_TABLES = ("monthly", "annual", "stations", "breaks", "history")
DERIVED_TABLES = ("seasons", "normals")
STATE = "state"
"""The folder of what only `load_average` reads: exact copies of the tables, and the errors."""
STATE_TABLES = (*CSV_TABLES, "correlation")
OUTLINE = f"{STATE}/outline.wkb"
DETAILS = ("region", "element", "baseline", "notes", "converged", "parameters")
PART_ARRAYS = ("anomaly", "coverage", "stations", "weather_variance", "normal", "unadjusted")
PART_DECIMALS = 6
"""Rounding to decimals is much quicker than to digits, which tells in tables of many regions."""
FIELD_CHUNK_MONTHS = 12
"""A year's maps are compressed together, so that one month can be read without the rest."""


def write_average(average: Average, folder: Path, jobs: int | None = None) -> None:
    """Write everything but the run's record, which must hold `average_details`."""
    (folder / STATE).mkdir()
    writers = (_write_adjusted, _write_field, _write_tables, _write_parts)
    thread_map(lambda write: write(average, folder), writers, jobs)


def average_details(average: Average) -> dict[str, Any]:
    """What `run.json` says of an average, besides its settings and its log."""
    return {name: getattr(average, name) for name in DETAILS}


def load_average(folder: Path) -> Average:
    """Read back all that was saved."""
    record = read_record(folder)

    def read(name: str, reader: Callable[[Path], Stored]) -> Stored:
        try:
            return reader(folder / name)
        except (OSError, EOFError, BadZipFile, KeyError, ValueError) as error:
            problem = f"Missing or damaged ({error}). Restore it, or run average again."
            raise InputError(problem, str(folder / name)) from error

    if lacking := [name for name in (*DETAILS, "settings") if name not in record]:
        raise InputError(
            f"Not a whole output of average: no {lacking[0]} is recorded.", str(folder)
        )
    settings, details = record["settings"], {name: record[name] for name in DETAILS}
    details.update(baseline=tuple(record["baseline"]), notes=tuple(record["notes"]))
    tables = {name: read(f"{STATE}/{name}.parquet", pd.read_parquet) for name in STATE_TABLES}
    annual, stations = tables.pop("annual"), tables["stations"]
    if "inside" not in stations:
        stations["inside"] = _inside(details["region"], stations)
    return Average(
        **tables,
        unadjusted=annual.reindex(columns=["unadjusted"]).to_numpy()[:, 0],
        **details,
        settings=settings,
        adjusted=read("adjusted.parquet", pd.read_parquet),
        errors=read(f"{STATE}/errors.npz", _read_errors) if settings["uncertainty"] else None,
        gridded=read("field.nc", _read_field) if settings["field"] else None,
        binary_outline=read(OUTLINE, Path.read_bytes)
        if OUTLINE in record.get("files", ())
        else None,
        region_parts=read(f"{STATE}/regions", _read_parts) if settings.get("split") else None,
        place_parts=read(f"{STATE}/places", _read_parts) if settings.get("places") else None,
        log=ReadLog.from_json(record),
    )


def _inside(region: str, stations: pd.DataFrame) -> Mask | pd.Series:
    """For a folder without this column. It is unknown where the region was the user's own."""
    from stationwise.geo.gazetteer import called

    if called(region):
        return country(region).holds(stations["latitude"], stations["longitude"])
    holds_all = region == ALL_LAND or region.endswith("of the stations")
    return pd.Series(True if holds_all else None, stations.index, "boolean")


def _write_tables(average: Average, folder: Path) -> None:
    for name in (*CSV_TABLES, *DERIVED_TABLES):
        write_csv(getattr(average, name), folder / f"{name}.csv", float_format="%.7g")
    for name in STATE_TABLES:
        getattr(average, name).to_parquet(folder / STATE / f"{name}.parquet", index=False)
    if average.errors is not None:
        np.savez(folder / STATE / "errors.npz", **vars(average.errors))
    if average.binary_outline:
        (folder / OUTLINE).write_bytes(average.binary_outline)


def _write_parts(average: Average, folder: Path) -> None:
    for kind, parts in (("regions", average.region_parts), ("places", average.place_parts)):
        if parts is None:
            continue
        tables, state = getattr(average, kind), folder / STATE / kind
        (folder / kind).mkdir()
        tables.monthly.to_parquet(
            folder / kind / "monthly.parquet",
            index=False,
            use_dictionary=[parts.kind, "year", "month", "stations"],
        )
        write_csv(parts.table, folder / kind / f"{kind}.csv")
        for name in ("annual", *DERIVED_TABLES):
            rounded = getattr(tables, name).round(PART_DECIMALS)
            write_csv_tables([as_arrow(rounded)], folder / kind / f"{name}.csv")
        state.mkdir()
        parts.table.assign(outline=parts.outlines).to_parquet(state / "table.parquet", index=False)
        sparse.save_npz(state / "inside.npz", parts.inside)
        arrays = {name: getattr(parts, name) for name in PART_ARRAYS}
        np.savez(state / "series.npz", **arrays, **(vars(parts.errors) if parts.errors else {}))


def _read_parts(state: Path) -> Parts:
    table = pd.read_parquet(state / "table.parquet")
    outlines = table.pop("outline").to_numpy(object)
    with (state / "series.npz").open("rb") as file, np.load(file) as stored:
        arrays = dict(stored)
    return Parts(
        **{name: arrays.pop(name) for name in PART_ARRAYS},
        table=table,
        inside=sparse.load_npz(state / "inside.npz"),
        outlines=outlines,
        errors=PackedErrors(**arrays) if arrays else None,
    )


def _read_errors(path: Path) -> ErrorEnsemble:
    with path.open("rb") as file, np.load(file) as arrays:
        return ErrorEnsemble(arrays["statistical"], arrays["spatial"])


def _write_adjusted(average: Average, folder: Path) -> None:
    # Dictionaries and statistics of the temperatures would take most of the time, to no purpose.
    packing = {"use_dictionary": ["station", "year", "month"], "write_statistics": ["station"]}
    average.adjusted.to_parquet(
        folder / "adjusted.parquet", compression="lz4", index=False, **packing
    )


def _write_field(average: Average, folder: Path) -> None:
    if average.gridded is None:
        return
    dataset = average.gridded.encoded().assign_attrs(average.cf_attributes())
    for variable in dataset.variables.values():
        if variable.ndim == 3:
            chunks = (min(FIELD_CHUNK_MONTHS, len(variable)), *variable.shape[1:])
            variable.encoding = {"zlib": True, "complevel": 1, "chunksizes": chunks}
        else:
            variable.encoding = {"_FillValue": None}
    with NETCDF_LOCK:
        dataset.to_netcdf(folder / "field.nc", engine="netcdf4")


def _read_field(path: Path) -> Field:
    import xarray as xr

    with NETCDF_LOCK:
        dataset = xr.load_dataset(path, engine="netcdf4", decode_cf=False)
    return Field.from_encoded(dataset)
