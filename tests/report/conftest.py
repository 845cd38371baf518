import json
import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib import pyplot

import stationwise as sw
from stationwise.geo.region import country
from stationwise.simulate.worlds import Faults, World, invented_layout

PICTURE = "data:image/svg+xml;base64,"


class Page(HTMLParser):
    """A report as a browser reads it: its text, tags and tables, and the words in its figures."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.attributes, self.text, self.figures = [], [], "", []
        self.headings, self.tables = [], {}
        self.source = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.source)
        self.finding = re.search(r'class="finding">(.*)</p>', self.source)[1]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "img":
            svg = ElementTree.fromstring(b64decode(dict(attributes)["src"].removeprefix(PICTURE)))
            self.figures.append([text.text for text in svg.findall(".//{*}text")])

    def handle_data(self, data):
        if data.startswith("[{"):
            columns = {x["name"]: [x["texts"][at] for at in x["codes"]] for x in json.loads(data)}
            self.tables[self.headings[-1]] = pd.DataFrame(columns)
        elif self.cdata_elem is None:
            self.text += data
            if self.lasttag == "h2" and data.strip():
                self.headings.append(data)

    @property
    def labels(self):
        return [text for figure in self.figures for text in figure]


@pytest.fixture
def page():
    return Page


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def observed():
    """Make a simulated network over a region."""

    def make(stations, region, start=1946, end=1985):
        layout = invented_layout(stations, region=region, start=start, end=end)
        faults = Faults(years_between_steps=15, spike_share=0.003)
        return World(0, start, end).observe(layout, faults).network

    return make


@pytest.fixture(scope="session")
def network(observed):
    return observed(12, country("Germany"))


@pytest.fixture(scope="session")
def average(network):
    return sw.average(network, region="Germany")
