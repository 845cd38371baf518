import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgb

import stationwise as sw
from stationwise.model.series import Site
from stationwise.precision import catalogue
from stationwise.report.colours import protocol_colour
from stationwise.report.figures.axis import on_calendar
from stationwise.report.figures.maps import _equal_earth
from stationwise.report.figures.series import Levels
from tests.daily_files import simulated_station, write_stations

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def decoding():
    return sw.decode(simulated_station(0))


def texts(figure):
    figure.canvas.draw()
    return {text.get_text() for text in figure.findobj(mpl.text.Text)}


def test_the_dots_count_every_value_in_their_window(decoding):
    one = decoding.decoded[0]
    levels, values = Levels.of(one), one.series.values
    inside = values[(levels.window[0] < values) & (values < levels.window[1])]
    drawn = one.lookup.archived[levels.row].repeat(levels.count)
    assert sorted(drawn) == sorted(inside)


def test_the_users_settings_neither_change_nor_change_the_page(decoding, tmp_path):
    sw.decode(decoding, out=tmp_path / "plain")
    with mpl.rc_context({"font.size": 30, "svg.fonttype": "path", "figure.autolayout": True}):
        before = dict(mpl.rcParams)
        sw.decode(decoding, out=tmp_path / "styled")
        assert "1F" in texts(decoding.plot())
        assert dict(mpl.rcParams) == before
    plain, styled = (tmp_path / name / "report.html" for name in ("plain", "styled"))
    assert plain.read_bytes() == styled.read_bytes()


def test_a_notebook_that_displays_a_figure_does_not_show_it_again(decoding, monkeypatch):
    figure = decoding.decoded[0].plot()
    assert pyplot.get_fignums() == [figure.number]
    monkeypatch.setattr(pyplot, "get_backend", lambda: "inline")
    figure._repr_html_()
    assert pyplot.get_fignums() == []


def test_dollars_in_a_name_are_no_formula():
    name = r"$\bad{$ Ås"
    figure = sw.decode(replace(simulated_station(0)[0], station=name)).plot()
    assert f"{name}: TMAX" in texts(figure)


def test_an_archive_is_drawn_whole_or_by_station(tmp_path):
    inputs = write_stations(tmp_path / "in", 21)
    archive = sw.decode_archive(inputs, out=tmp_path / "out", values=False, report=False)
    assert "How TMIN was read" in texts(archive.plot())
    assert "SIM00000020 TMIN" in texts(archive.plot(element="tmin"))
    assert "SIM00000003: TMAX" in texts(archive.plot("SIM00000003"))
    assert "21 stations" in archive._repr_html_()
    with pytest.raises(sw.StationwiseError, match="no station 'Oslo'"):
        archive.plot("Oslo")


def test_an_average_draws_its_own_numbers(average):
    other = average.monthly[["year", "month", "anomaly"]]
    axes = average.plot(compare={"theirs": other}).axes[0]
    lines = {line.get_label(): line.get_ydata() for line in axes.lines}
    np.testing.assert_allclose(lines["this average"], average.annual["anomaly"])
    np.testing.assert_allclose(lines["theirs"], average.annual["anomaly"], atol=1e-6)
    assert "Trend (°C per decade)" in texts(average.plot_trend_map(1960, 1980))
    assert "Distance (km)" in texts(average.plot_fit())
    with pytest.raises(sw.StationwiseError, match="does not cover 1900-1985"):
        average.plot_trend_map(1900)


def test_a_station_is_drawn_with_its_breaks(average):
    station = average.breaks["station"].iloc[0]
    breaks = average.breaks[average.breaks["station"] == station]
    (lines,) = average.plot(station).axes[1].collections
    drawn = [segment[0, 0] for segment in lines.get_segments()]
    np.testing.assert_allclose(drawn, breaks["year"] + (breaks["month"] - 1) / 12)
    with pytest.raises(sw.StationwiseError, match="'Oslo' is not one station"):
        average.plot("Oslo")


def test_lines_do_not_bridge_missing_years(average):
    spread = on_calendar(average.annual[average.annual["year"] != 1960])
    assert spread.index[spread["anomaly"].isna()].tolist() == [1960.5]


def test_a_network_is_drawn(network):
    assert "Stations with a mean" in texts(sw.Network(**vars(network)).plot())


@pytest.mark.parametrize(
    ("analysis", "options", "label"),
    [
        (sw.count_days, {"at_least": "90F"}, "as read"),
        (sw.quantile_trend, {"draws": 2}, "Trend (°C per decade)"),
        (sw.records, {}, "Chance of holding it (%)"),
        (sw.restore, {}, "restored"),
    ],
)
def test_the_analyses_tables_are_drawn(analysis, options, label, decoding):
    assert label in texts(sw.plot(analysis(decoding, element="TMAX", **options)))


@pytest.mark.parametrize(
    ("analysis", "options", "title"),
    [
        (sw.count_days, {"at_least": "90F"}, "TMAX at least 90 °F, all year"),
        (sw.quantile_trend, {"draws": 1, "months": [6, 7, 8]}, "TMAX, JJA"),
    ],
)
def test_a_figure_names_its_threshold_and_season_on_any_axes(analysis, options, title, decoding):
    table, axes = analysis(decoding, **options), pyplot.figure().add_subplot()
    maxima = table[table["element"] == "TMAX"]
    assert any(title in text for text in texts(sw.plot(maxima)))
    assert sw.plot(maxima, ax=axes) is axes.figure
    assert title in axes.get_title()
    with pytest.raises(sw.StationwiseError, match="ax holds one series"):
        sw.plot(table, ax=axes)


def test_tables_of_many_series_and_other_tables(decoding):
    many = sw.decode([simulated_station(number)[0] for number in range(7)])
    drawn = texts(sw.plot(sw.quantile_trend(many, quantile=0.9, draws=1)))
    assert "TMAX, all year, quantile 0.9. Trends of 7 series" in drawn
    with pytest.raises(sw.StationwiseError, match="has 7 series"):
        sw.plot(sw.count_days(many, at_least="90F"))
    with pytest.raises(sw.StationwiseError, match="Expected rows from count_days"):
        sw.plot(decoding.segments)


def test_the_world_map_keeps_areas():
    latitude, step = np.linspace(-85, 85, 35), 1e-4
    width, south = _equal_earth(latitude - step / 2, np.ones(35))
    height = _equal_earth(latitude + step / 2, np.ones(35))[1] - south
    sphere = np.radians(1) * np.radians(step) * np.cos(np.radians(latitude))
    np.testing.assert_allclose(width * height, sphere, rtol=1e-4)


@pytest.mark.parametrize(
    "variable",
    [x for x in vars(catalogue).values() if isinstance(x, catalogue.Variable)],
    ids=lambda x: x.name,
)
def test_a_variables_usual_protocols_differ_in_colour(variable):
    usual = [
        names for weight, names in variable.protocols.items() if weight >= catalogue.OCCASIONAL
    ]
    names = {sw.Protocol(name).name for name in " ".join(usual).split()}
    assert len({to_hex(protocol_colour(name)) for name in names}) == len(names)


def test_the_common_temperature_protocols_differ_without_red_or_green_cones():
    names = ["0.1C", "0.5C", "1C", "0.1F", "1F", "2F", "1F-trunc"]
    linear = np.array([to_rgb(protocol_colour(name)) for name in names]) ** 2.2
    for red_share in (0.11, 0.29):
        yellow = linear[:, :2] @ [red_share, 1 - red_share]
        seen = np.column_stack([yellow, yellow, linear[:, 2]]) ** (1 / 2.2)
        assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.15


def test_a_page_needs_no_pyplot_and_a_card_no_matplotlib(tmp_path):
    script = (
        "import sys, stationwise as sw; decoding = sw.decode([21.1, 21.7], unit='C');"
        "decoding._repr_html_(); assert 'matplotlib' not in sys.modules;"
        "sw.decode(decoding, out=sys.argv[1]); assert 'matplotlib.pyplot' not in sys.modules"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path / "out"], check=False).returncode
        == 0
    )


def test_a_fault_that_shows_only_in_frost_is_drawn_there():
    fahrenheit = np.random.default_rng(0).normal(50, 20, 8000).round()
    tenths = (fahrenheit - 32) / 0.18 + 0.5
    archived = np.append(np.floor(tenths[:4000]), np.trunc(tenths[4000:])) / 10
    decoding = sw.decode(archived, unit="C")
    assert decoding.segments["protocol"].tolist() == ["1F", "1F-trunc"]
    assert Levels.of(decoding.decoded[0]).window[1] < 0


def test_a_loaded_archive_keeps_the_positions_that_it_was_given(tmp_path):
    inputs = write_stations(tmp_path / "in", 2)
    (tmp_path / "list.csv").write_text("station,latitude,longitude,name\nSIM00000001,50.5,10,=NA\n")
    sw.decode_archive(inputs, out=tmp_path / "out", stations=tmp_path / "list.csv", report=False)
    sites = {one.series.station: one.series.site for one in sw.load(tmp_path / "out")}
    assert sites == {"SIM00000000": Site(), "SIM00000001": Site("=NA", 50.5, 10.0)}
