"""Networks and requests at the edge of what can be averaged."""

import numpy as np
import pytest

from stationwise.averaging.selection import scope
from stationwise.geo.region import all_land, box, country
from stationwise.model.errors import StationwiseError
from tests.averaging.small_networks import PLAIN, at, region, rms, run, simulated


@pytest.fixture
def records():
    return simulated(6, complete=True)


def assert_whole(result):
    numbers = result.monthly.drop(columns=["year", "month"]).to_numpy()
    assert np.isfinite(numbers).all()
    assert np.isfinite(result.stations[["baseline", "weight"]].to_numpy()).all()
    assert result.converged


def test_one_station_gives_its_own_anomalies(records):
    result, values = run(records.take([0]), uncertainty=True), records.values[0].reshape(-1, 12)
    assert_whole(result)
    np.testing.assert_allclose(
        result.monthly["anomaly"], (values - values[:30].mean(0)).ravel(), atol=2e-3
    )
    assert result.adjusted["expected"].isna().all()


def test_stations_at_one_spot(records):
    records.stations[["latitude", "longitude"]] = 50.0, 20.0
    assert_whole(run(records, uncertainty=True))


@pytest.mark.parametrize("size", [0, 1])
def test_stations_that_all_agree_exactly(records, size):
    common = size * np.random.default_rng(0).normal(size=(40, 12))
    records.values = common.ravel() + np.arange(6)[:, None]
    result = run(records, uncertainty=True)
    assert_whole(result)
    assert rms(result.monthly["anomaly"] - (common - common[:30].mean(0)).ravel()) < 2e-3
    assert result.breaks.empty


def test_two_years_and_a_station_with_one_value(records):
    records.values[:, at(1953) :] = np.nan
    records.values[1, 1:] = np.nan
    result = run(records, uncertainty=True, field=True)
    assert_whole(result)
    assert (len(result.monthly), result.stations["n"][1]) == (24, 1)


def test_months_without_stations_have_no_rows(records):
    records.values[:, at(1970, 3) : at(1972)] = np.nan
    result = run(records, uncertainty=True, field=True)
    assert_whole(result)
    assert len(result.monthly) == 480 - 22
    assert set(range(1951, 1991)) - set(result.annual["year"]) == {1970, 1971}


def test_stations_that_report_only_in_summer(records):
    records.values[:, ~np.isin(np.arange(480) % 12, [5, 6, 7])] = np.nan
    result = run(records, uncertainty=True)
    assert_whole(result)
    assert set(result.monthly["month"]) == {6, 7, 8}
    assert result.annual.empty


def test_groups_that_never_overlap_are_not_joined(records):
    records.values[:3, at(1982) :] = records.values[3:, : at(1982)] = np.nan
    result = run(records)
    assert (result.monthly["year"].max(), len(result.stations)) == (1981, 3)
    assert any("1982-01 to 1990-12 are left out" in note for note in result.notes)
    assert sum(result.log.left_out.values()) == 3 * 9 * 12


def test_a_listed_break_at_every_station_unlinks_the_series(records):
    result = run(records, records.dates(*[(station, 1985, 1) for station in range(6)]))
    assert result.monthly["year"].max() == 1984
    assert any("left out" in note for note in result.notes)


def test_data_that_miss_the_default_baseline_use_their_own_span(records):
    result = run(records, start=1982, **PLAIN)
    assert result.baseline == (1982, 1990)
    assert any("1982-1990" in note for note in result.notes)
    assert result.monthly["anomaly"].mean() == pytest.approx(0, abs=1e-6)


def test_a_few_stations_do_not_pass_for_the_globe(records):
    assert "of the stations" in run(records, region=None, **PLAIN).region
    everywhere = run(records, region=all_land(), end=1960, **PLAIN)
    assert any("cover only part of all land" in note for note in everywhere.notes)
    assert everywhere.monthly["coverage"].max() < 0.15


@pytest.mark.parametrize(
    ("options", "message", "followed"),
    [
        ({"baseline": (1901, 1930)}, "'1901-1930'.*within it", {"baseline": (1961, 1990)}),
        ({"baseline": (1961, 1970), "start": 1980}, "widen start=", {"start": 1960}),
        ({"baseline": (1980, 1951)}, "ends before it starts", {"baseline": (1951, 1980)}),
        ({"start": 2000}, "start= and end= leave no years.*1951 to 1990", {"start": 1951}),
        ({"start": 1980, "end": 1970}, "start=1980 is after end=1970", {"end": 1990}),
        ({"start": 1970, "end": 1970}, "two years.*widen start= and end=", {"end": 1971}),
        ({"method": "best"}, "method='best' is not robust or paper", {"method": "robust"}),
        ({"region": country("Australia")}, "Australia.*Check region=", {"region": region()}),
    ],
)
def test_impossible_requests_are_refused_with_advice_that_works(
    records, options, message, followed
):
    with pytest.raises(StationwiseError, match=message):
        run(records, **PLAIN, **options)
    assert run(records, **PLAIN, **options | followed).converged


def test_the_paper_method_refuses_listed_breaks(records):
    listed = records.dates((0, 1970, 1))
    with pytest.raises(StationwiseError, match="Leave out breaks=, or use method='robust'"):
        run(records, listed, method="paper")
    assert run(records, method="paper", **PLAIN).breaks.empty
    assert len(run(records, listed, method="robust", **PLAIN).breaks) == 1


def test_a_run_too_large_for_the_memory_is_refused(records, monkeypatch):
    monkeypatch.setattr(scope, "_installed_memory", lambda: 3e7)
    with pytest.raises(StationwiseError, match=r"GB of memory.*region=, start= or end="):
        run(records)
    for narrower in ({"start": 1981}, {"end": 1960}, {"region": box(20, 50, 20.2, 50.2)}):
        assert run(records, **PLAIN, **narrower).converged


def test_a_date_that_is_centuries_out_is_refused(records):
    network = records.network()
    network.month[-1] += 12 * 1000
    with pytest.raises(StationwiseError, match="narrow them with start= and end="):
        run(network)
    assert run(network, end=1990, **PLAIN).converged


def test_a_stuck_thermometer_is_left_out_and_counted(records):
    absent = records.take(np.arange(6))
    records.values[2, at(1960) :], absent.values[2, at(1960) :] = 9.0, np.nan
    records.values[4] = 3.0
    result, expected = run(records), run(absent.take([0, 1, 2, 3, 5]))
    assert result.monthly.equals(expected.monthly)
    assert result.adjusted.equals(expected.adjusted)
    assert result.log.left_out == {"values that stay the same for 24 months or more": 372 + 480}


def test_a_baseline_is_named_by_the_years_that_it_rests_on(records):
    result = run(records, start=1978, baseline=(1961, 1980), **PLAIN)
    assert result.baseline == (1978, 1980)
    assert result.mean(1978, 1980).value == pytest.approx(0, abs=1e-6)
    assert any("not 1961-1980" in note and "from 1978" in note for note in result.notes)
    with pytest.raises(StationwiseError, match=r"from 1985 to 1990.*start="):
        run(records, start=1985, baseline=(1961, 1980))


def test_the_default_region_leaves_out_stations_that_closed_before_the_start(records):
    records.stations.loc[0, ["latitude", "longitude"]] = -25.0, 135.0
    records.values[0, at(1970) :] = np.nan
    options = {"region": None, "start": 1975, **PLAIN}
    result, without = run(records, **options), run(records.take(slice(1, None)), **options)
    assert result.notes == without.notes
    np.testing.assert_allclose(result.monthly["temperature"], without.monthly["temperature"])


def test_anomalies_given_as_temperatures_are_pointed_out(records):
    usual = run(records, **PLAIN)
    by_month = records.values.reshape(6, -1, 12)
    records.values = (by_month - by_month[:, :30].mean(axis=1, keepdims=True)).reshape(6, -1)
    result = run(records, **PLAIN)
    assert rms(result.monthly["anomaly"] - usual.monthly["anomaly"]) < 2e-3
    (note,) = set(result.notes) - set(usual.notes)
    assert "look like anomalies" in note


def test_a_listed_break_that_cuts_nothing_is_counted(records):
    result = run(records, records.dates((0, 1970, 1), (1, 2070, 1)), **PLAIN)
    assert len(result.breaks) == 1
    assert result.log.left_out == {"listed breaks without values on both sides": 1}
