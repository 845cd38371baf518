"""Real extremes survive, and NOAA's flags are found again."""

import pandas as pd
import pytest

import stationwise as sw
from benchmarks.accuracy_check import strip_flags

pytestmark = pytest.mark.realdata


@pytest.fixture(scope="module")
def midwest(real_data, tmp_path_factory):
    """The flags of `check`, with NOAA's stripped, beside NOAA's; and the number of values."""
    folder, daily = tmp_path_factory.mktemp("stripped"), real_data / "daily"
    noaa = strip_flags(daily / "us_midwest.tar.gz", folder).query("element != 'PRCP'")
    found = sw.check(folder, element="TMAX,TMIN", stations=daily / "us_midwest_stations.csv")
    return found.flags.merge(noaa, how="outer"), found.series["n"].sum()


def test_noaa_s_flags_are_found_again(midwest):
    flags, total = midwest
    comparable = flags[flags["noaa"].notna() & ~flags["noaa"].isin(["I", "Z"])]
    assert comparable["verdict"].notna().mean() >= 0.75
    assert (flags["noaa"].isna() & (flags["verdict"] == "wrong")).sum() <= 0.0003 * total


@pytest.mark.parametrize(
    ("first", "last", "extreme"),
    [("1936-07-01", "1936-07-31", "value > 38"), ("1996-01-28", "1996-02-06", "value < -20")],
)
def test_the_heat_of_1936_and_the_cold_of_1996_survive(midwest, first, last, extreme):
    flags, _ = midwest
    during = flags[flags["time"].between(pd.Timestamp(first), pd.Timestamp(last))]
    assert during.query(f"verdict == 'wrong' and noaa.isna() and {extreme}").empty


def test_no_station_of_the_world_sample_loses_a_record(real_data):
    daily = real_data / "daily"
    found = sw.check(daily / "ghcnd_sample.tar.gz", stations=daily / "ghcnd-stations.txt")
    wrong = found.flags.query("verdict == 'wrong'").set_index(["station", "element"])
    for one in found.series_of(set(wrong.index.get_level_values("station"))):
        if (one.station, one.element) in wrong.index:
            lost = wrong["value"].loc[[(one.station, one.element)]]
            assert one.values.min() < lost.min() or one.element == "PRCP"
            assert lost.max() < one.values.max()
