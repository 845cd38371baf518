"""Draw docs/overview.png: both main jobs on the simulated archive of `stationwise demo`."""

from io import BytesIO
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import stationwise as sw
from stationwise.api.demo import SEED
from stationwise.geo.region import all_land
from stationwise.report.canvas import house_style
from stationwise.report.colours import GREY, INK
from stationwise.report.figures.average import draw_series
from stationwise.report.figures.series import Levels, draw_levels
from stationwise.simulate.demo import daily_records, monthly_world

PICTURE = Path(__file__).parents[1] / "docs" / "overview.png"


def draw_decoding(axes: Axes) -> None:
    """A station that changed its unit, and then its step."""
    (decoded,) = sw.decode(daily_records(SEED)["SIMULATED03"][0].series)
    draw_levels(decoded, Levels.of(decoded), axes)
    axes.set_title("Precision decoding: how each value was read", loc="left")


def draw_average(axes: Axes) -> None:
    """The land average, against the truth that the stations sampled."""
    world, sample = monthly_world(SEED)
    average = sw.average(sample.network, field=False)
    truth = world.truth(all_land(), average.baseline).groupby("year")["anomaly"].mean()
    draw_series(average, [], axes)
    axes.plot(truth.index + 0.5, truth, ".", color=INK, markersize=3, zorder=4, label="truth")
    axes.legend(loc="upper left")
    axes.set_title(f"Land average: {len(average.stations):,} stations with breaks", loc="left")


def main() -> None:
    """Write the picture, with a palette to keep it small."""
    png = BytesIO()
    with house_style():
        figure = Figure((11, 3.9))
        draw_decoding(figure.add_axes((0.055, 0.2, 0.42, 0.71)))
        draw_average(figure.add_axes((0.565, 0.2, 0.42, 0.71)))
        figure.text(0.985, 0.035, "Simulated data", color=GREY, ha="right", size=11, weight="bold")
        figure.savefig(png, dpi=160)
    Image.open(png).convert("RGB").quantize(dither=Image.Dither.NONE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
