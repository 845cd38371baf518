"""Draw plates, which are rows of panels: as SVG for a page, or through pyplot for `.plot()`.

Margins are fixed, in inches, because a layout engine would draw everything twice.
"""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO
from itertools import accumulate, pairwise
from string import ascii_lowercase
from textwrap import fill
from threading import RLock
from typing import Any, ClassVar

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from stationwise.model.errors import StationwiseError
from stationwise.report.colours import GREY, INK

# In inches. At 100 pixels to the inch, the width is that of the page.
WIDTH, ROOM_FOR_LEGEND = 10.0, 0.82
_NARROW_WIDTH, _NARROW_HEIGHT = 4.6, 2.8
_RIGHT, _ABOVE, _BELOW, _HEADING = 0.2, 0.36, 0.56, 0.34
PRINT_WIDTH, PRINT_HEIGHT = 6.7, 3.6
"""The width is that of the text on a page of A4 or Letter."""
_PRINT_DPI = 200
"""A PNG would print coarsely at a screen's resolution."""
_POINTS_PER_LETTER, _TWO_COLUMNS = 5.8, 340
# Dense layers in an SVG are images, which this keeps sharp on a high-resolution screen.
_RASTER_DPI = 150
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.0,
    "legend.borderaxespad": 0.2,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "stationwise",
    "svg.image_inline": True,
}
# Fonts for station names in scripts that DejaVu Sans lacks.
_OTHER_SCRIPTS = (
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Hiragino Sans"),
    *("Yu Gothic", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS"),
)
# Matplotlib's settings are global, so two threads would each restore the other's.
_STYLING = RLock()


@dataclass(frozen=True)
class Panel:
    """One pair of axes."""

    title: str
    draw: Callable[[Axes], object]
    share: float = 1
    """Its width, against those of the panels beside it."""
    margin: float = 0.75
    """The room on its left."""


@dataclass(frozen=True)
class Plate:
    """Panels side by side, and what a reader needs to know of them."""

    heading: str
    caption: str
    panels: Sequence[Panel]
    height: float = 2.4
    """The height of the axes, in inches."""
    below: float = _BELOW
    lead: bool = False
    """Whether it is a main chart, of one panel, which is drawn again to fit a phone."""

    template: ClassVar = "plate.html"

    def picture(self, *, narrow: bool = False) -> str:
        """The panels alone, as the address of an SVG image. It has the same bytes each time."""
        sink = BytesIO()
        plate = replace(self, height=min(self.height, _NARROW_HEIGHT)) if narrow else self
        with house_style(), warnings.catch_warnings():
            # Text stays text, for which the browser finds a font.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            tall = _ABOVE + plate.height + plate.below
            figure = Figure((_NARROW_WIDTH if narrow else WIDTH, tall))
            _draw(figure, plate, tall, iter(ascii_lowercase * (len(self.panels) > 1)))
            metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(sink, format="svg", dpi=_RASTER_DPI, metadata=metadata)
        return f"data:image/svg+xml;base64,{b64encode(sink.getvalue()).decode()}"

    def edges(self, width: float = WIDTH) -> list[float]:
        """Where each panel ends, as shares of the width, after a zero."""
        room = width - _RIGHT - sum(panel.margin for panel in self.panels)
        unit = room / sum(panel.share for panel in self.panels)
        widths = ((panel.margin + unit * panel.share) / width for panel in self.panels)
        return list(accumulate(widths, initial=0.0))


class _ShownOnce(Figure):
    def _repr_html_(self) -> Any:
        """Close the figure, or a notebook would show it twice: as a result, and as open."""
        from matplotlib import pyplot

        if "inline" in pyplot.get_backend():
            pyplot.close(self)
        return super()._repr_html_()


def stacked(plates: Sequence[Plate]) -> Figure:
    """The plates one above the other, under their headings, in a figure that pyplot can show."""
    heights = [_HEADING + _ABOVE + plate.height + plate.below for plate in plates]
    letters = iter(ascii_lowercase * (sum(len(plate.panels) for plate in plates) > 1))
    with new_figure((WIDTH, sum(heights))) as figure:
        for number, plate in enumerate(plates):
            top = sum(heights[number:]) - _HEADING
            figure.text(0.012, (top + 0.06) / sum(heights), plate.heading, size=11, weight="bold")
            _draw(figure, plate, top, letters)
    return figure


def alone(panel: Panel, axes: Axes | None, height: float = PRINT_HEIGHT) -> Figure:
    """One panel under its title: on the user's axes, or on a figure for print in our style."""
    if axes is None:
        with new_figure((PRINT_WIDTH, height), "compressed", _PRINT_DPI) as fresh:
            return alone(panel, fresh.add_subplot())
    if not isinstance(axes, Axes):
        raise StationwiseError(f"ax must be one pair of axes, but is {type(axes).__name__}.")
    letters = round(size_in_points(axes)[0] / _POINTS_PER_LETTER)
    panel.draw(axes)
    figure = axes.get_figure(root=True)
    assert figure is not None
    axes.set_title(fill(panel.title, max(letters, 20)), parse_math=False)
    return figure


@contextmanager
def new_figure(
    inches: tuple[float, float], layout: str = "none", dpi: int | None = None
) -> Iterator[Figure]:
    """A figure that pyplot can show, to be drawn in our style within the block."""
    from matplotlib import pyplot

    # Outside the style: the first figure starts the backend, whose settings must outlast it.
    figure = pyplot.figure(
        figsize=inches, dpi=dpi, FigureClass=_ShownOnce, facecolor="white", layout=layout
    )
    with house_style():
        mpl.rcParams["font.family"] = _installed_fonts()
        yield figure
        # Ticks are made when first needed, and take the settings of that moment.
        for axes in figure.axes:
            axes.get_xticklabels(), axes.get_yticklabels()


@contextmanager
def house_style() -> Iterator[None]:
    """Draw in our style whatever the user's is, and leave theirs as it was."""
    with _STYLING, mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        yield


@cache
def _installed_fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["sans-serif", *(name for name in _OTHER_SCRIPTS if name in installed)]


def _draw(figure: Figure, plate: Plate, top: float, letters: Iterator[str]) -> None:
    width, total = figure.get_size_inches()
    bottom = top - _ABOVE - plate.height
    for panel, (start, end) in zip(plate.panels, pairwise(plate.edges(width)), strict=True):
        left = start + panel.margin / width
        axes = figure.add_axes((left, bottom / total, end - left, plate.height / total))
        letter = next(letters, "")
        # A stated height spares Matplotlib a search for what the title might overlap.
        title = f"({letter}) {panel.title}" if letter else panel.title
        axes.set_title(title, loc="left", y=1, pad=7, size=10)
        panel.draw(axes)


def size_in_points(axes: Axes) -> tuple[float, float]:
    """The width and height of the axes."""
    points_per_pixel = 72 / axes.figure.dpi
    return axes.bbox.width * points_per_pixel, axes.bbox.height * points_per_pixel


def legend_below(axes: Axes, **options: Any) -> None:
    """Put a long legend under the axis' label, on a plate that has `ROOM_FOR_LEGEND`."""
    corner = 0, -36 / size_in_points(axes)[1]
    axes.legend(loc="upper left", bbox_to_anchor=corner, ncols=10, handlelength=0.9, **options)


def legend_inside(axes: Axes) -> None:
    """Put the legend within the axes, in room that is made for it above the data."""
    legend = axes.legend(loc="upper left", ncols=1 + (size_in_points(axes)[0] > _TWO_COLUMNS))
    taken = min(1.15 * legend.get_window_extent().height / axes.bbox.height, 0.5)
    low, high = axes.get_ylim()
    axes.set_ylim(low, low + (high - low) / (1 - taken))


def legend_above(axes: Axes, **options: Any) -> None:
    """Put the legend on the title's line, where it hides no data."""
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=10, borderpad=0.2, **options)
