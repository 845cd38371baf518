"""An expert's decisions on breaks, which `homogenise` and `average` must both follow."""

import pandas as pd
import pytest

import stationwise as sw
from stationwise.averaging.review import Review
from tests.homogenising.test_monthly_series import PLACES, faulty_means, run

DECISIONS = pd.DataFrame(
    {"station": ["Aarau", "Bern"], "year": [1990, 2001], "decision": ["reject", "possible"]}
).assign(month=1)
FOUND = pd.DataFrame({"station": ["A", "B"], "element": "TAVG", "year": 1990, "month": 3}).assign(
    earliest="1989-10", latest="1990-06", cause="data", decision="keep"
)
SERIES = [("A", "TAVG"), ("B", "TAVG")]


def average(means, **options):
    return sw.average(means, stations=PLACES, unit="C", field=False, jobs=1, **options)


def test_a_listed_date_stands_for_a_break_whose_range_holds_it():
    review = Review.of(FOUND.assign(month=[5, 9]), SERIES)
    assert review.redated(FOUND)["month"].tolist() == [5, 3]
    assert review.lost(review.redated(FOUND)).tolist() == [False, True]


def test_a_faint_step_is_a_break_only_if_an_earlier_run_listed_it():
    breaks = Review.of(FOUND[:1], SERIES).breaks(FOUND.assign(likely=False))
    pd.testing.assert_frame_equal(breaks, FOUND[:1])


def test_an_average_s_own_breaks_change_nothing_and_a_new_date_is_imposed():
    first = average(faulty_means())
    again = average(faulty_means(), breaks=first.breaks)
    pd.testing.assert_frame_equal(again.breaks, first.breaks)
    pd.testing.assert_frame_equal(again.annual, first.annual)
    moved = average(faulty_means(), breaks=first.breaks.assign(year=1992)).breaks
    assert moved.query("year == 1992")["cause"].tolist() == ["held"]


def test_an_average_hands_on_the_decisions(tmp_path):
    average(faulty_means(), breaks=DECISIONS, out=tmp_path)
    assert sw.load(tmp_path).breaks["decision"].tolist() == ["reject", "possible"]
    again = average(faulty_means(), breaks=tmp_path / "breaks.csv")
    assert again.breaks["decision"].tolist() == ["reject", "possible"]
    assert not again.stations["breaks"].any()
    assert again.plot(station="Aarau").axes


def test_an_average_takes_its_edited_breaks_in_place_and_keeps_them(tmp_path):
    first = average(faulty_means(), out=tmp_path, report=False)
    first.breaks.assign(decision="reject").to_csv(tmp_path / "breaks.csv", index=False)
    edited = (tmp_path / "breaks.csv").read_text()
    again = average(faulty_means(), breaks=tmp_path / "breaks.csv", out=tmp_path, report=False)
    assert set(again.breaks["decision"]) == {"reject"}
    assert (tmp_path / "breaks.kept.csv").read_text() == edited


def test_an_edit_that_has_not_been_applied_is_pointed_out(tmp_path, caplog):
    result = run(faulty_means(), out=tmp_path, report=False)
    sw.load(tmp_path)
    assert not caplog.text
    result.breaks.assign(decision="reject").to_csv(tmp_path / "breaks.csv", index=False)
    sw.load(tmp_path)
    assert "run homogenise again" in caplog.text


def test_a_step_that_the_review_rejected_stays_in_the_average():
    reviewed = sw.average(run(faulty_means(), breaks=DECISIONS), field=False, jobs=1)
    assert reviewed.breaks["decision"].tolist() == ["reject"]
    direct = average(faulty_means(), breaks=DECISIONS)
    assert reviewed.trend(1961, 2020).value == pytest.approx(
        direct.trend(1961, 2020).value, abs=0.005
    )


def test_a_station_is_known_by_its_name_in_any_case_unless_two_share_it():
    places = PLACES.assign(name=["AARAU WEST", "Twin", "twin", "", "", ""])
    options = {"stations": places, "unit": "C", "jobs": 1}
    named = DECISIONS[:1].assign(station="Aarau West")
    assert sw.homogenise(faulty_means(), breaks=named, **options).breaks["station"][0] == "Aarau"
    with pytest.raises(sw.StationwiseError, match="'TWIN', which may be station Bern or Chur 2"):
        sw.homogenise(faulty_means(), breaks=named.assign(station="TWIN"), **options)
