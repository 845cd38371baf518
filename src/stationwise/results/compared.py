"""The series that `compare=` names, read into tables."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from stationwise.averaging.result import Average
from stationwise.io.options import ReadOptions
from stationwise.io.published import read_published
from stationwise.io.side_files import SideFile
from stationwise.model.errors import StationwiseError
from stationwise.store.record import written_by

OneSeries: TypeAlias = SideFile | Average
Compared: TypeAlias = OneSeries | Sequence[OneSeries] | Mapping[str, OneSeries] | None


def named_sources(compare: Compared) -> dict[str, OneSeries]:
    """The files, DataFrames or averages of `compare=`, by their names in legends."""
    if isinstance(compare, Mapping):
        return {str(name): source for name, source in compare.items()}
    if compare is None:
        return {}
    named: dict[str, OneSeries] = {}
    for source in compare if isinstance(compare, list | tuple) else [compare]:
        unnamed = f"average of {source.region}" if isinstance(source, Average) else "published"
        name = Path(source).name if isinstance(source, str | PathLike) else unnamed
        named[f"{name} ({len(named) + 1})" if name in named else name] = source
    return named


def read_compared(
    compare: Compared, options: ReadOptions | None = None, region: str = ""
) -> dict[str, pd.DataFrame]:
    """Each series of `compare=`: year, anomaly and, unless it is annual, month."""
    found = {}
    for name, source in named_sources(compare).items():
        series = _series_of(source, options, region)
        column = None if isinstance(compare, Mapping) else series.attrs.get("column")
        found[f"{name}: {column}" if column else name] = series
    return found


def _series_of(source: object, options: ReadOptions | None, region: str) -> pd.DataFrame:
    if isinstance(source, Average):
        return source.monthly[["year", "month", "anomaly"]]
    if isinstance(source, str | PathLike) and written_by(Path(source).expanduser()) == "average":
        source = Path(source, "monthly.csv")
    if isinstance(source, str | PathLike | pd.DataFrame):
        return read_published(source, options, region)
    raise StationwiseError(
        "compare= takes files, DataFrames of year, month and anomaly, or other averages, but got "
        f"{type(source).__name__}."
    )
