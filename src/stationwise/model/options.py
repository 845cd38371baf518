"""How to read a table, declared once for the functions, their docstrings and the commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, TypedDict


@dataclass(frozen=True)
class Help:
    """What an option means, and how the command line takes it."""

    text: str
    metavar: str | None = None
    """The value's name in `--help`. An option without one exists only in Python."""
    parsed_as: object = str
    flag: str | None = None
    """Where it is not the keyword with hyphens."""


class TableOptions(TypedDict, total=False):
    """How to read a table that is ambiguous. Known formats need none of these."""

    column: Annotated[
        str | int | Sequence[str] | Mapping[str, str] | None,
        Help(
            "The column that holds the values, or what each holds, as in High=TMAX; repeatable.",
            "NAME",
            list[str],
        ),
    ]
    unit: Annotated[
        str | Sequence[str] | None,
        Help(
            "The values' unit, such as C, F, mm, or 0.1C for tenths. F,in gives two.",
            "UNIT",
            list[str],
        ),
    ]
    date_column: Annotated[
        str | None, Help("The column of dates, or several with commas between.", "NAME")
    ]
    date_format: Annotated[str | None, Help("The form of the dates, such as %d/%m/%Y.", "FORM")]
    century: Annotated[
        int | None,
        Help("The first of the hundred years in which two-digit years lie.", "YEAR", int),
    ]
    station_column: Annotated[str | None, Help("The column that names the stations.", "NAME")]
    drop_flags: Annotated[
        str | Sequence[str] | None,
        Help(
            "A table's own flag whose values are left out; repeatable.",
            "CODE",
            list[str],
            "--drop-flag",
        ),
    ]
    keep_flagged: Annotated[
        bool | None,
        Help(
            "Keep the values that failed their source's quality control, in any format.",
            "FLAG",
            bool | None,
            "--keep-flagged",
        ),
    ]
    separator: Annotated[
        str | None, Help("The character between cells, or the word tab or space.", "MARK")
    ]
    sheet: Annotated[str | int | None, Help("A workbook's sheet, by name or number.", "NAME")]
    encoding: Annotated[str | None, Help("The text's encoding, such as cp1251.", "NAME")]
