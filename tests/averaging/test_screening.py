"""Simulated stations whose listed position, height or unit is wrong, and sound ones that pass."""

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.geo.region import box
from stationwise.simulate.worlds import invented_layout
from tests.averaging.small_networks import (
    FIRST_YEAR,
    LAST_YEAR,
    PLAIN,
    Records,
    run,
    simulated,
    world,
)

GREAT_PLAINS = [(39.5, -98.9, 520), (41, -96, 350), (37, -100, 720), (43, -99, 600), (36, -97, 290)]
POLAND = [(52.2, 21, 100), (50.1, 19.9, 240), (53.1, 18, 70), (51.2, 22.6, 200), (51.1, 17, 120)]
SPAIN = [(40.4, -5.7, 900), (40.9, -5.5, 800), (39.5, -6.3, 400), (41.6, -4.7, 730), (40, -4, 520)]


def observed(places):
    stations = pd.DataFrame(places, columns=["latitude", "longitude", "elevation"], dtype=float)
    stations = stations.assign(station=[f"S{number}" for number in range(len(places))], name="")
    layout = Records(stations, np.zeros((len(places), 12 * (LAST_YEAR - FIRST_YEAR + 1))))
    return Records.of(world().observe(layout.network()).network)


def averaged(records, region=None):
    return run(records, region=region, **PLAIN)


def move(records, station, slip):
    columns = ["latitude", "longitude"]
    records.stations.loc[station, columns] = slip(*records.stations.loc[station, columns])


def assert_left_out(records, wrong, words, region=None):
    result = averaged(records, region)
    sound = [i for i in range(len(records.values)) if i not in wrong]
    assert result.monthly.equals(averaged(records.take(sound), region).monthly)
    for station in records.stations["station"][wrong]:
        assert any(f"Station {station} " in note and words in note for note in result.notes)
    assert result.log.left_out["stations with a wrong position or unit"] == len(wrong)


@pytest.mark.parametrize(
    ("places", "slip", "words"),
    [
        (GREAT_PLAINS, lambda north, east: (north, -east), "lost sign"),
        (GREAT_PLAINS, lambda north, east: (-north, east), "other hemisphere"),
        (GREAT_PLAINS, lambda north, east: (north, east / 10), "its listed position"),
        (GREAT_PLAINS, lambda north, east: (0, 0), "position"),
        (POLAND, lambda north, east: (east, north), "swapped"),
        (POLAND, lambda north, east: (north, -east), "lost sign"),
    ],
)
def test_a_misplaced_station_is_named_and_left_out(places, slip, words):
    records = observed(places)
    move(records, 0, slip)
    assert_left_out(records, [0], words)


def test_a_sign_that_is_lost_near_the_meridian_is_found():
    records = observed(SPAIN)
    records.values[0] = records.values[1] + np.random.default_rng(0).normal(0, 0.3, 480)
    move(records, 0, lambda north, east: (north, -east))
    assert_left_out(records, [0], "lost sign")


def test_a_misplaced_station_is_named_when_the_region_is_given():
    records = observed(GREAT_PLAINS)
    move(records, 0, lambda north, east: (north, -east))
    assert_left_out(records, [0], "lost sign", box(-101, 36, -95, 43))


def test_two_lost_signs_do_not_support_each_other():
    records = observed(GREAT_PLAINS)
    records.stations.loc[[0, 1], "longitude"] *= -1
    assert_left_out(records, [0, 1], "lost sign")


def test_a_lost_sign_is_found_without_any_common_year():
    records = observed(GREAT_PLAINS)
    records.values[0, 240:] = records.values[1:, :240] = np.nan
    records.stations.loc[0, "longitude"] *= -1
    assert_left_out(records, [0], "lost sign")


def test_a_station_that_lands_among_strangers_is_found():
    layout = invented_layout(400, region=box(-120, 35, 120, 50), start=FIRST_YEAR, end=LAST_YEAR)
    records = Records.of(world().observe(layout).network)
    near_100_west = (records.stations["longitude"] + 100).abs()
    wrong = near_100_west[np.isfinite(records.values).sum(axis=1) > 400].idxmin()
    records.stations.loc[wrong, "longitude"] *= -1
    result = run(records, region=box(95, 38, 105, 45), **PLAIN)
    assert result.log.examples["stations with a wrong position or unit"] == [f"SIM{wrong:05d}"]


@pytest.mark.parametrize(
    ("convert", "words"),
    [(lambda c: 1.8 * c + 32, "too warm"), (lambda c: (c - 32) / 1.8, "too cold")],
)
@pytest.mark.parametrize("count", [3, 5])
def test_a_station_in_another_unit_is_named_and_left_out(convert, words, count):
    records = observed(POLAND[:count])
    records.values[1] = convert(records.values[1])
    assert_left_out(records, [1], words)


@pytest.mark.parametrize(
    ("count", "column", "which"), [(2, "longitude", [0]), (4, "latitude", [0, 1])]
)
def test_a_network_without_a_sound_majority_is_refused(count, column, which):
    records = observed(GREAT_PLAINS[:count])
    records.stations.loc[which, column] *= -1
    with pytest.raises(sw.StationwiseError, match=r"too many to leave out\. Station S0"):
        averaged(records)


@pytest.mark.parametrize(
    ("which", "heights"),
    [
        ([0], 520 / 0.3048),
        ([2], -300),
        ([1], 8000),
        ([0, 1, 2, 3, 4], [1706, 1148, 2362, 1969, 951]),
    ],
)
def test_a_wrong_height_is_named_and_taken_as_unknown(which, heights):
    records, unknown = observed(GREAT_PLAINS), observed(GREAT_PLAINS)
    records.stations.loc[which, "elevation"] = heights
    unknown.stations.loc[which, "elevation"] = np.nan
    result = averaged(records)
    assert result.monthly.equals(averaged(unknown).monthly)
    (note,) = (note for note in result.notes if "heights" in note)
    assert note.endswith(", ".join(f"S{station}" for station in which) + ".")


@pytest.mark.parametrize(
    "places",
    [
        pytest.param([(51.8, 10.6, 1140), (52, 11.6, 80), (51.3, 12.4, 130)], id="a lone summit"),
        pytest.param([(47.2, 9.3, 2500), (47.4, 11, 2960), (47.1, 13, 3110)], id="only summits"),
        pytest.param([(19.5, -155.6, 3400), (19.7, -155, 10), (21.3, -158, 2)], id="a volcano"),
        pytest.param([(-90, 0, 2830), (-78.5, 107, 3490), (-66.6, 93, 30)], id="Antarctica"),
        pytest.param(
            [*POLAND, (-21, 55.5, 20), (-49.3, 70.2, 30), (16.3, -61.5, 10)], id="islands"
        ),
        pytest.param([*GREAT_PLAINS, (39.8, 98.5, 1480)], id="a real mirror image"),
    ],
)
def test_sound_stations_are_kept(places):
    result = averaged(observed(places))
    assert len(result.stations) == len(places)
    assert result.stations["elevation"].notna().all()


def test_a_lone_station_far_away_is_kept_and_pointed_out():
    result = averaged(observed([*POLAND, (-21, 55.5, 20)]))
    assert any("S5 lies" in note and "kept" in note for note in result.notes)


def test_a_whole_network_that_lost_its_southern_sign_is_refused():
    records = observed([(-34.6, -64.9, 150), (-31.4, -60.5, 30), (-36.6, -64.3, 190)])
    records.stations["latitude"] *= -1
    with pytest.raises(sw.StationwiseError, match=r"3 of the 3 .*other hemisphere"):
        averaged(records)


def test_reversed_seasons_that_no_lost_sign_explains_are_pointed_out():
    records = observed(POLAND)
    records.values = np.roll(records.values, 6, axis=1)
    result = averaged(records)
    assert len(result.stations) == 5
    assert any("warmest in their winter" in note for note in result.notes)


def test_a_daily_range_is_not_taken_for_a_temperature():
    records = simulated(10, complete=True)
    records.values = np.random.default_rng(0).normal(8, 1, records.values.shape)
    records.values[3] += 5 * np.cos(np.arange(480) * np.pi / 6)
    assert len(run(records, breaks=False).stations) == 9
    assert len(run(records.network(element="DTR"), breaks=False).stations) == 10
