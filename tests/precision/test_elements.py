"""Other variables and grids, lattices found in the data, and derived series."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import stationwise as sw
from benchmarks.accuracy_elements import CASES, TARGET, candidates, share_right
from stationwise.model.grid import TENTHS_CELSIUS, Grid
from stationwise.model.units import UNITS
from stationwise.precision.catalogue import TEMPERATURE, catalogue
from stationwise.precision.decoder import decode_station
from stationwise.precision.protocol import Protocol
from stationwise.simulate.records import DigitPreference, daily_temperatures, observe


def simulate(case, eras, seed=0, **options):
    rng, case = np.random.default_rng(seed), CASES[case]
    true = case.simulate(rng, False)
    return observe(true, eras, rng, grid=case.grid, element=case.element, **options)


def decode(series):
    (decoded,) = decode_station([series])
    return decoded, [decoded.protocols[era.protocol] for era in decoded.eras]


@pytest.mark.parametrize("name", CASES)
def test_each_candidate_is_told_from_the_next(name):
    case = CASES[name]
    listed = candidates(case)
    for hourly in {False, case.also_hourly}:
        for seed, pair in enumerate(zip(listed, listed[1:] + listed[:1], strict=True)):
            assert share_right(case, pair, 2_000_000 + seed, hourly=hourly) >= TARGET, pair


@pytest.mark.parametrize(
    ("grid", "own", "absent"),
    [
        (TENTHS_CELSIUS, "0.1C", "1F-via-0.1C"),
        (Grid(UNITS["F"], Fraction(1)), "1F", "0.1C"),
        (Grid(UNITS["F"], Fraction(1, 10)), "0.1F", "1F-trunc"),
        (Grid(UNITS["K"], Fraction(1, 10), Fraction("273.15")), "0.1C", "0.1K"),
        (Grid(UNITS["C"], Fraction(1, 100)), "0.01C", "0.01F"),
    ],
)
def test_a_catalogue_starts_with_the_archive_s_step_and_omits_what_cannot_show(grid, own, absent):
    names = [protocol.name for protocol in catalogue(TEMPERATURE, grid)]
    assert names[0] == own
    assert absent not in names


def test_a_record_in_kelvin_decodes_as_it_does_in_celsius():
    celsius = simulate("temperature", [(0, "1F"), (4000, "1F-trunc"), (8000, "0.5C")]).series
    kelvin = replace(celsius, grid=Grid(UNITS["K"], Fraction(1, 10), Fraction("273.15")))
    assert decode(kelvin)[1] == decode(celsius)[1]
    np.testing.assert_allclose(
        decode(kelvin)[0].corrected - 273.15, decode(celsius)[0].corrected, atol=1e-9
    )


def test_dry_days_stay_dry_and_say_nothing():
    series = simulate(
        "rain", [(0, "0.01in")], preferences=DigitPreference(multiples={5: 0.3})
    ).series
    series.counts[3000:6000] = 0
    trace = (series.counts == 0) & (np.arange(len(series)) % 7 == 0)
    decoded, history = decode(replace(series, trace=trace))
    assert history == [Protocol("0.01in")]
    zero = series.counts == 0
    assert not decoded.corrected[zero].any()
    assert not decoded.lookup.lower[decoded.row][zero].any()
    (draws,) = decoded.posterior().draw(np.random.default_rng(0))
    assert not draws[zero & ~trace].any()
    assert np.all((draws[trace] > 0) & (draws[trace] < 0.127))
    assert decode(replace(series, counts=series.counts * 0))[0].note == "too short to tell"


def test_north_is_centred_on_itself_and_draws_wrap():
    series = simulate("wind-direction", [(0, "22.5deg")]).series
    decoded, history = decode(series)
    assert history == [Protocol("22.5deg")]
    north = series.counts % 360 == 0
    assert not (decoded.corrected[north] % 360).any()
    draws = decoded.posterior(north).draw(np.random.default_rng(0))
    assert np.all((draws >= 0) & (draws < 360))
    assert np.mean(abs(draws - 180) >= 168.75) > 0.95


def test_humidity_never_exceeds_saturation():
    decoded, _ = decode(simulate("humidity", [(0, "5%")]).series)
    assert decoded.lookup.upper[decoded.row].max() == decoded.corrected.max() == 100


@pytest.mark.parametrize("name", ["0.3C", "0.37C", "2C", "1.25F", "5F", "1F-floor", "1C+0.3"])
def test_an_unlisted_lattice_is_found(name):
    record = simulate("temperature", [(0, "0.1C"), (4000, name)], off_lattice_rate=0.002)
    decoded, history = decode(record.series)
    assert history == [Protocol("0.1C"), Protocol(name)]
    assert "lattice" in decoded.note


def test_a_smooth_series_has_nothing_coarser_than_its_archive():
    for seed in range(20):
        decoded, history = decode(simulate("pressure", [(0, "0.1hPa")], seed).series)
        assert history == [Protocol("0.1hPa")]
        assert decoded.note == "nothing coarser than the archive's step"


@pytest.mark.parametrize("hundredths", [False, True])
def test_the_mean_of_two_readings_is_reported_as_derived(hundredths):
    high, low = (simulate("temperature", [(0, "1F")], seed).series for seed in (0, 1))
    mean = replace(high, counts=(high.counts + low.counts + 1) // 2)
    if hundredths:
        mean = replace(
            high, counts=(high.counts + low.counts) * 5, grid=Grid(UNITS["C"], Fraction(1, 100))
        )
    decoded, (protocol,) = decode(mean)
    assert protocol.name == "0.5F"
    assert decoded.note == "derived: 0.5F may be the mean of two 1F readings"
    assert not decoded.off_lattice.any()


def test_a_homogenised_series_has_an_era_for_each_adjustment():
    rng = np.random.default_rng(0)
    series = observe(daily_temperatures(9000, rng), [(0, "1F")], rng).series
    adjustment = np.repeat(np.array([-7, 3, 0], np.int32), 3000)
    decoded, history = decode(replace(series, counts=series.counts + adjustment))
    assert [protocol.practice for protocol in history] == ["1F"] * 3
    np.testing.assert_allclose([era.start for era in decoded.eras], [0, 3000, 6000], atol=5)
    assert decoded.note.startswith("derived")
    assert decoded.changes == ()

    monthly = rng.integers(-6, 7, 12, np.int32)[series.time.astype("M8[M]").astype(int) % 12]
    assert decode(replace(series, counts=series.counts + monthly))[0].note.startswith("derived")


def test_quarters_printed_as_tenths_are_found():
    true = np.random.default_rng(0).normal(15, 8, 3000)
    segments = sw.decode(np.round(np.round(true * 4) / 4, 1), unit="C").segments
    assert list(segments["protocol"]) == ["0.25C-halfeven"]
