from stationwise.api.inspect import inspect
from tests.io import writers


def test_every_element_is_summarised_across_files(saved, tmp_path):
    days = writers.simulated_days(0, 70)
    saved(writers.by_station(days[:30]), "a.csv")
    saved(writers.dly(days[30:]), "b.dly")
    series = inspect(tmp_path).series.set_index("element")
    assert series["unit"].to_dict() == {"PRCP": "mm", "TMAX": "C", "TMIN": "C"}
    assert series.loc["TMAX", ["n", "start", "end", "highest"]].tolist() == [
        *(70, days["date"].min(), days["date"].max(), days["tmax"].max() / 10)
    ]


def test_the_command_tells_what_is_left_out_and_skipped(saved, tmp_path, cli):
    table = saved("date,tmax (C),rain\n2020-01-01,1.5,3\n2020-02-30,2,0\n", "oslo.csv")
    run = cli("inspect", table)
    assert run.status == 0
    for expected in (
        "Format: table",
        "(oslo)",
        "TMAX",
        "2020-01-01",
        "impossible dates",
        "unit of PRCP",
    ):
        assert expected in run.out
    saved("<html>", "page.dly")
    run = cli("inspect", tmp_path)
    assert run.status == 1
    assert "page.dly" in run.err


def test_a_list_of_stations(saved, cli):
    assert (
        "2 stations" in cli("inspect", saved(writers.inventory(["USH00011084", "USH00012813"]))).out
    )


def test_a_bad_list_of_stations_is_skipped(cli, saved, tmp_path):
    saved("date,tmax (C)\n2020-01-01,1.5\n", "data.csv")
    saved("station,lat,lon\nA,1,2\nB,north,3\n", "places.csv")
    result = cli("inspect", tmp_path)
    assert (result.status, "TMAX" in result.out, "places.csv" in result.err) == (1, True, True)


def test_the_command_counts_days_presumed_dry(saved, cli):
    rows = "USC00000001,20200101,PRCP,0,P,,0,\nUSC00000001,20200102,PRCP,5,,,0,\n"
    assert "Kept: 1 day that the source lacks" in cli("inspect", saved(rows)).out
