"""Daily homogenisation, on simulated networks whose true values are known."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.homogenising.daily.network import homogenise_days
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.precision.protocol import Protocol
from stationwise.simulate.days import daily_world

WORLD = daily_world(stations=7, years=24, seed=1)
TIME = pd.DatetimeIndex(WORLD.time)
MOVED, TRUE = "SIM0000", WORLD.true["TMAX"][0]
EARLY = np.asarray(TIME < "2009-05-01")
SEASONS = [np.asarray(TIME.month % 12 // 3 == number) for number in range(4)]
SUMMER = SEASONS[2]
CYCLE = -np.cos(2 * np.pi * (TIME.day_of_year.to_numpy() - 15) / 365)
LAG = np.sin(2 * np.pi * (TIME.day_of_year.to_numpy() - 15) / 365)
ANOMALY = TRUE - pd.Series(TRUE).groupby(TIME.day_of_year).transform("mean").to_numpy()


def archive(error=0.0, protocol="0.1C"):
    """The network, with `error` added to the first station's maxima."""
    maxima = WORLD.true["TMAX"].copy()
    maxima[0] += error
    return replace(WORLD, true=WORLD.true | {"TMAX": maxima}).archive(protocol)


def homogenise(series, **options):
    return homogenise_days(sw.decode(series, jobs=1).decoded, WORLD.stations, jobs=1, **options)


def own(result, column="homogenised", element="TMAX"):
    rows = result.values.query("station == @MOVED and element == @element")
    return rows.set_index("time")[column].reindex(TIME).to_numpy()


def worst_percentile(values):
    return max(
        abs(np.diff(np.percentile([values[days], TRUE[days]], [5, 50, 95], axis=1))).max()
        for days in EARLY & SEASONS
    )


def listed(year, month, decision):
    row = {"station": MOVED, "year": year, "month": month, "decision": decision, "element": "TMAX"}
    return pd.DataFrame([row])


def test_a_homogeneous_network_is_left_alone():
    result = homogenise(archive(protocol="1F"))
    assert result.breaks.empty
    assert result.values.homogenised.equals(result.values.observed)
    # A faint step cannot be ruled out, except at the very end.
    assert 0 < own(result, "uncertainty")[-1] < own(result, "uncertainty")[0] < 0.5


@pytest.mark.parametrize(
    "error",
    [
        np.full(len(TIME), 1.2),
        0.2 * ANOMALY,
        1.2 * CYCLE,
        1.2 * LAG,
        0.5 + 0.3 * ANOMALY.clip(0) * SUMMER,
    ],
    ids=["mean", "spread", "seasonal cycle", "later seasons", "hot summer days"],
)
def test_each_kind_of_step_is_found_and_removed(error):
    result = homogenise(archive(error * EARLY))
    (step,) = result.breaks.itertuples()
    assert (step.station, step.element) == (MOVED, "TMAX")
    assert step.earliest <= "2009-05" <= step.latest
    assert step.size == pytest.approx(-error[EARLY].mean(), abs=0.15)
    assert worst_percentile(own(result)) < worst_percentile(own(result, "observed")) / 2.5
    late = TIME >= "2011"
    assert np.array_equal(own(result)[late], own(result, "observed")[late])


def test_one_move_has_one_date_in_both_elements():
    true = {element: values.copy() for element, values in WORLD.true.items()}
    true["TMAX"][0] += 0.4 * EARLY
    true["TMIN"][0] -= 2.0 * EARLY
    breaks = homogenise(replace(WORLD, true=true).archive()).breaks
    assert breaks[["year", "month"]].to_numpy().tolist() == [[2009, 5]] * 2


def test_the_spread_of_a_break_is_that_of_the_standard_deviation():
    (step,) = homogenise(archive(0.2 * ANOMALY * EARLY)).breaks.itertuples()
    assert step.spread == pytest.approx(-0.2 * ANOMALY.std(), rel=0.25)


def test_maxima_that_stand_a_day_late_are_no_break_and_still_fill_gaps():
    hidden = np.random.default_rng(0).random(len(TIME)) < 0.05
    late = np.roll(TRUE, 1)
    result = homogenise(archive(np.where(hidden, np.nan, late - TRUE)))
    filled = own(result, "status") == "filled"
    assert np.std((own(result) - late)[filled]) < 1.2
    assert homogenise(archive((late - TRUE) * EARLY)).breaks.empty


def test_filled_values_are_marked_calibrated_and_never_decoded():
    hidden = (np.random.default_rng(0).random(len(TIME)) < 0.05) | (TIME.year == 2003)
    hidden[[0, -1]] = False
    series = archive(np.where(hidden, np.nan, 1.2 * EARLY))
    result = homogenise(series)
    assert np.array_equal(own(result, "status") == "filled", hidden)
    assert np.isnan(own(result, "observed")[hidden]).all()
    covered = abs(own(result) - TRUE) <= own(result, "uncertainty")
    assert 0.92 < covered[hidden].mean() < 0.98
    assert len(result.decoded[0]) == np.sum(~hidden)
    assert set(homogenise(series, fill=False).values.status) == {"observed"}


def test_the_maximum_never_falls_below_the_minimum():
    minima = WORLD.true["TMIN"].copy()
    minima[0] = np.where(np.arange(len(TIME)) % 50, minima[0], TRUE + 2 * EARLY - 0.1)
    world = replace(WORLD, true={"TMAX": WORLD.true["TMAX"].copy(), "TMIN": minima})
    world.true["TMAX"][0] += 2 * EARLY
    result = homogenise(world.archive())
    assert (own(result) >= own(result, element="TMIN")).all()
    assert (result.decoded[0].series.values >= result.decoded[1].series.values).all()


def test_a_change_of_precision_dates_its_break_and_leaves_counts_unbiased():
    series, early = archive(), np.asarray(TIME < "2009-05-10")
    counts = np.where(early, Protocol("1C").archive(TRUE + 0.7), series[0].counts)
    result = homogenise([replace(series[0], counts=counts.astype(np.int32)), *series[1:]])
    assert result.breaks[["year", "month", "cause"]].to_numpy().tolist() == [[2009, 5, "precision"]]
    assert np.sum((result.decoded[0].series.shift != 0) != early) <= 2
    years = sw.count_days(sw.Decoding(result.decoded[:1]), at_least="30C", jobs=1)
    unrounded = np.sum(TRUE + 0.7 * early + result.decoded[0].series.shift >= 30)
    assert years.expected.sum() == pytest.approx(unrounded, rel=0.02)
    assert years.naive.sum() != pytest.approx(unrounded, rel=0.02)


def test_the_user_has_the_last_word_on_a_date():
    series = archive(1.2 * EARLY)
    assert homogenise(series, listed=listed(2009, 5, "reject")).breaks.empty
    breaks = homogenise(series, listed=listed(2015, 3, "keep")).breaks
    assert breaks[["year", "cause"]].to_numpy().tolist() == [[2009, "data"], [2015, "user"]]
    pd.testing.assert_frame_equal(homogenise(series, listed=breaks).breaks, breaks)
    redated = breaks.assign(month=[9, 3])
    unfounded = breaks[:1].assign(year=2001)
    again = homogenise(series, listed=pd.concat([redated, unfounded, unfounded.assign(year=1900)]))
    assert again.breaks[["year", "month"]].to_numpy().tolist() == [[2001, 5], [2009, 9], [2015, 3]]


def test_a_rejected_step_does_not_come_back_beside_its_date():
    series = archive(EARLY * (1.7 + 0.8 * CYCLE) + (TIME.year < 2002))
    found = homogenise(series).breaks.query("year < 2005").reset_index(drop=True)
    result = homogenise(series, listed=listed(2009, 5, "reject"))
    pd.testing.assert_frame_equal(result.breaks, found)
    shift = own(result) - own(result, "observed")
    assert not shift[TIME.year > 2002].any()
    assert shift[TIME.year < 2001].mean() == pytest.approx(-1, abs=0.2)


def test_a_listed_day_is_the_first_of_the_new_level_and_stays_in_the_list(tmp_path):
    early = np.asarray(TIME < "2009-05-20")
    history, options = tmp_path / "history.csv", {"stations": WORLD.stations, "jobs": 1}
    history.write_text(f"station,year,month,day\n{MOVED},2009,5,20\nSIM0001,2005,3,\n")
    first = sw.homogenise(archive(2.0 * early), breaks=history, **options)
    again = sw.homogenise(archive(2.0 * early), breaks=first.breaks, **options)
    for result in (first, again):
        np.testing.assert_array_equal(own(result) - own(result, "observed") < -1, early)
        assert set(result.breaks["day"]) == {20, 1}


def test_order_and_unit_change_nothing():
    series = archive(1.2 * EARLY, "1F")
    grid = Grid(UNITS["F"], Fraction(1))
    fahrenheit = [replace(x, grid=grid, counts=grid.snap(x.values * 1.8 + 32)) for x in series]
    first, second = homogenise(series), homogenise(fahrenheit[::-1])
    assert abs(own(first) - own(second)).max() < 0.06
    assert np.allclose(
        first.decoded[0].series.shift * 1.8, second.decoded[0].series.shift, atol=0.02
    )


def test_short_and_lone_records_pass_through():
    series = archive(1.2 * EARLY)
    few_days, one_minimum = series[1].select(slice(100, 105)), series[7]
    result = homogenise([series[0], few_days, *series[2:7], one_minimum])
    assert result.breaks.station.tolist() == [MOVED]
    assert np.array_equal(own(result, element="TMIN"), own(result, "observed", "TMIN"))
    assert np.sum(result.values.station == few_days.station) == 5


def test_a_network_too_short_to_search_comes_back_with_a_note():
    result = homogenise([one.select(slice(400)) for one in archive()])
    assert result.breaks.empty
    assert result.values.homogenised.equals(result.values.observed)
    assert "No breaks are sought in TMAX" in result.notes[0]


def test_a_plain_shift_is_undone_by_a_plain_shift():
    result = homogenise(archive(1.2 * EARLY))
    assert np.std((own(result) - own(result, "observed"))[TIME < "2009"]) < 0.05


def test_a_copy_of_a_record_does_not_hide_its_break():
    series = archive(1.2 * EARLY)[:7]
    decoded = sw.decode([*series, replace(series[0], station="copy")], jobs=1).decoded
    stations = pd.concat([WORLD.stations, WORLD.stations[:1].assign(station="copy")])
    breaks = homogenise_days(decoded, stations, jobs=1).breaks
    assert breaks["size"].tolist() == pytest.approx([-1.2, -1.2], abs=0.15)
