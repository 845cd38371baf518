import numpy as np
import pandas as pd
import pytest

from stationwise import Decoding
from stationwise.analysis.regression import fit_quantile
from stationwise.api.analyses import quantile_trend
from stationwise.model.errors import StationwiseError
from stationwise.precision.protocol import Protocol

DAYS = pd.date_range("1961-01-01", "1990-12-31")
YEARS = DAYS.year.to_numpy(float)
NOISE = np.random.default_rng(0).normal(size=len(DAYS))


@pytest.fixture
def trend(known):
    def fit(true, protocol="0.1C", where=slice(None), **options):
        one = known(Protocol(protocol).archive(true)[where], protocol, DAYS[where])
        return quantile_trend(Decoding((one,)), **{"quantile": 0.5, **options})

    return fit


def test_restoring_finds_a_trend_that_rounding_hides(trend):
    true = 0.015 * (YEARS - 1975) + 3 * NOISE
    (row,) = trend(true, "1C").itertuples()
    assert row.naive == 0
    assert row.trend == pytest.approx(10 * fit_quantile(YEARS, true, 0.5).slope, abs=0.03)
    assert 0 < row.lower < 0.15 < row.upper


def test_each_quantile_has_its_own_trend(trend):
    table = trend(NOISE * (1 + 0.1 * (YEARS - 1961)), quantile=[0.1587, 0.5, 0.8413])
    assert table.trend.tolist() == pytest.approx([-1, 0, 1], abs=0.1)


def test_the_march_of_the_seasons_is_no_trend(trend):
    (row,) = trend((6 * DAYS.month + 0.2 * DAYS.day).to_numpy(), months=[3, 4]).itertuples()
    assert row.naive == 0
    assert abs(row.trend) < 0.01


@pytest.mark.parametrize("months", ["12,1,2", "DJF", "1, 2, 12", [2, 12, 1], np.array([12, 1, 2])])
def test_winter_stays_whole_across_new_year(trend, months):
    winter = YEARS - (DAYS.month < 7)
    (row,) = trend(winter - 1970, months=months, start=1970, end=1972).itertuples()
    assert (row.years, row.n) == (3, 90 + 91 + 90)
    assert row.naive == pytest.approx(10)


def test_years_with_only_their_winter_are_left_out(trend):
    true = -15 * np.cos(2 * np.pi * DAYS.day_of_year.to_numpy() / 365) + NOISE
    table = trend(true, where=(YEARS > 1968) | (DAYS.month < 3))
    assert abs(table.trend[0]) < 0.1
    assert table.years[0] == 22
    assert table.attrs["log"]["left_out"] == {"values in seasons with too many gaps": 8 * 59 + 2}


def test_short_records_say_what_they_can(trend):
    one, two, none = (trend(NOISE, start=start).iloc[0] for start in (1990, 1989, 2000))
    assert (one.years, two.years, none.years) == (1, 2, 0)
    assert np.isnan([one.trend, none.trend]).all()
    assert -np.inf == two.lower < two.trend < two.upper == np.inf


def test_the_seed_settles_the_result(trend):
    first, again, other = (trend(NOISE, "1C", seed=seed).trend[0] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantile": 95}, "between 0 and 1"),
        ({"quantile": float("nan")}, "between 0 and 1"),
        ({"months": "winter"}, "DJF"),
        ({"months": [0]}, "1 to 12"),
        ({"start": 1990, "end": 1980}, "is after"),
        ({"start": "1961-01-01"}, "takes a year"),
        ({"draws": 0}, "draws="),
        ({"seed": -1}, "seed="),
    ],
)
def test_bad_options_are_refused(trend, options, message):
    with pytest.raises(StationwiseError, match=message):
        trend(NOISE, **options)
