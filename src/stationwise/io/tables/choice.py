"""Which columns of a table hold what, from their names and the user's options."""

import numpy as np

from stationwise.io.elements import AIR_TEMPERATURE, quantity_of
from stationwise.io.options import ReadOptions
from stationwise.io.tables import names
from stationwise.io.tables.dates import date_columns
from stationwise.io.tables.flags import is_flag
from stationwise.io.tables.table import USE_A_DATAFRAME, Table, quoted
from stationwise.io.values import ELEMENT_OF_DIMENSION
from stationwise.model.log import ReadLog

Held = dict[str, tuple[Table, int]]
"""For each element to read, the rows and the column that hold it."""


def unexplained(table: Table, options: ReadOptions) -> list[int]:
    """The named columns that hold neither dates nor flags, and have no other known role."""
    dates = date_columns(table, options).values()
    return [
        at
        for at, name in enumerate(table.names)
        if name and not (at in dates or names.role_of(name) or is_flag(name))
    ]


def unrecognised(table: Table, held: Held, options: ReadOptions) -> str:
    """A sentence on the columns of numbers that may hold an element that was sought in vain."""
    if options.elements and not options.averaging:
        found = held.keys() >= set(options.elements)
    else:
        found = bool(options.elements) or AIR_TEMPERATURE in map(quantity_of, held)
    if found or options.column:
        return ""
    others = sorted(set(unexplained(table, options)) - {at for _, at in held.values()})
    numeric = (table.names[at] for at in others if table.mostly(at, r"^-?[\d.,]+$"))
    if not (unknown := [name for name in numeric if not names.element_of(name)]):
        return ""
    return (
        f"the columns {quoted(unknown)} were not recognised; to read one, say what it holds, as "
        f"in `--column {f'{unknown[0]}={_lacking(held, options)}'!r}`"
    )


def _lacking(held: Held, options: ReadOptions) -> str:
    """An element to give as an example, and if possible a temperature."""
    sought = [element for element in options.elements if element not in held]
    return min(sought, key=lambda one: quantity_of(one) != AIR_TEMPERATURE, default="TMAX")


def columns_of_stations(table: Table, options: ReadOptions) -> list[int]:
    """The columns, if each is a station's.

    That is a DataFrame's usual shape, and an average checks the names against its list of
    stations. In any other file, unknown names are as likely to be those of elements.
    """
    in_memory = not table.source.content
    described = options.column or options.columns or options.station_column
    if not (in_memory or options.averaging) or described:
        return []
    dates = date_columns(table, options).values()
    others = [at for at, name in enumerate(table.names) if name and at not in dates]
    unknown = not any(names.is_known(table.names[at]) for at in others)
    return others if unknown and len(others) > 1 else []


def value_column(table: Table, options: ReadOptions) -> int | None:
    """The column that the user chose, or else the one that is called "value"."""
    return table.with_role("value") if options.column is None else table.chosen_column(options)


def held_elements(table: Table, options: ReadOptions, log: ReadLog) -> Held:
    """The elements to read, whether the rows name them or the columns do."""
    return _by_element(table, options, log) or {
        element: (table, at) for element, at in _value_columns(table, options, log).items()
    }


def _by_element(table: Table, options: ReadOptions, log: ReadLog) -> Held:
    """Each element's rows, if the rows name their element."""
    at, value = table.with_role("element"), value_column(table, options)
    if at is None or value is None:
        return {}
    options.refuse(table.source, "a table whose rows name their element", "columns")
    labels, index = table.labels(at)
    elements = np.array([names.element_of(label) or label.upper() for label in labels])
    held = sorted(set(elements.tolist()) - {"", table.names[at].upper()})
    if not (chosen := options.choose(held)):
        raise table.error(f"Holds {quoted(held) or 'no elements'}. Choose with `--element`.")
    options.tell_unread(held, chosen, table.source, log)
    return {one: (table.take(np.flatnonzero((elements == one)[index])), value) for one in chosen}


def _value_columns(table: Table, options: ReadOptions, log: ReadLog) -> dict[str, int]:
    if (named := table.chosen_column(options)) is not None:
        return {element_in(table, named, options): named}
    stated = {table.named(name, "--column"): element for name, element in options.columns}
    free = [at for at in unexplained(table, options) if at not in stated]
    held: dict[str, list[int]] = {}
    for at in free:
        if element := names.element_of(table.names[at]):
            held.setdefault(element, []).append(at)
    held |= {element: [at] for at, element in stated.items()}
    if options.elements == ("TAVG",) and "TAVG" not in held and names.ANY_TEMPERATURE in held:
        held["TAVG"] = held.pop(names.ANY_TEMPERATURE)
    chosen = options.choose(held)
    if options.reads_more:
        usual = options.usual(held)
        chosen = [element for element in chosen if element in usual or len(held[element]) == 1]
    if set(chosen).intersection(options.elements or chosen):
        for element in chosen:
            if len(held[element]) > 1:
                rivals = ", ".join(
                    f"`--column {at + 1}` for {table.names[at]!r}" for at in held[element]
                )
                raise table.error(f"Several columns may hold {element}. Give {rivals}.")
        options.tell_unread(held, chosen, table.source, log)
        return {element: held[element][0] for element in chosen}
    if (only := _only_value_column(table, free, options)) is not None:
        return {element_in(table, only, options): only}
    if held and not table.source.alone:
        options.pick(held, table.source, log, chosen)
        return {}
    raise table.error(
        f"No column of {' or '.join(options.elements) or 'values'} was recognised. "
        f"{table.listing()} Add `--column NAME`, and say what it holds, as in `--element TMAX` "
        f"and `--unit C`. For several, repeat it in the form `--column High=TMAX`. "
        f"{USE_A_DATAFRAME}"
    )


def _only_value_column(table: Table, free: list[int], options: ReadOptions) -> int | None:
    """The column called "value", or the only one left, unless its name is another element's."""
    value = table.with_role("value")
    at = value if value is not None else free[0] if len(free) == 1 else None
    if at is None or names.element_of(table.names[at]) not in (None, names.ANY_TEMPERATURE):
        return None
    described = options.elements or options.unit or names.scale_in(table.names[at])
    return at if described or at == value else None


def element_in(table: Table, at: int, options: ReadOptions) -> str:
    """What a column holds, by `--element`, or else by its name, or else by its unit."""
    named = names.element_of(table.names[at])
    if len(options.elements) == 1:
        return options.elements[0]
    if named in options.elements or (named and not options.elements):
        return str(named)
    scale = options.scales[0] if options.unit else names.scale_in(table.names[at])
    if options.elements or scale is None:
        raise table.error(
            f"What does column {table.names[at]!r} hold? Add one element and its unit, as in "
            "`--element TMAX` and `--unit C`."
        )
    return ELEMENT_OF_DIMENSION[scale.unit.dimension]
