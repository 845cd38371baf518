"""Lists of breaks, as people type them and spreadsheets save them."""

import pandas as pd
import pytest

import stationwise as sw
from stationwise.io.breaks import keyed_by_id, read_breaks


def listing(**columns):
    return pd.DataFrame({"station": "A", "year": 1990, "month": 5} | columns)


def test_elements_go_by_their_usual_names_and_rain_cuts_no_temperature():
    words = ["Tx", "tmin", "temperature", "both", "", "DTR", "PRCP"]
    breaks = read_breaks(listing(element=words, year=range(1990, 1997)))
    assert breaks["element"].tolist() == ["TMAX", "TMIN", "", "", "", "DTR"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"element": ["TMXA"]}, "'tmxa' is no element"), ({"station": [""]}, "names no station")],
)
def test_a_row_that_cannot_be_placed_is_refused(columns, message):
    with pytest.raises(sw.InputError, match=message):
        read_breaks(listing(**columns))


def test_ids_that_lost_their_zeros_are_found_unless_they_are_ambiguous():
    stations = pd.DataFrame({"station": ["0042", "07", "7", "08", "008"], "name": list("ABCDE")})
    breaks = keyed_by_id(read_breaks(listing(station=["42", "7", "b"])), stations)
    assert breaks["station"].tolist() == ["0042", "7", "07"]
    with pytest.raises(sw.StationwiseError, match="'8', which may be station 08 or 008"):
        keyed_by_id(read_breaks(listing(station=["8"])), stations)


def test_the_cause_data_is_no_heading_for_dates_wherever_the_columns_stand(saved):
    header = "decision,element,cause,size,day,month,year,station\n"
    rows = "keep,TMAX,data,-0.7,12,6,1995,Bern\nreject,,user,,,10,2008,Sion\n"
    breaks = read_breaks(saved(header + rows))
    assert breaks[["station", "decision"]].to_numpy().tolist() == [
        ["Bern", "keep"],
        ["Sion", "reject"],
    ]


def test_a_history_may_know_the_day_of_some_changes():
    assert read_breaks(listing(day=["17", ""], year=[1990, 1995]))["day"].tolist() == [17, 1]
