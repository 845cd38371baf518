"""The pages as a reader meets them, in Chromium: on a desk, on a phone and on paper."""

import os
import shutil
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from stationwise.model.log import ReadLog
from stationwise.report import words
from stationwise.report.markup import Table, whole
from stationwise.report.pages.average import write_average_page
from stationwise.report.pages.page import Run, write_page

DESK, PHONE = {"width": 1100, "height": 700}, {"width": 360, "height": 700}
MARKUP = '</script><img src="x"> & $5'
NAMED = pd.DataFrame(
    [
        ("USW00094728", "NEW_YORK_CNTRL_PK", "TMAX", "1F", "unexplained change", -0.52),
        ("USW00014734", "NEWARK", "TMIN", "0.1C", "unexplained change", 0.52),
        ("SZ000003700", "Zürich-Fluntern", "TMAX", "1C", "strays", 1.004),
        ("JA000047662", "東京管区", "TMIN", "0.1C", "strays", 1.001),
        ("UKM00003772", MARKUP, "TMIN", "0.5C", "strays", 1.002),
    ],
    columns=["station", "name", "element", "protocol", "reason", "trend"],
)
OTHERS = 27_998


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("STATIONWISE_CHROMIUM") or shutil.which("chromium")
    if path is None:
        pytest.skip("no browser: install chromium, or name one in STATIONWISE_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a report. It must run without errors, and ask for nothing but itself."""
    context, faults = browser.new_context(offline=True), []
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda x: x.url.endswith("report.html") or faults.append(x.url))

    def opened(folder, size=DESK):
        tab = context.new_page()
        tab.set_viewport_size(size)
        tab.goto((folder / "report.html").as_uri())
        return tab

    yield opened
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    """A page with a table of as many stations as there are on land, the named ones last."""
    others = pd.DataFrame({"station": [f"S{n}" for n in range(OTHERS)], "protocol": "2F"})
    rows = pd.concat([others.assign(name="A_LONG_NAME_THAT_HAS_NO_SPACES_AT_ALL"), NAMED])
    rows = rows.assign(n=np.arange(len(rows)), weight=0.47, detail="a remark of some length")
    columns = {name: (name, str) for name in rows}
    columns |= {"trend": ("trend", words.signed), "n": ("n", whole)}
    tables = [
        Table.of("Short", "", rows.tail(27), columns),
        Table.of("Long", "", rows, columns, len(rows)),
    ]
    folder, texts = tmp_path_factory.mktemp("listing"), {"kind": "", "title": "", "finding": ""}
    write_page(folder, Run([], {}, ReadLog()), **texts, facts={}, sections=tables, method="")
    return folder


@pytest.fixture(scope="module")
def statement(average, tmp_path_factory):
    folder = tmp_path_factory.mktemp("statement")
    write_average_page(average, folder, [], {})
    return folder


def section(tab, heading):
    return tab.locator("section", has=tab.get_by_role("heading", name=heading, exact=True))


def column(part, number):
    return part.locator(f"td:nth-child({number})").all_text_contents()


def test_the_filter_takes_words_as_people_type_them(visit, listing):
    table = section(visit(listing), "Long")
    wanted = {
        "New York": [0],
        "TMAX change": [0],
        "change": [0, 1],
        "-0.5": [0],
        "1C": [2],
        "0.1c": [1, 3],
        "zurich": [2],
        "管区": [3],
        "94728": [0],
        "28,001": [3],
        "$5 (": [],
        "</script>": [4],
    }
    for query, rows in wanted.items():
        table.get_by_role("searchbox").fill(query)
        assert column(table, 3) == NAMED["name"][rows].tolist(), query


def test_rows_sort_by_their_values_with_empty_cells_last(visit, listing):
    table = section(visit(listing), "Long")
    for order in ([0, 1, 3, 4, 2], [2, 4, 3, 1, 0]):
        table.get_by_role("button", name="trend").click()
        assert column(table, 1)[:5] == NAMED["station"][order].tolist()


@pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])
def test_next_stays_under_the_pointer(size, visit, listing):
    tab = visit(listing, size)
    table = section(tab, "Long")
    table.get_by_role("searchbox").fill("S279")
    tab.evaluate("scrollTo(0, document.body.scrollHeight)")
    button = table.get_by_role("button", name="Next")
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    for _ in range(7):
        tab.mouse.click(box["x"] + 5, box["y"] + 5)
        assert button.bounding_box() == box
    expect(table.get_by_role("status")).to_have_text("Rows 106\N{EN DASH}109 of 109 with “S279”")


def test_print_keeps_every_column_and_says_which_rows_it_lacks(visit, listing):
    tab = visit(listing)
    assert len(column(section(tab, "Short"), 1)) == 27
    sheets = PdfReader(BytesIO(tab.pdf(format="A4", margin={"left": "2cm", "right": "2cm"}))).pages
    printed = " ".join(" ".join(sheet.extract_text() for sheet in sheets).split())
    assert printed.count("0.47") == 27 + 200
    assert all(
        "weight" in sheet.extract_text() for sheet in sheets if "0.47" in sheet.extract_text()
    )
    assert "200 of 28,003. The others are not printed" in printed
    assert len(column(section(tab, "Long"), 1)) == 15
    # A browser would shrink or cut a table that is wider than the sheet's 17 cm.
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 642, "height": 900})
    assert all(x.bounding_box()["width"] <= 642 for x in tab.locator("table").all())


def test_a_phone_shows_whole_charts_that_can_be_read(visit, statement):
    tab = visit(statement, PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    main = tab.locator("img").first
    box = main.bounding_box()
    assert box["x"] + box["width"] <= PHONE["width"]
    assert box["width"] > 0.7 * main.evaluate("image => image.naturalWidth")
    panels = section(tab, "Coverage through time").locator(".panel").all()
    assert len({panel.bounding_box()["y"] for panel in panels}) == 3


def test_a_click_on_a_station_shows_its_breaks_and_its_years(visit, statement, average):
    tab = visit(statement)
    view, station = tab.locator("#station-view"), average.breaks["station"].iloc[-1]
    breaks = average.breaks[average.breaks["station"] == station]
    section(tab, "Stations").get_by_role("link", name=station).click()
    expect(view.locator("strong")).to_contain_text(station)
    assert column(view, 2) == [f"{x.year}-{x.month:02d}" for x in breaks.itertuples()]
    assert column(view, 5) == list(map(words.signed, breaks["size"]))

    values = average.adjusted[average.adjusted["station"] == station]
    years = (values["observed"] - values["expected"]).groupby(values["year"])
    # The last two lines are the observed and the adjusted difference, as "x y" in pixels.
    points = view.locator("path").nth(-2).get_attribute("d").split("h0")[:-1]
    heights = [float(point.split()[1]) for point in points]
    assert np.corrcoef(heights, years.mean()[years.count() >= 9])[0, 1] < -0.99

    other = average.breaks["station"].iloc[0]
    view.get_by_role("searchbox").fill(other.lower())
    expect(view.locator("strong")).to_contain_text(other)
