"""Draw plates, which are rows of panels: as SVG for a page, or through pyplot for `.plot()`.

Margins are fixed, in inches, because a layout engine would draw everything twice.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from string import ascii_lowercase
from threading import RLock
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from stationwise.report.colours import GREY, INK

# In inches. At 100 pixels to the inch, the width is that of the page.
WIDTH, ROOM_FOR_LEGEND = 10.0, 0.82
_RIGHT, _ABOVE, _BELOW, _HEADING = 0.2, 0.36, 0.56, 0.34
# Dense layers in an SVG are images, which this keeps sharp on a high-resolution screen.
_RASTER_DPI = 200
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

    def svg(self) -> bytes:
        """The panels alone, the same bytes each time."""
        sink = BytesIO()
        with house_style(), warnings.catch_warnings():
            # Text stays text, for which the browser finds a font.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            figure = Figure((WIDTH, _ABOVE + self.height + self.below))
            _draw(
                figure, self, figure.get_figheight(), iter(ascii_lowercase * (len(self.panels) > 1))
            )
            metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(sink, format="svg", dpi=_RASTER_DPI, metadata=metadata)
        return sink.getvalue()


class _ShownOnce(Figure):
    def _repr_html_(self) -> Any:
        """Close the figure, or a notebook would show it twice: as a result, and as open."""
        from matplotlib import pyplot

        if "inline" in pyplot.get_backend():
            pyplot.close(self)
        return super()._repr_html_()


def stacked(plates: Sequence[Plate]) -> Figure:
    """The plates one above the other, under their headings, in a figure that pyplot can show."""
    from matplotlib import pyplot

    heights = [_HEADING + _ABOVE + plate.height + plate.below for plate in plates]
    # Outside the style: the first figure starts the backend, whose settings must outlast it.
    figure = pyplot.figure(figsize=(WIDTH, sum(heights)), FigureClass=_ShownOnce, facecolor="white")
    figure.set_layout_engine("none")
    letters = iter(ascii_lowercase * (sum(len(plate.panels) for plate in plates) > 1))
    with house_style():
        mpl.rcParams["font.family"] = _installed_fonts()
        for number, plate in enumerate(plates):
            top = sum(heights[number:]) - _HEADING
            figure.text(0.012, (top + 0.06) / sum(heights), plate.heading, size=11, weight="bold")
            _draw(figure, plate, top, letters)
        # Ticks are made when first needed, and take the settings of that moment.
        for axes in figure.axes:
            axes.get_xticklabels(), axes.get_yticklabels()
    return figure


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
    room = WIDTH - _RIGHT - sum(panel.margin for panel in plate.panels)
    unit = room / sum(panel.share for panel in plate.panels)
    left, bottom, total = 0.0, top - _ABOVE - plate.height, figure.get_figheight()
    for panel in plate.panels:
        left, width = left + panel.margin, unit * panel.share
        axes = figure.add_axes((left / WIDTH, bottom / total, width / WIDTH, plate.height / total))
        letter = next(letters, "")
        # A stated height spares Matplotlib a search for what the title might overlap.
        title = f"({letter}) {panel.title}" if letter else panel.title
        axes.set_title(title, loc="left", y=1, pad=7, size=10)
        panel.draw(axes)
        left += width


def size_in_points(axes: Axes) -> tuple[float, float]:
    """The width and height of the axes."""
    points_per_pixel = 72 / axes.figure.dpi
    return axes.bbox.width * points_per_pixel, axes.bbox.height * points_per_pixel


def legend_below(axes: Axes, **options: Any) -> None:
    """Put a long legend under the axis' label, on a plate that has `ROOM_FOR_LEGEND`."""
    corner = 0, -36 / size_in_points(axes)[1]
    axes.legend(loc="upper left", bbox_to_anchor=corner, ncols=10, handlelength=0.9, **options)


def legend_above(axes: Axes, **options: Any) -> None:
    """Put the legend on the title's line, where it hides no data."""
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=10, borderpad=0.2, **options)
