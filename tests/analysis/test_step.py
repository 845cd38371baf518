import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import stationwise as sw
from stationwise.analysis.trends import STEPPED
from stationwise.cli import app
from stationwise.simulate.days import red_noise

DAYS = pd.date_range("1961-01-01", "2020-12-31")
YEARS = DAYS.year.to_numpy()


def record(seed, warming=0.02, persistence=0.0):
    rng = np.random.default_rng(seed)
    cycle = -12 * np.cos(2 * np.pi * DAYS.day_of_year.to_numpy() / 365)
    spells = 0.3 * red_noise(rng, (60,), persistence)[YEARS - 1961]
    days = 3 * red_noise(rng, DAYS.shape, 0.7) + cycle + spells + warming * (YEARS - 1961)
    return pd.Series(days, DAYS, name="tmax")


def trend(days, **options):
    return sw.quantile_trend(days.round(1), unit="C", quantile=0.5, draws=1, **options)


@pytest.mark.parametrize("options", [{}, {"months": [6, 7, 8]}, {"start": 1971, "end": 2010}])
def test_a_step_is_named_with_its_year_and_size(options):
    tables = [trend(record(seed) - 1.7 * (YEARS >= 1987), **options) for seed in range(5)]
    steps = pd.concat(tables)
    assert np.sum(steps.step_year == 1987) >= 4
    assert steps.step_size.mean() == pytest.approx(-1.7, abs=0.4)
    assert tables[0].attrs["log"]["kept"] == {STEPPED: 1}


def test_a_large_step_is_mostly_named_even_in_thirty_years():
    tables = (trend(record(seed) + 1.7 * (YEARS >= 1977), end=1990, months=7) for seed in range(10))
    assert pd.concat(tables).step_year.count() >= 8


def test_a_step_outside_the_chosen_years_is_not_named():
    assert trend(record(0) + 3 * (YEARS >= 1970), start=1975).step_year.isna().all()


@pytest.mark.parametrize(("warming", "persistence"), [(0, 0), (0.03, 0.5), (0.5, 0)])
def test_warming_and_warm_spells_are_no_step(warming, persistence):
    tables = [trend(record(seed, warming, persistence), months=7) for seed in range(10)]
    assert pd.concat(tables).step_year.count() <= 1


def test_the_summary_names_the_step(tmp_path):
    days = (record(0) - 1.7 * (YEARS >= 1987)).round(1)
    days.rename_axis("date").to_csv(tmp_path / "Bern.csv")
    words = ["trend", tmp_path / "Bern.csv", "--unit", "C", "--draws", 1, "--jobs", 1]
    result = CliRunner().invoke(app, [*map(str, words), "--out", str(tmp_path / "trend.csv")])
    assert result.output.count("C around 1987.") == 1
    assert set(pd.read_csv(tmp_path / "trend.csv").step_year) == {1987}
