import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from tests.daily_files import simulated_station, write_stations


@pytest.fixture(scope="module")
def decoding():
    return sw.decode(simulated_station(0))


@pytest.mark.parametrize(
    ("function", "typed", "meant"),
    [
        ("decode", "protocol", "protocols"),
        ("decode_archive", "value", "values"),
        ("restore", "draw", "draws"),
        ("count_days", "year_start", "year_starts"),
        ("quantile_trend", "month", "months"),
        ("records", "low", "lowest"),
        ("monthly_means", "elements", "element"),
    ],
)
def test_a_misspelt_option_is_refused_with_the_right_name(decoding, function, typed, meant):
    with pytest.raises(sw.StationwiseError, match=f"{typed!r}. Did you mean {meant}="):
        getattr(sw, function)(decoding, **{typed: 1})


@pytest.mark.parametrize(
    ("name", "value"),
    [("jobs", "2"), ("thinning", 2.5), ("seed", "a"), ("protocols", 0.5), ("station", "A")],
)
def test_an_option_of_the_wrong_kind_is_refused(decoding, name, value):
    with pytest.raises(sw.StationwiseError, match=name.removesuffix("s")):
        sw.decode(decoding, **{name: value})


def test_sets_serve_as_months_and_quantiles(decoding):
    pd.testing.assert_frame_equal(
        sw.quantile_trend(decoding, months={6, 7}, quantile={0.9}, draws=1),
        sw.quantile_trend(decoding, months=[6, 7], quantile=0.9, draws=1),
    )


def test_protocols_chain_and_refuse_missing_values():
    assert sw.Protocol(1, "C", via=sw.Protocol("1F")) == sw.Protocol("1C-via-1F")
    with pytest.raises(sw.StationwiseError, match="missing"):
        sw.Protocol("1F").archive([np.nan])


def test_a_streamed_result_serves_as_data(tmp_path):
    daily = write_stations(tmp_path / "daily", 1)
    archive = sw.decode_archive(daily, out=tmp_path / "out", report=False)
    pd.testing.assert_frame_equal(sw.records(archive), sw.records(daily))
    with pytest.raises(sw.StationwiseError, match="no station 'typo'"):
        archive.of_stations("typo")


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ({"unit": "F"}, "unit= cannot apply to a result"),
        ({"sheet": 9}, "sheet= cannot apply to a result"),
        ({"thinning": 2}, "thinning= applies only to method='paper'"),
        ({"seed": 2}, "seed= applies only to method='paper'"),
        ({"values": False}, "values=False applies only to a folder"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(decoding, options, refusal):
    with pytest.raises(sw.StationwiseError, match=refusal):
        sw.decode(decoding, **options)


def test_options_of_reading_are_refused_for_series_that_are_read():
    with pytest.raises(sw.StationwiseError, match="unit= cannot apply to series"):
        sw.records(simulated_station(0), unit="F")


def test_a_message_names_keywords_in_python_and_flags_in_a_command(cli, decoding, tmp_path):
    with pytest.raises(sw.StationwiseError, match="at_least='90F'") as refusal:
        sw.count_days(decoding)
    assert "--" not in str(refusal.value)
    run = cli("count", write_stations(tmp_path / "daily", 1), "--out", tmp_path / "x.csv")
    assert "such as --at-least 90F" in run.err


def test_monthly_means_of_one_element_load_again(decoding, tmp_path):
    places = pd.DataFrame({"station": ["SIM00000000"], "latitude": [50], "longitude": [8]})
    sw.monthly_means(decoding, element="TMIN", stations=places, out=tmp_path, report=False)
    assert sw.load(tmp_path).element == "TMIN"
