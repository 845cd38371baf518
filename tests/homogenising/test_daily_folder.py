"""The later commands, given the output folder of `homogenise` on daily records."""

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.simulate.days import daily_world

WORLD = daily_world(stations=6, years=30, seed=2)
MOVED, STEP, TIME = "SIM0000", 3.0, pd.DatetimeIndex(WORLD.time)
TRUE = pd.Series(WORLD.true["TMAX"][0].copy(), TIME)
HIDDEN = (TIME.year == 1995) & (TIME.month == 1)
WORLD.true["TMAX"][0] += np.where(HIDDEN, np.nan, STEP * (TIME.year < 2005))
SERIES, ONE = WORLD.archive("1F"), {"element": "TMAX", "jobs": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("daily") / "homogenised"
    sw.homogenise(SERIES, stations=WORLD.stations, out=out, report=False, jobs=1)
    return out


def own(table):
    return table[table.station == MOVED]


def test_counts_are_those_of_the_true_days_and_hold_no_filled_one(folder):
    years = own(sw.count_days(folder, at_least="90F", **ONE))
    assert years.expected.sum() == pytest.approx(np.sum(TRUE >= 58 / 1.8), rel=0.06)
    assert years.days.sum() == np.sum(~HIDDEN)


def test_the_step_that_trend_names_is_gone_when_its_advice_is_followed(folder):
    raw, mended = (
        own(sw.quantile_trend(x, quantile=0.5, draws=2, **ONE)) for x in (SERIES, folder)
    )
    true = sw.quantile_trend(TRUE.round(1).rename("tmax"), unit="C", quantile=0.5, draws=2)
    assert raw.step_year.item() == 2005
    assert mended.step_year.isna().all()
    assert mended.trend.item() == pytest.approx(true.trend.item(), abs=0.1)


def test_restored_values_records_and_monthly_means_are_adjusted(folder):
    assert abs(np.mean(own(sw.restore(folder, **ONE)).draw_1 - TRUE[~HIDDEN].to_numpy())) < 0.1
    assert own(sw.records(folder, **ONE)).corrected.iloc[0] == pytest.approx(TRUE.max(), abs=0.6)
    network = sw.monthly_means(folder, **ONE)
    means = TRUE[~HIDDEN].resample("MS").mean().dropna()
    assert network.value[: network.offsets[1]].mean() == pytest.approx(means.mean(), abs=0.1)


def test_indices_are_adjusted_as_archived_and_as_expected(folder):
    table = own(sw.indices(folder, index=["TXx", "SU"], jobs=1).indices).query("year < 2005")
    means = table.groupby("index")[["naive", "expected"]].mean()
    years = TRUE[:"2004"].groupby(TIME.year[TIME.year < 2005])
    assert means.loc["TXx"].tolist() == pytest.approx([years.max().mean()] * 2, abs=0.3)
    summer_days = years.agg(lambda days: np.sum(days > 25)).mean()
    assert means.loc["SU"].tolist() == pytest.approx([summer_days] * 2, rel=0.04)


def test_decoded_values_are_shifted_with_their_preimages(folder, tmp_path):
    sw.decode(folder, out=tmp_path / "decoded", report=False, **ONE)
    values = own(pd.read_parquet(tmp_path / "decoded" / "values.parquet"))
    assert np.mean(values.corrected - TRUE[~HIDDEN].to_numpy()) == pytest.approx(0, abs=0.1)
    assert values.archived.between(values.lower, values.upper).all()


def test_the_average_is_that_of_the_true_days(folder):
    average = sw.average(folder, uncertainty=False, field=False, **ONE)
    true = WORLD.true["TMAX"].copy()
    true[0] = TRUE
    years = pd.Series(true.mean(axis=0), TIME).groupby(TIME.year).mean()
    assert np.std(average.annual["anomaly"].to_numpy() - years.to_numpy()) < 0.1
    assert average.breaks.empty


def test_the_result_serves_as_its_folder_does(folder):
    counts = (sw.count_days(x, at_least="90F", **ONE) for x in (folder, sw.load(folder)))
    pd.testing.assert_frame_equal(*counts)


@pytest.mark.parametrize("checked", [False, True])
def test_rain_is_carried_unadjusted_for_the_commands_that_ask(checked, tmp_path):
    world, random = daily_world(4, 6, seed=0), np.random.default_rng(0)
    (files := tmp_path / "files").mkdir()
    for station, maxima in zip(world.stations["station"], world.true["TMAX"], strict=True):
        rain = random.exponential(5, len(maxima)) * (random.random(len(maxima)) < 0.4)
        table = pd.DataFrame({"date": world.time, "tmax (C)": maxima, "prcp (mm)": rain})
        table.round({"tmax (C)": 1, "prcp (mm)": 1}).to_csv(files / f"{station}.csv", index=False)
    given, out = sw.check(files, jobs=1) if checked else files, tmp_path / "out"
    result = sw.homogenise(given, stations=world.stations, out=out, report=False, jobs=1)
    assert result.elements == ["TMAX"]
    assert "Rain is not homogenised" in result.notes[0]
    wet = {"element": "PRCP", "at_least": "1mm", "jobs": 1}
    for later in (out, result, sw.load(out)):
        pd.testing.assert_frame_equal(sw.count_days(later, **wet), sw.count_days(files, **wet))
        assert set(sw.count_days(later, above="30C", jobs=1).element) == {"TMAX"}
    sw.decode(out, element=["TMAX", "PRCP"], out=tmp_path / "decoded", report=False, jobs=1)
    values = pd.read_parquet(tmp_path / "decoded" / "values.parquet")
    np.testing.assert_allclose(values.archived[-len(rain) :], table["tmax (C)"], atol=0.051)
    assert set(sw.indices(out, index=["SU", "R10mm"], jobs=1).indices["index"]) == {"SU", "R10mm"}


def test_the_folder_cannot_be_joined_with_other_input(folder):
    with pytest.raises(sw.StationwiseError, match="Give it alone"):
        sw.count_days([folder, folder / "stations.csv"], at_least="90F")
