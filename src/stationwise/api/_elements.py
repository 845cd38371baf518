"""TMAX and TMIN of one input: their range, and each as the other's companion."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd

from stationwise.io.monthly import EXTREMES, UNPAIRED
from stationwise.model.arrays import Integers
from stationwise.model.errors import StationwiseError
from stationwise.model.network import Network

RANGE = "DTR"
_MONTHS = 12 * 10_000
"""More than any month's number."""


def with_companions(
    read: Callable[[str | None], Network], element: str | None, *, wanted: bool
) -> tuple[Network, list[Network]]:
    """The network of `element` and, if `wanted`, the extremes that may share its breaks."""
    if str(element).upper() == RANGE:
        extremes = [read(name) for name in EXTREMES]
        return daily_range(*extremes), extremes * wanted
    network, companions = read(element), []
    if wanted and (network.element in EXTREMES or _is_from_extremes(network)):
        for name in EXTREMES:
            # Most inputs have one element, and a lone column is read as any that is asked for.
            with suppress(StationwiseError):
                if name != network.element and not _same(other := read(name), network):
                    companions.append(other)
    return network, companions


def daily_range(tmax: Network, tmin: Network) -> Network:
    """TMAX less TMIN, in the months that have both."""
    names = pd.Index(tmax.stations["station"])
    _, high, low = np.intersect1d(_keys(tmax, names), _keys(tmin, names), return_indices=True)
    if not len(high) or _same(tmax, tmin):
        raise StationwiseError(
            "`--element DTR` needs both TMAX and TMIN, at the same stations and in the same months."
        )
    log = deepcopy(tmax.log)
    log.problems.extend(x for x in tmin.log.problems if x not in tmax.log.problems)
    log.assume("DTR is TMAX less TMIN")
    log.leave_out(UNPAIRED, len(tmax.value) + len(tmin.value) - 2 * len(high))
    offsets = np.searchsorted(high, tmax.offsets)
    return replace(
        tmax,
        stations=tmax.stations[np.diff(offsets) > 0].reset_index(drop=True),
        offsets=np.unique(offsets),
        month=tmax.month[high],
        value=tmax.value[high] - tmin.value[low],
        element=RANGE,
        candidate_breaks=pd.concat([tmax.candidate_breaks, tmin.candidate_breaks]),
        log=log,
    )


def _keys(network: Network, names: pd.Index) -> Integers:
    """One number for each station and month, which is negative for a station not in `names`."""
    station = names.get_indexer(pd.Index(network.stations["station"]))
    return np.asarray(np.repeat(station, np.diff(network.offsets)) * _MONTHS + network.month)


def _same(first: Network, second: Network) -> bool:
    return np.array_equal(first.value, second.value)


def _is_from_extremes(network: Network) -> bool:
    """Looking for extremes in every input of TAVG would read a large archive three times."""
    return "stationwise monthly means" in network.log.formats or any(
        "midpoint of TMAX and TMIN" in sentence for sentence in network.log.assumptions
    )
