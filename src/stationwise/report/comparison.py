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
    """The months or years that an average and a published series share."""

    name: str
    monthly: pd.DataFrame
    """year, month, anomaly (ours) and published. It is empty for an annual series."""
    annual: pd.DataFrame
    """year, anomaly and published, for the years that both have whole."""
    matched: tuple[int, int]
    """The years over which the two are given the same mean."""

    @classmethod
    def of(cls, average: Average, name: str, published: pd.DataFrame) -> Self:
        """Match the two over the baseline, or over all that they share if that misses it."""
        yearly = "month" not in published
        ours = average.annual.assign(month=1) if yearly else average.monthly
        theirs = published.assign(month=1) if yearly else published
        both = ours[["year", "month", "anomaly"]].merge(
            theirs.rename(columns={"anomaly": "published"})
        )
        if both.empty:
            spans = [words.span(*x["year"].iloc[[0, -1]]) for x in (published, average.monthly)]
            raise StationwiseError(
                f"{name} ({spans[0]}) shares no {'whole year' if yearly else 'month'} with this "
                f"average ({spans[1]}), so the two cannot be compared."
            )
        enough = _ENOUGH_MONTHS // 12 if yearly else _ENOUGH_MONTHS
        common = both[both["year"].between(*average.baseline)]
        common = common if len(common) >= enough else both
        gap = common["anomaly"] - common["published"]
        by_month = gap.groupby(common["month"]).mean()
        seasonal = len(common) >= enough and len(by_month) == both["month"].nunique()
        both["published"] += both["month"].map(by_month) if seasonal else gap.mean()
        years = both.groupby("year", as_index=False)
        annual = years[["anomaly", "published"]].mean()[(years.size()["size"] == 12) | yearly]
        matched = common["year"].min(), common["year"].max()
        return cls(name, both.head(0) if yearly else both, annual, matched)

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
            "shared": words.span(*(annual if len(annual) else self.monthly)["year"].iloc[[0, -1]]),
            "matched": words.span(*self.matched),
            "difference": np.sqrt(((annual["anomaly"] - annual["published"]) ** 2).mean()),
            "trend": trends[0],
            "published_trend": trends[1],
        }
