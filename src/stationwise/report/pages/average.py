"""The page of `average`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from stationwise.averaging.result import Average
from stationwise.model.errors import StationwiseError
from stationwise.report import average_tables as tables
from stationwise.report import glossary, warming, words
from stationwise.report.comparison import Comparison
from stationwise.report.figures.average import coverage_plate, seasons_plates, series_plates
from stationwise.report.figures.fields import trend_plate
from stationwise.report.figures.stations import fit_plates
from stationwise.report.markup import MOST_ROWS, whole
from stationwise.report.own_stations import own_stations, station_view, with_years
from stationwise.report.pages.page import Run, Section, write_page

_METHODS = {
    "paper": "Averaged as in the appendix on the Berkeley Earth minimization process.",
    "robust": "Averaged by kriging, after the Berkeley Earth method.",
}
_INTERVALS = (
    "The 95% intervals say how well the region is measured, not whether a change stands out from "
    "natural variability."
)


def write_average_page(
    average: Average, folder: Path, inputs: Sequence[Path], published: Mapping[str, pd.DataFrame]
) -> None:
    """Write `report.html`, with the `published` series that overlap the average."""
    comparisons, notes = [], list(average.notes)
    for name, series in published.items():
        try:
            comparisons.append(Comparison.of(average, name, series))
        except StationwiseError as error:
            # The average itself is sound, and may have taken minutes.
            notes.append(error.message)
    finding, *further = warming.sentences(average)
    write_page(
        folder,
        Run(inputs, {**average.settings, "baseline": average.baseline}, average.log),
        kind="Land average",
        title=warming.title(average),
        finding=finding,
        further=" ".join(further),
        small_print=_INTERVALS if average.errors else "",
        facts=_facts(average),
        notes=notes,
        sections=_sections(average, comparisons),
        terms=glossary.AVERAGING,
        method=_METHODS[average.settings["method"]],
    )


def _facts(average: Average) -> dict[str, str]:
    facts, own = {}, own_stations(average)
    for last in average.annual.tail(1).to_dict("records"):
        anomaly = words.measured(last["anomaly"], last["uncertainty"], "+")
        facts[f"Anomaly of {last['year']}"] = f"{anomaly} °C"
        facts["Rank"] = f"{last['rank']:.0f} of {len(average.annual):,}"
        facts["Temperature"] = f"{words.decimal(last['temperature'], 1)} °C"
    facts["Baseline"] = words.span(*average.baseline)
    around = len(average.stations) - len(own)
    facts["Stations inside" if around else "Stations"] = whole(len(own))
    return facts | {"Their breaks" if around else "Breaks": whole(own["breaks"].sum())}


def _sections(average: Average, comparisons: Sequence[Comparison]) -> Iterator[Section]:
    """The series and its parts first, and then the stations behind it."""
    yield from series_plates(average, comparisons)
    yield tables.agreement_table(pd.DataFrame([other.agreement() for other in comparisons]))
    for kind, parts in (("region", average.regions), ("place", average.places)):
        if parts:
            yield tables.parts_table(parts.annual, parts.table, kind)
    yield tables.annual_table(average)
    yield from seasons_plates(average)
    yield tables.latest_seasons_table(average)
    yield tables.normals_table(average)
    if average.gridded and (period := warming.trend_period(average)):
        yield trend_plate(average.gridded, average.outline, *period)
    yield coverage_plate(average)
    yield from fit_plates(average)
    yield from _station_sections(average)


def _station_sections(average: Average) -> Iterator[Section]:
    stations = with_years(average, average.stations)
    own = stations.loc[own_stations(average).index]
    around = stations.drop(index=own.index)
    yield station_view(average, own)
    heading = f"Stations in {average.region}" if len(around) else "Stations"
    caption = "The longest records come first. Click on a station to see it above."
    yield tables.stations_table(heading, caption, own)
    # A longer table would be cut short, and the view has each station's breaks.
    if own["breaks"].sum() <= MOST_ROWS:
        yield tables.breaks_table(average.breaks, own)
    caption = "They help to find the breaks, and to fill in the weather near the border."
    yield tables.stations_table("Stations around it", caption, around)
