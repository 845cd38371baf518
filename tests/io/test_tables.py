"""Tables in no known format, as people type and save them."""

import pandas as pd
import pytest

from stationwise.io.piece import ESTIMATED, IMPOSSIBLE_DATES, IMPOSSIBLE_VALUES
from stationwise.io.series import read_series
from stationwise.io.tables.rows import UNDATED, UNREADABLE
from stationwise.model.errors import InputError, StationwiseError
from tests.io.writers import simulated_days

SAME_TABLE = {
    "plain": "date,tmax\n2020-01-13,-1.5\n2020-02-01,12\n",
    "title and footer": "Station 5, 1990-2020\nHeight:,12\n\n"
    "date,tmax\n2020-01-13,-1.5\n\n2020-02-01,12\nSource: us, and them\n,\n",
    "group names": "when,temperature\ndate,tmax\n2020-01-13,-1.5\n2020-02-01,12\n",
    "units row": "date,tmax\n,°C\n2020-01-13,-1.5\n2020-02-01,12\n",
    "repeated header": "date,tmax\n2020-01-13,-1.5\ndate,tmax\n2020-02-01,12\n",
    "decimal comma": "sep=;\nDatum;TX\n13.01.2020;-1,5\n01.02.2020;12\n",
    "quoted decimal comma": 'date,tmax\n2020-01-13,"-1,5"\n2020-02-01,12\n',
    "pipes": "date | tmax\n2020-01-13 | -1.5\n2020-02-01 | 12\n",
    "spaces": "# yyyy mm dd  tmax\n  2020  1 13  -1.5\n  2020  2  1  12.0  Provisional\n",
    "day of year": "-BEGIN-\nYEAR,DOY,T2M_MAX\n2020,13,-1.5\n2020,32,12\n",
    "header in rows": ",A,A\ndate,tmax,tmax\n,,\n,,quality\n2020/1/13,-1.5,8\n2020/2/1,12,8",
    "long title": "Line 1 of 20 about 3 stations\n" * 20
    + "date,tmax\n2020-01-13,-1.5\n2020-02-01,12\n",
    "position above": "lat,lon,elevation\n5,1,3\n\ntime,tmax\n2020-01-13,-1.5\n2020-02-01,12\n",
    "old Mac": "date\ttmax\r2020/01/13\t-1.5\r2020/02/01\t12",
    "month first": "date,Max Temp\n1/13/2020,-1.5\n2/1/2020,12\n",
    "month names": 'date,tmax\n"Mon, Jan 13, 2020",-1.5\n1-Feb-2020,12\n',
    "compact": "YYYYMMDD,T_max\n20200113,-1.5\n20200201.0,1.2e1\n",
    "three columns": "Day,Month,Year,tmax\n13,January,2020,-1.5\n1,Feb,2020,12\n",
    "unnamed dates": ",tmax\n2020-01-13 00:00:00,-1.5\n2020-02-01 00:00:00,12\n",
    "typography": "date,tmax\n2020-01-13,\u22121.5 °C\n2020-02-01,\uff11\uff12\n",
    "row numbers of R": '"date" "tmax"\n"1" 2020-01-13 -1.5\n"2" 2020-02-01 12\n',
    "row ids": "id,date,tmax\n7,2020-01-13,-1.5\n8,2020-02-01,12\n",
    "note with a line break": 'date,note,tmax\n2020-01-13,"a\nb",-1.5\n2020-02-01,c\0,12\n',
    "ragged": "date,tmax,note\n2020-01-13,-1.5\n2020-02-01,12,checked\n",
    "element in rows": "date,variable,value\n"
    "2020-01-13,tmax,-1.5\n2020-01-13,rain,3\n2020-02-01,tmax,12\n",
    "missing": "date,tmax\n2020-01-13,-1.5\n2020-02-01,12\n"
    + "".join(
        f"2021-01-{n + 1:02},{code}\n"
        for n, code in enumerate(["", "NA", "null", "---", "-9999", "-99.9", "999.9", "#N/A", "M"])
    ),
    "date as the day": "Year,Month,Date,tmax\n2020,1,13,-1.5\n2020,2,1,12\n",
    "Spanish dates": "fecha;tmax\n13 de enero de 2020;-1,5\n1 de febrero de 2020;12\n",
    "statistic in brackets": "date,Temperature (max)\n2020-01-13,-1.5\n2020-02-01,12\n",
    "merged cells": "year,month,day,tmax\n2020,1,12,\n,,13,-1.5\n,,14,\n,2,1,12\n",
    "days by months": "year,day,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,variable\n"
    "2020,1,,12,,,,,,,,,,,tmax\n2020,13,-1.5,,,,,,,,,,,,tmax\n",
    "Japanese": "年月日,最高気温(℃)\n2020/1/13,-1.5\n2020年2月1日,12\n".encode("cp932"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_one_table_in_many_forms(form, saved):
    found = read_series(saved(SAME_TABLE[form], "oslo.csv"), unit="C")
    (series,) = found
    assert (series.station, series.element, str(series.grid)) == ("oslo", "TMAX", "0.1 C")
    assert series.values.tolist() == [-1.5, 12]
    assert series.time.astype(str).tolist() == ["2020-01-13T00:00:00", "2020-02-01T00:00:00"]
    assert not found.log.left_out


@pytest.mark.parametrize(
    ("table", "problem", "options", "expected"),
    [
        ("date,tmax\n2020-01-01,65\n2020-01-02,71\n", "Add unit=", {"unit": "0.1C"}, [6.5, 7.1]),
        ("date,tmax\n2020-01-01,31.5\n", "Add unit=", {"unit": "F"}, [31.5]),
        ("date,tmax (C)\n2020-01-01,265\n", "line 2: 265 is impossible", {"unit": "0.1C"}, [26.5]),
        (
            "date,tx (C)\n02/01/2020,1\n01/02/2020,2\n",
            "line 2: Is '02/01/2020' day or month",
            {"date_format": "%m/%d/%Y"},
            [2, 1],
        ),
        (
            "date,tx (C)\n13/01/20,1\n13/01/55,2\n",
            "no century",
            {"date_format": "%d/%m/%y", "century": 1950},
            [2, 1],
        ),
        (
            "date,a,b\n2020-01-01,1,2\n",
            "'date', 'a', 'b'. Add column=",
            {"column": "b", "unit": "C"},
            [2],
        ),
        ("date,tx (C),tmax (F)\n2020-01-01,1,34\n", "column=2 for", {"column": "3"}, [34]),
        ("j,k,l,tx (C)\n2020,1,2,3\n", "date_column='YEAR", {"date_column": "j,k,l"}, [3]),
        (
            "2020 1 1 9.5 1.5 0\n2020 1 2 8 -1 3\n",
            "Add column=",
            {"column": "5", "unit": "C"},
            [1.5, -1],
        ),
        (
            "date,who,tx (C)\n"
            + "".join(f"2020-01-{day},{who},{who}\n" for day in range(10, 20) for who in (1, 2)),
            "station_column=",
            {"station_column": "who"},
            [1] * 10,
        ),
        (
            "дата,тмакс\n2020-01-01,1\n".encode("cp1251"),
            "Add column=",
            {"column": "тмакс", "unit": "C", "encoding": "cp1251"},
            [1],
        ),
    ],
    ids=[
        "tenths",
        "winter",
        "scale",
        "order",
        "century",
        "column",
        "two",
        "dates",
        "bare",
        "stations",
        "encoding",
    ],
)
def test_ambiguity_is_refused_and_an_option_settles_it(table, problem, options, expected, saved):
    with pytest.raises(InputError, match=problem):
        read_series(saved(table))
    assert read_series(saved(table), **options)[0].values.tolist() == expected


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("2020-01-01,1,5\n2020-01-02,2,5\n", "line 2: .*more cells"),
        ('2020-01-01,"1\n2020-01-02,2\n2020-01-03,3\n', "line 2: A quote"),
        ("2020-01-01,1\n2020-01-02,2\n2020-01", "line 4: .*cut short"),
        ("2020-01-01,(1.5)\n2020-01-02,(2.5)\n", r"line 2: '\(1.5\)'"),
        ("2020-01-01,1\ndate,tmin\n2020-01-02,2\n2020-01-03,2\n", "line 3: Another table"),
        ("43831,1\n43832,2\n", "line 2: .*count of days"),
        ("13/01/2020,1\n14/01/2020,2\n01/15/2020,3\n", "line 4: .*another order"),
        ("2020-01-01,\n2020-01-02,-999\n", "every one is missing"),
        ("", "No values"),
    ],
)
def test_faults_that_no_option_mends(rows, problem, saved):
    with pytest.raises(StationwiseError, match=problem):
        read_series(saved("date,tmax\n" + rows), unit="C")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"unit": "furlong"}, "Unknown unit 'furlong'"),
        ({"unit": "0C"}, "steps of '0C'"),
        ({"unit": "mm"}, "TMAX cannot be in mm"),
        ({"encoding": "klingon"}, "klingon. is unknown"),
        ({"encoding": "ascii"}, "Not text in ascii"),
        ({"column": "wind"}, "column='wind' names no column"),
        ({"date_format": "%Q"}, "date_format"),
        ({"element": "PRCP"}, "No column of PRCP"),
    ],
)
def test_bad_options(options, problem, saved):
    with pytest.raises(StationwiseError, match=problem):
        read_series(saved("date,tmax,é\n2020-01-01,1,\n"), **options)


def test_a_column_for_each_day(saved):
    days = ",".join(map(str, range(1, 32)))
    table = f"year,month,{days}\n2020,1{',' * 13}-1.5{',' * 18}\n2020,2,12{',' * 30}\n"
    (series,) = read_series(saved(table), element="TMAX", unit="C")
    assert series.values.tolist() == [-1.5, 12]
    assert series.time.astype("datetime64[D]").astype(str).tolist() == ["2020-01-13", "2020-02-01"]


def test_a_row_of_units_is_read(saved):
    assert str(read_series(saved("date,tmax\n,°F\n2020-01-13,34\n"))[0].grid) == "1 F"


def test_a_gap_between_spaces_is_placed_only_in_aligned_columns(saved):
    aligned = "yyyy mm  tmax  tmin\n2020  1  15.0   1.0\n2020  2         2.0\n2020  3   7.0\n"
    assert [one.values.tolist() for one in read_series(saved(aligned), unit="C")] == [
        [15, 7],
        [1, 2],
    ]
    with pytest.raises(InputError, match=r"line 3: .*Write NA"):
        read_series(saved("date tmax tmin\n2020-01-01 5 1\n2020-01-02   2\n"), unit="C")


def test_what_is_left_out_is_counted(saved):
    rows = ["01-01,1", "01-02,2*", "01-03,3..1", "02-30,4", "01-05,88.8", "01-06,6"]
    found = read_series(
        saved("date,tmax\n" + "".join(f"2020-{row}\n" for row in rows) + "Total,9\n"), unit="C"
    )
    assert found[0].values.tolist() == [1, 6]
    reasons = (ESTIMATED, UNREADABLE, IMPOSSIBLE_DATES, IMPOSSIBLE_VALUES, UNDATED)
    assert found.log.left_out == dict.fromkeys(reasons, 1)
    assert found.log.examples[UNREADABLE][0].endswith("line 4: '3..1'")


def test_celsius_is_assumed_only_where_a_whole_year_proves_it(saved):
    year = simulated_days(0).set_index("date")[["tmax"]] / 10
    found = read_series(saved(year.to_csv()))
    assert str(found[0].grid) == "0.1 C"
    assert "no stated unit" in found.log.assumptions[0]
    with pytest.raises(InputError, match="Add unit="):
        read_series(saved((year * 1.8 + 32).round(1).to_csv()))


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        (
            "pressure (hPa)",
            ["999.9", "1,013.2", "1.013,3", "1,014", "9999.9"],
            [999.9, 1013.2, 1013.3, 1014],
        ),
        ("tmin (0.1 °C)", ["-99", "-999", "-9999"], [-9.9]),
        ("tmax_f", ["99.9", "-99", "999.9"], [99.9]),
    ],
)
def test_a_missing_code_belongs_to_an_element_and_unit(header, cells, expected, saved):
    rows = "".join(f"2020-01-0{day + 1};{cell}\n" for day, cell in enumerate(cells))
    assert read_series(saved(f"date;{header}\n{rows}"))[0].values.tolist() == expected


@pytest.mark.parametrize("code", ["T", "0.03", "0.05"])
def test_a_trace_is_its_own_category(code, saved):
    rows = "".join(f"2020-01-0{day + 1},{cell}\n" for day, cell in enumerate(["0", code, "1.3"]))
    (rain,) = read_series(saved(f"date,rain (mm)\n{rows}"))
    assert (rain.counts.tolist(), rain.trace.tolist()) == ([0, 0, 13], [False, True, False])


def test_an_id_that_a_spreadsheet_grouped(saved):
    assert read_series(saved('station,date,tx (C)\n"83,236",2020-01-01,1\n'))[0].station == "83236"


def test_station_ids_stay_text(saved):
    ids = ["007", "", "7", "NA", "'=1+1", "Zu\u0308rich", "Zürich", "1e5", "\uff17"]
    rows = "".join(f"{name},2020-01-0{day + 1},1\n" for day, name in enumerate(ids))
    found = {one.station: len(one) for one in read_series(saved(f"station,date,tx (C)\n{rows}"))}
    assert found == {"007": 2, "7": 2, "NA": 1, "=1+1": 1, "Zürich": 2, "1e5": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_accents_are_not_taken_for_another_script(encoding, saved):
    table = "station,date,tx (°C)\nGeë Nénâ-Tiçrödî,2020-01-01,1\n".encode(encoding)
    assert read_series(saved(table))[0].station == "Geë Nénâ-Tiçrödî"


@pytest.mark.parametrize(
    ("header", "cells", "hours"),
    [
        ("date,hour", ["2020-10-25,0", "2020-10-25,13", "2020-10-25,24"], [0, 13, 24]),
        ("date,hora", ["2020-10-25,0", "2020-10-25,30", "2020-10-25,1300"], [0, 0.5, 13]),
        ("date,time", ["2020-10-25,12:00 AM", "2020-10-25,1:30 PM"], [0, 13.5]),
        ("time", [f"2020-10-25T0{h}:00+0{z}:00" for h, z in ("12", "22", "21")], [0, 1, 2]),
        ("time", ["2020-10-25T00:00+02:00", "2020-10-26T00:00+01:00"], [0, 24]),
        ("time", ["25 Oct 2020 06:00", "25 Oct 2020 07:00"], [6, 7]),
        ("date", ["2020102506", "2020102507"], [6, 7]),
    ],
)
def test_times_of_day(header, cells, hours, saved):
    (series,) = read_series(saved(f"{header},temp (C)\n" + "".join(f"{c},1\n" for c in cells)))
    assert (
        (series.time - pd.Timestamp("2020-10-25").to_numpy()) / pd.Timedelta("1h")
    ).tolist() == hours


def test_one_of_several_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        for name, value in (("North", 1.5), ("South", 2.5)):
            days = pd.DataFrame({"day": pd.to_datetime(["2020-01-02"]), "tmax (C)": value})
            days.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match=r"'North', 'South'\. Choose one with sheet="):
        read_series(path)
    with pytest.raises(InputError, match="names no sheet"):
        read_series(path, sheet="West")
    assert [read_series(path, sheet=sheet)[0].values[0] for sheet in ("south", 1)] == [2.5, 1.5]


def test_dates_that_a_spreadsheet_half_converted_are_refused(saved):
    dates = ["2020-11-01", "2020-12-01", "13/01/2020", "14/01/2020"]
    with pytest.raises(InputError, match=r"line 2: .*day and month swapped"):
        read_series(saved("date,tmax (C)\n" + "".join(f"{date},1.5\n" for date in dates)))


def test_hours_beside_a_day_are_not_months(saved):
    hours = ",".join(f"h{hour}" for hour in range(1, 25))
    with pytest.raises(InputError, match="No column of"):
        read_series(saved(f"year,doy,{hours}\n2020,1{',1.5' * 24}\n"), element="TOBS", unit="C")


def test_a_unit_that_contradicts_the_header_is_stated(saved):
    found = read_series(saved("date,tmax (F)\n2020-01-01,41\n"), unit="C")
    assert "'tmax (F)' is labelled F, and read in C" in found.log.assumptions


@pytest.mark.parametrize(
    ("name", "cell", "grid"), [("tmax (°C/10)", 15, "0.1 C"), ("pressure (Pa)", 101320, "10 Pa")]
)
def test_scales_in_names(name, cell, grid, saved):
    (series,) = read_series(saved(f"date,{name}\n2020-01-01,{cell}\n"))
    assert (str(series.grid), series.values[0] in (1.5, 101320)) == (grid, True)


def test_a_sheet_of_notes_is_no_rival(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        notes = pd.DataFrame([["Downloaded", "2021-05-06", 3]])
        notes.to_excel(book, sheet_name="Notes", header=False, index=False)
        pd.DataFrame({"date": ["2020-01-01"], "tmax (C)": [1.5]}).to_excel(book, sheet_name="Data")
    assert read_series(tmp_path / "book.xlsx")[0].values.tolist() == [1.5]
