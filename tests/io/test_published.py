"""Annual series and national services' tables, as `--compare` reads them."""

import tarfile

import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.io.published import read_published
from stationwise.report.comparison import Comparison
from tests.averaging.small_networks import run, simulated

YEARS, VALUES = [1990, 1991, 1992, 1993], [0.5, -0.25, 0.75, 1.5]
STATES = "Gebietsmittel\nJahr;Jahr;Brandenburg/Berlin;Brandenburg;Thueringen;Deutschland;"


def saved(tmp_path, header, row):
    lines = [row.format(*pair) for pair in zip(YEARS, VALUES, strict=True)]
    (path := tmp_path / "series.txt").write_text("\n".join([*filter(None, [header]), *lines, ""]))
    return path


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("year,anomaly", "{},{}"),
        ("Jahr;Temperatur", "{};{}"),
        ("Time,Anomaly (deg C),Lower confidence limit (2.5%)", "{},{},-3"),
        ("Entity,Code,Year,Temperature anomaly", "World,W,{},{}"),
        ("% Year, Annual Anomaly, Annual Unc.", "  {}  {}  0.05  NaN"),
        ("", "{}.5 {}"),
        ("time,tas", "{}-12-31,{}"),
        ("station_abbr;reference_timestamp;ths200y0;ths2dyyn", "ABC;01.01.{} 00:00;{};-9"),
        ("Somewhere, Average Temperature, January-December\nDate,Value,Anomaly", "{}12,9,{}"),
        (STATES, "{};year;  7.5;  7.4;  6.1;  {};"),
    ],
)
def test_an_annual_series_is_read_as_it_is_published(tmp_path, header, row):
    series = read_published(saved(tmp_path, header, row))
    assert series.to_dict("list") == {"year": YEARS, "anomaly": VALUES}


@pytest.mark.parametrize(
    ("header", "row"), [("year,month,anomaly", "{},1,{}"), ("Date,Anomaly", "{}01,{}")]
)
def test_a_series_of_januaries_is_not_taken_for_years(tmp_path, header, row):
    assert read_published(saved(tmp_path, header, row))["month"].tolist() == [1] * 4


def test_a_table_of_regions_gives_the_column_of_the_one_that_is_averaged(tmp_path):
    path = saved(tmp_path, STATES, "{};year;  7.5;  7.4;  {};  8.1;")
    series = read_published(path, region="Thüringen, Germany")
    assert (series["anomaly"].tolist(), series.attrs["column"]) == (VALUES, "Thueringen")


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        (STATES, "{};summer;  7.5;  7.4;  6.1;  {};", "series of a season"),
        ("year,north,south", "{},{},1", "needs the columns year, anomaly"),
        ("year,anomaly", "{0},{1}\n{0},3", "1990 has several values"),
    ],
)
def test_an_ambiguous_annual_table_is_refused(tmp_path, header, row, message):
    with pytest.raises(sw.InputError, match=message):
        read_published(saved(tmp_path, header, row))


def test_an_annual_series_is_compared_on_the_baseline():
    average = run(simulated(3, complete=True), breaks=False)
    theirs = average.annual[["year", "temperature"]]
    theirs = theirs.assign(temperature=theirs["temperature"] + (theirs["year"] > 1980))
    both = Comparison.of(average, "theirs", read_published(theirs))
    np.testing.assert_allclose(
        both.annual.eval("published - anomaly"), [0] * 30 + [1] * 10, atol=1e-3
    )
    assert both.agreement()["difference"] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.realdata
def test_the_national_services_own_files(real_data, tmp_path):
    folder = real_data / "reference"
    dwd = pd.read_csv(folder / "dwd_tm_year.txt", sep=";", skiprows=1)
    for region, column in (("Germany", "Deutschland"), ("Bayern, Germany", "Bayern")):
        series = read_published(folder / "dwd_tm_year.txt", region=region)
        np.testing.assert_allclose(series["anomaly"], dwd[column])
    for name in ("meteoswiss_mean.txt", "noaa_conus_monthly.csv"):
        assert read_published(folder / name)["month"].nunique() == 12
    with tarfile.open(folder / "meteoswiss_homogenised.tar.gz") as archive:
        (tmp_path / "basel.csv").write_bytes(archive.extractfile("nbcn/ogd-nbcn_bas_y.csv").read())
    expected = pd.read_csv(tmp_path / "basel.csv", sep=";")["ths200y0"].dropna()
    np.testing.assert_allclose(read_published(tmp_path / "basel.csv")["anomaly"], expected)
