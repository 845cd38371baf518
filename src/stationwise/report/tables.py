"""The results' tables as people read them, on a page or in a notebook."""

from functools import partial

import pandas as pd

from stationwise.report import words
from stationwise.report.markup import Column, Table, whole

_STATION: dict[str, Column] = {"station": ("Station", str), "name": ("Name", str)}
_SERIES: dict[str, Column] = {
    **_STATION,
    "element": ("Element", str),
    "level": ("Level (hPa)", "{:g}".format),
}


def eras_table(segments: pd.DataFrame) -> Table:
    """Each era, with the interval of its start."""
    keys = [name for name in ("station", "element", "level") if name in segments]
    ends = (segments[name].map(words.moment) for name in ("start_earliest", "start_latest"))
    intervals = [
        first if first == last else f"{first} to {last}" for first, last in zip(*ends, strict=True)
    ]
    shown = segments.assign(interval=intervals, step=_with_unit(segments, "step"))
    shown["interval"] = shown["interval"].where(segments.duplicated(keys))
    columns: dict[str, Column] = {
        "protocol": ("Protocol", str),
        "step": ("Step", str),
        "start": ("First value", words.moment),
        "end": ("Last value", words.moment),
        "n": ("Values", whole),
        "interval": ("Change (95% interval)", str),
    }
    caption = "A protocol is named by the step and unit in which the values were read."
    return Table.of("Eras", caption, _without_lone_station(shown), _SERIES | columns)


def series_table(series: pd.DataFrame) -> Table:
    """Each series' main protocol and precision."""
    columns: dict[str, Column] = {
        "n": ("Values", whole),
        "main_protocol": ("Main protocol", str),
        "diversity": ("Diversity", words.decimal),
        "mean_precision": ("Mean precision", str),
        "misaligned": ("Moved", words.percent),
        "unexplained": ("Unexplained", words.percent),
        "selected": ("Selected model", str),
        "note": ("Note", str),
    }
    shown = series.assign(mean_precision=_with_unit(series, "mean_precision"))
    caption = (
        "Diversity is the chance that two values were read by different practices. The correction "
        "moves a value to the centre of the interval that it stands for. Unexplained values are "
        "off the lattice of their era's protocol, and are left as archived."
    )
    return Table.of("Series", caption, _without_lone_station(shown), _SERIES | columns)


def elements_table(overview: pd.DataFrame) -> Table:
    """Each element's totals."""
    columns: dict[str, Column] = {
        "series": ("Series", whole),
        "n": ("Values", whole),
        "misaligned": ("Moved by the correction", words.percent),
        "mean_correction": ("Mean correction", str),
        "unexplained": ("Unexplained", words.percent),
    }
    shown = overview.assign(mean_correction=_with_unit(overview, "mean_correction"))
    caption = "Unexplained values do not fit their era's protocol, and are left as archived."
    return Table.of("Elements", caption, shown, _SERIES | columns)


def review_table(review: pd.DataFrame, stations: pd.DataFrame) -> Table:
    """The stations worth a look, and why."""
    columns: dict[str, Column] = {
        "rank": ("Rank", whole),
        **_SERIES,
        "reason": ("Reason", str),
        "affected": ("Values", whole),
        "detail": ("Detail", str),
    }
    shown = review.merge(stations[["station", "name"]], on="station", how="left")
    heading = "Stations worth a look"
    caption = (
        "Those with wrong or stray values come first, and then those with the most values "
        "concerned. A change to a coarser step is "
        "unexplained if the source flag does not change with it."
    )
    if len(stations) == 1:
        heading, shown = "Worth a look", shown.drop(columns=["rank", *_STATION])
    return Table.of(heading, caption, shown, columns)


def annual_table(annual: pd.DataFrame) -> Table:
    """An average's years, the latest first."""
    columns: dict[str, Column] = {
        "year": ("Year", str),
        "anomaly": ("Anomaly (°C)", partial(words.decimal, places=3, sign="+")),
        "uncertainty": ("± 95% (°C)", partial(words.decimal, places=3)),
        "temperature": ("Temperature (°C)", words.decimal),
    }
    return Table.of("Annual means", "Complete years only.", annual[::-1], columns)


def agreement_table(agreement: pd.DataFrame) -> Table:
    """An average against each published series."""
    thousandths = partial(words.decimal, places=3)
    columns: dict[str, Column] = {
        "name": ("Published series", str),
        "shared": ("Shared years", str),
        "matched": ("Common baseline", str),
        "difference": ("RMS difference (°C)", thousandths),
        "published_trend": ("Its trend (°C per decade)", thousandths),
        "trend": ("This trend (°C per decade)", thousandths),
    }
    caption = "Of the annual means, over the complete years that both series have."
    return Table.of("Agreement", caption, agreement, columns)


def weights_table(stations: pd.DataFrame) -> Table:
    """An average's stations, those with the least weight first."""
    columns: dict[str, Column] = {
        "latitude": ("Latitude (°N)", words.decimal),
        "longitude": ("Longitude (°E)", words.decimal),
        "n": ("Months", whole),
        "breaks": ("Breaks", whole),
        "weight": ("Weight", words.decimal),
    }
    if stations["weight"].nunique() == 1:
        return Table.of("Stations", "As in stations.csv.", stations, _STATION | columns)
    ordered = stations.sort_values(["weight", "breaks"], ascending=[True, False], kind="stable")
    caption = "Those that agree least with their neighbours come first; stations.csv has them all."
    return Table.of("Stations by weight", caption, ordered, _STATION | columns)


def candidates_table(breaks: pd.DataFrame, stations: pd.DataFrame) -> Table:
    """The changes of precision that `monthly` found."""
    columns: dict[str, Column] = {
        "year": ("Year", str),
        "month": ("Month", str),
        "before": ("Before", str),
        "after": ("After", str),
    }
    shown = breaks.merge(stations[["station", "name"]], on="station", how="left")
    caption = "The first month of each new observing practice, as in candidate_breaks.csv."
    return Table.of("Candidate breaks", caption, shown, _SERIES | columns)


def _with_unit(table: pd.DataFrame, column: str) -> list[str]:
    pairs = zip(table[column].round(9), table["unit"], strict=True)
    return [words.with_unit(f"{value:.3g}", unit) for value, unit in pairs]


def _without_lone_station(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns="station") if table["station"].nunique() == 1 else table
