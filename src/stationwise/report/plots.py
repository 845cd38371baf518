"""What each result's `.plot()` draws."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from stationwise.analysis.decoding import Decoding
from stationwise.averaging.result import Average
from stationwise.model.errors import StationwiseError
from stationwise.model.network import Network
from stationwise.precision.result import DecodedSeries
from stationwise.report import warming, words
from stationwise.report.canvas import stacked
from stationwise.report.comparison import Comparison
from stationwise.report.figures import archive, average, fields, network, stations
from stationwise.report.figures.series import series_plate
from stationwise.report.printed import KINDS, plot_for_print

_MOST_DETAILED, _MOST_ELEMENTS = 4, 2


def plot_series(decoded: Sequence[DecodedSeries]) -> Figure:
    """Each series' levels, eras and last digits."""
    if not any(map(len, decoded)):
        raise StationwiseError("There are no values to draw.")
    return stacked([series_plate(one, one.series.site.name) for one in decoded if len(one)])


def plot_decoding(
    result: Decoding, station: str | Iterable[str] | None, element: str | None
) -> Figure:
    """A few series in detail, some dozens as timelines, and more as an archive."""
    series = result.series
    if station is not None:
        wanted = station if pd.api.types.is_list_like(station) else [station]
        series = _chosen(series, "station", list(map(str, wanted)))
    if element is not None:
        known = element in set(series["element"])
        series = _chosen(series, "element", [element if known else element.upper()])
    if station is not None or len(series) <= archive.MOST_TIMELINES:
        held = result.of_stations(set(series["station"]))
        keys = set(zip(series["station"], series["element"], strict=True))
        result = Decoding(tuple(x for x in held if (x.series.station, x.series.element) in keys))
        if len(result) <= _MOST_DETAILED:
            return plot_series(result.decoded)
    if len(series) <= archive.MOST_TIMELINES:
        return stacked(list(archive.timeline_plates(result)))
    elements = [name for name in archive.main_elements(result) if name in set(series["element"])]
    return stacked(
        [
            plate
            for name in elements[:_MOST_ELEMENTS]
            for plate in archive.element_plates(result, name)
        ]
    )


def _chosen(series: pd.DataFrame, column: str, wanted: Collection[str]) -> pd.DataFrame:
    held = series[column].unique().tolist()
    if absent := [name for name in wanted if name not in held]:
        raise StationwiseError(f"There is no {column} {absent[0]!r}, only {words.listed(held)}.")
    return series[series[column].isin(wanted)]


def plot_average(
    result: Average, kind: str | None, published: Mapping[str, pd.DataFrame], **options: Any
) -> Figure:
    """A figure for print, one station against its neighbours, or the series and its coverage."""
    options["compare"] = published or None
    given = {name: value for name, value in options.items() if value is not None}
    if kind is not None and kind not in KINDS:
        kind, given = None, given | {"station": _station_for(result, str(kind), given)}
    if kind is not None:
        _refuse_others(given, KINDS[kind], kind)
        return plot_for_print(result, kind, **given)
    if "station" in given:
        _refuse_others(given, ["station"], "a station's figure")
        return stacked(stations.station_plates(result, given["station"]))
    _refuse_others(given, ["compare"], f"the overview, but to {words.listed(KINDS)}")
    comparisons = [Comparison.of(result, *named) for named in published.items()]
    return stacked([*average.series_plates(result, comparisons), average.coverage_plate(result)])


def _station_for(result: Average, text: str, given: Collection[str]) -> str:
    """A text that is no kind of figure must be a station."""
    kinds = f"The kinds of figure are {words.listed(KINDS)}."
    if "station" in given:
        raise StationwiseError(f"{text!r} is no kind of figure. {kinds}")
    try:
        return str(stations.find_station(result.stations, text)["station"])
    except StationwiseError as error:
        raise StationwiseError(f"{error.message} {kinds}") from None


def _refuse_others(given: Iterable[str], taken: Collection[str], figure: str) -> None:
    if others := [name for name in given if name not in taken]:
        name = others[0] if others[0] == "ax" else f"`--{others[0]}`"
        raise StationwiseError(f"{name} does not apply to {figure}. Leave it out.")


def plot_trend_map(result: Average, first: int | None, last: int | None) -> Figure:
    """Each grid cell's trend."""
    if result.gridded is None:
        raise StationwiseError(
            f"{result.region} has no field: it is a place, or from `--no-field`."
        )
    usual = warming.trend_period(result) or result.monthly["year"].iloc[[0, -1]].tolist()
    period = usual[0] if first is None else first, usual[1] if last is None else last
    # Refuses years that the series does not cover.
    result.trend(*period)
    return stacked([fields.trend_plate(result.gridded, result.outline, *period)])


def plot_fit(result: Average) -> Figure:
    """The weights, the correlation and the breaks."""
    return stacked(list(stations.fit_plates(result)))


def plot_network(result: Network) -> Figure:
    """The stations through time and on a map."""
    reporting = pd.Series(result.month).value_counts().to_frame(result.element)
    return stacked(
        list(network.network_plates(reporting, result.stations, result.candidate_breaks))
    )
