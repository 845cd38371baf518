"""What a user should know of a decoded series as a whole."""

from collections.abc import Iterator

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes
from stationwise.precision.catalogue import COMMON, TEMPERATURE, can_give_anything, catalogue
from stationwise.precision.protocol import Protocol
from stationwise.precision.result import CERTAIN, DecodedSeries
from stationwise.precision.robust.lattice import drifting_lattice

# With fewer informative values than a month's, or a lower mean probability, a series is noted as
# too short to tell.
FEWEST_VALUES, DECISIVE = 30, 0.9


def note_on(decoded: DecodedSeries, found: tuple[Protocol, ...]) -> str:
    """The note of a series, given the lattices that were `found` in the data."""
    confidence, size = decoded.confidence, len(decoded)
    if not decoded.variable.unbounded:
        informative = decoded.variable.informative(decoded.series.values)
        confidence, size = confidence * informative, int(np.count_nonzero(informative))
    doubtful = _total(confidence) < DECISIVE * CERTAIN * size
    # In a mixture the doubt about single values remains, however long the series is.
    if size < FEWEST_VALUES or (doubtful and not any(era.mixture for era in decoded.eras)):
        return "too short to tell"
    return "; ".join(dict.fromkeys(_remarks(decoded, found)))


@kernel
def _total(confidence: Bytes) -> int:
    """The sum, for which NumPy would first widen every byte."""
    return int(confidence.sum())


def _remarks(decoded: DecodedSeries, found: tuple[Protocol, ...]) -> Iterator[str]:
    series = decoded.series
    weights = catalogue(decoded.variable, series.grid)
    followed = [decoded.protocols[number] for number in decoded.followed]
    mixed = [era for era in decoded.eras if era.mixture]
    if mixed:
        largest = max(mixed, key=lambda era: era.size)
        shares = (f"{share:.0%} {decoded.protocols[number]}" for number, share in largest.mixture)
        yield f"protocols interleave: {', '.join(shares)}"
    for protocol in followed:
        if protocol.mean or series.element == "TAVG":
            double = Protocol(2 * protocol.step, protocol.unit)
            if weights.get(double) == COMMON:
                yield f"derived: {protocol.practice} may be the mean of two {double} readings"
        if protocol in found and protocol.scale != 1:
            yield f"{protocol} was scaled by {float(protocol.scale):.6f}, as for gravity"
        elif protocol in found and protocol.shift:
            yield "derived: the lattice is shifted, as by homogenisation"
        elif protocol in found:
            yield f"the lattice {protocol} was found in the data"
    longest = max(decoded.eras, key=lambda era: era.stop - era.start)
    fallback = can_give_anything(decoded.protocols[longest.protocol], series.grid)
    if fallback and not longest.mixture and decoded.variable is TEMPERATURE:
        usual = [protocol for protocol, weight in weights.items() if weight == COMMON]
        drifting = drifting_lattice(series.counts[longest.start : longest.stop], series.grid, usual)
        if drifting:
            yield f"derived: steps of {drifting} with a drifting phase, as after homogenisation"
            return
    if followed == [next(iter(weights))]:
        yield "nothing coarser than the archive's step"
