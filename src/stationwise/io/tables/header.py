"""The top of a text table: its separator, and its header among titles, notes and units."""

import csv
import re
from collections import Counter, defaultdict
from functools import lru_cache
from io import BytesIO
from itertools import islice, takewhile

from stationwise.io.sources import Source
from stationwise.io.tables import names

Row = list[str]

LONGEST_LINE = 100_000
"""In bytes: enough for 10,000 columns, and below the limit of Python's CSV reader."""
LINES_SEARCHED = 400
"""The header must lie within these. The longest preambles, such as KNMI's, have about 100."""
SPACE = " "
SEPARATORS = "\t;| ,"
"""In order of preference: beside any other, a comma is usually a decimal sign."""
WORD = re.compile(r"\S+")
_NO_SEPARATORS = bytes(set(range(256)) - set(b"\t;|,"))
_NAME = r'"[^"]*"|\S+'
_LONGER_NAMES = (r"\S+(?: [(\[][^)\]]*[)\]])?", r"\S+(?: \S+)*")
"""A name with a unit in brackets after it, and one of several words between wider gaps."""
_HEADER_ROWS = 5
"""A group, a name, a unit, a statistic and a blank line."""
_ROWS_OF_FIGURES, _DIGITS_IN_FIGURES = 30, 0.25
"""So many lines in a row, each with this share of digits, are the body of the table."""
_DATUM = re.compile(
    r"[-+−]?[.,]?\d[-\d.,:/ TZ+]*[*#]?"  # noqa: RUF001
    r"|[-+]?\d[-\d.,:°º'′’\"″ ]*(?:[NSEW°º'′″]|(?i:north|south|east|west))"  # noqa: RUF001
    r"|[NSEW] ?\d+[.,°º][\d.,°º'′’\"″ ]*"  # noqa: RUF001
    r"|(?:\d\d?[- ])?[^\W\d]{3,9}\.?[- ](?:\d\d?,? )?\d{2,4}"
)
"""A number or a numeric date, an angle, or a date with its month's name."""
_DECIMAL_COMMA = re.compile(r"[-+−]?[\d. ]*,\d+\*?")  # noqa: RUF001


def plain_header(content: bytes) -> tuple[str, Row] | None:
    """The separator and the names, if the first line is a header that the rows below it fit.

    That is the usual table, for which the search of `first_lines` can have no other outcome.
    """
    line = content[: content.find(b"\n", 0, LONGEST_LINE) + 1]
    if (heading := _plain_heading(line)) is None:
        return None
    separator, header = heading
    lines = list(islice(BytesIO(content), 1, _ROWS_OF_FIGURES + 1))
    top = b"".join(lines)
    rivals = top.translate(None, _NO_SEPARATORS).translate(None, f",{separator}".encode())
    if rivals or not 0 < len(top) <= LONGEST_LINE:
        return None
    rows = list(csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True))
    fit = len(rows) == len(lines) and set(map(len, rows)) == {len(header)}
    return heading if fit and has_data(list(map(str.strip, rows[0]))) else None


@lru_cache(maxsize=256)
def _plain_heading(line: bytes) -> tuple[str, Row] | None:
    """For a line with one kind of separator, whose cells all have names: dates and an element."""
    marks = set(line.translate(None, _NO_SEPARATORS).decode())
    if len(marks) != 1 or line.count(b'"') % 2:
        return None
    row = cells(line.decode(), separator := marks.pop())
    plain = all(row) and not has_data(row) and names_dates(row) and any(map(names.element_of, row))
    return (separator, row) if plain else None


def first_lines(source: Source, content: bytes) -> list[str]:
    """The lines down to where figures have plainly begun."""
    lines, figures = [], 0
    for number, line in enumerate(islice(BytesIO(content), LINES_SEARCHED), 1):
        if len(line) > LONGEST_LINE:
            raise source.error(f"A line of over {LONGEST_LINE:,} bytes is no row.", number)
        lines.append(line.decode().removesuffix("\n"))
        figures = figures + 1 if _share_of_digits(lines[-1]) > _DIGITS_IN_FIGURES else 0
        if figures == _ROWS_OF_FIGURES:
            break
    return lines


def separator_of(lines: list[str]) -> str:
    """The separator that splits a typical row into the most numbers and dates.

    A CSV sniffer is misled by titles, by decimal commas and by punctuation within cells.
    """
    typical = _typical_row(lines)
    by_comma, words = cells(typical, ","), typical.split()
    found = [mark for mark in SEPARATORS if mark != SPACE and len(cells(typical, mark)) > 1]
    headings = (
        row for line in lines if len(row := cells(line, ",")) == len(by_comma) and not has_data(row)
    )
    decimals = all(_DECIMAL_COMMA.fullmatch(word) for word in words if "," in word)
    if not found or (found == [","] and len(words) > 1 and decimals and not any(headings)):
        found.insert(0, SPACE)
    # Tabs that only line the columns up are more than the header has, and part no more words.
    headers = (line for line in lines if names_dates(line.split()) and not has_data(line.split()))
    tabs = typical.rstrip().count("\t")
    if tabs and any(
        len(line.split()) == len(words) and line.count("\t") < tabs for line in headers
    ):
        return SPACE

    def digits_in_data(separator: str) -> int:
        data = filter(_DATUM.fullmatch, cells(typical, separator))
        whole = (cell for cell in data if "," not in cell or _DECIMAL_COMMA.fullmatch(cell))
        return sum(map(str.isdigit, "".join(whole)))

    return max(found, key=digits_in_data) if found[1:] else found[0]


def _typical_row(lines: list[str]) -> str:
    """A line with the pattern of punctuation that most figures stand in."""
    votes: defaultdict[bytes, float] = defaultdict(float)
    examples = {b"": ""}
    for line in filter(str.strip, lines):
        pattern = line.encode().translate(None, _NO_SEPARATORS)
        votes[pattern] += _share_of_digits(line) ** 2
        examples[pattern] = line
    return examples[max(votes, key=votes.__getitem__, default=b"")]


def _share_of_digits(line: str) -> float:
    text = line.encode()
    digits = len(text) - len(text.translate(None, b"0123456789"))
    blanks = len(text) - len(text.translate(None, b' ",;\t'))
    # The 10 keeps a short title, such as a year, from passing for figures.
    return digits / (len(line) - blanks + 10)


def cells(line: str, separator: str) -> Row:
    """One line's cells, trimmed."""
    row = next(csv.reader([line[:LONGEST_LINE]], delimiter=separator, skipinitialspace=True), [])
    return list(map(str.strip, row))


def with_quotes_closed(lines: list[str], separator: str) -> list[str]:
    """The lines, with those of a cell that holds line breaks joined into one and blanks."""
    joined = list(lines)
    for at, line in enumerate(joined):
        if line.count('"') % 2 and f'{separator}"' in separator + line:
            rest = lines[at + 1 : at + _HEADER_ROWS]
            if more := next((n for n, text in enumerate(rest, 1) if text.count('"') % 2), 0):
                whole, blanks = " ".join(lines[at : at + more + 1]), [""] * more
                # A header is known by its last line, and a row of data by its first.
                is_data = has_data(cells(whole, separator))
                joined[at : at + more + 1] = [whole, *blanks] if is_data else [*blanks, whole]
    return joined


def has_data(row: Row) -> bool:
    """Whether any cell is a number or a date."""
    return any(map(_DATUM.fullmatch, row))


def count_data(row: Row) -> int:
    """How many cells are numbers or dates."""
    return sum(_DATUM.fullmatch(cell) is not None for cell in row)


def starts_data(row: Row) -> bool:
    """Whether a row has a number first, or second after a station's id, as no title has."""
    filled = [cell for cell in row if cell]
    return len(filled) > 1 and (has_data(filled[:1]) or count_data(filled[1:3]) == 2)


def header_span(rows: list[Row]) -> tuple[int, int]:
    """The rows of the first plain header, or else of the heading above the most data, if any."""
    data_below: Counter[int] = Counter()
    first_seen: dict[tuple[str, ...], int] = {}
    heading, dated_width = -1, None
    for number, row in enumerate(rows):
        # Below a header, a row with numbers is data even if a word in it could name a column.
        if has_data(row) and (len(row) == dated_width or not _is_heading(row)):
            data_below[heading] += len(row)
        # A note between rows of data does not start another table.
        elif _is_heading(row) and (not data_below[heading] or any(map(names.is_known, row))):
            heading = first_seen.setdefault(tuple(row), number)
            dated_width = len(row) if names_dates(row, within=None) else None
    # Data above every heading mean that there is no header, unless they are only a preamble.
    if data_below[-1] < 2 * max(data_below.values(), default=0) / 3:
        del data_below[-1]
    last = max(data_below, key=lambda at: (data_below[at], at), default=-1)
    plain = [
        at
        for at in data_below
        if at >= 0
        and names_dates(rows[at])
        and (any(map(names.element_of, rows[at])) or (last >= 0 and rows[at][0] == rows[last][0]))
    ]
    if (last := min(plain, default=last)) < 0:
        start = next((n for n, row in enumerate(rows) if starts_data(row)), 0)
        return start, start

    def in_header(at: int) -> bool:
        row = rows[at]
        lone_name = len(row) == 1 and names.element_of(row[0]) is not None
        return _is_heading(row) or lone_name or not any(row)

    block = takewhile(in_header, range(last, max(last - _HEADER_ROWS, -1), -1))
    first = max(block, key=lambda top: _meanings(rows[top : last + 1]))
    below = rows[last + 1] if last + 1 < len(rows) else []
    lone_unit = len(below) == 1 and not has_data(below) and names.scale_of(below[0])
    return first, last + 1 + bool(lone_unit)


def _is_heading(row: Row) -> bool:
    # One cell by itself is a title, unless it stands beside an unnamed column of dates.
    return any(row[1:]) and (not has_data(row) or names_dates(row))


def names_dates(row: Row, within: int | None = 6) -> bool:
    """Whether a row's first cells name a part of the date before any figures, or among years."""
    leading = takewhile(lambda cell: not _DATUM.fullmatch(cell), row[:within])
    if {"date", "year", "time"}.intersection(map(names.role_name, leading)):
        return True
    years_across = all(map(names.year_of, filter(_DATUM.fullmatch, row))) and has_data(row)
    return years_across and not names.WITHIN_YEAR.isdisjoint(map(names.role_name, row))


def _meanings(rows: list[Row]) -> tuple[int, bool]:
    """How many different things these rows name together, and whether all are definite."""
    header = _merged(_right_aligned(rows)) if len(rows[0]) < len(rows[-1]) else _merged(rows)
    meant = set(map(names.meaning_of, header)) - {None}
    return len(meant), names.ANY_TEMPERATURE not in meant


def column_names(lines: list[str], separator: str, width: int) -> Row:
    """The names in a header's lines, for rows of data of at most `width` cells."""
    if lines and separator == SPACE:
        return _merged(_spaced_rows(lines, width))
    return _merged([cells(line, separator) for line in lines] or [[]])


def _spaced_rows(lines: list[str], width: int) -> list[Row]:
    """Spaces cannot mark an empty cell, so each word of a shorter line goes under the nearest."""
    lines = [re.sub(r"^[#%](?=\s)", " ", line.expandtabs()) for line in lines]
    words = [list(re.finditer(_NAME, line)) for line in lines]
    for pattern in _LONGER_NAMES:
        longer = [list(re.finditer(pattern, line)) for line in lines]
        parts = (name[0].split() for line in longer for name in line)
        two_names = any(len(part) > 1 and all(map(names.is_known, part)) for part in parts)
        if max(map(len, words)) > width == max(map(len, longer)) and not two_names:
            words = longer
    widest = max(words, key=len)
    rows = _right_aligned([[word[0].strip('"') for word in line] for line in words])
    for number, line in enumerate(words):
        if len(line) < len(widest) and lines[number].startswith("  "):
            rows[number] = [""] * len(widest)
            for word in line:
                distances = [abs(sum(word.span()) - sum(name.span())) for name in widest]
                rows[number][distances.index(min(distances))] += f" {word[0]}"
    return rows


def _right_aligned(rows: list[Row]) -> list[Row]:
    """It is the leading columns, those of the date, that lack a unit or a second line."""
    width = max(map(len, rows))
    return [[""] * (width - len(row)) + row for row in rows]


def _merged(rows: list[Row]) -> Row:
    """The names, each with what stands below it: a unit in brackets, or more of the name."""
    header = list(rows[0])
    for row in rows[1:]:
        for at, cell in enumerate(row[: len(header)]):
            if text := cell.strip("-=()[] "):
                aside = names.role_of(header[at]) or (header[at] and names.scale_of(text))
                header[at] += f" ({text})" if aside else f" {cell.strip()}"
    return [name.strip() for name in header]
