from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from stationwise import Decoding
from stationwise.api.analyses import records
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.precision.result import State
from stationwise.simulate.records import observe


def holders(one, **options):
    return records(Decoding((one,)), **options)


def on(day, years):
    return [np.datetime64(f"{year}-{day}") for year in years]


def chances(table):
    by_day = table[table.month.notna()]
    return dict(zip(by_day.year, by_day.probability, strict=True))


def test_mombasa():
    """Section 4.3: 30.6 C in 1961 was 87 F, so the tie of 2004 more likely holds the record."""
    rng = np.random.default_rng(0)
    days = np.arange("1955-01-01", "2010-01-01", dtype="datetime64[D]")
    true = rng.normal(29, 2, len(days))
    true[np.isin(days, on("05-30", range(1955, 2010)))] = 28
    true[np.isin(days, on("05-30", [1961, 2004]))] = 30.6
    missing = (days >= np.datetime64("1962")) & (days < np.datetime64("1982"))
    eras = [(0, "1F"), (int(missing.argmax()), "0.1C")]
    table = records(observe(true, eras, rng, missing=missing, start="1955-01-01").series)
    may_30 = table[(table.month == 5) & (table.day == 30)]
    assert may_30.year.tolist() == [2004, 1961]
    assert may_30.archived.tolist() == [30.6, 30.6]
    assert may_30.corrected.tolist() == pytest.approx([30.6, (87 - 32) / 1.8])
    # 30.55 to 30.65 lies within 86.5 to 87.5 F, on average 58% of the way up.
    assert may_30.probability.tolist() == pytest.approx([0.58, 0.42], abs=1e-9)


@pytest.mark.parametrize("ties", [1, 2, 7, 64, 500])
def test_equal_readings_share_a_record_equally(known, ties):
    table = holders(known([300] * ties + [290], "1C", on("07-01", range(1500, 1501 + ties))))
    assert chances(table) == pytest.approx(dict.fromkeys(range(1500, 1500 + ties), 1 / ties))


@pytest.mark.parametrize("lowest", [False, True])
def test_chances_match_sampling_under_doubt_and_digit_preference(known, lowest):
    protocols = ["0.1C", "0.1C", "0.5C", "1C", "1F", "1F", "2F"]
    one = known([200, 202, 200, 200, 200, 206, 200], protocols, on("02-29", range(1904, 1932, 4)))
    one = replace(
        one,
        states=(State(0, (3, *[0.5] * 4, 3, *[0.5] * 4)), *one.states[1:]),
        rival=one.state[::-1].copy(),
        confidence=np.full(len(one), 200, np.uint8),
    )
    drawn = one.posterior().draw(np.random.default_rng(0), 400_000)
    wins = np.bincount((-drawn if lowest else drawn).argmax(axis=1), minlength=7) / len(drawn)
    table = holders(one, lowest=lowest)
    exact = [chances(table).get(year, 0) for year in range(1904, 1932, 4)]
    assert exact == pytest.approx(wins, abs=0.003)
    assert sum(exact) == pytest.approx(1, abs=1e-9)
    assert set(zip(table.month.dropna(), table.day.dropna(), strict=True)) == {(2, 29)}


def test_every_day_and_the_all_time_record_sum_to_one(known):
    counts = 10 * np.random.default_rng(0).integers(20, 25, 3653)
    table = holders(known(counts, "1C", "1965-01-01"))
    totals = table.groupby(["month", "day"], dropna=False).probability.sum()
    assert len(totals) == 367
    np.testing.assert_allclose(totals, 1, atol=1e-9)
    assert not table.duplicated(["month", "day", "year"]).any()


def test_a_year_has_the_chances_of_all_its_hours(known):
    times = ["2000-06-01T12", "2000-06-01T13", "2000-06-01T14", "2001-06-01T12"]
    table = holders(known([300, 300, 250, 300], "1C", times))
    assert chances(table) == pytest.approx({2000: 2 / 3, 2001: 1 / 3})
    assert set(table.archived) == {30}


def test_dry_days_tie_and_a_trace_beats_them(known):
    grid, trace = Grid(UNITS["mm"], Fraction(1, 10)), np.array([False, True, False])
    rain = known([0, 0, 0], "0.1mm", on("01-01", [2000, 2001, 2002]), grid=grid, trace=trace)
    assert chances(holders(rain)) == {2001: 1}
    assert chances(holders(rain, lowest=True)) == {2000: 0.5, 2002: 0.5}


def test_an_array_has_no_records(known):
    with pytest.raises(StationwiseError, match="need dates"):
        holders(known([1, 2], "0.1C", dated=False))
