"""The robust method on real records whose history is known."""

import numpy as np
import pytest

from benchmarks.accuracy_rescued import decode, recovered, us_wet_days_in_hundredths

pytestmark = pytest.mark.realdata


@pytest.fixture(scope="module")
def sample(real_data):
    return decode(real_data / "daily" / "ghcnd_sample.tar.gz", ["TMAX", "TMIN", "PRCP"])


def eras(sample, station, element="TMAX"):
    rows = sample.segments.query("station == @station and element == @element")
    return list(rows.protocol), [f"{day:%Y-%m-%d}" for day in rows.start]


def test_sydney_went_metric_in_1972(sample):
    protocols, starts = eras(sample, "ASN00066062")
    assert protocols == ["0.1F", "0.1C"]
    assert "1972-08-01" <= starts[1] <= "1972-10-01"


def test_ottawa_went_metric_in_two_steps(sample):
    protocols, starts = eras(sample, "CA006105976")
    assert protocols[:3] == ["1F", "0.5C", "0.1C"]
    assert starts[1:3] == ["1977-05-01", "1983-12-01"]


def test_buenos_aires_has_the_history_of_the_paper_s_kenyan_station(sample):
    protocols, starts = eras(sample, "ARM00087576")
    assert protocols == ["1C-via-1F", "1C", "0.1C"]
    assert (starts[1][:4], starts[2][:7]) == ("1973", "1982-01")


@pytest.mark.parametrize(
    ("station", "protocol"),
    [
        ("USC00011084", "1F"),
        ("AG000060390", "0.1C"),
        ("AR000875850", "0.1C"),
        ("RSM00030710", "0.1C"),
    ],
)
def test_preferences_and_off_lattice_values_leave_one_era(sample, station, protocol):
    assert eras(sample, station)[0] == [protocol]


@pytest.mark.parametrize("element", ["TMAX", "TMIN"])
def test_a_station_that_drops_its_tenths_from_ten_degrees_has_few_eras(sample, element):
    assert len(eras(sample, "UY000086562", element)[0]) <= 4
    values = sample.values.query("station == 'UY000086562' and element == @element")
    width = values.upper - values.lower
    assert np.isclose(width[values.archived >= 10], 1).mean() > 0.99
    assert (width[values.archived.between(1, 9.9)] < 0.21).mean() > 0.99


def test_metric_countries_have_no_tenths_of_fahrenheit(sample, real_data):
    segments = sample.segments.query("protocol == '0.1F'")
    assert set(segments.station.str[:2]) <= {"US", "UK", "AS"}
    assert (segments.query("station.str.startswith('AS')").end < "1973").all()
    shy = decode(real_data / "formats" / "networks" / "IDCJAC0010_066124_1800_Data.csv").segments
    assert (shy.query("protocol == '0.1F'").end < "1973").all()
    japan = decode(real_data / "formats" / "ghcnd" / "3729265.csv", "TMAX").segments
    assert "0.1F" not in set(japan.protocol)


def test_every_minimum_with_the_airport_fault_is_corrected(sample):
    assert eras(sample, "USW00094967", "TMIN") == (["1F", "1F-trunc"], ["1893-01-05", "2006-01-01"])
    (one,) = (d for d in sample if (d.series.station, d.series.element) == ("USW00094967", "TMIN"))
    affected = (one.series.time >= np.datetime64("2006")) & (one.series.counts < 0)
    assert affected.sum() == 2176
    fahrenheit = one.corrected[affected] * 1.8 + 32
    np.testing.assert_allclose(
        fahrenheit, np.rint((one.series.values[affected] - 0.1) * 1.8 + 32), atol=1e-9
    )


def test_us_rain_is_in_hundredths_of_an_inch(sample):
    assert us_wet_days_in_hundredths(sample) >= 0.999


def rescued(real_data, pattern):
    paths = sorted((real_data / "daily" / "sef").glob(pattern))
    assert paths
    return [(decode(path), path) for path in paths]


@pytest.mark.parametrize(
    "pattern", ["*Cape_Town_18*_[Tt]?.tsv", "*Port*_ta.tsv", "*Stellenbosch*_ta.tsv"]
)
def test_whole_fahrenheit_readings_are_recovered(real_data, pattern):
    for decoding, path in rescued(real_data, pattern):
        assert recovered(decoding, path) >= 0.98


@pytest.mark.parametrize(
    ("pattern", "protocol"), [("*Town_Obs*", "0.1F"), ("*Maputo*_[Tt]?.tsv", "0.1C")]
)
def test_tenths_are_told_apart(real_data, pattern, protocol):
    for decoding, _ in rescued(real_data, pattern):
        assert (decoding.values.protocol == protocol).mean() >= 0.95


def test_cape_town_port_s_barometer_has_a_fitted_step(real_data):
    ((decoding, path),) = rescued(real_data, "*Port*_p.tsv")
    (era,) = decoding.segments.itertuples()
    assert (era.protocol, era.step) == ("0.01inHg", pytest.approx(0.338285, abs=2e-6))
    assert recovered(decoding, path) >= 0.99


def test_rosario_s_corrections_erased_its_lattice(real_data):
    ((decoding, _),) = rescued(real_data, "*Rosario*")
    assert decoding.segments.protocol.tolist() == ["0.1hPa"]
