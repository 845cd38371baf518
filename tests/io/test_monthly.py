"""Networks, lists of stations and of breaks, and published series."""

import numpy as np
import pandas as pd
import pytest

from stationwise.io.breaks import read_breaks
from stationwise.io.locations import UNPLACED
from stationwise.io.network import read_network
from stationwise.io.piece import FAILED_CONTROL
from stationwise.io.published import read_published
from stationwise.io.stations import read_stations
from stationwise.model.errors import InputError, StationwiseError
from stationwise.results.network import Network
from tests.io import writers

PLACES = pd.DataFrame({"station": ["007", "B"], "lat": [50, 51], "lon": [8, 350]})


def test_ghcn_monthly_flags_and_the_inventory_beside_it(saved):
    cells = [" -999  k", "  100 Ok", "  200 Ak", "  300E  ", *["-9999 X "] * 8]
    lines = [f"CH000052707{1974}{element}{''.join(cells)}" for element in ("TAVG", "TMAX")]
    saved(writers.inventory(["CH000052707"]), "ghcnm.qcu.inv")
    network = read_network(saved(writers.text([], lines), "ghcnm.qcu.dat"))
    assert network.value.tolist() == np.float32([-9.99, 2, 3]).tolist()
    assert network.stations.iloc[0].tolist() == ["CH000052707", 31.0581, -87.055, 25.9, "NAME 0"]
    assert network.log.left_out == {FAILED_CONTROL: 1}


def test_ushcn_takes_its_element_from_the_name(saved, tmp_path):
    table = writers.simulated_months(0)
    saved(writers.ushcn(table), "USH.raw.tavg")
    saved(writers.ushcn(table.assign(value=table["value"] + 500)), "USH.raw.tmax")
    saved(writers.inventory(sorted(set(table["station"]))), "ushcn-v2.5-stations.txt")
    assert np.allclose(
        read_network(tmp_path, element="TMAX").value - read_network(tmp_path).value, 5
    )


def test_crutem_longitude_is_positive_to_the_west(saved):
    network = read_network(saved(writers.crutem(writers.simulated_months(0, ["030050"]))))
    assert network.stations.iloc[0].tolist() == ["030050", 60.1, -1.2, 82, "LERWICK"]


def test_stations_without_a_position_are_listed_with_near_matches(saved):
    path = saved("station,year,month,tavg (F)\n7,2000,1,32\nB,2000,1,50\nTotal,4000,2,82\n")
    network = read_network(path, stations=PLACES)
    assert (network.stations["longitude"].tolist(), network.value.tolist()) == ([-10], [10])
    assert network.log.examples[UNPLACED] == ["'7' (the list has '007')"]
    with pytest.raises(StationwiseError, match="Add stations="):
        read_network(path)


@pytest.mark.parametrize("key", ["0104", "Oslo"])
def test_data_may_use_a_lists_ids_or_its_names(key, saved):
    listed = saved("ID,Station,Lat,Lon\n0104,Oslo,59.9,10.7\n0200,Bergen,60.4,5.3\n", "sites.csv")
    network = read_network(saved(f"station,year,month,tavg (C)\n{key},2000,1,3\n"), stations=listed)
    assert network.stations.iloc[0, :3].tolist() == [key, 59.9, 10.7]


def test_two_versions_of_an_archive_are_not_mixed(saved, tmp_path):
    table = writers.simulated_months(0)
    saved(writers.ghcn_monthly(table), "qcu.dat")
    saved(writers.ghcn_monthly(table.assign(value=table["value"] + 10)), "qcf.dat")
    with pytest.raises(StationwiseError, match="give only one"):
        read_network(tmp_path)


def test_what_cannot_be_averaged(saved):
    daily = saved(writers.dly(writers.simulated_days(0, 40)))
    with pytest.raises(InputError, match="stationwise monthly"):
        read_network(daily, element="TMAX", stations=PLACES)
    with pytest.raises(StationwiseError, match="Cannot average 'PRCP'"):
        read_network(daily, element="PRCP")


def test_frames_in_three_shapes_give_one_network():
    months = pd.date_range("2000-01", periods=12, freq="MS")
    by_station = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2)), months, ["B", "007"])
    long = by_station.melt(var_name="station", ignore_index=False)
    long = long.assign(year=2000, month=long.index.month).reset_index(drop=True)
    wide = long.pivot(index=["station", "year"], columns="month", values="value")
    for frame, places in ((by_station, PLACES), (wide, PLACES), (long.merge(PLACES), None)):
        network = Network.from_frame(frame, places)
        assert network.stations["station"].tolist() == ["007", "B"]
        assert network.month.tolist() == 2 * list(range(24000, 24012))
        assert np.allclose(network.value, by_station[["007", "B"]].T.to_numpy().ravel(), atol=1e-6)


def test_a_file_with_a_column_for_each_station(saved):
    network = read_network(saved("date,007,B\n2000-01,1.5,2.5\n"), stations=PLACES, unit="C")
    assert (network.stations["station"].tolist(), network.value.tolist()) == (
        ["007", "B"],
        [1.5, 2.5],
    )


def test_a_frame_keeps_the_unit_that_it_names():
    frame = pd.DataFrame({"station": ["B"], "year": 2000, "month": 1, "tavg (°F)": 50})
    assert Network.from_frame(frame, PLACES).value.tolist() == [10]


def test_noaa_lists(saved):
    lines = [
        "ACW00011604  17.1167  -61.7833   10.1    ST JOHNS COOLIDGE FLD                       ",
        "USW00094967  46.9006  -95.0678 -999.9 MN PARK RAPIDS MUNI AP                HCN 72754",
        "USW00000000   0.0000    0.0000 9999.0 MN NOWHERE",
    ]
    stations = read_stations(saved(writers.text([], lines)))
    assert stations["name"].tolist() == ["ST JOHNS COOLIDGE FLD", "PARK RAPIDS MUNI AP", "NOWHERE"]
    assert stations.isna().sum().tolist() == [0, 1, 1, 2, 0]


def test_a_table_of_stations(saved):
    rows = [
        "007;Växjö;+56:52:00;14°48'E;1,000",
        "B;Lima;12,5S;-77,25;",
        "C;Lost;;;",
        "Total;;44;1;",
        "Made by us",
    ]
    stations = read_stations(saved(writers.text(["Our sites", "ID;Name;Lat;Lon;Elev (ft)"], rows)))
    assert stations["station"].tolist() == ["007", "B", "C"]
    assert stations.iloc[0, 1:4].tolist() == pytest.approx([56 + 52 / 60, 14.8, 304.8])
    assert stations.iloc[1, 1:3].tolist() == [-12.5, -77.25]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("A,1,2,3\nB,(21.1),2,3\n", r"line 3: '\(21.1\)' is no latitude"),
        ("A,151.2,-33.9,3\nB,145,-37.8,3\n", "swapped"),
        ("A,1,2,556\nB,3,4,1.594\n", "line 3: Is the elevation 1.594"),
        ("A,1,2,3\nA,40,2,3\n", "'A' is listed in two places"),
    ],
)
def test_bad_lists_of_stations(rows, problem, saved):
    with pytest.raises(StationwiseError, match=problem):
        read_stations(saved("station,lat,lon,elevation\n" + rows))


@pytest.mark.parametrize(
    "table",
    [
        "station,year,month,size,cause\n007,1950,3,0.5,moved\n'=B,1987,11,1,\n007,1950,3,0,\n",
        "Known moves\nStation;Date\n007;15.03.1950\n=B;01.11.1987\n",
        "id\tdate\n007\t1950-03\n=B\t1987-11\n",
        "007 1950 3\n=B 1987 11\n",
    ],
)
def test_breaks(table, saved):
    expected = [["007", 1950, 3, "keep", ""], ["=B", 1987, 11, "keep", ""]]
    breaks = read_breaks(saved(table)).drop(columns=["cause", "day"])
    assert breaks.to_numpy().tolist() == expected


def test_no_breaks_and_bad_breaks(saved):
    assert read_breaks(saved("station,year,month\n")).empty
    with pytest.raises(InputError, match="line 3: '1987 13'"):
        read_breaks(saved("station,year,month\nA,1950,3\nB,1987,13\n"))
    with pytest.raises(InputError, match="needs the columns"):
        read_breaks(saved("station,size\nA,1.5\n"))


@pytest.mark.parametrize(
    "table",
    [
        "% Berkeley, 1951-1980: 8.6 +/- 0.04\n% Year, Month, Anomaly\n"
        " 1850 1 -0.25 3 NaN NaN NaN NaN NaN\n"
        " 1850 2 NaN NaN NaN NaN NaN NaN NaN\n 1850 3 0.5 1 1 1 1 1 1\n"
        "% Again\n 1850 1 9 9 9 9 9 9 9\n",
        "Time,Anomaly (deg C),Lower (2.5%)\n1850-01,-0.25,-1\n1850-02,,\n1850-03,0.5,0\n",
        "1850 1 -0.25 -999.0\n1850 2 -999.0 -999.0\n1850 3 0.5 -999.0\n",
        "Land\nYear,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,J-D\n1850,-.25,***,.5"
        + ",***" * 10,
    ],
    ids=["Berkeley", "CRUTEM", "NOAA", "GISTEMP"],
)
def test_published_series(table, saved):
    assert read_published(saved(table)).to_numpy().tolist() == [[1850, 1, -0.25], [1850, 3, 0.5]]


@pytest.mark.realdata
def test_the_real_monthly_archive(real_data):
    network = read_network(real_data / "monthly" / "ghcnm.tavg.qcu.tar.gz")
    assert (len(network), network.log.left_out[UNPLACED]) == (27_925 - 35, 35)
    assert round(len(network.value), -5) == 16_200_000


def test_a_first_station_with_lettered_angles_is_no_part_of_the_header(saved):
    listed = read_stations(saved("station,lat,lon\nA,52°30'N,0.5W\nB,50,1\n"))
    assert listed[["station", "latitude", "longitude"]].values.tolist() == [
        ["A", 52.5, -0.5],
        ["B", 50, 1],
    ]


def test_a_cold_place_in_fahrenheit_is_not_taken_for_celsius(saved):
    month = np.arange(36)
    means = (21 - 26 * np.cos(np.pi * month / 6)).round(1)
    frame = pd.DataFrame({"station": "B", "year": 1990 + month // 12, "month": month % 12 + 1})
    with pytest.raises(StationwiseError, match="unit="):
        read_network(saved(frame.assign(value=means).to_csv(index=False)), stations=PLACES)
    celsius = read_network(
        saved(frame.assign(value=means - 20).to_csv(index=False)), stations=PLACES
    )
    assert celsius.value.max() == 27


def test_a_station_may_be_called_station():
    assert read_stations(PLACES.assign(station=["station", "B"]))["latitude"].tolist() == [50, 51]
