"""Results that release 0.2.0 stored still open, whole. Never regenerate these simulated files."""

from pathlib import Path

import pandas as pd
import pytest

import stationwise as sw

STORED = Path(__file__).with_name("format_2")


@pytest.mark.parametrize(
    ("command", "table"),
    [
        ("decode", "series"),
        ("check", "flags"),
        ("indices", "indices"),
        ("homogenise", "breaks"),
        ("average", "annual"),
    ],
)
def test_a_result_loads_as_its_table_shows_it(command, table):
    shown = pd.read_csv(STORED / command / f"{table}.csv").select_dtypes("number").dropna(axis=1)
    assert shown.size
    loaded = getattr(sw.load(STORED / command), table)[shown.columns]
    pd.testing.assert_frame_equal(loaded, shown, check_dtype=False, atol=1e-3)


@pytest.mark.parametrize("command", ["decode", "check"])
def test_a_folder_serves_as_input_without_its_wrong_value(command):
    assert sw.count_days(STORED / command, element="TMAX", above="55C")["naive"].sum() == 0
