"""What a user can choose about an average."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from stationwise.geo.region import Region
from stationwise.model.errors import StationwiseError

if TYPE_CHECKING:
    from stationwise.geo.split import Split

METHODS = ("robust", "paper")
DEFAULT_BASELINE = (1951, 1980)
"""The period that Berkeley Earth's published anomalies refer to."""
DEFAULT_START = 1850
"""Earlier stations are too few for most regions, and each year costs time and memory."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The choices of one run. Years are inclusive."""

    method: str = "robust"
    region: Region | None = None
    """By default all land if the network spans the globe, and else the land around it."""
    split: "Split | None" = None
    places: pd.DataFrame | None = None
    """name, latitude, longitude and elevation."""
    baseline: tuple[int, int] | None = None
    """By default 1951-1980, or the data's own span if they miss those years."""
    start: int | None = None
    """By default 1850, or the first data if those are later or all earlier."""
    end: int | None = None
    breaks: bool = True
    """Whether to cut records at long gaps and where the data step. Listed breaks always cut."""
    weights: bool = True
    uncertainty: bool = True
    field: bool = True
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise StationwiseError(f"`--method {self.method!r}` is not {' or '.join(METHODS)}.")
        if self.method == "paper" and (self.split or self.places is not None):
            raise StationwiseError(
                "`--method paper` gives one region's series. Use `--method robust` with `--split` "
                "and `--places`."
            )
        if self.start is not None and self.end is not None and self.start > self.end:
            raise StationwiseError(f"`--start {self.start}` is after `--end {self.end}`.")
        if self.baseline and self.baseline[0] > self.baseline[1]:
            first, last = self.baseline
            raise StationwiseError(f"`--baseline {first}-{last}` ends before it starts.")
