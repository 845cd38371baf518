from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.geo.region import box, country
from stationwise.report.comparison import Comparison
from stationwise.report.figures.fields import cell_trends, change_scale
from stationwise.report.pages.average import write_average_page
from stationwise.store.ghcn_text import inventory_text, monthly_text

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def on_another_baseline(average):
    monthly = average.monthly[["year", "month", "anomaly"]]
    return monthly.assign(anomaly=monthly["anomaly"] - 0.4 + 0.05 * monthly["month"])


def test_the_page_states_the_results_own_figures_and_is_reproducible(average, page, tmp_path):
    write_average_page(average, tmp_path, [], {})
    report = page(tmp_path)
    assert report.finding.startswith(f"1985 was {abs(average.mean(1985, 1985).value):.2f}")
    assert str(average.rank()) in report.finding
    assert f"{abs(average.trend(1946, 1985).value):.2f}" in report.text
    years = report.tables["Years"].replace("\N{MINUS SIGN}", "-", regex=True)[::-1]
    for name in ("anomaly", "unadjusted", "rank"):
        np.testing.assert_allclose(years[name].astype(float), average.annual[name], atol=0.0051)
    assert report.tables["The latest seasons"]["season"].tolist() == ["SON", "JJA", "MAM", "DJF"]
    assert report.tables["Normals"]["Jul"][0] == f"{average.normals['normal'][6]:.1f}"
    expected = {"95% interval", "Trend (°C per decade)", "Correlation", "Weight", "Size (°C)"}
    assert expected | {"unadjusted", "(c) JJA (°C)"} <= set(report.labels)
    write_average_page(average, tmp_path, [], {})
    assert page(tmp_path).source == report.source


def test_a_regions_page_is_about_its_own_stations(network, page, tmp_path):
    result = sw.average(network, region=(5, 47, 15, 51), out=tmp_path / "out", uncertainty=False)
    inside = result.stations[result.stations["latitude"] < 51]
    assert 0 < len(inside) < len(result.stations)
    report = page(tmp_path / "out")
    assert f"Stations inside{len(inside)}\n" in report.text
    assert set(report.tables[f"Stations in {result.region}"]["station"]) == set(inside["station"])
    assert len(report.tables["Stations around it"]) == len(result.stations) - len(inside)
    breaks = result.breaks[result.breaks["station"].isin(inside["station"])]
    dates = [f"{row.year}-{row.month:02d}" for row in breaks.itertuples()]
    assert report.tables["Each break"]["at"].tolist() == dates
    own = result.adjusted[result.adjusted["station"].isin(inside["station"])]
    (reporting,) = result.plot().axes[1].lines
    assert reporting.get_ydata().sum() == len(own)


def test_compare_from_the_command_line(average, network, cli, page, tmp_path):
    (tmp_path / "de.dat").write_bytes(monthly_text(network))
    (tmp_path / "de.inv").write_bytes(inventory_text(network.stations))
    other = on_another_baseline(average)
    other.to_csv(tmp_path / "$other$.csv", index=False)
    other.assign(year=other["year"] - 100).to_csv(tmp_path / "early.csv", index=False)
    command = (
        "average",
        tmp_path / "de.dat",
        "--no-uncertainty",
        "--no-field",
        "--out",
        tmp_path / "out",
    )
    compare = "--compare", tmp_path / "$other$.csv", "--compare", tmp_path / "early.csv"

    refused = cli(*command, *compare, "--no-report")
    assert (refused.status, "--compare" in refused.err) == (2, True)
    assert cli(*command, "--compare", tmp_path / "absent.csv").status == 2
    assert not (tmp_path / "out").exists()

    assert cli(*command, *compare).status == 0
    report = page(tmp_path / "out")
    assert "$other$.csv" in report.labels
    assert "shares no month with this average" in report.text
    assert "±" not in report.finding
    assert not {"95% interval", "Trend (°C per decade)"} & set(report.labels)


def test_a_comparison_removes_the_other_baseline_and_nothing_else(average):
    other = on_another_baseline(average)
    other.loc[other["year"] > 1980, "anomaly"] += 1
    both = Comparison.of(average, "other", other)
    assert both.matched == (1951, 1980)
    gap = both.monthly["published"] - both.monthly["anomaly"]
    np.testing.assert_allclose(gap, 1.0 * (both.monthly["year"] > 1980), atol=1e-9)


def test_a_series_that_misses_the_baseline_is_matched_where_it_overlaps(average):
    late = on_another_baseline(average).query("year > 1982")
    both = Comparison.of(average, "late", late)
    assert both.matched == (1983, 1985)
    assert both.agreement()["difference"] == pytest.approx(0, abs=1e-9)


def test_the_maps_trends_average_to_the_series_trend(average):
    field = average.gridded
    trend = cell_trends(field, 1950, 1985)
    area = field.land_fraction * np.cos(
        np.radians(field.latitude[field.cells // len(field.longitude)])
    )
    assert np.average(trend, weights=area) == pytest.approx(
        average.trend(1950, 1985).value, abs=0.01
    )


def test_a_box_across_the_date_line_is_one_map(observed, page, tmp_path):
    corners = 170, 60, -170, 72
    sw.average(observed(5, box(*corners)), region=corners, uncertainty=False, out=tmp_path / "out")
    labels = page(tmp_path / "out").labels
    assert "180°" in labels
    assert "0°" not in labels


@pytest.mark.parametrize(
    "options", [{"method": "paper"}, {"breaks": False, "weights": False}, {"start": 1983}], ids=str
)
def test_parts_that_were_not_computed_are_not_drawn(options, observed, page, tmp_path):
    network = observed(5, country("Germany"))
    result = sw.average(network, out=tmp_path / "out", **options)
    labels = page(tmp_path / "out").labels
    assert ("Size (°C)" in labels) == bool(len(result.breaks))
    assert ("Weight" in labels) == options.get("weights", True)
    assert ("Trend (°C per decade)" in labels) == ("start" not in options)


def test_one_station_with_two_summers(page, tmp_path):
    frame = pd.DataFrame(
        {
            "year": np.repeat([2001, 2002], 3),
            "month": [6, 7, 8] * 2,
            "value": [15.0, 18, 17, 16, 17, 19],
        }
    )
    frame = frame.assign(station="A", latitude=50.0, longitude=10.0)
    result = sw.average(frame, out=tmp_path / "out")
    assert "no complete year" in page(tmp_path / "out").finding
    assert len(result.plot("A").axes) == 1


def test_a_notebook_card_escapes_and_carries_the_notes(average):
    card = replace(average, region="<Rhine & Main>", notes=("Mind the gap.",))._repr_html_()
    assert "&lt;Rhine &amp; Main&gt;" in card
    assert "Mind the gap." in card


@pytest.mark.parametrize("sign", [1, -1])
def test_trends_of_one_sign_are_told_apart_in_shades_of_their_colour(sign):
    trend = sign * np.linspace(0.41, 0.49, 100)
    scale = change_scale(trend, np.zeros(100, bool), 0.1)
    colours = np.unique(scale["cmap"](scale["norm"](trend)), axis=0)
    assert len(colours) > 5
    assert (np.sign(colours[:, 0] - colours[:, 2]) == sign).all()


def test_trends_of_both_signs_are_coloured_about_zero():
    scale = change_scale(np.linspace(-0.1, 0.8, 100), np.zeros(100, bool), 0.1)
    levels = scale["norm"].boundaries
    np.testing.assert_allclose(levels, -levels[::-1], atol=1e-12)


def test_the_map_of_stations_shows_the_whole_region(average):
    axes = replace(average, stations=average.stations.head(1)).plot_fit().axes[0]
    south, north = axes.get_ylim()
    assert south < 47.5 < 54.5 < north
    assert len(axes.collections[0].get_paths()) == len(average.gridded.cells)


def test_a_network_of_summers_has_a_trend(average):
    summers = average.monthly[average.monthly["month"].between(6, 8)]
    seasonal = replace(average, monthly=summers, unadjusted=average.unadjusted[:0], errors=None)
    assert f"{abs(seasonal.trend(1946, 1985).value):.2f} °C per decade" in seasonal._repr_html_()
    (reporting,) = seasonal.plot().axes[1].lines
    assert list(reporting.get_ydata()) == summers["stations"].tolist()


def test_an_average_is_compared_with_another_or_with_its_folder(network, average, tmp_path):
    quick = {"uncertainty": False, "field": False, "report": False}
    raw = sw.average(network, region="Germany", breaks=False, out=tmp_path / "raw", **quick)
    axes = average.plot(compare=[raw, tmp_path / "raw"]).axes[0]
    lines = {line.get_label(): line.get_ydata() for line in axes.lines}
    for name in ("average of Germany", "raw"):
        np.testing.assert_allclose(lines[name], raw.annual["anomaly"], atol=1e-5)
    with pytest.raises(sw.StationwiseError, match="but got Series"):
        average.plot(compare=raw.monthly["anomaly"])
