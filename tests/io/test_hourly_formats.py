"""Raw ISD, and the wind and report types of ISD and GHCN-hourly."""

import gzip

import numpy as np
import pytest

from stationwise.io.piece import ESTIMATED, FAILED_CONTROL, SUPERSEDED
from stationwise.io.series import read_series
from stationwise.model.errors import InputError
from stationwise.model.series import Site

ELEMENTS = ["TOBS", "DEWP", "ASLP", "AWDR", "AWND"]
REPORTS = [
    ("0000", "FM-12", "340,1,N,0062,1", "-0089,1", "10217,1"),
    ("0000", "FM-15", "340,5,N,0062,5", "-0090,5", "99999,9"),
    ("0051", "FM-15", "999,9,C,9999,9", "+0006,5", "10220,5"),
    ("0112", "FM-16", "999,9,V,0021,5", "+0010,5", "99999,9"),
    ("0151", "FM-15", "360,7,N,0900,7", "+0500,7", "10222,6"),
    ("0251", "FM-15", "010,5,N,0031,5", "+0017,I", "10224,5"),
    ("2359", "SOD  ", "999,9,9,9999,9", "+9999,9", "99999,9"),
]


def raw(place="-33967+018600", height="+0046"):
    lines = (
        f"00126881609999920140102{clock}4{place}{kind}{height}FACT V020{wind}"
        f"22000199008051199{air}-0117,5{pressure}ADDMA1102075"
        for clock, kind, wind, air, pressure in REPORTS
    )
    return "".join(f"{line.replace(',', '')}\n" for line in lines)


def as_csv():
    rows = (
        f'68816099999,2014-01-02T{clock[:2]}:{clock[2:]}:00,4,{kind},"{wind}","{air}","-0117,5","{slp}"\n'
        for clock, kind, wind, air, slp in REPORTS
    )
    return "STATION,DATE,SOURCE,REPORT_TYPE,WND,TMP,DEW,SLP\n" + "".join(rows)


def read(folder, content, name="688160-99999-2014", elements=ELEMENTS):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    found = read_series(folder / name, element=elements)
    return {one.element: one for one in found}, found.log


def test_raw_isd_follows_its_quality_codes_and_calms(tmp_path):
    found, log = read(tmp_path, raw())
    assert found["TOBS"].values.tolist() == [-8.9, 0.6, 1.0]
    assert found["ASLP"].values.tolist() == [1021.7, 1022.0, 1022.4]
    assert found["AWND"].values.tolist() == [6.2, 0, 2.1, 3.1]
    assert found["AWDR"].values.tolist() == [340, 10]
    assert found["TOBS"].time[1] == np.datetime64("2014-01-02T00:51")
    assert found["TOBS"].site == Site("", -33.967, 18.6, 46)
    assert log.left_out == {FAILED_CONTROL: 4, ESTIMATED: 1, SUPERSEDED: 4}


def test_a_flagged_report_that_is_kept_yields_to_a_sound_one(saved):
    suspect_synop = raw().replace("-00891", "-00892")
    (air,) = read_series(saved(suspect_synop), element="TOBS", keep_flagged=True)
    assert air.values.tolist() == [-9.0, 0.6, 1.0, 50.0]


def test_each_report_type_is_a_source_of_its_own(tmp_path):
    synop, routine, special, later = read(tmp_path, raw())[0]["AWND"].source
    assert routine == later
    assert len({synop, routine, special}) == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", as_csv()),
        ("a.gz", gzip.compress(raw().encode())),
        ("windows.txt", "\ufeff" + raw().replace("\n", "\r\n") + "\r\n"),
        ("remarks", raw().replace("ADD", "REM\xb0").encode("cp1252")),
        ("nowhere", raw("+99999+999999", "+9999")),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_isd_is_the_same_in_every_form(tmp_path, name, content):
    expected, found = read(tmp_path, raw())[0], read(tmp_path, content, name)[0]
    for element in ELEMENTS:
        assert found[element].station == "68816099999"
        for column in ("time", "counts", "source"):
            np.testing.assert_array_equal(*(getattr(x[element], column) for x in (found, expected)))
    assert (found["TOBS"].site == Site()) == (name in ("a.csv", "nowhere"))


def test_a_report_that_is_cut_short_is_named(tmp_path):
    with pytest.raises(InputError, match=r"line 7: .*cut short"):
        read(tmp_path, raw()[:-30])


def test_ghcn_hourly_has_no_direction_in_a_calm_and_a_source_for_each_element(tmp_path):
    parts = "", "_Measurement_Code", "_Quality_Code", "_Report_Type", "_Source_Code"
    names = [
        name + part for name in ("temperature", "wind_direction", "wind_speed") for part in parts
    ]
    rows = [
        "00:51|0.6||5|FM15|343|360|N|5|FM15|343|3.1|N|5|FM15|343",
        "01:12|1.0||5|FM16|343|000|C|5|FM15|343||C|5|FM15|343",
        "01:51|1.1||5|FM15|343|999|V|5|FM15|343|1.5|V|5|FM15|343",
        "02:51|1.7||5|FM15|343|120|N|7|FM15|343|2.6|N|5|FM15|343",
    ]
    lines = ["|".join(["STATION", "DATE", *names]), *(f"USW0001|2025-09-01T{row}" for row in rows)]
    found, _ = read(tmp_path, "\n".join(lines), "a.psv", ["TOBS", "AWDR", "AWND"])
    assert found["AWDR"].values.tolist() == [360]
    assert found["AWND"].values.tolist() == [3.1, 0, 1.5, 2.6]
    assert [len(set(found[element].source)) for element in ("TOBS", "AWND")] == [2, 1]
