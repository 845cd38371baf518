import gzip

import numpy as np
import pytest

from stationwise.io import sources
from stationwise.io.piece import FAILED_CONTROL, IMPOSSIBLE_DATES, IMPOSSIBLE_VALUES
from stationwise.io.series import read_series
from stationwise.model.errors import InputError, StationwiseError
from tests.io.writers import STATION, by_station, dly, dly_line, quoted, simulated_days, text

RAIN = {1: (0, "T 7"), 2: (25, " X7"), 3: (0, "P 0"), 4: (13, "B W"), 5: (-3, "  7")}


def rain_as(dialect):
    cells = [
        (f"202002{day:02}", value, *map(str.strip, flags)) for day, (value, flags) in RAIN.items()
    ]
    if dialect == "dly":
        return dly_line(2020, 2, "PRCP", RAIN)
    if dialect == "by_year":
        return text([], (f"{STATION},{d},PRCP,{v},{m},{q},{s}," for d, v, m, q, s in cells))
    if dialect == "quoted by_year":
        return text([], (quoted(STATION, d, "PRCP", v, m, q, s, "") for d, v, m, q, s in cells))
    if dialect == "access":
        header = ["STATION,DATE,LATITUDE,LONGITUDE,ELEVATION,NAME,PRCP,PRCP_ATTRIBUTES"]
        return text(header, (f'{STATION},{d},1,2,3,A,{v},"{m},{q},{s}"' for d, v, m, q, s in cells))
    header = ["STATION,STATION_NAME,DATE,PRCP,Measurement Flag,Quality Flag,Source Flag"]
    return text(header, (f"GHCND:{STATION},A,{d},{v},{m},{q},{s}" for d, v, m, q, s in cells))


@pytest.mark.parametrize("dialect", ["dly", "by_year", "quoted by_year", "access", "old order"])
def test_flags_mean_the_same_in_every_dialect(dialect, saved):
    found = read_series(saved(rain_as(dialect)))
    (rain,) = found
    assert (rain.station, rain.element, str(rain.grid)) == (STATION, "PRCP", "0.1 mm")
    assert rain.values.tolist() == [0, 0, 1.3]
    assert rain.trace.tolist() == [True, False, False]
    assert rain.source.tobytes() == b"70W"
    assert found.log.left_out == {FAILED_CONTROL: 1, IMPOSSIBLE_VALUES: 1}
    assert found.log.examples[FAILED_CONTROL] == [f"{STATION} PRCP 2020-02-02: 2.5 mm"]


def test_days_that_a_month_lacks_are_counted(saved):
    lines = [dly_line(year, 2, "TMAX", {29: (10, "  7")}) for year in (1900, 2000, 9999)]
    found = read_series(saved(text([], lines)))
    assert found[0].time.astype("datetime64[D]").astype(str).tolist() == ["2000-02-29"]
    assert found.log.left_out == {IMPOSSIBLE_DATES: 2}


def test_elements_by_default_and_by_choice(saved):
    elements = ("TMAX", "TMIN", "TOBS", "TAVG", "SNOW", "WT01")
    path = saved(text([], (dly_line(2020, 1, name, {1: (12, "  7")}) for name in elements)))
    assert [one.element for one in read_series(path)] == ["TMAX", "TMIN"]
    assert read_series(path, element="snow")[0].values.tolist() == [12]
    maxima = read_series(path, element="TMAX")
    assert [one.element for one in (*maxima, *maxima.partners)] == ["TMAX", "TMIN"]
    with pytest.raises(StationwiseError, match=r"No PRCP .* holds SNOW, TAVG, TMAX, TMIN, TOBS"):
        read_series(path, element="PRCP")


def test_rain_gauges_in_an_archive_are_passed_over(saved, tmp_path):
    saved(dly(simulated_days(0, 40)), "a.dly")
    saved(dly_line(2020, 2, "PRCP", RAIN, "US1MNHS0001"), "b.dly")
    found = read_series(tmp_path)
    assert {one.station for one in found} == {STATION}
    assert found.log.left_out == {"files without the elements to read": 1}


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        (dly_line(2020, 2, "TMAX", {})[:100], "cut short"),
        (dly_line(2020, 13, "TMAX", {}), "malformed: found '202013"),
        (dly_line(2020, 2, "TMAX", {3: ("1 2", "  7")}), "malformed: found '1 2"),
        (dly_line(2020, 2, "TMAX", {3: ("1-2", "  7")}), "malformed: found '1-2"),
        (dly_line(2020, 2, "TMAX", {}) * 2, "malformed"),
        (dly_line(2020, 2, "TMAX", {})[1:], "No element"),
    ],
    ids=["short", "month", "gap", "sign", "two in one", "slipped"],
)
def test_a_bad_line_is_named(second, problem, saved):
    with pytest.raises(InputError, match=f"line 2: .*{problem}"):
        read_series(saved(text([dly_line(2020, 1, "TMAX", {1: (1, "  7")})], [second])))


def test_a_line_end_is_no_flag(saved):
    line = dly_line(2020, 1, "TMAX", {31: (12, "H  ")}).rstrip()
    assert read_series(saved(f"{line}\r\n\r\n"))[0].counts.tolist() == [12]


def test_stations_spread_over_years_and_blocks_are_joined(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 5000)
    tables = {
        f"USC0000000{n}": simulated_days(0).assign(tmax=lambda t, n=n: t.tmax + n) for n in (2, 1)
    }
    lines = [line for name in tables for line in by_station(tables[name], name).decode().split()]
    lines.sort(key=lambda line: line[12:20])
    header = ["ID,DATE,ELEMENT,DATA_VALUE,M_FLAG,Q_FLAG,S_FLAG,OBS_TIME"]
    saved(gzip.compress(text([], lines[1000:])), "a.csv.gz")
    saved(text(header, lines[:1000]), "b.csv")
    found = read_series(tmp_path, element="TMAX")
    assert [one.station for one in found] == sorted(tables)
    for one in found:
        assert one.counts.tolist() == tables[one.station]["tmax"].tolist()
    assert found.log.formats.total() == 2


def test_a_bad_block_tells_the_lines_that_were_skipped(saved, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 5000)
    lines = by_station(simulated_days(0)).decode().split()
    lines[700] = f"{STATION},20200101,TMAX,warm,,,7,"
    (problem,) = read_series(saved(text([], lines))).log.problems
    assert problem.line == 701
    assert "warm" in problem.problem and "were skipped" in problem.problem


def test_parquet_takes_columns_from_its_folders(saved, tmp_path):
    import pandas as pd

    part = pd.DataFrame(
        {"DATE": ["20200101", "20200102"], "DATA_VALUE": [5, 6], "Q_FLAG": [None, "I"]}
    )
    saved(part.to_parquet(), f"STATION={STATION}/ELEMENT=TMAX/part.snappy.parquet")
    (series,) = read_series(tmp_path)
    assert (series.station, series.element, series.values.tolist()) == (STATION, "TMAX", [0.5])


def order(*values, header=("STATION", "NAME", "DATE", "TMAX"), join=quoted):
    lines = (join(STATION, "A", f"2020-01-{day:02}", value) for day, value in enumerate(values, 1))
    return text([join(*header)], lines)


@pytest.mark.parametrize(
    ("values", "grid", "expected"),
    [
        (("34", "28"), "1 F", [34, 28]),
        (("3.0", "2.0"), "0.1 C", [3, 2]),
        (("34", "280"), "0.1 C", [3.4, 28]),
    ],
)
def test_an_order_shows_its_unit(values, grid, expected, saved):
    (series,) = read_series(saved(order(*values)))
    assert (str(series.grid), series.values.tolist()) == (grid, expected)


def test_a_resaved_order_may_not_show_its_unit(saved):
    path = saved(order("34", "28", join=lambda *cells: ",".join(cells)))
    with pytest.raises(InputError, match="Add unit='F'"):
        read_series(path)
    assert read_series(path, unit="0.1C")[0].values.tolist() == [3.4, 2.8]
    assert str(read_series(path, unit="F")[0].grid) == "1 F"


@pytest.mark.realdata
def test_the_compiled_reader_agrees_with_a_plain_one(real_data):
    import tarfile

    path = real_data / "daily" / "ghcnd_sample.tar.gz"
    found = {(one.station, one.element): one for one in read_series(path)}
    with tarfile.open(path) as archive:
        lines = archive.extractfile("ghcnd_sample/AG000060390.dly").read().decode().splitlines()
    plain = {
        np.datetime64(f"{line[11:15]}-{line[15:17]}-{day + 1:02}", "s"): int(cell[:5])
        for line in lines
        if line[17:21] == "TMIN"
        for day in range(31)
        if (cell := line[21 + 8 * day :][:8])[:5] != "-9999" and cell[6] == " "
    }
    series = found["AG000060390", "TMIN"]
    assert dict(zip(series.time, series.counts, strict=True)) == plain


def from_data_service(*values):
    header = quoted("STATION", "DATE", "LATITUDE", "LONGITUDE", "ELEVATION", "NAME", "TMAX")
    days = enumerate(values, 1)
    return text([header], (quoted(STATION, f"2020-01-0{n}", 1, 2, 3, "A", x) for n, x in days))


def test_an_access_header_does_not_prove_tenths(saved):
    (series,) = read_series(saved(from_data_service("34", "28")))
    assert (str(series.grid), series.values.tolist()) == ("1 F", [34, 28])
    with pytest.raises(InputError, match="Add unit='F'"):
        read_series(saved(from_data_service("34", "28").replace(b'"', b"")))


@pytest.mark.parametrize("write", [order, from_data_service])
@pytest.mark.parametrize("unit", [None, "C"])
def test_padded_whole_numbers_are_tenths(write, unit, saved):
    (series,) = read_series(saved(write("   34", "  -28")), unit=unit)
    assert series.values.tolist() == [3.4, -2.8]


def test_a_table_of_values_outside_its_folder_keeps_scale_and_flags(saved):
    path = saved(f"ID,DATE,DATA_VALUE,Q_FLAG\n{STATION},20200101,34,\n{STATION},20200102,35,I\n")
    with pytest.raises(InputError, match="element='TMAX'"):
        read_series(path)
    assert read_series(path, element="TMAX")[0].values.tolist() == [3.4]
