"""Results to and from output folders."""

from pathlib import Path
from typing import TYPE_CHECKING

from stationwise.model.errors import InputError
from stationwise.results._extend import extended
from stationwise.store.record import read_record

if TYPE_CHECKING:
    from stationwise.precision.decoding import Decoding
    from stationwise.results.average import Average
    from stationwise.results.network import Network


def load(folder: str | Path, *, element: str | None = None) -> "Decoding | Average | Network":
    """Give back, whole, what `decode`, `average` or `monthly` saved in a folder.

    Args:
        folder: The command's `--out`.
        element: Which element of a decoding to load, by default all; or of the monthly means, by
            default TAVG, or else the one that they have.
    """
    folder = Path(folder).expanduser()
    # Each kind of result imports only its own half of the package.
    match command := read_record(folder)["command"]:
        case "decode":
            from stationwise.api.decode import decode

            return decode(folder, element=element)
        case "average":
            from stationwise.results.average import Average
            from stationwise.store.average import load_average

            average = load_average(folder)
            if element is not None and element.upper() != average.element:
                raise InputError(
                    f"This is an average of {average.element}, not {element}.", str(folder)
                )
            return extended(average, Average)
        case "monthly":
            from stationwise.results.network import Network
            from stationwise.store.monthly import read_monthly

            return extended(read_monthly(folder, element), Network)
    raise InputError(f"Written by {command}. Give one of the folders within it.", str(folder))
