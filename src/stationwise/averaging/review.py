"""An expert's decisions on breaks, carried from one run to the next."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from stationwise.model.arrays import Mask

FOUND_CAUSES = ("data", "gap", "precision", "history")
"""The causes of the breaks that a run finds by itself."""
HELD = "held"
"""The cause of such a break once a later search has lost it, and it is imposed."""
MOST_SEARCHES = 8
"""Each break that is imposed can unsettle others, so the last search imposes them all."""
_PLACE = ["station", "element", "year", "month"]

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Review:
    """A list of breaks, in which those that an earlier run found are set apart.

    They are imposed only if the search does not find them again. To take them as certain would
    change their adjustments, though nothing new is known of them.
    """

    listed: pd.DataFrame
    free: Mask
    """Marks the rows that are left to the search."""
    repeated: bool = False
    """Whether a search has lost some of them, which are now imposed."""

    @classmethod
    def of(cls, listed: pd.DataFrame | None, series: Collection[tuple[str, str]]) -> Self:
        """`series` has the station and the element of each that is to be searched."""
        columns = [*_PLACE, "day", "decision", "cause"]
        listed = (pd.DataFrame() if listed is None else listed).reindex(columns=columns)
        listed["decision"] = listed["decision"].astype(object).fillna("keep")
        known = pd.MultiIndex.from_frame(listed[["station", "element"]]).isin(series)
        found = listed["cause"].isin(FOUND_CAUSES) & (listed["decision"] == "keep")
        return cls(listed, known & found.to_numpy())

    @property
    def earlier(self) -> pd.DataFrame:
        """The rows that are left to the search."""
        return self.listed[self.free]

    @property
    def rules(self) -> pd.DataFrame:
        """The rows that the search is given. A date from a history is a possible one again."""
        rows = self.listed.assign(decision=self.listed["decision"].mask(self.free, "possible"))
        return rows[~self.free | (rows["cause"] == "history")].drop(columns="cause")

    def settled(
        self, search: Callable[[Self], tuple[Result, pd.DataFrame]]
    ) -> tuple[Result, pd.DataFrame]:
        """Repeat a search, which gives a result and its `breaks`, until it loses no listed one."""
        review, searches = self, 0
        while True:
            result, found = search(review)
            searches += 1
            if not (lost := review.lost(found)).any():
                return result, found
            del result  # That of all land takes a gigabyte.
            free = review.free & ~lost & (searches + 1 < MOST_SEARCHES)
            review = replace(review, free=free, repeated=True)

    def breaks(self, steps: pd.DataFrame) -> pd.DataFrame:
        """The likely ones in a table of steps, and those that an earlier run listed.

        A step that has grown a little fainter is still adjusted nearly as before.
        """
        # Imposed breaks shift the others' likeliest months, which changes no adjustment.
        steps = self.redated(steps) if self.repeated else steps
        listed = steps["likely"] | _among(steps, self.earlier)
        causes = [HELD, *FOUND_CAUSES] if self.repeated else [HELD]
        imposed = self.listed["cause"].isin(causes) & ~self.free
        held = _among(steps, self.listed[imposed]) & (steps["cause"] == "user")
        steps = steps.assign(cause=steps["cause"].mask(held, HELD))
        return steps[listed].drop(columns="likely").reset_index(drop=True)

    def lost(self, found: pd.DataFrame) -> Mask:
        """Marks the rows that were left to the search, and that it has not `found`."""
        return self.free & ~_among(self.listed, found)

    def redated(self, found: pd.DataFrame) -> pd.DataFrame:
        """The breaks, with its listed date for each lost one that lies within a new one's range."""
        new = found[~_among(found, self.listed)].reset_index(names="row")
        pairs = new.drop(columns=["year", "month"]).merge(self.listed[self.lost(found)][_PLACE])
        date = pd.Series(map("{:04}-{:02}".format, pairs["year"], pairs["month"]), dtype="str")
        pairs = pairs[date.between(pairs["earliest"], pairs["latest"])]
        pairs = pairs.drop_duplicates("row").drop_duplicates(_PLACE)
        found = found.copy()
        found.loc[pairs["row"], ["year", "month"]] = pairs[["year", "month"]].to_numpy(np.int64)
        return found


def _among(rows: pd.DataFrame, others: pd.DataFrame) -> Mask:
    """Marks the rows whose station, element and date the `others` have too."""
    own, theirs = (pd.MultiIndex.from_frame(table[_PLACE]) for table in (rows, others))
    return np.asarray(own.isin(theirs))


def with_decisions(found: pd.DataFrame, listed: pd.DataFrame | None) -> pd.DataFrame:
    """The breaks that were found, and the listed rows that a further run would otherwise lose.

    Those are the rejected dates, and the possible ones that gave no break.
    """
    if listed is None:
        return found
    carried = listed[listed["decision"] != "keep"]
    # A row without an element is settled by a break in any, which is a possible one in the others.
    cut = _among(carried, pd.concat([found, found.assign(element="")]))
    carried = carried[~cut | (carried["decision"] == "reject")]
    table = pd.concat([found, carried.assign(cause="user")], ignore_index=True)[found.columns]
    return table.sort_values(_PLACE, kind="stable", ignore_index=True)


def with_days(found: pd.DataFrame, listed: pd.DataFrame | None) -> pd.DataFrame:
    """The breaks with a column `day`, if the list dates any of them within its month."""
    if listed is None:
        return found
    month = ["station", "year", "month"]
    exact = listed.loc[listed["day"] > 1, [*month, "day"]].drop_duplicates(month)
    days = found[month].merge(exact, how="left")["day"]
    return found.assign(day=days.fillna(1).to_numpy(np.int64)) if days.notna().any() else found
