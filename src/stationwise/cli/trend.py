"""`stationwise trend`."""

from typing import Annotated, TypedDict

from stationwise.cli._analysis import SERIES_SHOWN, Seed, TableFile, conclude
from stationwise.cli._shared import (
    DecodeOptions,
    Elements,
    Inputs,
    option,
    showing_progress,
)
from stationwise.model.options import TableOptions


class TrendOptions(TypedDict, total=False):
    """Which quantiles, of which seasons."""

    quantile: Annotated[
        list[float],
        option("Between 0 and 1; repeatable. Default: 0.05, 0.5, 0.95.", metavar="LEVEL"),
    ]
    months: Annotated[
        str, option("The season, such as 12,1,2. Default: the whole year.", metavar="LIST")
    ]
    start: Annotated[int, option("The year in which the first season begins.", metavar="YEAR")]
    end: Annotated[int, option("The year in which the last season begins.", metavar="YEAR")]
    draws: Annotated[int, option("Restorations to average over. Default: 32.", metavar="N")]


def trend(
    inputs: Inputs,
    *,
    out: TableFile,
    element: Elements = None,
    fitting: TrendOptions,
    seed: Seed = 0,
    decoding: DecodeOptions,
    table: TableOptions,
) -> None:
    """Fit trends per decade to quantiles of the restored values.

    The 95% interval covers rounding, and the sampling error of autocorrelated days.
    """
    from stationwise.api.analyses import quantile_trend

    with showing_progress() as progress:
        trends = quantile_trend(
            inputs,
            element=element,
            seed=seed,
            out=out,
            keep=SERIES_SHOWN,
            progress=progress,
            **fitting,
            **decoding,
            **table,
        )
    conclude(trends, out, trends.round(dict.fromkeys(("naive", "trend", "lower", "upper"), 3)))
