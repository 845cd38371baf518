"""An expert's decisions on breaks, carried from one run to the next."""

import pandas as pd


def with_decisions(found: pd.DataFrame, listed: pd.DataFrame | None) -> pd.DataFrame:
    """The breaks that were found, and the listed rows that a further run would otherwise lose.

    Those are the rejected dates, and the possible ones that gave no break.
    """
    if listed is None:
        return found
    carried = listed[listed["decision"] != "keep"]
    dates = found[["station", "year", "month", "element"]]
    cut = pd.MultiIndex.from_frame(carried[dates.columns]).isin(pd.MultiIndex.from_frame(dates))
    carried = carried[~cut | (carried["decision"] == "reject")]
    table = pd.concat([found, carried.assign(cause="user")], ignore_index=True)[found.columns]
    order = table.sort_values(["station", "element", "year", "month"], kind="stable")
    return order.reset_index(drop=True)
