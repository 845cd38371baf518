"""The paper's method as users meet it, on simulated and real series."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from benchmarks import hmmlearn_baseline
from stationwise.io.series import read_series
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.precision.decoder import Settings, decode_station
from stationwise.precision.emission import emission_matrix
from stationwise.precision.paper.method import jensen_shannon
from stationwise.precision.tables import series_table
from stationwise.simulate.records import DigitPreference, daily_temperatures, observe


def simulated(eras, days, seed=0, **options):
    rng = np.random.default_rng(seed)
    return observe(daily_temperatures(days, rng), eras, rng, **options).series


def decode(series, **options):
    return decode_station([series], Settings("paper", **options))[0]


def history(decoded):
    return [decoded.protocols[era.protocol].name for era in decoded.eras]


def assert_agrees_with_hmmlearn(series, forbid=True):
    theirs = hmmlearn_baseline.decode(series, forbid=forbid)
    ours = decode(series, forbid_transitions=forbid)
    assert ours.selection.selected == theirs.model.selected
    assert ours.selection.criterion == theirs.criterion
    assert ours.selection.score == pytest.approx(theirs.score, abs=1e-6)
    assert ours.selection.transitions == pytest.approx(theirs.model.transitions, abs=1e-8)
    assert (ours.state == theirs.model.path).all()
    return ours


def test_a_clean_change_agrees_with_hmmlearn():
    ours = assert_agrees_with_hmmlearn(simulated([(0, "1F"), (150, "0.1C")], 300), forbid=False)
    assert (history(ours), ours.selection.criterion) == (["1F", "0.1C"], "BIC")


def test_a_flickering_series_agrees_with_hmmlearn_by_the_modified_criterion():
    eras = [(start, "0.1C" if start % 40 else "1C") for start in range(0, 400, 20)]
    assert assert_agrees_with_hmmlearn(simulated(eras, 400)).selection.criterion == "mBIC"


@pytest.mark.realdata
def test_a_real_series_agrees_with_hmmlearn(real_data):
    sample = read_series(real_data / "daily" / "ghcnd_sample.tar.gz", element="TMAX")
    ours = assert_agrees_with_hmmlearn(next(s for s in sample if s.station == "AFM00040990"))
    assert ours.selection.selected == ("0.1C", "1C")


def test_the_published_divergences():
    columns = emission_matrix().T
    assert jensen_shannon(columns[1], columns[5]) == pytest.approx(0.93, abs=0.005)
    assert jensen_shannon(columns[0], columns[3]) == pytest.approx(0.011, abs=0.0005)


def test_the_choice_is_in_the_table_of_series():
    decoded = decode(simulated([(0, "1F"), (1000, "1C"), (2000, "0.1C")], 5000))
    assert history(decoded) == ["1F", "1C", "0.1C"]
    assert series_table([decoded])["selected"].tolist() == ["0.1C+1C+1F"]


def test_the_ban_on_moves_between_tenths_fahrenheit_and_celsius_is_an_option():
    series = simulated([(0, "0.1F"), (4000, "0.1C")], 8000)
    assert history(decode(series, forbid_transitions=False)) == ["0.1F", "0.1C"]
    banned = history(decode(series))
    assert ("0.1F", "0.1C") not in pairwise(banned)


def test_digit_preference_does_not_make_the_path_flicker():
    series = simulated([(0, "0.1C")], 6000, preferences=DigitPreference(multiples={5: 0.1}))
    assert len(decode(series).eras) <= 3


@pytest.mark.parametrize("thinning", [1, 3])
def test_the_interval_of_a_change_covers_the_truth(thinning):
    eras = [
        decode(simulated([(0, "1F"), (301, "2F")], 600, seed), thinning=thinning).eras[1]
        for seed in range(200)
    ]
    assert all(era.earliest <= era.start <= era.latest for era in eras)
    assert np.mean([era.earliest <= 301 <= era.latest for era in eras]) >= 0.92
    assert np.mean([era.latest - era.earliest for era in eras]) < 8 * thinning


def test_thinning_sees_through_repeated_values():
    series = simulated([(0, "1F")], 6000)
    stuck = replace(series, counts=series.counts[:500].repeat(12))
    assert len(decode(stuck).eras) > 10
    assert history(decode(stuck, thinning=12)) == ["1F"]


def test_a_thinned_change_moves_to_the_first_value_that_rules_the_old_protocol_out():
    series = simulated([(0, "1C"), (503, "0.1C")], 3000)
    decoded = decode(series, thinning=10)
    assert decoded.eras[1].start == np.flatnonzero(series.counts % 10)[0]
    assert not decoded.off_lattice.any()


def test_dry_days_are_no_evidence():
    rng = np.random.default_rng(0)
    rain = rng.gamma(0.8, 8, 4000) * (rng.random(4000) < 0.3)
    grid = Grid(UNITS["mm"], Fraction(1, 10))
    record = observe(rain, [(0, "0.01in"), (2000, "0.1mm")], rng, grid=grid, element="PRCP")
    decoded = decode(record.series)
    assert history(decoded) == ["0.01in", "0.1mm"]
    assert decoded.eras[1].earliest <= 2000 <= decoded.eras[1].latest
    all_dry = decode(replace(record.series, counts=np.zeros(4000, np.int32)))
    assert (history(all_dry), all_dry.selection) == (["0.1mm"], None)


@pytest.mark.parametrize(
    ("unit", "step", "protocol"),
    [
        ("F", "1", "1F"),
        ("F", "1", "1C"),
        ("F", "0.1", "0.1C"),
        ("C", "1", "1C"),
        ("C", "0.5", "0.5C"),
        ("C", "0.01", "0.01C"),
        ("C", "0.01", "0.1F"),
    ],
)
def test_archives_on_other_grids(unit, step, protocol):
    decoded = decode(simulated([(0, protocol)], 2000, grid=Grid(UNITS[unit], Fraction(step))))
    assert history(decoded) == [protocol]
    assert not decoded.off_lattice.any()


@pytest.mark.parametrize("days", [0, 1, 2])
def test_the_shortest_series(days):
    series = simulated([(0, "0.1C")], 10)
    decoded = decode(replace(series, time=series.time[:days], counts=series.counts[:days]))
    assert len(decoded.state) == days
    assert not decoded.off_lattice.any()


def test_a_further_candidate_is_tried():
    series = simulated([(0, "0.2C"), (500, "1F")], 1000)
    assert history(decode(series, protocols=["0.2C"])) == ["0.2C", "1F"]


def test_too_many_candidates_are_refused_with_advice_that_works():
    series, extra = simulated([(0, "1F")], 200), ["0.2C", "2C", "5C", "0.5F", "5F"]
    with pytest.raises(StationwiseError, match=r"has 11.*protocols=.*method='robust'"):
        decode(series, protocols=extra)
    assert history(decode(series, protocols=extra[:1])) == ["1F"]
    assert history(decode_station([series], Settings("robust", extra))[0]) == ["1F"]


def test_calms_say_nothing_of_how_directions_were_read():
    rng = np.random.default_rng(0)
    true = rng.uniform(5, 355, 3000) * (np.arange(3000) // 1000 != 1)
    series = observe(true, [(0, "1deg")], rng, grid=Grid(UNITS["deg"], Fraction(1))).series
    assert history(decode(series)) == ["1deg"]
