from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

from benchmarks.accuracy_homogenisation import centred_errors, networks
from stationwise.api.average import average
from stationwise.averaging.adjustments import find_adjustments
from stationwise.averaging.average import average_network
from stationwise.averaging.breaks import _filter as kernels
from stationwise.averaging.breaks import model
from stationwise.averaging.breaks.habits import USUAL, lasting_share
from stationwise.averaging.settings import Settings
from stationwise.averaging.solver.levels import Walk
from stationwise.geo.region import country
from stationwise.simulate.worlds import Faults, World, invented_layout, keep_values
from tests.averaging.small_networks import at, region, rms, run, simulated, world

YEARS = 1921, 2000


def observed(seed, stations, faults=None):
    layout = invented_layout(stations, region=country("Germany"), start=1850, end=2000, seed=seed)
    return World(seed, *YEARS).observe(layout, faults)


def solved(network):
    settings = Settings(region=country("Germany"), uncertainty=False, field=False)
    return average_network(network, settings)


def test_the_filter_sums_over_every_set_of_dates():
    means, noise, chance = np.array([0.1, -0.1, 0.0, 0.45, 0.7, 0.6, 0.8]), 0.04, 0.1
    usual = 0.5 / (1 + kernels.LARGE_SHARE * (kernels.LARGE_VARIANCE - 1))
    variances = np.array([0, usual, kernels.LARGE_VARIANCE * usual])
    chances = np.array(
        [1 - chance, *chance * np.array([1 - kernels.LARGE_SHARE, kernels.LARGE_SHARE])]
    )
    after, exact, total = np.tri(7)[:, 1:], np.zeros(6), 0
    for kinds in map(list, product(range(3), repeat=6)):
        covariance = 1e3 + after * variances[kinds] @ after.T + noise * np.eye(7)
        weight = chances[kinds].prod() * multivariate_normal(cov=covariance).pdf(means)
        exact, total = exact + weight * np.sign(kinds), total + weight
    columns = np.broadcast_arrays(means, 1 / noise, noise, chance, 0.5)
    blocks = kernels.Blocks(*np.array(columns, np.float32))
    found = kernels.bank(blocks, 0.0, 0.0)[0, 1:]
    assert found == pytest.approx(exact / total, abs=0.03)


def test_a_walk_is_the_penalised_least_squares_fit():
    weight, freedom, values = np.random.default_rng(0).uniform(0.1, 2, (3, 9))
    moves = np.delete(np.diff(np.eye(9), axis=0) / np.sqrt(freedom[1:, None]), 3, axis=0)
    exact = np.linalg.solve(np.diag(weight) + moves.T @ moves, weight * values)
    assert Walk(np.array([0, 4, 9]), weight, freedom).smoothed(weight * values) == pytest.approx(
        exact
    )


def test_no_record_is_affected_by_the_one_beside_it_in_memory(monkeypatch):
    records = simulated(5, faults=Faults(years_between_steps=10))
    together = run(records).adjusted["adjusted"]
    monkeypatch.setattr(model, "STATIONS_AT_ONCE", 1)
    assert run(records).adjusted["adjusted"].to_numpy() == pytest.approx(together, abs=1e-3)


@pytest.mark.parametrize(("scale", "kept", "share"), [(1, 1, 1), (1.3, 1, 1.69), (1, 0, 0)])
def test_the_lasting_share_is_how_far_levels_really_walk(scale, kept, share):
    stations, years, habits = 400, 100, USUAL._replace(size_variance=0.1)
    deviation = scale * np.sqrt(habits.rate * habits.size_variance)
    moves = np.random.default_rng(0).normal(0, deviation, (stations, years))
    levels = np.tile(lfilter([1], [1, -kept], moves).ravel(), (12, 1))
    evidence = SimpleNamespace(residual=levels, removed=0 * levels, precision=np.ones_like(levels))
    panel = SimpleNamespace(row_station=np.repeat(np.arange(stations), years))
    assert lasting_share(panel, evidence, habits, 1) == pytest.approx(share, rel=0.1, abs=0.02)


def test_spikes_are_not_breaks():
    records = simulated(8, complete=True)
    records.values[2, [50, 51, 140]] += 30
    assert run(records).breaks.empty


def test_a_blunder_of_many_degrees_is_one_break():
    records = simulated(8, complete=True)
    records.values[2, at(1968, 9) :] += 10
    (found,) = run(records).breaks.itertuples()
    assert (found.year, found.month, found.earliest, found.latest) == (
        1968,
        9,
        "1968-09",
        "1968-09",
    )
    assert found.size == pytest.approx(10, abs=0.3)


def test_dates_and_sizes_lie_within_their_ranges():
    sample = observed(2, 30, Faults(years_between_steps=40, step_deviation=1.2))
    both = solved(sample.network).breaks.merge(sample.steps, on="station", suffixes=("", "_true"))
    both["apart"] = (
        12 * (both["year"] - both["year_true"]) + both["month"] - both["month_true"]
    ).abs()
    both = both.sort_values("apart").drop_duplicates(["station", "year", "month"])
    date = both["year_true"].astype(str) + "-" + both["month_true"].astype(str).str.zfill(2)
    assert len(both) > 20
    assert ((both["earliest"] <= date) & (date <= both["latest"])).mean() > 0.85
    assert ((both["size"] - both["size_true"]).abs() < both["uncertainty"]).mean() > 0.85


def test_a_step_varies_with_the_season():
    records = simulated(12, complete=True)
    step = 1.5 + np.cos(2 * np.pi * np.arange(12) / 12)
    records.values[4, : at(1970)] -= np.tile(step, 19)
    early = run(records).adjusted.query("station == 'SIM00004' and year == 1960")
    assert rms(early["adjusted"] - early["observed"] - step) < 0.5 * step.std()


def test_the_interval_holds_whichever_of_two_early_stations_stepped():
    for station in (0, 1):
        records = simulated(8, complete=True)
        records.values[2:, : at(1965)] = np.nan
        records.values[station, : at(1958)] += 2
        early = run(records, uncertainty=True, baseline=(1971, 1990)).mean(1951, 1957)
        truth = world().truth(region(), (1971, 1990)).query("year <= 1957")["anomaly"].mean()
        assert early.lower < truth < early.upper


def test_one_more_month_leaves_the_past_alone():
    network = simulated(6, faults=Faults(years_between_steps=12)).network()
    before, after = (
        run(keep_values(network, network.month < 12 * 1990 + month), uncertainty=True).annual[:30]
        for month in (5, 6)
    )
    assert ((after["anomaly"] - before["anomaly"]).abs() < 0.1 * before["uncertainty"]).all()


def test_its_own_breaks_given_back_leave_the_interval_alone():
    records = simulated(15, faults=Faults(years_between_steps=17))
    first = run(records, uncertainty=True)
    again = run(records, first.breaks, uncertainty=True)
    assert len(first.breaks) > 5
    widths = [result.trend(1951, 1990).uncertainty for result in (first, again)]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_adjustments_and_expectations_are_as_good_as_they_say():
    # A station's values are right or wrong together, so one network is too small a sample.
    covered = []
    for seed in range(5):
        sample = observed(seed, 12, Faults(years_between_steps=17))
        values = find_adjustments(sample.network).values
        assert values["expected"][values["observed"].isna()].notna().mean() > 0.5
        values = values.dropna(subset="observed")
        assert values["observed"].to_numpy() == pytest.approx(sample.network.value, abs=1e-4)
        fault = pd.Series(sample.network.value - sample.clean, values.index)
        needed = fault.groupby(values["station"], observed=True).transform("last") - fault
        covered.append(
            ((values["adjustment"] - needed).abs() <= values["uncertainty"] + 1e-4).mean()
        )
        residual = values["observed"] + values["adjustment"] - values["expected"]
        assert (residual**2 / values["expected_variance"]).mean() == pytest.approx(1, abs=0.15)
    assert np.mean(covered) > 0.9


def test_clean_stations_are_left_whole():
    assert len(solved(observed(0, 8).network).breaks) == 0


def test_two_stations_that_step_together_do_not_drag_the_others():
    network = observed(1, 6).network
    station = np.repeat(np.arange(len(network)), np.diff(network.offsets))
    step = np.float32(3) * ((station < 2) & (network.month >= 12 * 1960 + 4))
    found = solved(replace(network, value=network.value + step)).breaks
    assert found["station"].tolist() == network.stations["station"][:2].tolist()
    assert (12 * found["year"] + found["month"]).to_numpy() == pytest.approx(12 * 1960 + 5, abs=1)
    assert found["size"].to_numpy() == pytest.approx(3, abs=0.15)


def test_most_of_the_error_that_steps_cause_is_removed():
    sample = observed(0, 10, Faults(years_between_steps=17))
    table = solved(sample.network).adjusted
    errors = table[["observed", "adjusted"]].sub(sample.clean, axis=0)
    before, after = errors.groupby(table["station"]).var().mean()
    assert after < 0.25 * before


@pytest.mark.realdata
def test_cost_home_is_homogenised():
    errors = pd.concat(
        centred_errors(average(faulty, uncertainty=False, field=False).adjusted, true)
        for _, faulty, true in networks()
        if len(faulty) == 5
    )
    assert errors["adjusted"].std() < 0.36 * errors["observed"].std()
