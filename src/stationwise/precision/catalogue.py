"""Which protocols are tried for an element, and how likely each is beforehand."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stationwise.model.arrays import Floats, Mask
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS
from stationwise.precision.preimage import PAGE, paged_preimages
from stationwise.precision.protocol import PAPER_CANDIDATES, Protocol, own_protocol

# Prior weights. Each class needs ten times the likelihood of the one before to be chosen.
COMMON, OCCASIONAL, RARE, EXOTIC = 1.0, 0.1, 0.01, 0.001
# For a protocol that winters imitate: US observers often enter a tenth of the snowfall as rain.
LAST_RESORT = 1e-9


@dataclass(frozen=True, eq=False)
class Variable:
    """A kind of measurement: its usual protocols, and what is special about its values."""

    name: str
    protocols: dict[float, str]
    """Names, by their prior weight."""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    """Values pile up at a bound whatever the protocol, so there they say nothing about it."""
    period: float | None = None
    """Where values wrap around."""

    @property
    def unbounded(self) -> bool:
        """Whether values thin out at both ends, as temperatures do."""
        return self.bounds[0] == -np.inf and not self.period

    def informative(self, values: Floats) -> Mask:
        """Marks the values that say something of the protocol. A direction of 0 is often a calm."""
        least, most = self.bounds
        return np.asarray((values != (0 if self.period else least)) & (values != most))


TEMPERATURE = Variable(
    "temperature",
    {
        COMMON: "0.1C 1F 0.5C 1C",
        OCCASIONAL: "0.1F 2F 1F-trunc",
        RARE: "0.2C 0.25C 0.5F 0.5F-mean 0.5F-via-0.1C-mean 1F-via-0.1C 1C-via-1F",
        EXOTIC: "0.1Re 0.5Re 1Re 1F-chop 0.1C-parity",
    },
)
RAIN = Variable(
    "rain",
    {
        COMMON: "0.1mm 0.01in",
        OCCASIONAL: "0.2mm 0.5mm 1mm 0.001in",
        RARE: "0.25mm",
        LAST_RESORT: "0.1in",
    },
    bounds=(0, np.inf),
)
SNOW = Variable(
    "snow",
    {COMMON: "0.1in 1in 1cm 1mm", OCCASIONAL: "0.2cm 0.5cm", RARE: "0.5in"},
    bounds=(0, np.inf),
)
PRESSURE = Variable(
    "pressure",
    {
        COMMON: "0.1hPa 0.01inHg 1hPa 0.1mmHg",
        OCCASIONAL: "0.5hPa 1mmHg 0.001inHg",
        RARE: "0.005inHg 0.02inHg 0.05inHg 0.1inHg 0.5mmHg",
    },
)
WIND_SPEED = Variable(
    "wind speed",
    {
        COMMON: "0.1m/s 1kt 1m/s 1mph",
        OCCASIONAL: "1km/h 0.5m/s 0.1kt 0.1mph",
        # The older knot of 6,080 feet fits ISD, which holds 17 kt as 8.8 m/s and not as 8.7.
        RARE: "1kt-via-1mph 1kt*1.00064",
    },
    bounds=(0, np.inf),
)
WIND_DIRECTION = Variable(
    "wind direction",
    {
        COMMON: "1deg 10deg 22.5deg 45deg",
        OCCASIONAL: "5deg 11.25deg 22.5deg-halfeven 22.5deg-halfdown",
        RARE: "22.5deg-via-10deg 45deg-via-10deg",
    },
    period=360,
)
HUMIDITY = Variable("humidity", {COMMON: "1% 0.1%", OCCASIONAL: "5% 0.5% 2% 10%"}, bounds=(0, 100))

_BY_DIMENSION = {
    "temperature": TEMPERATURE,
    "length": RAIN,
    "pressure": PRESSURE,
    "speed": WIND_SPEED,
    "direction": WIND_DIRECTION,
    "percentage": HUMIDITY,
}
_SNOW_ELEMENTS = ("SNOW", "SNWD", "MDSF")


def variable_of(element: str, grid: Grid) -> Variable:
    """The kind of measurement, from the unit's dimension and, for snow, the element."""
    variable = _BY_DIMENSION[grid.unit.dimension]
    return SNOW if variable is RAIN and element.upper() in _SNOW_ELEMENTS else variable


@lru_cache(maxsize=256)
def catalogue(
    variable: Variable, grid: Grid, extra: tuple[Protocol, ...] = ()
) -> dict[Protocol, float]:
    """The candidates that can be recognised on `grid`, with their prior weights.

    The archive's own step is always one of them, and the first. So are the `extra` protocols of
    the right dimension. Of several that leave the same pattern, only the likeliest is kept.
    """
    offered = [(p, COMMON) for p in extra if p.unit.dimension == grid.unit.dimension]
    for weight, names in variable.protocols.items():
        offered += [(p, weight) for p in map(Protocol, names.split()) if _applies(p, grid)]
    offered = [(protocol, weight) for protocol, weight in offered if _is_visible(protocol, grid)]
    by_pattern: dict[bytes, tuple[Protocol, float]] = {}
    for protocol, weight in [*offered, (own_protocol(grid), COMMON)]:
        by_pattern.setdefault(_pattern(protocol, grid), (protocol, weight))
    finest, _ = by_pattern.pop(_pattern(own_protocol(grid), grid))
    return {finest: COMMON} | dict(by_pattern.values())


def _is_visible(protocol: Protocol, grid: Grid) -> bool:
    """Whether the step is over half the archive's. A finer one leaves too faint a pattern."""
    return protocol.step_in(grid.unit) > float(grid.step) / 2


def can_give_anything(protocol: Protocol, grid: Grid) -> bool:
    """Whether the step is so near the archive's that most values fit it by chance."""
    return protocol.step_in(grid.unit) < 2 * float(grid.step)


def _applies(protocol: Protocol, grid: Grid) -> bool:
    # A rounding rule that depends on the sign leaves its pattern only if zero is at freezing.
    by_sign = protocol.archiving in ("trunc", "chop", "parity")
    return not by_sign or grid.unit.convert(grid.origin, UNITS["C"]) == 0


def _pattern(protocol: Protocol, grid: Grid) -> bytes:
    likelihood = paged_preimages(protocol, grid, -2 * PAGE, 2 * PAGE).likelihood
    return likelihood.astype(np.float32).tobytes()


def paper_candidates(
    element: str, grid: Grid, extra: tuple[Protocol, ...] = ()
) -> tuple[Protocol, ...]:
    """The paper's six for temperature, else the common ones, as far as the grid can show them.

    The `extra` protocols are added, and so is the grid's own step, which can give any value.
    """
    variable = variable_of(element, grid)
    common = [p for p, weight in catalogue(variable, grid).items() if weight == COMMON]
    listed = PAPER_CANDIDATES if variable is TEMPERATURE else common
    usual = [p for p in listed if p in extra or _is_visible(p, grid)]
    added = [p for p in extra if p.unit.dimension == grid.unit.dimension]
    return tuple(dict.fromkeys([*usual, *added, own_protocol(grid)]))
