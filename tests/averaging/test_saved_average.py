"""An average as a Dataset, and in its output folder."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import stationwise as sw
from tests.averaging.small_networks import at, region, simulated


@pytest.fixture(scope="module")
def network():
    records = simulated(4, complete=True)
    records.values[:, at(1960, 3) : at(1960, 6)] = records.values[:, at(1966) :] = np.nan
    return records.network()


def averaged(network, **options):
    return sw.average(network, region=region(), breaks=False, jobs=1, **options)


def test_the_dataset_holds_the_monthly_series_on_the_time_axis_of_the_field(network, tmp_path):
    result = averaged(network)
    series = result.to_xarray()
    assert series.indexes["time"].equals(result.field.indexes["time"])
    assert [str(day)[:10] for day in series["time_bnds"].values[1]] == ["1951-02-01", "1951-03-01"]
    assert series["stations"].sel(time="1960").values.tolist() == [4, 4, 0, 0, 0] + [4] * 7
    for name in result.monthly.columns.drop(["year", "month"]):
        np.testing.assert_array_equal(series.dropna("time")[name], result.monthly[name])
        assert series[name].attrs["units"]
    series.to_netcdf(tmp_path / "series.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "series.nc"), series)


def test_threads_can_save_and_load_at_once(network, tmp_path):
    def save_and_load(number):
        folder = tmp_path / str(number)
        averaged(network, out=folder, report=False, weights=False, uncertainty=False)
        return [sw.load(folder).field for _ in range(5)][-1]

    with ThreadPoolExecutor(6) as pool:
        fields = list(pool.map(save_and_load, range(6)))
    expected = averaged(network, weights=False, uncertainty=False).field
    for field in fields:
        xr.testing.assert_identical(field, expected)
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "0" / "field.nc"), expected)


@pytest.mark.parametrize("name", ["state/errors.npz", "state/annual.parquet", "field.nc"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_lost_or_cut_file_is_named_even_without_checksums(tmp_path, name, kept):
    folder = shutil.copytree(Path(__file__).parents[1] / "store/format_1/average", tmp_path / "out")
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if kept is not None:
        (folder / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(sw.InputError, match=Path(name).name):
        sw.load(folder)


def test_the_advice_on_a_missing_field_works(network):
    with pytest.raises(sw.StationwiseError, match="without field=False"):
        _ = averaged(network, field=False, uncertainty=False).field
    assert "anomaly" in averaged(network, uncertainty=False).field
