"""Tables and templates. Every text is escaped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

ROWS_AT_ONCE = 15
"""A longer table is embedded as JSON, and the browser shows this many rows at a time."""
MOST_ROWS = 10_000
"""This keeps the page of a whole archive to a few megabytes."""

Column = tuple[str, Callable[[Any], str]]
"""A heading, and how to write a cell."""


@dataclass(frozen=True)
class Table:
    """Cells as text, with a heading and a caption."""

    heading: str
    caption: str
    columns: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]

    @classmethod
    def of(
        cls, heading: str, caption: str, frame: pd.DataFrame, columns: Mapping[str, Column]
    ) -> Self:
        """Write those of `columns` in which `frame` has anything."""
        if len(frame) > MOST_ROWS:
            caption += f" These are the first {MOST_ROWS:,} of {len(frame):,} rows."
        frame, cells, numeric = frame.head(MOST_ROWS), {}, []
        for name, (title, write) in columns.items():
            if name in frame:
                known = zip(frame[name].tolist(), frame[name].notna().tolist(), strict=True)
                if any(texts := [write(value) if present else "" for value, present in known]):
                    cells[title] = texts
                    numeric.append(frame[name].dtype.kind in "iuf")
        return cls(heading, caption, list(cells), numeric, list(zip(*cells.values(), strict=True)))


def whole(number: float) -> str:
    """A count, with commas between the thousands."""
    return f"{number:,.0f}"


def render(template: str, **content: Any) -> str:
    """Fill one of the package's templates."""
    return _environment().get_template(template).render(content)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.globals |= {"at_once": ROWS_AT_ONCE}
    return environment
