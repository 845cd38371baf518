"""Seasons, ranks, normals and warming, on series whose answers can be worked out by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import stationwise as sw
from stationwise.averaging.seasons import Season
from stationwise.averaging.series import MonthlySeries
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble
from stationwise.simulate.worlds import Faults
from tests.averaging.small_networks import region, rms, simulated


def series_of(anomaly, first=1951, errors=None):
    """Consecutive months, whose normal is the number of the month."""
    year, month = np.divmod(12 * first + np.arange(len(anomaly)), 12)
    table = {"year": year, "month": month + 1, "anomaly": anomaly, "temperature": anomaly + month}
    return MonthlySeries(
        baseline=(first, first + 9),
        monthly=pd.DataFrame(table),
        unadjusted=np.zeros(len(anomaly) // 12),
        errors=errors,
    )


def weather(months, seed=0):
    return np.random.default_rng(seed).normal(size=months)


@pytest.mark.parametrize(
    ("typed", "months"),
    [
        *((x, (12, 1, 2)) for x in ("DJF", "djf", [1, 2, 12], "12,1,2", "Dec-Feb", "dec to feb")),
        *((x, (6, 7, 8, 9)) for x in ("JJAS", range(6, 10), np.arange(6, 10), "6-9")),
        *((x, (7,)) for x in (7, "07", "July", ["jul"])),
        ("ONDJFM", (10, 11, 12, 1, 2, 3)),
        ("Jul-Jun", (7, 8, 9, 10, 11, 12, 1, 2, 3, 4, 5, 6)),
        ("Mar", (3,)),
        ([11, 2], (11, 2)),
        ([2, 11], (2, 11)),
    ],
)
def test_months_are_read_as_people_write_them(typed, months):
    assert Season.of(typed).months == months
    assert Season.of(Season.of(typed).name).months == months


@pytest.mark.parametrize("typed", ["winter", "J", "", 0, 13, [], [1, 14], 1.5, True, "DFJ"])
def test_what_names_no_months_is_refused_with_advice_that_works(typed):
    with pytest.raises(sw.StationwiseError, match="months='DJF' or months='Nov-Mar'"):
        Season.of(typed)
    assert len(Season.of("Nov-Mar").months) == 5


def test_a_winter_takes_the_december_before_and_needs_all_its_months():
    anomaly = weather(12 * 12 + 1)
    series = series_of(anomaly)
    winters = anomaly[11:-2].reshape(-1, 12)[:, :3].mean(axis=1)
    table = series.seasons.query("season == 'DJF'")
    assert table["year"].tolist() == list(range(1952, 1963))
    np.testing.assert_allclose(table["anomaly"], winters)
    np.testing.assert_allclose(table["temperature"], winters + (11 + 0 + 1) / 3)
    assert series.seasons["season"][:5].tolist() == ["MAM", "JJA", "SON", "DJF", "MAM"]
    assert series.mean(1951, 1963, "DJF").value == pytest.approx(winters.mean())
    slope = np.polyfit(np.arange(11) / 10, winters, 1)[0]
    assert series.trend(1951, 1963, months=[12, 1, 2]).value == pytest.approx(slope)
    change = series.difference((1960, 1962), (1952, 1952), "DJF").value
    assert change == pytest.approx(winters[-3:].mean() - winters[0])
    with pytest.raises(sw.StationwiseError, match="no complete DJF in 1963"):
        series.rank(1963, "DJF")


def test_an_unfinished_year_is_ranked_against_the_same_months():
    anomaly = np.tile([0.0] * 5 + [9.0] * 7, 11)[:-7]
    anomaly[-5:] = 1
    series = series_of(anomaly)
    so_far = series.rank(1961)
    assert (so_far.rank, so_far.of, so_far.season) == (1, 11, "January to May")
    assert str(series.rank(1961, [1, 2, 5])) == "warmest of 11 for January, February, May"
    assert series.mean(1955).value == series.mean(1955, 1955).value
    assert (series.rank().year, series.rank().of) == (1960, 10)
    assert str(so_far) == "warmest January to May of 11"
    assert str(series_of(-np.arange(360.0)).rank(1979, 2)) == "2nd coldest February of 30"


@pytest.mark.parametrize(("shared", "chance"), [(False, norm.cdf(1 / 2**0.5)), (True, 1)])
def test_the_chance_of_first_place_ignores_errors_that_the_years_share(shared, chance):
    years = np.array([-5, -4, 0, 0.1])
    members = 0.1 * (np.ones((4, 4)) if shared else 2 * np.eye(4))
    errors = ErrorEnsemble(members.repeat(12, 1).astype("f4"), np.zeros((4, 48), "f4"))
    series = series_of(years.repeat(12), errors=errors)
    rank = series.rank(1954)
    assert rank.chance_warmest == pytest.approx(chance, abs=0.02)
    assert (rank.rank, rank.best, rank.worst) == (1, 1, 1 if shared else 2)
    assert rank.anomaly.uncertainty == pytest.approx(0.2)
    assert series.annual["rank"].tolist() == [4, 3, 2, 1]
    assert series.annual["chance_warmest"].tolist()[::3] == [0, rank.chance_warmest]
    assert series.annual["chance_warmest"].sum() == pytest.approx(1)


def test_a_poorly_measured_year_is_warmest_as_often_as_its_chance_says():
    random, error = np.random.default_rng(0), np.where(np.arange(60) < 10, 0.8, 0.03)
    members = (np.sqrt(60) * np.diag(error)).repeat(12, axis=1).astype("f4")
    errors, said, happened = ErrorEnsemble(members, 0 * members[:1]), [], []
    for _ in range(200):
        truth = np.linspace(0, 0.3, 60) + random.normal(0, 0.3, 60)
        series = series_of((truth + random.normal(0, error)).repeat(12), errors=errors)
        said.append(series.annual["chance_warmest"][:10].sum())
        happened.append(truth.argmax() < 10)
    assert np.mean(said) == pytest.approx(np.mean(happened), abs=0.15)


def test_a_late_start_widens_the_interval_of_warming_by_what_it_may_miss():
    def from_year(anomaly, first):
        late = anomaly[12 * (first - 1850) :]
        return series_of(late, first, ErrorEnsemble(*np.zeros((2, 1, len(late)), "f4")))

    held = []
    for seed in range(200):
        anomaly = weather(12 * 70, seed)
        whole, late = (from_year(anomaly, first).warming() for first in (1850, 1864))
        held.append(late.lower < whole.value < late.upper)
    assert 0.9 < np.mean(held) < 0.99
    assert (whole.uncertainty, late.period, late.reference) == (0, (1910, 1919), (1864, 1900))
    assert from_year(anomaly, 1864).difference((1910, 1919), (1850, 1900)).value == late.value
    with pytest.raises(sw.StationwiseError, match="has 19 of those years"):
        from_year(anomaly, 1882).warming()


def test_warming_takes_only_complete_years():
    series = series_of(weather(12 * 70 + 5), 1850)
    asked, whole = series.warming((1911, 1920)), series.warming((1911, 1919))
    assert (asked.period, asked.value) == (whole.period, whole.value)


def test_normals_are_given_for_the_periods_that_are_covered():
    normals = series_of(np.repeat([0.0, 1.0], [120, 12 * 50])).normals
    np.testing.assert_allclose(normals["normal"], np.arange(12))
    np.testing.assert_allclose(normals["normal_1961_1990"], np.arange(12) + 1)
    assert normals["normal_1991_2020"].isna().all()


def test_a_run_writes_its_statement_and_its_maps_average_to_it(tmp_path):
    network = simulated(8, complete=True).network()
    result = sw.average(network, region="Poland", breaks=False, out=tmp_path, report=False, jobs=1)
    for name in ("annual", "seasons", "normals"):
        table = getattr(result, name)
        pd.testing.assert_frame_equal(getattr(sw.load(tmp_path), name), table)
        written = pd.read_csv(tmp_path / f"{name}.csv")
        pd.testing.assert_frame_equal(written, table, check_dtype=False, atol=1e-5)
    assert 0 < result.stations["inside"].sum() < 8
    area = result.gridded.land_fraction * np.cos(np.radians(result.gridded.centres()[0]))
    winter = np.average(result.anomaly_map(1963, "DJF"), weights=area)
    assert winter == pytest.approx(result.mean(1963, 1963, "DJF").value, abs=0.01)
    july = np.average(result.normals_map(7), weights=area)
    assert july == pytest.approx(result.normals["normal"][6], abs=0.01)


@pytest.mark.parametrize("stored", ["format_1", "format_2"])
def test_an_old_folder_gains_what_can_be_derived(stored):
    result = sw.load(Path(__file__).parents[1] / "store" / stored / "average")
    assert result.annual["chance_warmest"].sum() == pytest.approx(1)
    assert result.rank().of == len(result.annual)
    assert len(result.seasons) == 4 * len(result.annual) - 1
    assert result.stations["inside"].dtype == bool


def test_the_result_of_homogenise_is_averaged_as_its_folder_is(tmp_path):
    homogenised = sw.homogenise(simulated(5).network(), out=tmp_path, report=False, jobs=1)
    options = {"region": region(), "uncertainty": False, "field": False, "breaks": False}
    from_object, from_folder = (sw.average(x, **options) for x in (homogenised, tmp_path))
    pd.testing.assert_frame_equal(from_object.monthly, from_folder.monthly)
    with pytest.raises(sw.StationwiseError, match="own positions and units"):
        sw.average(homogenised, unit="F")


def test_homogenising_first_does_not_narrow_the_intervals():
    network = simulated(8, faults=Faults(years_between_steps=12)).network()
    options = {"region": region(), "split": "countries", "field": False, "jobs": 1}
    direct, later = (sw.average(x, **options) for x in (network, sw.homogenise(network, jobs=1)))
    for first, second in ((direct, later), (direct.regions["PL"], later.regions["PL"])):
        widths = [x.trend(1951, 1990).uncertainty for x in (first, second)]
        assert widths[1] == pytest.approx(widths[0], rel=0.15)
        assert rms(first.annual["unadjusted"] - second.annual["unadjusted"]) < 0.01
    assert later.mean(1960, 1960, 1).uncertainty == pytest.approx(later.monthly["uncertainty"][108])
