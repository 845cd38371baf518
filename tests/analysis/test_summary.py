import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stationwise.analysis.summary import Summary
from stationwise.precision.protocol import Protocol
from stationwise.precision.result import State

TRUE = np.random.default_rng(0).uniform(-30, 30, 36_000)
WHOLE_F, WHOLE_C = Protocol("1F").archive(TRUE), Protocol("1C").archive(TRUE)


def tables(*decoded):
    return Summary.of(decoded).tables()


@pytest.fixture
def changing(known):
    def build(**series):
        counts = np.concatenate([WHOLE_F[:465], WHOLE_C[:265]])
        return known(counts, ["1F"] * 465 + ["1C"] * 265, "1969-01-01", **series)

    return build


def test_whole_fahrenheit_misaligns_eight_values_in_nine(known):
    (row,) = tables(known(WHOLE_F, "1F"))["overview"].itertuples()
    assert row.misaligned == pytest.approx(8 / 9, abs=0.01)
    assert row.mean_correction == pytest.approx(2 / 81, abs=0.001)
    assert (row.series, row.n, row.unexplained) == (1, len(TRUE), 0)


def test_correction_brings_back_the_missing_fives(known):
    digits = tables(known(WHOLE_F, "1F"))["digits"]
    assert digits.archived[5] == 0
    np.testing.assert_allclose(digits.corrected, 0.1, atol=0.005)


def test_a_preimage_is_spread_over_the_digits_that_it_covers(known):
    digits = tables(known([0, -15], "0.5C"))["digits"]
    np.testing.assert_allclose(digits.corrected, np.array([1, 2, 2, 1, 1, 1, 1, 1, 0, 0]) / 10)


def test_shares_by_year_split_at_the_change(changing):
    by_year = tables(changing())["protocols_by_year"]
    assert by_year[["year", "protocol", "n"]].to_numpy().tolist() == [
        [1969, "1F", 365],
        [1970, "1C", 265],
        [1970, "1F", 100],
    ]
    assert by_year.share.tolist() == [1, 265 / 365, 100 / 365]


def test_undated_values_have_a_share_but_no_year(changing):
    made = tables(changing(dated=False))
    assert made["protocols"].n.tolist() == [465, 265]
    assert made["protocols_by_year"].empty


def test_stored_batches_add_up_to_the_whole(known, changing):
    decoded = [changing(), known(WHOLE_F, "1F", station="B"), changing(element="TMIN")]
    merged = Summary()
    for one in decoded:
        merged.merge(Summary.from_json(json.loads(json.dumps(Summary.of([one]).to_json()))))
    for name, table in tables(*decoded).items():
        pd.testing.assert_frame_equal(merged.tables()[name], table)


def test_nothing_gives_empty_tables():
    assert all(table.empty for table in tables().values())


def test_a_source_flag_explains_a_change(changing):
    flags = np.repeat(np.uint8([48, 83]), [465, 265])
    assert tables(changing(source=flags))["review"].empty
    review = tables(changing(source=np.roll(flags, 100)))["review"]
    assert review.detail.tolist() == ["1F to 1C at 1970-04-11"]


def test_each_station_is_ranked_with_its_reason(known):
    cold = TRUE[:1000]
    airport = np.concatenate([WHOLE_F[:1000], Protocol("1F-trunc").archive(cold)])
    preference = (State(0, (3, *[0.5] * 4, 3, *[0.5] * 4)),)
    review = tables(
        known(WHOLE_F, "1F", station="clean"),
        known([5] * 20 + [0] * 80, "1F", station="mixed"),
        known(airport, ["1F"] * 1000 + ["1F-trunc"] * 1000, station="airport"),
        replace(known(WHOLE_F[:2000], "1F", station="observer"), states=preference),
    )["review"]
    assert review[["rank", "station", "reason", "affected"]].to_numpy().tolist() == [
        [1, "mixed", "strays", 20],
        [2, "observer", "digit preference", 800],
        [3, "airport", "airport fault", np.sum(airport[1000:] != WHOLE_F[:1000])],
    ]
    assert review.detail[1] == "40% of 1F readings drawn to 0, 5"
