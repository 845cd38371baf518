"""What a reader of an average must know about its data. Each check gives a sentence, or none."""

import numpy as np
import pandas as pd

from stationwise.averaging.panel import Panel
from stationwise.geo.geography import nearest_km
from stationwise.geo.region import Region
from stationwise.model.checks import near_matches

OUT_OF_REACH_KM = 1000.0
"""At about this distance a station explains only a quarter of the weather's variance."""
NOTABLE_SHARE = 0.2
"""When more of a region than this is out of reach, its series is mostly that of the rest."""
POOR_COVERAGE = 0.25
"""Below this the field is mostly the regional mean, and says little of the place."""
DAILY_RANGE = "DTR"
"""This element follows neither the latitude, the height nor the seasons as temperatures do."""
NEAR_ZERO = 1.5
"""Degrees RMS. Even the most oceanic climates depart further from freezing in a year."""


def poor_coverage(panel: Panel, region: Region, monthly: pd.DataFrame) -> list[str]:
    """Say where or when the stations tell little about the region."""
    far = region.weight @ (nearest_km(region.points, panel.points) > OUT_OF_REACH_KM)
    best = monthly["coverage"].max()
    if far > NOTABLE_SHARE:
        return [
            f"The stations cover only part of {region.name}: {far:.0%} of it is more than "
            f"{OUT_OF_REACH_KM:,.0f} km from any station, and at best they explain {best:.0%} of "
            "its weather. The series mostly reflects the part that they cover."
        ]
    return poor_months(region.name, monthly)


def poor_months(name: str, monthly: pd.DataFrame) -> list[str]:
    """Say when the stations tell little about a region or a place."""
    if len(poor := monthly["year"][monthly["coverage"] < POOR_COVERAGE]):
        return [
            f"In {len(poor):,} months from {poor.min()} to {poor.max()}, the stations explain less "
            f"than {POOR_COVERAGE:.0%} of the weather of {name}: see the column coverage."
        ]
    return []


def looks_like_anomalies(panel: Panel) -> bool:
    """Whether the stations have neither a level nor a seasonal cycle."""
    observed = panel.counts > 0
    return bool(observed.any(axis=0).all() and np.mean(panel.means[observed] ** 2) <= NEAR_ZERO**2)


def anomalies_as_input(panel: Panel, element: str) -> list[str]:
    """Say if the values are not absolute temperatures."""
    if element == DAILY_RANGE or not looks_like_anomalies(panel):
        return []
    return [
        "The values look like anomalies: they lie near zero all year round. The anomalies of the "
        "result hold, but its absolute temperatures and the stations' baselines mean nothing."
    ]


def unknown_stations(listed: pd.DataFrame, known: pd.Series) -> list[str]:
    """Name the stations in a list of breaks that the network lacks."""
    unknown = listed["station"][~listed["station"].isin(known)].unique()
    if not len(unknown):
        return []

    def named(station: str) -> str:
        close = near_matches(station, known)
        return f"{station!r} (did you mean {close[0]!r}?)" if close else repr(station)

    return [
        f"The list of breaks names stations that are not in the data, {len(unknown):,} in all, "
        f"such as {', '.join(map(named, unknown[:3]))}."
    ]
