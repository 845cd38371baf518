"""Fit each series, then pool the evidence of TMAX and TMIN in one forward-backward pass."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stationwise.model.arrays import Int32s, Integers, Mask, Singles
from stationwise.model.series import Series
from stationwise.precision.catalogue import variable_of
from stationwise.precision.preimage import Span
from stationwise.precision.protocol import Protocol
from stationwise.precision.result import CERTAIN, DecodedSeries, Era, State
from stationwise.precision.robust import _chain
from stationwise.precision.robust.eras import label_eras
from stationwise.precision.robust.fit import Fit
from stationwise.precision.robust.interleaving import decode_interleaved
from stationwise.precision.robust.preference import reported_preference
from stationwise.precision.robust.states import states_for, tables_for

# The prior odds that TMAX and TMIN differ in protocol are low, since one observer reads both.
DISAGREEMENT = 0.003


def decode_together(series: Sequence[Series], extra: tuple[Protocol, ...]) -> list[DecodedSeries]:
    """Decode one series, or a pair of partners such as TMAX and TMIN, on one Markov chain."""
    grid = series[0].grid
    states = states_for(variable_of(series[0].element, grid), grid, extra)
    if not len(series[0]):
        return [DecodedSeries.from_path(series[0], states.protocols[:1])]
    span = Span.covering(grid, *(one.counts for one in series))
    tables = tables_for(states, span)
    rows = [span.rows(one.counts) for one in series]
    steps, symbols, hazard = _timeline(series, rows, tables.informative)
    fits = [Fit(states, tables, own_symbols, hazard) for own_symbols in symbols]
    members = list(zip(series, fits, steps, strict=True))
    mixed = [decode_interleaved(*member, own) for member, own in zip(members, rows, strict=True)]
    # A series with a mixture or many changes is decoded alone, or its partner would be misled.
    if any(mixed) or any(fit.change_penalty for fit in fits):
        return [one or _pooled([member])[0] for one, member in zip(mixed, members, strict=True)]
    return _pooled(members)


def _pooled(members: list[tuple[Series, Fit, Int32s]]) -> list[DecodedSeries]:
    """Decode series, each with its fit and its steps, in one forward-backward pass."""
    fits = [fit for _, fit, _ in members]
    joint = _joint_states(fits)
    in_doubt = len(set(fits[0].states.protocol[joint].ravel().tolist())) > 1
    posterior = _posterior(fits, joint) if in_doubt else None
    return [_read_off(*member, joint[i], posterior) for i, member in enumerate(members)]


def _timeline(
    series: Sequence[Series], rows: list[Int32s], informative: Mask
) -> tuple[list[Int32s], Int32s, Singles]:
    """Put one or two series on common steps, which are the times at which either has a value.

    Returns the step of each series' values, each series' symbol at every step, and the hazard.
    """
    times = [np.ascontiguousarray(one.time).view(np.int64) for one in series]
    time, *steps = _chain.interleave(times[0], times[1] if times[1:] else times[0][:0])
    symbols = np.full((len(series), len(time)), _chain.NO_EVIDENCE, np.int32)
    hazard = _chain.gap_hazard(time)
    for one, own_rows, own_steps, own_symbols in zip(series, rows, steps, symbols, strict=False):
        _chain.write_symbols(own_rows, own_steps, informative, own_symbols)
        if one.source is not None:
            _chain.add_source_hazard(one.source, own_steps, hazard)
    return steps[: len(series)], symbols, hazard


def _joint_states(fits: list[Fit]) -> Integers:
    """Pairs of states, as two rows: each plausible one with itself, and those on the paths."""
    first, second = fits[0], fits[-1]
    ends = np.concatenate([first.run_ends, second.run_ends])
    taken = (fit.run_states[fit.run_ends.searchsorted(ends)].tolist() for fit in (first, second))
    shared = ((state, state) for fit in fits for state in fit.active.tolist())
    pairs = {*zip(*taken, strict=True), *shared}
    return np.array(sorted(pairs)).T


def _posterior(fits: list[Fit], joint: Integers) -> Singles:
    """The probability of each pair of states (columns) at each step."""
    states = fits[0].states
    agree = states.protocol[joint[0]] == states.protocol[joint[1]]
    prior = np.sqrt(states.prior[joint].prod(axis=0)) * np.where(agree, 1, DISAGREEMENT)
    own = fits[0].symbols, fits[0].emissions(joint[0])
    partner = (fits[1].symbols, fits[1].emissions(joint[1])) if fits[1:] else None
    hazard = fits[0].hazard * np.float32(math.exp(-fits[0].change_penalty))
    return _chain.forward_backward(own, partner, hazard, prior.astype(np.float32))


def _read_off(
    series: Series, fit: Fit, steps: Int32s, columns: Integers, posterior: Singles | None
) -> DecodedSeries:
    """One series' result from the posterior, whose `columns` are these states of its own."""
    chosen = sorted(set(columns.tolist()))
    followed = sorted(set(fit.states.protocol[chosen].tolist()))
    states = tuple(
        State(
            followed.index(fit.states.protocol[state]),
            reported_preference(fit, state, fit.preference[state]),
        )
        for state in chosen
    )
    labels = np.zeros((3, len(series)), np.uint8)
    if posterior is None:
        # Only the digit preference may vary, which the Viterbi path tells well enough.
        starts = steps.searchsorted(fit.run_ends[:-1], side="right").tolist()
        for (start, stop), state in zip(pairwise([0, *starts, None]), fit.run_states, strict=True):
            labels[:2, start:stop] = chosen.index(state)
        labels[2], eras = CERTAIN, [Era(0, 0, len(series), 0, 0)]
    else:
        own_state = np.searchsorted(chosen, columns).astype(np.uint8)
        eras = label_eras(posterior, steps, own_state, states, labels)
    protocols = tuple(fit.states.protocols[number] for number in followed)
    return DecodedSeries(series, protocols, states, tuple(eras), *labels)
