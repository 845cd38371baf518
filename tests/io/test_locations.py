"""The join of stations to their positions."""

import pandas as pd

from stationwise.io.locations import UNPLACED, locate, placed
from stationwise.io.stations import read_stations
from stationwise.model.log import ReadLog
from stationwise.model.series import Site

LISTED = read_stations(
    pd.DataFrame(
        {
            "id": ["007", "B", "C", "D"],
            "name": ["Oslo", "Bergen", "Newport", "Newport"],
            "lat": [59.9, 60.4, 51.6, 50.7],
            "lon": [10.7, 5.3, -3.0, -1.3],
        }
    )
)


def test_each_station_is_found_by_id_by_name_or_by_its_own_word():
    sites = {"Z": Site("Own", 1, 350, 3), "Bergen": Site(), "007": Site("", 9, 9, 94)}
    assert locate(sites, [LISTED]).fillna(-1).to_numpy().tolist() == [
        ["Z", 1, -10, 3, "Own"],
        ["Bergen", 60.4, 5.3, -1, "Bergen"],
        ["007", 59.9, 10.7, 94, "Oslo"],
    ]
    assert locate({}, [LISTED]).empty


def test_stations_without_a_position_are_counted_with_the_likely_cause():
    table = locate(dict.fromkeys(["7", "B", "OSLO", "Newport", "Lima"], Site()), [LISTED])
    assert placed(table, [LISTED], log := ReadLog()).tolist() == [False, True, False, False, False]
    assert log.examples[UNPLACED] == [
        "'7' (the list has '007')",
        "'OSLO' (the list has 'Oslo')",
        "'Newport' (the list has 2 stations of this name)",
        "'Lima'",
    ]


def test_a_town_names_the_rows_of_a_list_that_has_no_other_name():
    towns = pd.DataFrame({"lat": [46.2, 47.4], "lon": [7.4, 8.5], "Town": ["Sion", "Zurich"]})
    assert read_stations(towns)["station"].tolist() == ["Sion", "Zurich"]
