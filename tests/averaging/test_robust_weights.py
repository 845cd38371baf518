import numpy as np
import pytest

from stationwise.averaging import iteration
from tests.averaging.small_networks import PLAIN, Records, at, rms, run, simulated, world


def with_copy(records, station, decimals=2):
    doubled = records.take([*range(len(records.values)), station])
    doubled.stations.loc[len(records.values), "station"] = "COPY"
    doubled.stations.loc[len(records.values), "latitude"] += 0.05
    doubled.values[-1] = doubled.values[-1].round(decimals)
    return doubled


@pytest.fixture
def records():
    return simulated(20, complete=True)


def test_a_hopeless_station_keeps_about_one_26th_of_a_perfect_weight(records):
    records.values[3] += np.random.default_rng(0).normal(0, 30, records.values.shape[1])
    result = run(records, breaks=False)
    weight = result.stations["weight"]
    assert result.converged
    assert 1 / 26 <= weight[3] < 1 / 20
    assert weight.drop(3).between(0.3, 1).all()


def test_a_spike_loses_its_weight_and_hardly_moves_the_series(records):
    clean = run(records, breaks=False).monthly["anomaly"][at(1970)]
    records.values[5, at(1970)] += 60
    robust, plain = run(records, breaks=False), run(records, **PLAIN)
    errors = [abs(result.monthly["anomaly"][at(1970)] - clean) for result in (robust, plain)]
    assert errors[0] < 0.15 * errors[1]
    spike = robust.adjusted.loc[robust.adjusted["weight"].idxmin()]
    assert (spike["station"], spike["year"], spike["month"]) == ("SIM00005", 1970, 1)
    assert spike["observed"] - spike["expected"] == pytest.approx(60, abs=2)


def test_a_remote_station_is_not_punished_for_being_remote():
    layout = simulated(20, complete=True)
    layout.stations.loc[0, ["latitude", "longitude"]] = 51.0, 42.0
    result = run(Records.of(world().observe(layout.network()).network), breaks=False)
    assert result.stations["weight"][0] == pytest.approx(
        result.stations["weight"].median(), abs=0.15
    )


@pytest.mark.parametrize("decimals", [1, 2])
def test_a_copy_does_not_count_twice(records, decimals):
    once, twice = run(records, breaks=False), run(with_copy(records, 4, decimals), breaks=False)
    assert list(np.flatnonzero(twice.stations["duplicated"])) == [4, 20]
    assert rms(once.monthly["anomaly"] - twice.monthly["anomaly"]) < 0.01


def test_copies_do_not_hide_each_others_errors(records):
    records.values[4] += np.random.default_rng(0).normal(0, 2, records.values.shape[1])
    records.values[4, at(1970) :] += 2.5
    alone, copied = run(records), run(with_copy(records, 4))
    assert copied.converged
    np.testing.assert_allclose(
        copied.stations["weight"][[4, 20]], alone.stations["weight"][4], rtol=0.25
    )
    assert {"SIM00004", "COPY"} == set(copied.breaks["station"])


def test_the_history_shows_the_weights_settling(records):
    history = run(records, breaks=False).history
    assert list(history["iteration"]) == list(range(1, len(history) + 1))
    assert history["weight_change"].iloc[-1] < iteration.CONVERGED_WEIGHTS
    assert (history["weather_variance"] > 0).all()


def test_a_run_that_does_not_settle_says_so(records, monkeypatch):
    monkeypatch.setattr(iteration, "MOST_ITERATIONS", 2)
    result = run(records)
    assert not result.converged
    assert any("not converged" in note for note in result.notes)


def test_the_height_at_which_a_copy_is_listed_changes_nothing(records):
    level, raised = with_copy(records, 4), with_copy(records, 4)
    raised.stations.loc[20, "elevation"] += 300
    first, second = (run(one, breaks=False).adjusted["expected"] for one in (level, raised))
    assert rms(first - second) < 0.001
