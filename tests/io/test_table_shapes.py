"""A table's shape is never taken on trust: each layout gives the days that were written."""

import json

import numpy as np
import pandas as pd
import pytest

from stationwise.io.breaks import read_breaks
from stationwise.io.memory import series_from
from stationwise.io.missing import CODED
from stationwise.io.piece import ESTIMATED, FAILED_CONTROL
from stationwise.io.series import read_series as read
from stationwise.io.tables import table as table_module
from stationwise.io.tables.flags import DROPPED
from stationwise.model.errors import InputError, StationwiseError

DATES = pd.date_range("1903-01-01", "1905-12-31")
VALUES = np.random.default_rng(0).normal(20, 4, len(DATES)).round(1)
DAYS = pd.DataFrame({"y": DATES.year, "m": DATES.month, "d": DATES.day, "v": VALUES}, DATES)
DAYS["doy"] = DATES.day_of_year
DAYS["doy366"] = DAYS["doy"] + (~DATES.is_leap_year & (DATES.month > 2))
MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905


def lines(header, row, days=DAYS):
    """A table with a line for each day. In `row`, v is the value and c the same with a comma."""
    written = (
        row.format(
            t=day.Index, c=str(day.v).replace(".", ","), low=round(day.v - 9, 1), **day._asdict()
        )
        for day in days.itertuples()
    )
    return "\n".join([*filter(None, [header]), *written, ""])


def across(index, columns):
    return DAYS.pivot_table("v", index, columns)


def with_flags_between(wide, flag=""):
    parts = [part for day in wide for part in (wide[day], pd.Series(flag, wide.index, name="flag"))]
    return pd.concat(parts, axis=1)


def clicom():
    wide = with_flags_between(across(["y", "m"], "d").fillna(-99999))
    return "".join(
        f'101,"A1",002,,"{year}-{month:02}",{",".join(map(str, row))}\n'
        for (year, month), row in zip(wide.index, wide.to_numpy(), strict=True)
    )


def two_elements_across():
    wide = across(["y", "m"], "d").rename_axis(["year", "month"])
    return pd.concat([(wide - 9).add_prefix("tmin"), wide.add_prefix("tmax")], axis=1).to_csv()


RECORDS = [{"fecha": f"{t:%F}", "tmax": str(v).replace(".", ",")} for t, v in DAYS["v"].items()]
LAYOUTS = {
    "a doubled tab": lines(
        "FECHA\t\tEVAP\tTMAX\tTMIN\n\t\t(mm)\t(°C)\t(°C)", "{t:%F}\t3.5\t{v}\t{low}"
    ),
    "doubled tabs in the rows": lines("date\ttmin\ttmax", "{t:%F}\t\t{low}\t{v}"),
    "spaces above tabs": lines("date   tmin   tmax", "{t:%F}\t{low}\t{v}"),
    "dates as R's row names": lines("tmin,tmax", "{t:%F},{low},{v}"),
    "the date of a revision": lines("year,month,day,tmax,date", "{y},{m},{d},{v},2020-01-01"),
    "a standard error": lines("date,tmax,error", "{t:%F},{v},1"),
    "days of the year from 0": lines(
        "year,doy,tmax", "{y},{doy},{v}", DAYS.assign(doy=DAYS["doy"] - 1)
    ),
    "days of the year, no header": lines("", "{y} {doy} {v}"),
    "numbered months across": across(["y", "d"], "m").rename_axis(["year", "day"]).to_csv(),
    "CLICOM, with more columns": clicom().replace("101,", "1,2,101,").replace("\n", ",\n"),
    "a blank line in the header": lines("date,tmin,tmax\n\n,°C,°C", "{t:%F},{low},{v}"),
    "a line break in a name": lines('date,"Min\nTemp","Max\nTemp"', "{t:%F},{low},{v}"),
    "a line break in the first row": lines("note,date,tmax", "x,{t:%F},{v}").replace(
        "x,1", '"a\nb",1', 1
    ),
    "no-break spaces": lines("date\xa0tmax", "{t:%F}\xa0\xa0{v}"),
    "years with a thousands point": lines("year;month;day;tmax", "{y};{m};{d};{c}").replace(
        "\n19", "\n1.9"
    ),
    "CLICOM, with blank lines": clicom() + "\n\n",
    "doubled semicolons": lines("date;;tmax;;tmin", "{t:%F};{c};1"),
    "an empty unnamed column": lines("date,,tmax,note", "{t:%F},,{v}"),
    "names above the date's": lines(
        "           EVAP   TMAX   TMIN\n  FECHA    (MM)   (°C)   (°C)",
        "{t:%d/%m/%Y}  3.5   {v}   {low}",
    ),
    "one name above the date's": lines("            TMAX\nFECHA       (°C)", "{t:%F}  {v}"),
    "names on two lines": lines(",Min,Max\nDate,Temp,Temp", "{t:%F},{low},{v}"),
    "units under their names": lines(
        "date        tmin  tmax  sky\n              C     C", "{t:%F}  {low}  {v}  4"
    ),
    "names of two words": lines("Date        Min Temp  Max Temp", "{t:%F}  {low}  {v}"),
    "units after spaces": lines("Date Tmin (C) Tmax (C)", "{t:%F} {low} {v}"),
    "spaces and decimal commas": lines("year month day tmax", "{y} {m} {d} {c}"),
    "semicolons in cells": lines("date|tmax|sky|code", "{t:%F}|{v}|00;;00|1;1"),
    "semicolons beside commas": lines("date,tmax,sky", "{t:%F},{v},1;2;3;4"),
    "bars in cells": lines("date;tmax;weather", "{t:%F};{c};RA|SN|1|2"),
    "the hour of each extreme": lines(
        "Año;Mes;Dia;T.Max;Hora;T.Min;Hora", "{y};{m};{d};{c};24:00;1;06:00"
    ),
    "the hour before the extreme": lines("date,time,tmax", "{t:%F},15:30,{v}"),
    "humidity named as an hour": lines("fecha,tmax,HR", "{t:%F},{v},24"),
    "true days of the year": lines("year,doy,tmax", "{y},{doy},{v}"),
    "days of the year named day": lines("year,day,tmax", "{y},{doy},{v}"),
    "366 days in every year": lines("year,doy,tmax", "{y},{doy366},{v}"),
    "years across": across("doy", "y").to_csv(),
    "years across, days last": across("doy", "y").reset_index().iloc[:, ::-1].to_csv(index=False),
    "years across, by date": across(DATES.strftime("%d-%b"), "y").rename_axis("Date").to_csv(),
    "years across, 366 days": across("doy366", "y").rename_axis("Day").to_csv(na_rep="-99.9"),
    "years across, by month and day": across(["m", "d"], "y")
    .rename_axis(["Month", "Day"])
    .to_csv(),
    "months across, no header": across(["y", "d"], "m").to_csv(
        header=False, sep=" ", na_rep="-999"
    ),
    "months across, and a description": across(["y", "d"], "m")
    .set_axis(MONTH_NAMES, axis=1)
    .rename_axis(["year", "day"])
    .assign(Description="x")[["Description", *MONTH_NAMES]]
    .to_csv(),
    "days across, no header": across(["y", "m"], "d").to_csv(header=False),
    "days across, by date": across(DATES.strftime("%Y-%m"), "d").rename_axis("date").to_csv(),
    "days and flags across": with_flags_between(across(["y", "m"], "d"), "ok")
    .rename_axis(["year", "month"])
    .to_csv(),
    "two elements across": two_elements_across(),
    "CLICOM": clicom(),
    "JSON records": json.dumps(RECORDS, indent=1),
    "JSON lines": "\n".join(map(json.dumps, RECORDS)),
    "JSON within JSON": json.dumps({"meta": {"n": 1, "links": [{"a": 1}]}, "results": RECORDS}),
    "JSON columns": json.dumps({"daily": {"time": [*DATES.strftime("%F")], "tmax": [*VALUES]}}),
    "GeoJSON": json.dumps({"features": [{"properties": record} for record in RECORDS]}),
}


def assert_the_days(found, days=DAYS):
    (series,) = found
    assert series.values.tolist() == pytest.approx(days["v"].tolist())
    assert (series.time == days.index.to_numpy()).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_days(layout, saved):
    found = read(saved(LAYOUTS[layout]), element="TMAX", unit="C")
    assert_the_days(found)
    assert not found.log.left_out


def test_a_column_of_stations_survives_unfolding(saved):
    wide = across(["y", "m"], "d").rename_axis(["year", "month"])
    path = saved(pd.concat({"A": wide, "B": wide + 1}, names=["who"]).to_csv())
    with pytest.raises(InputError, match=r"'who'.*station_column="):
        read(path, element="TMAX", unit="C")
    assert_the_days(read(path, element="TMAX", unit="C", station_column="who")[:1])


def test_a_calendar_without_leap_days(saved):
    days = DAYS.drop(pd.Timestamp("1904-02-29")).assign(doy=np.tile(np.arange(1, 366), 3))
    found = read(saved(lines("year,doy,tmax (C)", "{y},{doy},{v}", days)))
    assert_the_days(found, days)
    assert "365 days" in found.log.assumptions[0]


def test_one_hour_of_observation_stays_wherever_it_stands(saved):
    (series,) = read(saved(lines("date,temp (C),hour", "{t:%F},{v},6") + "Total,9,6576\n"))
    assert (series.time == (DATES + pd.Timedelta("6h")).to_numpy()).all()


def test_hours_stay_where_a_day_has_several_rows(saved):
    rows = "".join(f"2020-01-0{day},{hour},{hour}\n" for day in (1, 2) for hour in (6, 18))
    assert len(read(saved(f"date,tmax (C),hour\n{rows}"))[0]) == 4


FIRST, SECOND = DAYS[:40], DAYS[40:80]
JOINED = lines("Station ID: 11\ndate,tmax (C)", "{t:%F},{v}", FIRST)


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        (JOINED + lines("Date,Tmax (F)", "{t:%F},{v}", SECOND), "line 43: Another table"),
        (JOINED + lines("date,tmax\n,°F", "{t:%F},{v}", SECOND), "line 44: Another table"),
        (JOINED + lines("date,tmax (0.1C)", "{t:%F},{d}", SECOND), "line 43: Another table"),
        (
            JOINED + lines("Station ID: 12\ndate,tmax (C)", "{t:%F},{v}", SECOND),
            "line 43: Another st",
        ),
        (lines("date,x,tmax (C),sky", "{t:%F},{v},3"), "line 1: .*none for 'sky'"),
        (
            2 * lines("date tmax\n     F", "{t:%F} {v}", FIRST)
            + lines("date tmax\n     C", "{t:%F} {v}", SECOND),
            "line 86: Another table",
        ),
        (
            lines("Station: Oslo\ndate,tx (C)", "{t:%F},{v}", FIRST)
            + lines("Station: Voss\ndate,tx (C)", "{t:%F},{v}", SECOND),
            "line 43: Another station, Voss",
        ),
        (JOINED + lines("", "{t:%F} {v}", SECOND), "line 43: .*another separator"),
        (JOINED + lines("", "{t:%F};{v}", SECOND), "line 43: .*another separator"),
        (
            lines("date,value (C)", "{t:%F},{v}", DAYS[:5])
            + lines("date,value (F)", "{t:%F},{v}", SECOND),
            "line 7: Another table",
        ),
        (
            lines("year,month,day,tx (C)", "{y},{m},{d},{v}", FIRST)
            + lines("year,day,month,tx (C)", "{y},{d},{m},{v}", SECOND),
            "line 42: Another table",
        ),
        (lines("date,time,tmax (C),tmin (C)", "{t:%F},{v},{low}"), "line 1: .*none for 'tmin"),
        (
            lines("", "5 999{y}{m:2}{d:2}{v:5}{low:5}   .009999-99.9-99.9"),
            "fixed widths.*DataFrame",
        ),
        (lines("", "{y}{m:2}{d:2}{v:5}{low:5}"), "fixed widths.*DataFrame"),
        (lines("station,day,tmax (C)", "A,{t:%b} the {d}th,{v}"), "DataFrame"),
        (json.dumps({"a": RECORDS, "b": RECORDS[1:]}), "one list of records.*DataFrame"),
        ('[{"date": "2020-01-01",\n"tmax": }]', "line 2: Damaged JSON"),
        (
            lines("date,tlmax,tlmin,rr (mm)", "{t:%F},{v},{low},-1") + "1906-01-01,1,1,2\n",
            "'tlmax', 'tlmin'",
        ),
        (lines("date,rain (mm)", "{t:%F},dry", FIRST) + "1906-01-01,2\n", "'dry' .* not a number"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_what_cannot_be_read_is_refused_by_its_cause(table, problem, saved):
    with pytest.raises(InputError, match=problem):
        read(saved(table))


def test_columns_that_were_passed_over_are_named(saved):
    path = saved(lines("date,tlmax,rr (mm)", "{t:%F},{v},2.5"))
    assert any("'tlmax' were not recognised" in line for line in read(path).log.assumptions)
    assert_the_days(read(path, column="tlmax", element="TMAX", unit="C"))


def test_a_column_of_hours_can_be_named(saved):
    rows = "".join(f"2020-01-{day},{hour},{hour}\n" for day in range(10, 20) for hour in (6, 18))
    path = saved(f"date,term,temp (C)\n{rows}")
    with pytest.raises(InputError, match="date_column='DATE,HOUR'"):
        read(path)
    assert len(read(path, date_column="date,term")[0]) == 20


def test_touching_fields_can_be_passed_as_a_dataframe(saved):
    path = saved(lines("", "{y}{m:2}{d:2}{v:5}-99.9"))
    with pytest.raises(InputError, match="read_fwf"):
        read(path)
    frame = pd.read_fwf(path, widths=[4, 2, 2, 5], names=["year", "month", "day", "tmax"])
    assert_the_days(series_from(frame, unit="C"))


def test_a_json_file_of_observations_is_no_document(saved):
    saved(lines("date,tmax (C)", "{t:%F},{v}"), "in/a.csv")
    path = saved(json.dumps([{"date": "2020-01-01", "tmax": 70}]), "in/b.json")
    assert "unit" in read(path.parent).log.problems[0].problem


def test_an_id_in_a_row_of_its_own(saved):
    for name in ("maximum", "minimum"):
        header = f"date,{name} temperature (degC),site number,site name\n,,099901,MADE UP"
        path = saved(lines(header, "{t:%F},{v},,"), f"in/{name}.csv")
    found = [(one.station, one.element, one.site.name) for one in read(path.parent)]
    assert found == [("099901", "TMAX", "MADE UP"), ("099901", "TMIN", "MADE UP")]


def test_a_word_in_the_rows_is_no_header(saved):
    rows = "".join(f"{name},19{n + 10},3,0.5,data\n" for n in range(40) for name in ("Klo", "S1"))
    assert len(read_breaks(saved(f"station,year,month,size,cause\n{rows}"))) == 80


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("pressure (hPa)", ["1012,555", "1009,2"], [1012.555, 1009.2]),
        ("pressure (hPa)", ["950,125", "951,375"], [950.125, 951.375]),
        ("pressure (hPa)", ["1.013", "999,5"], [1013, 999.5]),
        ("pressure (kPa)", ["101,325", "99,875"], [101.325, 99.875]),
        ("pressure (Pa)", ["101,320", "99,870"], [101320, 99870]),
        ("rain (mm)", ["1,234", "56.7"], [1234, 56.7]),
        ("rain (mm)", ["1,234", "56,7"], [1.234, 56.7]),
    ],
)
def test_a_column_tells_what_its_commas_mean(header, cells, expected, saved):
    rows = "".join(f"2020-01-0{day + 1};{cell}\n" for day, cell in enumerate(cells))
    assert read(saved(f"date;{header}\n{rows}"))[0].values.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("header", "decimals", "code", "every"),
    [("tmax (F)", 0, 99.9, 20), ("tmax (F)", 0, 99.9, 2000), ("tmax (F)", 1, 99.9, 20),
     ("tmin (C)", 1, -9.9, 20), ("tmax (F)", 0, 99, 20), ("rain (mm)", 1, 99.9, 20),
     ("tmax (C)", 1, "NULO", 10), ("tmax (C)", 1, "Ausfall", 10)],
)  # fmt: skip
def test_a_recurring_code_is_missing(header, decimals, code, every, saved):
    days = DAYS.round(decimals).astype(object)
    days.iloc[::every, 3] = code
    table = days[["v"]].rename(columns={"v": header}).to_csv()
    assert_the_days(read(saved(table)), days[days["v"] != code])


def test_a_code_on_a_coarse_lattice_of_tenths_is_a_value(saved):
    days = DAYS.assign(v=11 * (DAYS["v"] - 29).round().astype(int))
    found = read(saved(lines("date,tmax (0.1C)", "{t:%F},{v}", days)))
    assert (days["v"] == -99).sum() > 50 and len(found[0]) == len(days)


def test_a_code_among_its_neighbours_is_a_value(saved):
    days = DAYS.assign(v=(DAYS["v"] + 80).round(1))
    found = read(saved(lines("date,tmax (F)", "{t:%F},{v}", days)))
    assert (days["v"] == 99.9).sum() >= 5 and CODED not in found.log.left_out
    assert_the_days(found, days)


@pytest.mark.parametrize(
    ("header", "row", "left_out", "counts"),
    [
        ("tmax,tmin,quality", "9,1,Rejected", FAILED_CONTROL, [1, 1]),
        ("tmax,tmin,QC", "9,1,suspect - sensor fault", FAILED_CONTROL, [1, 1]),
        ("tmax,tmin,status", "9,1,gap-filled", ESTIMATED, [1, 1]),
        ("tmax,tmin,remarks", "9,1,estimated", ESTIMATED, [1, 1]),
        ("tmax,tmin,remarks", "9,1,bad weather", None, [2, 2]),
        ("tmax,tmin,quality", "9,1,not suspect", None, [2, 2]),
        ("tmax,tmin,tmin_flag", "9,1,failed_qc", FAILED_CONTROL, [2, 1]),
        ("tmax,tmin,tmax_estimated", "9,1,TRUE", ESTIMATED, [1, 2]),
        ("tmax,flag,tmin,flag", "9,dudoso,1,ok", FAILED_CONTROL, [1, 2]),
        ("flag,tmax,flag,tmin", "ok,9,invalid,1", FAILED_CONTROL, [2, 1]),
    ],
)
def test_flags_in_plain_words(header, row, left_out, counts, saved):
    clean = ",".join("5" if name in ("tmax", "tmin") else "" for name in header.split(","))
    found = read(saved(f"date,{header}\n2020-01-01,{clean}\n2020-01-02,{row}\n"), unit="C")
    assert [len(one) for one in found] == counts
    assert list(found.log.left_out) == ([left_out] if left_out else [])


def test_codes_of_flags_are_listed_and_can_be_dropped(saved):
    path = saved(
        "date,tx (C),q_tx\n2020-01-01,1,0\n2020-01-02,2,X\n2020-01-03,3,9\n2020-01-04,,M\n"
    )
    assert "flagged '0', '9', 'X' in column 'q_tx' are kept" in read(path).log.assumptions[0]
    found = read(path, drop_flags=["X", 9])
    assert (found[0].values.tolist(), found.log.left_out) == ([1], {DROPPED: 2})


@pytest.mark.parametrize(
    ("header", "row", "advice", "options"),
    [
        (
            "date,tx (C)",
            "{t:%d/%m/%y},{v}",
            "date_format='%d/%m/%y'.*century=1900",
            {"date_format": "%d/%m/%y"},
        ),
        ("date,tx (C)", "{t:%d-%b-%y},{v}", "date_format='%d-%b-%y'", {"date_format": "%d-%b-%y"}),
        ("date,tx (C)", "{t:%y%m%d},{v}", "date_format='%y%m%d'", {"date_format": "%y%m%d"}),
        ("yy,mm,dd,tx (C)", "{t:%y,%m,%d},{v}", "century=1900", {}),
        (
            '"Plot Title: shed"\n"#","Date Time, GMT-04:00","Temp, °C (LGR S/N: 1, SEN S/N: 1)"',
            "{doy},{t:%m/%d/%y} 12:00:00 AM,{v}",
            "date_format='%m/%d/%y'",
            {"date_format": "%m/%d/%y"},
        ),
    ],
)
def test_the_century_is_asked_for(header, row, advice, options, saved):
    path = saved(lines(header, row))
    with pytest.raises(InputError, match=advice):
        read(path)
    with pytest.raises(InputError, match="no century. Add century=1900"):  # noqa: RUF043
        read(path, **options)
    assert_the_days(read(path, century=1900, **options))
    assert str(read(path, century=1904, **options)[0].time[-1]).startswith("2003-12-31")


PLAIN = lines("date,tmax (C)", "{t:%F},{v}")


@pytest.mark.parametrize(
    ("table", "wrong", "advice", "right"),
    [
        (
            lines("날짜,지점,최고기온", "{t:%F},9,{v}").encode("cp949"),
            {},
            "encoding=, such as cp949",
            {"encoding": "cp949"},
        ),
        (PLAIN.encode("utf-16-le"), {}, "add encoding=", {"encoding": "utf-16-le"}),
        (PLAIN.encode("utf-16"), {"encoding": "utf-8"}, "Change encoding=", {"encoding": "utf-16"}),
        (PLAIN.replace(",", "~"), {}, "separator=", {"separator": "~"}),
        (PLAIN.replace(",", "\t"), {"separator": ";"}, "separator= does not", {"separator": "tab"}),
        (PLAIN, {"separator": "::"}, "one punctuation mark", {"separator": ","}),
        (PLAIN, {"century": 19}, "whole number from 1600", {}),
        (PLAIN, {"unit": "mm"}, "Check element= and unit=", {"unit": "C"}),
        (PLAIN, {"unit": "K"}, "the right unit=", {"unit": "C"}),
        (
            lines("date,x", "{t:%F},{v}"),
            {"column": 2},
            "element='TMAX' and unit='C'",
            {"column": 2, "element": "TMAX", "unit": "C"},
        ),
        (
            lines("date,ab,ac", "{t:%F},1,{v}"),
            {"column": "a"},
            "3 for 'ac'",
            {"column": 3, "unit": "C"},
        ),
        (
            lines("date,tx (C),x", "{t:%F},({v}),{v}"),
            {},
            "another column=",
            {"column": "x", "unit": "C"},
        ),
        (
            lines("date,variable,value", "{t:%F},tx,{v}"),
            {"element": "PRCP"},
            "Holds 'TMAX'. Choose with element=",
            {"element": "TMAX", "unit": "C"},
        ),
        (
            lines("date,tx (C)", "{t:%d%m%Y},{v}"),
            {},
            "date_format='%d%m%Y'",
            {"date_format": "%d%m%Y"},
        ),
        (
            lines("date,tx (C)", "{t:%Y}d{doy},{v}"),
            {},
            "with date_format=",
            {"date_format": "%Yd%j"},
        ),
        (
            lines("year,month,n,tx (C)", "{y},{m},{d},{v}"),
            {},
            "date_column='YEAR,MONTH,DAY'",
            {"date_column": "year,month,n"},
        ),
        (lines("a,b,tx (C)", "{y},{doy},{v}"), {}, "date_column=", {"date_column": "a,b"}),
        (
            lines("year,month,day,n,tx (C)", "{y},{m},77,{d},{v}"),
            {},
            "other columns with date_column=",
            {"date_column": "year,month,n"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_advice_works_when_followed(table, wrong, advice, right, saved):
    with pytest.raises(StationwiseError, match=advice):
        read(saved(table), **wrong)
    assert_the_days(read(saved(table), **right))


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (PLAIN, {"sheet": 2}),
        (PLAIN, {"century": 1900}),
        (PLAIN, {"drop_flags": "X"}),
        (PLAIN, {"date_format": "%d/%m/%Y"}),
        (LAYOUTS["true days of the year"].replace("tmax", "tx (C)"), {"date_format": "%Y"}),
        (json.dumps([{"date": "2020-01-01", "tx (C)": 1}]), {"separator": ";"}),
        (DAYS[["v"]].set_axis(["tx (C)"], axis=1).to_parquet(), {"encoding": "cp1252"}),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_an_option_that_cannot_apply_is_refused(content, option, saved):
    with pytest.raises(InputError, match=f"{next(iter(option))}= does not apply.*Leave it out"):
        read(saved(content), **option)
    assert read(saved(content))


def test_an_option_may_be_meant_for_another_file(saved):
    saved(PLAIN, "in/a.csv")
    path = saved(lines("date~tmax (C)", "{t:%m/%d/%y}~{v}"), "in/b.csv")
    found = read(path.parent, separator="~", date_format="%m/%d/%y", century=1900)
    assert len(found) == 2
    for series in found:
        assert_the_days([series])


@pytest.mark.parametrize(
    "table", [PLAIN, LAYOUTS["years across"], LAYOUTS["JSON lines"]], ids=["rows", "across", "JSON"]
)
def test_a_table_too_large_for_memory_is_refused(table, saved, monkeypatch):
    monkeypatch.setattr(table_module, "MEMORY_FOR_A_TABLE", 150_000)
    with pytest.raises(InputError, match="Split it into several files"):
        read(saved(table), element="TMAX", unit="C")
