import json
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from threadpoolctl import threadpool_limits

from stationwise.api.average import average
from stationwise.api.load import load
from stationwise.api.monthly import monthly_means
from stationwise.api.reading import read_network
from stationwise.geo.region import all_land, box, country
from stationwise.io.breaks import read_breaks
from stationwise.model.errors import InputError, StationwiseError
from stationwise.simulate.worlds import Faults, World, invented_layout
from stationwise.store.average import load_average
from stationwise.store.ghcn_text import inventory_text, monthly_text
from tests.daily_files import simulated_station

YEARS = 1946, 1985
QUICK = ("--no-uncertainty", "--no-report")


@pytest.fixture(scope="module")
def world():
    return World(0, *YEARS)


def observed(world, stations, region, faults=None):
    layout = invented_layout(stations, region=region, start=YEARS[0], end=YEARS[1])
    return world.observe(layout, faults).network


def write_ghcn(network, path, element="TAVG"):
    path.write_bytes(monthly_text(replace(network, element=element)))
    path.with_suffix(".inv").write_bytes(inventory_text(network.stations))
    return path


@pytest.fixture(scope="module")
def german(world, tmp_path_factory):
    network = observed(world, 5, country("Germany"), Faults(years_between_steps=20))
    return write_ghcn(network, tmp_path_factory.mktemp("german") / "five.dat")


@pytest.fixture(scope="module")
def saved(german, tmp_path_factory):
    out = tmp_path_factory.mktemp("saved") / "out"
    return average(german, region="DE", out=out, report=False), out


def test_five_stations_give_every_output_and_are_not_called_global(cli, german, tmp_path):
    run = cli("average", german, "--out", tmp_path / "out")
    assert run.status == 0
    assert "km of the stations" in run.out
    promised = {
        "monthly.csv": "year month anomaly uncertainty temperature coverage stations",
        "annual.csv": "year anomaly uncertainty temperature",
        "stations.csv": "station latitude longitude elevation n baseline weight breaks",
        "breaks.csv": "station year month size cause",
        "adjusted.parquet": "station year month observed adjusted expected weight",
    }
    for name, columns in promised.items():
        table = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(tmp_path / "out" / name)
        assert list(table)[: len(columns.split())] == columns.split()


def test_a_saved_average_loads_whole(saved):
    result, out = saved
    loaded = load_average(out)
    for name in (field.name for field in fields(result)):
        if isinstance(table := getattr(result, name), pd.DataFrame):
            text = dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), object)
            pd.testing.assert_frame_equal(getattr(loaded, name).astype(text), table.astype(text))
    assert (loaded.region, loaded.baseline, loaded.notes) == ("Germany", (1951, 1980), result.notes)
    assert loaded.trend(1950, 1985) == result.trend(1950, 1985)
    xr.testing.assert_identical(loaded.field, result.field)


def test_a_folder_that_lost_a_file_is_named(german, tmp_path):
    average(german, out=tmp_path / "out", uncertainty=False, report=False)
    (tmp_path / "out" / "adjusted.parquet").unlink()
    with pytest.raises(InputError, match="adjusted"):
        load_average(tmp_path / "out")


def test_the_field_has_cf_time_and_its_area_mean_is_the_series(saved):
    result, out = saved
    with xr.open_dataset(out / "field.nc") as field:
        bounds = field["time_bnds"].to_numpy().astype("datetime64[D]")
        assert bounds[0].astype(str).tolist() == ["1946-01-01", "1946-02-01"]
        assert (bounds[1:, 0] == bounds[:-1, 1]).all()
        area = field["land_fraction"] * np.cos(np.radians(field["latitude"]))
        means = field[["anomaly", "climatology"]].weighted(area).mean(["latitude", "longitude"])
    anomaly, temperature = result.monthly[["anomaly", "temperature"]].to_numpy().T
    assert means["anomaly"].to_numpy() == pytest.approx(anomaly, abs=0.003)
    assert means["climatology"].to_numpy() == pytest.approx((temperature - anomaly)[:12], abs=0.01)


def test_a_box_across_the_date_line_has_one_unbroken_grid(cli, world, tmp_path):
    region = box(160, 55, -160, 72)
    data = write_ghcn(observed(world, 30, region), tmp_path / "bering.dat", "TMAX")
    options = "--element", "tmax", "--region", "160,55,-160,72", *QUICK
    assert cli("average", data, "--out", tmp_path / "out", *options).status == 0
    result = load_average(tmp_path / "out")
    assert result.element == "TMAX"
    assert result.field["longitude"].to_numpy()[[0, -1]] == pytest.approx([160, 200], abs=1)
    error = result.monthly["temperature"] - world.truth(region)["temperature"]
    assert error[-240:].abs().mean() < 0.6


@pytest.mark.parametrize("method", ["robust", "paper"])
def test_both_methods_follow_a_simulated_globe(world, method):
    # Threads of BLAS would spin against the other test process.
    with threadpool_limits(1):
        result = average(observed(world, 150, all_land()), method=method, uncertainty=False)
    truth = world.truth(all_land())
    assert result.region == "all land"
    assert result.monthly["anomaly"][-240:].corr(truth["anomaly"]) > 0.85
    assert (result.monthly["temperature"] - truth["temperature"]).abs().mean() < 0.7


def test_a_geojson_file_saved_with_a_byte_order_mark_is_a_region(cli, german, tmp_path):
    ring = [[7, 49], [12, 49], [12, 53], [7, 53], [7, 49]]
    shape = tmp_path / "middle.geojson"
    shape.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}), "utf-8-sig")
    assert cli("average", german, "--out", tmp_path / "out", "--region", shape, *QUICK).status == 0
    boxed = average(german, region=(7, 49, 12, 53), uncertainty=False)
    pd.testing.assert_frame_equal(load_average(tmp_path / "out").monthly, boxed.monthly)


def test_listed_breaks_cut_even_when_none_are_looked_for(cli, german, tmp_path):
    listed = tmp_path / "breaks.csv"
    listed.write_text("station,year,month\nSIM00000,1975,6\n")
    options = "--breaks", listed, "--no-breaks", *QUICK
    assert cli("average", german, "--out", tmp_path / "out", *options).status == 0
    breaks = pd.read_csv(tmp_path / "out" / "breaks.csv")
    assert breaks[["station", "year", "month"]].to_numpy().tolist() == [["SIM00000", 1975, 6]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--region", "Germny"], "Did you mean Germany"),
        (["--region", "5,47,15"], "four numbers"),
        (["--region", "absent.geojson"], "absent.geojson"),
        (["--baseline", "1961"], "--baseline '1961'"),
        (["--baseline", "1980-1951"], "--baseline '1980-1951'"),
        (["--baseline", "1801-1830"], "1801-1830"),
        (["--start", "1980", "--end", "1970"], "--start 1980"),
        (["--start", "2050"], "from 1946 to 1985"),
        (["--element", "TMIN"], "TMIN"),
        (["--breaks", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(cli, german, tmp_path, options, message):
    run = cli("average", german, "--out", tmp_path / "out", *options)
    assert run.status == 2
    assert message in run.err
    assert not list(tmp_path.iterdir())


def test_a_network_is_not_silently_taken_for_another_element(world):
    with pytest.raises(StationwiseError, match="TAVG"):
        average(observed(world, 5, country("Germany")), element="TMAX")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regoin": "Germany"}, "no option 'regoin'. Did you mean region="),
        ({"seed": -1}, "seed= must be a whole number"),
        ({"seed": None}, "seed= must be a whole number"),
        ({"jobs": 0}, "jobs= must be a whole number"),
    ],
)
def test_bad_keywords_are_refused(german, options, message):
    with pytest.raises(StationwiseError, match=message):
        average(german, **options)


def test_the_advice_on_the_baseline_and_on_comparing_works(cli, german, saved, tmp_path):
    command = "average", german, "--out", tmp_path / "out", "--no-uncertainty", "--no-field"
    assert "--baseline 1961-1990" in cli(*command, "--baseline", "61-90").err
    assert "without --no-report" in cli(*command, "--compare", saved[1], "--no-report").err
    assert cli(*command, "--compare", saved[1], "--baseline", "1961-1990").status == 0


def test_its_own_breaks_are_read_back(german, tmp_path):
    dates = [(f"SIM0000{n}", year, n + 1) for n in range(5) for year in range(1950, 1985, 4)]
    listed = pd.DataFrame(dates, columns=["station", "year", "month"])
    quick = {"uncertainty": False, "field": False, "report": False}
    first = average(german, breaks=listed, out=tmp_path / "out", **quick)
    again = read_breaks(tmp_path / "out" / "breaks.csv").drop(columns="day")
    assert len(again) > 30
    assert again.to_numpy().tolist() == first.breaks[again.columns].to_numpy().tolist()


def test_breaks_may_call_a_station_by_its_name(german):
    network = read_network(german)
    network.stations["name"] = list("ABCDE")
    listed = pd.DataFrame({"station": ["A"], "year": [1975], "month": [6]})
    result = average(network, breaks=listed, find_breaks=False, uncertainty=False, field=False)
    assert result.breaks["station"].tolist() == ["SIM00000"]


def test_xarray_data_is_averaged_like_its_file(german, saved):
    dataset = read_network(german).to_xarray()
    for data in (dataset, dataset["tas"]):
        result = average(data, region="DE", uncertainty=False, field=False)
        assert result.monthly["anomaly"].tolist() == pytest.approx(saved[0].monthly["anomaly"])


def test_a_date_format_may_be_meant_for_the_breaks_alone(german):
    listed = pd.DataFrame({"station": ["SIM00000"], "date": ["01/06/1975"]})
    options = {"breaks": listed, "find_breaks": False, "uncertainty": False, "field": False}
    with pytest.raises(InputError, match="date_format="):
        average(german, **options)
    for data in (german, read_network(german)):
        assert average(data, date_format="%d/%m/%Y", **options).breaks["month"].tolist() == [6]


def test_no_list_of_breaks_is_the_default(german, saved):
    result = average(german, region="DE", breaks=None, uncertainty=False, field=False)
    pd.testing.assert_frame_equal(result.breaks, saved[0].breaks)


def test_one_station_is_counted_in_the_singular(cli, world, tmp_path):
    alone = write_ghcn(observed(world, 1, country("Germany")), tmp_path / "one.dat")
    assert ": 1 station, " in cli("average", alone, "--out", tmp_path / "out", *QUICK).out


def test_the_folder_of_monthly_ignores_no_option(german, tmp_path):
    positions = pd.DataFrame({"station": ["SIM00000000"], "latitude": 50.0, "longitude": 10.0})
    folder = tmp_path / "monthly"
    monthly_means(simulated_station(0), stations=positions, out=folder, report=False)
    for inputs, options in [
        (folder, {"stations": positions}),
        (folder, {"unit": "F"}),
        ([folder, german], {}),
    ]:
        with pytest.raises(InputError, match=r"give its means\.csv and stations\.csv"):
            average(inputs, **options)
    tables = [folder / "means.csv", folder / "stations.csv"]
    assert len(average([*tables, german], unit="C", uncertainty=False, field=False).stations) == 6


def test_an_average_is_not_loaded_as_another_element(saved):
    assert load(saved[1], element="tavg").element == "TAVG"
    with pytest.raises(InputError, match="of TAVG, not TMAX"):
        load(saved[1], element="TMAX")
