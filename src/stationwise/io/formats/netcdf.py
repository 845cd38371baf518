"""Station series in CF NetCDF files and in xarray's labelled arrays."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stationwise._runtime import NETCDF_LOCK
from stationwise.io.elements import quantity_of
from stationwise.io.formats import cf
from stationwise.io.options import ReadOptions, parse_scale
from stationwise.io.periods import days_from_1970
from stationwise.io.piece import NEED_OPTIONS, Piece
from stationwise.io.sources import Source
from stationwise.io.tables import names
from stationwise.io.tables.positions import COORDINATES, make_sites
from stationwise.io.values import ELEMENT_OF_DIMENSION, Measure, Rows, build_piece, given_scale
from stationwise.model.arrays import Floats, Mask
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog
from stationwise.model.series import Site

OUTSIDE_VALID_RANGE = "values outside their file's valid range"
MOST_VALUES = 40_000_000
"""In one variable of a file. Reading takes about 100 bytes for each."""
MOST_CELLS = 5_000_000_000
"""Empty or not, in one variable: 50,000 stations by 270 years of days."""
_CELLS_AT_ONCE = 4_000_000
"""A slab of a few tens of megabytes."""
_LEVEL_IN_NAME = re.compile(r"_(\d+(?:_\d+)?)hPa")

Cells = dict[str, NDArray[np.intp]]
"""Some cells of a variable, by their index along each dimension."""


def read_netcdf(source: Source, options: ReadOptions, log: ReadLog) -> list[Piece]:
    """Series in any of CF's forms: orthogonal, incomplete, contiguous ragged or indexed ragged."""
    import netCDF4
    import xarray as xr

    with NETCDF_LOCK:
        try:
            with netCDF4.Dataset("memory.nc", memory=source.content) as stored:
                # xarray loads the coordinates as it opens a file, however long they claim to be.
                longest = max(map(len, stored.dimensions.values()), default=0)
                _refuse_beyond(MOST_VALUES, longest, source)
                store = xr.backends.NetCDF4DataStore(stored)  # type: ignore[no-untyped-call]
                dataset = xr.open_dataset(store, decode_timedelta=False, cache=False)
                return read_dataset(dataset, source, options, log)
        except StationwiseError:
            raise
        except (OSError, ValueError, RuntimeError, OverflowError, MemoryError) as error:
            raise source.error(f"Not a NetCDF file that can be read: {str(error)[:200]}") from None


def read_dataset(dataset: Any, source: Source, options: ReadOptions, log: ReadLog) -> list[Piece]:
    """The variable that the user names, or else those with known names or CF attributes."""
    with NETCDF_LOCK:  # A Dataset in memory may still have its values in a file.
        return [
            _read_variable(dataset, array, element, source, options, log)
            for element, array in chosen_variables(dataset, source, options, log)
        ]


def chosen_variables(
    dataset: Any, source: Source, options: ReadOptions, log: ReadLog
) -> list[tuple[str, Any]]:
    """The variables to read, each after its element."""
    variables = {
        str(name): array for name, array in dataset.data_vars.items() if array.dtype.kind in "fiu"
    }
    listing = f"The variables are {', '.join(map(repr, variables)) or 'none'}."
    stated, column = dict(options.columns), options.column
    for name in filter(lambda name: name not in (None, *variables), [column, *stated]):
        raise source.error(f"`--column {name}` names no variable. {listing}")
    held = _candidates(
        dataset, {name: one for name, one in variables.items() if name not in stated}
    )
    held |= {element: [variables[name]] for name, element in stated.items()}
    dated = [name for name, array in variables.items() if cf.time_of(dataset, array) is not None]
    if column is None and not stated and len(only := dated or list(variables)) == 1:
        column = only[0] if set(held) <= {names.ANY_TEMPERATURE} else None
    if column is not None:
        array = variables[str(column)]
        return [(_stated_element(dataset, array, source, options), array)]
    if not held:
        raise source.error(
            f"No variable was recognised. {listing} Add `--column NAME`, and say what it holds, "
            "such as `--element TMAX`."
        )
    found = []
    for element in options.pick(held, source, log):
        arrays = held[element]
        # Our own files have a variable for each pressure level and each time axis.
        series = {(_level(one), one.dims) if "element" in one.attrs else None for one in arrays}
        if len(series) == len(arrays):
            found += [(element, array) for array in arrays]
            continue
        rivals = " or ".join(f"`--column {array.name}`" for array in arrays)
        error = source.error(f"Several variables hold {element}. Choose one with {rivals}.")
        if element in options.usual(held):
            raise error
        log.leave_out(NEED_OPTIONS, 1, error.message)
    return found


def _candidates(dataset: Any, variables: dict[str, Any]) -> dict[str, list[Any]]:
    """The variables that may hold each element's observations."""
    ancillary = {name for array in variables.values() for name in cf.ancillary_names(array)}
    archived = {array.attrs.get("archived_variable") for array in variables.values()}
    held = defaultdict(list)
    for name, array in variables.items():
        describes_others = name in ancillary - archived or "flag_meanings" in array.attrs
        if not describes_others and (element := cf.element_of(dataset, array)):
            held[element].append(array)
    main_axis = cf.time_of(dataset)

    def rank(array: Any) -> tuple[bool, bool, bool]:
        """A restored file gives its archived values, and draws and normals are no observations."""
        on_axis = main_axis is None or set(main_axis.dims) <= set(array.dims)
        aside = not on_axis and "element" not in array.attrs
        return array.name not in archived, "realization" in array.dims, aside

    return {
        element: [array for array in arrays if rank(array) == min(map(rank, arrays))]
        for element, arrays in held.items()
    }


def _stated_element(dataset: Any, array: Any, source: Source, options: ReadOptions) -> str:
    if len(options.elements) == 1:
        return options.elements[0]
    scale = options.scales[0] if options.unit else _stated_scale(array)
    by_unit = ELEMENT_OF_DIMENSION[scale.unit.dimension] if scale else None
    if not (element := cf.element_of(dataset, array) or by_unit):
        raise source.error(
            f"What does {array.name!r} hold? Say so with options such as `--element TMAX` "
            "and `--unit C`."
        )
    return element


def _stated_scale(array: Any) -> Grid | None:
    return names.scale_of(str(array.attrs.get("units", "")))


def _level(array: Any) -> float | None:
    named = _LEVEL_IN_NAME.search(str(array.name))
    return float(named[1].replace("_", ".")) if named else None


def _read_variable(
    dataset: Any, array: Any, element: str, source: Source, options: ReadOptions, log: ReadLog
) -> Piece:
    stamps = cf.time_of(dataset, array)
    if stamps is None and (source.content or array.ndim != 1):
        raise source.error(f"{array.name!r} has no coordinate of dates.")
    if stamps is None:
        time_dims, seconds = array.dims, np.full(array.size, 86400.0)
        time = days_from_1970(array.size)
    else:
        _refuse_beyond(MOST_VALUES, stamps.size, source)
        time_dims, (time, seconds) = stamps.dims, cf.times(dataset, array, stamps)
    station_dim, owner, owner_dims = _owners(dataset, array, time_dims, source)
    cells, values, faults = _filled_cells(dataset, array, source)

    def at_cells(known: NDArray[Any], dims: Any) -> NDArray[Any]:
        return np.broadcast_to(known[tuple(cells[dim] for dim in dims)], len(values))

    faults[OUTSIDE_VALID_RANGE] = cf.outside_valid_range(array, values)
    scale, quantity = given_scale(options, element), quantity_of(element)
    is_amount = quantity is not None and quantity.unit.dimension == "length"
    if is_amount and not scale and (rate := cf.rate_of(array)):
        scale, periods = parse_scale(rate[0]), at_cells(seconds, time_dims) / rate[1]
        if (periods != 1).any():
            log.assume(f"{element} is a mean rate, and is read as the amount in each time step")
        values = values * periods
    stations, sites = station_labels(dataset, station_dim, source)
    time, owner = at_cells(time, time_dims), at_cells(owner, owner_dims)
    rows = Rows(time, stations, owner, source, sites)
    measure = Measure(element, scale or _stated_scale(array))
    piece = build_piece(rows, measure, values, options, log, faults=faults)
    return replace(piece, level=_level(array))


def _filled_cells(
    dataset: Any, array: Any, source: Source
) -> tuple[Cells, Floats, dict[str, Mask]]:
    """The cells that hold a number, with their faults. Slabs keep an empty array out of memory."""
    _refuse_beyond(MOST_CELLS, array.size, source)
    variable = array.variable if array.ndim else array.variable.set_dims(["scalar"])
    across = next((dim for dim, size in variable.sizes.items() if size > 1), variable.dims[0])
    step = max(_CELLS_AT_ONCE * variable.sizes[across] // max(variable.size, 1), 1)
    flag_variables, count = cf.flag_variables(dataset, array), 0
    indexes, values, codes = [], [], []
    for start in range(0, max(variable.sizes[across], 1), step):
        slab = {across: slice(start, start + step)}
        numbers = variable.isel(slab).to_numpy()
        filled = cf.is_written(array, numbers)
        count += int(filled.sum())
        _refuse_beyond(MOST_VALUES, count, source)
        index = np.array(np.nonzero(filled), np.int32)
        index[variable.dims.index(across)] += start
        indexes.append(index)
        values.append(numbers[filled].astype(np.float64))
        sizes = dict(zip(variable.dims, numbers.shape, strict=True))
        parts = (flags.variable.isel(slab, missing_dims="ignore") for flags in flag_variables)
        codes.append([part.set_dims(sizes).to_numpy()[filled] for part in parts])
    faults: dict[str, Mask] = {}
    for flags, by_slab in zip(flag_variables, zip(*codes, strict=True), strict=True):
        for reason, marked in cf.flag_faults(flags, np.concatenate(by_slab)).items():
            faults[reason] = marked | faults.get(reason, False)
    cells = dict(zip(variable.dims, np.concatenate(indexes, axis=1), strict=True))
    return cells, np.concatenate(values), faults


def _refuse_beyond(limit: int, size: int, source: Source) -> None:
    """A small compressed file can claim any size. What is in memory already has no limit."""
    if size > limit and source.content:
        raise source.error(
            f"A variable has more than {limit:,} values. Split the file by station or by year."
        )


def _owners(
    dataset: Any, array: Any, time_dims: tuple[str, ...], source: Source
) -> tuple[str | None, NDArray[np.integer], list[str]]:
    """The stations' dimension, and the number of the station along the dimensions that tell it."""
    along = time_dims[-1] if time_dims else None
    others = [dim for dim in array.dims if dim != along and array.sizes[dim] > 1]
    if len(others) > 1 or any(cf.is_not_stations(dataset, dim) for dim in others):
        raise source.error(
            f"{array.name!r} is a grid over {', '.join(others)}, not station series. Select the "
            "series with xarray, and pass the result to stationwise."
        )
    for variable in dataset.variables.values():
        if along and variable.attrs.get("sample_dimension") == along:
            sizes = variable.values.astype(np.int64)
            if (sizes < 0).any() or sizes.sum() != dataset.sizes[along]:
                raise source.error("The stations' counts do not add up to the observations.")
            return variable.dims[0], np.repeat(np.arange(len(sizes)), sizes), [along]
        dim = variable.attrs.get("instance_dimension")
        if dim in dataset.sizes and variable.dims == (along,):
            owner = variable.values.astype(np.int64)
            if ((owner < 0) | (owner >= dataset.sizes[dim])).any():
                raise source.error("An observation's station index is out of range.")
            return dim, owner, [str(along)]
    if others:
        return others[0], np.arange(array.sizes[others[0]]), others
    return None, np.zeros((), np.int32), []


def station_labels(
    dataset: Any, dim: str | None, source: Source
) -> tuple[list[str], dict[str, Site]]:
    """The ids and sites of the stations along `dim`, or of a dataset's only station."""
    count = dataset.sizes[dim] if dim else 1
    found: dict[str, Any] = {}
    for name, variable in dataset.variables.items():
        if variable.dims == (dim,) or (dim is None and variable.size == 1):
            standard_name = str(variable.attrs.get("standard_name"))
            values = variable.values.ravel()
            role = names.role_of(standard_name) or names.role_of(str(name))
            found.setdefault(role[0] if role else "dim" if name == dim else "", values)
            if variable.attrs.get("cf_role") == "timeseries_id":
                found["station"] = values
    if dim is None:  # A file of one station may describe it in its global attributes.
        for name, value in dataset.attrs.items():
            role = names.role_of(str(name))
            if role and role[0] in ("station", *COORDINATES) and names.key(str(name)) != "id":
                found.setdefault(role[0], np.ravel(value)[:1])

    def texts(*roles: str) -> list[str]:
        labels: Any = next((found[role] for role in roles if role in found), [])
        return [
            (x.decode(errors="replace") if isinstance(x, bytes) else str(x)).strip() for x in labels
        ]

    numbered = [f"{source.stem}-{number + 1}" for number in range(count)] if dim else [source.stem]
    stations = texts("station", "name", "dim") or numbered
    position = [
        found[role].astype(float)
        if role in found and found[role].dtype.kind in "fiu"
        else np.full(count, np.nan)
        for role in COORDINATES
    ]
    return stations, make_sites(stations, texts("name") or [""] * count, *position)
