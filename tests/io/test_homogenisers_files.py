"""The input files of Climatol and RHtests, as their manuals lay them out."""

import shutil

import numpy as np
import pytest

import stationwise as sw

STATIONS = '-3.68 40.41 667 "3195" "Madrid Retiro"\r\n2.07\t41.29\tNA\t*ERA\tPrat\r\n\r\n'
MEANS = np.round(12 + 8 * np.sin(np.arange(48) / 2), 1)


def climatol(folder, values, name="Tmax-m_2001-2002", stations=STATIONS):
    (folder / f"{name}.est").write_text(stations)
    lines = (" ".join(map(str, values[at : at + 5])) for at in range(0, len(values), 5))
    (folder / f"{name}.dat").write_text("\n".join(lines))
    return folder / f"{name}.dat"


def test_climatol_values_run_station_by_station(tmp_path):
    (folder := tmp_path / "files").mkdir()
    file = climatol(folder, ["NA", *MEANS[1:-1], -99.9])
    archives = [shutil.make_archive(tmp_path / "all", kind, folder) for kind in ("zip", "gztar")]
    for given in (file, folder, [file.with_suffix(".est"), file], *archives):
        network = sw.read_network(given, element="TMAX")
        assert not network.log.problems
        np.testing.assert_allclose(network.value, MEANS[1:-1], atol=1e-5)
        assert network.month[[0, 23]].tolist() == [12 * 2001 + 1, 12 * 2001]
        first, second = network.stations.to_dict("records")
        assert (first["station"], first["name"], first["latitude"]) == (
            "3195",
            "Madrid Retiro",
            40.41,
        )
        assert (second["station"], second["longitude"]) == ("ERA", 2.07)


def test_a_climatol_variable_of_unknown_name_needs_an_element(tmp_path):
    file = climatol(tmp_path, np.resize(MEANS, 2 * 366), "Ttest_2004-2004")
    with pytest.raises(sw.InputError, match="element='TMAX'"):
        sw.read_series(file)
    series = sw.read_series(file, element="TMAX")
    assert [str(one.time[-1])[:10] for one in series] == ["2004-12-31"] * 2


@pytest.mark.parametrize(
    ("values", "stations", "message"),
    [
        (MEANS[1:], STATIONS, "47 values.*48 monthly or 1,460 daily"),
        (["12,5", *MEANS[1:]], STATIONS, "'12,5' is neither"),
        (MEANS, STATIONS.replace("40.41", "4473000"), "line 1: X and Y must be"),
        (MEANS, "X Y Z Code Name\n" + STATIONS, "line 1: Expected longitude"),
    ],
)
def test_faulty_climatol_files_are_refused(tmp_path, values, stations, message):
    with pytest.raises(sw.InputError, match=message):
        sw.read_series(climatol(tmp_path, values, stations=stations))


@pytest.mark.parametrize(
    ("name", "options", "station"),
    [("Oslo_tminMLY.txt", {}, "Oslo"), ("base.dat", {"element": "TMIN"}, "base")],
)
def test_rhtests_months_have_the_day_zero(tmp_path, name, options, station):
    values = [*MEANS[:5], -999.99, *MEANS[6:]]
    lines = (f"{1950 + k // 12} {k % 12 + 1} 00 {value}" for k, value in enumerate(values))
    (tmp_path / name).write_text("\n".join(lines))
    (series,) = sw.read_series(tmp_path / name, **options)
    assert (series.station, series.element, str(series.time[5])[:7]) == (station, "TMIN", "1950-07")
    np.testing.assert_allclose(series.values, np.delete(MEANS, 5))
