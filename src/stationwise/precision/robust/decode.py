"""The robust method for one station: pair its series, decode, and search for unlisted lattices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stationwise.model.series import PARTNERS, Series
from stationwise.precision.catalogue import OCCASIONAL, PRESSURE, can_give_anything, catalogue
from stationwise.precision.protocol import Protocol
from stationwise.precision.result import DecodedSeries
from stationwise.precision.robust._emissions import RAREST_DIGIT
from stationwise.precision.robust.lattice import (
    MOST_LATTICES,
    TOLERANCE,
    Lattice,
    find_lattices,
    gravity_at,
)
from stationwise.precision.robust.notes import note_on
from stationwise.precision.robust.pooling import decode_together


def decode_robust(series: Sequence[Series], extra: tuple[Protocol, ...]) -> list[DecodedSeries]:
    """Decode one station's series, each together with its partner if it has one."""
    decoded: dict[int, DecodedSeries] = {}
    for number, one in enumerate(series):
        if number in decoded:
            continue
        free = (i for i in range(number + 1, len(series)) if i not in decoded)
        together = [number, *[i for i in free if _partners(one, series[i])][:1]]
        results = decode_together([series[i] for i in together], extra)
        lattices: list[Lattice] = []
        for result in results:
            lattices += _unlisted_lattices(result, extra, lattices)
        found = tuple(lattice.protocol for lattice in lattices)
        if found:
            results = decode_together([series[i] for i in together], extra + found[:MOST_LATTICES])
        for i, result in zip(together, results, strict=True):
            unanchored = tuple(
                place
                for place, protocol in enumerate(result.protocols)
                if Lattice(protocol, anchored=False) in lattices
            )
            decoded[i] = replace(result, note=note_on(result, found), unanchored=unanchored)
    return [decoded[number] for number in range(len(series))]


def _partners(one: Series, other: Series) -> bool:
    return (
        PARTNERS.get(one.element) == other.element
        and (one.station, one.level, one.grid) == (other.station, other.level, other.grid)
        and min(len(one), len(other)) > 0
    )


def _unlisted_lattices(
    decoded: DecodedSeries, extra: tuple[Protocol, ...], found: list[Lattice]
) -> list[Lattice]:
    """Search the eras whose protocol may have been chosen only because none fits better.

    Such a protocol has a step near the archive's, or is rare, or leaves some last digits unused.
    In pressure it may also be any that leaves many values off its lattice.
    """
    grid, counts, variable = decoded.series.grid, decoded.series.counts, decoded.variable
    weights = catalogue(variable, grid, extra)
    fallbacks = {
        number
        for number, protocol in enumerate(decoded.protocols)
        if can_give_anything(protocol, grid)
        or (weights[protocol] < OCCASIONAL and not protocol.via)
    }
    fallbacks |= {p for p, digits in decoded.states if digits and min(digits) <= RAREST_DIGIT}
    if variable is PRESSURE and decoded.unexplained > TOLERANCE * len(decoded):
        fallbacks |= set(decoded.followed)
    fallbacks -= {i for i in fallbacks if decoded.protocols[i].archiving == "parity"}
    parts = [counts[era.start : era.stop] for era in decoded.eras if fallbacks & set(era.shares)]
    if not parts:
        return []
    values = np.concatenate(parts)
    if variable.bounds[0] == 0:
        values = values[values != 0]
    known = [*(lattice.protocol for lattice in found), *weights]
    return find_lattices(values, grid, variable, known, gravity_at(decoded.series.site))
