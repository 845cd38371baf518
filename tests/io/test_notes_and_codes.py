import numpy as np
import pandas as pd
import pytest

import stationwise as sw

DAYS = pd.date_range("2001-01-01", periods=400, name="date")


@pytest.mark.parametrize("separator", [",", ";", " "])
def test_a_unit_in_the_footer_is_not_taken_for_celsius(tmp_path, separator):
    cold = pd.Series(
        np.random.default_rng(0).uniform(-20, 45, len(DAYS)).round(1), DAYS, name="tmax"
    )
    text = cold.to_csv(sep=separator) + "\nTemperatures are in degrees Fahrenheit.\n"
    (tmp_path / "cold.csv").write_text(text)
    (series,) = sw.read_series(tmp_path / "cold.csv")
    assert series.grid.unit.name == "F"
    np.testing.assert_allclose(series.values, cold)


@pytest.mark.parametrize("codes", [(-66.6, -55.5), (-66.6, 63.3), (-66.6, -55.5, -44.4)])
def test_several_unusual_codes_in_one_column(codes):
    values = np.random.default_rng(0).uniform(5, 25, len(DAYS)).round(1)
    values[: 6 * len(codes)] = np.repeat(codes, 6)
    decoding = sw.decode(pd.Series(values, DAYS, name="tmax"), unit="C")
    np.testing.assert_allclose(decoding.values["archived"], values[6 * len(codes) :])
