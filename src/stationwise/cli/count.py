"""`stationwise count`."""

from typing import Annotated, TypedDict

from stationwise.cli._analysis import SERIES_SHOWN, TableFile, conclude
from stationwise.cli._shared import (
    DecodeOptions,
    Elements,
    Inputs,
    option,
    showing_progress,
)
from stationwise.model.options import TableOptions


class CountOptions(TypedDict, total=False):
    """Which days count, and in which year."""

    at_least: Annotated[
        str, option("Count days that reach this, such as 90F or 1mm.", metavar="AMOUNT")
    ]
    above: Annotated[str, option("Count days that exceed this.", metavar="AMOUNT")]
    at_most: Annotated[str, option("Count days at or below this.", metavar="AMOUNT")]
    below: Annotated[str, option("Count days below this, such as -5C.", metavar="AMOUNT")]
    year_starts: Annotated[
        int, option("7 for July to June, named by its July. Default: 1.", metavar="MONTH")
    ]


def count(
    inputs: Inputs,
    *,
    out: TableFile,
    element: Elements = None,
    counting: CountOptions,
    decoding: DecodeOptions,
    table: TableOptions,
) -> None:
    """Count each year's days beyond a threshold.

    naive compares the archived value, as_read what the observer wrote down, and expected the true
    value.
    """
    from stationwise.api.analyses import count_days

    with showing_progress() as progress:
        years = count_days(
            inputs,
            element=element,
            out=out,
            keep=SERIES_SHOWN,
            progress=progress,
            **counting,
            **decoding,
            **table,
        )
    series = [name for name in ("station", "element", "level") if name in years]
    totals = years.groupby(series, sort=False, dropna=False)[
        ["days", "naive", "as_read", "expected"]
    ].sum()
    conclude(years, out, totals.round(1).reset_index())
