"""Tables and templates. Every text is escaped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self, TypedDict

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

ROWS_AT_ONCE, MOST_ROWS_WHOLE = 15, 30
"""A table of over 30 rows is shown 15 at a time."""
MOST_ROWS = 10_000
"""This keeps the page of a whole archive to a few megabytes."""
_LONGEST_UNBROKEN = 24

Column = tuple[str, Callable[[Any], str]]
"""A heading, and how to write a cell."""


class Cells(TypedDict):
    """A column, as the page's script takes it. Each distinct value is written only once."""

    name: str
    texts: list[str]
    """In the order of their values. The last is empty, and stands for a missing value."""
    codes: list[int]
    """Each row's place in `texts`, by which the rows sort."""
    alphabetic: bool
    """Whether the values are texts, which the browser puts in order itself."""


@dataclass(frozen=True)
class Table:
    """Cells as text, with a heading and a caption."""

    template: ClassVar = "table_section.html"

    heading: str
    caption: str
    columns: list[str]
    numeric: list[bool]
    cells: list[Cells]

    @classmethod
    def of(
        cls,
        heading: str,
        caption: str,
        frame: pd.DataFrame,
        columns: Mapping[str, Column],
        most: int = MOST_ROWS,
    ) -> Self:
        """Write those of `columns` in which `frame` has anything, for the first `most` rows."""
        if len(frame) > most:
            caption += f" These are the first {most:,} of {len(frame):,} rows."
        written = (_written(frame[x].head(most), columns[x][1]) for x in columns if x in frame)
        cells = [column for column in written if any(column["texts"])]
        titles = [columns[column["name"]][0] for column in cells]
        numeric = [frame[column["name"]].dtype.kind in "iuf" for column in cells]
        return cls(heading, caption, titles, numeric, cells)

    def __len__(self) -> int:
        return len(self.cells[0]["codes"]) if self.cells else 0

    @property
    def styles(self) -> list[str]:
        """Each column's class. Only prose is broken across lines, and never a date or a number."""
        long = (max(map(len, column["texts"])) > _LONGEST_UNBROKEN for column in self.cells)
        return ["number" if x else "prose" * y for x, y in zip(self.numeric, long, strict=True)]

    @property
    def first_rows(self) -> list[list[str]]:
        """The rows that show at first, and without a script."""
        rows = range(len(self) if len(self) <= MOST_ROWS_WHOLE else ROWS_AT_ONCE)
        return [[column["texts"][column["codes"][row]] for column in self.cells] for row in rows]


def _written(values: pd.Series, write: Callable[[Any], str]) -> Cells:
    codes, distinct = pd.factorize(values, sort=True)
    texts = [*map(write, distinct.tolist()), ""]
    return Cells(
        name=str(values.name),
        texts=texts,
        codes=(codes % len(texts)).tolist(),
        alphabetic=len(distinct) > 0 and isinstance(distinct[0], str),
    )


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
    return environment
