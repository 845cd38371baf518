"""The page of `decode`: about each series if there are few, and else about the archive."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from stationwise.analysis.decoding import Decoding
from stationwise.report import glossary, overview, tables, words
from stationwise.report.canvas import Plate
from stationwise.report.figures import archive as figures
from stationwise.report.figures.series import series_plate
from stationwise.report.markup import MOST_ROWS, Table
from stationwise.report.pages.page import Run, write_page

FEW_STATIONS, MOST_SERIES_DRAWN = 5, 10
_PAPER = "Rhines et al. (2015), Decoding the precision of historical temperature observations"
_METHODS = {
    "paper": f"Decoded as in {_PAPER}.",
    "robust": f"Decoded after {_PAPER}, allowing also for off-lattice values and digit preference.",
}


def write_decode_page(
    decoding: Decoding, folder: Path, inputs: Sequence[Path], settings: Mapping[str, Any]
) -> None:
    """Write `report.html` into `folder`."""
    series, segments = decoding.series, decoding.segments
    facts = {
        "Stations": f"{len(decoding.stations):,}",
        "Series": f"{len(series):,}",
        "Values": f"{series['n'].sum():,}",
        "Eras": f"{len(segments):,}",
    }
    if segments["start"].dtype.kind == "M":
        facts["Years"] = words.span(segments["start"].min().year, segments["end"].max().year)
    few = len(decoding.stations) <= FEW_STATIONS
    drawn, most = (
        (len(series), MOST_SERIES_DRAWN)
        if few
        else (series["element"].nunique(), figures.MOST_ELEMENTS)
    )
    what = "longest series" if few else "commonest elements"
    write_page(
        folder,
        Run(inputs, {**settings, "stations": None}, decoding.log),
        kind="Precision decoding",
        title=overview.title(decoding),
        finding=overview.finding(decoding),
        facts=facts,
        notes=[f"The {most} {what} of {drawn:,} are drawn in detail."] * (drawn > most),
        sections=_station_sections(decoding) if few else _archive_sections(decoding),
        terms=glossary.DECODING,
        method=_METHODS[decoding.settings.method],
    )


def _station_sections(decoding: Decoding) -> Iterator[Plate | Table]:
    side_by_side = len(decoding.stations) > 1 or len(decoding.series) > MOST_SERIES_DRAWN
    if side_by_side and len(decoding.series) <= figures.MOST_TIMELINES:
        yield from figures.timeline_plates(decoding)
    decoded = list(filter(len, decoding))
    longest = sorted(decoded, key=len, reverse=True)[:MOST_SERIES_DRAWN]
    names = decoding.stations.set_index("station")["name"]
    yield from (series_plate(one, names[one.series.station]) for one in decoded if one in longest)
    yield tables.protocols_table(decoding.segments)
    yield tables.eras_table(decoding.segments, decoding.stations)
    yield tables.series_table(decoding.series, decoding.stations)
    yield tables.review_table(decoding.summaries["review"], decoding.stations)


def _archive_sections(decoding: Decoding) -> Iterator[Plate | Table]:
    if len(decoding.series) <= figures.MOST_TIMELINES:
        yield from figures.timeline_plates(decoding)
    for element in figures.main_elements(decoding)[: figures.MOST_ELEMENTS]:
        yield from figures.element_plates(decoding, element)
    yield tables.review_table(decoding.summaries["review"], decoding.stations)
    yield tables.protocols_table(decoding.segments)
    yield tables.elements_table(decoding.summaries["overview"], decoding.series)
    if len(decoding.segments) <= MOST_ROWS:
        yield tables.series_table(decoding.series, decoding.stations)
        yield tables.eras_table(decoding.segments, decoding.stations)
