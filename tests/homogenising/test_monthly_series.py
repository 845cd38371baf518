"""Monthly homogenisation, on a simulated network whose truth is known."""

import json
import re
import zlib
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.simulate.days import daily_world

MONTHS = pd.date_range("1961-01", "2020-12", freq="MS")
NAMES = ["Aarau", "Bern", "Chur 2", "0042", "Élm/old", "SZ000001940"]
PLACES = pd.DataFrame(
    {"station": NAMES, "lat": [47, 47.3, 46.6, 47.6, 46.8, 47.2], "lon": [8, 7.4, 9, 8.6, 7.7, 9.2]}
)
CYCLE = -np.cos(2 * np.pi * (MONTHS.month.to_numpy() - 1) / 12)
FORMATS = ["csv", "netcdf", "ghcn", "climatol", "rhtests"]


def true_means(seed=0, level=10):
    random = np.random.default_rng(seed)
    shared = level + 8 * CYCLE + random.normal(0, 1.5, len(MONTHS))
    local = {name: shared + k + random.normal(0, 0.25, len(MONTHS)) for k, name in enumerate(NAMES)}
    return pd.DataFrame(local, MONTHS).round(2)


def faulty_means(seed=0, level=10):
    """Aarau moves in 1990, Bern has an outlier, and Chur a gap."""
    means = true_means(seed, level)
    means["Aarau"] += ((1 + 0.5 * CYCLE) * (MONTHS.year < 1990)).round(2)
    means.loc["1975-03-01", "Bern"] += 6
    means.loc["1980-02":"1980-07", "Chur 2"] = np.nan
    return means


def run(means, **options):
    return sw.homogenise(means, stations=PLACES, unit="C", jobs=1, **options)


def wide(result, column="homogenised", element="TAVG"):
    rows = result.values[result.values["element"] == element].astype({"station": str})
    return rows.pivot(index="time", columns="station", values=column)[NAMES]


def long_table(**elements):
    columns = {name: means.rename_axis("date").stack() for name, means in elements.items()}
    return pd.DataFrame(columns).rename_axis(["date", "station"]).reset_index().merge(PLACES)


@pytest.fixture(scope="module")
def result():
    return run(faulty_means())


@pytest.fixture
def extremes(tmp_path):
    table = long_table(tmax=faulty_means(0, 15), tmin=faulty_means(1, 0))
    table.to_csv(tmp_path / "means.csv", index=False)
    return tmp_path / "means.csv"


def test_a_move_is_dated_and_removed_season_by_season(result):
    (found,) = result.breaks.itertuples()
    assert (found.station, found.decision) == ("Aarau", "keep")
    assert found.earliest <= "1990-01" <= found.latest
    assert found.size == pytest.approx(-1, abs=0.1)
    errors = (wide(result) - true_means()).loc[:"1988", "Aarau"]
    # One size for all seasons would leave 0.35.
    assert np.sqrt(np.mean(errors.groupby(errors.index.month).mean() ** 2)) < 0.12
    trends = result.stations.set_index("station")
    assert trends.loc["Aarau", "trend_observed"] < trends["trend_homogenised"].mean() - 0.2
    assert np.ptp(trends["trend_homogenised"]) < 0.03


def test_outliers_and_gaps_are_marked_and_replaced(result):
    marked = result.values[result.values["status"] != "observed"]
    assert marked.groupby(["station", "status"], observed=True).size().to_dict() == {
        ("Bern", "outlier"): 1,
        ("Chur 2", "filled"): 6,
    }
    truth = [true_means().loc[row.time, row.station] for row in marked.itertuples()]
    assert (abs(marked["homogenised"] - truth) < 1.5 * marked["uncertainty"]).all()
    assert marked["observed"].isna().tolist() == (marked["status"] == "filled").tolist()


def test_without_filling_no_value_comes_from_the_neighbours():
    values = run(faulty_means(), fill=False).values
    assert "filled" not in set(values["status"])
    assert values["homogenised"].isna().tolist() == (values["status"] == "outlier").tolist()


def test_intervals_cover_hidden_values_in_noisy_and_quiet_seasons():
    random, truth = np.random.default_rng(5), true_means(3)
    winter = CYCLE < 0
    truth += random.normal(0, 0.6, truth.shape) * winter[:, None]
    result = run(truth.mask(random.random(truth.shape) < 0.2))
    filled = wide(result, "status") == "filled"
    error = wide(result).to_numpy() - truth[filled.columns].to_numpy()
    covered = abs(error) <= wide(result, "uncertainty").to_numpy()
    for season in (winter, ~winter):
        assert 0.9 < covered[filled.to_numpy() & season[:, None]].mean() < 0.99


def test_records_are_not_extended_and_unobserved_months_stay_empty():
    means = faulty_means()
    means.loc[:"1970-05", "Bern"] = means.loc["2020-10":, "Bern"] = means.loc["2000-01"] = np.nan
    bern = wide(run(means))["Bern"].dropna()
    assert bern.index.tolist() == means["Bern"].dropna().index.tolist()


def test_normals_are_means_over_the_latest_standard_period(result):
    assert result.baseline == (1991, 2020)
    recent = wide(result).loc["1991":]
    normals = result.normals.pivot(index="month", columns="station", values="normal")[NAMES]
    np.testing.assert_allclose(normals, recent.groupby(recent.index.month).mean())
    assert set(result.normals["years"]) == {30}
    assert run(faulty_means().loc[:"2018"]).baseline == (1981, 2010)
    assert run(faulty_means(), baseline="1941-1970").normals["normal"].isna().all()


def test_a_period_that_has_not_ended_gives_no_normals():
    year = pd.Timestamp.today().year
    means = true_means()[-12 * 33 :]
    means.index = pd.date_range(end=f"{year - 1}-12", periods=len(means), freq="MS")
    assert run(means).baseline[1] < year


def test_a_review_in_place_is_obeyed_and_loses_nothing(cli, extremes, tmp_path):
    out, listing = tmp_path / "out", tmp_path / "out" / "breaks.csv"
    command = "homogenise", extremes, "--out", out, "--no-report", "--jobs", 1
    assert cli(*command).status == 0
    breaks = pd.read_csv(listing)
    assert breaks[["station", "element"]].to_numpy().tolist() == [
        ["Aarau", "TMAX"],
        ["Aarau", "TMIN"],
    ]
    added = pd.DataFrame({"station": "Bern", "year": [2001, 1970], "month": 5, "element": "TMAX"})
    decisions = ["reject", "keep", "keep", "possible"]
    pd.concat([breaks, added]).assign(decision=decisions).to_csv(listing, index=False)
    edited = listing.read_bytes()
    for _ in range(2):
        given = listing.read_bytes()
        assert cli(*command, "--breaks", listing).status == 0
        assert (out / "breaks.given.csv").read_bytes() == given
        assert (out / "breaks.kept.csv").read_bytes() == edited
        tmax = pd.read_csv(listing, index_col=[0, 1]).query("element == 'TMAX'").sort_index()
        assert tmax.loc[("Aarau", breaks["year"][0]), "decision"] == "reject"
        assert tmax.loc["Bern"].loc[[1970, 2001], "decision"].tolist() == ["possible", "keep"]


def test_unedited_breaks_change_nothing_and_a_new_date_is_imposed(tmp_path):
    means = faulty_means()
    means["Bern"] += 0.25 * (MONTHS.year < 2000)
    first = run(means, out=tmp_path, report=False)
    assert (first.breaks["earliest"] < first.breaks["latest"]).any()
    again = run(means, breaks=tmp_path / "breaks.csv")
    pd.testing.assert_frame_equal(again.values, first.values)
    pd.testing.assert_frame_equal(again.breaks, first.breaks)
    edited = first.breaks.assign(month=first.breaks["month"] + [0, 2])
    moved = run(means, breaks=edited).breaks
    assert moved[["year", "month"]].equals(edited[["year", "month"]])
    assert moved["cause"].tolist() == ["data", "held"]


@pytest.mark.parametrize("form", FORMATS)
def test_each_monthly_format_is_read_back(form, extremes, tmp_path):
    result = sw.homogenise(extremes, out=tmp_path / "out", format=form, report=False, jobs=1)
    files = sorted((tmp_path / "out").glob("homogenised.*"))
    again = sw.homogenise(files, jobs=1)
    assert again.elements == ["TMAX", "TMIN"]
    assert not again.log.problems
    if form == "ghcn":
        ids = again.places.set_index("station")["name"].replace("", "SZ000001940")
        again.values["station"] = again.values["station"].map(ids)
    for element in result.elements:
        written, read = wide(result, element=element), wide(again, "observed", element)
        np.testing.assert_allclose(read, written, atol=0.0051)
    assert sorted(again.places["latitude"]) == sorted(PLACES["lat"])


def test_a_folder_loads_and_is_averaged(cli, extremes, tmp_path):
    result = sw.homogenise(extremes, out=tmp_path / "out", report=False, jobs=1)
    loaded = sw.load(tmp_path / "out")
    for name in ("values", "breaks", "stations", "normals"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    plain = {"uncertainty": False, "field": False, "jobs": 1}
    average = sw.average(tmp_path / "out", **plain)
    assert average.breaks.empty
    own = result.values[result.values["status"] == "observed"]
    assert len(average.adjusted) == len(own) / 2
    assert average.adjusted["observed"].mean() == pytest.approx(own["homogenised"].mean(), abs=1e-3)
    refusal = cli("homogenise", tmp_path / "out", "--out", tmp_path / "again")
    assert refusal.status == 2
    assert "original records" in refusal.err
    for given in (tmp_path / "out", result):
        with pytest.raises(sw.StationwiseError, match="original records"):
            sw.homogenise(given)
        with pytest.raises(sw.StationwiseError, match="are monthly means"):
            sw.count_days(given, above="30C")


def test_a_dataset_is_valid_input(result):
    network = sw.read_network(result.to_xarray())
    assert len(network.value) == len(result.values)
    assert network.value.mean() == pytest.approx(result.values["homogenised"].mean(), abs=1e-3)


def test_the_page_holds_every_station_and_its_breaks(tmp_path):
    hostile = {"Bern": "</script><b>"}
    places = PLACES.assign(name=PLACES["station"].map(hostile))
    result = sw.homogenise(faulty_means(), stations=places, unit="C", out=tmp_path, jobs=1)
    page = (tmp_path / "report.html").read_text()
    assert hostile["Bern"] not in page
    view = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert len(view["first_year"]) == len(NAMES)
    (moved,) = np.flatnonzero(np.diff(view["break_rows"]))
    low, high = np.frombuffer(zlib.decompress(b64decode(view["curves"])), np.uint8).reshape(2, -1)
    _, shift, apart = (high.view(np.int8) * 256.0 + low).reshape(3, len(NAMES), -1)[:, moved] / 50
    before, after = -shift - apart, -apart
    assert before[:25].mean() - before[35:].mean() == pytest.approx(1, abs=0.1)
    assert after[:25].mean() - after[35:].mean() == pytest.approx(0, abs=0.1)
    assert [len(result.plot(station).axes) for station in (None, "Aarau")] == [2, 2]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[t["station"].isin(NAMES[:2])], {}, "Too few neighbours.*2 stations"),
        (lambda t: t.assign(lon=t["lon"] * 100 % 180), {}, "Too few neighbours"),
        (lambda t: t.drop(columns=["lat", "lon"]), {}, "No station has a position.*stations="),
        (lambda t: t, {"element": "PRCP"}, r"Precipitation \(PRCP\) cannot"),
        (lambda t: t.assign(**{"prcp (mm)": t.pop("tavg").abs()}), {}, r"Precipitation \(PRCP\)"),
        (lambda t: t.assign(prcp=9 * t.pop("tavg").abs()), {}, r"Precipitation \(PRCP\)"),
        (lambda t: t, {"method": "paper"}, "method= cannot apply to monthly"),
        (lambda t: t, {"baseline": "1901-1930"}, "outside the data"),
        (lambda t: t, {"format": "csv"}, "only to a folder"),
    ],
)
def test_refusals_name_their_cause(change, options, message):
    with pytest.raises(sw.StationwiseError, match=message):
        sw.homogenise(change(long_table(tavg=faulty_means())), **options)


def test_a_remote_station_is_named():
    places = PLACES.assign(lon=PLACES["lon"].where(PLACES["station"] != "Bern", 30))
    means = faulty_means().assign(Bern=true_means(9)["Bern"])
    notes = sw.homogenise(means, stations=places, unit="C", jobs=1).notes
    assert any("Bern" in note and "too few neighbours" in note for note in notes)


@pytest.mark.parametrize("form", FORMATS)
def test_each_daily_format_is_read_back(form, tmp_path):
    world = daily_world(4, 6, seed=0)
    out, options = tmp_path / "out", {"stations": world.stations, "jobs": 1}
    result = sw.homogenise(world.archive(), out=out, format=form, report=False, **options)
    assert result.daily
    series = sw.read_series(sorted(out.glob("homogenised.*")))
    assert not series.log.problems
    written = result.values.groupby(["station", "element"], observed=True)
    assert len(series) == len(written)
    again = sw.homogenise(sorted(out.glob("homogenised.*")), element="TMAX", fill=False, jobs=1)
    np.testing.assert_allclose(again.places["latitude"], world.stations["latitude"], atol=1e-4)
    for one, (_, rows) in zip(series, written, strict=True):
        np.testing.assert_array_equal(one.time, rows["time"])
        np.testing.assert_allclose(one.values, rows["homogenised"], atol=0.051)


def test_filled_days_in_the_csv_file_are_not_read_back_as_observed(tmp_path):
    world = daily_world(4, 6, seed=0)
    world.true["TMAX"][0, 100:130] = np.nan
    result = sw.homogenise(world.archive(), stations=world.stations, out=tmp_path, report=False)
    assert result.stations["filled"].sum() == 30
    series = sw.read_series(tmp_path / "homogenised.csv")
    assert list(map(len, series)) == result.stations["n"].tolist()


def test_filled_months_are_flagged_in_ghcns_layout(tmp_path):
    run(faulty_means(), out=tmp_path, format="ghcn", report=False)
    lines = (tmp_path / "homogenised.dat").read_text().splitlines()
    flagged = {line[11:15]: line[24::8] for line in lines if line[24::8].strip()}
    assert flagged == {"1975": "  E         ", "1980": " EEEEEE     "}


def test_daily_files_are_told_from_monthly_ones_and_serve_later_commands(cli, tmp_path):
    world = daily_world(5, 12, seed=1)
    for name, series in zip(world.stations["station"], world.true["TMAX"], strict=True):
        table = pd.DataFrame({"date": world.time, "tmax (C)": series.round(1)})
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    files, out = sorted(tmp_path.glob("*.csv")), tmp_path / "out"
    world.stations.to_csv(tmp_path / "places.txt", index=False)
    assert "--stations FILE" in cli("homogenise", *files, "--out", out).err
    done = cli("homogenise", *files, "--stations", tmp_path / "places.txt", "--out", out)
    assert done.out.startswith("Daily series of 5 stations")
    counts = sw.count_days(out, above="30C")
    assert len(counts) == 5 * 12
    in_memory = sw.homogenise(files, stations=world.stations, jobs=1)
    for result in (in_memory, sw.load(out)):
        pd.testing.assert_frame_equal(sw.count_days(result.days, above="30C"), counts)
    average = sw.average(out, element="TMAX", uncertainty=False, field=False, jobs=1)
    assert len(average.adjusted) == 5 * 12 * 12


def test_a_history_s_entries_become_breaks_only_with_evidence():
    history = pd.DataFrame({"station": ["Aarau", "Bern"], "year": 1990, "month": 1})
    breaks = run(faulty_means(), breaks=history.assign(decision="possible")).breaks
    assert breaks[["station", "decision"]].to_numpy().tolist() == [
        ["Aarau", "keep"],
        ["Bern", "possible"],
    ]


def test_a_rejected_step_stays_in_its_record_and_moves_no_neighbour(result):
    reviewed = run(faulty_means(), breaks=result.breaks.assign(decision="reject"))
    assert reviewed.breaks["decision"].tolist() == ["reject"]
    moved = (wide(reviewed) - wide(reviewed, "observed")).loc[:"1985"].median()
    assert moved.abs().max() < 0.1
