"""Latitudes and longitudes as people write them."""

import re
from unicodedata import normalize

import numpy as np

_PART = r"\d+(?:[.,]\d+(?:E[-+]\d\d?)?)?"
_MARKS = "°'′’\""  # noqa: RUF001
ANGLE = (
    rf"([-+NSEW]?) ?({_PART})(?:[°D: -]+({_PART}))?(?:['′’: -]+({_PART}))?"  # noqa: RUF001
    rf"[{_MARKS} ]*([NSEW]?)"
)
"""A sign or hemisphere, degrees, minutes, seconds and a hemisphere, in capitals."""
_HEMISPHERES = {
    "N": "NORTH(ERN)?|NORTE|NORD",
    "S": "SOUTH(ERN)?|SUR|SUL|SUD|SÜD",
    "E": "EAST(ERN)?|L?ESTE?|OST|L",
    "W": "WEST(ERN)?|OESTE|OUEST|OVEST",
}
_HEMISPHERE = re.compile(
    r"(?<![^\W\d])(?:{})(?![^\W\d])".format(
        "|".join(f"(?P<{letter}>{names})" for letter, names in _HEMISPHERES.items())
    )
)
_ANGLE = re.compile(ANGLE)
_PACKED = re.compile(r"(\d{3,7})([.,]\d+)?")


def with_letters(text: str) -> str:
    """The text in capitals, with N, S, E or W for a hemisphere's name."""
    plain = normalize("NFKC", text.replace("º", "°").replace("\N{MINUS SIGN}", "-"))
    return _HEMISPHERE.sub(lambda name: str(name.lastgroup), plain.upper())


def degrees(text: str, packed_parts: int = 0) -> float:
    """An angle such as 52.1N, +56:52:00 or 33°51'S from `with_letters`; NaN if it is none.

    With `packed_parts` of 1, 4030N has minutes at its end. With 2, 403000N has seconds too.
    """
    if (match := _ANGLE.fullmatch(text)) is None:
        return np.nan
    before, *written, after = match.groups("")
    parts = [part for part in written if part]
    if packed_parts and len(parts) == 1 and (packed := _PACKED.fullmatch(parts[0])):
        digits = packed[1].zfill(3 + 2 * packed_parts)
        parts = [digits[:3], *re.findall(r"\d\d", digits[3:])]
        parts[-1] += packed[2] or ""
    sizes = [float(part.replace(",", ".")) for part in parts]
    # Rounding makes 60 seconds of 59.6.
    if max(sizes[1:], default=0) > 60:
        return np.nan
    size = sum(part / 60**place for place, part in enumerate(sizes))
    return float(-size if {before, after} & {"-", "S", "W"} else size)


def packed_parts(latitudes: list[str]) -> int:
    """How many pairs of digits follow the degrees in latitudes like 4030N; 0 if none do.

    Only latitudes tell, since the longitude 10330W may be 103°30' or 1°03'30".
    """
    lettered = [text for text in latitudes if re.search("[NS]", text)]
    longest = max(
        (len(run) for text in lettered for run in re.findall(r"\d+", text)[:1]), default=0
    )
    return 2 if longest > len("DDMM") else int(longest == len("DDMM"))
