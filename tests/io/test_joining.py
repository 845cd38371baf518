"""Records that are spread over several files, and the guards against losing much of one."""

import numpy as np
import pandas as pd
import pytest

from stationwise.io.joining import DISAGREEING
from stationwise.io.memory import series_from
from stationwise.io.series import read_series
from stationwise.model.errors import InputError, StationwiseError
from tests.io import writers


def record(start, days, shift=0.0, station="A", unit="C"):
    dates = pd.date_range(start, periods=days)
    values = (dates.day_of_year % 50 / 10 + shift).round(1)
    return pd.DataFrame({"station": station, "date": dates, f"tmax ({unit})": values})


@pytest.fixture
def folder(saved, tmp_path):
    def save(**records):
        for name, frame in records.items():
            saved(frame.to_csv(index=False), f"{name}.csv")
        return tmp_path

    return save


def test_parallel_series_are_refused_by_both_names(folder):
    wall = record("1880", 366, 1.0)
    wall.iloc[:10] = record("1880", 10)
    path = folder(screen=record("1880", 366), wall=wall, later=record("1890", 30))
    with pytest.raises(InputError, match=r"screen.csv and .*wall.csv: .* 712 of") as refusal:
        read_series(path)
    assert "later" not in str(refusal.value)
    assert len(read_series(path / "wall.csv")[0]) == 366


def test_a_short_record_does_not_cut_a_hole_in_a_long_one(folder):
    found = read_series(
        folder(
            long=record("1880", 20_000),
            short=record("1900", 100, 1.0),
            other=record("1880", 9, station="B"),
        )
    )
    assert [one.station for one in found] == ["B"]
    (problem,) = found.log.problems
    assert "long.csv and " in problem.file
    assert problem.file.endswith("short.csv")


def test_records_on_different_grids_clash_too(folder):
    finer = record("1880", 100)
    finer["tmax (C)"] += 0.51
    with pytest.raises(InputError, match=r"a.csv and .*b.csv"):
        read_series(folder(a=record("1880", 100), b=finer))


def test_a_few_revised_values_are_only_counted(folder):
    revised = record("1880", 400)
    revised.iloc[::20, 2] += 1
    found = read_series(folder(old=record("1880", 366), new=revised))
    assert (len(found[0]), found.log.left_out[DISAGREEING], found.log.problems) == (381, 38, [])


def test_a_file_in_another_unit_is_a_problem(folder):
    found = read_series(folder(a=record("1880", 90), b=record("1890", 80, 50, unit="F")))
    assert [len(one) for one in found] == [90]
    assert found.log.problems[0].file.endswith("b.csv")


def test_losing_much_of_an_input_is_a_problem_on_every_route(saved):
    frame = pd.DataFrame({"Climate ID": "A", "Date/Time": pd.date_range("2000", periods=100)})
    frame["Max Temp (°C)"], frame["Max Temp Flag"] = 1.5, np.where(frame.index < 60, "E", "")
    for found in (read_series(saved(frame.to_csv(index=False))), series_from(frame)):
        assert len(found[0]) == 40
        assert found.log.problems[0].problem.startswith("60 of 100 values are left out")


@pytest.mark.parametrize("option", [{"unit": "F"}, {"column": "TMAX"}, {"date_format": "%Y"}])
def test_an_option_that_applies_to_no_file_is_refused(option, saved, tmp_path):
    content = writers.dly(writers.simulated_days(0, 30))
    for path in (saved(content, "a.dly"), saved(content, "b.dly").parent):
        with pytest.raises(StationwiseError, match=f"{next(iter(option))}= does not apply"):
            read_series(path, **option)
    assert read_series(tmp_path, unit="C")


def test_an_option_may_serve_only_some_of_the_files(saved, tmp_path):
    saved(writers.dly(writers.simulated_days(0, 30)), "a.dly")
    saved("date,tmax\n2000-01-01,50\n", "b.csv")
    found = read_series(tmp_path, unit="F")
    assert {one.grid.unit.name for one in found} == {"C", "F"}
    assert any("does not apply" in sentence for sentence in found.log.assumptions)
