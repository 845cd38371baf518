"""What the analyses share: the first columns of their tables, and the series that they refuse."""

from typing import Any

import pyarrow as pa

from stationwise.model.errors import StationwiseError
from stationwise.model.series import Series
from stationwise.precision.result import DecodedSeries


def rows_of(series: Series, **columns: Any) -> pa.Table:
    """A table of `columns` after the station and element. A text fills its column; NaN is null."""
    size = len(next(iter(columns.values())))
    named = {"station": series.station, "element": series.element, **columns}
    if series.level is not None:
        named["level"] = [float(series.level)] * size
    arrays = [
        pa.repeat(column, size) if isinstance(column, str) else pa.array(column, from_pandas=True)
        for column in named.values()
    ]
    return pa.table(arrays, names=list(named))


def require_dates(series: Series, purpose: str) -> None:
    """Refuse a plain array."""
    if not series.dated:
        raise StationwiseError(
            f"{purpose} need dates, and these values have none. "
            "Give a pandas Series with a DatetimeIndex."
        )


def require_order(one: DecodedSeries, purpose: str) -> None:
    """Refuse directions."""
    if one.variable.period:
        raise StationwiseError(
            f"{purpose} need values that are higher or lower, but {one.series.element} is a "
            "direction. Choose another `--element`."
        )
