"""Where a year stands among all years, and how sure that is."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from stationwise.averaging.seasons import Season
from stationwise.averaging.uncertainty.ensemble import ErrorEnsemble, Estimate
from stationwise.model.arrays import Floats, Integers, Singles

DRAWS = 2000
"""Possible series behind a chance, which is then good to about 0.01."""
CLIMATE_YEARS = 10.0
"""The width of the Gaussian running mean that stands for the climate around a year."""
COLDEST_NAMED = 10
"""In words, this many years are counted from the cold end."""


@dataclass(frozen=True)
class Rank:
    """A year's place among all years of a series, where 1 is the warmest.

    Attributes
    ----------
    year : int
        The year that is ranked. A season that crosses the new year counts to the later year.
    months : tuple of int
        The months that are compared.
    rank : int
        Its place by the best estimate of each year.
    of : int
        The number of years that have all those months.
    best, worst : int
        The 95% range of its place. Both equal `rank` if the average has no uncertainty.
    chance_warmest : float
        The probability that it is truly the warmest, or NaN if the average has no uncertainty.
    anomaly : Estimate
        Degrees Celsius from the baseline.
    """

    year: int
    months: tuple[int, ...]
    rank: int
    of: int
    best: int
    worst: int
    chance_warmest: float
    anomaly: Estimate

    @property
    def season(self) -> str:
        """The months in words, such as "DJF" or "January to May"."""
        return Season(self.months).name

    def __str__(self) -> str:
        side, places = "warmest", [self.rank, self.best, self.worst]
        if self.of - self.rank < min(COLDEST_NAMED, self.rank - 1):
            side, places = "coldest", [self.of + 1 - x for x in (self.rank, self.worst, self.best)]
        place = side if places[0] == 1 else f"{_ordinal(places[0])} {side}"
        among = f"{place} of {self.of}"
        if "," in self.season:
            among += f" for {self.season}"
        elif self.months != Season().months:
            among = f"{place} {self.season} of {self.of}"
        doubts = [] if self.best == self.worst else [" to ".join(map(_ordinal, places[1:]))]
        if side == "warmest" and self.chance_warmest >= 0.01:
            chance = "over 99%" if self.chance_warmest > 0.99 else f"{self.chance_warmest:.0%}"
            doubts.append(f"{chance} chance of first place")
        return among + (f" ({'; '.join(doubts)})" if doubts else "")


def places_of(values: Floats) -> Integers:
    """One more than the number of greater values, so that equal values share a place."""
    return np.asarray(np.searchsorted(np.sort(-values), -values) + 1)


def possible_series(years: Integers, values: Floats, errors: ErrorEnsemble) -> Singles:
    """(`DRAWS`, years): series that might be the true one, if `values` is the estimate.

    Each adds a random mixture of the errors, so those that years share stay shared. Real years
    stay near the climate of their time. By Bayes' rule, a year whose own error is as large as the
    weather's spread therefore owes half of its departure from that climate to the error.
    """
    members = np.vstack([x / len(x) ** 0.5 for x in vars(errors).values()], dtype=np.float64)
    window = np.exp(-0.5 * ((years[:, None] - years) / CLIMATE_YEARS) ** 2)
    spread = np.mean((values - window @ values / window.sum(axis=1)) ** 2) + 1e-12
    weight = 1 / (spread + np.sum(members**2, axis=0))
    running_mean = (window * weight / (window @ weight)[:, None]).T
    climate, shared = values @ running_mean, members @ running_mean
    own = np.sum((members - shared) ** 2, axis=0)
    excess = np.average((values - climate) ** 2 - own, weights=weight**2)
    weather = max(excess, spread / 4)
    kept = weather / (weather + own)
    centre = climate + kept * (values - climate)
    scatter = shared + np.sqrt(kept) * (members - shared)
    return np.asarray(_mixtures(len(members)) @ scatter.astype("f4") + centre.astype("f4"))


def chances_of_first(draws: Singles) -> Floats:
    """The share of the series (draws, years) in which each year is the warmest."""
    return np.bincount(draws.argmax(axis=1), minlength=draws.shape[1]) / len(draws)


def range_of_place(draws: Singles, year: int) -> tuple[int, int]:
    """The 95% range of one year's place in the series (draws, years)."""
    places = np.count_nonzero(draws > draws[:, [year]], axis=1) + 1
    best, worst = np.quantile(places, [0.025, 0.975], method="nearest")
    return int(best), int(worst)


@cache
def _mixtures(members: int) -> Singles:
    half = np.random.default_rng(0).standard_normal((DRAWS // 2, members), np.float32)
    return np.vstack([half, -half])


def _ordinal(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"
