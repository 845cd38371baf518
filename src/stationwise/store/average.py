"""The output folder of `average`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from stationwise._runtime import thread_map
from stationwise.averaging.field import Field
from stationwise.averaging.result import Average
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble
from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog
from stationwise.store.csv_text import write_csv
from stationwise.store.record import read_record

CSV_TABLES = ("monthly", "annual", "stations", "breaks", "history")
STATE = "state"
"""The folder of what only `load_average` reads: exact copies of the tables, and the errors."""
STATE_TABLES = (*CSV_TABLES, "correlation")
FIELD_CHUNK_MONTHS = 12


def write_average(average: Average, folder: Path, jobs: int | None = None) -> None:
    """Write everything but the run's record, which must hold `average_details`."""
    writers = (_write_adjusted, _write_field, _write_tables)
    thread_map(lambda write: write(average, folder), writers, jobs)


def average_details(average: Average) -> dict[str, Any]:
    """What `run.json` says of an average, besides its settings and its log."""
    names = ("region", "element", "baseline", "notes", "converged", "parameters")
    return {name: getattr(average, name) for name in names}


def load_average(folder: Path) -> Average:
    """Read back all that was saved."""
    record = read_record(folder)
    try:
        tables = {
            name: pd.read_parquet(folder / STATE / f"{name}.parquet") for name in STATE_TABLES
        }
        return Average(
            **tables,
            region=record["region"],
            element=record["element"],
            baseline=tuple(record["baseline"]),
            settings=record["settings"],
            converged=record["converged"],
            parameters=record["parameters"],
            notes=tuple(record["notes"]),
            adjusted=pd.read_parquet(folder / "adjusted.parquet"),
            errors=_read_errors(folder / STATE / "errors.npz"),
            gridded=_read_field(folder / "field.nc") if "field.nc" in record["files"] else None,
            log=ReadLog.from_json(record),
        )
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"Not a whole output of average ({error}).", str(folder)) from error


def _write_tables(average: Average, folder: Path) -> None:
    (folder / STATE).mkdir()
    for name in CSV_TABLES:
        write_csv(getattr(average, name), folder / f"{name}.csv", float_format="%.7g")
    for name in STATE_TABLES:
        getattr(average, name).to_parquet(folder / STATE / f"{name}.parquet", index=False)
    if average.errors is not None:
        np.savez(folder / STATE / "errors.npz", **vars(average.errors))


def _read_errors(path: Path) -> ErrorEnsemble | None:
    if not path.exists():
        return None
    with np.load(path) as arrays:
        return ErrorEnsemble(**arrays)


def _write_adjusted(average: Average, folder: Path) -> None:
    # Dictionaries and statistics of the temperatures would take most of the time, to no purpose.
    labels = ["station", "year", "month"]
    pq.write_table(
        pa.Table.from_pandas(average.adjusted, preserve_index=False, nthreads=1),
        folder / "adjusted.parquet",
        use_dictionary=labels,
        write_statistics=["station"],
        compression="lz4",
    )


def _write_field(average: Average, folder: Path) -> None:
    if average.gridded is None:
        return
    import netCDF4

    with netCDF4.Dataset(folder / "field.nc", "w") as file:
        file.Conventions = "CF-1.8"
        file.title = f"{average.element} of {average.region}"
        file.source = f"stationwise average, {average.settings['method']} method"
        file.baseline = "{}-{}".format(*average.baseline)
        file.comment = " ".join(average.notes)
        for name, (dimensions, values, attributes) in average.gridded.cf_variables().items():
            for dimension, size in zip(dimensions, values.shape, strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, size)
            chunks = (min(FIELD_CHUNK_MONTHS, len(values)), *values.shape[1:])
            packing = {"compression": "zlib", "complevel": 1, "chunksizes": chunks}
            variable = file.createVariable(
                name,
                values.dtype,
                dimensions,
                fill_value=attributes.pop("_FillValue", None),
                **(packing if values.ndim == 3 else {}),
            )
            variable.setncatts(attributes)
            variable.set_auto_maskandscale(False)
            variable[:] = values


def _read_field(path: Path) -> Field:
    import netCDF4

    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        cells = np.flatnonzero(file["land_fraction"][:])
        start = netCDF4.num2date(file["time_bnds"][0, 0], file["time"].units, file["time"].calendar)
        return Field(
            step=float(np.ptp(file["latitude_bnds"][0])),
            latitude=file["latitude"][:],
            longitude=file["longitude"][:],
            cells=cells,
            first_month=12 * start.year + start.month - 1,
            **{
                name: file[name][:].reshape(*file[name].shape[:-2], -1).take(cells, axis=-1)
                for name in ("anomaly", "coverage", "climatology", "land_fraction")
            },
        )
