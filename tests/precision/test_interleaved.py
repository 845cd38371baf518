"""Eras in which protocols interleave, and readings that the lattice search must not invent."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from benchmarks.accuracy_elements import CASES
from benchmarks.accuracy_interleaved import (
    BAROMETERS,
    BLENDS,
    Blend,
    barometer,
    blended,
    is_mixed,
    judged,
    real_records,
    unmixed_hours,
    verdicts,
)
from benchmarks.accuracy_robust import stations
from stationwise.model.grid import Grid
from stationwise.model.series import Series
from stationwise.model.units import UNITS
from stationwise.precision.decoder import decode_station
from stationwise.precision.preimage import Span
from stationwise.precision.protocol import Protocol
from stationwise.precision.robust.cues import cues_of, distinct_pairs
from stationwise.precision.settings import Settings
from stationwise.precision.tables import segments_table, series_table, values_table
from stationwise.simulate.records import daily_temperatures, observe

SEED = 2_000_000
AIRPORT = Blend("temperature", "1F", "1C", 0.3)
TENTHS_FAHRENHEIT = Grid(UNITS["F"], Fraction(1, 10))


def decode(record):
    return decode_station([record.series])[0]


def history(decoded):
    return [decoded.name_of(era) for era in decoded.eras]


@pytest.mark.parametrize("blend", BLENDS, ids=lambda blend: "-".join(map(str, blend[:5])))
def test_each_value_has_the_right_width_as_often_as_its_probability_says(blend):
    right, honest, probability = judged(blended(blend, SEED)).mean(axis=1)
    assert honest >= 0.99
    assert right == pytest.approx(probability, abs=0.03)
    assert right >= (0.99 if blend.cue else max(blend.share, 1 - blend.share) + 0.01)


def test_records_without_a_mixture_get_none():
    daily = [pair[0].series for pair in stations(SEED, 60)]
    assert not any(map(is_mixed, [*daily, *(unmixed_hours(SEED + i) for i in range(20))]))


@pytest.mark.parametrize(("before", "after"), [("0.1C", "1F"), ("1C", "0.5C")])
def test_a_mixed_era_begins_and_ends_where_it_should(before, after):
    rng, day = np.random.default_rng(SEED), np.arange(9000)
    celsius = (day // 3000 == 1) & (rng.random(9000) < 0.3)
    eras = [(0, before), (3000, "1F"), (6000, after)]
    decoded = decode(observe(daily_temperatures(9000, rng), eras, rng, interleaved={"1C": celsius}))
    assert history(decoded) == [before, "1F & 1C", after]
    np.testing.assert_allclose([era.start for era in decoded.eras], [0, 3000, 6000], atol=20)
    assert decoded.changes == decoded.eras[1:]


def test_sources_that_follow_each_other_are_eras_and_no_mixture():
    rng, day = np.random.default_rng(SEED), np.arange(15000)
    source = np.where(day < 10000, day >= 5000, rng.random(15000) < 0.4)
    record = observe(daily_temperatures(15000, rng), [(0, "1F")], rng, interleaved={"0.1C": source})
    (decoded,) = decode_station([replace(record.series, source=source.astype(np.uint8))])
    assert history(decoded) == ["1F", "0.1C", "1F & 0.1C"]


def test_a_feed_in_fahrenheit_gets_its_readings_and_no_invented_lattice():
    rng, hour = np.random.default_rng(SEED), np.arange(8784)
    true, luck = daily_temperatures(8784, rng, amplitude=8) * 1.8 + 32, rng.random(8784)
    spell = hour // 168 == 36
    others = {"1F-via-0.1C": (luck < 0.2) & (hour < 2000), "1C": (luck > 0.98) | spell}
    record = observe(true, [(0, "1F")], rng, grid=TENTHS_FAHRENHEIT, interleaved=others)
    decoded = decode(record)
    values = values_table([decoded]).to_pandas()
    assert set(values.protocol) == {"1F", "1F-via-0.1C", "1C"}
    assert (values.protocol[spell] == "1C").mean() > 0.98
    sure = values.probability >= 0.99
    assert sure.mean() > 0.8
    assert (values.reading == record.reading)[sure].mean() > 0.999


def test_the_posterior_of_a_mixture_holds_the_truth_evenly():
    record = blended(AIRPORT, SEED)
    decoded, kept = decode(record), ~record.off_lattice
    posterior = decoded.posterior(kept)
    lower, upper = posterior.lower[posterior.index], posterior.upper[posterior.index]
    weight, above = posterior.weight[posterior.index], record.true[kept, None] - lower
    share = np.divide(above, upper - lower, where=weight > 0, out=np.zeros_like(lower))
    level = (weight * share.clip(0, 1)).sum(axis=1)
    np.testing.assert_allclose(np.histogram(level, 5, (0, 1))[0] / len(level), 0.2, atol=0.02)
    assert np.mean((level > 0) & (level < 1)) > 0.999


def test_the_tables_name_the_mixture_and_each_value_s_protocol():
    decoded = decode(blended(AIRPORT, SEED))
    assert segments_table([decoded]).protocol.tolist() == ["1F & 1C"]
    (series,) = series_table([decoded]).itertuples()
    assert series.main_protocol == "1F"
    assert series.diversity == pytest.approx(2 * 0.3 * 0.7, abs=0.02)
    assert series.note.startswith("protocols interleave")
    values = values_table([decoded]).to_pandas().query("protocol != 'unexplained'")
    widths = values.protocol.astype(str).map({"1F": 5 / 9, "1C": 1})
    np.testing.assert_allclose(values.upper - values.lower, widths)


def test_a_stored_mixture_loads_as_it_was(tmp_path):
    series = blended(AIRPORT, SEED).series
    path = tmp_path / "airport.csv"
    pd.DataFrame({"time": series.time, "TOBS": series.values}).to_csv(path, index=False)
    sw.decode(path, unit="C", out=tmp_path / "out")
    fresh, stored = sw.decode(path, unit="C"), sw.load(tmp_path / "out")
    assert [one.eras for one in stored] == [one.eras for one in fresh]
    pd.testing.assert_frame_equal(stored.values, fresh.values)


def test_the_clock_is_read_before_1970_too():
    time = np.array(["1931-05-02T23:51", "1969-12-31T00:07", "2014-01-01T12:00"], "datetime64[s]")
    series = Series("KORD", "TOBS", time, np.array([-3, 0, 10], np.int32))
    span = Span.covering(series.grid, series.counts)
    cues = cues_of(series, span, span.rows(series.counts))
    classes = {cue.name: cue.classify(np.arange(3)).tolist() for cue in cues}
    assert classes == {"minute": [51, 7, 0], "hour": [23, 0, 12], "size": [10, 11, 12]}


def test_distinct_pairs_are_those_that_sorting_finds():
    rng = np.random.default_rng(SEED)
    codes = rng.integers(40, size=500, dtype=np.int32)
    classes = rng.choice(np.array([0, 7, 255], np.uint8), 500)
    keys = codes * 256 + classes
    pair, first, frequency = distinct_pairs(codes, classes)
    _, expected, number = np.unique(keys, return_index=True, return_counts=True)
    assert dict(zip(first, frequency, strict=True)) == dict(zip(expected, number, strict=True))
    np.testing.assert_array_equal(keys[first][pair - 1], keys)


def test_celsius_keyed_in_fahrenheit_is_in_the_catalogue():
    rng = np.random.default_rng(SEED)
    record = observe(daily_temperatures(4000, rng), [(0, "1F"), (2000, "1C-via-1F")], rng)
    assert history(decode(record)) == ["1F", "1C-via-1F"]


@pytest.mark.parametrize(("case", "name"), [("rain", "0.001in"), ("pressure", "0.001inHg")])
def test_thousandths_of_an_inch_are_in_the_catalogues(case, name):
    rng, case = np.random.default_rng(SEED), CASES[case]
    grid = replace(case.grid, step=Fraction(1, 100))
    record = observe(case.simulate(rng, False), [(0, name)], rng, grid=grid, element=case.element)
    decoded = decode(record)
    assert (history(decoded), decoded.note) == ([name], "")
    np.testing.assert_allclose(decoded.lookup.reading[decoded.row], record.reading)


def test_a_shifted_lattice_has_preimages_but_no_readings():
    rng = np.random.default_rng(SEED)
    series = observe(daily_temperatures(4000, rng), [(0, "1F")], rng).series
    for shift in (-7, 3, 5, 13):
        (decoded,) = decode_station([replace(series, counts=series.counts + np.int32(shift))])
        values = values_table([decoded]).to_pandas()
        np.testing.assert_allclose(values.upper - values.lower, 5 / 9)
        assert values.reading.isna().all(), shift


@pytest.mark.parametrize("step", BAROMETERS)
def test_a_barometer_s_readings_are_right_or_empty(step):
    for placed in (True, False):
        shares = [barometer(step, SEED + i, placed=placed, offset=False) for i in range(4)]
        stated, wrong = np.mean(shares, axis=0)
        assert wrong == 0
        assert stated > 0.9 if placed else stated < 0.01


@pytest.mark.parametrize("name", ["0.01inHg*0.998955", "0.01inHg*1.0021", "1mmHg*0.9985"])
def test_a_barometer_without_a_position_has_readings_once_its_factor_is_named(name):
    rng, case, true = np.random.default_rng(0), CASES["pressure"], Protocol(name)
    options = {"grid": case.grid, "element": case.element, "off_lattice_rate": 0.002}
    record = observe(case.simulate(rng, False), [(0, name)], rng, **options)
    found = decode(record)
    (protocol,) = (found.protocols[era.protocol] for era in found.eras)
    assert protocol.name == true.name
    assert protocol.scale == pytest.approx(true.scale, abs=5e-6)
    assert np.isnan(found.lookup.reading[found.row]).mean() > 0.99
    (named,) = decode_station([record.series], Settings(protocols=(protocol,)))
    assert np.mean(named.lookup.reading[named.row] == record.reading) > 0.99


@pytest.mark.parametrize("placed", [True, False])
def test_a_barometer_with_an_added_constant_gets_no_wrong_readings(placed):
    shares = [barometer("0.01inHg", SEED + i, placed=placed, offset=True) for i in range(12)]
    assert np.mean(shares, axis=0)[1] < 0.001


@pytest.mark.realdata
@pytest.mark.usefixtures("real_data")
def test_airports_get_the_right_widths():
    for name, (series, step) in real_records().items():
        assert verdicts(decode_station([series])[0], step)[0].mean() >= 0.99, name
