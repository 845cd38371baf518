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
    means = np.full((3, places[-1]), np.nan)
    for station, start in enumerate(starts):
        stop, cycle, samples = stops[station], np.zeros(13), np.zeros(13)
        for row in range(start, stop):
            cycle[month[row]] += adjusted[row]
            samples[month[row]] += 1
        cycle /= samples
        row = start
        while row < stop:
            first, before, after, reference, predicted = row, 0.0, 0.0, 0.0, 0
            while row < stop and year[row] == year[first]:
                usual = cycle[month[row]]
                before, after = before + observed[row] - usual, after + adjusted[row] - usual
                if not np.isnan(expected[row]):
                    reference, predicted = reference + expected[row] - usual, predicted + 1
                row += 1
            place, months = places[station] + year[first] - year[start], row - first
            if months >= least_months:
                means[0, place], means[1, place] = before / months, after / months
            if predicted >= least_months:
                means[2, place] = reference / predicted
    return means
