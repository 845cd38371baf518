"""The uses of decoded precision: restored values, counts of days, trends and records.

Each table's `attrs` say how many series and rows there were, and what was left out.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Unpack, cast

import pandas as pd
import pyarrow as pa

from stationwise.analysis.counts import Threshold, yearly_counts
from stationwise.analysis.records import record_holders
from stationwise.analysis.restore import Drawing, restored_values
from stationwise.analysis.seasons import Season
from stationwise.analysis.trends import as_quantiles, quantile_trends
from stationwise.api._analysis import TABLE_WRITERS, run_analysis, with_to_xarray
from stationwise.api._options import DecodeOptions, PipelineOptions
from stationwise.api._pipeline import Data, Elements, Out, pipeline_for
from stationwise.io.memory import variables_of
from stationwise.io.options import ReadOptions
from stationwise.model.checks import whole_number
from stationwise.model.deferred import Xarray
from stationwise.model.errors import StationwiseError
from stationwise.model.public import public
from stationwise.pipeline.steps import analyse, fit_trends
from stationwise.results import datasets
from stationwise.results.indexing import like_pandas, like_xarray
from stationwise.store.tracks import as_dataset, restored_tracks, write_netcdf

# So many draws take as much memory as the rest of a row of `restore`.
_DRAWS_PER_BATCH = 6


@public
def restore(
    data: Data,
    *,
    element: Elements = None,
    draws: int = 1,
    seed: int = 0,
    out: Out | None = None,
    keep: int | None = None,
    **options: Unpack[PipelineOptions],
) -> pd.DataFrame | Xarray:
    """Corrected values, and random draws that undo the rounding.

    Parameters
    ----------
    data : Decoding, or any data that `decode` takes
        The records to restore.
    element : str or sequence of str, optional
        The elements to use. By default all that are decoded, and of a Dataset its rain too.
    draws : int, default 1
        How many times to draw each value.
    seed : int, default 0
        A series' draws depend on this, its station and its element, and on nothing else.
    out : path, optional
        A `.csv`, `.parquet` or `.nc` (CF NetCDF) file to write.
    keep : int, optional
        Return only the first so many series, to write a large archive in flat memory.

    Returns
    -------
    pandas.DataFrame, xarray.DataArray or xarray.Dataset
        A table of station, element, time, unit, archived, corrected, draw_1, draw_2 and so on. It
        has the index of pandas data, and its `to_xarray()` gives a Dataset for xclim. For a
        Dataset the result is that Dataset, on the input's own coordinates, with the input's other
        variables unchanged and named in the attribute `not_restored`. For a DataArray it is the
        restored values, by `realization` too if there are several draws.

    References
    ----------
    Rhines et al. (2015), doi:10.1002/qj.2612, section 4.2.

    Examples
    --------
    >>> archived = [round((f - 32) / 1.8, 1) for f in range(20, 100)]
    >>> restore(archived, unit="C")[["archived", "corrected"]].head(2).round(2)
       archived  corrected
    0      -6.7      -6.67
    1      -6.1      -6.11
    """
    if element is None and hasattr(data, "data_vars"):
        element = _with_rain(data, options)
    drawing, pipeline = Drawing(draws, seed), pipeline_for(data, element, options)

    def write_restored(tables: Iterable[pa.Table], path: Path) -> None:
        tracks = (track for table in tables for track in restored_tracks(table.to_pandas()))
        write_netcdf(tracks, pipeline.sites, path)

    table = run_analysis(
        "restore",
        asdict(drawing),
        partial(analyse, rows_of=partial(restored_values, drawing=drawing)),
        pipeline,
        out=out,
        keep=keep,
        writers={**TABLE_WRITERS, ".nc": write_restored},
        # Rows for every value are large, and quicker to make again than to store.
        finer=1 + draws // _DRAWS_PER_BATCH,
        checkpoints=False,
    )
    if keep is None and isinstance(data, pd.Series | pd.DataFrame):
        table = like_pandas(table, data, pipeline.reading)
    elif keep is None and hasattr(data, "coords"):
        dataset = as_dataset(restored_tracks(table), pipeline.sites)
        return like_xarray(dataset, cast("Xarray", data), pipeline.reading)
    return with_to_xarray(table, datasets.restored_dataset, pipeline.sites)


def _with_rain(dataset: Any, options: Mapping[str, Any]) -> list[str] | None:
    """A Dataset's usual elements and its rain, if that is among the others and needs no options."""
    reading = ReadOptions.of(column=options.get("column"), checking=True)
    with suppress(StationwiseError):  # The reading itself reports that.
        held = variables_of(dataset, reading)
        rain = [dataset[name] for name, element in held.items() if element == "PRCP"]
        if 0 < len(rain) < len(held) and all("units" in one.attrs for one in rain):
            return list(held.values())
    return None


@public
def count_days(
    data: Data,
    *,
    element: Elements = None,
    at_least: str | None = None,
    above: str | None = None,
    at_most: str | None = None,
    below: str | None = None,
    months: str | int | Iterable[int] | None = None,
    year_starts: int | None = None,
    out: Out | None = None,
    keep: int | None = None,
    **options: Unpack[DecodeOptions],
) -> pd.DataFrame:
    """Count each year's days beyond a threshold, which may be in any unit.

    Parameters
    ----------
    data : Decoding, or any data that `decode` takes
        Daily or hourly records.
    element : str or sequence of str, optional
        The elements to use. By default all that are decoded.
    at_least, above, at_most, below : str, optional
        The threshold with its unit, such as "90F". Give one of the four comparisons.
    months : int, str or iterable of int, optional
        Count only in this season, such as `[12, 1, 2]`. By default in the whole year.
    year_starts : int, optional
        The year's first month: 7 for July to June. By default the season's first month, or January.
        A year is named by its first month.
    out : path, optional
        A `.csv` or `.parquet` file to write.
    keep : int, optional
        Return only the first so many series, to write a large archive in flat memory.

    Returns
    -------
    pandas.DataFrame
        station, element, year, days (with data), complete, and three counts: `naive` compares the
        archived value, `as_read` what the observer wrote, and `expected` the true value. Of
        homogenised data, all three include the adjustment. Its `to_xarray()` gives a CF Dataset by
        time.

    References
    ----------
    Rhines et al. (2015), doi:10.1002/qj.2612, section 4.

    Examples
    --------
    >>> archived = [round((f - 32) / 1.8, 1) for f in range(20, 100)]
    >>> count_days(archived, unit="C", at_least="90F")[["naive", "as_read", "expected"]]
       naive  as_read  expected
    0      9     10.0       9.5
    """
    comparisons = {"at_least": at_least, "above": above, "at_most": at_most, "below": below}
    threshold = Threshold.of(**comparisons)
    season = Season.of(months)
    month = whole_number(
        "--year-starts", season.first_month if year_starts is None else year_starts, 1, 12
    )
    rows_of = partial(yearly_counts, threshold=threshold, season=season, year_starts=month)
    step, pipeline = partial(analyse, rows_of=rows_of), pipeline_for(data, element, options)
    settings = comparisons | {"months": season.months, "year_starts": month}
    table = run_analysis("count", settings, step, pipeline, out=out, keep=keep)
    passing = next(
        f"{how.replace('_', ' ')} {x}" for how, x in comparisons.items() if x is not None
    )
    table.attrs |= {"threshold": passing, "months": list(season.months)}
    return with_to_xarray(table, datasets.counts_dataset, pipeline.sites, month)


@public
def quantile_trend(
    data: Data,
    *,
    element: Elements = None,
    quantile: float | Iterable[float] = (0.05, 0.5, 0.95),
    months: str | int | Iterable[int] | None = None,
    start: int | None = None,
    end: int | None = None,
    draws: int = 32,
    seed: int = 0,
    out: Out | None = None,
    keep: int | None = None,
    **options: Unpack[PipelineOptions],
) -> pd.DataFrame:
    """Trends in quantiles, by regression on restored values.

    Parameters
    ----------
    data : Decoding, or any data that `decode` takes
        Records with dates.
    element : str or sequence of str, optional
        The elements to use. By default all that are decoded.
    quantile : float or iterable of float, default (0.05, 0.5, 0.95)
        Levels between 0 and 1.
    months : int, str or iterable of int, optional
        The season, such as `[12, 1, 2]`. It stays whole across New Year, and has the year in which
        it begins. By default the calendar year.
    start, end : int, optional
        The years of the first and the last season.
    draws : int, default 32
        How many restorations the trend is averaged over.
    seed : int, default 0
        The seed of the draws.
    out : path, optional
        A `.csv` or `.parquet` file to write.
    keep : int, optional
        Return only the first so many series, to write a large archive in flat memory.

    Returns
    -------
    pandas.DataFrame
        station, element, quantile, naive, trend, lower, upper, unit, years, n, first_year,
        last_year, step_year and step_size. Slopes are per decade, and `naive` is that of the
        archived values, with their adjustments if they are homogenised. The 95% interval covers
        rounding, and the sampling error of autocorrelated days. The last two are empty unless a
        series that was not homogenised shows a step. Its `to_xarray()` gives a Dataset by quantile.

    References
    ----------
    Rhines et al. (2015), doi:10.1002/qj.2612, section 4.2.

    Examples
    --------
    >>> days = pd.date_range("1991-01-01", "2020-12-31")
    >>> warming = pd.Series(days.year - 1980.0, days, name="tmax")  # a degree a year
    >>> quantile_trend(warming, unit="C", quantile=0.5)["naive"].round(1).item()
    10.0
    """
    levels, season = as_quantiles(quantile), Season.of(months, start, end)
    drawing = Drawing(whole_number("--draws", draws, 1), seed)
    settings = {"quantiles": levels, **asdict(season), **asdict(drawing)}
    fit = partial(quantile_trends, quantiles=levels, season=season, drawing=drawing)
    step, pipeline = partial(fit_trends, fit=fit), pipeline_for(data, element, options)
    table = run_analysis("trend", settings, step, pipeline, out=out, keep=keep)
    table.attrs["months"] = list(season.months)
    return with_to_xarray(table, datasets.trends_dataset, pipeline.sites)


@public
def records(
    data: Data,
    *,
    element: Elements = None,
    lowest: bool = False,
    out: Out | None = None,
    keep: int | None = None,
    **options: Unpack[DecodeOptions],
) -> pd.DataFrame:
    """Every year that may hold a record, with its exact chance.

    Parameters
    ----------
    data : Decoding, or any data that `decode` takes
        Records with dates.
    element : str or sequence of str, optional
        The elements to use. By default all that are decoded.
    lowest : bool, default False
        Record lows instead of highs.
    out : path, optional
        A `.csv` or `.parquet` file to write.
    keep : int, optional
        Return only the first so many series, to write a large archive in flat memory.

    Returns
    -------
    pandas.DataFrame
        station, element, month, day, year, archived, corrected, probability, unit, time. Month and
        day are empty for the all-time record. Its `to_xarray()` gives a Dataset by time.

    References
    ----------
    Rhines et al. (2015), doi:10.1002/qj.2612, section 4.3.

    Examples
    --------
    >>> tied = pd.Series([90, 90], pd.to_datetime(["1936-07-14", "2012-07-14"]), name="tmax")
    >>> records(tied, unit="F").query("month == 7")["probability"].round(2).tolist()
    [0.5, 0.5]
    """
    step = partial(analyse, rows_of=partial(record_holders, lowest=lowest))
    pipeline = pipeline_for(data, element, options)
    table = run_analysis("records", {"lowest": lowest}, step, pipeline, out=out, keep=keep)
    return with_to_xarray(table, datasets.records_dataset, pipeline.sites)
