"""Uncertainty as an ensemble of error series, from which any linear summary gets its interval."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stationwise.model.arrays import Floats, Integers, Mask, Singles

STANDARD_ERRORS_IN_95 = 2.0
"""Student's t at 97.5% for about as many degrees of freedom as an ensemble has."""
NO_WIDTHS = dict.fromkeys(("uncertainty", "statistical", "spatial"), np.array(np.nan))


@dataclass(frozen=True)
class Estimate:
    """A number with its 95% interval.

    Attributes
    ----------
    value : float
        In degrees Celsius, or in degrees per decade for a trend.
    uncertainty : float
        Half the width of the interval, or NaN if the average was made without uncertainty.
    statistical, spatial : float
        The two independent parts of `uncertainty`, which add in quadrature.
    """

    value: float
    uncertainty: float = np.nan
    statistical: float = np.nan
    spatial: float = np.nan

    @property
    def lower(self) -> float:
        """The lower end of the 95% interval."""
        return self.value - self.uncertainty

    @property
    def upper(self) -> float:
        """The upper end of the 95% interval."""
        return self.value + self.uncertainty

    def __str__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        """Both numbers in one format, by default to three places. Only the value takes a sign."""
        spec = spec or "z.3f"
        spread = (
            "" if np.isnan(self.uncertainty) else f" ± {self.uncertainty:{spec.replace('+', '')}}"
        )
        return f"{self.value:{spec}}{spread}"


@dataclass(frozen=True, kw_only=True)
class Warming(Estimate):
    """An `Estimate` of how much warmer a period was than 1850-1900.

    Attributes
    ----------
    period : tuple of int
        The first and last year of the later period.
    reference : tuple of int
        The first and last year of 1850-1900 that the series has.
    """

    period: tuple[int, int]
    reference: tuple[int, int]


@dataclass(frozen=True, eq=False)
class ErrorEnsemble:
    """Errors that the series might have: (members, rows of `Average.monthly`), in degrees.

    The two parts are independent, and each has mean zero.
    """

    statistical: Singles
    """From the stations' noise, and from breaks that were missed or are of uncertain size."""
    spatial: Singles
    """From the weather where there are no stations."""

    def estimate(self, value: float, weights: Floats) -> Estimate:
        """Give the weighted sum of the months, which came to `value`, its interval."""
        widths = half_widths(self.statistical @ weights, self.spatial @ weights)
        return Estimate(value, **{name: float(width) for name, width in widths.items()})

    def of_means(self, rows: Integers) -> Self:
        """The errors of the mean of each line of `rows`."""
        return type(self)(*(x[:, rows.T].mean(axis=1) for x in (self.statistical, self.spatial)))


@dataclass(frozen=True, eq=False)
class PackedErrors:
    """The ensembles of many series, each in about a twentieth of its size.

    A member is an error for each year, plus or minus some variation within the year. The axis of
    length 2 runs over the statistical and the spatial part.
    """

    annual: Singles
    """(series, 2, members, years)."""
    deviation: Singles
    """(series, 2, years, 12): the standard deviation of a month's error."""
    within: Singles
    """(2, members, years, 12): variation of unit variance, which all series share."""
    baseline: Floats
    """(12, years): the weights of the baseline, from which errors are measured too."""
    solved: Mask
    """(years, 12): the months that the series have."""

    def unpack(self, series: int) -> ErrorEnsemble:
        """One series' ensemble, with twice as many members."""
        within, annual = (
            self.within * self.deviation[series, :, None],
            self.annual[series, ..., None],
        )
        within -= within @ np.full((12, 1), 1 / 12, np.float32)
        errors = np.concatenate([annual + within, annual - within], axis=1)
        errors -= np.einsum("pkym,ym->pkm", errors, self.baseline.T.astype(np.float32, "C"))[
            :, :, None
        ]
        return ErrorEnsemble(
            *errors.reshape(*errors.shape[:2], -1).compress(self.solved.ravel(), 2)
        )

    def take(self, chosen: slice) -> Self:
        """Some of the series."""
        return replace(self, annual=self.annual[chosen], deviation=self.deviation[chosen])


def half_widths(statistical: NDArray[Any], spatial: NDArray[Any]) -> dict[str, Floats]:
    """Half the 95% interval and its parts, from errors whose first axis runs over the members."""
    first, second = (
        STANDARD_ERRORS_IN_95 * np.sqrt(np.mean(np.square(errors), axis=0, dtype=np.float64))
        for errors in (statistical, spatial)
    )
    return {"uncertainty": np.hypot(first, second), "statistical": first, "spatial": second}
