"""An average's figures for print: one at a time, with a title, on any axes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stationwise.averaging.result import Average
from stationwise.averaging.seasons import Season
from stationwise.model.checks import whole_number
from stationwise.model.errors import StationwiseError
from stationwise.model.month_names import Months
from stationwise.report import warming, words
from stationwise.report.canvas import PRINT_HEIGHT, PRINT_WIDTH, Panel, alone
from stationwise.report.figures import fields, years
from stationwise.report.figures.maps import height_over_width

KINDS = {
    "bars": ("ax", "months", "start"),
    "stripes": ("ax", "months", "start"),
    "smoothed": ("ax", "months", "start", "window"),
    "anomaly_map": ("ax", "months", "year"),
    "normals_map": ("ax", "months"),
}
"""The options that each figure takes."""
# In inches.
_TALLEST_MAP, _AROUND_MAP = 7.0, 1.3


@dataclass(frozen=True)
class _Drawing:
    title: str
    draw: Callable[[Axes], None]
    height: float | None = PRINT_HEIGHT
    """None for a map, whose shape decides."""


def plot_for_print(
    average: Average,
    kind: str,
    *,
    ax: Axes | None = None,
    months: Months = None,
    year: int | None = None,
    start: int | None = None,
    window: int | None = None,
) -> Figure:
    """Draw one of `KINDS`, on a new figure in our style unless axes are given."""
    season = Season.of(months)
    if kind == "anomaly_map":
        drawing = _anomaly_map(average, season, year)
    elif kind == "normals_map":
        drawing = _normals_map(average, season)
    else:
        drawing = _series(average, kind, season, start, window)
    figure = alone(Panel(drawing.title, drawing.draw), ax, drawing.height or _TALLEST_MAP)
    if ax is None and drawing.height is None:
        height = 0.9 * PRINT_WIDTH * height_over_width(figure.axes[0]) + _AROUND_MAP
        figure.set_figheight(min(height, _TALLEST_MAP))
    return figure


def _series(
    average: Average, kind: str, season: Season, start: int | None, window: int | None
) -> _Drawing:
    table, label = _years(average, season), _anomaly_label(average)
    if start is not None:
        table = table[table["year"] >= whole_number("--start", start, 1, table["year"].max())]
    title = _title(average, season, words.span(*table["year"].iloc[[0, -1]]))
    if kind == "stripes":
        return _Drawing(title, partial(years.draw_stripes, years=table, label=label), 2.8)
    if kind == "bars":
        return _Drawing(title, partial(years.draw_bars, years=table, label=label))
    width = years.SMOOTHING_YEARS if window is None else whole_number("--window", window, 5)
    return _Drawing(title, partial(years.draw_smoothed, years=table, label=label, window=width))


def _anomaly_map(average: Average, season: Season, year: int | None) -> _Drawing:
    year = int(_years(average, season)["year"].max()) if year is None else year
    anomaly, field = average.anomaly_map(year, season.months), average.gridded
    assert field is not None
    poor = fields.poorly_covered(field, year, year)
    scale = fields.change_scale(anomaly, poor, fields.NARROWEST_DEGREES)
    label = _anomaly_label(average) + "\nGrey: too few stations" * bool(poor.any())
    shown = np.where(poor, np.nan, anomaly)
    draw = partial(fields.draw_map, field, average.outline, shown, scale, label)
    return _Drawing(_title(average, season, f"{year}: the anomaly"), draw, None)


def _normals_map(average: Average, season: Season) -> _Drawing:
    normals, field = average.normals_map(season.months), average.gridded
    assert field is not None
    baseline = words.span(*average.baseline)
    scale, label = fields.normals_scale(normals), f"Normal of {baseline} (°C)"
    draw = partial(fields.draw_map, field, average.outline, normals, scale, label)
    return _Drawing(_title(average, season, baseline), draw, None)


def _years(average: Average, season: Season) -> pd.DataFrame:
    table = average.series(season.months)
    if table.empty:
        raise StationwiseError(
            f"The series has no complete {season.name}. Give months that it has, with `--months`."
        )
    return table


def _title(average: Average, season: Season, period: str) -> str:
    return f"{warming.subject(average)}, {f'{season.name} ' * (season != Season())}{period}"


def _anomaly_label(average: Average) -> str:
    return f"Anomaly from {words.span(*average.baseline)} (°C)"
