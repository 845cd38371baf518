"""Draws that restore a continuous distribution (Rhines et al. 2015, section 4.2)."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from stationwise.analysis.rows import rows_of
from stationwise.analysis.tilt import true_values
from stationwise.model.checks import whole_number
from stationwise.model.errors import StationwiseError
from stationwise.model.series import Series
from stationwise.precision.result import DecodedSeries

# Each draw is a column, and a larger number is more likely a slip than a wish.
MOST_DRAWS = 10_000
# A gigabyte of floats for one series.
MOST_DRAWN_VALUES = 125_000_000


@dataclass(frozen=True)
class Drawing:
    """How many times to draw each true value, and from which seed."""

    draws: int
    seed: int

    def __post_init__(self) -> None:
        whole_number("--draws", self.draws, 0, MOST_DRAWS)
        whole_number("--seed", self.seed, 0)

    def generator(self, series: Series) -> np.random.Generator:
        """A stream of the series' own, so that its draws do not depend on any other series."""
        name = f"{series.station}\n{series.element}\n{float(series.level or 0)}"
        digest = hashlib.sha256(name.encode(errors="backslashreplace")).digest()
        return np.random.default_rng([int.from_bytes(digest), self.seed])


def restored_values(one: DecodedSeries, drawing: Drawing) -> pa.Table:
    """Each value as archived, as corrected, and drawn from the posterior of its true value."""
    series = one.series
    if drawing.draws * len(series) > MOST_DRAWN_VALUES:
        raise StationwiseError(
            f"{drawing.draws:,} draws of the {len(series):,} values of {series.station} are too "
            f"many to hold. Use at most `--draws {MOST_DRAWN_VALUES // len(series)}`."
        )
    posterior, random = true_values(one), drawing.generator(series)
    return rows_of(
        series,
        time=series.labels,
        unit=series.grid.unit.name,
        archived=series.values,
        corrected=one.corrected,
        **{f"draw_{k + 1}": posterior.draw(random)[0] for k in range(drawing.draws)},
    )
