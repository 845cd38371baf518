from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from stationwise import Decoding
from stationwise.api.analyses import restore
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.series import Site
from stationwise.model.units import UNITS
from stationwise.simulate.records import DigitPreference, daily_temperatures, observe

TENTHS_MM = Grid(UNITS["mm"], Fraction(1, 10))


def lumpiness(values):
    """How far the values' place within five degrees is from uniform, in steps of 0.05."""
    shares = np.bincount((values % 5 * 20 + 0.3).astype(int) % 100, minlength=100) / len(values)
    return np.abs(shares - 0.01).sum() / 2


@pytest.mark.parametrize(
    ("protocol", "preference"),
    [
        ("1F", None),
        ("0.5C", None),
        ("0.1C", DigitPreference(multiples={5: 0.3})),
        ("1F", DigitPreference(multiples={2: 0.4})),
    ],
)
def test_draws_are_as_smooth_as_the_simulated_truth(protocol, preference):
    rng = np.random.default_rng(0)
    record = observe(daily_temperatures(30_000, rng), [(0, protocol)], rng, preferences=preference)
    table = restore(record.series)
    # Ten degrees Fahrenheit wrap around five Celsius unevenly, so look at the readings' own unit.
    scale = 0.9 if protocol == "1F" else 1
    assert lumpiness(scale * table.archived) > 0.4
    assert lumpiness(scale * table.draw_1) < 1.4 * lumpiness(scale * record.true)
    assert abs(np.mean(table.draw_1 - record.true)) < 0.01


def test_a_series_draws_depend_on_nothing_but_itself_and_the_seed(known):
    first, second = (known([322] * 50, "1F", station=name) for name in "AB")
    both = restore(Decoding((first, second)), draws=3, seed=5, jobs=2)
    alone = restore(Decoding((second,)), seed=5, jobs=1)
    np.testing.assert_array_equal(both.draw_1[50:], alone.draw_1)
    assert not np.any(both.draw_1[:50].to_numpy() == alone.draw_1)
    assert not np.any(restore(Decoding((second,))).draw_1 == alone.draw_1)
    assert (both.draw_3 * 1.8 + 32).between(89.5, 90.5).all()


def test_dry_days_stay_dry(known):
    table = restore(Decoding((known([0, 3, 0], "0.01in", grid=TENTHS_MM, element="PRCP"),)))
    assert table.draw_1[[0, 2]].tolist() == [0, 0]
    assert 0.127 <= table.draw_1[1] <= 0.381


def test_every_format_holds_the_same_numbers(known, tmp_path):
    days = np.array(["1659-02-27", "1659-02-28", "1659-03-03"], "datetime64[D]")
    names = ["007", 'a/b, "Zürich"']
    decoding = Decoding(
        (
            known([322, 0, -6], "1F", days, station=names[0], site=Site("", 52.0, -1.5)),
            known([10, 20], "1C", days[1:] + 1, station=names[1]),
        )
    )
    for suffix in ("csv", "parquet", "nc"):
        table = restore(decoding, draws=2, out=tmp_path / f"out.{suffix}")
    text = pd.read_csv(tmp_path / "out.csv")
    assert text.time[0] == "1659-02-27"
    for saved in (text, pd.read_parquet(tmp_path / "out.parquet")):
        pd.testing.assert_frame_equal(saved.drop(columns="time"), table.drop(columns="time"))
    with xr.open_dataset(tmp_path / "out.nc", decode_times=False) as dataset:
        assert dataset.station.values.tolist() == names
        assert np.diff(dataset.time).tolist() == [1] * 5
        assert dataset.tasmax.lat[0] == 52
        assert (dataset.tasmax.units, dataset.tasmax.cell_methods) == ("degC", "time: maximum")
        corrected, first = dataset.tasmax_corrected.values, dataset.tasmax.values
        drawn = dataset.tasmax_draws.sel(realization=2).values
        assert first[np.isfinite(first)].tolist() == table.draw_1.tolist()
        assert corrected[np.isfinite(corrected)].tolist() == table.corrected.tolist()
        assert drawn[np.isfinite(drawn)].tolist() == table.draw_2.tolist()


def test_netcdf_takes_mixed_units_hours_and_odd_elements(known, tmp_path):
    hours = np.array(["2001-01-01T06", "2001-01-01T09", "2001-01-01T18"], "datetime64[h]")
    decoded = (
        known([100], "1C"),
        known([50], "1F", station="B", grid=Grid(UNITS["F"], Fraction(1))),
        known([0, 10, 20], "1C", hours, element="TOBS"),
        known([0], "1C", element="soil 5/10 cm"),
        known([10], "0.1mm", grid=TENTHS_MM, element="PRCP"),
    )
    restore(Decoding(decoded), draws=0, out=tmp_path / "out.nc")
    with xr.open_dataset(tmp_path / "out.nc") as dataset:
        assert dataset.tasmax.values.ravel().tolist() == pytest.approx([10, 10])
        np.testing.assert_array_equal(dataset.tobs_subdaily[0], [0, 1, np.nan, np.nan, 2])
        assert dataset.pr.units == "kg m-2 d-1"
        assert len(dataset.filter_by_attrs(element="soil 5/10 cm")) == 2


def test_an_array_keeps_its_positions(known, tmp_path):
    one = known([0, 10], "1C", ["1970-01-01", "1970-01-03"], dated=False)
    assert restore(Decoding((one,)), out=tmp_path / "out.nc").time.tolist() == [0, 2]
    with xr.open_dataset(tmp_path / "out.nc") as dataset:
        assert dataset.tasmax_corrected.sel(position=2).item() == 1


def test_a_failure_leaves_no_file(known, tmp_path):
    short, long = known([0], "1C"), known(np.zeros(20_000), "1C", station="B")
    with pytest.raises(StationwiseError, match="too many to hold"):
        restore(Decoding((short, long)), draws=10_000, out=tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_soundings_and_surface_records_share_a_file(known, tmp_path):
    surface = known([0], "1C")
    aloft = replace(surface, series=replace(surface.series, level=500.0))
    restore(Decoding((surface, aloft)), out=tmp_path / "out.csv")
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "out.csv")["level"], [np.nan, 500])
