"""The breaks of a small network, sought in all its stations at once.

Searching station by station can give a step to the neighbours of the station that took it, and
the mistake then confirms itself. With few stations that shifts the whole network. Here each step
is judged with all the others refitted. A Gibbs sampler explores the sets of steps that the data
allow, and the set that adjusts the records most like their posterior mean is kept.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stationwise.averaging.breaks._partition import SHORTEST
from stationwise.averaging.covariance import Covariance
from stationwise.averaging.panel import Panel
from stationwise.geo.geography import chord_km
from stationwise.model.arrays import Floats, Integers, Mask, Singles

MOST_STATIONS = 80
"""Larger networks keep the station-by-station search: one error moves their field little."""
MOST_VALUES = 40_000
"""The time grows with the cube of the number of values, and is a few seconds here."""
STEP_DEVIATION = 0.9
"""The prior on a step's size, in degrees."""
USUAL_MONTHS = 240
"""The assumed mean time between a station's breaks: 20 years."""
FEWEST_MONTHS = 90
"""The least mean time between breaks that is allowed, which bounds the sampler's arrays."""
SLOW_NOISE = 1.7
"""Neighbours drift apart more over decades than their changes from year to year suggest."""
SUSPECT_ODDS = 0.5
"""The prior odds of a step at a gap or an announced change: one chance in three."""
FREE = 1e-3
"""The prior precision of a level about which nothing is assumed."""
CONTRAST_MONTHS = 12
"""Values compared on each side of a date. A whole year cancels seasonal errors."""
PEAK_MONTHS = 3
"""A step is tried wherever the contrast of the months around it is the highest this near."""
CHAINS = 2
"""The sampler's effort, with the sweeps below, is what a few seconds allow."""
WARM_UP_SWEEPS = 5
KEPT_SWEEPS = 10
FIRST_TEMPERATURE = 4.0
"""The warm-up is annealed from here, so that a chain can leave a poor first set of steps."""
NEGLIGIBLE = 3.0
"""A step is dropped unless it saves this much expected error, in squared degrees times months."""


def is_small(panel: Panel) -> bool:
    """Whether the joint search is affordable."""
    return len(panel) <= MOST_STATIONS and int(panel.counts.sum()) <= MOST_VALUES


def joint_cuts(
    panel: Panel,
    covariance: Covariance,
    anomalies: Singles,
    relative_weight: Singles,
    inflation: float,
    fixed: Integers,
    suspects: Integers,
) -> Integers:
    """The station-months at which to cut, besides the `fixed` ones.

    `anomalies` are the values less their seasonal cycles. `inflation` is how many times more the
    residuals vary from year to year than `covariance` implies.
    """
    values, weight = _by_month(panel, anomalies), _by_month(panel, relative_weight)
    precision = _contrast_precision(panel, covariance, weight) / (SLOW_NOISE * inflation)
    pull = np.einsum("tij,tj->ti", precision, values)

    odds = np.where(_peaks(pull, np.einsum("tii->ti", precision), weight > 0), np.nan, 0)
    for station_months, value in ((suspects, SUSPECT_ODDS), (fixed, np.inf)):
        odds[panel.month_of(station_months), panel.row_station[station_months // 12]] = value
    odds[0] = np.inf
    month, station = np.nonzero(odds)
    steps = _Steps(
        month,
        station,
        odds[month, station],
        weight > 0,
        _from_then_on(precision),
        _from_then_on(pull),
    )
    random = np.random.default_rng(0)
    draws = [draw for _ in range(CHAINS) for draw in _Chain(steps).draws(random)]
    chosen = _most_central(steps, draws)
    cuts = 12 * (panel.rows[:-1] - panel.starts)[station[chosen]] + _best_months(
        steps, chosen, precision, pull
    )
    return np.unique(cuts[~steps.certain[chosen]])


@dataclass(frozen=True, eq=False)
class _Steps:
    """The candidates. Each raises one station from one month on; those of month 0 are levels."""

    month: Integers
    station: Integers
    odds: Floats
    """Prior odds: infinite for a certain step, and NaN where the network's rate sets them."""
    present: Mask
    later_precision: Floats
    later_pull: Floats

    @property
    def certain(self) -> Mask:
        return np.isinf(self.odds)

    def gram(self, first: Integers, second: Integers) -> Floats:
        """The normal matrix of the steps' sizes."""
        both = np.maximum(self.month[first], self.month[second])
        return self.later_precision[both, self.station[first], self.station[second]]

    def least_squares(self, chosen: Integers) -> tuple[Floats, Floats]:
        """The sizes of some steps without their prior, as the solver will fit them; covariance."""
        inverse = np.linalg.inv(self.gram(chosen[:, None], chosen) + FREE * np.eye(len(chosen)))
        sizes = inverse @ self.later_pull[self.month[chosen], self.station[chosen]]
        return sizes, np.asarray(inverse, np.float64)

    def shifts(self, chosen: Integers, sizes: Floats) -> Floats:
        """(months, stations): what steps do to each record, about its own mean."""
        jumps = np.zeros(self.present.shape)
        jumps[self.month[chosen], self.station[chosen]] = sizes
        levels = jumps.cumsum(axis=0) * self.present
        return np.asarray(levels - self.present * (levels.sum(0) / self.present.sum(0)))


class _Chain:
    """A set of steps, and what every candidate would add to it, kept up by rank-one updates."""

    def __init__(self, steps: _Steps) -> None:
        self.steps, self.all = steps, np.arange(len(steps.month))
        self.prior = np.where(steps.certain, FREE, STEP_DEVIATION**-2)
        # Of each candidate, given the steps in the set: its size's precision, and that times size.
        self.information = steps.gram(self.all, self.all)
        self.pull = steps.later_pull[steps.month, steps.station]

        self.values, certain = int(steps.present.sum()), np.flatnonzero(steps.certain)
        self.free_slots = self.values // FEWEST_MONTHS + 2
        slots = len(certain) + self.free_slots
        self.held: Integers = np.full(slots, -1)
        self.sizes, self.covariance = np.zeros(slots), np.zeros((slots, slots))
        self.gram = np.zeros((slots, len(self.all)))
        self.used = 0
        """The steps fill the first slots, the certain ones first."""
        for step in certain.tolist():
            self._add(step)
        self.fixed = len(certain)

    def draws(self, random: np.random.Generator) -> list[tuple[Integers, Floats]]:
        """Sets of steps from the posterior, each with its expected sizes."""
        draws = []
        for sweep in range(-WARM_UP_SWEEPS, KEPT_SWEEPS):
            temperature = FIRST_TEMPERATURE ** max(-sweep / WARM_UP_SWEEPS, 0)
            found = self.used - self.fixed
            rate = (found + 1) / (self.values + USUAL_MONTHS) if sweep >= 0 else 1 / USUAL_MONTHS
            odds = np.where(
                np.isnan(self.steps.odds), rate * self.values / len(self.all), self.steps.odds
            )
            # Each slot in turn is emptied and drawn afresh, from all candidates and none.
            for step in random.permutation(self.held[self.fixed :]):
                if step >= 0:
                    self._remove(int(np.flatnonzero(self.held == step)[0]))
                self._draw(np.log(odds), temperature, random)
            if sweep >= 0:
                draws.append((self.held[: self.used].copy(), self.sizes[: self.used].copy()))
        return draws

    def _draw(self, log_odds: Floats, temperature: float, random: np.random.Generator) -> None:
        information = np.maximum(self.information, 0)
        fit = self.pull**2 / (information + self.prior) / temperature
        score = (fit - np.log1p(information / self.prior / temperature)) / 2 + log_odds
        score[self.held[: self.used]] = -np.inf
        score = np.append(score, np.log(len(self.held) - self.used))
        chances = np.exp(np.maximum(score - score.max(), -100)).cumsum()
        if (step := int(np.searchsorted(chances, random.random() * chances[-1]))) < len(self.all):
            self._add(step)

    def _add(self, step: int) -> None:
        slot, self.used = self.used, self.used + 1
        self.held[slot], self.gram[slot] = step, self.steps.gram(self.all[[step]], self.all)
        direction = np.append(-self.covariance[:slot, :slot] @ self.gram[:slot, step], 1)
        variance = 1 / (self.information[step] + self.prior[step])
        self._update(direction, variance, variance * self.pull[step])

    def _remove(self, slot: int) -> None:
        variance = self.covariance[slot, slot]
        self._update(self.covariance[slot, : self.used] / variance, -variance, -self.sizes[slot])
        last = self.used = self.used - 1
        for array in (self.held, self.sizes, self.gram, self.covariance, self.covariance.T):
            array[slot], array[last] = array[last], 0
        self.held[last] = -1

    def _update(self, direction: Floats, variance: float, size: float) -> None:
        """One step's size and variance change, and the others' move with it along `direction`."""
        used, effect = self.used, direction @ self.gram[: self.used]
        self.covariance[:used, :used] += np.outer(variance * direction, direction)
        self.sizes[:used] += size * direction
        self.information -= variance * effect**2
        self.pull -= size * effect


def _most_central(steps: _Steps, draws: list[tuple[Integers, Floats]]) -> Integers:
    """The draw with the least expected squared error, less the steps that do not lower it."""
    mean = sum(steps.shifts(*draw) for draw in draws) / len(draws)

    def excess(chosen: Integers, sizes: Floats) -> Floats:
        return np.asarray(steps.shifts(chosen, sizes) - mean)

    chosen = min(
        (chosen for chosen, _ in draws),
        key=lambda chosen: np.sum(excess(chosen, steps.least_squares(chosen)[0]) ** 2),
    )
    later = _from_then_on(steps.present.astype(np.float64))
    while True:
        sizes, covariance = steps.least_squares(chosen)
        month, station = steps.month[chosen], steps.station[chosen]
        # The squared error is a quadratic in the sizes, and dropping a step moves them by `moves`.
        moves = -covariance * (sizes / covariance.diagonal())
        slope = _from_then_on(excess(chosen, sizes))[month, station]
        after = later[month, station]
        overlap = np.minimum.outer(after, after) - np.outer(after, after) / later[0, station]
        curvature = overlap * (station[:, None] == station)
        loss = 2 * slope @ moves + np.sum(moves * (curvature @ moves), axis=0)
        loss[steps.certain[chosen]] = np.inf
        if loss.min() > NEGLIGIBLE:
            return chosen
        chosen = np.delete(chosen, loss.argmin())


def _best_months(steps: _Steps, chosen: Integers, precision: Floats, pull: Floats) -> Integers:
    """Date each step afresh, now that the others no longer blur it. Announced dates stay."""
    sizes, months = steps.least_squares(chosen)[0], steps.month[chosen]
    jumps = np.zeros_like(pull)
    jumps[months, steps.station[chosen]] = sizes
    left = pull - np.einsum("tij,tj->ti", precision, jumps.cumsum(axis=0))
    for k in np.flatnonzero(np.isnan(steps.odds[chosen])):
        station, size = steps.station[chosen[k]], sizes[k]
        observed = np.flatnonzero(steps.present[:, station])
        now = np.searchsorted(observed, months[k])
        near = observed[now - SHORTEST + 1 : now + SHORTEST]
        # What chi-squared gains from each month that lies before the step rather than after it.
        own = precision[near, station, station] * np.where(near < months[k], -1, 1)
        rise = 2 * size * left[near, station] + size**2 * own
        months[k] = near[np.argmin(np.cumsum(rise) - rise)]
    return months


def _by_month(panel: Panel, array: Singles) -> Floats:
    dense = np.zeros((panel.years, 12, len(panel)))
    dense[panel.row_year, :, panel.row_station] = array.T
    return dense.reshape(-1, len(panel))


def _contrast_precision(panel: Panel, covariance: Covariance, relative_weight: Floats) -> Floats:
    """(months, stations, stations): the inverse covariance of each month, whose mean is free."""
    correlation = covariance.correlation(chord_km(panel.points[:, None], panel.points))
    calendar = np.arange(len(relative_weight)) % 12
    root = np.sqrt(relative_weight / covariance.noise.T[calendar])
    scaled = root * covariance.scale(panel.points).T[calendar]
    inverse = np.linalg.inv(scaled[:, :, None] * correlation * scaled[:, None] + np.eye(len(panel)))
    inverse *= root[:, :, None] * root[:, None]
    sums = inverse.sum(axis=2)
    shares = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-30)
    return np.asarray(inverse - sums[:, :, None] * shares[:, None])


def _peaks(pull: Floats, precision: Floats, present: Mask) -> Mask:
    """Where each station's residual differs most between the values before and after."""
    peaks = np.zeros_like(present)
    for station, observed in enumerate(present.T):
        months = np.flatnonzero(observed)
        if len(months) < 2 * SHORTEST:
            continue
        pulls, weights = (
            np.convolve(x[months, station], np.ones(CONTRAST_MONTHS)) for x in (pull, precision)
        )
        at = np.arange(SHORTEST, len(months) - SHORTEST + 1)
        before, after = at - 1, at + CONTRAST_MONTHS - 1
        variance = 1 / np.maximum(weights, 1e-9)
        step = (pulls * variance)[after] - (pulls * variance)[before]
        contrast = step**2 / (variance[after] + variance[before])
        highest = sliding_window_view(np.pad(contrast, PEAK_MONTHS), 2 * PEAK_MONTHS + 1).max(1)
        peaks[months[at[(contrast == highest) & (contrast > 0)]], station] = True
    return peaks


def _from_then_on(by_month: Floats) -> Floats:
    return np.cumsum(by_month[::-1], axis=0)[::-1]
