"""Results from output folders."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import stationwise as sw
from stationwise.model.errors import InputError, StationwiseError
from stationwise.model.log import ReadLog
from stationwise.model.public import public
from stationwise.results._extend import extended
from stationwise.store.record import read_record, verify


@public
def load(
    folder: str | PathLike[str], *, element: str | None = None
) -> "sw.Checked | sw.Decoding | sw.Average | sw.Network | sw.Indices | sw.Homogenised":
    """Give back what a command saved in a folder.

    Parameters
    ----------
    folder : path
        The command's `--out`.
    element : str, optional
        Which element of a decoding to load, by default all; or of monthly means, by default TAVG,
        or else the one that they have.

    Returns
    -------
    Checked, Decoding, Average, Network, Indices or Homogenised
        The result, in memory. A file that is missing or damaged raises an `InputError`.

    Examples
    --------
    >>> import stationwise as sw
    >>> _ = sw.decode([32.2, 31.7, 30.6], unit="C", out="decoded", report=False)
    >>> load("decoded").values["archived"].tolist()
    [32.2, 31.7, 30.6]
    """
    folder = Path(folder).expanduser()
    # Each kind of result imports only its own half of the package.
    record = read_record(folder)
    match command := record["command"]:
        case "decode":
            from stationwise.api.decode import decode

            checked = bool(record["settings"].get("check"))
            return replace(decode(folder, element=element, check=checked), folder=folder)
        case "check":
            from stationwise.results.checked import Checked
            from stationwise.store.checked import REVIEW, SERIES, STATIONS, SavedCheck

            if element is not None:
                raise StationwiseError("`--element` cannot apply to flags. Leave it out.")
            saved = SavedCheck(folder, record)
            series, stations, review = map(saved.table, (SERIES, STATIONS, REVIEW))
            return Checked(series, stations, review, saved.log, saved)
        case "average":
            from stationwise.results.average import Average
            from stationwise.store.average import load_average

            # The CSV tables and the report are the user's to edit, and are not read.
            read = (name for name in record["files"] if not name.endswith((".csv", ".html")))
            verify(folder, record, read)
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
        case "homogenise":
            from stationwise.results.homogenised import Homogenised
            from stationwise.store.homogenised import read_homogenised

            if element is not None:
                raise StationwiseError("`--element` cannot apply to this result. Leave it out.")
            plain = read_homogenised(folder)
            held = [*plain.elements, *record["settings"].get("carried", ())]
            days = sw.decode(folder, element=held) if plain.daily else None
            return Homogenised(**vars(plain), days=days)
        case "indices":
            from stationwise.results.indices import Indices
            from stationwise.store.indices import read_indices

            if element is not None:
                raise StationwiseError("`--element` cannot apply to indices. Leave it out.")
            tables = read_indices(folder, monthly=record["settings"]["monthly"])
            return Indices(*tables, ReadLog.from_json(record))
    raise InputError(f"Written by {command}. Give one of the folders within it.", str(folder))
