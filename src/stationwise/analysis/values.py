"""The table of all values: those that were decoded, and those that were left out as wrong."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from stationwise.precision.result import DecodedSeries
from stationwise.precision.tables import values_table

WRONG = "wrong"


def all_values(decoded: Sequence[DecodedSeries]) -> pa.Table:
    """A row for each value. A wrong one has that word for its protocol, and is only `archived`."""
    table = values_table(decoded)
    places, rejected, start = [], [], 0
    for one in decoded:
        if one.series.rejected:
            places.append(start + one.series.time.searchsorted(one.series.rejected.time))
            rejected.append(one.series.rejected)
        start += len(one)
    if not rejected:
        return table
    sizes = list(map(len, rejected))
    known = {
        "station": np.repeat([one.station for one in rejected], sizes),
        "element": np.repeat([one.element for one in rejected], sizes),
        "time": np.concatenate([one.time for one in rejected]),
        "unit": np.repeat([one.grid.unit.name for one in rejected], sizes),
        "archived": np.concatenate([one.values for one in rejected]),
        "protocol": np.repeat(WRONG, sum(sizes)),
    }
    columns = [
        pa.array(known[name]).cast(kind) if name in known else pa.nulls(sum(sizes), kind)
        for name, kind in zip(table.column_names, table.schema.types, strict=True)
    ]
    wrong = pa.table(columns, schema=table.schema)
    order = np.insert(
        np.arange(len(table)), np.concatenate(places), np.arange(len(wrong)) + len(table)
    )
    # Column by column, so that a batch is not in memory three times.
    joined = pa.concat_tables([table, wrong]).columns
    return pa.table([one.combine_chunks().take(order) for one in joined], schema=table.schema)
