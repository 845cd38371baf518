"""Positions in the many ways that lists and tables write them."""

import pytest

from stationwise.io.network import read_network
from stationwise.io.series import read_series
from stationwise.io.stations import read_stations
from stationwise.model.errors import InputError

SOUTH_WEST = {
    "letters after": ("lat;NS;lon;EW", "34.5;S;64.25;W", "1;N;2;E"),
    "letters before": ("a;lat;b;lon", "S;34.5;W;64.25", "N;1;E;2"),
    "letters apart": ("lat;lon;lat_hem;lon_hem", "34,5;64,25;s;w", "1;2;;"),
    "words": ("latitud;h1;longitud;h2", "34.5;Sur;64.25;Oeste", "1;Norte;2;Este"),
    "one column for both": ("lat;lon;hemisphere", "34.5;64.25;SW", "1;2;N/E"),
    "both after": ("lat;lon;h1;h2", "34.5;64.25;Southern;w.", "1;2;Northern;e."),
    "in the name": ("LatS;lon (west positive)", "34.5;64.25", "-1;-2"),
    "signs explained": ("lat (negative south);lon (east positive, west -)", "-34.5;-64.25", "1;2"),
    "O beside E": ("lat;ns;lon;eo", "34.5;S;64.25;O", "1;N;2;E"),
    "sign and letter": ("lat;NS;lon;EW", "-34.5;S;-64.25;W", "1;N;2;E"),
    "in the header": ("Lat (°S);Lon (°W)", "34.5;64.25", "-1;-2"),
    "signs under a header": ("lat (+N/-S);lon (E/W)", "-34.5;-64.25", "1;2"),
    "in parts": (
        "lat_deg;lat_min;lat_sec;NS;lon_deg;lon_min;lon_sec;EW",
        "34;30;0;S;64;15;0;W",
        "1;0;0;N;2;0;0;E",
    ),
    "signed parts": ("lat;min;lon;min", "-34;30;-64;15", "1;0;2;0"),
    "packed seconds": ("lat;lon", "343000S;641500W", "010000N;020000E"),
    "packed minutes": ("lat;lon", "3430S;06415W", "0100N;00200E"),
    "packed beside letters": ("lat;NS;lon;EW", "343000;S;641500;W", "10000;N;20000;E"),
    "wide digits": ("lat;NS;lon;EW;z", "\uff13\uff14.5;S;6.425E+01;W;1", "1;N;2;E;1"),
    "hyphens": ("lat;lon", "34-30-00S;064-15-00W", "01-00N;002-00E"),
    "marks": ("lat;lon", "34° 30' South;W 64º15'", "1°N;2°E"),
    "a flag beside them": ("lat;lon;flag", "-34.5;-64.25;E", "1;2;W"),
}


def as_data(header, *rows):
    lines = [f"{name};2000;1;5.5;{row}" for name, row in zip("AB", rows, strict=True)]
    return "\n".join([f"station;year;month;tavg (C);{header}", *lines, ""])


def as_list(header, *rows):
    lines = [f"{name};{row}" for name, row in zip("AB", rows, strict=True)]
    return "\n".join([f"station;{header}", *lines, ""])


@pytest.mark.parametrize("form", SOUTH_WEST)
def test_a_list_and_a_table_of_data_give_the_same_positions(form, saved):
    listed = read_stations(saved(as_list(*SOUTH_WEST[form])))
    own = read_network(saved(as_data(*SOUTH_WEST[form]))).stations
    for stations in (listed, own):
        assert stations[["latitude", "longitude"]].to_numpy().tolist() == [[-34.5, -64.25], [1, 2]]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        (("lat;lon", "4495500;402500", "4495600;402700"), "not degrees"),
        (("lat;lon", "403000;-33000", "413000;-43000"), "not degrees"),
        (("lat;lon", "151.2;-33.9", "145;-37.8"), "swapped"),
        (("lat;lon", "48N;11O", "49N;12O"), "west .* or east"),
    ],
)
def test_positions_that_are_no_degrees_matter_only_where_they_are_used(table, problem, saved):
    with pytest.raises(InputError, match=problem):
        read_stations(saved(as_list(*table)))
    data = saved(as_data(*table), "data.csv")
    with pytest.raises(InputError, match=problem):
        read_network(data)
    assert read_series(data)[0].site.latitude is None
    assert len(read_network(data, stations=saved(as_list("lat;lon", "1;2", "3;4")))) == 2


@pytest.mark.parametrize("unknown", ["", "NA", "-999", "about 40"])
def test_a_position_may_be_missing_from_a_stations_first_rows(unknown, saved):
    rows = [f"A,{lat},2,2000,{n},5.5\n" for n, lat in enumerate([unknown, unknown, 40], 1)]
    network = read_network(saved("station,lat,lon,year,month,tavg (C)\n" + "".join(rows)))
    assert (network.stations["latitude"].tolist(), len(network.value)) == ([40], 3)


@pytest.mark.parametrize("form", ["letters after", "letters before", "in parts"])
def test_a_column_for_each_month_does_not_hide_the_hemisphere(form, saved):
    header, *rows = SOUTH_WEST[form]
    months = ";".join(f"m{month}" for month in range(1, 13))
    table = as_list(f"{header};year;{months}", *(f"{row};2000{';5.5' * 12}" for row in rows))
    assert read_network(saved(table), unit="C").stations["longitude"].tolist() == [-64.25, 2]


def test_a_mistyped_hemisphere_is_refused_and_does_not_hide_the_others(saved):
    table = "lat;NS;lon", "34.5;S;64", "35;?;64"
    with pytest.raises(InputError, match=r"line 3.*hemisphere"):
        read_stations(saved(as_list(*table)))
    assert read_network(saved(as_data(*table))).stations["latitude"].tolist() == [-34.5]


def test_a_header_does_not_undo_the_signs_below_it(saved):
    listed = read_stations(saved(as_list("lat;Longitude (W)", "40;-100", "41;-101")))
    assert listed["longitude"].tolist() == [-100, -101]


@pytest.mark.parametrize(
    "title",
    [
        "Latitude: 34°30'S Longitude: 64°15'W Elevation: 1,000 ft",
        "LATITUD : -34.5\nLONGITUD : -064.25\nALTITUD : 304,8 msnm",
        "Lat 34.5 South, Lon 64.25 West, Elev (ft): 1000",
        "Lat: -34.5 Lon: -64.25 Elevation: 304.8",
    ],
)
def test_a_position_above_the_table(title, saved):
    site = read_series(saved(f"{title}\ndate,tmax (C)\n2020-01-01,1.5\n"))[0].site
    assert (site.latitude, site.longitude, site.elevation) == pytest.approx((-34.5, -64.25, 304.8))


def test_heights_with_their_units(saved):
    listed = read_stations(saved(as_list("lat;lon;elevation", "1;2;1,000 ft", "3;4;20 masl")))
    assert listed["elevation"].tolist() == pytest.approx([304.8, 20])


def test_an_inventory_does_not_hide_the_list_beside_it(saved, tmp_path):
    saved("USW00000001  39.1000 -105.2000 TMAX 1950 2020\n", "ghcnd-inventory.txt")
    saved("USW00000001  39.1000 -105.2000 2500.0 CO HIGH PLACE\n", "ghcnd-stations.txt")
    (row,) = read_stations(tmp_path).to_numpy().tolist()
    assert row == ["USW00000001", 39.1, -105.2, 2500, "HIGH PLACE"]


def test_longitudes_on_both_sides_of_the_date_line_are_one_place(saved):
    assert len(read_stations(saved("id,lat,lon\nA,-16.8,179.9\nA,-16.8,-179.9\n"))) == 1
