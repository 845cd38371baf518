"""The robust method against real observers' own readings, and on real US rain.

    python -m benchmarks.accuracy_rescued

Each row of a data-rescue file (SEF) gives the original reading, which the decoder never sees.
"""

import re
from itertools import groupby

import numpy as np
import pandas as pd

from benchmarks.common import DAILY_SAMPLE, DATA, print_table
from stationwise import Decoding
from stationwise.io.series import read_series
from stationwise.precision.decoder import decode_station

VALUE_AND_READING = re.compile(r"\t([-\d.]+)\t[^\t\n]*?orig=([-\d.]+)", re.IGNORECASE)


def decode(path, element=None):
    series = sorted(read_series(path, element=element), key=lambda one: one.station)
    stations = groupby(series, key=lambda one: one.station)
    return Decoding(tuple(one for _, own in stations for one in decode_station(list(own))))


def recovered(decoding, path):
    """The share of a file's pairs of archived value and reading that the decoding reproduces."""
    rows = VALUE_AND_READING.findall(path.read_text("utf-8"))
    due = pd.DataFrame(rows, columns=["archived", "reading"]).astype(float).value_counts()
    found = decoding.values.value_counts(["archived", "reading"])
    return np.minimum(found.reindex(due.index, fill_value=0), due).sum() / len(rows)


def us_wet_days_in_hundredths(decoding):
    rain = [d for d in decoding if d.series.element == "PRCP" and d.series.station[:2] == "US"]
    return (Decoding(tuple(rain)).values.query("archived > 0").protocol == "0.01in").mean()


def row(path):
    decoding = decode(path)
    shares = decoding.values.protocol.value_counts(normalize=True)
    protocols = ", ".join(f"{name} {share:.1%}" for name, share in shares[shares >= 0.001].items())
    name = path.stem.partition("_")[2]
    return name, f"{len(decoding.values):,}", protocols, f"{recovered(decoding, path):.2%}"


def main():
    # Maputo's pressure is left out: its header says Pa, while its values are hPa.
    paths = [p for p in sorted((DATA / "daily" / "sef").iterdir()) if not p.match("*Maputo*_p.tsv")]
    print_table(["File", "Values", "Protocols", "Readings recovered exactly"], map(row, paths))
    print(f"US wet days in 0.01in: {us_wet_days_in_hundredths(decode(DAILY_SAMPLE, 'PRCP')):.3%}")


if __name__ == "__main__":
    main()
