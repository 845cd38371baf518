import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from shapely.geometry import box, mapping
from statsmodels.api import WLS, add_constant

import stationwise as sw
from stationwise.report.figures.years import smoothed
from stationwise.report.printed import KINDS
from stationwise.report.words import signed

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def split(network, tmp_path_factory):
    """The folder of a run with two regions and a place."""
    halves = {"North": (5, 51, 16, 56), "South & <East>": (5, 47, 16, 51)}
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": mapping(box(*corners))}
        for name, corners in halves.items()
    ]
    parts = {
        "split": {"type": "FeatureCollection", "features": features},
        "split_by": "name",
        "places": pd.DataFrame({"name": ["Bonn"], "latitude": 50.7, "longitude": 7.1}),
    }
    folder = tmp_path_factory.mktemp("split")
    sw.average(network, region="Germany", out=folder, **parts)
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_each_figure_saves_as_vectors_within_its_page(kind, average, tmp_path):
    figure = average.plot(kind, months="DJF")
    figure.savefig(tmp_path / "figure.svg")
    assert "<image" not in (tmp_path / "figure.svg").read_text()
    assert figure.axes[0].get_title().startswith("Mean temperature of Germany, DJF 19")
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()


def test_the_users_axes_keep_their_style(average):
    with mpl.rc_context({"axes.titlesize": 7}):
        figure, grid = pyplot.subplots(1, len(KINDS))
        for kind, axes in zip(KINDS, grid, strict=True):
            assert average.plot(kind, ax=axes) is figure
    assert pyplot.get_fignums() == [figure.number]
    assert all(axes.has_data() and axes.title.get_size() == 7 for axes in grid)


def test_bars_and_stripes_are_the_seasons_own_anomalies(average):
    summers = average.seasons.query("season == 'JJA' and year >= 1960")
    bars = average.plot("bars", months="JJA", start=1960).axes[0].patches
    np.testing.assert_allclose([bar.get_center()[0] for bar in bars], summers["year"])
    np.testing.assert_allclose([bar.get_height() for bar in bars], summers["anomaly"])
    (stripes,) = average.plot("stripes", months=[6, 7, 8], start=1960).axes[0].collections
    np.testing.assert_allclose(stripes.get_array().ravel(), summers["anomaly"])


def test_the_maps_average_to_the_series(average):
    area = average.gridded.land_fraction * np.cos(np.radians(average.gridded.centres()[0]))
    anomaly = average.plot("anomaly_map", year=1970, months=7).axes[0].collections[0].get_array()
    normals = average.plot("normals_map", months=7).axes[0].collections[0].get_array()
    july = average.monthly.query("year == 1970 and month == 7").iloc[0]
    assert np.average(anomaly, weights=area) == pytest.approx(july["anomaly"], abs=0.01)
    assert np.average(anomaly + normals, weights=area) == pytest.approx(
        july["temperature"], abs=0.02
    )


def test_the_smooth_line_is_a_local_regression_also_across_gaps():
    years = pd.Series([*range(1900, 1930), *range(1940, 1990), 2050])
    values = pd.Series(np.random.default_rng(0).normal(size=len(years)))
    found = smoothed(years, values, 42)
    for at in (0, 29, 55, 79):
        weights = np.clip(1 - np.abs((years - years[at]) / 21) ** 3, 0, None) ** 3
        line = WLS(values, add_constant(years - years[at]), weights).fit()
        assert found[at] == pytest.approx(line.params["const"])
    assert found[-1] == values.iloc[-1]


def test_the_default_window_smooths_as_much_as_a_mean_of_thirty_years(average):
    label = average.plot("smoothed").axes[0].lines[-1].get_label()
    weights = smoothed(pd.Series(range(101)), pd.DataFrame(np.eye(101)), int(label.split()[2]))[50]
    assert 1 / np.sum(weights**2) == pytest.approx(30, abs=0.5)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("stripe", {}, "kinds of figure are bars, stripes"),
        ("bars", {"year": 1970}, "year= does not apply to bars"),
        ("normals_map", {"start": 1970}, "start= does not apply"),
        (None, {"months": "JJA"}, "months= does not apply to the overview"),
        ("bars", {"start": 1990}, "start= must be a whole number from 1 to 1985"),
        ("anomaly_map", {"year": 1990}, "1990"),
        ("bars", {"ax": [None]}, "one pair of axes"),
    ],
)
def test_what_cannot_be_drawn_is_refused(kind, options, message, average):
    with pytest.raises(sw.StationwiseError, match=message):
        average.plot(kind, **options)
    assert pyplot.get_fignums() == []


def test_regions_and_places_are_drawn_and_listed(split, page):
    result, report = sw.load(split), page(split)
    north, bonn = result.regions["North"], result.places["Bonn"]
    for part in (north, bonn):
        bars = part.plot("bars", months="DJF").axes[0].patches
        heights = [bar.get_height() for bar in bars]
        np.testing.assert_allclose(heights, part.series("DJF")["anomaly"])
    assert north.plot("anomaly_map").axes[0].get_ylim()[0] > 50
    with pytest.raises(sw.StationwiseError, match="Bonn has no field"):
        bonn.plot("normals_map")
    assert report.tables["Regions"]["region"].tolist() == list(result.regions)
    assert report.tables["Places"]["anomaly"][0] == signed(bonn.annual["anomaly"].iloc[-1])


def test_a_map_keeps_within_its_regions_border(average):
    axes = average.plot("normals_map").axes[0]
    axes.figure.canvas.draw()
    pixels = np.asarray(axes.figure.canvas.buffer_rgba())[::-1]
    # Aachen, and Vaals across the border, lie in one cell.
    aachen, vaals = axes.transData.transform([(6.2, 50.8), (5.9, 50.8)]).astype(int)
    assert pixels[aachen[1], aachen[0]].min() < 255 == pixels[vaals[1], vaals[0]].min()


def test_the_command_draws_from_a_folder(split, cli, tmp_path):
    folder, picture = split, tmp_path / "figures" / "summers.pdf"
    assert cli("plot", folder, "stripes", "--place", "Bonn", "--out", picture).status == 0
    assert "'North'?" in cli("plot", folder, "bars", "--region", "Nort", "--out", picture).err
    assert cli("plot", folder, "bars", "--months", "JJA", "--out", picture).status == 0
    assert picture.read_bytes().startswith(b"%PDF")
    refused = cli("plot", folder, "bars", "--year", 1970, "--out", picture)
    assert (refused.status, "--year does not apply to bars" in refused.err) == (2, True)
    assert "must end in" in cli("plot", folder, "bars", "--out", tmp_path / "bars.csv").err
    assert cli("plot", tmp_path / "absent", "bars", "--out", picture).status == 2
