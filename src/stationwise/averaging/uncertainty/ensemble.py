"""Uncertainty as an ensemble of error series, from which any linear summary gets its interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stationwise.model.arrays import Floats, Singles

STANDARD_ERRORS_IN_95 = 2.0
"""Student's t at 97.5% for about as many degrees of freedom as an ensemble has."""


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


def half_widths(statistical: NDArray[Any], spatial: NDArray[Any]) -> dict[str, Floats]:
    """Half the 95% interval and its parts, from errors whose first axis runs over the members."""
    first, second = (
        STANDARD_ERRORS_IN_95 * np.sqrt(np.mean(np.square(errors), axis=0, dtype=np.float64))
        for errors in (statistical, spatial)
    )
    return {"uncertainty": np.hypot(first, second), "statistical": first, "spatial": second}
