"""An expert's decisions on breaks, carried from one run to the next."""

import pandas as pd

_PLACE = ["station", "element", "year", "month"]


def with_decisions(found: pd.DataFrame, listed: pd.DataFrame | None) -> pd.DataFrame:
    """The breaks that were found, and the listed rows that a further run would otherwise lose.

    Those are the rejected dates, and the possible ones that gave no break.
    """
    if listed is None:
        return found
    carried = listed[listed["decision"] != "keep"]
    # A row without an element is settled by a break in any, which is a possible one in the others.
    settled = pd.MultiIndex.from_frame(pd.concat([found, found.assign(element="")])[_PLACE])
    cut = pd.MultiIndex.from_frame(carried[_PLACE]).isin(settled)
    carried = carried[~cut | (carried["decision"] == "reject")]
    table = pd.concat([found, carried.assign(cause="user")], ignore_index=True)[found.columns]
    return table.sort_values(_PLACE, kind="stable", ignore_index=True)
