"""The hidden states, each a protocol with a digit preference, and their tables of likelihoods."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stationwise.model.arrays import Bytes, Floats, Int32s, Integers, Mask
from stationwise.model.grid import Grid
from stationwise.precision.catalogue import EXOTIC, Variable, catalogue
from stationwise.precision.posterior import DIGITS
from stationwise.precision.preimage import Span
from stationwise.precision.protocol import Protocol
from stationwise.precision.robust import _chain, _emissions

Template = tuple[float, ...]
"""A digit preference from which learning starts: the weight of each last digit, 1 for none."""


def rounding_to(multiples: dict[int, float]) -> Template:
    """The digit preference of an observer who rounds, at these rates, to multiples of steps."""
    unrounded = 1 - sum(multiples.values())
    return tuple(
        unrounded + sum(rate * size for size, rate in multiples.items() if digit % size == 0)
        for digit in range(DIGITS)
    )


# Templates for readings that are estimated to the finest step, with their prior weights. They span
# what the real sample shows, from avoiding 0 and 5 to rounding more than half of the readings.
ESTIMATING_TEMPLATES = {
    rounding_to({10: 0.04, 5: 0.06, 2: 0.1}): 0.5,
    rounding_to({10: 0.15, 5: 0.25, 2: 0.15}): 0.2,
    rounding_to({5: -0.05}): 0.02,
}
# A protocol counts as the finest if its step is under this many of the archive's, as 0.1C and 0.1F.
ESTIMATED_STEP_RATIO = 1.5
# Readings in 0.1F give too few tenths of C that end in 0 or 5, and some observers in Celsius avoid
# those digits as much. This template mimics 0.1F in 0.1C, and is kept only if the other digits are
# uneven too. Its prior weight is low because it is free to learn those digits.
MIMIC, MIMIC_WEIGHT = rounding_to({5: -1 / 9}), 1e-4
CELSIUS_TENTHS, FAHRENHEIT_TENTHS = Protocol("0.1C"), Protocol("0.1F")
# A template for observers who round most readings to 2, 5 or 10 steps, with its prior weight.
# Without it they would seem to switch back and forth between two protocols.
HEAVY_RATE, HEAVY_WEIGHT, NESTED_RATIOS = 0.75, 0.05, (2, 5, 10)


@dataclass(frozen=True, eq=False)
class States:
    """All the states that are tried on one grid."""

    variable: Variable
    grid: Grid
    protocols: tuple[Protocol, ...]
    protocol: Integers
    """Each state's position in `protocols`."""
    template: Floats
    prior: Floats
    entry: Int32s
    """The prior, as a score."""
    group: Integers
    """States that differ only in the archive's rounding rule share one digit preference."""
    mimic: Mask
    mimicked: Mask
    """Mark the state of 0.1C that imitates 0.1F, and the states of 0.1F."""
    coarsest: float
    """The widest likely step, in counts."""


@lru_cache(maxsize=256)
def states_for(variable: Variable, grid: Grid, extra: tuple[Protocol, ...]) -> States:
    """The states of a catalogue: each protocol without digit preference, and with likely ones."""
    weights = catalogue(variable, grid, extra)
    protocols = tuple(weights)
    listed = [
        (number, template, weights[protocol] * weight)
        for number, protocol in enumerate(protocols)
        for template, weight in _templates_of(protocol, weights, grid).items()
    ]
    protocol, template, prior = (np.array(column) for column in zip(*listed, strict=True))
    observers = [
        (protocols[number].practice if has_digits(protocols[number], grid) else number, digits)
        for number, digits, _ in listed
    ]
    mimic, prior = (template == MIMIC).all(axis=1), prior / prior.sum()
    return States(
        variable=variable,
        grid=grid,
        protocols=protocols,
        protocol=protocol,
        template=template,
        prior=prior,
        entry=as_scores(prior),
        group=np.array([observers.index(observer) for observer in observers]),
        mimic=mimic,
        mimicked=np.array([p == FAHRENHEIT_TENTHS for p in protocols])[protocol] & mimic.any(),
        coarsest=max(p.step_in(grid.unit) for p in protocols if weights[p] > EXOTIC) / grid.step,
    )


def has_digits(protocol: Protocol, grid: Grid) -> bool:
    """Whether the archive keeps enough of a reading's last digit to show a preference."""
    altered = protocol.via or protocol.mean or protocol.archiving == "parity"
    return not altered and protocol.step_in(grid.unit) >= grid.step / 2


def _templates_of(
    protocol: Protocol, weights: dict[Protocol, float], grid: Grid
) -> dict[Template, float]:
    templates = {rounding_to({}): 1.0}
    if has_digits(protocol, grid) and weights[protocol] > EXOTIC:
        estimated = protocol.step_in(grid.unit) < ESTIMATED_STEP_RATIO * grid.step
        templates |= ESTIMATING_TEMPLATES if estimated else {}
        ratios = {other.step / protocol.step for other in weights if other.unit == protocol.unit}
        for ratio in NESTED_RATIOS:
            if estimated or ratio in ratios:
                templates[rounding_to({ratio: HEAVY_RATE})] = HEAVY_WEIGHT
    if protocol == CELSIUS_TENTHS == next(iter(weights)):
        templates[MIMIC] = MIMIC_WEIGHT
    return templates


class Tables(NamedTuple):
    """What the kernels need to know of each protocol, at each row of a span."""

    preimages: Floats
    """Protocols by (flat likelihood, lower end, upper end) by rows. The ends are in counts from
    the lower end of the row's own cell."""
    digits: Bytes
    """Protocols by (first, last reading) by rows."""
    informative: Mask
    scores: Int32s
    """Symbols by states, under the templates and a flat prior."""
    span: Span

    @property
    def consecutive(self) -> bool:
        """Whether the rows are neighbours on the grid, so that their density can be smoothed."""
        return self.span.pages is not None


def tables_for(states: States, span: Span) -> Tables:
    """The tables on `span`, cut from cached ones where its counts are consecutive."""
    if not span.pages:
        return _tabulate(states, span)
    whole, rows = _paged_tables(states, *span.pages), span.within_pages
    scores = whole.scores[2 * rows.start : 2 * rows.stop + 2].copy()
    scores[:2] = 0  # The first two symbols are those without evidence.
    preimages, digits = whole.preimages[..., rows], whole.digits[..., rows]
    return Tables(preimages, digits, whole.informative[rows], scores, span)


@lru_cache(maxsize=32)
def _paged_tables(states: States, low: int, high: int) -> Tables:
    return _tabulate(states, Span.of_pages(states.grid, low, high))


def _tabulate(states: States, span: Span) -> Tables:
    grid = states.grid
    archived, step = grid.values(span.counts), float(grid.step)
    preimages = np.empty((len(states.protocols), 3, len(span)))
    digits = np.zeros((len(states.protocols), 2, len(span)), np.uint8)
    for number, protocol in enumerate(states.protocols):
        table = span.preimages(protocol)
        ends = ((end - archived) / step + 0.5 for end in (table.lower, table.upper))
        preimages[number] = table.likelihood, *ends
        if has_digits(protocol, grid):
            digits[number] = abs(table.first) % DIGITS, abs(table.last) % DIGITS
    # The templates already average 1 over the digits, and a density of zero leaves them unscaled.
    widths, density = preimages[states.protocol, _emissions.WIDTH], np.zeros(len(span))
    rates = np.full(len(states.prior), _emissions.OFF_LATTICE_RATE)
    emissions = _emissions.emit(widths, density, digits[states.protocol], states.template, rates)
    informative = states.variable.informative(archived)
    return Tables(preimages, digits, informative, as_scores(emissions), span)


def as_scores(likelihood: NDArray[np.floating]) -> Int32s:
    """Log-likelihoods in the fixed point of the Viterbi pass."""
    whole = np.rint(np.log(likelihood) * (_chain.SCORE_PER_NAT >> _chain.STATE_BITS))
    return np.asarray(whole.astype(np.int32) << _chain.STATE_BITS)
