from fractions import Fraction

import numpy as np
import pytest

from stationwise.model.series import Series
from stationwise.precision.decoder import decode_station
from stationwise.precision.posterior import OFFSETS, origins
from stationwise.precision.protocol import Protocol
from stationwise.precision.result import DecodedSeries
from stationwise.simulate.records import DigitPreference, daily_temperatures, observe


def given(counts, names, path, posterior=None):
    series = Series("S", "TMAX", np.arange(len(counts)).astype("M8[D]"), np.array(counts, np.int32))
    return DecodedSeries.from_path(series, list(map(Protocol, names)), np.array(path), posterior)


def test_posterior_mixes_the_rival_protocol_in_by_its_probability():
    decoded = given([200], ["0.1C", "1C"], [1], np.array([[0.2, 0.8]]))
    posterior = decoded.posterior()
    assert posterior.chance_below(19.75) == pytest.approx(0.8 * 0.25)
    assert posterior.chance_below(20.05) == pytest.approx(0.8 * 0.55 + 0.2)
    assert posterior.mean() == pytest.approx(20)
    draws = posterior.draw(np.random.default_rng(0), 20000)
    assert np.mean(abs(draws - 20) < 0.05) == pytest.approx(0.28, abs=0.01)


def test_readings_are_compared_exactly():
    decoded = given([322, 317, 323, 323], ["1F", "0.1F"], [0, 0, 0, 1])

    def share(fahrenheit, inclusive):
        threshold = (Fraction(fahrenheit) - 32) * Fraction(5, 9)
        return decoded.share_read_above(threshold, inclusive=inclusive)[decoded.row].tolist()

    assert share("90", True) == [1, 0, 1, 1]
    assert share("90", False) == [0, 0, 1, 1]
    assert share("90.2", True) == [0, 0, 0, 0.5]


def test_origins_make_the_true_digits_uniform():
    preference = (2.2, 0.5, 1.1, 0.7, 0.8, 1.7, 0.8, 0.7, 1.0, 0.5)
    mass = origins(preference) * np.array(preference)[:, None]
    true_digit = (np.arange(10)[:, None] + OFFSETS) % 10
    np.testing.assert_allclose(np.bincount(true_digit.ravel(), mass.ravel()), 1, atol=0.005)


@pytest.mark.parametrize(("name", "multiple"), [("0.1C", 5), ("1F", 5), ("1F", 2), ("0.1F", 10)])
def test_draws_are_smooth_again_under_digit_preference(name, multiple):
    rng, protocol = np.random.default_rng(0), Protocol(name)
    true = daily_temperatures(60000, rng, mean=0)
    record = observe(true, [(0, name)], rng, preferences=DigitPreference(multiples={multiple: 0.3}))
    (decoded,) = decode_station([record.series])
    (draws,) = decoded.posterior().draw(rng)
    digits = np.bincount(protocol.read(draws, record.series.grid.unit) % 10) / 6000
    np.testing.assert_allclose(digits, 1, atol=0.06)
    assert abs(np.mean(draws - true)) < 4 * np.std(draws - true) / np.sqrt(len(true))


def test_a_selection_of_values_has_the_posteriors_of_the_whole():
    rng = np.random.default_rng(0)
    (decoded,) = decode_station(
        [observe(daily_temperatures(900, rng), [(0, "1F"), (500, "2F")], rng).series]
    )
    where = rng.random(900) < 0.3
    np.testing.assert_allclose(decoded.posterior(where).mean(), decoded.posterior().mean()[where])


@pytest.mark.parametrize("name", ["1C", "1F", "0.5C", "2F"])
@pytest.mark.parametrize("spread", [0.6, 1, 1.5, 2, 3])
def test_a_narrow_climate_does_not_pass_for_a_preference(name, spread):
    rng = np.random.default_rng(0)
    true = rng.normal(25.5, spread, 20000)
    (decoded,) = decode_station([observe(true, [(0, name)], rng).series])
    assert [decoded.protocols[era.protocol].name for era in decoded.eras] == [name]
    lower, upper = decoded.lookup.lower[decoded.row], decoded.lookup.upper[decoded.row]
    for threshold in 25.5 + spread * np.array([-2, 2]):
        plain = ((threshold - lower) / (upper - lower)).clip(0, 1).mean()
        assert decoded.posterior().chance_below(threshold).mean() == pytest.approx(plain, abs=0.001)


@pytest.mark.parametrize("name", ["1C", "1F", "2F", "0.5C"])
@pytest.mark.parametrize("climate", ["two humps", "a sharp edge"])
def test_the_shape_of_a_climate_does_not_pass_for_a_preference(name, climate):
    rng, season = np.random.default_rng(0), np.sin(np.arange(30000) * 2 * np.pi / 365.25)
    humps = 15 + 5 * season + rng.normal(0, 1.2, 30000)
    true = humps if climate == "two humps" else 33 - rng.gamma(2, 2, 30000)
    (decoded,) = decode_station([observe(true, [(0, name)], rng).series])
    assert not any(state.preference for state in decoded.states)


def test_a_preferred_digit_seldom_stands_for_what_was_never_observed():
    rng = np.random.default_rng(0)
    true = rng.normal(15, 4, 40000).clip(max=(80.4 - 32) / 1.8)
    record = observe(true, [(0, "1F")], rng, preferences=DigitPreference(multiples={10: 0.2}))
    (decoded,) = decode_station([record.series])
    highest = decoded.posterior(record.series.counts == record.series.counts.max())
    assert highest.chance_below((82.5 - 32) / 1.8).min() > 0.97


def test_a_preference_is_told_from_the_climate_that_it_rides_on():
    rng, season = np.random.default_rng(0), np.sin(np.arange(40000) * 2 * np.pi / 365.25)
    true = 12 + 11 * season + (2.2 - 1.5 * season) * rng.normal(size=40000)
    record = observe(true, [(0, "1F")], rng, preferences=DigitPreference(multiples={2: 0.2}))
    (decoded,) = decode_station([record.series])
    preference = decoded.states[np.bincount(decoded.state).argmax()].preference
    np.testing.assert_allclose(preference, [1.2, 0.8] * 5, atol=0.1)
