"""What the user asked to read, and said about it."""

import re
import string
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

from stationwise.io.elements import INSTRUMENT_TEMPERATURES, quantity_of
from stationwise.io.piece import (
    ESTIMATED,
    FAILED_CONTROL,
    FIRST_YEAR,
    IMPOSSIBLE_VALUES,
    KEPT_FLAGGED,
    LAST_YEAR,
    Piece,
)
from stationwise.io.sources import Source
from stationwise.model.arrays import Mask
from stationwise.model.checks import whole_number
from stationwise.model.errors import StationwiseError
from stationwise.model.grid import Grid
from stationwise.model.log import ReadLog
from stationwise.model.series import PARTNERS
from stationwise.model.units import parse_quantity, parse_unit

UNWANTED = "files without the elements to read"
OTHERS_UNREAD = "`--element NAME` reads others"
"""Ends the assumption that says which elements a default has passed over."""
_SEPARATORS_BY_NAME = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """The options that every reader receives. Known formats need none of them."""

    elements: tuple[str, ...] = ()
    column: str | int | None = None
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a column and the element that the user says it holds."""
    unit: str | None = None
    """One for each dimension, with commas between."""
    date_column: str | None = None
    date_format: str | None = None
    century: int | None = None
    station_column: str | None = None
    drop_flags: tuple[str, ...] = ()
    keep_flagged: bool = False
    separator: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    step: float | str | None = None
    """The archive's step, where it is not to be found from the values."""
    averaging: bool = False
    """Keep estimated values, and do not look for the archive's step, as only decoding must."""
    everything: bool = False
    """Read every element that has a known unit."""
    checking: bool = False
    """Read rain by default too, and keep impossible values for the checks to explain."""

    @classmethod
    def of(cls, *, element: str | Sequence[str] | None = None, **options: Any) -> Self:
        """Check options as users give them."""
        parts = [part.strip().upper() for name in _listed(element) for part in name.split(",")]
        options["drop_flags"] = _listed(options.get("drop_flags"))
        options["keep_flagged"] = _checked_switch(options.get("keep_flagged"))
        options["column"], options["columns"] = _checked_columns(options.get("column"))
        options["unit"] = ",".join(units) if (units := _listed(options.get("unit"))) else None
        options["separator"] = _checked_separator(options.get("separator"))
        checked = cls(tuple(dict.fromkeys(filter(None, parts))), **options)
        if checked.century is not None:
            whole_number("--century", checked.century, FIRST_YEAR, LAST_YEAR - 99)
        if checked.unit is not None:
            parse_scales(checked.unit)
        try:
            "".encode(checked.encoding or "utf-8")
        except LookupError:
            raise StationwiseError(
                f"`--encoding {checked.encoding}` is unknown. Examples: utf-8, cp1252, shift_jis."
            ) from None
        return checked

    @property
    def for_lists(self) -> "ReadOptions":
        """The options that also describe a run's lists of stations and breaks, and its series."""
        return ReadOptions(
            date_format=self.date_format,
            century=self.century,
            separator=self.separator,
            encoding=self.encoding,
            averaging=True,
        )

    @property
    def scales(self) -> tuple[Grid, ...]:
        """Those of `--unit`, in the order given."""
        return () if self.unit is None else parse_scales(self.unit)

    @property
    def wanted(self) -> set[str]:
        """The elements asked for, and those that are evidence for their precision."""
        partners = () if self.averaging else map(PARTNERS.get, self.elements)
        return {*self.elements, *filter(None, partners)}

    def refuse(self, source: Source, what: str, *unusable: str) -> None:
        """Refuse the options that cannot apply to `source`, unless the run has other files."""
        shared = self.for_lists if self.averaging else ReadOptions()
        for name in unusable:
            if source.alone and getattr(self, name) not in (None, (), getattr(shared, name)):
                raise source.error(f"`{flag_of(name)}` does not apply to {what}. Leave it out.")

    def counted(self, faults: Mapping[str, Mask]) -> dict[str, Mask]:
        """The faults that count: an estimate misleads decoding, but serves an average."""
        excused = {
            ESTIMATED: self.averaging,
            IMPOSSIBLE_VALUES: self.checking,
            FAILED_CONTROL: self.keep_flagged,
        }
        return {why: rows for why, rows in faults.items() if not excused.get(why)}

    def sifted(self, piece: Piece, faults: Mapping[str, Mask], log: ReadLog) -> Piece:
        """The values without a fault that counts, with an account of those that were flagged."""
        counted = self.counted(faults)
        kept = piece.without(log, counted)
        if FAILED_CONTROL in faults and (self.keep_flagged or kept is not piece):
            rows = faults[FAILED_CONTROL].nonzero()[0]
            for why in counted.keys() - {FAILED_CONTROL}:
                rows = rows[~counted[why][rows]]
            if len(rows) and self.keep_flagged:
                log.kept[KEPT_FLAGGED] += len(rows)
            elif not self.averaging and piece.element in (self.elements or [piece.element]):
                piece.note_beyond(kept, rows, log)
        return kept

    def pick(
        self,
        held: Collection[str],
        source: Source,
        log: ReadLog,
        choice: Collection[str] | None = None,
    ) -> list[str]:
        """What `choose` gives, unless the reader has a `choice`. A file without any is counted."""
        chosen = self.choose(held) if choice is None else list(choice)
        if source.whole and not set(chosen).intersection(self.elements or chosen):
            log.leave_out(
                UNWANTED, 1, f"{source.name} holds {', '.join(held) or 'no measurements'}"
            )
        if self.column is None:
            self.tell_unread(held, chosen, source, log)
        return chosen

    def tell_unread(
        self, held: Collection[str], chosen: Collection[str], source: Source, log: ReadLog
    ) -> None:
        """Say what the default passes over. An archive gets one sentence for all its files."""
        if self.elements or not 0 < len(chosen) < len(held):
            return
        which = "the usual ones, and not all that the files hold"
        if source.alone:
            unread = (element for element in held if element not in chosen)
            which = f"{', '.join(chosen)}, and not {', '.join(unread)}"
        log.assume(f"the elements to read are {which}; {OTHERS_UNREAD}")

    def choose(self, available: Collection[str]) -> list[str]:
        """Which of a file's elements to read: by default its best temperatures, or else all."""
        usual = self.usual(available)
        more = available if self.everything else ["PRCP"] * self.reads_more
        return [element for element in available if element in usual or element in more]

    @property
    def reads_more(self) -> bool:
        """Whether elements beyond the `usual` ones are read, where they need no options."""
        return self.everything or (self.checking and not self.elements)

    def usual(self, available: Collection[str]) -> list[str]:
        """The elements that are read unless `everything` is."""
        if self.elements:
            return [element for element in available if element in self.wanted]
        named = [element for _, element in self.columns]
        for preferred in (INSTRUMENT_TEMPERATURES, ("TAVG",)):
            if any(element in preferred for element in available):
                return [one for one in available if one in preferred or one in named]
        return list(available)


def flag_of(option: str) -> str:
    """An option as the command line spells it."""
    return "--" + option.removesuffix("s").replace("_", "-")


def _listed(given: object) -> tuple[str, ...]:
    """An option that takes one value or several, as texts."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)


def _checked_switch(given: object) -> bool:
    if given not in (None, True, False):
        raise StationwiseError(f"keep_flagged must be True or False, not {given!r}.")
    return bool(given)


def _checked_columns(given: Any) -> tuple[str | int | None, tuple[tuple[str, str], ...]]:
    """The one column to read, or else pairs of a column and its element."""
    if given is None or isinstance(given, int):
        return given, ()
    if isinstance(given, Mapping):
        texts = tuple(f"{name}={element}" for name, element in given.items())
    else:
        texts = _listed(given)
    parts = (text.rpartition("=") for text in texts)
    pairs = tuple((name, element.strip().upper()) for name, _, element in parts)
    if all(name and quantity_of(element) for name, element in pairs):
        if all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True)):
            return None, pairs
    elif len(texts) == 1:
        return texts[0], ()
    raise StationwiseError(
        "Each of several columns needs an element of its own, such as TMAX, TMIN or PRCP, as in "
        f"`--column High=TMAX`, but got {', '.join(texts)}."
    )


def _checked_separator(given: str | None) -> str | None:
    if given is None:
        return None
    separator = _SEPARATORS_BY_NAME.get(str(given).lower(), str(given))
    if separator not in {*string.punctuation, " ", "\t"} - {'"'}:
        raise StationwiseError(
            f"`--separator` takes one punctuation mark, or the word tab or space, not {given!r}."
        )
    return separator


@lru_cache(maxsize=256)
def parse_scales(text: str) -> tuple[Grid, ...]:
    """The scales in a text such as `F,in`, of which no two may measure the same."""
    scales = tuple(dict.fromkeys(map(parse_scale, re.split(r"(?<!\d),", text))))
    if len({scale.unit.dimension for scale in scales}) < len(scales):
        raise StationwiseError(
            f"{text} are several units of one quantity. Give one for each, as in `--unit F,in`. "
            'If columns differ, state the units in their names, as in "tmax (F)".'
        )
    return scales


def parse_scale(text: str) -> Grid:
    """What the number 1 stands for in a column: `C` is a degree, `0.1C` a tenth of one."""
    return _scale(str(text).strip())


@lru_cache(maxsize=256)
def _scale(text: str) -> Grid:
    if not text[:1].isdigit():
        return Grid(parse_unit(text), Fraction(1))
    step, unit = parse_quantity(text)
    if not Fraction(1, 10**6) <= step <= 10**6:
        raise StationwiseError(f"Cannot count in steps of {text!r}. Give a unit such as C or 0.1C.")
    return Grid(unit, step)
