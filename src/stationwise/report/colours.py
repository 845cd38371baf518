"""Colours from the schemes of Okabe and Ito and of Paul Tol, for colour-blind readers too."""

from zlib import crc32

INK, GREY, PALE = "#222222", "#777777", "#c8c8c8"
SKY, BLUE, INDIGO, GREEN, MINT = "#56b4e9", "#0072b2", "#332288", "#009e73", "#b5e3d3"
YELLOW, ORANGE, VERMILION, PINK, WINE = "#f0e442", "#e69f00", "#d55e00", "#cc79a7", "#882255"
OLIVE, TEAL = "#666633", "#225555"

COLD, WARM = "#2166ac", "#b2182b"
"""Shades from the two ends of `DIVERGING`."""

SEQUENTIAL, DIVERGING, TEMPERATURES = "viridis", "RdBu_r", "RdYlBu_r"
OTHER_SERIES = (INK, GREEN, VERMILION, PINK, INDIGO)
"""For lines beside ours, which is blue, and the unadjusted one, which is orange."""

# Cool for metric units and warm for the others. No two usual protocols of a variable share one.
_PROTOCOLS = {
    SKY: "0.1C 0.1mm 0.1hPa 0.1m/s 1deg 0.1%",
    BLUE: "0.2C 0.2mm 0.2cm 1km/h 5deg 0.5%",
    GREEN: "0.5C 0.5mm 0.5cm 0.5hPa 0.5m/s 10deg 1%",
    INDIGO: "1C 1mm 1hPa 1m/s 45deg 5%",
    MINT: "0.25C 0.25mm 1cm 0.5mmHg 0.1mph 22.5deg-via-10deg",
    ORANGE: "1F 0.01in 1in 0.01inHg 1kt 22.5deg 10%",
    PINK: "0.1F 0.1in 0.1mmHg 0.1kt 11.25deg 2%",
    WINE: "2F 0.5in 1mmHg 1mph 22.5deg-halfdown",
    VERMILION: "1F-trunc 0.05inHg 1kt-via-1mph 22.5deg-halfeven",
    YELLOW: "0.5F 0.02inHg 45deg-via-10deg",
    TEAL: "0.1C-parity 0.5F-via-0.1C",
    OLIVE: "1F-via-0.1C 0.005inHg",
}
_BY_NAME = {name: colour for colour, names in _PROTOCOLS.items() for name in names.split()}
_UNUSUAL = ("#999933", "#aa4499", "#664400", "#ee8866", "#ffaabb", "#9988dd", "#bbcc33")


def protocol_colour(name: str) -> str:
    """A protocol's colour, which depends on nothing but its name."""
    return _BY_NAME.get(name) or _UNUSUAL[crc32(name.encode()) % len(_UNUSUAL)]


def text_on(colour: str) -> str:
    """Dark or white, whichever reads better on `colour`."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 135 else "white"
