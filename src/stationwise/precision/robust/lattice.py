"""Look in the data for a lattice that no candidate describes."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stationwise._runtime import kernel, vector_kernel
from stationwise.model.arrays import Floats, Int32s, Integers
from stationwise.model.grid import Grid
from stationwise.model.series import Site
from stationwise.precision.catalogue import PRESSURE, TEMPERATURE, Variable
from stationwise.precision.preimage import Span
from stationwise.precision.protocol import Protocol
from stationwise.precision.rounding import DEFAULT_RULE

# The shortest stretch that is searched, in values: enough for equal values to recur.
WINDOW = 256
# Without a lattice, pairs of adjacent counts are twice as frequent as pairs of equal ones. On a
# lattice there are none. A window is searched below this ratio, if it has pairs enough to judge.
ADJACENT_PER_EQUAL, FEWEST_EQUAL_PAIRS = 0.3, 8
# Pairs are counted modulo this, which is wide enough that distant counts seldom meet.
BINS = 1 << 14
# These limit the time of the search, and the number of states, which must fit in one byte.
MOST_ATTEMPTS, MOST_LATTICES = 48, 12
# A step much wider than the spread of the data always seems to fit.
STEPS_PER_DEVIATION = 1.5
# The range of counts in the Fourier transform, which limits its size, and its points to a peak.
WIDEST_SCAN, OVERSAMPLING = 1 << 16, 8
# A peak must reach this share of a perfect lattice's, and this share of the values must then lie
# on the lattice. Both leave room for a few per cent of off-lattice values.
PEAK_SHARE, LEAST_SHARE = 0.85, 0.95
# A rough fit that misses more than this is not worth refining.
HOPELESS_MISSES = 0.15
# The least log-likelihood ratio: a free step and phase could fit a few distinct values by chance.
LEAST_EVIDENCE = 20
# A simpler lattice is preferred if it misses at most this share of values more than the best.
TOLERANCE = 0.004
# A free step and phase can always catch a few more values, so a new lattice must leave under this
# share of the known lattices' misses.
NEEDED_MISSES = 1 / 3
# The numberings of the readings that are tried, in steps from the likeliest.
NUMBERINGS = np.arange(-3, 4)
# A factor is the station's gravity if it is this close, as it is with a latitude that is rounded
# to 0.01 degree and a height that is 3 m off. It may miss so many values more than the best factor.
GRAVITY_ERROR, ANCHORING_MISSES = 2e-6, 2
# Gravity varies by 0.3% over the Earth, and a constant temperature correction adds as much.
GREATEST_CORRECTION = 0.006
# A scanned step this close to a candidate's, relatively, may be that candidate's.
SIMILAR_STEP = 0.02
ARCHIVING_RULES = ("halfup", "halfeven", "halfdown", "halfaway", "floor")


class Sample(NamedTuple):
    """Distinct counts, and the share of the values that each has."""

    counts: Int32s
    share: Floats
    size: int
    gravity: tuple[float, ...]
    """The factors for the station's gravity, if its position is known."""

    def misses(self, step: Floats | float, origin: Floats | float) -> Floats:
        """The share of values off each lattice `origin + n * step`, given in counts."""
        steps, origins = (np.array(x, float, ndmin=1) for x in np.broadcast_arrays(step, origin))
        return _misses(self.counts.astype(float), self.share, steps, origins)

    def misses_of(self, grid: Grid, *protocols: Protocol) -> float:
        """The share of values that none of the `protocols` can give."""
        span, missed = Span.covering(grid, self.counts), np.ones(len(self.counts), bool)
        rows = span.rows(self.counts)
        for protocol in protocols:
            missed &= span.preimages(protocol).likelihood[rows] == 0
        return float(missed @ self.share)


@vector_kernel
def _misses(counts: Floats, share: Floats, steps: Floats, origins: Floats) -> Floats:
    misses = np.empty(len(steps))
    for lattice in range(len(steps)):
        step, origin, missed = steps[lattice], origins[lattice], 0.0
        for i in range(len(counts)):
            offset = counts[i] - origin
            offset -= step * np.floor(offset / step + 0.5)
            missed += share[i] * ((offset > 0.5 + 1e-9) | (offset <= -0.5 + 1e-9))
        misses[lattice] = missed
    return misses


class Lattice(NamedTuple):
    """A protocol that was found in the data."""

    protocol: Protocol
    anchored: bool
    """Whether the data fix its origin as well as its step, so that readings can be stated."""


def find_lattices(
    counts: Int32s,
    grid: Grid,
    variable: Variable,
    known: Sequence[Protocol],
    gravity: tuple[float, ...],
) -> list[Lattice]:
    """The lattices, other than the `known`, on which stretches of `counts` lie.

    A stretch without one is halved, since homogenisation shifts the phase from time to time.
    """
    found: list[Lattice] = []
    # A scaled barometer can lie close to the plain lattice, with every reading some steps off.
    excused = TOLERANCE if variable is PRESSURE else 1 - LEAST_SHARE
    stretches = deque(_gapped_stretches(counts))
    for _ in range(MOST_ATTEMPTS):
        if not stretches or len(found) == MOST_LATTICES:
            break
        stretch = stretches.popleft()
        distinct, number = np.unique(stretch, return_counts=True)
        sample = Sample(distinct, number / len(stretch), len(stretch), gravity)
        step = coarsest_peak(sample)
        listed = [*known, *(lattice.protocol for lattice in found)]
        near = _within(SIMILAR_STEP, listed, step, grid) if step else []
        if any(sample.misses_of(grid, protocol) <= excused for protocol in near):
            continue
        lattice = _describe(sample, step, grid, variable, near) if step else None
        lattice = lattice or _with_ties_to_even(sample, grid, near)
        if lattice and _is_needed(lattice.protocol, sample, grid, near):
            found.append(lattice)
        elif len(stretch) >= 2 * WINDOW:
            stretches.extend(np.array_split(stretch, 2))
    return found


def _is_needed(protocol: Protocol, sample: Sample, grid: Grid, near: list[Protocol]) -> bool:
    """Whether a new lattice fits far better than the known ones of its step do between them."""
    usual = [p for p in near if p.archiving == DEFAULT_RULE and not p.shift and not p.mean]
    return sample.misses_of(grid, protocol) < NEEDED_MISSES * sample.misses_of(grid, *usual)


def drifting_lattice(counts: Int32s, grid: Grid, usual: Sequence[Protocol]) -> Protocol | None:
    """The coarsest of the `usual` lattices on which the changes from value to value lie.

    Adjustments that vary by month or by day move the values off a lattice, but not these changes.
    """
    if len(counts) < 2 * WINDOW:
        return None
    changes = np.subtract(counts[1 : 2 * WINDOW], counts[: 2 * WINDOW - 1], dtype=np.float32)
    changes = changes[changes != 0]
    if len(changes) < WINDOW:
        return None
    steps = np.array([p.step_in(grid.unit) for p in usual], np.float32) / float(grid.step)
    height = np.cos(changes * (2 * np.pi / steps[:, None])).sum(axis=1) / len(changes)
    widest = STEPS_PER_DEVIATION * math.sqrt(changes @ changes / len(changes))
    shown = (height >= PEAK_SHARE * np.sinc(1 / steps) ** 2) & (steps >= 2) & (steps <= widest)
    return usual[int(np.argmax(steps * shown))] if shown.any() else None


def _gapped_stretches(counts: Int32s) -> list[Int32s]:
    """The runs of windows in which adjacent counts are rare, as they are on any lattice."""
    if not len(counts):
        return []
    equal, adjacent = _count_pairs(counts, max(1, len(counts) // WINDOW))
    gapped = (adjacent < ADJACENT_PER_EQUAL * equal) & (equal >= FEWEST_EQUAL_PAIRS)
    if not gapped.any():
        return []
    edges = np.flatnonzero(np.diff(gapped, prepend=False, append=False)) * len(counts) // len(equal)
    return [counts[start:stop] for start, stop in edges.reshape(-1, 2)]


@kernel
def _count_pairs(counts: Int32s, windows: int) -> Integers:
    """The pairs of equal counts (first row) and of adjacent ones, in each of so many windows.

    A value that repeats the one before is passed over.
    """
    pairs, seen, mask = np.zeros((2, windows), np.int64), np.zeros(BINS, np.int32), BINS - 1
    for window in range(windows):
        values = counts[window * len(counts) // windows : (window + 1) * len(counts) // windows]
        equal, adjacent, last = 0, 0, values[0] - 1
        for count in values:
            if count != last:
                equal += seen[count & mask]
                adjacent += seen[(count - 1) & mask] + seen[(count + 1) & mask]
                seen[count & mask] += 1
            last = count
        for count in values:
            seen[count & mask] = 0
        pairs[0, window], pairs[1, window] = equal, adjacent
    return pairs


def coarsest_peak(sample: Sample) -> float | None:
    """The widest step, in counts, at which `|mean(exp(2πi value / step))|` shows a lattice.

    This is the criterion of the lattice search in the manual.
    Rounding to the archive's grid lowers a perfect lattice's peak from 1 to `sinc(1 / step)`.
    """
    offset = sample.counts.astype(np.int64) - sample.counts[np.argmax(sample.share)]
    near = abs(offset) < WIDEST_SCAN // 2
    offset, share = offset[near] - offset[near][0], sample.share[near]
    deviation = np.sqrt(share @ (offset - share @ offset) ** 2)
    size = 1 << int(OVERSAMPLING * (offset[-1] + 1)).bit_length()
    height = abs(np.fft.rfft(np.bincount(offset, share), size))
    frequency, perfect = _perfect_peaks(size)
    peaks = (height >= PEAK_SHARE * perfect) & (height >= np.append(height[1:], 0))
    peaks &= frequency * deviation * STEPS_PER_DEVIATION >= 1
    if not peaks.any():
        return None
    step = 1 / float(frequency[np.argmax(peaks)])
    return step if len(offset) * np.log(step) >= LEAST_EVIDENCE else None


@lru_cache(maxsize=32)
def _perfect_peaks(size: int) -> tuple[Floats, Floats]:
    """The frequencies of a Fourier transform, and the peak that a perfect lattice has at each."""
    frequency = np.arange(size // 2 + 1, dtype=np.float64) / size
    return frequency, np.sinc(frequency)


def _within(share: float, protocols: list[Protocol], step: float, grid: Grid) -> list[Protocol]:
    """The protocols from whose steps a `step` in counts differs by less than this `share`."""
    length = step * float(grid.step)
    return [p for p in protocols if abs(length / p.step_in(grid.unit) - 1) < share]


def _describe(
    sample: Sample, rough_step: float, grid: Grid, variable: Variable, near: list[Protocol]
) -> Lattice | None:
    """The simplest protocol that fits as well as a free step and phase do."""
    step, anchor = _least_squares(sample, rough_step)
    if sample.misses(step, anchor)[0] > HOPELESS_MISSES:
        return None
    step, anchor = _fewest_misses(sample, step, anchor)
    least = float(sample.misses(step, anchor)[0])
    if least > 1 - LEAST_SHARE:
        return None
    options = _descriptions(sample, step, anchor, grid, variable, near)
    fitting = (x for x in options if sample.misses_of(grid, x.protocol) <= least + TOLERANCE)
    return next(fitting, None)


def _with_ties_to_even(sample: Sample, grid: Grid, near: list[Protocol]) -> Lattice | None:
    """A candidate with halves rounded to even, as when quarters are printed as tenths.

    Its values are rounded up and down in turn, so they fit no single step and phase.
    """
    options = dict.fromkeys(_plain(p, "halfeven") for p in near)
    fitting = (p for p in options if sample.misses_of(grid, p) <= 1 - LEAST_SHARE)
    return next((Lattice(protocol, anchored=True) for protocol in fitting), None)


@lru_cache(maxsize=256)
def _plain(protocol: Protocol, archiving: str) -> Protocol:
    """The protocol's step and unit alone, under a rule of archiving."""
    return Protocol(protocol.step, protocol.unit, archiving=archiving)


def _least_squares(sample: Sample, step: float) -> tuple[float, float]:
    """The step, refined, and a point of the lattice amid the data."""
    centre = float(sample.share @ sample.counts)
    turn = sample.share @ np.exp(2j * np.pi * (sample.counts - centre) / step)
    anchor = centre + step * float(np.angle(turn)) / (2 * np.pi)
    for _ in range(2):
        index = np.rint((sample.counts - anchor) / step)
        middle = float(sample.share @ index)
        leverage = sample.share * (index - middle)
        step = float(leverage @ sample.counts / (leverage @ index))
        anchor = centre - step * middle
    return step, anchor


def _fewest_misses(sample: Sample, step: float, anchor: float) -> tuple[float, float]:
    """Refine the step and phase until the fewest values are over half a count off the lattice."""
    spread = sample.counts.std() / step
    moves = np.linspace(-0.3, 0.3, 25)
    steps, anchors = (x.ravel() for x in np.meshgrid(step + moves / spread / 2, anchor + moves))
    best = _best(sample.misses(steps, anchors))
    return float(steps[best].mean()), float(anchors[best].mean())


def _best(misses: Floats) -> Integers:
    return np.flatnonzero(misses <= misses.min() + 1e-12)


def _middle(misses: Floats) -> int:
    """The middle one of the positions with the fewest misses."""
    best = _best(misses)
    return int(best[len(best) // 2])


def _descriptions(
    sample: Sample, step: float, anchor: float, grid: Grid, variable: Variable, near: list[Protocol]
) -> Iterator[Lattice]:
    """Protocols with about this step, the simplest first.

    Only pressures are scaled, and amounts are never shifted, since their zero is a reading.
    A shift is known only up to whole steps, and rounding down looks just like a shift.
    """
    length = step * float(grid.step)
    rounded, *free = (Protocol(f"{length:.{digits}g}", grid.unit) for digits in (2, 4, 6))
    plain = list(dict.fromkeys(_plain(p, DEFAULT_RULE) for p in near))
    corrected = _within(GREATEST_CORRECTION, plain, step, grid) if variable is PRESSURE else []
    for rule in ARCHIVING_RULES:
        anchored = rule != "floor" or variable.bounds[0] == 0
        yield from (Lattice(Protocol(p, archiving=rule), anchored) for p in (*plain, rounded))
    for protocol in corrected:
        yield from _corrected_for_gravity(protocol, sample, step, anchor, grid)
        yield Lattice(_rescaled(protocol, sample, step, anchor, grid), anchored=False)
    if variable.bounds[0] == 0:
        scale = _rescaled(free[-1], sample, step, anchor, grid).scale
        for digits in (3, 4, 6):
            protocol = Protocol(f"{float(free[-1].step * scale):.{digits}g}", grid.unit)
            yield Lattice(protocol, anchored=True)
        return
    scaled = [Protocol(p, scale=f"{length / p.step_in(grid.unit):.7f}") for p in corrected]
    if variable is TEMPERATURE:
        degrees = length / Protocol("1F").step_in(grid.unit)
        # A step such as 1.01F passes through zero only by chance.
        yield Lattice(Protocol(f"{degrees:.3g}", "F"), anchored=round(degrees * 100) % 5 == 0)
    for protocol in (*plain, rounded, *scaled):
        yield _shifted(protocol, sample, anchor, grid)
    for protocol in free:
        yield Lattice(protocol, anchored=False)
        yield _shifted(protocol, sample, anchor, grid)


def _in_counts(protocol: Protocol, grid: Grid) -> tuple[float, float]:
    conversion = protocol.chain(grid)[0][0]
    return float(conversion.factor), float(conversion.shift)


def _rescaled(
    protocol: Protocol, sample: Sample, step: float, anchor: float, grid: Grid
) -> Protocol:
    """`protocol` times the best factor that keeps its zero in place."""
    nominal, zero = _in_counts(protocol, grid)
    readings = np.maximum(round((anchor - zero) / step) + NUMBERINGS, 1)
    # Hundreds of distinct values pin the lattice to a few thousandths of a count.
    anchors = anchor + np.linspace(-0.2, 0.2, 401)
    steps = (anchors - zero) / readings[:, None]
    misses = np.array([sample.misses(row, anchors) for row in steps])
    chosen = _middle(misses.min(axis=1))
    scale = steps[chosen, _middle(misses[chosen])] / nominal
    return Protocol(protocol, scale=f"{scale.clip(0.5, 2):.8f}")


def _corrected_for_gravity(
    protocol: Protocol, sample: Sample, step: float, anchor: float, grid: Grid
) -> Iterator[Lattice]:
    """`protocol` times the station's own gravity, if that fits as well as any step and phase.

    Zero lies thousands of steps from a barometer's readings, so some free factor nearly always
    fits, even where a constant was added. Only a factor that is known beforehand fixes the origin.
    """
    if not sample.gravity:
        return
    nominal, zero = _in_counts(protocol, grid)
    scales = np.add.outer(sample.gravity, GRAVITY_ERROR * np.linspace(-1, 1, 161)).ravel()
    misses = sample.misses(scales * nominal, zero)
    if misses.min() <= sample.misses(step, anchor)[0] + ANCHORING_MISSES / sample.size:
        yield Lattice(Protocol(protocol, scale=f"{scales[_middle(misses)]:.8f}"), anchored=True)


def gravity_at(site: Site) -> tuple[float, ...]:
    """Local over standard gravity, which is the factor that corrects a mercury barometer.

    There are two, without and with the formula's small last term, or none without a position.
    """
    if site.latitude is None:
        return ()
    cosine = math.cos(math.radians(2 * site.latitude))
    at_sea_level = (9.8062 * (1 - 0.0026442 * cosine + last * cosine**2) for last in (0, 5.8e-6))
    return tuple((one - 3.086e-6 * (site.elevation or 0)) / 9.80665 for one in at_sea_level)


def _shifted(protocol: Protocol, sample: Sample, anchor: float, grid: Grid) -> Lattice:
    """`protocol` moved by the best number of thousandths of its step."""
    step, zero = _in_counts(protocol, grid)
    shifts = np.rint((anchor - zero + np.linspace(-0.3, 0.3, 61)) / step * 1000)
    best = _best(sample.misses(step, zero + shifts / 1000 * step))
    middle = int(shifts[best[len(best) // 2]])
    share = Fraction(round(middle, -1) if round(middle, -1) in shifts[best] else middle, 1000) % 1
    shift = f"{float(share * protocol.step * protocol.scale):.4g}"
    return Lattice(Protocol(protocol, shift=shift), anchored=False)
