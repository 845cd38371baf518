import shutil
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.analysis.review import Finding, review_table
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog
from stationwise.model.series import Site
from stationwise.model.units import UNITS
from stationwise.precision import catalogue
from stationwise.report.glossary import protocol_meaning
from stationwise.report.markup import MOST_ROWS, ROWS_AT_ONCE
from stationwise.report.pages.decode import write_decode_page
from stationwise.report.words import tallied
from stationwise.simulate.records import daily_temperatures, observe
from stationwise.store.record import write_record
from tests.daily_files import simulated_station, write_stations

# Any warning of Matplotlib's, such as of an empty scale or a missing glyph, reaches the user.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def simulated(true, eras, unit="C", step="0.1", **options):
    grid = Grid(UNITS[unit], Fraction(step))
    return observe(true, eras, np.random.default_rng(0), grid=grid, **options).series


def test_a_station_page_leads_with_its_eras_and_needs_nothing_else(cli, page, tmp_path):
    assert cli("decode", write_stations(tmp_path / "in", 1), "--out", tmp_path / "out").status == 0
    report = page(tmp_path / "out")
    assert report.finding.startswith("TMAX and TMIN were read in 1F, then 0.5C from December 1951.")
    assert len(report.figures) == 2
    assert {"1F", "0.5C", "Archived temperature (°C)", "Last digit"} <= set(report.labels)
    assert "TMAX is in C, archived in steps of 0.1" in report.text
    links = [value for name, value in report.attributes if name in ("src", "href")]
    assert all(link.startswith(("data:", "#")) for link in links)


def test_the_same_data_give_the_same_bytes_wherever_they_lie(cli, page, tmp_path):
    (tmp_path / "here").mkdir()
    folder = write_stations(tmp_path / "here" / "in", 1)
    (folder / "broken.dly").write_bytes(b"\x00\x01\x02")
    shutil.copytree(folder, tmp_path / "there" / "in")
    for place, jobs in (("here", 1), ("there", 2)):
        listed = tmp_path / f"list of {place}" / "places.csv"
        listed.parent.mkdir()
        listed.write_text("station,latitude,longitude,name\nSIM00000000,50,10,Somewhere\n")
        options = "--stations", listed, "--jobs", jobs
        cli("decode", tmp_path / place / "in", "--out", tmp_path / place / "out", *options)
    here, there = (page(tmp_path / place / "out") for place in ("here", "there"))
    assert here.source == there.source
    assert "Somewhere (SIM00000000): TMAX" in here.text
    assert "Could not be read" in here.text
    assert "broken.dly" in here.text


def test_the_demos_files_are_called_simulated(page, tmp_path):
    folder = write_stations(tmp_path / "daily", 1)
    write_record(tmp_path, command="demo", inputs=[], settings={}, log=ReadLog())
    sw.decode_archive(folder, out=tmp_path / "out", element="TMAX")
    assert "Simulated data: SIM00000000" in page(tmp_path / "out").text


def test_no_report_writes_none(cli, tmp_path):
    cli("decode", write_stations(tmp_path / "in", 1), "--out", tmp_path / "out", "--no-report")
    assert (tmp_path / "out" / "segments.csv").exists()
    assert not (tmp_path / "out" / "report.html").exists()


def test_names_stay_text(page, tmp_path):
    names = ["</script><b>A & B", r"$\bad{$ 5", "東京", "_Ås", *"abcdefghijkl"]
    series = [
        replace(simulated_station(0)[0], station=name, site=Site(name="<i>x</i>")) for name in names
    ]
    sw.decode(series, out=tmp_path / "out")
    report = page(tmp_path / "out")
    assert not {"b", "i"} & set(report.tags)
    assert {f"{name} TMAX" for name in names} <= set(report.labels)
    assert all(name in report.text for name in names[:2])
    assert {f"<i>x</i> ({name})" for name in names} == set(report.tables["Series"]["station"])


def kinds_of_record():
    rng = np.random.default_rng(0)
    warm = daily_temperatures(3000, rng)
    rain = rng.gamma(0.7, 8, 3000) * (rng.random(3000) < 0.4)
    return {
        "rain": (
            simulated(rain, [(0, "0.01in"), (1500, "0.2mm")], "mm", element="PRCP"),
            "Archived depth (mm)",
        ),
        "drought": (
            simulated(0 * rain, [(0, "0.1mm")], "mm", element="PRCP"),
            "Archived depth (mm)",
        ),
        "pressure": (
            simulated(rng.normal(1010, 8, 3000), [(0, "0.01inHg")], "hPa", element="PRES"),
            "Archived pressure (hPa)",
        ),
        "direction": (
            simulated(
                rng.uniform(0, 360, 3000),
                [(0, "22.5deg"), (900, "10deg")],
                "deg",
                "1",
                element="AWDR",
            ),
            "Archived wind direction (°)",
        ),
        "hourly": (simulated(warm[:400], [(0, "1F"), (200, "1C")], hourly=True), "Date"),
        "undated": (np.round(warm), "Position in the array"),
        "one value": (simulated(warm[:1], [(0, "1F")]), "Date"),
        "one undated value": ([21.1], "Position in the array"),
        "before 1677": (
            simulated(warm, [(0, "1F")], start="1655-01-01", off_lattice_rate=0.02),
            "1660",
        ),
        "a model's first years": (simulated(warm, [(0, "1F")], start="0001-01-01"), "Year"),
        "a model's first days": (simulated(warm[:40], [(0, "1F")], start="0001-01-01"), "Date"),
        "the last days": (simulated(warm[:31], [(0, "1F")], start="9999-12-01"), "Date"),
        "sounding": (
            [replace(simulated(warm - n, [(0, "0.2C")]), level=1000.0 - 50 * n) for n in range(3)],
            "TMAX at 950 hPa",
        ),
    }


@pytest.mark.parametrize("kind", kinds_of_record())
def test_every_kind_of_record_has_a_page_a_plot_and_a_card(kind, page, tmp_path):
    data, label = kinds_of_record()[kind]
    unit = {"unit": "C"} if "undated" in kind else {}
    decoding = sw.decode(data, out=tmp_path / "out", **unit)
    report = page(tmp_path / "out")
    assert label in report.labels or f": {label}" in report.text
    assert "nan" not in report.text.lower().split()
    assert report.finding in decoding._repr_html_()
    assert decoding.plot().axes[0].get_ylabel().startswith("Archived")


def test_the_papers_method_names_its_model(page, tmp_path):
    sw.decode(simulated_station(0), method="paper", out=tmp_path / "out")
    assert "Selected model" in page(tmp_path / "out").text


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    inputs = write_stations(folder / "in", 22)
    return sw.decode_archive(inputs, out=folder / "out", element="TMAX", values=False)


def test_an_archive_without_positions_has_histograms_for_maps(archive, page):
    report = page(archive.folder)
    assert "53% were read in 0.5C and 47% in 1F" in report.finding
    assert "appear in 22 of 22 series" in report.finding
    assert "these would be maps" in report.text


def test_the_findings_counts_are_those_of_a_table(page, tmp_path):
    warm = daily_temperatures(3000, np.random.default_rng(0))
    histories = [[(0, "1F")]] * 4 + [[(0, "1F"), (2900, "1C")]] * 2 + [[(0, "0.1Re")]]
    series = [replace(simulated(warm, eras), station=f"S{n}") for n, eras in enumerate(histories)]
    sw.decode(series, out=tmp_path / "out")
    report = page(tmp_path / "out")
    assert "appear in 2 of 7 series" in report.finding
    assert report.tables["Elements"][["mixed", "series"]].values.tolist() == [["2", "7"]]
    assert report.tables["Series"]["mixed"].tolist().count("several") == 2
    protocols = report.tables["Protocols"].set_index("protocol")
    assert f"{protocols['share']['1F']} were read in 1F" in report.finding
    assert "Réaumur" in protocols["meaning"]["0.1Re"]


def test_every_protocol_has_a_meaning_of_its_own():
    variables = (x for x in vars(catalogue).values() if isinstance(x, catalogue.Variable))
    specs = " ".join(names for one in variables for names in one.protocols.values()).split()
    names = {sw.Protocol(spec).name for spec in specs} | {"1C & 0.1C", "1F@floor", "0.2C+0.1"}
    assert len(set(map(protocol_meaning, names))) == len(names)
    assert "below zero" in protocol_meaning("1F-trunc")


@pytest.mark.parametrize(
    ("plural", "singular"),
    [
        ("files without the elements to read", "file without the elements to read"),
        ("values that are wrong", "value that is wrong"),
        ("listed breaks without values", "listed break without values"),
        ("series that are not daily", "series that is not daily"),
    ],
)
def test_one_thing_is_counted_in_the_singular(plural, singular):
    assert [tallied(count, plural) for count in (1, 1000)] == [f"1 {singular}", f"1,000 {plural}"]


def test_thirty_thousand_stations_stay_a_small_page(archive, page, tmp_path):
    rng, names = np.random.default_rng(0), [f"S{number:010d}" for number in range(30_000)]

    def spread(table):
        return table.iloc[np.zeros(len(names), int)].assign(station=names).reset_index(drop=True)

    tables = {
        **archive.summaries,
        "segments": spread(archive.segments),
        "series": spread(archive.series).assign(diversity=rng.uniform(0, 0.7, len(names))),
        "stations": spread(archive.stations).assign(
            latitude=rng.uniform(-60, 80, len(names)), longitude=rng.uniform(-180, 180, len(names))
        ),
        "review": spread(review_table([Finding("A", "TMAX", "strays", 20, "2.0% of values")])),
    }
    write_decode_page(replace(archive, finished_tables=tables), tmp_path, [], {})
    report = page(tmp_path)
    assert len(report.source) < 4e6
    assert report.tags.count("tr") < 2 * ROWS_AT_ONCE
    assert len(report.tables["Stations worth a look"]) == MOST_ROWS
    assert "first 10,000 of 30,000 rows" in report.text
    assert "Mean precision (°C)" in report.labels


def test_the_monthly_page_counts_candidate_breaks(page, tmp_path):
    places = pd.DataFrame(
        {"station": ["SIM00000000", "SIM00000001"], "latitude": -17.0, "longitude": [178.0, -179.0]}
    )
    sw.monthly_means(write_stations(tmp_path / "in", 2), stations=places, out=tmp_path / "out")
    report = page(tmp_path / "out")
    assert "2 candidate breaks at 2 stations" in report.finding
    assert {"180°", "178°E", "178°W"} <= set(report.labels)


@pytest.mark.realdata
def test_the_real_sample(cli, page, real_data, tmp_path):
    daily = real_data / "daily"
    inputs = daily / "ghcnd_sample.tar.gz", "--stations", daily / "ghcnd-stations.txt"
    cli("decode", *inputs, "--no-values", "--out", tmp_path / "out")
    report = page(tmp_path / "out")
    assert "were read in 1F" in report.finding
    assert "Precision of TMIN by station" in report.text
    assert str(real_data) not in report.source
