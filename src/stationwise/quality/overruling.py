"""The verdicts of an earlier run, as a user has reviewed them, in place of the checks' own."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from stationwise.model.series import DOUBTED, PASSED, REJECTED, Series
from stationwise.quality.tables import FLAGS, RIGHT, SUSPECT, WRONG

VERDICTS = {WRONG: REJECTED, SUSPECT: DOUBTED, RIGHT: PASSED}
NOT_APPLIED = "listed verdicts on values that the data lack, or that have changed since"
_SERIES = ["station", "element"]


def overruled(
    checked: list[Series], flags: pa.Table, listed: pd.DataFrame
) -> tuple[list[Series], pa.Table, int]:
    """The series and their flags under the `listed` verdicts, and how many of those applied."""
    by_series, series, applied = dict(iter(listed.groupby(_SERIES))), [], []
    for one in checked:
        rows = by_series.get((one.station, one.element))
        if rows is None or one.verdict is None:
            series.append(one)
            continue
        places = one.time.searchsorted(rows["time"], side="right") - 1
        values = one.grid.values(one.counts[places])
        # A value that has been corrected since is no longer the one that was judged.
        changed = (rows["value"] - values).abs() > float(one.grid.step) / 2
        same = ((rows["time"] == one.time[places]) & ~changed).to_numpy()
        verdict = one.verdict.copy()
        verdict[places[same]] = rows["verdict"][same].map(VERDICTS).to_numpy(np.uint8)
        series.append(replace(one, verdict=verdict))
        applied.append(rows.assign(value=values, unit=one.grid.unit.name)[same])
    key = [*_SERIES, "time"]
    table = pd.concat([flags.to_pandas(), *applied]).drop_duplicates(key, keep="last")
    table = table.sort_values(key).replace({"check": {"": "listed"}})
    return series, pa.Table.from_pandas(table, FLAGS, preserve_index=False), sum(map(len, applied))
