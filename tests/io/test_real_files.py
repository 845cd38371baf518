"""Every date and value of the services' real files, against a plain reading of their text."""

import csv
import gzip
import re

import pytest

from stationwise.io.series import read_series

pytestmark = pytest.mark.realdata


def digits(*parts):
    return "".join(re.sub(r"\D", "", part).zfill(2) for part in parts)


def day_first(text):
    return digits(*re.split(r"[./ ]", text)[2::-1], *text.split()[1:])


def access(row, at):
    return row[at].strip() and not row[at + 1].split(",")[1] and (digits(row[1]), int(row[at]) / 10)


# The file, its separator and element, and for each row the date's digits and the value.
PLAIN = [
    (
        "ghcnd/1800.csv",
        ",",
        "TMAX",
        lambda r: r[2] == "TMAX" and not r[5] and (r[1], int(r[3]) / 10),
    ),
    (
        "ghcnd/USC00217277.csv.gz",
        ",",
        "TMIN",
        lambda r: r[2] == "TMIN" and not r[5] and (r[1], int(r[3]) / 10),
    ),
    ("ghcnd/3729265.csv", ",", "TMAX", lambda r: (digits(r[2]), r[4])),
    ("ghcnd/JA000047759.csv", ",", "TMAX", lambda r: access(r, 10)),
    ("ghcnd/LYW00033123.csv", ",", "TMIN", lambda r: access(r, 14)),
    ("ghcnd/Seattle2014.csv", ",", "PRCP", lambda r: (r[2], int(r[3]) / 10)),
    ("ghcnd/death_valley_2018_full.csv", ",", "TMAX", lambda r: (digits(r[2]), r[6])),
    ("networks/108270-99999-2009", None, "TOBS", lambda r: (digits(*r[:4]), int(r[4]) / 10)),
    ("networks/Denver_CO.csv", ",", "TMAX", lambda r: (digits(r[1]), r[20])),
    ("networks/GSOD.op.gz", None, "TMIN", lambda r: (r[2], r[18].rstrip("*"))),
    ("networks/IDCJAC0010_066124_1800_Data.csv", ",", "TMAX", lambda r: (digits(*r[2:5]), r[5])),
    (
        "networks/TX_SOUID132734.txt",
        ",",
        "TMAX",
        lambda r: not int(r[4]) and (r[2], int(r[3]) / 10),
    ),
    (
        "networks/TX_STAID002207.txt",
        ",",
        "TMAX",
        lambda r: not int(r[-1]) and (r[-3], int(r[-2]) / 10),
    ),
    (
        "networks/en_climate_daily_NL_8403505_2020_P1D.csv",
        ",",
        "TMIN",
        lambda r: not r[12] and (digits(r[4]), r[11]),
    ),
    ("networks/etmgeg_249.txt", ",", "TMAX", lambda r: (r[1], int(r[14]) / 10)),
    (
        "networks/produkt_klima_tag_19481201_19511130_00408.txt",
        ";",
        "TMIN",
        lambda r: (r[1], r[16]),
    ),
    (
        "networks/sydney_observatory_hill_1936-2015.txt",
        None,
        "TMAX",
        lambda r: (digits(*r[:3]), r[4]),
    ),
    ("tables/Q_67_latest-2024-2025_RR-T-Vent.csv", ";", "TMIN", lambda r: (r[5], r[8])),
    ("tables/inmet_barreiras_daily.txt", ";", "TMIN", lambda r: (day_first(r[1]) + r[2], r[5])),
    ("tables/jma_tokyo_data.csv", ",", "TAVG", lambda r: (digits(*r[0].split("/")), r[1])),
    (
        "tables/metno_oslo_hourly.csv",
        ";",
        "TOBS",
        lambda r: (day_first(r[2]), r[4].replace(",", ".")),
    ),
    ("tables/oxforddata.txt", None, "TMAX", lambda r: (digits(*r[:2], "1"), r[2])),
    (
        "tables/smhi-opendata_Boras.csv",
        ";",
        "TOBS",
        lambda r: r[3] in "GY" and (digits(*r[:2]), r[2]),
    ),
]


def plain_values(path, separator, pick):
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    lines = content.decode("latin-1").replace("\0", "").splitlines()
    for row in csv.reader(lines, delimiter=separator) if separator else map(str.split, lines):
        try:
            date, value = pick(row)
            if -99 < float(value) < 999:
                yield int(date.strip().ljust(14, "0")), round(float(value), 2)
        except (ValueError, IndexError, TypeError):
            continue  # A title, a header, or a row without a value.


@pytest.mark.parametrize(("name", "separator", "element", "pick"), PLAIN, ids=[x[0] for x in PLAIN])
def test_every_value_is_as_written(name, separator, element, pick, real_data):
    path = real_data / "formats" / name
    found = [
        (int(digits(str(time))), round(value, 2))
        for series in read_series(path, element=element)
        for time, value in zip(series.time, series.values.tolist(), strict=True)
    ]
    assert sorted(found) == sorted(plain_values(path, separator, pick))


@pytest.mark.realdata
def test_rain_in_millimetres_a_day(real_data):
    found = read_series(real_data / "formats" / "networks" / "ahccd_1950-2013.nc", element="PRCP")
    assert [one.grid.unit.name for one in found] == ["mm"] * 3
    assert found[0].values.max() == 103.56
