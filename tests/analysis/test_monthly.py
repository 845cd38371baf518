from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from stationwise import Decoding
from stationwise.api.monthly import monthly_means
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.series import Site
from stationwise.model.units import UNITS
from stationwise.store.monthly import read_monthly

SITE = Site("Somewhere", 48.0, 11.0, 500.0)
FEBRUARY_1960 = 12 * 1960 + 1


def means(*decoded, **options):
    return monthly_means(Decoding(decoded), **options)


@pytest.mark.parametrize(
    ("missing", "kept"),
    [
        (range(2, 22, 2), True),
        (range(2, 24, 2), False),
        (range(10, 14), True),
        (range(10, 15), False),
        (range(1, 6), False),
        (range(25, 30), False),
        (range(26, 34), True),
    ],
)
def test_the_wmo_rule_in_a_leap_february(known, missing, kept):
    days = np.delete(np.datetime64("1960-01-01") + np.arange(91), 30 + np.array(missing))
    network = means(known([0] * len(days), "1C", days, site=SITE), element="TMAX")
    assert (FEBRUARY_1960 in network.month) == kept


def test_tavg_is_midway_between_corrected_extremes(known):
    highs = known([322] * 62, "1F", "2001-07-01", site=SITE)
    lows = known([-49] * 31, "1F-trunc", "2001-07-01", element="TMIN")
    network = means(highs, lows)
    assert network.month.tolist() == [12 * 2001 + 6]
    assert network.value[0] == pytest.approx(((90 + 23) / 2 - 32) / 1.8, abs=1e-4)


def test_maxima_alone_are_never_called_means():
    highs = pd.Series(np.arange(62.0), pd.date_range("2001-07-01", periods=62), name="tmax")
    stations = pd.DataFrame({"station": ["A"], "latitude": 46.5, "longitude": 7.4})
    network = monthly_means(highs, unit="F", station="A", stations=stations)
    assert network.element == "TMAX"


def test_a_fahrenheit_archive_gives_celsius(known):
    one = known([50] * 31, "1F", grid=Grid(UNITS["F"], Fraction(1)), element="TAVG", site=SITE)
    assert means(one).value.tolist() == [10]


def test_extra_readings_by_day_do_not_warm_the_mean(known):
    hours = np.arange(31 * 24)
    hours = hours[(hours % 6 == 0) | (hours % 24 // 6 == 2)]
    counts = np.where(hours % 24 // 6 == 2, 200, 0)
    one = known(counts, "1C", np.datetime64("2001-01-01T00") + hours, element="TOBS", site=SITE)
    assert means(one).value.tolist() == [5]


def test_one_reading_a_day_is_no_daily_mean(known):
    with pytest.raises(StationwiseError, match="every six hours"):
        means(known([0] * 31, "1C", element="TOBS", site=SITE))


@pytest.mark.parametrize(("first_day", "month"), [(31, 2), (45, 2), (46, 3)])
def test_a_change_of_precision_is_a_candidate_once(known, first_day, month):
    protocols = ["1F"] * first_day + ["1C"] * (120 - first_day)
    pair = [known([0] * 120, protocols, element=name, site=SITE) for name in ("TMAX", "TMIN")]
    assert means(*pair).candidate_breaks.to_numpy().tolist() == [["A", 2001, month, "precision"]]


def test_the_airport_fault_is_no_candidate(known):
    one = known([0] * 120, ["1F"] * 59 + ["1F-trunc"] * 61, site=SITE)
    assert means(one, element="TMAX").candidate_breaks.empty


def test_the_folder_gives_the_same_network_whatever_the_names(known, tmp_path):
    names = ["007", "=1+1", "NA", 'Zürich, "alt"']
    protocols = ["1F"] * 59 + ["1C"] * 61
    decoded = [known([0, 50] * 60, protocols, station=name, element="TAVG") for name in names]
    stations = pd.DataFrame({"station": names, "latitude": 1.5, "longitude": 350.0})
    direct = means(*decoded, stations=stations)
    saved = means(*decoded, stations=stations, out=tmp_path / "out")
    assert saved.stations.station.tolist() == names
    pd.testing.assert_frame_equal(saved.stations, direct.stations)
    pd.testing.assert_frame_equal(saved.candidate_breaks, direct.candidate_breaks)
    for name in ("offsets", "month", "value"):
        np.testing.assert_array_equal(getattr(saved, name), getattr(direct, name))
    assert "'=1+1" in (tmp_path / "out/means.csv").read_text()

    with pytest.raises(StationwiseError, match="No station has a monthly TMAX"):
        read_monthly(tmp_path / "out", "TMAX")
    (tmp_path / "out/means.csv").write_text("station,year\n")
    with pytest.raises(InputError, match="run monthly again"):
        read_monthly(tmp_path / "out")


def test_stations_without_a_position_are_counted_with_near_matches(known):
    decoded = [known([0] * 31, "1C", station=name, element="TAVG") for name in ("Bern", "sion")]
    stations = pd.DataFrame({"station": ["Bern", "Sion"], "latitude": 46.5, "longitude": 7.4})
    network = means(*decoded, stations=stations)
    assert network.stations.station.tolist() == ["Bern"]
    assert network.log.examples["stations without a position"] == ["'sion' (the list has 'Sion')"]
    with pytest.raises(StationwiseError, match="stations="):
        means(*decoded)
