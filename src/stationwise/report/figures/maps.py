"""Maps with coastlines: Equal Earth for the world, and plain degrees for a part of it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colorbar import Colorbar
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from stationwise.geo.geography import map_lines
from stationwise.model.arrays import Floats
from stationwise.report.canvas import size_in_points
from stationwise.report.colours import GREY

Outline = NDArray[np.object_] | None
"""A region's Shapely polygons, if it has any."""

ROOM_FOR_KEY = 0.95
"""Inches below a map that has a colour bar."""
_WIDEST_REGION, _LEAST_HEIGHT = 200, 3.0
"""Degrees. Wider regions get a world map, and smaller ones enough room to show a coast."""
_MARGIN = 1.12
_LEAST_HOLE = 0.05
"""Square degrees. Smaller holes in an outline are mostly gaps between its states' shapes."""
_TOP_LAYER = 1.4
"""All that is drawn below this z-order becomes one image."""


@dataclass(frozen=True)
class Map:
    """Axes that show some places, with the coasts."""

    axes: Axes
    centre: float
    """The longitude in the middle."""
    world: bool
    border: Path | None = None
    """Of the region, which its cells stay within."""

    @classmethod
    def around(
        cls, axes: Axes, latitude: ArrayLike, longitude: ArrayLike, outline: Outline = None
    ) -> Self:
        """Fill the axes with a map that holds these places. All its layers become one image."""
        width, height = size_in_points(axes)
        axes.set_rasterization_zorder(_TOP_LAYER)
        return cls._framed(axes, latitude, longitude, outline, width / height)

    @classmethod
    def fitted(
        cls, axes: Axes, latitude: ArrayLike, longitude: ArrayLike, outline: Outline
    ) -> Self:
        """Give the axes the shape of these places, which they keep in any layout."""
        chart = cls._framed(axes, latitude, longitude, outline, None)
        axes.set_aspect(1 if chart.world else 1 / _narrowing(np.mean(axes.get_ylim())))
        return chart

    @classmethod
    def _framed(
        cls,
        axes: Axes,
        latitude: ArrayLike,
        longitude: ArrayLike,
        outline: Outline,
        shape: float | None,
    ) -> Self:
        """Frame the places, also across the date line. `shape` is the width over the height."""
        used = np.unique(np.asarray(longitude, float) % 360)
        gaps = np.diff(used, prepend=used[-1] - 360)
        west, width = used[gaps.argmax()], 360 - gaps.max()
        world = width > _WIDEST_REGION
        chart = cls(axes, 0 if world else (west + width / 2 + 180) % 360 - 180, world)
        if world:
            chart._frame_world(shape)
        else:
            chart._frame_region(np.asarray(latitude, float), width, shape)
            if outline is not None:
                # These coasts are coarser than the outline, so its cells must hide them.
                chart._trace(map_lines("coast"), color="#999999", linewidth=0.5, zorder=0.9)
                return replace(chart, border=chart._outlined(outline))
            chart._trace(map_lines("border"), color="#777777", linewidth=0.5)
        chart._trace(map_lines("coast"), color="#444444", linewidth=0.35 if world else 0.6)
        return chart

    def project(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Floats, Floats]:
        """Where places lie on the axes."""
        return self._placed(np.asarray(latitude, float), self._east(longitude))

    def dots(self, latitude: ArrayLike, longitude: ArrayLike, of: int, **style: Any) -> Any:
        """Mark stations, with dots that suit a map `of` so many."""
        area = np.clip(4 * size_in_points(self.axes)[0] / np.sqrt(of) / 8, 1.2, 30)
        x, y = self.project(latitude, longitude)
        return self.axes.scatter(x, y, area, linewidths=0, zorder=1.3, **style)

    def cells(self, latitude: Floats, longitude: Floats, step: float, **style: Any) -> Any:
        """Colour the grid cells with these centres."""
        north = latitude[:, None] + step * np.array([-0.5, -0.5, 0.5, 0.5])
        east = self._east(longitude)[:, None] + step * np.array([-0.5, 0.5, 0.5, -0.5])
        corners = np.stack(self._placed(north, east), axis=-1)
        # As vectors, they need edges of their own colour to close the seams between them.
        vectors = self.axes.get_rasterization_zorder() is None
        style |= {"edgecolors": "face", "linewidths": 0.2 * vectors, "antialiaseds": False}
        cells = PolyCollection(corners, zorder=1, **style)  # type: ignore[arg-type]
        if self.border is not None:
            cells.set_clip_path(self.border, self.axes.transData)
        return self.axes.add_collection(cells, autolim=False)

    def key(self, shown: ScalarMappable, label: str, **options: Any) -> Colorbar:
        """A colour bar under the map."""
        width, height = size_in_points(self.axes)
        share, gap = min(0.7, 250 / width), 12 if self.world else 30
        bar = self.axes.inset_axes(((1 - share) / 2, -gap / height, share, 7 / height))
        return self.axes.figure.colorbar(
            shown, bar, orientation="horizontal", label=label, **options
        )

    def _east(self, longitude: ArrayLike) -> Floats:
        return np.asarray((np.asarray(longitude) - self.centre + 180) % 360 - 180, np.float64)

    def _placed(self, north: Floats, east: Floats) -> tuple[Floats, Floats]:
        return _equal_earth(north, east) if self.world else (east + self.centre, north)

    def _trace(self, lines: Floats, **style: Any) -> None:
        east = self._east(lines[:, 0])
        # A line that leaves by one edge must not be drawn across to the other.
        east[1:][np.abs(np.diff(east)) > 180] = np.nan
        self.axes.plot(*self._placed(lines[:, 1], east), **{"zorder": 1.2, **style})

    def _outlined(self, outline: NDArray[np.object_]) -> Path:
        """Draw a region's polygons, and return them as one path."""
        import shapely

        # Normalised, holes run against their polygons, and so stay empty.
        rings = shapely.get_rings(shapely.normalize(outline))
        slivers = shapely.is_ccw(rings) & (shapely.area(shapely.polygons(rings)) < _LEAST_HOLE)
        corners, ring = shapely.get_coordinates(rings[~slivers], return_index=True)
        steps = np.where(np.diff(ring, prepend=-1), Path.MOVETO, Path.LINETO)
        path = Path(np.column_stack(self.project(corners[:, 1], corners[:, 0])), steps)
        self.axes.add_artist(PathPatch(path, fill=False, color="#444444", lw=0.6, zorder=1.2))
        return path

    def _frame_world(self, shape: float | None) -> None:
        side = np.linspace(-90, 90, 61)
        north = np.concatenate([side, side[::-1], [-90]])
        x, y = _equal_earth(north, np.append(np.repeat([180, -180], len(side)), 180))
        self.axes.plot(x, y, color=GREY, linewidth=0.6)
        shape = shape or x.max() / y.max()
        half = 1.01 * max(x.max(), y.max() * shape)
        self.axes.set(xlim=(-half, half), ylim=(-half / shape, half / shape))
        self.axes.set_axis_off()

    def _frame_region(self, latitude: Floats, degrees_wide: float, shape: float | None) -> None:
        middle = (latitude.min() + latitude.max()) / 2
        tall, wide = _MARGIN * float(np.ptp(latitude)), _MARGIN * degrees_wide
        if shape:
            ratio = shape / _narrowing(middle)
            tall = min(max(tall, wide / ratio, _LEAST_HEIGHT), 180)
            wide = min(tall * ratio, 360)
        south = np.clip(middle - tall / 2, -90, max(90 - tall, -90))
        self.axes.set(
            xlim=(self.centre - wide / 2, self.centre + wide / 2), ylim=(south, south + tall)
        )
        self.axes.spines[:].set_visible(True)
        for axis, ends in ((self.axes.xaxis, "WE"), (self.axes.yaxis, "SN")):
            axis.set_major_locator(MaxNLocator(5, steps=(1, 2, 3, 5, 6, 10), integer=True))
            axis.set_major_formatter(FuncFormatter(partial(_degrees, ends)))


def height_over_width(axes: Axes) -> float:
    """The shape of a fitted map."""
    return axes.get_data_ratio() * float(axes.get_aspect())


def _narrowing(latitude: Any) -> float:
    """A degree of longitude against one of latitude, with which shapes are true at `latitude`."""
    return float(max(np.cos(np.radians(latitude)), 0.3))


def _degrees(ends: str, angle: float, _position: int) -> str:
    angle = (angle + 180) % 360 - 180
    return f"{abs(angle):g}°" + ends[int(angle > 0)] * (bool(angle % 180))


def _equal_earth(latitude: Floats, longitude: Floats) -> tuple[Floats, Floats]:
    """The equal-area projection of Šavrič, Patterson and Jenny (2019)."""
    height = np.polynomial.Polynomial([0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796])
    theta = np.arcsin(np.sqrt(3) / 2 * np.sin(np.radians(latitude)))
    x = 2 / np.sqrt(3) * np.radians(longitude) * np.cos(theta) / height.deriv()(theta)
    return x, height(theta)
