import numpy as np
import pytest

from stationwise.averaging.uncertainty.ensemble import Estimate
from stationwise.model.errors import StationwiseError
from stationwise.simulate.worlds import Faults
from tests.averaging.small_networks import PLAIN, at, region, rms, run, simulated, world


@pytest.fixture(scope="module")
def result():
    records = simulated(30, complete=True)
    records.values[3:, : at(1960)] = np.nan
    return run(records, uncertainty=True, baseline=(1961, 1990))


@pytest.mark.parametrize("faults", [None, Faults(years_between_steps=17)])
def test_the_intervals_are_as_wide_as_the_errors(faults):
    monthly, annual = [], []
    for seed in range(4):
        found = run(simulated(100, seed, faults=faults), uncertainty=True)
        error = found.monthly["anomaly"] - world(seed).truth(region())["anomaly"]
        monthly.append(error / found.monthly["uncertainty"])
        annual.append(
            error.groupby(found.monthly["year"]).mean() / found.annual["uncertainty"].values
        )
    assert 0.9 < np.mean(np.abs(monthly) < 1) < 0.985
    assert 0.75 < 2 * rms(annual) < 1.3


def test_fewer_stations_mean_wider_intervals_and_less_coverage(result):
    early, late = (result.monthly.query(years).mean() for years in ("year < 1960", "year >= 1960"))
    assert early["uncertainty"] > 2 * late["uncertainty"]
    assert 0 < early["coverage"] < late["coverage"] < 1


def test_a_period_of_one_year_agrees_with_the_annual_table(result):
    year, estimate = result.annual.set_index("year").loc[1955], result.mean(1955, 1955)
    assert (estimate.value, estimate.uncertainty) == pytest.approx(
        (year["anomaly"], year["uncertainty"]), rel=1e-4
    )
    assert estimate.uncertainty == pytest.approx(np.hypot(estimate.statistical, estimate.spatial))
    assert estimate.upper - estimate.lower == pytest.approx(2 * estimate.uncertainty)


def test_the_baseline_is_zero_with_certainty(result):
    estimate = result.mean(1961, 1990)
    assert (estimate.value, estimate.uncertainty) == pytest.approx((0, 0), abs=1e-6)


def test_a_difference_from_the_baseline_is_a_mean(result):
    difference, mean = result.difference((1951, 1959), (1961, 1990)), result.mean(1951, 1959)
    assert (difference.value, difference.uncertainty) == pytest.approx(
        (mean.value, mean.uncertainty), rel=1e-4
    )


def test_a_trend_is_the_least_squares_slope_per_decade(result):
    months = result.monthly.query("year >= 1970")
    slope = np.polyfit(months["year"] + months["month"] / 12, months["anomaly"], 1)[0]
    assert result.trend(1970, 1990).value == pytest.approx(10 * slope)


@pytest.mark.parametrize("period", [(1940, 1960), (1980, 2000), (1970, 1960), (1970, 1970)])
def test_a_period_that_the_series_lacks_is_refused(result, period):
    with pytest.raises(StationwiseError, match=str(period[0])):
        result.trend(*period)


def test_the_seed_moves_only_the_intervals():
    first, second = (
        run(simulated(8), uncertainty=True, seed=seed, **PLAIN).monthly for seed in (0, 1)
    )
    assert first["anomaly"].equals(second["anomaly"])
    assert 0 < rms(np.log(first["uncertainty"] / second["uncertainty"])) < 0.1


def test_without_an_ensemble_there_is_no_interval():
    plain = run(simulated(8), **PLAIN)
    assert plain.monthly["uncertainty"].isna().all()
    assert np.isnan(plain.trend(1951, 1990).uncertainty)


@pytest.mark.parametrize(
    ("method", "periods", "message"),
    [
        ("trend", ("1960", "1980"), "'1960' is not a year"),
        ("mean", (1960.5, 1980), "1960.5 is not a year"),
        ("trend", (1980, 1960), "ends before it starts"),
        ("difference", (1980, 1960), "1980 is not a first and a last year"),
        ("difference", ((1971, 1980), "1951-1960"), "'1951-1960' is not a first and a last year"),
    ],
)
def test_what_is_no_period_is_refused(result, method, periods, message):
    with pytest.raises(StationwiseError, match=message):
        getattr(result, method)(*periods)


def test_an_estimate_is_formatted_like_a_number():
    assert f"{Estimate(0.1234, 0.0456):+.2f}" == "+0.12 ± 0.05"
    assert (str(Estimate(0.1234, 0.0456)), str(Estimate(-1e-9))) == ("0.123 ± 0.046", "0.000")
