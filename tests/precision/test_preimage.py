from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stationwise.model.grid import TENTHS_CELSIUS, Grid
from stationwise.model.units import UNITS
from stationwise.precision.emission import consistency_subsets, emission_matrix
from stationwise.precision.preimage import Span, preimages
from stationwise.precision.protocol import PAPER_CANDIDATES, Protocol
from stationwise.precision.rounding import RULES

units = st.sampled_from(["C", "F", "K", "Re"])
steps = st.sampled_from(["0.01", "0.1", "0.2", "0.25", "1/3", "0.5", "1", "2"])
protocols = st.builds(
    Protocol,
    steps,
    units,
    via=st.lists(st.builds("{}{}".format, steps, units), max_size=2),
    rounding=st.sampled_from([rule for rule in RULES if rule != "parity"]),
    archiving=st.sampled_from(list(RULES)),
    scale=st.sampled_from(["1", "0.99895579123456789"]),
)
grids = st.builds(Grid, units.map(UNITS.get), steps.map(Fraction))


@settings(deadline=None, max_examples=150)
@given(protocols, grids, st.lists(st.floats(-90, 330), min_size=1, max_size=20))
def test_the_true_value_lies_in_the_preimage(protocol, grid, true):
    table = preimages(protocol, grid, protocol.archive(true, grid))
    assert np.all(table.lower - 1e-9 <= true)
    assert np.all(true <= table.upper + 1e-9)


@settings(deadline=None, max_examples=150)
@given(protocols, grids, st.integers(-3000, 3000))
def test_the_preimage_holds_exactly_the_readings_that_give_its_count(protocol, grid, count):
    table = preimages(protocol, grid, np.array([count]))
    first, last = int(table.first[0]), int(table.last[0])
    before, lowest, highest, after = protocol.encode(
        np.array([first - 1, first, last, last + 1]), grid
    )
    assert before < count < after
    assert (lowest == highest == count) == (first <= last) == (table.likelihood[0] > 0)


def test_ninety_fahrenheit_is_recovered_and_a_off_lattice_value_is_left_alone():
    table = preimages(Protocol("1F"), TENTHS_CELSIUS, np.array([322, 325]))
    np.testing.assert_array_equal(table.reading, [90, np.nan])
    assert table.corrected.tolist() == [290 / 9, 32.5]
    assert table.lower.tolist() == [287.5 / 9, 32.45]
    assert table.upper.tolist() == [292.5 / 9, 32.55]


def test_four_in_five_tenths_celsius_have_two_readings_in_tenths_fahrenheit():
    table = preimages(Protocol("0.1F"), TENTHS_CELSIUS, np.arange(-500, 500))
    assert np.bincount(table.degeneracy).tolist() == [0, 200, 800]
    assert np.array_equal(np.isnan(table.reading), table.degeneracy == 2)


def test_the_mean_of_two_archived_readings_is_traced_to_their_exact_mean():
    one, other = np.meshgrid(np.arange(0, 100), np.arange(-20, 80))
    total = (Protocol("1F").encode(one.ravel()) + Protocol("1F").encode(other.ravel())) / 2
    for rounded in (np.floor(total), np.ceil(total)):
        table = preimages(Protocol("0.5F-mean"), TENTHS_CELSIUS, rounded.astype(int))
        np.testing.assert_array_equal(table.reading, (one + other).ravel() / 2)


@pytest.mark.parametrize("counts", [[-600, 7, 513], [-(2**31), 6, 2**31 - 1]])
def test_a_span_gives_the_same_rows_whether_or_not_it_is_cached(counts):
    counts, protocol = np.array(counts, np.int32), Protocol("1F")
    span = Span.covering(TENTHS_CELSIUS, counts)
    expected = preimages(protocol, TENTHS_CELSIUS, counts)
    assert span.preimages(protocol).lower[span.rows(counts)].tolist() == expected.lower.tolist()


def test_the_emission_matrix_of_the_six_candidates():
    expected = [
        [0.64, 0, 0, 32 / 45, 0, 0],
        [0.08, 0, 0, 4 / 45, 4 / 9, 0],
        [0.08, 0, 0, 4 / 45, 4 / 9, 8 / 9],
        [0.10, 0.50, 0, 1 / 18, 0, 0],
        [0.08, 0.40, 0.80, 2 / 45, 0, 0],
        [0.01, 0.05, 0.10, 1 / 180, 1 / 18, 0],
        [0.01, 0.05, 0.10, 1 / 180, 1 / 18, 1 / 9],
    ]
    np.testing.assert_allclose(emission_matrix(), expected, atol=1e-14)


def test_the_emission_matrix_of_equation_7():
    pair = [Protocol("0.1C"), Protocol("1C")]
    np.testing.assert_allclose(emission_matrix(pair), [[0.9, 0], [0.1, 1]], atol=1e-14)


@pytest.mark.parametrize("counts", [[0, 1, 322, -178], [0, 1, 322, 10**8]])
def test_a_symbol_stands_for_its_value_s_consistency(counts):
    counts = np.array(counts, np.int32)
    subsets = consistency_subsets(PAPER_CANDIDATES, TENTHS_CELSIUS, counts)
    expected = [preimages(p, TENTHS_CELSIUS, counts).degeneracy for p in PAPER_CANDIDATES]
    np.testing.assert_array_equal(subsets.degeneracy[subsets.symbols].T, expected)
