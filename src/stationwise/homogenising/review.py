"""An expert's decisions on breaks, carried from one run to the next."""

from collections.abc import Callable, Collection
from itertools import count
from typing import TypeVar

import numpy as np
import pandas as pd

from stationwise.model.arrays import Mask

Fit = TypeVar("Fit")
FOUND_CAUSES = ("data", "gap", "precision", "history")
"""The causes of the breaks that a run finds by itself."""
MOST_SEARCHES = 4
"""Each break that is imposed can unsettle others, so the last search imposes them all."""
_PLACE = ["station", "element", "year", "month"]


def reviewed(
    search: Callable[[pd.DataFrame], tuple[pd.DataFrame, Fit]],
    listed: pd.DataFrame | None,
    elements: Collection[str],
) -> tuple[pd.DataFrame, Fit]:
    """The breaks and the fit that `search` gives, with every break that the list keeps.

    A break that an earlier run found is imposed only if this search does not find it again.
    Taking it as certain would change its adjustment, though nothing new is known of it.
    """
    columns = [*_PLACE, "decision", "cause"]
    listed = (pd.DataFrame() if listed is None else listed).reindex(columns=columns)
    earlier = listed["cause"].isin(FOUND_CAUSES) & listed["element"].isin(elements)
    free = np.asarray(earlier & (listed["decision"] == "keep"))
    history = np.asarray(listed["cause"] == "history")
    for number in count(1):
        rules = listed.assign(decision=np.where(free, "possible", listed["decision"]))
        found, fit = search(rules[~free | history].drop(columns="cause"))
        lost = free & ~_among(listed, found)
        if not lost.any():
            break
        free = free & ~lost & (number + 1 < MOST_SEARCHES)
    return found, fit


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
