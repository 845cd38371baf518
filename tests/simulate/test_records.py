import numpy as np
import pytest

from stationwise.simulate.records import (
    PAPER_PREFERENCE,
    DigitPreference,
    daily_temperatures,
    gaps,
    observe,
)


def test_the_paper_s_weather_has_its_variance_and_persistence():
    weather = daily_temperatures(200_000, np.random.default_rng(0), mean=0, amplitude=0)
    assert np.corrcoef(weather[1:], weather[:-1])[0, 1] == pytest.approx(0.8, abs=0.005)
    assert np.var(weather[1:] - 0.8 * weather[:-1]) == pytest.approx(9, rel=0.02)


def test_the_paper_s_preference_moves_neighbours_at_its_rates():
    rng = np.random.default_rng(0)
    record = observe(
        rng.uniform(0, 30, 400_000),
        [(0, "0.1C")],
        rng,
        preferences=DigitPreference(PAPER_PREFERENCE),
    )
    expected = [1.24, 0.81, 1.14, 0.93, 0.91, 1.18, 0.91, 0.95, 1.10, 0.83]
    np.testing.assert_allclose(np.bincount(record.series.counts % 10) / 40_000, expected, atol=0.02)


def test_the_truth_stays_beside_its_value_through_eras_gaps_and_off_lattice_values():
    rng = np.random.default_rng(0)
    missing = gaps(5000, rng, number=10, longest=200)
    eras = [(0, "1F"), (2000, "0.5C")]
    record = observe(
        daily_temperatures(5000, rng), eras, rng, missing=missing, off_lattice_rate=0.05
    )
    assert len(record.series) == 5000 - missing.sum() < 5000
    assert record.off_lattice.mean() == pytest.approx(0.05, abs=0.015)
    late = record.series.time >= np.datetime64("1950-01-01") + 2000
    assert np.array_equal(record.protocol_names == "0.5C", late)
    kept = late & ~record.off_lattice
    np.testing.assert_array_equal(record.series.values[kept], record.reading[kept])
    assert abs(record.reading - record.true)[kept].max() <= 0.25
