"""The output folder of `check`, written and read part by part."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from stationwise.model.errors import InputError
from stationwise.model.log import ReadLog
from stationwise.model.series import PASSED, Series, Site
from stationwise.quality.overruling import VERDICTS
from stationwise.store.decoding import sites_in
from stationwise.store.record import damaged, verify
from stationwise.store.saved import SavedSeries
from stationwise.store.series import decode_series
from stationwise.store.tables import STATION_COLUMNS, read_csv
from stationwise.store.verdicts import read_edited_flags

FLAGS, SERIES, STATIONS, REVIEW = FILES = ("flags.csv", "series.csv", "stations.csv", "review.csv")
_COUNTS = dict.fromkeys(("n", "wrong", "suspect"), "int64")
_NAMES = {"station": "str", "element": "str"}
_COLUMNS = {
    FLAGS: _NAMES
    | {"time": "str", "value": "float64", "check": "str", "verdict": "str", "likely": "float64"}
    | {"evidence": "str", "unit": "str"},
    SERIES: _NAMES | _COUNTS | {"neighbours": "int64"},
    STATIONS: STATION_COLUMNS,
    REVIEW: {"rank": "int64", "station": "str", **_COUNTS, "detail": "str"},
}


def part_file(part: str) -> str:
    """Where a part's series lie in the folder."""
    return f"checked/{part}.arrows"


class SavedCheck(SavedSeries):
    """An output folder of `check`. What the user has changed in its tables holds."""

    @property
    def elements(self) -> list[str]:
        """Those that it holds."""
        return list(self.record["elements"])

    @property
    def log(self) -> ReadLog:
        """How its data were first read."""
        log = ReadLog.from_json(self.record)
        if self._edited is not None:
            log.assume(f"the verdicts are those of {self.folder / FLAGS}, which has been edited")
        return log

    def table(self, name: str) -> pd.DataFrame:
        """One of `FILES`."""
        if name == FLAGS and self.is_changed(FLAGS):
            return self._edited_flags.reset_index(drop=True)
        table = read_csv(self.folder / name, _COLUMNS[name], "check")
        return table.astype({"time": "datetime64[s]"}) if name == FLAGS else table

    def series(self, part: str) -> list[Series]:
        """One part's series, with their verdicts and sites."""
        verify(self.folder, self.record, [part_file(part)])
        stored = decode_series((self.folder / part_file(part)).read_bytes())
        return [
            replace(self._as_edited(one), site=self._sites.get(one.station, one.site))
            for one in stored
        ]

    def of_stations(self, stations: Collection[str]) -> Iterator[Series]:
        """The series of some stations. Only the parts that hold them are read."""
        for part, (first, last) in self.record["parts"].items():
            if any(first <= station <= last for station in stations):
                yield from (one for one in self.series(part) if one.station in stations)

    @cached_property
    def _sites(self) -> dict[str, Site]:
        return sites_in(self.table(STATIONS).drop_duplicates("station"))

    @cached_property
    def _edited_flags(self) -> pd.DataFrame:
        if not (self.folder / FLAGS).is_file():
            raise damaged(self.folder / FLAGS, "check")
        return read_edited_flags(self.folder / FLAGS, self.table(SERIES))

    @cached_property
    def _edited(self) -> dict[tuple[str, str], pd.DataFrame] | None:
        """Each series' rows of `flags.csv`, if that is no longer as it was written."""
        if not self.is_changed(FLAGS):
            return None
        return dict(iter(self._edited_flags.groupby(list(_NAMES))))

    def _as_edited(self, series: Series) -> Series:
        if self._edited is None:
            return series
        verdict = np.full(len(series), PASSED, np.uint8)
        if (rows := self._edited.get((series.station, series.element))) is not None:
            places = pd.Index(series.time).get_indexer(rows["time"])
            for line, time in rows["time"][places < 0].head(1).items():
                problem = (
                    f"{series.station} has no {series.element} at {time}. If its source flagged "
                    "the value, run check on the original files with `--keep-flagged`, into a new "
                    "folder, and give your verdicts there."
                )
                raise InputError(problem, str(self.folder / FLAGS), line)
            verdict[places] = rows["verdict"].map(VERDICTS)
        return replace(series, verdict=verdict)
