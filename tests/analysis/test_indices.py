from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import stationwise as sw
from benchmarks import accuracy_indices as simulated
from stationwise.analysis.indices.definitions import INDICES
from stationwise.analysis.indices.summary import network_series, yearly_sums
from stationwise.analysis.persistence import linear_trend
from stationwise.simulate.records import daily_temperatures, red_noise
from stationwise.store.ghcn_text import dly_text
from tests.daily_files import contents, write_stations

DAYS = pd.date_range("2001-01-01", "2004-12-31")


def naive(index, unit, **columns):
    table = sw.indices(pd.DataFrame(columns, DAYS), index=index, unit=unit).indices
    return table.set_index("year")["naive"]


def spell(first, last, inside, outside):
    return np.where((first <= DAYS) & (last >= DAYS), inside, outside)


@pytest.mark.realdata
def test_every_naive_index_is_that_of_climdex(real_data):
    sydney = real_data / "formats/networks/sydney_observatory_hill_1936-2015.txt"
    table = sw.indices(sydney, monthly=True).indices
    table["index"] = table["index"].str.lower()
    table["label"] = table["year"].astype(str) + (
        "-" + table["month"].astype("string").str.zfill(2)
    ).fillna("")
    for name, rows in (("annual", table["month"].isna()), ("monthly", table["month"].notna())):
        theirs = pd.read_csv(real_data / f"reference/sydney_climdex_{name}.csv", index_col=0)
        ours = table[rows].pivot(index="label", columns="index", values="naive")
        assert set(ours) == set(theirs)
        ours = ours.reindex(index=theirs.index.astype(str), columns=theirs.columns)
        np.testing.assert_allclose(ours, theirs, atol=1e-7)


@pytest.mark.filterwarnings("ignore")
def test_xclim_agrees_where_its_definitions_do(records):
    from benchmarks.speed_indices import xclim_indices

    series = [one.series for one in records[:3]]
    archived = sw.SeriesList(tuple(series)).to_xarray().sel(time=slice("1941", "1950"))
    ours = sw.indices(archived, baseline=(1941, 1950)).to_xarray()
    # xclim ends dry and wet spells at New Year, dates five days by their last, and has other rules
    # for the growing season and for the percentiles' windows.
    differing = ("GSL", "CDD", "CWD", "Rx5day", "WSDI", "CSDI", "TN10p", "TX10p", "TN90p", "TX90p")
    for name, compute in xclim_indices(archived, 1941, 1950).items():
        if name not in differing:
            np.testing.assert_allclose(ours[f"{name}_naive"], compute(), atol=1e-6, err_msg=name)


def test_the_bootstrap_equals_plain_resampling():
    rng, days = np.random.default_rng(0), pd.date_range("2001-01-01", "2008-12-31")
    given = pd.Series(daily_temperatures(len(days), rng).round(3), days, name="tmax")
    given[(days.month == 2) & (days.day == 29)] = np.nan
    given.iloc[rng.choice(len(days), 12)] = np.nan
    years = given[(days.month != 2) | (days.day != 29)].to_numpy().reshape(-1, 365)
    window = (np.arange(365)[:, None] + np.arange(-2, 3)) % 365

    def exceeding(year, base):
        pool = years[base][:, window].transpose(1, 0, 2).reshape(365, -1)
        return (years[year] > np.nanquantile(pool, 0.9, axis=1, method="median_unbiased")).sum()

    others = {year: [one for one in range(6) if one != year] for year in range(6)}
    plain = [
        np.mean([exceeding(y, [*rest, twice]) for twice in rest]) for y, rest in others.items()
    ]
    plain = np.divide(plain, [365, 365, 365, 366, 365, 365]).tolist()
    plain += [exceeding(y, list(range(6))) / np.isfinite(years[y]).sum() for y in (6, 7)]
    ours = sw.indices(given, unit="C", index="TX90p", baseline=(2001, 2006)).indices
    np.testing.assert_allclose(ours["naive"], 100 * np.array(plain), atol=1e-7)


def test_a_dry_spell_counts_in_the_year_in_which_it_ends():
    rain = spell("2001-12-01", "2003-01-10", 0.0, 5.0)
    np.testing.assert_array_equal(naive("CDD", "mm", prcp=rain), [0, np.nan, 31 + 365 + 10, 0])


def test_a_missing_day_ends_a_spell_and_too_many_end_the_year():
    rain = spell("2001-03-01", "2001-03-21", 5.0, 0.0)
    rain[DAYS.get_loc("2001-03-09")] = np.nan
    rain[DAYS.slice_indexer("2002-05-01", "2002-05-04")] = np.nan
    rain[DAYS.get_loc("2003-01-01") : DAYS.get_loc("2003-12-01") : 21] = np.nan
    np.testing.assert_array_equal(naive("CWD", "mm", prcp=rain), [12, np.nan, np.nan, 0])


@pytest.mark.parametrize(
    ("first", "last", "days"),
    [("2002-04-10", "2002-10-09", 183), ("2002-10-10", "2003-04-09", 182)],
)
def test_the_growing_season_in_each_hemisphere(first, last, days):
    mean = spell(first, last, 10.0, 0.0)
    assert naive("GSL", "C", tmax=mean + 2, tmin=mean - 2)[2002] == days


def test_a_latitude_settles_the_hemisphere():
    mean = spell("2002-10-10", "2003-04-09", 10.0, 0.0)
    given = pd.DataFrame({"station": "A", "tmax": mean, "tmin": mean}, DAYS)
    north = pd.DataFrame({"station": ["A"], "latitude": 9.0, "longitude": 39.0})
    lengths = sw.indices(given, index="GSL", unit="C", stations=north).indices["naive"]
    assert lengths.tolist() == [0, 0, 181, 0]


def test_the_unit_of_the_archive_changes_nothing():
    read = np.rint(daily_temperatures(len(DAYS), np.random.default_rng(0)) * 1.8 + 32)
    in_f, in_c = (
        sw.indices(pd.Series(values, DAYS, name="tmin"), unit=unit, baseline="2001-2004").indices
        for values, unit in ((read, "F"), (((read - 32) / 1.8).round(1), "C"))
    )
    np.testing.assert_allclose(in_f["expected"], in_c["expected"], atol=1e-6)


@pytest.fixture(scope="module")
def records():
    history = simulated.HISTORIES["1C and 1mm, then tenths"]
    return [one for number in range(10) for one in simulated.simulated_station(number, *history)]


def test_the_bias_of_rounding_and_its_false_trend_are_gone(records):
    truth = sw.Decoding(tuple(simulated.unrounded(one.series, one.true) for one in records))
    years, trends = simulated.errors([one.series for one in records], truth)
    affected = ["FD", "SU", "ID", "TR", "TX90p", "TN10p", "SDII", "R10mm", "Rnnmm", "PRCPTOT"]
    for errors in (years[years["year"] <= 1980], trends):
        bias = errors.groupby("index")[["naive", "expected"]].mean().abs().loc[affected]
        assert (bias["expected"] < bias["naive"] / 10).all(), bias


def test_counts_are_those_of_count_days(records):
    minima = records[1].series
    counted = sw.count_days(minima, below="0C")[["year", "naive", "expected", "complete"]]
    frost = sw.indices(minima, index="fd").indices
    pd.testing.assert_frame_equal(frost[counted.columns], counted, check_dtype=False)


def test_the_folder_loads_and_draws_as_the_result_does(records, tmp_path):
    series = [one.series for one in records[:6]]
    places = pd.DataFrame({"station": ["0000", "0001"], "lat": [50, 51], "lon": [8, 9]})
    result = sw.indices(series, monthly=True, stations=places, out=tmp_path)
    loaded = sw.load(tmp_path)
    for name in ("indices", "trends", "stations"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f"{name}: " in page for name in INDICES)
    assert "Trends in TX90p" in page
    by_year, by_month = loaded.to_xarray(), loaded.to_xarray(monthly=True)
    frost = result.indices.query("index == 'FD'")
    np.testing.assert_array_equal(by_year["FD"].values.ravel(), frost["expected"])
    np.testing.assert_array_equal(
        by_month["TXx_naive"].resample(time="YS").max(), by_year["TXx_naive"]
    )
    (_, drawn, _) = loaded.plot("0001", index="FD").axes[0].lines
    np.testing.assert_allclose(drawn.get_ydata(), frost["expected"][-80:])


def test_the_command_takes_a_decoded_folder(cli, records, tmp_path):
    (tmp_path / "a.dly").write_bytes(
        dly_text(replace(one.series, station="SIM00000000") for one in records[:2])
    )
    assert (
        cli("decode", tmp_path / "a.dly", "--out", tmp_path / "decoded", "--no-report").status == 0
    )
    for source in ("a.dly", "decoded"):
        run = cli("indices", tmp_path / source, "--no-report", "--out", tmp_path / f"{source}.out")
        assert (run.status, "without any values: PRCP" in run.err) == (0, True)
    first, second = (contents(tmp_path / f"{name}.out") for name in ("a.dly", "decoded"))
    assert first["indices.csv"] == second["indices.csv"]
    assert first["indices.csv"].startswith(b"station,index,year,naive,expected,complete,unit\n")


def test_a_base_period_without_data_is_named(tmp_path):
    daily = write_stations(tmp_path / "daily", 1)
    result = sw.indices(daily, index=["TX90p", "WSDI", "SU"])
    assert result.indices.dropna()["index"].unique().tolist() == ["SU"]
    reason = "indices that need more data in the base period 1961-1990, which `--baseline` sets"
    assert result.log.left_out[reason] == 2
    years = result.indices["year"]
    followed = sw.indices(daily, index="TX90p", baseline=(years.min(), years.max()))
    assert followed.indices["expected"].notna().any()


def test_monthly_values_are_said_to_give_no_index():
    means = pd.Series(np.arange(48) % 12 + 0.1, DAYS[DAYS.day == 1], name="tmax")
    log = sw.indices(means, unit="C", index="TXx").log
    assert any("no complete year of daily values" in reason for reason in log.left_out)


@pytest.mark.parametrize("doubled", [20, 400])
@pytest.mark.parametrize(("element", "milder"), [("tmax", -3), ("tmin", 3)])
def test_a_day_that_was_read_twice_keeps_its_extreme(element, milder, doubled):
    rng = np.random.default_rng(0)
    once = pd.Series(daily_temperatures(len(DAYS), rng).round(1), DAYS, name=element)
    again = (once.sample(doubled, random_state=0) + milder).round(1).shift(freq="9h")
    twice = pd.concat([once, again]).sort_index()
    clean, found = (sw.indices(x, unit="C", baseline="2001-2004").indices for x in (once, twice))
    pd.testing.assert_frame_equal(found, clean)


def test_a_day_with_two_amounts_of_rain_is_missing():
    rain = pd.Series(np.arange(len(DAYS)) % 7 + 1.1, DAYS, name="prcp")
    parts = pd.concat([rain, rain[:1].shift(freq="12h")]).sort_index()
    total = sw.indices(parts, unit="mm", index="PRCPTOT").indices["naive"][0]
    assert total == pytest.approx(rain["2001-01-02":"2001-12-31"].sum())


def test_hourly_values_are_refused():
    hours = pd.date_range("2001-01-01", periods=2000, freq="h")
    with pytest.raises(sw.StationwiseError, match="not daily"):
        sw.indices(pd.Series(np.arange(2000) % 24 + 0.1, hours, name="tmax"), unit="C")


def test_the_advice_for_an_hourly_table_works(tmp_path):
    hours = pd.date_range("2001-01-01", "2001-12-31 23:00", freq="h", name="date")
    temperatures = pd.Series(hours.hour + 0.1, hours, name="temp (C)")
    temperatures.to_frame().assign(dewpoint_c=0.1).to_csv(tmp_path / "hourly.csv")
    for options in ({}, {"element": "TOBS"}):
        with pytest.raises(sw.StationwiseError, match=r"resample\('D'\)") as refusal:
            sw.indices(tmp_path / "hourly.csv", **options)
        assert "element=" not in str(refusal.value)
    daily = temperatures.resample("D").agg(tmax="max", tmin="min")
    assert sw.indices(daily, unit="C", index="DTR").indices["naive"].item() == pytest.approx(23)


def test_a_thin_base_period_is_noted_for_each_station(records):
    two = [one.series for one in records if one.series.element == "TMAX"][:2]
    two[1] = two[1].select(two[1].time >= np.datetime64("1987"))
    result = sw.indices(two, index=["TX90p", "SU"])
    (note,) = result.log.notes
    assert note.endswith(f"complete: {two[1].station} (TMAX 13%).")
    shares = result.trends.groupby("index")["base_share"].agg(list)
    assert shares["TX90p"] == pytest.approx([1, 4 / 30], abs=0.01)
    assert np.isnan(shares["SU"]).all()


def test_a_period_limits_the_years_and_the_trends_but_not_the_base(records):
    two = [one.series for one in records if one.series.element == "TMAX"][:2]
    two[1] = two[1].select(two[1].time < np.datetime64("2001"))
    whole, part = (
        sw.indices(two, index="TX90p"),
        sw.indices(two, index="TX90p", start=1991, end=2010),
    )
    within = whole.indices.query("1991 <= year <= 2010").reset_index(drop=True)
    pd.testing.assert_frame_equal(part.indices, within)
    spans = part.trends[["station", "first_year", "last_year"]].to_numpy().tolist()
    assert spans == [[two[0].station, 1991, 2010]]
    with pytest.raises(sw.StationwiseError, match="in the years of start= and end="):
        sw.indices(two, index="SU", start=2100)


def test_one_index_is_drawn_for_print_and_says_that_it_was_homogenised(records, tmp_path):
    series = next(one.series for one in records if one.series.element == "TMAX")
    adjusted = replace(series, shift=np.full(len(series), 0.5, np.float32))
    result = sw.indices(adjusted, index=["SU", "TXx"], out=tmp_path)
    assert "as archived" not in (tmp_path / "report.html").read_text().lower()
    trend = result.trends.set_index("index")["trend"]["SU"]
    own = Figure().add_subplot()
    assert result.plot(index="SU", ax=own) is own.figure
    for axes in (own, *sw.load(tmp_path).plot(index="SU").axes):
        assert axes.get_title().startswith(f"{series.station}. Summer days")
        naive, _, line = (text.get_text() for text in axes.get_legend().get_texts())
        assert (naive, f"{abs(trend):.2f}" in line) == ("as homogenised", True)
        (first, low), (last, high) = axes.lines[-1].get_xydata()
        assert 10 * (high - low) / (last - first) == pytest.approx(trend)
    with pytest.raises(sw.StationwiseError, match="index='SU'"):
        result.plot(ax=own)


def test_a_networks_series_leaves_out_years_with_few_stations():
    rows = [(f"S{n}", year, 10.0 * n) for n in range(20) for year in (2001, 2002)]
    table = pd.DataFrame([("S0", 2000, 0.0), *rows[:-1]], columns=["station", "year", "naive"])
    series = network_series(yearly_sums(table.assign(index="FD", expected=table["naive"])))
    assert series["year"].tolist() == [2001, 2002]
    assert series["expected"][0] == pytest.approx(series["expected"][1])


def test_a_constant_count_is_drawn_flat_and_an_unknown_station_is_named():
    result = sw.indices(pd.Series(20.1, DAYS, name="tmin"), unit="C", index="FD")
    assert result.plot().axes[0].get_ylim() == (-0.25, pytest.approx(5.25, abs=0.5))
    with pytest.raises(sw.StationwiseError, match="no station 'Oslo'"):
        result.plot("Oslo")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"index": "TX9p"}, "index='TX90p'"),
        ({"baseline": "1990-1961"}, "baseline='1961-1990'"),
        ({"heavy_rain": "25C"}, "heavy_rain='25mm'"),
        ({"index": "DTR"}, "need daily TMAX, TMIN"),
    ],
)
def test_a_refusal_says_what_to_do(records, options, advice):
    with pytest.raises(sw.StationwiseError, match=advice):
        sw.indices(records[0].series, **options)


@pytest.mark.parametrize("years", [15, 40])
def test_a_trends_interval_holds_when_years_are_correlated(years):
    rng, kept = np.random.default_rng(0), np.delete(np.arange(years), [3, 4, 9])
    fits = [linear_trend(kept, red_noise(years, rng, 0.5)[kept]) for _ in range(3000)]
    assert 0.93 < np.mean([abs(slope) < margin for slope, margin in fits]) < 0.97


def test_a_season_of_counts_stays_whole_across_new_year():
    frost = pd.Series(spell("2001-11-20", "2002-03-10", -5.0, 5.0), DAYS, name="tmin")
    winters = sw.count_days(frost, unit="C", below="0C", months=[12, 1, 2])
    assert winters[["year", "days", "complete", "naive"]].to_numpy().tolist() == [
        [2000, 59, False, 0],
        [2001, 90, True, 90],
        [2002, 90, True, 0],
        [2003, 91, True, 0],
        [2004, 31, False, 0],
    ]
    assert sw.count_days(frost[:20], unit="C", below="0C", months=7).empty


def test_maxima_are_never_taken_for_the_minima_that_an_index_needs():
    with pytest.raises(sw.StationwiseError, match="TMIN"):
        sw.indices(pd.Series(1.5, DAYS, name="tmax"), index="FD", unit="C")


def test_the_advice_for_a_second_unit_works():
    table = pd.DataFrame({"tmax": 70 + DAYS.day, "prcp": DAYS.day / 100}, DAYS)
    with pytest.raises(sw.StationwiseError, match="unit='F,mm'"):
        sw.indices(table, unit="F")
    result = sw.indices(table, unit="F,in")
    assert result.indices.query("index == 'Rx1day'")["naive"].max() == pytest.approx(7.874)


def test_an_element_that_no_chosen_index_needs_is_not_missed():
    days = pd.date_range("2001-01-01", "2001-12-31")
    minima = pd.Series(20 + days.day_of_year % 73, days, name="tmin")
    assert not sw.indices(minima, unit="F", index="FD").log.left_out
    both = sw.indices(minima, unit="F", index=["FD", "SU"])
    assert list(both.log.left_out) == ["element without any values: TMAX"]
