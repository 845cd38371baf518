import numpy as np
import pandas as pd
import pytest

import stationwise as sw
from stationwise.analysis.tilt import true_days, true_values


def read(true, name):
    days = pd.date_range("1950", periods=len(true))
    return sw.Series("S", "TMAX", days.to_numpy(), sw.Protocol(name).archive(true))


@pytest.mark.parametrize("name", ["1C", "1F", "2F"])
def test_a_narrow_climate_keeps_its_tails(name):
    true = np.random.default_rng(0).normal(30, 1, 40_000)
    decoding = sw.decode(read(true, name))
    expected = sw.count_days(decoding, at_least="32C")["expected"].sum()
    assert expected == pytest.approx(np.sum(true >= 32), rel=0.08)
    draws, values = sw.restore(decoding)["draw_1"], decoding.values
    assert draws.std() == pytest.approx(true.std(), rel=0.015)
    assert draws.between(values["lower"], values["upper"]).all()


@pytest.mark.parametrize(("spread", "method"), [(8, "robust"), (1, "paper")])
def test_wide_climates_and_the_papers_method_keep_flat_preimages(spread, method):
    true = np.random.default_rng(0).normal(30, spread, 5_000)
    decoding = sw.decode(read(true, "1C"), method=method)
    archived = decoding.values["archived"]
    flat = np.sum(archived > 32) + np.sum(archived == 32) / 2
    assert np.sum(1 - true_values(decoding.decoded[0]).chance_below(32)) == pytest.approx(flat)
    counted = sw.count_days(decoding, at_least="32C")["expected"].sum()
    assert (counted == pytest.approx(flat)) == (method == "paper")


def test_a_days_own_tilt_is_the_same_for_its_chances_and_its_draws():
    true = np.random.default_rng(0).normal(30, 2, 5_000)
    posterior = true_days(sw.decode(read(true, "1C")).decoded[0])
    draws = posterior.draw(np.random.default_rng(1), 400)
    assert (draws > 34).sum() / 400 == pytest.approx(
        np.sum(1 - posterior.chance_below(34)), rel=0.01
    )
    # Flat draws would have the variance of rounding twice over: 4% too much.
    assert draws.var() == pytest.approx(true.var(), rel=0.01)
