"""What is particular to each service's format."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from stationwise.io.formats.igra import REMOVED
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL
from stationwise.io.series import read_series
from stationwise.model.errors import InputError
from stationwise.model.series import Site
from tests.io import writers


def test_ecad_leaves_out_suspect_values_and_marks_sources(saved):
    rows = ["1,10,20200101,5,0", "1,10,20200102,6,1", "1,11,20200103,7,0", "1,11,20200104,-9999,9"]
    header = "STAID, SOUID, DATE, TX, Q_TX"
    found = read_series(saved(writers.text([header], rows)))
    assert found[0].values.tolist() == [0.5, 0.7]
    assert found[0].source[0] != found[0].source[1]
    assert found.log.left_out == {FAILED_CONTROL: 1}
    apart = read_series(saved(writers.text(["This is the non-blended series", header], rows)))
    assert [one.station for one in apart] == ["1-10", "1-11"]


def test_canada_flags(saved):
    rows = ["A,2020-01-01,0.0,T", "A,2020-01-02,3.0,E", "A,2020-01-03,1.2,"]
    found = read_series(
        saved(writers.text(["Climate ID,Date/Time,Total Precip (mm),Total Precip Flag"], rows))
    )
    assert (found[0].values.tolist(), found[0].trace.tolist()) == ([0, 1.2], [True, False])
    assert found.log.left_out == {ESTIMATED: 1}


def test_older_canadian_files_name_their_station_above_the_table(saved, tmp_path):
    title = ['"Latitude","44.88"', '"Longitude","-63.51"', '"Climate Identifier","702S006"', ""]
    title += [
        '"Legend"',
        '"E","Estimated"',
        "",
        '"Date/Time","Year","Max Temp (°C)","Max Temp Flag"',
    ]
    for year in (2001, 2002):
        saved(
            writers.text(title, [f'"{year}-01-0{day}","{year}","1.5",""' for day in (1, 2)]),
            f"{year}.csv",
        )
    (series,) = read_series(tmp_path)
    assert (series.station, len(series), series.site.longitude) == ("702S006", 4, -63.51)


def test_knmi_codes_a_trace_as_minus_one(saved):
    path = saved("# STN,YYYYMMDD,TN,RH\n260,20200101,-1,-1\n260,20200102,-1,12\n")
    rain, minima = read_series(path, element=["PRCP", "TMIN"])
    assert (rain.values.tolist(), rain.trace.tolist()) == ([0, 1.2], [True, False])
    assert minima.values.tolist() == [-0.1, -0.1]


def test_tenths_that_a_user_turned_into_degrees_are_not_divided_again(saved):
    path = saved("STN,YYYYMMDD,TX\n260,20200101,12.3\n260,20200102,8\n")
    assert read_series(path, unit="C")[0].values.tolist() == [12.3, 8]


@pytest.mark.parametrize(
    "rows",
    [["2020 1 1 12 25 0", "2020 1 2 13 26 3"], ["2020 1 1 0 25 20", "2020 1 1 12 26 21"]],
    ids=["minimum, maximum, rain", "hour, temperature, dew point"],
)
def test_other_six_columns_are_not_rclimdex(rows, saved):
    with pytest.raises(InputError, match="Add column="):
        read_series(saved(writers.text([], rows)))


def test_isd_lite_years_are_one_station(saved, tmp_path):
    for seed in (0, 1):
        saved(writers.isd_lite(writers.simulated_days(seed, 10)), f"108270-99999-200{seed}")
    assert [(one.station, len(one)) for one in read_series(tmp_path)] == [("108270-99999", 20)]


def test_soundings_give_a_series_for_each_standard_level(saved):
    levels = [
        "21 -9999  99200B-9999    38B",
        "10 -9999  85000  1441B  -15B",
        "10 -9999   5000 20000B-8888B",
        "10 -9999  10000 16000B -980B",
    ]
    found = read_series(
        saved(
            writers.text([f"#AUM00011035 2015 01 23 99 1134    4 {'':17}  482333  -163500"], levels)
        )
    )
    assert [(one.level, one.values[0]) for one in found] == [(850, -1.5), (100, -98)]
    assert str(found[0].time[0]) == "2015-01-23T11:00:00"
    assert (found[0].site.latitude, found[0].site.longitude) == (48.2333, -16.35)
    assert found.log.left_out == {REMOVED: 1}


def test_sef_keeps_readings_without_hours_and_corrects_pascals(saved):
    rows = [
        f"1822\t12\t{day}\tNA\tNA\t0\t{value}\tOrig=30in"
        for day, value in ((1, 1018.9), (1, 999.9), (2, 1001))
    ]
    found = read_series(saved(writers.text(writers.sef_header("p", "Pa", "point"), rows)))
    assert (found[0].element, str(found[0].grid)) == ("PRES", "0.1 hPa")
    assert found[0].values.tolist() == [1018.9, 999.9, 1001]
    assert found[0].site == Site("Old Town, Cape", -33.9, 18.4, None)
    assert any("says Pa" in sentence for sentence in found.log.assumptions)


def test_sef_is_read_the_same_without_the_observers_originals(saved):
    content = writers.sef(writers.simulated_days(0, 30))
    forms = (content, content.replace(b"Orig=57F|orig.time=AM", b""), content.replace(b"\t", b","))
    assert len({read_series(saved(form))[0].counts.tobytes() for form in forms}) == 1


def cf_dataset(form):
    days = pd.date_range("2020-01-01", periods=2).to_numpy()
    stations = {"id": ("station", np.array([b"A", b"B"]), {"cf_role": "timeseries_id"})}
    stations |= {"lat": ("station", [1.0, 2]), "lon": ("station", [3.0, 350])}
    grid, units = np.array([[1.5, 2.5], [3.5, np.nan]]), {"units": "degC"}
    variables = {
        "orthogonal": {"tasmax": (("time", "station"), grid.T, units), "time": days},
        "incomplete": {
            "tasmax": (("station", "obs"), grid, units),
            "time": (("station", "obs"), [days, days]),
        },
        "contiguous": {
            "tasmax": ("obs", [1.5, 2.5, 3.5], units),
            "time": ("obs", days[[0, 1, 0]]),
            "count": ("station", [2, 1], {"sample_dimension": "obs"}),
        },
        "indexed": {
            "tasmax": ("obs", [3.5, 1.5, 2.5], units),
            "time": ("obs", days[[0, 0, 1]]),
            "index": ("obs", [1, 0, 0], {"instance_dimension": "station"}),
        },
        "noleap": {
            "tasmax": (("station", "time"), grid, units),
            "time": ("time", [0, 1], {"units": "days since 2020-01-01", "calendar": "noleap"}),
        },
    }[form]
    return xr.Dataset(variables | stations)


@pytest.mark.parametrize("form", ["orthogonal", "incomplete", "contiguous", "indexed", "noleap"])
def test_cf_forms(form, saved):
    first, second = read_series(saved(writers.netcdf_bytes(cf_dataset(form))))
    assert (first.station, first.element, first.values.tolist()) == ("A", "TMAX", [1.5, 2.5])
    assert (second.station, second.values.tolist(), second.site.longitude) == ("B", [3.5], -10)
    assert str(first.time[1]) == "2020-01-02T00:00:00"


def test_a_gridded_field_is_refused(saved):
    days = pd.date_range("2020-01-01", periods=2)
    field = xr.Dataset({"tas": (("time", "lat", "lon"), np.ones((2, 2, 2)))}, {"time": days})
    with pytest.raises(InputError, match="a grid over lat, lon"):
        read_series(saved(writers.netcdf_bytes(field)))


@pytest.mark.realdata
@pytest.mark.parametrize("folder", ["formats/ghcnd", "formats/networks", "daily/sef"])
def test_real_files_need_no_options(folder, real_data):
    for path in (real_data / folder).iterdir():
        if "stations" not in path.name and "RHtests" not in path.name:  # It names no element.
            found = read_series(path)
            assert "table" not in found.log.formats
            assert found.log.left_out.total() < 0.02 * sum(map(len, found))


@pytest.mark.realdata
def test_real_tables_need_at_most_an_element(real_data):
    for path in (real_data / "formats" / "tables").iterdir():
        found = read_series(path, element="TAVG" if "wide" in path.name else None)
        assert {one.grid.unit.name for one in found} == {"C"}
        assert found.log.left_out.total() < 0.02 * sum(map(len, found))


def by_station_and_element(found):
    return {(one.station, one.element): one.values.tolist() for one in found}


SMHI_TITLE = (
    "Stationsnamn;Stationsnummer\nÅby;123\n\nParameternamn;Beskrivning;Enhet\n"
    "Lufttemperatur;min, 1 gång per dygn;celsius\nLufttemperatur;max, 1 gång per dygn;celsius\n\n"
    "Tidsperiod (fr.o.m);Tidsperiod (t.o.m);Höjd;Latitud;Longitud\n"
    "1961-01-01 00:00:00;1990-12-31 23:59:59;10.0;57.5;12.5\n"
    "1991-01-01 00:00:00;2020-12-31 23:59:59;12.0;57.6;12.6\n\n"
)
SMHI_EXTREMES = (
    f"{SMHI_TITLE}Representativt dygn;Lufttemperatur;Kvalitet;Lufttemperatur;Kvalitet\n"
    "2020-01-01;-1.5;G;2.0;G\n2020-01-02;0.5;G;3.1;Y\n"
)
OTHER_FORMS = {
    "Canada in French": (
        "ID climatologique,Date/Heure,Temp max.(°C),Temp max. Indicateur\n"
        '702S006,2020-01-01,"1,5",\n702S006,2020-01-02,"2,5",E\n',
        {("702S006", "TMAX"): [1.5]},
    ),
    "DWD with minutes": (
        "STATIONS_ID;MESS_DATUM;TT;TD;eor\n44;2020010100:30;1.5;1;eor\n44;2020010101:30;2;1;eor\n",
        {("44", "TOBS"): [1.5, 2]},
    ),
    "KNMI hours as H": (
        "# STN,YYYYMMDD,H,T\n260,20200101,1,15\n260,20200101,2,20\n",
        {("260", "TOBS"): [1.5, 2]},
    ),
    "GSOD with commas": (
        "STN---,WBAN , YEARMODA,TEMP, ,DEWP, ,SLP, ,STP, ,VISIB, ,WDSP, ,MXSPD,GUST,MAX,MIN,PRCP,"
        "SNDP,FRSHTT,\n123456,99999, 20200101" + ", 50.0,24" * 6 + ",5.1,9.9, 60.1*, 40.1 ,"
        " 0.00G,999.9, 000000,\n",
        {("12345699999", "TMAX"): [60.1], ("12345699999", "TMIN"): [40.1]},
    ),
    "ISD hourly": (
        "STATION,DATE,SOURCE,REPORT_TYPE,TMP\n"
        + "".join(
            f'12345699999,2020-01-01T0{hour}:00:00,4,FM-12,"{cell}"\n'
            for hour, cell in enumerate(["+0053,1", "-0012,5", "+0300,3", "+9999,9"])
        ),
        {("12345699999", "TOBS"): [5.3, -1.2]},
    ),
    "Meteostat's model values": (
        "year,month,day,temp,temp_source,tmax,tmax_source\n"
        "2020,1,1,1,metar,3.5,metar\n2020,1,2,1,metar,4.5,metar dwd_mosmix\n",
        {("record", "TMAX"): [3.5]},
    ),
    "SMHI's extremes": (SMHI_EXTREMES, {("123", "TMAX"): [2, 3.1], ("123", "TMIN"): [-1.5, 0.5]}),
    "JMA's stations side by side": (
        "ダウンロードした時刻 2020/2/1\n\n,東京,東京,大阪,大阪\n年月日"
        + ",最高気温(℃)" * 4
        + "\n,,品質情報,,品質情報\n2020/1/1,1.5,8,2.5,8\n2020/1/2,9.9,2,3.5,8\n",
        {("東京", "TMAX"): [1.5], ("大阪", "TMAX"): [2.5, 3.5]},
    ),
    "FMI's dry days": (
        "Year,m,d,Time zone,Precipitation amount (mm)\n2020,1,1,UTC,-1\n2020,1,2,UTC,1.5\n",
        {("record", "PRCP"): [0, 1.5]},
    ),
    "INMET hourly": (
        "CODIGO (WMO):;A001\nData;Hora UTC;TEMPERATURA DO AR - BULBO SECO, HORARIA (°C);\n"
        "2020/01/01;0000 UTC;21,5;\n2020/01/01;0100 UTC;-9999;\n2020/01/01;0200 UTC;,5;\n",
        {("A001", "TOBS"): [21.5, 0.5]},
    ),
}


@pytest.mark.parametrize("form", OTHER_FORMS)
def test_other_forms_that_services_publish(form, saved):
    content, expected = OTHER_FORMS[form]
    assert by_station_and_element(read_series(saved(content))) == expected


def test_smhi_gives_its_latest_position(saved):
    assert read_series(saved(SMHI_EXTREMES))[0].site == Site("Åby", 57.6, 12.6, 12)


def test_element_says_what_a_chosen_column_holds(saved):
    path = saved("# STN,YYYYMMDD,T\n260,20200101,15\n")
    found = read_series(path, column="T", element="TAVG")
    assert by_station_and_element(found) == {("260", "TAVG"): [1.5]}


def test_a_column_that_a_user_converted_keeps_its_new_unit(saved):
    (series,) = read_series(saved("Climate ID,Date/Time,Max Temp (°F)\nA,2020-01-01,41\n"))
    assert series.grid.unit.name == "F"


def test_crutem_years_before_the_first_good_one_are_suspect(saved):
    years = "".join(f"{year}{'   1.5' * 12}\n" for year in (1900, 1901))
    found = read_series(saved(f"Number= 010010\nName= A\nFirst Good year= 1901\nObs:\n{years}"))
    assert str(found[0].time[0]).startswith("1901-01")
    assert found.log.left_out == {FAILED_CONTROL: 12}


def test_fmi_air_temperature_beside_extremes_is_the_daily_mean(saved):
    header = "Year,m,d,Time zone,Air temperature (degC),Maximum temperature (degC)"
    found = read_series(saved(f"{header}\n2020,1,1,UTC,1.5,3\n"), element="TAVG")
    assert by_station_and_element(found) == {("record", "TAVG"): [1.5]}
