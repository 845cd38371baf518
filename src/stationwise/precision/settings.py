"""The options of precision decoding."""

from dataclasses import dataclass, fields
from typing import Any, Self

from stationwise.model.checks import whole_number
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.precision.catalogue import catalogue, paper_candidates, variable_of
from stationwise.precision.protocol import Protocol, as_protocols

METHODS = ("robust", "paper")
# With the catalogue and its digit preferences, this many fit the byte that holds a state.
MOST_PROTOCOLS = 16


@dataclass(frozen=True)
class Settings:
    """How to decode."""

    method: str = "robust"
    protocols: tuple[Protocol, ...] = ()
    """Candidates to try besides the usual ones. Names are accepted too."""
    forbid_transitions: bool = True
    """Paper's method: no direct move between 0.1F and a Celsius protocol (section 2.4)."""
    thinning: int = 1
    """Paper's method: use only every so many values of an autocorrelated series (section 2.1)."""
    seed: int = 0
    """Paper's method: seeds the noise in the first transition matrix (section 2.4)."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "protocols", as_protocols(self.protocols))
        if self.method not in METHODS:
            raise StationwiseError(
                f"Unknown method {self.method!r}. Use `--method robust` or `--method paper`."
            )
        if len(self.protocols) > MOST_PROTOCOLS:
            raise StationwiseError(
                f"{len(self.protocols)} protocols were given; the limit is {MOST_PROTOCOLS}."
            )
        for name, least in (("thinning", 1), ("seed", 0)):
            object.__setattr__(self, name, whole_number(f"--{name}", getattr(self, name), least))

    def untried(self, element: str, grid: Grid) -> list[Protocol]:
        """Those of `protocols` that are no candidates for an element on this grid."""
        if not self.protocols:
            return []
        tried = (
            paper_candidates(element, grid, self.protocols)
            if self.method == "paper"
            else catalogue(variable_of(element, grid), grid, self.protocols)
        )
        return [protocol for protocol in self.protocols if protocol not in tried]

    def to_json(self) -> dict[str, Any]:
        """The settings as they stand in a run's record."""
        return {**vars(self), "protocols": [protocol.spec for protocol in self.protocols]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_json`. Other entries are ignored."""
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})
