"""Monthly temperatures from many stations."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stationwise.model.log import ReadLog


def _no_breaks() -> pd.DataFrame:
    return pd.DataFrame(columns=["station", "year", "month", "cause"])


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Monthly means of one element, stored station by station without the missing months.

    Station `i` owns `month[offsets[i]:offsets[i + 1]]` and the same slice of `value`. Every
    station has a position and at least one value.
    """

    stations: pd.DataFrame
    """station, latitude, longitude (-180 to 180), elevation (m, NaN if unknown), name."""
    offsets: NDArray[np.int64]
    month: NDArray[np.int32]
    """`12 * year + (month - 1)`, strictly increasing within a station."""
    value: NDArray[np.float32]
    """Degrees Celsius."""
    element: str = "TAVG"
    candidate_breaks: pd.DataFrame = field(default_factory=_no_breaks)
    """station, year, month, cause: the first months of changes that may have shifted a level."""
    log: ReadLog = field(default_factory=ReadLog)

    def __len__(self) -> int:
        return len(self.stations)

    def __repr__(self) -> str:
        return f"<Network {self.element}: {len(self):,} stations, {len(self.value):,} values>"
