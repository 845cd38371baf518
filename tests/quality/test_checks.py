"""Each kind of error is found and named, and each kind of real extreme is kept."""

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.quality import _regressions, _scans
from tests.quality.network import DAYS, STATIONS, joined, network

JULY = slice("1995-07-01", "1995-07-31")


def flags_of(tables, *, neighbours=True):
    given = tables if neighbours else {"A": tables["A"]}
    return sw.check(joined(given), stations=STATIONS if neighbours else None).flags


def rows(flags, element, days):
    own = flags[(flags["station"] == "A") & (flags["element"] == element)]
    return own.set_index("time").reindex(DAYS.to_series()[days].index)


def wrong(flags):
    return flags[flags["verdict"] == "wrong"]


@pytest.fixture
def tables():
    return network()


@pytest.mark.parametrize("neighbours", [True, False])
def test_a_clean_network_has_nothing_wrong_and_little_suspect(tables, neighbours):
    flags = flags_of(tables, neighbours=neighbours)
    assert wrong(flags).empty
    assert (flags["station"] == "A").sum() < 0.002 * tables["A"].size


@pytest.mark.parametrize("neighbours", [True, False])
@pytest.mark.parametrize(
    ("slip", "days", "check"),
    [
        (lambda x: x * 1.8 + 32, JULY, "wrong unit"),
        (lambda x: x * 1.8 + 32, slice("1995-01-01", "1995-02-15"), "wrong unit"),
        (lambda x: (x - 32) / 1.8, JULY, "wrong unit"),
        (lambda x: x * 10, slice("1995-07-10", "1995-07-10"), "decimal slip"),
        (lambda x: x / 10, slice("1995-07-10", "1995-07-10"), "decimal slip"),
        (lambda x: x / 10, JULY, "decimal slip"),
        (lambda x: -x, slice("1995-07-10", "1995-07-10"), "wrong sign"),
    ],
)
def test_a_slip_is_wrong_and_its_true_value_is_named(tables, slip, days, check, neighbours):
    true = tables["A"].loc[days, "tmax"].copy()
    tables["A"].loc[days, "tmax"] = slip(true).round(1)
    flags = flags_of(tables, neighbours=neighbours)
    found = rows(flags, "TMAX", days)
    assert set(found["check"]) == {check}
    assert set(found["verdict"]) == {"wrong"}
    np.testing.assert_allclose(
        found["likely"], true, atol=0.51 if check == "decimal slip" else 0.11
    )
    assert len(wrong(flags)) == len(true)


def test_swapped_extremes_are_each_other_s_likely_value(tables):
    days = slice("1995-03-01", "1995-03-03")
    true = tables["A"].loc[days].copy()
    tables["A"].loc[days, ["tmax", "tmin"]] = true[["tmin", "tmax"]].to_numpy()
    found = rows(flags_of(tables, neighbours=False), "TMIN", days)
    assert set(found["check"] + " " + found["verdict"]) == {"swapped wrong"}
    assert found["likely"].tolist() == true["tmin"].tolist()


@pytest.mark.parametrize("column", ["tmax", "prcp"])
def test_only_neighbours_tell_which_of_two_equal_months_is_the_copy(tables, column):
    original = slice("1996-07-01", "1996-07-31")
    tables["A"].loc[JULY, column] = tables["A"].loc[original, column].to_numpy()
    near, alone = (flags_of(tables, neighbours=given) for given in (True, False))
    assert set(rows(near, column.upper(), JULY)["verdict"]) == {"wrong"}
    assert set(rows(near, column.upper(), original)["verdict"]) == {"suspect"}
    assert set(rows(alone, column.upper(), JULY)["check"]) == {"repeated"}
    assert set(rows(alone, column.upper(), original)["verdict"]) == {"suspect"}


def test_a_stuck_value_is_wrong_after_its_first_day(tables):
    tables["A"].loc[JULY, "tmin"] = tables["A"].loc["1995-07-01", "tmin"]
    found = rows(flags_of(tables, neighbours=False), "TMIN", JULY)
    assert found["verdict"].tolist() == ["suspect"] + ["wrong"] * 30


@pytest.mark.parametrize("zero", [0.0, -17.8])
def test_blanks_keyed_as_zero(tables, zero):
    days = slice("1995-07-04", "1995-07-05")
    tables["A"].loc[days, ["tmax", "tmin"]] = zero
    found = wrong(flags_of(tables, neighbours=False))
    assert found["check"].tolist() == ["missing as zero"] * 4


@pytest.mark.parametrize(("column", "lag"), [("tmax", 1), ("tmin", -1), ("prcp", 1)])
def test_a_spell_on_the_wrong_days_is_suspect(tables, column, lag):
    true, days = tables["A"][column].copy(), slice("1995-03-01", "1995-04-30")
    tables["A"].loc[days, column] = true.shift(lag)[days]
    found = rows(flags_of(tables), column.upper(), days)
    far = found[(tables["A"][column] - true)[days].abs() >= 5]
    assert (far["check"] == "shifted").mean() >= 0.9
    assert "wrong" not in set(found["verdict"])


def test_an_observer_whose_maxima_always_stand_a_day_late_is_left_alone(tables):
    tables["A"]["tmax"] = tables["A"]["tmax"].shift(1)
    assert "shifted" not in set(flags_of(tables)["check"])


@pytest.mark.parametrize("neighbours", [True, False])
def test_rain_summed_over_weekends(tables, neighbours):
    rain = tables["A"]["prcp"].copy()
    mondays = pd.date_range("1995-01-09", periods=50, freq="7D")
    for monday in mondays:
        weekend = pd.date_range(end=monday, periods=3)
        tables["A"].loc[weekend, "prcp"] = [0, 0, round(rain[weekend].sum(), 1)]
    moved = mondays[(tables["A"]["prcp"] - rain)[mondays] >= 5]
    found = rows(flags_of(tables, neighbours=neighbours), "PRCP", moved)
    assert found["verdict"].eq("suspect").all()
    assert (found["check"] == "accumulated").mean() > 0.8


def test_rain_in_inches_and_rain_missing_as_zero(tables):
    inches, blank = slice("1993-01-01", "1993-04-30"), slice("1996-05-01", "1996-06-30")
    tables["A"].loc[inches, "prcp"] = (tables["A"].loc[inches, "prcp"] / 25.4).round(1)
    tables["A"].loc[blank, "prcp"] = 0
    flags = flags_of(tables)
    assert rows(flags, "PRCP", inches)["check"].mode().item() == "wrong unit"
    assert set(rows(flags, "PRCP", blank)["check"]) == {"missing as zero"}


@pytest.mark.parametrize(("factor", "check"), [(1 / 25.4, "wrong unit"), (10, "decimal slip")])
def test_rain_in_another_unit_is_found_without_neighbours(tables, factor, check):
    days = slice("1993-01-01", "1993-03-31")
    true = tables["A"].loc[days, "prcp"].copy()
    tables["A"].loc[days, "prcp"] = (true * factor).round(1)
    found = rows(flags_of(tables, neighbours=False), "PRCP", days)[true >= 5]
    assert set(found["check"]) == {check}
    np.testing.assert_allclose(found["likely"], true[true >= 5], atol=1.3)


def test_zeros_are_suspect_without_neighbours_only_outside_a_dry_season(tables):
    blank = slice("1996-10-01", "1996-11-30")
    tables["A"].loc[DAYS.month.isin([5, 6, 7, 8]), "prcp"] = 0
    tables["A"].loc[blank, "prcp"] = 0
    flags = flags_of(tables, neighbours=False)
    assert set(rows(flags, "PRCP", blank)["check"]) == {"missing as zero"}
    assert set(flags.query("element == 'PRCP'")["time"].dt.year) == {1996}


def test_the_gauge_s_step_gives_away_a_lost_decimal_point(tables):
    tables["A"].loc["1995-07-10", "prcp"] = 53.0  # 2.08 in is 52.8 mm, and 2.09 in is 53.1.
    found = rows(flags_of(tables, neighbours=False), "PRCP", slice("1995-07-10", "1995-07-10"))
    assert (found["check"].item(), found["likely"].item()) == ("decimal slip", 5.3)


def test_years_in_another_unit_hide_no_other_error():
    tables, years = network(20, 4, 2), slice("1997", "1998")
    tables["A"].loc[years, "tmax"] = (tables["A"].loc[years, "tmax"] * 1.8 + 32).round(1)
    tables["A"].loc["1995-01-10", "tmax"] = 44.4
    found = rows(flags_of(tables, neighbours=False), "TMAX", slice("1995-01-10", "1995-01-10"))
    assert found["verdict"].item() == "wrong"


def test_the_lattice_gives_away_a_small_error(tables):
    day = slice("1995-07-10", "1995-07-10")
    tables["A"].loc[day, "tmax"] += 4.2
    assert "off the lattice" in rows(flags_of(tables), "TMAX", day)["evidence"].item()


def in_whole_f(celsius):
    return np.round(np.rint(celsius * 1.8) / 1.8, 1)


@pytest.mark.parametrize("neighbours", [True, False])
def test_foehn_a_cold_wave_and_a_cloudburst_survive(tables, neighbours):
    both, foehn, wave = (
        ["tmax", "tmin"],
        slice("1994-01-10", "1994-01-11"),
        slice("1996-01-25", "1996-02-08"),
    )
    tables["A"].loc[foehn, both] = in_whole_f(tables["A"].loc[foehn, both] + 18)
    for table in tables.values():
        table.loc[wave, both] = in_whole_f(table.loc[wave, both] - 18)
        table["prcp"] = (table["prcp"] * (DAYS.day == 1) / 3).round(1)
    tables["A"].loc["1997-08-15", "prcp"] = 280.0
    flags = flags_of(tables, neighbours=neighbours)
    assert wrong(flags).empty
    assert rows(flags, "PRCP", slice("1997-08-15", "1997-08-15"))["verdict"].item() == "suspect"


def test_a_tropical_station_in_whole_degrees_is_neither_stuck_nor_repeated():
    tables = {name: table.round() for name, table in network(27, 0.5, 0.5).items()}
    tables["A"].loc["1995-07-10", "tmax"] = 26
    flags = flags_of(tables, neighbours=False)
    assert wrong(flags).empty
    assert not {"stuck", "repeated"} & set(flags["check"])


def test_the_unit_of_the_archive_changes_no_verdict(tables):
    tables["A"].loc[JULY, "tmin"] = 15.0
    celsius = tables["A"]["tmin"]
    flags = (
        sw.check(celsius, unit="C").flags,
        sw.check((celsius * 1.8 + 32).round(), unit="F").flags,
    )
    assert wrong(flags[0])["time"].tolist() == wrong(flags[1])["time"].tolist() != []
    assert set(wrong(flags[1])["value"]) == {59}


@pytest.mark.parametrize("size", [1, 2, 20, 26, 70, 400])
def test_short_records_are_checked_as_far_as_they_allow(tables, size):
    short = {name: table[:size].copy() for name, table in tables.items()}
    short["A"].iloc[0, 0] = 58.0
    found = wrong(sw.check(joined(short), stations=STATIONS).flags)
    assert found[["station", "value"]].to_numpy().tolist() == [["A", 58.0]]


def test_one_year_does_not_show_what_a_season_can_do(tables):
    year, thaw = tables["A"].loc["1995", "tmin"].copy(), slice("1995-02-14", "1995-02-16")
    year[thaw] = in_whole_f(year["1995-01":"1995-03"].max() + np.array([11, 13, 12]))
    flags = sw.check(year, unit="C", station="A").flags
    assert set(rows(flags, "TMIN", thaw)["verdict"]) == {"suspect"}


def test_the_neighbours_estimate_is_a_least_squares_fit():
    rng = np.random.default_rng(0)
    packed = np.rint(rng.normal(0, 150, (1, 302))).astype(np.int16)
    other = packed[0] * _regressions.STEP
    design = np.column_stack([other[:-2], other[1:-1], other[2:], np.ones(300)])
    own = (design @ [0.5, 0.4, 0, 1] + rng.normal(0, 1, 300)).astype(np.float32)
    mean, _, count, lowest, highest = _regressions.consensus(own, packed, 99.0, 2.0)
    np.testing.assert_allclose(mean, design @ np.linalg.lstsq(design, own)[0], atol=1e-3)
    np.testing.assert_allclose(count, 1, rtol=1e-5)
    np.testing.assert_allclose(lowest, design[:, :3].min(axis=1), rtol=1e-5)
    np.testing.assert_allclose(highest, design[:, :3].max(axis=1), rtol=1e-5)


def test_spells_end_at_their_peaks():
    score = np.array([-1, 3, -1, 3, -9, 2, -3, np.nan, 4, np.nan, 4, -1], np.float32)
    assert _scans.spells(score, 5.0).tolist() == [[1, 4], [8, 11]]
