"""The view in which a page's reader picks a station, and sees it against its neighbours."""

import zlib
from base64 import b64encode
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from stationwise.model.arrays import Floats
from stationwise.report import words
from stationwise.report.markup import Column, Table

_CAUSES = {
    "data": "found in the data",
    "gap": "after a gap",
    "precision": "at a change of precision",
    "user": "listed beforehand",
    "held": "held from an earlier run",
    "history": "at a change in the station's history",
}
_STEP = 0.02
"""Degrees: about a pixel of the chart. The script knows this step too."""
_MISSING = np.iinfo(np.int16).min


def cause_in_words(cause: str) -> str:
    """Why a break is there. A user's own list may give any cause."""
    return _CAUSES.get(cause, f"marked {cause}")


BREAK_COLUMNS: dict[str, Column] = {
    "at": ("Date", words.month_at),
    "earliest": ("Earliest", str),
    "latest": ("Latest", str),
    "size": ("Size (°C)", words.signed),
    "uncertainty": ("±\xa095%", words.decimal),
    "probability": ("Probability", words.percent),
    "cause": ("Cause", cause_in_words),
}


@dataclass(frozen=True)
class StationView:
    """What `station_view.js` draws from."""

    template: ClassVar = "station_view.html"

    breaks: Table
    data: dict[str, Any]

    @classmethod
    def of(cls, series: pd.DataFrame, curves: Floats, breaks: pd.DataFrame, opening: int) -> Self:
        """Pack some series, of which the one numbered `opening` is shown first.

        `series` has station, element, label, about, first_year and years. `curves` has three rows
        of annual anomalies: observed, adjusted, and the neighbours'. Each row holds the years of
        one series after those of another. `breaks` is a result's table.
        """
        keys = ["station", "element"]
        numbered = series[keys].assign(series=np.arange(len(series)))
        own = numbered.merge(dated_breaks(breaks), on=keys).sort_values(["series", "at"])
        # This table is never sorted, and fewer distinct values make a smaller page.
        rounded = own.round({"size": 2, "uncertainty": 2, "probability": 4})
        table = Table.of("", "", rounded, BREAK_COLUMNS, len(own))
        texts: dict[str, Column] = {name: (name, str) for name in ("station", "label", "about")}
        data = {
            "series": Table.of("", "", series, texts, len(series)).cells,
            "opening": int(opening),
            "first_year": series["first_year"].tolist(),
            # Where each series' years and breaks begin, and the last one's end.
            "years": [0, *series["years"].cumsum().tolist()],
            "break_rows": own["series"].searchsorted(np.arange(len(series) + 1)).tolist(),
            "break_at": own["at"].round(2).tolist(),
            "breaks": table.cells,
            "curves": _packed(curves),
        }
        return cls(table, data)


def dated_breaks(breaks: pd.DataFrame) -> pd.DataFrame:
    """The breaks that were adjusted for, with each one's date as a fraction of a year."""
    kept = breaks[breaks["decision"] == "keep"]
    return kept.assign(at=kept["year"] + (kept["month"] - 1) / 12)


def _packed(curves: Floats) -> str:
    """Whole steps, each row less the one before: the low bytes, and then the high ones.

    That order compresses well, which matters for the million years of all stations on land.
    """
    steps = np.rint(np.diff(curves, axis=0, prepend=0) / _STEP)
    whole = np.where(np.isnan(steps), _MISSING, steps).astype("<i2", order="C")
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    packed = packer.compress(whole.view(np.uint8).reshape(-1, 2).T.tobytes()) + packer.flush()
    return b64encode(packed).decode()
