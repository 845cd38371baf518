"""Quality control of daily records, from any input to flags and their output folder."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Unpack

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stationwise.analysis.decoding import STATION_TABLE
from stationwise.api._options import RunOptions
from stationwise.api._pipeline import (
    Data,
    Elements,
    Out,
    StationList,
    paths_in,
    pipeline_for,
    station_lists,
)
from stationwise.io.locations import locate
from stationwise.io.side_files import SideFile
from stationwise.model.errors import StationwiseError
from stationwise.model.public import public
from stationwise.model.series import Series
from stationwise.pipeline.checking import Exchange, Given, check_batch, offer_departures
from stationwise.pipeline.run import Pipeline
from stationwise.quality.neighbours import FARTHEST_KM
from stationwise.quality.overruling import NOT_APPLIED
from stationwise.quality.record import UNIT_OF
from stationwise.quality.summary import review_table
from stationwise.quality.tables import FLAGS, SUSPECT, WRONG
from stationwise.results.checked import Checked
from stationwise.store import checked as store
from stationwise.store.decoding import sites_in
from stationwise.store.output import Output, is_own_table, output_folder
from stationwise.store.parts import Part
from stationwise.store.series import decode_series
from stationwise.store.tables import write_csv, write_csv_tables
from stationwise.store.verdicts import read_edited_flags, with_leading_zeros

# The report lists so many wrong values, which keeps it small.
_MOST_LISTED = 3_000


@public
def check(
    data: Data,
    *,
    element: Elements = None,
    stations: StationList = None,
    flags: SideFile | None = None,
    out: Out | None = None,
    report: bool = True,
    **options: Unpack[RunOptions],
) -> Checked:
    """Find the errors of keying and observing in daily temperature and rain.

    Parameters
    ----------
    data : any data that `decode` takes
        Daily records. Other series are passed on unchecked.
    element : str or sequence of str, optional
        What to check, such as "TMAX". By default the temperatures and the rain.
    stations : path or pandas.DataFrame, optional
        A list of the stations' positions. Stations with positions, from here or from their files,
        are compared with their neighbours.
    flags : path or pandas.DataFrame, optional
        The flags of an earlier run, with your own verdicts. These hold for each listed value that
        has not changed since.
    out : path, optional
        A folder to write, which `load` and the other commands read. An archive of any size is
        then streamed, and a stopped call resumes.
    report : bool, default True
        Whether that folder gets `report.html`.

    Returns
    -------
    Checked
        Its `flags` call a value `wrong`, which later steps leave out, or `suspect`, which they
        keep. Where the kind of slip tells the true value, that is `likely`.

    References
    ----------
    Durre, Menne, Gleason, Houston and Vose (2010), J. Appl. Meteorol. Climatol. 49, 1615-1633.

    Examples
    --------
    >>> import numpy as np
    >>> days = pd.date_range("2001-01-01", "2005-12-31")
    >>> maxima = pd.Series(np.random.default_rng(0).normal(30, 1, len(days)).round(1), days)
    >>> maxima["2003-06-01"] = 3.1
    >>> flags = check(maxima, element="TMAX", unit="C").flags
    >>> flags[["time", "value", "check", "verdict", "likely"]]
            time  value         check verdict  likely
    0 2003-06-01    3.1  decimal slip   wrong    31.0
    """
    pipeline = pipeline_for(data, element, options, stations, checking=True)
    earlier = pipeline.data
    if flags is None and isinstance(earlier, store.SavedCheck) and earlier.is_changed(store.FLAGS):
        flags = earlier.folder / store.FLAGS
    verdicts = None if flags is None else read_edited_flags(flags)
    sink = _Sink(pipeline, station_lists(stations, pipeline), verdicts)
    if out is None:
        by_part, series = [], list[Series]()
        for part in sink.parts(None):
            by_part.append(part.tables["flags"])
            series += decode_series(part.files[store.part_file(part.name)])
        sites = sites_in(sink.stations)
        placed = [replace(one, site=sites[one.station]) for one in series]
        held = pa.concat_tables(by_part).to_pandas(), placed
        return Checked(*sink.tables(), pipeline.log, held)

    listed = paths_in(stations)
    settings = {"element": pipeline.reading.elements, **pipeline.given}
    settings["stations"] = listed[0] if listed else bool(sink.lists) or None
    reviewed = [] if is_own_table(flags, out, store.FLAGS) else paths_in(flags)
    inputs = [*pipeline.inputs, *listed, *reviewed]
    side_tables = [one.to_csv() for one in (*sink.lists, verdicts) if one is not None]
    fingerprint = pipeline.fingerprint("check", side_tables)
    with output_folder(out, "check", inputs, names=store.FILES, fingerprint=fingerprint) as output:
        found = filter(len, (part.tables["flags"] for part in sink.parts(output)))
        write_csv_tables(
            chain([next(found, FLAGS.empty_table())], found), output.path / store.FLAGS
        )
        tables = sink.tables()
        for name, table in zip((store.SERIES, store.STATIONS, store.REVIEW), tables, strict=True):
            write_csv(table, output.path / name)
        if report:
            from stationwise.report.pages.check import write_check_page
            from stationwise.report.pages.page import Run

            staged = store.SavedCheck(output.path, {"files": {}, "parts": sink.spans})
            run = Run(inputs, settings | {"stations": None}, pipeline.log)
            counts, wrong = (pa.concat_tables(x).to_pandas() for x in (sink.counts, sink.wrong))
            write_check_page(staged, run, *tables, counts=counts, wrong=wrong)
        elements = list(tables[0]["element"].unique())
        output.publish(
            settings, pipeline.log, parts=sink.spans, elements=elements, levels=sink.levels
        )
    return Checked(*tables, pipeline.log, store.SavedCheck.open(Path(out).expanduser()))


@dataclass
class _Sink:
    """Runs both passes, and keeps what is small as the parts go by."""

    pipeline: Pipeline
    lists: list[pd.DataFrame]
    verdicts: pd.DataFrame | None
    """Those of the user."""
    stations: pd.DataFrame = field(default_factory=pd.DataFrame)
    spans: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The first and last station of each part, in order of name."""
    rows: list[tuple[object, ...]] = field(default_factory=list)
    counts: list[pa.Table] = field(default_factory=list)
    wrong: list[pa.Table] = field(default_factory=list)
    levels: bool = False

    def parts(self, output: Output | None) -> Iterator[Part]:
        """Each batch, checked."""
        pipeline, checked, applied, stations_of = self.pipeline, 0, 0, {}
        with TemporaryFile(dir=output.work if output else None) as file:
            exchange = Exchange(file)
            for part in pipeline.raw_parts(offer_departures, "Checking stations", output):
                exchange.add(part)
                stations_of[part.name] = list(part.sites)
            self.stations = locate(pipeline.sites, self.lists)[STATION_TABLE]
            exchange.match(self.stations)
            if (listed := self.verdicts) is not None:
                ids = with_leading_zeros(listed["station"], self.stations["station"])
                listed = listed.assign(station=ids)

            def given(name: str) -> Given:
                own = stations_of.get(name, ())
                rows = None if listed is None else listed[listed["station"].isin(own)]
                return Given(exchange.near(name), rows)

            for part in pipeline.raw_parts(check_batch, "Comparing", output, given=given):
                self.spans[part.name] = min(part.sites), max(part.sites)
                self.rows += part.totals["series"]
                self.counts.append(part.tables["counts"])
                room = _MOST_LISTED - sum(map(len, self.wrong))
                self.wrong.append(part.tables["flags"].filter(pc.field("verdict") == WRONG)[:room])
                self.levels |= part.totals["levels"]
                checked += part.totals["checked"]
                applied += part.totals["applied"]
                yield part
        if listed is not None:
            pipeline.log.leave_out(NOT_APPLIED, len(listed) - applied)
        if not checked:
            raise StationwiseError(
                f"There is nothing to check: that takes dated daily values of {', '.join(UNIT_OF)}."
            )

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The series, the stations and the review, once all parts have gone by."""
        columns = ["station", "element", "n", WRONG, SUSPECT, "neighbours"]
        series = pd.DataFrame(self.rows, columns=columns)
        self._tell_of_lone_stations(series)
        counts = pa.concat_tables(self.counts).to_pandas()
        return series, self.stations, review_table(counts, series)

    def _tell_of_lone_stations(self, series: pd.DataFrame) -> None:
        unplaced = self.stations["station"][self.stations["latitude"].isna()]
        lone = (series.groupby("station")["neighbours"].max().drop(unplaced) == 0).sum()
        of = f"of {len(self.stations):,} stations"
        if len(self.stations) > 1 and len(unplaced):
            self.pipeline.log.assume(
                f"{len(unplaced):,} {of}, such as {unplaced.iloc[0]}, have no position and are "
                "checked alone; `--stations FILE` gives positions"
            )
        if len(self.stations) > 1 and lone:
            self.pipeline.log.assume(
                f"{lone:,} {of} have no neighbour within {FARTHEST_KM:g} km and are checked alone"
            )
