"""Find the eras in which protocols interleave, and give each of their values its own protocol."""

import numpy as np

from stationwise._runtime import kernel
from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask
from stationwise.model.series import Series
from stationwise.precision.result import DecodedSeries
from stationwise.precision.robust import _chain, _emissions
from stationwise.precision.robust.attribution import attribute
from stationwise.precision.robust.cues import cues_of
from stationwise.precision.robust.fit import USUAL_CHANGES, Fit
from stationwise.precision.robust.mixed_chain import MixedChain, Runs
from stationwise.precision.robust.mixtures import Mixer, Mixture, candidates_for

# A mixture must beat the single protocols by this log-likelihood, and by so much for each value,
# since in a long record the smallest error in the density is significant.
LEAST_GAIN, GAIN_PER_VALUE = 5.0, 0.0005
# A state's values are searched if it has so many, and if another protocol promises this gain.
FEWEST_VALUES, PROMISING = 60, 6.0
# They are also searched if so many, and such a share, are off its lattice.
FEWEST_STRAYS, MANY_STRAYS = 10, 0.005
# A ruling digit is as clear a sign of a mixture as these. A heavy one is a faint sign, which counts
# only where there are several sources or several values a day.
HEAVY_DIGIT, RULING_DIGIT = 1.5, 4.0
NO_SIGN, FAINT_SIGN, CLEAR_SIGN = range(3)
# A digit with this weight takes three readings in four. So odd an observer is no simpler than a
# mixture, which then need only fit better.
SOLE_DIGIT = 7.5
MOST_MIXTURES, MOST_REFITS = 8, 2
DAY = np.timedelta64(1, "D")


def decode_interleaved(
    series: Series, fit: Fit, steps: Int32s, rows: Int32s
) -> DecodedSeries | None:
    """The decoding with mixed eras, or None if single protocols explain the series as well.

    `steps` and `rows` are the places of the series' values in the fit's chain and tables.
    """
    suspects = _suspects(series, fit)
    # A path with very many changes may be chasing a mixture, so the whole series is tried too.
    restless = fit.change_penalty > 0
    if not suspects and not restless:
        return None
    search = _Search(series, fit, steps, rows)
    parts = [search.runs.marking(state) for state in suspects]
    mixtures = search.mixtures_of([np.ones(len(series), bool), *parts] if restless else parts)
    if not mixtures:
        return None
    chain = MixedChain(fit, steps, rows, mixtures)
    for _ in range(MOST_REFITS):
        mixtures = search.mixtures_of(chain.stretches())
        if not mixtures:
            return None
        if mixtures == chain.mixtures:
            break
        chain = MixedChain(fit, steps, rows, mixtures)
    return attribute(series, chain)


def _suspects(series: Series, fit: Fit) -> list[int]:
    """The states whose values may be a mixture. This is all that an ordinary record pays for."""
    tables, foreign = fit.tables, candidates_for(fit.states).foreign
    signs = _screen(
        fit.tally, fit.active, fit.states.protocol, fit.preference, tables.preimages,
        tables.digits, fit.density, foreign,
    ).tolist()  # fmt: skip
    enough = FAINT_SIGN if FAINT_SIGN in signs and _has_several_feeds(series) else CLEAR_SIGN
    return [state for state, sign in zip(fit.active.tolist(), signs, strict=True) if sign >= enough]


def _has_several_feeds(series: Series) -> bool:
    if series.time[-1] - series.time[0] < (len(series) - 1) * DAY:
        return True
    source = series.source
    if source is None:
        return False
    return bool(np.count_nonzero(source[1:] != source[:-1]) > USUAL_CHANGES)


@kernel
def _screen(
    tally: Int32s, active: Integers, protocol: Integers, preference: Floats, preimages: Floats,
    digits: Bytes, density: Floats, foreign: Mask,
) -> Bytes:  # fmt: skip
    """The sign of a mixture that each active state shows."""
    signs = np.empty(len(active), np.uint8)
    for k, state in enumerate(active):
        own, weights = protocol[state], preference[state]
        if tally[k].sum() < FEWEST_VALUES:
            signs[k] = NO_SIGN
        elif weights.max() > RULING_DIGIT or _hints_at_another(
            tally[k], own, weights, preimages[:, _emissions.WIDTH], digits, density, foreign
        ):
            signs[k] = CLEAR_SIGN
        else:
            signs[k] = FAINT_SIGN if weights.max() > HEAVY_DIGIT else NO_SIGN
    return signs


@kernel
def _hints_at_another(
    tally: Int32s, own: int, weights: Floats, widths: Floats, digits: Bytes, density: Floats,
    foreign: Mask,
) -> bool:  # fmt: skip
    """Whether many values are off their `own` protocol, or a score test favours a `foreign` one."""
    size = tally.sum()
    scale, strays, plain, preferred = np.empty(len(density)), 0, 1e-9, 1e-9
    for row in range(len(density)):
        weight = (weights[digits[own, 0, row]] + weights[digits[own, 1, row]]) / 2
        scale[row] = widths[own, row] * weight
        strays += tally[row] * (widths[own, row] == 0)
        plain += widths[own, row] * density[row]
        preferred += scale[row] * density[row]
    if strays >= max(FEWEST_STRAYS, MANY_STRAYS * size):
        return True
    seen = tally.nonzero()[0]
    scale = 1 / (scale[seen] * (plain / preferred) + _emissions.OFF_LATTICE_RATE)
    for other in foreign[own].nonzero()[0]:
        slope, curvature = 0.0, 1e-9
        for i in range(len(seen)):
            excess = widths[other, seen[i]] * scale[i] - 1
            slope += tally[seen[i]] * excess
            curvature += tally[seen[i]] * excess * excess
        if slope > 0 and slope**2 / curvature / 2 > PROMISING + GAIN_PER_VALUE * size:
            return True
    return False


class _Search:
    """Mixtures for parts of one series, judged against the path of single protocols."""

    def __init__(self, series: Series, fit: Fit, steps: Int32s, rows: Int32s) -> None:
        self.fit, self.steps = fit, steps
        self.mixer = Mixer(fit, rows, cues_of(series, fit.tables.span, rows))
        self.runs = Runs.of(fit.run_states, fit.run_ends, steps)
        self.tried: list[tuple[Mask, Mixture | None]] = []

    def mixtures_of(self, parts: list[Mask]) -> list[Mixture]:
        """A mixture for each part that has a convincing one."""
        found = filter(None, map(self._mixture_of, parts))
        return sorted(found, key=lambda mixture: -mixture.sizes.sum())[:MOST_MIXTURES]

    def _mixture_of(self, part: Mask) -> Mixture | None:
        for earlier, mixture in self.tried:
            if np.array_equal(earlier, part):
                return mixture
        where = _counted(part, self.steps, self.fit.symbols)
        mixture = self.mixer.best(where) if len(where) >= FEWEST_VALUES else None
        if mixture and not self._convinces(mixture, part, where):
            mixture = None
        self.tried.append((part, mixture))
        return mixture

    def _convinces(self, mixture: Mixture, part: Mask, where: Integers) -> bool:
        """Whether the mixture beats the path, which pays for its changes and its states."""
        fit, (states, bounds) = self.fit, self.runs
        sizes = np.diff(where.searchsorted(bounds))
        taken = np.unique(states[sizes > 0])
        columns = taken.searchsorted(states).repeat(sizes)
        emitted = fit.emissions(taken)[fit.symbols.take(self.steps.take(where)), columns]
        changes = bounds[1:-1]
        changes = changes[part[changes] & part[changes - 1]]
        to_beat = (
            np.log(emitted).sum(dtype=float)
            + np.log(fit.states.prior[taken] / fit.states.prior[0]).sum()
            + np.log(fit.hazard[self.steps[changes]]).sum(dtype=float)
        )
        if (fit.preference[taken].max(axis=1) > SOLE_DIGIT).all():
            return bool(mixture.likelihood > to_beat)
        return bool(mixture.score > to_beat + LEAST_GAIN + GAIN_PER_VALUE * len(where))


@kernel
def _counted(part: Mask, steps: Int32s, symbols: Int32s) -> Integers:
    """The positions of a part's values, but for repeats and those that are no evidence."""
    where, size = np.empty(len(part), np.int64), 0
    for i in range(len(part)):
        if part[i]:
            symbol, where[size] = symbols[np.uint32(steps[i])], i
            size += (symbol != _chain.NO_EVIDENCE) & (symbol % 2 == 0)
    return where[:size]
