"""What the flags add up to, and which stations are worth a look."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.quality.tables import RIGHT, SUSPECT, WRONG

_COUNTED = ["station", "element", "check", "verdict"]
# A station without a wrong value is worth a look if this share of its values is suspect.
_MANY_SUSPECT = 0.02


def shortlist(candidates: int) -> int:
    """As many stations as someone will look through: fifteen, or a twentieth of very many."""
    return max(15, candidates // 20)


def flag_counts(flags: pa.Table) -> pa.Table:
    """How many values each check has flagged in each series, and from when to when."""
    flags = flags.filter(pc.field("verdict") != RIGHT)
    counted = flags.group_by(_COUNTED, use_threads=False).aggregate(
        [("time", "count"), ("time", "min"), ("time", "max")]
    )
    return counted.rename_columns({"time_count": "n", "time_min": "first", "time_max": "last"})


def review_table(counts: pd.DataFrame, series: pd.DataFrame) -> pd.DataFrame:
    """The stations with the most wrong values, and then those with many suspect ones."""
    totals = series.groupby("station")[["n", WRONG, SUSPECT]].sum()
    troubled = totals[(totals[WRONG] > 0) | (totals[SUSPECT] >= _MANY_SUSPECT * totals["n"])]
    ranked = troubled.sort_values([WRONG, SUSPECT], ascending=False, kind="stable")
    ranked = ranked.head(shortlist(len(ranked)))
    counts = counts[counts["station"].isin(ranked.index)]
    details = {station: _detail(rows) for station, rows in counts.groupby("station")}
    table = ranked.assign(detail=ranked.index.map(details).astype("str")).reset_index()
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table


def _detail(counts: pd.DataFrame) -> str:
    """A station's three commonest kinds of wrong value, or else of suspect one."""
    verdict = WRONG if (counts["verdict"] == WRONG).any() else SUSPECT
    kinds = counts[counts["verdict"] == verdict].groupby("check")
    found = kinds.agg({"n": "sum", "first": "min", "last": "max"}).nlargest(3, "n")
    return "; ".join(
        f"{check}: {n:,} in {first.year}" + f" to {last.year}" * (last.year > first.year)
        for check, n, first, last in found.itertuples()
    )
