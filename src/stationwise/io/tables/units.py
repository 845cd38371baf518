"""The units that a table states: in its columns' names, in its cells and in its title."""

import re
from dataclasses import replace
from fractions import Fraction
from itertools import takewhile

import numpy as np

from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.options import parse_scale
from stationwise.io.tables import names
from stationwise.io.tables.column import Column
from stationwise.io.tables.table import Table
from stationwise.model.grid import Grid
from stationwise.model.units import UNITS

_UNIT = (
    r"(0\.0?1|(?:tenth|hundredth)s of(?: an?)?)? ?(?:(?:deg(?:rees?|\.)? ?)?"
    r"(fahrenheit|celsius|inches|millimet)|(?:[°º]|\bdeg(?:rees?|\.)?|\bunits?\W+|\() ?([CF])\b)"
)
_UNIT_IN_TITLE = re.compile(f"(?i){_UNIT}")
_DECLARES_UNIT = re.compile(rf"(?i)\b(?:in|units?)\b\W*(?:{_UNIT}|[CF]\b)")
_OF_THE_PAST = re.compile(r"(?i)convert|origin|were|was\b")
"""A title with these words may name a unit that the values no longer have."""
_FOOTER_ROWS, _FOOTER_CELLS, _FOOTER_BYTES = 10, 12, 2000
"""Notes are a few lines long. Separators within a sentence part it into several cells."""


def stated_scale(column: Column) -> Grid | None:
    """The unit of a column, by its name, or else its cells, or else the title or the footer."""
    table, element, written = column.table, column.element, in_cells(column)
    if len(scales := set(map(names.scale_of, written))) > 1:
        raise table.error(
            f"{element} is in several units: {', '.join(sorted(written))}. Split the table."
        )
    if labelled := names.scale_in(column.name) or next(iter(scales), None):
        return labelled
    table = replace(table, title=f"{table.title}\n{_footer(column)}")
    declared = _DECLARES_UNIT.search(table.title) and not _OF_THE_PAST.search(table.title)
    if not declared or quantity_of(element) != AIR_TEMPERATURE:
        return None
    degrees = [scale for scale in in_title(table) if scale.unit.dimension == "temperature"]
    # Tenths that have decimals were divided by ten after the title was written.
    if len(degrees) != 1 or (degrees[0].step != 1 and (column.values % 1 > 0).any()):
        return None
    return degrees[0]


def _footer(column: Column) -> str:
    """The text of the last rows, where they have no value in this column."""
    table, last = column.table, np.arange(len(column.values))[-_FOOTER_ROWS:]
    rows, cells = last[np.isnan(column.values[last])], range(min(len(table.names), _FOOTER_CELLS))
    lines = [" ".join(table.cell(at, row) for at in cells) for row in rows]
    # A note with more cells than the header is no row of the table at all.
    ending = table.source.content[-_FOOTER_BYTES:].decode(errors="ignore").splitlines()[::-1]
    return "\n".join([*lines, *takewhile(lambda line: not re.search(r"\d\d", line), ending)])


def in_cells(column: Column) -> set[str]:
    """The units that are written after the numbers, or beside them in a column of units."""
    if (at := column.table.with_role("unit")) is None:
        return set(column.units)
    labels, index = column.table.labels(at)
    return {*column.units, *(labels[n] for n in np.unique(index[~np.isnan(column.values)]))} - {""}


def in_title(table: Table) -> set[Grid]:
    """The units of temperature and of rain that the lines above the header mention."""
    scales = set()
    for step, word, letter in _UNIT_IN_TITLE.findall(table.title):
        fraction = {"t": "0.1", "h": "0.01", "": "1"}.get(step[:1].lower(), step)
        name = (word or letter).lower()
        scales.add(
            Grid(UNITS["mm"] if name == "millimet" else parse_scale(name).unit, Fraction(fraction))
        )
    return scales
