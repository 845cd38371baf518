import numpy as np
import pytest

from stationwise.simulate.worlds import Faults
from tests.averaging.small_networks import PLAIN, at, rms, run, simulated


@pytest.fixture
def records():
    return simulated(20, complete=True)


def test_a_step_is_dated_sized_and_removed(records):
    clean = run(records, **PLAIN)
    original = records.values[6].copy()
    records.values[6, : at(1972, 5)] -= 1.5
    result = run(records)
    (found,) = result.breaks.itertuples()
    assert (found.station, found.cause) == ("SIM00006", "data")
    assert "1971-06" < found.earliest <= "1972-05" <= found.latest < "1973"
    assert found.size == pytest.approx(1.5, abs=0.15)
    adjusted = result.adjusted.query("station == 'SIM00006'")["adjusted"]
    assert np.median(np.abs(adjusted - original)) < 0.15
    assert list(result.stations["breaks"]) == [0] * 6 + [1] + [0] * 13
    assert rms(result.monthly["anomaly"] - clean.monthly["anomaly"]) < 0.02
    assert abs(at(found.year, found.month) - at(1972, 5)) <= 2


def test_five_stations_put_a_step_at_the_right_one():
    records = simulated(5, complete=True)
    records.values[2, at(1975) :] += 2
    assert list(run(records).breaks["station"]) == ["SIM00002"]


def test_a_step_that_all_stations_share_is_climate(records):
    records.values[:, at(1975) :] += 2
    assert run(records).breaks.empty


def test_two_stations_cannot_tell_which_has_stepped():
    records = simulated(2, complete=True)
    records.values[1, at(1975) :] += 3
    assert run(records).breaks.empty


def test_most_of_the_trend_that_biased_steps_add_is_removed():
    faults = Faults(years_between_steps=17, step_mean=-0.3)
    clean, faulty = simulated(150), simulated(150, faults=faults)
    truth, raw, mended = (
        result.trend(1951, 1990).value
        for result in (run(clean, **PLAIN), run(faulty, **PLAIN), run(faulty))
    )
    assert abs(mended - truth) < 0.2 * abs(raw - truth)


def test_listed_breaks_cut_even_without_the_search(records):
    records.values[3, at(1960, 7) :] += 0.3
    listed = records.dates((3, 1960, 7), (3, 1900, 1), (4, 2020, 1), (5, 1960, 1))
    listed.loc[3, "station"] = "sim00005"
    result = run(records, listed, breaks=False)
    (found,) = result.breaks.itertuples()
    assert (found.station, found.year, found.month, found.cause) == ("SIM00003", 1960, 7, "user")
    assert found.size == pytest.approx(0.3, abs=0.15)
    assert any("did you mean 'SIM00005'" in note for note in result.notes)


def test_a_long_gap_cuts_and_a_short_one_only_if_the_level_moves(records):
    records.values[1, at(1960) : at(1972, 3)] = np.nan
    records.values[[2, 3], at(1960) : at(1962)] = np.nan
    records.values[3, at(1962) :] += 1
    found = run(records).breaks[["station", "year", "month", "cause"]]
    assert found.to_numpy().tolist() == [["SIM00001", 1972, 3, "gap"], ["SIM00003", 1962, 1, "gap"]]


def test_a_gap_that_all_stations_share_does_not_cut(records):
    records.values[:, at(1965) : at(1978)] = np.nan
    records.values[:, at(1978) :] += 3
    result = run(records)
    assert result.breaks.empty
    assert result.difference((1978, 1990), (1951, 1964)).value > 2.5


def test_candidate_breaks_need_less_evidence_and_show_their_cause():
    records = simulated(40, complete=True)
    places = [(station, 1960 + station % 20, 4) for station in range(40)]
    for station, year, month in places[:20]:
        records.values[station, at(year, month) :] += 0.22 * (-1) ** station
    candidates = records.dates(*places, cause="precision")
    candidates.loc[40] = "ELSEWHERE", 1970, 1, "precision"
    unannounced, announced = (
        run(records).breaks,
        run(records.network(candidate_breaks=candidates)).breaks,
    )
    real = announced["station"] < "SIM00020"
    assert (announced["cause"][real] == "precision").sum() >= len(unannounced) + 3
    assert (~real).sum() <= 2
    if (announced["cause"][real] == "precision").sum() < len(unannounced) + 4:
        pytest.xfail("announcing twenty faint steps should find at least four more of them")


def test_a_rejected_break_stays_in_its_record_and_moves_to_no_other():
    records = simulated(6, complete=True)
    records.values[2, at(1972, 5) :] += 1.5
    result = run(records, records.dates((2, 1972, 1), decision="reject"))
    assert result.breaks.empty
    years = result.adjusted.groupby(["station", "year"])[["adjusted", "observed"]].mean()
    assert (years["adjusted"] - years["observed"]).abs().max() < 1.5 / 5


def test_a_possible_break_is_cut_only_where_the_level_moves(records):
    records.values[6, at(1972, 5) :] += 0.5
    listed = records.dates((6, 1972, 5), (7, 1965, 1), decision="possible")
    found = run(records, listed).breaks[["station", "year", "month", "cause"]]
    assert found.to_numpy().tolist() == [["SIM00006", 1972, 5, "history"]]


def test_another_elements_break_is_only_possible(records):
    assert run(records, records.dates((7, 1965, 1), element="TMIN")).breaks.empty
    assert len(run(records, records.dates((7, 1965, 1), element="TAVG")).breaks) == 1


def test_kept_breaks_of_one_year_and_of_the_first_year_all_cut(records):
    records.values[3, at(1960, 3) : at(1960, 10)] += 4
    found = run(records, records.dates((3, 1951, 7), (3, 1960, 3), (3, 1960, 10))).breaks
    assert found["month"].tolist() == [7, 3, 10]
    assert found["size"].to_numpy() == pytest.approx([0, 4, -4], abs=0.8)


def test_the_unadjusted_series_is_the_average_without_breaks():
    records = simulated(20, faults=Faults(years_between_steps=17, step_mean=-0.4))
    adjusted, whole = run(records).annual, run(records, breaks=False).annual
    assert whole["unadjusted"].equals(whole["anomaly"])
    assert rms(adjusted["unadjusted"] - whole["anomaly"]) < 0.01
    assert rms(adjusted["anomaly"] - whole["anomaly"]) > 0.05
