"""How an average's series and field are described by the CF conventions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stationwise.model.months import UNIX_EPOCH, month_number

if TYPE_CHECKING:
    import xarray as xr

EPOCH = np.datetime64("1850-01-01")
"""Time is stored in days since this date, the default start of an average."""
ATTRIBUTES = {
    "latitude": {"axis": "Y", "units": "degrees_north"},
    "longitude": {"axis": "X", "units": "degrees_east"},
    "month": {"long_name": "calendar month"},
    "anomaly": {
        "standard_name": "air_temperature_anomaly",
        "long_name": "temperature less the climatology",
        "units": "K",
        "cell_methods": "time: mean",
    },
    "climatology": {
        "standard_name": "air_temperature",
        "long_name": "mean temperature of the baseline period",
        "units": "degC",
    },
    "temperature": {"standard_name": "air_temperature", "units": "degC"},
    "uncertainty": {"long_name": "half the anomaly's 95% interval", "units": "K"},
    "statistical": {"long_name": "uncertainty from the stations' noise and breaks", "units": "K"},
    "spatial": {"long_name": "uncertainty from places without stations", "units": "K"},
    "coverage": {"long_name": "share of the weather's variance that is explained", "units": "1"},
    "stations": {"long_name": "number of stations that have a value", "units": "1"},
    "weather_variance": {"long_name": "area mean of the squared weather", "units": "K2"},
    "land_fraction": {"long_name": "share of the cell that is land in the region", "units": "1"},
    "land_area": {"long_name": "area of that land", "units": "m2"},
}
"""Of each variable, by its name."""


def monthly_dataset(first_month: int, months: int) -> "xr.Dataset":
    """A Dataset of consecutive months, stamped at mid-month in days since `EPOCH`, with bounds."""
    import xarray as xr

    starts = (first_month - UNIX_EPOCH + np.arange(months + 1)).astype("datetime64[M]")
    days = (starts - EPOCH).astype(np.float64)
    bounds = np.column_stack([days[:-1], days[1:]])
    axis = {"standard_name": "time", "axis": "T", "bounds": "time_bnds"}
    calendar = {"units": f"days since {EPOCH}", "calendar": "proleptic_gregorian"}
    time = "time", bounds.mean(axis=1), axis | calendar
    return xr.Dataset({"time": time, "time_bnds": (("time", "bnds"), bounds)})


def series_dataset(monthly: pd.DataFrame, attributes: dict[str, str]) -> "xr.Dataset":
    """A monthly table by time, and by its first column if that names regions or places.

    A month without stations holds NaN, so that the time axis has no gaps.
    """
    import xarray as xr

    months = month_number(monthly["year"], monthly["month"]).to_numpy()
    dataset = monthly_dataset(months.min(), np.ptp(months) + 1).set_coords("time_bnds")
    dimensions, at = ["time"], [months - months.min()]
    if (kind := monthly.columns[0]) != "year":
        number, names = pd.factorize(monthly[kind])
        dataset[kind] = kind, names.to_numpy(object), {"long_name": f"name of the {kind}"}
        dimensions, at = [kind, *dimensions], [number, *at]
    shape = [dataset.sizes[name] for name in dimensions]
    for name in monthly.columns.intersection(list(ATTRIBUTES)).drop("month"):
        values = np.zeros(shape, np.int32) if name == "stations" else np.full(shape, np.nan)
        values[*at] = monthly[name]
        dataset[name] = dimensions, values, ATTRIBUTES[name]
    return xr.decode_cf(dataset.assign_attrs(attributes)).load()
