"""The join of the data's stations to their positions."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.io.tables.positions import COORDINATES, possible
from stationwise.model.arrays import Mask
from stationwise.model.checks import near_matches
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import EXAMPLES_PER_REASON, ReadLog
from stationwise.model.series import Site

COLUMNS = ["station", *COORDINATES, "name"]
UNPLACED = "stations without a position"
_TOLERATED_UNPLACED = 0.1
"""The share of values. Archives lack the positions of a few stations in a thousand."""


def locate(sites: Mapping[str, Site], lists: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Where each station of `sites` stands: a row of `COLUMNS` for each, in the same order.

    The `lists`, which come from `read_stations`, take precedence over what the data say of
    themselves. A station is looked up by id, or else by a name that only one row of the list has.
    """
    stations = pd.Index(list(sites), dtype="str", name="station")
    own = pd.DataFrame(map(vars, sites.values()), columns=COLUMNS[1:]).assign(station=stations)
    found = [rows for listed in lists for rows in _rows_for(stations, listed)]
    return combined([*found, own]).set_index("station").reindex(stations).reset_index()


def combined(lists: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A row for each station, with the first position, elevation and name that any list gives.

    Positions and elevations that cannot be real count as unknown.
    """
    types = {"station": "str", "name": "str"} | dict.fromkeys(COORDINATES, float)
    table = pd.concat([one.astype(types) for one in lists], ignore_index=True)[COLUMNS]
    position = possible(*(table[name].to_numpy() for name in COORDINATES))
    table[list(COORDINATES)] = np.column_stack(position)
    table["name"] = table["name"].mask(table["name"] == "")
    first = table.groupby("station", sort=False, as_index=False).first()
    return first.fillna({"name": ""})


def placed(table: pd.DataFrame, lists: Sequence[pd.DataFrame], log: ReadLog) -> Mask:
    """Mark the rows from `locate` that have a position, and count the others in `log`."""
    known = np.asarray(table["latitude"].notna())
    # A search of a long list for near matches is slow, so it is made only for the log's examples.
    room = EXAMPLES_PER_REASON - len(log.examples.get(UNPLACED, ()))
    shown = table["station"][~known][:room].tolist()
    unused = [one[~_among(one["station"], table["station"])] for one in lists if shown]
    examples = [_with_near_match(station, unused) for station in shown]
    log.leave_out(UNPLACED, int((~known).sum()), *examples)
    return known


def flag_unplaced(lost: int, total: int, lists: Sequence[pd.DataFrame], log: ReadLog) -> None:
    """Refuse a run with none of its `total` values placed. Losing many is a problem in `log`."""
    if lost <= _TOLERATED_UNPLACED * total:
        return
    examples = "; ".join(log.examples[UNPLACED])
    advice = (
        "Add them to the list of stations, or make the ids agree."
        if lists
        else "Add `--stations FILE`, with their positions."
    )
    if lost == total:
        raise StationwiseError(f"No station has a position: {examples}. {advice}")
    problem = f"{lost / total:.0%} of the values, from {UNPLACED}: {examples}. {advice}"
    log.skip(InputError(problem))


def _rows_for(stations: pd.Index, listed: pd.DataFrame) -> Iterator[pd.DataFrame]:
    by_id = listed[_among(listed["station"], stations)]
    yield by_id
    if len(others := stations.difference(by_id["station"])):
        by_name = listed[listed["name"].isin(others)].drop_duplicates("name", keep=False)
        yield by_name.assign(station=by_name["name"])


def _among(labels: pd.Series, wanted: pd.Series | pd.Index) -> Mask:
    # For thousands of texts, this is many times faster than the `isin` of pandas.
    texts = (pa.array(one, pa.large_string()) for one in (labels, wanted))
    return np.asarray(pc.is_in(*texts))


def _with_near_match(station: str, lists: Sequence[pd.DataFrame]) -> str:
    labels = [label for one in lists for key in ("station", "name") for label in one[key].tolist()]
    if (namesakes := labels.count(station)) > 1:
        return f"{station!r} (the list has {namesakes} stations of this name)"
    near = near_matches(station, set(labels) - {station, ""}, likeness=0.85)
    return f"{station!r} (the list has {near[0]!r})" if near else repr(station)
