"""A published series, put on an average's baseline."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from stationwise.averaging.result import Average
from stationwise.averaging.series import trend_weights
from stationwise.model.errors import StationwiseError
from stationwise.report import words

# With fewer months, a shift for each calendar month would hide real differences.
_ENOUGH_MONTHS = 120


@dataclass(frozen=True, eq=False)
class Comparison:
    """The months that an average and a published series share."""

    name: str
    monthly: pd.DataFrame
    """year, month, anomaly (ours) and published."""
    matched: tuple[int, int]
    """The years over which the two are given the same mean."""

    @classmethod
    def of(cls, average: Average, name: str, published: pd.DataFrame) -> Self:
        """Match the two over the baseline, or over all that they share if that misses it."""
        ours = average.monthly[["year", "month", "anomaly"]]
        both = ours.merge(published.rename(columns={"anomaly": "published"}), on=["year", "month"])
        if both.empty:
            theirs, own = (words.span(*x["year"].iloc[[0, -1]]) for x in (published, ours))
            raise StationwiseError(
                f"{name} ({theirs}) shares no month with this average ({own}), "
                "so the two cannot be compared."
            )
        common = both[both["year"].between(*average.baseline)]
        common = common if len(common) >= _ENOUGH_MONTHS else both
        gap = common["anomaly"] - common["published"]
        by_month = gap.groupby(common["month"]).mean()
        seasonal = len(common) >= _ENOUGH_MONTHS and len(by_month) == both["month"].nunique()
        both["published"] += both["month"].map(by_month) if seasonal else gap.mean()
        return cls(name, both, (common["year"].min(), common["year"].max()))

    @property
    def annual(self) -> pd.DataFrame:
        """year, anomaly and published, for the years that both have whole."""
        years = self.monthly.groupby("year", as_index=False)
        return years[["anomaly", "published"]].mean()[years.size()["size"] == 12]

    def agreement(self) -> dict[str, Any]:
        """The RMS difference, and both trends in degrees per decade, over the shared years."""
        annual = self.annual
        trends = [np.nan, np.nan]
        if len(annual) > 1:
            trends = list(
                trend_weights(12 * annual["year"].to_numpy(), np.ones(len(annual), bool))
                @ annual[["anomaly", "published"]].to_numpy()
            )
        return {
            "name": self.name,
            "shared": words.span(*self.monthly["year"].iloc[[0, -1]]),
            "matched": words.span(*self.matched),
            "difference": np.sqrt(((annual["anomaly"] - annual["published"]) ** 2).mean()),
            "trend": trends[0],
            "published_trend": trends[1],
        }
