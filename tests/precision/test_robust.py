"""The robust method on simulated temperatures."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from benchmarks.accuracy_robust import CLIMATES, decoded_names, realistic_station, score, stations
from stationwise.precision.decoder import Settings, decode_station
from stationwise.precision.protocol import PAPER_CANDIDATES
from stationwise.simulate.records import (
    PAPER_PREFERENCE,
    DigitPreference,
    daily_temperatures,
    observe,
)

FIRST_SEED = 2_000_000


def simulate(eras, days=7300, seed=0, climate=None, **options):
    rng = np.random.default_rng(seed)
    return observe(daily_temperatures(days, rng, **(climate or {})), eras, rng, **options)


def decode(record, **settings):
    return decode_station([record.series], Settings(**settings))[0]


def history(decoded):
    return [decoded.protocols[era.protocol].name for era in decoded.eras]


@pytest.mark.parametrize(
    "preferences", [None, DigitPreference(PAPER_PREFERENCE)], ids=["plain", "preference"]
)
def test_every_pair_of_the_paper_is_told_apart(preferences):
    for seed, (first, second) in enumerate(permutations(PAPER_CANDIDATES, 2)):
        record = simulate([(0, first), (3650, second)], seed=seed, preferences=preferences)
        decoded = decode(record)
        assert history(decoded) == [first.name, second.name]
        subtle = {first.name, second.name} == {"0.1C", "0.1F"}
        assert abs(decoded.eras[1].start - 3650) <= (300 if subtle else 8)


@pytest.fixture(scope="module")
def realistic():
    return score(stations(FIRST_SEED, 150))


def test_intervals_of_changes_cover_the_truth(realistic):
    assert realistic.covered >= 0.92 * realistic.changes


def test_doubtful_values_are_right_as_often_as_their_probability_says(realistic):
    number, stated, right = realistic.calibration
    assert right[:4].sum() / number[:4].sum() == pytest.approx(
        stated[:4].sum() / number[:4].sum(), abs=0.15
    )
    assert right[-2] / number[-2] > 0.9995


def test_fewer_than_one_percent_of_unchanged_records_get_a_change():
    assert score(stations(FIRST_SEED, 150, eras=1)).extra_eras <= 1


def test_at_most_half_as_many_values_are_wrong_as_by_the_paper_s_method():
    methods = Settings(), Settings("paper", forbid_transitions=False)
    robust, paper = (score(stations(FIRST_SEED, 12), settings) for settings in methods)
    assert robust.wrong <= paper.wrong / 2


@pytest.mark.parametrize(
    ("protocol", "multiples"),
    [
        ("0.1C", {10: 0.85}),
        ("0.1C", {5: 0.8}),
        ("0.5C", {2: 0.8}),
        ("1F", {2: 0.8}),
        ("0.1F", {5: 0.4}),
        ("0.1F", {2: 0.5}),
    ],
)
def test_a_strong_preference_is_no_change_even_if_it_comes_and_goes(protocol, multiples):
    eras = [(0, protocol), (2500, protocol), (5000, protocol)]
    record = simulate(eras, preferences=[None, DigitPreference(multiples=multiples), None])
    assert history(decode(record)) == [protocol]


@pytest.mark.parametrize("coarse", ["0.5C", "1C"])
def test_a_preference_does_not_swallow_a_coarser_era(coarse):
    preference = DigitPreference(multiples={10: 0.3, 5: 0.3})
    record = simulate(
        [(0, "0.1C"), (3000, coarse), (3200, "0.1C")], preferences=[preference, None, preference]
    )
    assert history(decode(record)) == ["0.1C", coarse, "0.1C"]


def test_an_observer_who_shuns_0_and_5_is_not_taken_for_fahrenheit():
    record = simulate([(0, "0.1C")])
    counts, rng = record.series.counts.copy(), np.random.default_rng(1)
    shunned = (counts % 5 == 0) & (rng.random(len(counts)) < 0.45) & (np.arange(len(counts)) > 3000)
    counts[shunned] += np.where(counts[shunned] < 0, -1, 1).astype(np.int32)
    assert history(decode_station([replace(record.series, counts=counts)])[0]) == ["0.1C"]


def test_the_learned_preference_is_the_observer_s_and_not_the_climate_s():
    biased = decode(simulate([(0, "1F")], 30000, preferences=DigitPreference(multiples={5: 0.2})))
    preference = biased.states[np.bincount(biased.state).argmax()].preference
    np.testing.assert_allclose(preference, [1.8, 0.8, 0.8, 0.8, 0.8] * 2, atol=0.08)
    narrow = decode(simulate([(0, "1F")], 30000, climate=CLIMATES["tropical"]))
    assert history(narrow) == ["1F"]
    np.testing.assert_allclose(narrow.states[narrow.state[0]].preference or 1, 1, atol=0.1)


def test_off_lattice_values_are_flagged_and_left_as_archived():
    record = simulate([(0, "1F")], off_lattice_rate=0.01)
    decoded, archived = decode(record), record.series.values
    assert history(decoded) == ["1F"]
    assert decoded.off_lattice.sum() > 0.7 * record.off_lattice.sum()
    assert record.off_lattice[decoded.off_lattice].all()
    np.testing.assert_array_equal(
        decoded.corrected[decoded.off_lattice], archived[decoded.off_lattice]
    )


def test_a_stuck_thermometer_is_no_era():
    series = simulate([(0, "0.1C")]).series
    series.counts[2000:2100] = 200
    assert history(decode_station([series])[0]) == ["0.1C"]


@pytest.mark.parametrize("event", ["gap", "source"])
def test_a_subtle_change_is_dated_by_a_gap_or_a_change_of_source(event):
    missing = (np.arange(7300) // 100 == 35) & (event == "gap")
    series = simulate([(0, "0.1F"), (3600, "0.1C")], missing=missing).series
    later = series.time >= np.datetime64("1950-01-01") + 3600
    if event == "source":
        series = replace(series, source=later.astype(np.uint8))
    assert decode_station([series])[0].eras[1].start == later.argmax()


def test_a_partner_sharpens_a_subtle_change():
    alone = pooled = 0
    for seed in range(20):
        eras = [(0, "0.1F"), (3650, "0.1C")]
        pair = [
            simulate(eras, seed=2 * seed + i, element=e).series
            for i, e in enumerate(["TMAX", "TMIN"])
        ]
        single, joint = decode_station(pair[:1])[0].eras[1], decode_station(pair)[0].eras[1]
        alone += single.latest - single.earliest
        pooled += joint.latest - joint.earliest
    assert pooled < 0.7 * alone


def test_partners_may_differ_and_their_order_does_not_matter():
    tmax = simulate([(0, "1F"), (2000, "0.1C")]).series
    tmin = simulate([(0, "1F"), (3000, "0.5C")], 5000, 1, element="TMIN", start="1952-01-01").series
    forwards, backwards = decode_station([tmax, tmin]), decode_station([tmin, tmax])
    assert [history(one) for one in forwards] == [["1F", "0.1C"], ["1F", "0.5C"]]
    assert [one.eras for one in forwards] == [one.eras for one in backwards[::-1]]


def test_the_airport_fault_is_one_era_dated_to_a_season_and_no_change_of_practice():
    july = 10 * 365 + 190
    record = simulate([(0, "1F"), (july, "1F-trunc")])
    decoded = decode(record)
    assert history(decoded) == ["1F", "1F-trunc"]
    assert 90 < decoded.eras[1].latest - decoded.eras[1].earliest < 300
    assert decoded.eras[1].earliest <= july <= decoded.eras[1].latest
    assert decoded.changes == ()
    np.testing.assert_array_equal(decoded.lookup.reading[decoded.row], record.reading)


def test_a_station_that_never_freezes_is_1f_for_certain():
    decoded = decode(simulate([(0, "1F-trunc")], climate=CLIMATES["tropical"]))
    assert history(decoded) == ["1F"]
    assert decoded.probability.min() == 1


def test_a_user_s_protocol_joins_the_catalogue():
    record = simulate([(0, "1F"), (3000, "1C-via-1F"), (5000, "0.5C")])
    decoded = decode(record, protocols=["1C-via-1F", "1mm"])
    assert np.mean(decoded_names(decoded) == record.protocol_names) > 0.999


@pytest.mark.parametrize("days", [0, 1, 2, 10])
def test_a_few_values_are_too_short_to_tell(days):
    series = simulate([(0, "0.1C")]).series
    (decoded,) = decode_station(
        [replace(series, time=series.time[:days], counts=series.counts[:days])]
    )
    assert decoded.note == "too short to tell"
    assert len(decoded.corrected) == len(decoded.posterior().mean()) == days


def test_a_protocol_too_fine_to_show_is_never_claimed():
    assert history(decode(simulate([(0, "0.1C")]), protocols=["0.01F"])) == ["0.1C"]


def test_wild_values_are_off_lattice_values_and_disturb_nothing():
    series = simulate([(0, "1F"), (4000, "1C")]).series
    series.counts[[10, 5000]] = -(2**31), 2**31 - 1
    (decoded,) = decode_station([series])
    assert history(decoded) == ["1F", "1C"]
    assert np.flatnonzero(decoded.off_lattice).tolist() == [10, 5000]


def test_a_million_hourly_values():
    climate = {"amplitude": 0, "noise": 0.5, "persistence": 0.99}
    eras = [(0, "1F"), (400_000, "1C"), (700_000, "0.1C")]
    record = simulate(eras, 10**6, climate=climate, hourly=True, off_lattice_rate=0.002)
    decoded = decode(record)
    assert history(decoded) == ["1F", "1C", "0.1C"]
    np.testing.assert_allclose([era.start for era in decoded.eras], [0, 400_000, 700_000], atol=20)


def test_threads_give_the_same_results():
    pairs = [[record.series for record in realistic_station(seed)] for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        threaded = [one for pair in pool.map(decode_station, pairs) for one in pair]
    for together, alone in zip(
        threaded, (d for pair in pairs for d in decode_station(pair)), strict=True
    ):
        assert together.to_json() == alone.to_json()
        np.testing.assert_array_equal(together.confidence, alone.confidence)


def test_a_doubtful_spell_beside_a_change_joins_the_era_that_can_explain_it():
    record = simulate([(0, "1C"), (3000, "0.1C"), (3250, "0.1F")])
    for length in range(0, 250, 10):
        counts = np.delete(record.series.counts, np.s_[3000 : 3000 + length])
        series = replace(record.series, time=record.series.time[: len(counts)], counts=counts)
        (decoded,) = decode_station([series])
        assert decoded.eras[0].stop == pytest.approx(3000, abs=2)
        assert not decoded.off_lattice.any()
