"""The homogenised days within the output folder of `homogenise`, as later commands read them."""

from itertools import groupby
from pathlib import Path

from stationwise.analysis.decoding import Decoding
from stationwise.store.decoding import HOMOGENISED_DAYS, part_files
from stationwise.store.record import write_record, write_whole

STATIONS_IN_PART = 8
"""A part is one batch of a later command, so this many long daily records keep all cores busy."""


def write_days(decoded: Decoding, folder: Path) -> None:
    """Save the series, which are in order of station, as a decoding within `folder`."""
    stations = [list(its) for _, its in groupby(decoded, lambda one: one.series.station)]
    days, parts = folder / HOMOGENISED_DAYS, list[str]()
    for start in range(0, len(stations), STATIONS_IN_PART):
        batch = [one for its in stations[start : start + STATIONS_IN_PART] for one in its]
        parts.append(f"part-{len(parts):06d}")
        files = part_files(Decoding(batch), parts[-1], values=False, levels=False)
        for name, content in files.items():
            write_whole(days / name, content)
    checked = all(one.series.rejected is not None for one in decoded)
    recorded = {"check": checked, **decoded.settings.to_json()}
    write_record(
        days,
        command="decode",
        inputs=[],
        settings=recorded,
        log=decoded.log,
        parts=parts,
        levels=False,
    )
