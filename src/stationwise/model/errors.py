"""The errors that a user can cause and mend, worded for Python and for the command line.

A message names each option once, in backticks and in the command line's spelling, as in
"Add `--unit F`." It is respelt for whoever reads it.
"""

import re

_OPTION = re.compile(r"`--(no-)?([a-z-]+)(?: ([^`]+))?`")
_PLACEHOLDERS = ("FILE", "DIR", "NAME", "CODE", "YEAR", "N")
_PLURAL_KEYWORDS = {"protocol": "protocols", "drop_flag": "drop_flags"}
"""Flags that are repeated where Python takes a list."""
_SWITCHES = ("keep-flagged",)
"""Flags without a value, which Python spells with True."""


def with_flags(message: str) -> str:
    """A message as the command line shows it: "Add --unit F."."""
    return _OPTION.sub(lambda option: option[0].strip("`"), message)


def with_keywords(message: str) -> str:
    """A message as Python shows it: "Add unit='F'."."""

    def keyword(option: re.Match[str]) -> str:
        negated, flag, value = option.groups()
        name = flag.replace("-", "_")
        if negated:
            value = "False"
        elif flag in _SWITCHES:
            value = "True"
        elif value is None or value in _PLACEHOLDERS:
            value = ""
        elif not re.fullmatch(r"0|[1-9]\d*|'.*'|\".*\"", value):
            value = repr(value)
        return f"{_PLURAL_KEYWORDS.get(name, name)}={value}"

    return _OPTION.sub(keyword, message)


class StationwiseError(ValueError):
    """A request that is refused. The message says what was found and what to do."""

    @property
    def message(self) -> str:
        """The message as it was written, from which another can be built."""
        return super().__str__()

    def __str__(self) -> str:
        return with_keywords(self.message)


class InputError(StationwiseError):
    """A file that cannot be read, with the line at fault where one is known."""

    def __init__(self, problem: str, file: str = "", line: int | None = None) -> None:
        super().__init__(problem, file, line)
        self.problem, self.file, self.line = problem, file, line

    @property
    def message(self) -> str:
        """The place, and the problem as it was written."""
        place = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{place}: {self.problem}" if place else self.problem


class ObstacleError(StationwiseError):
    """Something besides the data is in the way, such as a full disk. The run can resume."""
