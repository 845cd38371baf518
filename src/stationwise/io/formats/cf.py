"""What CF's attributes say of a variable: its element, its times, its unit and its bad values."""

import re
from typing import Any

import numpy as np

from stationwise.io.elements import MONTHLY_EXTREMES, TEMPERATURE_STATISTICS
from stationwise.io.periods import DAY, HOUR, SECOND, from_parts, midnight, month_length
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, MONTHS, SECONDS
from stationwise.io.tables import names
from stationwise.io.tables.flags import flagged_name, meaning_of
from stationwise.model.arrays import Floats, Mask, Times

_STANDARD_NAMES = {
    "precipitation_flux": "PRCP",
    "lwe_precipitation_rate": "PRCP",
    "lwe_thickness_of_precipitation_amount": "PRCP",
    "surface_snow_thickness": "SNWD",
    "surface_air_pressure": "PRES",
    "air_pressure_at_mean_sea_level": "ASLP",
    "wind_from_direction": "AWDR",
}
_NO_ELEMENT = {"standard_deviation", "variance", "range"}
_NOT_STATIONS = {"height", "depth", "level", "lev", "plev", "air_pressure", "realization", "member"}
_DEFAULT_FLOAT_FILL = 1e30
"""NetCDF's is 9.97e36."""
_RATE = re.compile(r"(?P<amount>kg/?m-?2|mm|cm|m|in|inch)/?(?P<per>s|h|d)(?:ec|r|our|ay)?(?:-1)?")
_SECONDS_PER = {"s": 1, "h": 3600, "d": 86400}
_SHORTEST_DAY, _SHORTEST_MONTH = 23 * HOUR, 28 * DAY
"""A day has 23 hours when summer time begins."""
_ALSO_FAILED = re.compile("spike|out_?of_|not_(?:good|valid|ok|pass)")
"""Phrases in `flag_meanings` that are failures although none of their words is."""
_REPLACED = re.compile(r"^(?:corrected_(?:gap|outlier|missing)|replaced|substituted)")
"""An estimate stands in place of the observation, as in the result of `homogenise`."""
_DENIED = re.compile(
    r"(?:^|_)(?:no|not|non|un)_?(?!good|valid|ok|pass|reliable)|^pass|accepted|corrected"
)


def element_of(dataset: Any, array: Any) -> str | None:
    """GHCN's name for what a variable holds, if its name or its attributes tell."""
    standard_name, methods = str(array.attrs.get("standard_name", "")), _methods(array)
    climatology = "years" in str(array.attrs.get("cell_methods", ""))
    # A standard name's modifier marks a flag, a count or an error.
    if " " in standard_name.strip() or climatology or _NO_ELEMENT.intersection(methods):
        return None
    if isinstance(written := array.attrs.get("element"), str):
        return names.element_of(written) or written
    named = (names.element_of(str(array.name)), _STANDARD_NAMES.get(standard_name))
    labels = (names.element_of(str(x)) for x in (standard_name, array.attrs.get("long_name")))
    element = next(filter(None, (*named, *labels)), None)
    if element in (names.ANY_TEMPERATURE, "TAVG") and methods:
        element = (TEMPERATURE_STATISTICS | {"point": "TOBS"}).get(methods[0], element)
    if element in MONTHLY_EXTREMES and methods[-1:] in (["maximum"], ["minimum"]):
        bounds = _bounds(dataset, time_of(dataset, array))
        monthly = bounds is not None and bool((bounds[1] - bounds[0] >= _SHORTEST_MONTH).any())
        if monthly or "over days" in array.attrs["cell_methods"]:
            # The lowest of a month's maxima, or the highest minimum, has no element.
            is_extreme = TEMPERATURE_STATISTICS[methods[-1]] == element
            return MONTHLY_EXTREMES[element] if is_extreme else None
    return element


def time_of(dataset: Any, array: Any = None) -> Any:
    """The variable that holds the dates of `array`, or of the whole dataset; or None."""
    dated = [
        dataset[name]
        for name, variable in dataset.variables.items()
        if variable.size
        and (array is None or set(variable.dims) <= set(array.dims))
        and _holds_dates(variable)
    ]

    def rank(stamps: Any) -> tuple[bool, bool, int]:
        return stamps.name != "time", stamps.attrs.get("standard_name") != "time", -stamps.size

    return min(dated, key=rank, default=None)


def times(dataset: Any, array: Any, stamps: Any) -> tuple[Times, Floats]:
    """The time by which each value is known, and the seconds that it covers.

    Bounds decide (CF 7.1), since a mean may be stamped at either end of its period.
    """
    time, methods = _seconds(stamps), _methods(array)
    bounds = _bounds(dataset, stamps)
    if bounds is None or methods == ["point"]:
        return time, _usual_step(time)
    start, end = bounds
    middle = start + (end - start) // 2 - SECOND
    known = np.where((time == end) & bool(methods), start, time)
    known = np.where(end - start >= _SHORTEST_DAY, midnight(middle), known)
    known = np.where(end - start >= _SHORTEST_MONTH, middle.astype(MONTHS).astype(SECONDS), known)
    return known, np.where(end > start, (end - start) / SECOND, _usual_step(time))


def rate_of(array: Any) -> tuple[str, int] | None:
    """For a rate such as `kg m-2 s-1` or `mm/h`, the unit of the amount and the time in seconds."""
    units = re.sub(r"[\s.*^()]", "", str(array.attrs.get("units", "")).lower())
    if (rate := _RATE.fullmatch(units)) is None:
        return None
    return "mm" if rate["amount"].startswith("kg") else rate["amount"], _SECONDS_PER[rate["per"]]


def is_written(array: Any, values: Any) -> Mask:
    """Marks the cells that hold neither NaN nor NetCDF's default for a cell never written."""
    stored = np.dtype(array.encoding.get("dtype", array.dtype))
    if stored.kind != "i" or "_FillValue" in array.encoding:
        return np.asarray(np.abs(values) < _DEFAULT_FLOAT_FILL)
    fill = _unpacked(array, np.iinfo(stored).min + 1)
    return np.asarray(np.abs(values - fill) > abs(array.encoding.get("scale_factor", 1)) / 2)


def is_not_stations(dataset: Any, dim: str) -> bool:
    """Whether a dimension runs over heights or over an ensemble's members."""
    attributes = dataset[dim].attrs
    vertical = attributes.get("axis") == "Z" or "positive" in attributes
    return vertical or not _NOT_STATIONS.isdisjoint({dim, str(attributes.get("standard_name"))})


def _unpacked(array: Any, packed: Any) -> Any:
    return packed * array.encoding.get("scale_factor", 1) + array.encoding.get("add_offset", 0)


def outside_valid_range(array: Any, values: Floats) -> Mask:
    """Marks values that the file itself calls invalid (CF 2.5.1)."""
    stated = np.ravel(array.attrs.get("valid_range", ()))
    if len(stated) != 2:
        stated = np.ravel([array.attrs.get(name, np.nan) for name in ("valid_min", "valid_max")])
    if stated.dtype.kind not in "fiu":
        return np.zeros(len(values), np.bool_)
    limits = stated.astype(np.float64)
    given = [array.attrs[name] for name in array.attrs if name.startswith("valid_")]
    if all(np.asarray(limit).dtype.kind in "iu" for limit in given):
        # Whole limits are in the packed integers, which xarray has unpacked in the values.
        limits = _unpacked(array, limits)
    slack = np.abs(values) * np.finfo(np.float32).eps
    return np.asarray((values + slack < limits[0]) | (values - slack > limits[1]))


def flag_variables(dataset: Any, array: Any) -> list[Any]:
    """The variables that describe each value of `array` by codes with meanings (CF 3.4, 3.5)."""
    own = ancillary_names(array)
    claimed = {name for other in dataset.data_vars.values() for name in ancillary_names(other)}

    def belongs(name: str) -> bool:
        """A flag that is not linked goes by its name, as a table's does."""
        rest = flagged_name(name)
        general = rest == "" and name not in claimed
        return (
            name in own
            or general
            or (bool(rest) and names.key(str(rest)) == names.key(str(array.name)))
        )

    return [
        dataset[name]
        for name, flags in dataset.variables.items()
        if "flag_meanings" in flags.attrs
        and set(flags.dims) <= set(array.dims)
        and belongs(str(name))
    ]


def ancillary_names(array: Any) -> list[str]:
    """The variables that `array` names as describing its values."""
    return str(array.attrs.get("ancillary_variables", "")).split()


def flag_faults(flags: Any, codes: Any) -> dict[str, Mask]:
    """The faults that `codes` tell, by the words in the `flag_meanings` of their variable."""
    meanings = str(flags.attrs["flag_meanings"]).lower().split()
    values, masks = (_listed(flags.attrs.get(name)) for name in ("flag_values", "flag_masks"))
    faults = {reason: np.zeros(len(codes), np.bool_) for reason in (FAILED_CONTROL, ESTIMATED)}
    if codes.dtype.kind not in "fiu":
        codes, values = codes.astype(str), [str(value) for value in values]
    for number, meaning in enumerate(meanings[: len(values) or len(masks)]):
        by_words = next(filter(None, map(meaning_of, meaning.split("_"))), None)
        reason = FAILED_CONTROL if _ALSO_FAILED.search(meaning) else by_words
        reason = None if _DENIED.search(meaning) else reason
        if reason := ESTIMATED if _REPLACED.search(meaning) else reason:
            bits = np.nan_to_num(codes).astype(np.int64) & masks[number] if masks else codes
            faults[reason] |= bits == values[number] if values else bits != 0
    return faults


def _listed(attribute: Any) -> list[Any]:
    """An attribute's values, which some writers give as one text."""
    if isinstance(attribute, str):
        words = re.findall(r"[^\s,]+", attribute)
        return [int(word) if re.fullmatch(r"-?\d+", word) else word for word in words]
    return [] if attribute is None else list(np.ravel(attribute).tolist())


def _methods(array: Any) -> list[str]:
    return re.findall(r"time\w*: +(?:\w+: +)*(\w+)", str(array.attrs.get("cell_methods", "")))


def _holds_dates(variable: Any) -> bool:
    if variable.dtype.kind != "O":
        return bool(variable.dtype.kind == "M")
    return hasattr(variable[(0,) * variable.ndim].values.item(), "calendar")


def _bounds(dataset: Any, stamps: Any) -> tuple[Times, Times] | None:
    if stamps is None:
        return None
    name = stamps.attrs.get("bounds") or stamps.encoding.get("bounds")
    bounds = dataset[name] if name in dataset.variables else None
    if bounds is None or bounds.size != 2 * stamps.size or not _holds_dates(bounds.variable):
        return None
    first, second = np.moveaxis(_seconds(bounds.transpose(*stamps.dims, ...)), -1, 0)
    return np.minimum(first, second), np.maximum(first, second)


def _seconds(stamps: Any) -> Times:
    if stamps.dtype.kind == "M":
        # Times stored as fractions of a day may fall just short of the second.
        return np.asarray((stamps.values + np.timedelta64(500, "ms")).astype(SECONDS))
    year, month, day, hour, minute = (
        getattr(stamps.dt, part).values for part in ("year", "month", "day", "hour", "minute")
    )
    return np.asarray(from_parts(year, month, day) + 3600 * hour + 60 * minute)


def _usual_step(time: Times) -> Floats:
    """The seconds that a value without bounds covers: its month, its day, or a shorter step."""
    steps = np.diff(np.unique(time[~np.isnat(time)]))
    if len(steps) and steps.min() >= _SHORTEST_MONTH:
        return np.asarray(month_length(time) * (DAY / SECOND))
    step = np.median(steps) if len(steps) else DAY
    return np.full(time.shape, (DAY if step >= _SHORTEST_DAY else step) / SECOND)
