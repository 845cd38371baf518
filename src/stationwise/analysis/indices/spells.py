"""Runs of days. Each function takes marks by row and day, and the edges of the years."""

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Floats, Integers, Mask

SPELL_DAYS = 6
"""The shortest warm spell, cold spell, or spell that starts or ends the growing season."""


@kernel
def days_in_spells(marked: Mask, edges: Integers) -> Floats:
    """Each year's days in runs of `SPELL_DAYS` or more. New Year ends a run."""
    days = np.zeros((len(marked), len(edges) - 1))
    for row in range(len(marked)):
        for year in range(len(edges) - 1):
            run = total = 0
            for day in range(edges[year], edges[year + 1]):
                run = (run + 1) * marked[row, day]
                total += SPELL_DAYS * (run == SPELL_DAYS) + (run > SPELL_DAYS)
            days[row, year] = total
    return days


@kernel
def longest_spells(marked: Mask, edges: Integers) -> Floats:
    """The longest run that ends in each year. A year that lies wholly within a run has none."""
    longest = np.zeros((len(marked), len(edges) - 1))
    for row in range(len(marked)):
        run = 0
        for year in range(len(edges) - 1):
            best = 0
            for day in range(edges[year], edges[year + 1]):
                run = (run + 1) * marked[row, day]
                ends = day + 1 == edges[-1] or not marked[row, day + 1]
                best = max(best, run * ends)
            longest[row, year] = (
                np.nan if run and not best and run >= edges[year + 1] - edges[year] else best
            )
    return longest


@kernel
def growing_seasons(warm: Mask, cold: Mask, edges: Integers) -> Floats:
    """The days from a year's first warm spell to the first cold spell of its second half.

    `edges` are those of half years.
    """
    lengths = np.zeros((len(warm), (len(edges) - 1) // 2))
    for row in range(len(warm)):
        for year in range(lengths.shape[1]):
            first, middle, end = edges[2 * year : 2 * year + 3]
            start = _first_spell(warm[row], first, middle)
            if start < middle:
                lengths[row, year] = _first_spell(cold[row], middle, end) - start
    return lengths


@kernel
def _first_spell(marked: Mask, start: int, stop: int) -> int:
    """The first day of the first spell from `start` to `stop`; `stop` if there is none."""
    run = 0
    for day in range(start, stop):
        run = (run + 1) * marked[day]
        if run == SPELL_DAYS:
            return day - SPELL_DAYS + 1
    return stop
