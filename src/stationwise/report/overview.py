"""What a decoding shows as a whole, in words."""

import pandas as pd

from stationwise.analysis.decoding import Decoding
from stationwise.report import words
from stationwise.report.tables import has_several_practices

# More would not fit a sentence.
_ERAS_TOLD, _PROTOCOLS_TOLD = 4, 3


def title(decoding: Decoding) -> str:
    """The station, or how many there are."""
    if len(decoding.stations) > 1:
        return words.counted(len(decoding.stations), "station")
    return words.station_named(*decoding.stations[["station", "name"]].iloc[0])


def finding(decoding: Decoding) -> str:
    """How the values were read, and what the correction does to them."""
    total = int(decoding.series["n"].sum())
    moved = decoding.series["misaligned"].fillna(0) @ decoding.series["n"] / max(total, 1)
    effect = f"moves {words.percent(moved)} of them" if moved else "leaves them as archived"
    values = words.counted(total, "value")
    brief = len(decoding.series) <= 2 or len(decoding.segments) <= 2 * _ERAS_TOLD
    if len(decoding.stations) == 1 and brief and decoding.series["element"].is_unique:
        return (
            f"{_history(decoding)} Of {values}, the correction {effect.removesuffix(' of them')}."
        )
    shares = decoding.segments.groupby("protocol")["n"].sum().nlargest(_PROTOCOLS_TOLD) / total
    first, *others = (f"{words.percent(share)} in {name}" for name, share in shares.items())
    mixed = has_several_practices(decoding.series).sum()
    changed = f"{mixed:,}" if mixed else "none"
    return (
        f"Of {values}, {words.listed([first.replace(' in ', ' were read in ', 1), *others])}; "
        f"the correction {effect}. Several observing practices appear in {changed} of "
        f"{words.counted(len(decoding.series), 'series')}."
    )


def _history(decoding: Decoding) -> str:
    by_history: dict[str, list[str]] = {}
    for element, eras in decoding.segments.groupby("element", sort=False):
        by_history.setdefault(_told(eras), []).append(element)
    clauses = [
        f"{words.listed(elements)} {'were' if len(elements) > 1 else 'was'} read {history}"
        for history, elements in by_history.items()
    ]
    notes = [note.rstrip(".") for note in decoding.series["note"].unique() if note]
    return "; ".join(clauses) + (f" ({'; '.join(notes)})." if notes else ".")


def _told(eras: pd.DataFrame) -> str:
    if len(eras) > _ERAS_TOLD:
        shares = eras.groupby("protocol")["n"].sum().nlargest(2) / eras["n"].sum()
        mostly = words.listed(f"{name} ({words.percent(share)})" for name, share in shares.items())
        return f"in {len(eras):,} eras, mostly {mostly}"
    first, *later = eras.itertuples()
    if not later:
        return f"in {first.protocol} throughout"
    changes = (f"{era.protocol} from {_roughly(era.start)}" for era in later)
    return f"in {first.protocol}, then {words.listed(changes)}"


def _roughly(start: pd.Timestamp | int) -> str:
    if isinstance(start, int):
        return f"position {start:,}"
    return f"{start.month_name()} {start.year}"
