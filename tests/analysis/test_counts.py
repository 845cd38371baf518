from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from stationwise import Decoding
from stationwise.api.analyses import count_days
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.simulate.records import daily_temperatures, observe

TENTHS_MM = Grid(UNITS["mm"], Fraction(1, 10))
COUNTS = ["naive", "as_read", "expected"]


def count(one, **options):
    return count_days(Decoding((one,)), **options)


@pytest.mark.parametrize(
    ("comparison", "counts"),
    [
        ({"at_least": "90F"}, [1, 2, 1.5]),
        ({"above": "90 °F"}, [1, 1, 1.5]),
        ({"at_most": "90F"}, [2, 2, 1.5]),
        ({"below": "90F"}, [2, 1, 1.5]),
        ({"at_least": "32.2C"}, [2, 2, 1.54]),
        ({"above": "305.35K"}, [1, 2, 1.54]),
    ],
)
def test_readings_of_89_90_and_91_fahrenheit(known, comparison, counts):
    table = count(known([317, 322, 328], "1F"), **comparison)
    assert table[COUNTS].iloc[0].tolist() == pytest.approx(counts)


def test_celsius_readings_in_a_fahrenheit_archive(known):
    # 30 C and 31 C are archived as 86 F and 88 F.
    one = known([86, 88], "1C", grid=Grid(UNITS["F"], Fraction(1)))
    assert count(one, above="31C")[COUNTS].iloc[0].tolist() == [1, 0, 0.5]


def test_counts_match_the_simulated_truth():
    rng = np.random.default_rng(0)
    record = observe(daily_temperatures(30_000, rng), [(0, "1F")], rng)
    totals = count_days(record.series, at_least="90F")[COUNTS].sum()
    assert totals.as_read == np.sum(record.reading >= 90) > totals.naive
    ties = np.sum(record.reading == 90)
    assert totals.expected == pytest.approx(np.sum(record.true >= 290 / 9), abs=2 * ties**0.5)


def test_wet_days(known):
    trace = np.array([False, True, False, False])
    rain = known([0, 0, 3, 10], "0.01in", grid=TENTHS_MM, element="PRCP", trace=trace)
    assert count(rain, above="0mm")[COUNTS].iloc[0].tolist() == [2, 2, 3]
    assert count(rain, at_most="0mm")[COUNTS].iloc[0].tolist() == [2, 2, 1]
    assert count(rain, at_least="0.04in")[COUNTS].iloc[0].tolist() == [0, 1, 0.5]


@pytest.mark.parametrize(
    ("missing", "complete"),
    [
        ([], True),
        ([0, 1, 2], True),
        ([0, 1, 2, 3], False),
        (range(0, 360, 24), True),
        (range(0, 360, 23), False),
        (range(335, 366), False),
    ],
)
def test_a_leap_year_is_complete_by_the_etccdi_rule(known, missing, complete):
    days = np.delete(np.datetime64("1896-01-01") + np.arange(366), list(missing))
    (year,) = count(known([0] * len(days), "1C", days), below="1C").itertuples()
    assert (year.year, year.days, year.complete) == (1896, len(days), complete)


def test_a_year_from_july_is_named_by_its_july(known):
    table = count(known([0] * 730, "1C", "2001-01-01"), below="1C", year_starts=7)
    assert table[["year", "days", "complete"]].to_numpy().tolist() == [
        [2000, 181, False],
        [2001, 365, True],
        [2002, 184, False],
    ]


def test_hourly_values_count_days(known):
    hours = np.datetime64("1969-12-01T00") + np.arange(48)
    counts = np.where(np.isin(np.arange(48), [13, 14, 40]), 300, 200)
    table = count(known(counts, "1C", hours, element="TOBS"), at_least="30C")
    assert table[["days", *COUNTS]].iloc[0].tolist() == [2, 2, 2, 0.75 + 0.5]


def test_days_with_few_of_their_hours_leave_a_year_incomplete(known):
    hours = np.datetime64("2001-01-01T00") + np.arange(0, 8760, 3)
    thinned = np.delete(hours, np.flatnonzero(np.arange(80) % 8))
    tables = [count(known([0] * len(t), "1C", t), above="0C") for t in (hours, thinned)]
    assert [(t.days[0], t.complete[0]) for t in tables] == [(365, True), (365, False)]


def test_an_array_is_counted_whole(known):
    (row,) = count(known([322] * 800, "1F", dated=False), at_least="90F").itertuples()
    assert pd.isna(row.year)
    assert (row.days, row.complete, row.as_read) == (800, False, 800)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"above": "1C", "below": "3C"}, "exactly one"),
        ({"above": 30}, "with its unit"),
        ({"above": "1mm"}, "TMAX is in C"),
        ({"above": "9" * 400 + "C"}, "beyond any"),
        ({"above": "1C", "year_starts": 13}, "year_starts="),
    ],
)
def test_bad_options_are_refused(known, options, message):
    with pytest.raises(StationwiseError, match=message):
        count(known([0], "1C"), **options)


def test_hourly_rain_and_directions_are_refused(known):
    hours = np.datetime64("2001-01-01T00") + np.arange(3)
    with pytest.raises(StationwiseError, match="several amounts"):
        count(known([1, 2, 3], "0.1mm", hours, grid=TENTHS_MM, element="PRCP"), above="1mm")
    with pytest.raises(StationwiseError, match="direction"):
        count(known([10], "10deg", grid=Grid(UNITS["deg"], Fraction(1))), above="5deg")


@pytest.mark.realdata
def test_hot_days_at_a_us_airport(real_data):
    table = count_days(real_data / "daily/ghcnd_sample.tar.gz", element="TMAX", at_least="90F")
    totals = table[table.station == "USW00094967"][COUNTS].sum()
    assert (totals.naive, totals.as_read) == (796, 1081)


def test_saturated_air_reaches_100_percent():
    humidity = np.random.default_rng(0).normal(85, 15, 2000).clip(0, 100).round()
    counts = count_days(humidity, unit="%", at_least="100%")
    assert counts["expected"].item() == np.sum(humidity == 100)
