"""A table's cells, whatever they were stored in, read as text or as numbers."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stationwise.io.options import ReadOptions
from stationwise.io.sources import IN_MEMORY, Source
from stationwise.io.tables import names
from stationwise.io.tables.numbers import Numbers, parse_numbers
from stationwise.io.tables.texts import distinct_texts, holding
from stationwise.model.arrays import Int32s, Integers, Mask
from stationwise.model.errors import InputError

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

USE_A_DATAFRAME = (
    "If the table has another layout, reshape it with pandas to one date a row, and pass the "
    "DataFrame in Python."
)
LETTER = r"[^[:digit:][:punct:][:space:]]"
"""For Arrow's regular expressions. The class of Unicode's letters takes milliseconds to compile."""
MEMORY_FOR_A_TABLE = 4 << 30
"""Half of a small laptop's."""
_MEMORY_PER_BYTE, _MEMORY_PER_CELL, _MEMORY_PER_ROW = 4, 10, 150
"""Measured at the peak of reading: copies of the text, Arrow's offsets, and NumPy's arrays."""
_NAMES_LISTED = 40
"""Enough for a month of days, and few enough to read."""
_COLUMNS_REMEMBERED = 4
"""A value, its time, its flag and its source. Each takes 4 bytes a row."""
_HEADERS_REMEMBERED = 256
_ROWS_SAMPLED = 500
"""Enough to tell what most of a column holds."""
_AS_NUMBER = re.compile(r"(?:\d+\.0|\d{1,3}(?:,\d{3})*)?")
_TOTAL = r"(?i)^(grand )?(totals?|sum|summe|mean|average|mittel|moyenne):?$"
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@])")
"""The apostrophe that keeps a spreadsheet from taking a name for a formula."""


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Columns of Arrow arrays, which hold text unless their source had types."""

    source: Source
    names: Sequence[str]
    """As written; "1", "2" and so on if there is no header."""
    columns: Sequence[pa.Array]
    lines: Integers | None = None
    """Each row's line in a text file."""
    title: str = ""
    """The text above the header."""
    _recent: dict[int, "_Encoded"] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def find(self, key: str) -> int | None:
        """The first column whose name reduces to `key`."""
        return self._by_key.get(key)

    def find_all(self, keys: str) -> list[int]:
        """The columns that the table has among `keys`, which stand between spaces."""
        return [self._by_key[key] for key in keys.split() if key in self._by_key]

    def has(self, keys: str) -> bool:
        """Whether the table has a column for each of `keys`."""
        return all(key in self._by_key for key in keys.split())

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return _keys(self)

    def with_role(self, *roles: str) -> int | None:
        """The column with the best claim to a role of `names.role_of`, the first if possible."""
        for role in roles:
            if role in self._by_role:
                return self._by_role[role]
        return None

    @cached_property
    def _by_role(self) -> dict[str, int]:
        return _roles(self)

    def named(self, wanted: str | int, option: str) -> int:
        """The column that a user means: by its name, the start of its name, or its number."""
        wanted, numbered = str(wanted).strip(), list(enumerate(self.names))
        key = names.key(wanted)
        for matches in (
            [n for n, name in numbered if name == wanted],
            [n for n, name in numbered if key and names.key(name) == key],
            [n for n, _ in numbered if wanted == str(n + 1)],
            [n for n, name in numbered if key and names.key(name).startswith(key)],
        ):
            if len(matches) == 1:
                return matches[0]
            if matches:
                choices = ", ".join(f"{n + 1} for {self.names[n]!r}" for n in matches)
                raise self.error(f"`{option} {wanted!r}` fits several columns. Give {choices}.")
        raise self.error(f"`{option} {wanted!r}` names no column. {self.listing()}")

    def chosen_column(self, options: ReadOptions) -> int | None:
        """The column that `--column` names, if that was given."""
        return None if options.column is None else self.named(options.column, "--column")

    def listing(self) -> str:
        """A sentence that lists the columns, and another if their names may be garbled."""
        unknown = (name for name in self.names if len(name) > 1 and not names.is_known(name))
        foreign = any(2 * len(name.encode("ascii", "ignore")) < len(name) for name in unknown)
        advice = (
            " If these names look garbled, the file is in another encoding: add `--encoding`, such "
            "as cp949 (Korean), gbk (Chinese) or cp1251 (Cyrillic)."
        )
        listed = f"The columns are {quoted(self.names)}."
        return listed + advice if foreign and self.source.content else listed

    def error(self, problem: str, row: int | np.integer | None = None) -> InputError:
        """An error at the line that holds `row`."""
        line = None if row is None or self.lines is None else self.lines[row]
        return self.source.error(problem, line)

    def cell(self, column: int, row: int | np.integer) -> str:
        """A cell as it was written."""
        return str(self.columns[column][int(row)]).strip()[:60]

    def take(self, rows: NDArray[np.integer]) -> Self:
        """The table of these rows."""
        lines, indices = None if self.lines is None else self.lines[rows], pa.array(rows)
        return replace(self, columns=[column.take(indices) for column in self.columns], lines=lines)

    def with_column(self, name: str, cells: pa.Array) -> Self:
        """The table with a further column."""
        return replace(self, names=[*self.names, name], columns=[*self.columns, cells])

    def with_cells(self, column: int, cells: pa.Array) -> Self:
        """The table with other cells in a column."""
        return replace(self, columns=[*self.columns[:column], cells, *self.columns[column + 1 :]])

    def with_constant(self, name: str, value: str) -> Self:
        """The table with a further column, which has `value` in every row."""
        return self.with_column(name, pa.repeat(value, len(self)))

    def renamed(self, by_key: Mapping[str, str]) -> Self:
        """The table with other names for the columns that have these keys."""
        return replace(self, names=[by_key.get(names.key(name), name) for name in self.names])

    @property
    def sample(self) -> Self:
        """Some rows from all through the table, enough to tell what its columns hold."""
        return self if len(self) < _ROWS_SAMPLED else self._sample

    @cached_property
    def _sample(self) -> Self:
        return self.take(np.arange(0, len(self), len(self) // _ROWS_SAMPLED + 1))

    def distinct(self, column: int) -> tuple[pa.Array, Int32s]:
        """A column's distinct texts, trimmed, and each row's index into them."""
        encoded = self._encoded(column)
        return encoded.trimmed, encoded.index

    def labels(self, column: int) -> tuple[list[str], Int32s]:
        """Like `distinct`, for columns of few labels such as stations and flags."""
        encoded = self._encoded(column)
        return encoded.labels, encoded.index

    def _encoded(self, column: int) -> "_Encoded":
        # A format's rules ask for the same few columns again and again.
        recent = self._recent
        found = recent.pop(column, None) or _Encoded(*distinct_texts(self.columns[column]))
        recent[column] = found
        if len(recent) > _COLUMNS_REMEMBERED:
            del recent[next(iter(recent))]
        return found

    def among(self, column: int, wanted: Sequence[str]) -> Mask:
        """Marks the rows whose label has a word that is one of `wanted`."""
        labels, index = self.labels(column)
        found = [any(word in wanted for word in label.split()) for label in labels]
        return np.array(found).take(index) if any(found) else np.zeros(len(index), np.bool_)

    def matching(self, column: int, pattern: str) -> Mask:
        """Marks the rows whose text holds a regular expression."""
        texts, index = self.distinct(column)
        return holding(texts, pattern).take(index)

    def mostly(self, column: int, pattern: str) -> bool:
        """Whether most of a column's filled cells hold a regular expression."""
        sample = self.sample
        matches = sample.matching(column, pattern).sum()
        return bool(matches and 2 * matches > sample.matching(column, ".").sum())

    def totals(self) -> Mask:
        """Marks the rows that sum up the others."""
        return self.matching(0, _TOTAL)

    def digits(self, columns: Iterable[int]) -> Integers:
        """How many digits each row has in these columns."""
        total = np.zeros(len(self), np.int64)
        for texts, index in map(self.distinct, columns):
            total += pc.count_substring_regex(texts, r"\d").to_numpy()[index]
        return total

    def is_numeric(self, column: int) -> bool:
        """Whether a column was stored as numbers, and not as text."""
        kind = self.columns[column].type
        return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))

    def numbers(self, column: int, *, thousands: bool = False) -> Numbers:
        """A column's numbers. Where no other cell tells, `thousands` says how to read 1,013."""
        if self.is_numeric(column):
            stored = self.columns[column].to_numpy(zero_copy_only=False).astype(np.float64)
            stored[np.isinf(stored)] = np.nan
            return Numbers(stored, *np.zeros((3, len(stored)), np.bool_))
        return parse_numbers(self.columns[column], thousands)


@dataclass
class _Encoded:
    """A column's distinct texts, and each row's index into them."""

    texts: pa.Array
    index: Int32s

    @cached_property
    def trimmed(self) -> pa.Array:
        return pc.utf8_trim_whitespace(self.texts)

    @cached_property
    def labels(self) -> list[str]:
        # One name must stay one name, however a Mac, a web page or a number format spelled it.
        labels = [
            normalize("NFKC" if text.isdecimal() else "NFC", text).replace("\xa0", " ")
            for text in map(str.strip, self.texts.to_pylist())
        ]
        if all(map(_AS_NUMBER.fullmatch, labels)):
            labels = [label.removesuffix(".0").replace(",", "") for label in labels]
        return [_FORMULA_GUARD.sub("", label) for label in labels]


def by_header(
    function: Callable[Concatenate[Table, Arguments], Answer],
) -> Callable[Concatenate[Table, Arguments], Answer]:
    """Remember a function's answers for all the tables that have the same names.

    The function is shown a table without cells or title, so that it cannot depend on them. Its
    answers are shared, and must not be changed.
    """

    @lru_cache(_HEADERS_REMEMBERED)
    def remembered(header: tuple[str, ...], *args: Any, **kwargs: Any) -> Answer:
        return function(Table(IN_MEMORY, header, ()), *args, **kwargs)

    @wraps(function)
    def answer(table: Table, /, *args: Any, **kwargs: Any) -> Answer:
        return remembered(tuple(table.names), *args, **kwargs)

    return cast(Callable[Concatenate[Table, Arguments], Answer], answer)


@by_header
def _keys(table: Table) -> dict[str, int]:
    return {names.key(name): at for at, name in reversed(list(enumerate(table.names)))}


@by_header
def _roles(table: Table) -> dict[str, int]:
    claims = [(claim, at) for at, claim in enumerate(map(names.role_of, table.names)) if claim]
    return {role: at for (role, _), at in sorted(claims, reverse=True)}


def quoted(texts: Collection[str]) -> str:
    """A list of names for a message, cut short if it is long."""
    shown = ", ".join(repr(text[:60]) for text in islice(texts, _NAMES_LISTED))
    return shown + " and more" * (len(texts) > _NAMES_LISTED)


def carried_down(values: NDArray[Any], written: Mask) -> NDArray[Any]:
    """Each row's value, or the last `written` one above it, as merged cells are saved."""
    return values[np.maximum.accumulate(np.where(written, np.arange(len(values)), 0))]


def refuse_oversized(source: Source, rows: int, cells: int) -> None:
    """Refuse a table that would not fit in memory, before it is parsed."""
    need = (
        _MEMORY_PER_BYTE * len(source.content) + _MEMORY_PER_CELL * cells + _MEMORY_PER_ROW * rows
    )
    if source.content and need > MEMORY_FOR_A_TABLE:
        raise source.error(
            f"Reading its {rows:,} rows would take over {MEMORY_FOR_A_TABLE >> 30} GB of memory. "
            "Split it into several files, by station or by year, and give their folder."
        )
