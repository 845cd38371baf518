"""Maps of an average's field: its trend, a year's anomaly, and its normals."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.ticker import MaxNLocator

from stationwise.averaging.field import ANOMALY_STEP, COVERAGE_STEP, MISSING, Field
from stationwise.averaging.selection.caveats import POOR_COVERAGE
from stationwise.averaging.series import trend_weights
from stationwise.model.arrays import Floats, Mask
from stationwise.report import words
from stationwise.report.canvas import Panel, Plate
from stationwise.report.colours import DIVERGING, PALE, TEMPERATURES
from stationwise.report.figures.axis import ROUND_STEPS
from stationwise.report.figures.maps import ROOM_FOR_KEY, Map, Outline, height_over_width

# A narrower scale would make a pattern of what no network can measure.
NARROWEST_TRENDS, NARROWEST_DEGREES = 0.1, 1.0
# On a world map, whole cells for atolls would fill the Pacific.
_LEAST_LAND = 0.02


def trend_plate(field: Field, outline: Outline, first: int, last: int) -> Plate:
    """Each cell's trend over some years."""
    trend, poor = cell_trends(field, first, last), poorly_covered(field, first, last)

    def draw(axes: Axes) -> None:
        north, east = _extent(field, outline)
        chart = Map.around(axes, north, east, outline)
        scale = change_scale(trend, poor, NARROWEST_TRENDS)
        cells = _fill(chart, field, np.where(poor, np.nan, trend), scale)
        chart.key(cells, "Trend (°C per decade)", ticks=_ticks()).minorticks_off()

    caption = (
        f"The least-squares trend in each cell of {field.step:g}° that holds any of the region."
    )
    title = f"Trend over {words.span(first, last)}"
    if poor.any():
        title += " (grey: too few stations)"
        caption += (
            f" In grey cells the stations explain less than {POOR_COVERAGE:.0%} of the weather."
        )
    return Plate("Where it changed", caption, [Panel(title, draw)], 4.1, ROOM_FOR_KEY)


def normals_scale(normals: Floats) -> dict[str, Any]:
    """The colours of a map of temperatures."""
    return _stepped(TEMPERATURES, (0.04, 0.96), *_range(normals, NARROWEST_DEGREES))


def draw_map(
    field: Field, outline: Outline, values: Floats, scale: dict[str, Any], label: str, axes: Axes
) -> None:
    """A value in each cell, or grey for NaN, on axes that take the region's shape."""
    north, east = _extent(field, outline)
    cells = _fill(Map.fitted(axes, north, east, outline), field, values, scale)
    side = "right" if height_over_width(axes) > 1 else "bottom"
    key = axes.figure.colorbar(
        cells, ax=axes, location=side, label=label, ticks=_ticks(), shrink=0.7, aspect=30
    )
    key.minorticks_off()


def change_scale(change: Floats, poor: Mask, narrowest: float) -> dict[str, Any]:
    """Red for warmer and blue for colder. Changes of one sign get all the shades of theirs."""
    low, high = _range(change if poor.all() else change[~poor], narrowest)
    if low > 0:
        return _stepped(DIVERGING, (0.56, 1), low, high)
    if high < 0:
        return _stepped(DIVERGING, (0, 0.44), low, high)
    return _stepped(DIVERGING, (0, 1), min(low, -high), max(high, -low))


def cell_trends(field: Field, first: int, last: int) -> Floats:
    """The slope of each cell's months, in degrees per decade."""
    used = _months_of(field, first, last)
    weights = trend_weights(np.arange(len(used)), used)[used]
    return np.asarray(np.einsum("m,mc", weights, field.anomaly[used]) * ANOMALY_STEP)


def poorly_covered(field: Field, first: int, last: int) -> Mask:
    """Marks the cells in which the stations explain too little of those years' weather."""
    coverage = field.coverage[_months_of(field, first, last)].mean(axis=0) * COVERAGE_STEP
    return np.asarray(coverage < POOR_COVERAGE)


def _months_of(field: Field, first: int, last: int) -> Mask:
    year = (field.first_month + np.arange(len(field.anomaly))) // 12
    return np.asarray((year >= first) & (year <= last) & (field.anomaly[:, 0] != MISSING))


def _fill(chart: Map, field: Field, values: Floats, scale: dict[str, Any]) -> Any:
    shown = field.land_fraction >= _LEAST_LAND * chart.world
    north, east = (centres[shown] for centres in field.centres())
    return chart.cells(north, east, field.step, array=values[shown], **scale)


def _extent(field: Field, outline: Outline) -> list[Floats]:
    """Latitudes and longitudes that the map must hold."""
    if outline is not None:
        import shapely

        # A long edge, as of a box, must not pass for a gap in the region.
        return list(shapely.get_coordinates(shapely.segmentize(outline, 10)).T[::-1])
    return [np.add.outer([-field.step / 2, field.step / 2], x).ravel() for x in field.centres()]


def _range(values: Floats, narrowest: float) -> tuple[float, float]:
    low, high = np.quantile(values, [0.02, 0.98])
    margin = max(0.05 * (high - low), (narrowest - high + low) / 2)
    return low - margin, high + margin


def _stepped(name: str, shades: tuple[float, float], low: float, high: float) -> dict[str, Any]:
    levels = MaxNLocator(20, steps=ROUND_STEPS).tick_values(low, high)
    colours = ListedColormap(colormaps[name](np.linspace(*shades, len(levels) + 1)))
    return {
        "cmap": colours.with_extremes(bad=PALE),
        "norm": BoundaryNorm(levels, colours.N, extend="both"),
    }


def _ticks() -> MaxNLocator:
    return MaxNLocator(7, steps=ROUND_STEPS)
