"""Each refusal that names an option is followed, and must then succeed."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.analysis import restore
from stationwise.analysis.counts import Threshold
from stationwise.analysis.trends import Season
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.precision.settings import Settings

DAYS = 4 * 365
COUNTS = np.random.default_rng(0).integers(1, 30, DAYS) * 10


@pytest.fixture
def station(known):
    """A temperature and a wind direction."""
    degrees = Grid(UNITS["deg"], Fraction(1))
    return sw.Decoding((known(COUNTS, "1C"), known(COUNTS, "10deg", grid=degrees, element="WDF2")))


@pytest.mark.parametrize(
    ("analysis", "given", "advice", "followed"),
    [
        (sw.count_days, {}, "such as at_least='90F'", {"at_least": "90F"}),
        (sw.count_days, {"above": "5C", "element": None}, "element=", {"element": "TMAX"}),
        (sw.records, {"element": "WDF2"}, "another element=", {"element": "TMAX"}),
        (sw.restore, {"draws": -1}, "draws= must be a whole number from 0", {"draws": 0}),
        (sw.restore, {"seed": 0.5}, "seed= must be a whole number from 0", {"seed": 0}),
        (sw.quantile_trend, {"months": "winter"}, "months=.DJF.", {"months": "DJF"}),
        (sw.quantile_trend, {"start": "2001-01"}, "start= .* 1961", {"start": 1961}),
        (sw.quantile_trend, {"start": 2004, "end": 2001}, "start=2004 is after", {"end": 2005}),
        (sw.quantile_trend, {"quantile": 95}, "quantile= .* 0.95", {"quantile": 0.95}),
    ],
)
def test_advice_works_when_followed(station, analysis, given, advice, followed):
    usual = {"element": "TMAX"} | ({"quantile": 0.5} if analysis is sw.quantile_trend else {})
    with pytest.raises(StationwiseError, match=advice):
        analysis(station, **usual | given)
    assert set(analysis(station, **usual | given | followed).element) == {"TMAX"}


def test_a_threshold_of_another_kind_works_with_its_element(known):
    rain = known(COUNTS, "1mm", grid=Grid(UNITS["mm"], Fraction(1, 10)), element="PRCP")
    both = sw.Decoding((known(COUNTS, "1C"), rain))
    with pytest.raises(StationwiseError, match="choose the element with element="):
        sw.count_days(both, above="5mm")
    assert sw.count_days(both, above="5mm", element="PRCP").naive.sum() == (COUNTS > 50).sum()


def test_the_number_of_draws_that_is_advised_fits(station, monkeypatch):
    monkeypatch.setattr(restore, "MOST_DRAWN_VALUES", 3 * DAYS + 1)
    with pytest.raises(StationwiseError, match="at most draws=3"):
        sw.restore(station, draws=4)
    assert "draw_3" in sw.restore(station, draws=3)


@pytest.mark.parametrize(
    ("given", "advice", "followed"),
    [
        ({"method": "hmm"}, "method='robust' or method='paper'", {"method": "paper"}),
        ({"method": "paper", "thinning": 0}, "thinning= .* from 1", {"thinning": 1}),
    ],
)
def test_the_decoders_advice_works_when_followed(given, advice, followed):
    values = pd.Series(COUNTS / 10 + 0.5 * (np.arange(DAYS) % 2))
    with pytest.raises(StationwiseError, match=advice):
        sw.decode(values, unit="C", **given)
    assert len(sw.decode(values, unit="C", **given | followed).values) == DAYS


@pytest.mark.parametrize(
    "settings",
    [
        Settings("paper", (sw.Protocol("0.2C"),)),
        Threshold.of(at_least="90F", above=None, at_most=None, below=None),
        Season.of("12,1,2", 1961, None),
        restore.Drawing(2, 7),
    ],
)
def test_settings_survive_the_journey_to_a_worker(settings):
    assert pickle.loads(pickle.dumps(settings)) == settings
