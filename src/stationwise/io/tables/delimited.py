"""Text into a Table: the cells below its header, and the rows that do not fit the header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.csv

from stationwise.io.sources import Source, count_lines
from stationwise.io.tables import header as top
from stationwise.io.tables import names
from stationwise.io.tables.flags import is_flag
from stationwise.io.tables.header import SPACE, WORD, Row, cells, count_data, has_data
from stationwise.io.tables.table import Table, by_header, refuse_oversized
from stationwise.model.arrays import Integers

_TOUCHING_NUMBERS = re.compile(r"\.\d+-\d+\.\d|\d-9{3}")
_WHOLE_ROW = re.compile(r"\d[-\d/.,;]{5}.*([\t;|,] *-?\d| -?[\d.]+$)|\d{4}( +-?[\d.]+){2,}$")
"""A date and a value in one cell."""
_FIXED_WIDTH = (
    "The fields have fixed widths, and some touch or are blank, so spaces do not separate them. "
    "Read the file with pandas.read_fwf, and pass the DataFrame in Python."
)
_WHOLE = r"^-?\d+$"
_SPLIT_NUMBER = re.compile(r"-?\d+,\d{1,3}")
_DECIMAL_COMMAS = (
    "A decimal comma seems to split a number over two cells. Write decimal points, or save the "
    "table with semicolons between its cells."
)
_FEWEST_DIGITS = 8
"""Of the ten that tenths take. Few services use so many flags of one digit."""
_MOST_ODD_CELLS = 10_000_000
"""Python holds the rows of an unusual width, at up to 200 bytes a cell."""


def split_text(source: Source, separator: str | None = None, header: Sequence[str] = ()) -> Table:
    """The table in a source of UTF-8 text. A `header` that is given replaces the file's own."""
    content, count = source.content, count_lines(source.content)
    refuse_oversized(source, count, count)
    if not header and (plain := top.plain_header(content)) and separator in (None, plain[0]):
        separator, header = plain
        offset = content.index(b"\n") + 1
        body = _Body(source, content, offset, count - 1, separator, 1, len(header), header, False)
        return Table(source, header, *body.read())
    written = top.first_lines(source, content)
    separator = separator or top.separator_of(written)
    if separator == SPACE:
        content = _single_spaced(content)
    lines = [line.decode().removesuffix("\n") for line in islice(BytesIO(content), len(written))]
    rows = [cells(line, separator) for line in top.with_quotes_closed(lines, separator)]
    first, start = top.header_span(rows)
    data = [row for row in rows[start:] if has_data(row)]
    if not data:
        header = header or next((row for row in rows if sum(map(names.is_known, row)) > 1), [])
        if header and len(lines) < top.LINES_SEARCHED:
            return Table(source, header, [pa.array([], pa.string())] * len(header))
        found = next((line for line in lines if line.strip()), "")
        raise source.error(
            f"No rows of numbers were found. The text starts {found[:60]!r}. If its cells are "
            "parted by an unusual mark, give that with `--separator`."
        )
    width = Counter(map(len, data)).most_common(1)[0][0]
    heading = top.with_quotes_closed(written, separator)[first:start]
    named = top.column_names(heading, separator, max(map(len, data)))
    header = header or _fitted(named, data, width)
    if separator == SPACE and len(header) != width and not any(map(names.is_known, header)):
        header, first = [], start
    fixed = separator == SPACE and len(data) > 2 and len(set(map(len, written[start:]))) == 1
    if fixed and len(header) != width and _TOUCHING_NUMBERS.search(written[-1]):
        raise source.error(_FIXED_WIDTH, len(lines))
    header = header or [str(number + 1) for number in range(width)]
    offset = sum(len(line.encode()) + 1 for line in lines[:start])
    usual = len(header) if separator == SPACE else width
    fixed = fixed and first == start
    body = _Body(source, content, offset, count - start, separator, start, usual, header, fixed)
    return Table(source, header, *body.read(), "\n".join(lines[:first]))


def _single_spaced(content: bytes) -> bytes:
    text = np.frombuffer(b"\n" + content.replace(b"\t", b" ").replace(b"\xc2\xa0", b" "), np.uint8)
    redundant = (text[1:] == ord(" ")) & ((text[:-1] == ord(" ")) | (text[:-1] == ord("\n")))
    return bytes(text[1:][~redundant]).replace(b" \n", b"\n").rstrip(b" ")


def _fitted(header: Row, data: list[Row], width: int) -> Row:
    """The header, where it has more or fewer cells than the rows for a well-known reason."""
    labels = [row[0] for row in data[:2]]
    row_names = labels == ["1", "2"] or (
        re.match(r"\d{4}-", labels[0]) and not top.names_dates(header)
    )
    if header and len(header) == width - 1 and row_names:
        return ["", *header]  # R leaves its column of row names unnamed.
    # People double a separator to make names line up with wide cells.
    named = [name for name in header if name]
    filled = max(at + 1 for row in data for at, cell in enumerate(row) if cell)
    unnamed = [at for at, name in enumerate(header[:filled]) if not name]
    beyond = any(header[width:]) and filled <= len(named) <= width
    values_under_gaps = any(any(row[at : at + 1]) for row in data for at in unnamed)
    return named if beyond and values_under_gaps else header


@by_header
def _measured_and_spare(table: Table, width: int) -> tuple[list[int], list[int]]:
    """The columns of elements, and those after the first that are unnamed or meant for flags."""
    header = list(enumerate(table.names[:width]))
    measured = [at for at, name in header if names.element_of(name)]
    after = header[measured[0] + 1 :] if measured else []
    return measured, [at for at, name in after if not name or is_flag(name)]


def _holds_tenths(table: Table, at: int) -> bool:
    """Whether whole numbers are followed by digits that are more evenly spread than flags are."""
    labels, index = table.labels(at)
    if len(labels) < _FEWEST_DIGITS:
        return False
    digits = np.bincount(index)[[bool(label) for label in labels]]
    return (
        all(re.fullmatch(r"\d?", label) for label in labels)
        and len(digits) >= _FEWEST_DIGITS
        and 3 * digits.max() < digits.sum()
        and table.mostly(at - 1, _WHOLE)
    )


@lru_cache(maxsize=16)
def _numbered_texts(width: int) -> tuple[list[str], pyarrow.csv.ConvertOptions]:
    labels = [str(number) for number in range(width)]
    types = dict.fromkeys(labels, pa.string())
    return labels, pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types)


@dataclass(frozen=True)
class _Body:
    """The text below a header. Arrow parses its rows of the usual width, and Python the others."""

    source: Source
    content: bytes
    offset: int
    """Where the body begins in `content`, which is not copied for its sake."""
    line_ends: int
    separator: str
    lines_above: int
    width: int
    header: Sequence[str]
    fixed: bool
    """It has no header, and its first lines are equally long, as with fields of fixed width."""

    def read(self) -> tuple[list[pa.Array], Integers]:
        """The named columns, and their rows' line numbers."""
        columns, odd = self._parse()
        lines = np.arange(self.lines_above + 1, self.lines_above + 1 + len(columns[0]) + len(odd))
        usual = np.delete(lines, [line - self.lines_above - 1 for line in odd]) if odd else lines
        if len(lines) < self.line_ends and self.content.find(b'"', self.offset) >= 0:
            self._refuse_open_quote()
        table = Table(self.source, self.header, columns, usual)
        self._refuse_surplus(table, odd)
        if self.separator == ",":
            self._refuse_split_numbers(table, odd)
        self._refuse_shortfall(odd)
        short = [n for n, row in odd.items() if len(row) < self.width and has_data(row[:3])]
        if self.separator == SPACE:
            odd |= self._by_position([line for line in short if top.starts_data(odd[line])])
        elif short == [lines[-1]] and not self.content.endswith(b"\n"):
            raise self.source.error(
                "The file is cut short in this row. Mend or delete it.", short[0]
            )
        named = len(self.header)
        if named > self.width:
            columns = [*columns, *[pa.repeat("", len(usual))] * (named - self.width)]
        del columns[named:]
        if odd:
            order = np.argsort(np.append(usual, list(odd)))
            for at, column in enumerate(columns):
                extra = pa.array([row[at] if at < len(row) else "" for row in odd.values()])
                columns[at] = pa.concat_arrays([column, extra]).take(order)
        return columns, lines

    def _parse(self) -> tuple[list[pa.Array], dict[int, Row]]:
        widest = max(self.width, len(self.header))
        refuse_oversized(self.source, self.line_ends, self.line_ends * widest)
        odd: dict[int, Row] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            odd[self.lines_above + row.number] = cells(row.text.replace("\n", " "), self.separator)
            return "skip" if len(odd) * widest < _MOST_ODD_CELLS else "error"

        text = pa.py_buffer(self.content)[self.offset :]
        labels, as_text = _numbered_texts(self.width)
        size = len(text) + 1
        try:
            parsed = pyarrow.csv.read_csv(
                pa.BufferReader(text),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=size, column_names=labels),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                as_text,
            )
        except pa.ArrowInvalid as error:
            if len(odd) * widest >= _MOST_ODD_CELLS:
                raise self.source.error(
                    f"Over {len(odd) - 1:,} rows do not have {self.width} cells, as this one. "
                    "Write the separators of empty cells too, or split the file.",
                    min(odd),
                ) from None
            raise self.source.error(f"Cannot be split into columns: {str(error)[:200]}") from None
        columns = [one.chunk(0) if one.num_chunks == 1 else one.combine_chunks() for one in parsed]
        return columns, odd

    def _refuse_surplus(self, usual: Table, odd: dict[int, Row]) -> None:
        """Numbers beyond the header mean that cells have slipped into the wrong columns."""
        named = len(self.header)
        problem = (
            f"This row has more cells than the header's {named}. "
            "Put quotes around cells that contain the separator, or name every column."
        )
        for column in range(named, self.width):
            if (filled := ~np.isnan(usual.numbers(column).values)).any():
                raise usual.error(problem, filled.argmax())
        for line, row in odd.items():
            # A note may hold a few numbers, but a third of its cells are not.
            if has_data(row[named:]) and 3 * count_data(row) > max(len(row) - 1, 3):
                raise self.source.error(_FIXED_WIDTH if self.fixed else problem, line)

    def _refuse_split_numbers(self, usual: Table, odd: dict[int, Row]) -> None:
        """Decimal commas without quotes, whose extra cells hide in spare columns or empty ones."""
        measured, spare = _measured_and_spare(usual, self.width)
        longer = {line: row for line, row in odd.items() if len(row) > len(self.header)}
        for at in measured if longer else ():
            if usual.mostly(at, r"\d\.\d"):
                for line, row in longer.items():
                    if _SPLIT_NUMBER.fullmatch(",".join(row[at : at + 2])):
                        raise self.source.error(_DECIMAL_COMMAS, line)
        # If all rows are split, tenths fill a column that is unnamed or meant for flags or notes.
        for at in spare:
            if _holds_tenths(usual.sample, at) and usual.mostly(measured[0], _WHOLE):
                raise usual.error(_DECIMAL_COMMAS, usual.matching(at, ".").argmax())

    def _refuse_shortfall(self, odd: dict[int, Row]) -> None:
        """Rows that lack cells are sound only if it is the last ones that they lack."""
        longest = max([self.width, *map(len, filter(has_data, odd.values()))])
        if absent := [name for name in self.header[longest:] if name and not is_flag(name)]:
            raise self.source.error(
                f"The header names {len(self.header)} columns, but no row has more than {longest} "
                f"cells, which leaves none for {absent[0]!r}. Delete the name that has no column.",
                self.lines_above,
            )
        for line, row in odd.items():
            if len(row) == 1 < self.width and _WHOLE_ROW.match(row[0]):
                raise self.source.error(
                    "This row has another separator than those above. "
                    "Give each table a file of its own.",
                    line,
                )

    def _refuse_open_quote(self) -> None:
        """A cell may hold line breaks, but a stray quote would swallow the rows after it."""
        separator, quoted = self.separator.encode(), False
        text = BytesIO(self.content[self.offset :])
        for number, (line, after) in enumerate(pairwise(text), self.lines_above + 1):
            if line.count(b'"') % 2:
                row = line.split(separator)
                opens = not quoted and any(cell.startswith(b'"') for cell in row)
                swallows_row = (
                    after.count(b'"') % 2 == 0 and after.count(separator) >= self.width - 1
                )
                if opens and len(row) >= self.width and swallows_row:
                    raise self.source.error("A quote is opened here and never closed.", number)
                quoted = opens

    def _by_position(self, short: list[int]) -> dict[int, Row]:
        """Rows with empty cells between spaces, which only aligned columns can place."""
        if not short:
            return {}
        written = self.source.content.decode().split("\n")
        full = (line for line in written[self.lines_above :] if len(line.split()) == self.width)
        examples = list(islice(full, top.LINES_SEARCHED))
        spans = np.array([[word.span() for word in WORD.finditer(line)] for line in examples])
        starts, ends = (
            (spans[..., 0].min(0), spans[..., 1].max(0)) if examples else np.zeros((2, 0))
        )
        aligned = (starts[1:] > ends[:-1]).all() and any("  " in line for line in examples)
        unplaced = (
            f"This row has fewer than {self.width} cells, and its spaces do not show which are "
            "empty. Write NA in them."
        )
        rows = {line: [""] * self.width for line in short}
        for line, row in rows.items():
            for word in WORD.finditer(written[line - 1]):
                under = np.flatnonzero((starts < word.end()) & (ends > word.start()))
                if not aligned or len(under) != 1 or row[under[0]]:
                    raise self.source.error(_FIXED_WIDTH if len(under) > 1 else unplaced, line)
                row[under[0]] = word[0]
        return rows
