"""Stations' annual anomalies, in one pass over the millions of months of a global average."""

import numpy as np
from numpy.typing import NDArray

from stationwise._runtime import kernel
from stationwise.model.arrays import Floats, Integers, Singles


@kernel
def annual_anomalies(
    year: NDArray[np.int16],
    month: NDArray[np.int8],
    temperatures: tuple[Singles, ...],
    starts: Integers,
    stops: Integers,
    places: Integers,
    least_months: int,
) -> Floats:
    """(3, years): observed, adjusted and expected, about each adjusted station's seasonal cycle.

    A station's months lie from its start to its stop, and its years begin at its place.
    """
    observed, adjusted, expected = temperatures
    sums, counts = np.zeros((3, places[-1])), np.zeros((3, places[-1]))
    for station, start in enumerate(starts):
        cycle, samples = np.zeros(13), np.zeros(13)
        for row in range(start, stops[station]):
            cycle[month[row]] += adjusted[row]
            samples[month[row]] += 1
        for row in range(start, stops[station]):
            place, m = places[station] + year[row] - year[start], month[row]
            for series, value in enumerate((observed[row], adjusted[row], expected[row])):
                if not np.isnan(value):
                    sums[series, place] += value - cycle[m] / samples[m]
                    counts[series, place] += 1
    for at in np.ndindex(sums.shape):
        sums[at] = sums[at] / counts[at] if counts[at] >= least_months else np.nan
    return sums
