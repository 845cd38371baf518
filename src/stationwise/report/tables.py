"""The tables of a decoding as people read them, on a page or in a notebook."""

import pandas as pd

from stationwise.report import words
from stationwise.report.glossary import protocol_meaning
from stationwise.report.markup import Column, Table, whole

_STATION: dict[str, Column] = {"station": ("Station", str), "name": ("Name", str)}
_SERIES: dict[str, Column] = {
    **_STATION,
    "element": ("Element", str),
    "level": ("Level (hPa)", "{:g}".format),
}


def eras_table(segments: pd.DataFrame, stations: pd.DataFrame) -> Table:
    """Each era, with the interval of its start."""
    keys = [name for name in ("station", "element", "level") if name in segments]
    changes = segments.loc[segments.duplicated(keys), ["start_earliest", "start_latest"]]
    interval = pd.Series(changes.itertuples(index=False, name=None), changes.index, object)
    shown = segments.assign(interval=interval, step=_with_unit(segments, "step"))
    columns: dict[str, Column] = {
        "protocol": ("Protocol", str),
        "step": ("Step", _amount),
        "start": ("First value", words.moment),
        "end": ("Last value", words.moment),
        "n": ("Values", whole),
        "interval": ("Change (95% interval)", _interval),
    }
    caption = "A protocol is named by the step and unit in which the values were read."
    return Table.of("Eras", caption, _named(shown, stations), _SERIES | columns)


def series_table(series: pd.DataFrame, stations: pd.DataFrame) -> Table:
    """Each series' main protocol and precision."""
    columns: dict[str, Column] = {
        "n": ("Values", whole),
        "main_protocol": ("Main protocol", str),
        "mixed": ("Practices", lambda mixed: "several" if mixed else "one"),
        "diversity": ("Diversity", words.decimal),
        "mean_precision": ("Mean precision", _amount),
        "misaligned": ("Moved", words.percent),
        "unexplained": ("Unexplained", words.percent),
        "selected": ("Selected model", str),
        "note": ("Note", str),
    }
    shown = series.assign(
        mixed=has_several_practices(series), mean_precision=_with_unit(series, "mean_precision")
    )
    caption = "Moved is the share of the values that the correction changes."
    return Table.of("Series", caption, _named(shown, stations), _SERIES | columns)


def has_several_practices(series: pd.DataFrame) -> pd.Series:
    """Marks the series that were not read in one step and unit throughout."""
    return series["diversity"] > 0


def protocols_table(segments: pd.DataFrame) -> Table:
    """Each protocol's meaning and share, the commonest first."""
    sizes = segments.groupby("protocol")["n"].sum().sort_values(ascending=False, kind="stable")
    shown = sizes.reset_index().assign(share=sizes.to_numpy() / sizes.sum(), meaning=sizes.index)
    columns: dict[str, Column] = {
        "protocol": ("Protocol", str),
        "n": ("Values", whole),
        "share": ("Share", words.percent),
        "meaning": ("Meaning", protocol_meaning),
    }
    return Table.of("Protocols", "Of all elements together.", shown, columns)


def elements_table(overview: pd.DataFrame, series: pd.DataFrame) -> Table:
    """Each element's totals."""
    keys = ["element", "unit"]
    counts = series.assign(series=1, mixed=has_several_practices(series))
    counts = counts.groupby(keys, as_index=False)[["series", "mixed"]].sum()
    columns: dict[str, Column] = {
        "series": ("Series", whole),
        "mixed": ("With several practices", whole),
        "n": ("Values", whole),
        "misaligned": ("Moved by the correction", words.percent),
        "mean_correction": ("Mean correction", _amount),
        "unexplained": ("Unexplained", words.percent),
    }
    shown = counts.merge(overview.drop(columns="series"), on=keys, how="left")
    shown["mean_correction"] = _with_unit(shown, "mean_correction")
    caption = "series.csv has each series, and segments.csv each era."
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
    caption = "Wrong or stray values come first, and then what concerns the most values."
    if len(stations) == 1:
        heading, shown = "Worth a look", shown.drop(columns=["rank", *_STATION])
    return Table.of(heading, caption, shown, columns)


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


def _with_unit(table: pd.DataFrame, column: str) -> pd.Series:
    """Pairs of value and unit, which sort by the value."""
    pairs = pd.Series(zip(table[column].round(9), table["unit"], strict=True), table.index, object)
    return pairs.where(table[column].notna())


def _interval(ends: tuple[object, object]) -> str:
    return " to ".join(dict.fromkeys(map(words.moment, ends)))


def _amount(pair: tuple[float, str]) -> str:
    return words.with_unit(f"{pair[0]:.3g}", pair[1])


def _named(table: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """With each station's name beside its identifier, or with neither if there is only one."""
    if len(stations) == 1:
        return table.drop(columns="station")
    labels = map(words.station_named, stations["station"].tolist(), stations["name"].tolist())
    return table.assign(
        station=table["station"].map(dict(zip(stations["station"], labels, strict=True)))
    )
