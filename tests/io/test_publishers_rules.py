"""Each publisher's flags, periods and units mean what its documents say."""

import pytest

from stationwise.io.options import ReadOptions
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, INCOMPLETE, PRESUMED_DRY, SUPERSEDED
from stationwise.io.series import read_series, read_source
from stationwise.io.sources import Source
from stationwise.model.errors import StationwiseError
from tests.io import writers


@pytest.fixture
def read(saved):
    return lambda *lines, **options: read_series(saved(writers.text([], lines)), **options)


def by_date(series):
    dates = (str(time).removesuffix("T00:00:00") for time in series.time)
    return dict(zip(dates, series.values.tolist(), strict=True))


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [("fl_m,fl_q,fl_so,fl_t", ",,7,0700", ",X,7,0700"), ("attributes", '",,7,"', '",X,7,"')],
)
def test_noaas_api_has_quality_flags_and_any_unit(header, good, bad, read):
    lines = [
        f"date,datatype,station,value,{header}",
        f"2001-01-01T00:00:00,TMAX,GHCND:USC00999001,81,{good}",
        f"2001-01-02T00:00:00,TMAX,GHCND:USC00999001,99,{bad}",
    ]
    with pytest.raises(StationwiseError, match="Add unit='F'"):
        read(*lines)
    for unit, value in (("F", 81), ("0.1C", 8.1)):
        (series,) = read(*lines, unit=unit)
        assert (series.station, series.values.tolist()) == ("USC00999001", [value])


@pytest.mark.parametrize("other", ['"ADPT"|"  201"', '"ASLP"|"10132"', '"AWBT"|"201"'])
def test_an_unconverted_element_proves_nothing_of_anothers_unit(other, read):
    name, cell = other.split("|")
    lines = [f'"STATION","DATE",{name},"TMAX"', f'"USW00000001","2023-07-01",{cell},"81"']
    unconverted, maximum = read(*lines, element=[name.strip('"'), "TMAX"])
    assert (maximum.values[0], maximum.grid.unit.name) == (81, "F")
    assert unconverted.values[0] in (20.1, 1013.2)
    with pytest.raises(StationwiseError, match="values of TMAX do not show"):
        read(*(line.replace('"', "") for line in lines))


def test_columns_that_suggest_different_units_are_asked_about(read):
    lines = ['"STATION","DATE","PRCP","TMAX"', '"USW00000001","2023-07-01","   25","81"']
    with pytest.raises(StationwiseError, match="Add unit="):
        read(*lines)
    rain, maximum = read(*lines, unit="F", element="PRCP,TMAX")
    assert (rain.values[0], maximum.values[0]) == (2.5, 81)


@pytest.mark.parametrize(
    "lines",
    [
        ["USC00000001200001PRCP    0P 0   25  0" + "-9999   " * 29],
        ["USC00000001,20000101,PRCP,0,P,,0,", "USC00000001,20000102,PRCP,25,,,0,"],
        [
            '"STATION","DATE","PRCP","PRCP_ATTRIBUTES"',
            '"USC00000001","2000-01-01","    0","P,,0"',
            '"USC00000001","2000-01-02","   25",",,0"',
        ],
        [
            "STATION,DATE,PRCP,PRCP_ATTRIBUTES,FRSHTT",
            "1,2000-01-01,0.00,I,0",
            "1,2000-01-02,2.5,G,0",
        ],
    ],
    ids=["dly", "by year", "access", "GSOD"],
)
def test_days_presumed_dry_are_kept_and_counted(lines, read):
    found = read(*lines, element="PRCP")
    assert found[0].values.tolist() == [0, 2.5]
    assert (found.log.kept, found.log.left_out) == ({PRESUMED_DRY: 1}, {})


def test_advice_on_ghcn_tables_works(read):
    lines = ["ID,DATE,DATA_VALUE,Q_FLAG", "USC00000001,20000101,25,"]
    with pytest.raises(StationwiseError, match="element='TMAX'"):
        read(*lines)
    assert read(*lines, element="TMAX")[0].values[0] == 2.5
    lines = ["ID,DATE,ELEMENT,X,Q_FLAG", "USC00000001,20000101,PRCP,25,"]
    with pytest.raises(StationwiseError, match="Add column="):
        read(*lines)
    with pytest.raises(StationwiseError, match=r"holds PRCP\. Choose with element="):
        read(*lines, column="X", element="TMAX")
    assert read(*lines, column="X", element="PRCP")[0].values[0] == 2.5
    line = "USH00000001 2000" + "  1234   " * 12
    with pytest.raises(StationwiseError, match="element='TAVG'"):
        read(line)
    assert read(line, element="TAVG")[0].values[0] == 12.34


MIDAS = "ob_end_time,id,ob_hour_count,version_num,src_id,max_air_temp,min_air_temp,max_air_temp_q"


def test_midas_gives_one_station_and_one_value_a_day(read):
    maxima, minima = read(
        "Conventions,G,BADC-CSV,1",
        "location,G,51.479,-0.449",
        "data",
        MIDAS,
        "2001-01-01 21:00:00,7001,12,1,99,24.0,14.5,6",
        "2001-01-02 09:00:00,7002,24,0,99,42.5,12.5,0",
        "2001-01-02 09:00:00,7002,24,1,99,24.5,12.5,6",
        "2001-01-02 21:00:00,7001,12,1,99,10.5,3.5,6",
        "2001-01-03 09:00:00,7001,12,1,99,11.5,5.5,6",
        "2001-01-04 09:00:00,7001,12,1,99,7.5,1.5,6",
        "2001-01-05 09:00:00,7002,24,1,99,30.5,2.5,106",
        "end data",
    )
    assert (maxima.station, minima.station, maxima.site.latitude) == ("99", "99", 51.479)
    assert by_date(maxima) == {"2001-01-01": 24.5, "2001-01-02": 11.5}
    assert by_date(minima) == {
        "2001-01-02": 12.5,
        "2001-01-03": 3.5,
        "2001-01-04": 1.5,
        "2001-01-05": 2.5,
    }


def isd(*reports):
    rows = [f'1,2020-01-01T0{hour}:00:00,4,{kind},"{cell}"' for hour, kind, cell in reports]
    return ["STATION,DATE,SOURCE,REPORT_TYPE,TMP", *rows]


def test_a_usable_synop_is_preferred_to_a_metar(read):
    found = read(
        *isd(
            *[(0, "FM-15", "+0100,1"), (0, "FM-12", "+0095,1")],
            *[(1, "FM-12", "+9999,9"), (1, "FM-15", "+0110,1")],
            *[(2, "FM-12", "+0500,3"), (2, "FM-16", "+0130,1"), (2, "FM-15", "+0120,1")],
        )
    )
    assert found[0].values.tolist() == [9.5, 11, 12]
    assert found.log.left_out == {SUPERSEDED: 2, FAILED_CONTROL: 1}


def test_isd_values_that_nobody_observed_are_estimates(read):
    found = read(*isd(*((n, "FM-15", f"+010{n},{code}") for n, code in enumerate("5RIUPAC7"))))
    assert found[0].values.tolist() == [10, 10.5, 10.6]
    assert found.log.left_out == {ESTIMATED: 4, FAILED_CONTROL: 1}


def test_ghcn_hourly_codes_depend_on_their_source(read):
    kept, failed = ["5|343", "C|343", "4|343", "1|220", "|"], ["7|343", "S|", "s|343", "5|220"]
    rows = [
        f"USW00099901|2020-01-01T0{hour}:53:00|{hour}|{codes}"
        for hour, codes in enumerate([*kept, *failed, "4|220"])
    ]
    found = read("STATION|DATE|temperature|temperature_Quality_Code|temperature_Source_Code", *rows)
    assert (found[0].values.tolist(), found[0].grid.unit.name) == ([0, 1, 2, 3, 4], "C")
    assert found.log.left_out == {FAILED_CONTROL: 4, ESTIMATED: 1}


@pytest.mark.parametrize(
    ("variable", "statistic", "when", "expected"),
    [
        ("Tx", "maximum", "1900 12 31 24 0 day", ("TMAX", "1900-12-31")),
        ("Tn", "minimum", "1900 12 31 24 0 24", ("TMIN", "1900-12-31")),
        ("Tn", "minimum", "1901 1 1 0 0 24", ("TMIN", "1900-12-31")),
        ("Tx", "maximum", "1901 1 1 9 0 24", ("TMAX", "1900-12-31T09:00:00")),
        ("Tn", "minimum", "1901 1 1 9 0 24", ("TMIN", "1901-01-01T09:00:00")),
        ("ta", "maximum", "1900 12 31 24 0 12", ("TMAX", "1900-12-31T23:59:59")),
        ("ta", "point", "1900 12 31 24 0 0", ("TOBS", "1901-01-01")),
        ("ta", "mean", "1900 12 31 24 0 month", ("TAVG", "1900-12-01")),
        ("Tx", "mean", "1900 12 NA NA NA month", ("TMAX", "1900-12-01")),
        ("Tx", "maximum", "1900 12 NA NA NA month", ("EMXT", "1900-12-01")),
    ],
)
def test_sef_values_belong_to_the_period_they_cover(variable, statistic, when, expected, read):
    row = f"{when} 35.0 Orig=95F".replace(" ", "\t")
    (series,) = read(*writers.sef_header(variable, "C", statistic), row)
    assert (series.element, *by_date(series)) == expected


def test_sef_values_with_a_quality_flag_are_left_out(read):
    notes = ["Orig=50F", "Orig=50F|qc=climatic_outliers", "QC=wmo_gross_errors", "qc=ok", "qc="]
    rows = [f"1900\t1\t{n}\tNA\tNA\tday\t{n}.5\t{note}" for n, note in enumerate(notes, 1)]
    found = read(*writers.sef_header("Tx", "C", "maximum"), *rows)
    assert (found[0].values.tolist(), found.log.left_out) == ([1.5, 4.5, 5.5], {FAILED_CONTROL: 2})


JMA_TITLE = ["ダウンロードした時刻 2026/01/01", "", ",試験,試験"]


@pytest.mark.parametrize(
    "lines",
    [
        [
            *JMA_TITLE,
            "年月日,最高気温(℃),最高気温(℃)",
            ",,品質情報",
            "2020/7/1,30.1,5",
            "2020/7/2,18.2,4",
        ],
        ["年月日,最高気温(℃)", "2020/7/1,30.1 )", "2020/7/2,18.2 ]"],
    ],
)
def test_jma_values_from_too_little_data_are_left_out(lines, read):
    found = read(*lines)
    assert (found[0].values.tolist(), found.log.left_out) == ([30.1], {INCOMPLETE: 1})


@pytest.mark.parametrize("months", [("2020/1", "2020/2"), ("2020/1/1", "2020/2/1")])
def test_jmas_monthly_highest_is_not_the_mean_maximum(months, read):
    header = "年月,日最高気温の平均(℃),最高気温(℃)"
    found = read(
        *JMA_TITLE, header, *(f"{month},11.5,21.0" for month in months), element="TMAX,EMXT"
    )
    assert {one.element: one.values[0] for one in found} == {"EMXT": 21, "TMAX": 11.5}


@pytest.mark.parametrize(
    "header",
    [
        "CLIMATE_IDENTIFIER,STATION_NAME,LOCAL_DATE,MEAN_TEMPERATURE,DAYS_WITH_VALID_MEAN_TEMP",
        "NUM_POSTE,NOM_USUEL,AAAAMM,TM,NBTM",
    ],
)
def test_a_mean_of_a_few_days_is_no_monthly_mean(header):
    content = writers.text([header], ["1,A,195101,-6.1,21", "1,A,195102,-7.2,2"])
    (piece,), log = read_source(Source("a.csv", content), ReadOptions(("TAVG",), averaging=True))
    assert (len(piece), log.left_out) == (1, {INCOMPLETE: 1})


def test_canadas_monthly_extremes_are_no_means(read):
    header = "CLIMATE_IDENTIFIER,LOCAL_DATE,MAX_TEMPERATURE"
    with pytest.raises(StationwiseError, match="holds EMXT"):
        read(header, "1,1951-01,8.9", "1,1951-02,7.8", element="TMAX")
    assert read(header, "1,1951-01-01,8.9", "1,1951-01-02,7.8")[0].element == "TMAX"


def test_a_total_or_a_typing_error_does_not_prove_tenths(read):
    rows = [
        f'"USW00000001","2023-07-0{day}","{value}"' for day, value in enumerate((81, 82, 830), 1)
    ]
    (series,) = read('"STATION","DATE","TMAX"', *rows, '"Total","","993"')
    assert (series.values.tolist(), series.grid.unit.name) == ([81, 82], "F")


@pytest.mark.parametrize("separator", [";", "\t", " , "])
def test_jma_stations_survive_a_spreadsheet(separator, read):
    lines = [
        "ダウンロードした時刻,,,",
        ",東京,大阪,",
        "年月日,最高気温(℃),最高気温(℃),Remarks",
        "2020/7/1,30.1,31.1,",
    ]
    found = read(*(line.replace(",", separator) for line in lines))
    assert {one.station: one.values[0] for one in found} == {"東京": 30.1, "大阪": 31.1}


def test_a_services_other_flags_can_be_dropped(read):
    header = "Bureau of Meteorology station number,Year,Month,Day,Maximum temperature,Quality"
    found = read(header, "1,2000,1,1,20.5,Y", "1,2000,1,2,21.5,N", drop_flags=["N"])
    assert found[0].values.tolist() == [20.5]
    with pytest.raises(StationwiseError, match="drop_flags= does not apply"):
        read("# STN,YYYYMMDD,TX", "260,20200101,15", drop_flags=["N"])
